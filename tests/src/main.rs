//! Black-box tests. Each starts the real binary, with real Postgres, git and sandbox, and fakes only
//! the model and other outside services, over HTTP. Run them with `scripts/test`, which builds the binary first.

#![expect(clippy::unwrap_used, reason = "all of this is test code")]

mod harness;

mod access;
mod approvals;
mod backup;
mod bad_input;
mod board;
mod budgets;
mod chat;
mod cli;
mod deadlines;
mod dependencies;
mod docs;
mod egress;
mod expressions;
mod feed;
mod gates;
mod ledger;
mod limits;
mod long_runs;
mod loop_runs;
mod mcp;
mod merging;
mod observability;
mod oidc;
mod paths;
mod protocols;
mod providers;
mod pull_requests;
mod recovery;
mod remote_repos;
mod repairs;
mod retention;
mod samples;
mod sandbox;
mod server;
mod sessions;
mod shutdown;
mod sign_in;
mod sources;
mod specs;
mod steering;
mod stop;
mod subtasks;
mod tasks;
mod tenants;
mod tools;
mod torture;
mod trackers;
mod triggers;
mod webhooks;
mod workflow_examples;
mod workflow_files;
mod workflow_limits;
mod workflow_recovery;
mod workflows;
