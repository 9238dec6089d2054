//! Carries out the engine's ruling on one tool call, and makes its effect on the files durable.

use domain::model::run::Stage;
use std::sync::Arc;

use domain::base::input::{abridge, without_nul};
use domain::base::limits::MAX_TOOL_OUTPUT_BYTES;
use domain::base::paths::PathPolicy;
use domain::model::agent::tool::{Tool, ToolName};
use domain::model::agent::transcript::{CallName, Message, ToolCall, ToolOutcome, ToolResult};
use domain::model::task::verdict::{Ruling, Verdict};
use domain::protocol::report::Intent;
use domain::protocol::report::Outage;
use domain::protocol::tool_action::ToolAction;
use serde_json::Value;
use tracing::Instrument;
use workspace::Saved;
use workspace::{Step, Workspace};

use crate::saving::Told;
use crate::shortening::shorten;
use crate::tools::{self, AlteredLines, Connections, Context, Invocation, Product, ToolError};
use crate::{Equipment, Halt, Link, patiently};

const OUTCOME_UNKNOWN: &str = "Outcome unknown: the server stopped while this call was running. It may have done \
    all, part or none of its work, and was not run again. Check what it did before you repeat it.";
const DISK_WAS_FULL: &str =
    "the disk was full for a while. Run it again, unless its own writes filled the disk";
/// For what a tool says about output that it has cut itself.
const MARGIN_BYTES: usize = 512;
/// The approval has the arguments whole.
const MAX_DIFF_BYTES: usize = 256 << 10;

