//! Keeping a git folder and its list of packs in the archive in step.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use domain::base::content::Content;
use domain::base::ids::PackId;
use domain::base::names::ObjectId;
use domain::protocol::archive::{Archive, Holding, PART_BYTES, Pack, Request, Response};
use domain::protocol::host::HostError;
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

use crate::Error;

/// In a git folder: the tips of the packs that it has, in the archive's order.
const TIPS: &str = "archived";
/// So many small packs in a row become one. A machine that lacks them runs git once for each.
const COMPACTED_AT_ONCE: usize = 32;

type Turns = HashMap<PathBuf, Weak<tokio::sync::Mutex<()>>>;

#[derive(Clone, Default)]
pub struct Access {
    archive: Option<Arc<dyn Archive>>,
    /// By git folder, so that two jobs never move the same objects.
    turns: Arc<Mutex<Turns>>,
}

/// One job's turn at a git folder's packs.
pub struct Exchange<'a> {
    archive: &'a dyn Archive,
    holding: Holding,
    folder: &'a Path,
    tips: Vec<ObjectId>,
    /// Listed, and not yet taken in.
    pending: Vec<Pack>,
    _turn: OwnedMutexGuard<()>,
}

impl Access {
    pub fn to(&self, archive: Arc<dyn Archive>) -> Self {
        Self { archive: Some(archive), ..self.clone() }
    }

    /// Waits until no other job on this machine has a turn at `place`.
    pub async fn turn(&self, place: &Path) -> OwnedMutexGuard<()> {
        let turn = {
            let mut turns = self.turns.lock();
            turns.retain(|_, turn| turn.strong_count() > 0);
            let known = turns.entry(place.to_owned()).or_default();
            let turn = known.upgrade().unwrap_or_default();
            *known = Arc::downgrade(&turn);
            turn
        };
        turn.lock_owned().await
    }

    pub async fn open<'a>(&'a self, holding: Holding, folder: &'a Path) -> Result<Exchange<'a>, Error> {
        let archive = self.archive.as_deref().ok_or_else(|| io::Error::other("there is no archive"))?;
        let _turn = self.turn(folder).await;
        // Without the file, every pack is taken in again, which does no harm.
        let tips = tokio::fs::read_to_string(folder.join(TIPS))
            .await
            .unwrap_or_default()
            .lines()
            .map_while(|line| line.parse().ok())
            .collect();
        Ok(Exchange { archive, holding, folder, tips, pending: Vec::new(), _turn })
    }
}

/// The git command for a pack of that size. Git slows down with many packs, and with many loose objects.
pub fn taking_in(bytes: u64) -> &'static [&'static str] {
    if bytes < PART_BYTES / 4 { &["unpack-objects", "-q"] } else { &["index-pack", "--stdin", "--fix-thin"] }
}

fn unexpected() -> Error {
    HostError::Refused("the archive gave an answer of the wrong kind".to_owned()).into()
}

