//! A worker's report: its facts are recorded, and then its intent is ruled on.

use std::sync::Arc;

use super::{attempts, endings, tool_actions};
use crate::base::access::Actor;
use crate::base::ids::TaskId;
use crate::base::refusal::Refusal;
use crate::base::status::Status;
use crate::features::evolve::bank;
use crate::features::runs::{self, merging, publishing, stages, updates};
use crate::features::teams::delegation;
use crate::features::workflows::gates;
use crate::features::{executors, sessions, slack};
use crate::kernel::quotas;
use crate::kernel::{budget, calls, ledger, lifecycle, retries, standing, transcripts, warnings};
use crate::model::agent::transcript::{CallName, Message, Source, ToolOutcome, ToolResult};
use crate::model::task::progress::WaitsFor;
use crate::model::task::verdict::{Ruling, Verdict};
use crate::model::task::{Task, TaskKind};
use crate::protocol::command::Pressure;
use crate::protocol::report::{Intent, Reads, Record, Report};
use crate::protocol::tool_action::ToolAction;
use crate::state::draft::{Draft, Ruled};

pub fn answer(draft: &mut Draft, report: &Report, pressure: Option<Pressure>) -> Ruled<Verdict> {
    let id = report.attempt.task;
    let task = draft.task(id)?;
    draft.actor = task.assigned_to.as_ref().map_or_else(Actor::system, Actor::agent);
    // Money was spent whoever says so; settling twice changes nothing.
    if let Some((call, charge)) = &report.record.charge {
        ledger::settle(draft, id, *call, charge)?;
    }
    if report.attempt.number != task.progress.attempt
        || sessions::has_lost_the_floor(draft, &task)
        || runs::rounds::is_superseded(draft, &task)
    {
        return Ok(Verdict::Stop);
    }
    let is_working = task.status == Status::InProgress;
    if let Some((step, verdict)) = &task.progress.answered
        && report.step <= *step
    {
        return Ok(if is_working && report.step == *step { verdict.clone() } else { Verdict::Stop });
    }

    // Whoever reports is not waiting for a slot.
    attempts::set_waiting(draft, report.attempt, false)?;
    let is_working = match &report.record.reads {
        None => record(draft, &*draft.task(id)?, &report.record).map(|()| is_working)?,
        Some(reads) => record_with_reads(draft, id, &report.record, reads, pressure)?,
    };
    if let (Some(run), Some(publication)) = (task.stage_of(), &report.record.published) {
        publishing::record(draft, run, publication)?;
    }
    let verdict =
        if is_working { rule(draft, &*draft.task(id)?, &report.intent, pressure)? } else { Verdict::Stop };
    sessions::share_progress(draft, id)?;
    draft.update(id, |task| task.progress.answered = Some((report.step, verdict.clone())))?;
    Ok(verdict)
}

/// Takes the two steps that the worker would have reported one by one. Returns whether it may go on.
fn record_with_reads(
    draft: &mut Draft,
    id: TaskId,
    whole: &Record,
    Reads { after, first, calls }: &Reads,
    pressure: Option<Pressure>,
) -> Ruled<bool> {
    let mut before = whole.clone();
    let since = Record {
        messages: before.messages.split_off(before.messages.len().min(*after)),
        switches: std::mem::take(&mut before.switches),
        ..Record::default()
    };
    record(draft, &*draft.task(id)?, &before)?;
    let is_working = |draft: &Draft| draft.task(id).is_ok_and(|task| task.status == Status::InProgress);
    if is_working(draft) {
        let intent = Intent::Call { first: *first, calls: Arc::clone(calls) };
        if rule(draft, &*draft.task(id)?, &intent, pressure)? == Verdict::Call(vec![Ruling::Run; calls.len()])
        {
            return record(draft, &*draft.task(id)?, &since).map(|()| true);
        }
    }
    // The worker's transcript is ahead of the stored one, so it starts again from that.
    if is_working(draft) {
        lifecycle::place(draft, id)?;
    }
    Ok(false)
}

