//! What an edit changed, for the audit trail.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::input::excerpt;
use super::limits::MAX_LIST_ENTRIES;

/// Long values are abridged, and a long text to the lines that differ.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Difference {
    /// Dotted.
    pub field: String,
    pub from: Value,
    pub to: Value,
}

impl Difference {
    /// For what only an admin may read, since everybody reads the feed.
    pub(crate) fn without_values(self) -> Self {
        Self { from: "[hidden]".into(), to: "[hidden]".into(), ..self }
    }
}

pub(crate) fn between(from: impl Serialize, to: impl Serialize) -> Vec<Difference> {
    let mut found = Vec::new();
    compare("", &json!(from), &json!(to), &mut found);
    found
}

fn compare(field: &str, from: &Value, to: &Value, found: &mut Vec<Difference>) {
    if from == to || found.len() >= MAX_LIST_ENTRIES {
        return;
    }
    if [from, to].iter().all(|side| side.is_object() || side.is_null()) {
        let names = [from, to].into_iter().filter_map(Value::as_object).flat_map(|fields| fields.keys());
        for name in BTreeSet::from_iter(names) {
            let path = if field.is_empty() { name.clone() } else { format!("{field}.{name}") };
            compare(&path, &from[name], &to[name], found);
        }
        return;
    }
    let [from, to] = match (from, to) {
        (Value::String(from), Value::String(to)) => differing_lines(from, to).map(|it| excerpt(&it).into()),
        _ => [from, to].map(abridged),
    };
    found.push(Difference { field: field.to_owned(), from, to });
}

fn abridged(value: &Value) -> Value {
    let whole = value.to_string();
    Some(excerpt(&whole)).filter(|short| *short != whole).map_or_else(|| value.clone(), Value::String)
}

fn differing_lines(from: &str, to: &str) -> [String; 2] {
    let [from, to] = [from, to].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let start = from.iter().zip(&to).take_while(|(one, other)| one == other).count();
    let (from, to) = (&from[start..], &to[start..]);
    let end = from.iter().rev().zip(to.iter().rev()).take_while(|(one, other)| one == other).count();
    [from, to].map(|lines| lines[..lines.len() - end].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_fields_and_the_lines_that_differ_are_named() {
        let from = json!({"same": 1, "text": "a\nb\nc\n", "list": [1], "gone": {"deep": true}});
        let to = json!({"same": 1, "text": "a\nx\ny\nc\n", "list": [1, 2]});

        assert_eq!(
            json!(between(from, to)),
            json!([
                {"field": "gone.deep", "from": true, "to": null},
                {"field": "list", "from": [1], "to": [1, 2]},
                {"field": "text", "from": "b\n", "to": "x\ny\n"},
            ])
        );
    }
}
