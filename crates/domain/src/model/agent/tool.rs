//! The tools that an agent can be granted, and what each can do to the world.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::openapi::schema::AnyOfBuilder;
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

use crate::base::input::{head, suggestion};
use crate::base::names::Name;
use crate::model::task::approval::Risk;
use strum::IntoEnumIterator;

const MCP_PREFIX: &str = "mcp__";
/// The longest name of a tool that every provider takes.
const MAX_TOOL_NAME_BYTES: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::EnumIter)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Tool {
    ReadFile,
    ListDirectory,
    WriteFile,
    EditFile,
    SearchFiles,
    RunCommand,
    GitStatus,
    GitDiff,
    HttpRequest,
    WebSearch,
    SubmitReview,
    WebFetch,
    ListTasks,
    GetTask,
    ListEvents,
    CreateTask,
    UpdateTaskStatus,
    AddTaskComment,
    CompleteTask,
    FailTask,
    ListCatalogue,
    DispatchWorkflow,
    SearchMemory,
    SaveMemory,
    VaultGet,
    VaultRequest,
    Cron,
    ListIssues,
    GetIssue,
    LabelIssue,
    CommentOnIssue,
    LoadSkill,
    SetPlan,
    FinishStep,
    AskQuestion,
    EndWithoutChange,
    Browser,
    StartRun,
}

/// An entry of an agent's `tools`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum ToolName {
    Own(Tool),
    /// `mcp__SERVER__TOOL`, or with `*` for the tool, all that the server has.
    Mcp {
        server: Name,
        tool: Option<String>,
    },
}

impl ToolName {
    /// What we call a server's tool, in the characters that providers take.
    pub fn of_mcp(server: &Name, tool: &str) -> String {
        let name = format!("{MCP_PREFIX}{server}__{}", tool.replace(|c| !is_name_character(c), "_"));
        head(&name, MAX_TOOL_NAME_BYTES).to_owned()
    }

    pub fn server(&self) -> Option<&Name> {
        if let Self::Mcp { server, .. } = self { Some(server) } else { None }
    }

    pub fn covers(&self, other: &Self) -> bool {
        self == other || matches!(self, Self::Mcp { tool: None, .. }) && self.server() == other.server()
    }
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-".contains(character)
}

impl FromStr for ToolName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let Some(rest) = text.strip_prefix(MCP_PREFIX) else {
            let nearest = |_| suggestion(text, Tool::iter().map(<&str>::from));
            return text
                .parse()
                .map(Self::Own)
                .map_err(|it| format!("unknown tool `{}`; {}", head(text, 100), nearest(it)));
        };
        let is_tool = |tool: &str| tool == "*" || !tool.is_empty() && tool.chars().all(is_name_character);
        let parts = rest.split_once("__").filter(|(_, tool)| is_tool(tool));
        parts
            .and_then(|(server, tool)| {
                Some(Self::Mcp { server: server.parse().ok()?, tool: (tool != "*").then(|| tool.to_owned()) })
            })
            .ok_or_else(|| {
                format!("`{}` is neither `mcp__SERVER__TOOL` nor `mcp__SERVER__*`", head(text, 100))
            })
    }
}

impl TryFrom<String> for ToolName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for ToolName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Own(tool) => tool.fmt(f),
            Self::Mcp { server, tool } => {
                write!(f, "{MCP_PREFIX}{server}__{}", tool.as_deref().unwrap_or("*"))
            }
        }
    }
}

impl From<ToolName> for String {
    fn from(name: ToolName) -> Self {
        name.to_string()
    }
}

impl PartialSchema for ToolName {
    fn schema() -> RefOr<Schema> {
        let of_a_server = ObjectBuilder::new()
            .schema_type(Type::String)
            .pattern(Some(r"^mcp__[a-z0-9]+(-[a-z0-9]+)*__([A-Za-z0-9_-]+|\*)$"))
            .description(Some("A tool of a registered MCP server, or with `*` all of them."));
        Schema::AnyOf(AnyOfBuilder::new().item(Tool::schema()).item(of_a_server).build()).into()
    }
}

impl ToSchema for ToolName {}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// Changes nothing outside the task itself.
    Read,
    /// Changes the board or memory, in the commit of its result.
    ToolAction,
    /// Changes the workspace, and doing it twice is the same as doing it once.
    RepeatableChange,
    /// Changes the workspace. Its start is recorded first, so that a crash never repeats it.
    Change,
    /// Reads from outside the sandbox.
    Fetch,
    /// Writes outside the sandbox, and like a change is never repeated.
    Send,
    /// Reads from outside by a server's word, which is not enough to repeat it on.
    Query,
    /// Writes to a forge, under `external_actions`.
    External,
}

impl Tool {
    /// An agent has these by its squad or its loop type.
    pub(crate) const IMPLIED: [Self; 3] = [Self::LoadSkill, Self::SetPlan, Self::FinishStep];

    pub fn effect(self, arguments: &Value) -> Effect {
        use Tool::*;
        match self {
            ReadFile | ListDirectory | SearchFiles | GitStatus | GitDiff | SubmitReview => Effect::Read,
            WriteFile => Effect::RepeatableChange,
            EditFile | RunCommand => Effect::Change,
            // To wait for a person closes the browser, so leave to open a page covers what is done on it.
            Browser if matches!(arguments["action"].as_str(), None | Some("open")) => Effect::Change,
            Browser => Effect::Read,
            HttpRequest if matches!(arguments["method"].as_str(), None | Some("GET" | "HEAD")) => {
                Effect::Fetch
            }
            HttpRequest => Effect::Send,
            WebSearch | WebFetch => Effect::Fetch,
            ListTasks | GetTask | ListEvents | ListCatalogue | SearchMemory | VaultGet | LoadSkill => {
                Effect::Read
            }
            // An admin has registered the forge, and nothing that the model writes is sent to it.
            ListIssues | GetIssue | CompleteTask | FailTask => Effect::Read,
            CreateTask | UpdateTaskStatus | AddTaskComment | DispatchWorkflow | SaveMemory | VaultRequest
            | Cron | SetPlan | FinishStep | AskQuestion | EndWithoutChange | StartRun => Effect::ToolAction,
            LabelIssue | CommentOnIssue => Effect::External,
        }
    }

    /// Those that a name in a bundle's `required_tool_permissions` stands for.
    pub fn of_permission(name: &str) -> &'static [Self] {
        use Tool::*;
        match name {
            "web_search" => &[WebSearch],
            "web_fetch" => &[WebFetch],
            "github" => &[ListIssues, GetIssue, LabelIssue, CommentOnIssue],
            "cron" => &[Cron],
            "loop_runs" => &[StartRun],
            _ => &[],
        }
    }

    pub(crate) fn is_by_permission(self) -> bool {
        ["web_search", "web_fetch", "github", "cron", "loop_runs"]
            .iter()
            .any(|name| Self::of_permission(name).contains(&self))
    }

    /// Whether it starts a process in the workspace.
    pub fn runs_programs(self) -> bool {
        matches!(self, Self::RunCommand | Self::Browser)
    }

    pub fn changes_files(self) -> bool {
        matches!(self.effect(&Value::Null), Effect::RepeatableChange | Effect::Change)
    }
}

impl Effect {
    pub fn risk(self) -> Risk {
        match self {
            Self::Read | Self::ToolAction | Self::Fetch | Self::Query => Risk::Low,
            Self::RepeatableChange | Self::Change => Risk::Medium,
            Self::Send | Self::External => Risk::High,
        }
    }
}
