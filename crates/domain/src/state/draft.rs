//! The draft on which the rules write a decision.

use std::collections::VecDeque;
use std::sync::Arc;

use uuid::Uuid;

use crate::base::Timestamp;
use crate::base::access::{Actor, Key};
use crate::base::ids::TaskId;
use crate::base::refusal::Refusal;
use crate::model::agent::executor::Executors;
use crate::model::run::source::{LabelMark, TicketKey};
use crate::model::task::approval::Approval;
use crate::model::task::{Brief, Task};
use crate::model::tenant::Tenant;
use crate::model::tenant::ledger::ModelCall;
use crate::model::tenant::settings::Settings;
use crate::model::tenant::stop::StopSwitch;
use crate::protocol::event::{Event, Happening};
use crate::protocol::remote::Offer;
use crate::protocol::webhook::Delivery;
use crate::state::State;
use crate::state::answer::Answer;
use crate::state::assignment::Tariff;
use crate::state::changes::Changes;
use crate::state::decision::{Decision, Moment, Notice};
use crate::state::hooks::Hooks;
use crate::state::tenant::TenantState;
use crate::state::visits::Visits;

pub(crate) type Ruled<T = ()> = Result<T, Refusal>;

/// A private copy of a tenant's state, and a record of what was done to it.
pub(crate) struct Draft {
    pub tenant_state: TenantState,
    pub server_stop: Option<StopSwitch>,
    pub tariff: Tariff,
    pub executors: Executors,
    pub offers: Option<Arc<[Offer]>>,
    pub has_stop_file: bool,
    pub now: Timestamp,
    /// Who the events are from.
    pub actor: Actor,
    pub changes: Changes,
    pub notices: Vec<Notice>,
    /// Tasks that have ended and whose parents and dependents have not heard. A queue rather than
    /// recursion, since a chain of dependencies is as long as a user makes it.
    pub ended: VecDeque<TaskId>,
    /// Whether a hold was closed, or a task that was about to hold money may no longer be.
    pub money_moved: bool,
    /// Whether a period's limit may have risen, or what is used of it fallen.
    pub period_eased: bool,
    pub hooks: &'static Hooks,
    pub visits: Visits,
    ids: IdSource,
}

pub(crate) struct IdSource(u128);

impl IdSource {
    pub fn new(moment: Moment) -> Self {
        Self(moment.seed.as_u128() & !0xFFFF)
    }

    pub fn next<T: From<Uuid>>(&mut self) -> T {
        self.0 += 1;
        Uuid::from_u128(self.0).into()
    }
}

impl Draft {
    pub fn new(
        tenant_state: TenantState,
        state: &State,
        actor: Actor,
        now: Timestamp,
        ids: IdSource,
        hooks: &'static Hooks,
    ) -> Self {
        let (changes, notices, ended) = Default::default();
        Self {
            tenant_state,
            server_stop: state.server_stop().cloned(),
            tariff: state.tariff.clone(),
            executors: state.executors.clone(),
            offers: state.offers.clone(),
            has_stop_file: state.has_stop_file,
            now,
            actor,
            changes,
            notices,
            ended,
            money_moved: false,
            period_eased: false,
            hooks,
            visits: Visits::up_to(usize::MAX),
            ids,
        }
    }

    pub fn into_decision(self, answer: Answer) -> Decision {
        Decision {
            tenant_state: Arc::new(self.tenant_state),
            changes: self.changes,
            notices: self.notices,
            visits: self.visits.made(),
            answer,
        }
    }

    pub fn new_id<T: From<Uuid>>(&mut self) -> T {
        self.ids.next()
    }

    pub fn settings(&self) -> Arc<Settings> {
        Arc::clone(&self.tenant_state.tenant.settings.value)
    }

    pub fn task(&self, id: TaskId) -> Result<Arc<Task>, Refusal> {
        self.tenant_state.task(id)
    }

    pub fn brief(&self, id: TaskId) -> Result<Arc<Brief>, Refusal> {
        self.tenant_state.briefs.get(&id).cloned().ok_or(Refusal::NotFound("task"))
    }

