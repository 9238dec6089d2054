//! One-time tickets to the feed, for browsers, which cannot set a header on a socket.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use axum::http::StatusCode;

use crate::auth::Caller;
use crate::problem::{Problem, Result};
use crate::{hash_key, lock, new_key};

pub const LIFETIME: Duration = Duration::from_secs(30);
/// A tab uses its ticket at once, so only a runaway client has this many unused.
const MAX_UNUSED_PER_TENANT: usize = 1000;

#[derive(Default)]
pub struct Tickets(Mutex<HashMap<String, (Caller, Instant)>>);

impl Tickets {
    pub fn issue(&self, caller: &Caller) -> Result<String> {
        let mut unused = lock(&self.0);
        unused.retain(|_, (_, issued)| issued.elapsed() < LIFETIME);
        if unused.values().filter(|(holder, _)| holder.tenant() == caller.tenant()).count()
            >= MAX_UNUSED_PER_TENANT
        {
            let detail =
                format!("the tenant has {MAX_UNUSED_PER_TENANT} unused tickets; use them or let them expire");
            return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, "too_many_tickets", detail));
        }
        let ticket = new_key();
        unused.insert(hash_key(&ticket), (caller.clone(), Instant::now()));
        Ok(ticket)
    }

    pub fn redeem(&self, ticket: &str) -> Option<Caller> {
        lock(&self.0)
            .remove(&hash_key(ticket))
            .filter(|(_, issued)| issued.elapsed() < LIFETIME)
            .map(|(caller, _)| caller)
    }
}
