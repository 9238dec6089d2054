//! How a ticket becomes a loop run, changes under one, or gets another go.

use std::collections::BTreeSet;

use super::{Outcome, Ruled, approvals, filing, lifecycle, publishing, stages, steering};
use crate::Refusal;
use crate::access::Principal;
use crate::approval::{Action, ApprovalKind, Risk};
use crate::decision::Draft;
use crate::event::Happening;
use crate::ids::TaskId;
use crate::input::{check_entries, check_text, head, untrusted};
use crate::limits::{MAX_COMMENT_BYTES, MAX_EXCERPT_BYTES, MAX_NAME_BYTES, MAX_TITLE_BYTES};
use crate::run::{Gate, INTERNAL_EXECUTOR, NewRun, Run, RunStatus, check_executor};
use crate::status::Status;
use crate::task::{Brief, Need, Task, TaskKind};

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
        update(draft, id, new, gates)?;
        return Ok(Outcome::Task { id, is_new: false });
    }

    filing::check_room(draft)?;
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
        asked_budget: new.budget_usd,
        branch: branch_name(&new.ticket.id, task.id),
        rework_rounds: 0,
        ticket_changed: false,
        lacks_go_ahead: false,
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
    if !ask_to_start(draft, id)? {
        stages::plan(draft, id)?;
    }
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

/// Holds the run and its stages at the `before-dev` gate, if it has that gate.
fn ask_to_start(draft: &mut Draft, id: TaskId) -> Ruled<bool> {
    let (run, brief) = (stages::run_of(draft, id)?, draft.brief(id)?);
    let Some(ticket) = brief.ticket.clone().filter(|_| run.gates.contains(&Gate::BeforeDev)) else {
        return Ok(false);
    };
    let summary = format!("Start work on {} #{}: {}", run.repo, ticket.id, ticket.title);
    let (ticket, acceptance_criteria) = (Box::new(ticket), brief.acceptance_criteria.clone());
    let action = Action::Start { gate: Gate::BeforeDev, repo: run.repo, ticket, acceptance_criteria };
    let approval = approvals::raise(draft, id, run.risk, &summary, action)?;
    stages::update_run(draft, id, |run| run.lacks_go_ahead = true)?;
    lifecycle::park(draft, id, Need::Approval(approval))?;
    lifecycle::refresh_subtree(draft, id)?;
    Ok(true)
}

/// What the approver said is guidance, so the agents get it as a comment.
pub fn start_approved(draft: &mut Draft, id: TaskId, comment: Option<&str>) -> Ruled {
    stages::update_run(draft, id, |run| run.lacks_go_ahead = false)?;
    comment.into_iter().try_for_each(|body| steering::comment(draft, id, body).map(drop))?;
    if draft.board.live_children(id).next().is_some() { Ok(()) } else { stages::plan(draft, id) }
}

/// A second post changes what it gives, but removes no gate and lowers no risk. New text voids what was approved.
fn update(draft: &mut Draft, id: TaskId, new: &NewRun, gates: BTreeSet<Gate>) -> Ruled {
    let (old, run) = (draft.brief(id)?, stages::run_of(draft, id)?);
    let mut brief = Brief { metadata: old.metadata.clone(), ..brief_of(new) };
    let is_same_text = brief == *old;
    brief.metadata = steering::merged(&old.metadata, &new.metadata)?;
    if brief != *old {
        draft.put_brief(id, brief);
    }
    if let Some(budget) = new.budget_usd.filter(|_| new.budget_usd != run.asked_budget) {
        steering::set_budget(draft, id, budget.microcents())?;
    }
    // A go-ahead, and a timeout that may give one, hold only for the risk that was asked about.
    let needs_go_ahead = match run.gates.contains(&Gate::BeforeDev) {
        true => new.risk > run.risk,
        false => gates.contains(&Gate::BeforeDev),
    };
    stages::update_run(draft, id, |run| {
        run.gates.extend(gates);
        run.risk = run.risk.max(new.risk);
        run.asked_budget = new.budget_usd.or(run.asked_budget);
        run.developer = new.agent_profile.clone().unwrap_or_else(|| run.developer.clone());
    })?;
    if !is_same_text {
        steering::note_requester(draft, id)?;
    }
    if is_same_text && !needs_go_ahead {
        return Ok(());
    }
    draft.update(id, |task| (task.title, task.version) = (new.ticket.title.clone(), task.version + 1))?;
    announce(draft, id, new)?;

    approvals::withdraw_all(draft, id, |approval| approval.kind != ApprovalKind::Budget)?;
    match run.status {
        RunStatus::HumanReview => stages::develop(draft, id, stages::TICKET_CHANGED.to_owned())?,
        _ => stages::update_run(draft, id, |run| run.ticket_changed = true)?,
    }
    ask_to_start(draft, id).map(drop)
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
    filing::check_revivable(draft, task)?;
    draft.settings().loop_engineering.permits(&run.repo)?;
    if let Some(other) = draft.board.live_run(&run.repo, &run.ticket_id) {
        return Err(Refusal::WrongState(format!("the ticket has a newer run, {other}")));
    }
    draft.update(id, |task| task.error = None)?;
    steering::note_requester(draft, id)?;
    stages::update_run(draft, id, |run| run.rework_rounds = 0)?;
    lifecycle::transition(draft, id, Status::Blocked, None)?;
    if let Some(body) = comment {
        check_text("comment", body, MAX_COMMENT_BYTES)?;
        steering::comment(draft, id, body)?;
    }

    let criteria = &draft.brief(id)?.acceptance_criteria;
    let is_accepted =
        !run.ticket_changed && run.review.is_some_and(|review| review.objection(criteria).is_none());
    if run.plan.is_none() {
        stages::plan(draft, id)?;
    } else if is_accepted && comment.is_none() && !run.lacks_go_ahead {
        // Only the push was in the way.
        publishing::seek_clearance(draft, id)?;
    } else {
        let error = task.error.as_ref().map(|error| untrusted("error", &error.message)).unwrap_or_default();
        stages::develop(draft, id, format!("The run had stopped, and a person revived it.\n{error}"))?;
    }
    if run.lacks_go_ahead {
        ask_to_start(draft, id)?;
    }
    Ok(())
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
