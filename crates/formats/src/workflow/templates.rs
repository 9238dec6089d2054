//! Checks of what templates read. No secret may reach a model or a person, by any chain of `context` entries.

use std::collections::BTreeSet;

use domain::model::workflow::{InputType, NodeKind};
use script::template::{self, Reference, Root};

use super::parts::{Named, Parts, find};
use crate::tree::{Faults, Tree};

struct Checker<'a> {
    parts: &'a Parts,
    /// For each `context` entry so far, its way to a secret if it has one.
    leaks: Vec<Option<String>>,
}

/// Returns, for each node, the nodes whose outputs its templates name.
pub fn check(parts: &Parts, faults: &mut Faults) -> Vec<BTreeSet<usize>> {
    let mut checker = Checker { parts, leaks: Vec::new() };
    for entry in &parts.context {
        let (source, tree) =
            (entry.value.as_ref().map_or("", |entry| &entry.value), entry.tree.field("value"));
        let references = checker.references(source, tree, faults);
        if references.iter().any(|reference| reference.root == Root::Outputs) {
            faults.add(tree, "`context` is rendered before the first node, and cannot read `run.outputs`");
        }
        let leak = references.iter().find_map(|reference| checker.leak(reference));
        checker.leaks.push(leak.map(|way| format!("`ctx.{}`, which reads {way}", entry.name)));
    }
    parts.nodes.iter().map(|node| checker.node(node, faults)).collect()
}

impl Checker<'_> {
    fn node(&self, node: &Named<NodeKind>, faults: &mut Faults) -> BTreeSet<usize> {
        let mut reads = BTreeSet::new();
        // From the tree, so that a node with another fault still has these checked.
        for field in ["prompt_template", "system_prompt_append", "message_template", "options_template"] {
            let tree = node.tree.field(field);
            let references = self.references(tree.as_str().unwrap_or_default(), tree, faults);
            if let Some(way) = references.iter().find_map(|reference| self.leak(reference)) {
                faults
                    .add(tree, format!("`{field}` reads {way}; a secret is only for a node's `credentials`"));
            }
            for name in
                references.iter().filter(|it| it.root == Root::Outputs).filter_map(|it| it.name.as_ref())
            {
                let found = find(&self.parts.nodes, "node", name);
                reads.extend(found.as_ref().ok());
                faults.note(tree, found);
            }
        }
        reads
    }

    fn references(&self, source: &str, tree: &Tree, faults: &mut Faults) -> Vec<Reference> {
        let references = template::references(source).inspect_err(|fault| faults.add(tree, fault));
        let references = Vec::from_iter(BTreeSet::from_iter(references.unwrap_or_default()));
        for Reference { root, name } in &references {
            match (root, name) {
                (Root::Inputs, Some(name)) => faults.note(tree, find(&self.parts.inputs, "input", name)),
                (Root::Context, Some(key)) => faults.note(
                    tree,
                    find(&self.parts.context[..self.leaks.len()], "earlier `context` entry", key),
                ),
                _ => {}
            }
        }
        references
    }

    fn leak(&self, Reference { root, name }: &Reference) -> Option<String> {
        let is_read = |candidate: &str| name.as_ref().is_none_or(|name| name == candidate);
        match root {
            Root::Inputs => {
                let mut inputs = self.parts.inputs.iter().filter_map(|input| input.value.as_ref());
                let secret = inputs.find(|input| input.kind == InputType::Secret && is_read(&input.name))?;
                Some(format!("the secret input `{}`", secret.name))
            }
            Root::Context => {
                let entries = self.parts.context.iter().zip(&self.leaks);
                entries.filter(|(entry, _)| is_read(&entry.name)).find_map(|(_, leak)| leak.clone())
            }
            Root::Outputs => None,
        }
    }
}