impl Exchange<'_> {
    /// Newest last. All that these need is both here and in the archive.
    pub fn tips(&self) -> &[ObjectId] {
        &self.tips
    }

    /// For a folder that has just been made anew.
    pub fn start_over(&mut self) {
        self.tips.clear();
    }

    /// The packs that the folder lacks, in order.
    async fn missing(&mut self) -> Result<Vec<Pack>, Error> {
        loop {
            let skip = self.tips.len().saturating_sub(1) as u32;
            let Response::Packs(mut packs) = self.archive.ask(&self.holding, &Request::List { skip }).await?
            else {
                return Err(unexpected());
            };
            match self.tips.last() {
                None => return Ok(packs),
                Some(last) if packs.first().is_some_and(|pack| pack.tip == *last) => {
                    return Ok(packs.split_off(1));
                }
                // The database has been restored from a backup, or the repository removed.
                Some(_) => self.tips.clear(),
            }
        }
    }

    /// A file without a name, beside the git folder and so on the same disk.
    pub fn spool(&self) -> io::Result<File> {
        tempfile::tempfile_in(self.folder.parent().unwrap_or(self.folder))
    }

    /// The next pack that the folder lacks, with the packs that it stands for. The last of those is its own.
    pub async fn next(&mut self) -> Result<Option<(File, Vec<Pack>)>, Error> {
        let mut refusal = None;
        loop {
            if self.pending.is_empty() {
                self.pending = self.missing().await?;
            }
            let Some(place) = self.pending.iter().position(|pack| pack.bytes > 0) else { return Ok(None) };
            let packs = Vec::from_iter(self.pending.drain(..=place));
            match self.download(&packs[place]).await {
                // It may have been compacted since the list was read.
                Err(Error::Archive(HostError::Refused(_)))
                    if refusal.replace(packs[place].id) != Some(packs[place].id) =>
                {
                    self.pending.clear();
                }
                file => return Ok(Some((file?, packs))),
            }
        }
    }

    async fn download(&self, pack: &Pack) -> Result<File, Error> {
        let mut file = self.spool()?;
        for part in pack.parts() {
            let Response::Part(Content(bytes)) =
                self.archive.ask(&self.holding, &Request::Read { pack: pack.id, part }).await?
            else {
                return Err(unexpected());
            };
            file.write_all(&bytes)?;
        }
        file.rewind()?;
        Ok(file)
    }

    /// Call it once the objects of the next missing packs are in the folder.
    pub async fn note(&mut self, tips: impl IntoIterator<Item = ObjectId>) -> Result<(), Error> {
        self.tips.extend(tips);
        let lines: String = self.tips.iter().flat_map(|tip| [tip.as_str(), "\n"]).collect();
        Ok(tokio::fs::write(self.folder.join(TIPS), lines).await?)
    }

    /// The position from which the packs are due to become one, if they are. A large one gains little by that.
    pub async fn due_for_compaction(&self) -> Result<Option<usize>, Error> {
        let Some(first) =
            self.tips.len().checked_sub(COMPACTED_AT_ONCE).filter(|first| first % COMPACTED_AT_ONCE == 0)
        else {
            return Ok(None);
        };
        let Response::Packs(packs) =
            self.archive.ask(&self.holding, &Request::List { skip: first as u32 }).await?
        else {
            return Err(unexpected());
        };
        let large = packs.iter().take(COMPACTED_AT_ONCE).rposition(|pack| pack.bytes > 4 * PART_BYTES);
        Ok(Some(first + large.map_or(0, |place| place + 1)).filter(|first| first + 1 < self.tips.len()))
    }

    /// `file` has all that the tips from `first` need beyond those before them. If it fails, the packs stay as they are.
    pub async fn compact(&self, first: usize, file: File) -> Result<(), Error> {
        let Some(tip) = self.tips.last() else { return Ok(()) };
        let pack = self.write(file, tip, BTreeSet::new()).await?;
        Ok(self
            .archive
            .ask(&self.holding, &Request::Compact { first: first as u32, pack })
            .await
            .map(drop)?)
    }

    async fn write(
        &self,
        mut file: File,
        tip: &ObjectId,
        shallow: BTreeSet<ObjectId>,
    ) -> Result<Pack, Error> {
        let pack = Pack {
            id: PackId(uuid::Uuid::now_v7()),
            tip: tip.to_owned(),
            bytes: file.metadata()?.len(),
            shallow,
        };
        file.rewind()?;
        for part in pack.parts() {
            let mut bytes = Vec::new();
            (&file).take(PART_BYTES).read_to_end(&mut bytes)?;
            self.archive
                .ask(&self.holding, &Request::Write { pack: pack.clone(), part, content: Content(bytes) })
                .await?;
        }
        Ok(pack)
    }

    pub async fn upload(
        &mut self,
        file: File,
        tip: &ObjectId,
        shallow: BTreeSet<ObjectId>,
    ) -> Result<(), Error> {
        let pack = self.write(file, tip, shallow).await?;
        match self.archive.ask(&self.holding, &Request::Add(pack)).await? {
            Response::Added { position } if position as usize == self.tips.len() => {
                self.note([tip.to_owned()]).await
            }
            // Another machine came between, and the next look at the list brings both.
            Response::Added { .. } => Ok(()),
            _ => Err(unexpected()),
        }
    }
}
