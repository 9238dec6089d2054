//! Finding a tenant's live work other than by id or in the queue. Each lookup is a range of one ordered set.

use std::ops::Bound::{self, Excluded, Unbounded};
use std::sync::Arc;

use super::queue::Review;
use super::tenant::TenantState;
use crate::base::Timestamp;
use crate::base::ids::{ApprovalId, TaskId};
use crate::base::money::Microcents;
use crate::base::names::{Name, RepoName};
use crate::model::run::Run;
use crate::model::task::approval::Approval;
use crate::model::task::progress::WaitsFor;
use crate::model::task::slack::SlackThread;
use crate::model::task::{Priority, Task, TaskKind};
use crate::protocol::definition::DefinitionName;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Entry {
    Timer(Timestamp, Due),
    /// Each agent has a line.
    BehindHolds(Option<Name>, Priority, TaskId, Microcents),
    OutOfPeriod(TaskId),
    OutOfQuota(Name, Priority, TaskId, u64),
    Child(TaskId, TaskId),
    Dependent(TaskId, TaskId),
    LiveTicket(RepoName, String, TaskId),
    /// A live watch on a merge, or a renewal.
    Upkeep(RepoName, TaskId),
    LiveThread(SlackThread, TaskId),
    PendingApproval(TaskId, ApprovalId),
    Backlog(Name, Priority, TaskId),
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timer(Timestamp, pub(crate) Due);

/// What a timer is for.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Due {
    /// Many may be due at once, and the first get the workers.
    Wake(Priority, TaskId),
    Timeout(TaskId),
    Approval(ApprovalId),
    Schedule(DefinitionName),
    /// A queued task lacks its agent, repository or executor.
    Unstartable(TaskId),
    /// Of the queue.
    Review,
}

/// A task whose next call waits for other calls' holds. They sort by priority, then age.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct BehindHolds {
    priority: Priority,
    pub id: TaskId,
    /// The price of that call.
    pub ask: Microcents,
    agent: Option<Name>,
}

pub(super) fn entries(task: &Task) -> Vec<Entry> {
    let id = task.id;
    let mut entries: Vec<Entry> = task.parent_id.map(|parent| Entry::Child(parent, id)).into_iter().collect();
    if task.status.has_ended() {
        return entries;
    }
    if let Some(
        WaitsFor::Period { until, .. }
        | WaitsFor::Quota { until, .. }
        | WaitsFor::Outage { until, .. }
        | WaitsFor::Input { until: Some(until), .. },
    ) = task.progress.waits_for
    {
        entries.push(Entry::Timer(until, Due::Wake(task.priority, id)));
    }
    entries.extend(task.deadline().map(|at| Entry::Timer(at, Due::Timeout(id))));
    match task.progress.waits_for {
        Some(WaitsFor::Holds { ask }) => {
            entries.push(Entry::BehindHolds(task.assigned_to.clone(), task.priority, id, ask))
        }
        Some(WaitsFor::Period { .. }) => entries.push(Entry::OutOfPeriod(id)),
        Some(WaitsFor::Quota { ref provider, tokens, .. }) => {
            entries.push(Entry::OutOfQuota(provider.clone(), task.priority, id, tokens))
        }
        Some(WaitsFor::Heartbeat) => {
            entries.extend(task.assigned_to.clone().map(|agent| Entry::Backlog(agent, task.priority, id)))
        }
        _ => {}
    }
    entries.extend(task.progress.blocked_by.iter().map(|dependency| Entry::Dependent(*dependency, id)));
    entries.extend(task.run.iter().map(|run| Entry::LiveTicket(run.repo.clone(), run.ticket_id.clone(), id)));
    entries.extend(task.progress.slack.iter().map(|from| Entry::LiveThread(from.thread.clone(), id)));
    if matches!(task.kind, TaskKind::MergeWatch | TaskKind::Renewal) {
        entries.extend(task.workspace.repo.iter().map(|repo| Entry::Upkeep(repo.clone(), id)));
    }
    entries
}

/// It is due at once.
pub(super) fn unstartable(task: TaskId) -> Entry {
    Entry::Timer(Timestamp::UNIX_EPOCH, Due::Unstartable(task))
}

pub(super) fn approval_entries(approval: &Approval) -> impl Iterator<Item = Entry> + use<> {
    let timer = approval.expires_at.map(|at| Entry::Timer(at, Due::Approval(approval.id)));
    let entries = timer.into_iter().chain([Entry::PendingApproval(approval.task_id, approval.id)]);
    approval.decided_at.is_none().then_some(entries).into_iter().flatten()
}

/// The values of the entries that match `$pattern`, which lie together from `$from` on.
macro_rules! scan {
    ($tenant_state:expr, $from:expr, $pattern:pat $(if $guard:expr)? => $value:expr) => {
        $tenant_state.index.range($from..).map_while(move |entry| match entry {
            $pattern $(if $guard)? => Some($value),
            _ => None,
        })
    };
}

impl TenantState {
    /// `None` ends the review.
    pub(super) fn set_review(&mut self, review: Option<Review>) {
        let timer = |review: Review| Entry::Timer(review.at, Due::Review);
        std::mem::replace(&mut self.review, review)
            .map(timer)
            .iter()
            .for_each(|old| drop(self.index.remove(old)));
        self.index.extend(review.map(timer));
    }

