//! The one tab.

use std::sync::Arc;
use std::time::Instant;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use cdpkit::{CdpError, Sender, Session};
use parking_lot::Mutex;
use serde_json::{Value, json};
use url::Url;

use crate::chromium::Chromium;
use crate::journal::Journal;
use crate::limits::{
    ID_BYTES, LOADING_WAIT, NAME_BYTES, PHONE_WIDTH, QUIET, REQUESTS_WAIT, SCREENSHOT_BYTES, VIEWPORT,
    VIEWPORT_SIDE,
};
use crate::text::{line, plain};
use crate::{Error, Size};

pub struct Page {
    session: Session,
    pub journal: Arc<Mutex<Journal>>,
    pub window: (u32, u32),
    began: Instant,
}

impl Page {
    pub async fn new(chromium: &Chromium) -> Result<Self, Error> {
        let call = |method, params| chromium.driver.send_raw(method, params);
        let made = call("Target.createTarget", json!({ "url": "about:blank" })).await.map_err(fault)?;
        let tab = plain(&made["targetId"], ID_BYTES);
        let attached = call("Target.attachToTarget", json!({ "targetId": tab, "flatten": true }))
            .await
            .map_err(fault)?;
        chromium.journal.lock().tab = Some(tab);
        call("Target.setDiscoverTargets", json!({ "discover": true })).await.map_err(fault)?;
        let downloads = json!({ "behavior": "deny", "eventsEnabled": true });
        call("Browser.setDownloadBehavior", downloads).await.map_err(fault)?;

        let session = chromium.driver.session(plain(&attached["sessionId"], ID_BYTES));
        let mut page =
            Self { session, journal: Arc::clone(&chromium.journal), window: (0, 0), began: Instant::now() };
        for method in ["Page.enable", "Runtime.enable", "Log.enable"] {
            page.call(method, json!({})).await?;
        }
        page.call("Network.enable", json!({ "maxPostDataSize": 1 })).await?;
        // The agent edits the files that the page is made of.
        page.call("Network.setCacheDisabled", json!({ "cacheDisabled": true })).await?;
        page.call("Page.setInterceptFileChooserDialog", json!({ "enabled": true })).await?;
        page.call("Emulation.setFocusEmulationEnabled", json!({ "enabled": true })).await?;
        page.resize(Size { width: Some(VIEWPORT.0), height: Some(VIEWPORT.1) }).await?;
        Ok(page)
    }

    pub async fn call(&self, method: &str, params: Value) -> Result<Value, Error> {
        self.session.send_raw(method, params).await.map_err(fault)
    }

    pub async fn evaluate(&self, expression: &str) -> Result<Value, Error> {
        let answer =
            self.call("Runtime.evaluate", json!({ "expression": expression, "returnByValue": true }));
        Ok(answer.await?["result"]["value"].clone())
    }

    pub fn begin_action(&mut self) {
        self.began = Instant::now();
        self.journal.lock().begin_action();
    }

    pub async fn open(&self, url: &str) -> Result<(), Error> {
        let is_web = |url: &Url| matches!(url.scheme(), "http" | "https");
        let scheme = if url.starts_with("localhost") { "http://" } else { "" };
        let Some(url) = Url::parse(&format!("{scheme}{url}")).ok().filter(is_web) else {
            return Err(Error::Failed(
                "only an http or https URL can be opened, such as http://localhost:3000/. To see a file, serve its folder".into(),
            ));
        };
        self.journal.lock().status = None;
        let answer = self.call("Page.navigate", json!({ "url": url })).await?;
        let cause = plain(&answer["errorText"], NAME_BYTES);
        let remedy = match cause.strip_prefix("net::ERR_") {
            // An error status with no body, which is reported like any other.
            None | Some("HTTP_RESPONSE_CODE_FAILURE") => return Ok(()),
            Some("CONNECTION_REFUSED") => {
                "Start the app in the background, and wait until it listens on that port"
            }
            Some("UNSAFE_PORT") => "Chromium refuses that port, so serve the app on another",
            Some("ABORTED") => "It is a download, or it has no content",
            Some(_) => "Check the URL and the app's log. Hosts other than localhost may be out of reach",
        };
        Err(Error::Failed(format!("cannot open {}: {cause}. {remedy}", line(url.as_str(), NAME_BYTES))))
    }

    pub async fn resize(&mut self, size: Size) -> Result<(), Error> {
        let [width, height] = [size.width.unwrap_or(self.window.0), size.height.unwrap_or(self.window.1)]
            .map(|side| side.clamp(*VIEWPORT_SIDE.start(), *VIEWPORT_SIDE.end()));
        if (width, height) != self.window {
            let metrics = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < PHONE_WIDTH });
            self.call("Emulation.setDeviceMetricsOverride", metrics).await?;
            self.window = (width, height);
        }
        Ok(())
    }

    /// Waits for what the action has set off.
    pub async fn settle(&self) {
        let mut loaded = Instant::now();
        tokio::time::sleep(QUIET).await;
        while self.began.elapsed() < LOADING_WAIT && loaded.elapsed() < REQUESTS_WAIT {
            match &*self.journal.lock() {
                journal if journal.has_crashed || journal.is_quiet_for(QUIET) => return,
                journal if journal.is_loading => loaded = Instant::now(),
                _ => {}
            }
            tokio::time::sleep(QUIET / 5).await;
        }
    }

    pub async fn screenshot(&self) -> Result<Vec<u8>, Error> {
        let jpeg = |quality: u8| json!({ "format": "jpeg", "quality": quality });
        for format in [json!({ "format": "png" }), jpeg(80), jpeg(40), jpeg(10)] {
            let signature: &[u8] =
                if format["format"] == "png" { b"\x89PNG\r\n\x1a\n" } else { b"\xff\xd8\xff" };
            let answer = match self.call("Page.captureScreenshot", format).await {
                Err(Error::Failed(_)) => continue,
                answer => answer?,
            };
            let fits = |data: &&str| data.len() / 4 * 3 <= SCREENSHOT_BYTES;
            let image =
                answer["data"].as_str().filter(fits).and_then(|data| BASE64_STANDARD.decode(data).ok());
            if let Some(image) = image.filter(|image| image.starts_with(signature)) {
                return Ok(image);
            }
        }
        Err(Error::Failed("no screenshot could be taken. Open the page again, at a smaller size".into()))
    }

    /// Stops whatever keeps the page from answering.
    pub async fn interrupt(&self) -> Result<(), Error> {
        // Each of these may have to wait for the other.
        _ = tokio::join!(
            self.call("Page.stopLoading", json!({})),
            self.call("Runtime.terminateExecution", json!({}))
        );
        self.evaluate("0").await.map(drop)
    }
}

fn fault(error: CdpError) -> Error {
    match error {
        CdpError::Protocol { message, .. } => Error::Failed(line(&message, NAME_BYTES)),
        other => Error::Gone(line(&other.to_string(), NAME_BYTES)),
    }
}
