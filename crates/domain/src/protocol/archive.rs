//! Git objects as the database keeps them, so that work can go on at any machine.
//!
//! Each workspace and each mirror has a list of packs that only grows. A pack holds what its tip
//! needs beyond the packs before it and, for a workspace, beyond its mirror's, and may hold it as
//! deltas against those. Compacting empties a row of packs into the last of them.

use std::collections::BTreeSet;
use std::num::NonZeroU32;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::base::content::Content;
use crate::base::ids::{PackId, WorkspaceId};
use crate::base::names::{ObjectId, RepoName};
use crate::protocol::host::HostError;

/// Short enough to hold up no other message to a worker.
pub const PART_BYTES: u64 = 1 << 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, strum::Display)]
pub enum Holding {
    #[strum(to_string = "workspace {0}")]
    Workspace(WorkspaceId),
    #[strum(to_string = "mirror {0}")]
    Mirror(RepoName),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pack {
    pub id: PackId,
    /// A snapshot's tree, or a mirror's commit.
    pub tip: ObjectId,
    pub bytes: u64,
    /// The commits at which a shallow origin's history ends.
    pub shallow: BTreeSet<ObjectId>,
}

impl Pack {
    /// What it counts against a limit: its parts and, about, its row.
    pub fn stored_bytes(&self) -> u64 {
        self.bytes.saturating_add(256 + 64 * self.shallow.len() as u64)
    }

    pub fn parts(&self) -> std::ops::Range<u32> {
        0..u32::try_from(self.bytes.div_ceil(PART_BYTES)).unwrap_or(u32::MAX)
    }
}

/// Each may be repeated.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Request {
    List {
        skip: u32,
    },
    Read {
        pack: PackId,
        part: u32,
    },
    Write {
        pack: Pack,
        part: u32,
        content: Content,
    },
    /// Adds a pack to the list once all its parts are written, unless one there has its tip.
    Add(Pack),
    /// Once all its parts are written, it replaces the pack that has its tip, and empties those from `first` up to that.
    Compact {
        first: u32,
        pack: Pack,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Response {
    Packs(Vec<Pack>),
    Part(Content),
    Written,
    /// So many are before the one with that tip.
    Added {
        position: u32,
    },
}

/// One tenant's holdings, as far as the caller may reach them.
#[async_trait]
pub trait Archive: Send + Sync {
    async fn ask(&self, holding: &Holding, request: &Request) -> Result<Response, HostError>;
}

/// The most that the packs of one holding may take together.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Storage {
    pub max_workspace_mb: NonZeroU32,
    pub max_repository_mb: NonZeroU32,
}

impl Default for Storage {
    fn default() -> Self {
        let [max_workspace_mb, max_repository_mb] =
            [512, 4096].map(|mb| NonZeroU32::new(mb).unwrap_or(NonZeroU32::MIN));
        Self { max_workspace_mb, max_repository_mb }
    }
}

impl Storage {
    pub fn max_bytes(self, holding: &Holding) -> u64 {
        u64::from(self.limit_of(holding).0.get()) << 20
    }

    pub fn no_room(self, holding: &Holding) -> HostError {
        let (limit_mb, what, key) = self.limit_of(holding);
        HostError::NoRoom(format!("{what} would take more than {limit_mb} MB, the server's `storage.{key}`"))
    }

    fn limit_of(self, holding: &Holding) -> (NonZeroU32, &'static str, &'static str) {
        match holding {
            Holding::Workspace(_) => (self.max_workspace_mb, "the workspace's snapshots", "max_workspace_mb"),
            Holding::Mirror(_) => (self.max_repository_mb, "the repository's history", "max_repository_mb"),
        }
    }
}
