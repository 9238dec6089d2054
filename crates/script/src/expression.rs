//! JavaScript, run by QuickJS in a process of its own. The kernel ends one that takes too long, whatever it
//! is doing, and a fault in the interpreter takes nothing else along. These functions block.

use std::io::Write;
use std::process::{Command, Stdio};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::Scope;
use crate::helper::{ARGUMENT, CPU_SECONDS, Request};

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// For each source, its syntax error if it has one.
pub fn check(sources: Vec<String>) -> Result<Vec<Option<String>>, Error> {
    if sources.is_empty() { Ok(Vec::new()) } else { ask(&Request::Check(sources)) }
}

/// `branches` are those of a merge.
pub fn evaluate(source: &str, scope: &Scope<'_>, branches: Option<&[&Value]>) -> Result<Value, Error> {
    let outputs = scope.outputs.iter().map(|(node, output)| ((*node).to_owned(), output.to_string()));
    let globals = json!({"inputs": scope.inputs, "ctx": scope.ctx, "branches": branches, "declared": {"inputs": scope.declared_inputs, "nodes": scope.ancestors}}).to_string();
    let text: String =
        ask(&Request::Evaluate { source: source.to_owned(), globals, outputs: outputs.collect() })?;
    serde_json::from_str(&text).map_err(|fault| Error(format!("its value cannot be kept as JSON: {fault}")))
}

fn ask<T: DeserializeOwned>(request: &Request) -> Result<T, Error> {
    let said = exchange(request).map_err(|fault| Error(format!("cannot run the interpreter: {fault}")))?;
    let ended = |_| Error(format!("it ran for more than {CPU_SECONDS} s, or the interpreter crashed"));
    serde_json::from_slice::<Result<T, String>>(&said).map_err(ended)?.map_err(Error)
}

fn exchange(request: &Request) -> std::io::Result<Vec<u8>> {
    // The link still leads to our program after an upgrade has replaced its file.
    let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut helper = Command::new(program);
    helper.arg(ARGUMENT).env_clear().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let (request, mut helper) = (serde_json::to_vec(request)?, helper.spawn()?);
    // If it has gone, its silence says so.
    _ = helper.stdin.take().map(|mut stdin| stdin.write_all(&request));
    Ok(helper.wait_with_output()?.stdout)
}
