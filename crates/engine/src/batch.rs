//! One batch while it is being decided. It works on a copy of the state, so dropping it undoes it.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use domain::base::ids::TenantId;
use domain::base::status::Status;
use domain::model::task::Lane;
use domain::model::tenant::stop::Flip;
use domain::protocol::command::SystemCommand;
use domain::protocol::event::Happening;
use domain::protocol::host::{Job, Order};
use domain::state::answer::Answer;
use domain::{Command, Moment, Notice, Rows, State, Timestamp};

use crate::mailbox::BATCH_BYTES;
use crate::roster::Roster;
use crate::{Clock, Commit, Error, Idempotency, Published, Receipt, Reply};

const REFUSED_TIMER_WAITS: std::time::Duration = std::time::Duration::from_secs(60);
/// Of one tenant in one batch. Thousands may be due at midnight, and others' commands must come between.
const TIMERS_AT_ONCE: usize = 32;

pub struct Batch {
    pub state: State,
    pub commit: Commit,
    pub notices: Vec<Notice>,
    /// For the metrics, which count only what is committed.
    pub endings: Vec<Status>,
    /// The stored receipts of this batch's keys, and those that it has added.
    receipts: HashMap<String, Receipt>,
    clock: Arc<dyn Clock>,
    pub now: Timestamp,
    /// Bytes that commands have caused beyond their own: a short one can rewrite or repeat a long brief.
    weight: usize,
}

impl Batch {
    pub fn new(state: State, clock: Arc<dyn Clock>, now: Timestamp) -> Self {
        Self {
            commit: Commit { before: state.clone(), ..Commit::default() },
            state,
            notices: Vec::new(),
            endings: Vec::new(),
            receipts: HashMap::new(),
            clock,
            now,
            weight: 0,
        }
    }

    /// Takes in what storage has for the commands that come next.
    pub fn admit(&mut self, rows: Option<Rows>, receipts: Vec<Receipt>) {
        if let Some(rows) = rows {
            self.commit.before.admit(rows.clone());
            self.state.admit(rows);
        }
        self.receipts.extend(receipts.into_iter().map(|receipt| (receipt.key.clone(), receipt)));
    }

    /// Comes before each set of commands. Time never runs backwards for the rules, whatever is done to the clock.
    pub fn catch_up(&mut self, roster: &Roster, has_stop_file: bool) {
        self.now = self.now.max(self.clock.now());
        self.state.set_offers(roster.offers());
        if std::mem::replace(&mut self.state.has_stop_file, has_stop_file) != has_stop_file {
            for tenant_state in self.state.clone().tenant_states() {
                self.upkeep(tenant_state.tenant.id, SystemCommand::StopFileChanged);
            }
        }
    }

    pub fn has_room(&self) -> bool {
        self.weight < BATCH_BYTES
    }

    pub fn is_empty(&self) -> bool {
        self.commit.changes.is_empty() && self.commit.events.is_empty() && self.commit.receipts.is_empty()
    }

    /// Decides a command in view of those before it, unless its key shows that it is a repeat.
    pub fn answer(&mut self, command: &Command, idempotency: Option<&Idempotency>) -> Result<Reply, Error> {
        let Some(Idempotency { key, fingerprint, remember }) = idempotency else {
            return self.decide(command).map(|(_, answer)| Reply::Fresh(answer));
        };
        if let Some(first) = self.receipts.get(key) {
            return if first.fingerprint == *fingerprint {
                Ok(Reply::Repeat(first.answer.clone()))
            } else {
                Err(Error::KeyReused)
            };
        }
        let (tenant_id, answer) = self.decide(command)?;
        let receipt = Receipt {
            key: key.clone(),
            tenant_id,
            fingerprint: fingerprint.clone(),
            answer: remember(&answer),
            created_at: self.now,
        };
        self.weight += receipt.answer.len();
        self.receipts.insert(key.clone(), receipt.clone());
        self.commit.receipts.push(receipt);
        Ok(Reply::Fresh(answer))
    }

