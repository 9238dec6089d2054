//! What a batch must load into the engine's memory first.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::State;
use super::tenant::TenantState;
use super::unreadable::Unreadable;
use crate::base::access::Key;
use crate::base::ids::{ApprovalId, CallId, TaskId, TenantId};
use crate::model::agent::memory::NoteHead;
use crate::model::run::source::{Content, LabelMark, TicketKey};
use crate::model::task::approval::Approval;
use crate::model::task::schedule::ScheduledWork;
use crate::model::task::slack::Deed;
use crate::model::task::{Brief, Task, TaskKind};
use crate::model::tenant::Tenant;
use crate::model::tenant::ledger::{DailySpend, ModelCall, MonthlySpend};
use crate::model::tenant::stop::StopSwitch;
use crate::model::workflow::Revision;
use crate::protocol::command::{Command, Steering, SystemCommand, UserCommand};
use crate::protocol::definition::{DefinitionName, StoredDefinition};
use crate::protocol::report::Intent;

/// Rows that commands name and that memory may not hold.
#[derive(Debug, Default, PartialEq)]
pub struct RowsToLoad {
    /// Each with its dependencies, and the whole families of all these but for sessions' earlier turns.
    pub tasks: Vec<TaskId>,
    pub briefs: Vec<TaskId>,
    pub approvals: Vec<ApprovalId>,
    pub calls: Vec<CallId>,
    pub marks: Vec<TicketKey>,
}

impl RowsToLoad {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Debug, Clone, Default)]
pub struct Rows {
    pub server_stop: Option<StopSwitch>,
    /// Each with the number of its latest event.
    pub tenants: Vec<(Tenant, u64)>,
    pub keys: Vec<Key>,
    pub definitions: Vec<StoredDefinition>,
    pub months: Vec<MonthlySpend>,
    pub days: Vec<DailySpend>,
    pub tasks: Vec<Task>,
    /// Of the workflow runs among the tasks.
    pub revisions: Vec<Arc<Revision>>,
    pub briefs: Vec<(TenantId, TaskId, Brief)>,
    pub approvals: Vec<Approval>,
    pub calls: Vec<ModelCall>,
    pub marks: Vec<(TicketKey, LabelMark)>,
    pub notes: Vec<NoteHead>,
    pub unreadable: Vec<Unreadable>,
    /// Of the tasks, briefs and revisions that a batch has asked for, as they are stored.
    pub bytes: usize,
}

impl State {
    /// Adds to `rows_to_load` what deciding `command` will look at.
    pub fn rows_to_load(&self, command: &Command, rows_to_load: &mut RowsToLoad) {
        let (Command::User { tenant, .. } | Command::System { tenant, .. }) = command else { return };
        let Some(tenant_state) = self.tenant_state(*tenant) else { return };
        let absent = |id: &TaskId| !tenant_state.tasks.contains_key(id);
        match command {
            Command::User { command: UserCommand::FileTask(new), .. } => {
                rows_to_load
                    .tasks
                    .extend(new.dependencies.iter().chain(&new.parent_id).copied().filter(absent));
            }
            Command::User { command: UserCommand::Steer { task, steering }, .. } => {
                let known = tenant_state.tasks.get(task);
                // Only a loop run makes a comment a part of its brief.
                let is_plain_comment = matches!(steering, Steering::Comment { .. })
                    && known.is_some_and(|it| it.kind != TaskKind::LoopRun);
                rows_to_load.briefs.extend((!is_plain_comment).then_some(*task));
                match known {
                    Some(known) => {
                        rows_to_load.tasks.extend(known.progress.blocked_by.iter().copied().filter(absent))
                    }
                    None => rows_to_load.tasks.push(*task),
                }
                if let Steering::Edit { edit, .. } = steering {
                    rows_to_load.tasks.extend(edit.dependencies.iter().flatten().copied().filter(absent));
                }
            }
            Command::User {
                command: UserCommand::AddTurn { session, .. } | UserCommand::NoteExport(session),
                ..
            } => {
                rows_to_load.tasks.extend(Some(*session).filter(absent));
            }
            Command::User { command: UserCommand::Decide { approval, .. }, .. }
                if !tenant_state.approvals.contains_key(approval) =>
            {
                rows_to_load.approvals.push(*approval);
            }
            Command::User { command: UserCommand::SettleCall { task, call, .. }, .. } => {
                rows_to_load.tasks.extend(Some(*task).filter(absent));
                rows_to_load
                    .calls
                    .extend(Some(*call).filter(|call| !tenant_state.calls.contains_key(&(*task, *call))));
            }
            Command::User { command: UserCommand::RunSchedule(name), .. } => {
                if let Some(ScheduledWork::Heartbeat { agent, .. }) =
                    tenant_state.schedule(&DefinitionName::Schedule(name.clone())).map(|it| &it.work)
                {
                    rows_to_load.briefs.extend(tenant_state.backlog(agent).map(|task| task.id));
                }
            }
            Command::User { command: UserCommand::Fork { inheritance, .. }, .. } => {
                rows_to_load.tasks.extend(Some(inheritance.from.task_id).filter(absent));
                rows_to_load.briefs.push(inheritance.from.task_id);
            }
            Command::User { command: UserCommand::SubmitTicket(new), .. } => {
                rows_to_load.briefs.extend(tenant_state.live_run(&new.repo, &new.ticket.id));
            }
            Command::System { command: SystemCommand::Arrived(arrival), .. } => match &arrival.content {
                Content::News(news) => {
                    rows_to_load.briefs.extend(tenant_state.live_run(&news.repo, &news.ticket.id));
                    rows_to_load.marks.push(news.key(*tenant, &arrival.source));
                }
                Content::Slack(news) => match &news.deed {
                    Deed::Said(said) => rows_to_load.briefs.extend(tenant_state.live_in(&said.thread)),
                    Deed::Clicked(id, _) => rows_to_load
                        .approvals
                        .extend(Some(*id).filter(|id| !tenant_state.approvals.contains_key(id))),
                },
                Content::Settled(_) => {}
            },
            Command::System { command: SystemCommand::Report { report, .. }, .. } => {
                let task = report.attempt.task;
                match tenant_state.tasks.get(&task) {
                    None => rows_to_load.tasks.push(task),
                    // What follows a stage may depend on the ticket and its criteria, and reviewers are given the brief.
                    Some(stage) if matches!(report.intent, Intent::Finish(_)) => {
                        let is_reviewed = !stage.progress.team.reviewers.is_empty();
                        rows_to_load.briefs.extend(stage.stage_of().or(is_reviewed.then_some(task)))
                    }
                    Some(_) => {}
                }
                let call = report.record.charge.as_ref().map(|(call, _)| *call);
                rows_to_load
                    .calls
                    .extend(call.filter(|call| !tenant_state.calls.contains_key(&(task, *call))));
            }
            Command::System { command: SystemCommand::PullRead { run, .. }, .. } => {
                rows_to_load.tasks.extend(Some(*run).filter(absent));
            }
            Command::System { command: SystemCommand::WorkerLeft { attempt, .. }, .. } => {
                let holds =
                    tenant_state.calls.range((attempt.task, CallId::MIN)..=(attempt.task, CallId::MAX));
                rows_to_load.tasks.extend(holds.map(|(_, call)| call.task_id).filter(absent));
            }
            _ => {}
        }
    }

