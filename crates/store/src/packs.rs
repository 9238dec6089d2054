//! The archive of git objects. It is written beside the engine, since a pack means nothing until a row names its tip.

use domain::base::ids::{PackId, TenantId};
use domain::protocol::archive::{Holding, Pack};
use sqlx::postgres::{PgArguments, PgRow};
use sqlx::query::Query;
use sqlx::{Decode, Postgres, Row, Type};

use crate::connections::Lent;
use crate::{Error, Store, rows};

/// Machines that add to one holding at the same moment.
const MAX_RIVALS: usize = 256;

const LIST: &str = "
    SELECT json_build_object('id', id, 'tip', tip, 'bytes', bytes, 'shallow', shallow)::text
    FROM packs WHERE (tenant_id, holding) = ($1, $2) AND position >= $3 ORDER BY position";

/// Does nothing if another has taken the place or the tip first, if a part is missing, or if there is no room.
const ADD: &str = "
    WITH last AS (
        SELECT position, total_bytes FROM packs WHERE (tenant_id, holding) = ($1, $2) ORDER BY position DESC LIMIT 1
    ), whole AS (
        SELECT coalesce(sum(length(content)) = $5, false) AS is_whole, coalesce((SELECT total_bytes FROM last), 0) + $7 AS total
        FROM pack_parts WHERE (tenant_id, holding, pack_id) = ($1, $2, $3)
    ), added AS (
        INSERT INTO packs
        SELECT $1, $2, coalesce(position + 1, 0), $3, $4, $5, total, $6
        FROM whole LEFT JOIN last ON true WHERE is_whole AND total <= $8
        ON CONFLICT DO NOTHING RETURNING id
    ), bound AS (
        UPDATE pack_parts SET loose_since = NULL WHERE (tenant_id, holding) = ($1, $2) AND pack_id = (SELECT id FROM added)
    )
    SELECT is_whole, total <= $8 FROM whole";

/// Does nothing if a part is missing, if it has been done, or if nothing would be saved.
const COMPACT: &str = "
    WITH old AS (
        SELECT id, position, bytes FROM packs WHERE (tenant_id, holding) = ($1, $2) AND position >= $6
        AND position <= (SELECT position FROM packs WHERE (tenant_id, holding, tip) = ($1, $2, $4)) FOR UPDATE
    ), span AS (
        SELECT max(position) AS last, sum(bytes) - $5 AS saved FROM old
        HAVING sum(bytes) > $5 AND $5 = (
            SELECT sum(length(content)) FROM pack_parts
            WHERE (tenant_id, holding, pack_id) = ($1, $2, $3) AND loose_since IS NOT NULL
        )
    ), parts AS (
        DELETE FROM pack_parts USING span WHERE (tenant_id, holding) = ($1, $2) AND pack_id IN (SELECT id FROM old)
    ), bound AS (
        UPDATE pack_parts SET loose_since = NULL FROM span WHERE (tenant_id, holding, pack_id) = ($1, $2, $3)
    )
    UPDATE packs SET
        id = CASE WHEN position = last THEN $3 ELSE id END,
        bytes = CASE WHEN position < last THEN 0 WHEN position = last THEN $5 ELSE bytes END,
        total_bytes = total_bytes - CASE WHEN position < last THEN 0 ELSE saved END
    FROM span WHERE (tenant_id, holding) = ($1, $2) AND position >= $6";

const USAGE: &str = "
    SELECT coalesce((SELECT total_bytes FROM packs WHERE (tenant_id, holding) = ($1, $2) ORDER BY position DESC LIMIT 1), 0),
           (SELECT count(*) FROM pack_parts WHERE (tenant_id, holding) = ($1, $2) AND loose_since IS NOT NULL)";

const FORGET_REMOVED_MIRRORS: &str = "
    WITH removed AS (
        SELECT tenant_id, holding FROM packs WHERE position = 0 AND holding LIKE 'mirror %' AND NOT EXISTS (
            SELECT FROM definitions WHERE (definitions.tenant_id, kind, name) = (packs.tenant_id, 'repo', substr(holding, 8))
        )
    ), parts AS (
        DELETE FROM pack_parts WHERE (tenant_id, holding) IN (TABLE removed)
    )
    DELETE FROM packs WHERE (tenant_id, holding) IN (TABLE removed)";

