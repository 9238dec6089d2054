//! The server's own chores.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use domain::Command;
use domain::base::ids::TaskId;
use domain::model::tenant::{Terms, default_slug};
use domain::protocol::archive::Holding;
use domain::protocol::command::OperatorCommand;
use engine::{Engine, Standing};
use gateway::{Gateway, default_agents};
use secrets::{hash_key, new_key};

use super::config::Retention;
use crate::data_folder::{DataFolder, KeyFile, variable};

const SWEEP_EVERY: Duration = Duration::from_secs(3600);

/// Gives the CLI a tenant and a key. A key that was revoked, or a tenant that was deleted, stays so
/// unless no tenant is left, or the key's file is removed from beside a private Postgres.
pub async fn ensure_default_tenant(engine: &Engine, data: &DataFolder) -> Result<()> {
    // A server that joins others would make a key that nobody has asked for, at each takeover.
    if *engine.standing().wait_for(|standing| *standing != Standing::Recovering).await? != Standing::Leading {
        for name in ["TASKYARD_OPERATOR_KEY", "TASKYARD_WORKER_KEY"]
            .into_iter()
            .filter(|name| variable(name).is_none())
        {
            tracing::warn!(
                "{name} is not set, so the key that works now may be refused once this server leads; give every server the same"
            );
        }
        return Ok(());
    }
    let state = engine.state()?;
    // With a shared database, a data folder is only a cache, and an empty one asks for nothing.
    let wants_key = data.key(KeyFile::Default).is_none() && variable("DATABASE_URL").is_none();
    if !wants_key && state.tenant_states().next().is_some() {
        return Ok(());
    }
    let key = new_key();
    let command = match state.tenant_named(&default_slug()) {
        Some(_) => OperatorCommand::IssueAdminKey { hash: hash_key(&key) },
        None => OperatorCommand::CreateTenant {
            terms: Terms::default(),
            admin_key_hash: hash_key(&key),
            agents: default_agents(),
        },
    };
    engine.submit(Command::Operator { tenant: default_slug(), command }, 0, None).await?;
    data.keep(KeyFile::Default, &key)
}

/// Removes what is past its time, and what deleted tenants have left.
pub async fn sweep(gateway: Arc<Gateway>, retention: Retention) {
    loop {
        gateway.engine.leading().await;
        gateway.forget_deleted();
        for outcome in [purge_tenants(&gateway).await, expire(&gateway, retention).await] {
            if let Err(error) = outcome {
                tracing::warn!(%error, "retention failed, and will be tried again");
            }
        }
        _ = tokio::time::timeout(SWEEP_EVERY, gateway.tenant_deleted()).await;
    }
}

async fn purge_tenants(gateway: &Gateway) -> Result<()> {
    for tenant in gateway.store.deleted_tenants().await? {
        gateway.workspaces.remove_tenant(tenant).await?;
        gateway.store.purge(tenant).await?;
    }
    Ok(())
}

async fn expire(gateway: &Gateway, retention: Retention) -> Result<()> {
    let store = &gateway.store;
    store.forget_old_receipts().await?;
    store.forget_loose_parts().await?;
    store.forget_loose_images().await?;
    store.forget_removed_mirrors().await?;
    if let Some(days) = retention.events_days {
        let tenants: Vec<_> =
            gateway.engine.state()?.tenant_states().map(|tenant_state| tenant_state.tenant.id).collect();
        for tenant in tenants {
            store.expire_events(tenant, days).await?;
        }
    }
    if let Some(days) = retention.transcripts_days {
        store.expire_transcripts(days).await?;
    }
    if let Some(days) = retention.workspaces_days {
        store.expire_workspaces(days).await?;
    }
    let mut after = TaskId::MIN;
    loop {
        let expired = store.expired_workspaces(after).await?;
        let Some(last) = expired.last() else { return Ok(()) };
        let mut removed = Vec::new();
        for task in &expired {
            store.packs(task.tenant_id, &Holding::Workspace(task.workspace.id)).forget().await?;
            match gateway.workspaces.open(task.tenant_id, &task.workspace).remove().await {
                Ok(()) => removed.push(task.id),
                Err(error) => tracing::warn!(%error, task = %task.id, "cannot remove an expired workspace"),
            }
        }
        store.note_workspaces_removed(&removed).await?;
        after = last.id;
    }
}
