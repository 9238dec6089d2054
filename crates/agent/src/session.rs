//! The one agent loop.

use std::sync::Arc;

use domain::agent::Agent;
use domain::failure::{Failure, FailureCode};
use domain::grants::Grants;
use domain::host::{CallRequest, Dossier, Intent, Ruling, Verdict};
use domain::ids::CallId;
use domain::limits::MAX_CORRECTIONS;
use domain::run::Stage;
use domain::schema::Schema;
use domain::tool::Tool;
use domain::transcript::{CallName, Message, Source, ToolCall};
use llm::{CallError, Prompt, Remedy, Request};
use tokio::sync::Semaphore;
use tracing::Instrument;
use workspace::Workspace;

use crate::calling::Caller;
use crate::compaction::{self, Compactor, Fold, Squeeze};
use crate::ending::{self, Ending, Wanted};
use crate::lineup::Lineup;
use crate::link::patiently;
use crate::opening::Opening;
use crate::repetition::{self, Course};
use crate::tools::{self, Connections, Invocation};
use crate::transcript::Transcript;
use crate::{Equipment, Halt, Link, opening, orientation, preparation};

/// Works on an `agent` task until it ends or the engine takes it back.
pub async fn run(link: &mut Link<'_>, equipment: &Equipment) -> Result<(), Halt> {
    let mut session = Session::resume(link, equipment).await?;
    loop {
        let (mut intent, question) = session.next_step();
        session.preview(&mut intent).await?;
        let _slot = match session.slots_for(&intent) {
            Some(slots) => Some(session.link.slot(&slots).await?),
            None => None,
        };
        // One commit records the last step and rules on the next.
        match (session.link.report(intent).await?, question) {
            (Verdict::Ask(hold), Some(question)) => session.ask(hold, question).await,
            (Verdict::Call(rulings), _) => session.call(rulings).await?,
            (Verdict::Comments, _) => session.read_comments().await?,
            (Verdict::Proceed, _) => {}
            _ => return Ok(()),
        }
    }
}

struct Session<'a, 'job> {
    link: &'a mut Link<'job>,
    equipment: &'a Equipment,
    grants: &'job Grants,
    agent: Agent,
    lineup: Lineup,
    workspace: Workspace<'a>,
    dossier: Dossier,
    transcript: Transcript,
    comments_read: u32,
    /// The task is new to this agent, whose prompt is not yet in the transcript.
    lacks_prompt: bool,
    /// Until it is in the transcript. A turn's waits for the results of the calls that the turn before left open.
    opening: Option<Opening>,
    /// Follows the comments that bring its children's results.
    merge_note: Option<String>,
    connections: Connections,
    /// A turn that ends while they work is no answer yet, and so need not fit the output schema.
    may_have_children: bool,
    without_reasoning: bool,
    squeeze: Squeeze,
    /// Of the request just made.
    error: Option<CallError>,
}

/// A request for the next reply or, with a fold, for a summary.
struct Question {
    request: Request,
    fold: Option<Fold>,
}

