use anyhow::Result;
use serde_json::Value;

use crate::cli::Events;
use crate::client::{Client, given};
use crate::terminal::{Terminal, one_line, plain};

/// One event to a line, as JSON too.
pub async fn run(client: &Client, options: Events, terminal: Terminal) -> Result<()> {
    let id = |id: Option<uuid::Uuid>| id.map(|id| id.to_string());
    let mut filter = given([
        ("types", options.types),
        ("task_id", id(options.task)),
        ("run_id", id(options.run)),
        ("session_id", id(options.session)),
    ]);
    let print = |event: &Value| {
        let [seq, at, kind, task] = ["seq", "at", "type", "task_id"].map(|field| plain(&event[field]));
        terminal.result(event, || {
            let subject = if options.audit { plain(&event["actor"]["name"]) } else { task };
            format!("{seq:>6}  {at:.19}Z  {kind:20}  {subject:36}  {}", one_line(&event["data"].to_string()))
        });
    };
    if !options.follow {
        filter.extend(options.after.map(|after| ("after", after.to_string())));
        let path = if options.audit { "/v1/audit" } else { "/v1/events" };
        return client.each_page(path, &filter, |page| page.iter().for_each(print)).await.map(drop);
    }
    let mut feed = client.feed(filter, options.after.unwrap_or(client.latest_seq().await?));
    loop {
        print(&feed.next().await?);
    }
}
