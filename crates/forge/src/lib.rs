//! GitHub, GitLab, Gitea, Linear and Jira: their webhooks, their APIs, and the text that we write there.
//!
//! It decides nothing and stores nothing. Whether a write may be made is the engine's to say.

mod api;
mod app;
mod checks;
mod issues;
mod json;
mod markup;
pub mod payloads;
mod project;
mod proof;
mod pulls;
mod reviews;
mod tracker;
mod triage;

use std::sync::Arc;
use std::time::Duration;

use domain::Refusal;
use domain::credentials::{Connection, System};
use domain::repo::{ForgeAddress, ForgeKind};
use egress::Guard;
use url::Url;

use api::{Api, Memory};
pub use issues::{Issue, Labelling};
pub use proof::{Proof, commit_message};
pub use pulls::Proposal;
pub use tracker::Tracker;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("the forge's rate limit is reached, for {} s more", .0.as_secs() + 1)]
    RateLimited(Duration),
    /// Asking again may work.
    #[error("{0}")]
    Unavailable(String),
    /// With the status 0 if it was we who refused, or the answer made no sense.
    #[error("{said}")]
    Refused { status: u16, said: String },
}

/// The settings do not allow the call.
impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::refused(refusal)
    }
}

impl Error {
    fn refused(said: impl ToString) -> Self {
        Self::Refused { status: 0, said: said.to_string() }
    }

    fn has_status(&self, statuses: &[u16]) -> bool {
        matches!(self, Self::Refused { status, .. } if statuses.contains(status))
    }
}

/// Reads "not found" as nothing.
fn if_there<T>(outcome: Result<T, Error>) -> Result<Option<T>, Error> {
    outcome.map(Some).or_else(|error| if error.has_status(&[404]) { Ok(None) } else { Err(error) })
}

/// What all calls share, so that a wait which one was asked for holds for the others.
pub struct Forges {
    guard: Arc<Guard>,
    memory: Memory,
}

impl Forges {
    pub fn new(guard: Arc<Guard>) -> Self {
        Self { guard, memory: Memory::default() }
    }

    pub fn forge(&self, connection: Connection) -> Result<Forge<'_>, Error> {
        match self.tracker(connection) {
            Tracker::Forge(forge) => Ok(forge),
            _ => Err(Error::refused("the ticket's system is not a forge")),
        }
    }

    pub fn tracker(&self, connection: Connection) -> Tracker<'_> {
        let api = Api::new(self, &connection);
        match connection.system {
            System::Forge(ForgeAddress { kind, path, .. }) => Tracker::Forge(Forge { api, kind, path }),
            System::Linear(_) => Tracker::Linear(api),
            System::Jira(_) => Tracker::Jira(api),
        }
    }
}

/// One repository on its forge.
pub struct Forge<'a> {
    api: Api<'a>,
    kind: ForgeKind,
    path: String,
}

impl Forge<'_> {
    pub fn kind(&self) -> ForgeKind {
        self.kind
    }

    /// Beneath the repository's own URL. Each part is one segment, whatever it holds.
    fn url(&self, parts: &[&str]) -> Url {
        let repository: Vec<&str> = match self.kind {
            ForgeKind::Gitlab => vec!["projects", &self.path],
            _ => ["repos"].into_iter().chain(self.path.split('/')).collect(),
        };
        self.api.url(&[&repository, parts].concat())
    }

    /// Makes each kind of read that a run needs, to show that the token may.
    pub async fn probe(&self, commit: &str) -> Result<(), Error> {
        for list in [self.pulls_word(), "issues"] {
            self.api.get(self.url(&[list])).await?;
        }
        self.checks(commit).await.map(drop)
    }
}
