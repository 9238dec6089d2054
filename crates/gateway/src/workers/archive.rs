//! One tenant's part of the archive of git objects, within the operator's limits.

use async_trait::async_trait;
use domain::base::content::Content;
use domain::base::ids::TenantId;
use domain::protocol::archive::{Archive, Holding, PART_BYTES, Request, Response, Storage};
use domain::protocol::host::HostError;
use store::{Addition, Store};

use super::host::{refused, unread};
use crate::http::app::Gateway;

/// Beside a holding's packs there is room for so many of the largest, under way or cut off, and for small ones.
const LOOSE_UPLOADS: u64 = 2;
const LOOSE_PARTS: u64 = 256;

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
        let (packs, max_bytes) = (self.store.packs(self.tenant, holding), self.storage.max_bytes(holding));
        Ok(match request {
            Request::List { skip } => Response::Packs(packs.list(*skip).await.map_err(unread)?),
            Request::Read { pack, part } => Response::Part(Content(
                packs.read(*pack, *part).await.map_err(unread)?.ok_or_else(|| refused("the pack is gone"))?,
            )),
            Request::Write { pack, part, content: Content(content) } => {
                if !pack.parts().contains(part) || content.len() as u64 > PART_BYTES {
                    return Err(refused("that is no part of the pack"));
                }
                let (listed_bytes, loose_parts) = packs.usage().await.map_err(unread)?;
                if listed_bytes.saturating_add(pack.stored_bytes()) > max_bytes {
                    return Err(self.storage.no_room(holding));
                }
                if loose_parts > LOOSE_UPLOADS * (max_bytes / PART_BYTES) + LOOSE_PARTS {
                    return Err(refused(format!(
                        "the {holding} has too many unfinished uploads; they go within a day"
                    )));
                }
                packs.write(pack.id, *part, content).await.map_err(unread).map(|()| Response::Written)?
            }
            Request::Compact { first, pack } => {
                packs.compact(*first, pack).await.map_err(unread).map(|()| Response::Written)?
            }
            Request::Add(pack) => match packs.add(pack, max_bytes).await.map_err(unread)? {
                Addition::At(position) => Response::Added { position },
                Addition::NoRoom => return Err(self.storage.no_room(holding)),
                Addition::NotWhole => return Err(refused("the pack is not whole")),
            },
        })
    }
}
