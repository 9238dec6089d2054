//! Running the CLI.

use std::process::Command;

use serde_json::Value;

use super::{Yard, soon};

pub struct Ran {
    pub code: i32,
    /// Both streams.
    pub said: String,
    pub stdout: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> String {
        assert_eq!(self.code, code, "{}", self.said);
        self.said
    }

    #[track_caller]
    pub fn json(self, code: i32) -> Value {
        assert_eq!(self.code, code, "{}", self.said);
        serde_json::from_str(&self.stdout).unwrap()
    }
}

pub async fn run(mut command: Command) -> Ran {
    let output =
        soon("the command", tokio::task::spawn_blocking(move || command.output())).await.unwrap().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { code: output.status.code().unwrap(), said: format!("{stdout}{stderr}"), stdout }
}

pub async fn cli(yard: &Yard, arguments: &[&str]) -> Ran {
    run(yard.command(arguments)).await
}
