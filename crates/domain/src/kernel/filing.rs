//! Putting a new task on the board.

use std::collections::BTreeSet;

use super::{approvals, lifecycle, standing};
use crate::base::access::{Principal, Role};
use crate::base::ids::TaskId;
use crate::base::input::check_entries;
use crate::base::limits::MAX_TASK_DEPTH;
use crate::base::money::{Microcents, Usd};
use crate::base::names::RepoName;
use crate::base::refusal::Refusal;
use crate::base::status::Status;
use crate::model::run::repo::RepoCheck;
use crate::model::task::approval::{Action, Risk};
use crate::model::task::progress::{Progress, WaitsFor};
use crate::model::task::workspace::Workspace;
use crate::model::task::{Brief, Priority, Task, TaskKind};
use crate::model::team::Teamwork;
use crate::model::team::squad::TaskTemplate;
use crate::model::tenant::ledger::Spend;
use crate::protocol::event::Happening;
use crate::state::draft::{Draft, Ruled};

/// The task for a template, checked and not yet filed.
pub fn from_template(draft: &mut Draft, template: &TaskTemplate) -> Ruled<(Task, Brief)> {
    let TaskTemplate { agent, title, description, input, output_schema, secrets, team } = template.clone();
    check_room(draft)?;
    draft.tenant_state.agent("assigned_to", &agent)?;
    if let Some(missing) = draft.tenant_state.missing_secrets(&secrets).first() {
        return Err(Refusal::WrongState(format!(
            "it needs the secret `{missing}`, which an admin has yet to set"
        )));
    }
    let mut task = blank(draft, TaskKind::Agent, title);
    (task.assigned_to, task.budget) =
        (Some(agent), Some(draft.settings().budget.per_task_limit.microcents()));
    task.progress.team = team.into();
    Ok((task, Brief { description, input, output_schema, ..Brief::default() }))
}

/// Files a task that is nothing but its approval.
pub fn propose(draft: &mut Draft, risk: Risk, summary: String, action: Action) -> Ruled<TaskId> {
    let task = blank(draft, TaskKind::Proposal, summary.clone());
    let id = file(draft, task, Brief::default())?;
    let approval = approvals::raise(draft, id, risk, &summary, action)?;
    lifecycle::park(draft, id, WaitsFor::Approval(approval)).map(|()| id)
}

pub fn file_repo_check(
    draft: &mut Draft,
    by: &Principal,
    repo: &RepoName,
    check: &RepoCheck,
) -> Ruled<TaskId> {
    check_room(draft)?;
    if check.find_hosts && by.role != Role::Admin {
        return Err(Refusal::Forbidden(
            "`find_hosts`: only an admin may let an install past the list".to_owned(),
        ));
    }
    draft.tenant_state.repo(repo).map_err(|_| Refusal::NotFound("repo"))?;
    let mut task = blank(draft, TaskKind::RepoCheck, format!("Check {repo}"));
    task.workspace.repo = Some(repo.clone());
    file(draft, task, Brief { input: serde_json::to_value(check).ok(), ..Brief::default() })
}

/// For what users file. A run's stages are not refused, since that would lose work that was accepted.
pub fn check_room(draft: &Draft) -> Ruled {
    let most = draft.tenant_state.tenant.terms.value.max_queued_tasks.get();
    if draft.tenant_state.live_count() < most as usize { Ok(()) } else { Err(Refusal::TooManyTasks(most)) }
}

/// Refuses to revive what retention has taken.
pub fn check_revivable(draft: &Draft, task: &Task) -> Ruled {
    match (task.workspace_expired, task.transcript_expired) {
        (true, _) => Err(Refusal::Expired("the task's workspace")),
        (_, true) => Err(Refusal::Expired("the task's transcript")),
        _ => check_room(draft),
    }
}

/// A task with a workspace of its own and nothing else.
pub fn blank(draft: &mut Draft, kind: TaskKind, title: String) -> Task {
    Task {
        id: draft.new_id(),
        tenant_id: draft.tenant_state.tenant.id,
        kind,
        title,
        status: Status::Created,
        waiting_on: None,
        assigned_to: None,
        created_by: draft.actor.clone(),
        priority: Priority::default(),
        parent_id: None,
        run_id: None,
        session_id: None,
        dependencies: Vec::new(),
        budget: None,
        limits: draft.settings().task_defaults,
        spend: Spend::default(),
        turns: 0,
        input_tokens: 0,
        output_tokens: 0,
        workspace: Workspace::empty(draft.new_id()),
        progress: Progress { team: Teamwork::plain(), ..Progress::default() },
        run: None,
        result: None,
        output: None,
        error: None,
        transcript_expired: false,
        workspace_expired: false,
        version: 1,
        created_at: draft.now,
        updated_at: draft.now,
    }
}

