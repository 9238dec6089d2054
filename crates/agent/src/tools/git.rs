use std::path::Path;

use domain::limits::MAX_TOOL_OUTPUT_BYTES;
use domain::proof::ChangedFile;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Context, Mishap};

const UNCHANGED: &str = "No file has been changed.";

/// A reviewer sees another agent's changes, which its own policy may hide.
fn is_shown(context: &Context<'_>, file: &ChangedFile) -> bool {
    context.paths.is_none_or(|policy| policy.shows(Path::new(&file.path), false))
}

/// List the files that have been added, modified or deleted since the work began.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GitStatus {}

impl GitStatus {
    pub async fn run(self, context: &Context<'_>) -> Result<String, Mishap> {
        let mut files = context.workspace.changed_files().await?;
        files.retain(|file| is_shown(context, file));
        let lines: Vec<String> =
            files.iter().map(|file| format!("{:?}: {}", file.change, file.path)).collect();
        Ok(if lines.is_empty() { UNCHANGED.to_owned() } else { lines.join("\n") })
    }
}

/// Show everything that has changed since the work began, new files included, as a patch.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GitDiff {}

impl GitDiff {
    pub async fn run(self, context: &Context<'_>) -> Result<String, Mishap> {
        let mut hidden =
            if context.paths.is_some() { context.workspace.changed_files().await? } else { Vec::new() };
        hidden.retain(|file| !is_shown(context, file));
        let diff = context.workspace.diff(&hidden, MAX_TOOL_OUTPUT_BYTES).await?;
        Ok(match diff.text() {
            text if text.is_empty() => UNCHANGED.to_owned(),
            text if diff.is_whole() => text,
            text => {
                format!("{text}\n[The middle is left out. List the files with git_status, and read them.]")
            }
        })
    }
}
