//! What a ticket system's news does: start a run, steer it, or cancel it.

use super::{run_of, tickets, update_run};
use crate::base::access::{Actor, ActorKind, Principal, Role};
use crate::base::ids::TaskId;
use crate::base::input::{abridge, excerpt, untrusted};
use crate::base::limits::{MAX_COMMENT_BYTES, MAX_REMARKS};
use crate::base::names::Name;
use crate::kernel::comments;
use crate::kernel::lifecycle::{self, Ending};
use crate::model::run::source::ReceptionOutcome::{self, Duplicate, Ignored, Started, Updated};
use crate::model::run::source::{
    Arrival, LabelMark, Reception, Remark, Source, SourceDelivery, TicketChange, TicketNews,
};
use crate::model::run::tracking::Tracked;
use crate::model::run::triage::Handling;
use crate::model::run::{Gate, NewRun, RunStatus, Ticket};
use crate::model::task::Task;
use crate::protocol::event::Happening;
use crate::state::draft::{Draft, Ruled};

pub type Heard = (ReceptionOutcome, String, Option<TaskId>);

pub fn receive(draft: &mut Draft, name: &Name, source: &Source, news: &TicketNews) -> Ruled<Reception> {
    let id = format!("{}:{}", source.kind, news.sender);
    draft.actor = Actor { kind: ActorKind::User, id, name: news.sender.clone() };
    let (outcome, reason, run_id) = hear(draft, name, source, news)?;
    Ok(Reception { outcome, reason, ticket_id: Some(news.ticket.id.clone()), run_id })
}

/// A poll that finds nothing new leaves no line in the log.
pub fn log(draft: &mut Draft, arrival: &Arrival, mut reception: Reception) -> Reception {
    reception.reason = excerpt(&reception.reason);
    if arrival.event.is_none() && reception.outcome == Duplicate {
        return reception;
    }
    let (source, event) =
        (arrival.source.clone(), arrival.event.clone().unwrap_or_else(|| "poll".to_owned()));
    let Reception { outcome, reason, ticket_id, run_id } = reception.clone();
    draft.emit(
        run_id,
        Happening::SourceDelivery {
            source: source.clone(),
            event: event.clone(),
            outcome,
            reason,
            ticket_id,
        },
    );
    draft.changes.source_deliveries.push(SourceDelivery {
        tenant_id: draft.tenant_state.tenant.id,
        source,
        seq: draft.tenant_state.seq,
        delivery_id: arrival.delivery_id.clone(),
        event,
        reception: reception.clone(),
        received_at: draft.now,
    });
    reception
}

