//! A Chromium in the sandbox, driven from outside over its standard streams. All that it says is
//! untrusted, since the page and even the program are the agent's.
//!
//! This crate knows nothing of tasks, workspaces or models.

mod bridge;
mod chromium;
mod console;
mod input;
mod journal;
mod keys;
mod launch;
mod limits;
mod notes;
mod outline;
mod page;
mod reading;
mod refs;
mod text;

use sandbox::{Sandbox, Spec};
use tokio::time::timeout;

use chromium::Chromium;
pub use launch::LAUNCH;
use limits::{ACTION_TIMEOUT, RECOVERY_TIMEOUT};
use page::Page;
use refs::Refs;

/// A `target` is a ref from the latest outline, or else a CSS selector.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Action {
    Open { url: String },
    Click { target: String, times: u8 },
    Type { target: String, text: String },
    Press { key: String },
    Read,
    Screenshot,
}

/// In pixels. A side that is not given stays as it was.
#[derive(Debug, Clone, Copy, Default)]
pub struct Size {
    pub width: Option<u32>,
    pub height: Option<u32>,
}

#[derive(Debug)]
pub struct Seen {
    /// The page's address and outline, and what has happened since the last `Seen`.
    pub text: String,
    /// A PNG, or a JPEG if that would be too large.
    pub screenshot: Option<Vec<u8>>,
}

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    #[error(
        "this environment has no Chromium. Install `chromium` or `google-chrome` on its PATH, or set CHROME_BIN to one"
    )]
    Missing,
    /// The browser is still usable.
    #[error("{0}")]
    Failed(String),
    /// Drop the browser, and start another.
    #[error("the browser has ended: {0}")]
    Gone(String),
}

/// Dropping it ends Chromium's whole tree.
pub struct Browser {
    chromium: Chromium,
    page: Page,
    refs: Refs,
}

impl Browser {
    /// `spec` runs [`LAUNCH`].
    pub async fn start(sandbox: &Sandbox, spec: &Spec) -> Result<Self, Error> {
        let starting = async {
            let chromium = Chromium::start(sandbox, spec).await?;
            match Page::new(&chromium).await {
                Ok(page) => Ok(Self { chromium, page, refs: Refs::default() }),
                Err(error) => Err(chromium.why_gone(error).await),
            }
        };
        let late = |_| Error::Gone(format!("Chromium did not start within {} s", ACTION_TIMEOUT.as_secs()));
        timeout(ACTION_TIMEOUT, starting).await.map_err(late)?
    }

    pub async fn act(&mut self, action: Action, size: Size) -> Result<Seen, Error> {
        match timeout(ACTION_TIMEOUT, self.perform(action, size)).await {
            Ok(Err(error @ Error::Gone(_))) => Err(self.chromium.why_gone(error).await),
            Ok(outcome) => outcome,
            Err(_) => Err(self.recover().await),
        }
    }

    async fn perform(&mut self, action: Action, size: Size) -> Result<Seen, Error> {
        let page = &mut self.page;
        page.begin_action();
        page.resize(size).await?;
        match &action {
            Action::Open { url } => page.open(url).await?,
            Action::Click { target, times } => input::click(page, &self.refs, target, *times).await?,
            Action::Type { target, text } => input::fill(page, &self.refs, target, text).await?,
            Action::Press { key } => keys::press(page, key).await?,
            Action::Read | Action::Screenshot => {}
        }
        page.settle().await;
        let screenshot = if action == Action::Screenshot { Some(page.screenshot().await?) } else { None };
        let text = reading::describe(page, &mut self.refs, matches!(action, Action::Open { .. })).await?;
        Ok(Seen { text, screenshot })
    }

    async fn recover(&self) -> Error {
        let late = format!("the page did not answer within {} s", ACTION_TIMEOUT.as_secs());
        match timeout(RECOVERY_TIMEOUT, self.page.interrupt()).await {
            Ok(Ok(())) => Error::Failed(format!(
                "{late}, and was stopped. Look for a request that the server never answers, or a script that never ends"
            )),
            _ => Error::Gone(late),
        }
    }
}
