//! One tenant's share of the engine's memory: its configuration and the headers of its live work.

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};

use super::aliases::Latencies;
use super::index::{Due, Entry, Timer, approval_entries, entries, unstartable};
use super::queue::{Queue, Review};
use super::sizes::Sizes;
use crate::base::Timestamp;
use crate::base::access::Key;
use crate::base::ids::{ApprovalId, CallId, KeyId, TaskId};
use crate::base::names::Name;
use crate::base::refusal::Refusal;
use crate::base::status::Status;
use crate::model::agent::memory::{NoteName, Shelf};
use crate::model::run::source::{LabelMark, TicketKey};
use crate::model::task::approval::Approval;
use crate::model::task::progress::WaitsFor;
use crate::model::task::{Brief, Task, TaskKind};
use crate::model::tenant::Tenant;
use crate::model::tenant::ledger::{CallState, DailySpend, ModelCall, Month, Spend, Tally};
use crate::model::workflow::{NodeKind, Revision, Workflow};
use crate::protocol::definition::{Definition, DefinitionName, StoredDefinition};
use crate::protocol::host::Attempt;

/// The maps are persistent, so a copy costs a few pointers. That is how a refused command or a
/// rejected batch is undone: the copy is dropped.
#[derive(Debug, Clone)]
pub struct TenantState {
    pub tenant: Arc<Tenant>,
    /// Of the latest event.
    pub seq: u64,
    pub keys: OrdMap<KeyId, Key>,
    pub definitions: OrdMap<DefinitionName, StoredDefinition>,
    pub(crate) months: OrdMap<Month, Tally>,
    pub(crate) days: OrdMap<Name, DailySpend>,
    /// Not stored: a new leader measures afresh.
    pub(crate) latencies: Latencies,
    /// Whole families, for as long as their root lives.
    pub(crate) tasks: OrdMap<TaskId, Arc<Task>>,
    /// What each workflow run among them started with.
    pub(crate) revisions: OrdMap<TaskId, Arc<Revision>>,
    pub(crate) approvals: OrdMap<ApprovalId, Arc<Approval>>,
    pub(crate) calls: OrdMap<(TaskId, CallId), Arc<ModelCall>>,
    /// Only those that this batch has loaded or written, like the marks.
    pub(crate) briefs: OrdMap<TaskId, Arc<Brief>>,
    pub(crate) marks: OrdMap<TicketKey, LabelMark>,
    /// The latest version of each.
    pub(crate) notes: OrdMap<NoteName, u32>,
    /// The tasks of families with a row that cannot be read, each with what is wrong.
    pub(crate) set_aside: OrdMap<TaskId, Arc<str>>,
    /// Definitions that cannot be read, and without which no work starts.
    pub(crate) lacking: OrdSet<DefinitionName>,
    /// How many tasks each agent has in hand.
    loads: OrdMap<Name, u32>,
    /// How many of `tasks` have not ended.
    live: usize,
    pub(crate) sizes: Sizes,
    pub(super) queue: Queue,
    pub(super) review: Option<Review>,
    pub(super) index: OrdSet<Entry>,
    /// Timers that could not be fired, each with the time of the next try.
    pub(super) put_off: OrdMap<Timer, Timestamp>,
    /// What may be forgotten once this batch has been committed.
    guests: Vec<Guest>,
}

#[derive(Debug, Clone)]
enum Guest {
    Family(TaskId),
    Approval(ApprovalId),
    Call(TaskId, CallId),
}

/// Its agent, unless it waits for a person or a heartbeat.
fn holder(task: &Task) -> Option<&Name> {
    let is_in_hand = task.kind == TaskKind::Agent
        && !task.is_at_rest()
        && task.progress.waits_for != Some(WaitsFor::Heartbeat);
    task.assigned_to.as_ref().filter(|_| is_in_hand)
}

