use domain::input::head;
use domain::limits::MAX_TITLE_BYTES;
use domain::run::Ticket;
use domain::source::{Source, TicketChange};
use serde_json::Value;

use super::{Payload, TicketEvent, Update, has_trigger, news};
use crate::Error;
use crate::json::Fields;
use crate::tracker::remark;

pub fn read(source: &Source, kind: &str, body: &Value) -> Result<Option<Payload>, Error> {
    let (data, before) = (&body["data"], &body["updatedFrom"]);
    let sender = body.text(&["/actor/name"]).unwrap_or_else(|| data.author());
    let at = body.time(&["/data/updatedAt", "/createdAt"]).unwrap_or_default();
    if let ("Comment", Some(issue)) = (kind, data.text(&["/issueId", "/issue/id"])) {
        let ticket =
            Ticket { id: data.text(&["/issue/identifier"]).unwrap_or_default(), ..Ticket::default() };
        let change = (body["action"] != "remove").then_some(TicketChange::Commented);
        return Ok(news(TicketEvent::new(ticket, issue, at, sender, remark(data)), change));
    }
    if kind != "Issue" {
        return Ok(None);
    }

    let ticket = Ticket {
        source: Some(source.kind.to_string()),
        id: match data.text(&["/identifier"]) {
            Some(identifier) => identifier,
            None => format!("{}-{}", data.required(&["/team/key"])?, data.required(&["/number"])?),
        },
        title: head(&data.required(&["/title"])?, MAX_TITLE_BYTES).to_owned(),
        body: data.text(&["/description"]),
        url: body.text(&["/data/url", "/url"]),
        comments: Vec::new(),
        labels: data.names("/labels"),
    };
    // The earlier labels are given by id alone, so if ours is not there now, it may have been.
    let ours = data
        .list("/labels")
        .iter()
        .find(|label| label.text(&["/name"]).is_some_and(|name| source.is_trigger(&name)));
    let was_labelled = match body["action"].as_str() {
        Some("create") => Some(false),
        _ => before["labelIds"].as_array().map(|ids| ours.is_none_or(|ours| ids.contains(&ours["id"]))),
    };
    let update = Update {
        is_closed: body["action"] == "remove"
            || matches!(data["state"]["type"].as_str(), Some("completed" | "canceled" | "duplicate")),
        is_edited: before.get("title").or(before.get("description")).is_some(),
        labelled: was_labelled.map(|was| (was, has_trigger(source, &ticket.labels))),
    };
    Ok(news(TicketEvent::new(ticket, data.required(&["/id"])?, at, sender, None), update.change()))
}
