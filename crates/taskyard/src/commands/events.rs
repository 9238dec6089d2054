use anyhow::Result;
use serde_json::Value;

use crate::cli::Events;
use crate::client::{Client, Parameters};
use crate::terminal::{Terminal, one_line, plain};

/// One event to a line, as JSON too.
pub async fn run(client: &Client, options: Events, terminal: Terminal) -> Result<()> {
    let id = |id: Option<uuid::Uuid>| id.map(|id| id.to_string());
    let given = [("types", options.types), ("task_id", id(options.task)), ("run_id", id(options.run))];
    let mut filter: Parameters = given.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
    let print = |event: &Value| {
        let [seq, at, kind, task] = ["seq", "at", "type", "task_id"].map(|field| plain(&event[field]));
        terminal.result(event, || {
            format!("{seq:>6}  {at:.19}Z  {kind:20}  {task:36}  {}", one_line(&event["data"].to_string()))
        });
    };
    if !options.follow {
        filter.extend(options.after.map(|after| ("after", after.to_string())));
        return client.each_page("/v1/events", &filter, |page| page.iter().for_each(print)).await.map(drop);
    }
    let mut feed = client.feed(filter, options.after.unwrap_or(client.latest_seq().await?));
    loop {
        print(&feed.next().await?);
    }
}
