//! What follows when a job gives its result, and when a task has ended.

use crate::base::ids::TaskId;
use crate::base::input::untrusted;
use crate::base::status::Status;
use crate::features::evolve::{backtests, bank};
use crate::features::memory;
use crate::features::runs::{lessons, stages};
use crate::features::sessions;
use crate::features::teams::anomalies;
use crate::features::teams::{checklist, delegation, digest, reviews, trust};
use crate::features::workflows::{nodes, scheduler};
use crate::kernel::comments;
use crate::kernel::lifecycle::{self, Ending};
use crate::model::task::verdict::Verdict;
use crate::model::task::{Task, TaskKind};
use crate::protocol::report::Outcome;
use crate::state::draft::{Draft, Ruled};

/// A job has given its result. That ends the task unless its plan, its children or its reviewers are in the way.
pub fn finish(draft: &mut Draft, task: &Task, outcome: Outcome) -> Ruled<Verdict> {
    if let Some(verdict) = checklist::hold_back(draft, task)? {
        return Ok(verdict);
    }
    if draft.tenant_state.live_children(task.id).next().is_some() {
        delegation::wait_for_children(draft, task.id)?;
    } else if !task.progress.team.reviewers.is_empty() {
        reviews::begin(draft, task, outcome)?;
    } else if task.kind == TaskKind::Consolidation {
        let ending = memory::consolidation::apply(draft, task.id, &outcome)?;
        lifecycle::end(draft, task.id, ending)?;
    } else if task.progress.node.is_some() {
        lifecycle::end(draft, task.id, nodes::ending(outcome))?;
    } else {
        lifecycle::end(draft, task.id, Ending::Completed(outcome))?;
    }
    Ok(Verdict::Stop)
}

/// In the words of the feature that the task is a part of.
pub fn announce_end(draft: &mut Draft, task: &Task) {
    match (task.kind, &task.progress.node, task.session_id) {
        (TaskKind::WorkflowRun, ..) => scheduler::announce_end(draft, task),
        (_, Some(node), _) => nodes::announce_end(draft, task, node),
        (TaskKind::Agent, _, Some(session)) => sessions::announce_end(draft, session, task),
        _ => {}
    }
}

/// Tells dependents and parents of the tasks that have ended. This is the only scheduler.
pub fn follow(draft: &mut Draft) -> Ruled {
    while let Some(id) = draft.ended.pop_front() {
        let ended = draft.task(id)?;
        remember(draft, &ended)?;
        for dependent in draft.tenant_state.dependents(id).collect::<Vec<_>>() {
            if ended.status == Status::Completed {
                draft.update(dependent, |task| task.progress.blocked_by.retain(|other| *other != id))?;
                lifecycle::refresh(draft, dependent)?;
            } else {
                lifecycle::fail_for_dependency(draft, dependent, &ended)?;
            }
        }
        if let Some(parent) = ended.parent_id {
            match draft.task(parent)?.kind {
                TaskKind::LoopRun => stages::advance(draft, parent, &ended)?,
                TaskKind::WorkflowRun => scheduler::advance(draft, parent, &ended)?,
                TaskKind::Session => sessions::advance(draft, parent, &ended)?,
                TaskKind::Round => bank::rounds::advance(draft, parent, &ended)?,
                TaskKind::Backtest => backtests::advance(draft, parent, &ended)?,
                TaskKind::Agent if ended.progress.team.reviews_round.is_some() => {
                    reviews::advance(draft, parent, &ended)?
                }
                TaskKind::Agent => tell_parent(draft, parent, &ended)?,
                // These have no children.
                TaskKind::Verify
                | TaskKind::Publish
                | TaskKind::SpecCheck
                | TaskKind::Integrate
                | TaskKind::Sync
                | TaskKind::Merge
                | TaskKind::TicketUpdate
                | TaskKind::SlackUpdate
                | TaskKind::MergeWatch
                | TaskKind::Revert
                | TaskKind::Renewal
                | TaskKind::RepoCheck
                | TaskKind::Node
                | TaskKind::Digest
                | TaskKind::Proposal
                | TaskKind::CaseSearch
                | TaskKind::Consolidation
                | TaskKind::CaseCheck => {}
            }
            lifecycle::refresh(draft, parent)?;
        } else {
            // Its whole family now leaves memory, however long ago the others ended.
            draft.tenant_state.descent(id).skip(1).try_for_each(|_| draft.visit())?;
        }
    }
    Ok(())
}

/// What is kept of a task that has ended.
fn remember(draft: &mut Draft, task: &Task) -> Ruled {
    if draft.tenant_state.tenant.deleted_at.is_some() {
        return Ok(());
    }
    digest::add(draft, task);
    anomalies::count_ending(draft, task);
    if task.kind == TaskKind::LoopRun {
        lessons::leave(draft, task)?;
    }
    trust::count_ending(draft, task)
}

/// An agent that has not begun finds its children's results in its first message. One that has gets a comment.
fn tell_parent(draft: &mut Draft, id: TaskId, child: &Task) -> Ruled {
    let parent = draft.task(id)?;
    if parent.progress.messages == 0 || parent.status.has_ended() {
        return Ok(());
    }
    let start = child.workspace.copy_of.as_ref().and_then(|(_, files)| files.snapshot.as_ref());
    if child.progress.team.is_delegated
        && child.status == Status::Completed
        && child.workspace.files.snapshot.as_ref() != start
    {
        draft.update(id, |parent| parent.team_mut().unmerged.push(child.id))?;
    }
    let said = child
        .result
        .as_deref()
        .or(child.error.as_ref().map(|error| error.message.as_str()))
        .unwrap_or_default();
    let said = untrusted("agent", &format!("{}\n\n{said}", child.title));
    comments::add(draft, id, &format!("A child of this task, {}, is {}.\n{said}", child.id, child.status))
        .map(drop)
}
