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
use domain::{BYTES_PER_VISIT, Command, Moment, Notice, RowsToLoad, State, Timer, Timestamp};

use crate::mailbox::BATCH_BYTES;
use crate::roster::{PassedOver, Roster};
use crate::{Clock, Commit, Error, Idempotency, Journal, JournalError, Published, Receipt, Reply};

const REFUSED_TIMER_WAITS: std::time::Duration = std::time::Duration::from_secs(60);
/// Of one tenant in one batch. Thousands may be due at midnight, and others' commands must come between.
const TIMERS_AT_ONCE: usize = 32;
/// A tenant's own worker may have room for thousands, whose starts must not all share a commit.
const VISITS_PER_START: usize = 4;

/// What each command may add to a load that is not large: a task and a small family.
const ROWS_PER_COMMAND: usize = 4;

/// A command, and the key by which a repeat of it is known.
pub type Keyed<'a> = (&'a Command, Option<&'a Idempotency>);

/// What becomes of a piece of mail, once its batch has been committed.
pub enum Outcome {
    Reply(Result<Reply, Error>),
    /// It is large, and that tenant has been set apart for it.
    Apart(TenantId),
    /// Until a large decision has been made.
    Waits,
}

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
    most_visits: usize,
}

impl Batch {
    pub fn new(state: State, clock: Arc<dyn Clock>, now: Timestamp, most_visits: usize) -> Self {
        Self {
            commit: Commit { before: state.clone(), ..Commit::default() },
            state,
            notices: Vec::new(),
            endings: Vec::new(),
            receipts: HashMap::new(),
            clock,
            now,
            weight: 0,
            most_visits,
        }
    }

