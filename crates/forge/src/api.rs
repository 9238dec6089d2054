//! Requests with a token: pages, rate limits, conditional reads and errors, alike for every system.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use aws_lc_rs::digest::{SHA256, digest};
use chrono::Utc;
use domain::Timestamp;
use domain::base::input::excerpt;
use domain::model::agent::image::Image;
use domain::model::run::handover::pull_of;
use domain::protocol::credentials::{Connection, System};
use ipnet::IpNet;
use parking_lot::Mutex;
use reqwest::header::{AUTHORIZATION, ETAG, HeaderMap, IF_NONE_MATCH, LINK, RETRY_AFTER};
use reqwest::multipart::{Form, Part};
use reqwest::{Method, RequestBuilder, Response};
use serde_json::{Value, json};
use url::Url;

use crate::systems::{self, TicketSystem};
use crate::{Download, Error, Forges};

pub const TIMEOUT: Duration = Duration::from_secs(30);
/// A full page of the longest comments.
pub const MAX_ANSWER_BYTES: usize = 16 << 20;
pub const MAX_PAGES: u32 = 50;
/// Strangers can add to a public list.
const MAX_LIST_BYTES: usize = 2 * MAX_ANSWER_BYTES;
pub const MAX_REDIRECTS: usize = 3;
/// Of answers kept for conditional reads, which GitHub does not count against its limit.
const MAX_KEPT_BYTES: usize = 16 << 20;
/// What GitHub asks for when it names no time.
const USUAL_WAIT: Duration = Duration::from_secs(60);
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

pub type Memory = Mutex<Remembered>;

#[derive(Default)]
pub struct Remembered {
    /// By account.
    rests: HashMap<String, Instant>,
    /// By account and URL.
    answers: HashMap<(String, Url), Answer>,
    kept_bytes: usize,
    /// By App and repository, each with its end.
    pub app_tokens: HashMap<String, (String, Timestamp)>,
}

#[derive(Clone)]
struct Answer {
    etag: Option<String>,
    body: Vec<u8>,
    has_next: bool,
}

/// How the end of a list is found.
#[derive(Clone, Copy, PartialEq)]
pub enum Paging {
    /// Only the presence of a next link is believed: a forge behind a proxy often names another host in it.
    Linked,
    /// Some lists have pages and no link, and some give the whole for every page.
    UntilNothingNew,
}

pub fn fingerprint(parts: &[&str]) -> String {
    hex::encode(digest(&SHA256, parts.join("\0").as_bytes()))
}

#[derive(Clone)]
pub struct Api<'a> {
    forges: &'a Forges,
    base: Url,
    pub(crate) system: &'static dyn TicketSystem,
    /// The forge's name for it. Empty in a system that has no code.
    repository: String,
    token: String,
    authorization: String,
    /// Stands for the host and the token together.
    account: String,
    private_ranges: Vec<IpNet>,
    headers: &'static [(&'static str, &'static str)],
}

impl<'a> Api<'a> {
    pub(crate) fn new(forges: &'a Forges, Connection { system, token, private_ranges }: &Connection) -> Self {
        let token = token.trim().to_owned();
        let (base, system, repository): (_, &dyn TicketSystem, _) = match system {
            System::Forge(address) => {
                (&address.api_url, systems::of_forge(address.kind), address.path.clone())
            }
            System::Linear(url) => (url, &systems::Linear, String::new()),
            System::Jira(url) => (url, &systems::Jira, String::new()),
        };
        Self {
            forges,
            base: base.clone(),
            system,
            repository,
            authorization: system.authorization(&token),
            account: fingerprint(&[base.authority(), &token]),
            token,
            private_ranges: private_ranges.clone(),
            headers: system.headers(),
        }
    }

    pub(crate) fn url(&self, parts: &[&str]) -> Url {
        let mut url = self.base.clone();
        _ = url.path_segments_mut().map(|mut path| _ = path.pop_if_empty().extend(parts));
        url
    }

