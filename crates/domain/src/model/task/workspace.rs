//! A task's files, as the engine knows them.

use crate::model::run::environment::Pinned;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::base::ids::WorkspaceId;
use crate::base::names::{GitRef, ObjectId, RepoName};

/// The folder that a task works in, and what is known to be durable of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Workspace {
    pub id: WorkspaceId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repo: Option<RepoName>,
    /// A commit of the mirror to check out, in place of the origin's tip.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_at: Option<ObjectId>,
    /// What to fetch, in place of the default branch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub git_ref: Option<GitRef>,
    /// Its commands see nothing of the repository but that commit's history, and cannot reach the origin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sealed_at: Option<ObjectId>,
    /// Another workspace's files to start from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copy_of: Option<(WorkspaceId, Box<Files>)>,
    #[serde(flatten)]
    pub files: Files,
}

impl Workspace {
    /// The one that it starts as a copy of, as that was then.
    pub fn original(&self) -> Option<Self> {
        self.copy_of.clone().map(|(id, files)| Self { id, files: *files, ..self.clone() })
    }

    /// One of its own that starts from this one's files.
    pub(crate) fn copy(&self, id: WorkspaceId) -> Self {
        let copy_of = self.files.snapshot.is_some().then(|| (self.id, self.files.clone().into()));
        Self {
            repo: self.repo.clone(),
            git_ref: self.git_ref.clone(),
            sealed_at: self.sealed_at.clone(),
            copy_of,
            ..Self::empty(id)
        }
    }

    pub fn empty(id: WorkspaceId) -> Self {
        Self {
            id,
            repo: None,
            start_at: None,
            git_ref: None,
            sealed_at: None,
            copy_of: None,
            files: Files::default(),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Files {
    /// The commit that was checked out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<ObjectId>,
    /// The git tree of the last recorded step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<ObjectId>,
    /// The new files that the agent wrote with a file tool or added by force. They are committed even if the checks make them too.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub kept: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Pinned::is_empty")]
    pub environment: Pinned,
}
