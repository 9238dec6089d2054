//! A loop run's way from stage to stage. Each stage is a child task.

use super::{
    admission, checks, handover, is_held, landing, merging, output_of, plans, publishing, pulls, questions,
    replies, run_of, subtasks, update_run,
};
use crate::base::failure::{Failure, FailureCode};
use crate::base::ids::TaskId;
use crate::base::input::{check_text, head, untrusted};
use crate::base::limits::{MAX_EXCERPT_BYTES, MAX_REWORK_ROUNDS, MAX_TITLE_BYTES};
use crate::base::refusal::Refusal;
use crate::base::status::Status;
use crate::kernel::lifecycle::{self, Ending};
use crate::kernel::{comments, filing};
use crate::model::agent::executor::Outside;
use crate::model::agent::tool::{Tool, ToolName};
use crate::model::run::Stage;
use crate::model::run::account::HOW_TO_ACCOUNT;
use crate::model::run::triage::{Assessment, planner, reviewer};
use crate::model::run::verification::Review;
use crate::model::task::workspace::Files;
use crate::model::task::{Brief, Task, TaskKind};
use crate::protocol::event::Happening;
use crate::protocol::report::{CallRequest, Outcome};
use crate::state::draft::{Draft, Ruled};

const TICKET_CHANGED: &str =
    "The ticket was edited while you worked. Bring the work in line with its new text.";

const HOW_TO_ASK_WITHOUT_THE_TOOL: &str = "You have no `ask_question`. If only a person can settle something, change no file, and end your message with the question.";

/// The run's files are the developer's, less what the checks make. Whatever another agent changes is gone when the next one starts.
pub fn share_files(draft: &mut Draft, stage: &Task, files: &Files) -> Ruled {
    let Some(run) = stage.stage_of() else { return Ok(()) };
    draft.update(run, |run| match stage.progress.stage {
        Some(Stage::Plan) if run.workspace.files.base.is_some() => {}
        Some(Stage::Plan | Stage::Develop | Stage::Verify | Stage::Sync | Stage::Publish | Stage::Merge) => {
            run.workspace.files = files.clone()
        }
        _ => {}
    })
}

/// Before its first command, a planner or a reviewer moves to a copy that is thrown away. Until then it needs neither
/// a checkout of its own nor `setup`. Returns whether it has moved, and so left its worker.
pub fn moves_to_a_copy(draft: &mut Draft, stage: &Task, calls: &[CallRequest]) -> Ruled<bool> {
    let Some(run) =
        stage.stage_of().filter(|_| matches!(stage.progress.stage, Some(Stage::Plan | Stage::Review)))
    else {
        return Ok(false);
    };
    let agent = draft.tenant_state.grants(stage)?.agent;
    let mut tools = calls.iter().filter_map(|call| call.tool.parse::<Tool>().ok());
    let moves = stage.workspace.id == draft.task(run)?.workspace.id
        && tools.any(|tool| tool.runs_programs() && agent.has_tool(&ToolName::Own(tool)));
    if moves {
        let copy = stage.workspace.copy(draft.new_id());
        draft.update(stage.id, |stage| stage.workspace = copy)?;
        lifecycle::place(draft, stage.id)?;
    }
    Ok(moves)
}

/// Finds the next thing to do for a run that nothing holds any more.
pub fn carry_on(draft: &mut Draft, id: TaskId) -> Ruled {
    let run = run_of(draft, id)?;
    if subtasks::are_open(&run) && !run.work.is_plan_open {
        subtasks::schedule(draft, id)?;
    } else if draft.tenant_state.live_children(id).next().is_some() {
        // The stage that was held goes on.
    } else if run.work.is_plan_open {
        plans::seek_approval(draft, id)?;
    } else if run.handed_over.is_some() && run.work.parents.is_empty() {
        pulls::sync(draft, id)?;
    } else if run.handed_over.is_none() && run.work.plan.is_none() {
        plans::plan(draft, id)?;
    } else if let Some(feedback) =
        run.work.feedback.clone().or(run.work.ticket_changed.then(|| TICKET_CHANGED.into()))
    {
        rework(draft, id, feedback)?;
    } else if !run.work.is_accepted {
        file(draft, id, Stage::Verify, "")?;
    } else if run.work.described.is_none() || run.work.described != run.work.pushed {
        publishing::seek_clearance(draft, id)?;
    } else if replies::are_unanswered(&run) {
        replies::answer(draft, id)?;
    } else {
        replies::post_after_push(draft, id)?;
        pulls::watch(draft, id)?;
    }
    lifecycle::refresh_subtree(draft, id)
}

