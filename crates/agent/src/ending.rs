//! Whether a turn ends the task.

use domain::base::failure::{Failure, FailureCode};
use domain::base::ids::TaskId;
use domain::base::input::check_storable;
use domain::base::schema::Schema;
use domain::model::agent::transcript::Stop;
use domain::model::run::account::{SCREENSHOT, after_mark};
use domain::protocol::report::Outcome;
use serde_json::Value;
use tokio::task::block_in_place;

use crate::tools::{self, LastWord};
use crate::transcript::{Transcript, Turn};

pub const MISNAMED_SCREENSHOT: &str = "A `Screenshot:` line names no image that you have seen. Give your final message again, with each id whole.";

pub enum Ending {
    NotYet,
    Done(Outcome),
    Failed(Failure),
    /// The model is told `advice`. If it keeps needing to be, the task fails with `failure`.
    Mendable {
        advice: String,
        failure: Failure,
    },
}

/// What a task must end with.
pub enum Wanted<'a> {
    Text,
    Json(&'a Schema),
    Review,
    /// Text, which may list subtasks.
    Plan,
}

/// For a turn all of whose calls have results.
pub fn judge(turn: &Turn<'_>, task: TaskId, wanted: Wanted<'_>) -> Ending {
    let (stop, result) = match turn.successful_calls().find_map(|call| tools::last_word(call, task)) {
        Some(LastWord::Review(review)) => {
            return Ending::Done(Outcome {
                result: review.findings.clone(),
                output: serde_json::to_value(review).ok(),
            });
        }
        Some(LastWord::GivingUp(reason)) => return Ending::Failed(Failure::new(FailureCode::GaveUp, reason)),
        Some(LastWord::Result(result)) => (Stop::End, result),
        None => (turn.reply.stop, turn.reply.text()),
    };
    let mendable = |code, fault: &str, remedy: &str| Ending::Mendable {
        advice: format!("Your reply {fault}. {remedy}"),
        failure: Failure::new(code, format!("the model's reply {fault}")),
    };
    match (stop, wanted) {
        (Stop::ToolUse, _) => Ending::NotYet,
        (Stop::Refusal, _) => {
            Ending::Failed(Failure::new(FailureCode::ContentFilter, "the model refused to answer"))
        }
        (Stop::Length, _) => mendable(
            FailureCode::OutputLimit,
            "was cut off at `max_tokens`",
            "None of its tool calls ran. Give it again whole but shorter, or do the work in smaller steps.",
        ),
        (Stop::End, Wanted::Text) => Ending::Done(Outcome { result, output: None }),
        (Stop::End, Wanted::Plan) => match domain::model::run::plan::subtasks(&result) {
            Ok(_) => Ending::Done(Outcome { result, output: None }),
            Err(fault) => {
                let fault = format!("has a `subtasks` block that cannot be used: {fault}");
                mendable(FailureCode::Validation, &fault, "Give the whole plan again.")
            }
        },
        (Stop::End, Wanted::Review) => {
            mendable(FailureCode::Validation, "gave no verdict", "End by calling `submit_review`.")
        }
        (Stop::End, Wanted::Json(schema)) => match checked_json(&result, schema) {
            Ok(output) => Ending::Done(Outcome { result, output: Some(output) }),
            Err(fault) => {
                let fault = format!("does not fit the output schema: {fault}");
                mendable(FailureCode::Validation, &fault, "Answer again with only the JSON.")
            }
        },
    }
}

/// It is pointed out once, since the work is worth more than its picture.
pub fn misnames_a_screenshot(outcome: &Outcome, transcript: &Transcript) -> bool {
    let seen = Vec::from_iter(transcript.0.iter().flat_map(|message| message.images()));
    let mut named = outcome.result.lines().filter_map(|line| after_mark(line, SCREENSHOT));
    !seen.is_empty()
        && transcript.corrections() == 0
        && named.any(|line| !seen.iter().any(|id| line.contains(id.as_str())))
}

fn checked_json(text: &str, schema: &Schema) -> Result<Value, String> {
    // Models put JSON in a code block, however they are asked.
    let fenced = text.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    let json = fenced.map_or(text, |fenced| fenced.trim_start_matches("json"));
    let value = serde_json::from_str(json).map_err(|fault| format!("it is not JSON ({fault})"))?;
    check_storable(&value).map_err(|refusal| refusal.to_string())?;
    block_in_place(|| schema.validate(&value))?;
    Ok(value)
}
