//! The rules of each feature. One may use only those before it: executors, memory, sessions, workflows, runs, teams, squads, evolve, slack.

pub mod evolve;
pub mod executors;
pub mod memory;
pub mod runs;
pub mod sessions;
pub mod slack;
pub mod squads;
pub mod teams;
pub mod workflows;