    /// The earliest, and when it is to be fired.
    pub fn next_timer(&self) -> Option<(Timestamp, Timer)> {
        let mut timers = scan!(self, Entry::Timer(Timestamp::MIN_UTC, Due::Wake(Priority::Critical, TaskId::MIN)), Entry::Timer(at, due) => Timer(*at, due.clone()));
        let on_time = timers.find(|timer| !self.put_off.contains_key(timer)).map(|timer| (timer.0, timer));
        let late = self
            .put_off
            .iter()
            .filter(|(timer, _)| self.is_set(timer))
            .map(|(timer, at)| (*at, timer.clone()));
        late.chain(on_time).min()
    }

    pub fn is_set(&self, Timer(at, due): &Timer) -> bool {
        self.index.contains(&Entry::Timer(*at, due.clone()))
    }

    pub(super) fn put_off(&mut self, timer: Timer, until: Timestamp) {
        self.put_off = self.put_off.clone().into_iter().filter(|(timer, _)| self.is_set(timer)).collect();
        self.put_off.insert(timer, until);
    }

    /// The first of each agent's line.
    pub(crate) fn first_behind_holds(&self) -> impl Iterator<Item = BehindHolds> {
        let past = |agent, priority, id| Excluded(Entry::BehindHolds(agent, priority, id, Microcents::ZERO));
        std::iter::successors(
            self.behind_holds_from(past(None, Priority::Critical, TaskId::MIN)),
            move |first| self.behind_holds_from(past(first.agent.clone(), Priority::Low, TaskId::MAX)),
        )
    }

    pub(crate) fn next_behind_holds(
        &self,
        BehindHolds { priority, id, ask, agent }: BehindHolds,
    ) -> Option<BehindHolds> {
        self.behind_holds_from(Excluded(Entry::BehindHolds(agent.clone(), priority, id, ask)))
            .filter(|next| next.agent == agent)
    }

    fn behind_holds_from(&self, from: Bound<Entry>) -> Option<BehindHolds> {
        let Entry::BehindHolds(agent, priority, id, ask) =
            self.index.range((from, Unbounded)).next()?.clone()
        else {
            return None;
        };
        Some(BehindHolds { priority, id, ask, agent })
    }

    pub(crate) fn out_of_period(&self) -> impl Iterator<Item = TaskId> {
        scan!(self, Entry::OutOfPeriod(TaskId::MIN), Entry::OutOfPeriod(id) => *id)
    }

    /// By priority, then age, each with the tokens of its next call.
    pub(crate) fn out_of_quota<'a>(&'a self, provider: &'a Name) -> impl Iterator<Item = (TaskId, u64)> {
        let from = Entry::OutOfQuota(provider.clone(), Priority::Critical, TaskId::MIN, 0);
        scan!(self, from, Entry::OutOfQuota(of, _, id, tokens) if of == provider => (*id, *tokens))
    }

    /// What an agent has left for its heartbeats, by priority and then age.
    pub(crate) fn backlog<'a>(&'a self, agent: &'a Name) -> impl Iterator<Item = &'a Arc<Task>> {
        scan!(self, Entry::Backlog(agent.clone(), Priority::Critical, TaskId::MIN), Entry::Backlog(of, _, id) if of == agent => id)
        .filter_map(|id| self.tasks.get(id))
    }

    pub(crate) fn children(&self, parent: TaskId) -> impl Iterator<Item = TaskId> {
        scan!(self, Entry::Child(parent, TaskId::MIN), Entry::Child(of, id) if *of == parent => *id)
    }

    pub(crate) fn dependents(&self, task: TaskId) -> impl Iterator<Item = TaskId> {
        scan!(self, Entry::Dependent(task, TaskId::MIN), Entry::Dependent(of, id) if *of == task => *id)
    }

    pub(crate) fn live_run(&self, repo: &RepoName, ticket: &str) -> Option<TaskId> {
        let from = Entry::LiveTicket(repo.clone(), ticket.to_owned(), TaskId::MIN);
        scan!(self, from, Entry::LiveTicket(r, t, id) if r == repo && t == ticket => *id).next()
    }

    /// The task or run that the thread follows.
    pub fn live_in(&self, thread: &SlackThread) -> Option<TaskId> {
        scan!(self, Entry::LiveThread(thread.clone(), TaskId::MIN), Entry::LiveThread(of, id) if of == thread => *id).next()
    }

    pub fn live_runs<'a>(&'a self, repo: &'a RepoName) -> impl Iterator<Item = (TaskId, &'a Run)> {
        scan!(self, Entry::LiveTicket(repo.clone(), String::new(), TaskId::MIN), Entry::LiveTicket(of, _, id) if of == repo => id)
            .filter_map(|id| Some((*id, self.tasks.get(id)?.run.as_deref()?)))
    }

    /// For `kind`, which is that of a watch on a merge or of a renewal.
    pub fn upkeep<'a>(&'a self, repo: &'a RepoName, kind: TaskKind) -> impl Iterator<Item = &'a Arc<Task>> {
        scan!(self, Entry::Upkeep(repo.clone(), TaskId::MIN), Entry::Upkeep(of, id) if of == repo => id)
            .filter_map(|id| self.tasks.get(id))
            .filter(move |task| task.kind == kind)
    }

    pub(crate) fn pending_approvals(&self, task: TaskId) -> impl Iterator<Item = &Arc<Approval>> {
        scan!(self, Entry::PendingApproval(task, ApprovalId::MIN), Entry::PendingApproval(of, id) if *of == task => id)
            .filter_map(|id| self.approvals.get(id))
    }
}
