//! The one drain routine, and the strategies that are presets of it.

use std::time::Duration;

use serde::Deserialize;
use tokio::time::timeout;

use super::{FAREWELL_TIMEOUT, Server};

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GracefulShutdown {
    strategy: Strategy,
    /// Its times bound the other strategies' waits too.
    #[serde(deserialize_with = "domain::input::or_default")]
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

    pub fn saves_workspaces(self) -> bool {
        self.strategy == Strategy::Checkpoint
    }
}

impl Server {
    /// Stops work at step boundaries, cuts off what has not reached one when patience ends or
    /// `impatience` fires, and stops Postgres last.
    pub async fn drain(mut self, impatience: impl Future<Output = ()>) {
        let GracefulShutdown { strategy, cooperative_timeout: patience, .. } = self.graceful_shutdown;
        let (engine, seconds) = (&self.gateway.engine, |seconds: u32| Duration::from_secs(seconds.into()));
        engine.drain();
        if strategy == Strategy::FinishTool {
            self.cut_off.model_calls.cancel();
        }
        if strategy != Strategy::Immediate {
            tokio::select! {
                _ = timeout(seconds(patience.grace_seconds), engine.idle()) => {}
                () = impatience => {}
            }
        }
        self.cut_off.everything.cancel();
        if timeout(seconds(patience.cleanup_seconds), engine.idle()).await.is_err() {
            tracing::warn!("some work was not recorded; the next start will take it as interrupted");
        }
        _ = timeout(FAREWELL_TIMEOUT, self.gateway.close_feeds()).await;
        self.stop_listening.cancel();
        _ = timeout(FAREWELL_TIMEOUT, self.http).await;
        self.parts.shutdown().await;
        self.database.close().await;
    }
}
