//! The registry. A tool is a type: its fields are the arguments, and its doc comments are what the
//! model reads. Whether a call may run is the engine's to say.

mod asking;
mod board;
mod browsing;
mod command;
mod cron;
mod git;
mod http;
mod issues;
mod memory;
mod notes;
mod plan;
mod reading;
mod remote;
mod review;
mod rewriting;
mod runs;
mod search;
mod writing;

use domain::model::agent::image::Image;
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;
use tokio::task::block_in_place;

use domain::base::ids::TaskId;
use domain::base::input::{check_storable, excerpt};
use domain::base::paths::PathPolicy;
use domain::model::agent::grants::Grants;
use domain::model::agent::memory::NoteName;
use domain::model::agent::tool::{Tool, ToolName};
use domain::model::agent::transcript::{ToolCall, ToolOutcome};
use domain::model::run::verification::Review;
use domain::protocol::lookup::Lookup;
use domain::protocol::tool_action::ToolAction;
use egress::Guard;
use llm::ToolSpec;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde::Deserialize;
use serde_json::Value;
use workspace::{Step, Workspace};

use self::remote::RemoteCall;
use crate::{Link, command_lines, patiently};

pub use self::command::lost_processes;
pub use self::remote::Connections;
pub use self::rewriting::AlteredLines;
pub struct Context<'a> {
    pub link: &'a Link<'a>,
    pub workspace: &'a Workspace<'a>,
    pub guard: &'a Guard,
    pub connections: &'a Connections,
    pub altered: &'a AlteredLines,
    pub paths: Option<&'a PathPolicy>,
    /// Of the ticket under review.
    pub criteria: &'a [String],
}

impl Context<'_> {
    async fn look_up(&self, lookup: Lookup) -> Result<Value, ToolError> {
        let Link { host, job, stop, .. } = *self.link;
        Ok(stop
            .run_until_cancelled(patiently(|| host.look_up(job, &lookup)))
            .await
            .ok_or("it was cut off")??)
    }

    /// The note that a file tool's path stands for, if it does.
    fn note_at(&self, path: &str) -> Option<NoteName> {
        self.link.job.grants.as_ref()?.note_at(path)
    }

    /// Judges the file that the path really leads to. `new_bytes` is the size that it is about to have.
    async fn check_policy(&self, path: &str, new_bytes: Option<usize>) -> Result<(), ToolError> {
        let is_a_file = self.note_at(path).is_none() && !Workspace::is_output(path);
        let Some(policy) = self.paths.filter(|_| is_a_file) else { return Ok(()) };
        let (real, bytes) = self.workspace.resolve(path).await.map_err(at(path))?;
        policy.check(&real, new_bytes.map_or(bytes, |bytes| bytes as u64)).map_err(ToolError::denied)
    }
}

fn at<E: std::fmt::Display>(path: &str) -> impl Fn(E) -> ToolError {
    move |error| format!("{path}: {error}").into()
}

/// What a call that succeeded comes to.
pub enum Product {
    /// For the model to read and to see.
    Shown(String, Vec<Image>),
    /// The engine does the rest, and says what came of it.
    ToolAction(ToolAction),
    /// A file could not be written, and is as it was.
    NoRoom,
}

impl From<String> for Product {
    fn from(text: String) -> Self {
        Self::Shown(text, Vec::new())
    }
}

impl From<Value> for Product {
    fn from(value: Value) -> Self {
        value.as_str().map_or_else(|| value.to_string(), str::to_owned).into()
    }
}

impl From<ToolAction> for Product {
    fn from(tool_action: ToolAction) -> Self {
        Self::ToolAction(tool_action)
    }
}

/// A call that did not succeed. It goes back to the model like any other result.
pub struct ToolError(pub ToolOutcome, pub String);

impl ToolError {
    fn denied(reason: impl std::fmt::Display) -> Self {
        Self(ToolOutcome::Denied, format!("Denied: {reason}."))
    }
}

impl<E: ToString> From<E> for ToolError {
    fn from(error: E) -> Self {
        Self(ToolOutcome::Failed, error.to_string())
    }
}

macro_rules! registry {
    ($($module:ident::$tool:ident),* $(,)?) => {
        /// A call whose arguments fit its tool.
        pub enum Invocation {
            $($tool($module::$tool),)*
            Remote(Box<RemoteCall>),
        }

        static SPECS: LazyLock<BTreeMap<Tool, ToolSpec>> =
            LazyLock::new(|| [$((Tool::$tool, spec::<$module::$tool>(Tool::$tool))),*].into());

        impl Invocation {
            fn new(tool: Tool, arguments: &Value) -> serde_json::Result<Self> {
                match tool {
                    $(Tool::$tool => $module::$tool::deserialize(arguments).map(Self::$tool)),*
                }
            }

            pub fn changes_files(&self) -> bool {
                match self {
                    $(Self::$tool(_) => Tool::$tool.changes_files(),)*
                    Self::Remote(call) => call.changes_files,
                }
            }

            async fn dispatch(self, context: &Context<'_>) -> Result<Product, ToolError> {
                match self {
                    $(Self::$tool(call) => call.run(context).await.map(Product::from),)*
                    Self::Remote(call) => call.run(context).await.map(Product::from),
                }
            }
        }
    };
}

