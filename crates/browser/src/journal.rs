//! What Chromium's events have told of the page.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use cdpkit::RawEvent;
use serde_json::{Value, json};

use crate::console;
use crate::limits::{ID_BYTES, LINE_BYTES, NAME_BYTES, TRACKED_REQUESTS};
use crate::notes::Notes;
use crate::text::{line, plain};

#[derive(Default)]
pub struct Journal {
    /// The id of our tab, which is also that of its main frame.
    pub tab: Option<String>,
    /// How many documents the tab has shown.
    pub documents: u64,
    pub status: Option<u64>,
    pub is_loading: bool,
    pub has_crashed: bool,
    pub notes: Notes,
    requests: HashMap<String, Request>,
    last_activity: Option<Instant>,
}

struct Request {
    name: String,
    /// Not a stream, nor one that an earlier action has waited for in vain.
    is_awaited: bool,
}

/// A call without which the page would hang.
pub struct Answer {
    pub session: Option<String>,
    pub method: &'static str,
    pub params: Value,
}

impl Journal {
    pub fn begin_action(&mut self) {
        self.requests.values_mut().for_each(|request| request.is_awaited = false);
    }

    pub fn is_quiet_for(&self, time: Duration) -> bool {
        !self.is_loading
            && !self.requests.values().any(|request| request.is_awaited)
            && self.last_activity.is_none_or(|last| last.elapsed() >= time)
    }

    pub fn record(&mut self, event: &RawEvent) -> Option<Answer> {
        let (params, tab) = (&*event.params, self.tab.as_deref()?);
        let name = |key: &str| plain(&params[key], NAME_BYTES);
        match &*event.method {
            "Runtime.consoleAPICalled" => self.notes.add(&console::message(params)),
            "Runtime.exceptionThrown" => self.notes.add(&console::exception(params)),
            "Log.entryAdded" => self.notes.add(&console::browser_message(params)?),
            "Page.frameStartedLoading" if params["frameId"] == tab => self.is_loading = true,
            "Page.frameStoppedLoading" if params["frameId"] == tab => {
                (self.is_loading, self.last_activity) = (false, Some(Instant::now()));
            }
            "Page.frameNavigated" if params["frame"]["id"] == tab => {
                self.documents += 1;
                // Those of the old document may never be heard of again.
                self.requests.retain(|id, _| params["frame"]["loaderId"] == **id);
            }
            "Page.javascriptDialogOpening" => {
                self.notes.add(&format!("{} dialog, accepted: {}", name("type"), name("message")));
                return Some(Answer {
                    session: event.session_id.as_deref().map(|id| line(id, ID_BYTES)),
                    method: "Page.handleJavaScriptDialog",
                    params: json!({ "accept": true, "promptText": plain(&params["defaultPrompt"], LINE_BYTES) }),
                });
            }
            "Page.windowOpen" => {
                self.notes.add(&format!("a new tab was closed; open its URL to see it: {}", name("url")));
            }
            "Page.fileChooserOpened" => {
                self.notes.add("a file chooser was dismissed: files cannot be uploaded")
            }
            "Browser.downloadWillBegin" => {
                self.notes.add(&format!("a download was not saved: {}", name("suggestedFilename")));
            }
            // A new tab may share our page's thread, which a dialog of its own would block.
            "Target.targetCreated"
                if params["targetInfo"]["type"] == "page" && params["targetInfo"]["targetId"] != tab =>
            {
                let params = json!({ "targetId": plain(&params["targetInfo"]["targetId"], ID_BYTES) });
                return Some(Answer { session: None, method: "Target.closeTarget", params });
            }
            "Target.targetCrashed" | "Target.targetDestroyed" if params["targetId"] == tab => {
                self.has_crashed = true;
            }
            method => self.record_request(method.strip_prefix("Network.")?, params)?,
        }
        None
    }

    fn record_request(&mut self, event: &str, params: &Value) -> Option<()> {
        let id = plain(&params["requestId"], ID_BYTES);
        match event {
            "requestWillBeSent" if self.requests.len() < TRACKED_REQUESTS => {
                let [method, url] = ["method", "url"].map(|key| plain(&params["request"][key], NAME_BYTES));
                // The browser asks for it unbidden.
                if params["type"] == "Other" && url.ends_with("/favicon.ico") {
                    return None;
                }
                let is_awaited = params["type"] != "EventSource" && params["type"] != "Media";
                self.requests.insert(id, Request { name: format!("{method} {url}"), is_awaited });
            }
            "responseReceived" => {
                let status = params["response"]["status"].as_u64()?;
                if params["type"] == "Document" && params["frameId"].as_str() == self.tab.as_deref() {
                    self.status = Some(status);
                }
                let request = self.requests.get_mut(&id)?;
                // An error's body is often never read, and then never finishes.
                request.is_awaited &= status < 400;
                if status >= 400 {
                    self.notes.add(&format!("request failed: {} (HTTP {status})", request.name));
                }
            }
            "loadingFinished" => _ = self.requests.remove(&id)?,
            "loadingFailed" => {
                let request = self.requests.remove(&id)?;
                if params["canceled"] != true {
                    let cause = plain(&params["errorText"], NAME_BYTES);
                    self.notes.add(&format!("request failed: {} ({cause})", request.name));
                }
            }
            _ => return None,
        }
        self.last_activity = Some(Instant::now());
        Some(())
    }
}
