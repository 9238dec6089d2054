//! A worker that speaks the engine's protocol and does nothing else. Chance decides what models and checks say.

use std::sync::Arc;

use domain::base::failure::{Failure, FailureCode};
use domain::base::ids::{CallId, TranscriptId};
use domain::base::money::Microcents;
use domain::model::agent::transcript::{
    CallName, Message, Part, Reply, Source, Stop, ToolCall, ToolOutcome, ToolResult,
};
use domain::model::run::Stage;
use domain::model::run::verification::{Check, Verification};
use domain::model::task::TaskKind;
use domain::model::task::verdict::{Ruling, Verdict};
use domain::model::tenant::ledger::{Charge, Usage};
use domain::protocol::host::Job;
use domain::protocol::report::{CallRequest, Exit, Intent, Outcome, Publication, Reads, Record, Report};
use domain::protocol::tool_action::{Delegation, ToolAction};
use serde_json::{Value, json};
use taskyard_engine::{Engine, Error};
use tokio_util::sync::CancellationToken;

use crate::promises;
use crate::world::World;

pub const DELEGATE: &str = "create_task";
pub const READ: &str = "list_directory";

pub fn child_title(transcript: TranscriptId, call: CallName) -> String {
    format!("{transcript} {} {}", call.step, call.position)
}

pub struct Worker {
    world: World,
    engine: Engine,
    job: Box<Job>,
    stop: CancellationToken,
    transcript: Vec<Arc<Message>>,
    record: Record,
}

impl Worker {
    pub fn new(world: World, engine: Engine, job: Box<Job>, stop: CancellationToken) -> Self {
        let transcript = world.lock().disk.transcript_of(job.attempt.task).to_vec();
        Self { world, engine, job, stop, transcript, record: Record::default() }
    }

    pub async fn work(&mut self) -> Exit {
        promises::of_a_start(&self.world.lock(), &self.job);
        let mut intent = self.next_step();
        for step in 1.. {
            if let Intent::Call { first, calls } = intent.clone()
                && self.record.charge.is_some()
                && calls.iter().all(|call| call.tool == READ)
            {
                self.world.lock().count("reads ahead");
                self.record.reads =
                    Some(Reads { after: self.record.messages.len(), first, calls: Arc::clone(&calls) });
                self.call(first, &calls, vec![Ruling::Run; calls.len()]).await;
                intent = self.next_step();
            }
            if self.world.below(20) == 0 {
                // Its end is left for the report to tell.
                _ = self.engine.set_waiting(self.job.attempt, true).await;
                self.world.dawdle(800).await;
            }
            let record = std::mem::take(&mut self.record);
            let report = Arc::new(Report { attempt: self.job.attempt, step, record, intent: intent.clone() });
            let verdict = loop {
                match self.engine.report(Arc::clone(&report)).await {
                    Ok(verdict) => break verdict,
                    Err(Error::Unavailable) => self.world.dawdle(500).await,
                    Err(Error::Internal) => return Exit::Crashed("its report was rejected".to_owned()),
                    Err(other) => panic!("a report was refused: {other}"),
                }
            };
            let next = match (verdict, intent) {
                (Verdict::Ask(hold), Intent::Ask { ask, .. }) => self.ask(hold, ask).await.map(Intent::Retry),
                (Verdict::Call(rulings), Intent::Call { first, calls }) => {
                    self.call(first, &calls, rulings).await
                }
                (Verdict::Proceed, Intent::Write) => Some(self.push().await),
                (Verdict::Acted(result), _) => {
                    if result.outcome == ToolOutcome::Ok {
                        self.world.lock().count("delegations");
                    }
                    self.transcript.push(Arc::new(Message::Tool(*result)));
                    None
                }
                (Verdict::Warned(content), _) => {
                    self.transcript.push(Arc::new(Message::told(Source::Notice, content)));
                    None
                }
                (Verdict::Comments, _) => {
                    self.record.comments_read =
                        Some(self.world.lock().disk.rows.tasks[&self.job.attempt.task].progress.comments);
                    None
                }
                _ => break,
            };
            intent = next.unwrap_or_else(|| self.next_step());
        }
        Exit::Left
    }

    fn next_step(&self) -> Intent {
        match (self.job.task.kind, self.job.task.title.as_str()) {
            (TaskKind::Agent, _) => self.agents_next_step(),
            (TaskKind::Verify, _) => {
                let (commit, passed) =
                    (format!("{:040x}", self.world.below(u64::MAX)), self.world.below(4) > 0);
                let check = Check { command: "test".to_owned(), passed, ..Check::default() };
                let none = Verification::of_no_change("0".repeat(40).parse().unwrap());
                finish(json!(Verification {
                    commit: commit.parse().ok(),
                    passed,
                    checks: vec![check],
                    ..none
                }))
            }
            (TaskKind::Publish, _) => Intent::Write,
            (TaskKind::Node, "gate") => Intent::Gate { message: "Go on?".to_owned(), options: Vec::new() },
            (TaskKind::Node, _) => finish(json!("done")),
            (kind, _) => unreachable!("nothing files a {kind:?}"),
        }
    }

    async fn push(&mut self) -> Intent {
        let run = self.job.run.as_ref().unwrap();
        let commit = run.run.as_ref().unwrap().verified_id().unwrap().clone();
        promises::of_a_push(&self.world.lock(), run.id, &commit);
        self.world.lock().count("pushes");
        self.world.dawdle(800).await;
        self.record.published = Some(Publication::Commit(commit));
        Intent::Finish(Ok(Outcome::default()))
    }

