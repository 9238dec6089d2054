//! What follows when a commit does not hold on the default branch as that now is.

use super::{pulls, stages, subtasks, update_run};
use crate::base::ids::TaskId;
use crate::base::input::untrusted;
use crate::model::run::Stage;
use crate::model::run::landing::Clash;
use crate::state::draft::{Draft, Ruled};

/// The stage has brought the run's files to the two merged, and made the tip their base.
pub fn clashed(draft: &mut Draft, id: TaskId, stage: Stage, clash: &Clash) -> Ruled {
    let Clash { tip, conflicts, failed } = clash;
    update_run(draft, id, |run| {
        // What was never pushed simply gets the new base as its parent.
        if !run.work.parents.is_empty() {
            run.work.parents.truncate(1);
            run.work.parents.push(tip.clone());
        }
        run.work.is_accepted = false;
    })?;
    let fault = match failed {
        Some(check) => format!("The check `{}` fails on the two merged.", check.command),
        None => format!("The two conflict. {}", subtasks::how_to_resolve(conflicts)),
    };
    let reason =
        format!("The default branch has moved on to {tip}, and is now merged into the workspace. {fault}");
    let output = failed.as_ref().map(|check| check.output.as_str());
    if stage == Stage::Publish {
        return stages::send_back(draft, id, &reason, output.map(|output| ("command", output)));
    }
    pulls::repair(draft, id, &reason)?;
    let said = output.map(|output| untrusted("command", output)).unwrap_or_default();
    stages::rework(draft, id, format!("{reason}\n{said}"))
}
