//! What an outside agent may do. It is stopped while a person is asked, and finds the answer when it asks again.

use serde_json::json;

use crate::base::failure::FailureCode;
use crate::base::names::Name;
use crate::base::refusal::Refusal;
use crate::base::status::ApprovalStatus;
use crate::kernel::{approvals, lifecycle};
use crate::model::agent::executor::{Outside, Request};
use crate::model::agent::policy;
use crate::model::task::Task;
use crate::model::task::approval::{Action, Approval};
use crate::model::task::progress::{Permit, WaitsFor};
use crate::model::task::verdict::{Ruling, Verdict};
use crate::protocol::event::Happening;
use crate::state::draft::{Draft, Ruled};

/// `None` is our own loop.
pub fn choose(draft: &Draft, executor: &str) -> Ruled<Option<Name>> {
    Ok(draft.executors.find(executor)?.map(|(name, _)| name.clone()))
}

/// Refuses an agent whose grants an outside one could not be held to.
pub fn check_agent(draft: &Draft, agent: &Name) -> Ruled {
    match policy::may_run_anything(&crate::model::agent::grants::Grants::of(
        draft.tenant_state.agent("assigned_to", agent)?,
    )) {
        true => Ok(()),
        false => Err(Refusal::invalid("executor", lacks_commands(agent))),
    }
}

fn lacks_commands(agent: &Name) -> String {
    format!(
        "an outside agent runs any command in the sandbox, so `{agent}` needs `run_command` with the glob `*`"
    )
}

pub fn permit(draft: &mut Draft, task: &Task, request: &Request) -> Ruled<Verdict> {
    let (Some(outside), Some(agent)) = (task.progress.outside.as_deref(), &task.assigned_to) else {
        return Err(Refusal::Forbidden("the task has no outside agent".to_owned()));
    };
    let (grants, is_start) = (draft.tenant_state.grants(task)?, matches!(request, Request::Start(_)));
    if !policy::may_run_anything(&grants) {
        lifecycle::fail(draft, task.id, FailureCode::ToolDenied, lacks_commands(agent))?;
        return Ok(Verdict::Stop);
    }
    let asks_for_itself = is_start && draft.executors.0.get(&outside.executor).is_some_and(|it| it.can_ask());
    let answer = outside.asked.as_ref().filter(|(asked, _)| asked == request).map(|(_, permit)| permit);
    let ruling = match answer.map(|permit| (permit.status, permit.comment.as_deref())) {
        Some((ApprovalStatus::Approved, _)) => Ruling::Run,
        Some((
            ApprovalStatus::Rejected | ApprovalStatus::ChangesRequested | ApprovalStatus::Expired,
            comment,
        )) => Ruling::Deny(format!("It was not approved. {}", comment.unwrap_or_default())),
        _ if asks_for_itself || !policy::asks_about(request.effect(), &grants) => Ruling::Run,
        _ => return ask(draft, task, outside, request),
    };
    if is_start {
        let (attempt, executor) = (task.progress.attempt, outside.executor.clone());
        draft.emit(Some(task.id), Happening::ExecutorStarted { attempt, executor });
    } else if answer.is_some() && ruling == Ruling::Run {
        // Permission to start holds for the whole task, and permission for a call holds once.
        draft.update(task.id, |task| {
            task.progress.outside.iter_mut().for_each(|outside| outside.asked = None)
        })?;
    }
    Ok(Verdict::Call(vec![ruling]))
}

fn ask(draft: &mut Draft, task: &Task, outside: &Outside, request: &Request) -> Ruled<Verdict> {
    let executor = outside.executor.clone();
    let (summary, action) = match request.clone() {
        Request::Start(command) => (
            format!("Start {executor}, which cannot ask before it changes files or runs commands"),
            Action::Executor { executor, command },
        ),
        Request::Call { kind, title, input } => (
            format!("{kind}: {title}"),
            Action::ToolCall {
                tool: kind,
                arguments: json!({"title": title, "input": input}),
                call: None,
                diff: None,
            },
        ),
    };
    let approval = approvals::raise(draft, task.id, request.effect().risk(), &summary, action)?;
    let asked = Some((request.clone(), Permit { approval, status: ApprovalStatus::Pending, comment: None }));
    draft.update(task.id, |task| {
        task.progress.outside = Some(Box::new(Outside { asked, ..outside.clone() }))
    })?;
    lifecycle::park(draft, task.id, WaitsFor::Approval(approval)).map(|()| Verdict::Stop)
}

pub fn note_decision(draft: &mut Draft, decided: &Approval) -> Ruled {
    if draft.task(decided.task_id)?.progress.outside.is_none() {
        return Ok(());
    }
    draft.update(decided.task_id, |task| {
        let asked = task.progress.outside.as_mut().and_then(|outside| outside.asked.as_mut());
        if let Some((_, permit)) = asked.filter(|(_, permit)| permit.approval == decided.id) {
            (permit.status, permit.comment) = (decided.status, decided.comment.clone());
        }
    })
}
