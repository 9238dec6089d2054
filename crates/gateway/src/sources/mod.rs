//! Brings ticket systems' and forges' news to the engine: webhooks, polls of issues, and readings of pull requests.
//!
//! These only read the outside and say what they saw. The rules decide what follows.

mod handover;
mod poller;
pub mod slack;
mod watcher;
mod webhook;

use std::sync::Arc;

use domain::base::ids::{TaskId, TenantId};
use domain::base::names::{Name, RepoName};
use domain::model::run::source::{Arrival, Content, Reception, ReceptionOutcome};
use domain::protocol::command::SystemCommand;
use domain::state::answer::Answer;
use domain::{Command, TenantState};
use engine::{Idempotency, Reply};
use serde_json::json;

use crate::http::app::Gateway;
use crate::http::problem::{Problem, Result};

pub use self::poller::Poller;
pub use self::watcher::Watcher;
pub use self::webhook::receive;

/// The live runs that a source has started on a repository's tickets, each with its ticket's id and handle.
fn runs_of(tenant_state: &TenantState, source: &Name, repo: &RepoName) -> Vec<(TaskId, String, String)> {
    let runs = tenant_state.live_runs(repo).filter_map(|(id, run)| {
        let tracked = run
            .tracked
            .as_ref()
            .filter(|tracked| tracked.source.as_ref() == Some(source) && run.handed_over.is_none())?;
        Some((id, run.ticket_id.clone(), tracked.handle.clone()))
    });
    runs.collect()
}

impl Gateway {
    fn served_tenant(&self, tenant: TenantId) -> Option<Arc<TenantState>> {
        self.engine
            .state()
            .ok()?
            .tenant_state(tenant)
            .filter(|tenant_state| !tenant_state.tenant.terms.value.suspended)
            .cloned()
    }

    /// News that the rules refuse, or have had under the same `key`, still gets its line in the log.
    async fn report_arrival(
        &self,
        tenant: TenantId,
        arrival: Arrival,
        key: Option<String>,
    ) -> Result<Reception> {
        let submit = |arrival: Arrival, idempotency| {
            let weight = arrival.weight();
            self.engine.submit(
                Command::System { tenant, command: SystemCommand::Arrived(Box::new(arrival)) },
                weight,
                idempotency,
            )
        };
        let reception =
            |answer: &Answer| if let Answer::Reception(it) = answer { Some(it.clone()) } else { None };
        let remember = Box::new(move |answer: &Answer| json!(reception(answer)).to_string());
        let idempotency = key.map(|key| Idempotency { key, fingerprint: String::new(), remember });

        let mut reply = submit(arrival.clone(), idempotency).await;
        let settled = match (&reply, &arrival.content) {
            (Ok(Reply::Repeat(first)), _) => {
                Some(match serde_json::from_str::<Reception>(first).map_err(Problem::internal)? {
                    first if first.outcome == ReceptionOutcome::Ignored => first,
                    first => Reception {
                        outcome: ReceptionOutcome::Duplicate,
                        reason: "it was delivered before".into(),
                        ..first
                    },
                })
            }
            (Err(engine::Error::Refused(refusal)), Content::News(news)) => {
                Some(Reception { ticket_id: Some(news.ticket.id.clone()), ..Reception::ignored(refusal) })
            }
            (Err(engine::Error::Refused(refusal)), Content::Slack(_)) => Some(Reception::ignored(refusal)),
            _ => None,
        };
        if let Some(settled) = settled {
            reply = submit(Arrival { content: Content::Settled(settled), ..arrival }, None).await;
        }
        match reply? {
            Reply::Fresh(answer) => reception(&answer),
            Reply::Repeat(_) | Reply::Strays(_) => None,
        }
        .ok_or_else(|| Problem::internal("the engine's answer is not a reception"))
    }
}
