//! A round: the parent on every case, then the proposer, then each candidate on the same cases, then the verdict.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

use super::{live_round, promotion, proposing, update_bank};
use crate::base::access::Principal;
use crate::base::failure::{Failure, FailureCode};
use crate::base::ids::TaskId;
use crate::base::input::abridge;
use crate::base::limits::MAX_CANDIDATES;
use crate::base::names::Name;
use crate::base::refusal::Refusal;
use crate::base::status::Status;
use crate::features::evolve::goals;
use crate::kernel::filing;
use crate::kernel::lifecycle::{self, Ending};
use crate::model::agent::transcript::Message;
use crate::model::evolve::bank::{Improvement, NewRound, Part, Round, RoundOutput};
use crate::model::evolve::evidence::{Pairs, Scores};
use crate::model::evolve::harness::Harness;
use crate::model::run::verification::RepoReport;
use crate::model::task::{Brief, Task, TaskKind};
use crate::protocol::report::Outcome;
use crate::state::draft::{Draft, Ruled};

/// Of a case's brief, and of what went wrong with it, for the proposer.
const MAX_SHOWN_BYTES: usize = 600;

/// By candidate and case: how it failed, if it did.
type Results = BTreeMap<(Option<usize>, Name), Option<(FailureCode, String)>>;

pub fn start(
    draft: &mut Draft,
    by: &Principal,
    agent: &Name,
    new: &NewRound,
    failures: &[(FailureCode, String)],
) -> Ruled<TaskId> {
    let harness =
        Harness::of(&*draft.tenant_state.agent("agent", agent).map_err(|_| Refusal::NotFound("agent"))?);
    let max_candidates = new.max_candidates.unwrap_or(2);
    if !(1..=MAX_CANDIDATES).contains(&max_candidates) {
        return Err(Refusal::invalid("max_candidates", format!("must be from 1 to {MAX_CANDIDATES}")));
    }
    goals::check_going(draft)?;
    filing::check_room(draft)?;
    if let Some(live) = live_round(draft, agent).map(|task| task.id).or(promotion::pending(draft, agent)) {
        return Err(Refusal::WrongState(format!(
            "`{agent}` has a round or a promotion that has not ended, task {live}"
        )));
    }
    let (cases, held_out): (Vec<_>, Vec<_>) = draft
        .tenant_state
        .cases()
        .filter(|(_, case)| case.agent == *agent)
        .partition(|(_, case)| !case.held_out);
    let least = Scores::least_cases(max_candidates);
    if cases.len() < least || held_out.is_empty() {
        return Err(Refusal::WrongState(format!(
            "no edit could win beyond chance: `{agent}` needs {least} cases and 1 held-out case, and has {} and {}",
            cases.len(),
            held_out.len()
        )));
    }
    let (cases, now) = (cases.into_iter().chain(held_out).map(|(id, _)| id.clone()).collect(), draft.now);
    let parent = update_bank(draft, agent, |bank| {
        bank.catch_up(harness, now);
        bank.prune();
        bank.live
    });
    let mut task = filing::blank(draft, TaskKind::Round, format!("Improve {agent}"));
    let round = Arc::new(Round {
        agent: agent.clone(),
        parent,
        cases,
        max_candidates,
        failures: failures.to_vec(),
        candidates: None,
    });
    (task.budget, task.progress.round) =
        (Some(filing::budget_for(draft, by, new.budget_usd)?), Some(Arc::clone(&round)));
    let id = filing::file(
        draft,
        task,
        Brief { metadata: [("agent".to_owned(), json!(agent))].into_iter().collect(), ..Brief::default() },
    )?;
    file_trials(draft, id, &round, None).map(|()| id)
}

fn child(draft: &mut Draft, id: TaskId, kind: TaskKind, title: String, part: Part) -> Ruled<Task> {
    let (round, mut task) = (draft.task(id)?, filing::blank(draft, kind, title));
    (task.parent_id, task.created_by, task.progress.part) =
        (Some(id), round.created_by.clone(), Some(Box::new(part)));
    task.assigned_to =
        round.progress.round.as_ref().filter(|_| kind == TaskKind::Agent).map(|round| round.agent.clone());
    Ok(task)
}

