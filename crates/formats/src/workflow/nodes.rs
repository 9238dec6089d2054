//! Checks of the nodes that need no model, and of the graph that all the nodes make.

use std::collections::BTreeSet;

use domain::base::input::check_text;
use domain::base::limits::{MAX_EDGES, MAX_TITLE_BYTES};
use domain::model::workflow::{GateNode, GateType, Graph, MergeStrategy, NodeKind};

use super::parts::{Named, Parts, find};
use super::preamble::check_timeout;
use crate::tree::{Faults, Tree};

pub fn check(parts: &Parts, reads: Vec<BTreeSet<usize>>, faults: &mut Faults) -> Option<Graph> {
    let sources = control_edges(parts, faults)?;
    for (node, sources) in parts.nodes.iter().zip(&sources) {
        check_node(node, sources, faults);
    }
    check_syntax(parts, faults);
    let graph = Graph::new(sources, reads).inspect_err(|cycles| {
        for cycle in cycles {
            let way = cycle.iter().chain(&cycle[..1]).rev().map(|node| parts.nodes[*node].name.as_str());
            let way = way.collect::<Vec<_>>().join(" → ");
            faults.add(
                &parts.nodes[cycle[0]].tree,
                format!("a cycle, in which each waits for the one before: {way}"),
            );
        }
    });
    graph.ok()
}

/// For each node, where its control edges come from.
fn control_edges(parts: &Parts, faults: &mut Faults) -> Option<Vec<BTreeSet<usize>>> {
    let mut arrows: Vec<(Option<usize>, &str, &Tree)> = Vec::new();
    for (edge, tree) in &parts.edges {
        let from =
            find(&parts.nodes, "node", &edge.from).inspect_err(|it| faults.add(tree.field("from"), it)).ok();
        if from.is_some_and(|from| matches!(parts.nodes[from].value, Some(NodeKind::Condition(_)))) {
            faults.add(
                tree,
                format!("the condition `{}` leads on only by its `branches` and `default`", edge.from),
            );
        }
        arrows.push((from, &edge.to, tree.field("to")));
    }
    for (position, Named { value, tree, .. }) in parts.nodes.iter().enumerate() {
        let from = Some(position);
        match value {
            Some(NodeKind::Parallel(parallel)) => {
                let members = parallel.parallel_of.iter().enumerate();
                arrows.extend(
                    members.map(|(at, member)| (from, &**member, tree.field("parallel_of").item(at))),
                );
            }
            Some(NodeKind::Condition(condition)) => {
                let place = |at| tree.field("branches").item(at).field("target_node");
                arrows.extend(
                    condition.branches.iter().enumerate().map(|(at, it)| (from, &*it.target_node, place(at))),
                );
                arrows
                    .extend(condition.default.as_deref().map(|target| (from, target, tree.field("default"))));
            }
            _ => {}
        }
    }
    if let Some((.., tree)) = arrows.get(MAX_EDGES) {
        faults.add(tree, format!("a workflow may have {MAX_EDGES} edges, with branches and `parallel_of`"));
        return None;
    }
    let mut sources = vec![BTreeSet::new(); parts.nodes.len()];
    for (from, to, tree) in arrows {
        match find(&parts.nodes, "node", to) {
            Ok(to) => sources[to].extend(from),
            Err(fault) => faults.add(tree, fault),
        }
    }
    Some(sources)
}

fn check_node(Named { value, tree, .. }: &Named<NodeKind>, sources: &BTreeSet<usize>, faults: &mut Faults) {
    match value {
        Some(NodeKind::HumanGate(gate)) => check_gate(gate, tree, faults),
        Some(NodeKind::Condition(condition)) => {
            if condition.branches.is_empty() && condition.default.is_none() {
                faults.add(tree.field("branches"), "`branches` must not be empty");
            }
            for (at, _) in condition
                .branches
                .iter()
                .enumerate()
                .filter(|(_, it)| it.when.is_array() || it.when.is_object())
            {
                let when = tree.field("branches").item(at).field("when");
                faults.add(
                    when,
                    "`when` takes text, a number, a boolean or null; nothing is strictly equal to this",
                );
            }
        }
        Some(NodeKind::Transform(transform)) => {
            let schema = transform.output_schema.iter().try_for_each(|schema| schema.check("output_schema"));
            faults.note(tree.field("output_schema"), schema);
        }
        Some(NodeKind::Parallel(parallel)) if parallel.parallel_of.is_empty() => {
            faults.add(tree.field("parallel_of"), "`parallel_of` must not be empty");
        }
        Some(NodeKind::Merge(merge))
            if (merge.merge_strategy == MergeStrategy::Custom) != merge.merge_fn.is_some() =>
        {
            faults.add(tree.field("merge_fn"), "`merge_fn` and the strategy `custom` go together");
        }
        _ => {}
    }
    if matches!(value, Some(NodeKind::Merge(_) | NodeKind::Output)) && sources.is_empty() {
        faults.add(tree, "no edge leads to this node, so it has nothing to give");
    }
}

fn check_gate(gate: &GateNode, tree: &Tree, faults: &mut Faults) {
    check_timeout(gate.timeout_ms, tree, faults);
    if gate.timeout_action.is_some() && gate.timeout_ms.is_none() {
        faults.add(tree.field("timeout_action"), "`timeout_action` needs a `timeout_ms`");
    }
    if gate.options_template.is_some() && gate.gate_type != GateType::Input {
        faults.add(tree.field("options_template"), "`options_template` is for the `gate_type` `input`");
    }
    let assignee = gate.assignee.iter().try_for_each(|name| check_text("assignee", name, MAX_TITLE_BYTES));
    faults.note(tree.field("assignee"), assignee);
}

fn check_syntax(parts: &Parts, faults: &mut Faults) {
    let fields = parts.nodes.iter().flat_map(|node| {
        ["expression", "transform", "merge_fn"].map(|field| (field, node.tree.field(field)))
    });
    let (places, sources): (Vec<_>, Vec<String>) =
        fields.filter_map(|(field, tree)| Some(((field, tree), tree.as_str()?.to_owned()))).unzip();
    match script::expression::check(sources) {
        Ok(errors) => {
            for ((field, tree), error) in places.into_iter().zip(errors) {
                let is_blank = tree.as_str().is_some_and(|source| source.trim().is_empty());
                let error = error.or(is_blank.then(|| "must not be empty".to_owned()));
                error.into_iter().for_each(|error| faults.add(tree, format!("`{field}`: {error}")));
            }
        }
        Err(error) => faults.add(&parts.tree, format!("the expressions cannot be checked: {error}")),
    }
}