impl<'a, 'job> Session<'a, 'job> {
    /// Starting is resuming with an empty transcript.
    async fn resume(link: &'a mut Link<'job>, equipment: &'a Equipment) -> Result<Self, Halt> {
        let (job, host) = (link.job, link.host);
        let progress = &job.task.progress;
        let invalid = |problem: String| Failure::new(FailureCode::Validation, problem);
        let (grants, dossier) = (link.grants()?, link.dossier().await?);
        let agent = opening::agent_of(&grants.agent, &dossier);
        let lineup = Lineup::new(link, &agent, &equipment.providers).await?;
        // Runs, sessions, delegators and reviews give an agent text, and no `input`.
        let is_given_text = dossier.run_brief.is_some()
            || progress.team.is_delegated
            || progress.team.reviews_round.is_some();
        if let Some(schema) =
            agent.input_schema.as_ref().filter(|_| progress.model.is_none() && !is_given_text)
        {
            let input = dossier.brief.input.clone().unwrap_or_default();
            schema.validate(&input).map_err(|fault| {
                invalid(format!("`input` does not fit the agent's `input_schema`: {fault}"))
            })?;
        }
        let mut workspace = preparation::workspace(link, &equipment.workspaces).await?;
        let mut session = Self {
            merge_note: preparation::take_in_children(link, &mut workspace, &equipment.workspaces).await?,
            workspace,
            transcript: Transcript(if progress.messages == 0 {
                Vec::new()
            } else {
                patiently(|| host.transcript(job)).await?
            }),
            comments_read: progress.comments_read,
            lacks_prompt: progress.model.is_none(),
            opening: None,
            connections: Connections::default(),
            may_have_children: progress.team.works_beside_children,
            without_reasoning: false,
            squeeze: Squeeze::default(),
            error: None,
            link,
            equipment,
            grants,
            agent,
            lineup,
            dossier,
        };
        let spoken_from = if job.task.session_id.is_some() { progress.reopened_at } else { 0 };
        if !session.transcript.is_opened_from(spoken_from) {
            session.opening = Some(session.write_opening().await?);
        }
        if session.transcript.open_calls().is_none() {
            session.open();
            if progress.comments > progress.comments_read {
                session.read_comments().await?;
            }
        }
        Ok(session)
    }

    async fn write_opening(&self) -> Result<Opening, Halt> {
        // A subtask's own base holds what other agents wrote.
        let runs_base = self.link.job.run.as_ref().and_then(|run| run.workspace.files.base.as_ref());
        let instructions = match runs_base.or(self.workspace.files().base.as_ref()) {
            Some(base) => self.workspace.mirror()?.instructions(base).await?,
            None => Vec::new(),
        };
        let mut opening = Opening::new(self.link.job, &self.dossier, self.output_schema(), &instructions)?;
        for text in opening.postscript.iter_mut().chain([&mut opening.message]) {
            *text = self.link.redact(text).await?;
        }
        Ok(opening)
    }

    fn open(&mut self) {
        if let Some(Opening { postscript, message, source }) = self.opening.take() {
            self.add_prompt_if_lacking(&postscript);
            self.add(Message::User { content: message, source });
        }
    }

    /// What the transcript calls for, and the question if that is to ask the model.
    fn next_step(&mut self) -> (Intent, Option<Question>) {
        if let Some(intent) = self.follow_turn() {
            return (intent, None);
        }
        self.add_prompt_if_lacking(&[]);
        while let Some(error) = self.error.take().or_else(|| self.lineup.current().resting()) {
            if let Some(intent) = self.get_past(error) {
                return (intent, None);
            }
        }
        let question = self.question();
        let (model, otherwise) =
            (self.lineup.current().name.clone(), self.lineup.setback().and_then(waiting_out));
        (Intent::Ask { model, ask: question.request.ask, otherwise: otherwise.map(Box::new) }, Some(question))
    }

    /// In a session, a write comes with its diff. Only the next call's can be known, so a later write waits its turn.
    async fn preview(&mut self, intent: &mut Intent) -> Result<(), Halt> {
        let (Intent::Call { calls, .. }, Some(_)) = (intent, self.link.job.task.session_id) else {
            return Ok(());
        };
        let is_write = |call: &CallRequest| matches!(call.tool.parse(), Ok(Tool::WriteFile | Tool::EditFile));
        let later = calls[1..].iter().take_while(|call| !is_write(call)).cloned();
        let next =
            self.transcript.open_calls().and_then(|(_, open)| Invocation::parse(open[0], self.grants).ok());
        let diff = match next {
            Some(invocation) => self.caller().preview(&invocation).await?,
            None => None,
        };
        *calls = [CallRequest { diff, ..calls[0].clone() }].into_iter().chain(later).collect();
        Ok(())
    }

    /// A change runs alone, so only the first call can be a command that is about to run.
    fn slots_for(&self, intent: &Intent) -> Option<Arc<Semaphore>> {
        match intent {
            Intent::Ask { .. } => Some(Arc::clone(self.lineup.current().slots())),
            Intent::Call { calls, .. } if calls[0].tool.parse() == Ok(Tool::RunCommand) => {
                Some(Arc::clone(self.workspace.command_slots()))
            }
            _ => None,
        }
    }

