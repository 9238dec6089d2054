//! What a tenant's admins set, and the features that each change concerns.

use crate::base::differences;
use crate::base::limits::MAX_SEALED_BYTES;
use crate::base::names::RepoName;
use crate::base::refusal::Refusal;
use crate::features::evolve::{bank, goals};
use crate::features::memory;
use crate::features::teams::{agents, digest, questions};
use crate::features::{executors, runs, squads};
use crate::kernel::quotas;
use crate::kernel::{configuration, deadlines, removal, schedules};
use crate::model::tenant::settings::Settings;
use crate::model::tenant::{Tenant, check_version};
use crate::protocol::definition::{Definition, DefinitionName};
use crate::protocol::event::Happening;
use crate::protocol::host::Order;
use crate::state::answer::Answer;
use crate::state::decision::Notice;
use crate::state::draft::{Draft, Ruled};
use std::sync::Arc;

pub fn set_settings(draft: &mut Draft, settings: &Settings, version: u32) -> Ruled<Answer> {
    check_version(Some(version), Some(draft.tenant_state.tenant.settings.version))?;
    settings.check()?;
    let triage_agent = &settings.loop_engineering.triage_agent;
    triage_agent
        .iter()
        .try_for_each(|agent| draft.tenant_state.agent("loop_engineering.triage_agent", agent).map(drop))?;
    let search_key = settings.web_search.iter().flat_map(|search| &search.api_key_secret);
    search_key
        .map(|key| draft.tenant_state.secret("web_search.api_key_secret", key))
        .try_for_each(|found| found.map(drop))?;
    draft.tenant_state.check_channel("digest.notify_channel", settings.digest.notify_channel.as_ref())?;
    if settings.loop_engineering.executor != draft.settings().loop_engineering.executor {
        executors::choose(draft, &settings.loop_engineering.executor)?;
    }
    let monthly = settings.budget.total_monthly;
    if let Some(ceiling) = draft.tenant_state.tenant.terms.value.max_monthly_usd
        && monthly > ceiling
        && monthly != draft.settings().budget.total_monthly
    {
        let problem = format!("is above {}, the operator's `max_monthly_usd`", ceiling.microcents());
        return Err(Refusal::invalid("budget.total_monthly", problem));
    }
    let changes_deadlines = settings.approval_timeout != draft.settings().approval_timeout;
    let before = draft.settings();
    let tenant = store_settings(draft, settings);
    digest::follow_settings(draft);
    for (provider, quota) in &before.budget.quotas {
        if settings.budget.quotas.get(provider) != Some(quota) {
            quotas::reconsider(draft, provider)?;
        }
    }
    memory::consolidation::follow_settings(draft);
    goals::follow_changes(draft);
    if changes_deadlines {
        deadlines::start_afresh(draft)?;
    }
    Ok(Answer::Tenant(tenant))
}

fn store_settings(draft: &mut Draft, settings: &Settings) -> Arc<Tenant> {
    let changes = differences::between(draft.settings(), settings);
    let tenant = draft.update_tenant(|tenant| tenant.settings = tenant.settings.next(settings.clone()));
    let (version, settings) = (tenant.settings.version, draft.settings());
    draft.emit(None, Happening::SettingsUpdated { version, settings, changes });
    tenant
}

/// Otherwise whatever is next registered under its name would be allowed unasked.
fn disallow(draft: &mut Draft, repo: &RepoName) {
    let mut settings = Settings::clone(&draft.settings());
    settings.loop_engineering.allowed_repos.retain(|allowed| allowed != repo);
    if settings != *draft.settings() {
        store_settings(draft, &settings);
    }
}

pub fn define(
    draft: &mut Draft,
    name: &DefinitionName,
    body: &Definition,
    if_version: Option<u32>,
) -> Ruled<Answer> {
    use DefinitionName::*;

    configuration::check(draft, name, body, if_version)?;
    let body = match (name, body) {
        (Agent(id), Definition::Agent(agent)) => agents::prepare(draft, id, agent)?,
        (Goal(id), Definition::Goal(kept)) => goals::checked(draft, id, &kept.goal)?,
        (Case(id), Definition::Case(case)) => bank::check_case(draft, id, case).map(|()| body.clone())?,
        (Source(_), Definition::Source(source)) => {
            runs::setup::check_source(draft, source).map(|()| body.clone())?
        }
        (Repo(name), Definition::Repo(repo)) => {
            runs::setup::check_name(draft, name)?;
            runs::setup::check_pulls_stay(draft, name, repo).map(|()| body.clone())?
        }
        (McpServer(_) | Policy(_) | Provider(_) | Schedule(_) | Secret(_) | Webhook(_), _) => body.clone(),
        (
            Agent(_) | Goal(_) | Case(_) | Source(_) | Repo(_) | Bank(_) | Meter(_) | Usual(_) | Record(_)
            | Squad(_) | Workflow(_),
            _,
        ) => {
            return Err(Refusal::WrongState(format!("a {} is not defined in this way", name.kind())));
        }
    };
    let stored = configuration::save(draft, name.clone(), body);
    match name {
        Goal(_) => goals::follow_changes(draft),
        Secret(secret) => {
            check_secrets_fit(draft)?;
            schedules::follow_needs(draft);
            questions::secret_was_set(draft, secret)?;
        }
        McpServer(_) => check_tools_still_fit(draft)?,
        Repo(_) => schedules::follow_needs(draft),
        Agent(_) | Bank(_) | Case(_) | Policy(_) | Meter(_) | Usual(_) | Provider(_) | Record(_)
        | Schedule(_) | Source(_) | Squad(_) | Webhook(_) | Workflow(_) => {}
    }
    Ok(Answer::StoredDefinition(stored))
}

pub fn undefine(draft: &mut Draft, name: &DefinitionName, if_version: Option<u32>) -> Ruled {
    use Definition::*;

    if let DefinitionName::Agent(id) = name {
        runs::setup::check_is_spare(draft, id)?;
    }
    removal::undefine_and(draft, name, if_version, |draft, removed| {
        if let DefinitionName::Repo(repo) = name {
            disallow(draft, repo);
        }
        match removed {
            Goal(_) => goals::follow_changes(draft),
            Squad(squad) => squads::disband(draft, squad)?,
            Repo(_) => draft.notices.push(Notice::Order(Order::Sweep(draft.tenant_state.tenant.id))),
            Agent(_) | Bank(_) | Case(_) | McpServer(_) | Policy(_) | Provider(_) | Record(_) | Meter(_)
            | Usual(_) | Schedule(_) | Secret(_) | Source(_) | Webhook(_) | Workflow(_) => {}
        }
        Ok(())
    })
}

fn check_secrets_fit(draft: &Draft) -> Ruled {
    match draft.tenant_state.secrets().map(|(_, secret)| secret.sealed.len()).sum() {
        ..=MAX_SEALED_BYTES => Ok(()),
        _ => Err(Refusal::WrongState(format!(
            "a tenant's secrets may take {MAX_SEALED_BYTES} bytes together, encrypted; delete one first"
        ))),
    }
}

fn check_tools_still_fit(draft: &Draft) -> Ruled {
    match removal::holder_of(draft, |agent| draft.tenant_state.check_tools(agent).is_err()) {
        Some(holder) => {
            Err(Refusal::WrongState(format!("its tools have changed, and no longer fit {holder}")))
        }
        None => Ok(()),
    }
}
