//! The commands for squads, schedules, memory and templates.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use domain::base::names::{Name, ScheduleName};
use uuid::Uuid;

use super::conversation::pair;

#[derive(Subcommand)]
pub enum SquadAction {
    /// List the installed squads (the default)
    List,
    /// Check a bundle, without a server
    Validate {
        /// A folder or a .tar.gz
        bundle: PathBuf,
    },
    /// Install a bundle, or upgrade the squad of its name
    #[command(alias = "upgrade")]
    Install {
        /// A folder, a .tar.gz, or one that comes with Taskyard: `github-triage` or `dependency-updates`
        bundle: PathBuf,
        /// Set one of its vault entries as plain text that its agents may read; may be repeated
        #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
        plain: Vec<(String, String)>,
    },
    /// Have its agent take you through its set-up, as a first `install` on a terminal does
    Onboard { name: Name },
    /// Show a squad, with its page and its set-up steps
    Show { name: Name },
    /// Remove a squad with its agents and schedules; their notes stay
    Remove { name: Name },
}

#[derive(Args)]
pub struct Dispatch {
    /// Its id in the catalogue, or SQUAD/ID if two squads have it
    pub workflow: String,
    /// May be repeated
    #[arg(long, short, value_name = "NAME=VALUE", value_parser = pair)]
    pub input: Vec<(String, String)>,
    /// The most that it may spend, in US dollars
    #[arg(long, value_name = "USD")]
    pub budget: Option<f64>,
    /// A webhook to tell when it ends or needs a person
    #[arg(long, value_name = "WEBHOOK")]
    pub notify: Option<Name>,
    /// Print the task and leave it to run
    #[arg(long, short)]
    pub detach: bool,
}

#[derive(Subcommand)]
pub enum ScheduleAction {
    /// List them (the default)
    List,
    /// File a schedule's task now, and follow it
    Run { id: ScheduleName },
    /// Stop a schedule from firing
    Pause { id: ScheduleName },
    /// Let it fire again
    Resume { id: ScheduleName },
    /// Delete one that an agent made for itself
    Delete { id: ScheduleName },
}

#[derive(Subcommand)]
pub enum MemoryAction {
    /// List a shelf's notes (the default)
    List,
    /// Find the notes that have any of the words
    Search {
        #[arg(required = true)]
        words: Vec<String>,
    },
    /// Print a note
    Show { key: String },
    /// Save a note as its next version
    Set {
        key: String,
        /// [default: standard input]
        content: Option<String>,
    },
    /// Print a shared entry's versions, newest first
    History { key: String },
    /// Delete a note with its versions
    Delete { key: String },
    /// Bring back the notes that a consolidation merged or archived
    Undo { task: Uuid },
}

#[derive(Args)]
pub struct Init {
    #[arg(long, value_enum, default_value = "solo")]
    pub template: Template,
    /// Of the team, as its agents are told [default: this folder's]
    #[arg(long)]
    pub name: Option<String>,
    /// The most that the team may spend in a month, in US dollars
    #[arg(long, value_name = "USD", default_value = "100")]
    pub budget: f64,
    /// A new file, or - for standard output
    #[arg(long, short, value_name = "FILE", default_value = "team.yaml")]
    pub output: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Template {
    /// A coordinator and one generalist
    Solo,
    /// A coordinator with an engineer, a researcher and a writer
    Startup,
    /// A coordinator, a lead, two developers and a tester, who earn their autonomy
    DevShop,
    /// A strategist, a copywriter and an editor, for clients' work that is checked before it leaves
    Agency,
    /// An investigator, a literature reviewer, an experimenter and a sceptic
    ResearchLab,
    /// An analyst, an auditor, and a data engineer whose changes need approval
    DataTeam,
    /// Heads of product, engineering and support, each with staff beneath them
    Company,
}
