//! Rolling up routine work. The server writes the digest itself, so it costs nothing.

use crate::base::ids::TaskId;
use crate::base::input::{excerpt, head};
use crate::base::limits::MAX_LIST_ENTRIES;
use crate::base::money::Microcents;
use crate::base::names::ScheduleName;
use crate::base::status::Status;
use crate::kernel::lifecycle::{self, Ending};
use crate::kernel::{filing, schedules};
use crate::model::task::schedule::{Cadence, Roundup, Schedule, ScheduledWork};
use crate::model::task::{Brief, Task, TaskKind};
use crate::model::team::{NO_REPLY, Purpose};
use crate::protocol::definition::DefinitionName;
use crate::protocol::report::Outcome;
use crate::state::draft::{Draft, Ruled};

/// Of a task's title, and of what came of it.
const MAX_PART_BYTES: usize = 300;

fn name() -> DefinitionName {
    DefinitionName::Schedule(ScheduleName::of_digest())
}

fn pending(draft: &Draft) -> Option<Roundup> {
    if let ScheduledWork::Digest(roundup) = &draft.tenant_state.schedule(&name())?.work {
        Some(roundup.clone())
    } else {
        None
    }
}

/// The schedule exists only while there is something to roll up.
fn keep(draft: &mut Draft, roundup: Roundup) {
    let cadence = Cadence::Cron(draft.settings().digest.timetable());
    schedules::set(draft, name(), Schedule::new(cadence, ScheduledWork::Digest(roundup), None));
}

pub fn follow_settings(draft: &mut Draft) {
    pending(draft).into_iter().for_each(|roundup| keep(draft, roundup));
}

pub fn add_unusual(draft: &mut Draft, what: &str, spent: Microcents, usual: Microcents) {
    let mut roundup = pending(draft).unwrap_or_default();
    if roundup.unusual.len() < MAX_LIST_ENTRIES {
        let (spent, usual) = (spent.rounded(), usual.rounded());
        roundup
            .unusual
            .push(format!("- Unusual spend: {} had cost {spent}, where {usual} is usual.", short(what)));
        keep(draft, roundup);
    }
}

fn short(text: &str) -> String {
    head(text, MAX_PART_BYTES).split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn add(draft: &mut Draft, task: &Task) {
    let is_work =
        task.kind == TaskKind::Agent || task.kind == TaskKind::Consolidation && task.output.is_some();
    if task.progress.team.purpose == Purpose::Task || !is_work || task.parent_id.is_some() {
        return;
    }
    let mut roundup = pending(draft).unwrap_or_default();
    let said = task
        .error
        .as_ref()
        .map(|error| &error.message)
        .or(task.result.as_ref())
        .map_or("", |text| text.trim());

    roundup.cost += task.spend.used();
    roundup.failed += u32::from(task.status == Status::Failed);
    if said == NO_REPLY {
        roundup.quiet += 1;
    } else if roundup.lines.len() < MAX_LIST_ENTRIES {
        // An agent's own report is there to be read, and so comes first and at length.
        let (place, said) = match task.progress.team.purpose {
            Purpose::Digest => (0, format!("\n{}", excerpt(said))),
            _ => (roundup.lines.len(), format!(" {}", short(said))),
        };
        roundup
            .lines
            .insert(place, format!("- {} ({}, {}):{said}", short(&task.title), task.status, task.id));
    } else {
        roundup.unlisted += 1;
    }
    keep(draft, roundup);
}

pub fn file(
    draft: &mut Draft,
    Roundup { unusual, lines, unlisted, quiet, failed, cost }: &Roundup,
) -> Ruled<TaskId> {
    let total = lines.len() as u32 + unlisted + quiet;
    let mut text = vec![format!(
        "Routine tasks: {total}. Failed: {failed}. With nothing to report: {quiet}. Cost: {cost}."
    )];
    text.extend(
        unusual.iter().chain(lines).cloned().chain((*unlisted > 0).then(|| format!("- and {unlisted} more"))),
    );

    let mut task = filing::blank(draft, TaskKind::Digest, format!("Digest of {}", draft.now.date_naive()));
    let team = task.team_mut();
    (team.purpose, team.notify_channel) = (Purpose::Digest, draft.settings().digest.notify_channel.clone());
    let id = filing::file(draft, task, Brief::default())?;
    lifecycle::end(draft, id, Ending::Completed(Outcome { result: text.join("\n"), output: None }))?;
    Ok(id)
}
