//! The server's end of a remote worker's socket.

mod archive;
mod attachments;
mod calls;
mod host;
mod lookups;

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::extract::State;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use domain::base::ids::WorkerId;
use domain::base::input::check_text;
use domain::base::limits::MAX_NAME_BYTES;
use domain::base::names::Name;
use domain::protocol::host::{Job, Order};
use domain::protocol::remote::Spoken;
use domain::protocol::remote::{
    BEAT_EVERY, FromServer, FromWorker, Hello, MAX_LABELS, PIECE_BYTES, SILENCE, pieces,
};
use engine::Joining;
use futures_util::{Sink, SinkExt, Stream, StreamExt};
use secrets::hash_key;
use sha2::{Digest, Sha256};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{interval, timeout};
use uuid::Uuid;

use self::calls::Desk;
use crate::http::app::App;
use crate::http::problem::{Problem, Result};

/// A start and an interruption for each job of the largest worker.
const ORDERS: usize = 1 << 18;
/// A job has a call or two out at a time, so only a large worker ever waits for this.
const CALLS: usize = 1024;
const UNKNOWN_KEY: &str = "its key is not the server's worker key, nor a tenant's";

#[derive(Clone)]
enum Owner {
    Operator,
    Tenant(Name),
}

fn owner_of(app: &App, key_hash: &str) -> Result<Option<Owner>> {
    let state = app.engine.state()?;
    let own = state
        .tenant_states()
        .find(|tenant_state| tenant_state.tenant.worker_key_hash.as_deref() == Some(key_hash));
    let tenant = own.map(|tenant_state| Owner::Tenant(tenant_state.tenant.slug.clone()));
    Ok((key_hash == app.worker_key_hash).then_some(Owner::Operator).or(tenant))
}

/// A worker names itself, and must not be able to take the place of one that has another key.
fn pool_id(key_hash: &str, claimed: WorkerId) -> WorkerId {
    let digest: [u8; 32] = Sha256::digest(format!("{key_hash} {claimed}")).into();
    WorkerId(Uuid::from_bytes(std::array::from_fn(|place| digest[place])))
}

pub async fn connect(
    State(app): State<App>,
    headers: HeaderMap,
    upgrade: WebSocketUpgrade,
) -> Result<Response> {
    let key = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let key_hash = hash_key(key.unwrap_or_default());
    let owner = owner_of(&app, &key_hash)?
        .ok_or_else(|| Problem::new(StatusCode::UNAUTHORIZED, "unauthorized", UNKNOWN_KEY))?;
    let upgrade = upgrade.max_message_size(PIECE_BYTES).max_frame_size(PIECE_BYTES);
    Ok(upgrade.on_upgrade(async move |mut socket| {
        let Some(FromWorker::Hello(mut hello)) = receive(&mut socket).await else { return };
        let name = hello.offer.name.clone();
        let refusal = match admit(&app, &mut hello, &owner) {
            Ok(()) => app
                .closing
                .run_until_cancelled(serve(&app, &mut socket, hello, owner, &key_hash))
                .await
                .flatten(),
            Err(refusal) => Some(refusal),
        };
        tracing::info!(name, refusal, "a worker has gone");
        if let Some(refusal) = refusal {
            _ = timeout(SILENCE, send(&mut socket, &FromServer::Refused(refusal))).await;
        }
        _ = timeout(SILENCE, socket.close()).await;
    }))
}

fn admit(app: &App, Hello { offer, .. }: &mut Hello, owner: &Owner) -> Result<(), String> {
    check_text("--name", &offer.name, MAX_NAME_BYTES).map_err(|refusal| refusal.to_string())?;
    if offer.labels.len() > MAX_LABELS {
        return Err(format!("it has more than {MAX_LABELS} labels"));
    }
    match (&offer.tenant, owner) {
        (Some(wanted), Owner::Tenant(own)) if wanted != own => {
            return Err(format!("its key is for the tenant `{own}`"));
        }
        (_, Owner::Tenant(own)) => offer.tenant = Some(own.clone()),
        (Some(wanted), _) if app.engine.state().is_ok_and(|state| state.tenant_named(wanted).is_none()) => {
            return Err(format!("no tenant is named `{wanted}`"));
        }
        _ => {}
    }
    Ok(())
}

