//! Taskyard's vocabulary and its rules: what a task is, and what each command does to it.
//!
//! This crate never waits, reads a clock, draws a random number or touches the outside world.
//! [`decide`] turns a [`State`] and a [`Command`] into a [`Decision`], which is plain data.

pub mod access;
pub mod agenda;
pub mod agent;
pub mod approval;
pub mod archive;
pub mod areas;
pub mod assignment;
pub mod bank;
mod board;
pub mod changes;
pub mod command;
mod decision;
pub mod deed;
mod definitions;
pub mod event;
pub mod evidence;
pub mod executor;
pub mod failure;
pub mod fork;
pub mod goal;
pub mod grants;
pub mod harness;
pub mod host;
pub mod ids;
pub mod input;
pub mod ledger;
pub mod limits;
pub mod lookup;
pub mod mcp;
pub mod memory;
pub mod money;
pub mod names;
pub mod paths;
pub mod plan;
pub mod policy;
pub mod proof;
pub mod provider;
pub mod pull;
mod refusal;
pub mod remote;
pub mod repo;
mod rules;
pub mod run;
pub mod schedule;
pub mod schema;
pub mod search;
pub mod session;
pub mod settings;
pub mod source;
pub mod spec;
pub mod squad;
mod state;
pub mod status;
pub mod stop;
pub mod task;
pub mod team;
pub mod tenant;
pub mod timeouts;
pub mod tool;
pub mod tracking;
pub mod transcript;
pub mod triage;
pub mod trust;
pub mod webhook;
pub mod workflow;

pub use board::{Board, Lane};
pub use command::Command;
pub use decision::{Decision, Moment, Notice};
pub use refusal::Refusal;
pub use rules::{choices, decide};
pub use state::{Needs, Rows, State};

pub type Timestamp = chrono::DateTime<chrono::Utc>;
