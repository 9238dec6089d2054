//! Finds the Postgres that is installed on this machine.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::Error;

pub const OLDEST_MAJOR: u32 = 15;

/// Folders whose entries are installations, and how those entries' names start.
const INSTALLATIONS: [(&str, &str); 5] = [
    ("/usr/lib/postgresql", ""),
    ("/usr", "pgsql-"),
    ("/opt/homebrew/opt", "postgresql"),
    ("/usr/local/opt", "postgresql"),
    ("/Applications/Postgres.app/Contents/Versions", ""),
];

#[derive(Debug, Clone)]
pub struct Programs {
    pub folder: PathBuf,
    pub major: u32,
}

impl Programs {
    /// The version that the cluster in `folder` was made with, or for a new one the first that is new enough.
    pub fn for_cluster(folder: &Path) -> Result<Self, Error> {
        let major = std::fs::read_to_string(folder.join("data/PG_VERSION"))
            .ok()
            .and_then(|text| text.trim().parse().ok());
        let suits = |found: &Self| major.map_or(found.major >= OLDEST_MAJOR, |major| found.major == major);
        Self::installed().find(suits).ok_or(Error::NotInstalled { major })
    }

    /// Those on the `PATH` first, and then the newest.
    pub(crate) fn installed() -> impl Iterator<Item = Self> {
        let on_path = which::which_all("initdb").into_iter().flatten();
        let on_path = on_path.filter_map(|initdb| Some(initdb.canonicalize().ok()?.parent()?.to_owned()));
        let installed = INSTALLATIONS.iter().flat_map(|(parent, start)| {
            let entries = Path::new(parent).read_dir().into_iter().flatten().flatten();
            let mut folders: Vec<_> = entries
                .filter(|entry| entry.file_name().to_string_lossy().starts_with(start))
                .map(|entry| entry.path().join("bin"))
                .collect();
            folders.sort();
            folders.into_iter().rev()
        });
        on_path.chain(installed).filter_map(Self::in_folder)
    }

    fn in_folder(folder: PathBuf) -> Option<Self> {
        // It prints "postgres (PostgreSQL) 15.18 (Debian …)".
        let said = Command::new(folder.join("postgres")).arg("--version").output().ok()?.stdout;
        let major = String::from_utf8_lossy(&said)
            .split(|c: char| !c.is_ascii_digit())
            .find_map(|word| word.parse().ok())?;
        Some(Self { folder, major })
    }
}
