//! From a message or a click in Slack to news for the engine. Slack waits three seconds, and then sends it again.

use std::sync::Arc;
use std::time::Duration;

use domain::TenantState;
use domain::base::names::Name;
use domain::model::run::source::{Arrival, Content, Reception, ReceptionOutcome, Source};
use domain::model::task::slack::{Deed, Said, SlackNews, SlackThread};
use forge::slack::Heard;
use secrets::hash_key;
use tokio::time::timeout;

use crate::http::app::App;
use crate::http::problem::Result;

/// It leaves time for the commit, which comes before the answer so that a crash loses nothing.
const CONTEXT_TIME: Duration = Duration::from_millis(1500);
const NO_CONTEXT: &str = "[The thread's earlier messages could not be read.]";

fn thread_of(source: &Name, heard: &Heard) -> SlackThread {
    SlackThread { source: source.clone(), channel: heard.channel.clone(), ts: heard.thread_ts.clone() }
}

/// The app hears all that is said in its channels.
pub fn is_for_us(tenant_state: &TenantState, source: &Name, heard: &Heard) -> bool {
    heard.is_to_us || tenant_state.live_in(&thread_of(source, heard)).is_some()
}

/// `arrival` says all but its content.
pub async fn receive(
    app: &App,
    tenant_state: &TenantState,
    source: &Source,
    arrival: Arrival,
    heard: Heard,
) -> Result<Reception> {
    let (grant, thread) = (app.slack_grant(tenant_state, source)?, thread_of(&arrival.source, &heard));
    let may_start = heard.click.is_none()
        && source.people.contains_key(&heard.user)
        && tenant_state.live_in(&thread).is_none();
    let mut context = String::new();
    if may_start && heard.is_in_a_thread {
        let read =
            timeout(CONTEXT_TIME, app.forges.slack(grant.clone()).context(source, &thread, &heard.ts)).await;
        context = read.ok().and_then(Result::ok).unwrap_or_else(|| NO_CONTEXT.to_owned());
    }
    let deed = match heard.click {
        Some((approval, choice)) => Deed::Clicked(approval, choice),
        None => Deed::Said(Said {
            thread,
            text: heard.text.clone(),
            is_to_us: heard.is_to_us,
            context,
            public_url: app.public_url.clone(),
        }),
    };
    let (tenant, content) =
        (tenant_state.tenant.id, Content::Slack(Box::new(SlackNews { user: heard.user.clone(), deed })));
    let key = hash_key(&format!("{tenant} {} {} {} {}", arrival.source, heard.channel, heard.user, heard.ts));
    // Of a mention's two deliveries, one is enough to say that it was refused.
    let is_the_twin =
        heard.is_to_us && !heard.channel.starts_with('D') && arrival.event.as_deref() == Some("message");
    let reception = app.report_arrival(tenant, Arrival { content, ..arrival }, Some(key)).await?;
    if reception.outcome == ReceptionOutcome::Ignored && !is_the_twin {
        let (app, text) =
            (Arc::clone(app), format!("Nothing was done: {}.", reception.reason.trim_end_matches('.')));
        tokio::spawn(async move {
            if let Err(error) = app.forges.slack(grant).whisper(&heard, &text).await {
                tracing::warn!(%error, "cannot tell a user of Slack why nothing was done");
            }
        });
    }
    Ok(reception)
}
