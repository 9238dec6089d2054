//! Installing squads, and dispatching from their catalogue.

use std::path::Path;

use anyhow::Result;
use domain::base::input::suggestion;
use domain::base::names::Name;
use domain::base::names::SecretName;
use domain::model::team::squad::Identity;
use domain::model::team::squad::{Bundle, SquadInput, SquadInputType, SquadWorkflow};
use formats::FileFault;
use formats::squad::Files;
use gateway::views::SessionView;
use gateway::views::{CatalogueEntry, SquadView, TaskView};
use reqwest::Method;
use serde_json::json;

use super::chat;
use super::watch::Watch;
use super::{run, schedules, workflows};
use crate::bundles;
use crate::cli::{Dispatch, SquadAction};
use crate::client::Client;
use crate::exit::{Exit, bad_input};
use crate::terminal::is_yes;
use crate::terminal::{Terminal, indented, joined, plain, table};

pub async fn run(
    client: impl Fn() -> Result<Client>,
    action: SquadAction,
    terminal: Terminal,
) -> Result<Exit> {
    match action {
        SquadAction::Validate { bundle } => return validate(&bundle, terminal),
        SquadAction::Install { bundle, plain } => return install(client, &bundle, plain, terminal).await,
        SquadAction::Onboard { name } => return onboard(&client()?, &name, terminal).await,
        SquadAction::List => {
            let list = client()?.list("/v1/squads", &Vec::new()).await?;
            let row = |it: &SquadView| {
                [plain(&it.name), plain(&it.version), joined(&it.agents), plain(&it.description)]
            };
            terminal.result(&list, || table(["NAME", "VERSION", "AGENTS", "DESCRIPTION"], &list.items, row));
        }
        SquadAction::Show { name } => {
            let squad = client()?.get::<SquadView>(&format!("/v1/squads/{name}")).await?;
            terminal.result(&squad, || {
                [describe(&squad), plain(&squad.page), plain(&squad.onboarding)].join("\n\n")
            });
        }
        SquadAction::Remove { name } => {
            client()?.delete(&format!("/v1/squads/{name}")).await?;
            terminal.result(&json!({"removed": name}), || format!("Removed {name}. Its agents' notes stay."));
        }
    }
    Ok(Exit::Done)
}

fn read(path: &Path) -> Result<Result<(Files, Bundle), Vec<FileFault>>> {
    let files = bundles::open(path).map_err(|fault| bad_input(format!("{}: {fault}", path.display())))?;
    Ok(files.and_then(|files| formats::squad::read(&files).map(|bundle| (files, bundle))))
}

fn listed(faults: &[FileFault]) -> String {
    faults.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
}

fn validate(path: &Path, terminal: Terminal) -> Result<Exit> {
    match read(path)? {
        Ok((_, Bundle { squad, .. })) => {
            let warnings: String =
                squad.warnings.iter().map(|warning| format!("\nWarning: {warning}")).collect();
            let report = json!({"name": squad.name, "version": squad.version, "faults": [], "warnings": squad.warnings});
            terminal.result(&report, || format!("{} {}: valid{warnings}", squad.name, squad.version));
            Ok(Exit::Done)
        }
        Err(faults) => {
            terminal.result(&json!({"faults": faults}), || listed(&faults));
            Ok(Exit::BadInput)
        }
    }
}

async fn install(
    client: impl Fn() -> Result<Client>,
    path: &Path,
    entries: Vec<(String, String)>,
    terminal: Terminal,
) -> Result<Exit> {
    let (files, Bundle { squad, .. }) =
        read(path)?.map_err(|faults| bad_input(format!("the bundle has faults:\n{}", listed(&faults))))?;
    let keys = || squad.secrets().map(|key| key.as_str());
    for (key, value) in &entries {
        if !keys().any(|known| known == key) {
            return Err(bad_input(format!(
                "--plain: the bundle names no entry `{key}`; {}",
                suggestion(key, keys())
            )));
        } else if value.trim().is_empty() {
            return Err(bad_input(format!("--plain: `{key}` has no value")));
        }
    }
    let client = client()?;
    let before = client.list::<SquadView>("/v1/squads", &Vec::new()).await?;
    client
        .post_bytes::<serde_json::Value>("/v1/squads", "application/gzip", formats::squad::pack(&files)?)
        .await?;
    for (key, value) in entries {
        client
            .tell(Method::PUT, &format!("/v1/secrets/{key}"), json!({"value": value, "plain": true}))
            .await?;
    }
    let installed = client.get::<SquadView>(&format!("/v1/squads/{}", squad.name)).await?;
    terminal.result(&installed, || format!("Installed {}", describe(&installed)));
    if before.items.iter().any(|it| it.name == squad.name) {
        return Ok(Exit::Done);
    }
    match terminal.ask("Set it up now, in a chat with its agent? [Y/n]").await {
        Some(answer) if answer.trim().is_empty() || is_yes(&answer) => {
            onboard(&client, &squad.name, terminal).await
        }
        _ => {
            terminal.say(&format!("To set it up in a chat: taskyard squads onboard {}", squad.name));
            Ok(Exit::Done)
        }
    }
}