    fn agents_next_step(&self) -> Intent {
        let price = Microcents(self.world.pick(&[10, 40, 100]));
        let ask = Intent::Ask {
            model: "p/m".parse().unwrap(),
            ask: price,
            least: price,
            tokens: 0,
            otherwise: None,
        };
        let latest = self.transcript.iter().enumerate().rev().find_map(|(step, message)| match &**message {
            Message::Assistant(reply) => Some((step, reply)),
            _ => None,
        });
        // A later round of development starts with the transcript of the one before.
        let Some((step, reply)) =
            latest.filter(|(step, _)| *step >= self.job.task.progress.reopened_at as usize)
        else {
            return ask;
        };
        let done = self.transcript[step..].iter().filter(|it| matches!(***it, Message::Tool(_))).count();
        let request = |call: &ToolCall| CallRequest {
            diff: None,
            tool: call.name.clone(),
            arguments: Ok(json!({"command": call.arguments})),
        };
        let calls: Arc<[CallRequest]> = reply.calls().skip(done).map(request).collect();
        match (reply.parts.is_empty(), calls.is_empty()) {
            (true, _) if self.job.task.progress.stage == Some(Stage::Review) => {
                finish(json!({"approved": self.world.below(4) > 0, "findings": ""}))
            }
            (true, _) => Intent::Finish(Ok(Outcome::default())),
            _ if self.stop.is_cancelled() => Intent::Leave,
            (_, true) => ask,
            (_, false) => {
                Intent::Call { first: CallName { step: step as u32, position: done as u32 }, calls }
            }
        }
    }

    async fn ask(&mut self, hold: CallId, ask: Microcents) -> Option<Failure> {
        let (fate, cost) = (self.world.below(10), Microcents(self.world.pick(&[1, ask.0 / 2, ask.0])));
        promises::of_a_request(&self.world.lock(), self.job.attempt, hold, self.transcript.len());
        if fate != 0 {
            assert!(self.world.lock().bill.insert(hold, cost).is_none(), "one hold served two requests");
        }
        let is_cut_off = self.stop.run_until_cancelled(self.world.dawdle(800)).await.is_none();
        if fate < 2 || is_cut_off {
            self.record.charge = Some((hold, if fate == 0 { Charge::Nothing } else { Charge::Unknown }));
            return Some(Failure::new(FailureCode::ProviderUnavailable, "simulated"));
        }
        self.record.charge =
            Some((hold, Charge::Used { usage: Usage::default(), cost, reported_model: None }));
        let command = |_| {
            let arguments = format!("do {}", self.world.below(1_000_000));
            Part::Call(ToolCall {
                id: String::new(),
                name: self
                    .world
                    .pick(&[DELEGATE, READ, READ, "run_command", "run_command", "run_command"])
                    .to_owned(),
                arguments,
                opaque: None,
            })
        };
        let parts = (0..self.world.below(3)).map(command).collect();
        self.add(Message::Assistant(Reply {
            model: "p/m".parse().unwrap(),
            parts,
            stop: Stop::End,
            usage: None,
            request_bytes: 0,
        }));
        None
    }

    /// Returns the intent, if a call is the engine's to carry out.
    async fn call(&mut self, first: CallName, calls: &[CallRequest], rulings: Vec<Ruling>) -> Option<Intent> {
        let transcript = self.world.lock().disk.rows.tasks[&self.job.attempt.task].progress.transcript;
        for ((position, request), ruling) in (first.position..).zip(calls).zip(rulings) {
            let call = CallName { position, ..first };
            let outcome = match ruling {
                Ruling::Deny(_) => ToolOutcome::Denied,
                Ruling::OutcomeUnknown => {
                    self.world.lock().count("unknown outcomes");
                    ToolOutcome::Unknown
                }
                Ruling::Run if request.tool == READ => ToolOutcome::Ok,
                Ruling::Run if request.tool == DELEGATE => {
                    let delegation = Delegation {
                        title: child_title(transcript.unwrap(), call),
                        context: String::new(),
                        assigned_to: "helper".parse().ok(),
                        requires: Default::default(),
                        purpose: Default::default(),
                        priority: None,
                        notify_channel: None,
                        budget: None,
                    };
                    return Some(Intent::Act {
                        call,
                        tool: request.tool.clone(),
                        tool_action: ToolAction::Delegate(delegation.into()),
                    });
                }
                Ruling::Run => {
                    promises::of_a_command(&self.world.lock(), self.job.attempt.task, call, request);
                    self.world.lock().commands_run.insert((transcript.unwrap(), call.step, position));
                    self.world.dawdle(800).await;
                    ToolOutcome::Ok
                }
            };
            self.add(Message::Tool(ToolResult {
                hints: Vec::new(),
                images: Vec::new(),
                call,
                tool: request.tool.clone(),
                outcome,
                content: String::new(),
            }));
        }
        None
    }

    fn add(&mut self, message: Message) {
        self.transcript.push(Arc::new(message));
        self.record.messages.extend(self.transcript.last().cloned());
    }
}

fn finish(output: Value) -> Intent {
    Intent::Finish(Ok(Outcome { result: String::new(), output: Some(output) }))
}
