//! A task's way through `in_review`. Each review is a child, which starts from a copy of the task's files.

use std::collections::BTreeSet;

use serde::Deserialize;

use crate::base::failure::{Failure, FailureCode};
use crate::base::ids::TaskId;
use crate::base::input::{head, untrusted, without_nul};
use crate::base::limits::{MAX_REVIEWERS, MAX_REWORK_ROUNDS, MAX_TITLE_BYTES};
use crate::base::names::Name;
use crate::base::refusal::Refusal;
use crate::base::status::Status;
use crate::kernel::lifecycle::{self, Ending};
use crate::kernel::{comments, filing};
use crate::model::run::verification::Review;
use crate::model::task::{Brief, Task, TaskKind};
use crate::protocol::event::Happening;
use crate::protocol::report::Outcome;
use crate::state::draft::{Draft, Ruled};

pub fn name_reviewers(draft: &Draft, task: &mut Task, reviewers: &[Name]) -> Ruled {
    if reviewers.len() > MAX_REVIEWERS {
        return Err(Refusal::invalid("reviewers", format!("may name {MAX_REVIEWERS} agents")));
    }
    for reviewer in BTreeSet::from_iter(reviewers) {
        draft.tenant_state.agent("reviewers", reviewer)?;
        if task.was_worked_on_by(reviewer) {
            return Err(own_work("reviewers", reviewer));
        }
        task.team_mut().reviewers.push(reviewer.clone());
    }
    Ok(())
}

/// Refuses an agent that is to review this task or one above it, or whose work this task reviews.
pub fn check_assignee(draft: &Draft, task: &Task, agent: &Name) -> Ruled {
    let above = || task.parent_id.into_iter().flat_map(|parent| draft.tenant_state.lineage(parent));
    let is_refused = match task.progress.team.reviews_round.and(task.parent_id) {
        Some(reviewed) => {
            let work = draft.subtree(reviewed)?.into_iter().filter_map(|id| draft.task(id).ok());
            work.filter(|it| it.progress.team.reviews_round.is_none()).any(|it| it.was_worked_on_by(agent))
        }
        None => above().map(|it| &**it).chain([task]).any(|it| it.progress.team.reviewers.contains(agent)),
    };
    if is_refused { Err(own_work("assigned_to", agent)) } else { Ok(()) }
}

fn own_work(field: &str, agent: &Name) -> Refusal {
    Refusal::invalid(field, format!("`{agent}` would review its own work"))
}

pub fn begin(draft: &mut Draft, task: &Task, Outcome { result, output }: Outcome) -> Ruled {
    let (asked, team) = (draft.brief(task.id)?, &task.progress.team);
    let description = format!(
        "Review another agent's work on the task below, and end with `submit_review`. Your workspace is a copy of its files.\n\n\
         ## The task: {}\n\n{}\n\n## Its result\n\n{}",
        task.title,
        asked.description,
        untrusted("agent", &without_nul(&result)),
    );
    // A reopening starts the count of rounds again, but never that of attempts.
    let round = task.progress.attempt;
    draft.update(task.id, |task| {
        (task.result, task.output) = (Some(without_nul(&result)), output);
        task.team_mut().works_beside_children = false;
    })?;
    for reviewer in &team.reviewers {
        let title = head(&format!("Review: {}", task.title), MAX_TITLE_BYTES).to_owned();
        let mut review = filing::blank(draft, TaskKind::Agent, title);
        (review.parent_id, review.assigned_to) = (Some(task.id), Some(reviewer.clone()));
        (review.created_by, review.priority, review.limits) =
            (task.created_by.clone(), task.priority, task.limits);
        (review.workspace, review.team_mut().reviews_round) =
            (task.workspace.copy(review.workspace.id), Some(round));
        filing::file(
            draft,
            review,
            Brief { description: description.clone(), input: asked.input.clone(), ..Brief::default() },
        )?;
    }
    lifecycle::place(draft, task.id)
}

/// One of the task's reviews has ended. They must all approve.
pub fn advance(draft: &mut Draft, id: TaskId, ended: &Task) -> Ruled {
    let task = draft.task(id)?;
    if task.status.has_ended() {
        return Ok(());
    }
    let Ok(review) = Review::deserialize(ended.output_or_null()) else {
        let code = ended.error.as_ref().map_or(FailureCode::Rejected, |error| error.code);
        // A reviewer's failings must not count against the author.
        let code = if code.is_the_agents() { FailureCode::DependencyFailed } else { code };
        let cause = ended.error.as_ref().map_or_else(|| Status::Cancelled.to_string(), ToString::to_string);
        return lifecycle::end(
            draft,
            id,
            Ending::Failed(Failure::new(code, format!("a review did not finish: {cause}"))),
        );
    };
    draft.emit(Some(id), Happening::Reviewed { reviewer: ended.assigned_to.clone(), review });
    let children = draft.tenant_state.children(id).filter_map(|id| draft.task(id).ok());
    let round: Vec<_> =
        children.filter(|it| it.progress.team.reviews_round == ended.progress.team.reviews_round).collect();
    if round.iter().any(|review| !review.status.has_ended()) {
        return Ok(());
    }
    let objections: Vec<String> =
        round.iter().filter_map(|it| Review::deserialize(it.output_or_null()).ok()?.objection(&[])).collect();
    let has_unread = task.progress.comments > task.progress.comments_read;
    if objections.is_empty() && !has_unread {
        let outcome =
            Outcome { result: task.result.clone().unwrap_or_default(), output: task.output.clone() };
        return lifecycle::end(draft, id, Ending::Completed(outcome));
    }
    draft.update(id, |task| (task.result, task.output) = (None, None))?;
    if objections.is_empty() { Ok(()) } else { send_back(draft, &task, &objections.join("\n\n")) }
}

fn send_back(draft: &mut Draft, task: &Task, objections: &str) -> Ruled {
    if task.progress.team.review_rounds >= MAX_REWORK_ROUNDS {
        let message = format!(
            "its reviewers sent it back {MAX_REWORK_ROUNDS} times, and still refuse it: {objections}"
        );
        return lifecycle::fail(draft, task.id, FailureCode::VerificationFailed, message);
    }
    draft.update(task.id, |task| task.team_mut().review_rounds += 1)?;
    let notice = format!(
        "Your work was sent back by its reviewers. Mend it and give your result again.\n{}",
        untrusted("reviewer", objections)
    );
    comments::add(draft, task.id, &notice).map(drop)
}
