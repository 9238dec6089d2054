//! Loop runs, and the ticket systems that start them.

pub mod handovers;
pub mod loop_runs;
pub mod overview;
pub mod receipts;
pub mod sources;
