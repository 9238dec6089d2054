//! Chromium's process, and the tasks that serve its pipes.

use std::fmt::Display;
use std::io::{self, pipe};
use std::sync::Arc;

use cdpkit::{CDP, RawEventStream, Sender as _};
use futures_util::StreamExt;
use parking_lot::Mutex;
use sandbox::{Backend, Bounds, Ending, Finished, Sandbox, Spec};
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::sync::{mpsc, watch};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::journal::{Answer, Journal};
use crate::limits::{ACTION_TIMEOUT, EXIT_TIMEOUT, LIFETIME, QUEUED_ANSWERS, STDERR_BYTES};
use crate::{Error, bridge, launch, text};

pub struct Chromium {
    pub driver: CDP,
    pub journal: Arc<Mutex<Journal>>,
    ending: watch::Receiver<Option<Error>>,
    _tasks: [AbortOnDropHandle<()>; 2],
}

impl Chromium {
    pub async fn start(sandbox: &Sandbox, spec: &Spec) -> Result<Self, Error> {
        if matches!(sandbox.backend(), Ok(Backend::Landlock)) {
            return Err(gone(
                "it needs sockets, which only the bubblewrap sandbox allows; see docs/sandbox.md",
            ));
        }
        let (driver, socket) = bridge::connect().await.map_err(gone)?;
        // The action's own timeout must come first.
        driver.set_command_timeout(2 * ACTION_TIMEOUT).map_err(gone)?;
        let events = driver.observe(["*"]).await.map_err(gone)?;

        let pipes = || Ok::<_, io::Error>((pipe()?, pipe()?, pipe()?));
        let ((stdin, to_it), (from_it, stdout), (complaints, stderr)) = pipes().map_err(gone)?;
        let to_it = Sender::from_owned_fd(to_it.into()).map_err(gone)?;
        let from_it = Receiver::from_owned_fd(from_it.into()).map_err(gone)?;
        let process =
            sandbox.spawn_with_input(spec, stdin.into(), stdout.into(), stderr.into()).map_err(gone)?;

        let (ended, ending) = watch::channel(None);
        let running = async move {
            let bounds = Bounds { time: LIFETIME, output_bytes: STDERR_BYTES };
            let finished = process.finish(complaints, bounds, &CancellationToken::new()).await;
            ended.send_replace(Some(finished.map_or_else(gone, cause)));
        };
        let journal = Arc::new(Mutex::new(Journal::default()));
        let serving = {
            let (driver, journal) = (driver.clone(), Arc::clone(&journal));
            let ((to_driver, from_driver), (answers, queued)) =
                (socket.split(), mpsc::channel(QUEUED_ANSWERS));
            async move {
                // The driver's queue of events has no bound, so it is emptied before the pipe is read.
                tokio::select! {
                    biased;
                    _ = bridge::to_chromium(from_driver, to_it) => {}
                    () = answer(&driver, queued) => {}
                    () = record(events, &journal, answers) => {}
                    _ = bridge::from_chromium(from_it, to_driver) => {}
                }
            }
        };
        let _tasks = [tokio::spawn(running), tokio::spawn(serving)].map(AbortOnDropHandle::new);
        Ok(Self { driver, journal, ending, _tasks })
    }

    /// How the process ended says more than the `symptom` that the driver met.
    pub async fn why_gone(&self, symptom: Error) -> Error {
        if self.journal.lock().has_crashed {
            return gone("the page crashed or closed itself");
        }
        let mut ending = self.ending.clone();
        let ended = timeout(EXIT_TIMEOUT, ending.wait_for(Option::is_some)).await;
        ended.ok().and_then(|it| it.ok()?.clone()).unwrap_or_else(|| gone(symptom_text(symptom)))
    }
}

/// It returns when the page is lost, which ends the connection and so fails every call that waits.
async fn record(mut events: RawEventStream, journal: &Mutex<Journal>, answers: mpsc::Sender<Answer>) {
    while let Some(event) = events.next().await {
        let mut journal = journal.lock();
        if let Some(answer) = journal.record(&event) {
            _ = answers.try_send(answer);
        }
        if journal.has_crashed {
            return;
        }
    }
}

async fn answer(driver: &CDP, mut queued: mpsc::Receiver<Answer>) {
    while let Some(Answer { session, method, params }) = queued.recv().await {
        _ = match session {
            Some(session) => driver.session(session).send_raw(method, params).await,
            None => driver.send_raw(method, params).await,
        };
    }
}

fn cause(finished: Finished) -> Error {
    match finished.ending {
        Ending::Exited(launch::NOT_FOUND) => Error::Missing,
        ending => {
            gone(format!("[{ending}] {}", text::line(&finished.output.text(), 2 * STDERR_BYTES)).trim())
        }
    }
}

fn symptom_text(symptom: Error) -> String {
    match symptom {
        Error::Failed(text) | Error::Gone(text) => text,
        Error::Missing => symptom.to_string(),
    }
}

fn gone(cause: impl Display) -> Error {
    Error::Gone(cause.to_string())
}
