//! What stands between a ticket and the agents: triage, its spec, and the gates on its text.

use std::collections::BTreeSet;

use super::{output_of, run_of, stages, update_run};
use crate::base::ids::TaskId;
use crate::base::input::head;
use crate::base::limits::{MAX_EXCERPT_BYTES, MAX_LIST_ENTRIES};
use crate::base::names::Name;
use crate::kernel::{approvals, comments, lifecycle};
use crate::model::run::spec::{Spec, SpecLevel};
use crate::model::run::triage::Assessment;
use crate::model::run::{Admission, Gate, Run, Stage};
use crate::model::task::approval::{Action, ApprovalKind, Risk, Start};
use crate::model::task::progress::WaitsFor;
use crate::model::task::{Brief, Task};
use crate::protocol::event::Happening;
use crate::state::draft::{Draft, Ruled};

const TRIAGE: &str = "Triage the ticket. Its `risk` is `high` if a mistake could lose data or money, weaken security or \
    break production, `medium` if it changes behaviour that others rely on, and else `low`. Give your `reason`. Unless the \
    ticket has the sections Goal, Acceptance Criteria, Verification and Risk, draft them in Markdown as `spec`.";

/// Takes the run as far as its ticket allows. Whatever it had asked is asked again, if it is still open.
pub fn admit(draft: &mut Draft, id: TaskId) -> Ruled {
    approvals::withdraw_all(draft, id, |approval| approval.kind != ApprovalKind::Budget)?;
    draft.update(id, |task| task.progress.waits_for = None)?;
    let terms = run_of(draft, id)?.admission;
    if !terms.is_admitted {
        if draft.tenant_state.live_children(id).next().is_some() {
            return lifecycle::refresh_subtree(draft, id);
        }
        if terms.triage.is_none() && draft.settings().loop_engineering.triage_agent.is_some() {
            return read_ticket(draft, id, Stage::Triage, TRIAGE);
        }
        if terms.spec_level == SpecLevel::Full && terms.spec_files.is_none() {
            return read_ticket(draft, id, Stage::Spec, "");
        }
    }
    if let Some(missing) = assess(draft, id)? {
        lifecycle::park(draft, id, WaitsFor::Spec { missing })?;
        return lifecycle::refresh_subtree(draft, id);
    }
    let (run, brief) = (run_of(draft, id)?, draft.brief(id)?);
    let files = run.admission.spec_files.and_then(|stage| draft.task(stage).ok()?.result.clone());
    let start = Start {
        gate: Gate::Spec,
        spec: files.or_else(|| drafted_spec(draft, &run).filter(|_| run.admission.uses_draft)),
        repo: run.repo,
        ticket: brief.ticket.clone().unwrap_or_default(),
        acceptance_criteria: brief.acceptance_criteria.clone(),
        dangerous_areas: run.admission.areas,
    };
    pass_on(draft, id, start)
}

fn read_ticket(draft: &mut Draft, id: TaskId, stage: Stage, brief: &str) -> Ruled {
    update_run(draft, id, |run| run.work.ticket_changed = false)?;
    stages::file(draft, id, stage, brief)
}

/// Asks at the next gate that is not passed. With none left, the work goes on.
fn pass_on(draft: &mut Draft, id: TaskId, start: Start) -> Ruled {
    let terms = run_of(draft, id)?.admission;
    let Some(gate) = owed(&terms).next() else { return stages::carry_on(draft, id) };
    let verb = if gate == Gate::Spec { "Sign off the spec of" } else { "Start work on" };
    let summary = format!("{verb} {} #{}: {}", start.repo, start.ticket.id, start.ticket.title);
    // No timeout may sign off a spec.
    let risk = if gate == Gate::Spec { Risk::High } else { terms.risk };
    let approval =
        approvals::raise(draft, id, risk, &summary, Action::Start(Box::new(Start { gate, ..start })))?;
    lifecycle::park(draft, id, WaitsFor::Approval(approval))?;
    lifecycle::refresh_subtree(draft, id)
}

fn owed(terms: &Admission) -> impl Iterator<Item = Gate> {
    terms.gates.iter().copied().filter(|gate| gate.guards_the_ticket() && !terms.passed.contains_key(gate))
}

/// What the approver said is guidance, so the agents get it as a comment.
pub fn gate_passed(draft: &mut Draft, id: TaskId, start: &Start, comment: Option<&str>) -> Ruled {
    let approver = draft.actor.name.clone();
    update_run(draft, id, |run| run.admission.passed.insert(start.gate, approver))?;
    comment.into_iter().try_for_each(|body| comments::add(draft, id, body).map(drop))?;
    pass_on(draft, id, start.clone())
}

