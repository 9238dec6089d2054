//! How many definitions a tenant has of each kind, and how much memory they stand for.

use imbl::OrdMap;

use crate::protocol::definition::{Definition, DefinitionName};

#[derive(Debug, Clone, Default)]
pub(crate) struct Sizes {
    /// Kept, since a definition has to be written out to be measured.
    bytes: OrdMap<DefinitionName, usize>,
    totals: OrdMap<&'static str, Total>,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Total {
    pub count: usize,
    pub bytes: usize,
}

impl Sizes {
    /// `None` removes it.
    pub(super) fn put(&mut self, name: &DefinitionName, body: Option<&Definition>) {
        let (old, new) = (self.bytes.get(name).copied(), body.map(Definition::bytes));
        if old != new {
            let total = self.totals.entry(name.kind()).or_default();
            total.count = total.count + new.iter().count() - old.iter().count();
            total.bytes = total.bytes + new.unwrap_or(0) - old.unwrap_or(0);
            self.bytes.remove(name);
            self.bytes.extend(new.map(|new| (name.clone(), new)));
        }
    }

    pub fn of(&self, name: &DefinitionName) -> usize {
        self.bytes.get(name).copied().unwrap_or(0)
    }

    pub fn of_kind(&self, kind: &str) -> Total {
        self.totals.get(kind).copied().unwrap_or_default()
    }

    /// Of the kinds that share one limit.
    pub fn shared_bytes(&self) -> usize {
        let shared = self.totals.iter().filter(|(kind, _)| !matches!(**kind, "workflow" | "squad"));
        shared.map(|(_, total)| total.bytes).sum()
    }
}
