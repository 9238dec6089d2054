//! Deciding the next batch while Postgres commits this one. Nothing of it is seen, and nothing outside it is changed,
//! so it is simply dropped if that commit fails.

use std::borrow::Cow;
use std::convert::Infallible;
use std::sync::Arc;

use domain::protocol::command::SystemCommand;
use domain::{Command, RowsToLoad, State};

use crate::batch::{Batch, Outcome};
use crate::mailbox::{Mail, Mailbox, Request};
use crate::roster::Roster;

/// A batch, its mail, and the outcomes of as much of that as has been decided.
pub struct Round {
    pub batch: Batch,
    pub mail: Vec<Mail>,
    pub outcomes: Vec<Outcome>,
}

impl Round {
    pub fn new(batch: Batch) -> Self {
        Self { batch, mail: Vec::new(), outcomes: Vec::new() }
    }

    /// Decides mail as it comes, up to the first that needs the journal or changes the pools, and for as long as
    /// the batch `is_current`.
    pub async fn decide_ahead(
        &mut self,
        mailbox: &mut Mailbox,
        roster: &Roster,
        is_current: impl Fn() -> bool,
    ) -> Infallible {
        loop {
            let mut more = mailbox.more(&self.mail).await.into_iter();
            self.batch.catch_up(roster);
            let is_current = is_current();
            while let Some(outcome) =
                more.as_slice().first().filter(|_| is_current).and_then(|mail| self.take(mail, roster))
            {
                self.outcomes.push(outcome);
                self.mail.extend(more.next());
            }
            if !more.as_slice().is_empty() {
                mailbox.put_back(more.collect());
                return std::future::pending().await;
            }
        }
    }

    fn take(&mut self, mail: &Mail, roster: &Roster) -> Option<Outcome> {
        let command =
            command_for(&mail.request, roster, &self.batch.state).filter(|_| mail.request.is_plain())?;
        let mut rows_to_load = RowsToLoad::default();
        self.batch.state.rows_to_load(&command, &mut rows_to_load);
        (rows_to_load.is_empty() && self.batch.has_room())
            .then(|| self.batch.take((&command, None), mail.is_large()))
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
