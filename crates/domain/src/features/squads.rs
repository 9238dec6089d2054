//! Installing, upgrading and removing a squad, each in one commit, and dispatching from its catalogue.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::teams::{agents, delegation, reviews};
use crate::base::access::Principal;
use crate::base::access::{Actor, Role};
use crate::base::ids::TaskId;
use crate::base::input::abridge;

use crate::base::limits::{MAX_RUNS_STARTED, MAX_TURN_BYTES};
use crate::base::names::Name;
use crate::base::names::RepoName;
use crate::base::refusal::Refusal;
use crate::features::memory;
use crate::features::runs::tickets;
use crate::features::sessions;
use crate::features::teams::heartbeat;
use crate::kernel::{configuration, filing, removal, schedules};
use crate::model::agent::Agent;
use crate::model::agent::memory::{FIRST_NOTE, NewNote, NoteName, Shelf};
use crate::model::agent::tool::ToolName;
use crate::model::run::triage::Handling;
use crate::model::run::{NewRun, Ticket};
use crate::model::task::Task;
use crate::model::task::schedule::Owner;
use crate::model::task::session::NewSession;
use crate::model::team::squad::Identity;
use crate::model::team::squad::{Bundle, Squad, TaskTemplate};
use crate::protocol::definition::{Definition, DefinitionName};
use crate::protocol::requests::NewDispatch;
use crate::state::draft::{Draft, Ruled};

const ONBOARDING: &str = "Set up your squad with me, by the steps below. Ask one thing at a time, and end your turn to get \
    my answer. Ask for vault entries only with `vault_request`, and keep other answers in `MEMORY.md`. Where a step needs a \
    tool that you lack, tell me what to do instead.";

pub fn install(draft: &mut Draft, bundle: &Bundle, if_version: Option<u32>) -> Ruled {
    let (squad, owner) = (&bundle.squad, Owner::Squad(bundle.squad.name.clone()));
    let earlier = draft.tenant_state.squad(&squad.name).ok().cloned();
    let was_member = |id: &Name| earlier.as_ref().is_some_and(|earlier| earlier.members.contains_key(id));
    if let Some(taken) =
        bundle.agents.keys().find(|id| draft.tenant_state.agent_named(id).is_some() && !was_member(id))
    {
        return Err(Refusal::AlreadyExists(format!("`agents`: the agent `{taken}`")));
    }
    configuration::define(
        draft,
        &DefinitionName::Squad(squad.name.clone()),
        &Definition::Squad(Arc::clone(squad)),
        if_version,
    )?;

    schedules::retain_of(draft, &owner, |name| {
        bundle.schedules.keys().any(|kept| kept.as_str() == name.as_str())
    });
    for gone in earlier
        .iter()
        .flat_map(|earlier| earlier.members.keys())
        .filter(|id| !squad.members.contains_key(*id))
    {
        removal::undefine(draft, &DefinitionName::Agent(gone.clone()), None)?;
    }
    for (id, agent) in &bundle.agents {
        let installed = draft.tenant_state.agent_named(id).zip(earlier.as_ref());
        let agent = installed.map_or_else(|| agent.clone(), |(old, earlier)| upgraded(old, agent, earlier));
        agents::define(draft, id, Arc::new(agent))?;
    }
    for (id, content) in &bundle.first_notes {
        let name = NoteName { shelf: Shelf::Agent(id.clone()), key: FIRST_NOTE.to_owned() };
        if !draft.tenant_state.notes.contains_key(&name) {
            memory::save(draft, &NewNote { name, content: content.clone(), if_version: None })?;
        }
    }
    for (name, schedule) in &bundle.schedules {
        schedules::set(draft, DefinitionName::Schedule(name.clone()), schedule.clone());
    }
    schedules::follow_heartbeats(draft)
}

/// The bundle has the last word on what it can say. What an admin has added since, or taken away, stays so.
fn upgraded(old: &Agent, new: &Agent, earlier: &Squad) -> Agent {
    let was_permitted = |tool: &ToolName| matches!(tool, ToolName::Own(tool) if earlier.tools.contains(tool));
    let kept = old.tools.iter().filter(|tool| !was_permitted(tool) || new.has_tool(tool));
    let is_new_permission = |tool: &&ToolName| {
        matches!(tool, ToolName::Own(tool) if tool.is_by_permission()) && !was_permitted(tool)
    };
    let added = new.tools.iter().filter(is_new_permission).filter(|tool| !old.has_tool(tool));
    Agent {
        system_prompt: new.system_prompt.clone(),
        description: new.description.clone(),
        skills: new.skills.clone(),
        model: if old.provider.is_some() { old.model.clone() } else { new.model.clone() },
        tools: kept.chain(added).cloned().collect(),
        ..old.clone()
    }
}

/// After its definition has gone. Its notes stay.
pub fn disband(draft: &mut Draft, squad: &Squad) -> Ruled {
    schedules::retain_of(draft, &Owner::Squad(squad.name.clone()), |_| false);
    // One may manage another.
    let mut members: Vec<&Name> = squad.members.keys().collect();
    members.sort_by_key(|id| std::cmp::Reverse(draft.tenant_state.managers_of(id).count()));
    members.into_iter().try_for_each(|id| removal::undefine(draft, &DefinitionName::Agent(id.clone()), None))
}