pub enum Addition {
    /// The position of the pack that has its tip.
    At(u32),
    /// Or another has its id.
    NotWhole,
    NoRoom,
}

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

    pub async fn forget_removed_mirrors(&self) -> Result<(), Error> {
        sqlx::query(FORGET_REMOVED_MIRRORS).execute(&self.chores).await?;
        Ok(())
    }

    pub async fn forget_loose_parts(&self) -> Result<(), Error> {
        sqlx::query("DELETE FROM pack_parts WHERE loose_since < now() - interval '1 day'")
            .execute(&self.chores)
            .await?;
        Ok(())
    }
}

impl Packs<'_> {
    async fn connection(&self) -> Result<Lent, Error> {
        self.store.work.lend(self.tenant).await
    }

    fn query(&self, sql: &'static str) -> Query<'_, Postgres, PgArguments> {
        sqlx::query(sql).bind(self.tenant.0).bind(&self.holding)
    }

    pub async fn list(&self, skip: u32) -> Result<Vec<Pack>, Error> {
        rows::read_all(
            &self
                .query(LIST)
                .bind(skip.cast_signed())
                .try_map(first)
                .fetch_all(&mut *self.connection().await?)
                .await?,
        )
    }

    /// The bytes of the listed packs, and the number of parts that belong to none.
    pub async fn usage(&self) -> Result<(u64, u64), Error> {
        let (bytes, parts): (i64, i64) =
            self.query(USAGE).try_map(pair).fetch_one(&mut *self.connection().await?).await?;
        Ok((bytes.cast_unsigned(), parts.cast_unsigned()))
    }

    pub async fn read(&self, pack: PackId, part: u32) -> Result<Option<Vec<u8>>, Error> {
        let sql =
            "SELECT content FROM pack_parts WHERE (tenant_id, holding, pack_id, part) = ($1, $2, $3, $4)";
        Ok(self
            .query(sql)
            .bind(pack.0)
            .bind(part.cast_signed())
            .try_map(first)
            .fetch_optional(&mut *self.connection().await?)
            .await?)
    }

    pub async fn write(&self, pack: PackId, part: u32, content: &[u8]) -> Result<(), Error> {
        let sql = "INSERT INTO pack_parts VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING";
        self.query(sql)
            .bind(pack.0)
            .bind(part.cast_signed())
            .bind(content)
            .execute(&mut *self.connection().await?)
            .await?;
        Ok(())
    }

    pub async fn add(&self, pack: &Pack, max_bytes: u64) -> Result<Addition, Error> {
        let find = "SELECT position FROM packs WHERE (tenant_id, holding, tip) = ($1, $2, $3)";
        let mut connection = self.connection().await?;
        // A try is lost only to another machine's, which has then won.
        for _ in 0..MAX_RIVALS {
            let add = self
                .query(ADD)
                .bind(pack.id.0)
                .bind(pack.tip.as_str())
                .bind(pack.bytes.cast_signed())
                .bind(Vec::from_iter(pack.shallow.iter().map(|end| end.as_str())))
                .bind(pack.stored_bytes().min(max_bytes + 1).cast_signed())
                .bind(max_bytes.cast_signed());
            let (is_whole, fits): (bool, bool) = add.try_map(pair).fetch_one(&mut *connection).await?;
            match self
                .query(find)
                .bind(pack.tip.as_str())
                .try_map(first)
                .fetch_optional(&mut *connection)
                .await?
            {
                Some(position) => return Ok(Addition::At(i32::cast_unsigned(position))),
                None if !is_whole => break,
                None if !fits => return Ok(Addition::NoRoom),
                None => {}
            }
        }
        Ok(Addition::NotWhole)
    }

    pub async fn compact(&self, first: u32, pack: &Pack) -> Result<(), Error> {
        let compact = self.query(COMPACT).bind(pack.id.0).bind(pack.tip.as_str());
        compact
            .bind(pack.bytes.cast_signed())
            .bind(first.cast_signed())
            .execute(&mut *self.connection().await?)
            .await?;
        Ok(())
    }

    pub async fn forget(&self) -> Result<(), Error> {
        let sql = "WITH parts AS (DELETE FROM pack_parts WHERE (tenant_id, holding) = ($1, $2)) DELETE FROM packs WHERE (tenant_id, holding) = ($1, $2)";
        self.query(sql).execute(&mut *self.connection().await?).await?;
        Ok(())
    }
}

fn first<T: for<'a> Decode<'a, Postgres> + Type<Postgres>>(row: PgRow) -> sqlx::Result<T> {
    row.try_get(0)
}

fn pair<T: for<'a> Decode<'a, Postgres> + Type<Postgres>>(row: PgRow) -> sqlx::Result<(T, T)> {
    Ok((row.try_get(0)?, row.try_get(1)?))
}
