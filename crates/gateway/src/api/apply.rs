//! Many definitions and the settings in one commit. Each is first tried on a copy of the state, in view of those before it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use chrono::Utc;
use domain::base::names::{Name, RepoName};
use domain::protocol::command::UserCommand;
use domain::protocol::definition::{Definition, DefinitionName};
use domain::{Command, Moment, Refusal, State, TenantState};
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use super::configuration::definitions::{self, Entry};
use super::configuration::{agents, mcp_servers, policies, providers, repos, settings};
use super::evolve::{cases, goals};
use super::feed::webhooks;
use super::runs::sources;
use super::server::default_agents::default_agents;
use crate::http::app::App;
use crate::http::auth::Caller;
use crate::http::extract::Query;
use crate::http::problem::Result;
use crate::http::submit::{Rendered, Submission};
use crate::views::{Applied, AppliedChange, AppliedItem, DefinitionView};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(apply))
}

type Section<K = Name> = Option<BTreeMap<K, Value>>;

/// Each section maps names to what their own `PUT` takes.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Manifest {
    /// A merge patch.
    #[schema(value_type = Option<Object>)]
    settings: Option<serde_json::Map<String, Value>>,
    #[schema(value_type = Option<Object>)]
    repos: Section<RepoName>,
    #[schema(value_type = Option<Object>)]
    webhooks: Section,
    #[schema(value_type = Option<Object>)]
    providers: Section,
    #[schema(value_type = Option<Object>)]
    mcp_servers: Section,
    #[schema(value_type = Option<Object>)]
    policies: Section,
    #[schema(value_type = Option<Object>)]
    agents: Section,
    #[schema(value_type = Option<Object>)]
    sources: Section,
    #[schema(value_type = Option<Object>)]
    goals: Section,
    #[schema(value_type = Option<Object>)]
    cases: Section,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ApplyQuery {
    /// Say what would change, and change nothing.
    #[serde(default)]
    dry_run: bool,
    /// Delete what a section that is given leaves out. The built-in agents and a squad's stay.
    #[serde(default)]
    prune: bool,
}

/// A definition, or with no name the settings.
type Step = (Option<DefinitionName>, Value);

impl Manifest {
    /// Each comes after all that it may name. Also returns the kinds that have a section.
    fn steps(self) -> (Vec<Step>, Vec<&'static str>) {
        use DefinitionName::*;

        fn of<K>(section: Section<K>, name: fn(K) -> DefinitionName) -> Option<Vec<Step>> {
            section.map(|entries| entries.into_iter().map(|(id, body)| (Some(name(id)), body)).collect())
        }
        let managers = self.agents.clone().unwrap_or_default();
        let triage_agent = self
            .settings
            .as_ref()
            .and_then(|patch| patch.get("loop_engineering")?["triage_agent"].as_str()?.parse().ok());
        let managers_from = |id: &Name| {
            let chain = std::iter::successors(Some(id.clone()), |id| {
                managers.get(id)?["manager"].as_str()?.parse().ok()
            });
            chain.take(managers.len() + 1).collect::<Vec<Name>>()
        };
        // An agent's model may be one that the settings define, and the settings may name an agent.
        let early = triage_agent.iter().flat_map(managers_from).collect::<Vec<_>>();
        let has_agents = self.agents.is_some();
        let mut agents = Vec::from_iter(self.agents.into_iter().flatten());
        agents.sort_by_cached_key(|(id, _)| (!early.contains(id), managers_from(id).len()));
        let place = agents.iter().filter(|(id, _)| early.contains(id)).count();
        let mut around_settings: Vec<Step> =
            agents.into_iter().map(|(id, body)| (Some(Agent(id)), body)).collect();
        if let Some(mut patch) = self.settings.map(Value::from) {
            around_settings.insert(place, (None, patch.clone()));
            if let Some(of_runs) = patch["loop_engineering"].as_object_mut().filter(|_| place > 0) {
                of_runs.remove("triage_agent");
                around_settings.insert(0, (None, patch));
            }
        }

        let sections = [
            ("repo", of(self.repos, Repo)),
            ("webhook", of(self.webhooks, Webhook)),
            ("provider", of(self.providers, Provider)),
            ("mcp_server", of(self.mcp_servers, McpServer)),
            ("policy", of(self.policies, Policy)),
            (if has_agents { "agent" } else { "settings" }, Some(around_settings)),
            ("source", of(self.sources, Source)),
            ("goal", of(self.goals, Goal)),
            ("case", of(self.cases, Case)),
        ];
        let kinds = sections.iter().filter(|(_, steps)| steps.is_some()).map(|(kind, _)| *kind).collect();
        (sections.into_iter().filter_map(|(_, steps)| steps).flatten().collect(), kinds)
    }
}

