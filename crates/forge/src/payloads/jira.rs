use chrono::DateTime;
use domain::input::head;
use domain::limits::MAX_TITLE_BYTES;
use domain::run::Ticket;
use domain::source::{Source, TicketChange};
use serde_json::Value;

use super::{Payload, TicketEvent, Update, has_trigger, news};
use crate::Error;
use crate::json::{Fields, jira_text};
use crate::tracker::remark;

pub fn read(source: &Source, kind: &str, body: &Value) -> Result<Option<Payload>, Error> {
    if !kind.starts_with("jira:issue_") && !matches!(kind, "comment_created" | "comment_updated") {
        return Ok(None);
    }
    let (issue, fields) = (&body["issue"], &body["issue"]["fields"]);
    let key = issue.required(&["/key"])?;
    let ticket = Ticket {
        source: Some(source.kind.to_string()),
        title: head(&fields.text(&["/summary"]).unwrap_or_default(), MAX_TITLE_BYTES).to_owned(),
        body: jira_text(&fields["description"]).filter(|body| !body.is_empty()),
        url: issue
            .text(&["/self"])
            .and_then(|api| Some(format!("{}/browse/{key}", api.split_once("/rest/")?.0))),
        comments: Vec::new(),
        labels: fields.names("/labels"),
        id: key,
    };
    let changed = |field: &str| body.list("/changelog/items").iter().find(|item| item["field"] == field);
    let had_ours = |item: &Value| {
        item["fromString"].as_str().unwrap_or_default().split(' ').any(|it| source.is_trigger(it))
    };
    let is_new = kind == "jira:issue_created";
    let was_labelled = if is_new { Some(false) } else { changed("labels").map(had_ours) };
    let update = Update {
        is_closed: kind == "jira:issue_deleted" || fields["status"]["statusCategory"]["key"] == "done",
        is_edited: !is_new && changed("summary").or(changed("description")).is_some(),
        labelled: was_labelled.map(|was| (was, has_trigger(source, &ticket.labels))),
    };
    // Jira Data Center sends a comment as an update of its issue.
    let comment = remark(&body["comment"]);
    let commented = comment.as_ref().map(|_| TicketChange::Commented);
    let change = if kind.starts_with("comment_") { commented } else { update.change().or(commented) };
    let sender = body.text(&["/user/displayName"]).unwrap_or_else(|| body["comment"].author());
    let at = body["timestamp"].as_i64().and_then(DateTime::from_timestamp_millis).unwrap_or_default();
    Ok(news(TicketEvent::new(ticket, issue.required(&["/id"])?, at, sender, comment), change))
}
