//! A backtest: a search, a check of each case, and then each contestant's run on each case and the check of that.

use std::sync::Arc;

use crate::base::access::Principal;
use crate::base::failure::{Failure, FailureCode};
use crate::base::ids::TaskId;
use crate::base::input::head;
use crate::base::limits::MAX_TITLE_BYTES;
use crate::base::refusal::Refusal;
use crate::base::status::Status;
use crate::features::executors;
use crate::features::runs::tickets;
use crate::kernel::filing;
use crate::kernel::lifecycle::{self, Ending};
use crate::model::agent::executor::INTERNAL;
use crate::model::evolve::backtest::{Backtest, NewBacktest, PastTicket};
use crate::model::evolve::bank::Part;
use crate::model::evolve::standings::Field;
use crate::model::run::triage::Handling;
use crate::model::run::{NewRun, Ticket, Trial};
use crate::model::task::{Brief, Priority, Task, TaskKind};
use crate::model::tenant::settings::OnExceed;
use crate::protocol::report::Outcome;
use crate::state::draft::{Draft, Ruled};

/// Few, so that a budget which runs out leaves few runs unfinished, and the tenant's other work is not crowded out.
const AT_ONCE: usize = 4;

pub fn start(draft: &mut Draft, by: &Principal, new: &NewBacktest) -> Ruled<TaskId> {
    new.check()?;
    filing::check_room(draft)?;
    for repo in new.repo.iter().chain(new.instances.iter().map(|instance| &instance.repo)) {
        draft.tenant_state.repo(repo)?;
    }
    for executor in &new.executors {
        if executors::choose(draft, executor.as_str())?.is_some() {
            executors::check_agent(draft, &Handling::default().developer())?;
        }
    }
    let subject = new.repo.as_ref().map_or("SWE-bench".to_owned(), ToString::to_string);
    let mut task = filing::blank(draft, TaskKind::Backtest, format!("Backtest on {subject}"));
    let per_run = draft.settings().budget.per_task_limit.microcents();
    (task.budget, task.priority) =
        (Some(filing::budget_for(draft, by, Some(new.budget_usd))?), Priority::Low);
    // The quote holds, whatever the tenant's `on_exceed` says.
    (task.workspace.repo, task.progress.on_exceed) = (new.repo.clone(), Some(OnExceed::Fail));
    task.progress.backtest = Some(Arc::new(Backtest { contestants: new.contestants(), per_run }));
    let id = filing::file(draft, task, Brief::default())?;
    if let Some(last) = new.last {
        let search = child(draft, id, TaskKind::CaseSearch, "Look for cases", Part::Search { last })?;
        filing::file(draft, search, Brief::default())?;
    }
    new.instances
        .iter()
        .enumerate()
        .try_for_each(|(place, instance)| check_case(draft, id, place, instance.ticket()))?;
    Ok(id)
}

fn adopt(backtest: &Task, task: &mut Task, part: Part) {
    (task.parent_id, task.progress.part) = (Some(backtest.id), Some(Box::new(part)));
    (task.created_by, task.priority) = (backtest.created_by.clone(), backtest.priority);
}

fn child(draft: &mut Draft, id: TaskId, kind: TaskKind, title: &str, part: Part) -> Ruled<Task> {
    let (backtest, mut task) =
        (draft.task(id)?, filing::blank(draft, kind, head(title, MAX_TITLE_BYTES).to_owned()));
    task.workspace.repo.clone_from(&backtest.workspace.repo);
    adopt(&backtest, &mut task, part);
    Ok(task)
}

fn check_case(draft: &mut Draft, id: TaskId, place: usize, ticket: PastTicket) -> Ruled {
    let (title, repo, base) =
        (format!("Check case {}: {}", ticket.id, ticket.title), ticket.case.repo.clone(), ticket.case.base());
    let mut task =
        child(draft, id, TaskKind::CaseCheck, &title, Part::Case { place, ticket: Arc::new(ticket) })?;
    (task.workspace.repo, task.workspace.sealed_at) = (Some(repo), base);
    filing::file(draft, task, Brief::default()).map(drop)
}

pub fn advance(draft: &mut Draft, id: TaskId, ended: &Task) -> Ruled {
    let backtest = draft.task(id)?;
    match (ended.progress.part.as_deref(), &ended.error) {
        _ if backtest.status.has_ended() => return Ok(()),
        (Some(Part::Search { .. }), _) if ended.status != Status::Completed => {
            return lifecycle::end(draft, id, ended.error.clone().map_or(Ending::Cancelled, Ending::Failed));
        }
        (Some(part @ Part::Entry { .. }), _) if ended.kind == TaskKind::LoopRun => {
            run_ended(draft, &backtest, ended, part)?
        }
        _ => {}
    }
    // A run that has ended and is yet to be heard of has a check to follow.
    if draft.ended.iter().any(|other| draft.task(*other).is_ok_and(|it| it.parent_id == Some(id))) {
        return Ok(());
    }
    match file_more(draft, &backtest) {
        // Its repository, an agent or an executor has gone.
        Err(refusal) => lifecycle::fail(draft, id, FailureCode::Validation, refusal),
        Ok(()) if draft.tenant_state.live_children(id).next().is_none() => conclude(draft, id),
        Ok(()) => Ok(()),
    }
}