registry! {
    reading::ReadFile, reading::ListDirectory, writing::WriteFile, writing::EditFile, reading::SearchFiles,
    command::RunCommand, git::GitStatus, git::GitDiff, http::HttpRequest, search::WebSearch,
    review::SubmitReview, http::WebFetch,
    board::ListTasks, board::GetTask, board::ListEvents, board::CreateTask, board::UpdateTaskStatus,
    board::AddTaskComment, board::CompleteTask, board::FailTask, board::ListCatalogue, board::DispatchWorkflow,
    memory::SearchMemory, memory::SaveMemory, memory::VaultGet, memory::VaultRequest, memory::LoadSkill,
    issues::ListIssues, issues::GetIssue, issues::LabelIssue, issues::CommentOnIssue,
    cron::Cron, plan::SetPlan, plan::FinishStep, asking::AskQuestion, asking::EndWithoutChange,
    browsing::Browser,
    runs::StartRun,
}

impl Invocation {
    pub fn parse(call: &ToolCall, grants: &Grants) -> Result<Self, String> {
        Self::with_arguments(call, grants).map(|(invocation, _)| invocation)
    }

    /// The arguments as the engine is to rule on them.
    pub fn checked_arguments(call: &ToolCall, grants: &Grants) -> Result<Value, String> {
        Self::with_arguments(call, grants).map(|(_, arguments)| arguments)
    }

    fn with_arguments(call: &ToolCall, grants: &Grants) -> Result<(Self, Value), String> {
        let text = if call.arguments.trim().is_empty() { "{}" } else { &call.arguments };
        let fields: serde_json::Map<String, Value> =
            serde_json::from_str(text).map_err(|fault| excerpt(&format!("not a JSON object: {fault}")))?;
        let arguments = Value::Object(fields.clone());
        check_storable(&arguments).map_err(|refusal| refusal.to_string())?;
        if let Ok(tool) = call.name.parse() {
            return Ok((
                Self::new(tool, &arguments).map_err(|fault| excerpt(&fault.to_string()))?,
                arguments,
            ));
        }
        let (server, tool) = grants.mcp_tool(&call.name).ok_or("there is no such tool")?;
        block_in_place(|| tool.input_schema.validate(&arguments))?;
        let changes_files = grants.servers[server].endpoint.command.is_some();
        let call =
            RemoteCall { server: server.clone(), tool: tool.clone(), arguments: fields, changes_files };
        Ok((Self::Remote(Box::new(call)), arguments))
    }

    fn written_path(&self) -> Option<&str> {
        match self {
            Self::WriteFile(writing::WriteFile { path, .. })
            | Self::EditFile(writing::EditFile { path, .. }) => Some(path),
            _ => None,
        }
    }

    pub fn writes_a_note(&self, grants: &Grants) -> bool {
        self.written_path().is_some_and(|path| grants.note_at(path).is_some())
    }

    /// For a call that changes files.
    pub async fn step(&self, context: &Context<'_>) -> Step {
        match (self, self.written_path()) {
            (Self::RunCommand(run), _) => {
                command_lines::step_of(&run.command, context.workspace.environment().ok().map(|it| &it.repo))
            }
            (_, Some(path)) => {
                let real = context.workspace.resolve(path).await;
                real.map_or(Step::COMMAND, |(real, _)| Step::Write(real.to_string_lossy().into_owned()))
            }
            _ => Step::COMMAND,
        }
    }

    pub async fn diff(&self, context: &Context<'_>) -> Option<String> {
        match self {
            Self::WriteFile(write) => write.diff(context).await.ok(),
            Self::EditFile(edit) => edit.diff(context).await.ok(),
            _ => None,
        }
    }
}

/// How a call that has succeeded ends its task, if it does.
pub enum LastWord {
    Review(Review),
    Result(String),
    GivingUp(String),
}

pub fn last_word(call: &ToolCall, task: TaskId) -> Option<LastWord> {
    match Invocation::new(call.name.parse().ok()?, &serde_json::from_str(&call.arguments).ok()?).ok()? {
        Invocation::SubmitReview(review) => Some(LastWord::Review(review.into())),
        Invocation::CompleteTask(call) => call.closing().last_word(task),
        Invocation::FailTask(call) => call.closing().last_word(task),
        Invocation::UpdateTaskStatus(call) => call.closing()?.last_word(task),
        _ => None,
    }
}

pub async fn run(invocation: Invocation, context: &Context<'_>) -> Result<Product, ToolError> {
    // Boxed, or every waiting agent would carry room for the largest tool.
    Box::pin(invocation.dispatch(context)).await
}

