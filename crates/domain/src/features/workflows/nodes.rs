//! A node as a task: filing it, handing it to a worker, and its output.

use std::sync::Arc;

use super::{Survey, survey};
use crate::base::failure::{Failure, FailureCode};
use crate::base::input::excerpt;
use crate::base::limits::MAX_NODE_OUTPUT_BYTES;
use crate::base::status::Status;
use crate::kernel::filing;
use crate::kernel::lifecycle::Ending;
use crate::model::task::workspace::Workspace;
use crate::model::task::{Brief, Task, TaskKind};
use crate::model::workflow::{NodeJob, NodeKind, NodeRef};
use crate::protocol::event::Happening;
use crate::protocol::report::Outcome;
use crate::state::draft::{Draft, Ruled};

pub(super) fn file(draft: &mut Draft, survey: &Survey, position: usize) -> Ruled {
    let (run, node) = (&survey.run, &survey.blueprint.workflow.nodes[position]);
    let mut task = filing::blank(draft, TaskKind::Node, node.id.clone());
    (task.parent_id, task.run_id) = (Some(run.id), Some(run.id));
    (task.created_by, task.priority, task.limits) = (run.created_by.clone(), run.priority, run.limits);
    task.progress.node = Some(NodeRef { id: node.id.clone(), position }.into());
    let mut brief = Brief::default();
    if let NodeKind::Agent(agent) = &node.kind {
        (task.kind, task.assigned_to) = (TaskKind::Agent, agent.agent_ref.parse().ok());
        task.progress.timeout_ms = agent.timeout_ms;
        task.limits.max_retries = agent.retry.map_or(task.limits.max_retries, |retry| retry.max);
        brief.output_schema = agent.output_schema.clone();
        // It starts from a copy of its nearest ancestor's files, so parallel nodes never share a folder.
        let earlier: Vec<_> = completed_ancestors(survey, position)
            .filter(|it| it.workspace.files.snapshot.is_some())
            .collect();
        let copy_of = earlier.first().map(|it| (it.workspace.id, it.workspace.files.clone().into()));
        // What the other branches have changed is merged in, from the earliest on.
        let nearest = earlier.first().and_then(|it| it.progress.node.as_ref());
        let has_it = |other: &Task| {
            nearest.is_some_and(|node| completed_ancestors(survey, node.position).any(|it| it.id == other.id))
        };
        let unmerged = earlier.iter().skip(1).rev().filter(|other| !has_it(other)).map(|other| other.id);
        task.team_mut().unmerged.extend(unmerged);
        let Workspace { repo, git_ref, .. } = run.workspace.clone();
        task.workspace = Workspace { repo, git_ref, copy_of, ..task.workspace };
    }
    filing::file(draft, task, brief).map(drop)
}

fn completed_ancestors(survey: &Survey, position: usize) -> impl Iterator<Item = &Arc<Task>> {
    survey
        .blueprint
        .graph
        .ancestors(position)
        .into_iter()
        .filter_map(|ancestor| survey.seats[ancestor].as_ref())
}

/// `None` for a task that is no node.
pub fn start(draft: &mut Draft, task: &Task) -> Ruled<Option<NodeJob>> {
    let Some((run, node)) = task.run_id.zip(task.progress.node.as_ref()) else { return Ok(None) };
    // An attempt that follows a wait or a crash only carries on.
    if task.progress.messages == task.progress.reopened_at {
        draft.emit(
            Some(task.id),
            Happening::NodeStarted { node_id: node.id.clone(), attempt: task.progress.attempt },
        );
    }
    let (survey, position) = (survey(draft, run)?, node.position);
    let (blueprint, id_of) = (&survey.blueprint, |task: &Task| Some(task.progress.node.clone()?.id));
    let live_sources = blueprint.graph.live_sources(position, &survey.standings);
    Ok(Some(NodeJob {
        blueprint: Arc::clone(blueprint),
        position,
        ancestors: completed_ancestors(&survey, position)
            .filter_map(|it| Some((id_of(it)?, it.clone())))
            .collect(),
        live_sources: live_sources.map(|source| blueprint.workflow.nodes[source].id.clone()).collect(),
    }))
}

/// Without a schema, an agent's output is its text.
pub fn ending(Outcome { result, output }: Outcome) -> Ending {
    let output = output.unwrap_or_else(|| crate::base::input::without_nul(&result).into());
    match output.as_str().map_or_else(|| output.to_string().len(), str::len) {
        ..=MAX_NODE_OUTPUT_BYTES => Ending::Completed(Outcome { result, output: Some(output) }),
        bytes => {
            let problem = format!("its output is {bytes} bytes long; the most is {MAX_NODE_OUTPUT_BYTES}");
            Ending::Failed(Failure::new(FailureCode::Validation, problem))
        }
    }
}

pub fn announce_end(draft: &mut Draft, task: &Task, node: &NodeRef) {
    let (node_id, attempt) = (node.id.clone(), task.progress.attempt);
    let happening = match (task.error.clone(), task.output_or_null()) {
        (Some(error), _) => Happening::NodeFailed { node_id, attempt, error },
        _ if task.status == Status::Cancelled => Happening::NodeCancelled { node_id, attempt },
        (None, output) => {
            let whole = output.as_str().map_or_else(|| output.to_string(), str::to_owned);
            let output =
                Some(excerpt(&whole)).filter(|short| *short != whole).map_or(output.clone(), Into::into);
            Happening::NodeCompleted { node_id, attempt, output, cost_microcents: task.spend.spent }
        }
    };
    draft.emit(Some(task.id), happening);
}
