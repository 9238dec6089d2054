//! A task's transcript and its comments.

use domain::Timestamp;
use domain::ids::{TaskId, TranscriptId};
use domain::task::{Comment, Task};
use domain::transcript::Message;
use serde::Deserialize;

use super::{Page, Paging, Scope};
use crate::Error;

#[derive(Debug, Deserialize)]
pub struct StoredMessage {
    pub position: u32,
    pub body: Message,
    pub created_at: Timestamp,
}

impl Scope<'_> {
    pub async fn messages(self, task: &Task, paging: Paging<u32>) -> Result<Page<StoredMessage>, Error> {
        self.list("SELECT row_to_json(item)::text FROM messages item")
            .and("item.transcript_id =", Some(task.progress.transcript.unwrap_or(TranscriptId::MIN).0))
            .and("item.position >", paging.after.map(i64::from))
            .page("item.position", paging.limit)
            .await
    }

    pub async fn comments(self, task: TaskId, paging: Paging<u32>) -> Result<Page<Comment>, Error> {
        self.list("SELECT row_to_json(item)::text FROM comments item")
            .and("item.task_id =", Some(task.0))
            .and("item.number >", paging.after.map(i64::from))
            .page("item.number", paging.limit)
            .await
    }
}