/// Store settings and definitions together: all of them, or none if one is refused.
#[utoipa::path(
    post, path = "/v1/apply", tag = "settings", security(("bearer" = ["admin"])),
    params(ApplyQuery), request_body = Manifest, responses((status = OK, body = Applied))
)]
async fn apply(caller: Caller, Query(query): Query<ApplyQuery>, request: Submission) -> Result<Rendered> {
    let (steps, kinds) = request.decode::<Manifest>()?.steps();
    let attempt = || async {
        let mut trial = Trial {
            app: &request.app,
            caller: &caller,
            state: request.app.engine.state()?,
            commands: Vec::new(),
            items: Vec::new(),
        };
        for (name, body) in &steps {
            trial
                .store(name.as_ref(), body.clone())
                .await
                .map_err(|problem| problem.within(&key_of(name.as_ref())))?;
        }
        for kind in kinds.iter().rev().filter(|_| query.prune) {
            for name in unlisted(&*trial.tenant_state()?, kind, &steps) {
                trial.delete(&name).map_err(|problem| problem.within(&key_of(Some(&name))))?;
            }
        }
        let answer = Rendered::ok(Applied { items: trial.items, dry_run: query.dry_run });
        match query.dry_run {
            true => Ok(answer),
            false => {
                request
                    .as_user(&caller, UserCommand::Together(trial.commands), move |_| Some(answer.clone()))
                    .await
            }
        }
    };
    request.until_current(attempt).await
}

/// Its place in the file.
fn key_of(name: Option<&DefinitionName>) -> String {
    match name {
        None => "settings".to_owned(),
        Some(DefinitionName::Policy(id)) => format!("policies.{id}"),
        Some(name) => format!("{}s.{}", name.kind(), name.as_str()),
    }
}

/// An agent comes before its manager.
fn unlisted(tenant_state: &TenantState, kind: &str, steps: &[Step]) -> Vec<DefinitionName> {
    let built_in = default_agents();
    let is_kept = |name: &DefinitionName| match name {
        _ if steps.iter().any(|(listed, _)| listed.as_ref() == Some(name)) => true,
        DefinitionName::Agent(id) => {
            built_in.iter().any(|(own, _)| own == id) || tenant_state.squad_of(id).is_some()
        }
        _ => false,
    };
    let mut names: Vec<_> = tenant_state
        .definitions
        .keys()
        .filter(|name| name.kind() == kind && !is_kept(name))
        .cloned()
        .collect();
    names.sort_by_cached_key(|name| {
        let id = if let DefinitionName::Agent(id) = name { Some(id.clone()) } else { None };
        std::cmp::Reverse(
            std::iter::successors(id, |id| tenant_state.agent("", id).ok()?.manager.clone()).count(),
        )
    });
    names
}

struct Trial<'a> {
    app: &'a App,
    caller: &'a Caller,
    state: State,
    /// Those that change something.
    commands: Vec<UserCommand>,
    items: Vec<AppliedItem>,
}

