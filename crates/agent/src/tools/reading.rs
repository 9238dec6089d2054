//! The tools that read a workspace's files.

use domain::base::limits::MAX_TOOL_OUTPUT_BYTES;
use domain::model::agent::image::Image;
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use workspace::Text;

use super::rewriting::NOT_UTF8;
use super::{Context, Product, ToolError, at, notes};

/// Read a text file of the workspace, whole or a range of its lines, or look at a PNG, JPEG, GIF or WebP image.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadFile {
    /// Relative to the workspace's root.
    path: String,
    /// The first line to read, counting from 1.
    start_line: Option<usize>,
    /// The last line to read.
    end_line: Option<usize>,
    /// How much of the first line to skip, for one that is too long to show at once.
    skip_bytes: Option<usize>,
}

impl ReadFile {
    pub async fn run(self, context: &Context<'_>) -> Result<Product, ToolError> {
        context.check_policy(&self.path, None).await?;
        let bytes: Vec<u8> = match context.note_at(&self.path) {
            Some(note) => notes::read(context, note).await?.content.into(),
            None => match context.workspace.read(&self.path).await {
                Err(large @ workspace::Error::TooLarge(_)) => {
                    return Err(at(&self.path)(format!("{large}; read a part of it with a command")));
                }
                read => read.map_err(at(&self.path))?,
            },
        };
        if Image::media_type_of(&bytes).is_some() {
            let image = Image::read(bytes).map_err(at(&self.path))?;
            return Ok(Product::Shown(
                format!("An image of {} by {} pixels.", image.width, image.height),
                vec![image],
            ));
        }
        let binary =
            || format!("it is a binary file of {} bytes: not UTF-8, and no BOM says what else", bytes.len());
        let text = Text::read(&bytes).ok_or_else(binary).map_err(at(&self.path))?;
        let page =
            Page { what: "file", first: self.start_line, last: self.end_line, skip_bytes: self.skip_bytes };
        let (whole, note) = (text.shown(), if text.is_understood() { "" } else { NOT_UTF8 });
        let shown = page.of(&whole).map_err(at(&self.path))?;
        Ok(if note.is_empty() || shown.ends_with('\n') { shown + note } else { format!("{shown}\n{note}") }
            .into())
    }
}

/// As many lines as a model is shown at once.
#[derive(Default)]
pub struct Page {
    /// What the text is.
    pub what: &'static str,
    pub first: Option<usize>,
    pub last: Option<usize>,
    pub skip_bytes: Option<usize>,
}

impl Page {
    pub fn from(what: &'static str, first: Option<usize>) -> Self {
        Self { what, first, ..Self::default() }
    }

    pub fn of(&self, text: &str) -> Result<String, String> {
        let (first, last, total) =
            (self.first.unwrap_or(1).max(1), self.last.unwrap_or(usize::MAX), text.lines().count());
        if first > total.max(1) || first > last {
            return Err(format!("no such lines; it has {total}"));
        }
        let (what, mut shown, mut skipped) = (self.what, String::new(), self.skip_bytes.unwrap_or(0));
        for (number, line) in (1..=last).zip(text.split_inclusive('\n')).skip(first - 1) {
            let start = line.floor_char_boundary(std::mem::take(&mut skipped));
            // The mark lets the end of a secret be known for one.
            let mark = if start > 0 && !line[start..].starts_with([' ', ',']) { "[…]" } else { "" };
            match shown.len() + line.len() - start > MAX_TOOL_OUTPUT_BYTES {
                false => shown.extend([mark, &line[start..]]),
                true if !shown.is_empty() => {
                    return Ok(format!(
                        "{shown}[The {what} has {total} lines. Read on with start_line {number}.]"
                    ));
                }
                true => {
                    let end = line.floor_char_boundary(start + MAX_TOOL_OUTPUT_BYTES);
                    // Between words if there are any, so that no secret is cut in half.
                    let end =
                        line[start..end].rfind([' ', ',']).filter(|at| *at > 0).map_or(end, |at| start + at);
                    let more = match what {
                        "file" => format!("start_line {number} and skip_bytes {end}"),
                        _ => format!("start_line {}, and see that line in its file", number + 1),
                    };
                    return Ok(format!(
                        "{mark}{}\n[The line has {} bytes. Read on with {more}.]",
                        &line[start..end],
                        line.len()
                    ));
                }
            }
        }
        Ok(shown)
    }
}

/// List a folder of the workspace. Folders' names end in a slash.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListDirectory {
    /// Relative to the workspace's root, which is "." and the default.
    #[serde(default)]
    path: String,
    /// To read on in a long list.
    start_line: Option<usize>,
}

impl ListDirectory {
    pub async fn run(self, context: &Context<'_>) -> Result<String, ToolError> {
        let policy = context.paths.cloned().unwrap_or_default();
        let names = match context.note_at(&self.path) {
            Some(folder) => notes::list(context, folder).await?,
            None => context.workspace.list(&self.path, policy).await.map_err(at(&self.path))?,
        };
        if names.is_empty() {
            return Ok("The folder is empty.".to_owned());
        }
        Ok(Page::from("list", self.start_line).of(&names.join("\n"))?)
    }
}

/// Find the lines that match a regular expression, in the files that git does not ignore.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchFiles {
    /// Start it with (?i) to ignore case.
    pattern: String,
    /// The file or folder to search. By default the whole workspace. One that git ignores is searched if it is named here.
    path: Option<String>,
}

impl SearchFiles {
    pub async fn run(self, context: &Context<'_>) -> Result<String, ToolError> {
        let (path, policy) = (self.path.unwrap_or_default(), context.paths.cloned().unwrap_or_default());
        let found =
            context.workspace.search(Regex::new(&self.pattern)?, &path, policy).await.map_err(at(&path))?;
        Ok(if found.is_empty() { "No line matches.".to_owned() } else { found })
    }
}
