//! A model that costs almost nothing to run. The task's title says how it behaves.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Instant, SystemTime};

use axum::extract::State;
use axum::response::IntoResponse;
use axum::serve::ListenerExt;
use serde_json::json;
use tokio::sync::watch;

/// Four tool calls, and then an answer.
pub const ORDINARY: &str = "List the files in the workspace and summarise them.";
/// Two tool calls, and then no answer, ever.
pub const STALLS: &str = "Stall in the middle.";
/// One answer, whose request is noted.
pub const NOTED: &str = "Be noted.";
/// As many tool calls as `turns_left` says.
pub const LONG: &str = "Go on and on.";

/// The rest of the title's line is a command, which it runs once.
pub const COMMAND: &str = "Run this: ";

#[derive(Default)]
pub struct Stub {
    /// When each request came that stalled or was to be noted.
    pub arrivals: watch::Sender<Vec<Instant>>,
    pub turns_left: AtomicUsize,
    /// When each of a ticket's developer's requests came, and the latest of them.
    pub developer: Mutex<(Vec<SystemTime>, String)>,
}

impl Stub {
    /// Returns its URL too.
    pub async fn start() -> (Arc<Self>, String) {
        let (socket, stub) = (tokio::net::TcpSocket::new_v4().unwrap(), Arc::<Self>::default());
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let url = format!("http://{}", socket.local_addr().unwrap());
        let listener =
            socket.listen(4096).unwrap().tap_io(|connection| connection.set_nodelay(true).unwrap());
        tokio::spawn(
            axum::serve(listener, axum::Router::new().fallback(answer).with_state(Arc::clone(&stub)))
                .into_future(),
        );
        (stub, url)
    }

    /// Waits for that many, and returns the time of the last.
    pub async fn arrival(&self, count: usize) -> Instant {
        self.arrivals.subscribe().wait_for(|all| all.len() >= count).await.unwrap()[count - 1]
    }
}

async fn answer(State(stub): State<Arc<Stub>>, request: String) -> impl IntoResponse {
    let (round, note) = (request.matches(r#""role":"tool""#).count(), || {
        stub.arrivals.send_modify(|all| all.push(Instant::now()))
    });
    let next_round = if !request.contains(r#""tools":"#) {
        None
    } else if request.contains(LONG) {
        stub.turns_left.fetch_sub(1, Ordering::Relaxed).checked_sub(1)
    } else if request.contains(STALLS) && round == 2 {
        note();
        std::future::pending().await
    } else if request.contains(NOTED) {
        note();
        None
    } else {
        (round < 4).then_some(round)
    };
    let command = request.split_once(COMMAND).and_then(|(_, rest)| rest.split(['\\', '"']).next());
    let call = match (request.contains(crate::ticket::TITLE), command) {
        (true, _) => crate::ticket::next_call(&stub, &request, round),
        (_, Some(command)) => (round == 0).then(|| ("run_command", json!({"command": command}))),
        _ => next_round
            .map(|round| ("list_directory", json!({"path": format!(".{}", "/.".repeat(round % 4))}))),
    };
    let (delta, stop) = call.map_or((json!({"content": "done"}), "stop"), |(name, arguments)| {
        let function = json!({"name": name, "arguments": arguments.to_string()});
        (
            json!({"tool_calls": [{"index": 0, "id": format!("call_{round}"), "function": function}]}),
            "tool_calls",
        )
    });
    let usage = r#"{"choices":[],"usage":{"prompt_tokens":100,"completion_tokens":20}}"#;
    let events = format!(
        "data: {{\"choices\":[{{\"delta\":{delta}}}]}}\n\n\
         data: {{\"choices\":[{{\"delta\":{{}},\"finish_reason\":\"{stop}\"}}]}}\n\n\
         data: {usage}\n\ndata: [DONE]\n\n"
    );
    ([("content-type", "text/event-stream")], events)
}
