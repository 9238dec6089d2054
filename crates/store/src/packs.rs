//! The archive of git objects. It is written beside the engine, since a pack means nothing until a row names its tip.

use domain::archive::{Holding, Pack};
use domain::ids::{PackId, TenantId};

use crate::{Error, Store, parse_rows};

/// Machines that add to one holding at the same moment.
const MAX_RIVALS: usize = 256;

const LIST: &str = "
    SELECT json_build_object('id', id, 'tip', tip, 'bytes', bytes, 'shallow', shallow)::text
    FROM packs WHERE (tenant_id, holding) = ($1, $2) AND position >= $3 ORDER BY position";

/// Does nothing if another has taken the place or the tip first, or if a part is missing.
const ADD: &str = "
    WITH last AS (
        SELECT position, total_bytes FROM packs WHERE (tenant_id, holding) = ($1, $2) ORDER BY position DESC LIMIT 1
    ), whole AS (
        SELECT coalesce(sum(length(content)), 0) = $5 AS is_whole FROM pack_parts WHERE (tenant_id, holding, pack_id) = ($1, $2, $3)
    ), added AS (
        INSERT INTO packs
        SELECT $1, $2, coalesce(position + 1, 0), $3, $4, $5, coalesce(total_bytes, 0) + $5, $6
        FROM whole LEFT JOIN last ON true WHERE is_whole
        ON CONFLICT DO NOTHING RETURNING id
    ), bound AS (
        UPDATE pack_parts SET loose_since = NULL WHERE (tenant_id, holding) = ($1, $2) AND pack_id = (SELECT id FROM added)
    )
    SELECT is_whole FROM whole";

/// One holding of one tenant.
pub struct Packs<'a> {
    store: &'a Store,
    tenant: TenantId,
    holding: String,
}

impl Store {
    pub fn packs(&self, tenant: TenantId, holding: &Holding) -> Packs<'_> {
        Packs { store: self, tenant, holding: holding.to_string() }
    }

    pub async fn forget_loose_parts(&self) -> Result<(), Error> {
        sqlx::query("DELETE FROM pack_parts WHERE loose_since < now() - interval '1 day'")
            .execute(&self.pool)
            .await?;
        Ok(())
    }
}

impl Packs<'_> {
    fn query(
        &self,
        sql: &'static str,
    ) -> sqlx::query::Query<'_, sqlx::Postgres, sqlx::postgres::PgArguments> {
        sqlx::query(sql).bind(self.tenant.0).bind(&self.holding)
    }

    pub async fn list(&self, skip: u32) -> Result<Vec<Pack>, Error> {
        parse_rows(
            &self.query(LIST).bind(skip.cast_signed()).try_map(first).fetch_all(&self.store.pool).await?,
        )
    }

    pub async fn total_bytes(&self) -> Result<u64, Error> {
        let sql = "SELECT total_bytes FROM packs WHERE (tenant_id, holding) = ($1, $2) ORDER BY position DESC LIMIT 1";
        Ok(self
            .query(sql)
            .try_map(first)
            .fetch_optional(&self.store.pool)
            .await?
            .map_or(0, i64::cast_unsigned))
    }

    pub async fn read(&self, pack: PackId, part: u32) -> Result<Option<Vec<u8>>, Error> {
        let sql =
            "SELECT content FROM pack_parts WHERE (tenant_id, holding, pack_id, part) = ($1, $2, $3, $4)";
        Ok(self
            .query(sql)
            .bind(pack.0)
            .bind(part.cast_signed())
            .try_map(first)
            .fetch_optional(&self.store.pool)
            .await?)
    }

    pub async fn write(&self, pack: PackId, part: u32, content: &[u8]) -> Result<(), Error> {
        let sql = "INSERT INTO pack_parts VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING";
        self.query(sql).bind(pack.0).bind(part.cast_signed()).bind(content).execute(&self.store.pool).await?;
        Ok(())
    }

    /// Returns the position of the pack that has its tip. `None` if it is not whole, or another has its id.
    pub async fn add(&self, pack: &Pack) -> Result<Option<u32>, Error> {
        let (pool, find) =
            (&self.store.pool, "SELECT position FROM packs WHERE (tenant_id, holding, tip) = ($1, $2, $3)");
        // A try is lost only to another machine's, which has then won.
        for _ in 0..MAX_RIVALS {
            let add = self
                .query(ADD)
                .bind(pack.id.0)
                .bind(&pack.tip)
                .bind(pack.bytes.cast_signed())
                .bind(&pack.shallow);
            let is_whole: bool = add.try_map(first).fetch_one(pool).await?;
            let position = self.query(find).bind(&pack.tip).try_map(first).fetch_optional(pool).await?;
            if position.is_some() || !is_whole {
                return Ok(position.map(i32::cast_unsigned));
            }
        }
        Ok(None)
    }

    pub async fn forget(&self) -> Result<(), Error> {
        let sql = "WITH parts AS (DELETE FROM pack_parts WHERE (tenant_id, holding) = ($1, $2)) DELETE FROM packs WHERE (tenant_id, holding) = ($1, $2)";
        self.query(sql).execute(&self.store.pool).await?;
        Ok(())
    }
}

fn first<T: for<'a> sqlx::Decode<'a, sqlx::Postgres> + sqlx::Type<sqlx::Postgres>>(
    row: sqlx::postgres::PgRow,
) -> sqlx::Result<T> {
    sqlx::Row::try_get(&row, 0)
}
