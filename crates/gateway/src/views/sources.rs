use std::sync::Arc;

use domain::names::Name;
use domain::source::{Source, SourceKind};
use serde::Serialize;
use utoipa::ToSchema;

/// Where a tenant is reached, for the views that hand out an address.
#[derive(Clone)]
pub struct Place {
    pub public_url: String,
    pub tenant: Name,
}

#[derive(Serialize, ToSchema)]
pub struct SourceView {
    id: String,
    #[serde(flatten)]
    source: Arc<Source>,
    webhook_path: String,
    /// The path, under the server's `public_url`.
    webhook_url: String,
    /// To tick in the system's webhook form, in its own words.
    events: Vec<&'static str>,
    /// That the repository's token needs, or on Linear and Jira the source's.
    token_scopes: Vec<&'static str>,
}

impl SourceView {
    pub const DERIVED: [&str; 4] = ["webhook_path", "webhook_url", "events", "token_scopes"];

    pub fn new(id: String, source: &Arc<Source>, place: &Place) -> Self {
        let (events, token_scopes): (&[&str], &[&str]) = match source.kind {
            SourceKind::Github => (
                &[
                    "Issues",
                    "Issue comments",
                    "Pull requests",
                    "Pull request reviews",
                    "Pull request review comments",
                    "Check runs",
                    "Statuses",
                ],
                &[
                    "Contents: write",
                    "Issues: write",
                    "Pull requests: write",
                    "Commit statuses: read",
                    "Checks: read",
                    "Actions: read",
                    "Metadata: read",
                ],
            ),
            SourceKind::Gitlab => (
                &["Issues events", "Comments", "Merge request events", "Pipeline events"],
                &["api", "write_repository"],
            ),
            SourceKind::Gitea => (
                &[
                    "Issues",
                    "Issue Labeled",
                    "Issue Comment",
                    "Pull Request",
                    "Pull Request Comment",
                    "Pull Request Reviewed",
                    "Pull Request Synchronized",
                    "Statuses",
                ],
                &["write:repository", "write:issue"],
            ),
            SourceKind::Linear => (&["Issues", "Comments"], &["read", "write"]),
            SourceKind::Jira => (
                &[
                    "Issue: created",
                    "Issue: updated",
                    "Issue: deleted",
                    "Comment: created",
                    "Comment: updated",
                ],
                &["read:jira-work", "write:jira-work"],
            ),
        };
        let webhook_path = format!("/internal/loop-runs/{}/{id}", place.tenant);
        Self {
            webhook_url: format!("{}{webhook_path}", place.public_url),
            events: events.to_vec(),
            token_scopes: token_scopes
                .iter()
                .copied()
                .chain(source.project.as_ref().map(|_| "Projects: write"))
                .collect(),
            source: Arc::clone(source),
            webhook_path,
            id,
        }
    }
}
