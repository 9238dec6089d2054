//! One tenant's part of the archive of git objects, within the operator's limits.

use async_trait::async_trait;
use domain::archive::{Archive, Content, Holding, PART_BYTES, Pack, Request, Response, Storage};
use domain::host::HostError;
use domain::ids::TenantId;
use store::Store;

use crate::Gateway;
use crate::host::{refused, unread};

pub struct TenantArchive {
    store: Store,
    storage: Storage,
    tenant: TenantId,
}

impl Gateway {
    pub(crate) fn archive_of(&self, tenant: TenantId) -> TenantArchive {
        TenantArchive { store: self.store.clone(), storage: self.storage, tenant }
    }
}

#[async_trait]
impl Archive for TenantArchive {
    async fn ask(&self, holding: &Holding, request: &Request) -> Result<Response, HostError> {
        let packs = self.store.packs(self.tenant, holding);
        Ok(match request {
            Request::List { skip } => Response::Packs(packs.list(*skip).await.map_err(unread)?),
            Request::Read { pack, part } => Response::Part(Content(
                packs.read(*pack, *part).await.map_err(unread)?.ok_or_else(|| refused("the pack is gone"))?,
            )),
            Request::Write { pack, part, content: Content(content) } => {
                if !pack.parts().contains(part) || content.len() as u64 > PART_BYTES {
                    return Err(refused("that is no part of the pack"));
                }
                self.storage
                    .check(holding, packs.total_bytes().await.map_err(unread)?.saturating_add(pack.bytes))?;
                packs.write(pack.id, *part, content).await.map_err(unread).map(|()| Response::Written)?
            }
            Request::Add(pack) if !names_only_objects(pack) => {
                return Err(refused("a pack's tip must be an object's id"));
            }
            Request::Add(pack) => Response::Added {
                position: packs
                    .add(pack)
                    .await
                    .map_err(unread)?
                    .ok_or_else(|| refused("the pack is not whole"))?,
            },
        })
    }
}

/// Other machines will pass these to git.
fn names_only_objects(Pack { tip, shallow, .. }: &Pack) -> bool {
    shallow
        .lines()
        .chain([tip.as_str()])
        .all(|id| matches!(id.len(), 40 | 64) && id.bytes().all(|digit| digit.is_ascii_hexdigit()))
}
