//! Shares a limited number of places between tenants: commands, fetches, calls to a provider, connections.
//!
//! It never knows what a place is used for.

mod reserve;
mod sharing;
mod waits;

pub use reserve::Reserve;
pub use sharing::{Slot, Slots};
pub use waits::Waits;
