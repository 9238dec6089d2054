//! One request to one model: what it may cost at most, and what became of it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use domain::base::failure::{Failure, FailureCode};
use domain::model::agent::Agent;
use domain::model::agent::transcript::Reply;
use domain::model::tenant::ledger::Charge;
use domain::model::tenant::settings::ModelRef;
use egress::Admitted;
use futures_util::FutureExt;
use metrics::{counter, histogram};
use parking_lot::Mutex;
use secrecy::ExposeSecret;
use serde_json::Value;
use slots::Slots;
use tokio::time::timeout;

use crate::abilities::Abilities;
use crate::cloud::event_stream;
use crate::cloud::identity::Pass;
use crate::errors::without;
use crate::prices::Price;
use crate::provider::Provider;
use crate::request::Request;
use crate::{CallError, Prompt, Protocol, Remedy, Unusable, protocols, stream};

const IDLE_TIMEOUT: Duration = Duration::from_secs(300);
/// For a stream that keeps itself alive and says nothing.
const REPLY_TIMEOUT: Duration = Duration::from_secs(3600);
/// A gateway that fails a second request in a row this soon has reached no model.
const PROMPT_REFUSAL: Duration = Duration::from_secs(10);
/// Of code, as compaction reckons too.
const BYTES_PER_TOKEN: u64 = 3;
const MAX_ERROR_BYTES: usize = 64 << 10;

pub struct Model {
    pub name: ModelRef,
    pub(crate) abilities: Arc<Mutex<Abilities>>,
    pub(crate) price: Price,
    pub(crate) provider: Arc<Provider>,
}

#[derive(Debug)]
pub struct Exchange {
    pub charge: Charge,
    pub outcome: Result<Reply, CallError>,
}

impl Exchange {
    /// What may have been billed is not repeated for an hour, as what was turned away is.
    fn new(charge: Charge, mut outcome: Result<Reply, CallError>) -> Self {
        if let Err(CallError { remedy: remedy @ Remedy::Wait(_), .. }) = &mut outcome
            && charge != Charge::Nothing
        {
            *remedy = Remedy::Retry;
        }
        Self { charge, outcome }
    }
}

impl Model {
    pub fn prepare(&self, prompt: &Prompt<'_>) -> Request {
        let abilities = *self.abilities.lock();
        let prompt = &Prompt { without_images: prompt.without_images || abilities.is_blind, ..*prompt };
        let body = protocols::request(&self.provider.config, &self.name, &abilities, prompt);
        let body = Bytes::from(serde_json::to_vec(&body).unwrap_or_default());
        let shown = || prompt.images.iter().flatten().filter(|_| !prompt.without_images);
        let image_bytes = shown().map(|image| image.bytes.len().div_ceil(3) as u64 * 4).sum();
        let input_tokens = self
            .most_input_tokens(prompt.continues, (body.len() as u64).saturating_sub(image_bytes))
            + shown().map(|image| abilities.most_tokens_for(image)).sum::<u64>();
        Request { image_bytes, ..self.request(body, abilities, input_tokens, prompt.max_tokens) }
    }

    pub fn context_tokens(&self) -> Option<u32> {
        self.abilities.lock().context_tokens
    }

    /// The most that one reply to the agent may be.
    pub fn reply_tokens(&self, agent: &Agent) -> u32 {
        self.abilities.lock().reply_tokens(agent.max_tokens.map(Into::into))
    }

    /// The provider's scheme, host and port, which are for the operator's eyes.
    pub fn origin(&self) -> String {
        self.provider.config.base_url.origin().ascii_serialization()
    }

    /// No token is shorter than a byte. What the model has counted already needs no such margin,
    /// but its last output counts in full, as reasoning comes back larger than its signature.
    fn most_input_tokens(&self, continues: Option<&Reply>, request_bytes: u64) -> u64 {
        match continues {
            Some(Reply { model, usage: Some(usage), request_bytes: earlier, .. }) if *model == self.name => {
                u64::from(usage.input_tokens)
                    + u64::from(usage.output_tokens)
                    + request_bytes.saturating_sub(*earlier)
            }
            _ => request_bytes,
        }
    }

    /// Why no request may be sent just now, if none may.
    pub fn resting(&self) -> Option<CallError> {
        let rest = &self.provider.rest;
        let away = || {
            rest.outages
                .known(&self.name.model)
                .map(|away| CallError::away(away.cause, Some(away.next_probe_in)))
        };
        rest.left().map(|left| CallError::resting(&self.name.provider, left)).or_else(away)
    }

    /// Whether the provider has a `max_concurrent`.
    pub fn is_rationed(&self) -> bool {
        self.provider.config.max_concurrent.is_some()
    }

