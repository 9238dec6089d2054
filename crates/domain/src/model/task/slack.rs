//! Work that came from Slack: who is who there, what they did, and what the thread is told.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::access::{Actor, ActorKind, Principal, Role};
use crate::base::ids::{ApprovalId, TaskId};
use crate::base::input::check_text;
use crate::base::limits::MAX_NAME_BYTES;
use crate::base::names::Name;
use crate::base::refusal::Refusal;
use crate::model::task::approval::Choice;

/// Who a Slack user is here.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Person {
    /// That of their key or their user, so that they count as one person.
    pub name: String,
    pub role: Role,
}

impl Person {
    pub(crate) fn check(&self, member: &str) -> Result<(), Refusal> {
        let is_id = member.starts_with(['U', 'W'])
            && member.bytes().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit());
        if !is_id {
            let problem = format!(
                "`{member}` is no member id, like U012AB3CD; a profile in Slack has \"Copy member ID\""
            );
            return Err(Refusal::invalid("people", problem));
        }
        check_text(&format!("people.{member}.name"), &self.name, MAX_NAME_BYTES)
    }

    pub(crate) fn principal(&self) -> Principal {
        let actor =
            Actor { kind: ActorKind::User, id: format!("slack:{}", self.name), name: self.name.clone() };
        Principal { actor, role: self.role }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SlackThread {
    pub source: Name,
    pub channel: String,
    /// Of its first message.
    pub ts: String,
}

/// The part of a task's or a run's header that says where it is followed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FromSlack {
    pub thread: SlackThread,
    /// For links to the dashboard.
    pub public_url: String,
    /// The latest task that posts there.
    pub writer: Option<TaskId>,
}

/// The part of a `slack_update` task's header that other tasks lack.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SlackUpdate {
    pub thread: SlackThread,
    pub posts: Vec<Post>,
    /// Whether the posts have changed since a worker was given them.
    pub is_stale: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Post {
    /// A post replaces the thread's message that has its key.
    pub key: String,
    pub text: String,
    pub link: String,
    /// That its buttons decide.
    pub approval: Option<ApprovalId>,
    /// Whether a reply can send that back.
    pub takes_changes: bool,
}

#[derive(Debug, Clone)]
pub struct SlackNews {
    /// Their member id.
    pub user: String,
    pub deed: Deed,
}

#[derive(Debug, Clone)]
pub enum Deed {
    Said(Said),
    Clicked(ApprovalId, Choice),
}

#[derive(Debug, Clone)]
pub struct Said {
    pub thread: SlackThread,
    /// Without the mention.
    pub text: String,
    /// Whether it mentions the app, or is a direct message.
    pub is_to_us: bool,
    /// What came before it in the thread.
    pub context: String,
    pub public_url: String,
}

impl SlackNews {
    pub fn weight(&self) -> usize {
        if let Deed::Said(said) = &self.deed { said.text.len() + said.context.len() } else { 0 }
    }
}
