//! Starting a backtest, following it, and using what came of it.

mod instances;
mod report;

use std::time::Duration;

use anyhow::{Result, bail};
use domain::base::ids::TaskId;
use domain::base::status::Status;
use domain::model::evolve::backtest::Quote;
use gateway::views::{BacktestView, CaseView, Page, TaskView};
use serde_json::json;

use super::first_contact::{FirstContact, Use};
use super::{Signals, approvals, questions, run};
use crate::cli::{Backtest, BacktestAction};
use crate::client::{Client, Refused, Reply, given};
use crate::data_folder::DataFolder;
use crate::exit::{Exit, bad_input};
use crate::terminal::{Terminal, is_yes, plain, table};

/// Of a server that is away, and may be restarting.
const PATIENCE_SECONDS: u32 = 120;

pub async fn start(data: &DataFolder, options: Backtest, terminal: Terminal) -> Result<Exit> {
    let client = Client::for_tenant(data)?;
    let mut new = json!({"models": options.model, "executors": options.executor, "budget_usd": run::budget(Some(options.budget))?});
    let instances =
        options.swe_bench.as_deref().map(|file| instances::read(file, options.last)).transpose()?;
    // The name is known only once the repository is registered, which is not worth its time if the quote is refused.
    match &instances {
        Some(instances) => new["instances"] = json!(instances),
        None => (new["repo"], new["last"]) = ("any/repository".into(), json!(options.last)),
    }
    let Quote { runs, per_run_microcents, most_microcents } =
        client.post("/v1/backtests/quote", new.clone()).await?.view;
    terminal.say(&format!(
        "Runs: up to {runs}, of at most {per_run_microcents} each. It costs at most {most_microcents} in all. Nothing is pushed or posted."
    ));
    let unknown =
        instances::unknown_repos(&client, instances.as_deref().unwrap_or_default(), terminal).await?;
    if !options.yes {
        match terminal.ask("Start it? [y/N]").await {
            Some(answer) if is_yes(&answer) => {}
            Some(_) => bail!("nothing was started"),
            None => return Err(bad_input("there is nobody to ask; pass --yes to start it")),
        }
    }
    instances::register(&client, &unknown).await?;
    if let Some(path) = &options.checkout.repo {
        let (checkout, is_confirmed) = (&options.checkout, options.yes);
        new["repo"] =
            FirstContact { client: &client, data, checkout, purpose: Use::Backtest, is_confirmed, terminal }
                .register(path)
                .await?
                .into();
    }
    let id = client.post::<TaskView>("/v1/backtests", new).await?.id;
    terminal.say(&format!("Backtest {id}"));
    let mut signals = Signals::listen()?;
    tokio::select! {
        exit = follow(&client, id, terminal) => exit,
        () = signals.next() => bail!("interrupted, but it goes on; use `taskyard backtests watch {id}` or `taskyard tasks cancel {id}`"),
    }
}

pub async fn run(client: &Client, action: Option<BacktestAction>, terminal: Terminal) -> Result<Exit> {
    match action.unwrap_or(BacktestAction::List) {
        BacktestAction::Watch { id } => return follow(client, TaskId(id), terminal).await,
        BacktestAction::List => {
            let page = client.get::<Page<TaskView>>("/v1/tasks?type=backtest").await?;
            let row = |it: &TaskView| {
                [plain(&it.id), plain(&it.status), it.money.cost_microcents.to_string(), it.title.clone()]
            };
            terminal.result(&page, || table(["ID", "STATUS", "COST", "TITLE"], &page.items, row));
        }
        BacktestAction::Predictions { id, contestant } => {
            let lines = client
                .get_bytes(&format!("/v1/backtests/{id}/predictions"), &given([("contestant", contestant)]))
                .await?;
            let all = serde_json::Deserializer::from_slice(&lines)
                .into_iter()
                .collect::<Result<Vec<serde_json::Value>, _>>()?;
            terminal.document(&all, &lines);
        }
        BacktestAction::Keep { id } => {
            let kept = client.post::<Vec<CaseView>>(&format!("/v1/backtests/{id}/cases"), json!({})).await?;
            terminal.result(&kept, || {
                format!("Cases kept for the bank: {}. `taskyard cases` lists them.", kept.len())
            });
        }
    }
    Ok(Exit::Done)
}

async fn follow(client: &Client, id: TaskId, terminal: Terminal) -> Result<Exit> {
    let mut told = report::Told::default();
    loop {
        let backtest = read(client, id).await?;
        told.news(&backtest.standings).for_each(|line| terminal.say(&line));
        let exit = match (backtest.status, backtest.waiting_on.as_ref().filter(|on| on.needs_person)) {
            (Status::Completed, _) => Exit::Done,
            (Status::Failed | Status::Cancelled, _) => Exit::Failed,
            (_, None) => continue,
            (_, Some(waiting)) => match waiting.approval_id {
                Some(approval) if approvals::ask(client, approval, false, terminal).await? => continue,
                _ => {
                    terminal
                        .say(&format!("{}\nThen: taskyard backtests watch {id}", questions::remedy(waiting)));
                    Exit::WaitingForPerson
                }
            },
        };
        terminal.result(&backtest, || report::whole(&backtest));
        return Ok(exit);
    }
}

async fn read(client: &Client, id: TaskId) -> Result<Reply<BacktestView>> {
    let path = format!("/v1/backtests/{id}?wait=2");
    for _ in 0..PATIENCE_SECONDS {
        match client.get(&path).await {
            Err(error) if error.downcast_ref::<Refused>().is_none_or(|refused| refused.status == 503) => {
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
            answer => return answer,
        }
    }
    client.get(&path).await
}