pub fn file(draft: &mut Draft, mut task: Task, brief: Brief) -> Ruled<TaskId> {
    draft.visit()?;
    (task.status, task.waiting_on) = standing::of(draft, &task);
    let Task { id, kind, status, parent_id, .. } = task;
    let (title, assigned_to) = (task.title.clone(), task.assigned_to.clone());
    draft.put_task(task);
    draft.put_brief(id, brief);
    draft.emit(Some(id), Happening::TaskCreated { kind, title, status, assigned_to, parent_id });
    if let Some(parent) = parent_id {
        lifecycle::refresh(draft, parent)?;
        draft.money_moved = true;
    }
    fail_if_doomed(draft, id)?;
    Ok(id)
}

/// Fails a task one of whose dependencies had already failed or been cancelled.
pub fn fail_if_doomed(draft: &mut Draft, id: TaskId) -> Ruled {
    let blockers = draft.task(id)?.progress.blocked_by.clone();
    match blockers.into_iter().filter_map(|id| draft.task(id).ok()).find(|task| task.status.has_ended()) {
        Some(dependency) => lifecycle::fail_for_dependency(draft, id, &dependency),
        None => Ok(()),
    }
}

/// The limit that `by` asked for, or the tenant's default.
pub fn budget_for(draft: &Draft, by: &Principal, asked: Option<Usd>) -> Ruled<Microcents> {
    let default = draft.settings().budget.per_task_limit;
    match asked {
        Some(asked) if asked > default && by.role != Role::Admin => Err(Refusal::Forbidden(format!(
            "`budget_usd`: only an admin may go above {}, the tenant's `budget.per_task_limit`",
            default.microcents()
        ))),
        _ => Ok(asked.unwrap_or(default).microcents()),
    }
}

/// Gives `task` these dependencies, unless it would then wait for itself.
pub fn depend(draft: &Draft, task: &mut Task, dependencies: &[TaskId]) -> Ruled {
    check_entries("dependencies", dependencies)?;
    task.dependencies = BTreeSet::from_iter(dependencies.iter().copied()).into_iter().collect();
    task.progress.blocked_by.clear();
    for &id in &task.dependencies {
        let dependency =
            draft.task(id).map_err(|_| Refusal::invalid("dependencies", format!("no task is {id}")))?;
        if dependency.status != Status::Completed {
            task.progress.blocked_by.push(id);
        }
    }
    if task.progress.blocked_by.is_empty() {
        return Ok(());
    }

    // Walks towards those who wait for the task: its parent and its dependents, and theirs. A new
    // task has few of these, however long the chain that it joins.
    let mut waiters = BTreeSet::new();
    let mut frontier: Vec<TaskId> = std::iter::once(task.id).chain(task.parent_id).collect();
    while let Some(id) = frontier.pop() {
        draft.visit()?;
        if task.progress.blocked_by.contains(&id) {
            return Err(Refusal::invalid("dependencies", format!("depending on {id} would make a cycle")));
        }
        if waiters.insert(id) {
            frontier.extend(
                draft.tenant_state.dependents(id).chain(draft.task(id).ok().and_then(|task| task.parent_id)),
            );
        }
    }
    Ok(())
}

pub fn check_parent(draft: &Draft, id: TaskId) -> Ruled {
    let parent = draft.task(id).map_err(|_| Refusal::invalid("parent_id", format!("no task is {id}")))?;
    if parent.run_id.or(parent.session_id).is_some()
        || parent.progress.part.is_some()
        || parent.kind != TaskKind::Agent
    {
        return Err(Refusal::invalid(
            "parent_id",
            "a run or a session files its own children, and a job has none",
        ));
    }
    if draft.tenant_state.lineage(id).count() >= MAX_TASK_DEPTH {
        return Err(Refusal::invalid("parent_id", format!("tasks nest at most {MAX_TASK_DEPTH} deep")));
    }
    if matches!(parent.status, Status::InProgress | Status::InReview) || parent.status.has_ended() {
        return Err(Refusal::WrongState(format!(
            "the parent is {}, and so cannot wait for a child",
            parent.status
        )));
    }
    Ok(())
}
