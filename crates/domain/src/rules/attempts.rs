//! Handing a task to a worker, and taking it back.

use super::{Ruled, budget, lifecycle, stages};
use crate::Notice;
use crate::decision::Draft;
use crate::failure::FailureCode;
use crate::host::{Attempt, Exit, Job, Order};
use crate::ids::{CallId, TaskId};
use crate::ledger::Charge;
use crate::status::Status;
use crate::task::WaitReason;

pub fn start(draft: &mut Draft, id: TaskId) -> Ruled {
    let task = draft.task(id)?;
    let agent = task.assigned_to.as_ref().map(|name| draft.board.agent("assigned_to", name)).transpose();
    let repo = task.workspace.repo.as_ref().map(|name| draft.board.repo(name)).transpose();
    let (agent, repo) = match (agent, repo) {
        (Ok(agent), Ok(repo)) => (agent, repo),
        (Err(missing), _) | (_, Err(missing)) => {
            return lifecycle::fail(draft, id, FailureCode::Validation, missing);
        }
    };
    let number = task.progress.attempt + 1;
    draft.update(id, |task| (task.progress.attempt, task.progress.answered) = (number, None))?;
    lifecycle::transition(draft, id, Status::InProgress, None)?;
    stages::show_start(draft, &task)?;
    let job = Job {
        attempt: Attempt { tenant: task.tenant_id, task: id, number },
        task: draft.task(id)?,
        tenant: draft.board.tenant.clone(),
        agent,
        repo,
        run: task.run_id.and_then(|run| draft.task(run).ok()?.run.clone()),
        prior: task.dependencies.iter().copied().chain(draft.board.children(id)).collect(),
        brief: draft.brief(id).ok(),
    };
    draft.notices.push(Notice::Order(Order::Start(Box::new(job))));
    Ok(())
}

/// Whatever a departed worker left open is closed on the safe side. Recovery says this of every
/// attempt whose worker is gone, so a crash takes the same path as an ordinary exit.
pub fn worker_left(draft: &mut Draft, attempt: Attempt, exit: &Exit, draining: bool) -> Ruled {
    let id = attempt.task;
    let calls = draft.board.calls.range((id, CallId::MIN)..=(id, CallId::MAX)).map(|(_, call)| call);
    for call in calls.filter(|call| call.attempt == attempt.number).map(|call| call.id).collect::<Vec<_>>() {
        budget::settle(draft, id, call, Charge::Unknown)?;
    }
    draft.money_moved = true;

    let is_abandoned = |task: &crate::task::Task| {
        task.status == Status::InProgress && task.progress.attempt == attempt.number
    };
    if !draft.task(id).is_ok_and(|task| is_abandoned(&task)) {
        return Ok(());
    }
    if let Exit::Crashed(cause) = exit {
        return lifecycle::fail(draft, id, FailureCode::Internal, cause);
    }
    let waiting = lifecycle::waiting(draft, WaitReason::Restart, "its worker stopped inside a step", false);
    lifecycle::transition(draft, id, Status::Interrupted, waiting)?;
    if draining { Ok(()) } else { lifecycle::place(draft, id) }
}

pub fn restart(draft: &mut Draft) -> Ruled {
    let tasks = draft.board.tasks.clone();
    let stopped = tasks
        .values()
        .filter(|task| task.waiting_on.as_ref().is_some_and(|on| on.reason == WaitReason::Restart));
    stopped.into_iter().try_for_each(|task| lifecycle::place(draft, task.id))?;
    draft.money_moved = true;
    Ok(())
}

pub fn tick(draft: &mut Draft) -> Ruled {
    let due: Vec<_> = draft.board.timers().take_while(|(at, _)| *at <= draft.now).collect();
    due.into_iter().try_for_each(|(_, id)| lifecycle::wake(draft, id))
}