fn hear(draft: &mut Draft, name: &Name, source: &Source, news: &TicketNews) -> Ruled<Heard> {
    use TicketChange::*;

    let key = news.key(draft.tenant_state.tenant.id, name);
    let mark = draft.tenant_state.marks.get(&key).copied();
    let live = draft.tenant_state.live_run(&news.repo, &news.ticket.id);
    let is_own = |id: &TaskId| {
        run_of(draft, *id).is_ok_and(|run| run.tracked.is_some_and(|it| it.source.as_ref() == Some(name)))
    };
    let own = live.filter(is_own);
    let told = |outcome, reason: &str| Ok((outcome, reason.to_owned(), live));

    // Linear and Jira send a delivery again hours later, and so out of order.
    let is_overtaken = source.kind.forge().is_none() && mark.is_some_and(|mark| news.at < mark.changed_at);
    let labelled_at = news.labelled_at.unwrap_or(news.at);
    let is_known = mark.is_some_and(|mark| {
        mark.is_labelled && (news.change == PerhapsLabelled || labelled_at <= mark.changed_at)
    });
    // Between two polls the label may have gone and come back. The live run serves that labelling too.
    let is_labelling = matches!(news.change, Labelled | PerhapsLabelled) || news.labelled_at.is_some();
    match news.change {
        Labelled | Unlabelled | Closed if is_overtaken => {
            return told(Ignored, "its label has changed since");
        }
        _ if is_labelling && !is_known => {
            draft.put_mark(key, LabelMark { is_labelled: true, changed_at: labelled_at })
        }
        Unlabelled => draft.put_mark(key, LabelMark { is_labelled: false, changed_at: news.at }),
        _ => {}
    }
    match (news.change, own) {
        // Merging closes the ticket, and that must end its run as done.
        (Unlabelled | Closed, Some(id)) if news.is_pull_unread => {
            set_withdrawn(draft, id, true)?;
            told(Updated, "its run is held, and ends once the forge says whether the pull request was merged")
        }
        (Unlabelled | Closed, Some(id)) => {
            lifecycle::end(draft, id, Ending::Cancelled)?;
            let what = if news.change == Closed { "the ticket was closed" } else { "the label was removed" };
            told(Updated, &format!("{what}, so its run is cancelled"))
        }
        (_, Some(_)) if news.pull.is_some() => told(Duplicate, "the pull request has a live run"),
        (_, Some(id)) => {
            if is_labelling && news.is_trusted && is_withdrawn(&*draft.task(id)?) {
                set_withdrawn(draft, id, false)?;
            }
            steer(draft, id, source, news).map(|(outcome, reason)| (outcome, reason, own))
        }
        (Labelled | PerhapsLabelled, None) if live.is_some() => told(Duplicate, "the ticket has a live run"),
        (Labelled | PerhapsLabelled, None) if is_known => {
            told(Duplicate, "this labelling has been handled; add the label again for another run")
        }
        (Labelled | PerhapsLabelled, None) if !news.is_trusted => told(Ignored, &lacks_rights(news)),
        (Labelled | PerhapsLabelled, None) => start(draft, name, source, news).map(|id| {
            let deed = match news.pull {
                Some(_) => "handed it over",
                None if news.is_by_card => "moved its card",
                None => "added the label",
            };
            (Started, format!("{} {deed}", news.sender), Some(id))
        }),
        (_, None) => Ok((
            Ignored,
            format!("the ticket has no live run of this source; only adding `{}` starts one", source.label),
            None,
        )),
    }
}

fn set_withdrawn(draft: &mut Draft, id: TaskId, is_withdrawn: bool) -> Ruled {
    update_tracked(draft, id, |tracked| tracked.is_withdrawn = is_withdrawn)?;
    lifecycle::refresh_subtree(draft, id)
}

pub fn is_withdrawn(run: &Task) -> bool {
    run.run.as_ref().and_then(|run| run.tracked.as_ref()).is_some_and(|tracked| tracked.is_withdrawn)
}

/// Why the task may not go on, if it is a stage of a run whose ticket is withdrawn.
pub fn holds(draft: &Draft, task: &Task) -> Option<String> {
    let run = draft.task(task.stage_of()?).ok()?;
    is_withdrawn(&run).then(|| {
        "its ticket is withdrawn, and the forge has yet to say whether the pull request was merged".to_owned()
    })
}

fn lacks_rights(news: &TicketNews) -> String {
    format!("{} lacks triage rights on the repository", news.sender)
}

/// The source's own label may look like one of those that say how to handle a ticket.
fn handling_of(source: &Source, ticket: &Ticket) -> Ruled<Handling> {
    Handling::of_labels(
        &ticket.labels.iter().filter(|label| !source.is_trigger(label)).cloned().collect::<Vec<_>>(),
    )
}

fn start(draft: &mut Draft, name: &Name, source: &Source, news: &TicketNews) -> Ruled<TaskId> {
    let latest = &news.comments[news.comments.len().saturating_sub(MAX_REMARKS / 2)..];
    let ticket =
        Ticket { comments: latest.iter().map(|remark| remark.body.clone()).collect(), ..news.ticket.clone() };
    let tracked = Tracked {
        source: Some(name.clone()),
        handle: news.handle.clone(),
        edited_at: news.at,
        is_by_card: news.is_by_card,
        heard: latest.iter().enumerate().map(|(place, remark)| (remark.id.clone(), Some(place))).collect(),
        ..Tracked::default()
    };
    let mut handling = handling_of(source, &ticket)?.or(source.defaults.clone());
    handling.human_gates.extend(news.is_unvetted.then(|| Gate::Spec.to_string()));
    let by = Principal { actor: draft.actor.clone(), role: Role::Intake };
    tickets::start(
        draft,
        &by,
        &NewRun { pull: news.pull.clone(), ..NewRun::of(news.repo.clone(), ticket, Handling::default()) },
        &handling,
        Some(tracked),
    )
}

