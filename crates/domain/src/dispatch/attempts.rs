//! Handing a task to a worker, and taking it back.

use std::sync::Arc;

use crate::base::failure::FailureCode;
use crate::base::ids::{CallId, TaskId, WorkerId};
use crate::base::limits::MAX_CRASHES;
use crate::base::status::Status;
use crate::features::evolve::goals;
use crate::features::workflows::{clock, nodes};
use crate::features::{runs, sessions};
use crate::kernel::{budget, ledger, lifecycle, standing};
use crate::model::agent::executor::Executor;
use crate::model::agent::grants::Grants;
use crate::model::evolve::bank::{Case, Part};
use crate::model::evolve::swe_bench;
use crate::model::run::repo::Repo;
use crate::model::task::progress::WaitsFor;
use crate::model::task::{Task, TaskKind, WaitReason, Waiting};
use crate::model::tenant::ledger::Charge;
use crate::protocol::host::{Attempt, Job, Order};
use crate::protocol::report::Exit;
use crate::state::decision::Notice;
use crate::state::draft::{Draft, Ruled};

/// What a job needs, and what may have been removed since its task was filed.
struct Means {
    grants: Option<Grants>,
    repo: Option<Arc<Repo>>,
    executor: Option<Arc<Executor>>,
}

fn means_for(draft: &Draft, task: &Task) -> Ruled<Means> {
    let grants = task.assigned_to.as_ref().map(|_| draft.tenant_state.grants(task)).transpose()?;
    let repo = task.workspace.repo.as_ref().map(|name| draft.tenant_state.repo(name)).transpose()?;
    let executor = match &task.progress.outside {
        Some(outside) => draft.executors.find(outside.executor.as_str())?.map(|(_, it)| Arc::clone(it)),
        None => None,
    };
    Ok(Means { grants, repo, executor })
}

/// Every tenant waits while tasks are handed out, and a failure may be a large decision. So that is left to a timer.
pub fn start(draft: &mut Draft, id: TaskId, worker: Option<WorkerId>) -> Ruled {
    let task = draft.task(id)?;
    let Ok(Means { grants, repo, executor }) = means_for(draft, &task) else {
        draft.tenant_state.set_unstartable(&task);
        return Ok(());
    };
    let case = case_of(draft, &task).filter(|_| task.kind == TaskKind::CaseCheck);
    let trial = draft.tenant_state.trial_of(&task).cloned();
    let repo = match trial.as_ref().and_then(|trial| trial.image.as_ref()) {
        Some(image) => repo.map(|repo| Arc::new(swe_bench::in_image(&repo, image))),
        None => repo,
    };
    sessions::take_the_floor(draft, &task)?;
    runs::rounds::take_over_transcript(draft, &task)?;
    let number = task.progress.attempt + 1;
    draft.update(id, |task| {
        (task.progress.attempt, task.progress.answered, task.progress.worker) = (number, None, worker);
        task.progress.ticket_update.iter_mut().for_each(|update| update.is_stale = false);
        task.progress.slack_update.iter_mut().for_each(|update| update.is_stale = false);
    })?;
    lifecycle::transition(draft, id, Status::InProgress, None)?;
    let job = Job {
        attempt: Attempt { tenant: task.tenant_id, task: id, number },
        task: draft.task(id)?,
        tenant: draft.tenant_state.with_ranked_aliases(&draft.tariff),
        grants,
        node: nodes::start(draft, &*draft.task(id)?)?,
        policies: draft.tenant_state.policies().cloned().collect(),
        unmerged: task.progress.team.unmerged.iter().filter_map(|child| draft.task(*child).ok()).collect(),
        repo,
        executor,
        case,
        run: task.stage_of().and_then(|run| draft.task(run).ok()),
        prior: task.dependencies.iter().copied().chain(draft.tenant_state.children(id)).collect(),
        is_thrifty: trial.is_none() && budget::is_thrifty(draft),
        brief: draft.brief(id).ok(),
    };
    draft.notices.push(Notice::Order(Order::Start(Box::new(job))));
    Ok(())
}

/// It goes back into its line if what it lacked has come back meanwhile.
pub fn fail_unstartable(draft: &mut Draft, id: TaskId) -> Ruled {
    let task = draft.task(id)?;
    if let Err(missing) = means_for(draft, &task) {
        return lifecycle::fail(draft, id, FailureCode::Validation, missing);
    }
    draft.tenant_state.put_task(task);
    Ok(())
}