fn file_trials(draft: &mut Draft, id: TaskId, round: &Round, candidate: Option<usize>) -> Ruled {
    for name in &round.cases {
        let (case, part) = (
            draft.tenant_state.case(name)?,
            Part::Trial { case: name.clone(), candidate, took_effect: false },
        );
        // The model sees the title, so it is the same for parent and candidate.
        let mut task = child(draft, id, TaskKind::Agent, format!("Case {name}"), part)?;
        (task.workspace.repo, task.workspace.git_ref) = (Some(case.repo.clone()), Some(case.commit.clone()));
        task.workspace.sealed_at = case.real_change.as_ref().and(case.base());
        filing::file(draft, task, Brief { description: case.brief.clone(), ..Brief::default() })?;
    }
    Ok(())
}

/// Marks a trial whose new messages show its edit at work.
pub fn watch(draft: &mut Draft, id: TaskId, messages: &[Arc<Message>]) -> Ruled {
    let task = draft.task(id)?;
    let Some(Part::Trial { case, candidate: candidate @ Some(_), took_effect: false }) =
        task.progress.part.as_deref().cloned()
    else {
        return Ok(());
    };
    let Ok((parent, Some(edit))) = draft.tenant_state.setup_of(&task) else { return Ok(()) };
    if messages.iter().any(|message| edit.shows_in(message, task.progress.tool_rounds, &parent)) {
        draft.update(id, |task| {
            task.progress.part = Some(Box::new(Part::Trial { case, candidate, took_effect: true }))
        })?;
    }
    Ok(())
}

pub fn advance(draft: &mut Draft, id: TaskId, ended: &Task) -> Ruled {
    let (Some(part), false) = (ended.progress.part.as_deref(), draft.task(id)?.status.has_ended()) else {
        return Ok(());
    };
    let (is_trial, mut round) = (
        ended.kind == TaskKind::Agent && *part != Part::Proposer,
        Round::clone(&*draft.tenant_state.round_of(ended)?),
    );
    match (&ended.error, part) {
        _ if ended.status == Status::Cancelled => return lifecycle::end(draft, id, Ending::Cancelled),
        // An outage or an empty budget says nothing of a harness, and must not be scored.
        (Some(error), _) if !is_trial || !error.code.is_avoidable() => {
            return lifecycle::end(
                draft,
                id,
                Ending::Failed(Failure::new(error.code, format!("{}: {error}", ended.title))),
            );
        }
        (None, Part::Trial { case, .. }) if is_trial => {
            let mut check = child(draft, id, TaskKind::CaseCheck, format!("Check {case}"), part.clone())?;
            check.workspace = ended.workspace.copy(check.workspace.id);
            filing::file(draft, check, Brief::default())?;
        }
        (None, Part::Proposer) => {
            let (parent, agent) =
                (draft.tenant_state.setup_of(ended)?.0, draft.tenant_state.agent("agent", &round.agent)?);
            let candidates = proposing::candidates(ended.output_or_null(), &parent, &agent);
            round.candidates = Some(candidates.clone());
            draft.update(id, |task| task.progress.round = Some(Arc::new(round.clone())))?;
            (0..candidates.len())
                .filter(|place| candidates[*place].edit.is_some())
                .try_for_each(|place| file_trials(draft, id, &round, Some(place)))?;
        }
        _ => {}
    }
    // A child that has ended and is yet to be heard of may have a check to follow.
    let is_unheard = |other: &TaskId| draft.task(*other).is_ok_and(|it| it.parent_id == Some(id));
    if draft.tenant_state.live_children(id).next().is_some() || draft.ended.iter().any(is_unheard) {
        return Ok(());
    }
    let parent = draft.tenant_state.setup_of(ended)?.0;
    if round.candidates.is_none() {
        ask_proposer(draft, id, round, &parent)
    } else {
        conclude(draft, id, round, &parent)
    }
}

fn children(draft: &Draft, id: TaskId) -> impl Iterator<Item = Arc<Task>> {
    draft.tenant_state.children(id).filter_map(|child| draft.task(child).ok())
}

/// A check comes after its trial, and so has the last word.
fn results(draft: &Draft, id: TaskId) -> Results {
    let result = |task: Arc<Task>| {
        let Part::Trial { case, candidate, .. } = task.progress.part.as_deref()?.clone() else { return None };
        let red = RepoReport::deserialize(task.output_or_null())
            .into_iter()
            .flat_map(|report| report.checks)
            .find(|check| !check.passed);
        let red = red
            .filter(|_| task.kind == TaskKind::CaseCheck)
            .map(|it| (FailureCode::VerificationFailed, format!("`{}` failed: {}", it.command, it.output)));
        Some((
            (candidate, case),
            task.error.as_ref().map(|error| (error.code, error.message.clone())).or(red),
        ))
    };
    let (checks, trials): (Vec<_>, Vec<_>) =
        children(draft, id).partition(|task| task.kind == TaskKind::CaseCheck);
    trials.into_iter().chain(checks).filter_map(result).collect()
}

