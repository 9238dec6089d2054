//! Finds the latest changes of the default branch that came with tests, and the ticket of each. No model is asked.

use agent::{Equipment, Halt, Link};
use domain::base::input::{abridge, head};
use domain::base::limits::{MAX_COMMENT_BYTES, MAX_TITLE_BYTES};
use domain::model::evolve::backtest::{Found, PastTicket, TicketFrom};
use domain::model::evolve::bank::{Case, Part};
use domain::model::run::triage::Handling;
use forge::Forge;
use proof::{Content, Edit};
use workspace::{Mirror, PastChange};

use crate::internal;

/// For each that is wanted.
const MOST_READ: usize = 40;
const ID_DIGITS: usize = 12;

pub async fn run(link: &mut Link<'_>, equipment: &Equipment) -> Result<(), Halt> {
    let (task, repo, workspaces) = (&link.job.task, link.repo()?, &equipment.workspaces);
    let (Some(&Part::Search { last }), Some(name)) = (task.progress.part.as_deref(), &task.workspace.repo)
    else {
        return Err(internal("there is nothing to look for"));
    };
    workspaces.check_can_seal()?;
    let (mirror, check) = (workspaces.mirror(task.tenant_id, name), repo.verify_commands());
    let tip =
        mirror.fetch(&link.origin(workspaces)?, repo.default_branch.as_deref(), &task.id.to_string()).await?;
    let forge = match repo.forge {
        Some(_) => Some(equipment.forges.forge(link.connection().await?)?),
        None => None,
    };
    let mut found = Found::default();
    for change in mirror.past_changes(&tip, last * MOST_READ).await? {
        if found.tickets.len() == last || link.stop.is_cancelled() {
            break;
        } else if !has_code_and_tests(&mirror, &change, &check).await? {
            found.passed_over += 1;
            continue;
        }
        let (ticket_from, text) = ticket_of(&mirror.messages_of(&change).await?, forge.as_ref()).await?;
        let case = Case {
            agent: Handling::default().developer(),
            brief: abridge(link.redact(&text).await?.trim(), MAX_COMMENT_BYTES / 2),
            repo: name.clone(),
            commit: change.parent.parse().map_err(|_| internal("a commit's id is no ref"))?,
            check: check.clone(),
            real_change: Some(change.commit.clone()),
            protected_paths: None,
            held_out: false,
            from_task: None,
        };
        let title = head(case.brief.lines().next().unwrap_or_default().trim(), MAX_TITLE_BYTES).to_owned();
        match title.is_empty() {
            true => found.passed_over += 1,
            false => found.tickets.push(PastTicket {
                id: head(&change.commit, ID_DIGITS).to_owned(),
                title,
                ticket_from,
                case,
                image: None,
            }),
        }
    }
    if link.stop.is_cancelled() {
        return Err(internal("the search was cut off"));
    }
    found.tickets.reverse();
    link.finish(format!("Found {} changes that came with tests.", found.tickets.len()), found).await
}

async fn has_code_and_tests(mirror: &Mirror, change: &PastChange, check: &[String]) -> Result<bool, Halt> {
    let files = mirror.variants(&change.parent, &change.commit).await?.files;
    let split = proof::split(&files, check);
    // Rust has its tests in the files of its code.
    let is_of_tests = |edit: &Edit| {
        let (Edit::Undo(file) | Edit::Write(file, _)) = edit;
        files[*file].new != Content::Absent
            && (proof::is_test(&files[*file].path) || files[*file].path.ends_with(".rs"))
    };
    // Nobody could guess the name of a new file that holds its own tests.
    Ok(!split.hunks.is_empty()
        && split.stranded_tests.is_empty()
        && split.to_old_tests.iter().any(is_of_tests))
}

async fn ticket_of(messages: &[String], forge: Option<&Forge<'_>>) -> Result<(TicketFrom, String), Halt> {
    let linked = match forge {
        Some(forge) => forge.linked_issue(&messages.join("\n")).await,
        None => Ok(None),
    };
    // A token need not be allowed to read issues.
    if let Some(issue) = if matches!(linked, Err(forge::Error::Refused { .. })) { None } else { linked? } {
        return Ok((TicketFrom::Issue, format!("{}\n\n{}", issue.title, issue.body.unwrap_or_default())));
    }
    // The first line of a merge names only branches.
    let (own, brought) =
        messages.split_first().map_or(("", messages), |(own, brought)| (own.as_str(), brought));
    let own = if !brought.is_empty() && own.starts_with("Merge ") {
        own.split_once('\n').unwrap_or_default().1.trim()
    } else {
        own
    };
    let others = brought.iter().map(String::as_str).filter(|message| *message != own);
    Ok((TicketFrom::Message, Vec::from_iter([own].into_iter().chain(others)).join("\n\n")))
}