/// Opens a chat in which the squad's first agent takes a person through its `ONBOARD.md`.
pub fn onboard(draft: &mut Draft, by: &Principal, name: &Name) -> Ruled<TaskId> {
    let squad = Arc::clone(draft.tenant_state.squad(name)?);
    let agent = squad.members.keys().next().ok_or(Refusal::NotFound("agent"))?.clone();
    let secrets = draft.tenant_state.missing_secrets(BTreeSet::from_iter(squad.secrets()));
    let secrets = secrets.iter().map(|key| format!("- The vault entry `{key}`.\n"));
    let identities = draft.tenant_state.missing_identities(&squad).into_iter().map(|Identity { site, reason }| {
        format!("- An identity at {site}: a repository there with its token, or a secret for that host. {reason}\n")
    });
    let lacking = Some(String::from_iter(secrets.chain(identities))).filter(|list| !list.is_empty());
    let text = format!(
        "{ONBOARDING}\n\nStill lacking:\n{}\n{}",
        lacking.as_deref().unwrap_or("Nothing.\n"),
        squad.onboarding
    );
    let (repo, git_ref, budget_usd, autonomy, metadata) = Default::default();
    let title = Some(format!("Set up {name}"));
    let session = sessions::open(
        draft,
        by,
        &NewSession { agent, title, repo, git_ref, budget_usd, autonomy, metadata },
    )?;
    draft.actor = Actor::system();
    sessions::add_turn(draft, session, &abridge(&text, MAX_TURN_BYTES), &[]).map(|_| session)
}

/// An agent posts a ticket. Its run is no child, and has the tenant's gates and a budget of its own.
pub fn start_run(
    draft: &mut Draft,
    caller: &Task,
    repo: &RepoName,
    ticket: &Ticket,
    criteria: &[String],
) -> Ruled<String> {
    // To start runs may be what a squad's workflow is for, and its delegator has had to pass the tool on.
    if caller.progress.team.dispatch.is_none() {
        heartbeat::check_may_outlive(caller)?;
    }
    let ticket = Ticket { id: format!("{}-{}", delegation::agent_of(caller)?, ticket.id), ..ticket.clone() };
    if let Some(live) = draft.tenant_state.live_run(repo, &ticket.id) {
        return Err(Refusal::WrongState(format!("the run {live} of that key has not ended")));
    }
    if caller.progress.team.runs_started >= MAX_RUNS_STARTED {
        return Err(Refusal::WrongState(format!("a task may start {MAX_RUNS_STARTED} runs")));
    }
    let new = NewRun {
        acceptance_criteria: criteria.to_vec(),
        ..NewRun::of(repo.clone(), ticket, Handling::default())
    };
    let by = Principal { actor: draft.actor.clone(), role: Role::Intake };
    let run = tickets::start(draft, &by, &new, &Handling::default(), None)?;
    // Or they could approve what they had asked for.
    let requesters =
        draft.tenant_state.lineage(caller.id).flat_map(|task| task.requesters().cloned()).collect();
    draft.update(run, |run| run.progress.requesters = requesters)?;
    draft.update(caller.id, |caller| caller.team_mut().runs_started += 1)?;
    Ok(format!("Started the run {run}. It goes on without you, and people review what it proposes."))
}

fn template(draft: &Draft, squad: &Name, workflow: &str, inputs: &Map<String, Value>) -> Ruled<TaskTemplate> {
    let known = || draft.tenant_state.squads().map(|squad| squad.name.as_str());
    let found = draft
        .tenant_state
        .squad(squad)
        .map_err(|_| Refusal::unknown("squad", "squad", squad.as_str(), known()))?;
    found.template(workflow, inputs)
}

pub fn dispatch(
    draft: &mut Draft,
    by: &Principal,
    squad: &Name,
    workflow: &str,
    order: &NewDispatch,
) -> Ruled<TaskId> {
    draft.tenant_state.squad(squad)?.workflow(workflow).map_err(|_| Refusal::NotFound("workflow"))?;
    draft.tenant_state.check_channel("notify_channel", order.notify_channel.as_ref())?;
    let (mut task, mut brief) =
        filing::from_template(draft, &template(draft, squad, workflow, &order.inputs)?)?;
    (task.priority, task.budget) = (order.priority, Some(filing::budget_for(draft, by, order.budget_usd)?));
    (task.team_mut().notify_channel, brief.metadata) = (order.notify_channel.clone(), order.metadata.clone());
    reviews::name_reviewers(draft, &mut task, &order.reviewers)?;
    filing::file(draft, task, brief)
}

/// An agent gives one of the catalogue's workflows to its squad, as a child of its own task.
pub fn delegate(
    draft: &mut Draft,
    parent: &Task,
    (squad, workflow): (&Name, &str),
    inputs: &Map<String, Value>,
) -> Ruled<String> {
    let (mut child, brief) = filing::from_template(draft, &template(draft, squad, workflow, inputs)?)?;
    (child.priority, child.budget) = (parent.priority, None);
    delegation::file(draft, parent, child, brief)
}
