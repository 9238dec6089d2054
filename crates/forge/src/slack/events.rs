//! Reads what Slack sends: whether it is signed and fresh, and who did what.

use std::sync::LazyLock;

use chrono::Utc;
use domain::base::ids::ApprovalId;
use domain::base::input::{head, pattern};
use domain::base::limits::MAX_NAME_BYTES;
use domain::model::agent::image::without_links;
use domain::model::run::source::Source;
use domain::model::task::approval::Choice;
use regex::{Captures, Regex};
use serde_json::Value;

use super::messages::{APPROVE, REJECT};
use crate::json::Fields;
use crate::payloads::{BadSignature, Delivery, Payload, Received};

/// An older delivery may be a replay.
const FRESH_SECONDS: u64 = 300;

/// A person's message or click.
pub struct Heard {
    pub user: String,
    pub channel: String,
    pub thread_ts: String,
    /// Of the message or the click. With the channel and the user, it is the same in every delivery of it.
    pub ts: String,
    pub is_in_a_thread: bool,
    pub text: String,
    /// Whether it mentions the app, or is a direct message.
    pub is_to_us: bool,
    pub click: Option<(ApprovalId, Choice)>,
}

pub fn read(source: &Source, secret: &str, webhook: &Received<'_>) -> Result<Delivery, BadSignature> {
    check_signature(secret, webhook, Utc::now().timestamp())?;
    let body: Value = serde_json::from_slice(webhook.json).unwrap_or_default();
    let heard = match body["type"].as_str() {
        Some("event_callback") => message_in(source, &body),
        Some("block_actions") => click_in(&body),
        _ => None,
    };
    let payload = match (heard, body.text(&["/challenge"])) {
        (Some(heard), _) => Payload::Slack(Box::new(heard)),
        (None, Some(challenge)) => Payload::Challenge(challenge),
        (None, None) => Payload::Chatter,
    };
    let short = |pointers: &[&str]| body.text(pointers).map(|text| head(&text, MAX_NAME_BYTES).to_owned());
    Ok(Delivery {
        id: short(&["/event_id"]),
        event: short(&["/event/type", "/type"]).unwrap_or_default(),
        repository: None,
        payload,
    })
}

fn check_signature(secret: &str, webhook: &Received<'_>, now: i64) -> Result<(), BadSignature> {
    const TIME: &str = "X-Slack-Request-Timestamp";

    let is_fresh = |time: &&str| time.parse().is_ok_and(|time| now.abs_diff(time) <= FRESH_SECONDS);
    let time = webhook.header(&[TIME]).filter(is_fresh).ok_or(BadSignature(TIME))?;
    webhook.check_hmac(
        secret,
        &["X-Slack-Signature"],
        "v0=",
        &[format!("v0:{time}:").as_bytes(), webhook.body].concat(),
    )
}

/// A mention in a channel comes as two events, which read the same here.
fn message_in(source: &Source, body: &Value) -> Option<Heard> {
    let (event, app) = (&body["event"], body["authorizations"][0]["user_id"].as_str());
    let is_a_persons = matches!(event["type"].as_str()?, "message" | "app_mention")
        && matches!(event["subtype"].as_str(), None | Some("file_share" | "thread_broadcast"))
        && event["bot_id"].is_null()
        && event["edited"].is_null();
    let names_us = app
        .zip(event["text"].as_str())
        .is_some_and(|(app, text)| [">", "|"].iter().any(|end| text.contains(&format!("<@{app}{end}"))));
    is_a_persons.then_some(Heard {
        user: event.text(&["/user"])?,
        channel: event.text(&["/channel"])?,
        thread_ts: event.text(&["/thread_ts", "/ts"])?,
        ts: event.text(&["/ts"])?,
        is_in_a_thread: event["thread_ts"].is_string(),
        text: text_of(source, event, app),
        is_to_us: names_us || event["type"] == "app_mention" || event["channel_type"] == "im",
        click: None,
    })
}

fn click_in(body: &Value) -> Option<Heard> {
    let action = &body["actions"][0];
    let choice = match action["action_id"].as_str()? {
        APPROVE => Choice::Approve,
        REJECT => Choice::Reject,
        _ => return None,
    };
    Some(Heard {
        user: body.text(&["/user/id"])?,
        channel: body.text(&["/channel/id"])?,
        thread_ts: body.text(&["/container/thread_ts", "/message/thread_ts", "/container/message_ts"])?,
        ts: action.text(&["/action_ts"])?,
        is_in_a_thread: true,
        text: String::new(),
        is_to_us: true,
        click: Some((serde_json::from_value(action["value"].clone()).ok()?, choice)),
    })
}

/// As its writer saw it, without the mention of the `app`. Its images follow as links, and nothing typed becomes one.
pub fn text_of(source: &Source, message: &Value, app: Option<&str>) -> String {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| pattern(r"<([@#!]?)([^<>|]*)(?:\|([^<>]*))?>"));
    let plain = |found: &Captures<'_>| match (&found[1], &found[2], found.get(3).map(|label| label.as_str()))
    {
        ("@", user, _) if Some(user) == app => String::new(),
        ("@", user, _) => format!("@{}", source.people.get(user).map_or(user, |person| &person.name)),
        // Slack makes a link of whatever looks like a host, such as `setup.py`.
        ("", url, Some(label)) if url.trim_end_matches('/').ends_with(label) => label.to_owned(),
        ("", url, Some(label)) => format!("{label} ({url})"),
        (sign, name, label) => {
            format!("{}{}", sign.replace('!', "@"), label.filter(|it| !it.is_empty()).unwrap_or(name))
        }
    };
    let text = message.text(&["/text"]).unwrap_or_default();
    let text =
        MARKUP.replace_all(&text, plain).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
    let file = |file: &Value| match file.text(&["/url_private_download", "/url_private"]) {
        Some(address) if file["mimetype"].as_str().is_some_and(|kind| kind.starts_with("image/")) => {
            format!("\n![]({address})")
        }
        _ => without_links(&format!(
            "\n[A file that cannot be read here: {}]",
            file.text(&["/name"]).unwrap_or_default()
        )),
    };
    let files = String::from_iter(message.list("/files").iter().map(file));
    (without_links(text.trim().trim_start_matches([':', ',']).trim_start()) + &files).trim().to_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_message_reads_as_it_was_typed() {
        let source = json!({"kind": "slack", "people": {"U2": {"name": "kim", "role": "member"}}});
        let text = "<@U1>: in <http://setup.py|setup.py>, a &lt; b &amp;&amp; <@U2> says <https://x.test/a|this> <!here> ![](https://x.test/i)";
        assert_eq!(
            text_of(&serde_json::from_value(source).unwrap(), &json!({"text": text}), Some("U1")),
            "in setup.py, a < b && @kim says this (https://x.test/a) @here ! [](https://x.test/i)"
        );
    }
}