impl Trial<'_> {
    fn tenant_state(&self) -> Result<Arc<TenantState>> {
        Ok(self.state.tenant_state(self.caller.tenant()).cloned().ok_or(Refusal::NotFound("tenant"))?)
    }

    async fn store(&mut self, name: Option<&DefinitionName>, body: Value) -> Result<()> {
        let tenant_state = self.tenant_state()?;
        let if_version =
            name.and_then(|name| tenant_state.definitions.get(name)).map(|stored| stored.version);
        let entry = Entry { app: self.app, caller: self.caller, tenant_state, body };
        let command = match name {
            Some(name) => {
                UserCommand::Define { name: name.clone(), body: prepare(entry, name).await?, if_version }
            }
            None => settings::prepare(entry).await?,
        };
        self.decide(name, command)
    }

    fn delete(&mut self, name: &DefinitionName) -> Result<()> {
        let if_version = self.tenant_state()?.definitions.get(name).map(|stored| stored.version);
        self.decide(Some(name), UserCommand::Undefine { name: name.clone(), if_version })
    }

    fn decide(&mut self, name: Option<&DefinitionName>, command: UserCommand) -> Result<()> {
        let (by, place) = (self.caller.principal(self.app)?, definitions::place(self.app, self.caller)?);
        let whole = Command::User { tenant: self.caller.tenant(), by, command: command.clone() };
        let decision =
            domain::decide(&self.state, &whole, Moment { now: Utc::now(), seed: uuid::Uuid::now_v7() })?;
        let shown = |tenant_state: &TenantState| match name {
            Some(name) => {
                tenant_state.definitions.get(name).map(|stored| json!(DefinitionView::new(stored, &place)))
            }
            None => Some(json!(tenant_state.tenant.settings.value)),
        };
        let (before, after) = (shown(&*self.tenant_state()?), shown(&decision.tenant_state));
        let (outcome, fields) = match (before, after) {
            (None, _) => (AppliedChange::Created, Vec::new()),
            (_, None) => (AppliedChange::Deleted, Vec::new()),
            (Some(before), Some(after)) if before == after => (AppliedChange::Unchanged, Vec::new()),
            (Some(before), Some(after)) => (AppliedChange::Updated, differences("", &before, &after)),
        };
        if outcome != AppliedChange::Unchanged {
            self.state.apply(&decision);
            self.commands.push(command);
        }
        let key = key_of(name);
        // The settings may be stored in two steps.
        match self.items.iter_mut().find(|item| name.is_none() && item.key == key) {
            Some(_) if outcome == AppliedChange::Unchanged => {}
            Some(item) => {
                item.outcome = outcome;
                item.fields.extend(fields);
            }
            None => self.items.push(AppliedItem { key, outcome, fields }),
        }
        Ok(())
    }
}

fn differences(path: &str, before: &Value, after: &Value) -> Vec<String> {
    let Some((old, new)) = before.as_object().zip(after.as_object()) else {
        return Vec::from_iter((before != after).then(|| path.trim_start_matches('.').to_owned()));
    };
    let names: BTreeSet<&String> = old.keys().chain(new.keys()).collect();
    names
        .into_iter()
        .flat_map(|name| differences(&format!("{path}.{name}"), &before[name], &after[name]))
        .collect()
}

async fn prepare(entry: Entry<'_>, name: &DefinitionName) -> Result<Definition> {
    use DefinitionName::*;
    match name {
        Agent(id) => agents::prepare(entry, id),
        Case(id) => cases::prepare(entry, id).await,
        Goal(id) => goals::prepare(entry, id),
        McpServer(id) => mcp_servers::prepare(entry, id).await,
        Policy(id) => policies::prepare(entry, id),
        Provider(id) => providers::prepare(entry, id).await,
        Repo(id) => repos::prepare(entry, id).await,
        Source(id) => sources::prepare(entry, id).await,
        Webhook(id) => webhooks::prepare(entry, id).await,
        Bank(_) | Record(_) | Meter(_) | Usual(_) | Schedule(_) | Secret(_) | Squad(_) | Workflow(_) => {
            Err(Refusal::NotFound("section").into())
        }
    }
}
