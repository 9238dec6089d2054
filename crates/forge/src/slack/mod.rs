//! Slack: what its events say, and the app's messages in a thread.

mod events;
mod messages;

use std::collections::BTreeMap;

use domain::base::input::{abridge, excerpt, untrusted};
use domain::base::limits::MAX_COMMENT_BYTES;
use domain::model::run::source::Source;
use domain::model::task::slack::{Post, SlackThread};
use domain::protocol::credentials::SlackGrant;
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};
use url::Url;

pub use self::events::{Heard, read};
use crate::api::{MAX_ANSWER_BYTES, MAX_PAGES, TIMEOUT, asked_wait, unreachable};
use crate::json::Fields;
use crate::{Download, Error, Forges, Setup};

pub const SETUP: Setup = Setup {
    events: &["app_mention", "message.channels", "message.groups", "message.im"],
    token_scopes: &[
        "app_mentions:read",
        "channels:history",
        "chat:write",
        "files:read",
        "groups:history",
        "im:history",
    ],
};
const PASSING_ERRORS: [&str; 6] = [
    "ratelimited",
    "rate_limited",
    "service_unavailable",
    "request_timeout",
    "internal_error",
    "fatal_error",
];

/// From which Slack makes the app.
pub fn manifest(webhook_url: &str) -> Value {
    json!({
        "display_information": {"name": "Taskyard", "description": "Mention it to hand over work, and follow that in the thread."},
        "features": {
            "bot_user": {"display_name": "taskyard", "always_online": true},
            "app_home": {"messages_tab_enabled": true, "messages_tab_read_only_enabled": false},
        },
        "oauth_config": {"scopes": {"bot": SETUP.token_scopes}},
        "settings": {
            "event_subscriptions": {"request_url": webhook_url, "bot_events": SETUP.events},
            "interactivity": {"is_enabled": true, "request_url": webhook_url},
        },
    })
}

pub struct Slack<'a> {
    forges: &'a Forges,
    grant: SlackGrant,
}

/// The app's messages in a thread, by their keys, each with its `ts` and what it was tagged with.
pub struct Posted(BTreeMap<String, (String, Value)>);

impl Posted {
    /// Whether it is there just so.
    pub fn has(&self, post: &Post) -> bool {
        self.0.get(&post.key).is_some_and(|(_, tag)| *tag == messages::tag(post))
    }
}

impl Forges {
    pub fn slack(&self, grant: SlackGrant) -> Slack<'_> {
        Slack { forges: self, grant }
    }
}

