//! The one agent loop.

use std::sync::Arc;

use domain::agent::Agent;
use domain::failure::{Failure, FailureCode};
use domain::host::{CallRequest, Dossier, Intent, Ruling, Verdict};
use domain::ids::CallId;
use domain::limits::MAX_CORRECTIONS;
use domain::run::Stage;
use domain::schema::Schema;
use domain::tool::Effect;
use domain::transcript::{CallName, Message, Source, ToolCall, ToolOutcome, ToolResult};
use llm::{CallError, Model, Prompt, Remedy, Request};
use workspace::Workspace;

use crate::ending::{self, Ending, Wanted};
use crate::link::patiently;
use crate::tools::{self, Invocation};
use crate::transcript::Transcript;
use crate::{Equipment, Halt, Link, opening};

/// Works on an `agent` task until it ends or the engine takes it back.
pub async fn run(link: &mut Link<'_>, equipment: &Equipment) -> Result<(), Halt> {
    let mut session = Session::resume(link, equipment).await?;
    loop {
        let (intent, request) = session.next_step();
        // One commit records the last step and rules on the next.
        match (session.link.report(intent).await?, request) {
            (Verdict::Ask(hold), Some(request)) => session.ask(hold, request).await,
            (Verdict::Call(rulings), _) => session.call(rulings).await?,
            (Verdict::Comments, _) => session.read_comments().await?,
            _ => return Ok(()),
        }
    }
}

struct Session<'a, 'job> {
    link: &'a mut Link<'job>,
    agent: &'job Agent,
    model: Arc<Model>,
    workspace: Workspace<'a>,
    dossier: Dossier,
    transcript: Transcript,
    comments_read: u32,
    /// The task is new to this agent, whose prompt is not yet in the transcript.
    lacks_prompt: bool,
    without_reasoning: bool,
    /// Of the request just made.
    error: Option<CallError>,
}

impl<'a, 'job> Session<'a, 'job> {
    /// Starting is resuming with an empty transcript.
    async fn resume(link: &'a mut Link<'job>, equipment: &'a Equipment) -> Result<Self, Halt> {
        let (job, host) = (link.job, link.host);
        let progress = &job.task.progress;
        let invalid = |problem: String| Failure::new(FailureCode::Validation, problem);
        let agent = job.agent.as_deref().ok_or_else(|| invalid("the task has no agent".to_owned()))?;
        let choice = progress
            .model
            .clone()
            .or_else(|| agent.choose_model(&job.tenant.settings.value, equipment.providers.preset()));
        let model = equipment.providers.resolve(choice).map_err(|unusable| invalid(unusable.to_string()))?;
        let dossier = link.dossier().await?;
        if let Some(schema) =
            agent.input_schema.as_ref().filter(|_| progress.model.is_none() && progress.stage.is_none())
        {
            let input = dossier.brief.input.clone().unwrap_or_default();
            schema.validate(&input).map_err(|fault| {
                invalid(format!("`input` does not fit the agent's `input_schema`: {fault}"))
            })?;
        }
        let mut session = Self {
            workspace: prepare_workspace(link, equipment).await?,
            transcript: Transcript(if progress.messages == 0 {
                Vec::new()
            } else {
                patiently(|| host.transcript(job)).await?
            }),
            comments_read: progress.comments_read,
            lacks_prompt: progress.model.is_none(),
            without_reasoning: false,
            error: None,
            link,
            agent,
            model,
            dossier,
        };
        if session.transcript.0.is_empty() {
            session.open().await?;
        }
        if progress.comments > progress.comments_read && session.transcript.open_calls().is_none() {
            session.read_comments().await?;
        }
        Ok(session)
    }

    async fn open(&mut self) -> Result<(), Halt> {
        let instructions = match &self.workspace.files().base {
            Some(base) => self.workspace.mirror()?.instructions(base).await?,
            None => Vec::new(),
        };
        let content =
            opening::brief(&self.link.job.task.title, &self.dossier, self.output_schema(), &instructions);
        self.add_prompt_if_lacking();
        self.add(Message::User { content, source: Source::Brief });
        Ok(())
    }

    /// What the transcript calls for, and the request if that is to ask the model.
    fn next_step(&mut self) -> (Intent, Option<Request>) {
        if let Some(CallError { failure, remedy }) = self.error.take() {
            match remedy {
                Remedy::Retry(after) => {
                    return (
                        Intent::Retry { failure, after_ms: after.map(|wait| wait.as_millis() as u64) },
                        None,
                    );
                }
                Remedy::DropReasoning if !self.without_reasoning => self.without_reasoning = true,
                Remedy::DropReasoning | Remedy::None => return (Intent::Finish(Err(failure)), None),
            }
        }
        if let Some((first, calls)) = self.transcript.open_calls() {
            let request = |call: &ToolCall| CallRequest {
                tool: call.name.clone(),
                arguments: Invocation::checked_arguments(call),
            };
            return (Intent::Call { first, calls: calls.into_iter().map(request).collect() }, None);
        }
        match self.transcript.turn().map_or(Ending::NotYet, |turn| ending::judge(&turn, self.wanted())) {
            Ending::Done(outcome) => return (Intent::Finish(Ok(outcome)), None),
            Ending::Mendable { advice, .. } if self.transcript.corrections() < MAX_CORRECTIONS => {
                self.add(Message::User { content: advice, source: Source::Correction });
            }
            Ending::Mendable { failure, .. } | Ending::Failed(failure) => {
                return (Intent::Finish(Err(failure)), None);
            }
            Ending::NotYet => {}
        }
        self.add_prompt_if_lacking();
        let request = self.model.prepare(&Prompt {
            messages: &self.transcript.0,
            tools: &tools::specs(&self.agent.tools),
            max_tokens: self.agent.max_tokens.get(),
            reasoning_effort: self.agent.reasoning_effort,
            cache_key: &self.link.job.task.id.to_string(),
            without_reasoning: self.without_reasoning,
        });
        (Intent::Ask { model: self.model.name.clone(), ask: request.ask }, Some(request))
    }

