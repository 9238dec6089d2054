//! Telling a ticket how its run stands. Each telling is a task of its own, since the last outlives the run.

use super::{admission, run_of, update_run};
use crate::base::ids::TaskId;
use crate::base::status::Status;
use crate::kernel::lifecycle::{self, Ending};
use crate::kernel::{approvals, filing};
use crate::model::run::conversation::Reply;
use crate::model::run::handover::ticket_of;
use crate::model::run::pull::{PullRequest, VerdictStatus};
use crate::model::run::spec::SpecLevel;
use crate::model::run::tracking::Tracked;
use crate::model::run::tracking::{StatusNote, TicketUpdate, TicketWrites};
use crate::model::run::{Run, RunStatus};
use crate::model::task::approval::{Action, Risk};
use crate::model::task::progress::WaitsFor;
use crate::model::task::verdict::Verdict;
use crate::model::task::{Brief, Task, TaskKind};
use crate::model::tenant::settings::Permission;
use crate::protocol::report::Outcome;
use crate::state::draft::{Draft, Ruled};

/// A run has one live update of its status at most, which always carries the latest note.
pub fn tell_ticket(draft: &mut Draft, id: TaskId) -> Ruled {
    let (task, run) = (draft.task(id)?, run_of(draft, id)?);
    let Some(tracked) = &run.tracked else { return Ok(()) };
    let note = note_on(draft, &task, &run);
    if tracked.told.as_ref().is_some_and(|(told, _)| *told == note) {
        return Ok(());
    }
    let source = tracked.source.as_ref().and_then(|name| draft.tenant_state.source(name));
    let project = source.and_then(|source| source.project.clone()).filter(|_| run.handed_over.is_none());
    let update = TicketUpdate { project, ..blank(tracked, &run.ticket_id, note.clone()) };
    if !can_write(draft, &run, &update) {
        return Ok(());
    }
    let live =
        tracked.told.as_ref().and_then(|(_, id)| draft.task(*id).ok()).filter(|it| !it.status.has_ended());
    let writer = match live {
        Some(live) => {
            draft.update(live.id, |task| task.progress.ticket_update = Some(Box::new(update)))?;
            approvals::withdraw_all(draft, live.id, |_| true)?;
            live.id
        }
        None => file(draft, &task, format!("Update ticket {} of {}", run.ticket_id, run.repo), update)?,
    };
    update_run(draft, id, |run| _ = run.tracked.as_mut().map(|tracked| tracked.told = Some((note, writer))))
}

/// A new comment, of which people are notified as they are not of an edit. It goes to the pull request if no ticket takes it.
pub fn post_on_ticket(draft: &mut Draft, id: TaskId, reply: Reply) -> Ruled {
    let (task, run) = (draft.task(id)?, run_of(draft, id)?);
    match (&run.tracked, &run.pull) {
        (Some(tracked), _) => {
            let update = blank(tracked, &run.ticket_id, note_on(draft, &task, &run));
            post(draft, &task, &run, TicketUpdate { replies: vec![reply], ..update })
        }
        (None, Some(pull)) => post_on_pull(draft, id, &pull.request, vec![reply], None),
        (None, None) => Ok(()),
    }
}

pub fn post_on_pull(
    draft: &mut Draft,
    id: TaskId,
    pull: &PullRequest,
    replies: Vec<Reply>,
    verdict: Option<VerdictStatus>,
) -> Ruled {
    let (task, run) = (draft.task(id)?, run_of(draft, id)?);
    let place = Tracked { handle: ticket_of(pull.number), ..Tracked::default() };
    let update = blank(&place, &place.handle, note_on(draft, &task, &run));
    post(draft, &task, &run, TicketUpdate { replies, verdict, ..update })
}

fn post(draft: &mut Draft, task: &Task, run: &Run, update: TicketUpdate) -> Ruled {
    if can_write(draft, run, &update) {
        file(draft, task, format!("Comment on {} of {}", update.ticket_id, run.repo), update)?;
    }
    Ok(())
}

