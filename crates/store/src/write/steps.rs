//! The two tables that every step writes. A step sets only the few columns that it changes, none of which a task's
//! indexes have, so Postgres keeps the row on its page and touches no index.

use std::sync::Arc;

use domain::model::task::Task;
use domain::model::tenant::ledger::ModelCall;
use engine::Commit;

use crate::statement::{Statement, Table};

/// The time to write rows in part grows with the square of their number.
const MOST_IN_PART: usize = 512;

pub fn tasks(statement: &mut Statement, Commit { before, changes, .. }: &Commit) {
    let (mut new, mut stepped, mut changed) = (Vec::new(), Vec::new(), Vec::new());
    let is_in_part = statement.may_write_in_part() && changes.tasks.len() <= MOST_IN_PART;
    for task in changes.tasks.values() {
        match before.tenant_state(task.tenant_id).and_then(|tenant_state| tenant_state.task(task.id).ok()) {
            None => new.push(task),
            Some(stored) if is_in_part && is_a_step(&stored, task) => stepped.push(task),
            Some(_) => changed.push(task),
        }
    }
    other_columns(step_columns(statement.table("tasks", new))).insert();
    step_columns(statement.table("tasks", stepped)).update();
    other_columns(step_columns(statement.table("tasks", changed))).upsert(1);
}

fn is_a_step(stored: &Task, task: &Task) -> bool {
    let Task { spend, turns, input_tokens, output_tokens, updated_at, .. } = *task;
    stored.version == task.version
        && *task
            == Task {
                spend,
                turns,
                input_tokens,
                output_tokens,
                progress: task.progress.clone(),
                updated_at,
                ..stored.clone()
            }
}

type Tasks<'a, 'k, 'r> = Table<'a, 'k, &'r Arc<Task>>;

fn step_columns<'a, 'k, 'r>(table: Tasks<'a, 'k, 'r>) -> Tasks<'a, 'k, 'r> {
    table
        .keyed(|task| task.id.to_string())
        .column("id", |task| task.id.0)
        .column("spent", |task| task.spend.spent.0)
        .column("unconfirmed", |task| task.spend.unconfirmed.0)
        .column("held", |task| task.spend.held.0)
        .column("turns", |task| i64::from(task.turns))
        .column("input_tokens", |task| task.input_tokens.cast_signed())
        .column("output_tokens", |task| task.output_tokens.cast_signed())
        .json("progress", |task| &task.progress)
        .column("updated_at", |task| task.updated_at)
}

fn other_columns<'a, 'k, 'r>(table: Tasks<'a, 'k, 'r>) -> Tasks<'a, 'k, 'r> {
    table
        .column("tenant_id", |task| task.tenant_id.0)
        .column("type", |task| <&str>::from(task.kind))
        .column("title", |task| task.title.as_str())
        .column("status", |task| <&str>::from(task.status))
        .json("waiting_on", |task| &task.waiting_on)
        .column("assigned_to", |task| task.assigned_to.as_ref().map(|agent| agent.as_str()))
        .json("created_by", |task| &task.created_by)
        .column("priority", |task| <&str>::from(task.priority))
        .column("parent_id", |task| task.parent_id.map(|id| id.0))
        .column("run_id", |task| task.run_id.map(|id| id.0))
        .column("session_id", |task| task.session_id.map(|id| id.0))
        .json("dependencies", |task| &task.dependencies)
        .column("budget", |task| task.budget.map(|limit| limit.0))
        .json("limits", |task| task.limits)
        .json("workspace", |task| &task.workspace)
        .json("run", |task| &task.run)
        .column("result", |task| task.result.as_deref())
        .json("output", |task| &task.output)
        .json("error", |task| &task.error)
        .column("version", |task| i64::from(task.version))
        .column("created_at", |task| task.created_at)
}

pub fn calls(statement: &mut Statement, Commit { before, changes, .. }: &Commit) {
    let is_stored =
        |call: &&Arc<ModelCall>| before.tenant_state(call.tenant_id).is_some_and(|it| it.has_call(call));
    let (closed, new): (Vec<_>, Vec<_>) = changes.calls.values().partition(is_stored);
    closing_columns(statement.table("model_calls", closed)).update();
    closing_columns(statement.table("model_calls", new))
        .column("tenant_id", |call| call.tenant_id.0)
        .column("task_id", |call| call.task_id.0)
        .column("attempt", |call| i64::from(call.attempt))
        .column("agent", |call| call.agent.as_ref().map(|agent| agent.as_str()))
        .column("provider", |call| call.provider.as_str())
        .column("model", |call| call.model.as_str())
        .column("ask", |call| call.ask.0)
        .column("created_at", |call| call.created_at)
        .insert();
}

type Calls<'a, 'k, 'r> = Table<'a, 'k, &'r Arc<ModelCall>>;

fn closing_columns<'a, 'k, 'r>(table: Calls<'a, 'k, 'r>) -> Calls<'a, 'k, 'r> {
    table
        .column("id", |call| call.id.0)
        .column("reported_model", |call| call.reported_model.as_deref())
        .column("state", |call| <&str>::from(call.state))
        .column("cost", |call| call.cost.0)
        .json("usage", |call| call.usage)
}