    /// `None` if the model is to be asked again.
    fn follow_turn(&mut self) -> Option<Intent> {
        if let Some((first, calls)) = self.transcript.open_calls() {
            let request = |call: &ToolCall| CallRequest {
                tool: call.name.clone(),
                arguments: Invocation::checked_arguments(call, self.grants),
                diff: None,
            };
            return Some(Intent::Call { first, calls: calls.into_iter().map(request).collect() });
        }
        self.open();
        match ending::judge(&self.transcript.turn()?, self.link.job.task.id, self.wanted()) {
            Ending::Done(outcome) => return Some(Intent::Finish(Ok(outcome))),
            Ending::Mendable { .. } if std::mem::take(&mut self.may_have_children) => {
                return Some(Intent::Await);
            }
            Ending::Mendable { advice, .. } if self.transcript.corrections() < MAX_CORRECTIONS => {
                self.add(Message::User { content: advice, source: Source::Correction });
            }
            Ending::Mendable { failure, .. } | Ending::Failed(failure) => {
                return Some(Intent::Finish(Err(failure)));
            }
            Ending::NotYet => match repetition::judge(&self.transcript.0) {
                Course::Moving => {}
                Course::Circling => {
                    self.add(Message::User { content: repetition::NUDGE.into(), source: Source::Nudge })
                }
                Course::Stuck => {
                    let problem =
                        "it kept making the same calls with the same results, also after it was told so";
                    return Some(Intent::Finish(Err(Failure::new(FailureCode::NoProgress, problem))));
                }
            },
        }
        None
    }

    /// `None` if another request can be made at once.
    fn get_past(&mut self, error: CallError) -> Option<Intent> {
        let fallen_back = self.lineup.fall_back(error).map(|switch| self.link.record.switches.push(switch));
        let error = fallen_back.err()?;
        let can_mend = match error.remedy {
            Remedy::DropReasoning => !std::mem::replace(&mut self.without_reasoning, true),
            _ if error.failure.code == FailureCode::ContextOverflow => {
                self.compactor().squeeze(&self.transcript.0, &mut self.squeeze)
            }
            _ => false,
        };
        (!can_mend).then(|| waiting_out(&error).unwrap_or(Intent::Finish(Err(error.failure))))
    }

    fn question(&self) -> Question {
        let (messages, specs, task) = (&self.transcript.0, tools::specs(self.grants), &self.link.job.task);
        let prompt = Prompt {
            messages: &compaction::view(messages),
            continues: self.transcript.continued_reply().filter(|_| !self.without_reasoning),
            tools: &specs.iter().map(|spec| &**spec).collect::<Vec<_>>(),
            max_tokens: self.agent.max_tokens.get(),
            reasoning_effort: self.agent.reasoning_effort,
            cache_key: &task.session_id.unwrap_or(task.id).to_string(),
            without_reasoning: self.without_reasoning,
        };
        let (model, fold) = (self.lineup.current(), self.compactor().plan(messages, &self.squeeze));
        let request = match &fold {
            Some(fold) => model.prepare(&Prompt {
                messages: &fold.prompt(messages),
                continues: None,
                tools: &[],
                ..prompt
            }),
            None => model.prepare(&prompt),
        };
        Question { request, fold }
    }

    async fn ask(&mut self, hold: CallId, Question { request, fold }: Question) {
        let Link { host, job, stop, .. } = *self.link;
        let cut_off = async {
            stop.run_until_cancelled(self.equipment.shutdown.model_calls.cancelled()).await;
            stop.cancel();
        };
        let (model, is_reply) = (self.lineup.current(), fold.is_none());
        let span = tracing::debug_span!("chat", gen_ai.request.model = %model.name, call_id = %hold);
        let on_text = |text: &str| {
            if is_reply {
                host.token(job, hold, text);
            }
        };
        let exchange = model.send(request, cut_off, on_text).instrument(span).await;
        self.link.record.charge = Some((hold, exchange.charge));
        match exchange.outcome {
            Ok(reply) => {
                let answer = match fold {
                    Some(fold) => Message::Summary(fold.into_summary(reply)),
                    None => Message::Assistant(reply),
                };
                self.squeeze.note(&answer);
                self.add(answer);
            }
            Err(error) => self.error = Some(error),
        }
    }

