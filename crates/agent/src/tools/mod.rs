//! The registry. A tool is a type: its fields are the arguments, and its doc comments are what the
//! model reads. Whether a call may run is the engine's to say.

mod command;
mod files;
mod git;
mod review;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use domain::input::{abridge, check_storable, excerpt};
use domain::limits::MAX_TOOL_OUTPUT_BYTES;
use domain::run::Review;
use domain::tool::Tool;
use domain::transcript::{ToolCall, ToolOutcome};
use llm::ToolSpec;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde::Deserialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use workspace::Workspace;

pub const OUTCOME_UNKNOWN: &str = "Outcome unknown: the server stopped while this call was running. It may have done \
    all, part or none of its work, and was not run again. Look at the files before you repeat it.";

pub struct Context<'a> {
    pub workspace: &'a Workspace<'a>,
    /// Of the ticket under review.
    pub criteria: &'a [String],
    pub stop: &'a CancellationToken,
}

/// A call that did not succeed. It goes back to the model like any other result.
pub struct Mishap(ToolOutcome, String);

impl<E: ToString> From<E> for Mishap {
    fn from(error: E) -> Self {
        Self(ToolOutcome::Failed, error.to_string())
    }
}

macro_rules! registry {
    ($($module:ident::$tool:ident),* $(,)?) => {
        /// A call whose arguments fit its tool.
        pub enum Invocation {
            $($tool($module::$tool)),*
        }

        static SPECS: LazyLock<BTreeMap<Tool, ToolSpec>> =
            LazyLock::new(|| [$((Tool::$tool, spec::<$module::$tool>(Tool::$tool))),*].into());

        impl Invocation {
            fn new(tool: Tool, arguments: &Value) -> serde_json::Result<Self> {
                match tool {
                    $(Tool::$tool => $module::$tool::deserialize(arguments).map(Self::$tool)),*
                }
            }

            pub fn tool(&self) -> Tool {
                match self {
                    $(Self::$tool(_) => Tool::$tool),*
                }
            }

            async fn dispatch(self, context: &Context<'_>) -> Result<String, Mishap> {
                match self {
                    $(Self::$tool(call) => call.run(context).await),*
                }
            }
        }
    };
}

registry! {
    files::ReadFile, files::ListDirectory, files::WriteFile, files::EditFile, files::SearchFiles,
    command::RunCommand, git::GitStatus, git::GitDiff, review::SubmitReview,
}

impl Invocation {
    pub fn parse(call: &ToolCall) -> Result<Self, String> {
        Self::with_arguments(call).map(|(invocation, _)| invocation)
    }

    /// The arguments as the engine is to rule on them.
    pub fn checked_arguments(call: &ToolCall) -> Result<Value, String> {
        Self::with_arguments(call).map(|(_, arguments)| arguments)
    }

    fn with_arguments(call: &ToolCall) -> Result<(Self, Value), String> {
        let tool = call.name.parse().map_err(|_| "there is no such tool")?;
        let text = if call.arguments.trim().is_empty() { "{}" } else { &call.arguments };
        let arguments = Value::Object(
            serde_json::from_str(text).map_err(|fault| excerpt(&format!("not a JSON object: {fault}")))?,
        );
        check_storable(&arguments).map_err(|refusal| refusal.to_string())?;
        Ok((Self::new(tool, &arguments).map_err(|fault| excerpt(&fault.to_string()))?, arguments))
    }

    pub fn into_review(self) -> Option<Review> {
        if let Self::SubmitReview(review) = self { Some(review.into()) } else { None }
    }

    pub async fn run(self, context: &Context<'_>) -> (ToolOutcome, String) {
        // Boxed, or every waiting agent would carry room for the largest tool.
        let (outcome, text) = match Box::pin(self.dispatch(context)).await {
            Ok(text) => (ToolOutcome::Ok, text),
            Err(Mishap(outcome, text)) => (outcome, text),
        };
        // The margin is for what a tool says about output that it has cut itself.
        (outcome, abridge(&text, MAX_TOOL_OUTPUT_BYTES + 256))
    }
}

/// In a fixed order, since a prompt is cached only while it stays the same byte for byte.
pub fn specs(granted: &[Tool]) -> Vec<&'static ToolSpec> {
    granted.iter().collect::<BTreeSet<_>>().into_iter().filter_map(|tool| SPECS.get(tool)).collect()
}

fn spec<T: JsonSchema>(tool: Tool) -> ToolSpec {
    // Providers agree only on plain schemas: no references, no formats, one type to a field.
    let plain = RecursiveTransform(|schema: &mut schemars::Schema| {
        for keyword in ["format", "title", "default"] {
            schema.remove(keyword);
        }
        if let Some(Value::Array(types)) = schema.get("type") {
            schema.insert("type".to_owned(), types[0].clone());
        }
    });
    let settings = SchemaSettings::draft07()
        .with(|s| (s.inline_subschemas, s.meta_schema) = (true, None))
        .with_transform(plain);
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.ensure_object().entry("properties").or_insert_with(|| Value::Object(serde_json::Map::new()));
    let description = schema
        .remove("description")
        .and_then(|text| Some(text.as_str()?.replace('\n', " ")))
        .unwrap_or_default();
    ToolSpec { name: tool.into(), description, parameters: schema.to_value() }
}
