//! The engine's only source of time and chance, so that a simulation can supply both.

use chrono::{SubsecRound, Utc};
use domain::Timestamp;
use uuid::Uuid;

pub trait Clock: Send + Sync + 'static {
    fn now(&self) -> Timestamp;

    /// A UUIDv7 that is later than the one before.
    fn seed(&self) -> Uuid;
}

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        // Postgres keeps microseconds, and a time must read the same after it has been stored.
        Utc::now().trunc_subsecs(6)
    }

    fn seed(&self) -> Uuid {
        Uuid::now_v7()
    }
}
