//! Git objects as the database keeps them, so that work can go on at any machine.
//!
//! Each workspace and each mirror has a list of packs that only grows. A pack holds what its tip
//! needs beyond the packs before it and, for a workspace, beyond its mirror's.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::host::HostError;
use crate::ids::{PackId, WorkspaceId};
use crate::names::RepoName;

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
    pub tip: String,
    pub bytes: u64,
    /// The commits at which a shallow origin's history ends, a line for each.
    pub shallow: String,
}

impl Pack {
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

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Content(#[serde(with = "hex")] pub Vec<u8>);

/// One tenant's holdings, as far as the caller may reach them.
#[async_trait]
pub trait Archive: Send + Sync {
    async fn ask(&self, holding: &Holding, request: &Request) -> Result<Response, HostError>;
}

/// The most that the packs of one holding may take together.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Storage {
    pub max_workspace_mb: u32,
    pub max_repository_mb: u32,
}

impl Default for Storage {
    fn default() -> Self {
        Self { max_workspace_mb: 512, max_repository_mb: 4096 }
    }
}

impl Storage {
    pub fn check(self, holding: &Holding, bytes: u64) -> Result<(), HostError> {
        let (what, key, limit_mb) = match holding {
            Holding::Workspace(_) => ("the workspace's snapshots", "max_workspace_mb", self.max_workspace_mb),
            Holding::Mirror(_) => ("the repository's history", "max_repository_mb", self.max_repository_mb),
        };
        match bytes <= u64::from(limit_mb) << 20 {
            true => Ok(()),
            false => Err(HostError::NoRoom(format!(
                "{what} would take more than {limit_mb} MB, the server's `storage.{key}`"
            ))),
        }
    }
}
