//! What a run must be given.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::{Launch, Workflow};
use crate::base::input::{head, or_default, suggestion};
use crate::base::names::SecretName;
use crate::base::refusal::Refusal;
use crate::base::schema::Schema;

/// What templates, expressions and views are shown of a secret input.
const MASK: &str = "***";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = WorkflowInput)]
pub struct Input {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: InputType,
    pub description: Option<String>,
    #[serde(default)]
    pub required: bool,
    pub default: Option<Value>,
    #[serde(default, deserialize_with = "or_default")]
    pub validation: Validation,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum InputType {
    String,
    Number,
    Boolean,
    /// The name of a stored secret.
    Secret,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Validation {
    pub min: Option<f64>,
    pub max: Option<f64>,
    #[serde(rename = "enum")]
    pub choices: Option<Vec<Value>>,
    /// A regular expression, which may match anywhere unless it is anchored.
    pub pattern: Option<String>,
    pub format: Option<Format>,
    /// In characters, like the next.
    pub min_length: Option<u32>,
    pub max_length: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
#[schema(as = InputFormat)]
pub enum Format {
    Email,
    #[serde(alias = "url")]
    Uri,
    Date,
    DateTime,
    Uuid,
    Hostname,
    Ipv4,
    Ipv6,
}

impl Input {
    pub fn schema(&self) -> Schema {
        let Validation { min, max, choices, pattern, format, min_length, max_length } = &self.validation;
        let kind = if self.kind == InputType::Secret { InputType::String } else { self.kind };
        let mut schema = json!({
            "type": kind, "description": self.description, "default": self.default, "minimum": min, "maximum": max,
            "enum": choices, "pattern": pattern, "format": format, "minLength": min_length, "maxLength": max_length,
        });
        schema.as_object_mut().into_iter().for_each(|keywords| keywords.retain(|_, value| !value.is_null()));
        Schema(schema)
    }

    pub fn check(&self, value: &Value) -> Result<(), String> {
        // The usual message would repeat what may be the secret itself.
        if self.kind == InputType::Secret && secret_name(value).is_none() {
            return Err("takes the name of a stored secret".to_owned());
        }
        self.schema().validate_with_formats(value)
    }

    fn is_needed(&self) -> bool {
        self.required && self.default.is_none()
    }
}

fn secret_name(value: &Value) -> Option<SecretName> {
    value.as_str()?.parse().ok()
}

impl Workflow {
    /// Of all its inputs as one object.
    pub fn input_schema(&self) -> Value {
        let properties: Map<_, _> = self.inputs.iter().map(|it| (it.name.clone(), it.schema().0)).collect();
        let required: Vec<_> = self.inputs.iter().filter(|it| it.is_needed()).map(|it| &it.name).collect();
        json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
    }

    /// Applies the defaults, and names every input that is wrong. Null counts as absent.
    pub fn launch(&self, given: &Map<String, Value>) -> Result<Launch, Refusal> {
        self.launch_if(given, Input::check)
    }

    /// For inputs that [`Self::launch`] has passed. Their patterns may take too long to compile in the engine.
    pub(crate) fn launch_checked(&self, given: &Map<String, Value>) -> Result<Launch, Refusal> {
        self.launch_if(given, |_, _| Ok(()))
    }

    fn launch_if(
        &self,
        given: &Map<String, Value>,
        check: fn(&Input, &Value) -> Result<(), String>,
    ) -> Result<Launch, Refusal> {
        let names = || self.inputs.iter().map(|input| input.name.as_str());
        let unknown = given.keys().filter(|name| !names().any(|known| known == *name)).take(10);
        let mut faults: Vec<(&str, String)> = unknown
            .map(|name| (head(name, 100), format!("unknown input; {}", suggestion(name, names()))))
            .collect();
        let (mut inputs, mut secrets) = (Map::new(), BTreeMap::new());
        for input in &self.inputs {
            let value = given.get(&input.name).filter(|value| !value.is_null()).or(input.default.as_ref());
            match value.map(|value| check(input, value).map(|()| value)) {
                None => faults.extend(input.required.then(|| (&*input.name, "is required".to_owned()))),
                Some(Err(fault)) => faults.push((&input.name, fault)),
                Some(Ok(value)) if input.kind == InputType::Secret => {
                    secrets.extend(secret_name(value).map(|secret| (input.name.clone(), secret)));
                    inputs.insert(input.name.clone(), MASK.into());
                }
                Some(Ok(value)) => drop(inputs.insert(input.name.clone(), value.clone())),
            }
        }
        let Some(((first, problem), others)) = faults.split_first() else {
            return Ok(Launch { inputs, secrets });
        };
        let others: String =
            others.iter().map(|(name, fault)| format!("; `inputs.{name}`: {fault}")).collect();
        Err(Refusal::invalid(&format!("inputs.{first}"), format!("{problem}{others}")))
    }
}
