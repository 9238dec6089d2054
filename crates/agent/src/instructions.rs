//! Gives an agent the repository's instruction files: the root's at the start, and a folder's once it works there.

use std::collections::BTreeSet;
use std::sync::Arc;

use domain::base::names::ObjectId;
use domain::model::agent::transcript::{Message, Source};
use workspace::{Error, Instruction, Workspace};

use crate::Link;

/// So that a plan which names every folder does not bring all their files at once.
const MOST_AT_ONCE: usize = 8;
const MOST_LISTED: usize = 40;

#[derive(Default)]
pub struct Instructions {
    commit: Option<ObjectId>,
    /// Those beneath the root whose files this attempt has not yet given, each with a slash.
    folders: BTreeSet<String>,
}

impl Instructions {
    pub async fn of(link: &Link<'_>, workspace: &Workspace<'_>) -> Result<Self, Error> {
        let Some(commit) = link.runs_base().or(workspace.files().base.as_ref()) else {
            return Ok(Self::default());
        };
        Ok(Self {
            folders: workspace.mirror()?.instructed_folders(commit).await?,
            commit: Some(commit.clone()),
        })
    }

    /// The root's, those of the folders that `brief` names or that have changes, and where the others are.
    pub async fn at_start(&mut self, workspace: &Workspace<'_>, brief: &str) -> Result<Vec<String>, Error> {
        let mut sections = self.read(workspace, [String::new()]).await?;
        // In prose, a word without a slash is seldom a folder.
        let paths = paths_in(brief).filter(|path| path.contains('/')).map(str::to_owned).collect();
        sections.extend(self.for_paths(workspace, paths, true).await?);
        if !self.folders.is_empty() {
            let listed = Vec::from_iter(self.folders.iter().take(MOST_LISTED).map(String::as_str)).join(", ");
            let more = if self.folders.len() > MOST_LISTED { " and others" } else { "" };
            sections.push(format!(
                "Work in these folders must also follow the AGENTS.md or CLAUDE.md there: {listed}{more}."
            ));
        }
        Ok(sections)
    }

    /// Those of the folders that hold any of the `paths` or, `with_changes`, a changed file.
    pub async fn for_paths(
        &mut self,
        workspace: &Workspace<'_>,
        mut paths: Vec<String>,
        with_changes: bool,
    ) -> Result<Vec<String>, Error> {
        if with_changes && !self.folders.is_empty() {
            paths.extend(workspace.changed_files().await?.into_iter().map(|file| file.path));
        }
        let holds = |folder: &str, path: &str| match format!("{}/", path.trim_start_matches("./")) {
            absolute if absolute.starts_with('/') => absolute.contains(&format!("/{folder}")),
            relative => relative.starts_with(folder),
        };
        let entered = self.folders.extract_if(.., |folder| paths.iter().any(|path| holds(folder, path)));
        let entered: Vec<String> = entered.take(MOST_AT_ONCE).collect();
        self.read(workspace, entered).await
    }

    async fn read(
        &self,
        workspace: &Workspace<'_>,
        folders: impl IntoIterator<Item = String>,
    ) -> Result<Vec<String>, Error> {
        let (Some(commit), mut sections) = (&self.commit, Vec::new()) else { return Ok(Vec::new()) };
        for folder in folders {
            for Instruction { path, text } in workspace.mirror()?.instructions(commit, &folder).await? {
                sections.push(format!("## The repository's instructions, from {path}\n\n{text}"));
            }
        }
        Ok(sections)
    }
}

pub fn paths_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "`'\"()[]<>,;:=|&".contains(c)).filter(|word| !word.is_empty())
}

/// Whether the server has said that in one of the `messages`.
pub fn was_said(messages: &[Arc<Message>], section: &str) -> bool {
    messages.iter().any(|message| match &**message {
        Message::System { content }
        | Message::User { content, source: Source::Brief | Source::Notice, .. } => content.contains(section),
        _ => false,
    })
}
