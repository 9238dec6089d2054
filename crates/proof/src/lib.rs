//! Tells a fix from a fake. It says how to make the old code with the new tests and the new code with the old, and
//! judges what came of running them. It knows nothing of git, the sandbox or the server.

mod bodies;
mod hunks;
mod inline;
mod judging;
mod manifests;
mod outcomes;
mod paths;
mod rigging;
mod splitting;
mod successors;

pub use hunks::Hunk;
pub use judging::{Runs, judge};
pub use outcomes::{Outcomes, Ran};
pub use paths::{is_test, lists_packages, steers_setup};
pub use splitting::{Split, split};

/// A file that the change adds, alters or removes.
#[derive(Debug, Clone, PartialEq)]
pub struct Changed {
    pub path: String,
    pub old: Content,
    pub new: Content,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Content {
    Absent,
    Text(String),
    /// Not text, too long, or no regular file.
    Opaque,
}

impl Content {
    /// Empty if the file is absent.
    fn text(&self) -> Option<&str> {
        match self {
            Self::Absent => Some(""),
            Self::Text(text) => Some(text),
            Self::Opaque => None,
        }
    }
}

/// What is to become of one of the changed files, named by its place among them.
#[derive(Debug, Clone, PartialEq)]
pub enum Edit {
    Undo(usize),
    Write(usize, String),
}

#[cfg(test)]
mod tests;
