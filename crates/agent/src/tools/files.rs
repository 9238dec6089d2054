use std::io::ErrorKind;
use std::time::Duration;

use domain::limits::MAX_TOOL_OUTPUT_BYTES;
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use similar::TextDiff;

use super::{Context, Mishap, Product, notes};

fn at(path: &str) -> impl Fn(workspace::Error) -> Mishap {
    move |error| format!("{path}: {error}").into()
}

/// Judges the file that the path really leads to. `new_bytes` is the size that it is about to have.
async fn check_policy(context: &Context<'_>, path: &str, new_bytes: Option<usize>) -> Result<(), Mishap> {
    let Some(policy) = context.paths.filter(|_| context.note_at(path).is_none()) else { return Ok(()) };
    let (real, bytes) = context.workspace.resolve(path).await.map_err(at(path))?;
    policy.check(&real, new_bytes.map_or(bytes, |bytes| bytes as u64)).map_err(Mishap::denied)
}

/// `before` is `None` for a new file.
fn unified_diff(path: &str, before: Option<&str>, after: &str) -> String {
    // After this long it settles for a diff that is right but not the shortest.
    let diff = TextDiff::configure()
        .timeout(Duration::from_millis(200))
        .diff_lines(before.unwrap_or_default(), after);
    let path = path.escape_debug();
    let old_name = before.map_or_else(|| "/dev/null".to_owned(), |_| format!("a/{path}"));
    format!("diff --git a/{path} b/{path}\n--- {old_name}\n+++ b/{path}\n{}", diff.unified_diff())
}

/// Read a text file of the workspace, whole or a range of its lines.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadFile {
    /// Relative to the workspace's root.
    path: String,
    /// The first line to read, counting from 1.
    start_line: Option<usize>,
    /// The last line to read.
    end_line: Option<usize>,
}

impl ReadFile {
    pub async fn run(self, context: &Context<'_>) -> Result<String, Mishap> {
        check_policy(context, &self.path, None).await?;
        let bytes = match context.note_at(&self.path) {
            Some(note) => notes::read(context, note).await?.content.into(),
            None => context.workspace.read(&self.path).await.map_err(at(&self.path))?,
        };
        if bytes.contains(&0) {
            return Err(format!("{}: it is a binary file of {} bytes", self.path, bytes.len()).into());
        }
        Ok(lines_of(&String::from_utf8_lossy(&bytes), self.start_line, self.end_line)
            .map_err(|fault| format!("{}: {fault}", self.path))?)
    }
}

/// As many of the lines as a model is shown at once.
pub fn lines_of(text: &str, first: Option<usize>, last: Option<usize>) -> Result<String, String> {
    let (first, last, total) = (first.unwrap_or(1).max(1), last.unwrap_or(usize::MAX), text.lines().count());
    if first > total.max(1) || first > last {
        return Err(format!("no such lines; it has {total}"));
    }
    let mut shown = String::new();
    for (number, line) in (1..=last).zip(text.split_inclusive('\n')).skip(first - 1) {
        if !shown.is_empty() && shown.len() + line.len() > MAX_TOOL_OUTPUT_BYTES {
            return Ok(format!("{shown}[The file has {total} lines. Read on with start_line {number}.]"));
        }
        shown += line;
    }
    Ok(shown)
}

/// List a folder of the workspace. Folders' names end in a slash.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListDirectory {
    /// Relative to the workspace's root, which is "." and the default.
    #[serde(default)]
    path: String,
}

impl ListDirectory {
    pub async fn run(self, context: &Context<'_>) -> Result<String, Mishap> {
        let policy = context.paths.cloned().unwrap_or_default();
        let names = match context.note_at(&self.path) {
            Some(folder) => notes::list(context, folder).await?,
            None => context.workspace.list(&self.path, policy).await.map_err(at(&self.path))?,
        };
        Ok(if names.is_empty() { "The folder is empty.".to_owned() } else { names.join("\n") })
    }
}

/// Write a whole file, making it and its folders if need be.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WriteFile {
    /// Relative to the workspace's root.
    pub(super) path: String,
    content: String,
}