    /// Takes in what storage has for the commands that come next.
    /// It takes in nothing, and returns false, if that is too much.
    pub async fn load(
        &mut self,
        journal: &mut impl Journal,
        commands: &[Keyed<'_>],
    ) -> Result<bool, JournalError> {
        let (mut rows_to_load, mut keys) = (RowsToLoad::default(), Vec::new());
        for (command, idempotency) in commands {
            self.state.rows_to_load(command, &mut rows_to_load);
            keys.extend(idempotency.map(|idempotency| idempotency.key.as_str()));
        }
        if !rows_to_load.is_empty() {
            let most = self.most_visits.saturating_add(ROWS_PER_COMMAND * commands.len());
            let Some(rows) = journal.load(&rows_to_load, most).await? else { return Ok(false) };
            self.weight += rows.bytes;
            self.commit.before.admit(rows.clone());
            self.state.admit(rows);
        }
        if !keys.is_empty() {
            let receipts = journal.receipts(&keys).await?;
            self.receipts.extend(receipts.into_iter().map(|receipt| (receipt.key.clone(), receipt)));
        }
        Ok(true)
    }

    /// Comes before each set of commands. Time never runs backwards for the rules, whatever is done to the clock.
    pub fn catch_up(&mut self, roster: &Roster) {
        self.now = self.now.max(self.clock.now());
        self.state.set_offers(roster.offers());
    }

    pub fn heed_stop_file(&mut self, has_stop_file: bool) {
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

    pub fn must_wait(&self, command: &Command) -> bool {
        self.state.tenant_of(command).is_some_and(|tenant| self.state.is_apart(tenant))
    }

    /// Decides a command, unless it `is_large` or proves to be.
    pub fn take(&mut self, keyed @ (command, _): Keyed, is_large: bool) -> Outcome {
        let Some(tenant) = self.state.tenant_of(command) else {
            return Outcome::Reply(self.answer_in_full(keyed));
        };
        if self.state.is_apart(tenant) {
            return Outcome::Waits;
        }
        let reply = if is_large { None } else { self.answer(keyed, self.most_visits).transpose() };
        reply.map(Outcome::Reply).unwrap_or_else(|| {
            self.state.set_apart(tenant, self.now);
            Outcome::Apart(tenant)
        })
    }

    pub fn answer_in_full(&mut self, keyed: Keyed) -> Result<Reply, Error> {
        self.answer(keyed, usize::MAX)?.ok_or(Error::Internal)
    }

    /// Decides a command in view of those before it, unless its key shows that it is a repeat.
    fn answer(&mut self, (command, idempotency): Keyed, visits: usize) -> Result<Option<Reply>, Error> {
        if let Some(Idempotency { key, fingerprint, .. }) = idempotency
            && let Some(first) = self.receipts.get(key)
        {
            return match first.fingerprint == *fingerprint {
                true => Ok(Some(Reply::Repeat(first.answer.clone()))),
                false => Err(Error::KeyReused),
            };
        }
        let Some((tenant_id, answer)) = self.decide(command, visits)? else { return Ok(None) };
        if let Some(Idempotency { key, fingerprint, remember }) = idempotency {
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
        }
        Ok(Some(Reply::Fresh(answer)))
    }

    /// `None` if it would take more `visits`.
    fn decide(&mut self, command: &Command, visits: usize) -> Result<Option<(TenantId, Answer)>, Error> {
        let moment = Moment { now: self.now, seed: self.clock.seed() };
        // The rules only read the state, so a panic in them leaves nothing half done.
        let decide = AssertUnwindSafe(|| domain::decide_within(visits, &self.state, command, moment));
        let decision = catch_unwind(decide).map_err(|_| {
            tracing::error!("a rule panicked; its command was refused");
            Error::Internal
        })??;
        let Some(mut decision) = decision else { return Ok(None) };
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
        self.weight += BYTES_PER_VISIT * decision.visits;
        self.state.apply(&decision);
        self.commit.changes.absorb(decision.changes);
        self.notices.extend(decision.notices);
        Ok(Some((decision.tenant_state.tenant.id, decision.answer)))
    }

    /// Decides a command of the engine's own. Nobody waits for its answer.
    pub fn upkeep(&mut self, tenant: TenantId, command: SystemCommand) -> bool {
        self.upkeep_within(usize::MAX, tenant, command).is_ok()
    }

    fn upkeep_within(
        &mut self,
        visits: usize,
        tenant: TenantId,
        command: SystemCommand,
    ) -> Result<Option<(TenantId, Answer)>, Error> {
        let command = Command::System { tenant, command };
        self.decide(&command, visits)
            .inspect_err(|error| tracing::error!(%error, ?command, "upkeep was refused"))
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
        for tenant in Vec::from_iter(self.state.tenants_with_backlog().map(|it| it.tenant.id)) {
            self.fire_timers_of(tenant, self.now);
        }
    }

    pub fn fire_timers_of(&mut self, tenant: TenantId, due_by: Timestamp) {
        _ = (0..TIMERS_AT_ONCE)
            .all(|_| self.due_timer(tenant, due_by).is_some_and(|it| self.fire(tenant, it)));
    }

    /// Returns whether to go on to the next.
    fn fire(&mut self, tenant: TenantId, timer: Timer) -> bool {
        if matches!(self.upkeep_within(self.most_visits, tenant, SystemCommand::Tick), Ok(None)) {
            self.state.set_apart(tenant, self.now);
            return false;
        }
        if self.state.tenant_state(tenant).is_some_and(|it| it.is_set(&timer)) {
            self.state.put_off(tenant, timer, self.now + REFUSED_TIMER_WAITS);
        }
        self.has_room()
    }

    /// For one whose firing could not be stored.
    pub fn put_off_timer(&mut self, tenant: TenantId) {
        if let Some(timer) = self.due_timer(tenant, self.now) {
            self.state.put_off(tenant, timer, self.now + REFUSED_TIMER_WAITS);
        }
    }

    fn due_timer(&self, tenant: TenantId, due_by: Timestamp) -> Option<Timer> {
        let (at, timer) = self.state.tenant_state(tenant)?.next_timer()?;
        (at <= due_by).then_some(timer)
    }

    /// Starts queued tasks while there are workers for them, in the commit that queued or freed them.
    /// Returns whether a tenant has had all that one batch may give it, and so may have more to start.
    pub fn dispatch(&mut self, roster: &mut Roster) -> bool {
        let (most, mut has_more) = ((self.most_visits / VISITS_PER_START).max(1), false);
        for lane in [Lane::Agents, Lane::Jobs] {
            let (mut passed_over, mut starts) = (PassedOver::default(), HashMap::<TenantId, usize>::new());
            while let Some((tenant, task, pool)) = roster.next(&self.state, lane, &passed_over) {
                let known = self.notices.len();
                if !self.upkeep(tenant, SystemCommand::Start(task, pool)) {
                    passed_over.tasks.push(task);
                } else if *starts.entry(tenant).and_modify(|count| *count += 1).or_insert(1) == most {
                    passed_over.tenants.push(tenant);
                }
                started(&self.notices[known..]).for_each(|job| roster.add(job.attempt, &job.task, pool));
            }
            has_more |= !passed_over.tenants.is_empty();
        }
        has_more
    }
}

pub fn started(notices: &[Notice]) -> impl Iterator<Item = &Job> {
    notices.iter().filter_map(|notice| match notice {
        Notice::Order(Order::Start(job)) => Some(&**job),
        _ => None,
    })
}
