//! Reads a request's path and query, with problems in place of axum's plain-text rejections.

use std::fmt::Display;
use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use domain::base::limits::{MAX_PAGE_ITEMS, MAX_WAIT_SECONDS};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use utoipa::IntoParams;

use super::app::App;
use super::problem::{Problem, Result};

const DEFAULT_PAGE_ITEMS: u32 = 50;

pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send> FromRequestParts<App> for Path<T> {
    type Rejection = Problem;

    /// A name that nothing could have is not found, unless the caller is giving it to something.
    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        match axum::extract::Path::from_request_parts(parts, app).await {
            Ok(axum::extract::Path(value)) => Ok(Self(value)),
            Err(fault) if parts.method == Method::PUT => {
                Err(Problem::invalid("path", fault.body_text().trim_start_matches("Invalid URL: ")))
            }
            Err(_) => Err(Problem::new(
                StatusCode::NOT_FOUND,
                "not_found",
                "the path has something that is not an id",
            )),
        }
    }
}

/// Takes the parameters that it knows. The guard has refused those that the route does not.
pub struct Query<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<App> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self> {
        Ok(Self(formats::query(parts.uri.query().unwrap_or_default())?))
    }
}

/// The values of a comma-separated parameter.
pub fn each_of<T: DeserializeOwned>(field: &str, list: Option<&str>) -> Result<Vec<T>> {
    let values = list.into_iter().flat_map(|list| list.split(','));
    values
        .map(|value| {
            formats::decode(Value::from(value.trim())).map_err(|fault| Problem::invalid(field, fault))
        })
        .collect()
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PageQuery {
    /// 50 by default.
    #[param(minimum = 1, maximum = 500)]
    limit: Option<u32>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

impl PageQuery {
    pub fn is_given(&self) -> bool {
        self.limit.is_some() || self.cursor.is_some()
    }

    /// A cursor is the text of the last item's key.
    pub fn paging<K: std::str::FromStr<Err: Display>, C: From<K>>(&self) -> Result<store::Paging<C>> {
        let limit = self.limit.unwrap_or(DEFAULT_PAGE_ITEMS);
        if !(1..=MAX_PAGE_ITEMS).contains(&limit) {
            return Err(Problem::invalid("limit", format!("must be from 1 to {MAX_PAGE_ITEMS}")));
        }
        let after = self.cursor.as_deref().map(str::parse::<K>).transpose();
        let after = after.map_err(|_| Problem::invalid("cursor", "is not a `next_cursor` of this list"))?;
        Ok(store::Paging { after: after.map(C::from), limit })
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OrderQuery {
    /// Which come first. By default, the oldest.
    #[param(inline)]
    pub order: Option<store::Order>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WaitQuery {
    /// Holds the answer for up to this many seconds, until the work has ended or needs a person.
    #[param(maximum = 60)]
    wait: Option<u64>,
}

impl WaitQuery {
    pub fn duration(&self) -> Result<Duration> {
        match self.wait.unwrap_or(0) {
            seconds @ ..=MAX_WAIT_SECONDS => Ok(Duration::from_secs(seconds)),
            _ => Err(Problem::invalid("wait", format!("may be {MAX_WAIT_SECONDS} seconds at most"))),
        }
    }
}
