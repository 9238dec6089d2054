//! How a ticket becomes a loop run, changes under one, or gets another go.

use crate::base::failure::FailureCode;
use crate::model::run::course::Course;
use std::collections::BTreeSet;

use super::{admission, handover, questions, run_of, update_run};
use crate::base::access::Principal;
use crate::base::ids::TaskId;
use crate::base::input::{check_entries, check_text, head, untrusted};
use crate::base::limits::MAX_REMARKS;
use crate::base::limits::{
    MAX_BODY_BYTES, MAX_COMMENT_BYTES, MAX_EXCERPT_BYTES, MAX_NAME_BYTES, MAX_TITLE_BYTES,
};
use crate::base::names::Name;
use crate::base::refusal::Refusal;
use crate::base::status::Status;
use crate::features::executors;
use crate::kernel::{comments, editing, filing, lifecycle, steering};
use crate::model::agent::executor::INTERNAL;
use crate::model::run::plan::ShareState;
use crate::model::run::tracking::Tracked;
use crate::model::run::triage::Handling;
use crate::model::run::{Admission, Gate, NewRun, Run, RunStatus, Ticket, Trial, Work};
use crate::model::task::{Brief, Task, TaskKind};
use crate::protocol::event::Happening;
use crate::state::draft::{Draft, Ruled};

/// Returns the ticket's run, and whether that is new.
pub fn submit(draft: &mut Draft, by: &Principal, new: &NewRun) -> Ruled<(TaskId, bool)> {
    let handling = new.handling()?;
    if let Some(id) = draft.tenant_state.live_run(&new.repo, &new.ticket.id) {
        check(draft, new, &handling)?;
        filing::budget_for(draft, by, new.budget_usd)?;
        if new.pull.is_some() {
            return Ok((id, false));
        }
        // Those are downloaded with the source's token.
        if !new.ticket.attachments.is_empty()
            && run_of(draft, id)?.tracked.is_some_and(|it| it.source.is_some())
        {
            return Err(Refusal::invalid(
                "ticket.attachments",
                "the ticket's live run has them from its source",
            ));
        }
        return update(draft, id, new, &handling).map(|_| (id, false));
    }
    let forge =
        draft.tenant_state.repo(&new.repo).ok().and_then(|repo| Some(repo.forge.as_ref()?.kind.to_string()));
    let is_its_issue = forge.is_some()
        && forge == new.ticket.source
        && (new.ticket.id.parse::<u64>().is_ok() || new.pull.is_some());
    let tracked = is_its_issue.then(|| Tracked { handle: new.ticket.id.clone(), ..Tracked::default() });
    start(draft, by, new, &handling, tracked).map(|id| (id, true))
}

pub fn check(draft: &Draft, new: &NewRun, handling: &Handling) -> Ruled {
    draft.settings().loop_engineering.permits(&new.repo)?;
    check_work(draft, new, handling)
}

/// All but whether the tenant lets runs publish to the repository.
fn check_work(draft: &Draft, new: &NewRun, handling: &Handling) -> Ruled {
    if executor_of(draft, new)?.is_some() {
        executors::check_agent(draft, &handling.developer())?;
    }
    Gate::parse_all(&handling.human_gates)?;
    check_ticket(&new.ticket)?;
    check_entries("acceptance_criteria", &new.acceptance_criteria)?;
    new.acceptance_criteria
        .iter()
        .try_for_each(|text| check_text("acceptance_criteria", text, MAX_EXCERPT_BYTES))?;
    draft.tenant_state.repo(&new.repo)?;
    handling.agents().iter().try_for_each(|agent| draft.tenant_state.agent("agent_profile", agent).map(drop))
}

fn executor_of(draft: &Draft, new: &NewRun) -> Ruled<Option<Name>> {
    executors::choose(draft, new.executor.as_ref().unwrap_or(&draft.settings().loop_engineering.executor))
}

fn check_ticket(ticket: &Ticket) -> Ruled {
    check_text("ticket.id", &ticket.id, MAX_NAME_BYTES)?;
    check_text("ticket.title", &ticket.title, MAX_TITLE_BYTES)?;
    check_entries("ticket.labels", &ticket.labels)?;
    check_entries("ticket.attachments", &ticket.attachments)?;
    if ticket.comments.len() > MAX_REMARKS {
        return Err(Refusal::invalid(
            "ticket.comments",
            format!("may have {MAX_REMARKS} entries; send the latest"),
        ));
    }
    // Comments that come one at a time may add up to no more than one request could hold.
    if ticket.texts().map(str::len).sum::<usize>() > MAX_BODY_BYTES {
        return Err(Refusal::invalid(
            "ticket",
            format!("is longer than {MAX_BODY_BYTES} bytes with its comments"),
        ));
    }
    Ok(())
}

fn gates_for(draft: &Draft, handling: &Handling) -> Ruled<BTreeSet<Gate>> {
    Ok(&Gate::parse_all(&draft.settings().loop_engineering.human_gates)?
        | &Gate::parse_all(&handling.human_gates)?)
}

