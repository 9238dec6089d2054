//! Writes a file for `apply` from a template.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use domain::base::input::check_text;
use domain::base::limits::MAX_NAME_BYTES;
use serde_json::json;

use super::run;
use crate::cli::{Init, Template};
use crate::exit::bad_input;
use crate::terminal::Terminal;

const COORDINATOR: &str = include_str!("../../../../config/coordinator.yaml");

pub fn run(Init { template, name, budget, output }: Init, terminal: Terminal) -> Result<()> {
    let folder = || Some(std::env::current_dir().ok()?.file_name()?.to_string_lossy().into_owned());
    let name = name.or_else(folder).unwrap_or_default();
    check_text("--name", &name, MAX_NAME_BYTES).map_err(bad_input)?;
    run::budget(Some(budget))?;
    let team = match template {
        Template::Solo => include_str!("../../../../config/templates/solo.yaml"),
        Template::Startup => include_str!("../../../../config/templates/startup.yaml"),
        Template::DevShop => include_str!("../../../../config/templates/dev-shop.yaml"),
        Template::Agency => include_str!("../../../../config/templates/agency.yaml"),
        Template::ResearchLab => include_str!("../../../../config/templates/research-lab.yaml"),
        Template::DataTeam => include_str!("../../../../config/templates/data-team.yaml"),
        Template::Company => include_str!("../../../../config/templates/company.yaml"),
    };
    // A template ends inside its `agents`. JSON's quoting is YAML's too, so the name stays text.
    let coordinator = COORDINATOR.split_once("\nagents:\n").map_or("", |(_, entry)| entry);
    let file = [team, coordinator]
        .concat()
        .replace("total_monthly: 100", &format!("total_monthly: {budget}"))
        .replace("You work for a team.", &json!(format!("You work for {}.", name.trim())).to_string());
    if output == Path::new("-") {
        terminal.document(&json!({"source": file}), file.as_bytes());
        return Ok(());
    }
    let shown = output.display();
    std::fs::File::create_new(&output)
        .and_then(|mut new| new.write_all(file.as_bytes()))
        .map_err(|fault| bad_input(format!("{shown}: {fault}")))?;
    terminal.result(&json!({"file": shown.to_string()}), || {
        format!("Wrote {shown}. Read it, and then:\n    taskyard apply -f {shown}\n    taskyard chat --agent coordinator")
    });
    Ok(())
}
