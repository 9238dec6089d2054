//! Events as lines for a person.

use std::time::{Duration, Instant};

use domain::base::failure::{Failure, FailureCode};
use domain::base::ids::TaskId;
use domain::base::money::Microcents;
use domain::base::status::Status;
use domain::model::agent::transcript::{Stop, ToolOutcome};
use domain::model::run::conversation::Reply;
use domain::model::run::verification::{Check, Verification};
use domain::model::task::{TaskKind, WaitReason, Waiting};
use domain::model::tenant::ledger::CallState;
use domain::protocol::event::Happening;
use gateway::views::{Content, Frame};

use crate::terminal::{indented, one_line, plain};

pub fn checks(checks: &[Check]) -> String {
    let line = |check: &Check| match check.passed {
        // It has the images' digests, and what of `devcontainer.json` has no effect.
        true if check.command == "environment" => {
            format!("    environment:\n{}", indented(&indented(check.output.trim_end())))
        }
        true => format!("    passed: {}", check.command),
        false => format!(
            "    FAILED{}: {}\n{}",
            if check.passed_on_base == Some(false) { ", and on the base too" } else { "" },
            check.command,
            indented(&indented(&check.output))
        ),
    };
    checks.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub fn verification(verification: &Verification) -> String {
    let left_out =
        verification.left_out.iter().map(|path| format!("\n    left out, since the checks make it: {path}"));
    let proof = verification
        .proof
        .iter()
        .flat_map(|proof| [proof.headline(), proof.details()])
        .filter(|it| !it.is_empty());
    String::from_iter(
        proof.map(|text| indented(&text) + "\n").chain([checks(&verification.checks)]).chain(left_out),
    )
}

pub fn failure(error: &Failure) -> String {
    match error.code {
        FailureCode::NoChange => {
            format!("The agent found that this needs no change:\n{}", indented(&error.message))
        }
        code => format!("Failed ({}): {}", plain(&code), error.message),
    }
}

pub fn reply(Reply { lead, facts, text, .. }: &Reply) -> String {
    indented(
        &Vec::from_iter([lead, facts, text].into_iter().filter(|part| !part.is_empty()).cloned()).join("\n"),
    )
}

/// Shows that a repository's commands are at work: each command, and a line of its output now and then.
#[derive(Default)]
pub struct Progress {
    last_shown: Option<Instant>,
}

impl Progress {
    const PAUSE: Duration = Duration::from_secs(2);

    /// For a `check.output` frame.
    pub fn lines(&mut self, text: &str) -> Option<String> {
        let command = text.lines().next().filter(|line| line.starts_with("$ "));
        let is_due = self.last_shown.is_none_or(|at| at.elapsed() > Self::PAUSE);
        let latest = text
            .lines()
            .rfind(|line| !line.trim().is_empty())
            .filter(|line| is_due && Some(*line) != command);
        self.last_shown = latest.map(|_| Instant::now()).or(self.last_shown);
        let lines =
            command.map(one_line).into_iter().chain(latest.map(|line| format!("  {}", one_line(line))));
        Some(indented(&Vec::from_iter(lines).join("\n"))).filter(|lines| !lines.is_empty())
    }
}

/// Turns events into lines, and keeps track of where they leave the task.
pub struct Story {
    id: TaskId,
    is_run: bool,
    /// `None` until the task's filing has been told.
    pub status: Option<Status>,
    pub waiting_on: Option<Waiting>,
    cost: Microcents,
    progress: Progress,
}

impl Story {
    pub fn new(id: TaskId, is_run: bool) -> Self {
        Self {
            id,
            is_run,
            status: None,
            waiting_on: None,
            cost: Microcents::ZERO,
            progress: Progress::default(),
        }
    }

    pub fn step(&mut self, frame: &Frame, content: &Content) -> Option<String> {
        match content {
            Content::Event(what) => {
                self.keep_track(frame, what);
                self.tell(frame, what)
            }
            Content::Output(output) => self.progress.lines(&output.text),
            Content::Token(_) | Content::Unknown => None,
        }
    }

    fn keep_track(&mut self, frame: &Frame, what: &Happening) {
        match what {
            Happening::CostUpdated { state: CallState::Settled, call_microcents, .. } => {
                self.cost += *call_microcents
            }
            _ if frame.task_id != Some(self.id) => {}
            Happening::TaskCreated { status, .. } => self.status = Some(*status),
            Happening::StatusChanged { to, waiting_on, .. } => {
                (self.status, self.waiting_on) = (Some(*to), waiting_on.clone())
            }
            Happening::WaitChanged { waiting_on } => self.waiting_on = waiting_on.clone(),
            _ => {}
        }
    }

    fn tell(&self, frame: &Frame, what: &Happening) -> Option<String> {
        use Happening::*;

        let so_far = self.cost;
        Some(match what {
            TaskCreated { .. } if frame.task_id == Some(self.id) => {
                format!("{} {}", if self.is_run { "Run" } else { "Task" }, self.id)
            }
            TaskCreated { kind: TaskKind::TicketUpdate | TaskKind::SlackUpdate, .. } => return None,
            TaskCreated { title, .. } => format!("\n== {}", one_line(title)),
            StatusChanged { waiting_on: Some(on), .. }
                if on.reason.is_an_outage() || on.reason == WaitReason::Restart =>
            {
                format!("  waiting: {}", on.detail)
            }
            // A task's last message is printed as its result.
            AgentMessage { text, stop, .. } if self.is_run || *stop != Stop::End => indented(text),
            ToolCall { tool, arguments, .. } => {
                let subject = ["command", "pattern", "path", "query", "url", "target", "action"]
                    .iter()
                    .find_map(|field| arguments[field].as_str());
                let call = format!("  > {tool} {}", one_line(subject.unwrap_or_default()));
                format!("{}  [{so_far}]", call.trim_end())
            }
            ToolResult { outcome, content, .. } if *outcome != ToolOutcome::Ok => {
                format!("    {}: {}", plain(outcome), one_line(content))
            }
            ApprovalDecided { status, .. } => format!("  {status} by {}", frame.actor.as_ref()?.name),
            NodeCompleted { node_id, .. } => format!("  {node_id} completed  [{so_far}]"),
            NodeSkipped { node_id, .. } => format!("\n== {node_id} is skipped"),
            NodeFailed { node_id, error, .. } => format!("  {node_id} failed: {}", error.message),
            ModelSwitched { to, .. } => format!("  now asking {}", to.model),
            LoopVerified { verification: Verification { commit: None, .. } } => {
                "    FAILED: the diff is empty".to_owned()
            }
            LoopVerified { verification: proof } => verification(proof),
            LoopReviewed { review, accepted } => {
                indented(&format!("{}: {}", if *accepted { "accepted" } else { "refused" }, review.findings))
            }
            LoopPullRequest { pull_request } => format!("    {}", pull_request.url),
            LoopReplied { replies } => format!("    threads replied to: {}", replies.len()),
            LoopRepair { round, reason } => format!("\n{reason} Repair {round}."),
            LoopBrokeBranch { breakage } => format!("\nThe merge turned {} red.", breakage.branch),
            LoopPublished { branch, .. } => format!("    pushed {branch}"),
            _ => return None,
        })
    }
}