fn record(draft: &mut Draft, task: &Task, record: &Record) -> Ruled {
    let replies = transcripts::append(draft, task, record)?;
    if let Some(files) = &record.files {
        draft.update(task.id, |task| task.workspace.files = files.clone())?;
        stages::share_files(draft, task, files)?;
    }
    bank::rounds::watch(draft, task.id, &record.messages)?;
    if !record.merged.is_empty() {
        draft.update(task.id, |task| {
            task.team_mut().unmerged.retain(|child| !record.merged.contains(child))
        })?;
    }
    if replies > 0 {
        let lineage: Vec<_> = draft.tenant_state.lineage(task.id).map(|task| task.id).collect();
        lineage.into_iter().try_for_each(|id| draft.update(id, |task| task.turns += replies))?;
    }
    Ok(())
}

fn rule(draft: &mut Draft, task: &Task, intent: &Intent, pressure: Option<Pressure>) -> Ruled<Verdict> {
    let has_unread = task.kind == TaskKind::Agent && task.progress.comments > task.progress.comments_read;
    let starts_something = matches!(
        intent,
        Intent::Ask { .. }
            | Intent::Call { .. }
            | Intent::Act { .. }
            | Intent::Permit(_)
            | Intent::Write
            | Intent::Proceed
    );
    let is_last_word = matches!(intent, Intent::Write | Intent::Finish(_));
    if starts_something && step_aside(draft, task, intent, pressure)?
        || is_last_word && (updates::starts_over(draft, task)? || slack::starts_over(draft, task)?)
    {
        return Ok(Verdict::Stop);
    }
    match intent {
        // An attempt takes in its children's files as it starts.
        Intent::Ask { .. } | Intent::Await | Intent::Finish(Ok(_))
            if !task.progress.team.unmerged.is_empty() =>
        {
            lifecycle::place(draft, task.id)?
        }
        Intent::Ask { .. } | Intent::Await | Intent::Finish(Ok(_)) if has_unread => {
            return Ok(Verdict::Comments);
        }
        Intent::Ask { .. }
            if task.progress.outside.is_some()
                && calls::ends_for_rounds(draft, task, &draft.tenant_state.grants(task)?)? => {}
        Intent::Ask { model, least, tokens, otherwise: Some(instead), .. }
            if budget::is_past_a_limit(draft, task, *least)
                || !quotas::has_room(draft, &model.provider, *tokens) =>
        {
            return rule(draft, task, instead, pressure);
        }
        Intent::Ask { model, ask, least, tokens, .. } => {
            return match warnings::due(draft, task, *least)? {
                Some(warning) => warn(draft, task, warning),
                None => budget::hold(draft, task, model, *least, *ask, *tokens),
            };
        }
        Intent::Await if draft.tenant_state.live_children(task.id).next().is_some() => {
            delegation::wait_for_children(draft, task.id)?
        }
        Intent::Await | Intent::Proceed => return Ok(Verdict::Proceed),
        Intent::Call { calls, .. } if stages::moves_to_a_copy(draft, task, calls)? => {}
        Intent::Call { first, calls } => return calls::rule(draft, task, *first, calls),
        Intent::Act { call, tool, tool_action } => return act(draft, task, *call, tool, tool_action),
        Intent::Permit(request) => return executors::permit(draft, task, request),
        Intent::Write => return rule_on_write(draft, task),
        Intent::Gate { message, options } => gates::raise(draft, task, message, options)?,
        Intent::Retry(failure) => retries::back_off(draft, task, failure)?,
        Intent::Wait(outage) => retries::wait_out(draft, task, outage)?,
        Intent::Finish(Ok(outcome)) => return endings::finish(draft, task, outcome.clone()),
        Intent::Finish(Err(failure)) => retries::requeue_or_fail(draft, task, failure.clone())?,
        Intent::Leave => {}
    }
    Ok(Verdict::Stop)
}

