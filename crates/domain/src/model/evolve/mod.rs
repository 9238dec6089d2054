//! Forks, goals, the harness bank and backtests.

pub mod backtest;
pub mod bank;
pub mod evidence;
pub mod fork;
pub mod goal;
pub mod harness;
pub mod standings;
pub mod swe_bench;
