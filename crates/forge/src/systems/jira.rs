//! Jira Cloud and Data Center.

use crate::Download;
use crate::attachments::Link;
use async_trait::async_trait;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::DateTime;
use domain::base::input::head;
use domain::base::limits::MAX_IMAGES;
use domain::base::limits::MAX_TITLE_BYTES;
use domain::model::run::Ticket;
use domain::model::run::source::{Source, TicketChange};
use reqwest::Method;
use serde_json::{Value, json};
use url::Url;

use super::{Setup, TicketSystem};
use crate::api::{Api, with_query};
use crate::json::{Fields, jira_text};
use crate::payloads::{BadSignature, Payload, Received, TicketEvent, Update, has_trigger, news};
use crate::tracker::{MAX_COMMENTS, remark, too_many};
use crate::{Error, markup};

pub struct Jira;

#[async_trait]
impl TicketSystem for Jira {
    fn setup(&self) -> Setup {
        Setup {
            events: &[
                "Issue: created",
                "Issue: updated",
                "Issue: deleted",
                "Comment: created",
                "Comment: updated",
            ],
            token_scopes: &["read:jira-work", "write:jira-work"],
        }
    }

    /// Version 2 is the one that both have.
    fn root<'a>(&self, _: &'a str) -> Vec<&'a str> {
        vec!["rest", "api", "2", "issue"]
    }

    /// Jira Cloud takes `email:token`.
    fn authorization(&self, token: &str) -> String {
        if token.contains(':') {
            format!("Basic {}", BASE64_STANDARD.encode(token))
        } else {
            format!("Bearer {token}")
        }
    }

    fn check_signature(&self, secret: &str, webhook: &Received) -> Result<(), BadSignature> {
        webhook.check_hmac(secret, &["X-Hub-Signature"], "sha256=", webhook.body)
    }

    fn delivery_id<'a>(&self, webhook: &Received<'a>) -> Option<&'a str> {
        webhook.header(&["x-atlassian-webhook-identifier"])
    }

    fn event_kind(&self, _: &Received, body: &Value) -> Option<String> {
        body.text(&["/webhookEvent"])
    }

    fn read_event(&self, source: &Source, kind: &str, body: &Value) -> Result<Option<Payload>, Error> {
        read_event(source, kind, body)
    }

    fn remedy(&self, status: u16) -> &'static str {
        match status {
            // It hides an issue from one whom it has not let in.
            401 | 404 => {
                " A token with scopes works only with the `api_url` https://api.atlassian.com/ex/jira/CLOUD_ID."
            }
            _ => "",
        }
    }

    fn quote(&self, text: &str) -> String {
        markup::jira_block(text)
    }

    /// Its files are numbered, so only one that it lists with the ticket is asked for. A token with scopes works only at `api_url`.
    async fn locate(&self, api: &Api<'_>, link: &Link<'_>) -> Result<Option<Download>, Error> {
        let url = match link.address.rsplit_once("/attachment/content/") {
            Some((_, id)) => Some(api.url(&["rest", "api", "2", "attachment", "content", id])),
            None => link.address.parse::<Url>().ok().filter(|url| url.origin() == api.url(&[]).origin()),
        };
        Ok(url.filter(|_| link.is_listed).map(|url| api.download(url)))
    }

    async fn comments(&self, api: &Api<'_>, issue: &str) -> Result<Vec<Value>, Error> {
        let mut all = Vec::new();
        while all.len() < MAX_COMMENTS {
            let page = api
                .get(with_query(api.within(&[issue, "comment"]), &[("startAt", &all.len().to_string())]))
                .await?;
            all.extend_from_slice(page.list("/comments"));
            if page["total"].as_u64() <= Some(all.len() as u64) || page.list("/comments").is_empty() {
                return Ok(all);
            }
        }
        Err(too_many())
    }

    async fn add_comment(&self, api: &Api<'_>, ticket: &str, body: &str) -> Result<(), Error> {
        api.send(Method::POST, api.within(&[ticket, "comment"]), json!({"body": body})).await.map(drop)
    }

    async fn delete_comment(&self, api: &Api<'_>, ticket: &str, id: &str) -> Result<(), Error> {
        api.delete(api.within(&[ticket, "comment", id])).await
    }

    async fn edit_comment(&self, api: &Api<'_>, ticket: &str, id: &str, body: &str) -> Result<(), Error> {
        api.send(Method::PUT, api.within(&[ticket, "comment", id]), json!({"body": body})).await.map(drop)
    }
}

fn read_event(source: &Source, kind: &str, body: &Value) -> Result<Option<Payload>, Error> {
    if !kind.starts_with("jira:issue_") && !matches!(kind, "comment_created" | "comment_updated") {
        return Ok(None);
    }
    let (issue, fields) = (&body["issue"], &body["issue"]["fields"]);
    let key = issue.required(&["/key"])?;
    let is_an_image =
        |file: &&Value| file["mimeType"].as_str().is_some_and(|kind| kind.starts_with("image/"));
    let images = fields.list("/attachment").iter().filter(is_an_image);
    let ticket = Ticket {
        source: Some(source.kind.to_string()),
        title: head(&fields.text(&["/summary"]).unwrap_or_default(), MAX_TITLE_BYTES).to_owned(),
        body: jira_text(&fields["description"]).filter(|body| !body.is_empty()),
        url: issue
            .text(&["/self"])
            .and_then(|api| Some(format!("{}/browse/{key}", api.split_once("/rest/")?.0))),
        comments: Vec::new(),
        labels: fields.names("/labels"),
        attachments: images.filter_map(|file| file.text(&["/content"])).take(MAX_IMAGES).collect(),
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
