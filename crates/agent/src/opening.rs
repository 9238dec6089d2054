//! Writes the messages that an agent is given: the first one, and people's comments.

use domain::base::names::ImageId;
use std::sync::Arc;

use domain::base::access::ActorKind;
use domain::base::failure::Failure;
use domain::base::input::{abridge, untrusted};
use domain::base::limits::MAX_TOOL_OUTPUT_BYTES;
use domain::base::schema::Schema;
use domain::model::agent::memory::{Note, Shelf};
use domain::model::agent::tool::{Tool, ToolName};
use domain::model::agent::transcript::{Message, Source, Stop};
use domain::model::run::Ticket;
use domain::model::task::Comment;
use domain::model::workflow::NodeKind;
use domain::protocol::host::{Job, TaskTexts};

use crate::instructions::was_said;
use crate::templates;

const IN_A_CHAT: &str =
    "This is a chat: a person reads each of your replies and answers it, so ask when you are unsure.";

const TICKET: &str = "## The ticket\n\n";
const COMMENTS: &str = "## Comments since the ticket\n\nOldest first. Where a person's differs from the ticket or the plan, it counts.";
const RESULT: &str = "## The result of an earlier task\n\n";

/// How a task begins.
pub struct Opening {
    /// Added to the agent's prompt.
    pub postscript: Vec<String>,
    /// Of the message.
    pub sections: Vec<String>,
    pub images: Vec<ImageId>,
    pub source: Source,
}

impl Opening {
    pub fn new(
        job: &Job,
        texts: &TaskTexts,
        output_schema: Option<&Schema>,
        of_repository: Vec<String>,
    ) -> Result<Self, Failure> {
        let house_rules =
            [remembered(job, texts), of_repository, Vec::from_iter(output_schema.map(output))].concat();
        if job.task.session_id.is_some() {
            // A turn's message is what the person said, and nothing else.
            return Ok(Self {
                postscript: [vec![IN_A_CHAT.to_owned()], house_rules].concat(),
                sections: vec![texts.brief.description.clone()],
                images: Vec::new(),
                source: Source::Turn,
            });
        }
        let (mut postscript, mut sections) = (Vec::new(), Vec::new());
        match job.node.as_ref().map(|job| (job, &job.node().kind)) {
            Some((job, NodeKind::Agent(node))) => {
                let scope = templates::scope(job, texts)?;
                sections.push(templates::render("prompt_template", &node.prompt_template, &scope)?);
                sections.extend(texts.run_comments.iter().map(comment));
                let append = node.system_prompt_append.as_ref();
                postscript.extend(
                    append.map(|it| templates::render("system_prompt_append", it, &scope)).transpose()?,
                );
            }
            _ => sections = brief(&job.task.title, texts),
        }
        Ok(Self {
            postscript,
            sections: [sections, house_rules].concat(),
            images: Vec::new(),
            source: Source::Brief,
        })
    }

    /// For a later round of development: leaves out what the earlier `messages` have told, and the agent's own words.
    pub fn after(&mut self, messages: &[Arc<Message>]) {
        let has_ticket = |it: &&Arc<Message>| matches!(&***it, Message::User { content, source: Source::Brief, .. } if content.contains(TICKET));
        let latest_ticket = Vec::from_iter(messages.iter().rfind(has_ticket).cloned());
        let last_words = messages.iter().filter_map(|message| match &**message {
            Message::Assistant(reply) if reply.stop == Stop::End => {
                Some(format!("\n\n{}\n</untrusted>", reply.text()))
            }
            _ => None,
        });
        let last_words: Vec<String> = last_words.collect();
        let is_new = |section: &String| match section {
            _ if section.starts_with(TICKET) => !was_said(&latest_ticket, section),
            _ if section.starts_with(RESULT) && last_words.iter().any(|own| section.ends_with(own)) => false,
            _ => !was_said(messages, section),
        };
        // Those of comments may no longer be shown.
        let briefs =
            messages.iter().filter(|it| matches!(***it, Message::User { source: Source::Brief, .. }));
        self.images.retain(|image| !briefs.clone().any(|brief| brief.images().contains(image)));
        // The first says why the work has come back, which may be for the same reason again.
        let rest = self.sections.split_off(1);
        self.sections.extend(rest.into_iter().filter(is_new));
    }
}

fn brief(title: &str, texts: &TaskTexts) -> Vec<String> {
    let mut sections = Vec::new();
    // A stage's title repeats the ticket's, which nobody vouches for.
    let heading = if texts.run_brief.is_some() { "Your part of the work" } else { title };
    sections.push(format!("# {heading}\n\n{}", texts.brief.description).trim_end().to_owned());
    sections.extend(texts.brief.input.iter().map(|input| format!("## Input\n\n{input}")));

    if let Some(run) = &texts.run_brief {
        sections.extend(
            run.ticket.iter().map(|ticket| format!("{TICKET}{}", untrusted("ticket", &ticket_text(ticket)))),
        );
        if !run.acceptance_criteria.is_empty() {
            let list = format!("- {}", run.acceptance_criteria.join("\n- "));
            sections.push(format!("## Acceptance criteria\n\n{}", untrusted("ticket", &list)));
        }
    }
    for prior in &texts.results {
        let text = format!("{}\n\n{}", prior.title, prior.result);
        sections.push(format!("{RESULT}{}", untrusted("agent", &text)));
    }
    sections.extend((!texts.run_comments.is_empty()).then(|| COMMENTS.to_owned()));
    sections.extend(texts.run_comments.iter().map(comment));
    sections
}

/// Agents and runs wrote it, from whatever they read.
fn remembered(job: &Job, texts: &TaskTexts) -> Vec<String> {
    let note = |note: &Note| {
        let heading = match &note.name.shelf {
            Shelf::Repo(_) => "What an earlier run learned about this repository".to_owned(),
            _ => format!("Your {}", note.name.key),
        };
        let shown = abridge(&note.content, MAX_TOOL_OUTPUT_BYTES / 2);
        let is_own_and_cut = shown != note.content && !matches!(note.name.shelf, Shelf::Repo(_));
        let rest = if is_own_and_cut { "\n[`read_file` shows all of it.]" } else { "" };
        format!("## {heading}\n\n{}{rest}", untrusted("memory", &shown))
    };
    let needs_bearings = job
        .grants
        .as_ref()
        .is_some_and(|it| it.home.is_some() || it.agent.has_tool(&ToolName::Own(Tool::GetTask)));
    let bearings =
        format!("This task's id is {}. Today is {} (UTC).", job.task.id, job.task.updated_at.date_naive());
    texts
        .notes
        .iter()
        .map(note)
        .chain(Some(bearings).filter(|_| needs_bearings && job.task.session_id.is_none()))
        .collect()
}

fn output(schema: &Schema) -> String {
    format!(
        "## Output\n\nYour final message must be JSON that fits this schema, and nothing else:\n\n{}",
        schema.0
    )
}

fn ticket_text(ticket: &Ticket) -> String {
    let mut parts = vec![format!("#{}: {}", ticket.id, ticket.title)];
    parts.extend(ticket.url.iter().chain(&ticket.body).cloned());
    parts.extend((!ticket.labels.is_empty()).then(|| format!("Labels: {}", ticket.labels.join(", "))));
    parts.extend(ticket.comments.iter().map(|comment| format!("Comment: {comment}")));
    parts.join("\n\n")
}

pub fn comment(comment: &Comment) -> String {
    let body = if comment.author.kind == ActorKind::Agent {
        untrusted("agent", &comment.body)
    } else {
        comment.body.clone()
    };
    format!("A comment from {}:\n\n{body}", comment.author.name)
}
