//! What an agent's tools ask the gateway, which alone has the database and the forges' tokens.

use serde::{Deserialize, Serialize};

use crate::base::ids::TaskId;
use crate::base::names::{RepoName, SecretName};
use crate::model::agent::memory::NoteName;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Lookup {
    Tasks,
    Task(TaskId),
    Thread(TaskId),
    Catalogue,
    Schedules,
    /// Answered with the note, or null.
    Note(NoteName),
    /// Answered with the keys beneath that folder.
    Notes(NoteName),
    Memory(String),
    /// For a consolidation: a few of all the notes, by shelf and key.
    NotesAfter(Option<NoteName>),
    Vault(SecretName),
    Issues {
        repo: RepoName,
        call: IssueCall,
    },
}

/// Each may be made twice to the same end.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum IssueCall {
    List { is_open: bool, without_labels: Vec<String>, updated_since: Option<chrono::NaiveDate> },
    Get(u64),
    Label { number: u64, add: Vec<String>, remove: Vec<String> },
    Comment { number: u64, body: String },
}
