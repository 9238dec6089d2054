//! Storing a workflow. Its file has been checked by then.

use std::sync::Arc;

use crate::kernel::{configuration, schedules};
use crate::model::task::schedule::{Cadence, Schedule, ScheduledWork};
use crate::model::tenant::check_version;
use crate::model::workflow::{Blueprint, Revision, Trigger};
use crate::protocol::definition::{Definition, DefinitionName};
use crate::state::answer::Answer;
use crate::state::draft::{Draft, Ruled};

/// The same text again is the same version.
pub fn store(draft: &mut Draft, blueprint: &Arc<Blueprint>, if_version: Option<u32>) -> Ruled<Answer> {
    let id = &blueprint.workflow.id;
    let current = draft.tenant_state.workflow(id).ok();
    check_version(if_version, current.as_ref().map(|current| current.version))?;
    let is_new = current.is_none();
    let revision = match current {
        Some(same) if same.blueprint.source == blueprint.source => same,
        earlier => add_version(draft, blueprint, earlier.as_deref())?,
    };
    Ok(Answer::Workflow { revision, next_run_at: draft.tenant_state.next_run_of(id), is_new })
}

fn add_version(
    draft: &mut Draft,
    blueprint: &Arc<Blueprint>,
    earlier: Option<&Revision>,
) -> Ruled<Arc<Revision>> {
    let (workflow, id) = (&blueprint.workflow, draft.new_id());
    let revision = Arc::new(Revision {
        id,
        first: earlier.map_or(id, |earlier| earlier.first),
        version: earlier.map_or(1, |earlier| earlier.version + 1),
        blueprint: Arc::clone(blueprint),
        saved_by: draft.actor.clone(),
        saved_at: draft.now,
    });
    let name = DefinitionName::Workflow(workflow.id.clone());
    configuration::define(draft, &name, &Definition::Workflow(Arc::clone(&revision)), None)?;

    draft.changes.revisions.push((draft.tenant_state.tenant.id, Arc::clone(&revision)));

    let schedule = DefinitionName::schedule_of(&workflow.id);
    match &workflow.trigger {
        Trigger::Schedule(trigger) => {
            let work = ScheduledWork::Workflow {
                id: workflow.id.clone(),
                launch: workflow.launch_checked(&trigger.inputs)?,
            };
            schedules::set(draft, schedule, Schedule::new(Cadence::Cron(trigger.timetable()), work, None));
        }
        Trigger::Manual | Trigger::Webhook(_) => configuration::remove(draft, &schedule),
    }
    Ok(revision)
}
