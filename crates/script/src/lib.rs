//! A workflow's templates and JavaScript expressions: source and JSON in, a value out.
//!
//! It knows nothing of tasks or graphs, and the engine never calls it.

pub mod expression;
mod helper;
pub mod template;

use std::collections::BTreeMap;

use serde_json::{Map, Value};

pub use helper::become_helper_if_asked;

/// All that a template or an expression can read.
#[derive(Debug, Clone, Default)]
pub struct Scope<'a> {
    pub inputs: Map<String, Value>,
    pub ctx: Map<String, Value>,
    /// By node.
    pub outputs: BTreeMap<&'a str, &'a Value>,
    /// With those that have no value, as an optional input and a skipped node have none.
    pub declared_inputs: Vec<&'a str>,
    pub ancestors: Vec<&'a str>,
}

impl Scope<'_> {
    /// Renders the entries of `ctx` in order, so each can read those before it.
    pub fn new<'e>(
        inputs: Map<String, Value>,
        context: impl IntoIterator<Item = (&'e str, &'e str)>,
    ) -> Result<Self, String> {
        let (mut scope, mut room) = (Self { inputs, ..Self::default() }, template::MAX_TEXT_BYTES);
        for (key, source) in context {
            let text =
                template::render_within(source, &scope, room).map_err(|it| format!("`ctx.{key}`: {it}"))?;
            room -= text.len();
            scope.ctx.insert(key.to_owned(), text.into());
        }
        Ok(scope)
    }
}
