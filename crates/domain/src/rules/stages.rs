//! A loop run's way from stage to stage. Each stage is a child task in the run's workspace.

use serde::de::DeserializeOwned;

use super::lifecycle::{self, Ending};
use super::{Ruled, filing, publishing};
use crate::Refusal;
use crate::decision::Draft;
use crate::event::Happening;
use crate::failure::{Failure, FailureCode};
use crate::host::Outcome;
use crate::ids::TaskId;
use crate::input::{head, untrusted};
use crate::limits::{MAX_REWORK_ROUNDS, MAX_TITLE_BYTES};
use crate::run::{Review, Run, RunStatus, Stage, Verification, planner, reviewer};
use crate::status::Status;
use crate::task::{Brief, Files, Task, TaskKind};

pub const TICKET_CHANGED: &str =
    "The ticket was edited while you worked. Bring the work in line with its new text.";

pub fn run_of(draft: &Draft, id: TaskId) -> Ruled<Run> {
    draft.task(id)?.run.as_deref().cloned().ok_or(Refusal::NotFound("loop run"))
}

pub fn update_run(draft: &mut Draft, id: TaskId, change: impl FnOnce(&mut Run)) -> Ruled {
    draft.update(id, |task| task.run.as_deref_mut().map(change))?.ok_or(Refusal::NotFound("loop run"))
}

pub fn show(draft: &mut Draft, id: TaskId, to: RunStatus) -> Ruled {
    let from = run_of(draft, id)?.status;
    if from != to {
        update_run(draft, id, |run| run.status = to)?;
        draft.emit(Some(id), Happening::LoopStatusChanged { from, to });
    }
    Ok(())
}

/// A run leaves the queue when its planner gets a worker.
pub fn show_start(draft: &mut Draft, task: &Task) -> Ruled {
    match (task.progress.stage, task.run_id) {
        (Some(Stage::Plan), Some(run)) => show(draft, run, RunStatus::ClaimedByAgent),
        _ => Ok(()),
    }
}

pub fn show_ending(draft: &mut Draft, id: TaskId, ending: Status) -> Ruled {
    let task = draft.task(id)?;
    let was_rejected = task.error.as_ref().is_some_and(|error| error.code == FailureCode::Rejected);
    match ending {
        _ if task.run.is_none() => Ok(()),
        Status::Completed => show(draft, id, RunStatus::Done),
        Status::Failed if !was_rejected => show(draft, id, RunStatus::Blocked),
        _ => show(draft, id, RunStatus::WontDo),
    }
}

/// The run's files are the developer's. Whatever another stage changes is gone when the next one starts.
pub fn share_files(draft: &mut Draft, stage: &Task, files: &Files) -> Ruled {
    let Some(run) = stage.run_id else { return Ok(()) };
    draft.update(run, |run| {
        if run.workspace.files.base.is_none() || stage.progress.stage == Some(Stage::Develop) {
            run.workspace.files = files.clone();
        }
    })
}

pub fn plan(draft: &mut Draft, id: TaskId) -> Ruled {
    show(draft, id, RunStatus::ReadyForDev)?;
    file_stage(
        draft,
        id,
        Stage::Plan,
        "Plan the work on the ticket. Your final message is the plan.".to_owned(),
    )
}

/// `feedback` is why the work has come back, or empty the first time.
pub fn develop(draft: &mut Draft, id: TaskId, feedback: String) -> Ruled {
    update_run(draft, id, |run| (run.ticket_changed, run.review, run.clearance) = (false, None, None))?;
    show(draft, id, RunStatus::InProgress)?;
    let brief = match feedback.is_empty() {
        true => "Resolve the ticket, following the plan where it holds.".to_owned(),
        false => format!(
            "Resolve the ticket. Your earlier work is in the workspace, and was sent back.\n\n{feedback}"
        ),
    };
    file_stage(draft, id, Stage::Develop, brief)
}

pub fn file_stage(draft: &mut Draft, id: TaskId, stage: Stage, description: String) -> Ruled {
    let (parent, run) = (draft.task(id)?, run_of(draft, id)?);
    // The reviewer gets the plan but not the developer's account of the work, which counts for nothing.
    let (kind, verb, agent, given) = match stage {
        Stage::Plan => (TaskKind::Agent, "Plan", Some(planner()), vec![]),
        Stage::Develop => (TaskKind::Agent, "Develop", Some(run.developer), vec![run.plan, run.development]),
        Stage::Verify => (TaskKind::Verify, "Verify", None, vec![]),
        Stage::Review => (TaskKind::Agent, "Review", Some(reviewer()), vec![run.plan]),
        Stage::Publish => (TaskKind::Publish, "Publish", None, vec![]),
    };
    let title = head(&format!("{verb}: {}", parent.title), MAX_TITLE_BYTES).to_owned();
    let mut task = filing::blank(draft, kind, title);
    (task.parent_id, task.run_id) = (Some(id), Some(id));
    task.assigned_to = agent;
    (task.created_by, task.priority, task.limits) =
        (parent.created_by.clone(), parent.priority, parent.limits);
    task.dependencies = given.into_iter().flatten().collect();
    task.workspace = parent.workspace.clone();
    task.progress.stage = Some(stage);
    filing::file(draft, task, Brief { description, ..Brief::default() }).map(drop)
}

