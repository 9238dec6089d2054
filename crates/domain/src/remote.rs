//! What a remote worker and the server say to each other over their socket: `Host`, as messages.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;
use utoipa::ToSchema;

use crate::archive::{self, Holding};
use crate::host::{Attempt, Exit, HostError, Order, Report};
use crate::ids::{CallId, TaskId, TenantId, WorkerId};
use crate::lookup::Lookup;
use crate::names::Name;

/// Its number rises with a change that the other side could not read.
pub const PATH: &str = "/internal/workers/1";
pub const BEAT_EVERY: Duration = Duration::from_secs(1);
/// After this, either side hangs up.
pub const SILENCE: Duration = Duration::from_secs(5);
/// A whole transcript is one message.
pub const MAX_MESSAGE_BYTES: usize = 256 << 20;

/// The most attempts that may run at once in each lane.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Capacity {
    pub agents: usize,
    pub jobs: usize,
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

/// A worker's first message on each connection.
#[derive(Debug, Serialize, Deserialize)]
pub struct Hello {
    pub id: WorkerId,
    pub offer: Offer,
    /// Of the jobs that it still has.
    pub warrants: Vec<String>,
    pub is_draining: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum FromWorker {
    Hello(Hello),
    Beat,
    /// It wants no more jobs, and gives each back at its next step.
    Draining,
    Token {
        attempt: Attempt,
        call: CallId,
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
    /// A job comes with a warrant: the job again, sealed, by which any server knows it later.
    Order {
        order: Order,
        warrant: Option<String>,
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
    HasTenant(TenantId),
    For(Attempt, Read),
}

/// What only a job's own worker may ask.
#[derive(Debug, Serialize, Deserialize)]
pub enum Read {
    Dossier,
    Transcript,
    Comments { after: u32 },
    RepoToken,
    Connection,
    Provider(Name),
    HttpGrant(Url),
    McpGrant(Name),
    SearchGrant,
    LookUp(Lookup),
    Redact(String),
    Archive(Holding, archive::Request),
}