async fn onboard(client: &Client, squad: &Name, terminal: Terminal) -> Result<Exit> {
    let session = client.post::<SessionView>(&format!("/v1/squads/{squad}/onboarding"), json!({})).await?;
    chat::resume(client, session.id, terminal).await
}

fn describe(squad: &SquadView) -> String {
    let mut parts = vec![format!(
        "{} {}, with the agents {}.",
        plain(&squad.name),
        plain(&squad.version),
        joined(&squad.agents)
    )];
    parts.extend(squad.workflows.iter().map(|workflow| entry(workflow, &[])));
    parts.extend(Some(&squad.schedules[..]).filter(|all| !all.is_empty()).map(schedules::listed));
    for key in &squad.missing_secrets {
        let label =
            &squad.required_secrets.iter().find(|it| it.key == *key).map(|it| format!(" ({})", it.label));
        parts.push(format!(
            "Not set: {key}{}. Use `taskyard secrets set {key}`, with --plain if its agents must read it.",
            label.as_deref().unwrap_or_default()
        ));
    }
    parts.extend(squad.missing_identities.iter().map(|Identity { site, reason }| {
 format!("No identity at {site} ({}). Register a repository there with its token, or store a secret for that host.", plain(reason))
}));
    parts.extend(squad.warnings.iter().map(|warning| format!("Warning: {warning}")));
    parts.join("\n")
}

fn entry(workflow: &SquadWorkflow, missing_secrets: &[SecretName]) -> String {
    let input = |(name, input): (&String, &SquadInput)| {
        let is_needed = input.required && input.default.is_none();
        let notes = [
            plain(&input.r#type),
            joined(input.r#enum.iter().flatten()),
            if is_needed { "required" } else { "optional" }.to_owned(),
        ];
        let notes: Vec<String> = notes.into_iter().filter(|note| !note.is_empty()).collect();
        format!("Input {name} ({}): {}\n", notes.join("; "), plain(&input.description))
    };
    let inputs: String = workflow.inputs.iter().map(input).collect();
    let held = Some(joined(missing_secrets))
        .filter(|keys| !keys.is_empty())
        .map(|keys| format!("\nHeld until these are set: {keys}"));
    let details = format!("{inputs}Outcome: {}{}", plain(&workflow.outcome), held.unwrap_or_default());
    format!("{}: {}\n{}", plain(&workflow.id), plain(&workflow.summary), indented(&details))
}

pub async fn catalogue(client: &Client, terminal: Terminal) -> Result<()> {
    let list = client.list::<CatalogueEntry>("/v1/catalogue", &Vec::new()).await?;
    terminal.result(&list, || match &list.items[..] {
        [] => "None. Try `taskyard squads install github-triage`.".to_owned(),
        all => all
            .iter()
            .map(|it| format!("{}/{}\n", plain(&it.squad), entry(&it.workflow, &it.missing_secrets)))
            .collect(),
    });
    Ok(())
}

pub async fn dispatch(client: &Client, order: Dispatch, terminal: Terminal) -> Result<Exit> {
    let (list, wanted) =
        (client.list::<CatalogueEntry>("/v1/catalogue", &Vec::new()).await?, &order.workflow);
    let whole_id = |it: &CatalogueEntry| format!("{}/{}", it.squad, it.workflow.id);
    let found: Vec<&CatalogueEntry> =
        list.items.iter().filter(|it| it.workflow.id == *wanted || whole_id(it) == *wanted).collect();
    let CatalogueEntry { squad, workflow, .. } = match found[..] {
        [only] => only,
        [] => {
            let nearest = suggestion(wanted, list.items.iter().map(|it| it.workflow.id.as_str()));
            return Err(bad_input(format!("the catalogue has no `{wanted}`; {nearest}")));
        }
        [one, other, ..] => {
            return Err(bad_input(format!("say which: {} or {}", whole_id(one), whole_id(other))));
        }
    };
    let inputs = workflows::typed(order.input, |name, value| {
        use SquadInputType::{Boolean, Integer, Number, Object};
        workflow.inputs.get(name).is_some_and(|input| {
            matches!(input.r#type, Some(Integer | Number | Boolean | Object))
                || input.r#enum.iter().flatten().any(|it| it == value)
        })
    })?;
    let path = format!("/v1/squads/{squad}/workflows/{}/dispatch", workflow.id);
    let task = client.post::<TaskView>(&path, json!({"inputs": inputs, "budget_usd": run::budget(order.budget)?, "notify_channel": order.notify})).await?;
    if order.detach {
        terminal.result(&task, || plain(&task.id));
        return Ok(Exit::Done);
    }
    Watch { client, terminal, passes_gates: false }.follow_new(task.id).await
}
