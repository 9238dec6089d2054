//! Reads a webhook: whether it is signed with the source's secret, and what it says has happened.

mod signature;

use domain::Timestamp;
use domain::base::input::{head, without_nul};
use domain::base::limits::MAX_NAME_BYTES;
use domain::model::run::Ticket;
use domain::model::run::source::{Remark, Source, TicketChange};
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::json::Fields;
use crate::tracker::{is_ours, remark};
use crate::{Error, systems};

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is missing or does not match; give the webhook the value of this source's `secret`")]
pub struct BadSignature(pub(crate) &'static str);

pub struct Delivery {
    pub id: Option<String>,
    /// In the system's own words, such as `issues.labeled`.
    pub event: String,
    /// The forge's name for the repository.
    pub repository: Option<String>,
    pub payload: Payload,
}

pub enum Payload {
    Ticket(Box<TicketEvent>),
    /// Something has happened to a pull request, a commit or a branch. It is only a hint to go and look.
    Hint {
        number: Option<u64>,
        commit: Option<String>,
        branch: Option<String>,
    },
    /// Likewise for a pull request, which it may also hand over.
    Call {
        number: u64,
        mention: Option<Mention>,
    },
    Card(crate::CardMove),
    Slack(Box<crate::slack::Heard>),
    /// Slack tries the address, and wants this back.
    Challenge(String),
    /// Talk in a channel that is not for us, which gets no line in the log.
    Chatter,
    /// With the reason to ignore it.
    Other(String),
}

/// A new comment that names us. A [`Payload::Call`] without one is for a label.
pub struct Mention {
    pub remark: Remark,
    pub at: Timestamp,
}

impl Payload {
    /// For a new comment on a pull request.
    pub(crate) fn of_comment(
        source: &Source,
        number: u64,
        comment: &Value,
        author: Option<String>,
    ) -> Option<Self> {
        let remark = Remark { author: author?, ..remark(comment)? };
        let at = comment.time(&["/created_at", "/submitted_at"])?;
        let calls_us = source.is_mentioned_in(&remark.body) && !is_ours(&remark.body);
        calls_us.then_some(Self::Call { number, mention: Some(Mention { remark, at }) })
    }
}

pub struct TicketEvent {
    /// Its id is empty if the payload gives only the handle.
    pub ticket: Ticket,
    pub handle: String,
    pub at: Timestamp,
    pub sender: String,
    /// Whether the payload itself shows that the sender has no part in the repository.
    pub is_outsider: bool,
    pub change: TicketChange,
    pub comment: Option<Remark>,
}

pub fn read(
    source: &Source,
    secret: &str,
    headers: &HeaderMap,
    body: &[u8],
) -> Result<Delivery, BadSignature> {
    let from_form =
        url::form_urlencoded::parse(body).next().filter(|(name, _)| name == "payload").map(|(_, json)| json);
    let json = from_form.as_ref().map_or(body, |json| json.as_bytes());
    let webhook = Received { headers, body, json };
    let Some(system) = systems::of_source(source.kind) else {
        return crate::slack::read(source, secret.trim(), &webhook);
    };
    system.check_signature(secret.trim(), &webhook)?;

    let short = |text: &str| without_nul(head(text, MAX_NAME_BYTES));
    let body: Value = serde_json::from_slice(json).unwrap_or_default();
    let kind = system.event_kind(&webhook, &body).unwrap_or_else(|| "unknown".to_owned());
    let payload = match body.is_object() {
        true => system.read_event(source, &kind, &body),
        false => Err(Error::refused("it is not a JSON object")),
    };
    let event = body
        .text(&["/action", "/object_attributes/action"])
        .iter()
        .fold(kind, |kind, action| format!("{kind}.{action}"));
    let payload = match payload {
        Ok(Some(Payload::Ticket(it))) if it.comment.as_ref().is_some_and(|said| is_ours(&said.body)) => {
            Payload::Other("it is the echo of our own comment".to_owned())
        }
        Ok(Some(payload)) => payload,
        Ok(None) => Payload::Other("this kind of event calls for nothing".to_owned()),
        Err(fault) => Payload::Other(format!("the payload cannot be read: {fault}")),
    };
    let repository = body.text(&["/repository/full_name", "/project/path_with_namespace"]);
    Ok(Delivery { id: system.delivery_id(&webhook).map(short), event: short(&event), repository, payload })
}

/// A webhook as it came.
pub struct Received<'a> {
    headers: &'a HeaderMap,
    pub(crate) body: &'a [u8],
    /// The body, or what its form field holds.
    pub(crate) json: &'a [u8],
}

impl<'a> Received<'a> {
    /// The first of these that it has.
    pub(crate) fn header(&self, names: &[&str]) -> Option<&'a str> {
        names.iter().find_map(|name| self.headers.get(*name)?.to_str().ok().filter(|value| !value.is_empty()))
    }
}

/// What one update did to a ticket.
#[derive(Default)]
pub(crate) struct Update {
    pub(crate) is_closed: bool,
    pub(crate) is_edited: bool,
    /// If its labels changed: whether it had ours before, and whether it has now.
    pub(crate) labelled: Option<(bool, bool)>,
}

impl Update {
    /// The change that matters most.
    pub(crate) fn change(self) -> Option<TicketChange> {
        match self.labelled {
            Some((true, false)) => Some(TicketChange::Unlabelled),
            _ if self.is_closed => Some(TicketChange::Closed),
            Some((false, true)) => Some(TicketChange::Labelled),
            _ if self.is_edited => Some(TicketChange::Edited),
            Some(_) => Some(TicketChange::OtherLabels),
            None => None,
        }
    }
}

pub(crate) fn has_trigger(source: &Source, labels: &[String]) -> bool {
    labels.iter().any(|label| source.is_trigger(label))
}

/// `None` unless there is a change.
pub(crate) fn news(event: TicketEvent, change: Option<TicketChange>) -> Option<Payload> {
    Some(Payload::Ticket(Box::new(TicketEvent { change: change?, ..event })))
}

impl TicketEvent {
    /// Its change is set by [`news`].
    pub(crate) fn new(
        ticket: Ticket,
        handle: String,
        at: Timestamp,
        sender: String,
        comment: Option<Remark>,
    ) -> Self {
        let comment = comment.map(|comment| Remark { author: sender.clone(), ..comment });
        Self { ticket, handle, at, sender, is_outsider: false, change: TicketChange::Commented, comment }
    }
}
