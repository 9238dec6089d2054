//! The one agent loop.

use crate::images::Loaded;
use std::sync::Arc;

use domain::base::failure::{Failure, FailureCode};
use domain::base::limits::MAX_CORRECTIONS;
use domain::model::agent::checklist::LoopType;
use domain::model::agent::policy::{self, Policy};
use domain::model::agent::tool::{Effect, Tool};
use domain::model::agent::transcript::{CallName, Message, Source, ToolCall};
use domain::model::run::Stage;
use domain::model::task::verdict::{Ruling, Verdict};
use domain::protocol::report::{CallRequest, Intent, Outage, Reads};
use llm::{CallError, Prompt, Remedy, Request};
use slots::Slot;

use crate::calling::Caller;
use crate::compaction::{self, Compactor, Fold, Squeeze};
use crate::ending::{self, Ending};
use crate::repetition::{self, Course};
use crate::session::Session;
use crate::tools::{self, AlteredLines, Connections, Invocation};
use crate::{Equipment, Halt, Link};

/// Works on an `agent` task until it ends or the engine takes it back.
pub async fn run(link: &mut Link<'_>, equipment: &Equipment) -> Result<(), Halt> {
    // The larger steps are boxed, or every agent that waits for its model would carry room for them.
    let mut own = OwnLoop::new(Box::pin(Session::resume(link, equipment)).await?);
    loop {
        // One commit records the last step and rules on the next.
        let (verdict, _slot) = match own.next_step() {
            Next::Ask => {
                let question = own.question().await?;
                (own.ask(question).await?, None)
            }
            Next::Report(Intent::Call { first, calls }) if own.may_read_ahead(&calls) => {
                let (record, rulings) = (&mut own.session.link.record, vec![Ruling::Run; calls.len()]);
                record.reads = Some(Reads { after: record.messages.len(), first, calls });
                (Verdict::Call(rulings), None)
            }
            Next::Report(mut intent) => {
                own.preview(&mut intent).await?;
                let slot = own.command_slot(&intent).await?;
                (own.session.link.report(intent).await?, slot)
            }
        };
        match verdict {
            Verdict::Call(rulings) => Box::pin(own.call(rulings)).await?,
            Verdict::Comments => own.session.read_comments().await?,
            Verdict::Warned(content) => {
                own.session.transcript.0.push(Arc::new(Message::told(Source::Notice, content)));
            }
            Verdict::Proceed => {}
            _ => return Ok(()),
        }
    }
}

struct OwnLoop<'a, 'job> {
    session: Session<'a, 'job>,
    connections: Connections,
    altered: AlteredLines,
    /// A turn that ends while they work is no answer yet, and so need not fit the output schema.
    may_have_children: bool,
    without_reasoning: bool,
    without_images: bool,
    images: Loaded,
    squeeze: Squeeze,
    /// Of the request just made.
    error: Option<CallError>,
}

enum Next {
    Ask,
    Report(Intent),
}

/// A request for the next reply or, with a fold, for a summary.
struct Question {
    request: Request,
    fold: Option<Fold>,
}

impl<'a, 'job> OwnLoop<'a, 'job> {
    fn new(session: Session<'a, 'job>) -> Self {
        let may_have_children = session.link.job.task.progress.team.works_beside_children;
        let connections = Connections::after(&session.transcript.0);
        let (altered, without_reasoning, without_images, images, squeeze, error) = Default::default();
        Self {
            session,
            connections,
            altered,
            may_have_children,
            without_reasoning,
            without_images,
            images,
            squeeze,
            error,
        }
    }

    /// What the transcript calls for.
    fn next_step(&mut self) -> Next {
        if let Some(intent) = self.follow_turn() {
            return Next::Report(intent);
        }
        self.session.add_prompt_if_lacking(&[]);
        self.session.give_notices();
        while let Some(error) = self.error.take().or_else(|| self.session.lineup.current().resting()) {
            if let Some(intent) = self.get_past(error) {
                return Next::Report(intent);
            }
        }
        Next::Ask
    }

