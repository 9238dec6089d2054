use std::sync::Arc;
use std::time::Duration;

use domain::model::agent::transcript::{Message, Source, ToolOutcome};
use sandbox::{Bounds, Ending};
use schemars::JsonSchema;
use serde::Deserialize;
use workspace::{CHECK_TIME, Ran};

use super::{Context, ToolError};
use crate::command_lines;
use crate::shortening::MAX_CAPTURED_BYTES;

const DEFAULT_SECONDS: u64 = 120;
const STARTED: &str = "It runs in the background as process";
const GONE: &str = "The processes that you started in the background are gone, since they end with a round of your \
    work, an interruption or a long wait. Start again those that you need.";

/// Run a shell line at the workspace's root, in a sandbox. It has no network unless you have been told
/// of hosts that it can reach. Nothing that it starts outlives it, unless `background` is set. /tmp starts empty each
/// time, so keep scratch files in ~.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RunCommand {
    pub(super) command: String,
    /// 120 by default, and 1800 at most.
    timeout_seconds: Option<u64>,
    /// For a server: it runs until your task ends, and later commands reach it on localhost.
    background: Option<bool>,
    /// The number of a background process to end first, with `true` as the command if that is all. `kill` cannot reach one.
    stop: Option<u32>,
}

impl RunCommand {
    pub async fn run(self, context: &Context<'_>) -> Result<String, ToolError> {
        let (link, workspace, is_background) =
            (context.link, context.workspace, self.background == Some(true));
        if is_background && self.timeout_seconds.is_some() {
            return Err("Not run: a background process has no `timeout_seconds`.".into());
        }
        if let Some(number) = self.stop
            && !workspace.stop_background(number).await
        {
            return Err(format!("Not run: there is no background process {number}.").into());
        }
        if is_background {
            return match workspace.start_in_background(&self.command, link.agents_network()).await? {
                Ok((number, log)) => Ok(format!("{STARTED} {number}. Its output goes to {log}.")),
                Err(last_words) => Err(format!("It ended at once.\n{last_words}").into()),
            };
        }
        let moved = command_lines::moved_by_git(&self.command);
        if !moved.is_empty() {
            workspace.make_movable(Some(moved)).await?;
        }
        let time =
            Duration::from_secs(self.timeout_seconds.unwrap_or(DEFAULT_SECONDS).max(1)).min(CHECK_TIME);
        let bounds = Bounds { time, output_bytes: MAX_CAPTURED_BYTES };
        let Ran { finished, denials, may_go_better, .. } =
            workspace.run(&self.command, link.agents_network(), bounds, link.stop, &|_| ()).await?;
        let refusals: String =
            denials.iter().map(|(host, denial)| format!("\n[{host} was refused: {denial}]")).collect();
        let remark = match finished.ending {
            Ending::TooMuchDisk { .. } => {
                "\n[Its changes were undone, the largest files removed, and any services started afresh.]"
            }
            _ if may_go_better => "\n[Folders could not be renamed in one step. Now they can, so try again.]",
            _ => "",
        };
        let said = format!("{}{refusals}\n[{}]{remark}", finished.output.text().trim_end(), finished.ending);
        let said = said.trim_start_matches('\n').to_owned();
        match finished.ending {
            Ending::Exited(0) => Ok(said),
            Ending::Stopped => Err(ToolError(
                ToolOutcome::Unknown,
                format!("Outcome unknown: the command was cut off.\n{said}"),
            )),
            _ => Err(said.into()),
        }
    }
}

/// What to tell an agent whose workspace has no background processes, if it believes otherwise.
pub fn lost_processes(messages: &[Arc<Message>]) -> Option<String> {
    let believes_in_them = |message: &Arc<Message>| match &**message {
        Message::Tool(result) if result.outcome == ToolOutcome::Ok && result.content.starts_with(STARTED) => {
            Some(true)
        }
        Message::User { content, source: Source::Notice, .. } if content.contains(GONE) => Some(false),
        _ => None,
    };
    messages.iter().rev().find_map(believes_in_them)?.then(|| GONE.to_owned())
}
