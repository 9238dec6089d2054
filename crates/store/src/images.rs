//! Images. They are written beside the engine, since one means nothing until a row names it.

use domain::base::ids::{TaskId, TenantId};
use domain::base::names::ImageId;
use domain::model::agent::image::Image;

use crate::connections::Lent;
use crate::{Error, Store};

/// One tenant's.
#[derive(Clone, Copy)]
pub struct Images<'a> {
    store: &'a Store,
    tenant: TenantId,
}

impl Store {
    pub fn images(&self, tenant: TenantId) -> Images<'_> {
        Images { store: self, tenant }
    }

    pub async fn forget_loose_images(&self) -> Result<(), Error> {
        self.forget_images(false, 1).await
    }

    pub(crate) async fn forget_images(&self, are_named: bool, unused_for_days: u16) -> Result<(), Error> {
        let sql = "DELETE FROM images WHERE is_named = $1 AND used_at < now() - make_interval(days => $2)";
        sqlx::query(sql).bind(are_named).bind(i32::from(unused_for_days)).execute(&self.chores).await?;
        Ok(())
    }
}

impl Images<'_> {
    async fn connection(self) -> Result<Lent, Error> {
        self.store.work.lend(self.tenant).await
    }

    pub async fn read(self, id: &ImageId) -> Result<Option<Image>, Error> {
        let sql = "SELECT content FROM images WHERE (tenant_id, id) = ($1, $2)";
        let bytes = sqlx::query_scalar(sql)
            .bind(self.tenant.0)
            .bind(id.as_str())
            .fetch_optional(&mut *self.connection().await?)
            .await?;
        Ok(bytes.and_then(|bytes| Image::read(bytes).ok()))
    }

    /// It stays for a day, unless it is put to use.
    pub async fn add(self, image: &Image) -> Result<(), Error> {
        let sql = "INSERT INTO images VALUES ($1, $2, $3, false) ON CONFLICT (tenant_id, id) DO UPDATE SET used_at = now()";
        sqlx::query(sql)
            .bind(self.tenant.0)
            .bind(image.id.as_str())
            .bind(&image.bytes)
            .execute(&mut *self.connection().await?)
            .await?;
        Ok(())
    }

    pub async fn count_loose(self) -> Result<i64, Error> {
        let sql = "SELECT count(*) FROM images WHERE tenant_id = $1 AND NOT is_named";
        Ok(sqlx::query_scalar(sql).bind(self.tenant.0).fetch_one(&mut *self.connection().await?).await?)
    }

    /// What the link has led to for that task or run.
    pub async fn pinned(self, task: TaskId, link: &str) -> Result<Option<ImageId>, Error> {
        let sql =
            "SELECT image_id FROM image_links WHERE (tenant_id, task_id, link_digest) = ($1, $2, sha256($3))";
        let query =
            sqlx::query_scalar::<_, String>(sql).bind(self.tenant.0).bind(task.0).bind(link.as_bytes());
        Ok(query.fetch_optional(&mut *self.connection().await?).await?.and_then(|id| id.parse().ok()))
    }

    pub async fn pin(self, task: TaskId, link: &str, id: &ImageId) -> Result<(), Error> {
        let sql = "INSERT INTO image_links VALUES ($1, $2, sha256($3), $4) ON CONFLICT DO NOTHING";
        sqlx::query(sql)
            .bind(self.tenant.0)
            .bind(task.0)
            .bind(link.as_bytes())
            .bind(id.as_str())
            .execute(&mut *self.connection().await?)
            .await?;
        Ok(())
    }

    /// Returns whether it is there.
    pub async fn put_to_use(self, id: &ImageId) -> Result<bool, Error> {
        let sql = "UPDATE images SET is_named = true, used_at = now() WHERE (tenant_id, id) = ($1, $2)";
        Ok(sqlx::query(sql)
            .bind(self.tenant.0)
            .bind(id.as_str())
            .execute(&mut *self.connection().await?)
            .await?
            .rows_affected()
            > 0)
    }
}