pub fn start(
    draft: &mut Draft,
    by: &Principal,
    new: &NewRun,
    handling: &Handling,
    tracked: Option<Tracked>,
) -> Ruled<TaskId> {
    check(draft, new, handling)?;
    filing::check_room(draft)?;
    let mut task = blank(draft, new, handling, tracked)?;
    task.budget = Some(filing::budget_for(draft, by, new.budget_usd)?);
    new.pull.iter().try_for_each(|own| handover::take(draft, &mut task, own))?;
    let id = file(draft, task, new)?;
    admission::admit(draft, id).map(|()| id)
}

/// A backtest's run, which `place` makes a part of that.
pub fn start_trial(draft: &mut Draft, new: &NewRun, trial: Trial, place: impl FnOnce(&mut Task)) -> Ruled {
    let handling = new.handling()?;
    check_work(draft, new, &handling)?;
    let mut task = blank(draft, new, &handling, None)?;
    task.run.iter_mut().for_each(|run| run.trial = Some(trial.clone()));
    place(&mut task);
    let id = file(draft, task, new)?;
    super::stages::carry_on(draft, id)
}

fn blank(draft: &mut Draft, new: &NewRun, handling: &Handling, tracked: Option<Tracked>) -> Ruled<Task> {
    let mut task = filing::blank(draft, TaskKind::LoopRun, new.ticket.title.clone());
    task.run_id = Some(task.id);
    task.workspace.repo = Some(new.repo.clone());
    task.run = Some(Box::new(Run {
        repo: new.repo.clone(),
        ticket_id: new.ticket.id.clone(),
        branch: branch_name(&new.ticket.id, task.id),
        developer: handling.developer(),
        executor: executor_of(draft, new)?,
        is_evolving: false,
        is_unattended: new.unattended,
        trial: None,
        handed_over: None,
        status: RunStatus::Inbox,
        asked_budget: new.budget_usd,
        tracked,
        admission: Admission {
            risk: handling.risk.unwrap_or_default(),
            spec_level: handling.spec_level.unwrap_or_default(),
            has_own_criteria: !new.acceptance_criteria.is_empty(),
            gates: gates_for(draft, handling)?,
            ..Admission::default()
        },
        work: Work::default(),
        pull: None,
        course: Course::default(),
    }));
    Ok(task)
}

fn file(draft: &mut Draft, task: Task, new: &NewRun) -> Ruled<TaskId> {
    let brief = Brief {
        description: new.ticket.body.clone().unwrap_or_default(),
        images: new.images.clone(),
        ticket: Some(new.ticket.clone()),
        acceptance_criteria: new.acceptance_criteria.clone(),
        metadata: new.metadata.clone(),
        ..Brief::default()
    };
    let id = filing::file(draft, task, brief)?;
    announce(draft, id, new);
    admission::assess_and_announce(draft, id)?;
    let Run { executor, developer, .. } = run_of(draft, id)?;
    draft.emit(
        Some(id),
        Happening::LoopExecutor {
            executor: executor.map_or(INTERNAL.to_owned(), |name| name.to_string()),
            agent_profile: developer,
        },
    );
    Ok(id)
}

fn announce(draft: &mut Draft, id: TaskId, NewRun { repo, ticket, .. }: &NewRun) {
    let (source, ticket_id, url) = (ticket.source.clone(), ticket.id.clone(), ticket.url.clone());
    draft.emit(Some(id), Happening::LoopSource { repo: repo.clone(), source, ticket_id, url });
}

