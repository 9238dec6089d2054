//! The tools that an agent can be granted, and what each can do to the world.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::approval::Risk;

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
    SubmitReview,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// Changes nothing outside the task itself.
    Read,
    /// Changes the workspace, and doing it twice is the same as doing it once.
    RepeatableChange,
    /// Changes the workspace. Its start is recorded first, so that a crash never repeats it.
    Change,
    /// Reads from outside the sandbox.
    Fetch,
    /// Writes outside the sandbox, and like a change is never repeated.
    Send,
}

impl Tool {
    pub fn effect(self, arguments: &Value) -> Effect {
        use Tool::*;
        match self {
            ReadFile | ListDirectory | SearchFiles | GitStatus | GitDiff | SubmitReview => Effect::Read,
            WriteFile => Effect::RepeatableChange,
            EditFile | RunCommand => Effect::Change,
            HttpRequest if matches!(arguments["method"].as_str(), None | Some("GET" | "HEAD")) => {
                Effect::Fetch
            }
            HttpRequest => Effect::Send,
        }
    }

    pub fn changes_files(self) -> bool {
        matches!(self.effect(&Value::Null), Effect::RepeatableChange | Effect::Change)
    }
}

impl Effect {
    pub fn risk(self) -> Risk {
        match self {
            Self::Read | Self::Fetch => Risk::Low,
            Self::RepeatableChange | Self::Change => Risk::Medium,
            Self::Send => Risk::High,
        }
    }
}