    fn decide(&mut self, command: &Command) -> Result<(TenantId, Answer), Error> {
        let moment = Moment { now: self.now, seed: self.clock.seed() };
        // `decide` only reads the state, so a panic in it leaves nothing half done.
        let mut decision = catch_unwind(AssertUnwindSafe(|| domain::decide(&self.state, command, moment)))
            .map_err(|_| {
            tracing::error!("a rule panicked; its command was refused");
            Error::Internal
        })??;
        let events = std::mem::take(&mut decision.changes.events);
        let endings = events.iter().filter_map(|event| match event.what {
            Happening::StatusChanged { to, .. } if to.has_ended() => Some(to),
            _ => None,
        });
        self.endings.extend(endings);
        let events: Result<Vec<_>, _> =
            events.iter().map(|event| Published::of(event).map(Arc::new)).collect();
        self.commit.events.extend(events.map_err(|_| Error::Internal)?);
        self.weight += decision.changes.briefs.values().map(|brief| brief.description.len()).sum::<usize>();
        self.state.apply(&decision);
        self.commit.changes.absorb(decision.changes);
        self.notices.extend(decision.notices);
        Ok((decision.tenant_state.tenant.id, decision.answer))
    }

    /// Decides a command of the engine's own. Nobody waits for its answer.
    pub fn upkeep(&mut self, tenant: TenantId, command: SystemCommand) -> bool {
        let command = Command::System { tenant, command };
        self.decide(&command)
            .inspect_err(|error| tracing::error!(%error, ?command, "upkeep was refused"))
            .is_ok()
    }

    /// The switch and every tenant's news of it share one commit.
    pub fn stop_server(&mut self, flip: &Flip) -> Reply {
        if self.state.flip_server_stop(flip, self.now) {
            self.commit.changes.server_stop = Some(self.state.server_stop().cloned());
            for tenant_state in self.state.clone().tenant_states() {
                self.upkeep(tenant_state.tenant.id, SystemCommand::ServerStopFlipped);
            }
        }
        Reply::Fresh(Answer::Done)
    }

    pub fn fire_timers(&mut self) {
        let (tenants, now) = (self.tenants_with_backlog(), self.now);
        for tenant in tenants {
            for _ in 0..TIMERS_AT_ONCE {
                let next = self.state.tenant_state(tenant).and_then(|it| it.next_timer());
                let Some((_, timer)) = next.filter(|(at, _)| *at <= now) else { break };
                self.upkeep(tenant, SystemCommand::Tick);
                if self.state.tenant_state(tenant).is_some_and(|it| it.is_set(&timer)) {
                    self.state.put_off(tenant, timer, now + REFUSED_TIMER_WAITS);
                }
            }
        }
    }

    fn tenants_with_backlog(&self) -> Vec<TenantId> {
        self.state.tenants_with_backlog().map(|tenant_state| tenant_state.tenant.id).collect()
    }

    /// Starts queued tasks while there are workers for them, in the commit that queued or freed them.
    pub fn dispatch(&mut self, roster: &mut Roster) {
        let mut passed_over = Vec::new();
        for lane in [Lane::Agents, Lane::Jobs] {
            while let Some((tenant, task, pool)) = roster.next(&self.state, lane, &passed_over) {
                let known = self.notices.len();
                if !self.upkeep(tenant, SystemCommand::Start(task, pool)) {
                    passed_over.push(task);
                }
                started(&self.notices[known..]).for_each(|job| roster.add(job.attempt, &job.task, pool));
            }
        }
    }
}

pub fn started(notices: &[Notice]) -> impl Iterator<Item = &Job> {
    notices.iter().filter_map(|notice| match notice {
        Notice::Order(Order::Start(job)) => Some(&**job),
        _ => None,
    })
}