/// People may have added to a pull request's branch, so work on one starts from there.
pub fn rework(draft: &mut Draft, id: TaskId, feedback: String) -> Ruled {
    let run = run_of(draft, id)?;
    if run.pull.is_none() {
        return develop(draft, id, &feedback, None);
    }
    // The developer is at work already, on comments.
    if run.work.answering.is_some() && draft.tenant_state.live_children(id).next().is_some() {
        comments::add(draft, id, &feedback)?;
        return void_acceptance(draft, id);
    }
    update_run(draft, id, |run| run.work.feedback = Some(feedback))?;
    pulls::sync(draft, id)
}

/// `feedback` is why the work has come back, or empty the first time. `finder` is a stage that says more.
pub fn develop(draft: &mut Draft, id: TaskId, feedback: &str, finder: Option<TaskId>) -> Ruled {
    void_acceptance(draft, id)?;
    update_run(draft, id, |run| (run.work.ticket_changed, run.work.feedback) = (false, None))?;
    let brief = match (feedback, run_of(draft, id)?.handed_over) {
        (_, Some(_)) => feedback.to_owned(),
        ("", _) => "Resolve the ticket, following the plan where it holds.".to_owned(),
        _ => format!(
            "Resolve the ticket. Your earlier work is in the workspace, and was sent back.\n\n{feedback}"
        ),
    };
    file_round(draft, id, &brief, finder)
}

/// The files are to change, so nothing that was said of the commit holds.
fn void_acceptance(draft: &mut Draft, id: TaskId) -> Ruled {
    update_run(draft, id, |run| {
        let work = &mut run.work;
        (work.is_accepted, work.review, work.clearance, work.described, work.answering) = Default::default();
    })?;
    pulls::withdraw_merge(draft, id)
}

pub fn file_round(draft: &mut Draft, id: TaskId, brief: &str, finder: Option<TaskId>) -> Ruled {
    update_run(draft, id, |run| {
        run.tracked.iter_mut().for_each(|tracked| tracked.has_unread_comment = false)
    })?;
    let run = run_of(draft, id)?;
    let on_asking = match run.executor {
        _ if !questions::can_be_answered(draft, &run) => Some(questions::NOBODY),
        Some(_) if run.pull.is_none() => Some(HOW_TO_ASK_WITHOUT_THE_TOOL),
        _ => None,
    };
    let how_to_reply = replies::how_to_reply(&run);
    let job = run.handed_over.as_ref().map(|_| handover::THE_JOB);
    let parts = [job, Some(brief.trim_end()), Some(HOW_TO_ACCOUNT), how_to_reply.as_deref(), on_asking];
    let description = Vec::from_iter(parts.into_iter().flatten()).join("\n\n");
    let mut task = blank(draft, id, Stage::Develop)?;
    task.dependencies.extend(finder);
    filing::file(draft, task, Brief { description, ..Brief::default() }).map(drop)
}

