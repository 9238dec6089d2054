//! Which of a workspace's files an agent may touch.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::input::head;
use crate::base::limits::{MAX_LIST_ENTRIES, MAX_TITLE_BYTES};

/// It binds the file and git tools, and a command that changes a file against it is undone.
/// It does not limit what a command reads.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PathPolicy {
    /// Patterns as in `.gitignore`. By default, every file.
    #[schema(value_type = Option<Vec<String>>)]
    pub allow: Option<Patterns>,
    /// Beats `allow`.
    #[schema(value_type = Option<Vec<String>>)]
    pub deny: Option<Patterns>,
    /// Of a file that is read or written.
    pub max_file_bytes: Option<u64>,
    /// Further policies that a file must pass as well, as it must a delegator's.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<Object>)]
    pub also: Vec<PathPolicy>,
}

/// Why a file is out of bounds, as the model is told.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum OutOfBounds {
    #[error("your path policy does not permit {0}")]
    Path(String),
    #[error("{0} is larger than {1} bytes, your path policy's `max_file_bytes`")]
    Size(String, u64),
}

impl PathPolicy {
    /// `path` is relative to the workspace's root, and has no `.` or `..`.
    pub fn check(&self, path: &Path, bytes: u64) -> Result<(), OutOfBounds> {
        let shown = || head(&path.to_string_lossy(), MAX_TITLE_BYTES).to_owned();
        match self.max_file_bytes {
            _ if !self.shows(path, false) => Err(OutOfBounds::Path(shown())),
            Some(most) if bytes > most => Err(OutOfBounds::Size(shown(), most)),
            _ => self.also.iter().try_for_each(|other| other.check(path, bytes)),
        }
    }

    pub(crate) fn and(mut self, other: Self) -> Self {
        self.also.push(other);
        self
    }

    /// Whether a listing may name it. A folder needs no `allow`, since allowed files may lie beneath it.
    pub fn shows(&self, path: &Path, is_folder: bool) -> bool {
        let matches = |patterns: &Patterns| patterns.matches(path, is_folder);
        !self.deny.as_ref().is_some_and(matches)
            && (is_folder || self.allow.as_ref().is_none_or(matches))
            && self.also.iter().all(|other| other.shows(path, is_folder))
    }
}

