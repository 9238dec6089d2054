//! The one drain routine, and the strategies that are presets of it.

use std::time::Duration;

use agent::Shutdown;
use serde::Deserialize;
use tokio::time::{sleep, timeout};

use super::{FAREWELL_TIMEOUT, Server};

/// For the other servers to find the next leader. A write that met a closing connection could not be sent again.
const HANDOVER: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GracefulShutdown {
    strategy: Strategy,
    /// Its times bound the other strategies' waits too.
    #[serde(deserialize_with = "domain::base::input::or_default")]
    cooperative_timeout: Patience,
    resume: Resume,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Strategy {
    #[default]
    CooperativeTimeout,
    Immediate,
    FinishTool,
    Checkpoint,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Patience {
    /// For running steps to finish.
    grace_seconds: u32,
    /// For those that are then cut off to be recorded.
    cleanup_seconds: u32,
}

impl Default for Patience {
    fn default() -> Self {
        Self { grace_seconds: 30, cleanup_seconds: 5 }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Resume {
    #[default]
    Automatic,
    Manual,
}

impl GracefulShutdown {
    pub fn resumes_by_hand(self) -> bool {
        self.resume == Resume::Manual
    }

    pub fn cut_off(self) -> Shutdown {
        Shutdown { saves_workspaces: self.strategy == Strategy::Checkpoint, ..Shutdown::default() }
    }

    /// Waits for a draining pool to be `idle`, and cuts off what has not reached a step's end when patience ends or `impatience` fires.
    pub async fn wind_down(
        self,
        cut_off: &Shutdown,
        idle: impl AsyncFn(),
        impatience: impl Future<Output = ()>,
    ) {
        let (patience, seconds) =
            (self.cooperative_timeout, |seconds: u32| Duration::from_secs(seconds.into()));
        if self.strategy == Strategy::FinishTool {
            cut_off.model_calls.cancel();
        }
        if self.strategy != Strategy::Immediate {
            tokio::select! {
                _ = timeout(seconds(patience.grace_seconds), idle()) => {}
                () = impatience => {}
            }
        }
        cut_off.everything.cancel();
        if timeout(seconds(patience.cleanup_seconds), idle()).await.is_err() {
            tracing::warn!("some work was not recorded, and will be taken as interrupted");
        }
    }
}

impl Server {
    /// Ending the engine frees the lease at once. Postgres stops last.
    pub async fn drain(mut self, impatience: impl Future<Output = ()>) {
        let engine = &self.gateway.engine;
        engine.drain();
        self.graceful_shutdown.wind_down(&self.cut_off, async || engine.idle().await, impatience).await;
        _ = timeout(FAREWELL_TIMEOUT, self.gateway.close_feeds()).await;
        self.parts.shutdown().await;
        if self.gateway.has_followers() {
            sleep(HANDOVER).await;
        }
        self.stop_listening.cancel();
        _ = timeout(FAREWELL_TIMEOUT, self.http).await;
        self.database.close().await;
    }
}
