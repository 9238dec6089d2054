//! Removing a definition, which is refused while anything uses it.

use std::sync::Arc;

use super::configuration::remove;
use super::schedules;
use crate::base::names::Name;
use crate::base::refusal::Refusal;
use crate::model::agent::Agent;
use crate::model::evolve::bank::Case;
use crate::model::evolve::goal::Goal;
use crate::model::run::source::Source;
use crate::model::task::Task;
use crate::model::task::schedule::Owner;
use crate::model::tenant::check_version;
use crate::model::workflow::Workflow;
use crate::protocol::definition::{Definition, DefinitionName};
use crate::protocol::event::Happening;
use crate::state::draft::{Draft, Ruled};

pub fn undefine(draft: &mut Draft, name: &DefinitionName, if_version: Option<u32>) -> Ruled {
    undefine_and(draft, name, if_version, |_, _| Ok(()))
}

/// `follow` takes away what went with it, before the feed is told.
pub fn undefine_and(
    draft: &mut Draft,
    name: &DefinitionName,
    if_version: Option<u32>,
    follow: impl FnOnce(&mut Draft, &Definition) -> Ruled,
) -> Ruled {
    let removed = draft.tenant_state.definitions.get(name).cloned().ok_or(Refusal::NotFound(name.kind()))?;
    check_version(if_version, Some(removed.version))?;
    if let Some(user) = user_of(draft, name) {
        return Err(Refusal::WrongState(format!(
            "the {} `{}` is in use by {user}",
            name.kind(),
            name.as_str()
        )));
    }
    remove(draft, name);
    match name {
        DefinitionName::Workflow(id) => remove(draft, &DefinitionName::schedule_of(id)),
        DefinitionName::Agent(id) => {
            remove(draft, &DefinitionName::Record(id.clone()));
            remove(draft, &DefinitionName::Usual(id.to_string()));
            remove(draft, &DefinitionName::Bank(id.clone()));
            schedules::retain_of(draft, &Owner::Agent(id.clone()), |_| false);
        }
        DefinitionName::Repo(repo) => {
            remove(draft, &DefinitionName::Usual(repo.to_string()));
            schedules::follow_needs(draft);
        }
        DefinitionName::Secret(_) => schedules::follow_needs(draft),
        _ => {}
    }
    follow(draft, &removed.body)?;
    draft.emit(
        None,
        Happening::DefinitionDeleted { kind: name.kind().to_owned(), name: name.as_str().to_owned() },
    );
    Ok(())
}

