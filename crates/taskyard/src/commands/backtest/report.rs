//! A backtest's progress and its report, for a person.

use std::collections::BTreeSet;

use domain::model::evolve::backtest::{Dropped, TicketFrom};
use domain::model::evolve::standings::{CaseResults, Comparison, Standing, Standings, TrialOutcome};
use gateway::views::BacktestView;

use crate::terminal::{one_line, plain, table};

/// The lines of progress so far.
#[derive(Default)]
pub struct Told(BTreeSet<String>);

impl Told {
    pub fn news(&mut self, standings: &Standings) -> impl Iterator<Item = String> {
        let found = standings.found.map(|found| format!("Found {found} to try as cases."));
        let dropped = standings.dropped.iter().map(|it| format!("  dropped {}: {}", it.id, why(it.reason)));
        let kept =
            standings.cases.iter().map(|case| format!("  kept {}: {}", case.id, one_line(&case.title)));
        let results = standings.cases.iter().flat_map(|case| {
            let ended =
                case.results.iter().zip(&standings.contestants).filter(|(it, _)| {
                    !matches!(it.outcome, TrialOutcome::NotStarted | TrialOutcome::Running)
                });
            ended.map(|(result, by)| {
                format!(
                    "  {} by {}: {}  [{}]",
                    case.id,
                    by.name,
                    plain(&result.outcome),
                    result.cost_microcents
                )
            })
        });
        found.into_iter().chain(dropped).chain(kept).chain(results).filter(|line| self.0.insert(line.clone()))
    }
}

fn why(reason: Dropped) -> &'static str {
    match reason {
        Dropped::CannotRun => "its checks could not be run",
        Dropped::FailsAfter => "the checks fail on the real change",
        Dropped::PassesBefore => "its tests pass without its code",
    }
}

pub fn whole(BacktestView { id, standings, error, money, .. }: &BacktestView) -> String {
    let Standings { cases, dropped, contestants, comparisons, passed_over, .. } = standings;
    let mut parts = vec![format!(
        "\nCases kept: {}. Dropped: {}. Changes between them that lack tests or code: {passed_over}.",
        cases.len(),
        dropped.len()
    )];
    parts.extend(
        dropped.iter().map(|it| format!("  {}: {}. {}", it.id, why(it.reason), one_line(&it.detail))),
    );
    let from_messages = cases.iter().filter(|case| case.ticket_from == TicketFrom::Message).count();
    parts.extend((from_messages > 0).then(|| {
        format!("Tickets that are the change's own message, which can give the answer away: {from_messages}.")
    }));
    if !cases.is_empty() {
        parts.push(format!("\n{}\n", by_case(cases, contestants)));
        parts.push(table(
            [
                "CONTESTANT",
                "RESOLVED",
                "95% INTERVAL",
                "COST",
                "EACH RESOLVED",
                "MEDIAN TIME",
                "PROVEN WAS RIGHT",
            ],
            contestants,
            standing,
        ));
        parts.extend(comparisons.iter().map(comparison));
        parts.push(match contestants.iter().all(|it| it.resolved.is_none()) {
            true => format!("SWE-bench's harness judges these: taskyard backtests predictions {id} > predictions.jsonl"),
            false => format!(
                "\nA run's transcripts: taskyard tasks tree RUN. Its diff, and the real one: taskyard tasks diff ID\n\
                 To keep the cases for the bank: taskyard backtests keep {id}"
            ),
        });
    }
    parts.extend(error.iter().map(|error| format!("Stopped: {}", error.message)));
    parts.push(format!("Cost: {}", money.cost_microcents));
    parts.join("\n")
}

fn by_case(cases: &[CaseResults], contestants: &[Standing]) -> String {
    let rows = cases.iter().flat_map(|case| {
        let real = case.real_change.as_ref().map(|_| {
            [
                case.id.clone(),
                format!("(real; ticket from {})", plain(&case.ticket_from)),
                String::new(),
                plain(&case.task_id),
            ]
        });
        let tried = case
            .results
            .iter()
            .zip(contestants)
            .map(|(it, by)| [case.id.clone(), by.name.clone(), plain(&it.outcome), plain(&it.run_id)]);
        real.into_iter().chain(tried)
    });
    table(["CASE", "CONTESTANT", "OUTCOME", "ID"], &Vec::from_iter(rows), Clone::clone)
}

fn standing(it: &Standing) -> [String; 7] {
    let or_dash = |text: Option<String>| text.unwrap_or_else(|| "-".to_owned());
    [
        it.name.clone(),
        format!("{} of {}", or_dash(it.resolved.map(|count| count.to_string())), it.total),
        or_dash(it.interval.map(|ends| format!("{:.0}% to {:.0}%", ends.low * 100.0, ends.high * 100.0))),
        it.cost_microcents.to_string(),
        or_dash(it.cost_per_resolved_microcents.map(|cost| cost.to_string())),
        or_dash(it.median_seconds.map(|seconds| format!("{seconds} s"))),
        or_dash(
            it.resolved
                .filter(|_| it.proven > 0)
                .map(|_| format!("{} of {}", it.proven_and_resolved, it.proven)),
        ),
    ]
}

fn comparison(Comparison { one, other, pairs, p_value, could_be_chance }: &Comparison) -> String {
    let verdict = if *could_be_chance { "That could be chance" } else { "That is beyond chance" };
    format!(
        "{one} alone resolved {}, and {other} alone {}. {verdict} (p = {p_value:.3}).",
        pairs.wins, pairs.losses
    )
}