    /// Beneath the repository, or wherever the system has its tickets. Each part is one segment, whatever it holds.
    pub(crate) fn within(&self, parts: &[&str]) -> Url {
        self.url(&[&self.system.root(&self.repository), parts].concat())
    }

    /// Beneath a forge's issue, or beneath a pull request that stands for a ticket.
    pub(crate) fn ticket_url(&self, ticket: &str, rest: &[&str]) -> Url {
        match pull_of(ticket) {
            Some(number) => {
                self.within(&[&[self.system.list_for_pulls(), &number.to_string()], rest].concat())
            }
            None => self.within(&[&["issues", ticket], rest].concat()),
        }
    }

    /// With these in place of the system's own. Its answers are remembered apart.
    pub(crate) fn with_headers(&self, headers: &'static [(&'static str, &'static str)]) -> Self {
        Self { headers, account: fingerprint(&[&self.account, &format!("{headers:?}")]), ..self.clone() }
    }

    /// The token goes along, so the address must be one that the system keeps attached files at.
    pub(crate) fn download(&self, url: Url) -> Download {
        Download { url, authorization: Some(self.authorization.clone()) }
    }

    pub(crate) async fn upload(
        &self,
        url: Url,
        field: &'static str,
        name: String,
        image: &Image,
    ) -> Result<Value, Error> {
        let file = Part::bytes(image.bytes.clone())
            .file_name(name)
            .mime_str(&image.media_type)
            .map_err(unreachable)?;
        let request = self.prepare(Method::POST, &url, None)?.multipart(Form::new().part(field, file));
        let response = request.send().await.map_err(unreachable)?;
        parse(&self.answer(&Method::POST, &url, response, None).await?.body)
    }

    pub(crate) fn repository(&self) -> &str {
        &self.repository
    }

    pub(crate) async fn get(&self, url: Url) -> Result<Value, Error> {
        parse(&self.call(Method::GET, url, None).await?.body)
    }

    pub(crate) async fn send(&self, method: Method, url: Url, body: Value) -> Result<Value, Error> {
        parse(&self.call(method, url, Some(&body)).await?.body)
    }

    pub(crate) async fn delete(&self, url: Url) -> Result<(), Error> {
        self.call(Method::DELETE, url, None).await.map(drop)
    }

    /// A whole list, which each page holds at `pointer`.
    pub(crate) async fn pages(&self, url: Url, paging: Paging, pointer: &str) -> Result<Vec<Value>, Error> {
        let size = match paging {
            Paging::Linked => ("per_page", "100"),
            Paging::UntilNothingNew => ("limit", "50"),
        };
        let (mut all, mut bytes) = (Vec::new(), 0);
        for page in 1..=MAX_PAGES {
            let answer = self
                .call(Method::GET, with_query(url.clone(), &[size, ("page", &page.to_string())]), None)
                .await?;
            bytes += answer.body.len();
            if bytes > MAX_LIST_BYTES {
                return Err(Error::refused(format!("{} is longer than {MAX_LIST_BYTES} bytes", url.path())));
            }
            let items = match parse(&answer.body)?.pointer_mut(pointer).map(Value::take) {
                Some(Value::Array(items)) => items,
                // Gitea's empty list.
                Some(Value::Null) => Vec::new(),
                _ => return Err(Error::refused(format!("{} did not answer with a list", url.path()))),
            };
            if paging == Paging::UntilNothingNew && all.ends_with(&items) {
                return Ok(all);
            }
            all.extend(items);
            if paging == Paging::Linked && !answer.has_next {
                return Ok(all);
            }
        }
        Err(Error::refused(format!("{} has more than {MAX_PAGES} pages", url.path())))
    }

