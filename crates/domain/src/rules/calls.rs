//! The one gate before every tool call.

use serde_json::Value;

use super::{Ruled, approvals, lifecycle};
use crate::agent::Agent;
use crate::approval::{Action, ApprovalStatus};
use crate::decision::Draft;
use crate::failure::FailureCode;
use crate::host::{CallRequest, Ruling, Verdict};
use crate::ids::ApprovalId;
use crate::limits::MAX_CALLS_PER_REPLY;
use crate::policy::{self, Policy};
use crate::task::{Need, Permit, Task};
use crate::tool::{Effect, Tool};
use crate::transcript::CallName;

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
    let name = task.assigned_to.clone().unwrap_or_else(crate::agent::assistant);
    let agent = draft.board.agent("assigned_to", &name)?;
    if task.progress.tool_rounds > agent.max_tool_rounds.get() {
        let message =
            format!("it still wanted tools after {} rounds, its `max_tool_rounds`", agent.max_tool_rounds);
        lifecycle::fail(draft, task.id, FailureCode::TurnLimit, message)?;
        return Ok(Verdict::Stop);
    }

    let mut gates = Vec::with_capacity(calls.len());
    for (position, call) in (first.position..).zip(calls) {
        gates.push(gate(draft, task, &agent, CallName { position, ..first }, call)?);
    }
    let mut rulings = Vec::new();
    for gate in gates {
        match gate {
            Gate::Shut(ruling) => rulings.push(ruling),
            Gate::Open(Effect::Read) => rulings.push(Ruling::Run),
            _ if !rulings.is_empty() => break,
            Gate::Open(effect) => {
                if matches!(effect, Effect::Change | Effect::Send) {
                    draft.update(task.id, |task| task.progress.started_call = Some(first))?;
                }
                return Ok(Verdict::Call(vec![Ruling::Run]));
            }
            Gate::Undecided(approval) => {
                lifecycle::park(draft, task.id, Need::Approval(approval))?;
                return Ok(Verdict::Stop);
            }
        }
    }
    Ok(Verdict::Call(rulings))
}

fn gate(draft: &mut Draft, task: &Task, agent: &Agent, name: CallName, call: &CallRequest) -> Ruled<Gate> {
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
    let (tool, asks) = match policy::rule_on(&call.tool, arguments, agent, draft.settings().autonomy.level) {
        Policy::Allow(tool) => (tool, false),
        Policy::Ask(tool) => (tool, true),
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

    let open = Ok(Gate::Open(tool.effect(arguments)));
    // Once a person has been asked, their answer counts, even if the level has since been loosened.
    let Some(permit) = permit else {
        return if asks { ask(draft, task, name, tool, arguments) } else { open };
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
            if draft.board.pending_approvals(task.id).any(|a| a.id == permit.approval) =>
        {
            Ok(Gate::Undecided(permit.approval))
        }
        // It was withdrawn while the tool was not granted.
        ApprovalStatus::Pending | ApprovalStatus::Cancelled => ask(draft, task, name, tool, arguments),
    }
}

fn ask(draft: &mut Draft, task: &Task, name: CallName, tool: Tool, arguments: &Value) -> Ruled<Gate> {
    let risk = tool.effect(arguments).risk();
    let subject = ["command", "pattern", "path", "url"].iter().find_map(|field| arguments[field].as_str());
    let method = arguments["method"].as_str().map(|method| format!("{method} ")).unwrap_or_default();
    let summary = subject.map_or_else(|| tool.to_string(), |subject| format!("{tool}: {method}{subject}"));
    let approval = approvals::raise(
        draft,
        task.id,
        risk,
        &summary,
        Action::ToolCall { tool, arguments: arguments.clone() },
    )?;
    let permit = Permit { approval, status: ApprovalStatus::Pending, comment: None };
    draft.update(task.id, |task| task.progress.permits.insert(name.position, permit))?;
    Ok(Gate::Undecided(approval))
}