/// An outside agent may ask while its calls are open, where no message can stand. Its worker records the warning later.
fn warn(draft: &mut Draft, task: &Task, warning: String) -> Ruled<Verdict> {
    if task.progress.outside.is_none() {
        let messages = vec![Message::told(Source::Notice, &warning).into()];
        record(draft, &*draft.task(task.id)?, &Record { messages, ..Record::default() })?;
    }
    Ok(Verdict::Warned(warning))
}

/// The result is recorded with the tool action, so that no crash comes between them.
fn act(
    draft: &mut Draft,
    task: &Task,
    call: CallName,
    tool: &str,
    tool_action: &ToolAction,
) -> Ruled<Verdict> {
    let (outcome, content) = match tool_actions::carry_out(draft, task, tool_action) {
        Ok(told) => (ToolOutcome::Ok, told),
        Err(Refusal::Outdated) => {
            (ToolOutcome::Failed, "Someone else has just changed it. Read it again.".to_owned())
        }
        Err(refusal) => (ToolOutcome::Denied, format!("Refused: {refusal}.")),
    };
    let result = ToolResult::new(call, tool.to_owned(), outcome, content)
        .with_hints(&draft.tenant_state.grants(task)?.agent);
    let messages = vec![Message::Tool(result.clone()).into()];
    draft.actor = task.assigned_to.as_ref().map_or_else(Actor::system, Actor::agent);
    record(draft, &*draft.task(task.id)?, &Record { messages, ..Record::default() })?;
    Ok(if draft.task(task.id)?.status == Status::InProgress {
        Verdict::Acted(result.into())
    } else {
        Verdict::Stop
    })
}

fn rule_on_write(draft: &mut Draft, task: &Task) -> Ruled<Verdict> {
    match (task.kind, task.stage_of(), &task.progress.ticket_update) {
        (TaskKind::Publish, Some(run), _) => publishing::last_word(draft, run, task),
        (TaskKind::Merge, Some(run), _) => merging::last_word(draft, run, task),
        (TaskKind::Revert, ..) => runs::aftermath::last_word(draft, task),
        (TaskKind::TicketUpdate, _, Some(update)) => updates::last_word(draft, task, update),
        (TaskKind::SlackUpdate, ..) => Ok(Verdict::Proceed),
        _ => Err(Refusal::Forbidden("this kind of task writes nothing outside".to_owned())),
    }
}

/// Gives the worker back between two steps, if a pause, a gate, a stop, a shutdown or fairness calls for that.
fn step_aside(draft: &mut Draft, task: &Task, intent: &Intent, pressure: Option<Pressure>) -> Ruled<bool> {
    // Yielding before an attempt has done anything would let two tenants pass a worker back and forth for ever.
    let has_had_a_turn = matches!(
        task.progress.answered,
        Some((_, Verdict::Ask(_) | Verdict::AskWithin(..) | Verdict::Call(_)))
    );
    let is_held = standing::is_paused(draft, task.id) || standing::gate_above(draft, task).is_some();
    let yields = pressure == Some(Pressure::AnotherTenantWaits)
        && has_had_a_turn
        // An outside agent would have to start again.
        && task.progress.outside.is_none()
        && matches!(intent, Intent::Ask { .. } | Intent::Proceed);
    let is_stopped = draft.stop_switch().is_some()
        || draft.tenant_state.tenant.terms.value.suspended
        || (draft.hooks.stop_reason)(draft, task).is_some();
    if is_held || is_stopped || yields || pressure == Some(Pressure::WorkerDraining) {
        lifecycle::place(draft, task.id)?;
    } else if pressure == Some(Pressure::Draining) {
        lifecycle::park(draft, task.id, WaitsFor::Restart { by_hand: false })?;
    } else {
        return Ok(false);
    }
    Ok(true)
}
