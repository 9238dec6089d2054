//! What a loop run leaves for later runs on its repository. No model is asked for it.

use crate::model::run::account::{LESSON, after_mark};
use serde::Deserialize;

use crate::base::failure::FailureCode;
use crate::base::input::{abridge, head};
use crate::base::limits::{MAX_EXCERPT_BYTES, MAX_LESSONS};
use crate::base::status::Status;
use crate::features::memory;
use crate::model::agent::memory::{NewNote, NoteName, Shelf};
use crate::model::run::Stage;
use crate::model::run::verification::{Review, Verification};
use crate::model::task::Task;
use crate::state::draft::{Draft, Ruled};

const MAX_LINE_BYTES: usize = 400;
const MAX_FILES: usize = 10;

pub fn leave(draft: &mut Draft, task: &Task) -> Ruled {
    let was_judged = task.status == Status::Completed
        || task.error.as_ref().is_some_and(|error| error.code == FailureCode::VerificationFailed);
    let Some(run) = task.run.as_deref().filter(|run| was_judged && run.trial.is_none()) else {
        return Ok(());
    };
    let mut lines = vec![format!("The run for “{}” {}.", task.title, task.status)];
    if let Some(proof) = run.work.verification.as_ref().filter(|proof| proof.passed) {
        let files: Vec<&str> =
            proof.changes.files.iter().take(MAX_FILES).map(|file| file.path.as_str()).collect();
        lines.push(format!("It changed {}.", files.join(", ")));
    }
    for stage in draft.tenant_state.children(task.id).filter_map(|id| draft.task(id).ok()) {
        for line in learned_in(&stage) {
            let line =
                head(&line.split_whitespace().collect::<Vec<_>>().join(" "), MAX_LINE_BYTES).to_owned();
            lines.extend((!lines.contains(&line)).then_some(line));
        }
    }

    let shelf = Shelf::Repo(run.repo.clone());
    // Ids sort by age.
    let earlier: Vec<NoteName> = draft.tenant_state.notes_on(&shelf).cloned().collect();
    earlier.iter().rev().skip(MAX_LESSONS - 1).try_for_each(|name| memory::delete(draft, name, None))?;
    let (name, content) =
        (NoteName { shelf, key: task.id.to_string() }, abridge(&lines.join("\n"), MAX_EXCERPT_BYTES));
    memory::save(draft, &NewNote { name, content, if_version: None }).map(drop)
}

fn learned_in(stage: &Task) -> Vec<String> {
    let output = stage.output_or_null();
    match stage.progress.stage {
        Some(Stage::Develop | Stage::Subtask) => {
            let lines = stage.result.iter().flat_map(|result| result.lines());
            lines.filter_map(|line| Some(format!("{LESSON} {}", after_mark(line, LESSON)?))).collect()
        }
        Some(Stage::Verify) => {
            let red = Verification::deserialize(output)
                .into_iter()
                .flat_map(|proof| proof.checks)
                .filter(|check| !check.passed);
            red.map(|check| format!("The check `{}` failed on the way: {}", check.command, check.output))
                .collect()
        }
        Some(Stage::Review) => {
            let objection = Review::deserialize(output).ok().and_then(|review| review.objection(&[]));
            objection.map(|objection| format!("A review was refused: {objection}")).into_iter().collect()
        }
        _ => Vec::new(),
    }
}
