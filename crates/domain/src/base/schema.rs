//! JSON Schemas that type a task's input and output.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::base::input::excerpt;
use crate::base::refusal::Refusal;

/// A JSON Schema. A `$ref` may only point inside it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(value_type = Object, as = JsonSchema)]
pub struct Schema(pub Value);

impl Schema {
    /// Refuses a document that is not a usable schema.
    pub fn check(&self, field: &str) -> Result<(), Refusal> {
        self.compile(false).map(drop).map_err(|problem| Refusal::invalid(field, problem))
    }

    /// Says where and how `value` departs from the schema. Patterns can make that take seconds,
    /// so it is no work for the engine or for a thread that tenants share.
    pub fn validate(&self, value: &Value) -> Result<(), String> {
        describe(self.compile(false)?.validate(value))
    }

    /// As [`Self::validate`], with `format` as a rule and not a remark.
    pub fn validate_with_formats(&self, value: &Value) -> Result<(), String> {
        describe(self.compile(true)?.validate(value))
    }

    fn compile(&self, with_formats: bool) -> Result<jsonschema::Validator, String> {
        // The backtracking engine would let one pattern take a core for as long as it liked.
        let options = jsonschema::options();
        (if with_formats { options.should_validate_formats(true) } else { options })
            .with_pattern_options(jsonschema::PatternOptions::regex())
            .build(&self.0)
            .map_err(|fault| excerpt(&format!("not a usable JSON Schema: {fault}")))
    }
}

fn describe(outcome: Result<(), jsonschema::ValidationError<'_>>) -> Result<(), String> {
    outcome.map_err(|fault| match fault.instance_path().as_str() {
        "" => excerpt(&fault.to_string()),
        path => excerpt(&format!("at {path}, {fault}")),
    })
}
