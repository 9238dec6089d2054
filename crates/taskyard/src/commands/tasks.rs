use anyhow::Result;
use serde_json::{Value, json};

use super::watch::Watch;
use super::{forks, items};
use crate::cli::{TaskAction, Verdict};
use crate::client::{Client, Parameters};
use crate::exit::{Exit, bad_input};
use crate::terminal::{Terminal, dollars, indented, one_line, plain, table};

pub async fn run(
    client: &Client,
    action: TaskAction,
    filter: Parameters,
    terminal: Terminal,
) -> Result<Exit> {
    if !filter.is_empty() && !matches!(action, TaskAction::List) {
        return Err(bad_input("--status and --limit are for listing tasks"));
    }
    let steer = async |path: String, body: Value| {
        let task = client.post(&path, body).await?;
        terminal.result(&task, || format!("{} is {}.", plain(&task["id"]), plain(&task["status"])));
        anyhow::Ok(())
    };
    match action {
        TaskAction::Watch { id } => {
            return Watch { client, terminal, passes_gates: false }.follow(&id.to_string()).await;
        }
        TaskAction::Fork(fork) => return forks::fork(client, fork, terminal).await,
        TaskAction::Compare { ids } => forks::compare(client, &ids, terminal).await?,
        TaskAction::List => {
            let page = client.get_with("/v1/tasks", &filter).await?;
            let row = |task: &Value| {
                [
                    plain(&task["id"]),
                    plain(&task["status"]),
                    plain(&task["assigned_to"]),
                    dollars(&task["cost_microcents"]),
                    plain(&task["title"]),
                ]
            };
            terminal.result(&page, || table(["ID", "STATUS", "AGENT", "COST", "TITLE"], items(&page), row));
        }
        TaskAction::Show { id } => {
            let task = client.get(&format!("/v1/tasks/{id}")).await?;
            terminal.result(&task, || describe(&task));
        }
        TaskAction::Tree { id } => {
            let tree = with_descendants(client, client.get(&format!("/v1/tasks/{id}")).await?).await?;
            terminal.result(&tree, || branches(&tree));
        }
        TaskAction::Messages { id } => {
            let list = client.list(&format!("/v1/tasks/{id}/messages"), &Vec::new()).await?;
            terminal.result(&list, || items(&list).iter().map(message).collect());
        }
        TaskAction::Diff { id } => {
            let diff = client.get_bytes(&format!("/v1/tasks/{id}/diff"), &Vec::new()).await?;
            terminal.document(&json!({"diff": String::from_utf8_lossy(&diff)}), &diff);
        }
        TaskAction::Comment { id, body } => {
            let comment = client.post(&format!("/v1/tasks/{id}/comments"), json!({"body": body})).await?;
            terminal.result(&comment, || format!("Added comment {}.", comment["number"]));
        }
        TaskAction::Cancel { id } => steer(format!("/v1/tasks/{id}/cancel"), json!({})).await?,
        TaskAction::Pause { id } => steer(format!("/v1/tasks/{id}/pause"), json!({})).await?,
        TaskAction::Resume(Verdict { id, comment }) => {
            steer(format!("/v1/tasks/{id}/resume"), json!({"comment": comment})).await?
        }
        TaskAction::Reopen(Verdict { id, comment }) => {
            steer(format!("/v1/tasks/{id}/reopen"), json!({"comment": comment})).await?
        }
        TaskAction::Retry(Verdict { id, comment }) => {
            if client.get(&format!("/v1/tasks/{id}")).await?["type"] == "workflow_run" {
                return Err(bad_input(format!(
                    "that is a workflow run; use `taskyard workflows retry {id}`"
                )));
            }
            steer(format!("/v1/loop-runs/{id}/retry"), json!({"comment": comment})).await?
        }
    }
    Ok(Exit::Done)
}

async fn with_descendants(client: &Client, mut task: Value) -> Result<Value> {
    let (found, mut children) =
        (client.list("/v1/tasks", &vec![("parent_id", plain(&task["id"]))]).await?, Vec::new());
    for child in items(&found).iter().rev() {
        children.push(Box::pin(with_descendants(client, child.clone())).await?);
    }
    task["children"] = children.into();
    Ok(task)
}

fn branches(task: &Value) -> String {
    let [id, status, agent, title] =
        ["id", "status", "assigned_to", "title"].map(|field| one_line(&plain(&task[field])));
    let beneath = items(&task["children"]).iter().map(|child| format!("\n{}", indented(&branches(child))));
    format!(
        "{title}  [{agent}, {status}, {}]  {id}{}",
        dollars(&task["cost_microcents"]),
        beneath.collect::<String>()
    )
}

fn describe(task: &Value) -> String {
    let fields = [
        ("Title", plain(&task["title"])),
        ("Status", plain(&task["status"])),
        ("Waiting", plain(&task["waiting_on"]["detail"])),
        ("Approval", plain(&task["waiting_on"]["approval_id"])),
        ("Agent", plain(&task["assigned_to"])),
        ("Executor", plain(&task["executor"])),
        ("Fork of", plain(&task["forked_from"]["task_id"])),
        ("Parent", plain(&task["parent_id"])),
        ("Turns", plain(&task["turns"])),
        ("Cost", dollars(&task["cost_microcents"])),
        ("Brief", plain(&task["description"])),
        (
            "Plan",
            items(&task["plan"])
                .iter()
                .map(|step| format!("[{}] {}\n", plain(&step["status"]), plain(&step["text"])))
                .collect(),
        ),
        ("Result", plain(&task["result"])),
        ("Error", plain(&task["error"]["message"])),
    ];
    let line = |(name, text): &(&str, String)| {
        format!("{name:10}{}\n", text.trim_end().replace('\n', "\n          "))
    };
    fields.iter().filter(|(_, text)| !text.is_empty()).map(line).collect()
}

pub fn message(message: &Value) -> String {
    let calls = items(&message["tool_calls"])
        .iter()
        .map(|call| format!("> {} {}", plain(&call["tool"]), call["arguments"]));
    let lines: Vec<String> =
        [plain(&message["content"])].into_iter().chain(calls).filter(|line| !line.is_empty()).collect();
    format!("{}\n{}\n\n", plain(&message["role"]), indented(&lines.join("\n")))
}
