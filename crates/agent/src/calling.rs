//! Carries out the engine's ruling on one tool call, and makes its effect on the files durable.

use std::sync::Arc;

use domain::deed::Deed;
use domain::input::abridge;
use domain::limits::MAX_TOOL_OUTPUT_BYTES;
use domain::paths::PathPolicy;
use domain::report::{Intent, Ruling, Verdict};
use domain::transcript::{CallName, Message, ToolCall, ToolOutcome, ToolResult};
use tracing::Instrument;
use workspace::Workspace;

use crate::tools::{self, Connections, Context, Invocation, Mishap, Product};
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
    /// Gives the call its one result. `None` leaves a call that a shutdown cut off to the next attempt, as a crash would.
    pub async fn call(
        &mut self,
        name: CallName,
        call: ToolCall,
        ruling: Ruling,
    ) -> Result<Option<Arc<Message>>, Halt> {
        let grants = self.link.grants()?;
        let invocation = Invocation::parse(&call, grants);
        let changes_files =
            invocation.as_ref().is_ok_and(|it| it.changes_files() && !it.writes_a_note(grants));
        let (mut outcome, mut content) = match (ruling, invocation) {
            (Ruling::Deny(reason), _) | (Ruling::Run, Err(reason)) => (ToolOutcome::Denied, reason),
            (Ruling::OutcomeUnknown, _) => (ToolOutcome::Unknown, OUTCOME_UNKNOWN.to_owned()),
            (Ruling::Run, Ok(invocation)) => {
                let span = tracing::debug_span!("execute_tool", gen_ai.tool.name = call.name);
                match tools::run(invocation, &self.context()).instrument(span).await {
                    Ok(Product::Text(text)) => (ToolOutcome::Ok, text),
                    Ok(Product::Deed(deed)) => return self.act(name, call.name, deed).await.map(Some),
                    Err(Mishap(outcome, text)) => (outcome, text),
                }
            }
        };
        let shutdown = &self.equipment.shutdown;
        if outcome == ToolOutcome::Unknown && shutdown.everything.is_cancelled() && !shutdown.saves_workspaces
        {
            return Ok(None);
        }
        if changes_files && outcome != ToolOutcome::Denied {
            if let Some(breach) = self.workspace.snapshot_within(self.paths).await? {
                outcome = ToolOutcome::Failed;
                content += &format!("\n[All its changes to files were undone: {breach}.]");
            }
            self.link.record.files = Some(self.workspace.files().clone());
        }
        // In this order, since a cut could leave half a secret.
        let content = abridge(&self.link.redact(&content).await?, MAX_TOOL_OUTPUT_BYTES + MARGIN_BYTES);
        let result = Arc::new(Message::Tool(
            ToolResult::new(name, call.name, outcome, content).with_hints(&grants.agent),
        ));
        self.link.record.messages.push(Arc::clone(&result));
        Ok(Some(result))
    }

    async fn act(&mut self, call: CallName, tool: String, deed: Deed) -> Result<Arc<Message>, Halt> {
        match self.link.report(Intent::Act { call, tool, deed }).await? {
            Verdict::Acted(result) => Ok(Arc::new(Message::Tool(result))),
            _ => Err(Halt::Dismissed),
        }
    }

    /// What a write would change, as a diff. `None` for another call, and for a write that would fail.
    pub async fn preview(&self, invocation: &Invocation) -> Result<Option<String>, Halt> {
        if invocation.writes_a_note(self.link.grants()?) {
            return Ok(None);
        }
        let Some(diff) = invocation.diff(&self.context()).await else { return Ok(None) };
        Ok(Some(abridge(&self.link.redact(&diff).await?, MAX_DIFF_BYTES)))
    }

    fn context(&self) -> Context<'_> {
        let Self { link, workspace, equipment, connections, paths, criteria } = self;
        Context { link, workspace, guard: &equipment.guard, connections, paths: *paths, criteria }
    }
}
