use std::sync::Arc;

use domain::base::names::Name;
use domain::model::run::source::{Reception, Source};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Where a tenant is reached, for the views that hand out an address.
#[derive(Clone)]
pub struct Place {
    pub public_url: String,
    pub tenant: Name,
}

impl Place {
    pub fn webhook_path(&self, source: &str) -> String {
        format!("/internal/loop-runs/{}/{source}", self.tenant)
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SourceView {
    pub id: String,
    #[serde(flatten)]
    pub source: Arc<Source>,
    pub webhook_path: String,
    /// The path, under the server's `public_url`.
    pub webhook_url: String,
    /// To tick in the system's webhook form, in its own words.
    pub events: Vec<String>,
    /// That the repository's token needs, or on Linear, Jira and Slack the source's.
    pub token_scopes: Vec<String>,
}

impl SourceView {
    pub const DERIVED: [&str; 4] = ["webhook_path", "webhook_url", "events", "token_scopes"];

    pub fn new(id: String, source: &Arc<Source>, place: &Place) -> Self {
        let forge::Setup { events, token_scopes } = forge::setup(source.kind);
        let webhook_path = place.webhook_path(&id);
        Self {
            webhook_url: format!("{}{webhook_path}", place.public_url),
            events: events
                .iter()
                .copied()
                .chain(
                    source
                        .project
                        .as_ref()
                        .and_then(|it| it.start_column.as_ref())
                        .map(|_| "Projects v2 items"),
                )
                .map(str::to_owned)
                .collect(),
            token_scopes: token_scopes
                .iter()
                .copied()
                .chain(source.project.as_ref().map(|_| "Projects: write"))
                .map(str::to_owned)
                .collect(),
            source: Arc::clone(source),
            webhook_path,
            id,
        }
    }
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum WebhookAnswer {
    Reception(Reception),
    /// To Slack, when it tries the address.
    Challenge {
        challenge: String,
    },
}
