//! The changes that a branch has taken in.

use domain::base::names::ObjectId;

use crate::{Error, Mirror};

pub struct PastChange {
    pub commit: ObjectId,
    /// What the branch was at before.
    pub parent: ObjectId,
    /// Of a merge, the tip of what it merged.
    merged: Option<ObjectId>,
}

impl Mirror {
    /// Newest first. A merge is one change, with all that it brought.
    pub async fn past_changes(&self, tip: &ObjectId, most: usize) -> Result<Vec<PastChange>, Error> {
        let listed = self
            .read(&["rev-list", "--first-parent", "--parents", &format!("--max-count={most}"), tip])
            .await?;
        let change = |line: &str| {
            let mut ids = line.split(' ').flat_map(str::parse);
            Some(PastChange { commit: ids.next()?, parent: ids.next()?, merged: ids.next() })
        };
        Ok(String::from_utf8_lossy(&listed).lines().filter_map(change).collect())
    }

    /// Its own message, and then for a merge those of the commits that it brought, oldest first.
    pub async fn messages_of(&self, change: &PastChange) -> Result<Vec<String>, Error> {
        let mut logs = self.read(&["log", "-z", "--format=%B", "-1", &change.commit]).await?;
        if let Some(merged) = &change.merged {
            let brought = format!("{}..{merged}", change.parent);
            logs.extend(
                self.read(&[
                    "log",
                    "-z",
                    "--format=%B",
                    "--no-merges",
                    "--reverse",
                    "--max-count=20",
                    &brought,
                ])
                .await?,
            );
        }
        Ok(String::from_utf8_lossy(&logs)
            .split_terminator('\0')
            .map(|message| message.trim().to_owned())
            .collect())
    }
}