impl WriteFile {
    pub async fn run(self, context: &Context<'_>) -> Result<Product, Mishap> {
        if let Some(note) = context.note_at(&self.path) {
            return Ok(notes::write(note, self.content, None).into());
        }
        let length = self.content.len();
        check_policy(context, &self.path, Some(length)).await?;
        context.workspace.write(&self.path, self.content.into()).await.map_err(at(&self.path))?;
        Ok(format!("Wrote {length} bytes to {}.", self.path).into())
    }

    pub async fn diff(&self, context: &Context<'_>) -> Result<String, Mishap> {
        check_policy(context, &self.path, None).await?;
        let before = match context.workspace.read(&self.path).await {
            Err(workspace::Error::Io(error)) if error.kind() == ErrorKind::NotFound => None,
            read => Some(String::from_utf8_lossy(&read?).into_owned()),
        };
        Ok(unified_diff(&self.path, before.as_deref(), &self.content))
    }
}

/// Replace one passage of a file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EditFile {
    /// Relative to the workspace's root.
    pub(super) path: String,
    /// The exact text to replace. It must occur once, so include enough of what surrounds it.
    old: String,
    new: String,
}

impl EditFile {
    pub async fn run(self, context: &Context<'_>) -> Result<Product, Mishap> {
        if let Some(name) = context.note_at(&self.path) {
            let note = notes::read(context, name).await?;
            return Ok(notes::write(
                note.name,
                replace_once(&note.content, &self.old, &self.new)?,
                Some(note.version),
            )
            .into());
        }
        let (_, edited) = self.before_and_after(context).await?;
        context.workspace.write(&self.path, edited.into()).await.map_err(at(&self.path))?;
        Ok(format!("Edited {}.", self.path).into())
    }

    pub async fn diff(&self, context: &Context<'_>) -> Result<String, Mishap> {
        let (text, edited) = self.before_and_after(context).await?;
        Ok(unified_diff(&self.path, Some(&text), &edited))
    }

    async fn before_and_after(&self, context: &Context<'_>) -> Result<(String, String), Mishap> {
        check_policy(context, &self.path, None).await?;
        let bytes = context.workspace.read(&self.path).await.map_err(at(&self.path))?;
        let text = String::from_utf8(bytes)
            .map_err(|_| format!("{}: it is not UTF-8; change it with a command", self.path))?;
        let edited =
            replace_once(&text, &self.old, &self.new).map_err(|fault| format!("{}: {fault}", self.path))?;
        check_policy(context, &self.path, Some(edited.len())).await?;
        Ok((text, edited))
    }
}

fn replace_once(text: &str, old: &str, new: &str) -> Result<String, String> {
    // Models write bare line feeds, whatever the file has.
    let is_crlf = text.contains("\r\n") && text.matches('\n').count() == text.matches("\r\n").count();
    let [old, new] = [old, new]
        .map(|part| if is_crlf { part.replace("\r\n", "\n").replace('\n', "\r\n") } else { part.to_owned() });
    match (text.find(&old), text.rfind(&old)) {
        _ if old.is_empty() => Err("`old` is empty".to_owned()),
        (Some(first), Some(last)) if first == last => Ok(text.replacen(&old, &new, 1)),
        (Some(_), _) => Err("`old` occurs more than once; include more of what surrounds it".to_owned()),
        (None, _) => Err("`old` does not occur; read the file and copy the text exactly".to_owned()),
    }
}

/// Find the lines that match a regular expression, in the files that git does not ignore.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchFiles {
    /// Start it with (?i) to ignore case.
    pattern: String,
    /// The file or folder to search. By default the whole workspace.
    path: Option<String>,
}

impl SearchFiles {
    pub async fn run(self, context: &Context<'_>) -> Result<String, Mishap> {
        let (path, policy) = (self.path.unwrap_or_default(), context.paths.cloned().unwrap_or_default());
        let found =
            context.workspace.search(Regex::new(&self.pattern)?, &path, policy).await.map_err(at(&path))?;
        Ok(if found.is_empty() { "No line matches.".to_owned() } else { found })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_needs_exactly_one_match_and_keeps_the_line_endings() {
        assert_eq!(replace_once("a\r\nb\r\n", "a\nb", "a\nx\nb").unwrap(), "a\r\nx\r\nb\r\n");
        assert_eq!(replace_once("a\nb\n", "b", "c").unwrap(), "a\nc\n");
        for old in ["aa", "z", ""] {
            assert!(replace_once("aaa", old, "c").is_err(), "{old:?}");
        }
    }
}
