//! An outside agent does the work, in the sandbox. Its only way to a model is our proxy, so each of its
//! model calls is a step here: recorded, held and settled like one of our own.

mod acp;
mod briefing;
mod launch;
mod process;
mod proxy;
mod steps;

use std::time::Duration;

use domain::base::failure::{Failure, FailureCode};
use domain::base::limits::MAX_CORRECTIONS;
use domain::base::limits::MAX_TIMEOUT_SECONDS;
use domain::model::agent::executor::{Executor, Request};
use domain::model::agent::transcript::{Message, Source};
use domain::model::task::verdict::{Ruling, Verdict};
use domain::protocol::report::Intent;
use domain::protocol::report::Outage;
use llm::{CallError, Remedy};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use self::proxy::Proxy;
use crate::ending::{self, Ending};
use crate::session::Session;
use crate::{Equipment, Halt, Link};

/// They are attended to one at a time.
const WAITING_REQUESTS: usize = 4;
/// For an agent to take in that it has been refused, and to leave by itself.
const GRACE: Duration = Duration::from_secs(2);

/// What a running agent wants of us.
enum AgentRequest {
    Ask(proxy::Call),
    Permit(Request, oneshot::Sender<bool>),
    Note(acp::Step),
}

/// Why an agent's process is over.
enum Parting {
    Ended(Ending),
    /// It starts again, with the comments in its brief.
    Comments,
    Dismissed,
}

struct Escort<'a, 'job> {
    session: Session<'a, 'job>,
    executor: &'job Executor,
    /// Whether the proxy has seen a tool call. What the agent says of its calls then adds nothing.
    sees_calls: bool,
    /// Of its latest request, which is the cause if it then gives up.
    setback: Option<Halt>,
    counted: Option<llm::Counted>,
    /// The notices that its running process has been given. It does not know of them, so each request gets them again.
    asides: Vec<llm::Aside>,
}

/// Works on an `agent` task until it ends or the engine takes it back.
pub async fn run<'job>(
    link: &mut Link<'job>,
    equipment: &Equipment,
    executor: &'job Executor,
) -> Result<(), Halt> {
    let session = Session::resume(link, equipment).await?;
    let (mut escort, mut corrections) = (
        Escort { session, executor, sees_calls: false, setback: None, counted: None, asides: Vec::new() },
        0,
    );
    loop {
        let outcome = match escort.accompany().await? {
            Parting::Dismissed => return Ok(()),
            Parting::Comments => None,
            Parting::Ended(Ending::Done(outcome)) => Some(Ok(outcome)),
            Parting::Ended(Ending::Mendable { advice, .. }) if corrections < MAX_CORRECTIONS => {
                corrections += 1;
                escort.session.add(Message::told(Source::Correction, advice));
                continue;
            }
            Parting::Ended(Ending::Mendable { failure, .. } | Ending::Failed(failure)) => Some(Err(failure)),
            Parting::Ended(Ending::NotYet) => Some(Err(failed("it left without a result"))),
        };
        if let Some(outcome) = outcome
            && escort.session.link.report(Intent::Finish(outcome)).await? != Verdict::Comments
        {
            return Ok(());
        }
        escort.session.read_comments().await?;
    }
}

fn halt_for(CallError { failure, remedy }: CallError) -> Halt {
    match remedy {
        Remedy::Wait(asked) => Outage::of_service(failure, asked).into(),
        _ => failure.into(),
    }
}

fn failed(problem: impl std::fmt::Display) -> Failure {
    Failure::new(FailureCode::ToolFailed, format!("the executor failed: {problem}"))
}

impl Escort<'_, '_> {
    /// Starts the agent, and serves it for as long as it lives.
    async fn accompany(&mut self) -> Result<Parting, Halt> {
        self.session.lineup.current().resting().map(halt_for).map_or(Ok(()), Err)?;
        self.close_calls(&[]);
        self.session.catch_up().await?;
        self.session.add_prompt_if_lacking(&[]);
        self.session.give_notices();
        self.asides.clear();
        let (requests, mut inbox) = mpsc::channel(WAITING_REQUESTS);
        let proxy =
            Proxy::open(requests.clone(), &self.session.lineup.current().name.model).map_err(failed)?;
        let mut spec = launch::spec(self.executor, &self.session, &proxy).await?;
        let _downloads =
            self.session.workspace.connect(&mut spec, self.session.link.agents_network()).await?;

        let Session { link, workspace, transcript, .. } = &mut self.session;
        let _slot = link.slot(workspace.executor_slots()).await?;
        match link.report(Intent::Permit(Request::Start(self.executor.command.clone()))).await? {
            Verdict::Call(rulings) if rulings == [Ruling::Run] => {}
            Verdict::Call(_) => {
                return Err(
                    Failure::new(FailureCode::Rejected, "the executor's start was not approved").into()
                );
            }
            _ => return Ok(Parting::Dismissed),
        }
        let (brief, stop) = (briefing::brief(&transcript.0, &link.job.task), link.stop.child_token());
        // The engine keeps the task's time, which leaves out its waits.
        let time = Duration::from_secs(MAX_TIMEOUT_SECONDS.into());
        let acp = self.executor.can_ask().then_some(requests);
        let mut work = process::start(workspace.sandbox(), &spec, brief, acp, time, stop.clone())?;

        let parting = loop {
            tokio::select! {
                biased;
                Some(request) = inbox.recv() => {
                    if let Some(parting) = self.attend(request).await.transpose() {
                        break parting;
                    }
                }
                said = &mut work => return self.conclude(said.map_err(failed).flatten()).await,
            }
        };
        // From here on the proxy refuses everything.
        drop(inbox);
        if timeout(GRACE, &mut work).await.is_err() {
            stop.cancel();
            _ = work.await;
        }
        // What it did after its last recorded step does not count.
        self.session.workspace.restore(None, false).await?;
        parting
    }

    /// `None` lets it go on.
    async fn attend(&mut self, request: AgentRequest) -> Result<Option<Parting>, Halt> {
        if let Some(breach) = self.save().await? {
            return Ok(Some(Parting::Ended(breach)));
        }
        let verdict = match request {
            AgentRequest::Ask(call) => self.relay(call).await?,
            AgentRequest::Note(step) => self.note(step).await?,
            AgentRequest::Permit(request, answer) => self.permit(request, answer).await?,
        };
        Ok(match verdict {
            Verdict::Proceed => None,
            Verdict::Comments => Some(Parting::Comments),
            _ => Some(Parting::Dismissed),
        })
    }

    async fn conclude(&mut self, said: Result<String, Failure>) -> Result<Parting, Halt> {
        if let Some(breach) = self.save().await? {
            return Ok(Parting::Ended(breach));
        }
        self.close_calls(&[]);
        let said = said.map_err(|failure| self.setback.take().unwrap_or(failure.into()))?;
        self.record_result(&said).await?;
        let (session, task) = (&self.session, self.session.link.job.task.id);
        Ok(Parting::Ended(
            session
                .transcript
                .turn()
                .map_or(Ending::NotYet, |turn| ending::judge(&turn, task, session.wanted())),
        ))
    }
}
