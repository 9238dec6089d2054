//! The app's messages. Their text is in blocks that Slack takes literally, so nothing in it mentions or links.

use domain::base::input::head;
use domain::model::agent::image::without_links;
use domain::model::task::slack::Post;
use serde_json::{Value, json};

use crate::api::fingerprint;
use crate::json::Fields;

pub const TAG_TYPE: &str = "taskyard_post";
pub const APPROVE: &str = "approve";
pub const REJECT: &str = "reject";
const NOTIFICATION_BYTES: usize = 300;

/// Slack keeps it with the message, and shows it to no person.
pub fn tag(post: &Post) -> Value {
    json!({"key": post.key, "digest": fingerprint(&[&json!(post).to_string()])})
}

pub fn of(post: &Post) -> Value {
    let elements =
        json!([{"type": "text", "text": format!("{}\n", post.text)}, {"type": "link", "url": post.link}]);
    let mut blocks =
        vec![json!({"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": elements}]})];
    if let Some(approval) = post.approval {
        let plain = |text: &str| json!({"type": "plain_text", "text": text});
        let button = |id, label, style| json!({"type": "button", "action_id": id, "text": plain(label), "style": style, "value": approval});
        blocks.push(json!({"type": "actions", "elements": [button(APPROVE, "Approve", "primary"), button(REJECT, "Reject", "danger")]}));
        if post.takes_changes {
            blocks.push(json!({"type": "context", "elements": [plain("To send it back, reply \"changes:\" and what you want.")]}));
        }
    }
    json!({
        "text": escaped(head(&post.text, NOTIFICATION_BYTES)),
        "blocks": blocks,
        "metadata": {"event_type": TAG_TYPE, "event_payload": tag(post)},
        "parse": "none",
        "unfurl_links": false,
        "unfurl_media": false,
    })
}

/// Of one of these messages. A model may have written it, so it leads to no image.
pub fn text_in(message: &Value) -> String {
    without_links(message.text(&["/blocks/0/elements/0/elements/0/text"]).unwrap_or_default().trim_end())
}

pub fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
