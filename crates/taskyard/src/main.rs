//! The `taskyard` binary: the server's config and wiring, and a CLI that is a client of the public API.

mod bundles;
mod cli;
mod client;
mod commands;
mod data_folder;
mod demo;
mod exit;
mod server;
mod terminal;

use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;

/// Most of the server's work is small, short-lived values that one thread makes and another frees.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// As much as the main thread has. Reading YAML that nests as deep as it may takes over 2 MiB in a debug build.
const STACK_BYTES: usize = 8 << 20;
/// No thread may end before the process, since a sandbox or Postgres dies with the one that started it.
const THREAD_LIFE: Duration = Duration::from_secs(u32::MAX as u64);

fn main() -> ExitCode {
    sandbox::become_helper_if_asked();
    script::become_helper_if_asked();
    workspace::become_helper_if_asked();
    let cli = match cli::Cli::try_parse() {
        Ok(cli) => cli,
        Err(usage) if usage.use_stderr() && std::env::args_os().any(|argument| argument == "--json") => {
            let usage = exit::bad_input(usage.to_string().trim_start_matches("error: ").trim_end());
            return exit::report(&usage, terminal::Terminal { json: true }).into();
        }
        Err(usage) => usage.exit(),
    };
    let terminal = terminal::Terminal { json: cli.json };
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .thread_stack_size(STACK_BYTES)
        .thread_keep_alive(THREAD_LIFE)
        .build();
    let outcome = runtime.map_err(anyhow::Error::from).and_then(|runtime| {
        let outcome = runtime.block_on(commands::dispatch(cli, terminal));
        // A prompt may still be waiting for a line that will never come.
        runtime.shutdown_timeout(Duration::from_secs(1));
        outcome
    });
    outcome.unwrap_or_else(|error| exit::report(&error, terminal)).into()
}