    /// Takes in stored rows. Where memory holds a row already, memory is the later.
    pub fn admit(&mut self, mut rows: Rows) {
        let set_aside = rows.set_aside();
        self.server_stop = self.server_stop.take().or(rows.server_stop);
        for (tenant, seq) in rows.tenants {
            self.slugs.insert(tenant.slug.clone(), tenant.id);
            self.tenant_states.insert(tenant.id, Arc::new(TenantState::new(Arc::new(tenant), seq)));
        }
        for (id, row) in set_aside {
            self.with_tenant(row.tenant, |tenant_state| _ = tenant_state.set_aside.insert(id, row.fault));
        }
        for row in rows.unreadable {
            self.with_tenant(row.tenant, |tenant_state| {
                tenant_state.lacking.extend(row.needed_by_all().cloned())
            });
            self.faults.insert(row.fault);
        }
        for key in rows.keys {
            self.key_hashes.insert(key.hash.clone(), (key.tenant_id, key.id));
            self.with_tenant(key.tenant_id, |tenant_state| drop(tenant_state.keys.insert(key.id, key)));
        }
        for defined in rows.definitions {
            self.with_tenant(defined.tenant_id, |tenant_state| {
                tenant_state.put_definition(defined.name.clone(), Some(defined))
            });
        }
        for note in rows.notes {
            self.with_tenant(note.tenant_id, |tenant_state| {
                _ = tenant_state.notes.insert(note.name, note.version)
            });
        }
        for row in rows.months {
            self.with_tenant(row.tenant_id, |tenant_state| {
                _ = tenant_state.months.insert(row.month, row.tally)
            });
        }
        for row in rows.days {
            self.with_tenant(row.tenant_id, |tenant_state| {
                _ = tenant_state.days.insert(row.agent.clone(), row)
            });
        }
        let revisions: BTreeMap<_, _> = rows.revisions.into_iter().map(|it| (it.id, it)).collect();
        for task in rows.tasks {
            self.with_tenant(task.tenant_id, |tenant_state| {
                if !tenant_state.tasks.contains_key(&task.id) && !tenant_state.is_set_aside(task.id) {
                    let revision = task.progress.flow.as_ref().and_then(|flow| revisions.get(&flow.revision));
                    tenant_state.revisions.extend(revision.map(|revision| (task.id, Arc::clone(revision))));
                    tenant_state.put_task(Arc::new(task));
                }
            });
        }
        for (tenant, id, brief) in rows.briefs {
            self.with_tenant(tenant, |tenant_state| {
                _ = tenant_state.briefs.entry(id).or_insert(Arc::new(brief))
            });
        }
        for (key, mark) in rows.marks {
            self.with_tenant(key.tenant_id, |tenant_state| _ = tenant_state.marks.entry(key).or_insert(mark));
        }
        for approval in rows.approvals {
            self.with_tenant(approval.tenant_id, |tenant_state| {
                if !tenant_state.approvals.contains_key(&approval.id)
                    && !tenant_state.is_set_aside(approval.task_id)
                {
                    tenant_state.put_approval(Arc::new(approval));
                }
            });
        }
        for call in rows.calls {
            self.with_tenant(call.tenant_id, |tenant_state| {
                if !tenant_state.has_call(&call) && !tenant_state.is_set_aside(call.task_id) {
                    tenant_state.put_call(Arc::new(call));
                }
            });
        }
    }
}