/// Changes what `new` gives, but removes no gate and lowers no risk. New text voids what was approved.
/// Returns whether the ticket or its handling has changed.
pub fn update(draft: &mut Draft, id: TaskId, new: &NewRun, handling: &Handling) -> Ruled<bool> {
    check_ticket(&new.ticket)?;
    handling
        .agent_profile
        .iter()
        .try_for_each(|agent| draft.tenant_state.agent("agent_profile", agent).map(drop))?;
    let (old, before) = (draft.brief(id)?, run_of(draft, id)?);
    if before.admission.is_admitted && new.spec_level > Some(before.admission.spec_level) {
        return Err(Refusal::WrongState(
            "`spec_level`: work has begun; cancel the run and post it again".to_owned(),
        ));
    }
    let has_own_criteria = !new.acceptance_criteria.is_empty();
    let brief = Brief {
        description: new.ticket.body.clone().unwrap_or_default(),
        ticket: Some(new.ticket.clone()),
        acceptance_criteria: if has_own_criteria {
            &new.acceptance_criteria
        } else {
            &old.acceptance_criteria
        }
        .clone(),
        images: if new.images.is_empty() { &old.images } else { &new.images }.clone(),
        metadata: editing::merged(&old.metadata, &new.metadata)?,
        ..Brief::default()
    };
    let is_edited = brief.acceptance_criteria != old.acceptance_criteria
        || brief.images != old.images
        || !old.ticket.as_ref().is_some_and(|old| old.reads_like(&new.ticket));
    let is_relabelled = brief.ticket != old.ticket;
    if brief != *old {
        draft.edit_brief(id, brief)?;
    }
    if let Some(budget) = new.budget_usd.filter(|_| new.budget_usd != before.asked_budget) {
        editing::set_budget(draft, id, budget.microcents())?;
    }

    let (gates, areas) = (
        gates_for(draft, handling)?,
        draft.settings().loop_engineering.dangerous_areas.of_ticket(&new.ticket),
    );
    let mut run = before.clone();
    run.asked_budget = new.budget_usd.or(run.asked_budget);
    run.is_unattended |= new.unattended;
    run.developer = handling.agent_profile.clone().unwrap_or(run.developer);
    let terms = &mut run.admission;
    terms.has_own_criteria |= has_own_criteria;
    terms.gates.extend(gates);
    admission::escalate(terms, handling.risk.unwrap_or_default(), areas);
    if !terms.is_admitted {
        terms.spec_level = terms.spec_level.max(handling.spec_level.unwrap_or_default());
    }
    let must_ask_again = is_edited || admission::asks_more(terms, &before.admission);
    let has_changed = is_relabelled || is_edited || run != before;
    if is_edited {
        admission::void(&mut run);
        draft.update(id, |task| (task.title, task.version) = (new.ticket.title.clone(), task.version + 1))?;
        steering::note_requester(draft, id)?;
        announce(draft, id, new);
        questions::ticket_edited(draft, id, &new.ticket)?;
    }
    if run != before {
        update_run(draft, id, |stored| *stored = run)?;
    }
    if must_ask_again {
        admission::assess_and_announce(draft, id)?;
        admission::admit(draft, id)?;
    }
    Ok(has_changed)
}

/// Makes a comment part of the ticket, in place of the one at `place` if that is given. Returns its place.
pub fn add_comment(draft: &mut Draft, id: TaskId, place: Option<usize>, body: &str) -> Ruled<usize> {
    let mut ticket = draft.brief(id)?.ticket.clone().unwrap_or_default();
    let place = place.filter(|place| *place < ticket.comments.len()).unwrap_or(ticket.comments.len());
    ticket.comments.resize(ticket.comments.len().max(place + 1), String::new());
    body.clone_into(&mut ticket.comments[place]);
    let new = NewRun::of(run_of(draft, id)?.repo, ticket, Handling::default());
    update(draft, id, &new, &Handling::default()).map(|_| place)
}

/// Revives a run that is blocked, or that ended without a change, on its branch and with a fresh allowance of rounds.
pub fn retry(draft: &mut Draft, task: &Task, comment: Option<&str>) -> Ruled {
    let (id, run) = (task.id, run_of(draft, task.id)?);
    let had_no_change = task.error.as_ref().is_some_and(|error| error.code == FailureCode::NoChange);
    if run.status != RunStatus::Blocked && !had_no_change {
        return Err(Refusal::WrongState(format!(
            "the run is {}; only a blocked one can be retried, or one that an agent ended without a change",
            run.status
        )));
    }
    filing::check_revivable(draft, task)?;
    draft.settings().loop_engineering.permits(&run.repo)?;
    if let Some(other) = draft.tenant_state.live_run(&run.repo, &run.ticket_id) {
        return Err(Refusal::WrongState(format!("the ticket has a newer run, {other}")));
    }
    draft.update(id, |task| task.error = None)?;
    steering::note_requester(draft, id)?;
    lifecycle::transition(draft, id, Status::Blocked, None)?;
    if had_no_change {
        let by = &draft.actor.name;
        let note = format!("{by} has retried the run, and so wants the ticket worked on all the same.");
        comments::add_as_server(draft, id, &note)?;
    }
    if let Some(body) = comment {
        check_text("comment", body, MAX_COMMENT_BYTES)?;
        comments::add(draft, id, body)?;
    }

    let error = task.error.as_ref().map(|error| untrusted("error", &error.message)).unwrap_or_default();
    update_run(draft, id, |Run { work, pull, .. }| {
        (work.rework_rounds, work.doubts_base) = (0, true);
        work.red_on_base.clear();
        work.answering.iter_mut().for_each(|it| (it.waited_for, it.may_merge) = (None, false));
        pull.iter_mut().for_each(|pull| {
            (pull.repairs, pull.faults, pull.checked_base, pull.merge_refused) = (0, 0, None, None)
        });
        for share in &mut work.shares {
            share.conflicts = 0;
            share.state = match share.state {
                ShareState::Working => ShareState::Waiting,
                ShareState::Integrating => ShareState::Worked,
                ShareState::Resolving(finder) => ShareState::Conflicted(finder),
                state => state,
            };
        }
        // Otherwise only publishing was in the way, or the work is still with the planner or the subtasks.
        let is_developing = (work.plan.is_some() || work.development.is_some())
            && !work.is_plan_open
            && work.shares.iter().all(|it| it.state == ShareState::Merged);
        if is_developing && (comment.is_some() || !work.is_accepted) {
            work.feedback = Some(format!("The run had stopped, and a person revived it.\n{error}"));
        }
    })?;
    admission::admit(draft, id)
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
