//! Events as lines for a person.

use serde_json::{Value, json};

use super::items;
use crate::terminal::{dollars, indented, one_line, plain};

pub fn checks(verification: &Value) -> String {
    let line = |check: &Value| match check["passed"] == true {
        true => format!("    passed: {}", plain(&check["command"])),
        false => format!(
            "    FAILED: {}\n{}",
            plain(&check["command"]),
            indented(&indented(&plain(&check["output"])))
        ),
    };
    items(&verification["checks"]).iter().map(line).collect::<Vec<_>>().join("\n")
}

/// Turns events into lines, and keeps track of where they leave the task.
pub struct Story<'a> {
    id: &'a str,
    is_run: bool,
    /// `{to, waiting_on}`.
    pub standing: Value,
    cost: i64,
}

impl<'a> Story<'a> {
    pub fn new(id: &'a str, is_run: bool) -> Self {
        Self { id, is_run, standing: Value::Null, cost: 0 }
    }

    pub fn step(&mut self, event: &Value) -> Option<String> {
        let (kind, data, is_ours) = (event["type"].as_str()?, &event["data"], event["task_id"] == self.id);
        match kind {
            "task.created" if is_ours => self.standing = json!({"to": data["status"]}),
            "task.status_changed" if is_ours => self.standing = data.clone(),
            "task.waiting" if is_ours => self.standing["waiting_on"] = data["waiting_on"].clone(),
            "cost.updated" if data["state"] == "settled" => self.cost += data["call_microcents"].as_i64()?,
            _ => {}
        }
        let so_far = dollars(&self.cost.into());
        Some(match kind {
            "task.created" if is_ours => format!("{} {}", if self.is_run { "Run" } else { "Task" }, self.id),
            "task.created" if data["type"] == "ticket_update" => return None,
            "task.created" => format!("\n== {}", one_line(&plain(&data["title"]))),
            "task.status_changed"
                if ["provider", "restart"].contains(&data["waiting_on"]["reason"].as_str()?) =>
            {
                format!("  waiting: {}", plain(&data["waiting_on"]["detail"]))
            }
            // A task's last message is printed as its result.
            "agent.message" if self.is_run || data["stop"] != "end" => indented(&plain(&data["text"])),
            "agent.tool_call" => {
                let subject = ["command", "pattern", "path", "query"]
                    .iter()
                    .find_map(|field| data["arguments"][field].as_str());
                format!("  > {} {}", plain(&data["tool"]), one_line(subject.unwrap_or_default()))
                    .trim_end()
                    .to_owned()
                    + &format!("  [{so_far}]")
            }
            "agent.tool_result" if data["outcome"] != "ok" => {
                format!("    {}: {}", plain(&data["outcome"]), one_line(&plain(&data["content"])))
            }
            "approval.decided" => {
                format!("  {} by {}", plain(&data["status"]), plain(&event["actor"]["name"]))
            }
            "node.completed" => format!("  {} completed  [{so_far}]", plain(&data["node_id"])),
            "node.skipped" => format!("\n== {} is skipped", plain(&data["node_id"])),
            "node.failed" => {
                format!("  {} failed: {}", plain(&data["node_id"]), plain(&data["error"]["message"]))
            }
            "agent.model_switched" => format!("  now asking {}", plain(&data["to"]["model"])),
            "loop.verified" if data["verification"]["commit"].is_null() => {
                "    FAILED: the diff is empty".to_owned()
            }
            "loop.verified" => checks(&data["verification"]),
            "loop.reviewed" => {
                let verdict = if data["accepted"] == true { "accepted" } else { "refused" };
                indented(&format!("{verdict}: {}", plain(&data["review"]["findings"])))
            }
            "loop.pull_request" => format!("    {}", plain(&data["pull_request"]["url"])),
            "loop.repair" => format!("\n{} Repair {}.", plain(&data["reason"]), data["round"]),
            "loop.published" => format!("    pushed {}", plain(&data["branch"])),
            _ => return None,
        })
    }
}
