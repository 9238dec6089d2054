//! One turn as it happens: its text as it is written, its calls, and its approvals.

use anyhow::Result;
use domain::input::excerpt;
use serde_json::{Value, json};

use crate::client::{Client, Feed, is_status};
use crate::commands::story::Story;
use crate::commands::{Signals, approvals, items, questions};
use crate::exit::Exit;
use crate::terminal::{Terminal, dollars, plain};

pub struct Turn<'a> {
    client: &'a Client,
    terminal: Terminal,
    feed: Feed<'a>,
    /// The model call that is being shown, and its text so far.
    streamed: (Value, String),
}

impl<'a> Turn<'a> {
    pub async fn take(client: &'a Client, session: &str, text: &str, terminal: Terminal) -> Result<Exit> {
        let watcher = Self::listen(client, session, terminal).await?;
        watcher
            .follow(client.post(&format!("/v1/sessions/{session}/turns"), json!({"text": text})).await?)
            .await
    }

    /// Follows the live turn, if there is one.
    pub async fn join(client: &'a Client, session: &str, terminal: Terminal) -> Result<Exit> {
        let watcher = Self::listen(client, session, terminal).await?;
        let latest = client.get(&format!("/v1/tasks?parent_id={session}&limit=1")).await?["items"][0].take();
        match latest["status"].as_str() {
            None | Some("completed" | "failed" | "cancelled") => Ok(Exit::Done),
            Some(_) => watcher.follow(latest).await,
        }
    }

    /// Tokens are not stored, so this comes before the turn.
    async fn listen(client: &'a Client, session: &str, terminal: Terminal) -> Result<Self> {
        let filter = vec![("session_id", session.to_owned()), ("tokens", "true".to_owned())];
        let mut feed = client.feed(filter, client.latest_seq().await?);
        feed.connect().await?;
        Ok(Self { client, terminal, feed, streamed: Default::default() })
    }

    async fn follow(mut self, turn: Value) -> Result<Exit> {
        let (id, mut signals) = (plain(&turn["id"]), Signals::listen()?);
        let (mut story, mut waiting) = (Story::new(&id, false), turn["waiting_on"].clone());
        loop {
            if !self.attend(&waiting.take(), &turn).await? {
                return Ok(Exit::WaitingForPerson);
            }
            let event = tokio::select! {
                event = self.feed.next() => event?,
                () = signals.next() => {
                    self.cancel(&id).await?;
                    continue;
                }
            };
            if self.terminal.json {
                self.terminal.result(&event, String::new);
            }
            let data = &event["data"];
            match event["type"].as_str().unwrap_or_default() {
                _ if event["task_id"] != id => {}
                "session.turn_completed" => return Ok(self.conclude(data)),
                "task.status_changed" | "task.waiting" if data["waiting_on"]["needs_person"] == true => {
                    waiting = data["waiting_on"].clone()
                }
                _ if self.terminal.json => {}
                "agent.token" => self.stream(data),
                "agent.message" => self.complete_reply(&id, &plain(&data["text"])).await?,
                "task.created" => {}
                _ => story.step(&event).into_iter().for_each(|step| self.say(&step)),
            }
        }
    }

    /// Returns whether the turn can go on.
    async fn attend(&mut self, waiting: &Value, turn: &Value) -> Result<bool> {
        let can_go_on = match waiting["approval_id"].as_str() {
            Some(approval) => approvals::ask(self.client, approval, false, self.terminal).await?,
            None => {
                waiting["needs_person"] != true || questions::ask(self.client, waiting, self.terminal).await?
            }
        };
        if !can_go_on {
            let (remedy, session) = (questions::remedy(waiting), plain(&turn["session_id"]));
            self.say(&format!("{remedy}\nThen: taskyard chat --resume {session}"));
        }
        Ok(can_go_on)
    }

    async fn cancel(&self, id: &str) -> Result<()> {
        match self.client.post(&format!("/v1/tasks/{id}/cancel"), json!({})).await {
            Err(error) if !is_status(&error, 409) => Err(error),
            _ => Ok(()),
        }
    }

    fn stream(&mut self, token: &Value) {
        if self.streamed.0 != token["call_id"] {
            self.end_line();
            self.streamed.0 = token["call_id"].clone();
        }
        let text = plain(&token["text"]);
        self.terminal.stream(&text);
        self.streamed.1 += &text;
    }

    /// Tokens can be lost, and then the reply is shown again as it was stored.
    async fn complete_reply(&mut self, turn: &str, abridged: &str) -> Result<()> {
        let was_whole = excerpt(&self.streamed.1) == abridged;
        self.end_line();
        if !was_whole {
            let messages = self.client.list(&format!("/v1/tasks/{turn}/messages"), &Vec::new()).await?;
            let mut texts = items(&messages).iter().filter_map(|message| message["content"].as_str());
            self.terminal.say(texts.rfind(|text| excerpt(text) == abridged).unwrap_or(abridged));
        }
        Ok(())
    }

    fn end_line(&mut self) {
        if !std::mem::take(&mut self.streamed.1).is_empty() {
            self.terminal.stream("\n");
        }
    }

    fn say(&mut self, text: &str) {
        self.end_line();
        self.terminal.say(text);
    }

    fn conclude(&mut self, ending: &Value) -> Exit {
        let (error, cost) = (&ending["error"], dollars(&ending["cost_microcents"]));
        let (remark, exit) = match ending["status"].as_str() {
            Some("completed") => (String::new(), Exit::Done),
            Some("cancelled") => ("Cancelled. ".to_owned(), Exit::Failed),
            _ => {
                (format!("Failed ({}): {}\n", plain(&error["code"]), plain(&error["message"])), Exit::Failed)
            }
        };
        self.say(&format!("{remark}[{cost}]\n"));
        exit
    }
}