    /// The provider's `max_concurrent`. A caller holds one of them while it sends.
    pub fn slots(&self) -> &Slots {
        &self.provider.calls
    }

    /// Sends the request once. `stop` cuts it off, and `on_text` gets the reply's text as it comes.
    pub async fn send(
        &self,
        request: Request,
        stop: impl Future<Output = ()>,
        on_text: impl FnMut(&str) + Send,
    ) -> Exchange {
        let stopped =
            |charge| Exchange { charge, outcome: Err(CallError::unavailable("the request was cut off")) };
        let mut stop = std::pin::pin!(stop);
        if stop.as_mut().now_or_never().is_some() {
            return stopped(Charge::Nothing);
        }
        if let Some(error) = self.resting() {
            return Exchange { charge: Charge::Nothing, outcome: Err(error) };
        }
        let (rest, began) = (&self.provider.rest, Instant::now());
        let admitted = match rest.outages.admit(&self.name.model) {
            Ok(admitted) => admitted,
            Err(away) => {
                return Exchange {
                    charge: Charge::Nothing,
                    outcome: Err(CallError::away(away.cause, Some(away.next_probe_in))),
                };
            }
        };
        let (written_for, reply_tokens, is_ours) =
            (request.abilities, request.reply_tokens, request.passage.is_none());
        // Nothing has been sent while we wait for credentials.
        let pass = tokio::select! {
            pass = self.pass() => pass,
            () = &mut stop => return stopped(Charge::Nothing),
        };
        let exchange = async {
            match pass {
                Ok(pass) => self.exchange(request, pass.as_ref(), admitted, on_text).await,
                Err(error) => Exchange::new(Charge::Nothing, Err(error)),
            }
        };
        let mut is_cut_off = false;
        let mut exchange = tokio::select! {
            exchange = timeout(REPLY_TIMEOUT, exchange) => exchange.unwrap_or_else(|_| stopped(Charge::Unknown)),
            () = stop => {
                is_cut_off = true;
                stopped(Charge::Unknown)
            }
        };
        let mut outage = None;
        if let Err(CallError { failure, remedy }) = &mut exchange.outcome {
            failure.message = without(self.key(), &failure.message);
            match (*remedy, failure.code) {
                (Remedy::Wait(asked), FailureCode::ProviderRateLimit) => {
                    rest.extend(asked);
                    // With no time named, the wait must grow as an outage's does.
                    outage = asked.is_none().then(|| failure.message.clone());
                }
                (Remedy::Wait(_) | Remedy::Retry, _) if !is_cut_off => outage = Some(failure.message.clone()),
                (Remedy::Adapt(lesson), _) => {
                    let mut abilities = self.abilities.lock();
                    if is_ours {
                        abilities.learn(lesson, reply_tokens);
                    }
                    if *abilities == written_for {
                        *remedy = Remedy::None;
                    }
                }
                _ => {}
            }
        }
        rest.outages.note(&self.name.model, outage.as_deref());
        measure(&exchange, began.elapsed());
        exchange
    }

    async fn pass(&self) -> Result<Option<Pass>, CallError> {
        let Some(identity) = &self.provider.identity else { return Ok(None) };
        identity.pass().await.map(Some)
    }