pub struct Caller<'a, 'job, 'work> {
    pub link: &'a mut Link<'job>,
    pub workspace: &'a mut Workspace<'work>,
    pub equipment: &'a Equipment,
    pub connections: &'a Connections,
    pub altered: &'a mut AlteredLines,
    pub told: &'a mut Told,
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
        let invocation = self.check_not_hidden(&call).await.and_then(|()| Invocation::parse(&call, grants));
        let step = match invocation.as_ref().ok().filter(|it| it.changes_files() && !it.writes_a_note(grants))
        {
            Some(invocation) => Some(invocation.step(&self.context()).await),
            None => None,
        };
        let mut images = Vec::new();
        let (mut outcome, mut content) = match (ruling, invocation) {
            (Ruling::Deny(reason), _) | (Ruling::Run, Err(reason)) => (ToolOutcome::Denied, reason),
            (Ruling::OutcomeUnknown, _) => (ToolOutcome::Unknown, OUTCOME_UNKNOWN.to_owned()),
            (Ruling::Run, Ok(invocation)) => {
                let span = tracing::debug_span!("execute_tool", gen_ai.tool.name = call.name);
                match tools::run(invocation, &self.context()).instrument(span).await {
                    Ok(Product::Shown(text, shown)) => {
                        for image in shown {
                            patiently(|| self.link.host.keep_image(self.link.job, &image)).await?;
                            images.push(image.id);
                        }
                        (ToolOutcome::Ok, text)
                    }
                    Ok(Product::ToolAction(tool_action)) => {
                        return self.act(name, call.name, tool_action).await.map(Some);
                    }
                    Ok(Product::NoRoom) => return Err(self.put_off()),
                    Err(ToolError(outcome, text)) => (outcome, text),
                }
            }
        };
        let shutdown = &self.equipment.shutdown;
        if outcome == ToolOutcome::Unknown && shutdown.everything.is_cancelled() && !shutdown.saves_workspaces
        {
            return Ok(None);
        }
        let (mut remarks, mut is_disk_full) = (Vec::new(), false);
        if let Some(step) = step.filter(|_| outcome != ToolOutcome::Denied) {
            // A write that failed has landed nowhere.
            let step = if outcome != ToolOutcome::Ok && matches!(step, Step::Write(_)) {
                Step::COMMAND
            } else {
                step
            };
            let is_one_write = matches!(step, Step::Write(_));
            // The next attempt starts from the files as they were last saved.
            let saved = match is_one_write || !self.workspace.is_disk_full() {
                true => self.workspace.save(step, self.paths).await,
                false => Err(std::io::Error::from(std::io::ErrorKind::StorageFull).into()),
            };
            let saved = match saved {
                Err(error) if error.is_disk_full() && is_one_write => return Err(self.put_off()),
                Err(error) if error.is_disk_full() => {
                    is_disk_full = true;
                    // The command itself may have filled it, with files that no snapshot knows.
                    self.workspace.remove_worktree().await?;
                    Saved { undone: Some(DISK_WAS_FULL.to_owned()), ..Saved::default() }
                }
                saved => saved?,
            };
            if !matches!(self.link.job.task.progress.stage, Some(Stage::Plan | Stage::Review)) {
                remarks = self.told.news(&saved, is_one_write);
            }
            if let Some(reason) = saved.undone {
                outcome = ToolOutcome::Failed;
                remarks.push(format!("[All its changes to files were undone: {reason}.]"));
            }
            self.link.record.files = Some(self.workspace.files().clone());
        }
        content.extend(remarks.iter().flat_map(|remark| ["\n", remark]));
        // In this order, since a cut could leave half a secret.
        let redacted = self.link.redact(&content).await?;
        let shown = self.fit(name, &redacted).await?;
        self.altered.note(&shown, redacted != content);
        let result = ToolResult { images, ..ToolResult::new(name, call.name, outcome, shown) };
        let result = Arc::new(Message::Tool(result.with_hints(&grants.agent)));
        self.link.record.messages.push(Arc::clone(&result));
        if is_disk_full { Err(Outage::of_disk().into()) } else { Ok(Some(result)) }
    }

    /// For a file tool that found the disk full. It runs again once there is room, and the model never knows.
    fn put_off(&mut self) -> Halt {
        self.link.record.is_call_undone = true;
        Outage::of_disk().into()
    }

    /// A path that stands for a note must not be taken for the repository's file of that name.
    async fn check_not_hidden(&self, call: &ToolCall) -> Result<(), String> {
        let is_file_tool = matches!(call.name.parse(), Ok(Tool::ReadFile | Tool::WriteFile | Tool::EditFile));
        let has_notes =
            self.link.job.repo.is_some() && self.link.grants().is_ok_and(|grants| grants.home.is_some());
        let arguments: Value = if is_file_tool && has_notes {
            serde_json::from_str(&call.arguments).unwrap_or_default()
        } else {
            Value::Null
        };
        let is_a_note = |path: &&str| {
            path.contains('/') && self.link.grants().is_ok_and(|grants| grants.note_at(path).is_some())
        };
        match arguments["path"].as_str().filter(is_a_note) {
            Some(path) if self.workspace.resolve(path).await.is_ok_and(|(_, bytes)| bytes > 0) => {
                Err(format!(
                    "{path} is a file of the repository, but for this tool the path stands for your notes. Use a command."
                ))
            }
            _ => Ok(()),
        }
    }

    /// What does not fit is saved where the agent can read it.
    async fn fit(&self, call: CallName, text: &str) -> Result<String, Halt> {
        if text.len() <= MAX_TOOL_OUTPUT_BYTES + MARGIN_BYTES {
            return Ok(without_nul(text));
        }
        let agent = &self.link.grants()?.agent;
        let reader =
            [Tool::ReadFile, Tool::RunCommand].into_iter().find(|tool| agent.has_tool(&ToolName::Own(*tool)));
        let name = format!("{}-{}-{}", self.link.job.task.id, call.step, call.position);
        let saved = match reader {
            Some(tool) => {
                self.workspace.save_output(&name, without_nul(text)).await.ok().map(|path| (tool, path))
            }
            None => None,
        };
        let remedy = saved.map_or_else(
            || "To see the rest, ask for less at a time.".to_owned(),
            |(tool, path)| format!("The rest is in {path}, which `{tool}` can read."),
        );
        Ok(shorten(text, MAX_TOOL_OUTPUT_BYTES, &remedy))
    }

    async fn act(
        &mut self,
        call: CallName,
        tool: String,
        tool_action: ToolAction,
    ) -> Result<Arc<Message>, Halt> {
        match self.link.report(Intent::Act { call, tool, tool_action }).await? {
            Verdict::Acted(result) => Ok(Arc::new(Message::Tool(*result))),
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
        let Self { link, workspace, equipment, connections, altered, paths, criteria, .. } = self;
        Context { link, workspace, guard: &equipment.guard, connections, altered, paths: *paths, criteria }
    }
}
