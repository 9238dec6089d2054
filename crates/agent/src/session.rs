//! What an attempt at an `agent` task starts from and keeps, whoever does the work.

use crate::images::Attached;
use std::sync::Arc;

use domain::base::failure::{Failure, FailureCode};
use domain::base::schema::Schema;
use domain::model::agent::Agent;
use domain::model::agent::grants::Grants;
use domain::model::agent::transcript::{Message, Source, ToolCall};
use domain::model::run::Stage;
use domain::protocol::host::TaskTexts;
use serde_json::Value;
use tokio::task::block_in_place;
use workspace::Workspace;

use crate::ending::Wanted;
use crate::instructions::{self, Instructions};
use crate::lineup::Lineup;
use crate::link::patiently;
use crate::opening::{self, Opening};
use crate::saving::Told;
use crate::transcript::Transcript;
use crate::{Equipment, Halt, Link, compaction, orientation, preparation, surroundings};

pub struct Session<'a, 'job> {
    pub link: &'a mut Link<'job>,
    pub equipment: &'a Equipment,
    pub grants: &'job Grants,
    pub agent: Agent,
    pub lineup: Lineup,
    pub workspace: Workspace<'a>,
    pub texts: TaskTexts,
    pub transcript: Transcript,
    comments_read: u32,
    /// The task is new to this agent, whose prompt is not yet in the transcript.
    lacks_prompt: bool,
    /// Until it is in the transcript. A turn's waits for the results of the calls that the turn before left open.
    opening: Option<Opening>,
    /// Follows the comments that bring its children's results.
    merge_note: Option<String>,
    instructions: Instructions,
    /// What the agent is to be told before the model is next asked.
    pub notices: Vec<String>,
    pub told: Told,
}

impl<'a, 'job> Session<'a, 'job> {
    /// Starting is resuming with an empty transcript.
    pub async fn resume(link: &'a mut Link<'job>, equipment: &'a Equipment) -> Result<Self, Halt> {
        let (job, host) = (link.job, link.host);
        let progress = &job.task.progress;
        let invalid = |problem: String| Failure::new(FailureCode::Validation, problem);
        let (grants, texts) = (link.grants()?, link.texts().await?);
        let agent = texts.agent(&grants.agent);
        let lineup = Lineup::new(link, &agent, &equipment.providers).await?;
        // Runs, sessions, delegators and reviews give an agent text, and no `input`.
        let is_given_text =
            texts.run_brief.is_some() || progress.team.is_delegated || progress.team.reviews_round.is_some();
        if let Some(schema) =
            agent.input_schema.as_ref().filter(|_| progress.model.is_none() && !is_given_text)
        {
            let input = texts.brief.input.clone().unwrap_or_default();
            block_in_place(|| schema.validate(&input)).map_err(|fault| {
                invalid(format!("`input` does not fit the agent's `input_schema`: {fault}"))
            })?;
        }
        let (mut workspace, notices) = preparation::workspace(link, &equipment.workspaces).await?;
        let mut session = Self {
            merge_note: preparation::take_in_children(link, &mut workspace, &equipment.workspaces).await?,
            instructions: Instructions::of(link, &workspace).await?,
            notices,
            told: Told::default(),
            workspace,
            transcript: Transcript(if progress.messages == 0 {
                Vec::new()
            } else {
                patiently(|| host.transcript(job)).await?
            }),
            comments_read: progress.comments_read,
            lacks_prompt: progress.model.is_none(),
            opening: None,
            link,
            equipment,
            grants,
            agent,
            lineup,
            texts,
        };
        if !session.workspace.has_had_background() {
            session.notices.extend(crate::tools::lost_processes(&session.transcript.0));
        }
        let shares_transcript = job.task.session_id.is_some() || progress.stage == Some(Stage::Develop);
        let spoken_from = if shares_transcript { progress.reopened_at } else { 0 };
        if !session.transcript.is_opened_from(spoken_from) {
            session.opening = Some(session.write_opening().await?);
        }
        if session.transcript.open_calls().is_none() {
            session.catch_up().await?;
        }
        Ok(session)
    }

    /// Adds the brief and the comments that are not yet in the transcript. No call may be open.
    pub async fn catch_up(&mut self) -> Result<(), Halt> {
        self.open();
        if self.link.job.task.progress.comments > self.comments_read {
            self.read_comments().await?;
        }
        self.notices.extend(self.merge_note.take());
        Ok(())
    }