fn developed(draft: &mut Draft, id: TaskId, round: &Task) -> Ruled {
    let account = replies::take_from(draft, id, round.result.as_deref().unwrap_or_default())?;
    let answering = update_run(draft, id, |run| {
        run.work.development = Some(round.id);
        run.work.answering.take()
    })?;
    if let Some(answering) = answering {
        if answering.snapshot == draft.task(id)?.workspace.files.snapshot {
            return replies::answered(draft, id, answering);
        }
        void_acceptance(draft, id)?;
        pulls::repair(draft, id, replies::COMMENTED)?;
    }
    update_run(draft, id, |run| {
        // One who gave only replies has left the description as it was.
        let is_silent = account.text.is_empty() && run.pull.is_some();
        let earlier = std::mem::replace(&mut run.work.account, account);
        if is_silent {
            (run.work.account.text, run.work.account.screenshots) = (earlier.text, earlier.screenshots);
        }
    })?;
    file(draft, id, Stage::Verify, "")
}

/// A retry revives the run.
pub fn end_without_change(draft: &mut Draft, stage: &Task, reason: &str) -> Ruled<String> {
    check_text("reason", reason, MAX_EXCERPT_BYTES)?;
    let id = stage.stage_of().ok_or(Refusal::NotFound("loop run"))?;
    if run_of(draft, id)?.pull.is_some() {
        let remedy = "the run has a pull request; change nothing, and say why in your final message";
        return Err(Refusal::WrongState(remedy.to_owned()));
    }
    comments::check_read(stage)?;
    lifecycle::end(draft, stage.id, Ending::Completed(Outcome { result: reason.to_owned(), output: None }))?;
    comments::add(draft, id, &format!("This ticket needs no change. {reason}"))?;
    lifecycle::fail(draft, id, FailureCode::NoChange, reason)?;
    Ok("The run has ended.".to_owned())
}

pub fn file(draft: &mut Draft, id: TaskId, stage: Stage, description: &str) -> Ruled {
    let output_schema = (stage == Stage::Triage).then(Assessment::schema);
    let task = blank(draft, id, stage)?;
    filing::file(
        draft,
        task,
        Brief { description: description.to_owned(), output_schema, ..Brief::default() },
    )
    .map(drop)
}

/// A stage in the run's workspace, with its agent and the results that it is given.
pub fn blank(draft: &mut Draft, id: TaskId, stage: Stage) -> Ruled<Task> {
    use TaskKind::Agent;

    let (parent, run) = (draft.task(id)?, run_of(draft, id)?);
    let spec = run.admission.spec_files.or(run.admission.triage.filter(|_| run.admission.uses_draft));
    let (plan, developer) = (run.work.plan, Some(run.developer));
    // The reviewer gets the plan but not the developer's account of the work, which counts for nothing.
    let (kind, verb, agent, given) = match stage {
        Stage::Triage => (Agent, "Triage", draft.settings().loop_engineering.triage_agent.clone(), vec![]),
        Stage::Spec => (TaskKind::SpecCheck, "Spec", None, vec![]),
        Stage::Plan => (Agent, "Plan", Some(planner()), vec![spec]),
        Stage::Subtask => (Agent, "Subtask", developer, vec![spec, plan]),
        Stage::Integrate => (TaskKind::Integrate, "Integrate", None, vec![]),
        Stage::Develop => (Agent, "Develop", developer, vec![spec, plan, run.work.development]),
        Stage::Verify => (TaskKind::Verify, "Verify", None, vec![]),
        Stage::Review => (Agent, "Review", Some(reviewer()), vec![spec, plan]),
        Stage::Publish => (TaskKind::Publish, "Publish", None, vec![]),
        Stage::Sync => (TaskKind::Sync, "Sync", None, vec![]),
        Stage::Merge => (TaskKind::Merge, "Merge", None, vec![]),
    };
    let title = head(&format!("{verb}: {}", parent.title), MAX_TITLE_BYTES).to_owned();
    let mut task = filing::blank(draft, kind, title);
    (task.parent_id, task.run_id) = (Some(id), Some(id));
    task.assigned_to = agent;
    (task.created_by, task.priority, task.limits) =
        (parent.created_by.clone(), parent.priority, parent.limits);
    task.dependencies = given.into_iter().flatten().collect();
    match stage {
        // The run's own checkout is made later, when its spec is settled.
        Stage::Triage => task.workspace.repo = Some(run.repo),
        _ => task.workspace = parent.workspace.clone(),
    }
    task.progress.stage = Some(stage);
    task.progress.outside =
        run.executor.as_ref().filter(|_| matches!(stage, Stage::Develop | Stage::Subtask)).map(Outside::by);
    Ok(task)
}