    async fn exchange(
        &self,
        mut request: Request,
        pass: Option<&Pass>,
        admitted: Admitted,
        on_text: impl FnMut(&str) + Send,
    ) -> Exchange {
        let failed = |charge, error| Exchange::new(charge, Err(error));
        let began = Instant::now();
        let config = &self.provider.config;
        let idle = config
            .idle_timeout_seconds
            .map_or(IDLE_TIMEOUT, |seconds| Duration::from_secs(seconds.get().into()));
        let request_bytes = (request.body.len() as u64).saturating_sub(request.image_bytes);
        let (passage, secret) = (request.passage.take(), pass.and_then(Pass::secret).or(self.key()));
        let headers = passage.as_ref().map(|passage| passage.headers.clone()).unwrap_or_default();
        let post = match self.post(request.body, headers, pass).await {
            Ok(post) => post,
            Err(error) => return failed(Charge::Nothing, error),
        };
        let unanswered = |is_free: bool| match is_free
            || admitted == Admitted::AsProbe && began.elapsed() < PROMPT_REFUSAL
        {
            true => Charge::Nothing,
            false => Charge::Unknown,
        };
        let response = match timeout(idle, self.provider.client.execute(post)).await {
            Ok(Ok(response)) => response,
            Ok(Err(error)) => {
                let is_unsent = error.is_connect() || error.is_builder();
                return failed(unanswered(is_unsent), self.unreachable(error));
            }
            Err(_) => return failed(Charge::Unknown, stream::silent(idle)),
        };

        let status = response.status().as_u16();
        if !response.status().is_success() {
            let headers = response.headers().clone();
            let body = stream::body(response, idle, MAX_ERROR_BYTES).await.unwrap_or_default();
            // Before it is abridged, which could leave half of a long token.
            let body = without(secret, &String::from_utf8_lossy(&body));
            let error = CallError::from_response(status, &headers, body.as_bytes());
            if let Some((identity, pass)) = self.provider.identity.as_ref().zip(pass)
                && error.blames_credentials(status)
            {
                identity.discard(pass).await;
                if pass.is_reused {
                    return failed(Charge::Nothing, CallError::unavailable(error.failure.message));
                }
            }
            passage.into_iter().for_each(|passage| passage.refuse(status, &headers, body.clone()));
            // A gateway that gave up says nothing of what the model behind it did.
            let charge = unanswered(!matches!(status, 502 | 504));
            return failed(
                charge,
                if request.image_bytes > 0 { error.blaming_images(status) } else { error },
            );
        }
        let response = if config.is_bedrock() { event_stream::unwrapped(response) } else { response };
        let stream::Read { usage, reported_model, has_begun, mut outcome } = match passage {
            Some(passage) => {
                // Boxed, or every agent of our own would carry room for it.
                Box::pin(
                    passage.pass(response, idle, |copy| stream::read(config.protocol, copy, idle, on_text)),
                )
                .await
            }
            None => stream::read(config.protocol, response, idle, on_text).await,
        };
        if let Err(CallError { failure, .. }) = &mut outcome {
            failure.message = without(secret, &failure.message);
        }
        let charge = match (usage, &outcome) {
            (Some(usage), _) => Charge::Used { usage, cost: self.price.cost(usage), reported_model },
            // A refusal that came in a stream.
            (None, Err(error)) if !has_begun && error.remedy != Remedy::Retry => Charge::Nothing,
            (None, _) => Charge::Unknown,
        };
        if outcome.is_ok() && config.is_ollama(&self.name.provider) {
            outcome = self.check_fit(request_bytes).await.and(outcome);
        }
        let reply = |(parts, stop)| Reply { model: self.name.clone(), parts, stop, usage, request_bytes };
        Exchange::new(charge, outcome.map(reply))
    }

    /// Ollama drops what does not fit its window without a word, and tells the window only of a model that is loaded.
    async fn check_fit(&self, request_bytes: u64) -> Result<(), CallError> {
        let Some(window) = self.loaded_context_tokens().await else { return Ok(()) };
        self.abilities.lock().context_tokens = Some(window);
        if request_bytes <= BYTES_PER_TOKEN * u64::from(window) {
            return Ok(());
        }
        let problem = format!(
            "the request does not fit Ollama's window of {window} tokens; start it with OLLAMA_CONTEXT_LENGTH=32768"
        );
        Err(CallError { failure: Failure::new(FailureCode::ContextOverflow, problem), remedy: Remedy::None })
    }

    fn key(&self) -> Option<&str> {
        self.provider.key.as_ref().map(ExposeSecret::expose_secret)
    }

    pub fn protocol(&self) -> Protocol {
        self.provider.config.protocol
    }

    /// Another model of the same provider.
    pub fn sibling(&self, model: &str) -> Result<Self, Unusable> {
        self.provider.model(ModelRef { provider: self.name.provider.clone(), model: model.to_owned() })
    }

    /// The window that Ollama has loaded this model with.
    pub async fn loaded_context_tokens(&self) -> Option<u32> {
        let url = self
            .provider
            .config
            .base_url
            .join("/api/ps")
            .ok()
            .filter(|_| self.provider.config.cloud.is_none())?;
        let loaded: Value = self
            .provider
            .client
            .get(url)
            .timeout(Duration::from_secs(5))
            .send()
            .await
            .ok()?
            .json()
            .await
            .ok()?;
        let is_ours =
            |name: &str| name == self.name.model || name.strip_suffix(":latest") == Some(&self.name.model);
        let entry =
            loaded["models"].as_array()?.iter().find(|entry| entry["name"].as_str().is_some_and(is_ours))?;
        entry["context_length"].as_u64()?.try_into().ok()
    }
}

/// Tenants name providers and models, so neither is a label.
fn measure(exchange: &Exchange, time: Duration) {
    let outcome = exchange.outcome.as_ref().map_or_else(|error| error.failure.code.into(), |_| "ok");
    counter!("taskyard_model_calls_total", "outcome" => outcome).increment(1);
    histogram!("taskyard_model_call_seconds").record(time);
    if let Charge::Used { usage, .. } = exchange.charge {
        counter!("taskyard_model_tokens_total", "direction" => "input").increment(usage.input_tokens.into());
        counter!("taskyard_model_tokens_total", "direction" => "output")
            .increment(usage.output_tokens.into());
    }
}
