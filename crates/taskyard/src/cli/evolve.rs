//! The commands for forks, goals and the harness bank.

use clap::{Args, Subcommand};
use domain::base::names::{Name, RepoName};
use domain::model::tenant::settings::ModelRef;
use uuid::Uuid;

#[derive(Args)]
pub struct Fork {
    pub id: Uuid,
    /// How many of the model's replies to keep; 0 starts again from the brief
    #[arg(long)]
    pub step: u32,
    /// [default: the original's]
    #[arg(long, value_name = "PROVIDER/MODEL")]
    pub model: Option<ModelRef>,
    /// What the agent is told first
    #[arg(long)]
    pub hint: Option<String>,
    /// The most that it may spend, in US dollars
    #[arg(long, value_name = "USD")]
    pub budget: Option<f64>,
}

#[derive(Args)]
pub struct Wish {
    /// What should become true of the repository
    pub goal: String,
    /// A registered repository on which loop runs are allowed
    #[arg(long, value_name = "OWNER/NAME")]
    pub repo: RepoName,
    /// What the reviewer must find met; may be repeated
    #[arg(long, value_name = "TEXT")]
    pub criterion: Vec<String>,
    /// The agent that develops [default: developer]
    #[arg(long)]
    pub agent: Option<Name>,
    /// The most that a run may spend, in US dollars
    #[arg(long, value_name = "USD")]
    pub budget: Option<f64>,
}

#[derive(Subcommand)]
pub enum GoalAction {
    /// List the goals (the default)
    List,
    /// Keep a goal, or replace the one of that id
    Set {
        id: Name,
        #[command(flatten)]
        wish: Wish,
        /// Make it due again after so many days [default: it is due once]
        #[arg(long, value_name = "DAYS")]
        every: Option<u16>,
        /// critical, high, medium or low
        #[arg(long, default_value = "medium")]
        priority: String,
    },
    /// Turn a goal into a run now, and follow it
    Run { id: Name },
    /// Delete a goal; a live run of it goes on
    Delete { id: Name },
}

#[derive(Subcommand)]
pub enum EvolveAction {
    /// Show whether it is stopped (the default)
    Status,
    /// Run a goal without keeping it, and follow it
    Once(Wish),
    /// Halt goals' runs and the bank's rounds at their next step; other work goes on
    Stop {
        #[arg(long, short = 'm')]
        reason: Option<String>,
    },
    /// Let them go on
    Release,
}

#[derive(Subcommand)]
pub enum CaseAction {
    /// List the cases (the default)
    List,
    /// Save a past run, or a task on a repository, as a case
    Save {
        id: Name,
        #[arg(long, value_name = "TASK")]
        from: Uuid,
        /// A command that must pass; may be repeated [default: the repository's `verify`]
        #[arg(long, value_name = "COMMAND")]
        check: Vec<String>,
        /// Keep it from the model that proposes edits
        #[arg(long)]
        held_out: bool,
    },
    /// Delete a case
    Delete { id: Name },
}

#[derive(Subcommand)]
pub enum BankAction {
    /// List the versions of an agent's harness, with their scores
    Show { agent: Name },
    /// Have edits proposed and tried on the agent's cases, and follow that
    Round {
        agent: Name,
        /// The most that all its trials may spend, in US dollars
        #[arg(long, value_name = "USD")]
        budget: Option<f64>,
        /// How many edits to try at most, from 1 to 3 [default: 2]
        #[arg(long)]
        candidates: Option<usize>,
    },
    /// Ask for the promotion of a version that has won
    Promote { agent: Name, version: u32 },
    /// Give the agent the harness that it had before
    Rollback { agent: Name },
}

#[derive(Args)]
#[command(group(clap::ArgGroup::new("cases").required(true).args(["repo", "swe_bench"])))]
pub struct Backtest {
    #[command(flatten)]
    pub checkout: super::Checkout,
    /// How many of its latest changes that came with tests to try; with --swe-bench, how many of the file's last instances
    #[arg(long, value_name = "N", required_unless_present = "swe_bench")]
    pub last: Option<usize>,
    /// SWE-bench's instances, as JSON Lines
    #[arg(long, value_name = "FILE")]
    pub swe_bench: Option<std::path::PathBuf>,
    /// A contestant that plans, develops and reviews; may be repeated [default: the agents as they are]
    #[arg(long, value_name = "PROVIDER/MODEL")]
    pub model: Vec<domain::model::tenant::settings::ModelRef>,
    /// A contestant that develops; may be repeated
    #[arg(long, value_name = "NAME")]
    pub executor: Vec<Name>,
    /// The most that all its runs may spend together, in US dollars
    #[arg(long, value_name = "USD")]
    pub budget: f64,
    /// Start without asking
    #[arg(long, short)]
    pub yes: bool,
}

#[derive(Subcommand)]
pub enum BacktestAction {
    /// List the backtests, newest first (the default)
    List,
    /// Follow one until it ends, and print its report
    Watch { id: Uuid },
    /// Print a contestant's changes, as the JSON Lines that SWE-bench's harness reads
    Predictions {
        id: Uuid,
        /// Needed if there are several
        #[arg(long, value_name = "NAME")]
        contestant: Option<String>,
    },
    /// Keep its cases for the bank
    Keep { id: Uuid },
}
