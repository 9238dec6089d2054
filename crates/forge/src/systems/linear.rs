//! Linear.

use crate::Download;
use crate::attachments::Link;
use async_trait::async_trait;
use domain::base::input::head;
use domain::base::limits::MAX_TITLE_BYTES;
use domain::model::run::Ticket;
use domain::model::run::source::{Source, TicketChange};
use serde_json::{Value, json};
use url::Url;

use super::{Setup, TicketSystem};
use crate::Error;
use crate::api::Api;
use crate::json::Fields;
use crate::payloads::{BadSignature, Payload, Received, TicketEvent, Update, has_trigger, news};
use crate::tracker::{MAX_COMMENTS, remark, too_many};

const COMMENTS: &str =
    "query($id: String!, $after: String) { issue(id: $id) { comments(first: 100, after: $after) {
    nodes { id body createdAt user { name } } pageInfo { hasNextPage endCursor } } } }";
const CREATE: &str = "mutation($id: String!, $body: String!) { commentCreate(input: {issueId: $id, body: $body}) { success } }";
const UPDATE: &str =
    "mutation($id: String!, $body: String!) { commentUpdate(id: $id, input: {body: $body}) { success } }";

const DELETE: &str = "mutation($id: String!) { commentDelete(id: $id) { success } }";

pub struct Linear;

#[async_trait]
impl TicketSystem for Linear {
    fn setup(&self) -> Setup {
        Setup { events: &["Issues", "Comments"], token_scopes: &["read", "write"] }
    }

    fn root<'a>(&self, _: &'a str) -> Vec<&'a str> {
        Vec::new()
    }

    /// A personal key goes bare.
    fn authorization(&self, token: &str) -> String {
        if token.starts_with("lin_api_") { token.to_owned() } else { format!("Bearer {token}") }
    }

    fn check_signature(&self, secret: &str, webhook: &Received) -> Result<(), BadSignature> {
        webhook.check_hmac(secret, &["Linear-Signature"], "", webhook.body)
    }

    fn delivery_id<'a>(&self, webhook: &Received<'a>) -> Option<&'a str> {
        webhook.header(&["linear-delivery"])
    }

    fn event_kind(&self, _: &Received, body: &Value) -> Option<String> {
        body.text(&["/type"])
    }

    fn read_event(&self, source: &Source, kind: &str, body: &Value) -> Result<Option<Payload>, Error> {
        read_event(source, kind, body)
    }

    async fn locate(&self, api: &Api<'_>, link: &Link<'_>) -> Result<Option<Download>, Error> {
        let url = link
            .address
            .parse::<Url>()
            .ok()
            .filter(|url| url.as_str().starts_with("https://uploads.linear.app/"));
        Ok(url.map(|url| api.download(url)))
    }

    async fn comments(&self, api: &Api<'_>, issue: &str) -> Result<Vec<Value>, Error> {
        let (mut all, mut after) = (Vec::new(), None);
        while all.len() < MAX_COMMENTS {
            let page = api.graphql(api.url(&[]), COMMENTS, json!({"id": issue, "after": after})).await?;
            let page = &page["issue"]["comments"];
            all.extend_from_slice(page.list("/nodes"));
            after = page.text(&["/pageInfo/endCursor"]);
            if page["pageInfo"]["hasNextPage"] != true || page.list("/nodes").is_empty() {
                all.sort_by_key(|comment| comment.time(&["/createdAt"]));
                return Ok(all);
            }
        }
        Err(too_many())
    }

    async fn add_comment(&self, api: &Api<'_>, ticket: &str, body: &str) -> Result<(), Error> {
        api.graphql(api.url(&[]), CREATE, json!({"id": ticket, "body": body})).await.map(drop)
    }

    async fn delete_comment(&self, api: &Api<'_>, _: &str, id: &str) -> Result<(), Error> {
        api.graphql(api.url(&[]), DELETE, json!({"id": id})).await.map(drop)
    }

    async fn edit_comment(&self, api: &Api<'_>, _: &str, id: &str, body: &str) -> Result<(), Error> {
        api.graphql(api.url(&[]), UPDATE, json!({"id": id, "body": body})).await.map(drop)
    }
}

fn read_event(source: &Source, kind: &str, body: &Value) -> Result<Option<Payload>, Error> {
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
        attachments: Vec::new(),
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