    /// Gives each call that was ruled on its one result.
    async fn call(&mut self, rulings: Vec<Ruling>) -> Result<(), Halt> {
        let Some((first, calls)) = self.transcript.open_calls() else { return Ok(()) };
        let calls: Vec<ToolCall> = calls.into_iter().take(rulings.len()).cloned().collect();
        for ((position, call), ruling) in (first.position..).zip(calls).zip(rulings) {
            let Some(result) = self.caller().call(CallName { position, ..first }, call, ruling).await? else {
                break;
            };
            self.may_have_children |= matches!(&*result, Message::Tool(it) if matches!(it.tool.parse(), Ok(Tool::CreateTask | Tool::DispatchWorkflow)));
            self.transcript.0.push(result);
        }
        Ok(())
    }

    fn caller(&mut self) -> Caller<'_, 'job, 'a> {
        Caller {
            link: self.link,
            workspace: &mut self.workspace,
            equipment: self.equipment,
            connections: &self.connections,
            paths: self.agent.paths.as_ref(),
            criteria: self.dossier.run_brief.as_ref().map_or(&[], |run| &run.acceptance_criteria),
        }
    }

    async fn read_comments(&mut self) -> Result<(), Halt> {
        let Link { host, job, .. } = *self.link;
        for comment in patiently(|| host.comments(job, self.comments_read)).await? {
            let content = self.link.redact(&opening::comment(&comment)).await?;
            self.add(Message::User { content, source: Source::Comment });
            self.comments_read = comment.number;
        }
        if let Some(content) = self.merge_note.take() {
            self.add(Message::User { content, source: Source::Comment });
        }
        self.link.record.comments_read = Some(self.comments_read);
        Ok(())
    }

    fn add(&mut self, message: Message) {
        let message = Arc::new(message);
        self.link.record.messages.push(Arc::clone(&message));
        self.transcript.0.push(message);
    }

    /// The prompt and the model are recorded together, and the task keeps both.
    fn add_prompt_if_lacking(&mut self, postscript: &[String]) {
        if std::mem::take(&mut self.lacks_prompt) {
            self.link.record.model = Some(self.lineup.current().name.clone());
            let prompt = std::slice::from_ref(&self.agent.system_prompt);
            let content = [prompt, &orientation::sections(self.link.job, self.grants), postscript]
                .concat()
                .join("\n\n");
            self.add(Message::System { content });
        }
    }

    fn compactor(&self) -> Compactor {
        Compactor::new(&self.agent, self.lineup.current().context_tokens)
    }

    fn output_schema(&self) -> Option<&Schema> {
        let is_review = self.link.job.task.progress.team.reviews_round.is_some();
        self.dossier.brief.output_schema.as_ref().or(self.agent.output_schema.as_ref()).filter(|_| !is_review)
    }

    fn wanted(&self) -> Wanted<'_> {
        match self.link.job.task.progress.stage {
            Some(Stage::Review) => Wanted::Review,
            _ if self.link.job.task.progress.team.reviews_round.is_some() => Wanted::Review,
            Some(Stage::Plan) if self.output_schema().is_none() => Wanted::Plan,
            _ => self.output_schema().map_or(Wanted::Text, Wanted::Json),
        }
    }
}

/// `None` for an error that time will not mend.
fn waiting_out(CallError { failure, remedy }: &CallError) -> Option<Intent> {
    let ms = |wait: std::time::Duration| u64::try_from(wait.as_millis()).unwrap_or(u64::MAX);
    match *remedy {
        Remedy::Retry(after) => Some(Intent::Retry { failure: failure.clone(), after_ms: after.map(ms) }),
        Remedy::Rest(left) => Some(Intent::Wait { detail: failure.message.clone(), ms: ms(left) + 1 }),
        Remedy::DropReasoning | Remedy::None => None,
    }
}
