//! A run's tie to a ticket in another system, and what that ticket is told.

use crate::model::run::conversation::Reply;
use crate::model::run::pull::VerdictStatus;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::Timestamp;
use crate::base::ids::TaskId;
use crate::base::names::Name;
use crate::model::run::RunStatus;
use crate::model::run::source::Project;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tracked {
    /// None for a ticket that was posted, and is an issue of the repository's forge.
    pub source: Option<Name>,
    /// What the system's API calls the ticket.
    pub handle: String,
    /// Of the text that the run has, by the system's own clock.
    pub edited_at: Timestamp,
    /// Whether the ticket has since had an edit that the run did not take, which the next one will carry along.
    pub has_refused_edit: bool,
    /// The comments that have been taken in, each with its place among the ticket's if it is one of them.
    pub heard: BTreeMap<String, Option<usize>>,
    /// It was closed or unlabelled while the forge could not say whether the pull request had been merged.
    pub is_withdrawn: bool,
    /// Its card started it, so it needs no label.
    pub is_by_card: bool,
    /// Whether a comment came after the work was accepted, and no developer has been at work since.
    pub has_unread_comment: bool,
    /// The latest note, and the task that writes it.
    pub told: Option<(StatusNote, TaskId)>,
}

/// What a ticket's status comment says.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StatusNote {
    pub status: RunStatus,
    /// What the run needs of a person, or why it stopped.
    pub detail: Option<String>,
    pub pull_request_url: Option<String>,
    /// By the triage agent.
    pub draft_spec: Option<String>,
}

/// The part of a `ticket_update` task's header that other tasks lack.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TicketUpdate {
    pub source: Option<Name>,
    pub ticket_id: String,
    pub handle: String,
    pub note: StatusNote,
    pub project: Option<Project>,
    /// If there are any, they are posted in place of the note.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replies: Vec<Reply>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<VerdictStatus>,
    /// Whether the note has changed since a worker was given it.
    pub is_stale: bool,
    pub approved: Option<TicketWrites>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TicketWrites {
    pub comment: bool,
    pub project: bool,
}
