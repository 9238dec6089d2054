//! How a command ends.

use std::process::ExitCode;

use serde_json::json;

use crate::client::Refused;
use crate::terminal::{Terminal, printable};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    BadInput = 2,
    WaitingForPerson = 3,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// A fault in the invocation or in a file that it names.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadInput(String);

pub fn bad_input(fault: impl ToString) -> anyhow::Error {
    BadInput(fault.to_string()).into()
}

pub fn report(error: &anyhow::Error, terminal: Terminal) -> Exit {
    let refused = error.downcast_ref::<Refused>();
    let is_bad_input =
        error.is::<BadInput>() || refused.is_some_and(|refused| matches!(refused.status, 400 | 413 | 422));
    // Some errors repeat their cause in their own text.
    let detail = error
        .chain()
        .map(ToString::to_string)
        .reduce(|said, cause| if said.contains(&cause) { said } else { format!("{said}: {cause}") });
    let detail = detail.unwrap_or_default();
    eprintln!("error: {}", printable(&detail));
    if terminal.json {
        let code =
            refused.map_or(if is_bad_input { "validation" } else { "failed" }, |refused| &refused.code);
        terminal.result(&json!({"error": {"code": code, "detail": detail}}), String::new);
    }
    if is_bad_input { Exit::BadInput } else { Exit::Failed }
}