/// A gate, and a timeout that may pass one, holds only for the risk and the areas that were asked about.
pub fn escalate(terms: &mut Admission, risk: Risk, areas: BTreeSet<Name>) {
    if risk > terms.risk {
        terms.risk = risk;
        terms.passed.clear();
    }
    if !areas.is_subset(&terms.areas) {
        terms.areas.extend(areas);
        terms.passed.remove(&Gate::Spec);
    }
    if terms.risk == Risk::High || !terms.areas.is_empty() {
        terms.gates.insert(Gate::Spec);
    }
}

/// Whether a question is open, or must be opened, that was not before.
pub fn asks_more(terms: &Admission, before: &Admission) -> bool {
    let has_risen = (terms.risk, &terms.areas) != (before.risk, &before.areas);
    terms.spec_level != before.spec_level
        || owed(terms).ne(owed(before))
        || has_risen && owed(terms).next().is_some()
}

/// After an edit of the ticket.
pub fn void(run: &mut Run) {
    run.work.ticket_changed = true;
    run.admission.passed.clear();
    if !run.admission.is_admitted {
        (run.admission.triage, run.admission.spec_files) = (None, None);
    }
}

/// For a `triage` or `spec` stage that has completed. Only a risk that it found outlasts an edit.
pub fn ticket_read(draft: &mut Draft, id: TaskId, stage: &Task) -> Ruled {
    let is_triage = stage.progress.stage == Some(Stage::Triage);
    let risk = if is_triage { output_of::<Assessment>(stage)?.risk } else { Risk::Low };
    update_run(draft, id, |Run { admission: terms, work, .. }| {
        escalate(terms, risk, BTreeSet::new());
        *if is_triage { &mut terms.triage } else { &mut terms.spec_files } =
            (!work.ticket_changed).then_some(stage.id);
    })?;
    assess_and_announce(draft, id)?;
    admit(draft, id)
}

pub fn drafted_spec(draft: &Draft, run: &Run) -> Option<String> {
    let assessment: Assessment = output_of(&*draft.task(run.admission.triage?).ok()?).ok()?;
    assessment.spec.filter(|spec| !spec.trim().is_empty())
}

/// Takes the criteria, the risk and the areas from the ticket and its spec. Returns what the spec lacks.
fn assess(draft: &mut Draft, id: TaskId) -> Ruled<Option<String>> {
    let (run, brief) = (run_of(draft, id)?, draft.brief(id)?);
    let ticket = brief.ticket.clone().unwrap_or_default();
    let own = Spec::of_texts(ticket.texts());
    let drafted =
        drafted_spec(draft, &run).map(|text| Spec::of_texts([&*text].into_iter().chain(ticket.texts())));
    let drafted = drafted.filter(|drafted| own.missing.is_some() && drafted.missing.is_none());
    let own_risk = own.risk;
    let (spec, uses_draft) = match (run.admission.spec_level, drafted, run.admission.spec_files) {
        (SpecLevel::Mini, Some(drafted), _) => (drafted, true),
        (SpecLevel::Mini, None, _) => (own, false),
        (SpecLevel::Full, _, Some(stage)) => (output_of(&*draft.task(stage)?)?, false),
        _ => (Spec { missing: None, ..own }, false),
    };
    let areas = draft.settings().loop_engineering.dangerous_areas.of_ticket(&ticket);
    update_run(draft, id, |Run { admission: terms, .. }| {
        escalate(terms, own_risk.max(spec.risk), areas);
        terms.uses_draft = uses_draft;
        terms.gates.extend(uses_draft.then_some(Gate::Spec));
    })?;
    if run.admission.has_own_criteria {
        return Ok(spec.missing);
    }
    if spec.criteria.len() > MAX_LIST_ENTRIES {
        return Ok(Some(format!(
            "the spec has more than {MAX_LIST_ENTRIES} acceptance criteria; split the ticket"
        )));
    }
    let acceptance_criteria: Vec<String> =
        spec.criteria.iter().map(|it| head(it, MAX_EXCERPT_BYTES).to_owned()).collect();
    if acceptance_criteria != brief.acceptance_criteria {
        draft.edit_brief(id, Brief { acceptance_criteria, ..Brief::clone(&brief) })?;
    }
    Ok(spec.missing)
}

pub fn assess_and_announce(draft: &mut Draft, id: TaskId) -> Ruled {
    assess(draft, id)?;
    let Admission { spec_level, risk, gates, areas, .. } = run_of(draft, id)?.admission;
    let happening = Happening::LoopSpec {
        spec_level,
        risk,
        acceptance_criteria: draft.brief(id)?.acceptance_criteria.clone(),
        human_gates: gates.into_iter().collect(),
        dangerous_areas: areas.into_iter().collect(),
    };
    draft.emit(Some(id), happening);
    Ok(())
}
