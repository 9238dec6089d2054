use domain::repo::ForgeKind;
use domain::source::{Source, TicketChange};
use serde_json::Value;

use super::{Payload, TicketEvent, Update, has_trigger, news};
use crate::json::Fields;
use crate::tracker::remark;
use crate::{Error, Issue};

pub fn read(source: &Source, kind: &str, body: &Value) -> Result<Option<Payload>, Error> {
    let subject = &body["object_attributes"];
    let hint = |number: Option<u64>, commit, branch| Ok(Some(Payload::Hint { number, commit, branch }));
    let (issue, comment) = match kind {
        "issue" => (subject, None),
        "note" if subject["system"] == true => return Ok(None),
        "note" if subject["noteable_type"] == "Issue" => (&body["issue"], remark(subject)),
        "note" => return hint(body["merge_request"]["iid"].as_u64(), None, None),
        "merge_request" => return hint(subject["iid"].as_u64(), None, None),
        "pipeline" | "build" => return hint(None, body.text(&["/object_attributes/sha", "/sha"]), None),
        "push" => {
            return hint(None, None, body.text(&["/ref"]).map(|name| name.replacen("refs/heads/", "", 1)));
        }
        _ => return Ok(None),
    };
    let Issue { mut ticket, is_open, updated_at, .. } = Issue::of(ForgeKind::Gitlab, issue)?;
    let changes = &body["changes"];
    ticket.labels =
        body.names(if changes["labels"].is_object() { "/changes/labels/current" } else { "/labels" });
    let was_labelled = match subject["action"].as_str() {
        Some("open") => Some(false),
        _ => changes["labels"].is_object().then(|| has_trigger(source, &changes.names("/labels/previous"))),
    };
    let update = Update {
        is_closed: !is_open,
        is_edited: subject["action"] != "open"
            && (changes["title"].is_object() || changes["description"].is_object()),
        labelled: was_labelled.map(|was| (was, has_trigger(source, &ticket.labels))),
    };
    let change = if kind == "note" { Some(TicketChange::Commented) } else { update.change() };
    let handle = ticket.id.clone();
    Ok(news(
        TicketEvent::new(ticket, handle, updated_at, body.required(&["/user/username"])?, comment),
        change,
    ))
}
