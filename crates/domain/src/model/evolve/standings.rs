//! How a backtest stands. It is read off its children, at any time.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::failure::FailureCode;
use crate::base::ids::TaskId;
use crate::base::input::excerpt;
use crate::base::money::Microcents;
use crate::base::names::{GitRef, ObjectId};
use crate::base::status::Status;
use crate::model::evolve::backtest::{Contestant, Dropped, Found, PastTicket, TicketFrom};
use crate::model::evolve::bank::Part;
use crate::model::evolve::evidence::{ALPHA, Interval, Pairs};
use crate::model::run::proof::ProofVerdict;
use crate::model::task::{Task, TaskKind};

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Standings {
    /// The changes that were found to try. Null while they are being looked for.
    pub found: Option<usize>,
    /// The changes between those that lack tests, or code.
    pub passed_over: usize,
    pub dropped: Vec<DroppedCase>,
    /// Oldest first.
    pub cases: Vec<CaseResults>,
    pub contestants: Vec<Standing>,
    /// Of each two contestants.
    pub comparisons: Vec<Comparison>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct DroppedCase {
    pub id: String,
    pub title: String,
    pub reason: Dropped,
    pub detail: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct CaseResults {
    pub id: String,
    pub title: String,
    pub ticket_from: TicketFrom,
    pub base: GitRef,
    /// Null for an instance of SWE-bench.
    pub real_change: Option<ObjectId>,
    /// That checked it. Its `/diff` is the real change.
    pub task_id: TaskId,
    /// One for each contestant, in their order.
    pub results: Vec<CaseResult>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct CaseResult {
    pub outcome: TrialOutcome,
    /// Why it is not resolved.
    pub detail: Option<String>,
    /// Its `/diff` is the contestant's change, and its children have the transcripts.
    pub run_id: Option<TaskId>,
    pub verdict: Option<ProofVerdict>,
    /// With what is unconfirmed.
    pub cost_microcents: Microcents,
    pub seconds: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TrialOutcome {
    #[default]
    NotStarted,
    Running,
    Resolved,
    Unresolved,
    /// It has a change, which is for SWE-bench's harness to judge.
    Predicted,
    /// An outage, a cancel or the backtest's budget ended it. That says nothing of the contestant, and does not count.
    Unfinished,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Standing {
    pub name: String,
    #[serde(flatten)]
    pub contestant: Contestant,
    /// Null for SWE-bench, whose harness judges.
    pub resolved: Option<u32>,
    /// The cases that it has finished.
    pub total: u32,
    /// Of the share that it resolves, at 95%.
    pub interval: Option<Interval>,
    /// On those cases, like the next two.
    pub cost_microcents: Microcents,
    pub cost_per_resolved_microcents: Option<Microcents>,
    pub median_seconds: Option<u64>,
    /// Its changes whose verdict was `proven`.
    pub proven: u32,
    pub proven_and_resolved: u32,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Comparison {
    pub one: String,
    pub other: String,
    /// On the cases that both have finished. A win is one that only `one` resolved.
    pub pairs: Pairs,
    /// Of the exact two-sided sign test.
    pub p_value: f64,
    /// Whether that is above 0.05, shared among the comparisons.
    pub could_be_chance: bool,
}

/// A backtest's children, by their parts.
#[derive(Default)]
pub struct Field<'a> {
    pub search: Option<&'a Task>,
    /// By their places.
    pub cases: BTreeMap<usize, (&'a PastTicket, &'a Task)>,
    /// By case and contestant, like the next.
    pub runs: BTreeMap<(usize, usize), &'a Task>,
    pub scores: BTreeMap<(usize, usize), &'a Task>,
}

impl<'a> Field<'a> {
    pub fn of(children: impl IntoIterator<Item = &'a Task>) -> Self {
        let mut field = Self::default();
        for task in children {
            match task.progress.part.as_deref() {
                Some(Part::Search { .. }) => field.search = Some(task),
                Some(Part::Case { place, ticket }) => _ = field.cases.insert(*place, (ticket, task)),
                Some(&Part::Entry { case, contestant, .. }) => {
                    let list =
                        if task.kind == TaskKind::LoopRun { &mut field.runs } else { &mut field.scores };
                    list.insert((case, contestant), task);
                }
                Some(Part::Proposer | Part::Trial { .. }) | None => {}
            }
        }
        field
    }

    /// `None` until a search has completed.
    pub fn found(&self) -> Option<Found> {
        Found::deserialize(self.search?.output.as_ref()?).ok()
    }

    pub fn kept(&self) -> impl Iterator<Item = (usize, &'a PastTicket, &'a Task)> {
        let is_kept = |task: &Task| task.status == Status::Completed && task.output.is_none();
        self.cases
            .iter()
            .filter(move |(_, (_, task))| is_kept(task))
            .map(|(place, (ticket, task))| (*place, *ticket, *task))
    }

    pub fn standings(&self, contestants: &[Contestant]) -> Standings {
        let cases = Vec::from_iter(self.kept().map(|(place, ticket, task)| CaseResults {
            id: ticket.id.clone(),
            title: ticket.title.clone(),
            ticket_from: ticket.ticket_from,
            base: ticket.case.commit.clone(),
            real_change: ticket.case.real_change.clone(),
            task_id: task.id,
            results:
                (0..contestants.len()).map(|contestant| self.result((place, contestant), ticket)).collect(),
        }));
        let (found, is_judged) = (self.found(), self.search.is_some());
        let standing = |(place, contestant)| {
            Standing::of(contestant, cases.iter().map(|case| &case.results[place]), is_judged)
        };
        Standings {
            found: found
                .as_ref()
                .map(|found| found.tickets.len())
                .or((!is_judged).then_some(self.cases.len())),
            passed_over: found.map_or(0, |found| found.passed_over),
            dropped: self.cases.values().filter_map(|(ticket, task)| dropped(ticket, task)).collect(),
            contestants: contestants.iter().enumerate().map(standing).collect(),
            comparisons: if is_judged { compare(contestants, &cases) } else { Vec::new() },
            cases,
        }
    }

    fn result(&self, entry: (usize, usize), ticket: &PastTicket) -> CaseResult {
        use TrialOutcome::*;

        let Some(run) = self.runs.get(&entry) else { return CaseResult::default() };
        let latest = self.scores.get(&entry).unwrap_or(run);
        let outcome = match latest.status {
            status if !status.has_ended() => Running,
            Status::Completed if ticket.case.real_change.is_none() => Predicted,
            Status::Completed if latest.output_or_null()["passed"] == true => Resolved,
            Status::Completed => Unresolved,
            _ if is_the_contestants_failure(latest) => Unresolved,
            _ => Unfinished,
        };
        let said = latest.error.as_ref().map(|error| &error.message).or(latest.result.as_ref());
        let verification = run.run.as_ref().and_then(|it| it.work.verification.as_ref());
        CaseResult {
            outcome,
            detail: said.filter(|_| matches!(outcome, Unresolved | Unfinished)).map(|text| excerpt(text)),
            run_id: Some(run.id),
            // One that the reviewer refused was never put to the real tests.
            verdict: verification.filter(|_| run.status == Status::Completed).and_then(|it| it.verdict()),
            cost_microcents: run.spend.used(),
            seconds: (run.updated_at - run.created_at).num_seconds().unsigned_abs(),
        }
    }
}

fn is_the_contestants_failure(task: &Task) -> bool {
    let is_cut_short = matches!(task.progress.part.as_deref(), Some(Part::Entry { is_cut_short: true, .. }));
    // A reviewer that gives no verdict and an outside agent that crashes are the contestant's too.
    let is_own = |code: FailureCode| {
        code.is_avoidable()
            || matches!(code, FailureCode::NoChange | FailureCode::BudgetExceeded | FailureCode::ToolFailed)
    };
    !is_cut_short && task.error.as_ref().is_some_and(|error| is_own(error.code))
}

fn dropped(ticket: &PastTicket, task: &Task) -> Option<DroppedCase> {
    let (reason, detail) = match &task.error {
        Some(error) => (Dropped::CannotRun, error.message.as_str()),
        None if task.status == Status::Cancelled => (Dropped::CannotRun, "Its check was cancelled."),
        None => (Dropped::deserialize(task.output.as_ref()?).ok()?, task.result.as_deref()?),
    };
    Some(DroppedCase { id: ticket.id.clone(), title: ticket.title.clone(), reason, detail: excerpt(detail) })
}

impl CaseResult {
    /// `None` if it does not count.
    fn is_resolved(&self) -> Option<bool> {
        use TrialOutcome::*;

        matches!(self.outcome, Resolved | Unresolved | Predicted).then_some(self.outcome == Resolved)
    }
}

impl Standing {
    fn of<'a>(
        contestant: &Contestant,
        results: impl Iterator<Item = &'a CaseResult>,
        is_judged: bool,
    ) -> Self {
        let finished = Vec::from_iter(results.filter(|result| result.is_resolved().is_some()));
        let count =
            |holds: fn(&CaseResult) -> bool| finished.iter().filter(|result| holds(result)).count() as u32;
        let (total, resolved) =
            (count(|_| true), is_judged.then(|| count(|it| it.outcome == TrialOutcome::Resolved)));
        let cost = finished.iter().fold(Microcents::ZERO, |sum, result| sum + result.cost_microcents);
        let mut seconds = Vec::from_iter(finished.iter().map(|result| result.seconds));
        seconds.sort_unstable();
        Self {
            name: contestant.name(),
            contestant: contestant.clone(),
            resolved,
            total,
            interval: resolved.and_then(|resolved| Interval::of(resolved, total)),
            cost_microcents: cost,
            cost_per_resolved_microcents: resolved
                .and_then(|resolved| cost.0.checked_div(resolved.into()))
                .map(Microcents),
            median_seconds: seconds.get(seconds.len() / 2).copied(),
            proven: count(|it| it.verdict == Some(ProofVerdict::Proven)),
            proven_and_resolved: count(|it| {
                (it.verdict, it.outcome) == (Some(ProofVerdict::Proven), TrialOutcome::Resolved)
            }),
        }
    }
}

fn compare(contestants: &[Contestant], cases: &[CaseResults]) -> Vec<Comparison> {
    let twos = Vec::from_iter(
        (0..contestants.len()).flat_map(|one| (one + 1..contestants.len()).map(move |other| (one, other))),
    );
    let comparison = |&(one, other): &(usize, usize)| {
        let mut pairs = Pairs::default();
        for (ours, theirs) in cases
            .iter()
            .filter_map(|case| case.results[one].is_resolved().zip(case.results[other].is_resolved()))
        {
            pairs.add(theirs, ours);
        }
        let (one, other, p_value) =
            (contestants[one].name(), contestants[other].name(), pairs.two_sided_p_value());
        Comparison { one, other, pairs, p_value, could_be_chance: p_value > ALPHA / twos.len() as f64 }
    };
    twos.iter().map(comparison).collect()
}
