//! The source's folders import only from those before them.

use std::path::{Path, PathBuf};

use crate::harness::*;

/// For each file beneath `folder` that names a later part of `order`: the file and that part.
fn breaches(folder: &str, prefix: &str, order: &[&str]) -> Vec<String> {
    let root = project_root().join(folder);
    let mut found = Vec::new();
    for file in sources(&root) {
        let own = file
            .strip_prefix(&root)
            .unwrap()
            .iter()
            .next()
            .unwrap()
            .to_str()
            .unwrap()
            .trim_end_matches(".rs");
        if ["lib", "mod", "tests"].contains(&own) {
            continue;
        }
        let place = order
            .iter()
            .position(|part| *part == own)
            .unwrap_or_else(|| panic!("{own} has no place in {order:?}"));
        // `super` leads to the root from as many levels as the file's module has.
        let depth = file.strip_prefix(&root).unwrap().iter().count() - usize::from(file.ends_with("mod.rs"));
        let text = std::fs::read_to_string(&file).unwrap();
        for start in [prefix.to_owned(), "super::".repeat(depth)] {
            for (at, _) in text.match_indices(&start) {
                let path = text[at + start.len()..].split_inclusive([';', '}']).next().unwrap();
                let names = if path.starts_with('{') {
                    path.trim_matches(['{', '}'])
                } else {
                    path.split(':').next().unwrap()
                };
                let firsts = names
                    .split(',')
                    .filter_map(|name| name.trim().split(|c: char| !c.is_alphanumeric() && c != '_').next());
                // What the crate's root exports could come from anywhere.
                let is_later = |name: &&str| {
                    order[place + 1..].contains(name)
                        || start == "crate::" && !name.is_empty() && !order.contains(name)
                };
                found.extend(firsts.filter(is_later).map(|name| format!("{} uses {name}", file.display())));
            }
        }
    }
    found
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

#[test]
fn a_folder_imports_only_from_those_before_it() {
    let domain = ["base", "model", "protocol", "state", "kernel", "features", "dispatch"];
    let features =
        ["executors", "memory", "sessions", "workflows", "runs", "teams", "squads", "evolve", "slack"];
    let gateway =
        ["http", "credentials", "views", "sources", "background", "workers", "api", "openapi", "router"];
    let found = [
        breaches("crates/domain/src", "crate::", &domain),
        breaches("crates/domain/src/features", "crate::features::", &features),
        breaches("crates/gateway/src", "crate::", &gateway),
    ];
    assert_eq!(found.concat(), [""; 0]);
}
