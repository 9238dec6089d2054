//! What a tenant's admins set: settings, keys, and the things that they define by name.

use super::team::{digest, questions, trust};
use super::{Ruled, bank, deadlines, goals, outside, schedules, squads};
use crate::Refusal;
use crate::access::{Key, Role};
use crate::agent::Agent;
use crate::bank::Case;
use crate::command::Answer;
use crate::decision::Draft;
use crate::event::Happening;
use crate::goal::Goal;
use crate::ids::KeyId;
use crate::input::check_text;
use crate::limits::{MAX_DEFINITIONS, MAX_NAME_BYTES, MAX_POLICIES, MAX_SEALED_BYTES, MAX_WEBHOOKS};
use crate::names::{Name, RepoName};
use crate::repo::Repo;
use crate::schedule::Owner;
use crate::settings::Settings;
use crate::source::Source;
use crate::task::Task;
use crate::tenant::{Defined, Definition, DefinitionName, check_version};
use crate::tool::{Tool, ToolName};
use crate::workflow::Workflow;

pub fn set_settings(draft: &mut Draft, settings: &Settings, version: u32) -> Ruled<Answer> {
    check_version(Some(version), Some(draft.board.tenant.settings.version))?;
    settings.check()?;
    let triage_agent = &settings.loop_engineering.triage_agent;
    triage_agent
        .iter()
        .try_for_each(|agent| draft.board.agent("loop_engineering.triage_agent", agent).map(drop))?;
    let search_key = settings.web_search.iter().flat_map(|search| &search.api_key_secret);
    search_key
        .map(|key| draft.board.secret("web_search.api_key_secret", key))
        .try_for_each(|found| found.map(drop))?;
    draft.board.check_channel("digest.notify_channel", settings.digest.notify_channel.as_ref())?;
    if settings.loop_engineering.executor != draft.settings().loop_engineering.executor {
        outside::choose(draft, &settings.loop_engineering.executor)?;
    }
    let monthly = settings.budget.total_monthly;
    if let Some(ceiling) = draft.board.tenant.terms.value.max_monthly_usd
        && monthly > ceiling
        && monthly != draft.settings().budget.total_monthly
    {
        let problem = format!("is above {}, the operator's `max_monthly_usd`", ceiling.microcents());
        return Err(Refusal::invalid("budget.total_monthly", problem));
    }
    let changes_deadlines = settings.approval_timeout != draft.settings().approval_timeout;
    let tenant = draft.update_tenant(|tenant| tenant.settings = tenant.settings.next(settings.clone()));
    draft.emit(
        None,
        Happening::SettingsUpdated { version: tenant.settings.version, settings: draft.settings() },
    );
    digest::follow_settings(draft);
    goals::follow_changes(draft);
    if changes_deadlines {
        deadlines::start_afresh(draft);
    }
    Ok(Answer::Tenant(tenant))
}

pub fn create_key(draft: &mut Draft, name: &str, role: Role, hash: &str) -> Ruled<Key> {
    check_text("name", name, MAX_NAME_BYTES)?;
    check_room("key", draft.board.keys.len())?;
    let key = Key {
        id: draft.new_id(),
        tenant_id: draft.board.tenant.id,
        name: name.to_owned(),
        role,
        hash: hash.to_owned(),
        created_at: draft.now,
        revoked_at: None,
    };
    draft.put_key(key.clone());
    draft.emit(None, Happening::KeyCreated { key_id: key.id, name: key.name.clone(), role });
    Ok(key)
}

pub fn revoke_key(draft: &mut Draft, id: KeyId) -> Ruled<Answer> {
    let key = draft.board.keys.get(&id).cloned().ok_or(Refusal::NotFound("key"))?;
    draft.emit(None, Happening::KeyRevoked { key_id: id, name: key.name.clone() });
    draft.put_key(Key { revoked_at: Some(draft.now), ..key });
    Ok(Answer::Done)
}

