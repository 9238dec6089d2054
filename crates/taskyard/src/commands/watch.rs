//! Follows a task or a run: prints its steps, asks for its approvals, and shows what came of it.

use anyhow::{Context, Result, bail};
use domain::base::failure::{Failure, FailureCode};
use domain::base::ids::TaskId;
use domain::base::money::Microcents;
use domain::base::status::Status;
use domain::model::run::RunStatus;
use domain::model::task::{TaskKind, Waiting};
use gateway::views::{ApprovalView, Frame, Money, RunView, TaskView, WorkflowRunSummary, WorkflowRunView};
use serde_json::{Map, Value};

use super::story::{self, Story};
use super::{Signals, approvals, images, questions};
use crate::client::{Client, OTHER_VERSION, Reply};
use crate::exit::Exit;
use crate::terminal::{Terminal, indented, plain};

pub struct Watch<'a> {
    pub client: &'a Client,
    pub terminal: Terminal,
    /// Approves a run's start and its push unasked.
    pub passes_gates: bool,
}

/// What is said at the end, of a task or of either kind of run.
struct Conclusion {
    json: Value,
    /// If it is done.
    result: String,
    waiting_on: Option<Waiting>,
    error: Option<Failure>,
    money: Money,
    /// The command whose `retry` revives it, if it can be revived.
    retry_with: Option<&'static str>,
}

