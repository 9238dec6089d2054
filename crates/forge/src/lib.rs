//! GitHub, GitLab, Gitea, Linear, Jira and Slack: their webhooks, their APIs, and the text that we write there.
//!
//! It decides nothing and stores nothing. Whether a write may be made is the engine's to say.

mod api;
mod app;
mod attachments;
mod checks;
mod commits;
mod description;
mod edits;
mod handover;
mod issues;
mod json;
mod linked;
mod markup;
pub mod payloads;
mod project;
mod pulls;
mod replies;
mod reviews;
pub mod slack;
mod systems;
mod template;
mod tracker;
mod triage;

use std::sync::Arc;
use std::time::Duration;

use api::{Api, Memory};
pub use attachments::Download;
pub use commits::commit_message;
pub use description::{Description, Figure, describe_revert};
use domain::Refusal;
use domain::model::run::repo::{ForgeAddress, ForgeKind};
use domain::model::run::source::SourceKind;
use domain::protocol::credentials::{Connection, System};
use egress::Guard;
pub use handover::{Asked, Handing};
pub use issues::{Issue, Labelling};
pub use project::{Card, CardMove};
pub use pulls::{Merging, Proposal};
pub use replies::Conversation;
use serde_json::Value;
use systems::CodeHost;
pub use systems::Setup;
pub use tracker::Tracker;
use url::Url;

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

pub fn setup(kind: SourceKind) -> Setup {
    systems::of_source(kind).map_or(slack::SETUP, |system| system.setup())
}

/// Reads "not found" as nothing.
fn if_there<T>(outcome: Result<T, Error>) -> Result<Option<T>, Error> {
    outcome.map(Some).or_else(|error| if error.has_status(&[404]) { Ok(None) } else { Err(error) })
}

/// What all calls share, so that a wait which one was asked for holds for the others.
pub struct Forges {
    guard: Arc<Guard>,
    memory: Memory,
    /// For jobs, which can wait. A webhook's look-up cannot, and always tries.
    pub outages: egress::Outages,
}

impl Forges {
    pub fn new(guard: Arc<Guard>) -> Self {
        Self { guard, memory: Memory::default(), outages: egress::Outages::default() }
    }

    pub fn forge(&self, connection: Connection) -> Result<Forge<'_>, Error> {
        match self.tracker(connection) {
            Tracker::Forge(forge) => Ok(forge),
            Tracker::Tickets(_) => Err(Error::refused("the ticket's system is not a forge")),
        }
    }

    pub fn tracker(&self, connection: Connection) -> Tracker<'_> {
        let api = Api::new(self, &connection);
        match connection.system {
            System::Forge(ForgeAddress { kind, .. }) => {
                Tracker::Forge(Forge { api, kind, host: systems::of_forge(kind) })
            }
            System::Linear(_) | System::Jira(_) => Tracker::Tickets(api),
        }
    }
}

/// One repository on its forge.
pub struct Forge<'a> {
    api: Api<'a>,
    kind: ForgeKind,
    host: &'static dyn CodeHost,
}

impl Forge<'_> {
    pub fn kind(&self) -> ForgeKind {
        self.kind
    }

    fn url(&self, parts: &[&str]) -> Url {
        self.api.within(parts)
    }

    async fn list(&self, url: Url) -> Result<Vec<Value>, Error> {
        self.host.list(&self.api, url).await
    }

    /// Makes each kind of read that a run needs, to show that the token may.
    pub async fn probe(&self, commit: &str) -> Result<(), Error> {
        for list in [self.host.words().pulls, "issues"] {
            self.api.get(self.url(&[list])).await?;
        }
        self.host.checks(&self.api, commit, &Value::Null).await.map(drop)
    }
}