/// In a fixed order, since a prompt is cached only while it stays the same byte for byte.
pub fn specs(grants: &Grants) -> Vec<Cow<'static, ToolSpec>> {
    let own = BTreeSet::from_iter(&grants.agent.tools).into_iter().filter_map(|name| match name {
        ToolName::Own(tool) => {
            let mut spec = Cow::Borrowed(SPECS.get(tool)?);
            if let Some(more) = grants.agent.tool_descriptions.get(tool) {
                spec.to_mut().description += &format!("\n{more}");
            }
            Some(spec)
        }
        ToolName::Mcp { .. } => None,
    });
    let remote = grants.mcp_tools().map(|(_, tool)| ToolSpec {
        name: tool.name.clone(),
        description: tool.description.clone(),
        parameters: tool.input_schema.0.clone(),
    });
    own.chain(remote.map(Cow::Owned)).collect()
}

fn spec<T: JsonSchema>(tool: Tool) -> ToolSpec {
    // Providers agree only on plain schemas: no references, no formats, one type to a field.
    let plain = RecursiveTransform(|schema: &mut schemars::Schema| {
        for keyword in ["format", "title", "default"] {
            schema.remove(keyword);
        }
        if let Some(Value::Array(choices)) = schema.get_mut("enum") {
            choices.retain(|choice| !choice.is_null());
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
    ToolSpec { name: tool.to_string(), description, parameters: schema.to_value() }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn call(name: &str, arguments: &str) -> ToolCall {
        ToolCall { id: String::new(), name: name.to_owned(), arguments: arguments.to_owned(), opaque: None }
    }

    fn granting(tools: &[&str]) -> Grants {
        let agent = serde_json::from_value(json!({"system_prompt": "p", "tools": tools})).unwrap();
        Grants::of(agent)
    }

    #[test]
    fn arguments_reach_the_engine_only_if_they_fit_their_tool() {
        for (name, arguments, expected) in [
            ("git_diff", " ", Ok(json!({}))),
            ("read_file", r#"{"path": "a", "path": "b"}"#, Ok(json!({"path": "b"}))),
            ("http_request", r#"{"url": "u", "method": "PUT"}"#, Ok(json!({"url": "u", "method": "PUT"}))),
            ("http_request", r#"{"url": "u", "method": "get"}"#, Err("unknown variant `get`")),
            ("http_request", r#"{"url": "u", "method": {"PUT": null}}"#, Err("expected a string")),
            ("read_file", "{}", Err("missing field `path`")),
            ("read_file", r#"{"path": "a", "mode": 1}"#, Err("unknown field `mode`")),
            ("read_file", r#"{"path": "a\u0000"}"#, Err("NUL")),
            ("read_file", r#"["a"]"#, Err("not a JSON object")),
            ("rm", "{}", Err("no such tool")),
        ] {
            match (Invocation::checked_arguments(&call(name, arguments), &granting(&[])), expected) {
                (Err(said), Err(part)) => assert!(said.contains(part), "{said}"),
                (checked, expected) => assert_eq!(checked.ok(), expected.ok(), "{arguments}"),
            }
        }
    }

    #[test]
    fn only_a_write_to_a_notes_path_writes_a_note() {
        let home = serde_json::from_value(json!({"owner": "own", "is_whole": false})).unwrap();
        let grants = Grants { home, ..granting(&[]) };
        for (name, arguments, expected) in [
            ("write_file", r#"{"path": "MEMORY.md", "content": ""}"#, true),
            ("write_file", r#"{"path": "README.md", "content": ""}"#, false),
            ("read_file", r#"{"path": "MEMORY.md"}"#, false),
        ] {
            assert_eq!(
                Invocation::parse(&call(name, arguments), &grants).unwrap().writes_a_note(&grants),
                expected
            );
        }
    }

    #[test]
    fn only_a_review_or_an_ending_is_a_last_word() {
        let word = |name, arguments| last_word(&call(name, arguments), TaskId::MIN);
        assert!(matches!(
            word("submit_review", r#"{"approved": true, "findings": ""}"#),
            Some(LastWord::Review(_))
        ));
        assert!(matches!(word("complete_task", r#"{"result": "r"}"#), Some(LastWord::Result(_))));
        assert!(matches!(word("fail_task", r#"{"failure_reason": "r"}"#), Some(LastWord::GivingUp(_))));
        assert!(matches!(word("update_task_status", r#"{"status": "done"}"#), Some(LastWord::Result(_))));
        assert!(word("git_diff", "{}").is_none());
    }

    #[test]
    fn granted_tools_are_described_once_in_a_fixed_order_and_plainly() {
        let specs = specs(&granting(&["http_request", "git_diff", "http_request"]));
        assert_eq!(specs.iter().map(|spec| &spec.name).collect::<Vec<_>>(), ["git_diff", "http_request"]);
        let fields = &specs[1].parameters["properties"];
        assert_eq!(fields["body"]["type"], "string");
        assert_eq!(fields["method"]["enum"], json!(["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]));
    }
}
