//! The short names by which a model points at elements.

use std::collections::HashMap;

/// An element keeps its ref, and no ref is used twice. So one from an older outline never hits
/// another element.
#[derive(Default)]
pub struct Refs {
    /// By Chromium's id of the node, which means nothing in another document.
    current: HashMap<u64, u64>,
    previous: HashMap<u64, u64>,
    document: u64,
    issued: u64,
}

impl Refs {
    pub fn begin_outline(&mut self, document: u64) {
        self.previous = std::mem::take(&mut self.current);
        if std::mem::replace(&mut self.document, document) != document {
            self.previous.clear();
        }
    }

    pub fn name(&mut self, node: u64) -> String {
        let number = self.current.entry(node).or_insert_with(|| {
            self.previous.remove(&node).unwrap_or_else(|| {
                self.issued += 1;
                self.issued
            })
        });
        format!("e{number}")
    }

    pub fn node(&self, number: u64, document: u64) -> Option<u64> {
        let found = self.current.iter().find(|(_, known)| **known == number);
        found.filter(|_| self.document == document).map(|(node, _)| *node)
    }
}

/// No HTML element has such a name, so it is never meant as a selector.
pub fn number(target: &str) -> Option<u64> {
    target.trim().trim_matches(['[', ']']).strip_prefix('e')?.parse().ok()
}
