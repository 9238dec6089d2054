//! The CLI's way to a server: its public API, and nothing else.

mod feed;
mod reply;

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use gateway::views::Page;
use reqwest::header::{ETAG, IF_MATCH};
use reqwest::{Method, RequestBuilder, Response};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::data_folder::{DataFolder, KeyFile, variable};
use crate::exit::bad_input;

pub use self::feed::Feed;
pub use self::reply::{OTHER_VERSION, Reply};
/// `doctor` waits for a model.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(240);

/// The server's problem document.
#[derive(Debug, Deserialize, thiserror::Error)]
#[error("{detail}")]
pub struct Refused {
    pub status: u16,
    pub code: String,
    pub detail: String,
    #[serde(default)]
    pub faults: Vec<formats::FileFault>,
}

pub fn is_status(error: &anyhow::Error, status: u16) -> bool {
    error.downcast_ref::<Refused>().is_some_and(|refused| refused.status == status)
}

pub type Parameters = Vec<(&'static str, String)>;

pub fn given<const N: usize>(options: [(&'static str, Option<String>); N]) -> Parameters {
    options.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    url: String,
    key: String,
}

impl Client {
    pub fn new(url: &str, key: String) -> Result<Self> {
        if !url::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
            return Err(bad_input(format!(
                "TASKYARD_URL must start with http:// or https://, and is {url:?}"
            )));
        }
        Ok(Self { http: egress::direct_client()?, url: url.trim_end_matches('/').to_owned(), key })
    }

    pub fn for_tenant(data: &DataFolder) -> Result<Self> {
        Self::find(data, variable("TASKYARD_KEY"), KeyFile::Default, "TASKYARD_KEY")
    }

    pub fn for_operator(data: &DataFolder) -> Result<Self> {
        Self::find(data, variable("TASKYARD_OPERATOR_KEY"), KeyFile::Operator, "TASKYARD_OPERATOR_KEY")
            .or_else(|error| {
                Self::find(data, Some(variable("TASKYARD_KEY").ok_or(error)?), KeyFile::Operator, "")
            })
    }

    /// The data folder's keys go only to the data folder's server.
    fn find(data: &DataFolder, given: Option<String>, file: KeyFile, variable_name: &str) -> Result<Self> {
        let local = data.server_url();
        let url = variable("TASKYARD_URL").or_else(|| local.clone()).ok_or_else(|| {
            anyhow!(
                "no server is running in {}; start one with `taskyard serve`, or set TASKYARD_URL",
                data.path().display()
            )
        })?;
        let is_local = local.as_deref() == Some(url.trim_end_matches('/'));
        let key = given.or_else(|| data.key(file).filter(|_| is_local));
        Self::new(&url, key.ok_or_else(|| bad_input(format!("set {variable_name} to a key for {url}")))?)
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<Reply<T>> {
        self.get_with(path, &Vec::new()).await
    }

    pub async fn get_with<T: DeserializeOwned>(
        &self,
        path: &str,
        parameters: &Parameters,
    ) -> Result<Reply<T>> {
        Reply::of(self.ask(self.request(Method::GET, path).query(parameters)).await?)
    }

    pub async fn get_if_there<T: DeserializeOwned>(&self, path: &str) -> Result<Option<Reply<T>>> {
        self.get(path)
            .await
            .map(Some)
            .or_else(|error| if is_status(&error, 404) { Ok(None) } else { Err(error) })
    }

    pub async fn get_bytes(&self, path: &str, parameters: &Parameters) -> Result<Vec<u8>> {
        let request = self.request(Method::GET, path).query(parameters).timeout(REQUEST_TIMEOUT);
        Ok(self.send(request).await?.bytes().await?.into())
    }

    /// Hands each page's items to `take`, and returns the last page's `as_of_seq`.
    pub async fn each_page<T: DeserializeOwned>(
        &self,
        path: &str,
        parameters: &Parameters,
        mut take: impl FnMut(Vec<T>) -> Result<()>,
    ) -> Result<u64> {
        let mut cursor = None;
        loop {
            let paging =
                cursor.map(|cursor| ("cursor", cursor)).into_iter().chain([("limit", "500".to_owned())]);
            let page: Page<T> =
                self.get_with(path, &parameters.iter().cloned().chain(paging).collect()).await?.view;
            take(page.items)?;
            cursor = page.next_cursor;
            if cursor.is_none() {
                return Ok(page.as_of_seq);
            }
        }
    }

    /// A whole list, as one page.
    pub async fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        parameters: &Parameters,
    ) -> Result<Reply<Page<T>>> {
        let mut items: Vec<Value> = Vec::new();
        let gather = |page| {
            items.extend::<Vec<Value>>(page);
            Ok(())
        };
        let as_of_seq = self.each_page(path, parameters, gather).await?;
        Reply::of(serde_json::json!(Page { items, next_cursor: None, as_of_seq }))
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: Value) -> Result<Reply<T>> {
        self.write(Method::POST, path, body).await
    }

    pub async fn write<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Value,
    ) -> Result<Reply<T>> {
        Reply::of(self.ask(self.request(method, path).json(&body)).await?)
    }

    /// A write whose answer is of no interest.
    pub async fn tell(&self, method: Method, path: &str, body: Value) -> Result<()> {
        self.send(self.request(method, path).json(&body).timeout(REQUEST_TIMEOUT)).await.map(drop)
    }

    /// Reads a resource and writes what `change` makes of it, if anything. It starts over if another write has come between.
    pub async fn update<T: DeserializeOwned + Clone>(
        &self,
        method: Method,
        path: &str,
        change: impl Fn(Reply<T>) -> Option<Value>,
    ) -> Result<Reply<T>> {
        loop {
            let read = self.send(self.request(Method::GET, path).timeout(REQUEST_TIMEOUT)).await?;
            let version = read.headers().get(ETAG).cloned().context("the server's answer has no ETag")?;
            let current = Reply::<T>::of(read.json().await?)?;
            let Some(body) = change(current.clone()) else { return Ok(current) };
            match self.ask(self.request(method.clone(), path).header(IF_MATCH, version).json(&body)).await {
                Err(error) if is_status(&error, 412) => {}
                written => return Reply::of(written?),
            }
        }
    }

    pub async fn put_yaml<T: DeserializeOwned>(&self, path: &str, yaml: String) -> Result<Reply<T>> {
        Reply::of(
            self.ask(self.request(Method::PUT, path).header("content-type", "application/yaml").body(yaml))
                .await?,
        )
    }

    pub async fn post_bytes<T: DeserializeOwned>(
        &self,
        path: &str,
        media_type: &str,
        bytes: Vec<u8>,
    ) -> Result<Reply<T>> {
        Reply::of(
            self.ask(self.request(Method::POST, path).header("content-type", media_type).body(bytes)).await?,
        )
    }

    pub async fn post_for_text(&self, path: &str) -> Result<String> {
        Ok(self.send(self.request(Method::POST, path).timeout(REQUEST_TIMEOUT)).await?.text().await?)
    }

    pub async fn delete(&self, path: &str) -> Result<()> {
        self.send(self.request(Method::DELETE, path).timeout(REQUEST_TIMEOUT)).await.map(drop)
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).bearer_auth(&self.key)
    }

    async fn ask(&self, request: RequestBuilder) -> Result<Value> {
        Ok(self.send(request.timeout(REQUEST_TIMEOUT)).await?.json().await?)
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let response = request
            .send()
            .await
            .map_err(reqwest::Error::without_url)
            .with_context(|| format!("cannot reach {}", self.url))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let unexplained = |_| Refused {
            status: status.as_u16(),
            code: "failed".to_owned(),
            detail: format!("{} answered {status}", self.url),
            faults: Vec::new(),
        };
        Err(response.json().await.unwrap_or_else(unexplained).into())
    }
}
