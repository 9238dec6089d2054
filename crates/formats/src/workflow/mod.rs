//! The workflow file: reading it with every fault at once, its schema for editors, and writing one from a session.

mod agents;
mod export;
mod nodes;
mod parts;
mod preamble;
mod schema;
mod templates;

use std::collections::BTreeSet;

use domain::Board;
use domain::agent::Agent;
use domain::limits::MAX_WORKFLOW_BYTES;
use domain::names::{Name, SecretName};
use domain::workflow::Blueprint;

pub use self::export::{Turn, export};
use self::parts::Parts;
pub use self::schema::editor_schema;
use crate::tree::{Faults, FileFault, Tree};

pub const SCHEMA_VERSION: &str = "1.0";

/// The tenant that a file is checked for.
pub struct Tenant<'a> {
    pub board: &'a Board,
    /// That it is being stored as.
    pub id: &'a Name,
    /// Says why an agent could not ask its model, or one of its fallbacks.
    pub check_models: &'a dyn Fn(&Agent) -> Result<(), String>,
    /// Says why a stored secret is no key for signatures.
    pub check_signing_key: &'a dyn Fn(&SecretName) -> Result<(), String>,
}

/// Without a tenant, what only a server knows is not checked. It blocks, and may start a process.
pub fn read(bytes: &[u8], tenant: Option<&Tenant<'_>>) -> Result<Blueprint, Vec<FileFault>> {
    let (source, tree) = parse(bytes).map_err(|fault| vec![fault])?;
    let mut faults = Faults::default();
    let blueprint = Parts::read(tree, &mut faults).and_then(|parts| {
        preamble::check(&parts, tenant, &mut faults);
        agents::check(&parts, tenant, &mut faults);
        let reads = templates::check(&parts, &mut faults);
        let graph = nodes::check(&parts, reads, &mut faults)?;
        let workflow = parts.workflow().filter(|_| faults.0.is_empty())?;
        preamble::check_schedule(&parts, &workflow, tenant, &mut faults);
        Some(Blueprint { source: source.to_owned(), workflow, graph })
    });
    blueprint
        .filter(|_| faults.0.is_empty())
        .ok_or_else(|| BTreeSet::from_iter(faults.0).into_iter().collect())
}

fn parse(bytes: &[u8]) -> Result<(&str, Tree), FileFault> {
    let whole = |message: String| FileFault { line: 1, column: 1, message };
    if bytes.len() > MAX_WORKFLOW_BYTES {
        return Err(whole(format!("the file is longer than {MAX_WORKFLOW_BYTES} bytes")));
    }
    let source = std::str::from_utf8(bytes).map_err(|fault| FileFault {
        line: bytes[..fault.valid_up_to()].split(|byte| *byte == b'\n').count() as u64,
        ..whole("the file is not UTF-8; save it as that".to_owned())
    })?;
    let tree: Tree = serde_saphyr::from_str_with_options(source, crate::yaml_options()).map_err(|fault| {
        let (line, column) = fault.location().map_or((1, 1), |at| (at.line().max(1), at.column().max(1)));
        FileFault { line, column, message: crate::yaml_fault(&fault, bytes).to_string() }
    })?;
    domain::input::check_storable(&tree.value()).map_err(|refusal| whole(refusal.to_string()))?;
    Ok((source, tree))
}
