//! What an agent is told about its checkout: the repository's commands, its network, and what git does there.

use domain::base::input::untrusted;
use domain::model::agent::tool::{Tool, ToolName};
use domain::model::run::Stage;
use domain::model::run::verify::VerifyEntry;
use serde_json::json;
use workspace::Workspace;

use crate::{Halt, Link, baseline};

const GIT: &str = "The checkout has a git folder of its own, which you may use freely. The server takes only the files, \
    and makes the commit and the push itself. What `setup` and the checks make is left out.";

const COPY: &str = "Your commands run in a prepared copy of the checkout, which is thrown away. Nothing that you change there is kept, \
    and they have no network.";
const SCREENSHOTS: &str = "To show a screenshot that `browser` took to the people who read your final message, give it a line \
    `Screenshot: ID caption` there, with its whole id. The agent that reviews sees neither.";

const SEALED: &str = "The developer's commands have no network. Leave manifests, lock files and build files as they \
    are, or `setup` will have none either.";

const TEMPLATE: &str = "Its pull requests follow this template. Write your final message under its headings, and tick \
    only the boxes that are true.";
const SHOWN_SUBJECTS: usize = 10;

pub async fn section(link: &Link<'_>, workspace: &Workspace<'_>) -> Result<Option<String>, Halt> {
    let Ok(environment) = workspace.environment() else { return Ok(None) };
    let (repo, stage) = (&environment.repo, link.job.task.progress.stage);
    let block = |lines: &[String]| {
        lines.iter().map(|line| format!("\n    {}", line.replace('\n', "\n    "))).collect::<String>()
    };
    let mut parts = vec!["## The repository's commands".to_owned()];
    if !repo.setup.is_empty() {
        parts.push(format!("These `setup` lines have prepared the checkout. What they activated or exported is not active in your commands:\n{}", block(&repo.setup)));
    }
    parts.push(format!(
        "A change must pass these `verify` lines, from the root of a clean checkout:\n{}",
        block(&Vec::from_iter(repo.verify.iter().map(with_its_paths)))
    ));

    parts.extend(repo.image.as_ref().map(|image| format!("Commands run in the image {image}.")));
    if !repo.services.is_empty() {
        let names = Vec::from_iter(repo.services.keys().map(ToString::to_string)).join(", ");
        parts.push(format!(
            "These services run on localhost, and start empty for `verify`: {names}. Each logs to ~/outputs/service-NAME.log."
        ));
    }
    if !environment.pinned.not_honoured.is_empty() {
        let lacking = untrusted("file", &environment.pinned.not_honoured.join(", "));
        parts.push(format!("This much of `devcontainer.json` has no effect here:\n{lacking}"));
    }

    if matches!(stage, Some(Stage::Plan | Stage::Develop | Stage::Subtask)) {
        let registries = repo.registries.iter().map(|registry| registry.url.to_string());
        let hosts =
            Vec::from_iter(repo.allowed_domains.iter().map(ToString::to_string).chain(registries)).join(", ");
        parts.push(match hosts.is_empty() {
            false if link.job.task.workspace.sealed_at.is_some() => SEALED.to_owned(),
            true => "The developer's commands have no network.".to_owned(),
            false => format!(
                "The developer's commands can reach {hosts} and no other host. A new dependency is added with the \
                 package manager, so that the lock file changes with the manifest."
            ),
        });
    }
    let has = |tool| link.grants().is_ok_and(|grants| grants.agent.has_tool(&ToolName::Own(tool)));
    match stage {
        Some(Stage::Develop | Stage::Subtask) => {
            parts.push(GIT.to_owned());
            parts.extend((has(Tool::Browser) && link.job.executor.is_none()).then(|| SCREENSHOTS.to_owned()));
        }
        Some(Stage::Plan | Stage::Review) if has(Tool::RunCommand) => parts.push(COPY.to_owned()),
        _ => {}
    }
    if let Some(base) = link.runs_base().filter(|_| stage == Some(Stage::Develop)) {
        let subjects = workspace.mirror()?.subjects(base, SHOWN_SUBJECTS).await?.join("\n");
        parts.push(format!(
            "The latest subjects in its log:\n{}",
            untrusted("git", &link.redact(&subjects).await?)
        ));
        if repo.forge.is_some()
            && let Some(template) = workspace.mirror()?.pull_request_template(base).await?
        {
            parts.push(format!("{TEMPLATE}\n{}", untrusted("file", &link.redact(&template).await?)));
        }
    }
    if let Some(base) = link.runs_base().or(workspace.files().base.as_ref()).filter(|_| stage.is_some()) {
        let known = baseline::recall(
            workspace.mirror()?,
            (environment, &repo.verify_commands(), link.job.task.workspace.sealed_at.is_some()),
            base,
        )
        .await?
        .unwrap_or_default();
        parts.extend(known.checks.iter().find(|check| !check.passed).map(|red| {
            format!(
                "`{}` fails on the base commit, before any change:\n{}",
                red.command,
                untrusted("command", &red.output)
            )
        }));
    }
    Ok(Some(parts.join("\n\n")))
}

fn with_its_paths(entry: &VerifyEntry) -> String {
    let paths = entry
        .paths()
        .map(|paths| format!("  # for changes to {}, or to a path that no line names", json!(paths)));
    format!("{}{}", entry.command(), paths.unwrap_or_default())
}
