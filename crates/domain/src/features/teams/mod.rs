//! The rules by which agents share work through the board.

pub mod agents;
pub mod anomalies;
pub mod checklist;
pub mod delegation;
pub mod digest;
pub mod heartbeat;
pub mod own_schedules;
pub mod questions;
pub mod reviews;
pub mod staffing;
pub mod trust;
