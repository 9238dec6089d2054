//! What every request goes through, whatever it is about: the guard, errors, forwarding, and the way of a write.

pub mod access;
pub mod app;
pub mod auth;
pub mod extract;
pub mod forward;
pub mod intake;
pub mod meters;
pub mod observe;
pub mod oidc;
pub mod problem;
pub mod quotas;
pub mod redactors;
pub mod submit;
pub mod threads;
pub mod tickets;
