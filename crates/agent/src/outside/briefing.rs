//! The one text that an outside agent is given. It keeps nothing between starts, so this also says what was done.

use std::sync::Arc;

use domain::base::input::{abridge, untrusted};
use domain::base::status::ApprovalStatus;
use domain::model::agent::executor::Request;
use domain::model::agent::transcript::{Message, Source};
use domain::model::task::Task;

const MAX_STEP_BYTES: usize = 1 << 10;
const MAX_HISTORY_BYTES: usize = 32 << 10;
const AGAIN: &str = "## Your work so far\n\nYou were stopped and have been started again. The files are as these steps left them. \
    Look before you repeat one whose outcome is unknown.";

pub fn brief(transcript: &[Arc<Message>], task: &Task) -> String {
    let (mut prompt, mut sections, mut steps, mut remarks) = ("", Vec::new(), Vec::new(), Vec::new());
    let mut notices = Vec::new();
    for message in transcript {
        match &**message {
            Message::System { content } => prompt = content,
            Message::User { content, source: Source::Brief | Source::Turn, .. } => {
                // A new round has limits of its own.
                notices.clear();
                sections.push(content.clone());
            }
            Message::User { content, source: Source::Notice, .. } => notices.push(content.clone()),
            Message::User { content, .. } => remarks.push(content.clone()),
            Message::Assistant(reply) => {
                steps.extend(
                    Some(reply.text())
                        .filter(|text| !text.is_empty())
                        .map(|text| format!("You said: {text}")),
                );
                steps.extend(
                    reply.calls().map(|call| format!("You called {} with {}", call.name, call.arguments)),
                );
            }
            Message::Tool(result) => steps.push(format!("Result: {}", result.content)),
            Message::Summary(_) => {}
        }
    }
    let images: usize = transcript.iter().map(|message| message.images().len()).sum();
    notices.extend((images > 0).then(|| {
        format!("This work came with images, {images} in all, which you cannot be shown. If they matter, say that you could not see them.")
    }));
    if !steps.is_empty() {
        let history = steps.iter().map(|step| abridge(step, MAX_STEP_BYTES)).collect::<Vec<_>>().join("\n");
        sections.push(format!("{AGAIN}\n\n{}", untrusted("tool", &abridge(&history, MAX_HISTORY_BYTES))));
    }
    [vec![prompt.to_owned()], sections, remarks, notices, decision(task).into_iter().collect()]
        .concat()
        .join("\n\n")
        + "\n"
}

fn decision(task: &Task) -> Option<String> {
    let (Request::Call { title, input, .. }, permit) = task.progress.outside.as_ref()?.asked.as_ref()? else {
        return None;
    };
    let verdict = match permit.status {
        ApprovalStatus::Approved => {
            "A person approved it. Whatever its result says above, it has not run yet: make exactly that call again."
        }
        ApprovalStatus::Pending | ApprovalStatus::Cancelled => "It has not run.",
        _ => "It was not approved, and has not run. Do without it.",
    };
    let remark = permit.comment.as_ref().map(|comment| format!(" They said: {comment}")).unwrap_or_default();
    Some(format!(
        "## What you asked permission for\n\n{}\n\n{verdict}{remark}",
        untrusted("tool", &format!("{title}\n{input}"))
    ))
}