    async fn write_opening(&mut self) -> Result<Opening, Halt> {
        let TaskTexts { brief, run_brief, results, .. } = &self.texts;
        let briefs = [&**brief].into_iter().chain(run_brief).map(|brief| brief.description.as_str());
        let asked =
            Vec::from_iter(briefs.chain(results.iter().map(|prior| prior.result.as_str()))).join("\n");
        let mut of_repository = Vec::from_iter(surroundings::section(self.link, &self.workspace).await?);
        // A chat's go into its prompt, which is written once.
        if self.link.job.task.session_id.is_none() || self.lacks_prompt {
            of_repository.extend(self.instructions.at_start(&self.workspace, &asked).await?);
        }
        let mut opening = Opening::new(self.link.job, &self.texts, self.output_schema(), of_repository)?;
        for text in opening.postscript.iter_mut().chain(&mut opening.sections) {
            *text = self.link.redact(text).await?;
        }
        let briefs = [&*self.texts.brief].into_iter().chain(&self.texts.run_brief).map(|brief| &brief.images);
        let given =
            briefs.chain(self.texts.run_comments.iter().map(|comment| &comment.images)).flatten().cloned();
        let attached =
            Box::pin(Attached::gather(self.link, given.collect(), self.texts.links(self.link.job))).await?;
        opening.images = attached.images;
        opening.sections.extend(attached.lacking);
        if self.link.job.task.progress.stage == Some(Stage::Develop) {
            opening.after(&self.transcript.0);
        }
        Ok(opening)
    }

    pub fn open(&mut self) {
        if let Some(Opening { postscript, sections, images, source }) = self.opening.take() {
            self.add_prompt_if_lacking(&postscript);
            if source == Source::Turn
                && let Some(news) =
                    orientation::news_of_policies(self.link.job, &compaction::view(&self.transcript.0))
            {
                self.add(Message::told(Source::Notice, news));
            }
            self.add(Message::User { content: sections.join("\n\n"), source, images });
        }
    }

    /// Finds the instructions of the folders that the calls have entered, for the next notice.
    pub async fn look_for_instructions(&mut self, calls: &[ToolCall]) -> Result<(), Halt> {
        let arguments: Vec<Value> =
            calls.iter().filter_map(|call| serde_json::from_str(&call.arguments).ok()).collect();
        let field = |name| arguments.iter().filter_map(move |it: &Value| it[name].as_str());
        let paths = field("path")
            .chain(field("command").flat_map(instructions::paths_in))
            .map(str::to_owned)
            .collect();
        let ran_a_command = field("command").next().is_some();
        for section in self.instructions.for_paths(&self.workspace, paths, ran_a_command).await? {
            let section = self.link.redact(&section).await?;
            if !instructions::was_said(&compaction::view(&self.transcript.0), &section) {
                self.notices.push(section);
            }
        }
        Ok(())
    }

    /// No call may be open.
    pub fn give_notices(&mut self) {
        if !self.notices.is_empty() {
            let content = std::mem::take(&mut self.notices).join("\n\n");
            self.add(Message::told(Source::Notice, content));
        }
    }

    pub async fn read_comments(&mut self) -> Result<(), Halt> {
        let Link { host, job, .. } = *self.link;
        for comment in patiently(|| host.comments(job, self.comments_read)).await? {
            let mut content = self.link.redact(&opening::comment(&comment)).await?;
            let Attached { images, lacking } =
                Box::pin(Attached::gather(self.link, comment.images.clone(), job.links_in(&comment))).await?;
            content.extend(lacking.iter().flat_map(|lacking| ["\n\n", lacking]));
            self.add(Message::User { content, source: Source::Comment, images });
            self.comments_read = comment.number;
        }
        if let Some(content) = self.merge_note.take() {
            self.add(Message::told(Source::Comment, content));
        }
        self.link.record.comments_read = Some(self.comments_read);
        Ok(())
    }

    pub fn add(&mut self, message: Message) {
        let message = Arc::new(message);
        self.link.record.messages.push(Arc::clone(&message));
        self.transcript.0.push(message);
    }

    /// The prompt and the model are recorded together, and the task keeps both.
    pub fn add_prompt_if_lacking(&mut self, postscript: &[String]) {
        if std::mem::take(&mut self.lacks_prompt) {
            self.link.record.model = Some(self.lineup.current().name.clone());
            let prompt = std::slice::from_ref(&self.agent.system_prompt);
            let content = [prompt, &orientation::sections(self.link.job, self.grants), postscript]
                .concat()
                .join("\n\n");
            let message = Message::System { content };
            let in_force =
                self.transcript.0.iter().rfind(|earlier| matches!(***earlier, Message::System { .. }));
            if in_force.is_none_or(|in_force| **in_force != message) {
                self.add(message);
            }
        }
    }

    fn output_schema(&self) -> Option<&Schema> {
        let is_review = self.link.job.task.progress.team.reviews_round.is_some();
        self.texts.brief.output_schema.as_ref().or(self.agent.output_schema.as_ref()).filter(|_| !is_review)
    }

    pub fn wanted(&self) -> Wanted<'_> {
        match self.link.job.task.progress.stage {
            Some(Stage::Review) => Wanted::Review,
            _ if self.link.job.task.progress.team.reviews_round.is_some() => Wanted::Review,
            Some(Stage::Plan) if self.output_schema().is_none() => Wanted::Plan,
            _ => self.output_schema().map_or(Wanted::Text, Wanted::Json),
        }
    }
}
