//! Follows a task or a run: prints its steps, asks for its approvals, and shows what came of it.

use anyhow::Result;
use serde_json::{Value, json};

use super::{approvals, items};
use crate::client::{Client, is_status};
use crate::exit::Exit;
use crate::terminal::{Terminal, dollars, indented, is_yes, one_line, plain};

pub struct Watch<'a> {
    pub client: &'a Client,
    pub terminal: Terminal,
    /// Approves a run's start and its push unasked.
    pub passes_gates: bool,
}

impl Watch<'_> {
    /// Prints the task's story from its start, until it ends or needs a person whom it cannot ask.
    pub async fn follow(&self, id: &str) -> Result<Exit> {
        let is_run = self.client.get(&format!("/v1/tasks/{id}")).await?["type"] == "loop_run";
        let filter = vec![(if is_run { "run_id" } else { "task_id" }, id.to_owned())];
        let mut story = Story { id, is_run, standing: Value::Null, cost: 0 };
        let mut tell = |event: &Value| {
            story.step(event).into_iter().for_each(|step| self.terminal.say(&step));
            story.standing.clone()
        };

        // Only where the past has left the task counts, not the waits that it has come through.
        let mut standing = Value::Null;
        let seen = self
            .client
            .each_page("/v1/events", &filter, |past| past.iter().for_each(|event| standing = tell(event)))
            .await?;
        let mut feed = self.client.feed(filter, seen.as_u64().unwrap_or(0));
        let mut decided = Value::Null;
        loop {
            let waiting = &standing["waiting_on"];
            let exit = match (standing["to"].as_str(), &waiting["approval_id"]) {
                (Some("completed"), _) => Some(Exit::Done),
                (Some("failed" | "cancelled"), _) => Some(Exit::Failed),
                (_, approval @ Value::String(approval_id)) => {
                    let is_settled = *approval == decided || self.decide(approval_id).await?;
                    decided = approval.clone();
                    (!is_settled).then_some(Exit::WaitingForPerson)
                }
                _ => (waiting["needs_person"] == true || standing["to"] == "created")
                    .then_some(Exit::WaitingForPerson),
            };
            match exit {
                Some(exit) => return self.conclude(id, is_run, exit).await.map(|()| exit),
                None => standing = tell(&feed.next().await?),
            }
        }
    }

    /// Whether the approval has now been decided, here or elsewhere.
    async fn decide(&self, id: &str) -> Result<bool> {
        let approval = self.client.get(&format!("/v1/approvals/{id}")).await?;
        if approval["status"] != "pending" {
            return Ok(true);
        }
        self.terminal.say(&format!("\n{}\n", approvals::describe(&approval)));
        let action = &approval["action"];
        let is_plain_push = action["branch"].is_string() && items(&action["dangerous_paths"]).is_empty();
        let is_gate = action["gate"] == "before-dev" || is_plain_push;
        let (action, comment) = loop {
            let answer = match self.passes_gates && is_gate {
                true => Some("yes".to_owned()),
                false => self.terminal.ask("Approve? [y]es, [n]o, or [l]ater:").await,
            };
            match answer.map(|answer| answer.to_lowercase()).as_deref() {
                Some(answer) if is_yes(answer) => break ("approve", None),
                Some("n" | "no") => break ("reject", self.terminal.ask("Why not? (optional)").await),
                None | Some("l" | "later") => return Ok(false),
                Some(_) => {}
            }
        };
        match self.client.post(&format!("/v1/approvals/{id}/{action}"), json!({"comment": comment})).await {
            // Someone else was first, or this key may not decide.
            Err(error) if is_status(&error, 409) || is_status(&error, 403) => {
                self.terminal.say(&error.to_string());
                Ok(is_status(&error, 409))
            }
            outcome => outcome.map(|_| true),
        }
    }

    async fn conclude(&self, id: &str, is_run: bool, exit: Exit) -> Result<()> {
        let work =
            self.client.get(&format!("/v1/{}/{id}", if is_run { "loop-runs" } else { "tasks" })).await?;
        let waiting = &work["waiting_on"];
        let outcome = match (exit, waiting["approval_id"].as_str()) {
            (Exit::Done, _) if work["pull_request"].is_object() => {
                format!("Done: {} is merged.", plain(&work["pull_request"]["url"]))
            }
            (Exit::Done, _) if is_run => format!(
                "Done: the branch {} is at {}.\nThe server ran these on a clean checkout of it:\n{}",
                plain(&work["branch"]),
                plain(&work["commit"]),
                checks(&work["verification"]),
            ),
            (Exit::Done, _) => plain(&work["result"]),
            (Exit::WaitingForPerson, Some(approval)) => {
                format!(
                    "Waiting for a person. To go on:\n    taskyard approve {approval}\n    taskyard tasks watch {id}"
                )
            }
            (Exit::WaitingForPerson, None) => format!(
                "Waiting for a person: {}\nThen: taskyard tasks watch {id}",
                plain(&waiting["detail"])
            ),
            _ if work["error"].is_null() => "Cancelled.".to_owned(),
            _ => format!("Failed ({}): {}", plain(&work["error"]["code"]), plain(&work["error"]["message"])),
        };
        let remedy = if work["status"] == "blocked" && is_run {
            format!("\nTo try again: taskyard tasks retry {id}")
        } else {
            String::new()
        };
        let unconfirmed = Some(&work["unconfirmed_microcents"]).filter(|amount| **amount != 0);
        let unconfirmed = unconfirmed
            .map(|amount| format!(", and up to {} unconfirmed", dollars(amount)))
            .unwrap_or_default();
        self.terminal.result(&work, || {
            format!("\n{outcome}{remedy}\nCost: {}{unconfirmed}", dollars(&work["cost_microcents"]))
        });
        Ok(())
    }
}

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
struct Story<'a> {
    id: &'a str,
    is_run: bool,
    /// `{to, waiting_on}`.
    standing: Value,
    cost: i64,
}

impl Story<'_> {
    fn step(&mut self, event: &Value) -> Option<String> {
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
                let subject =
                    ["command", "pattern", "path"].iter().find_map(|field| data["arguments"][field].as_str());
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