pub fn define(
    draft: &mut Draft,
    name: &DefinitionName,
    body: &Definition,
    if_version: Option<u32>,
) -> Ruled<Answer> {
    let current = draft.board.definitions.get(name).map(|defined| defined.version);
    check_version(if_version, current)?;
    if current.is_none() {
        check_room(
            name.kind(),
            draft.board.definitions.keys().filter(|other| other.kind() == name.kind()).count(),
        )?;
    }
    body.secrets().into_iter().try_for_each(|(field, secret)| draft.board.secret(field, secret).map(drop))?;
    match (name, body) {
        (DefinitionName::Agent(id), Definition::Agent(agent)) => check_agent(draft, id, agent)?,
        (DefinitionName::Case(id), Definition::Case(case)) => bank::check_case(draft, id, case)?,
        (_, Definition::Source(source)) => check_source(draft, source)?,
        (DefinitionName::Repo(name), Definition::Repo(repo)) => check_pulls_stay(draft, name, repo)?,
        _ => {}
    }
    let stored = match (name, body) {
        (DefinitionName::Agent(id), Definition::Agent(agent)) => {
            // Its own schedules go with the tool that made them.
            schedules::retain_of(draft, &Owner::Agent(id.clone()), |_| {
                agent.has_tool(&ToolName::Own(Tool::Cron))
            });
            Definition::Agent(trust::keep_demotion(draft, id, agent))
        }
        (DefinitionName::Goal(id), Definition::Goal(kept)) => goals::checked(draft, id, &kept.goal)?,
        _ => body.clone(),
    };
    let defined = save(draft, name.clone(), stored);
    if let DefinitionName::Goal(_) = name {
        goals::follow_changes(draft);
    }
    if let DefinitionName::Secret(secret) = name {
        schedules::follow_secrets(draft);
        questions::secret_was_set(draft, secret)?;
    }
    if matches!(body, Definition::McpServer(_))
        && let Some(holder) = holder_of(draft, |agent| draft.board.check_tools(agent).is_err())
    {
        return Err(Refusal::WrongState(format!("its tools have changed, and no longer fit {holder}")));
    }
    if draft.board.secrets().map(|(_, secret)| secret.sealed.len()).sum::<usize>() > MAX_SEALED_BYTES {
        let problem = format!(
            "a tenant's secrets may take {MAX_SEALED_BYTES} bytes together, encrypted; delete one first"
        );
        return Err(Refusal::WrongState(problem));
    }
    Ok(Answer::Defined(defined))
}

fn check_agent(draft: &Draft, id: &Name, agent: &Agent) -> Ruled {
    draft.board.check_tools(agent)?;
    let Some(manager) = &agent.manager else { return Ok(()) };
    if manager == id || draft.board.managers_of(manager).any(|above| above == id) {
        return Err(Refusal::invalid("manager", format!("`{id}` would be above itself")));
    }
    draft.board.agent("manager", manager).map(drop)
}

fn check_source(draft: &Draft, source: &Source) -> Ruled {
    let developer = &source.defaults.agent_profile;
    developer.iter().try_for_each(|agent| draft.board.agent("defaults.agent_profile", agent).map(drop))?;
    source.repo.iter().try_for_each(|repo| draft.board.repo(repo).map(drop))?;
    let needs_api = [("poll_seconds", source.poll_seconds.is_some()), ("project", source.project.is_some())];
    match needs_api.into_iter().find(|(_, is_set)| *is_set) {
        Some((field, _)) if draft.board.forges_of(source).next().is_none() => Err(Refusal::invalid(
            field,
            format!("needs a repository whose `forge` is {}; register that first", source.kind),
        )),
        _ => Ok(()),
    }
}

/// On another forge or repository, a pull request's number would be somebody else's.
fn check_pulls_stay(draft: &Draft, name: &RepoName, repo: &Repo) -> Ruled {
    let has_moved = draft.board.repo(name).is_ok_and(|old| old.forge_address() != repo.forge_address());
    match draft.board.live_runs(name).find(|(_, run)| has_moved && run.pull.is_some()) {
        Some((id, _)) => Err(Refusal::WrongState(format!(
            "`forge`: run {id} has a pull request at the present address; let it end or cancel it"
        ))),
        None => Ok(()),
    }
}

/// Stores the next version, and says so.
pub fn save(draft: &mut Draft, name: DefinitionName, body: Definition) -> Defined {
    let version = draft.board.definitions.get(&name).map_or(1, |current| current.version + 1);
    draft.emit(
        None,
        Happening::DefinitionSaved { kind: name.kind(), name: name.as_str().to_owned(), version },
    );
    store(draft, name, body, version)
}

pub fn store(draft: &mut Draft, name: DefinitionName, body: Definition, version: u32) -> Defined {
    let defined = Defined { tenant_id: draft.board.tenant.id, name: name.clone(), version, body };
    draft.changes.definitions.insert((defined.tenant_id, name.clone()), Some(defined.clone()));
    draft.board.put_definition(name, Some(defined.clone()));
    defined
}

pub fn remove(draft: &mut Draft, name: &DefinitionName) {
    if draft.board.definitions.contains_key(name) {
        draft.changes.definitions.insert((draft.board.tenant.id, name.clone()), None);
        draft.board.put_definition(name.clone(), None);
    }
}