    /// For quick reads that a reply has just asked for. The engine rules on them with the next report,
    /// and nobody sees their results unless it allows them.
    fn may_read_ahead(&self, calls: &[CallRequest]) -> bool {
        let Session { link, grants, .. } = &self.session;
        let is_allowed = |call: &CallRequest| {
            matches!(call.tool.parse(), Ok(Tool::ReadFile | Tool::ListDirectory))
                && call.arguments.as_ref().is_ok_and(|arguments| {
                    policy::rule_on(&call.tool, arguments, grants) == Policy::Allow(Effect::Read)
                })
        };
        link.record.charge.is_some()
            && link.record.reads.is_none()
            && grants.agent.loop_type == LoopType::React
            && calls.iter().all(is_allowed)
    }

    /// A write that a person will see comes with its diff. Only the next call's can be known, so in a session a later write
    /// waits its turn.
    async fn preview(&mut self, intent: &mut Intent) -> Result<(), Halt> {
        let Intent::Call { calls, .. } = intent else { return Ok(()) };
        let is_in_session = self.session.link.job.task.session_id.is_some();
        let is_write = |call: &CallRequest| matches!(call.tool.parse(), Ok(Tool::WriteFile | Tool::EditFile));
        let asks = |arguments| {
            matches!(policy::rule_on(&calls[0].tool, arguments, self.session.grants), Policy::Ask(_))
        };
        if !(is_in_session || is_write(&calls[0]) && calls[0].arguments.as_ref().is_ok_and(asks)) {
            return Ok(());
        }
        let later = calls[1..].iter().take_while(|call| !(is_in_session && is_write(call))).cloned();
        let next = self
            .session
            .transcript
            .open_calls()
            .and_then(|(_, open)| Invocation::parse(open[0], self.session.grants).ok());
        let diff = match next {
            Some(invocation) => self.caller().preview(&invocation).await?,
            None => None,
        };
        *calls = [CallRequest { diff, ..calls[0].clone() }].into_iter().chain(later).collect();
        Ok(())
    }

    /// A change runs alone, so only the first call can be a command that is about to run.
    async fn command_slot(&mut self, intent: &Intent) -> Result<Option<Slot>, Halt> {
        match intent {
            Intent::Call { calls, .. } if calls[0].tool.parse().is_ok_and(Tool::runs_programs) => {
                self.session.link.slot(self.session.workspace.command_slots()).await.map(Some)
            }
            _ => Ok(None),
        }
    }

