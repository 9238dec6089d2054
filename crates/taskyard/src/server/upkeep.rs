//! The server's own chores.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use domain::Command;
use domain::command::OperatorCommand;
use domain::tenant::{Terms, default_slug};
use engine::Engine;
use gateway::{Gateway, default_agents, hash_key, new_key};

use crate::data_folder::{DataFolder, KeyFile};

const SWEEP_EVERY: Duration = Duration::from_secs(3600);

/// Gives the CLI a tenant and a key. A key that was revoked, or a tenant that was deleted, stays so
/// unless no tenant is left or the key's file is removed.
pub async fn ensure_default_tenant(engine: &Engine, data: &DataFolder) -> Result<()> {
    engine.leading().await;
    let state = engine.state()?;
    if data.key(KeyFile::Default).is_some() && state.boards().next().is_some() {
        return Ok(());
    }
    let key = new_key();
    let command = match state.board_named(&default_slug()) {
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

/// Removes expired idempotency keys, and what deleted tenants have left.
pub async fn sweep(gateway: Arc<Gateway>) {
    loop {
        gateway.engine.leading().await;
        if let Err(error) = sweep_once(&gateway).await {
            tracing::warn!(%error, "retention failed, and will be tried again");
        }
        _ = tokio::time::timeout(SWEEP_EVERY, gateway.tenant_deleted()).await;
    }
}

async fn sweep_once(gateway: &Gateway) -> Result<()> {
    gateway.store.forget_old_receipts().await?;
    for tenant in gateway.store.deleted_tenants().await? {
        gateway.workspaces.remove_tenant(tenant).await?;
        gateway.store.purge(tenant).await?;
    }
    Ok(())
}
