//! `manifest.json`, with the workflows that it publishes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use domain::Refusal;
use domain::base::input::{head, pattern};
use domain::base::limits::{MAX_LIST_ENTRIES, MAX_NAME_BYTES};
use domain::base::names::{Name, SecretName};
use domain::base::schema::Schema;
use domain::model::agent::tool::Tool;
use domain::model::team::squad::Identity;
use domain::model::team::squad::{Member, Squad, SquadInput, SquadInputType, SquadWorkflow, VaultEntry};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::reader::{Reader, front_matter, whole};
use crate::tree::{Faults, Tree};

const PATH: &str = "manifest.json";
const KEYS: &[&str] = &[
    "name",
    "version",
    "description",
    "author",
    "agents",
    "license",
    "skills",
    "workflows",
    "required_vault_secrets",
    "required_identities",
    "required_tool_permissions",
];
const MAX_SQUAD_NAME_BYTES: usize = 64;
const MAX_SUMMARY_CHARS: usize = 200;

#[derive(Deserialize)]
struct WantedIdentity {
    site: String,
    reason: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Published {
    id: String,
    summary: String,
    outcome: String,
    agent: String,
    #[serde(default, deserialize_with = "domain::base::input::or_default")]
    inputs: Map<String, Value>,
    #[serde(default, deserialize_with = "domain::base::input::or_default")]
    secrets: Vec<SecretName>,
    tools: Option<Vec<String>>,
    outcome_schema: Option<Schema>,
}

/// The squad without what its agents' folders add, and the skills that all of them get.
pub fn read(reader: &mut Reader<'_>) -> Option<(Squad, Vec<String>)> {
    let [page, onboarding] = ["SQUAD.md", "ONBOARD.md"]
        .map(|path| front_matter(&reader.text(path).unwrap_or_default()).1.to_owned());
    let (mut tree, faults) = (reader.json(PATH)?, &mut Faults::default());
    reader.ignore_others(PATH, &mut tree, KEYS);
    let whole_tree = tree.clone();
    let at = |key: &str| whole_tree.field(key);
    let name: Option<Name> = tree.need("name", faults).and_then(|it| whole(&it, faults));
    let [version, description, author] = ["version", "description", "author"]
        .map(|key| tree.need(key, faults).and_then(|it| whole::<String>(&it, faults)));
    if name.as_ref().is_some_and(|name| name.as_str().len() > MAX_SQUAD_NAME_BYTES) {
        faults.add(at("name"), format!("`name` may have {MAX_SQUAD_NAME_BYTES} characters"));
    }
    faults.note(at("version"), version.as_deref().map_or(Ok(()), check_version));
    faults.note(
        at("description"),
        description.as_deref().map_or(Ok(()), |text| check_summary("description", text)),
    );

    let mut members = BTreeMap::new();
    let (has_agents, agents) =
        (tree.clone().need("agents", faults).is_some(), tree.take_list("agents", faults));
    if has_agents && !(1..=MAX_LIST_ENTRIES).contains(&agents.len()) {
        faults.add(at("agents"), format!("`agents` must list from 1 to {MAX_LIST_ENTRIES} ids"));
    }
    for entry in &agents {
        if whole::<Name>(entry, faults).is_some_and(|id| members.insert(id, Member::default()).is_some()) {
            faults.add(entry, "this agent is listed twice");
        }
    }
    let permissions: Vec<String> = list(&mut tree, "required_tool_permissions", faults);
    for name in permissions
        .iter()
        .map(|name| head(name, MAX_NAME_BYTES))
        .filter(|name| Tool::of_permission(name).is_empty())
    {
        reader.warn(PATH, format!(
            "there is no tool for the permission `{name}`; register an MCP server that has one with PUT /v1/mcp-servers/ID, and add `mcp__ID__*` to the agents' `tools`"
        ));
    }
    let mut identities = Vec::new();
    for WantedIdentity { site, reason } in list(&mut tree, "required_identities", faults) {
        // People write an address where a host is meant.
        let host =
            site.trim().split("://").last().and_then(|rest| rest.split('/').next()).unwrap_or_default();
        match host.parse() {
            Ok(site) => identities.push(Identity { site, reason }),
            Err(fault) => {
                reader.warn(PATH, format!("an entry of `required_identities` has no effect: {fault}"))
            }
        }
    }
    let mut squad = Squad {
        name: name.unwrap_or_else(domain::model::agent::assistant),
        version: version.unwrap_or_default(),
        description: description.unwrap_or_default(),
        author: author.unwrap_or_default(),
        license: tree.take("license").and_then(|it| whole(&it, faults)),
        page,
        onboarding,
        members,
        skills: BTreeMap::new(),
        workflows: Vec::new(),
        vault: list::<VaultEntry>(&mut tree, "required_vault_secrets", faults),
        identities,
        tools: tools_of(&permissions),
        warnings: Vec::new(),
    };
    for entry in tree.take_list("workflows", faults) {
        let published = workflow(&entry, &squad, &permissions, faults);
        squad.workflows.extend(published);
    }
    let skills = list(&mut tree, "skills", faults);
    reader.file_faults(PATH, std::mem::take(&mut faults.0));
    Some((squad, skills))
}

fn list<T: DeserializeOwned>(tree: &mut Tree, key: &str, faults: &mut Faults) -> Vec<T> {
    tree.take_list(key, faults).iter().filter_map(|entry| whole(entry, faults)).collect()
}

fn tools_of(permissions: &[String]) -> BTreeSet<Tool> {
    permissions.iter().flat_map(|name| Tool::of_permission(name)).copied().collect()
}

fn check_version(version: &str) -> Result<(), &'static str> {
    static VERSION: LazyLock<regex::Regex> =
        LazyLock::new(|| pattern(r"^[0-9]{1,9}\.[0-9]{1,9}\.[0-9]{1,9}$"));
    VERSION.is_match(version).then_some(()).ok_or("`version` must be three numbers, such as 1.0.0")
}

