//! How the search for credentials reaches this machine's variables, files, commands and network.

use std::process::Stdio;
use std::time::Duration;

use bytes::Bytes;
use reqsign_core::{CommandExecute, CommandOutput, Context, Error, FileRead, HttpSend, OsEnv, Result};

use super::crypto::AwsLc;

/// Where there is no metadata server, this is how long it takes to find out.
const METADATA_TIMEOUT: Duration = Duration::from_secs(5);
const TOKEN_SERVICE_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_ANSWER_BYTES: usize = 1 << 20;

pub fn context(outbound: reqwest::Client) -> Context {
    Context::new()
        .with_env(OsEnv)
        .with_file_read(Local)
        .with_command_execute(Local)
        .with_http_send(Network { outbound })
        .with_crypto(AwsLc)
}

/// Compose files and charts often set a variable to nothing.
pub fn variable(machine: &Context, name: &str) -> Option<String> {
    machine.env_var(name).filter(|value| !value.is_empty())
}

#[derive(Debug)]
struct Local;

impl FileRead for Local {
    async fn file_read(&self, path: &str) -> Result<Vec<u8>> {
        let unread = |fault: std::io::Error| {
            Error::config_invalid(format!("cannot read {path}: {fault}")).with_source(fault)
        };
        tokio::fs::read(path).await.map_err(unread)
    }
}

impl CommandExecute for Local {
    async fn command_execute(&self, program: &str, arguments: &[&str]) -> Result<CommandOutput> {
        let mut command = tokio::process::Command::new(program);
        let output = command.args(arguments).stdin(Stdio::null()).kill_on_drop(true).output().await;
        let output =
            output.map_err(|fault| Error::command_unavailable(format!("cannot run {program}: {fault}")))?;
        Ok(CommandOutput {
            status: output.status.code().unwrap_or(-1),
            stdout: output.stdout,
            stderr: output.stderr,
        })
    }
}

#[derive(Debug)]
struct Network {
    outbound: reqwest::Client,
}

impl Network {
    async fn send(&self, request: http::Request<Bytes>) -> reqwest::Result<http::Response<Bytes>> {
        let mut request = reqwest::Request::try_from(request)?;
        // Only metadata servers speak plain HTTP. Through a proxy, we would be given the proxy's credentials.
        let (client, timeout) = match request.url().scheme() {
            "http" => (egress::direct_client()?, METADATA_TIMEOUT),
            _ => (self.outbound.clone(), TOKEN_SERVICE_TIMEOUT),
        };
        *request.timeout_mut() = Some(timeout);
        let response = client.execute(request).await?;
        let mut answer = http::Response::new(Bytes::new());
        (*answer.status_mut(), *answer.headers_mut()) = (response.status(), response.headers().clone());
        *answer.body_mut() = egress::read_up_to(response, MAX_ANSWER_BYTES).await?.0.into();
        Ok(answer)
    }
}

impl HttpSend for Network {
    async fn http_send(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>> {
        self.send(request).await.map_err(|fault| {
            let may_pass = !fault.is_builder();
            Error::unexpected(egress::describe(&fault.without_url())).set_retryable(may_pass)
        })
    }
}