fn run_ended(draft: &mut Draft, backtest: &Task, run: &Task, part: &Part) -> Ruled {
    let left = |task: &Task| task.budget.map(|limit| limit.0 - task.spend.used().0);
    if run.error.as_ref().is_some_and(|error| error.code == FailureCode::BudgetExceeded)
        && left(backtest) <= left(run)
    {
        return draft.update(run.id, |run| {
            if let Some(Part::Entry { is_cut_short, .. }) = run.progress.part.as_deref_mut() {
                *is_cut_short = true;
            }
        });
    }
    let Some(done) = run
        .run
        .as_deref()
        .filter(|it| run.status == Status::Completed && it.trial.iter().all(|it| it.image.is_none()))
    else {
        return Ok(());
    };
    let mut check =
        child(draft, backtest.id, TaskKind::CaseCheck, &format!("Judge: {}", run.title), part.clone())?;
    (check.workspace.start_at, check.workspace.sealed_at) =
        (done.verified_id().cloned(), run.workspace.sealed_at.clone());
    filing::file(draft, check, Brief::default()).map(drop)
}

fn children(draft: &Draft, id: TaskId) -> Vec<Arc<Task>> {
    draft.tenant_state.children(id).filter_map(|child| draft.task(child).ok()).collect()
}

fn is_out_of_money(field: &Field<'_>) -> bool {
    field
        .runs
        .values()
        .any(|run| matches!(run.progress.part.as_deref(), Some(Part::Entry { is_cut_short: true, .. })))
}

/// Cases are checked one by one, each in the environment of the one before. Runs go case by case, so that contestants stay level.
fn file_more(draft: &mut Draft, backtest: &Task) -> Ruled {
    let all = children(draft, backtest.id);
    let (field, terms) = (Field::of(all.iter().map(Arc::as_ref)), terms_of(backtest)?);
    if field.cases.values().any(|(_, check)| !check.status.has_ended()) || is_out_of_money(&field) {
        return Ok(());
    }
    if let Some(next) = field.found().and_then(|found| found.tickets.into_iter().nth(field.cases.len())) {
        return check_case(draft, backtest.id, field.cases.len(), next);
    }
    let entries = field.kept().flat_map(|(case, ticket, _)| {
        (0..terms.contestants.len()).map(move |contestant| (case, contestant, ticket))
    });
    let room = AT_ONCE.saturating_sub(draft.tenant_state.live_children(backtest.id).count());
    for (case, contestant, ticket) in
        entries.filter(|(case, contestant, _)| !field.runs.contains_key(&(*case, *contestant))).take(room)
    {
        enter(draft, backtest, (case, contestant), ticket)?;
    }
    Ok(())
}

fn terms_of(backtest: &Task) -> Ruled<&Backtest> {
    backtest.progress.backtest.as_deref().ok_or(Refusal::NotFound("backtest"))
}

fn enter(draft: &mut Draft, backtest: &Task, (case, contestant): (usize, usize), past: &PastTicket) -> Ruled {
    let terms = terms_of(backtest)?;
    let entrant = &terms.contestants[contestant];
    // The agents see it, so it names no commit. No real ticket has it.
    let id = format!("backtest-{}-{case}-{contestant}", backtest.id.0.as_u128() as u32);
    let body = past.case.brief.strip_prefix(&past.title).unwrap_or(&past.case.brief).trim();
    let ticket = Ticket {
        id,
        title: past.title.clone(),
        body: (!body.is_empty()).then(|| body.to_owned()),
        ..Ticket::default()
    };
    let executor = entrant
        .executor
        .as_ref()
        .map(ToString::to_string)
        .or(entrant.model.as_ref().map(|_| INTERNAL.to_owned()));
    let new = NewRun {
        executor,
        unattended: true,
        ..NewRun::of(past.case.repo.clone(), ticket, Handling::default())
    };
    tickets::start_trial(
        draft,
        &new,
        Trial { model: entrant.model.clone(), image: past.image.clone() },
        |run| {
            adopt(backtest, run, Part::Entry { case, contestant, is_cut_short: false });
            (run.budget, run.progress.on_exceed) = (Some(terms.per_run), Some(OnExceed::Fail));
            (run.workspace.start_at, run.workspace.sealed_at) = (past.case.base(), past.case.base());
        },
    )
}

fn conclude(draft: &mut Draft, id: TaskId) -> Ruled {
    let all = children(draft, id);
    let field = Field::of(all.iter().map(Arc::as_ref));
    let (kept, tried) = (field.kept().count(), field.cases.len());
    let ending = match () {
        () if kept == 0 => {
            let problem = format!("no case is left to measure on, of {tried} changes that came with tests");
            Ending::Failed(Failure::new(FailureCode::Validation, problem))
        }
        () if is_out_of_money(&field) => Ending::Failed(Failure::new(
            FailureCode::BudgetExceeded,
            "the budget ran out, so only the runs that had ended count",
        )),
        () => Ending::Completed(Outcome {
            result: format!("{kept} of {tried} cases were kept, and {} runs made.", field.runs.len()),
            output: None,
        }),
    };
    lifecycle::end(draft, id, ending)
}
