//! The tools that an agent can be granted, and what each can do to the world.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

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
}

impl Tool {
    pub fn effect(self) -> Effect {
        use Tool::*;
        match self {
            ReadFile | ListDirectory | SearchFiles | GitStatus | GitDiff | SubmitReview => Effect::Read,
            WriteFile => Effect::RepeatableChange,
            EditFile | RunCommand => Effect::Change,
        }
    }
}
