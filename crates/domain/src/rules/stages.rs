//! A loop run's way from stage to stage. Each stage is a child task in the run's workspace.

use serde::de::DeserializeOwned;

use super::lifecycle::{self, Ending};
use super::{Ruled, approvals, filing, steering};
use crate::Refusal;
use crate::approval::{Action, Push, Risk};
use crate::decision::Draft;
use crate::event::Happening;
use crate::failure::{Failure, FailureCode};
use crate::host::{Outcome, Verdict};
use crate::ids::TaskId;
use crate::input::{head, untrusted};
use crate::limits::{MAX_REWORK_ROUNDS, MAX_TITLE_BYTES};
use crate::run::{Clearance, Gate, Review, Run, RunStatus, Stage, Verification, planner, reviewer};
use crate::settings::Permission;
use crate::status::Status;
use crate::task::{Brief, Files, Need, Task, TaskKind};

pub const TICKET_CHANGED: &str =
    "The ticket was edited while you worked. Bring the work in line with its new text.";

pub fn run_of(draft: &Draft, id: TaskId) -> Ruled<Run> {
    draft.task(id)?.run.as_deref().cloned().ok_or(Refusal::NotFound("loop run"))
}

pub fn update_run(draft: &mut Draft, id: TaskId, change: impl FnOnce(&mut Run)) -> Ruled {
    draft.update(id, |task| task.run.as_deref_mut().map(change))?.ok_or(Refusal::NotFound("loop run"))
}

fn show(draft: &mut Draft, id: TaskId, to: RunStatus) -> Ruled {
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

/// Stops at the `before-dev` gate, if the run has it, or else plans.
pub fn begin(draft: &mut Draft, id: TaskId) -> Ruled {
    let (run, brief) = (run_of(draft, id)?, draft.brief(id)?);
    let Some(ticket) = brief.ticket.clone().filter(|_| run.gates.contains(&Gate::BeforeDev)) else {
        return plan(draft, id);
    };
    let summary = format!("Start work on {} #{}: {}", run.repo, ticket.id, ticket.title);
    let acceptance_criteria = brief.acceptance_criteria.clone();
    let action = Action::Start {
        gate: Gate::BeforeDev,
        repo: run.repo,
        ticket: Box::new(ticket),
        acceptance_criteria,
    };
    let approval = approvals::raise(draft, id, run.risk, &summary, action)?;
    lifecycle::park(draft, id, Need::Approval(approval))
}

/// What the approver said is guidance, so the agents get it as a comment.
pub fn start_approved(draft: &mut Draft, id: TaskId, comment: Option<&str>) -> Ruled {
    comment.into_iter().try_for_each(|body| steering::comment(draft, id, body).map(drop))?;
    plan(draft, id)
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

fn file_stage(draft: &mut Draft, id: TaskId, stage: Stage, description: String) -> Ruled {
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
    task.priority = parent.priority;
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
            let said = untrusted("command", &red.output);
            send_back(draft, id, format!("The check `{}` failed on a clean checkout.\n{said}", red.command))
        }
        None if !verification.passed => {
            send_back(draft, id, "The diff is empty: no file was changed.".to_owned())
        }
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
        Some(objection) => {
            send_back(draft, id, format!("The review was refused.\n{}", untrusted("reviewer", &objection)))
        }
        None => seek_clearance(draft, id),
    }
}

fn send_back(draft: &mut Draft, id: TaskId, feedback: String) -> Ruled {
    if run_of(draft, id)?.rework_rounds >= MAX_REWORK_ROUNDS {
        let message = format!("The work went back to the developer {MAX_REWORK_ROUNDS} times. {feedback}");
        return lifecycle::fail(draft, id, FailureCode::VerificationFailed, message);
    }
    update_run(draft, id, |run| run.rework_rounds += 1)?;
    develop(draft, id, feedback)
}

const PUSH_DENIED: &str = "`external_actions` denies pushing; change the setting and retry the run";

/// Asks to push the verified commit, unless neither the setting nor a gate calls for that.
pub fn seek_clearance(draft: &mut Draft, id: TaskId) -> Ruled {
    let (run, settings) = (run_of(draft, id)?, draft.settings());
    let url = match draft.board.repo(&run.repo) {
        Ok(repo) => repo.url.clone(),
        Err(missing) => return lifecycle::fail(draft, id, FailureCode::Validation, missing),
    };
    let gates = &run.gates | &Gate::parse_all(&settings.loop_engineering.human_gates)?;
    let gate = gates.get(&Gate::BeforePr).copied();
    match (settings.external_actions.for_push(), gate) {
        (Permission::Deny, _) => return lifecycle::fail(draft, id, FailureCode::ToolDenied, PUSH_DENIED),
        (Permission::Allow, None) => return publish(draft, id, url, false),
        _ => {}
    }
    let commit = run.verification.as_ref().and_then(|verification| verification.commit.clone());
    let (Some(verification), Some(commit), Some(review), Some(stage)) =
        (run.verification, commit, run.review, run.verified_by)
    else {
        return Err(Refusal::WrongState("the run has no verified and reviewed commit".to_owned()));
    };
    let diff = draft.task(stage)?.result.clone().unwrap_or_default();
    let summary = format!("Push {} to the branch {} of {}", head(&commit, 10), run.branch, run.repo);
    let push = Push { gate, repo: run.repo, url, branch: run.branch, commit, diff, verification, review };
    let approval = approvals::raise(draft, id, Risk::High, &summary, Action::Push(Box::new(push)))?;
    show(draft, id, RunStatus::HumanReview)?;
    lifecycle::park(draft, id, Need::Approval(approval))
}

pub fn publish(draft: &mut Draft, id: TaskId, url: String, approved: bool) -> Ruled {
    update_run(draft, id, |run| run.clearance = Some(Clearance { url, approved }))?;
    show(draft, id, RunStatus::InProgress)?;
    file_stage(draft, id, Stage::Publish, String::new())
}

/// The last word before a push: what cleared it must still hold.
pub fn clear_push(draft: &mut Draft, stage: &Task) -> Ruled<Verdict> {
    let (run, settings) = (run_of(draft, stage.run_id.unwrap_or(stage.id))?, draft.settings());
    let was_approved = run.clearance.is_some_and(|cleared| cleared.approved);
    let obstacle = match (settings.loop_engineering.permits(&run.repo), settings.external_actions.for_push())
    {
        (Err(refusal), _) => refusal.to_string(),
        (_, Permission::Deny) => PUSH_DENIED.to_owned(),
        (_, Permission::Approval) if !was_approved => {
            "`external_actions` now asks for approval; retry the run".to_owned()
        }
        _ => return Ok(Verdict::Push),
    };
    lifecycle::fail(draft, stage.id, FailureCode::ToolDenied, obstacle)?;
    Ok(Verdict::Stop)
}

/// A push that has happened is recorded, even if the run was cancelled while it was under way.
pub fn note_push(draft: &mut Draft, stage: &Task) -> Ruled {
    let id = stage.run_id.unwrap_or(stage.id);
    let run = run_of(draft, id)?;
    let commit = run.verification.and_then(|verification| verification.commit).unwrap_or_default();
    draft.emit(Some(id), Happening::LoopPublished { branch: run.branch, commit });
    Ok(())
}
