//! What people say on a pull request, and what they are told in return.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::input::abridge;
use crate::base::limits::MAX_REPLY_BYTES;
use crate::base::names::ObjectId;
use crate::model::run::account::after_mark;
use crate::model::task::progress::WaitsFor;

/// Comments that are owed one reply.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Thread {
    /// What the developer calls it. No two of a run have the same.
    pub number: usize,
    /// What the forge calls it. `None` for a comment that stands alone.
    pub place: Option<String>,
    /// The id of the latest of them.
    pub remark: String,
    /// The developer's, which waits until its change is pushed.
    pub reply: Option<String>,
}

/// All that is needed to go on as before, if the developer changes nothing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Answering {
    pub snapshot: Option<ObjectId>,
    pub waited_for: Option<WaitsFor>,
    /// Whether the merge has been approved meanwhile.
    pub may_merge: bool,
}

/// A new comment on a ticket or a pull request.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Reply {
    /// The id of the comment that it answers.
    pub to: Option<String>,
    /// In the server's own words.
    pub lead: String,
    /// What the server saw, in the repository's words.
    pub facts: String,
    /// In an agent's.
    pub text: String,
}

/// Parts a developer's final message into its account and its replies, each with its thread's number.
pub fn split(message: &str) -> (String, Vec<(usize, String)>) {
    let (mut account, mut replies) = (String::new(), Vec::<(usize, String)>::new());
    for line in message.split_inclusive('\n') {
        match (heading(line), replies.last_mut()) {
            (Some((number, text)), _) => replies.push((number, format!("{text}\n"))),
            (None, Some((_, reply))) => reply.push_str(line),
            (None, None) => account.push_str(line),
        }
    }
    replies.iter_mut().for_each(|(_, reply)| *reply = abridge(reply.trim(), MAX_REPLY_BYTES));
    (account, replies)
}

fn heading(line: &str) -> Option<(usize, &str)> {
    let (_, after) = line.split_once("Reply ")?;
    let digits = after.split(|c: char| !c.is_ascii_digit()).next()?;
    Some((digits.parse().ok()?, after_mark(line, &format!("Reply {digits}:"))?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replies_are_found_however_they_are_set_off() {
        let (account, replies) =
            split("It rounds. See Reply 1: below.\r\nReply 1: Yes,\r\nit does.\n\n**Reply 12:**\nDone.");
        assert_eq!(account.trim(), "It rounds. See Reply 1: below.");
        assert_eq!(replies, [(1, "Yes,\nit does.".to_owned()), (12, "Done.".to_owned())]);
    }
}
