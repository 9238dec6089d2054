//! Taking the lease and loading the live work, or following the server that has it.

use std::time::Duration;

use domain::protocol::command::SystemCommand;
use domain::protocol::host::Order;
use domain::protocol::report::Exit;
use domain::{Notice, State};
use tokio::time::sleep;

use super::Actor;
use crate::apart::Apart;
use crate::{Journal, JournalError, Standing};

/// How soon a standby, or an engine whose database went away, tries again.
const RECOVER_EVERY: Duration = Duration::from_millis(200);

impl<J: Journal> Actor<J> {
    pub(super) async fn recover_patiently(&mut self) {
        let mut last_logged = None;
        while let Err(fault) = self.recover().await {
            if let JournalError::HeldAt(address) = &fault {
                self.follow(address).await;
                if (self.options.has_stop_file)() {
                    _ = self.journal.announce_stop_file().await;
                }
            } else if last_logged != Some(std::mem::discriminant(&fault)) {
                tracing::warn!(%fault, "the engine is waiting");
            }
            last_logged = Some(std::mem::discriminant(&fault));
            sleep(RECOVER_EVERY).await;
        }
    }

    async fn follow(&mut self, address: &str) {
        let standing = Standing::Following(address.to_owned());
        if *self.shared.standing.borrow() != standing {
            tracing::info!(address, "another server holds the lease");
            self.shared.standing.send_replace(standing);
            // The leader has given their tasks to others.
            for attempt in Vec::from_iter(self.roster.attempts()) {
                self.send(Order::Interrupt(attempt)).await;
            }
        }
        if self.is_draining() {
            std::future::pending().await
        }
    }

    /// The one path for a start, a takeover and a commit of unknown outcome.
    async fn recover(&mut self) -> Result<(), JournalError> {
        self.roster.forget_remote();
        let mut stored = State::default();
        (stored.tariff, stored.executors) = (self.options.tariff.clone(), self.options.executors.clone());
        stored.admit(self.journal.take_over().await?);
        self.apart = Apart::new(Some(self.journal.another()));
        self.is_stop_file_elsewhere = self.journal.is_stop_file_announced().await?;
        stored.has_stop_file = self.has_stop_file();
        let mut batch = self.begin(&stored);
        batch.catch_up(&self.roster);
        let draining = self.is_draining();
        for tenant_state in stored.tenant_states() {
            let tenant = tenant_state.tenant.id;
            for attempt in tenant_state.open_attempts() {
                let has_left = self.departed.contains(&attempt);
                match tenant_state.task(attempt.task) {
                    _ if self.roster.has(attempt) => {}
                    Ok(task) if task.progress.attempt == attempt.number && task.progress.worker.is_some() => {
                        self.roster.add(attempt, &task, task.progress.worker);
                    }
                    _ => {
                        let exit = if has_left { Exit::Left } else { Exit::Lost };
                        batch.upkeep(tenant, SystemCommand::WorkerLeft { attempt, exit, draining });
                    }
                }
            }
            if !draining {
                batch.upkeep(tenant, SystemCommand::Restart { by_hand: self.options.resumes_by_hand });
            }
        }
        // A cancel may have been committed without its order being sent.
        let outlived = self.roster.attempts().filter(|attempt| !stored.is_current(*attempt));
        batch.notices.extend(outlived.map(|attempt| Notice::Order(Order::Interrupt(attempt))));
        self.look_after(&mut batch);
        self.commit(batch, None).await?;
        self.shared.feed.reset();
        self.shared.definitions.send_replace(());
        Ok(())
    }
}