fn ask_proposer(draft: &mut Draft, id: TaskId, mut round: Round, parent: &Harness) -> Ruled {
    let mut failures = Vec::new();
    for ((_, name), failure) in results(draft, id) {
        let case = draft.tenant_state.case(&name)?;
        let shown = |(cause, text): (FailureCode, String)| {
            (
                cause,
                format!(
                    "Task: {}\n{}",
                    abridge(&case.brief, MAX_SHOWN_BYTES),
                    abridge(&text, MAX_SHOWN_BYTES)
                ),
            )
        };
        failures.extend(failure.filter(|_| !case.held_out).map(shown));
    }
    if failures.is_empty() {
        let result =
            "It passes every case that is not held out, so no edit could win. Add cases on which it fails."
                .to_owned();
        return lifecycle::end(
            draft,
            id,
            Ending::Completed(Outcome { result, output: Some(json!({"candidates": []})) }),
        );
    }
    failures.append(&mut round.failures);
    let brief = proposing::brief(
        parent,
        &*draft.tenant_state.agent("agent", &round.agent)?,
        &failures,
        round.max_candidates,
    );
    let task =
        child(draft, id, TaskKind::Agent, format!("Propose edits to {}", round.agent), Part::Proposer)?;
    draft.update(id, |task| task.progress.round = Some(Arc::new(round)))?;
    filing::file(draft, task, brief).map(drop)
}

fn score(draft: &Draft, id: TaskId, round: &Round, results: &Results, place: usize) -> Ruled<Scores> {
    let (mut cases, mut held_out) = (Pairs::default(), Pairs::default());
    for name in &round.cases {
        let passed = |candidate| results.get(&(candidate, name.clone())) == Some(&None);
        if draft.tenant_state.case(name)?.held_out { &mut held_out } else { &mut cases }
            .add(passed(None), passed(Some(place)));
    }
    let shows_it = |task: Arc<Task>| matches!(task.progress.part.as_deref(), Some(Part::Trial { candidate, took_effect: true, .. }) if *candidate == Some(place));
    let tried = round.candidates.iter().flatten().filter(|candidate| candidate.edit.is_some()).count();
    Ok(Scores::new(cases, held_out, children(draft, id).any(shows_it), tried))
}

fn conclude(draft: &mut Draft, id: TaskId, round: Round, parent: &Harness) -> Ruled {
    let (results, mut candidates, now) =
        (results(draft, id), round.candidates.clone().unwrap_or_default(), draft.now);
    let mut lines = Vec::new();
    for (place, candidate) in candidates.iter_mut().enumerate() {
        if let Some((edit, Ok(harness))) =
            candidate.edit.clone().map(|edit| (edit.clone(), edit.applied_to(parent)))
        {
            let scores = score(draft, id, &round, &results, place)?;
            (candidate.scores, candidate.refused) = (Some(scores), scores.objection());
            let improvement = candidate.refused.is_none().then_some(Improvement {
                edit,
                cause: candidate.cause,
                scores,
                round_id: id,
            });
            candidate.version = improvement.map(|it| {
                update_bank(draft, &round.agent, |bank| bank.add(Some(round.parent), Some(it), harness, now))
            });
        }
        let verdict = candidate
            .refused
            .clone()
            .unwrap_or_else(|| format!("it won, and is version {}", candidate.version.unwrap_or_default()));
        lines.push(format!(
            "Candidate {} ({}): {verdict}.",
            place + 1,
            candidate.edit.as_ref().map_or("invalid", |edit| edit.part())
        ));
    }
    let winners = candidates.iter().filter_map(|it| Some((it.scores?.pass_rate(), it.version?)));
    let best = winners.max_by(|one, other| one.0.total_cmp(&other.0));
    let proposal = best.map(|(_, version)| promotion::propose(draft, &round.agent, version)).transpose();
    lines.push(match &proposal {
        Ok(Some(task)) => format!("Its promotion waits for approval, as task {task}."),
        Ok(None) => "Nothing is promoted.".to_owned(),
        Err(refusal) => format!("Nothing is promoted: {refusal}."),
    });
    let output = json!(RoundOutput { candidates, proposal_id: proposal.ok().flatten() });
    lifecycle::end(draft, id, Ending::Completed(Outcome { result: lines.join("\n"), output: Some(output) }))
}