/// What a run does when its stage `child` has ended.
pub fn advance(draft: &mut Draft, id: TaskId, child: &Task) -> Ruled {
    let Some(stage) = child.progress.stage else { return Ok(()) };
    if draft.task(id)?.status.has_ended() {
        return Ok(());
    }
    let is_called_off = child.status == Status::Cancelled && run_of(draft, id)?.work.clearance.is_none();
    if let (Stage::Publish | Stage::Merge, Ok(clash)) = (stage, output_of(child)) {
        return landing::clashed(draft, id, stage, &clash);
    }
    match (stage, child.status) {
        (Stage::Publish, _) if is_called_off => carry_on(draft, id),
        (Stage::Merge, _) if is_called_off || child.status != Status::Cancelled => {
            merging::ended(draft, id, child)
        }
        (_, Status::Cancelled | Status::Failed) => {
            let failure = child
                .error
                .as_ref()
                .map(|error| Failure::new(error.code, format!("{}: {error}", child.title)));
            lifecycle::end(draft, id, failure.map_or(Ending::Cancelled, Ending::Failed))
        }
        (Stage::Triage | Stage::Spec, _) => admission::ticket_read(draft, id, child),
        (Stage::Plan, _) => subtasks::planned(draft, id, child),
        (Stage::Subtask, _) => subtasks::worked(draft, id, child),
        (Stage::Integrate, _) => subtasks::integrated(draft, id, child),
        (Stage::Develop, _) => developed(draft, id, child),
        (Stage::Verify, _) => checks::verified(draft, id, child),
        (Stage::Review, _) => reviewed(draft, id, output_of(child)?),
        (Stage::Publish, _) => publishing::published(draft, id, child),
        (Stage::Sync, _) => pulls::synced(draft, id, child),
        (Stage::Merge, _) => Ok(()),
    }
}

fn reviewed(draft: &mut Draft, id: TaskId, review: Review) -> Ruled {
    let objection = review.objection(&draft.brief(id)?.acceptance_criteria);
    draft.emit(Some(id), Happening::LoopReviewed { review: review.clone(), accepted: objection.is_none() });
    update_run(draft, id, |run| {
        (run.work.review, run.work.is_accepted) = (Some(review), objection.is_none());
        run.work.refused_for.clone_from(&objection);
    })?;
    match objection {
        _ if run_of(draft, id)?.work.ticket_changed => develop(draft, id, TICKET_CHANGED, None),
        Some(objection) => send_back(draft, id, "The review was refused.", Some(("reviewer", &objection))),
        None if is_held(draft, id)? => Ok(()),
        None => publishing::seek_clearance(draft, id),
    }
}

/// `quote` is the source and the text of what somebody else said about the work.
pub fn send_back(draft: &mut Draft, id: TaskId, reason: &str, quote: Option<(&str, &str)>) -> Ruled {
    if run_of(draft, id)?.work.rework_rounds >= MAX_REWORK_ROUNDS {
        let said = quote.map_or("", |(_, text)| text);
        let message =
            format!("The work went back to the developer {MAX_REWORK_ROUNDS} times. {reason}\n{said}");
        return lifecycle::fail(draft, id, FailureCode::VerificationFailed, message.trim_end());
    }
    update_run(draft, id, |run| run.work.rework_rounds += 1)?;
    let said = quote.map(|(source, text)| untrusted(source, text)).unwrap_or_default();
    develop(draft, id, &format!("{reason}\n{said}"), None)
}
