//! One server's connection to the disk, with every way in which it can go wrong.

use std::time::Duration;

use async_trait::async_trait;
use domain::{Rows, RowsToLoad};
use taskyard_engine::{Commit, Journal, JournalError, Receipt};
use tokio::time::Instant;

use crate::promises;
use crate::world::{Facts, World};

const LEASE: Duration = Duration::from_secs(5);
/// Often longer than the lease.
const LONGEST_STALL_MS: u64 = 9000;

pub struct FaultyJournal {
    pub world: World,
    pub holder: u64,
    pub epoch: u64,
    pub is_second: bool,
}

fn unavailable() -> JournalError {
    JournalError::Unavailable("simulated".to_owned())
}

impl FaultyJournal {
    fn misfortune(&self, what: &'static str) -> bool {
        let mut facts = self.world.lock();
        // There are about four chances in each call.
        let strikes = facts.chance.u32(..4000) < facts.faults_in_1000;
        if strikes {
            facts.count(what);
        }
        strikes
    }

    async fn travel(&self, lost: &'static str) -> Result<(), JournalError> {
        self.world.dawdle(if self.misfortune("stalls") { LONGEST_STALL_MS } else { 3 }).await;
        if self.misfortune(lost) { Err(unavailable()) } else { Ok(()) }
    }

    async fn call<T>(
        &self,
        work: impl FnOnce(&mut Facts) -> Result<T, JournalError>,
    ) -> Result<T, JournalError> {
        self.travel("lost requests").await?;
        let outcome = {
            let mut facts = self.world.lock();
            if let Some((epoch, commit)) = facts.disk.straggler.take().filter(|_| facts.chance.bool())
                && apply(&mut facts, epoch, commit).is_ok()
            {
                facts.count("late commits");
            }
            work(&mut facts)
        };
        self.travel("lost answers").await.and(outcome)
    }
}

fn apply(facts: &mut Facts, epoch: u64, commit: Commit) -> Result<(), JournalError> {
    if facts.disk.epoch != epoch {
        return Err(JournalError::NotLeader);
    }
    promises::before_a_commit(facts, &commit);
    let calls: Vec<_> =
        commit.changes.calls.keys().filter(|id| !facts.disk.rows.calls.contains_key(id)).copied().collect();
    commit.events.iter().for_each(|event| facts.count(event.kind));
    facts.disk.write(commit);
    calls.into_iter().for_each(|call| promises::of_a_new_hold(facts, call));
    Ok(())
}

#[async_trait]
impl Journal for FaultyJournal {
    async fn take_over(&mut self) -> Result<Rows, JournalError> {
        let taking = self.call(|facts| {
            match facts.disk.lease {
                Some((holder, _)) if holder == self.holder => {}
                Some((_, renewed)) if renewed.elapsed() < LEASE => {
                    return Err(JournalError::HeldAt(String::new()));
                }
                Some(_) => facts.count("takeovers"),
                None => {}
            }
            facts.disk.lease = Some((self.holder, Instant::now()));
            facts.disk.epoch += 1;
            Ok((facts.disk.epoch, facts.disk.live()))
        });
        let (epoch, rows) = taking.await?;
        self.epoch = epoch;
        Ok(rows)
    }

    async fn announce_stop_file(&mut self) -> Result<(), JournalError> {
        unreachable!("no simulated server has the file")
    }

    async fn is_stop_file_announced(&mut self) -> Result<bool, JournalError> {
        Ok(false)
    }

    async fn renew(&mut self) -> Result<(), JournalError> {
        self.call(|Facts { disk, .. }| {
            let renewed =
                (disk.epoch == self.epoch).then(|| disk.lease = Some((self.holder, Instant::now())));
            renewed.ok_or(JournalError::NotLeader)
        })
        .await
    }

    fn another(&self) -> Self {
        Self { world: self.world.clone(), is_second: true, ..*self }
    }

    async fn connect(&mut self) -> Result<(), JournalError> {
        self.call(|_| Ok(())).await
    }

    async fn load(&mut self, rows_to_load: &RowsToLoad, most: usize) -> Result<Option<Rows>, JournalError> {
        self.call(|facts| Ok(Some(facts.disk.needed(rows_to_load)).filter(|rows| rows.tasks.len() <= most)))
            .await
    }

    async fn receipts(&mut self, keys: &[&str]) -> Result<Vec<Receipt>, JournalError> {
        self.call(|facts| Ok(keys.iter().filter_map(|key| facts.disk.receipts.get(*key)).cloned().collect()))
            .await
    }

    async fn commit(&mut self, commit: &Commit) -> Result<(), JournalError> {
        let commit = commit.clone();
        if self.is_second {
            self.world.lock().count("commits apart");
        }
        if self.misfortune("rejected commits") {
            return Err(JournalError::Rejected("simulated".to_owned()));
        }
        if self.misfortune("timeouts") {
            self.world.lock().disk.straggler = Some((self.epoch, commit));
            return Err(unavailable());
        }
        self.call(|facts| apply(facts, self.epoch, commit)).await
    }
}

impl Drop for FaultyJournal {
    /// The lease is free once its holder's connection is gone.
    fn drop(&mut self) {
        self.world.lock().disk.lease.take_if(|(holder, _)| *holder == self.holder && !self.is_second);
    }
}
