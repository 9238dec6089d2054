//! How a ticket becomes a loop run, changes under one, or gets another go.

use super::{Outcome, Ruled, approvals, filing, lifecycle, stages, steering};
use crate::Refusal;
use crate::access::Principal;
use crate::approval::{ApprovalKind, Risk};
use crate::decision::Draft;
use crate::event::Happening;
use crate::ids::TaskId;
use crate::input::{check_entries, check_text, head};
use crate::limits::{MAX_COMMENT_BYTES, MAX_EXCERPT_BYTES, MAX_NAME_BYTES, MAX_TITLE_BYTES};
use crate::run::{Gate, INTERNAL_EXECUTOR, NewRun, Run, RunStatus, check_executor};
use crate::status::Status;
use crate::task::{Brief, Task, TaskKind};

pub fn submit(draft: &mut Draft, by: &Principal, new: &NewRun) -> Ruled<Outcome> {
    let rules = &draft.settings().loop_engineering;
    rules.permits(&new.repo)?;
    check_executor(new.executor.as_ref().unwrap_or(&rules.executor))?;
    let mut gates = &Gate::parse_all(&rules.human_gates)? | &Gate::parse_all(&new.human_gates)?;
    gates.extend((new.risk == Risk::High).then_some(Gate::BeforeDev));
    check_text("ticket.id", &new.ticket.id, MAX_NAME_BYTES)?;
    check_text("ticket.title", &new.ticket.title, MAX_TITLE_BYTES)?;
    check_entries("acceptance_criteria", &new.acceptance_criteria)?;
    new.acceptance_criteria
        .iter()
        .try_for_each(|text| check_text("acceptance_criteria", text, MAX_EXCERPT_BYTES))?;
    draft.board.repo(&new.repo)?;
    new.agents().iter().try_for_each(|agent| draft.board.agent("agent_profile", agent).map(drop))?;
    let [_, developer, _] = new.agents();
    let budget = filing::budget_for(draft, by, new.budget_usd)?;

    if let Some(id) = draft.board.live_run(&new.repo, &new.ticket.id) {
        update(draft, id, new)?;
        stages::update_run(draft, id, |run| run.gates.extend(gates))?;
        return Ok(Outcome::Task { id, is_new: false });
    }

    let mut task = filing::blank(draft, TaskKind::LoopRun, new.ticket.title.clone());
    task.run_id = Some(task.id);
    task.budget = Some(budget);
    task.workspace.repo = Some(new.repo.clone());
    task.run = Some(Box::new(Run {
        repo: new.repo.clone(),
        ticket_id: new.ticket.id.clone(),
        status: RunStatus::ReadyForDev,
        risk: new.risk,
        gates,
        developer: developer.clone(),
        branch: branch_name(&new.ticket.id, task.id),
        rework_rounds: 0,
        ticket_changed: false,
        plan: None,
        development: None,
        verified_by: None,
        verification: None,
        review: None,
        clearance: None,
    }));
    let id = filing::file(draft, task, Brief { metadata: new.metadata.clone(), ..brief_of(new) })?;
    announce(draft, id, new)?;
    draft.emit(Some(id), Happening::LoopExecutor { executor: INTERNAL_EXECUTOR, agent_profile: developer });
    stages::begin(draft, id)?;
    Ok(Outcome::Task { id, is_new: true })
}

fn brief_of(new: &NewRun) -> Brief {
    Brief {
        description: new.ticket.body.clone().unwrap_or_default(),
        ticket: Some(new.ticket.clone()),
        acceptance_criteria: new.acceptance_criteria.clone(),
        ..Brief::default()
    }
}

fn announce(draft: &mut Draft, id: TaskId, new: &NewRun) -> Ruled {
    let (ticket, run) = (&new.ticket, stages::run_of(draft, id)?);
    let (source, url) = (ticket.source.clone(), ticket.url.clone());
    draft.emit(Some(id), Happening::LoopSource { repo: run.repo, source, ticket_id: run.ticket_id, url });
    let (acceptance_criteria, human_gates) =
        (new.acceptance_criteria.clone(), run.gates.into_iter().collect());
    draft.emit(
        Some(id),
        Happening::LoopSpec { spec_level: new.spec_level, risk: run.risk, acceptance_criteria, human_gates },
    );
    Ok(())
}

/// An edit voids what was approved or reviewed against the old text.
fn update(draft: &mut Draft, id: TaskId, new: &NewRun) -> Ruled {
    let old = draft.brief(id)?;
    let brief = Brief { metadata: old.metadata.clone(), ..brief_of(new) };
    if brief == *old {
        return Ok(());
    }
    draft.put_brief(id, brief);
    draft.update(id, |task| (task.title, task.version) = (new.ticket.title.clone(), task.version + 1))?;
    announce(draft, id, new)?;

    let run = stages::run_of(draft, id)?;
    let is_at_gate = draft.board.pending_approvals(id).any(|approval| approval.kind != ApprovalKind::Budget);
    approvals::withdraw_all(draft, id, |approval| approval.kind != ApprovalKind::Budget)?;
    match (is_at_gate, run.status) {
        (true, RunStatus::ReadyForDev) => stages::begin(draft, id),
        (true, _) => stages::develop(draft, id, stages::TICKET_CHANGED.to_owned()),
        (false, _) => stages::update_run(draft, id, |run| run.ticket_changed = true),
    }
}

/// Revives a blocked run on its branch, with a fresh allowance of rounds.
pub fn retry(draft: &mut Draft, task: &Task, comment: Option<&str>) -> Ruled {
    let (id, run) = (task.id, stages::run_of(draft, task.id)?);
    if run.status != RunStatus::Blocked {
        return Err(Refusal::WrongState(format!(
            "the run is {}; only a blocked one can be retried",
            <&str>::from(run.status)
        )));
    }
    draft.settings().loop_engineering.permits(&run.repo)?;
    if let Some(other) = draft.board.live_run(&run.repo, &run.ticket_id) {
        return Err(Refusal::WrongState(format!("the ticket has a newer run, {other}")));
    }
    draft.update(id, |task| task.error = None)?;
    stages::update_run(draft, id, |run| run.rework_rounds = 0)?;
    lifecycle::transition(draft, id, Status::Blocked, None)?;
    if let Some(body) = comment {
        check_text("comment", body, MAX_COMMENT_BYTES)?;
        steering::comment(draft, id, body)?;
    }

    let is_accepted = run.review.is_some_and(|review| {
        draft.brief(id).is_ok_and(|brief| review.objection(&brief.acceptance_criteria).is_none())
    });
    match &task.error {
        _ if run.plan.is_none() => stages::plan(draft, id),
        // Only the push was in the way.
        _ if is_accepted && comment.is_none() => stages::seek_clearance(draft, id),
        Some(error) => {
            stages::develop(draft, id, format!("The run had stopped, and a person revived it. {error}"))
        }
        None => stages::develop(draft, id, String::new()),
    }
}

/// The same for every attempt to publish, so that a push which is repeated finds its own branch.
fn branch_name(ticket: &str, run: TaskId) -> String {
    let words: Vec<&str> =
        ticket.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    // The id's random bits: its first are the time, and its last count the ids of one decision.
    let unique = (run.0.as_u128() >> 16) as u32;
    let ticket = if words.is_empty() { "ticket".to_owned() } else { words.join("-") };
    format!("taskyard/{}-{unique:08x}", head(&ticket, 40))
}
