//! A squad: agents that were installed together, and the workflows that they publish by outcome.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::base::input::head;
use crate::base::limits::MAX_TITLE_BYTES;
use crate::base::names::HostName;
use crate::base::names::{Name, ScheduleName, SecretName};
use crate::base::refusal::Refusal;
use crate::base::schema::Schema;
use crate::model::agent::Agent;
use crate::model::agent::tool::Tool;
use crate::model::task::schedule::Schedule;
use crate::model::team::{Dispatched, Teamwork};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Squad {
    pub name: Name,
    pub version: String,
    pub description: String,
    pub author: String,
    pub license: Option<String>,
    pub page: String,
    pub onboarding: String,
    pub members: BTreeMap<Name, Member>,
    /// By path.
    pub skills: BTreeMap<String, Skill>,
    pub workflows: Vec<SquadWorkflow>,
    pub vault: Vec<VaultEntry>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub identities: Vec<Identity>,
    /// What its `required_tool_permissions` come to.
    pub tools: BTreeSet<Tool>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Member {
    /// Paths.
    pub skills: Vec<String>,
    pub on_heartbeat: String,
    pub on_tools: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Skill {
    pub name: String,
    pub description: String,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct VaultEntry {
    pub key: SecretName,
    pub label: String,
    pub r#type: String,
}

/// A host at which the tenant must be able to sign in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Identity {
    pub site: HostName,
    pub reason: String,
}

/// An entry of the catalogue. Its agent carries it out from its skills.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SquadWorkflow {
    pub id: String,
    pub summary: String,
    pub outcome: String,
    pub agent: Name,
    pub inputs: BTreeMap<String, SquadInput>,
    /// It cannot start until these are set.
    pub secrets: Vec<SecretName>,
    /// If given, the only ones of the squad's permitted tools that it gets.
    pub tools: Option<BTreeSet<Tool>>,
    pub outcome_schema: Option<Schema>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SquadInput {
    /// Null for one that was given only as a hint, which takes text, a number or a boolean.
    pub r#type: Option<SquadInputType>,
    #[serde(default)]
    pub description: String,
    #[serde(default = "crate::base::input::yes")]
    pub required: bool,
    pub default: Option<Value>,
    pub r#enum: Option<Vec<Value>>,
    pub example: Option<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SquadInputType {
    String,
    Integer,
    Number,
    Boolean,
    Enum,
    Object,
}

impl SquadInput {
    pub fn check(&self, value: &Value) -> Result<(), String> {
        let (fits, wanted) = match self.r#type {
            None => (!value.is_object() && !value.is_array(), "text, a number or a boolean"),
            Some(SquadInputType::String) => (value.is_string(), "text"),
            Some(SquadInputType::Integer) => (value.is_i64() || value.is_u64(), "a whole number"),
            Some(SquadInputType::Number) => (value.is_number(), "a number"),
            Some(SquadInputType::Boolean) => (value.is_boolean(), "true or false"),
            Some(SquadInputType::Object) => (value.is_object(), "an object"),
            Some(SquadInputType::Enum) => (true, ""),
        };
        match &self.r#enum {
            _ if !fits => Err(format!("must be {wanted}")),
            Some(choices) if !choices.contains(value) => {
                Err(format!("must be one of {}", Value::from(choices.clone())))
            }
            _ => Ok(()),
        }
    }
}

/// All that it takes to file a task for an agent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TaskTemplate {
    pub agent: Name,
    pub title: String,
    pub description: String,
    pub input: Option<Value>,
    pub output_schema: Option<Schema>,
    pub secrets: Vec<SecretName>,
    pub team: Teamwork,
}

impl TaskTemplate {
    pub fn new(agent: Name, title: &str, description: String) -> Self {
        let (title, team) = (head(title, MAX_TITLE_BYTES).to_owned(), Teamwork::default());
        Self { agent, title, description, input: None, output_schema: None, secrets: Vec::new(), team }
    }
}

impl Squad {
    pub fn workflow(&self, id: &str) -> Result<&SquadWorkflow, Refusal> {
        let known = self.workflows.iter().map(|workflow| workflow.id.as_str());
        let found = self.workflows.iter().find(|workflow| workflow.id == id);
        found.ok_or_else(|| Refusal::unknown("workflow", "workflow", head(id, 100), known))
    }

    /// All the vault's entries that its bundle names.
    pub fn secrets(&self) -> impl Iterator<Item = &SecretName> {
        self.vault
            .iter()
            .map(|entry| &entry.key)
            .chain(self.workflows.iter().flat_map(|workflow| &workflow.secrets))
    }

    pub fn skills_of(&self, agent: &Name) -> impl Iterator<Item = &Skill> {
        let paths = self.members.get(agent).into_iter().flat_map(|member| &member.skills);
        paths.filter_map(|path| self.skills.get(path))
    }

    /// Checks the inputs, after their defaults.
    pub fn template(&self, workflow: &str, given: &Map<String, Value>) -> Result<TaskTemplate, Refusal> {
        let workflow = self.workflow(workflow)?;
        if let Some(stranger) = given.keys().find(|name| !workflow.inputs.contains_key(*name)) {
            return Err(Refusal::unknown(
                "inputs",
                "input",
                head(stranger, 100),
                workflow.inputs.keys().map(String::as_str),
            ));
        }
        let mut inputs = Map::new();
        for (name, input) in &workflow.inputs {
            let invalid = |problem: String| Refusal::invalid(&format!("inputs.{name}"), problem);
            match given.get(name).filter(|value| !value.is_null()).or(input.default.as_ref()) {
                Some(value) => drop(
                    inputs.insert(name.clone(), input.check(value).map(|()| value.clone()).map_err(invalid)?),
                ),
                None if input.required => return Err(invalid("is required".to_owned())),
                None => {}
            }
        }
        let SquadWorkflow { id, summary, outcome, .. } = workflow;
        let description =
            format!("Carry out the workflow `{id}`: {summary}\n\nThe outcome that is wanted: {outcome}");
        let title =
            if inputs.is_empty() { id.clone() } else { format!("{id} {}", Value::from(inputs.clone())) };
        let team = Teamwork {
            dispatch: Some(Dispatched { squad: self.name.clone(), workflow: id.clone() }),
            withheld: workflow.tools.iter().flat_map(|kept| self.tools.difference(kept)).copied().collect(),
            ..Teamwork::default()
        };
        Ok(TaskTemplate {
            input: (!inputs.is_empty()).then(|| inputs.into()),
            output_schema: workflow.outcome_schema.clone(),
            secrets: workflow.secrets.clone(),
            team,
            ..TaskTemplate::new(workflow.agent.clone(), &title, description)
        })
    }
}

/// A squad with all that installing it defines.
#[derive(Debug, Clone)]
pub struct Bundle {
    pub squad: Arc<Squad>,
    pub agents: BTreeMap<Name, Agent>,
    pub first_notes: BTreeMap<Name, String>,
    pub schedules: BTreeMap<ScheduleName, Schedule>,
}