    /// `None` if the model is to be asked again.
    fn follow_turn(&mut self) -> Option<Intent> {
        if let Some((first, calls)) = self.session.transcript.open_calls() {
            let request = |call: &ToolCall| CallRequest {
                tool: call.name.clone(),
                arguments: Invocation::checked_arguments(call, self.session.grants),
                diff: None,
            };
            return Some(Intent::Call { first, calls: calls.into_iter().map(request).collect() });
        }
        self.session.open();
        match ending::judge(
            &self.session.transcript.turn()?,
            self.session.link.job.task.id,
            self.session.wanted(),
        ) {
            Ending::Done(outcome) if ending::misnames_a_screenshot(&outcome, &self.session.transcript) => {
                self.session.add(Message::told(Source::Correction, ending::MISNAMED_SCREENSHOT));
            }
            Ending::Done(outcome) => return Some(Intent::Finish(Ok(outcome))),
            Ending::Mendable { .. } if std::mem::take(&mut self.may_have_children) => {
                return Some(Intent::Await);
            }
            Ending::Mendable { advice, .. } if self.session.transcript.corrections() < MAX_CORRECTIONS => {
                self.session.add(Message::told(Source::Correction, advice));
            }
            Ending::Mendable { failure, .. } | Ending::Failed(failure) => {
                return Some(Intent::Finish(Err(failure)));
            }
            Ending::NotYet => match repetition::judge(&self.session.transcript.0) {
                Course::Moving => {}
                Course::Circling => self.session.add(Message::told(Source::Nudge, repetition::NUDGE)),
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
        let fallen_back =
            self.session.lineup.fall_back(error).map(|switch| self.session.link.record.switches.push(switch));
        let error = fallen_back.err()?;
        let can_mend = match error.remedy {
            Remedy::Adapt(_) => true,
            Remedy::DropReasoning => !std::mem::replace(&mut self.without_reasoning, true),
            Remedy::DropImages => !std::mem::replace(&mut self.without_images, true),
            _ if error.failure.code == FailureCode::ContextOverflow => {
                self.compactor().squeeze(&self.session.transcript.0, &mut self.squeeze)
            }
            _ => false,
        };
        (!can_mend).then(|| waiting_out(&error).unwrap_or(Intent::Finish(Err(error.failure))))
    }

    async fn question(&mut self) -> Result<Question, Halt> {
        let (messages, specs, task) =
            (&self.session.transcript.0, tools::specs(self.session.grants), &self.session.link.job.task);
        let run_developed = task.run_id.filter(|_| task.progress.stage == Some(Stage::Develop));
        let sent = compaction::view(messages);
        let prompt = Prompt {
            messages: &sent,
            images: &Box::pin(self.images.for_messages(self.session.link, &sent)).await?,
            without_images: self.without_images,
            continues: self.session.transcript.continued_reply().filter(|_| !self.without_reasoning),
            tools: &specs.iter().map(|spec| &**spec).collect::<Vec<_>>(),
            max_tokens: self.session.lineup.current().reply_tokens(&self.session.agent),
            reasoning_effort: self.session.agent.reasoning_effort,
            cache_key: &task.session_id.or(run_developed).unwrap_or(task.id).to_string(),
            without_reasoning: self.without_reasoning,
        };
        let (model, fold) = (self.session.lineup.current(), self.compactor().plan(messages, &self.squeeze));
        let request = match &fold {
            Some(fold) => model.prepare(&Prompt {
                messages: &fold.prompt(messages),
                images: &[],
                continues: None,
                tools: &[],
                ..prompt
            }),
            None => model.prepare(&prompt),
        };
        Ok(Question { request, fold })
    }

    async fn ask(&mut self, Question { request, fold }: Question) -> Result<Verdict, Halt> {
        let Session { link, equipment, lineup, .. } = &mut self.session;
        let _slot = link.slot_for(lineup.current()).await?;
        let held = match link.hold(lineup.current(), request, lineup.setback().and_then(waiting_out)).await? {
            Ok(held) => held,
            Err(verdict) => return Ok(verdict),
        };
        match link.ask(lineup.current(), held, &equipment.shutdown, fold.is_none()).await {
            Ok(reply) => {
                let answer = match fold {
                    Some(fold) => Message::Summary(fold.into_summary(reply)),
                    None => Message::Assistant(reply),
                };
                self.squeeze.note(&answer);
                self.session.add(answer);
            }
            Err(error) => self.error = Some(error),
        }
        Ok(Verdict::Proceed)
    }

    /// Gives each call that was ruled on its one result.
    async fn call(&mut self, rulings: Vec<Ruling>) -> Result<(), Halt> {
        let Some((first, calls)) = self.session.transcript.open_calls() else { return Ok(()) };
        let calls: Vec<ToolCall> = calls.into_iter().take(rulings.len()).cloned().collect();
        for ((position, call), ruling) in (first.position..).zip(calls.clone()).zip(rulings) {
            let Some(result) = self.caller().call(CallName { position, ..first }, call, ruling).await? else {
                break;
            };
            self.may_have_children |= matches!(&*result, Message::Tool(it) if matches!(it.tool.parse(), Ok(Tool::CreateTask | Tool::DispatchWorkflow)));
            self.session.transcript.0.push(result);
        }
        self.session.look_for_instructions(&calls).await
    }

    fn caller(&mut self) -> Caller<'_, 'job, 'a> {
        Caller {
            link: self.session.link,
            workspace: &mut self.session.workspace,
            equipment: self.session.equipment,
            connections: &self.connections,
            altered: &mut self.altered,
            told: &mut self.session.told,
            paths: self.session.agent.paths.as_ref(),
            criteria: self.session.texts.run_brief.as_ref().map_or(&[], |run| &run.acceptance_criteria),
        }
    }

    fn compactor(&self) -> Compactor {
        let (agent, model) = (&self.session.agent, self.session.lineup.current());
        Compactor::new(agent, model.context_tokens(), model.reply_tokens(agent))
    }
}

/// `None` for an error that time will not mend.
fn waiting_out(CallError { failure, remedy }: &CallError) -> Option<Intent> {
    match *remedy {
        Remedy::Wait(asked) => Some(Intent::Wait(Outage::of_service(failure.clone(), asked))),
        Remedy::Retry => Some(Intent::Retry(failure.clone())),
        Remedy::Adapt(_) | Remedy::DropReasoning | Remedy::DropImages | Remedy::None => None,
    }
}