    async fn ask(&mut self, hold: CallId, request: Request) {
        let Link { host, job, stop, .. } = *self.link;
        let exchange = self.model.send(request, stop.cancelled(), |text| host.token(job, hold, text)).await;
        self.link.record.charge = Some((hold, exchange.charge));
        match exchange.outcome {
            Ok(reply) => self.add(Message::Assistant(reply)),
            Err(error) => self.error = Some(error),
        }
    }

    /// Gives each call that was ruled on its one result.
    async fn call(&mut self, rulings: Vec<Ruling>) -> Result<(), Halt> {
        let Some((first, calls)) = self.transcript.open_calls() else { return Ok(()) };
        let calls: Vec<ToolCall> = calls.into_iter().take(rulings.len()).cloned().collect();
        let mut may_have_changed = false;
        for ((position, call), ruling) in (first.position..).zip(calls).zip(rulings) {
            let (outcome, content) = match (ruling, Invocation::parse(&call)) {
                (Ruling::Deny(reason), _) | (Ruling::Run, Err(reason)) => (ToolOutcome::Denied, reason),
                (Ruling::OutcomeUnknown, _) => {
                    may_have_changed = true;
                    (ToolOutcome::Unknown, tools::OUTCOME_UNKNOWN.to_owned())
                }
                (Ruling::Run, Ok(invocation)) => {
                    may_have_changed |= invocation.tool().effect() != Effect::Read;
                    let criteria =
                        self.dossier.run_brief.as_ref().map_or(&[][..], |run| &run.acceptance_criteria);
                    invocation
                        .run(&tools::Context { workspace: &self.workspace, criteria, stop: self.link.stop })
                        .await
                }
            };
            self.add(Message::Tool(ToolResult {
                call: CallName { position, ..first },
                tool: call.name,
                outcome,
                content,
            }));
        }
        if may_have_changed {
            self.workspace.snapshot().await?;
            self.link.record.files = Some(self.workspace.files().clone());
        }
        Ok(())
    }

    async fn read_comments(&mut self) -> Result<(), Halt> {
        let Link { host, job, .. } = *self.link;
        for comment in patiently(|| host.comments(job, self.comments_read)).await? {
            self.add(Message::User { content: opening::comment(&comment), source: Source::Comment });
            self.comments_read = comment.number;
        }
        self.link.record.comments_read = Some(self.comments_read);
        Ok(())
    }

    fn add(&mut self, message: Message) {
        let message = Arc::new(message);
        self.link.record.messages.push(Arc::clone(&message));
        self.transcript.0.push(message);
    }

    fn add_prompt_if_lacking(&mut self) {
        if std::mem::take(&mut self.lacks_prompt) {
            self.add(Message::System { content: self.agent.system_prompt.clone() });
        }
    }

    fn output_schema(&self) -> Option<&Schema> {
        self.dossier.brief.output_schema.as_ref().or(self.agent.output_schema.as_ref())
    }

    fn wanted(&self) -> Wanted<'_> {
        match self.link.job.task.progress.stage {
            Some(Stage::Review) => Wanted::Review,
            _ => self.output_schema().map_or(Wanted::Text, Wanted::Json),
        }
    }
}

/// Checks out the repository on first use, and otherwise brings back the last recorded step.
async fn prepare_workspace<'a>(link: &mut Link<'_>, equipment: &'a Equipment) -> Result<Workspace<'a>, Halt> {
    let (job, stop) = (link.job, link.stop);
    let mut workspace = equipment.workspaces.open(job.attempt.tenant, &job.task.workspace);
    if let Some(repo) = job.repo.as_ref().filter(|_| workspace.files().base.is_none()) {
        let origin = link.origin(&equipment.workspaces).await?;
        let branch =
            job.run.as_ref().map_or_else(|| format!("taskyard/{}", job.task.id), |run| run.branch.clone());
        let fetched = stop
            .run_until_cancelled(workspace.start_from_origin(
                &origin,
                repo.default_branch.as_deref(),
                &branch,
            ))
            .await;
        fetched.ok_or_else(|| Failure::new(FailureCode::RepositoryError, "the fetch was cut off"))??;
        link.record.files = Some(workspace.files().clone());
    }
    // What a command did before it was cut off is not undone: the model is told to go and look.
    workspace.restore(job.task.progress.started_call.is_some()).await?;
    if let Some(repo) = &job.repo {
        workspace.set_up(&repo.setup, stop).await?;
    }
    Ok(workspace)
}