fn case_of(draft: &Draft, task: &Task) -> Option<Arc<Case>> {
    match task.progress.part.as_deref()? {
        Part::Trial { case, .. } => draft.tenant_state.case(case).ok(),
        Part::Case { ticket, .. } => Some(Arc::new(ticket.case.clone())),
        Part::Entry { case, .. } => {
            let siblings = draft.tenant_state.children(task.parent_id?).filter_map(|id| draft.task(id).ok());
            let mut its_check = siblings.filter(
                |it| matches!(it.progress.part.as_deref(), Some(Part::Case { place, .. }) if place == case),
            );
            case_of(draft, &*its_check.next()?)
        }
        Part::Proposer | Part::Search { .. } => None,
    }
}

/// A task's clock stands while its worker waits for a slot.
pub fn set_waiting(draft: &mut Draft, attempt: Attempt, is_waiting: bool) -> Ruled {
    let is_news = draft.task(attempt.task).is_ok_and(|task| {
        (task.status, task.progress.attempt) == (Status::InProgress, attempt.number)
            && task.progress.working_since.is_some() == is_waiting
    });
    let now = draft.now;
    if is_news {
        draft.update(attempt.task, |task| task.progress.set_clock(!is_waiting, now))
    } else {
        Ok(())
    }
}

/// Whatever a departed worker left open is closed on the safe side. Recovery says this of every
/// attempt whose worker is gone, so a crash takes the same path as an ordinary exit.
pub fn worker_left(draft: &mut Draft, attempt: Attempt, exit: &Exit, draining: bool) -> Ruled {
    let id = attempt.task;
    clock::skip_outage(
        draft,
        draft.task(id).ok().and_then(|task| task.run_id).filter(|_| *exit == Exit::Lost),
    )?;
    let abandoned = draft
        .task(id)
        .ok()
        .filter(|task| task.status == Status::InProgress && task.progress.attempt == attempt.number);
    let calls = draft.tenant_state.calls.range((id, CallId::MIN)..=(id, CallId::MAX)).map(|(_, call)| call);
    for call in calls.filter(|call| call.attempt == attempt.number).map(|call| call.id).collect::<Vec<_>>() {
        ledger::settle(draft, id, call, &Charge::Unknown)?;
    }
    draft.money_moved = true;
    abandoned.map_or(Ok(()), |task| interrupt(draft, &task, exit, draining))
}

/// Carrying on uses up no retry.
fn interrupt(draft: &mut Draft, task: &Task, exit: &Exit, draining: bool) -> Ruled {
    let (id, is_lost) = (task.id, *exit == Exit::Lost);
    let crashes = task.progress.crashes + u32::from(*exit != Exit::Left);
    // The time for which the server was down is not work.
    let stopped_at = if is_lost || *exit == Exit::Vanished { task.updated_at } else { draft.now };
    draft.update(id, |task| {
        task.progress.crashes = crashes;
        task.progress.stop_clock(stopped_at);
    })?;
    if crashes >= MAX_CRASHES {
        let cause = match exit {
            Exit::Crashed(cause) => cause,
            Exit::Vanished => "the worker was lost",
            _ => "the server went down",
        };
        let message =
            format!("its worker crashed {crashes} times in a row without finishing a step: {cause}");
        return lifecycle::fail(draft, id, FailureCode::Internal, message);
    }
    let waiting = standing::waiting(draft, WaitReason::Restart, standing::UNTIL_RESTART, false);
    lifecycle::transition(draft, id, Status::Interrupted, waiting)?;
    match draining || is_lost {
        true => lifecycle::park(draft, id, WaitsFor::Restart { by_hand: false }),
        false => lifecycle::place(draft, id),
    }
}

pub fn restart(draft: &mut Draft, by_hand: bool) -> Ruled {
    draft.money_moved = true;
    for task in draft.tenant_state.clone().live_tasks() {
        clock::skip_outage(draft, task.run_id)?;
        match task.progress.waits_for {
            Some(WaitsFor::Restart { .. }) if by_hand => {
                lifecycle::park(draft, task.id, WaitsFor::Restart { by_hand })?
            }
            Some(WaitsFor::Restart { .. }) => lifecycle::wake(draft, task.id)?,
            _ => {}
        }
    }
    // The stop file may have come or gone meanwhile.
    goals::refresh_work(draft)
}

/// Brings the next few queued tasks up to date with the labels that they need, and with the workers that there are.
pub fn review_queue(draft: &mut Draft) -> Ruled {
    let detail = |on: Option<&Waiting>| on.map(|on| on.detail.clone());
    let mut outdated = draft.tenant_state.next_to_review(draft.now);
    outdated.retain(|task| {
        detail(task.waiting_on.as_ref()) != detail(standing::lack_of_worker(draft, task).as_ref())
    });
    // Each go is short, but a long queue has hundreds of them.
    draft.count_as_visited(if outdated.is_empty() { 0 } else { draft.tenant_state.queue_length() })?;
    outdated.iter().try_for_each(|task| lifecycle::place(draft, task.id))
}
