//! Keeps a background task at work for each definition that calls for one.

mod webhook_sender;

use std::collections::BTreeMap;
use std::sync::Arc;

use domain::base::ids::TenantId;
use domain::protocol::definition::{Definition, DefinitionName, StoredDefinition};
use imbl::ordmap::{DiffItem, OrdMap};
use tokio::task::JoinHandle;
use tokio_util::task::AbortOnDropHandle;

use crate::http::app::{App, Gateway};
use crate::sources::{Poller, Watcher};

/// Delivers webhooks, polls sources and watches pull requests, while this server leads. It never ends.
pub async fn keep_in_touch(app: Arc<Gateway>) {
    let mut changes = app.engine.definitions();
    let mut tenants: BTreeMap<TenantId, Chores> = BTreeMap::new();
    loop {
        app.engine.leading().await;
        if let Ok(state) = app.engine.state() {
            tenants.retain(|tenant, _| state.tenant_state(*tenant).is_some());
            for tenant_state in state.tenant_states() {
                tenants.entry(tenant_state.tenant.id).or_default().follow(&app, &tenant_state.definitions);
            }
        }
        tokio::select! {
            _ = changes.changed() => {}
            () = app.engine.following() => tenants.clear(),
        }
    }
}

/// One tenant's.
#[derive(Default)]
struct Chores {
    known: OrdMap<DefinitionName, StoredDefinition>,
    running: BTreeMap<DefinitionName, AbortOnDropHandle<()>>,
}

impl Chores {
    /// The maps share what has not changed, which is so never looked at.
    fn follow(&mut self, app: &App, definitions: &OrdMap<DefinitionName, StoredDefinition>) {
        for change in self.known.diff(definitions) {
            match change {
                DiffItem::Update { old, new } if old.1.body == new.1.body => {}
                DiffItem::Add(name, defined) | DiffItem::Update { new: (name, defined), .. } => {
                    self.running.remove(name);
                    self.running
                        .extend(start(app, defined).map(|task| (name.clone(), AbortOnDropHandle::new(task))));
                }
                DiffItem::Remove(name, _) => drop(self.running.remove(name)),
            }
        }
        self.known = definitions.clone();
    }
}

fn start(app: &App, defined: &StoredDefinition) -> Option<JoinHandle<()>> {
    let (app, tenant) = (Arc::clone(app), defined.tenant_id);
    Some(match (defined.name.clone(), defined.body.clone()) {
        (DefinitionName::Webhook(name), Definition::Webhook(webhook)) if webhook.enabled => {
            tokio::spawn(webhook_sender::WebhookSender { app, tenant, name, webhook }.run())
        }
        (DefinitionName::Source(name), Definition::Source(source)) => {
            source.kind.forge()?;
            match source.poll_seconds {
                Some(seconds) => tokio::spawn(Poller::new(app, tenant, name, source).run(seconds)),
                None => tokio::spawn(Poller::new(app, tenant, name, source).catch_up()),
            }
        }
        (DefinitionName::Repo(repo), Definition::Repo(it)) => {
            tokio::spawn(Watcher::new(app, tenant, repo).run(it.forge.as_ref()?.poll_seconds))
        }
        _ => return None,
    })
}