impl Watch<'_> {
    /// As [`Self::follow`], for work that this command has started. Ctrl-C ends only the watching.
    pub async fn follow_new(&self, id: TaskId) -> Result<Exit> {
        let mut signals = Signals::listen()?;
        tokio::select! {
            exit = self.follow(id) => exit,
            () = signals.next() => {
                bail!("interrupted, but the work goes on; use `taskyard tasks watch {id}` or `taskyard tasks cancel {id}`")
            }
        }
    }

    /// Prints the task's story from its start, until it ends or needs a person whom it cannot ask.
    pub async fn follow(&self, id: TaskId) -> Result<Exit> {
        let kind = self.client.get::<TaskView>(&format!("/v1/tasks/{id}")).await?.r#type;
        let is_run = matches!(kind, TaskKind::LoopRun | TaskKind::WorkflowRun);
        let filter = vec![(if is_run { "run_id" } else { "task_id" }, id.to_string())];
        let (mut story, prints_events) =
            (Story::new(id, is_run), self.terminal.json && kind == TaskKind::WorkflowRun);
        let tell = |story: &mut Story, frames: Vec<Reply<Frame>>| {
            for frame in frames {
                match story.step(&frame, &frame.content().context(OTHER_VERSION)?) {
                    _ if prints_events => self.terminal.result(&frame, String::new),
                    step => step.into_iter().for_each(|step| self.terminal.say(&step)),
                }
            }
            Ok(())
        };

        // Only where the past has left the task counts, not the waits that it has come through.
        let seen = self.client.each_page("/v1/events", &filter, |past| tell(&mut story, past)).await?;
        let with_output = (kind == TaskKind::LoopRun).then(|| ("output", "true".to_owned()));
        let mut feed = self.client.feed(filter.iter().cloned().chain(with_output).collect(), seen);
        let mut attended = None;
        loop {
            match self.attend(&story, &mut attended).await? {
                // The commit that changed the run's status has more to say, such as its closing event.
                Some(exit) if prints_events => {
                    let rest = [filter, vec![("after", feed.position().to_string())]].concat();
                    self.client.each_page("/v1/events", &rest, |page| tell(&mut story, page)).await?;
                    return Ok(exit);
                }
                Some(exit) => return self.conclude(id, kind, exit).await.map(|()| exit),
                None => tell(&mut story, vec![feed.next().await?])?,
            }
        }
    }

    /// Asks the person what the task waits for, unless that has been `attended` to. `None` while the work goes on.
    async fn attend(&self, story: &Story, attended: &mut Option<Waiting>) -> Result<Option<Exit>> {
        let waiting = match (story.status, &story.waiting_on) {
            (Some(Status::Completed), _) => return Ok(Some(Exit::Done)),
            (Some(Status::Failed | Status::Cancelled), _) => return Ok(Some(Exit::Failed)),
            (status, None) => return Ok((status == Some(Status::Created)).then_some(Exit::WaitingForPerson)),
            (_, Some(waiting)) => waiting,
        };
        let before = attended.take();
        let goes_on = match waiting.approval_id {
            Some(approval) => {
                before.is_some_and(|before| before.approval_id == Some(approval))
                    || approvals::ask(self.client, approval, self.passes_gates, self.terminal).await?
            }
            None if waiting.needs_person => {
                before.as_ref() == Some(waiting)
                    || questions::ask(self.client, waiting, self.terminal).await?
            }
            None => true,
        };
        *attended = Some(waiting.clone());
        Ok((!goes_on).then_some(Exit::WaitingForPerson))
    }

    async fn conclude(&self, id: TaskId, kind: TaskKind, exit: Exit) -> Result<()> {
        let Conclusion { json, result, waiting_on, error, money, retry_with } =
            self.conclusion(id, kind).await?;
        let outcome = match (exit, waiting_on) {
            (Exit::Done, _) => result,
            (Exit::WaitingForPerson, Some(Waiting { approval_id: Some(approval), .. })) => {
                let asked = self.client.get::<ApprovalView>(&format!("/v1/approvals/{approval}")).await?;
                let payload = if approvals::asks_for_input(&asked) { " --payload TEXT" } else { "" };
                format!(
                    "Waiting for a person. To go on:\n    taskyard approve {approval}{payload}\n    taskyard tasks watch {id}"
                )
            }
            (Exit::WaitingForPerson, waiting) => {
                let remedy = waiting.as_ref().map_or("Waiting for a person.".to_owned(), questions::remedy);
                format!("{remedy}\nThen: taskyard tasks watch {id}")
            }
            _ => error.as_ref().map_or("Cancelled.".to_owned(), story::failure),
        };
        let remedy =
            retry_with.map(|noun| format!("\nTo try again: taskyard {noun} retry {id}")).unwrap_or_default();
        let unconfirmed = Some(money.unconfirmed_microcents).filter(|amount| *amount != Microcents::ZERO);
        let unconfirmed =
            unconfirmed.map(|amount| format!(", and up to {amount} unconfirmed")).unwrap_or_default();
        self.terminal
            .result(&json, || format!("\n{outcome}{remedy}\nCost: {}{unconfirmed}", money.cost_microcents));
        Ok(())
    }

    async fn conclusion(&self, id: TaskId, kind: TaskKind) -> Result<Conclusion> {
        Ok(match kind {
            TaskKind::LoopRun => {
                let Reply { json, view: run } =
                    self.client.get::<RunView>(&format!("/v1/loop-runs/{id}")).await?;
                let had_no_change =
                    run.error.as_ref().is_some_and(|error| error.code == FailureCode::NoChange);
                let (result, retry_with) =
                    (delivered(&run), (run.status == RunStatus::Blocked || had_no_change).then_some("tasks"));
                Conclusion {
                    json,
                    result,
                    waiting_on: run.waiting_on,
                    error: run.error,
                    money: run.money,
                    retry_with,
                }
            }
            TaskKind::WorkflowRun => {
                let Reply { json, view } =
                    self.client.get::<WorkflowRunView>(&format!("/v1/workflow-runs/{id}")).await?;
                let WorkflowRunSummary { status, waiting_on, error, money, .. } = view.summary;
                let retry_with = (status == Status::Failed).then_some("workflows");
                Conclusion { json, result: outputs(&view.outputs), waiting_on, error, money, retry_with }
            }
            _ => {
                let Reply { json, view } = self.client.get(&format!("/v1/tasks/{id}")).await?;
                let TaskView { result, waiting_on, error, money, .. } = view;
                Conclusion {
                    json,
                    result: result.unwrap_or_default(),
                    waiting_on,
                    error,
                    money,
                    retry_with: None,
                }
            }
        })
    }
}

fn delivered(run: &RunView) -> String {
    let account = run.account.as_ref().map(|text| {
        format!("\n{}:\n{}", approvals::ACCOUNT, indented(&images::account(text, &run.screenshots)))
    });
    let outcome = match &run.pull_request {
        Some(pull_request) if run.handed_over.is_some() => format!(
            "Done: {} is at {}.\n{}",
            pull_request.url,
            plain(&run.commit),
            run.verification.as_ref().map(story::verification).unwrap_or_default(),
        ),
        Some(pull_request) => format!("Done: {} is merged.", pull_request.url),
        None => format!(
            "Done: the branch {} is at {}.\nThe server ran these on a clean checkout of it:\n{}",
            run.branch,
            plain(&run.commit),
            run.verification.as_ref().map(story::verification).unwrap_or_default(),
        ),
    };
    outcome + &account.unwrap_or_default()
}

fn outputs(by_node: &Map<String, Value>) -> String {
    let shown = |output: &Value| output.as_str().map_or_else(|| format!("{output:#}"), str::to_owned);
    let each = by_node.iter().map(|(node, it)| format!("\n{node}:\n{}", indented(&shown(it))));
    format!("Done.{}", each.collect::<String>())
}
