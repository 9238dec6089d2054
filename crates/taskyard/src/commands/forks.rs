use anyhow::Result;
use serde_json::{Value, json};
use uuid::Uuid;

use super::watch::Watch;
use super::{items, run};
use crate::cli::Fork;
use crate::client::Client;
use crate::exit::Exit;
use crate::terminal::{Terminal, dollars, indented, plain, table};

pub async fn fork(
    client: &Client,
    Fork { id, step, model, hint, budget }: Fork,
    terminal: Terminal,
) -> Result<Exit> {
    let body = json!({"step": step, "model": model, "hint": hint, "budget_usd": run::budget(budget)?});
    let fork = plain(&client.post(&format!("/v1/tasks/{id}/fork"), body).await?["id"]);
    let exit = Watch { client, terminal, passes_gates: false }.follow_new(&fork).await?;
    terminal.say(&format!("To compare them: taskyard tasks compare {fork}"));
    Ok(exit)
}

pub async fn compare(client: &Client, ids: &[Uuid], terminal: Terminal) -> Result<()> {
    let mut tasks = Vec::new();
    for id in ids {
        tasks.push(client.get(&format!("/v1/tasks/{id}")).await?);
    }
    if let [only] = &tasks[..] {
        match only["forked_from"]["task_id"].as_str() {
            Some(original) => tasks.insert(0, client.get(&format!("/v1/tasks/{original}")).await?),
            None => tasks.extend(
                items(&client.list("/v1/tasks", &vec![("forked_from", plain(&only["id"]))]).await?)
                    .iter()
                    .rev()
                    .cloned(),
            ),
        }
    }
    for task in &mut tasks {
        let path = format!("/v1/tasks/{}", plain(&task["id"]));
        let messages = client.list(&format!("{path}/messages"), &Vec::new()).await?;
        task["model"] =
            items(&messages).iter().rev().find_map(|message| message.get("model").cloned()).into();
        task["diff"] =
            String::from_utf8_lossy(&client.get_bytes(&format!("{path}/diff"), &Vec::new()).await?).into();
    }
    let row = |task: &Value| {
        let (own, from) = (&task["cost_microcents"], &task["forked_from"]);
        let whole: u64 =
            [own, &from["inherited_cost_microcents"]].into_iter().filter_map(Value::as_u64).sum();
        [
            plain(&task["id"]),
            plain(&from["step"]),
            plain(&task["model"]),
            plain(&task["status"]),
            dollars(own),
            dollars(&whole.into()),
        ]
    };
    let work = |task: &Value| {
        let outcome = plain(task["error"].get("message").unwrap_or(&task["result"]));
        format!(
            "\n\n{}\n{}",
            plain(&task["id"]),
            indented(format!("{outcome}\n\n{}", plain(&task["diff"])).trim())
        )
    };
    terminal.result(&json!({"items": tasks}), || {
        table(["TASK", "FROM STEP", "MODEL", "STATUS", "COST", "WITH KEPT STEPS"], &tasks, row)
            .trim_end()
            .to_owned()
            + &tasks.iter().map(work).collect::<String>()
    });
    Ok(())
}