pub fn undefine(draft: &mut Draft, name: &DefinitionName, if_version: Option<u32>) -> Ruled<Answer> {
    let removed = draft.board.definitions.get(name).cloned().ok_or(Refusal::NotFound(name.kind()))?;
    check_version(if_version, Some(removed.version))?;
    if let Some(user) = user_of(draft, name) {
        return Err(Refusal::WrongState(format!(
            "the {} `{}` is in use by {user}",
            name.kind(),
            name.as_str()
        )));
    }
    remove(draft, name);
    match (name, &removed.body) {
        (DefinitionName::Workflow(id), _) => remove(draft, &DefinitionName::schedule_of(id)),
        (DefinitionName::Agent(id), _) => {
            remove(draft, &DefinitionName::Record(id.clone()));
            remove(draft, &DefinitionName::Bank(id.clone()));
            schedules::retain_of(draft, &Owner::Agent(id.clone()), |_| false);
        }
        (DefinitionName::Goal(_), _) => goals::follow_changes(draft),
        (DefinitionName::Secret(_), _) => schedules::follow_secrets(draft),
        (_, Definition::Squad(squad)) => squads::disband(draft, squad)?,
        _ => {}
    }
    draft.emit(None, Happening::DefinitionDeleted { kind: name.kind(), name: name.as_str().to_owned() });
    Ok(Answer::Done)
}

fn user_of(draft: &Draft, name: &DefinitionName) -> Option<String> {
    let live_task = |uses: &dyn Fn(&Task) -> bool| {
        let task = draft.board.live_tasks().find(|task| uses(task))?;
        Some(format!("task {}; let it end or cancel it", task.id))
    };
    let source = |uses: &dyn Fn(&Source) -> bool| {
        draft.board.sources().find(|(_, source)| uses(source)).map(|(name, _)| format!("the source `{name}`"))
    };
    let goal = |uses: &dyn Fn(&Goal) -> bool| {
        draft.board.goals().find(|(_, kept)| uses(&kept.goal)).map(|(id, _)| format!("the goal `{id}`"))
    };
    let case = |uses: &dyn Fn(&Case) -> bool| {
        draft.board.cases().find(|(_, case)| uses(case)).map(|(id, _)| format!("the case `{id}`"))
    };
    // A live run's nodes may have yet to begin.
    let workflow = |uses: &dyn Fn(&Workflow) -> bool| {
        let stored = draft.board.workflows().map(|it| &it.blueprint.workflow).find(|it| uses(it));
        stored.map(|it| format!("the workflow `{}`", it.id)).or_else(|| {
            live_task(&|run| {
                draft.board.revisions.get(&run.id).is_some_and(|it| uses(&it.blueprint.workflow))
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
            draft.board.squad_of(agent).map(|squad| format!("the squad `{}`; remove that", squad.name))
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
        DefinitionName::Secret(secret) => draft.board.definitions.values().find_map(|defined| {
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
            if !matches!(draft.board.schedule(name)?.owner, Some(Owner::Agent(_))) =>
        {
            Some("its squad, its workflow or the server; pause it instead".to_owned())
        }
        DefinitionName::Case(id) => bank::round_using(draft, id),
        DefinitionName::Bank(_)
        | DefinitionName::Goal(_)
        | DefinitionName::Policy(_)
        | DefinitionName::Record(_)
        | DefinitionName::Squad(_)
        | DefinitionName::Schedule(_)
        | DefinitionName::Source(_)
        | DefinitionName::Webhook(_)
        | DefinitionName::Workflow(_) => None,
    }
}

fn namer_of(draft: &Draft, provider: &Name) -> Option<String> {
    let settings = draft.settings();
    if settings.default_model.iter().chain(settings.model_aliases.values()).any(|it| it.provider == *provider)
    {
        return Some("the settings; choose another model there".to_owned());
    }
    holder_of(draft, |agent| {
        let mut named = agent.provider.iter().chain(agent.fallback_chain.iter().map(|model| &model.provider));
        named.any(|it| it == provider)
    })
}

/// The first agent that `uses` something, or the workflow that defines it.
fn holder_of(draft: &Draft, uses: impl Fn(&Agent) -> bool) -> Option<String> {
    let holder =
        draft.board.definitions.values().find(|defined| defined.body.agents().into_iter().any(&uses))?;
    Some(format!("the {} `{}`; change that first", holder.name.kind(), holder.name.as_str()))
}

fn check_room(kind: &str, count: usize) -> Ruled {
    let most = match kind {
        "webhook" => MAX_WEBHOOKS,
        "policy" => MAX_POLICIES,
        _ => MAX_DEFINITIONS,
    };
    if count >= most {
        return Err(Refusal::WrongState(format!(
            "a tenant may have {most} {}; delete one first",
            if kind == "policy" { "policies".to_owned() } else { format!("{kind}s") }
        )));
    }
    Ok(())
}
