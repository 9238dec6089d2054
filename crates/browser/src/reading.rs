//! The text that an action returns.

use serde_json::{Value, json};

use crate::Error;
use crate::limits::{LINE_BYTES, NAME_BYTES, OUTLINED_ELEMENTS, OUTLINED_FRAMES, TEXT_BYTES};
use crate::outline::{self, Line};
use crate::page::Page;
use crate::refs::Refs;
use crate::text::{items, line, plain};

const FACTS: &str = "({
    url: location.protocol === 'chrome-error:' ? performance.getEntriesByType('navigation')[0]?.name : location.href,
    title: document.title,
    laid_out: document.documentElement?.clientWidth,
    content: document.documentElement?.scrollWidth,
    elements: document.getElementsByTagName('*').length,
    scrolled: scrollY / Math.max(1, document.scrollingElement?.scrollHeight - innerHeight),
})";
const ALL_TEXT: &str = "document.body?.innerText.slice(0, 1e6)";
/// For the two lines that say what is left out.
const MARKS_BYTES: usize = 200;

pub async fn describe(page: &Page, refs: &mut Refs, with_status: bool) -> Result<String, Error> {
    let (facts, lines) = match read(page, refs).await {
        // The page went elsewhere while it was read.
        Err(Error::Failed(_)) => {
            page.settle().await;
            read(page, refs).await?
        }
        read => read?,
    };
    let mut journal = page.journal.lock();
    let mut head =
        format!("URL: {}\nTitle: {}\n", plain(&facts["url"], NAME_BYTES), plain(&facts["title"], NAME_BYTES));
    let ([laid_out, content], (width, height)) =
        (["laid_out", "content"].map(|it| facts[it].as_u64().unwrap_or_default()), page.window);
    head += &format!("Window: {width} by {height}\n");
    if laid_out > width.into() {
        head += &format!("A phone shows it zoomed out: it is laid out {laid_out} wide.\n");
    }
    if content > laid_out {
        head += &format!("It overflows sideways: its content is {content} wide.\n");
    }
    if let Some(status) = journal.status.filter(|_| with_status) {
        head += &format!("Status: {status}\n");
    }
    if journal.is_loading {
        head += "It is still loading.\n";
    }
    let tail = match journal.notes.take() {
        notes if notes.is_empty() => "Console: nothing new\n".to_owned(),
        notes => format!("Console:\n{notes}"),
    };
    drop(journal);
    let room = TEXT_BYTES.saturating_sub(head.len() + tail.len() + MARKS_BYTES);
    let body = window(&lines, room, facts["scrolled"].as_f64().unwrap_or_default());
    Ok(format!("{head}\n{body}\n{tail}"))
}

async fn read(page: &Page, refs: &mut Refs) -> Result<(Value, Vec<String>), Error> {
    refs.begin_outline(page.journal.lock().documents);
    let facts = page.evaluate(FACTS).await?;
    if facts["elements"].as_u64().is_none_or(|count| count <= OUTLINED_ELEMENTS) {
        match outline(page, refs).await {
            Err(Error::Failed(_)) => {}
            lines => return Ok((facts, lines?.iter().map(Line::indented).collect())),
        }
    }
    let text = page.evaluate(ALL_TEXT).await?;
    let lines = text.as_str().unwrap_or_default().lines().filter(|it| !it.trim().is_empty());
    let notice = "[The page is too large for an outline, so this is its text. Use CSS selectors]".to_owned();
    Ok((facts, [notice].into_iter().chain(lines.map(|it| format!("\"{}\"", line(it, LINE_BYTES)))).collect()))
}

async fn outline(page: &Page, refs: &mut Refs) -> Result<Vec<Line>, Error> {
    let tree = page.call("Accessibility.getFullAXTree", json!({})).await?;
    let mut lines = outline::lines(items(&tree["nodes"]), 0, refs);
    drop(tree);
    for _ in 0..OUTLINED_FRAMES {
        let next = lines.iter_mut().enumerate().find_map(|(at, it)| Some((at, it.depth, it.frame.take()?)));
        let Some((at, depth, element)) = next else { break };
        // A frame that cannot be read stays empty.
        if let Ok(tree) = frame_tree(page, element).await {
            lines.splice(at + 1..at + 1, outline::lines(items(&tree["nodes"]), depth + 1, refs));
        }
    }
    Ok(lines)
}

async fn frame_tree(page: &Page, element: u64) -> Result<Value, Error> {
    match &page.call("DOM.describeNode", json!({ "backendNodeId": element })).await?["node"]["frameId"] {
        Value::Null => Ok(Value::Null),
        frame => page.call("Accessibility.getFullAXTree", json!({ "frameId": frame })).await,
    }
}

/// As many lines as fit. Which they are follows the scrolling, so that all can be reached.
fn window(lines: &[String], room: usize, scrolled: f64) -> String {
    if lines.is_empty() {
        return "[The page shows nothing]\n".to_owned();
    }
    let fitting = |lines: &mut dyn Iterator<Item = &String>| {
        let mut bytes = 0;
        lines
            .take_while(|line| {
                bytes += line.len() + 1;
                bytes <= room
            })
            .count()
    };
    let last_start = lines.len() - fitting(&mut lines.iter().rev());
    let start = (last_start as f64 * scrolled.clamp(0.0, 1.0)).round() as usize;
    let end = start + fitting(&mut lines[start..].iter());
    let mark = |count: usize, side: &str, keys: &str| {
        (count > 0).then(|| format!("[{count} lines {side} are left out. Press {keys} to scroll]"))
    };
    let (above, below) =
        (mark(start, "above", "PageUp or Home"), mark(lines.len() - end, "below", "PageDown or End"));
    above.iter().chain(&lines[start..end]).chain(&below).flat_map(|line| [line, "\n"]).collect()
}