/// The path without `.` and `..`, as if it held no link. `None` if it is absolute or leaves the root.
pub fn plain(path: &str) -> Option<PathBuf> {
    Path::new(path).components().try_fold(PathBuf::new(), |mut plain, part| match part {
        Component::Normal(name) => Some(plain.join(name)),
        Component::CurDir => Some(plain),
        Component::ParentDir => plain.pop().then_some(plain),
        Component::RootDir | Component::Prefix(_) => None,
    })
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub struct Patterns {
    lines: Vec<String>,
    matcher: Arc<Gitignore>,
}

impl Patterns {
    pub fn is_empty(&self) -> bool {
        self.matcher.is_empty()
    }

    pub fn matches(&self, path: &Path, is_folder: bool) -> bool {
        self.matcher.matched_path_or_any_parents(path, is_folder).is_ignore()
    }
}

impl PartialEq for Patterns {
    fn eq(&self, other: &Self) -> bool {
        self.lines == other.lines
    }
}

impl From<Patterns> for Vec<String> {
    fn from(patterns: Patterns) -> Self {
        patterns.lines
    }
}

impl TryFrom<Vec<String>> for Patterns {
    type Error = String;

    fn try_from(lines: Vec<String>) -> Result<Self, String> {
        if lines.len() > MAX_LIST_ENTRIES || lines.iter().any(|line| line.len() > MAX_TITLE_BYTES) {
            return Err(format!("takes {MAX_LIST_ENTRIES} patterns of {MAX_TITLE_BYTES} bytes at most"));
        }
        let mut builder = GitignoreBuilder::new(".");
        builder.allow_unclosed_class(false);
        for line in &lines {
            // Git would take these in silence and match nothing, which for `deny` is to fail open.
            let anchored = line.trim().strip_prefix("./").map(|rest| format!("/{rest}"));
            let pattern = anchored.as_deref().unwrap_or(line.trim());
            let has_dots = pattern.trim_start_matches('!').split('/').any(|part| matches!(part, "." | ".."));
            if matches!(pattern, "" | "/") || pattern.starts_with('#') || pattern.contains('\\') || has_dots {
                return Err(format!("{line:?} matches no file; write a pattern such as `src/**` or `*.pem`"));
            }
            builder.add_line(None, pattern).map_err(|fault| fault.to_string())?;
        }
        Ok(Self { lines, matcher: Arc::new(builder.build().map_err(|fault| fault.to_string())?) })
    }
}

/// Whether a shell line names that file as a program, or as the script of an interpreter. Its other words may be the work itself.
pub(crate) fn runs_script(line: &str, path: &str) -> bool {
    const INTERPRETERS: [&str; 7] = ["sh", "bash", "python", "python3", "node", "ruby", "perl"];

    // The line may have changed its folder first.
    let is_it = |word: &str| std::path::Path::new(path).ends_with(word.trim_start_matches("./"));
    line.split(['&', '|', ';', '\n', '(', ')']).any(|command| {
        let mut words =
            command.split_whitespace().filter(|word| !word.starts_with('-') && !word.contains('='));
        match words.next() {
            Some(program) if INTERPRETERS.contains(&program) => words.next().is_some_and(is_it),
            program => program.is_some_and(|program| program.contains('/') && is_it(program)),
        }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_script_is_run_as_a_program_or_by_an_interpreter() {
        for line in ["./ci/test.sh", "cd ci && CI=1 sh -e test.sh", "(bash ci/test.sh)"] {
            assert!(runs_script(line, "ci/test.sh"), "{line}");
        }
        for line in ["shellcheck ci/test.sh", "test.sh", "./other.sh ci/test.sh", "sh other.sh"] {
            assert!(!runs_script(line, "ci/test.sh"), "{line}");
        }
    }

    fn policy(fields: Value) -> Result<PathPolicy, serde_json::Error> {
        serde_json::from_value(fields)
    }

    #[test]
    fn deny_beats_allow_and_patterns_read_as_in_gitignore() {
        let policy = policy(
            json!({"allow": ["src/", "./README.md"], "deny": ["*.pem", "src/keys/**", "!public.pem"]}),
        )
        .unwrap();
        for (path, as_file, as_folder) in [
            ("src/main.rs", true, true),
            ("README.md", true, true),
            ("docs/README.md", false, true),
            ("src/deep/server.pem", false, false),
            ("src/public.pem", true, true),
            ("src/keys/a/b", false, false),
            ("srcs/main.rs", false, true),
        ] {
            assert_eq!(
                [false, true].map(|is| policy.shows(Path::new(path), is)),
                [as_file, as_folder],
                "{path}"
            );
            assert_eq!(policy.check(Path::new(path), u64::MAX).is_ok(), as_file, "{path}");
        }
    }

    #[test]
    fn no_list_permits_every_file_and_an_empty_allow_list_none() {
        assert!(policy(json!({})).unwrap().shows(Path::new("a"), false));
        assert!(!policy(json!({"allow": []})).unwrap().shows(Path::new("a"), false));
    }

    #[test]
    fn a_file_must_pass_both_of_two_policies() {
        let [one, other] = ["a", "b"].map(|name| policy(json!({"deny": [name]})).unwrap());
        let both = one.and(other);
        assert_eq!(["a", "b", "c"].map(|name| both.shows(Path::new(name), false)), [false, false, true]);
    }

    #[test]
    fn only_no_pattern_is_empty() {
        let is_empty = |lines: Vec<String>| Patterns::try_from(lines).unwrap().is_empty();
        assert_eq!([vec![], vec!["a".to_owned()]].map(is_empty), [true, false]);
    }

    #[test]
    fn a_file_may_have_exactly_the_most_bytes() {
        let policy = policy(json!({"max_file_bytes": 10})).unwrap();
        assert_eq!(policy.check(Path::new("a"), 9).and(policy.check(Path::new("a"), 10)), Ok(()));
        assert_eq!(policy.check(Path::new("a"), 11), Err(OutOfBounds::Size("a".to_owned(), 10)));
    }

    #[test]
    fn a_path_has_one_plain_form() {
        for (given, expected) in
            [("./a//b/../c", Some("a/c")), ("a/..", Some("")), ("a/../..", None), ("/etc/passwd", None)]
        {
            assert_eq!(plain(given), expected.map(PathBuf::from), "{given}");
        }
    }

    #[test]
    fn a_pattern_that_could_match_nothing_is_refused() {
        let longest = "a".repeat(MAX_TITLE_BYTES);
        for bad in ["", " ", "/", ".", "./", "#a", "src\\keys", "../a", "!./a", "[a", &format!("{longest}a")]
        {
            assert!(policy(json!({"deny": [bad]})).is_err(), "{bad:?}");
        }
        assert!(policy(json!({"deny": [longest]})).is_ok());
        assert!(policy(json!({"deny": vec!["a"; MAX_LIST_ENTRIES]})).is_ok());
        assert!(policy(json!({"deny": vec!["a"; MAX_LIST_ENTRIES + 1]})).is_err());
    }

    #[test]
    fn patterns_are_stored_as_they_were_written() {
        let [one, other] = ["./a", "b"].map(|line| policy(json!({"deny": [line]})).unwrap());
        assert_eq!(json!(one)["deny"], json!(["./a"]));
        assert!(one == policy(json!(one)).unwrap() && one != other);
    }
}
