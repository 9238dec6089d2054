//! Carries events to outbound webhooks. The engine stores a delivery with each event that a webhook
//! wants and rules on each attempt; this only sends. One task to a webhook, so a slow receiver delays no other.

mod message;

use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;
use domain::Command;
use domain::base::ids::TenantId;
use domain::base::input::excerpt;
use domain::base::names::Name;
use domain::protocol::command::SystemCommand;
use domain::protocol::webhook::{Delivery, DeliveryAttempt, Webhook};
use engine::Published;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use secrets::SigningKey;
use tokio::sync::broadcast::Receiver;
use tokio::time::{sleep, timeout};

use crate::http::app::App;

/// The least that Standard Webhooks asks for.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(15);
const RETRY_DATABASE_AFTER: Duration = Duration::from_secs(1);

pub struct WebhookSender {
    pub app: App,
    pub tenant: TenantId,
    pub name: Name,
    pub webhook: Arc<Webhook>,
}

impl WebhookSender {
    pub async fn run(self) {
        let engine = &self.app.engine;
        // An attempt made during a drain could not be recorded.
        while !engine.is_draining() {
            engine.leading().await;
            let events = engine.feed().subscribe(self.tenant, false).events;
            let patience = match self.app.store.scope_for_work(self.tenant).next_delivery(&self.name).await {
                Err(_) => RETRY_DATABASE_AFTER,
                Ok(None) => Duration::MAX,
                Ok(Some((delivery, event))) => {
                    match (delivery.next_attempt_at.unwrap_or_default() - Utc::now()).to_std() {
                        Ok(until_due) => until_due,
                        Err(_) => {
                            self.deliver(delivery, &event).await;
                            continue;
                        }
                    }
                }
            };
            _ = timeout(patience, self.news(events)).await;
        }
    }

    /// Ends when there may be a new delivery.
    async fn news(&self, mut events: Receiver<Arc<Published>>) {
        while events.recv().await.is_ok_and(|event| !self.webhook.may_want(event.kind)) {}
    }

    async fn deliver(&self, delivery: Delivery, event: &str) {
        let at = Utc::now();
        let outcome = self.send(&delivery, event).await;
        let response = outcome.as_ref().ok();
        let is_delivered = response.is_some_and(|response| response.status().is_success());
        metrics::counter!("taskyard_webhook_attempts_total", "outcome" => if is_delivered { "delivered" } else { "failed" })
            .increment(1);
        let attempt = DeliveryAttempt {
            at,
            response_status: response.map(|response| response.status().as_u16()),
            retry_after_seconds: response
                .and_then(|it| egress::retry_after(it.headers().get(RETRY_AFTER)?.to_str().ok()?))
                .map(|wait| wait.as_secs_f64().ceil() as u32),
            error: outcome.err().map(|said| excerpt(&said)),
        };
        let command = SystemCommand::Delivered { delivery: Box::new(delivery), attempt };
        let record = || {
            self.app.engine.submit(Command::System { tenant: self.tenant, command: command.clone() }, 0, None)
        };
        // Until it is recorded it is still due, and the receiver would get it again.
        while record().await.is_err() {
            sleep(RETRY_DATABASE_AFTER).await;
        }
    }

    /// The error never holds the URL, which for Slack is the credential.
    async fn send(&self, delivery: &Delivery, event: &str) -> Result<reqwest::Response, String> {
        let (app, Webhook { url, secret, format, .. }) = (&self.app, &*self.webhook);
        let state = app.engine.state().map_err(|error| error.to_string())?;
        let tenant_state = state.tenant_state(self.tenant).ok_or("the tenant is gone")?;
        let key: SigningKey =
            app.secret_for(tenant_state, "secret", secret, url).map_err(|it| it.to_string())?.parse()?;
        let client = app
            .guard
            .client_for(url, &tenant_state.tenant.terms.value.private_ranges)
            .map_err(|it| it.to_string())?;
        let body = message::body(*format, event, &tenant_state.tenant.slug, &app.public_url)
            .map_err(|it| it.to_string())?;
        drop(state);

        let (id, now) = (format!("msg_{}_{}", self.tenant.0.simple(), delivery.seq), Utc::now().timestamp());
        let request = client
            .post(url.clone())
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-signature", key.sign(&id, now, &body))
            .header("webhook-id", id)
            .header("webhook-timestamp", now);
        request
            .body(body)
            .timeout(ANSWER_TIMEOUT)
            .send()
            .await
            .map_err(|error| egress::describe(&error.without_url()))
    }
}
