//! A task's transcript and its comments.

use domain::Timestamp;
use domain::ids::{CallId, TaskId, TranscriptId};
use domain::money::Microcents;
use domain::task::{Comment, Task};
use domain::transcript::Message;
use serde::Deserialize;

use super::{Page, Paging, Scope};
use crate::Error;

#[derive(Debug, Deserialize)]
pub struct StoredMessage {
    pub position: u32,
    pub body: Message,
    /// Of a model's reply.
    pub call_id: Option<CallId>,
    /// Of that call, once it is settled.
    pub cost: Option<Microcents>,
    pub created_at: Timestamp,
}

const MESSAGES: &str = "
    SELECT row_to_json(item)::text FROM (
        SELECT message.*, (SELECT cost FROM model_calls WHERE id = message.call_id AND state = 'settled')
        FROM messages message
    ) item";

impl Scope<'_> {
    pub async fn messages(self, task: &Task, paging: Paging<u32>) -> Result<Page<StoredMessage>, Error> {
        self.list(MESSAGES)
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