fn user_of(draft: &Draft, name: &DefinitionName) -> Option<String> {
    let live_task = |uses: &dyn Fn(&Task) -> bool| {
        let task = draft.live_tasks().find(|task| uses(task))?;
        Some(format!("task {}; let it end or cancel it", task.id))
    };
    let source = |uses: &dyn Fn(&Source) -> bool| {
        draft
            .tenant_state
            .sources()
            .find(|(_, source)| uses(source))
            .map(|(name, _)| format!("the source `{name}`"))
    };
    let goal = |uses: &dyn Fn(&Goal) -> bool| {
        draft
            .tenant_state
            .goals()
            .find(|(_, kept)| uses(&kept.goal))
            .map(|(id, _)| format!("the goal `{id}`"))
    };
    let case = |uses: &dyn Fn(&Case) -> bool| {
        draft.tenant_state.cases().find(|(_, case)| uses(case)).map(|(id, _)| format!("the case `{id}`"))
    };
    // A live run's nodes may have yet to begin.
    let workflow = |uses: &dyn Fn(&Workflow) -> bool| {
        let stored = draft.tenant_state.workflows().map(|it| &it.blueprint.workflow).find(|it| uses(it));
        stored.map(|it| format!("the workflow `{}`", it.id)).or_else(|| {
            live_task(&|run| {
                draft.tenant_state.revisions.get(&run.id).is_some_and(|it| uses(&it.blueprint.workflow))
            })
        })
    };
    let search_key = draft.settings().web_search.clone().and_then(|search| search.api_key_secret);
    match name {
        DefinitionName::Secret(secret) if search_key.as_ref() == Some(secret) => {
            Some("the settings; change `web_search`".to_owned())
        }
        DefinitionName::McpServer(server) => {
            holder_of(draft, |agent| agent.held_tools().any(|tool| tool.server() == Some(server)))
        }
        DefinitionName::Agent(agent)
            if draft.settings().loop_engineering.triage_agent.as_ref() == Some(agent) =>
        {
            Some("the settings; change `loop_engineering.triage_agent`".to_owned())
        }
        DefinitionName::Agent(agent) => live_task(&|task| {
            task.assigned_to.iter().chain(&task.progress.team.reviewers).any(|it| it == agent)
        })
        .or_else(|| {
            draft.tenant_state.squad_of(agent).map(|squad| format!("the squad `{}`; remove that", squad.name))
        })
        .or_else(|| holder_of(draft, |other| other.manager.as_ref() == Some(agent)))
        .or_else(|| goal(&|goal| goal.agent_profile.as_ref() == Some(agent)))
        .or_else(|| case(&|case| case.agent == *agent))
        .or_else(|| source(&|source| source.defaults.agent_profile.as_ref() == Some(agent)))
        .or_else(|| workflow(&|workflow| workflow.tenants_agents().any(|it| it == *agent))),
        DefinitionName::Repo(repo) => live_task(&|task| task.workspace.repo.as_ref() == Some(repo))
            .or_else(|| source(&|source| source.repo.as_ref() == Some(repo)))
            .or_else(|| goal(&|goal| goal.repo == *repo))
            .or_else(|| case(&|case| case.repo == *repo))
            .or_else(|| workflow(&|workflow| workflow.preamble.repo.as_ref() == Some(repo))),
        DefinitionName::Secret(secret) => draft.tenant_state.definitions.values().find_map(|defined| {
            let (field, _) = defined.body.secrets().into_iter().find(|(_, named)| *named == secret)?;
            Some(format!("the {} `{}`; change its `{field}`", defined.name.kind(), defined.name.as_str()))
        }),
        DefinitionName::Provider(provider) => namer_of(draft, provider).or_else(|| {
            live_task(&|task| task.progress.model.as_ref().is_some_and(|it| it.provider == *provider))
        }),
        DefinitionName::Webhook(id) if draft.settings().digest.notify_channel.as_ref() == Some(id) => {
            Some("the settings; change `digest.notify_channel`".to_owned())
        }
        DefinitionName::Schedule(_)
            if !matches!(draft.tenant_state.schedule(name)?.owner, Some(Owner::Agent(_))) =>
        {
            Some("its squad, its workflow or the server; pause it instead".to_owned())
        }
        DefinitionName::Case(id) => round_using(draft, id),
        DefinitionName::Bank(_)
        | DefinitionName::Goal(_)
        | DefinitionName::Policy(_)
        | DefinitionName::Record(_)
        | DefinitionName::Meter(_)
        | DefinitionName::Usual(_)
        | DefinitionName::Squad(_)
        | DefinitionName::Schedule(_)
        | DefinitionName::Source(_)
        | DefinitionName::Webhook(_)
        | DefinitionName::Workflow(_) => None,
    }
}

fn namer_of(draft: &Draft, provider: &Name) -> Option<String> {
    let settings = draft.settings();
    let aliased = settings.model_aliases.values().flat_map(|target| target.models());
    if settings.default_model.clone().into_iter().chain(aliased).any(|it| it.provider == *provider) {
        return Some("the settings; choose another model there".to_owned());
    }
    holder_of(draft, |agent| {
        let mut named = agent.provider.iter().chain(agent.fallback_chain.iter().map(|model| &model.provider));
        named.any(|it| it == provider)
    })
}

/// The first agent that `uses` something, or the workflow that defines it.
pub fn holder_of(draft: &Draft, uses: impl Fn(&Agent) -> bool) -> Option<String> {
    let holder = draft
        .tenant_state
        .definitions
        .values()
        .find(|defined| defined.body.agents().into_iter().any(&uses))?;
    Some(format!("the {} `{}`; change that first", holder.name.kind(), holder.name.as_str()))
}

/// The live round that uses the case, which therefore may not change.
pub fn round_using(draft: &Draft, case: &Name) -> Option<String> {
    let uses =
        |task: &&Arc<Task>| task.progress.round.as_ref().is_some_and(|round| round.cases.contains(case));
    draft.live_tasks().find(uses).map(|task| format!("the round {}; let it end or cancel it", task.id))
}
