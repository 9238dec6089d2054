//! What a webhook is sent.

use domain::base::input::head;
use domain::base::money::Microcents;
use domain::base::names::Name;
use domain::protocol::webhook::WebhookFormat;
use serde_json::{Value, json};

/// Slack refuses a section of more than 3000 characters.
const MAX_SLACK_BYTES: usize = 2000;

pub fn body(
    format: WebhookFormat,
    event: &str,
    tenant: &Name,
    public_url: &str,
) -> serde_json::Result<String> {
    let mut event: Value = serde_json::from_str(event)?;
    match format {
        WebhookFormat::Json => {
            (event["timestamp"], event["tenant"]) = (event["at"].clone(), tenant.as_str().into());
            Ok(event.to_string())
        }
        WebhookFormat::Slack => Ok(slack(&event, public_url).to_string()),
    }
}

/// Models and tickets wrote much of it, so none of it may mention a channel or pose as a link.
fn slack(event: &Value, public_url: &str) -> Value {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let (data, kind) = (&event["data"], plain(&event["type"]));
    let field = |name: &str| plain(&data[name]);
    let headline = match kind.as_str() {
        "approval.requested" => format!("Approval needed ({} risk): {}", field("risk"), field("summary")),
        "approval.escalated" => {
            format!("Approval still needed ({} risk): {}", field("risk"), field("summary"))
        }
        "approval.decided" => format!("Approval {}, by {}", field("status"), plain(&event["actor"]["name"])),
        "budget.warning" => format!("{}% of a budget is used ({})", field("percent"), field("scope")),
        "cost.unusual" => {
            let [spent, usual] = ["spent_microcents", "usual_microcents"]
                .map(|it| Microcents(data[it].as_i64().unwrap_or(0)).rounded());
            let spender = field(if data["repo"].is_null() { "agent" } else { "repo" });
            format!("Unusual spend by {spender} ({}): {spent}, where {usual} is usual", field("scope"))
        }
        "task.attention" => {
            format!("{} ({}): {}", field("title"), field("status").replace('_', " "), field("detail"))
        }
        "task.created" => format!("New task: {}", field("title")),
        "task.status_changed" if data["error"].is_object() => {
            format!("Task {}: {}", field("to"), plain(&data["error"]["message"]))
        }
        "task.status_changed" => format!("Task {}", field("to")),
        "loop.status_changed" => format!("Run {}", field("to")),
        _ => format!("{kind}: {data}"),
    };
    let mut lines = vec![head(&headline, MAX_SLACK_BYTES).to_owned()];
    if let Some(approvers) = data["approvers"].as_array() {
        let (id, names) = (field("approval_id"), approvers.iter().map(plain).collect::<Vec<_>>().join(", "));
        lines.extend((!names.is_empty()).then(|| format!("For: {}", head(&names, MAX_SLACK_BYTES / 4))));
        lines.push(format!(
            "See it with `taskyard approvals {id}`, then `taskyard approve {id}` or `reject`."
        ));
    }
    let views = [("approvals", &data["approval_id"]), ("tasks", &event["task_id"])];
    lines.extend(views.iter().find_map(|(view, id)| Some(format!("{public_url}/#/{view}/{}", id.as_str()?))));
    let text = lines.join("\n");
    json!({
        "text": text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
        "mrkdwn": false,
        "blocks": [{"type": "section", "text": {"type": "plain_text", "text": text, "emoji": false}}],
    })
}
