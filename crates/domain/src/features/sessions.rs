//! Chat sessions: opening one, and its turns.

use crate::base::access::Principal;
use crate::base::ids::TaskId;
use crate::base::input::{check_text, excerpt, head};
use crate::base::limits::{MAX_TITLE_BYTES, MAX_TURN_BYTES, MAX_TURNS};
use crate::base::names::ImageId;
use crate::base::refusal::Refusal;
use crate::base::status::Status;
use crate::kernel::filing;
use crate::kernel::lifecycle::{self, Ending};
use crate::model::task::progress::Progress;
use crate::model::task::session::NewSession;
use crate::model::task::{Brief, Task, TaskKind};
use crate::protocol::event::Happening;
use crate::protocol::report::Outcome;
use crate::state::draft::{Draft, Ruled};

const UNTITLED: &str = "New chat";
/// Of a turn's first line, as a title.
const HEADLINE_BYTES: usize = 100;

pub fn open(draft: &mut Draft, by: &Principal, new: &NewSession) -> Ruled<TaskId> {
    let agent = draft.tenant_state.agent("agent", &new.agent)?;
    new.title.iter().try_for_each(|title| check_text("title", title, MAX_TITLE_BYTES))?;
    new.repo.iter().try_for_each(|repo| draft.tenant_state.repo(repo).map(drop))?;
    if new.git_ref.is_some() && new.repo.is_none() {
        return Err(Refusal::invalid("git_ref", "needs a `repo`"));
    }
    let mut session =
        filing::blank(draft, TaskKind::Session, new.title.as_deref().unwrap_or(UNTITLED).to_owned());
    (session.session_id, session.assigned_to) = (Some(session.id), Some(new.agent.clone()));
    session.budget = Some(filing::budget_for(draft, by, new.budget_usd)?);
    (session.workspace.repo, session.workspace.git_ref) = (new.repo.clone(), new.git_ref.clone());
    session.progress.autonomy = new.autonomy;
    let brief = Brief { agent: Some(agent), metadata: new.metadata.clone(), ..Brief::default() };
    let id = filing::file(draft, session, brief)?;
    draft.emit(Some(id), Happening::SessionStarted { agent: new.agent.clone(), repo: new.repo.clone() });
    Ok(id)
}

pub fn find(draft: &Draft, id: TaskId) -> Ruled<std::sync::Arc<Task>> {
    draft.task(id).ok().filter(|task| task.kind == TaskKind::Session).ok_or(Refusal::NotFound("session"))
}

pub fn add_turn(draft: &mut Draft, id: TaskId, text: &str, images: &[ImageId]) -> Ruled<TaskId> {
    let session = find(draft, id)?;
    check_text("text", text, MAX_TURN_BYTES)?;
    if let Some(live) = draft.tenant_state.live_children(id).next() {
        return Err(Refusal::WrongState(format!(
            "the turn {} has not ended; wait for it, or cancel it",
            live.id
        )));
    }
    let number = session.progress.turns_filed + 1;
    if number > MAX_TURNS {
        return Err(Refusal::WrongState(format!("a session may have {MAX_TURNS} turns; start another")));
    }
    filing::check_revivable(draft, &session)?;
    session.assigned_to.iter().try_for_each(|agent| draft.tenant_state.agent("agent", agent).map(drop))?;

    let headline = head(text.trim().lines().next().unwrap_or_default(), HEADLINE_BYTES).to_owned();
    let mut turn = filing::blank(draft, TaskKind::Agent, headline.clone());
    (turn.parent_id, turn.session_id, turn.assigned_to) = (Some(id), Some(id), session.assigned_to.clone());
    (turn.priority, turn.limits, turn.workspace) =
        (session.priority, session.limits, session.workspace.clone());
    turn.progress.autonomy = session.progress.autonomy;
    draft.update(id, |session| {
        (session.result, session.error, session.progress.turns_filed) = (None, None, number);
        if number == 1 && session.title == UNTITLED {
            session.title = headline;
        }
    })?;
    let turn = filing::file(
        draft,
        turn,
        Brief { description: text.to_owned(), images: images.to_vec(), ..Brief::default() },
    )?;
    lifecycle::place(draft, id)?;
    draft.emit(Some(turn), Happening::TurnStarted { turn: number, text: excerpt(text) });
    Ok(turn)
}

/// Copies what one turn leaves to the next.
fn hand_on(from: &Task, to: &mut Task) {
    let Progress { transcript, messages, model, started_call, .. } = from.progress.clone();
    to.progress = Progress { transcript, messages, model, started_call, ..std::mem::take(&mut to.progress) };
    to.workspace = from.workspace.clone();
}

/// At its first attempt and not when it is filed, since a cancelled turn's worker may have had more to record.
pub fn take_the_floor(draft: &mut Draft, turn: &Task) -> Ruled {
    let Some(session) = turn.session_id.filter(|_| turn.progress.attempt == 0) else { return Ok(()) };
    let session = draft.task(session)?;
    draft.update(session.id, |session| session.progress.speaker = Some(turn.id))?;
    draft.update(turn.id, |turn| {
        hand_on(&session, turn);
        turn.progress.reopened_at = turn.progress.messages;
    })
}

/// Whether a later turn has taken over the transcript.
pub fn has_lost_the_floor(draft: &Draft, turn: &Task) -> bool {
    turn.session_id.is_some_and(|id| draft.task(id).is_ok_and(|it| it.progress.speaker != Some(turn.id)))
}

pub fn share_progress(draft: &mut Draft, turn: TaskId) -> Ruled {
    let turn = draft.task(turn)?;
    turn.session_id.map_or(Ok(()), |session| draft.update(session, |session| hand_on(&turn, session)))
}

/// However a turn has ended, its session can take another.
pub fn advance(draft: &mut Draft, session: TaskId, turn: &Task) -> Ruled {
    let outcome = Outcome { result: turn.result.clone().unwrap_or_default(), output: None };
    lifecycle::end(draft, session, Ending::Completed(outcome))
}

pub fn announce_end(draft: &mut Draft, session: TaskId, turn: &Task) {
    let number = draft.task(session).map_or(0, |session| session.progress.turns_filed);
    if turn.status == Status::Cancelled {
        draft.emit(Some(turn.id), Happening::SessionCancelled { turn: number });
    }
    let completed = Happening::TurnCompleted {
        turn: number,
        status: turn.status,
        error: turn.error.clone(),
        input_tokens: turn.input_tokens,
        output_tokens: turn.output_tokens,
        cost_microcents: turn.spend.spent,
    };
    draft.emit(Some(turn.id), completed);
}
