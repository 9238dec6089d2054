use anyhow::{Context, Result};
use domain::base::ids::TaskId;
use domain::model::task::{Comment, TaskKind};
use gateway::views::{MessageView, Page, RunView, Speaker, TaskView};
use serde::Serialize;
use serde_json::{Value, json};

use super::watch::Watch;
use super::{forks, images};
use crate::cli::{TaskAction, Verdict};
use crate::client::{Client, Parameters, Reply};
use crate::exit::{Exit, bad_input};
use crate::terminal::{Terminal, indented, one_line, plain, table};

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
        let task = client.post::<TaskView>(&path, body).await?;
        terminal.result(&task, || format!("{} is {}.", task.id, task.status));
        anyhow::Ok(())
    };
    match action {
        TaskAction::Watch { id } => {
            return Watch { client, terminal, passes_gates: false }.follow(TaskId(id)).await;
        }
        TaskAction::Fork(fork) => return forks::fork(client, fork, terminal).await,
        TaskAction::Compare { ids } => forks::compare(client, &ids, terminal).await?,
        TaskAction::List => {
            let page = client.get_with::<Page<TaskView>>("/v1/tasks", &filter).await?;
            let row = |task: &TaskView| {
                [
                    plain(&task.id),
                    plain(&task.status),
                    plain(&task.assigned_to),
                    task.money.cost_microcents.to_string(),
                    plain(&task.title),
                ]
            };
            terminal.result(&page, || table(["ID", "STATUS", "AGENT", "COST", "TITLE"], &page.items, row));
        }
        TaskAction::Show { id } => {
            let task = client.get::<TaskView>(&format!("/v1/tasks/{id}")).await?;
            terminal.result(&task, || describe(&task));
        }
        TaskAction::Tree { id } => {
            let tree = with_descendants(client, client.get(&format!("/v1/tasks/{id}")).await?).await?;
            terminal.result(&tree, || branches(&tree));
        }
        TaskAction::Messages { id } => {
            let list = client.list(&format!("/v1/tasks/{id}/messages"), &Vec::new()).await?;
            terminal.result(&list, || list.items.iter().map(message).collect());
        }
        TaskAction::Diff { id } => {
            let diff = client.get_bytes(&format!("/v1/tasks/{id}/diff"), &Vec::new()).await?;
            terminal.document(&json!({"diff": String::from_utf8_lossy(&diff)}), &diff);
        }
        TaskAction::Image { id, file } => {
            let bytes = client.get_bytes(&format!("/v1/images/{id}"), &Vec::new()).await?;
            std::fs::write(&file, bytes).with_context(|| format!("cannot write {}", file.display()))?;
            terminal.result(&json!({"file": file}), || format!("Wrote {}.", file.display()));
        }
        TaskAction::Comment { id, body, image } => {
            let new = json!({"body": body, "images": images::upload(client, &image).await?});
            let comment = client.post::<Comment>(&format!("/v1/tasks/{id}/comments"), new).await?;
            terminal.result(&comment, || format!("Added comment {}.", comment.number));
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
            if client.get::<TaskView>(&format!("/v1/tasks/{id}")).await?.r#type == TaskKind::WorkflowRun {
                return Err(bad_input(format!(
                    "that is a workflow run; use `taskyard workflows retry {id}`"
                )));
            }
            let run = client
                .post::<RunView>(&format!("/v1/loop-runs/{id}/retry"), json!({"comment": comment}))
                .await?;
            terminal.result(&run, || format!("{} is {}.", run.id, run.status));
        }
    }
    Ok(Exit::Done)
}

#[derive(Serialize)]
struct Tree {
    #[serde(flatten)]
    task: Reply<TaskView>,
    children: Vec<Tree>,
}

async fn with_descendants(client: &Client, task: Reply<TaskView>) -> Result<Tree> {
    let found =
        client.list::<Reply<TaskView>>("/v1/tasks", &vec![("parent_id", task.id.to_string())]).await?;
    let mut children = Vec::new();
    for child in found.view.items.into_iter().rev() {
        children.push(Box::pin(with_descendants(client, child)).await?);
    }
    Ok(Tree { task, children })
}

fn branches(Tree { task, children }: &Tree) -> String {
    let TaskView { id, status, assigned_to, title, money, .. } = &task.view;
    let beneath: String = children.iter().map(|child| format!("\n{}", indented(&branches(child)))).collect();
    format!(
        "{}  [{}, {status}, {}]  {id}{beneath}",
        one_line(title),
        plain(assigned_to),
        money.cost_microcents
    )
}

fn describe(task: &TaskView) -> String {
    let fields = [
        ("Title", plain(&task.title)),
        ("Status", plain(&task.status)),
        ("Waiting", plain(&task.waiting_on.as_ref().map(|on| &on.detail))),
        ("Approval", plain(&task.waiting_on.as_ref().and_then(|on| on.approval_id))),
        ("Agent", plain(&task.assigned_to)),
        ("Executor", plain(&task.executor)),
        ("Fork of", plain(&task.forked_from.map(|from| from.task_id))),
        ("Parent", plain(&task.parent_id)),
        ("Turns", plain(&task.turns)),
        ("Cost", task.money.cost_microcents.to_string()),
        ("Brief", plain(&task.description)),
        (
            "Plan",
            task.plan
                .iter()
                .map(|step| format!("[{}] {}\n", plain(&step.status), plain(&step.text)))
                .collect(),
        ),
        ("Result", plain(&task.result)),
        ("Error", plain(&task.error.as_ref().map(|error| &error.message))),
    ];
    let line = |(name, text): &(&str, String)| {
        format!("{name:10}{}\n", text.trim_end().replace('\n', "\n          "))
    };
    fields.iter().filter(|(_, text)| !text.is_empty()).map(line).collect()
}

pub fn message(message: &MessageView) -> String {
    let (role, calls) = match &message.speaker {
        Speaker::System => ("system", &[][..]),
        Speaker::User => ("user", &[][..]),
        Speaker::Assistant { tool_calls, .. } => ("assistant", &tool_calls[..]),
        Speaker::Tool { .. } => ("tool", &[][..]),
        Speaker::Summary { .. } => ("summary", &[][..]),
    };
    let calls = calls.iter().map(|call| format!("> {} {}", call.tool, call.arguments));
    let lines: Vec<String> = [message.content.clone()]
        .into_iter()
        .chain(message.images.iter().map(images::named))
        .chain(calls)
        .filter(|line| !line.is_empty())
        .collect();
    format!("{role}\n{}\n\n", indented(&lines.join("\n")))
}
