//! One turn as it happens: its text as it is written, its calls, and its approvals.

use anyhow::{Context, Result};
use domain::base::failure::Failure;
use domain::base::ids::{CallId, TaskId};
use domain::base::input::excerpt;
use domain::base::money::Microcents;
use domain::base::names::ImageId;
use domain::base::status::Status;
use domain::model::task::Waiting;
use domain::protocol::event::Happening;
use gateway::views::{Content, MessageView, Page, TaskView, TokenData};
use reqwest::Method;
use serde_json::json;

use crate::client::{Client, Feed, OTHER_VERSION, is_status};
use crate::commands::story::{self, Story};
use crate::commands::{Signals, approvals, questions};
use crate::exit::Exit;
use crate::terminal::{Terminal, plain};

pub struct Turn<'a> {
    client: &'a Client,
    terminal: Terminal,
    feed: Feed<'a>,
    /// The model call that is being shown, and its text so far.
    streamed: (Option<CallId>, String),
}

impl<'a> Turn<'a> {
    pub async fn take(
        client: &'a Client,
        session: TaskId,
        text: &str,
        images: Vec<ImageId>,
        terminal: Terminal,
    ) -> Result<Exit> {
        let watcher = Self::listen(client, session, terminal).await?;
        watcher
            .follow(
                client
                    .post(&format!("/v1/sessions/{session}/turns"), json!({"text": text, "images": images}))
                    .await?
                    .view,
            )
            .await
    }

    /// The live turn, if there is one, with all that it says from now on.
    pub async fn live(
        client: &'a Client,
        session: TaskId,
        terminal: Terminal,
    ) -> Result<Option<(Self, TaskView)>> {
        let watcher = Self::listen(client, session, terminal).await?;
        let mut latest =
            client.get::<Page<TaskView>>(&format!("/v1/tasks?parent_id={session}&limit=1")).await?;
        Ok(latest.items.pop().filter(|turn| !turn.status.has_ended()).map(|turn| (watcher, turn)))
    }

    /// Tokens are not stored, so this comes before the turn.
    async fn listen(client: &'a Client, session: TaskId, terminal: Terminal) -> Result<Self> {
        let filter = vec![("session_id", session.to_string()), ("tokens", "true".to_owned())];
        let mut feed = client.feed(filter, client.latest_seq().await?);
        feed.connect().await?;
        Ok(Self { client, terminal, feed, streamed: Default::default() })
    }

    pub async fn follow(mut self, turn: TaskView) -> Result<Exit> {
        let (id, mut signals) = (turn.id, Signals::listen()?);
        let (mut story, mut waiting) = (Story::new(id, false), turn.waiting_on.clone());
        loop {
            if let Some(waiting) = waiting.take()
                && !self.attend(&waiting, &turn).await?
            {
                return Ok(Exit::WaitingForPerson);
            }
            let event = tokio::select! {
                event = self.feed.next() => event?,
                () = signals.next() => {
                    self.cancel(id).await?;
                    continue;
                }
            };
            if self.terminal.json {
                self.terminal.result(&event, String::new);
            }
            if event.task_id != Some(id) {
                continue;
            }
            let content = event.content().context(OTHER_VERSION)?;
            match &content {
                Content::Token(token) if !self.terminal.json => self.stream(token),
                Content::Event(what) => match &**what {
                    Happening::TurnCompleted { status, error, cost_microcents, .. } => {
                        return Ok(self.conclude(*status, error.as_ref(), *cost_microcents));
                    }
                    Happening::StatusChanged { waiting_on: Some(on), .. }
                    | Happening::WaitChanged { waiting_on: Some(on) }
                        if on.needs_person =>
                    {
                        waiting = Some(on.clone())
                    }
                    _ if self.terminal.json => {}
                    Happening::AgentMessage { text, .. } => self.complete_reply(id, text).await?,
                    Happening::TaskCreated { .. } => {}
                    _ => story.step(&event, &content).into_iter().for_each(|step| self.say(&step)),
                },
                Content::Token(_) | Content::Output(_) | Content::Unknown => {}
            }
        }
    }

    /// Returns whether the turn can go on.
    async fn attend(&mut self, waiting: &Waiting, turn: &TaskView) -> Result<bool> {
        let can_go_on = match waiting.approval_id {
            Some(approval) => approvals::ask(self.client, approval, false, self.terminal).await?,
            None => !waiting.needs_person || questions::ask(self.client, waiting, self.terminal).await?,
        };
        if !can_go_on {
            let (remedy, session) = (questions::remedy(waiting), plain(&turn.session_id));
            self.say(&format!("{remedy}\nThen: taskyard chat --resume {session}"));
        }
        Ok(can_go_on)
    }

    async fn cancel(&self, id: TaskId) -> Result<()> {
        match self.client.tell(Method::POST, &format!("/v1/tasks/{id}/cancel"), json!({})).await {
            Err(error) if !is_status(&error, 409) => Err(error),
            _ => Ok(()),
        }
    }

    fn stream(&mut self, token: &TokenData) {
        if self.streamed.0 != Some(token.call_id) {
            self.end_line();
            self.streamed.0 = Some(token.call_id);
        }
        self.terminal.stream(&token.text);
        self.streamed.1 += &token.text;
    }

    /// Tokens can be lost, and then the reply is shown again as it was stored.
    async fn complete_reply(&mut self, turn: TaskId, abridged: &str) -> Result<()> {
        let was_whole = excerpt(&self.streamed.1) == abridged;
        self.end_line();
        if !was_whole {
            let messages =
                self.client.list::<MessageView>(&format!("/v1/tasks/{turn}/messages"), &Vec::new()).await?;
            let mut texts = messages.items.iter().map(|message| message.content.as_str());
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

    fn conclude(&mut self, status: Status, error: Option<&Failure>, cost: Microcents) -> Exit {
        let (remark, exit) = match error {
            _ if status == Status::Completed => (String::new(), Exit::Done),
            Some(error) => (format!("{}\n", story::failure(error)), Exit::Failed),
            None => ("Cancelled. ".to_owned(), Exit::Failed),
        };
        self.say(&format!("{remark}[{cost}]\n"));
        exit
    }
}
