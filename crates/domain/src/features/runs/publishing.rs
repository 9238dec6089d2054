//! From an accepted review to a push and its pull request: who must agree, and what must still hold when each starts.

use super::{has_gate, pulls, run_of, stages, update_run};
use crate::base::failure::FailureCode;
use crate::base::ids::TaskId;
use crate::base::input::head;
use crate::base::refusal::Refusal;
use crate::kernel::approvals;
use crate::kernel::lifecycle::{self, Ending};
use crate::model::run::handover::Only;
use crate::model::run::proof::ProofVerdict;
use crate::model::run::pull::Pull;
use crate::model::run::{Clearance, Gate, Run, Stage};
use crate::model::task::Task;
use crate::model::task::approval::{Action, Evidence, Push, Risk};
use crate::model::task::progress::WaitsFor;
use crate::model::task::verdict::Verdict;
use crate::model::tenant::settings::Permission;
use crate::protocol::event::Happening;
use crate::protocol::report::{Outcome, Publication};
use crate::state::draft::{Draft, Ruled};

/// What an approval of the run's commit would show. `gate` is named if the run has it, or the diff strays.
pub fn evidence(draft: &Draft, run: &Run, gate: Gate) -> Ruled<Evidence> {
    let work = run.work.clone();
    let (Some(commit), Some(verification), Some(review), Some(stage)) =
        (run.verified_commit(), work.verification, work.review, work.verified_by)
    else {
        return Err(Refusal::WrongState("the run has no verified and reviewed commit".to_owned()));
    };
    let dangerous_paths = draft.settings().loop_engineering.dangerous_areas.of_diff(&verification.changes);
    let (url, api_url) = draft.tenant_state.repo(&run.repo)?.destination();
    Ok(Evidence {
        gate: (has_gate(draft, run, gate)? || !dangerous_paths.is_empty()).then_some(gate),
        repo: run.repo.clone(),
        url,
        api_url,
        commit: commit.to_owned(),
        diff: draft.task(stage)?.result.clone().unwrap_or_default(),
        dangerous_paths,
        verification,
        account: work.account.text,
        screenshots: work.account.screenshots,
        review,
    })
}

pub fn risk(draft: &Draft, run: &Run, evidence: &Evidence) -> Risk {
    let Evidence { verification, dangerous_paths, .. } = evidence;
    let is_small = draft.settings().loop_engineering.merge_policy.is_small(&verification.changes);
    let own = match verification.verdict() {
        _ if !dangerous_paths.is_empty() || verification.needs_a_person() => Risk::High,
        Some(ProofVerdict::Proven) if is_small => Risk::Low,
        Some(ProofVerdict::Proven) => Risk::Medium,
        Some(ProofVerdict::Unproven) if is_small => Risk::Medium,
        Some(ProofVerdict::Unproven | ProofVerdict::Weakened) | None => Risk::High,
    };
    own.max(run.admission.risk)
}

/// For an approval's summary.
pub fn warning(evidence: &Evidence) -> &'static str {
    match &evidence.verification {
        it if !it.credentials.is_empty() => ", though it seems to hold credentials",
        it if it.is_weakened() => ", though it weakens the tests",
        _ => "",
    }
}

/// The strictest of what the settings, the gate and the verdict say.
fn permission(draft: &Draft, evidence: &Evidence) -> Permission {
    let actions = &draft.settings().external_actions;
    let for_pull_request = evidence.api_url.as_ref().map(|_| actions.rule(actions.pull_request));
    let for_person =
        (evidence.gate.is_some() || evidence.verification.needs_a_person()).then_some(Permission::Approval);
    for_pull_request.into_iter().chain(for_person).fold(actions.rule(actions.push), Ord::min)
}

/// Asks to publish the verified commit, unless nothing calls for that.
pub fn seek_clearance(draft: &mut Draft, id: TaskId) -> Ruled {
    let run = run_of(draft, id)?;
    if run.trial.is_some() {
        let result = "It would now ask to publish. A backtest's run publishes nothing.".to_owned();
        return lifecycle::end(draft, id, Ending::Completed(Outcome { result, output: None }));
    }
    if run.only() == Some(Only::Proof) {
        return lifecycle::fail(
            draft,
            id,
            FailureCode::ToolDenied,
            "a run that is only for the proof pushes nothing",
        );
    }
    let evidence = evidence(draft, &run, Gate::BeforePr)?;
    match permission(draft, &evidence) {
        Permission::Allow => clear(draft, id, Stage::Publish, &evidence, None),
        Permission::Deny => {
            let problem = "`external_actions` denies the push or its pull request; change the setting and retry the run";
            lifecycle::fail(draft, id, FailureCode::ToolDenied, problem)
        }
        Permission::Approval => {
            let then = match (&run.pull, &evidence.api_url) {
                (Some(pull), _) => format!(", and update pull request {}", pull.request.number),
                (None, Some(_)) => ", and open a pull request".to_owned(),
                (None, None) => String::new(),
            };
            let summary = format!(
                "Push {} to the branch {} of {}{then}{}",
                head(&evidence.commit, 10),
                run.branch,
                run.repo,
                warning(&evidence)
            );
            let risk = risk(draft, &run, &evidence);
            let push = Action::Push(Box::new(Push { branch: run.branch, evidence }));
            let approval = approvals::raise(draft, id, risk, &summary, push)?;
            lifecycle::park(draft, id, WaitsFor::Approval(approval))
        }
    }
}