impl TenantState {
    pub(crate) fn new(tenant: Arc<Tenant>, seq: u64) -> Self {
        Self {
            tenant,
            seq,
            keys: OrdMap::new(),
            definitions: OrdMap::new(),
            months: OrdMap::new(),
            days: OrdMap::new(),
            latencies: Latencies::default(),
            tasks: OrdMap::new(),
            revisions: OrdMap::new(),
            approvals: OrdMap::new(),
            calls: OrdMap::new(),
            briefs: OrdMap::new(),
            marks: OrdMap::new(),
            notes: OrdMap::new(),
            set_aside: OrdMap::new(),
            lacking: OrdSet::new(),
            loads: OrdMap::new(),
            live: 0,
            sizes: Sizes::default(),
            queue: Queue::default(),
            review: None,
            index: OrdSet::new(),
            put_off: OrdMap::new(),
            guests: Vec::new(),
        }
    }

    pub fn task(&self, id: TaskId) -> Result<Arc<Task>, Refusal> {
        self.tasks.get(&id).cloned().ok_or_else(|| match self.set_aside.get(&id) {
            Some(fault) => Refusal::WrongState(format!(
                "task {id} is set aside until the server's operator mends this: {fault}"
            )),
            None => Refusal::NotFound("task"),
        })
    }

    pub fn has_call(&self, call: &ModelCall) -> bool {
        self.calls.contains_key(&(call.task_id, call.id))
    }

    pub(crate) fn is_set_aside(&self, id: TaskId) -> bool {
        self.set_aside.contains_key(&id) && !self.tasks.contains_key(&id)
    }

    pub(crate) fn node_of(&self, task: &Task) -> Option<(&Workflow, &NodeKind)> {
        let workflow = &self.revisions.get(&task.run_id?)?.blueprint.workflow;
        Some((workflow, &workflow.nodes[task.progress.node.as_ref()?.position].kind))
    }

    pub fn spend_in(&self, month: Month) -> Spend {
        self.months.get(&month).map(|tally| tally.spend).unwrap_or_default()
    }

    /// Of the UTC day of `time`.
    pub(crate) fn day_of(&self, agent: &Name, time: Timestamp) -> Option<&DailySpend> {
        self.days.get(agent).filter(|latest| latest.day == time.date_naive())
    }

    pub fn live_count(&self) -> usize {
        self.live
    }

    pub fn live_tasks(&self) -> impl Iterator<Item = &Arc<Task>> {
        self.tasks.values().filter(|task| !task.status.has_ended())
    }

    pub fn open_approvals(&self) -> impl Iterator<Item = &Arc<Approval>> {
        self.approvals.values().filter(|approval| approval.decided_at.is_none())
    }

    /// The live turn, if the task is a session that has one. What would end the session ends only that.
    pub(crate) fn live_turn(&self, id: TaskId) -> Option<TaskId> {
        self.tasks.get(&id).filter(|task| task.kind == TaskKind::Session)?;
        self.live_children(id).next().map(|turn| turn.id)
    }

    pub fn load_of(&self, agent: &Name) -> u32 {
        self.loads.get(agent).copied().unwrap_or(0)
    }

    /// In the order of their keys.
    pub fn notes_on<'a>(&'a self, shelf: &'a Shelf) -> impl Iterator<Item = &'a NoteName> {
        let first = NoteName { shelf: shelf.clone(), key: String::new() };
        self.notes.range(first..).map(|(name, _)| name).take_while(move |name| name.shelf == *shelf)
    }

    pub(crate) fn live_children(&self, parent: TaskId) -> impl Iterator<Item = &Arc<Task>> {
        self.children(parent).filter_map(|id| self.tasks.get(&id)).filter(|child| !child.status.has_ended())
    }

    /// The task, then its ancestors.
    pub fn lineage(&self, id: TaskId) -> impl Iterator<Item = &Arc<Task>> {
        std::iter::successors(self.tasks.get(&id), |task| self.tasks.get(&task.parent_id?))
    }

    /// The task, then its descendants.
    pub fn descent(&self, id: TaskId) -> impl Iterator<Item = TaskId> {
        let below =
            self.children(id).flat_map(|child| Box::new(self.descent(child)) as Box<dyn Iterator<Item = _>>);
        std::iter::once(id).chain(below)
    }

    /// The attempts that are working or hold money, and so must have a worker.
    pub fn open_attempts(&self) -> impl Iterator<Item = Attempt> {
        let working = self.tasks.values().filter(|task| task.status == Status::InProgress);
        let holding = self.calls.values().filter(|call| call.state == CallState::Held);
        (working.map(|task| (task.id, task.progress.attempt)))
            .chain(holding.map(|call| (call.task_id, call.attempt)))
            .map(|(task, number)| Attempt { tenant: self.tenant.id, task, number })
    }

