//! A plan's subtasks: each is worked on in a worktree of its own, and they are merged one at a time.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{admission, is_held, output_of, plans, run_of, stages, update_run};
use crate::base::failure::FailureCode;
use crate::base::ids::TaskId;
use crate::base::input::{head, untrusted};
use crate::base::limits::{MAX_KEPT_FILES, MAX_REWORK_ROUNDS, MAX_TITLE_BYTES};
use crate::base::refusal::Refusal;
use crate::kernel::{approvals, filing, lifecycle};
use crate::model::run::plan::ShareState::{
    self, Conflicted, Integrating, Merged, Resolving, Waiting, Worked, Working,
};
use crate::model::run::plan::{Integration, Resolver, Share, Subtask, overlap};
use crate::model::run::{Gate, Run, Stage};
use crate::model::task::approval::{Action, Risk};
use crate::model::task::progress::WaitsFor;
use crate::model::task::workspace::Files;
use crate::model::task::{Brief, Task};
use crate::state::draft::{Draft, Ruled};

pub fn are_open(run: &Run) -> bool {
    run.work.shares.iter().any(|share| share.state != Merged)
}

pub fn planned(draft: &mut Draft, id: TaskId, plan: &Task) -> Ruled {
    // The worker has had a block that cannot be used mended, unless the planner has an output schema of its own.
    let subtasks: Arc<[Subtask]> =
        crate::model::run::plan::subtasks(plan.result.as_deref().unwrap_or_default())
            .unwrap_or_default()
            .into();
    if plan.progress.subtasks != subtasks {
        draft.update(plan.id, |plan| plan.progress.subtasks = Arc::clone(&subtasks))?;
    }
    let paths = subtasks.iter().flat_map(|subtask| &subtask.paths).map(String::as_str);
    let areas = draft.settings().loop_engineering.dangerous_areas.of_paths(paths);
    let must_ask = update_run(draft, id, |run| {
        (run.work.plan, run.work.shares) = (Some(plan.id), vec![Share::default(); subtasks.len()]);
        let before = run.admission.clone();
        admission::escalate(&mut run.admission, Risk::Low, areas);
        run.trial.is_none() && admission::asks_more(&run.admission, &before)
    })?;
    let is_gated = plans::open_gate(draft, id)?;
    if must_ask {
        admission::assess_and_announce(draft, id)?;
        admission::admit(draft, id)
    } else if is_gated {
        if is_held(draft, id)? { Ok(()) } else { plans::seek_approval(draft, id) }
    } else if subtasks.is_empty() {
        stages::develop(draft, id, "", None)
    } else {
        schedule(draft, id)
    }
}

fn subtasks_of(draft: &Draft, run: &Run) -> Ruled<Arc<[Subtask]>> {
    Ok(Arc::clone(&draft.task(run.work.plan.ok_or(Refusal::NotFound("plan"))?)?.progress.subtasks))
}

fn set_state(draft: &mut Draft, id: TaskId, number: usize, state: ShareState) -> Ruled {
    update_run(draft, id, |run| run.work.shares[number].state = state)
}

/// Merges what is done, and starts what may start.
pub fn schedule(draft: &mut Draft, id: TaskId) -> Ruled {
    let (run, isolation) = (run_of(draft, id)?, draft.settings().loop_engineering.workspace_isolation);
    let subtasks = subtasks_of(draft, &run)?;
    let mut states: Vec<ShareState> = run.work.shares.iter().map(|share| share.state).collect();
    // While the merged files hold conflict markers, nothing is built on them.
    for (number, state) in states.iter().enumerate() {
        match *state {
            Conflicted(_) if is_held(draft, id)? => return Ok(()),
            Conflicted(_) if isolation.on_conflict == Resolver::Agent => return resolve(draft, id, None),
            Conflicted(finder) => return ask_about_conflict(draft, id, &subtasks[number], finder),
            Resolving(_) => return Ok(()),
            _ => {}
        }
    }
    if let Some(number) =
        states.iter().position(|state| *state == Worked).filter(|_| !states.contains(&Integrating))
    {
        integrate(draft, id, number)?;
    }
    let claims: Vec<BTreeSet<_>> =
        subtasks.iter().map(|subtask| isolation.strategy.claims(subtask)).collect();
    for (number, subtask) in subtasks.iter().enumerate() {
        let is_before = |other: &usize| subtask.depends_on.contains(&subtasks[*other].id);
        let before: Vec<usize> = (0..subtasks.len()).filter(is_before).collect();
        let open: Vec<usize> =
            (0..states.len()).filter(|other| !matches!(states[*other], Waiting | Merged)).collect();
        if states[number] == Waiting
            && open.len() < isolation.max_concurrent_worktrees
            && before.iter().all(|other| states[*other] == Merged)
            && !open.iter().any(|other| overlap(&claims[number], &claims[*other]))
        {
            states[number] = Working;
            let Subtask { title, description, paths, .. } = subtask;
            let part =
                untrusted("agent", &format!("{title}\n\n{description}\n\nPaths: {}", paths.join(", ")));
            let brief =
                format!("Do this one part of the plan, and keep to its paths. Others do the rest.\n\n{part}");
            let given = before.iter().filter_map(|other| run.work.shares[*other].work).collect();
            start(draft, id, (number, Working), format!("Subtask: {title}"), brief, given)?;
        }
    }
    Ok(())
}

