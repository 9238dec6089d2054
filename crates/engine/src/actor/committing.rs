//! Storing a batch, and only then letting out its state, events and orders.

use domain::Notice;
use domain::protocol::host::Order;
use metrics::{counter, histogram};
use tokio::time::Instant;

use super::Actor;
use crate::ahead::Round;
use crate::batch::{self, Batch};
use crate::mailbox::Mailbox;
use crate::pool::Pool;
use crate::{Journal, JournalError};

impl<J: Journal> Actor<J> {
    /// Nothing that a batch decided is seen outside before this has committed it. Given the mailbox, it decides ahead meanwhile.
    pub(super) async fn commit(
        &mut self,
        mut batch: Batch,
        mailbox: Option<&mut Mailbox>,
    ) -> Result<(), JournalError> {
        self.now = batch.now;
        batch.state.evict();
        // A drain must wait for the jobs that this batch starts, though they are not yet committed.
        if batch::started(&batch.notices).next().is_some() {
            self.shared.pools.send_replace(self.roster.statuses());
        }
        if !batch.is_empty() {
            let began = Instant::now();
            let outcome = match mailbox {
                Some(mailbox) => self.write_and_decide_ahead(&batch, mailbox).await,
                None => self.journal.commit(&batch.commit).await,
            };
            if let Err(fault) = outcome {
                batch::started(&batch.notices).for_each(|job| self.dismiss(job.attempt));
                return Err(fault);
            }
            histogram!("taskyard_engine_commit_seconds").record(began.elapsed());
        }

        self.departed.clear();
        self.state = std::mem::take(&mut batch.state);
        self.publish(&mut batch).await;
        Ok(())
    }

    pub(super) async fn publish(&mut self, batch: &mut Batch) {
        for status in &batch.endings {
            counter!("taskyard_tasks_ended_total", "status" => <&str>::from(*status)).increment(1);
        }
        self.shared.state.send_replace(Some(self.state.clone()));
        self.shared.pools.send_replace(self.roster.statuses());
        if !batch.commit.changes.definitions.is_empty() || !batch.commit.changes.tenants.is_empty() {
            self.shared.definitions.send_replace(());
        }
        self.shared.feed.publish(&batch.commit.events);
        for notice in std::mem::take(&mut batch.notices) {
            match notice {
                Notice::Order(order) => self.send(order).await,
                Notice::AtRest(id) => self.shared.feed.came_to_rest(id, batch.commit.changes.tasks.get(&id)),
            }
        }
    }

    async fn write_and_decide_ahead(
        &mut self,
        batch: &Batch,
        mailbox: &mut Mailbox,
    ) -> Result<(), JournalError> {
        let mut next = Round::new(self.begin(&batch.state));
        let (is_elsewhere, is_here) = (self.is_stop_file_elsewhere, &self.options.has_stop_file);
        let is_current =
            || !*self.shared.is_draining.borrow() && batch.state.has_stop_file == (is_elsewhere || is_here());
        let outcome = tokio::select! {
            biased;
            outcome = self.journal.commit(&batch.commit) => outcome,
            never = next.decide_ahead(mailbox, &self.roster, is_current) => match never {},
        };
        match outcome {
            Ok(()) => self.ahead = Some(next).filter(|next| !next.mail.is_empty()),
            Err(_) => mailbox.put_back(next.mail),
        }
        outcome
    }

    pub(super) async fn send(&mut self, order: Order) {
        for (pool, line) in self.roster.lines_for(&order) {
            if pool.is_none() {
                _ = line.send(order.clone()).await;
            } else if line.try_send(order.clone()).is_err() {
                // A slow worker must hold up nobody. Joining again makes up for what it has missed.
                self.roster.pool(pool).into_iter().for_each(Pool::hang_up);
            }
        }
    }
}