    pub(crate) fn put_task(&mut self, task: Arc<Task>) {
        let before = self.tasks.get(&task.id).map(|old| entries(old)).unwrap_or_default();
        let after = entries(&task);
        if before != after {
            before.iter().for_each(|entry| drop(self.index.remove(entry)));
            self.index.extend(after);
        }
        if let Some(old) = self.tasks.get(&task.id).filter(|old| old.status == Status::Assigned) {
            self.queue.remove(old);
            self.index.remove(&unstartable(old.id));
        }
        if task.status == Status::Assigned {
            let labels = self.worker_labels(&task);
            self.queue.insert(&task, labels);
        }
        let held_before = self.tasks.get(&task.id).and_then(|old| holder(old));
        if held_before != holder(&task) {
            held_before.into_iter().for_each(|agent| *self.loads.entry(agent.clone()).or_default() -= 1);
            holder(&task).into_iter().for_each(|agent| *self.loads.entry(agent.clone()).or_default() += 1);
        }
        if task.parent_id.is_none() && task.status.has_ended() {
            self.guests.push(Guest::Family(task.id));
        }
        self.live += usize::from(!task.status.has_ended());
        self.live -= usize::from(self.tasks.insert(task.id, task).is_some_and(|old| !old.status.has_ended()));
    }

    /// `None` removes it.
    pub(crate) fn put_definition(&mut self, name: DefinitionName, defined: Option<StoredDefinition>) {
        let timer = |tenant_state: &Self| {
            Some(Entry::Timer(tenant_state.schedule(&name)?.next_at?, Due::Schedule(name.clone())))
        };
        timer(self).iter().for_each(|old| drop(self.index.remove(old)));
        self.lacking.remove(&name);
        let new = defined.as_ref().map(|defined| defined.body.clone());
        let old = match defined {
            Some(defined) => self.definitions.insert(name.clone(), defined),
            None => self.definitions.remove(&name),
        };
        let [old, new] = [old.as_ref().map(|old| &old.body), new.as_ref()];
        self.sizes.put(&name, new);
        if old.map_or(&[][..], Definition::worker_labels) != new.map_or(&[][..], Definition::worker_labels) {
            self.call_for_review();
        }
        self.index.extend(timer(self));
    }

    pub(crate) fn put_approval(&mut self, approval: Arc<Approval>) {
        for entry in self.approvals.get(&approval.id).into_iter().flat_map(|old| approval_entries(old)) {
            self.index.remove(&entry);
        }
        self.index.extend(approval_entries(&approval));
        if approval.decided_at.is_some() {
            self.guests.push(Guest::Approval(approval.id));
        }
        self.approvals.insert(approval.id, approval);
    }

    pub(crate) fn put_call(&mut self, call: Arc<ModelCall>) {
        if call.state != CallState::Held {
            self.guests.push(Guest::Call(call.task_id, call.id));
        }
        self.calls.insert((call.task_id, call.id), call);
    }

    pub(crate) fn has_backlog(&self) -> bool {
        !self.queue.is_empty() || matches!(self.index.get_min(), Some(Entry::Timer(..)))
    }

    pub(crate) fn has_guests(&self) -> bool {
        !self.guests.is_empty() || !self.briefs.is_empty() || !self.marks.is_empty()
    }

    /// Forgets all that is not live. Only committed rows may be forgotten.
    pub(crate) fn evict(&mut self) {
        self.briefs.clear();
        self.marks.clear();
        for guest in std::mem::take(&mut self.guests) {
            match guest {
                Guest::Approval(id) => drop(self.approvals.remove(&id)),
                Guest::Call(task, id) => drop(self.calls.remove(&(task, id))),
                Guest::Family(root) if self.task(root).is_ok_and(|root| root.status.has_ended()) => {
                    self.revisions.remove(&root);
                    for task in
                        Vec::from_iter(self.descent(root)).iter().filter_map(|id| self.tasks.remove(id))
                    {
                        entries(&task).iter().for_each(|entry| drop(self.index.remove(entry)));
                    }
                }
                // It was reopened within the batch.
                Guest::Family(_) => {}
            }
        }
    }
}
