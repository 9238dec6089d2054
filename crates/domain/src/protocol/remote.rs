//! What a remote worker and the server say to each other over their socket: `Host`, as messages.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;
use utoipa::ToSchema;

use crate::base::ids::{TaskId, TenantId, WorkerId};
use crate::base::names::{ImageId, Name};
use crate::model::agent::image::Image;
use crate::model::task::Lane;
use crate::model::tenant::Tenant;
use crate::protocol::archive::{self, Holding};
use crate::protocol::host::{Attempt, HostError, Order, Stream};
use crate::protocol::lookup::Lookup;
use crate::protocol::report::{Exit, Report};

/// Its number rises with a change that the other side could not read.
pub const PATH: &str = "/internal/workers/7";
pub const BEAT_EVERY: Duration = Duration::from_secs(1);
/// After this, either side hangs up.
pub const SILENCE: Duration = Duration::from_secs(5);
/// A message travels in pieces, so that on a slow line a long one is not taken for silence.
pub const PIECE_BYTES: usize = 64 << 10;
pub const MAX_LABELS: usize = 64;

/// The last piece is the one that is not full.
pub fn pieces(message: &impl Serialize) -> Vec<Vec<u8>> {
    let bytes = serde_json::to_vec(message).unwrap_or_default();
    let ending = bytes.len().is_multiple_of(PIECE_BYTES).then(Vec::new);
    bytes.chunks(PIECE_BYTES).map(Vec::from).chain(ending).collect()
}

pub trait Spoken: DeserializeOwned {
    const MAX_BYTES: usize;

    /// Adds a piece to those `so_far`. Returns the message if that was its last.
    fn assemble(so_far: &mut Vec<u8>, piece: &[u8]) -> Result<Option<Self>, String> {
        if so_far.len() + piece.len() > Self::MAX_BYTES {
            return Err(format!("a message has more than {} bytes", Self::MAX_BYTES));
        }
        so_far.extend(piece);
        let is_last = piece.len() < PIECE_BYTES;
        is_last.then(|| serde_json::from_slice(so_far)).transpose().map_err(|fault| fault.to_string())
    }
}

impl Spoken for FromServer {
    /// A whole transcript is one message.
    const MAX_BYTES: usize = 256 << 20;
}

impl Spoken for FromWorker {
    const MAX_BYTES: usize = 64 << 20;
}

/// The most attempts that may run at once in each lane.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Capacity {
    pub agents: usize,
    pub jobs: usize,
}

impl Capacity {
    pub fn of(self, lane: Lane) -> usize {
        if lane == Lane::Agents { self.agents } else { self.jobs }
    }
}

/// What a pool will take.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    pub name: String,
    pub capacity: Capacity,
    pub labels: BTreeSet<Name>,
    /// It takes no other's work.
    pub tenant: Option<Name>,
}

impl Offer {
    pub fn serves(&self, tenant: &Tenant) -> bool {
        self.tenant.as_ref().is_none_or(|only| *only == tenant.slug)
    }

    pub fn fits(&self, tenant: &Tenant, labels: &[Name]) -> bool {
        self.serves(tenant) && labels.iter().all(|label| self.labels.contains(label))
    }
}

/// A worker's first message on each connection.
#[derive(Debug, Serialize, Deserialize)]
pub struct Hello {
    pub id: WorkerId,
    pub offer: Offer,
    /// Of the jobs that it still has.
    pub job_tokens: Vec<String>,
    pub is_draining: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum FromWorker {
    Hello(Hello),
    Beat,
    /// It wants no more jobs, and gives each back at its next step.
    Draining,
    Text {
        attempt: Attempt,
        source: Stream,
        text: String,
    },
    Call {
        id: u64,
        call: Box<Call>,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub enum FromServer {
    Welcome,
    /// It will not do to try again.
    Refused(String),
    Beat,
    /// A job comes with a job token: the job again, sealed, by which any server knows it later.
    Order {
        order: Order,
        job_token: Option<String>,
    },
    Answer {
        id: u64,
        answer: Result<Value, HostError>,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Call {
    Report(Arc<Report>),
    Leave(Attempt, Exit),
    IsLive(TenantId, TaskId),
    Keeping(TenantId),
    For(Attempt, Read),
}

/// What only a job's own worker may ask.
#[derive(Debug, Serialize, Deserialize)]
pub enum Read {
    TaskTexts,
    Transcript,
    Comments { after: u32 },
    Image(ImageId),
    KeepImage(Image),
    Attachment(String),
    SlackGrant,
    GitCredentials,
    Connection,
    Provider(Name),
    TakeSlot(Name),
    FreeSlot,
    Waiting(bool),
    HttpGrant(Url),
    McpGrant(Name),
    SearchGrant,
    LookUp(Lookup),
    Redact(String),
    Archive(Holding, archive::Request),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_is_whole_at_its_last_piece_whatever_its_length() {
        let frame = r#"{"Refused":""}"#.len();
        for length in [frame, PIECE_BYTES - 1, PIECE_BYTES, PIECE_BYTES + 1, 3 * PIECE_BYTES] {
            let (sent, mut so_far) = ("x".repeat(length - frame), Vec::new());
            let pieces = pieces(&FromServer::Refused(sent.clone()));
            let mut heard: Vec<_> =
                pieces.iter().map(|it| FromServer::assemble(&mut so_far, it).unwrap()).collect();
            assert!(matches!(heard.pop(), Some(Some(FromServer::Refused(text))) if text == sent));
            assert!(heard.iter().all(Option::is_none));
        }
        assert!(FromWorker::assemble(&mut vec![b' '; FromWorker::MAX_BYTES], b"1").is_err());
    }
}