    pub fn emit(&mut self, about: Option<TaskId>, what: Happening) {
        self.tenant_state.seq += 1;
        let task = about.and_then(|id| self.tenant_state.tasks.get(&id));
        let event = Event {
            tenant_id: self.tenant_state.tenant.id,
            seq: self.tenant_state.seq,
            at: self.now,
            actor: self.actor.clone(),
            task_id: about,
            run_id: task.and_then(|task| task.run_id),
            session_id: task.and_then(|task| task.session_id),
            what,
        };
        let lineage = || about.into_iter().flat_map(|id| self.tenant_state.lineage(id));
        for (name, _) in
            self.tenant_state.webhooks().filter(|(name, webhook)| webhook.is_told(name, &event, lineage()))
        {
            self.changes
                .deliveries
                .insert((event.tenant_id, name.clone(), event.seq), Delivery::of(&event, name));
        }
        self.changes.events.push(event);
    }

    /// Its own, or else the operator's.
    pub fn stop_switch(&self) -> Option<&StopSwitch> {
        self.tenant_state.tenant.stop.as_ref().or(self.server_stop.as_ref())
    }

    /// From 0 up to `bound`. It spreads out the waits of those whom one outage hit together.
    pub fn jitter(&mut self, bound: u64) -> u64 {
        (self.new_id::<Uuid>().as_u64_pair().1 >> 16) % bound.max(1)
    }

    pub fn put_task(&mut self, task: Task) {
        let task = Arc::new(task);
        self.changes.tasks.insert(task.id, Arc::clone(&task));
        self.tenant_state.put_task(task);
    }

    pub fn update<T>(&mut self, id: TaskId, change: impl FnOnce(&mut Task) -> T) -> Result<T, Refusal> {
        self.visit()?;
        let mut task = Task { updated_at: self.now, ..Task::clone(&*self.task(id)?) };
        let value = change(&mut task);
        self.put_task(task);
        Ok(value)
    }

    pub fn put_brief(&mut self, id: TaskId, brief: Brief) {
        let brief = Arc::new(brief);
        self.changes.briefs.insert((self.tenant_state.tenant.id, id), Arc::clone(&brief));
        self.tenant_state.briefs.insert(id, brief);
    }

    pub fn edit_brief(&mut self, id: TaskId, brief: Brief) -> Ruled {
        self.put_brief(id, brief);
        self.update(id, |task| task.progress.is_brief_edited = true)
    }

    pub fn put_approval(&mut self, approval: Approval) -> Arc<Approval> {
        let approval = Arc::new(approval);
        self.changes.approvals.insert(approval.id, Arc::clone(&approval));
        self.tenant_state.put_approval(Arc::clone(&approval));
        approval
    }

    pub fn put_call(&mut self, call: ModelCall) -> Arc<ModelCall> {
        let call = Arc::new(call);
        self.changes.calls.insert(call.id, Arc::clone(&call));
        self.tenant_state.put_call(Arc::clone(&call));
        call
    }

    pub fn put_mark(&mut self, key: TicketKey, mark: LabelMark) {
        if self.tenant_state.marks.insert(key.clone(), mark) != Some(mark) {
            self.changes.marks.insert(key, mark);
        }
    }

    pub fn put_key(&mut self, key: Key) {
        match key.revoked_at {
            None => self.tenant_state.keys.insert(key.id, key.clone()),
            Some(_) => self.tenant_state.keys.remove(&key.id),
        };
        self.changes.keys.insert(key.id, key);
    }

    pub fn update_tenant(&mut self, change: impl FnOnce(&mut Tenant)) -> Arc<Tenant> {
        change(Arc::make_mut(&mut self.tenant_state.tenant));
        self.changes.tenants.insert(self.tenant_state.tenant.id, Arc::clone(&self.tenant_state.tenant));
        self.period_eased = true;
        Arc::clone(&self.tenant_state.tenant)
    }
}
