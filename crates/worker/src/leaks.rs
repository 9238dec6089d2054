//! Looks for credentials in the lines that a push would bring to the origin.

use std::collections::{BTreeSet, HashSet};

use agent::{Halt, Link};
use domain::base::input::head;
use domain::base::names::ObjectId;
use workspace::Mirror;

const MAX_DIFF_BYTES: u64 = 64 << 20;
const MAX_NAMED_PLACES: usize = 20;
const MAX_PATH_BYTES: usize = 300;
const LINES_PER_REDACTION: usize = 2000;

struct Line<'a> {
    path: &'a str,
    number: usize,
    text: &'a str,
}

/// Their places, without their values. What one of the `known` commits has is on the origin already.
pub async fn find(
    link: &Link<'_>,
    mirror: &Mirror,
    known: BTreeSet<&ObjectId>,
    commit: &ObjectId,
) -> Result<Vec<String>, Halt> {
    let mut common: Option<BTreeSet<String>> = None;
    for earlier in known {
        let found = since(link, mirror, earlier, commit).await?;
        common = Some(common.map_or_else(|| found.clone(), |common| &common & &found));
    }
    Ok(common.into_iter().flatten().take(MAX_NAMED_PLACES).collect())
}

async fn since(
    link: &Link<'_>,
    mirror: &Mirror,
    earlier: &ObjectId,
    commit: &ObjectId,
) -> Result<BTreeSet<String>, Halt> {
    let (patch, is_whole) = mirror.diff(earlier, commit, MAX_DIFF_BYTES).await?;
    let mut found =
        BTreeSet::from_iter((!is_whole).then(|| "the diff is too long to be read whole".to_owned()));
    for lines in added(&patch).chunks(LINES_PER_REDACTION) {
        let redacted = link.redact(&Vec::from_iter(lines.iter().map(|line| line.text)).join("\n")).await?;
        let untouched: HashSet<&str> = redacted.split('\n').collect();
        found.extend(lines.iter().filter_map(|Line { path, number, text }| {
            let stored = (!untouched.contains(text)).then_some("one of the tenant's secrets");
            let kind = stored.or_else(|| secrets::credential_in(text))?;
            Some(format!("{}:{number}: {kind}", head(path, MAX_PATH_BYTES)))
        }));
    }
    Ok(found)
}

fn added(patch: &str) -> Vec<Line<'_>> {
    let (mut lines, mut path, mut next) = (Vec::new(), "", None);
    for line in patch.split('\n') {
        if line.starts_with("diff --git ") {
            next = None;
        } else if let Some(ranges) = line.strip_prefix("@@ ") {
            next = ranges.split('+').nth(1).and_then(|new| new.split([',', ' ']).next()?.parse().ok());
        } else if let Some(number) = &mut next {
            lines.extend(line.strip_prefix('+').map(|text| Line { path, number: *number, text }));
            *number += usize::from(line.starts_with(['+', ' ']));
        } else if let Some(name) = line.strip_prefix("+++ ") {
            path = name.trim_end().trim_matches('"').trim_start_matches("b/");
        }
    }
    lines
}
