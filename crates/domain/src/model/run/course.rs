//! What a lead asks about a run afterwards. The feed would tell, but does not last.

use serde::{Deserialize, Serialize};

use crate::base::Timestamp;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Course {
    /// When its branch was first pushed. Its pull request is opened in the same job.
    pub proposed_at: Option<Timestamp>,
    /// For people, in the waits that have ended.
    pub waited_ms: u64,
    pub waiting_since: Option<Timestamp>,
    /// Times that its branch was found at a commit that it had not pushed.
    pub moves_by_others: u32,
}

impl Course {
    pub(crate) fn note_wait(&mut self, needs_person: bool, now: Timestamp) {
        let waited = self.waiting_since.map_or(0, |since| (now - since).num_milliseconds());
        self.waited_ms += u64::try_from(waited).unwrap_or(0);
        self.waiting_since = needs_person.then_some(now);
    }
}
