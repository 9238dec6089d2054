//! A task that a user files, with the agent and the executor that are to do it.

use crate::base::access::Principal;
use crate::base::ids::TaskId;
use crate::base::input::check_text;
use crate::base::limits::{MAX_CHILDREN, MAX_TITLE_BYTES};
use crate::base::refusal::Refusal;
use crate::features::executors;
use crate::features::teams::staffing;
use crate::kernel::filing;
use crate::model::agent::executor::{INTERNAL, Outside};
use crate::model::task::{Brief, TaskKind};
use crate::model::team::Purpose;
use crate::protocol::requests::NewTask;
use crate::state::draft::{Draft, Ruled};

pub fn file(draft: &mut Draft, by: &Principal, new: &NewTask) -> Ruled<TaskId> {
    filing::check_room(draft)?;
    check_text("title", &new.title, MAX_TITLE_BYTES)?;
    draft.tenant_state.check_channel("notify_channel", new.notify_channel.as_ref())?;
    new.repo.iter().try_for_each(|repo| draft.tenant_state.repo(repo).map(drop))?;
    if let Some(parent) = new.parent_id {
        filing::check_parent(draft, parent)?;
        if draft.tenant_state.children(parent).count() >= MAX_CHILDREN {
            return Err(Refusal::invalid("parent_id", format!("a task may have {MAX_CHILDREN} children")));
        }
    }

    let mut task = filing::blank(draft, TaskKind::Agent, new.title.clone());
    task.priority = new.priority;
    task.parent_id = new.parent_id;
    staffing::staff(draft, &mut task, new)?;
    if let Some(executor) = executors::choose(draft, new.executor.as_deref().unwrap_or(INTERNAL))? {
        task.assigned_to.iter().try_for_each(|agent| executors::check_agent(draft, agent))?;
        task.progress.outside = Some(Outside::by(&executor));
    }
    if new.kind != Purpose::Task || new.notify_channel.is_some() {
        let team = task.team_mut();
        (team.purpose, team.notify_channel) = (new.kind, new.notify_channel.clone());
    }
    task.budget = Some(filing::budget_for(draft, by, new.budget_usd)?);
    task.limits = task.limits.with(new.timeout_seconds, new.max_retries)?;
    task.workspace.repo = new.repo.clone();
    filing::depend(draft, &mut task, &new.dependencies)?;
    let brief = Brief {
        description: new.description.clone().unwrap_or_default(),
        images: new.images.clone(),
        input: new.input.clone(),
        output_schema: new.output_schema.clone(),
        metadata: new.metadata.clone(),
        ..Brief::default()
    };
    let id = filing::file(draft, task, brief)?;
    staffing::announce(draft, id).map(|()| id)
}
