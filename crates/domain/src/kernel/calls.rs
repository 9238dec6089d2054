//! The one gate before every tool call.

use serde_json::Value;

use super::{approvals, lifecycle};
use crate::base::failure::FailureCode;
use crate::base::ids::ApprovalId;
use crate::base::input::excerpt;
use crate::base::limits::MAX_CALLS_PER_REPLY;
use crate::base::status::ApprovalStatus;
use crate::model::agent::grants::Grants;
use crate::model::agent::policy::{self, Policy};
use crate::model::agent::tool::{Effect, Tool};
use crate::model::agent::transcript::CallName;
use crate::model::task::Task;
use crate::model::task::approval::Action;
use crate::model::task::progress::{Permit, WaitsFor};
use crate::model::task::verdict::{Ruling, Verdict};
use crate::protocol::event::Happening;
use crate::protocol::report::CallRequest;
use crate::state::draft::{Draft, Ruled};

enum Gate {
    Open(Effect),
    Shut(Ruling),
    Undecided(ApprovalId),
}

/// Rules on a reply's open calls under the grants as they are now, and lets the first few run.
///
/// The approvals of all are raised at once. Reads run together; a change runs alone, so that its
/// result is committed before the next call starts.
pub fn rule(draft: &mut Draft, task: &Task, first: CallName, calls: &[CallRequest]) -> Ruled<Verdict> {
    let grants = draft.tenant_state.grants(task)?;
    if ends_for_rounds(draft, task, &grants)? {
        return Ok(Verdict::Stop);
    }

    // What follows a change of plan is ruled on under the new one.
    let replans = |call: &CallRequest| matches!(call.tool.parse(), Ok(Tool::SetPlan | Tool::FinishStep));
    let calls = calls.split_inclusive(replans).next().unwrap_or(calls);
    let mut gates = Vec::with_capacity(calls.len());
    for (position, call) in (first.position..).zip(calls) {
        gates.push(gate(draft, task, &grants, CallName { position, ..first }, call)?);
    }
    let mut rulings = Vec::new();
    for gate in gates {
        match gate {
            Gate::Shut(ruling) => rulings.push(ruling),
            Gate::Open(Effect::Read) => rulings.push(Ruling::Run),
            _ if !rulings.is_empty() => break,
            Gate::Open(effect) => {
                if matches!(effect, Effect::Change | Effect::Send | Effect::Query) {
                    draft.update(task.id, |task| task.progress.started_call = Some(first))?;
                }
                return Ok(Verdict::Call(vec![Ruling::Run]));
            }
            Gate::Undecided(approval) => {
                lifecycle::park(draft, task.id, WaitsFor::Approval(approval))?;
                return Ok(Verdict::Stop);
            }
        }
    }
    Ok(Verdict::Call(rulings))
}

/// Fails a task that is past its `max_tool_rounds`, and returns whether it did.
pub fn ends_for_rounds(draft: &mut Draft, task: &Task, grants: &Grants) -> Ruled<bool> {
    let (most, is_past) =
        (grants.agent.max_tool_rounds, task.progress.tool_rounds > grants.agent.max_tool_rounds.get());
    if is_past {
        lifecycle::fail(
            draft,
            task.id,
            FailureCode::TurnLimit,
            format!("it still wanted tools after {most} rounds, its `max_tool_rounds`"),
        )?;
    }
    Ok(is_past)
}

fn gate(draft: &mut Draft, task: &Task, grants: &Grants, name: CallName, call: &CallRequest) -> Ruled<Gate> {
    let deny = |reason: String| Ok(Gate::Shut(Ruling::Deny(reason)));
    if task.progress.started_call == Some(name) {
        return Ok(Gate::Shut(Ruling::OutcomeUnknown));
    }
    if name.step < task.progress.reopened_at {
        return deny("Not run: the task was stopped before this call started.".to_owned());
    }
    if name.position as usize >= MAX_CALLS_PER_REPLY {
        return deny(format!("Not run: one reply may make {MAX_CALLS_PER_REPLY} calls."));
    }
    let permit = task.progress.permits.get(&name.position);
    let arguments = call.arguments.as_ref().unwrap_or(&Value::Null);
    let (effect, asks) = match policy::rule_on(&call.tool, arguments, grants) {
        Policy::Allow(effect) => (effect, false),
        Policy::Ask(effect) => (effect, true),
        Policy::Deny(reason) => {
            approvals::withdraw_all(draft, task.id, |approval| {
                permit.is_some_and(|p| p.approval == approval.id)
            })?;
            return deny(reason);
        }
    };
    if let Err(problem) = &call.arguments {
        return deny(format!("Not run: the arguments are invalid: {problem}"));
    }

    if let Some(reason) =
        task.progress.team.checklist.bars(grants.agent.loop_type, call.tool.parse().ok(), effect)
    {
        return deny(format!("Not run: {reason}."));
    }
    let open = Ok(Gate::Open(effect));
    // Once a person has been asked, their answer counts, even if the level has since been loosened.
    let Some(permit) = permit else {
        return if asks { ask(draft, task, name, call, effect) } else { open };
    };
    let remark = permit.comment.as_ref().map(|comment| format!(" They said: {comment}")).unwrap_or_default();
    match permit.status {
        ApprovalStatus::Approved => open,
        ApprovalStatus::Rejected => deny(format!("Not run: a person rejected this call.{remark}")),
        ApprovalStatus::Expired => deny("Not run: nobody approved this call in time.".to_owned()),
        ApprovalStatus::ChangesRequested => {
            deny(format!("Not run: a person asked for changes to this call.{remark}"))
        }
        ApprovalStatus::Pending
            if draft.tenant_state.pending_approvals(task.id).any(|a| a.id == permit.approval) =>
        {
            Ok(Gate::Undecided(permit.approval))
        }
        // It was withdrawn while the tool was not granted.
        ApprovalStatus::Pending | ApprovalStatus::Cancelled => ask(draft, task, name, call, effect),
    }
}

fn ask(draft: &mut Draft, task: &Task, name: CallName, call: &CallRequest, effect: Effect) -> Ruled<Gate> {
    let (tool, arguments) = (&call.tool, call.arguments.clone().unwrap_or_default());
    let subject = ["command", "pattern", "path", "url", "query", "title", "repo"]
        .iter()
        .find_map(|field| arguments[field].as_str());
    let method = arguments["method"].as_str().map(|method| format!("{method} ")).unwrap_or_default();
    let summary = subject.map_or_else(|| tool.to_string(), |subject| format!("{tool}: {method}{subject}"));
    let path = excerpt(subject.unwrap_or_default());
    let action = match effect {
        Effect::External => {
            Action::ForgeCall { repo: path.clone(), tool: tool.clone(), request: arguments, call: Some(name) }
        }
        _ => Action::ToolCall { tool: tool.clone(), arguments, call: Some(name), diff: call.diff.clone() },
    };
    let approval = approvals::raise(draft, task.id, effect.risk(), &summary, action)?;
    if let Some(diff) = call.diff.as_deref().map(excerpt) {
        let attempt = task.progress.attempt;
        draft.emit(
            Some(task.id),
            Happening::PatchProposed { attempt, call: name, approval_id: approval, path, diff },
        );
    }
    let permit = Permit { approval, status: ApprovalStatus::Pending, comment: None };
    draft.update(task.id, |task| task.progress.permits.insert(name.position, permit.into()))?;
    Ok(Gate::Undecided(approval))
}
