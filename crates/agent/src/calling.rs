//! Carries out the engine's ruling on one tool call, and makes its effect on the files durable.

use domain::host::Ruling;
use domain::input::abridge;
use domain::limits::MAX_TOOL_OUTPUT_BYTES;
use domain::paths::PathPolicy;
use domain::transcript::{CallName, ToolCall, ToolOutcome, ToolResult};
use tracing::Instrument;
use workspace::Workspace;

use crate::tools::{self, Connections, Context, Invocation};
use crate::{Equipment, Halt, Link};

const OUTCOME_UNKNOWN: &str = "Outcome unknown: the server stopped while this call was running. It may have done \
    all, part or none of its work, and was not run again. Check what it did before you repeat it.";
/// For what a tool says about output that it has cut itself.
const MARGIN_BYTES: usize = 256;
/// The approval has the arguments whole.
const MAX_DIFF_BYTES: usize = 256 << 10;

pub struct Caller<'a, 'job, 'work> {
    pub link: &'a mut Link<'job>,
    pub workspace: &'a mut Workspace<'work>,
    pub equipment: &'a Equipment,
    pub connections: &'a Connections,
    pub paths: Option<&'a PathPolicy>,
    /// Of the ticket under review.
    pub criteria: &'a [String],
}

impl Caller<'_, '_, '_> {
    /// `None` leaves a call that a shutdown cut off to the next attempt, as a crash would.
    pub async fn call(
        &mut self,
        name: CallName,
        call: ToolCall,
        ruling: Ruling,
    ) -> Result<Option<ToolResult>, Halt> {
        let invocation = Invocation::parse(&call, self.link.grants()?);
        let changes_files = invocation.as_ref().is_ok_and(Invocation::changes_files);
        let (mut outcome, mut content) = match (ruling, invocation) {
            (Ruling::Deny(reason), _) | (Ruling::Run, Err(reason)) => (ToolOutcome::Denied, reason),
            (Ruling::OutcomeUnknown, _) => (ToolOutcome::Unknown, OUTCOME_UNKNOWN.to_owned()),
            (Ruling::Run, Ok(invocation)) => {
                let span = tracing::debug_span!("execute_tool", gen_ai.tool.name = call.name);
                tools::run(invocation, &self.context()).instrument(span).await
            }
        };
        let shutdown = &self.equipment.shutdown;
        if outcome == ToolOutcome::Unknown && shutdown.everything.is_cancelled() && !shutdown.saves_workspaces
        {
            return Ok(None);
        }
        if changes_files && outcome != ToolOutcome::Denied {
            if let Some(breach) = self.save().await? {
                outcome = ToolOutcome::Failed;
                content += &format!("\n[All its changes to files were undone: {breach}.]");
            }
            self.link.record.files = Some(self.workspace.files().clone());
        }
        // In this order, since a cut could leave half a secret.
        let content = abridge(&self.link.redact(&content).await?, MAX_TOOL_OUTPUT_BYTES + MARGIN_BYTES);
        Ok(Some(ToolResult { call: name, tool: call.name, outcome, content }))
    }

    /// What a write would change, as a diff. `None` for another call, and for a write that would fail.
    pub async fn preview(&self, invocation: &Invocation) -> Result<Option<String>, Halt> {
        let Some(diff) = invocation.diff(&self.context()).await else { return Ok(None) };
        Ok(Some(abridge(&self.link.redact(&diff).await?, MAX_DIFF_BYTES)))
    }

    fn context(&self) -> Context<'_> {
        let Self { link, workspace, equipment, connections, paths, criteria } = self;
        Context { link, workspace, guard: &equipment.guard, connections, paths: *paths, criteria }
    }

    /// Returns why the changes could not be kept, if they could not.
    async fn save(&mut self) -> Result<Option<String>, workspace::Error> {
        match self.paths {
            Some(policy) => {
                Ok(self.workspace.snapshot_within(policy).await?.map(|breach| breach.to_string()))
            }
            None => self.workspace.snapshot().await.map(|()| None),
        }
    }
}