fn blank(tracked: &Tracked, ticket_id: &str, note: StatusNote) -> TicketUpdate {
    let (source, handle, ticket_id) = (tracked.source.clone(), tracked.handle.clone(), ticket_id.to_owned());
    let (project, replies, verdict, approved) = Default::default();
    TicketUpdate { source, ticket_id, handle, note, project, replies, verdict, is_stale: true, approved }
}

fn can_write(draft: &Draft, run: &Run, update: &TicketUpdate) -> bool {
    let has_forge = draft.tenant_state.repo(&run.repo).is_ok_and(|repo| repo.forge.is_some());
    let has_a_way = match update.source.as_ref().and_then(|name| draft.tenant_state.source(name)) {
        Some(source) if source.kind.forge().is_none() => source.token_secret.is_some(),
        source => has_forge && source.is_some() == update.source.is_some(),
    };
    has_a_way
        && draft.tenant_state.tenant.deleted_at.is_none()
        && writes(draft, update, Permission::Approval) != NOTHING
}

fn file(draft: &mut Draft, run: &Task, title: String, update: TicketUpdate) -> Ruled<TaskId> {
    let mut writer = filing::blank(draft, TaskKind::TicketUpdate, title);
    (writer.run_id, writer.workspace.repo) = (Some(run.id), run.workspace.repo.clone());
    (writer.created_by, writer.progress.ticket_update) = (run.created_by.clone(), Some(Box::new(update)));
    filing::file(draft, writer, Brief::default())
}

fn note_on(draft: &Draft, task: &Task, run: &Run) -> StatusNote {
    let waits_for =
        task.waiting_on.as_ref().filter(|waiting| waiting.needs_person).map(|waiting| waiting.detail.clone());
    let is_about_spec =
        run.status == RunStatus::NeedsSpec || run.status == RunStatus::SpecReview && run.admission.uses_draft;
    StatusNote {
        status: run.status,
        detail: waits_for.or_else(|| task.error.as_ref().map(ToString::to_string)),
        pull_request_url: run.pull.as_ref().map(|pull| pull.request.url.clone()),
        draft_spec: admission::drafted_spec(draft, run)
            .filter(|_| is_about_spec && run.admission.spec_level != SpecLevel::None),
    }
}

const NOTHING: TicketWrites = TicketWrites { comment: false, project: false };

/// Those for which the settings say `least`, or something looser.
fn writes(draft: &Draft, update: &TicketUpdate, least: Permission) -> TicketWrites {
    let actions = &draft.settings().external_actions;
    TicketWrites {
        comment: actions.rule(actions.comment) >= least,
        project: update.project.is_some() && actions.rule(actions.label) >= least,
    }
}

/// Queues the task again if its worker has an earlier note, and returns whether it did.
pub fn starts_over(draft: &mut Draft, task: &Task) -> Ruled<bool> {
    let is_stale = task.status == Status::InProgress
        && task.progress.ticket_update.as_ref().is_some_and(|it| it.is_stale);
    if is_stale {
        lifecycle::place(draft, task.id)?;
    }
    Ok(is_stale)
}

/// The last word before the writes.
pub fn last_word(draft: &mut Draft, task: &Task, update: &TicketUpdate) -> Ruled<Verdict> {
    let (possible, unasked) =
        (writes(draft, update, Permission::Approval), writes(draft, update, Permission::Allow));
    if possible == NOTHING {
        let result = "`external_actions` denies it.".to_owned();
        lifecycle::end(draft, task.id, Ending::Completed(Outcome { result, output: None }))?;
    } else if possible == unasked || update.approved == Some(possible) {
        return Ok(Verdict::Tell(possible));
    } else if let Some(repo) = task.workspace.repo.clone() {
        let summary = match update.replies.is_empty() {
            true => {
                format!("Tell ticket {} of {repo} that its run is {}", update.ticket_id, update.note.status)
            }
            false => task.title.clone(),
        };
        let (ticket_id, note) = (update.ticket_id.clone(), update.note.clone());
        let action =
            Action::TicketUpdate { repo, ticket_id, writes: possible, note, replies: update.replies.clone() };
        let approval = approvals::raise(draft, task.id, Risk::High, &summary, action)?;
        lifecycle::park(draft, task.id, WaitsFor::Approval(approval))?;
    }
    Ok(Verdict::Stop)
}
