//! Writes the messages that an agent is given: the first one, and people's comments.

use domain::host::Dossier;
use domain::input::untrusted;
use domain::run::Ticket;
use domain::schema::Schema;
use domain::task::Comment;
use workspace::Instruction;

pub fn brief(
    title: &str,
    dossier: &Dossier,
    output_schema: Option<&Schema>,
    instructions: &[Instruction],
) -> String {
    let mut sections = Vec::new();
    // A stage's title repeats the ticket's, which nobody vouches for.
    let heading = if dossier.run_brief.is_some() { "Your part of the work" } else { title };
    sections.push(format!("# {heading}\n\n{}", dossier.brief.description).trim_end().to_owned());
    sections.extend(dossier.brief.input.iter().map(|input| format!("## Input\n\n{input}")));

    if let Some(run) = &dossier.run_brief {
        sections.extend(
            run.ticket
                .iter()
                .map(|ticket| format!("## The ticket\n\n{}", untrusted("ticket", &ticket_text(ticket)))),
        );
        if !run.acceptance_criteria.is_empty() {
            let list = format!("- {}", run.acceptance_criteria.join("\n- "));
            sections.push(format!("## Acceptance criteria\n\n{}", untrusted("ticket", &list)));
        }
    }
    sections.extend(dossier.run_comments.iter().map(comment));
    for prior in &dossier.results {
        let text = format!("{}\n\n{}", prior.title, prior.result);
        sections.push(format!("## The result of an earlier task\n\n{}", untrusted("agent", &text)));
    }
    for Instruction { path, text } in instructions {
        sections.push(format!("## The repository's instructions, from {path}\n\n{text}"));
    }
    sections.extend(output_schema.map(|schema| {
        format!(
            "## Output\n\nYour final message must be JSON that fits this schema, and nothing else:\n\n{}",
            schema.0
        )
    }));
    sections.join("\n\n")
}

fn ticket_text(ticket: &Ticket) -> String {
    let mut parts = vec![format!("#{}: {}", ticket.id, ticket.title)];
    parts.extend(ticket.url.iter().chain(&ticket.body).cloned());
    parts.extend((!ticket.labels.is_empty()).then(|| format!("Labels: {}", ticket.labels.join(", "))));
    parts.extend(ticket.comments.iter().map(|comment| format!("Comment: {comment}")));
    parts.join("\n\n")
}

pub fn comment(comment: &Comment) -> String {
    format!("A comment from {}:\n\n{}", comment.author.name, comment.body)
}
