//! Keeping secrets: sealing them under the master key, signing with them, and finding them in text.
//!
//! It knows nothing of tenants, of who may read what, or of where anything is stored.

mod envelope;
mod redaction;
mod shapes;
mod signing;
mod vault;

pub use envelope::{Envelope, PublicKey, Signer};
pub use redaction::Redactor;
pub use shapes::credential_in;
pub use signing::SigningKey;
pub use vault::{Vault, hash_key, new_key};
