//! Clicking and typing, with the events that a person would cause.

use serde_json::{Value, json};

use crate::limits::{LINE_BYTES, NAME_BYTES};
use crate::page::Page;
use crate::refs::{self, Refs};
use crate::text::{line, plain};
use crate::{Error, keys};

pub async fn click(page: &Page, refs: &Refs, target: &str, times: u8) -> Result<(), Error> {
    let element = find(page, refs, target).await?;
    let spot = prepare(page, &element, target, include_str!("click.js"), "").await?;
    let number = |value: &Value| value.as_f64().unwrap_or_default();
    let (x, y) = if spot["framed"] == true {
        let corner = &page.call("DOM.getBoxModel", json!({ "objectId": element })).await?["model"]["border"];
        (number(&corner[0]) + number(&spot["right"]), number(&corner[1]) + number(&spot["down"]))
    } else {
        (number(&spot["x"]), number(&spot["y"]))
    };
    let presses =
        (1..=times).flat_map(|count| [("mousePressed", "left", count), ("mouseReleased", "left", count)]);
    for (kind, button, clicks) in [("mouseMoved", "none", 0)].into_iter().chain(presses) {
        let event = json!({ "type": kind, "x": x, "y": y, "button": button, "clickCount": clicks });
        page.call("Input.dispatchMouseEvent", event).await?;
    }
    Ok(())
}

pub async fn fill(page: &Page, refs: &Refs, target: &str, text: &str) -> Result<(), Error> {
    let element = find(page, refs, target).await?;
    match prepare(page, &element, target, include_str!("fill.js"), text).await? {
        field if field["done"] == true => Ok(()),
        _ if text.is_empty() => keys::press(page, "Delete").await,
        _ => page.call("Input.insertText", json!({ "text": text })).await.map(drop),
    }
}

/// The id of the element's object in the page.
async fn find(page: &Page, refs: &Refs, target: &str) -> Result<Value, Error> {
    if let Some(number) = refs::number(target) {
        let stale =
            || refusal(target, "is not on the page now. Read the page, and use a ref from that outline");
        let node = refs.node(number, page.journal.lock().documents).ok_or_else(stale)?;
        return match page.call("DOM.resolveNode", json!({ "backendNodeId": node })).await {
            Err(Error::Failed(_)) => Err(stale()),
            answer => Ok(answer?["object"]["objectId"].clone()),
        };
    }
    let expression = format!(
        "(all => all.find(it => it.getClientRects().length) ?? all[0])([...document.querySelectorAll({})])",
        json!(target)
    );
    let answer = page.call("Runtime.evaluate", json!({ "expression": expression })).await?;
    match &answer["result"]["objectId"] {
        _ if answer["exceptionDetails"].is_object() => Err(refusal(
            target,
            "is neither a ref nor a CSS selector. Use a ref from the outline, such as e12",
        )),
        Value::Null => Err(refusal(target, "matches nothing. Use a ref from the outline, such as e12")),
        id => Ok(id.clone()),
    }
}

async fn prepare(
    page: &Page,
    element: &Value,
    target: &str,
    function: &str,
    text: &str,
) -> Result<Value, Error> {
    let call = json!({
        "objectId": element,
        "functionDeclaration": function.trim_end(),
        "arguments": [{ "value": text }],
        "returnByValue": true,
    });
    let answer = page.call("Runtime.callFunctionOn", call).await?;
    match &answer["result"]["value"] {
        _ if answer["exceptionDetails"].is_object() => {
            Err(refusal(target, "cannot be used. Choose another element"))
        }
        value if value["refusal"].is_string() => Err(refusal(target, &plain(&value["refusal"], LINE_BYTES))),
        value => Ok(value.clone()),
    }
}

fn refusal(target: &str, reason: &str) -> Error {
    Error::Failed(format!("`{}` {reason}", line(target, NAME_BYTES)))
}