/// Returns when the line is lost, or with the reason why the worker may not stay.
async fn serve(
    app: &App,
    socket: &mut WebSocket,
    Hello { id, offer, job_tokens, is_draining }: Hello,
    owner: Owner,
    key_hash: &str,
) -> Option<String> {
    let id = pool_id(key_hash, id);
    let (desk, (orders, mut ordered)) = (Arc::new(Desk::new(app, id, owner, &offer)), mpsc::channel(ORDERS));
    let attempts: BTreeSet<_> = job_tokens.iter().filter_map(|job_token| desk.honour(job_token)).collect();
    tracing::info!(name = offer.name, jobs = attempts.len(), "a worker has dialled in");
    desk.disown(app.engine.join(Joining { id, offer, attempts, is_draining, orders }).await.ok()?);
    send(socket, &FromServer::Welcome).await?;

    let ((mut sink, mut stream), (answers, mut answered)) = (socket.split(), mpsc::channel(CALLS));
    let speaking = async {
        let mut beats = interval(BEAT_EVERY);
        loop {
            let message = tokio::select! {
                biased;
                _ = beats.tick() => match owner_of(app, key_hash).ok()? {
                    Some(_) => FromServer::Beat,
                    None => return Some(UNKNOWN_KEY.to_owned()),
                },
                order = ordered.recv() => match order? {
                    Order::Start(job) => desk.entrust(with_model(app, *job)),
                    Order::Tidy(tenant, _) | Order::Sweep(tenant) if !desk.serves(tenant) => continue,
                    order => FromServer::Order { order, job_token: None },
                },
                Some(answer) = answered.recv() => answer,
            };
            send(&mut sink, &message).await?;
        }
    };
    let listening = async {
        let mut calls = JoinSet::new();
        loop {
            while calls.try_join_next().is_some() {}
            match receive(&mut stream).await? {
                FromWorker::Hello(_) | FromWorker::Beat => {}
                FromWorker::Draining => app.engine.drain_pool(id).await.ok()?,
                FromWorker::Text { attempt, source, text } => desk.stream(attempt, source, &text),
                FromWorker::Call { id, call } => {
                    let (desk, room) = (Arc::clone(&desk), answers.clone().reserve_owned().await.ok()?);
                    calls.spawn(async move {
                        drop(room.send(FromServer::Answer { id, answer: desk.answer(*call).await }))
                    });
                }
            }
        }
    };
    tokio::select! {
        refusal = speaking => refusal,
        refusal = listening => refusal,
    }
}

/// A worker knows no provider, and so not the one that is the server's default.
fn with_model(app: &App, mut job: Job) -> Job {
    let settings = &mut Arc::make_mut(&mut job.tenant).settings;
    if settings.value.default_model.is_none() {
        Arc::make_mut(&mut settings.value).default_model = app.providers.preset().cloned();
    }
    job
}

async fn send(sink: &mut (impl Sink<Message> + Unpin), message: &FromServer) -> Option<()> {
    for piece in pieces(message) {
        sink.send(Message::binary(piece)).await.ok()?;
    }
    Some(())
}

/// `None` once the worker has hung up, fallen silent or said what cannot be read.
async fn receive(
    stream: &mut (impl Stream<Item = Result<Message, axum::Error>> + Unpin),
) -> Option<FromWorker> {
    let mut so_far = Vec::new();
    loop {
        if let Message::Binary(piece) = timeout(SILENCE, stream.next()).await.ok()??.ok()?
            && let Some(heard) = FromWorker::assemble(&mut so_far, &piece).transpose()
        {
            return heard
                .inspect_err(|fault| tracing::warn!(fault, "a worker's message cannot be read"))
                .ok();
        }
    }
}