/// What a parent does when `child` has ended. Only a loop run does anything but wait.
pub fn advance(draft: &mut Draft, id: TaskId, child: &Task) -> Ruled {
    let Some(stage) = child.progress.stage else { return Ok(()) };
    if draft.task(id)?.status.has_ended() {
        return Ok(());
    }
    let run = run_of(draft, id)?;
    if stage == Stage::Publish && run.clearance.is_none() {
        return if run.ticket_changed {
            develop(draft, id, TICKET_CHANGED.to_owned())
        } else {
            publishing::seek_clearance(draft, id)
        };
    }
    if child.status != Status::Completed {
        let failure =
            child.error.as_ref().map(|error| Failure::new(error.code, format!("{}: {error}", child.title)));
        return lifecycle::end(draft, id, failure.map_or(Ending::Cancelled, Ending::Failed));
    }
    match stage {
        Stage::Plan => {
            update_run(draft, id, |run| run.plan = Some(child.id))?;
            develop(draft, id, String::new())
        }
        Stage::Develop => {
            update_run(draft, id, |run| run.development = Some(child.id))?;
            file_stage(draft, id, Stage::Verify, String::new())
        }
        Stage::Verify => verified(draft, id, child),
        Stage::Review => reviewed(draft, id, output_of(child)?),
        Stage::Publish => {
            let result = child.result.clone().unwrap_or_default();
            lifecycle::end(draft, id, Ending::Completed(Outcome { result, output: None }))
        }
    }
}

fn output_of<T: DeserializeOwned>(stage: &Task) -> Ruled<T> {
    serde_json::from_value(stage.output.clone().unwrap_or_default())
        .map_err(|fault| Refusal::invalid("output", fault))
}

fn verified(draft: &mut Draft, id: TaskId, stage: &Task) -> Ruled {
    let verification: Verification = output_of(stage)?;
    update_run(draft, id, |run| {
        (run.verified_by, run.verification) = (Some(stage.id), Some(verification.clone()))
    })?;
    draft.emit(Some(id), Happening::LoopVerified { verification: verification.clone() });
    match verification.checks.iter().find(|check| !check.passed) {
        Some(red) => {
            let reason = format!("The check `{}` failed on a clean checkout.", red.command);
            send_back(draft, id, &reason, Some(("command", &red.output)))
        }
        None if !verification.passed => send_back(draft, id, "The diff is empty: no file was changed.", None),
        None => {
            let checks: Vec<&str> = verification.checks.iter().map(|check| check.command.as_str()).collect();
            let brief = format!(
                "Review the change in the workspace against the ticket, and end with `submit_review`. \
                 The server has run these checks on it, and they passed: {checks:?}"
            );
            file_stage(draft, id, Stage::Review, brief)
        }
    }
}

fn reviewed(draft: &mut Draft, id: TaskId, review: Review) -> Ruled {
    let objection = review.objection(&draft.brief(id)?.acceptance_criteria);
    draft.emit(Some(id), Happening::LoopReviewed { review: review.clone(), accepted: objection.is_none() });
    update_run(draft, id, |run| run.review = Some(review))?;
    match objection {
        _ if run_of(draft, id)?.ticket_changed => develop(draft, id, TICKET_CHANGED.to_owned()),
        Some(objection) => send_back(draft, id, "The review was refused.", Some(("reviewer", &objection))),
        None => publishing::seek_clearance(draft, id),
    }
}

/// `quote` is the source and the text of what somebody else said about the work.
fn send_back(draft: &mut Draft, id: TaskId, reason: &str, quote: Option<(&str, &str)>) -> Ruled {
    if run_of(draft, id)?.rework_rounds >= MAX_REWORK_ROUNDS {
        let said = quote.map_or("", |(_, text)| text);
        let message =
            format!("The work went back to the developer {MAX_REWORK_ROUNDS} times. {reason}\n{said}");
        return lifecycle::fail(draft, id, FailureCode::VerificationFailed, message.trim_end());
    }
    update_run(draft, id, |run| run.rework_rounds += 1)?;
    let said = quote.map(|(source, text)| untrusted(source, text)).unwrap_or_default();
    develop(draft, id, format!("{reason}\n{said}"))
}