    pub(crate) async fn graphql(&self, url: Url, query: &str, variables: Value) -> Result<Value, Error> {
        let mut answer =
            self.send(Method::POST, url, json!({"query": query, "variables": variables})).await?;
        match answer.pointer("/errors/0") {
            Some(error) if error["type"] == "RATE_LIMITED" => Err(self.rest(USUAL_WAIT)),
            Some(error) => Err(Error::refused(self.redacted(&error["message"].to_string()))),
            None => Ok(answer.get_mut("data").map(Value::take).unwrap_or_default()),
        }
    }

    /// The end of a log. GitHub redirects to a signed address elsewhere, which is not sent the token.
    pub(crate) async fn tail(&self, url: Url, max_bytes: usize) -> Result<String, Error> {
        let mut response = self.request(Method::GET, &url, None, None).await?;
        if let Some(next) = egress::redirect(&response) {
            response = self.request(Method::GET, &next, None, None).await?;
        }
        let (mut response, mut end) = (response.error_for_status().map_err(unreachable)?, Vec::new());
        let mut mark = "";
        while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
            end.extend(chunk);
            mark = if end.len() > max_bytes { "[…]" } else { mark };
            end.drain(..end.len().saturating_sub(max_bytes));
        }
        Ok(secrets::Redactor::new([&*self.token]).redact(&[mark, &String::from_utf8_lossy(&end)].concat()))
    }

    async fn call(&self, method: Method, url: Url, body: Option<&Value>) -> Result<Answer, Error> {
        let place = (self.account.clone(), url.clone());
        let known = self.forges.memory.lock().answers.get(&place).filter(|_| body.is_none()).cloned();
        let etag = known.as_ref().and_then(|known| known.etag.as_deref());
        let mut response = self.request(method.clone(), &url, body, etag).await?;
        for _ in 0..MAX_REDIRECTS {
            // A renamed repository redirects.
            let Some(next) = egress::redirect(&response).filter(|next| next.origin() == url.origin()) else {
                break;
            };
            response = self.request(method.clone(), &next, body, etag).await?;
        }

        let answer = self.answer(&method, &url, response, known).await?;
        // A page's tag does not change when a next page appears after it, so a full page is always read afresh.
        if body.is_none() && answer.etag.is_some() && !is_full_page(&answer.body) {
            self.keep(place, answer.clone());
        }
        Ok(answer)
    }

    async fn answer(
        &self,
        method: &Method,
        url: &Url,
        response: Response,
        known: Option<Answer>,
    ) -> Result<Answer, Error> {
        let (status, headers) = (response.status(), response.headers().clone());
        let (bytes, is_whole) = egress::read_up_to(response, MAX_ANSWER_BYTES).await.map_err(unreachable)?;
        let text = String::from_utf8_lossy(&bytes);
        let complaint =
            || self.redacted(&format!("{method} {} was answered {status}: {}", url.path(), text.trim()));
        let asked_wait = asked_wait(&headers);
        match (status.as_u16(), known) {
            (304, Some(known)) => return Ok(known),
            (200..300, _) if is_whole => _ = asked_wait.map(|wait| self.rest(wait)),
            (200..300, _) => return Err(Error::refused(format!("{} answered with too much", url.path()))),
            (429, _) => return Err(self.rest(asked_wait.unwrap_or(USUAL_WAIT))),
            (400 | 403, _)
                if asked_wait.is_some() || text.contains("rate limit") || text.contains("RATELIMITED") =>
            {
                return Err(self.rest(asked_wait.unwrap_or(USUAL_WAIT)));
            }
            (408 | 500.., _) => return Err(Error::Unavailable(complaint())),
            (status, _) => {
                self.forges
                    .memory
                    .lock()
                    .app_tokens
                    .retain(|_, (token, _)| status != 401 || *token != self.token);
                return Err(Error::Refused { status, said: complaint() + self.system.remedy(status) });
            }
        }
        let has_next = header(&headers, LINK.as_str()).is_some_and(|links| links.contains("rel=\"next\""))
            || header(&headers, "x-next-page").is_some_and(|page| !page.is_empty());
        Ok(Answer { etag: header(&headers, ETAG.as_str()).map(str::to_owned), body: bytes, has_next })
    }

    async fn request(
        &self,
        method: Method,
        url: &Url,
        body: Option<&Value>,
        etag: Option<&str>,
    ) -> Result<Response, Error> {
        let request = self.prepare(method, url, etag)?;
        body.iter().fold(request, |request, body| request.json(body)).send().await.map_err(unreachable)
    }

    fn prepare(&self, method: Method, url: &Url, etag: Option<&str>) -> Result<RequestBuilder, Error> {
        let rest = self.forges.memory.lock().rests.get(&self.account).copied();
        if let Some(left) = rest.and_then(|until| until.checked_duration_since(Instant::now())) {
            return Err(Error::RateLimited(left));
        }
        let client = self.forges.guard.client_for(url, &self.private_ranges).map_err(Error::refused)?;
        let authorization =
            (url.origin() == self.base.origin()).then_some((AUTHORIZATION.as_str(), &*self.authorization));
        let unless_same = etag.map(|etag| (IF_NONE_MATCH.as_str(), etag));
        let headers = self.headers.iter().copied().chain(authorization).chain(unless_same);
        let request = client.request(method, url.clone()).timeout(TIMEOUT);
        Ok(headers.fold(request, |request, (name, value)| request.header(name, value)))
    }

    fn rest(&self, wait: Duration) -> Error {
        let (now, rests) = (Instant::now(), &mut self.forges.memory.lock().rests);
        rests.retain(|_, until| *until > now);
        rests.insert(self.account.clone(), now + wait);
        Error::RateLimited(wait)
    }

    fn keep(&self, place: (String, Url), answer: Answer) {
        let mut memory = self.forges.memory.lock();
        if memory.answers.get(&place).is_some_and(|known| known.etag == answer.etag) {
            return;
        }
        memory.kept_bytes += answer.body.len() + place.1.as_str().len();
        memory.answers.insert(place, answer);
        if memory.kept_bytes > MAX_KEPT_BYTES {
            (memory.answers, memory.kept_bytes) = (HashMap::new(), 0);
        }
    }

    /// A server can say anything in its errors, our own token included.
    fn redacted(&self, text: &str) -> String {
        excerpt(&text.replace(&self.authorization, "[redacted]").replace(&self.token, "[redacted]"))
    }
}

