//! Forks, goals, cases and the harness bank.

pub mod backtests;
pub mod bank;
pub mod cases;
pub mod forks;
pub mod goal_runs;
pub mod goals;
