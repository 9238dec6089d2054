//! A module for each of the CLI's commands.

mod access;
mod apply;
mod approvals;
mod backtest;
mod backup;
mod bank;
mod chat;
pub mod dashboard;
mod doctor;
mod events;
mod evolve;
mod executors;
mod first_contact;
mod forks;
mod images;
mod init;
mod local_repo;
mod memory;
mod money;
mod proof;
mod questions;
mod repo_check;
mod repos;
mod run;
mod schedules;
mod serve;
mod sessions;
mod sources;
mod squads;
mod stop;
mod story;
mod tasks;
mod tenants;
pub mod watch;
mod worker;
mod workflows;

use anyhow::Result;
use clap::CommandFactory;
use serde_json::json;

use crate::cli::{
    CaseAction, Cli, Command, EvolveAction, GoalAction, MemoryAction, ScheduleAction, SessionAction,
    SquadAction, TaskAction, WorkflowAction,
};
use crate::client::{Client, given};
use crate::data_folder::DataFolder;
use crate::exit::Exit;
use crate::terminal::Terminal;

pub use serve::Signals;

pub async fn dispatch(cli: Cli, terminal: Terminal) -> Result<Exit> {
    let data = || DataFolder::new(cli.data_dir.clone());
    let client = || Client::for_tenant(&data()?);
    match cli.command {
        Command::Serve { setup, listen, advertise } => {
            return serve::run(&setup, data()?, listen, advertise, terminal).await;
        }
        Command::Worker(options) => {
            return worker::run(options, DataFolder::for_worker(cli.data_dir.clone())?, terminal).await;
        }
        Command::Workers => worker::list(&Client::for_operator(&data()?)?, terminal).await?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "taskyard", &mut script);
            terminal.document(&json!({"script": String::from_utf8_lossy(&script)}), &script);
        }
        Command::Demo { yes } => return crate::demo::run(yes, terminal).await,
        Command::Run(run) => return run::run(&data()?, run, terminal).await,
        Command::HandOver(pull) => return run::hand_over(&client()?, pull, terminal).await,
        Command::Chat(chat) => return chat::run(&data()?, chat, terminal).await,
        Command::Sessions { action } => {
            return sessions::run(&client()?, action.unwrap_or(SessionAction::List), terminal).await;
        }
        Command::Workflows { action } => {
            return workflows::run(client, action.unwrap_or(WorkflowAction::List), terminal).await;
        }
        Command::Squads { action } => {
            return squads::run(client, action.unwrap_or(SquadAction::List), terminal).await;
        }
        Command::Catalogue => squads::catalogue(&client()?, terminal).await?,
        Command::Dispatch(order) => return squads::dispatch(&client()?, order, terminal).await,
        Command::Schedules { action } => {
            return schedules::run(&client()?, action.unwrap_or(ScheduleAction::List), terminal).await;
        }
        Command::Memory { action, shelf } => {
            memory::run(&client()?, action.unwrap_or(MemoryAction::List), shelf, terminal).await?
        }
        Command::Executors => executors::list(&client()?, terminal).await?,
        Command::Goals { action } => {
            return evolve::goals(&client()?, action.unwrap_or(GoalAction::List), terminal).await;
        }
        Command::Evolve { action } => {
            return evolve::run(&client()?, action.unwrap_or(EvolveAction::Status), terminal).await;
        }
        Command::Backtest(options) => return backtest::start(&data()?, options, terminal).await,
        Command::Backtests { action } => return backtest::run(&client()?, action, terminal).await,
        Command::Cases { action } => {
            bank::cases(&client()?, action.unwrap_or(CaseAction::List), terminal).await?
        }
        Command::Bank { action } => return bank::run(&client()?, action, terminal).await,
        Command::Init(options) => init::run(options, terminal)?,
        Command::Doctor { setup, model } => return doctor::run(&setup, &data()?, model, terminal).await,
        Command::Tasks { action, status, limit } => {
            let filter = given([("status", status), ("limit", limit.map(|limit| limit.to_string()))]);
            return tasks::run(&client()?, action.unwrap_or(TaskAction::List), filter, terminal).await;
        }
        Command::Approvals { id: Some(id), .. } => approvals::show(&client()?, id, terminal).await?,
        Command::Approvals { id: None, all } => approvals::list(&client()?, all, terminal).await?,
        Command::Approve { verdict, payload } => {
            approvals::approve(&client()?, verdict, payload, terminal).await?
        }
        Command::Reject(verdict) => {
            approvals::decide(&client()?, verdict.id, "reject", json!({"comment": verdict.comment}), terminal)
                .await?
        }
        Command::RequestChanges { id, comment } => {
            approvals::decide(&client()?, id, "request-changes", json!({"comment": comment}), terminal)
                .await?
        }
        Command::Proof { action } => proof::run(client, action, terminal).await?,
        Command::Dashboard => dashboard::run(&client()?, terminal).await?,
        Command::Events(options) => events::run(&client()?, options, terminal).await?,
        Command::Spend(options) => money::spend(&client()?, options, terminal).await?,
        Command::Settle { call, cost, comment } => match call.zip(cost) {
            Some((call, cost)) => money::settle(&client()?, call, cost, comment, terminal).await?,
            None => money::unconfirmed(&client()?, terminal).await?,
        },
        Command::Stop(options) => {
            let client = if options.all { Client::for_operator(&data()?)? } else { client()? };
            stop::run(&client, options, terminal).await?
        }
        Command::Backup { file } => backup::backup(data()?, &file, terminal).await?,
        Command::Restore { file } => backup::restore(data()?, &file, terminal).await?,
        Command::Tenants { action } => {
            tenants::run(&Client::for_operator(&data()?)?, action, terminal).await?
        }
        Command::Keys { action } => access::keys(&client()?, action, terminal).await?,
        Command::Secrets { action } => access::secrets(&client()?, action, terminal).await?,
        Command::Repos { action } => return repos::run(&client()?, action, terminal).await,
        Command::Sources { action } => sources::run(&client()?, action, terminal).await?,
        Command::Apply(arguments) => apply::run(&arguments, client, terminal).await?,
        Command::Openapi => {
            let yaml = serde_saphyr::to_string(gateway::openapi_document())?;
            terminal.result(gateway::openapi_document(), || {
                format!("# Generated from the routes by `taskyard openapi`.\n{yaml}")
            });
        }
    }
    Ok(Exit::Done)
}
