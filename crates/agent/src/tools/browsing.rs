//! The tool that works a web page in the sandbox.

use browser::{Action, Seen, Size};
use domain::model::agent::image::Image;
use domain::model::agent::transcript::ToolOutcome;
use domain::model::run::Stage;
use domain::model::run::account::SCREENSHOT;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Context, Product, ToolError};

/// Use a web app in Chromium, if the environment has that. Start the app first, with `run_command` and `background`; only
/// localhost can be reached. Each action answers with an outline of the page, whose refs such as `e3` name its elements,
/// and with what is new in the console. It has one tab, and cannot hover, drag, upload or download.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Browser {
    /// `open` takes `url`, `click` and `double_click` take `target`, `type` takes `target` and `text`, and `press` takes `key`. `read` only looks again.
    action: Verb,
    url: Option<String>,
    /// A ref from the latest outline, or a CSS selector.
    target: Option<String>,
    /// It replaces what the field holds. For a list of choices, the one to pick.
    text: Option<String>,
    /// Such as Enter, Tab, Escape or ArrowDown.
    key: Option<String>,
    /// The window's size in pixels, from this action on. Under 600 wide it is a phone's, such as 390 by 844.
    width: Option<u32>,
    height: Option<u32>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Verb {
    Open,
    Click,
    DoubleClick,
    Type,
    Press,
    Read,
    Screenshot,
}

impl Browser {
    pub async fn run(self, context: &Context<'_>) -> Result<Product, ToolError> {
        let size = Size { width: self.width, height: self.height };
        let (action, mut open) = (self.into_action()?, context.connections.browser.lock().await);
        let acting = async {
            let mut browser = match (open.take(), &action) {
                (Some(browser), _) => browser,
                (None, Action::Open { .. }) => {
                    let spec = context.workspace.companion(browser::LAUNCH).await?;
                    browser::Browser::start(context.workspace.sandbox(), &spec).await?
                }
                (None, _) => {
                    return Err(
                        "No page is open. The browser closes whenever your work waits, so `open` one.".into(),
                    );
                }
            };
            let seen = browser.act(action, size).await;
            *open = (!matches!(seen, Err(browser::Error::Gone(_)))).then_some(browser);
            seen.map_err(ToolError::from)
        };
        let cut_off = || ToolError(ToolOutcome::Unknown, "Outcome unknown: the call was cut off.".to_owned());
        let Seen { mut text, screenshot } =
            context.link.stop.run_until_cancelled(acting).await.ok_or_else(cut_off)??;
        let image = screenshot.map(Image::read).transpose()?;
        let gives_an_account =
            matches!(context.link.job.task.progress.stage, Some(Stage::Develop | Stage::Subtask));
        if let Some(Image { id, .. }) = image.as_ref().filter(|_| gives_an_account) {
            text += &format!("\nIts id, as a line for your final message: {SCREENSHOT} {id} A caption");
        }
        Ok(Product::Shown(text, image.into_iter().collect()))
    }

    fn into_action(self) -> Result<Action, String> {
        let Self { action, url, target, text, key, .. } = self;
        let need = |name: &str, given: Option<String>| {
            given.ok_or_else(|| format!("Not done: this action needs `{name}`."))
        };
        Ok(match action {
            Verb::Open => Action::Open { url: need("url", url)? },
            Verb::Click => Action::Click { target: need("target", target)?, times: 1 },
            Verb::DoubleClick => Action::Click { target: need("target", target)?, times: 2 },
            Verb::Type => Action::Type { target: need("target", target)?, text: need("text", text)? },
            Verb::Press => Action::Press { key: need("key", key)? },
            // Or it would be taken for a picture of that address.
            Verb::Read | Verb::Screenshot if url.as_ref().is_some_and(|url| !url.is_empty()) => {
                return Err("Not done: only `open` takes `url`.".to_owned());
            }
            Verb::Read | Verb::Screenshot if target.as_ref().is_some_and(|target| !target.is_empty()) => {
                return Err("Not done: this action shows the whole window, and takes no `target`.".to_owned());
            }
            Verb::Read => Action::Read,
            Verb::Screenshot => Action::Screenshot,
        })
    }
}
