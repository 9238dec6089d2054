//! What an agent's tools ask of the engine. A tool action and its call's result share one commit, so each happens once.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::base::ids::TaskId;
use crate::base::money::Usd;
use crate::base::names::RepoName;
use crate::base::names::{Name, SecretName};
use crate::model::agent::memory::NewNote;
use crate::model::run::Ticket;
use crate::model::task::Priority;
use crate::model::task::schedule::Timetable;
use crate::model::team::Purpose;
use crate::model::team::assignment::Requirement;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum ToolAction {
    Delegate(Box<Delegation>),
    Dispatch {
        squad: Name,
        workflow: String,
        inputs: Map<String, Value>,
    },
    Comment {
        task: TaskId,
        body: String,
    },
    /// Parks the task until a comment answers.
    Ask(String),
    /// Likewise, but only for a while, and only where somebody can answer.
    Question(String),
    /// Ends the caller's run, for this reason.
    EndWithoutChange(String),
    RequestSecret {
        name: SecretName,
        reason: String,
    },
    /// Ends a task that the caller filed.
    Close {
        task: TaskId,
        closing: Closing,
    },
    SaveNote(NewNote),
    /// The ticket's id is the agent's own key for the work.
    StartRun {
        repo: RepoName,
        ticket: Box<Ticket>,
        criteria: Vec<String>,
    },
    SetPlan(Vec<String>),
    FinishStep {
        has_failed: bool,
    },
    AddSchedule {
        id: Name,
        timetable: Timetable,
        text: String,
    },
    PauseSchedule(Name),
    RemoveSchedule(Name),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Delegation {
    pub title: String,
    pub context: String,
    pub assigned_to: Option<Name>,
    pub requires: Requirement,
    pub purpose: Purpose,
    pub priority: Option<Priority>,
    pub notify_channel: Option<Name>,
    pub budget: Option<Usd>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Closing {
    Completed(String),
    Failed(String),
    Cancelled,
}
