//! Deciding the next batch while Postgres commits this one. Nothing of it is seen, and nothing outside it is changed,
//! so it is simply dropped if that commit fails.

use std::borrow::Cow;
use std::convert::Infallible;
use std::sync::Arc;

use domain::protocol::command::SystemCommand;
use domain::{Command, RowsToLoad, State};

use crate::batch::Batch;
use crate::mailbox::{Mail, Mailbox, Request};
use crate::roster::Roster;
use crate::{Error, Reply};

/// A batch, its mail, and the replies to as much of that as has been decided.
pub struct Round {
    pub batch: Batch,
    pub mail: Vec<Mail>,
    pub replies: Vec<Result<Reply, Error>>,
}

impl Round {
    pub fn new(batch: Batch) -> Self {
        Self { batch, mail: Vec::new(), replies: Vec::new() }
    }

    /// Decides mail as it comes, up to the first that needs the journal or changes the pools, or until the roster
    /// no longer knows whether the server drains.
    pub async fn decide_ahead(
        &mut self,
        mailbox: &mut Mailbox,
        roster: &Roster,
        has_stop_file: impl Fn() -> bool,
        is_draining: impl Fn() -> bool,
    ) -> Infallible {
        loop {
            let mut more = mailbox.more(&self.mail).await.into_iter();
            self.batch.catch_up(roster, has_stop_file());
            while let Some(reply) = more
                .as_slice()
                .first()
                .filter(|_| !is_draining())
                .and_then(|mail| self.answer(&mail.request, roster))
            {
                self.replies.push(reply);
                self.mail.extend(more.next());
            }
            if !more.as_slice().is_empty() {
                mailbox.put_back(more.collect());
                return std::future::pending().await;
            }
        }
    }

    fn answer(&mut self, request: &Request, roster: &Roster) -> Option<Result<Reply, Error>> {
        let command = command_for(request, roster, &self.batch.state).filter(|_| request.is_plain())?;
        let mut rows_to_load = RowsToLoad::default();
        self.batch.state.rows_to_load(&command, &mut rows_to_load);
        (rows_to_load.is_empty() && self.batch.has_room()).then(|| self.batch.answer(&command, None))
    }
}

/// `None` for what the rules do not decide.
pub fn command_for<'a>(request: &'a Request, roster: &Roster, state: &State) -> Option<Cow<'a, Command>> {
    let (attempt, command) = match request {
        Request::Command { command, .. } => return Some(Cow::Borrowed(command)),
        Request::Report(report) => {
            let pressure = roster.pressure_on(report.attempt, state);
            (report.attempt, SystemCommand::Report { report: Arc::clone(report), pressure })
        }
        Request::Leave(attempt, exit) => {
            let draining = roster.is_own_and_draining(*attempt);
            (*attempt, SystemCommand::WorkerLeft { attempt: *attempt, exit: exit.clone(), draining })
        }
        Request::StopServer(_) | Request::Join(_) | Request::Cleared(_) | Request::Drain(_) => return None,
    };
    Some(Cow::Owned(Command::System { tenant: attempt.tenant, command }))
}
