//! A stored row that cannot be read, and the work that is set aside with it so that no rule changes it.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::base::ids::{RevisionId, TaskId, TenantId};
use crate::model::task::{Task, TaskKind};
use crate::protocol::definition::DefinitionName;
use crate::state::Rows;

#[derive(Debug, Clone)]
pub struct Unreadable {
    /// Its table and key, and what is wrong.
    pub fault: Arc<str>,
    pub tenant: TenantId,
    pub subject: Subject,
}

/// What a row is a part of.
#[derive(Debug, Clone, PartialEq)]
pub enum Subject {
    Tenant,
    Task {
        id: TaskId,
        parent: Option<TaskId>,
    },
    Revision(RevisionId),
    Definition(DefinitionName),
    /// No work needs it.
    Other,
}

impl Unreadable {
    /// A definition without which any task might go wrong: a secret would not be redacted, or a policy not be told.
    pub(crate) fn needed_by_all(&self) -> Option<&DefinitionName> {
        use DefinitionName::{McpServer, Meter, Policy, Provider, Record, Secret, Squad};
        match &self.subject {
            Subject::Definition(
                name @ (McpServer(_) | Policy(_) | Meter(_) | Provider(_) | Record(_) | Secret(_) | Squad(_)),
            ) => Some(name),
            _ => None,
        }
    }

    fn is_needed_by(&self, task: &Task) -> bool {
        let is_live = self.tenant == task.tenant_id && !task.status.has_ended();
        match &self.subject {
            Subject::Revision(id) => task.progress.flow.as_ref().is_some_and(|flow| flow.revision == *id),
            // A run may give a later stage to any agent.
            Subject::Definition(DefinitionName::Agent(name)) => {
                is_live
                    && (task.assigned_to.as_ref() == Some(name)
                        || matches!(
                            task.kind,
                            TaskKind::LoopRun | TaskKind::WorkflowRun | TaskKind::Round | TaskKind::Backtest
                        ))
            }
            Subject::Definition(DefinitionName::Repo(name)) => {
                is_live && task.workspace.repo.as_ref() == Some(name)
            }
            _ => false,
        }
    }
}

impl Rows {
    /// Takes out the tenants and the whole families that an unreadable row belongs to. Returns each of those tasks, with that row.
    pub(crate) fn set_aside(&mut self) -> BTreeMap<TaskId, Unreadable> {
        if self.unreadable.is_empty() {
            return BTreeMap::new();
        }
        let is_whole = |id: TenantId| {
            !self.unreadable.iter().any(|row| row.tenant == id && row.subject == Subject::Tenant)
        };
        self.tenants.retain(|(tenant, _)| is_whole(tenant.id));

        let mut parents = BTreeMap::from_iter(self.tasks.iter().map(|task| (task.id, task.parent_id)));
        let mut struck = Vec::new();
        for row in &self.unreadable {
            if let Subject::Task { id, parent } = row.subject {
                let known = parents.entry(id).or_default();
                *known = known.or(parent);
                struck.push((id, row));
            }
            struck.extend(self.tasks.iter().filter(|task| row.is_needed_by(task)).map(|task| (task.id, row)));
        }
        let root =
            |id: TaskId| std::iter::successors(Some(id), |id| *parents.get(id)?).take(parents.len()).last();
        let by_root = BTreeMap::from_iter(struck.into_iter().map(|(id, row)| (root(id), row)));
        let aside = BTreeMap::from_iter(
            parents.keys().filter_map(|id| Some((*id, (*by_root.get(&root(*id))?).clone()))),
        );

        self.tasks.retain(|task| !aside.contains_key(&task.id));
        aside
    }
}