/// Files the `publish` or `merge` stage. A merge waits for a developer who is reading comments.
pub fn clear(
    draft: &mut Draft,
    id: TaskId,
    stage: Stage,
    evidence: &Evidence,
    approved_by: Option<String>,
) -> Ruled {
    let clearance = Clearance { url: evidence.url.clone(), api_url: evidence.api_url.clone(), approved_by };
    let is_answering = update_run(draft, id, |run| {
        run.work.clearance = Some(clearance);
        run.work.answering.as_mut().map(|answering| answering.may_merge = true).is_some()
    })?;
    if is_answering {
        return Ok(());
    }
    draft.update(id, |task| task.progress.waits_for = None)?;
    stages::file(draft, id, stage, "")
}

/// The last word before a push, and again before its pull request: what cleared it must still hold.
pub fn last_word(draft: &mut Draft, id: TaskId, stage: &Task) -> Ruled<Verdict> {
    let run = run_of(draft, id)?;
    let evidence = evidence(draft, &run, Gate::BeforePr)?;
    let verdict = confirm(draft, stage, &run, permission(draft, &evidence))?;
    if verdict == Verdict::Proceed && run.work.pushed.as_ref() != Some(&evidence.commit) {
        update_run(draft, id, |run| run.work.perhaps_pushed.insert(evidence.commit))?;
    }
    Ok(verdict)
}

pub fn confirm(draft: &mut Draft, stage: &Task, run: &Run, permission: Permission) -> Ruled<Verdict> {
    let was_approved = run.work.clearance.as_ref().is_some_and(|cleared| cleared.approved_by.is_some());
    let is_cleared = permission == Permission::Allow || permission == Permission::Approval && was_approved;
    if let Err(refusal) = draft.settings().loop_engineering.permits(&run.repo) {
        lifecycle::fail(draft, stage.id, FailureCode::ToolDenied, refusal)?;
    } else if run.work.ticket_changed || !is_cleared {
        // Without its clearance, the run takes this stage's end as a reason to look again.
        update_run(draft, stage.stage_of().unwrap_or(stage.id), |run| run.work.clearance = None)?;
        lifecycle::end(draft, stage.id, Ending::Cancelled)?;
    } else {
        return Ok(Verdict::Proceed);
    }
    Ok(Verdict::Stop)
}

/// What has happened is recorded, even if the run was cancelled while it was under way.
pub fn record(draft: &mut Draft, id: TaskId, publication: &Publication) -> Ruled {
    let now = draft.now;
    let happening = update_run(draft, id, |run| match publication.clone() {
        Publication::Commit(commit) => {
            pulls::move_head(run, commit.to_string(), now);
            run.work.parents = vec![commit.clone()];
            run.work.perhaps_pushed.clear();
            run.course.proposed_at.get_or_insert(now);
            Some(Happening::LoopPublished { branch: run.branch.clone(), commit: commit.to_string() })
        }
        Publication::PullRequest { pull_request, base } => {
            run.pull.get_or_insert_with(|| Pull::opened(pull_request.clone(), base, now));
            Some(Happening::LoopPullRequest { pull_request })
        }
        Publication::MergeOnto(tip) => {
            run.pull.as_mut()?.merged_onto = Some(tip);
            None
        }
        Publication::Rebase => {
            run.pull.as_mut()?.rebases += 1;
            None
        }
        Publication::Queued => {
            run.pull.as_mut()?.is_queued = true;
            None
        }
        Publication::Merge => run
            .pull
            .as_ref()
            .map(|pull| Happening::LoopMerged { pull_request: pull.request.clone(), by_server: true }),
    })?;
    happening.into_iter().for_each(|happening| draft.emit(Some(id), happening));
    Ok(())
}

pub fn published(draft: &mut Draft, id: TaskId, stage: &Task) -> Ruled {
    let run = run_of(draft, id)?;
    if run.pull.is_none() {
        let result = stage.result.clone().unwrap_or_default();
        lifecycle::end(draft, id, Ending::Completed(Outcome { result, output: None }))
    } else if run.verified_commit() != run.work.pushed.as_deref() {
        // Someone has added to the branch, and the push was left out.
        pulls::sync(draft, id)
    } else {
        update_run(draft, id, |run| run.work.described = run.work.pushed.clone())?;
        if super::is_held(draft, id)? { Ok(()) } else { stages::carry_on(draft, id) }
    }
}