pub fn with_query(mut url: Url, pairs: &[(&str, &str)]) -> Url {
    url.query_pairs_mut().extend_pairs(pairs);
    url
}

fn is_full_page(body: &[u8]) -> bool {
    parse(body).is_ok_and(|page| page.as_array().is_some_and(|items| items.len() >= 50))
}

fn parse(body: &[u8]) -> Result<Value, Error> {
    if body.is_empty() {
        return Ok(Value::Null);
    }
    serde_json::from_slice(body).map_err(|_| Error::refused("the answer is not JSON; check `api_url`"))
}

pub fn unreachable(error: reqwest::Error) -> Error {
    let host = error.url().map(|url| url.authority().to_owned()).unwrap_or_default();
    Error::Unavailable(format!("cannot reach {host}: {}", egress::describe(&error.without_url())))
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// Until the time that the answer names, if it names one or says that nothing is left.
pub fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let number = |name: &str| header(headers, name)?.parse::<u64>().ok();
    let until_reset = ["x-ratelimit", "ratelimit"].into_iter().find_map(|prefix| {
        number(&format!("{prefix}-remaining")).filter(|left| *left == 0)?;
        Some(number(&format!("{prefix}-reset"))?.saturating_sub(Utc::now().timestamp().unsigned_abs()))
    });
    let asked = header(headers, RETRY_AFTER.as_str()).and_then(egress::retry_after);
    Some(asked.or(until_reset.map(Duration::from_secs))?.clamp(Duration::from_secs(1), LONGEST_WAIT))
}
