//! New comments of ours: a question on a ticket, and replies on a pull request.

use std::sync::LazyLock;

use domain::base::ids::TaskId;
use domain::base::input::{abridge, pattern};
use domain::model::run::conversation::Reply;
use domain::model::run::handover::pull_of;
use domain::model::run::source::Remark;
use regex::Regex;

use crate::markup::{prose, span};
use crate::{Error, Tracker};

/// Of the comment that a reply outside a thread answers.
const RECALLED_BYTES: usize = 200;

/// All that had been said on a ticket when it was read.
pub struct Conversation<'a> {
    tracker: &'a Tracker<'a>,
    ticket: &'a str,
    remarks: Vec<Remark>,
}

/// It has a line to itself, so a person who quotes it does not pass for us.
static MARK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^(?:<!-- )?Taskyard reply ([0-9a-f-]{36})(?: to (\S+))?(?: -->)?\s*$"));

pub fn is_a_reply(body: &str) -> bool {
    MARK.is_match(body)
}

/// The id of the remark that a comment of ours answers.
pub fn answered_by(body: &str) -> Option<&str> {
    Some(MARK.captures(body)?.get(2)?.as_str())
}

impl<'a> Tracker<'a> {
    pub async fn conversation(&'a self, ticket: &'a str) -> Result<Conversation<'a>, Error> {
        let remarks = match (self, pull_of(ticket)) {
            (Self::Forge(forge), Some(number)) => forge.host.reviews(&forge.api, number).await?.remarks,
            _ => self.comments(ticket).await?,
        };
        Ok(Conversation { tracker: self, ticket, remarks })
    }
}

impl Conversation<'_> {
    /// Whether an earlier attempt of the `writer` has posted it.
    pub fn has(&self, writer: TaskId, reply: &Reply) -> bool {
        let mut marks = self.remarks.iter().flat_map(|remark| MARK.captures_iter(&remark.body));
        marks.any(|mark| {
            mark[1] == writer.to_string() && mark.get(2).map(|to| to.as_str()) == reply.to.as_deref()
        })
    }

    pub async fn post(&self, writer: TaskId, reply: &Reply) -> Result<(), Error> {
        let (api, body) = (self.tracker.api(), self.body(writer, reply));
        let answered = self.remarks.iter().find(|remark| Some(&remark.id) == reply.to.as_ref());
        if let (Tracker::Forge(forge), Some(number), Some(to @ Remark { thread: Some(_), .. })) =
            (self.tracker, pull_of(self.ticket), answered)
        {
            match forge.host.reply(api, number, to, &body).await {
                // Its line or its thread is gone.
                Err(refusal) if refusal.has_status(&[400, 404, 422]) => {}
                outcome => return outcome,
            }
        }
        let recalled = answered.map(|it| {
            format!("To {}, who wrote {}\n\n", span(&it.author), span(&abridge(&it.body, RECALLED_BYTES)))
        });
        api.system.add_comment(api, self.ticket, &(recalled.unwrap_or_default() + &body)).await
    }

    fn body(&self, writer: TaskId, Reply { to, lead, facts, text }: &Reply) -> String {
        let (system, is_forge) = (self.tracker.api().system, matches!(self.tracker, Tracker::Forge(_)));
        let mark = format!(
            "Taskyard reply {writer}{}",
            to.as_ref().map(|to| format!(" to {to}")).unwrap_or_default()
        );
        let parts = [
            Some(lead.clone()),
            (!facts.is_empty()).then(|| system.quote(facts)),
            (!text.is_empty()).then(|| if is_forge { prose(text) } else { system.quote(text) }),
            // Linear and Jira hide nothing.
            Some(if is_forge { format!("<!-- {mark} -->") } else { mark }),
        ];
        Vec::from_iter(parts.into_iter().flatten()).join("\n\n")
    }
}
