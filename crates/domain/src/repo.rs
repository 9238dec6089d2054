//! A repository that a tenant has registered.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Refusal;
use crate::input::{check_entries, check_text};
use crate::limits::{MAX_COMMENT_BYTES, MAX_TITLE_BYTES};
use crate::names::SecretName;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Repo {
    /// An HTTPS URL, or a path beneath one of the tenant's `local_paths`.
    pub url: String,
    /// The branch that work starts from. By default, the origin's `HEAD`.
    pub default_branch: Option<String>,
    /// Shell lines that prepare a fresh checkout.
    #[serde(default, deserialize_with = "crate::input::or_default")]
    pub setup: Vec<String>,
    /// Shell lines that the server runs on a clean checkout; all must exit with 0.
    pub verify: Vec<String>,
    /// The stored secret that holds the token for fetching and pushing.
    pub token_secret: Option<SecretName>,
}

impl Repo {
    pub fn check(&self) -> Result<(), Refusal> {
        check_text("url", &self.url, MAX_TITLE_BYTES)?;
        if self.verify.is_empty() {
            return Err(Refusal::invalid("verify", "needs at least one command, such as `cargo test`"));
        }
        for (field, lines) in [("setup", &self.setup), ("verify", &self.verify)] {
            check_entries(field, lines)?;
            lines.iter().try_for_each(|line| check_text(field, line, MAX_COMMENT_BYTES))?;
        }
        // These would turn the name into another refspec; git itself refuses the other bad names.
        let is_special = |c: char| c.is_whitespace() || c.is_control() || ":*^~?[\\".contains(c);
        match &self.default_branch {
            Some(branch) if branch.is_empty() || branch.contains(is_special) => {
                Err(Refusal::invalid("default_branch", "is not the name of a branch"))
            }
            _ => Ok(()),
        }
    }
}