impl Slack<'_> {
    pub async fn posted_in(&self, thread: &SlackThread) -> Result<Posted, Error> {
        let ours = |message: &Value| {
            let tag = message
                .pointer("/metadata/event_payload")
                .filter(|_| message["metadata"]["event_type"] == messages::TAG_TYPE)?;
            Some((tag.text(&["/key"])?, (message.text(&["/ts"])?, tag.clone())))
        };
        Ok(Posted(self.messages_in(thread).await?.iter().rev().filter_map(ours).collect()))
    }

    /// Edits the message that has its key, or makes one.
    pub async fn keep(&self, thread: &SlackThread, post: &Post, posted: &Posted) -> Result<(), Error> {
        let mut message = messages::of(post);
        message["channel"] = thread.channel.as_str().into();
        let (method, field, ts) = match posted.0.get(&post.key) {
            Some((ts, _)) => ("chat.update", "ts", ts),
            None => ("chat.postMessage", "thread_ts", &thread.ts),
        };
        message[field] = ts.as_str().into();
        self.call(method, |client, url| client.post(url).json(&message)).await.map(drop)
    }

    /// Only that user sees it.
    pub async fn whisper(&self, heard: &Heard, text: &str) -> Result<(), Error> {
        let mut message =
            json!({"channel": heard.channel, "user": heard.user, "text": messages::escaped(text)});
        // Slack shows none in a thread that has no reply yet.
        if heard.is_in_a_thread {
            message["thread_ts"] = heard.thread_ts.as_str().into();
        }
        self.call("chat.postEphemeral", |client, url| client.post(url).json(&message)).await.map(drop)
    }

    /// What the source's people and the app had said in the thread before the message `ts`. A stranger's word counts for nothing.
    pub async fn context(&self, source: &Source, thread: &SlackThread, ts: &str) -> Result<String, Error> {
        let messages = self.messages_in(thread).await?;
        let earlier = messages.iter().take_while(|message| message["ts"] != ts);
        let (mut said, mut unknown) = (Vec::new(), 0);
        for message in earlier {
            match message["user"].as_str().and_then(|user| source.people.get(user)) {
                Some(person) => {
                    said.push(format!("{}: {}", person.name, events::text_of(source, message, None)))
                }
                None if message["metadata"]["event_type"] == messages::TAG_TYPE => {
                    said.push(format!("Taskyard: {}", messages::text_in(message)))
                }
                None => unknown += 1,
            }
        }
        said.extend((unknown > 0).then(|| {
            format!("[Left out: {unknown} messages of apps, or of people who are not known here.]")
        }));
        Ok(format!(
            "Earlier in the thread:\n{}",
            untrusted("slack", &abridge(&said.join("\n\n"), MAX_COMMENT_BYTES))
        ))
    }

    /// `None` unless the address is of a file in Slack.
    pub fn locate(&self, address: &str) -> Option<Download> {
        let url: Url = address.parse().ok()?;
        let is_slacks = url.as_str().starts_with("https://files.slack.com/")
            || url.origin() == self.grant.api_url.origin();
        (is_slacks && url.path().starts_with("/files-pri/"))
            .then(|| Download { url, authorization: Some(format!("Bearer {}", self.grant.token.trim())) })
    }

    /// Oldest first.
    async fn messages_in(&self, thread: &SlackThread) -> Result<Vec<Value>, Error> {
        let (mut all, mut cursor) = (Vec::new(), String::new());
        for _ in 0..MAX_PAGES {
            let query = [
                ("channel", &*thread.channel),
                ("ts", &thread.ts),
                ("include_all_metadata", "true"),
                ("limit", "200"),
                ("cursor", &cursor),
            ];
            let page =
                self.call("conversations.replies", |client, url| client.get(url).query(&query)).await?;
            all.extend_from_slice(page.list("/messages"));
            cursor = page.text(&["/response_metadata/next_cursor"]).unwrap_or_default();
            if cursor.is_empty() {
                return Ok(all);
            }
        }
        Err(Error::refused(format!("the thread has more than {MAX_PAGES} pages")))
    }

    async fn call(
        &self,
        method: &str,
        request: impl FnOnce(&Client, Url) -> RequestBuilder,
    ) -> Result<Value, Error> {
        let SlackGrant { api_url, token, private_ranges } = &self.grant;
        let mut url = api_url.clone();
        _ = url.path_segments_mut().map(|mut path| _ = path.pop_if_empty().push(method));
        let client = self.forges.guard.client_for(&url, private_ranges).map_err(Error::refused)?;
        let response = request(&client, url)
            .bearer_auth(token.trim())
            .timeout(TIMEOUT)
            .send()
            .await
            .map_err(unreachable)?;
        let (status, wait) = (response.status(), asked_wait(response.headers()));
        let (body, _) = egress::read_up_to(response, MAX_ANSWER_BYTES).await.map_err(unreachable)?;
        let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
        let error = answer.text(&["/error"]).unwrap_or_else(|| status.to_string());
        let said =
            excerpt(&format!("Slack answered {method} with {error}").replace(token.trim(), "[redacted]"));
        match wait {
            _ if answer["ok"] == true => Ok(answer),
            Some(wait) => Err(Error::RateLimited(wait)),
            None if status.is_server_error() || status == 429 || PASSING_ERRORS.contains(&&*error) => {
                Err(Error::Unavailable(said))
            }
            None => Err(Error::Refused { status: status.as_u16(), said }),
        }
    }
}
