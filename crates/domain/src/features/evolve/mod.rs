//! The rules of forks, goals and the harness bank.

pub mod backtests;
pub mod bank;
pub mod forks;
pub mod goals;
