//! What a task carries when agents share work: who filed it, who reviews it, and who hears of it.

pub mod assignment;
pub mod squad;
pub mod trust;

use serde::{Deserialize, Serialize};
use std::sync::{Arc, LazyLock};
use utoipa::ToSchema;

use crate::base::ids::TaskId;
use crate::base::names::Name;
use crate::base::refusal::Refusal;
use crate::model::agent::checklist::Checklist;
use crate::model::agent::tool::Tool;
use crate::model::task::schedule::Timetable;
use crate::model::team::assignment::Opening;

/// An agent's whole final message when it has nothing to report.
pub const NO_REPLY: &str = "NO_REPLY";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Teamwork {
    pub purpose: Purpose,
    pub notify_channel: Option<Name>,
    pub fails_quietly: bool,
    /// The entry of the catalogue that it carries out.
    pub dispatch: Option<Dispatched>,
    /// Tools of its agent's that this task does without.
    pub withheld: Vec<Tool>,
    /// Its parent's agent filed it, and so bounds its rights.
    pub is_delegated: bool,
    /// Until its agent ends a turn, its live children do not hold it up.
    pub works_beside_children: bool,
    /// Its children that have completed, and whose changes to files it has yet to take in.
    pub unmerged: Vec<TaskId>,
    /// Set if the server chose its agent, and so may choose another.
    pub opening: Option<Opening>,
    /// The agents that had it before.
    pub former_agents: Vec<Name>,
    pub reviewers: Vec<Name>,
    /// Times that they have sent it back.
    pub review_rounds: u32,
    pub runs_started: u32,
    /// Of a review: its parent's attempt whose result it judges.
    pub reviews_round: Option<u32>,
    #[serde(rename = "agenda")]
    pub checklist: Checklist,
}

impl Teamwork {
    /// Most tasks share it.
    pub(crate) fn plain() -> Arc<Self> {
        static PLAIN: LazyLock<Arc<Teamwork>> = LazyLock::new(Arc::default);
        Arc::clone(&PLAIN)
    }

    pub(crate) fn is_plain(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Dispatched {
    pub squad: Name,
    pub workflow: String,
}

/// A task's `kind`. All but `task` page nobody, and are rolled up in the daily digest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Purpose {
    #[default]
    Task,
    Routine,
    Digest,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[derive(strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Level {
    Junior,
    #[default]
    Mid,
    Senior,
    Lead,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DelegationLimits {
    /// That the agent of one task may file.
    #[schema(maximum = 100)]
    pub max_children: u32,
    /// That one agent may give to one other in a minute, over all its tasks.
    #[schema(maximum = 100)]
    pub max_per_minute: u32,
}

impl Default for DelegationLimits {
    fn default() -> Self {
        Self { max_children: 10, max_per_minute: 10 }
    }
}

impl DelegationLimits {
    pub(crate) fn check(self) -> Result<(), Refusal> {
        const MOST: u32 = 100;

        let fields = [("max_children", self.max_children), ("max_per_minute", self.max_per_minute)];
        match fields.into_iter().find(|(_, value)| *value > MOST) {
            Some((field, _)) => {
                Err(Refusal::invalid(&format!("delegation.{field}"), format!("may be {MOST} at most")))
            }
            None => Ok(()),
        }
    }
}

/// When routine work is rolled up. A day without any has no digest.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DigestRules {
    pub cron: String,
    pub timezone: String,
    /// A webhook to send it to. Without one it only lands on the board.
    pub notify_channel: Option<Name>,
}

impl Default for DigestRules {
    fn default() -> Self {
        Self { cron: "0 8 * * *".to_owned(), timezone: "UTC".to_owned(), notify_channel: None }
    }
}

impl DigestRules {
    pub fn timetable(&self) -> Timetable {
        Timetable { cron: self.cron.clone(), timezone: self.timezone.clone() }
    }
}
