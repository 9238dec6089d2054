//! A `human_gate`: an approval that shows its message, and whose decision is the node's output.

use serde_json::{Value, json};

use super::nodes;
use crate::base::failure::FailureCode;
use crate::base::limits::MAX_COMMENT_BYTES;
use crate::base::refusal::Refusal;
use crate::base::status::ApprovalStatus;
use crate::kernel::{approvals, lifecycle};
use crate::model::task::Task;
use crate::model::task::approval::{Action, Approval, Choice, NodeGate, Risk};
use crate::model::task::progress::WaitsFor;
use crate::model::workflow::{GateType, NodeKind, OnReject, TimeoutAction};
use crate::protocol::event::{Happening, WaitingGate};
use crate::protocol::report::Outcome;
use crate::state::draft::{Draft, Ruled};

pub fn raise(draft: &mut Draft, task: &Task, message: &str, options: &[String]) -> Ruled {
    let (Some((workflow, NodeKind::HumanGate(gate))), Some(node), Some(run)) =
        (draft.tenant_state.node_of(task), &task.progress.node, task.run_id)
    else {
        return Err(Refusal::Forbidden("this task is no gate".to_owned()));
    };
    let action = NodeGate {
        gate: node.id.clone(),
        workflow: workflow.id.clone(),
        message: message.to_owned(),
        gate_type: gate.gate_type,
        options: options.to_vec(),
        assignee: gate.assignee.clone(),
        timeout_ms: gate.timeout_ms,
        timeout_action: gate.timeout_action,
        on_reject: gate.on_reject,
    };
    // No timeout approves a high risk, so only the file itself can let a gate open unattended.
    let risk = if gate.timeout_action == Some(TimeoutAction::Approve) { Risk::Medium } else { Risk::High };
    let approval = approvals::raise(draft, task.id, risk, message, Action::Node(Box::new(action)))?;
    lifecycle::park(draft, task.id, WaitsFor::Approval(approval))?;

    let pending =
        draft.tenant_state.live_children(run).flat_map(|node| draft.tenant_state.pending_approvals(node.id));
    let gates = pending.filter_map(|approval| {
        let Action::Node(gate) = &approval.action else { return None };
        Some(WaitingGate {
            node_id: gate.gate.clone(),
            approval_id: approval.id,
            summary: approval.summary.clone(),
        })
    });
    draft.emit(Some(run), Happening::RunPaused { gates: gates.collect() });
    Ok(())
}

pub fn check_payload(action: &Action, choice: Choice, payload: Option<&Value>) -> Ruled {
    let is_blank = |payload: &&Value| payload.as_str().is_some_and(|text| text.trim().is_empty());
    let problem = match (action, payload.filter(|payload| !is_blank(payload))) {
        (Action::Node(gate), None) if gate.gate_type == GateType::Input && choice == Choice::Approve => {
            "is needed, since this gate asks for input".to_owned()
        }
        (Action::Node(_), Some(payload)) if payload.to_string().len() > MAX_COMMENT_BYTES => {
            format!("may be {MAX_COMMENT_BYTES} bytes long")
        }
        (Action::Node(gate), Some(payload)) if !is_among(&gate.options, payload) => {
            format!("must be one of these texts: {}", Value::from(gate.options.clone()))
        }
        (Action::Node(_), _) | (_, None) => return Ok(()),
        (_, Some(_)) => "only a workflow's gate takes one".to_owned(),
    };
    Err(Refusal::invalid("payload", problem))
}

/// A number is none, since `3.10` would have become `3.1` on its way.
fn is_among(options: &[String], payload: &Value) -> bool {
    let is_said = |said: &str| options.iter().any(|it| it.to_lowercase() == said.trim().to_lowercase());
    options.is_empty() || payload.as_str().is_some_and(is_said)
}

/// `rejection` says why it was not approved, if it was not.
pub fn decided(
    draft: &mut Draft,
    approval: &Approval,
    gate: &NodeGate,
    payload: Option<&Value>,
    rejection: &str,
) -> Ruled {
    let decision = match approval.status {
        ApprovalStatus::Expired => ApprovalStatus::Rejected,
        status => status,
    };
    if decision != ApprovalStatus::Approved && gate.on_reject == OnReject::Fail {
        return lifecycle::fail(draft, approval.task_id, FailureCode::Rejected, rejection);
    }
    let output = json!({"decision": decision, "decided_by": approval.decided_by, "comment": approval.comment, "payload": payload});
    let ending = nodes::ending(Outcome { result: decision.to_string(), output: Some(output) });
    lifecycle::end(draft, approval.task_id, ending)
}
