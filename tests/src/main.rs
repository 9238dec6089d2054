//! Black-box tests. Each starts the real binary, with real Postgres, git and sandbox, and fakes only
//! the model, over HTTP. Run them with `scripts/test`, which builds the binary first.

#![expect(clippy::unwrap_used, reason = "all of this is test code")]

mod harness;

mod access;
mod approvals;
mod bad_input;
mod budgets;
mod cli;
mod docs;
mod feed;
mod loop_runs;
mod protocols;
mod recovery;
mod remote_repos;
mod samples;
mod sandbox;
mod server;
mod steering;
mod tasks;
mod tenants;
mod tools;