fn steer(
    draft: &mut Draft,
    id: TaskId,
    source: &Source,
    news: &TicketNews,
) -> Ruled<(ReceptionOutcome, String)> {
    let run = run_of(draft, id)?;
    let is_drafting = matches!(run.status, RunStatus::Triage | RunStatus::NeedsSpec | RunStatus::SpecReview);
    let mut ticket = draft.brief(id)?.ticket.clone().unwrap_or_default();
    let tracked = run.tracked.unwrap_or_default();
    let is_current = tracked.edited_at <= news.at;
    let is_edited = is_current
        && news.change == TicketChange::Edited
        && (&ticket.title, &ticket.body) != (&news.ticket.title, &news.ticket.body);
    // An author without rights may complete the spec, and then a person signs it off.
    let is_taken = is_edited && (news.is_trusted || is_drafting);
    if is_edited && !is_taken && !tracked.has_refused_edit {
        update_tracked(draft, id, |tracked| tracked.has_refused_edit = true)?;
    }

    let mut has_changed = false;
    if is_current && news.change != TicketChange::Commented {
        ticket.labels.clone_from(&news.ticket.labels);
        let mut handling = handling_of(source, &ticket)?;
        if is_taken {
            (ticket.title, ticket.body) = (news.ticket.title.clone(), news.ticket.body.clone());
            ticket.attachments.clone_from(&news.ticket.attachments);
            let is_unvetted = !news.is_trusted || tracked.has_refused_edit;
            handling.human_gates.extend(is_unvetted.then(|| Gate::Spec.to_string()));
            update_tracked(draft, id, |it| (it.edited_at, it.has_refused_edit) = (news.at, false))?;
        }
        has_changed =
            tickets::update(draft, id, &NewRun::of(run.repo, ticket, Handling::default()), &handling)?;
    }
    for remark in &news.comments {
        has_changed |= take_comment(draft, id, remark, is_drafting)?;
    }
    Ok(match news.change {
        _ if has_changed => (Updated, "the run has the ticket's new text, labels and comments".to_owned()),
        TicketChange::Commented if !news.is_trusted => (Ignored, lacks_rights(news)),
        TicketChange::Commented if tracked.heard.len() >= MAX_REMARKS => {
            (Ignored, format!("a run takes in {MAX_REMARKS} of its ticket's comments, and has them"))
        }
        _ if is_edited => (Ignored, format!("{}, so the run keeps the text that it has", lacks_rights(news))),
        _ => (Duplicate, "the ticket has a live run, to which this is nothing new".to_owned()),
    })
}

fn update_tracked(draft: &mut Draft, id: TaskId, change: impl FnOnce(&mut Tracked)) -> Ruled {
    update_run(draft, id, |run| _ = run.tracked.as_mut().map(change))
}

/// While the spec is being drafted a comment is part of the ticket, and later it is a word to the agents.
/// Returns whether it was new.
fn take_comment(draft: &mut Draft, id: TaskId, remark: &Remark, is_drafting: bool) -> Ruled<bool> {
    let (task, brief) = (draft.task(id)?, draft.brief(id)?);
    let Some(Tracked { heard, .. }) = task.run.as_ref().and_then(|run| run.tracked.as_ref()) else {
        return Ok(false);
    };
    let text_at = |place: usize| brief.ticket.as_ref()?.comments.get(place);
    let place = match heard.get(&remark.id).copied() {
        Some(Some(place)) if text_at(place) != Some(&remark.body) => {
            Some(tickets::add_comment(draft, id, Some(place), &remark.body)?)
        }
        Some(_) => return Ok(false),
        None if heard.len() >= MAX_REMARKS => return Ok(false),
        None if is_drafting => Some(tickets::add_comment(draft, id, None, &remark.body)?),
        None => {
            let is_late =
                task.run.as_ref().is_some_and(|run| run.work.is_accepted && run.work.answering.is_none());
            update_tracked(draft, id, |tracked| tracked.has_unread_comment |= is_late)?;
            let said = untrusted("ticket", &abridge(&remark.body, MAX_COMMENT_BYTES));
            comments::add(draft, id, &format!("{} wrote on the ticket:\n{said}", remark.author))
                .map(|_| None)?
        }
    };
    update_tracked(draft, id, |tracked| _ = tracked.heard.insert(remark.id.clone(), place)).map(|()| true)
}