fn check_summary(key: &str, text: &str) -> Result<(), String> {
    match text.trim().chars().count() {
        1..=MAX_SUMMARY_CHARS => Ok(()),
        length => {
            Err(format!("`{key}` has {length} characters, and must have from 1 to {MAX_SUMMARY_CHARS}"))
        }
    }
}

fn workflow(
    tree: &Tree,
    squad: &Squad,
    permissions: &[String],
    faults: &mut Faults,
) -> Option<SquadWorkflow> {
    static ID: LazyLock<regex::Regex> = LazyLock::new(|| pattern(r"^[a-z0-9]+([._-][a-z0-9]+)*$"));

    let mut tree = tree.clone();
    let Published { id, summary, outcome, agent, inputs, secrets, tools, outcome_schema } =
        tree.salvage(&[], faults)?;
    if !ID.is_match(&id) || id.len() > MAX_NAME_BYTES {
        faults.add(tree.field("id"), "`id` must be lower-case words joined by `.`, `_` or `-`");
    } else if squad.workflow(&id).is_ok() {
        faults.add(tree.field("id"), format!("another workflow has the id `{id}`"));
    }
    faults.note(tree.field("summary"), check_summary("summary", &summary));
    if outcome.trim().is_empty() {
        faults.add(tree.field("outcome"), "`outcome` must not be empty");
    }
    faults.note(
        tree.field("outcome_schema"),
        outcome_schema.iter().try_for_each(|it| it.check("outcome_schema")),
    );
    for name in tools.iter().flatten().filter(|name| !permissions.contains(name)) {
        faults.add(tree.field("tools"), format!("`{name}` is not in `required_tool_permissions`"));
    }
    let inputs = inputs
        .keys()
        .filter_map(|name| Some((name.clone(), input(tree.field("inputs").field(name), faults)?)))
        .collect();
    let member = squad.members.keys().find(|member| member.as_str() == agent).cloned();
    if member.is_none() {
        faults.add(
            tree.field("agent"),
            Refusal::unknown(
                "agent",
                "agent",
                head(&agent, MAX_NAME_BYTES),
                squad.members.keys().map(Name::as_str),
            ),
        );
    }
    Some(SquadWorkflow {
        id,
        summary,
        outcome,
        agent: member?,
        inputs,
        secrets,
        tools: tools.as_deref().map(tools_of),
        outcome_schema,
    })
}

fn input(tree: &Tree, faults: &mut Faults) -> Option<SquadInput> {
    if let Some(hint) = tree.as_str() {
        let (description, required) = (hint.to_owned(), !hint.to_lowercase().contains("optional"));
        return Some(SquadInput {
            r#type: None,
            description,
            required,
            default: None,
            r#enum: None,
            example: None,
        });
    }
    let input: SquadInput = whole(tree, faults)?;
    match input.r#type {
        None => faults.add(tree, "`type` is missing"),
        Some(SquadInputType::Enum) if input.r#enum.as_ref().is_none_or(Vec::is_empty) => {
            faults.add(tree, "`enum` must list the choices")
        }
        _ => faults.note(
            tree.field("default"),
            input
                .default
                .iter()
                .try_for_each(|it| input.check(it).map_err(|fault| format!("`default` {fault}"))),
        ),
    }
    Some(input)
}
