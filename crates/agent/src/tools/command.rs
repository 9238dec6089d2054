use std::time::Duration;

use domain::limits::MAX_TOOL_OUTPUT_BYTES;
use domain::transcript::ToolOutcome;
use sandbox::{Bounds, Ending};
use schemars::JsonSchema;
use serde::Deserialize;
use workspace::CHECK_TIME;

use super::{Context, Mishap};

const DEFAULT_SECONDS: u64 = 120;

/// Run a shell line at the workspace's root, in a sandbox without network. Nothing that it starts
/// outlives it. Git is read-only there: the server makes the commits.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RunCommand {
    command: String,
    /// 120 by default, and 1800 at most.
    timeout_seconds: Option<u64>,
}

impl RunCommand {
    pub async fn run(self, context: &Context<'_>) -> Result<String, Mishap> {
        let time =
            Duration::from_secs(self.timeout_seconds.unwrap_or(DEFAULT_SECONDS).max(1)).min(CHECK_TIME);
        let bounds = Bounds { time, output_bytes: MAX_TOOL_OUTPUT_BYTES };
        let ran = context.workspace.run(&self.command, bounds, context.link.stop).await?;
        let said =
            format!("{}\n[{}]", ran.output.text().trim_end(), ran.ending).trim_start_matches('\n').to_owned();
        match ran.ending {
            Ending::Exited(0) => Ok(said),
            Ending::Stopped => Err(Mishap(
                ToolOutcome::Unknown,
                format!("Outcome unknown: the command was cut off.\n{said}"),
            )),
            _ => Err(said.into()),
        }
    }
}