/// Files an agent's task on a share, in a new worktree that starts from all that is merged.
fn start(
    draft: &mut Draft,
    id: TaskId,
    (number, state): (usize, ShareState),
    title: String,
    description: String,
    given: Vec<TaskId>,
) -> Ruled {
    let mut task = stages::blank(draft, id, Stage::Subtask)?;
    task.title = head(&title, MAX_TITLE_BYTES).to_owned();
    task.dependencies.extend(given);
    task.workspace.id = draft.new_id();
    let Files { base, .. } = std::mem::take(&mut task.workspace.files);
    task.workspace.start_at = run_of(draft, id)?.work.integrated.or(base);
    update_run(draft, id, |run| run.work.shares[number].work = Some(task.id))?;
    set_state(draft, id, number, state)?;
    filing::file(draft, task, Brief { description, ..Brief::default() }).map(drop)
}

pub fn worked(draft: &mut Draft, id: TaskId, work: &Task) -> Ruled {
    let shares = run_of(draft, id)?.work.shares;
    let number =
        shares.iter().position(|share| share.work == Some(work.id)).ok_or(Refusal::NotFound("subtask"))?;
    if matches!(shares[number].state, Resolving(_)) {
        return integrate(draft, id, number);
    }
    update_run(draft, id, |run| run.work.account.add_part(work.result.as_deref().unwrap_or_default()))?;
    set_state(draft, id, number, Worked)?;
    schedule(draft, id)
}

fn integrate(draft: &mut Draft, id: TaskId, number: usize) -> Ruled {
    let work =
        draft.task(run_of(draft, id)?.work.shares[number].work.ok_or(Refusal::NotFound("subtask"))?)?;
    let mut task = stages::blank(draft, id, Stage::Integrate)?;
    task.title = head(&work.title.replacen("Subtask", "Integrate", 1), MAX_TITLE_BYTES).to_owned();
    task.workspace = work.workspace.clone();
    set_state(draft, id, number, Integrating)?;
    filing::file(draft, task, Brief::default()).map(drop)
}

pub fn integrated(draft: &mut Draft, id: TaskId, stage: &Task) -> Ruled {
    let Integration { commit, tree, conflicts } = output_of(stage)?;
    draft.update(id, |task| {
        let files = &mut task.workspace.files;
        let room = MAX_KEPT_FILES.saturating_sub(files.kept.len());
        files.kept.extend(stage.workspace.files.kept.iter().take(room).cloned());
        files.snapshot = Some(tree);
    })?;
    let tries = update_run(draft, id, |run| {
        run.work.integrated = Some(commit);
        let share = run.work.shares.iter_mut().find(|share| share.state == Integrating)?;
        share.state = if conflicts.is_empty() { Merged } else { Conflicted(stage.id) };
        share.conflicts += u32::from(!conflicts.is_empty());
        Some(share.conflicts)
    })?;
    if tries > Some(MAX_REWORK_ROUNDS) {
        let message =
            format!("After {MAX_REWORK_ROUNDS} tries, these still conflict: {}", conflicts.join(", "));
        return lifecycle::fail(draft, id, FailureCode::VerificationFailed, message);
    }
    if are_open(&run_of(draft, id)?) {
        schedule(draft, id)
    } else {
        stages::file(draft, id, Stage::Verify, "")
    }
}

fn ask_about_conflict(draft: &mut Draft, id: TaskId, subtask: &Subtask, finder: TaskId) -> Ruled {
    if run_of(draft, id)?.trial.is_some() {
        return resolve(draft, id, None);
    }
    let finder = draft.task(finder)?;
    let (paths, diff) =
        (output_of::<Integration>(&finder)?.conflicts, finder.result.clone().unwrap_or_default());
    let summary =
        format!("Have the developer resolve a conflict of `{}` in {}", subtask.id, paths.join(", "));
    let action = Action::Conflict { gate: Gate::Conflict, subtask: subtask.id.clone(), paths, diff };
    let approval = approvals::raise(draft, id, Risk::High, &summary, action)?;
    lifecycle::park(draft, id, WaitsFor::Approval(approval))?;
    lifecycle::refresh_subtree(draft, id)
}

/// Hands the open conflict to the developer, with what a person has said about it.
pub fn resolve(draft: &mut Draft, id: TaskId, guidance: Option<&str>) -> Ruled {
    let run = run_of(draft, id)?;
    let conflict = run.work.shares.iter().enumerate().find_map(|(number, share)| match share.state {
        Conflicted(finder) => Some((number, finder)),
        _ => None,
    });
    let (number, finder) = conflict.ok_or(Refusal::NotFound("conflict"))?;
    let paths = output_of::<Integration>(&*draft.task(finder)?)?.conflicts;
    let guidance = guidance.map(|said| format!("\n\n{} says: {said}", draft.actor.name)).unwrap_or_default();
    let brief = format!("Two parts of the plan conflict. {}{guidance}", how_to_resolve(&paths));
    let title = format!("Subtask: resolve {}", subtasks_of(draft, &run)?[number].id);
    start(draft, id, (number, Resolving(finder)), title, brief, Vec::from_iter(run.work.shares[number].work))
}

pub fn how_to_resolve(paths: &[String]) -> String {
    format!(
        "Resolve the conflicts in these files, keeping what both sides meant, and leave no conflict markers.\n{}",
        untrusted("git", &paths.join("\n"))
    )
}
