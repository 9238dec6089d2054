//! A workflow's node that needs no model.

use agent::{Halt, Link, templates};
use domain::base::failure::{Failure, FailureCode};
use domain::base::input::{abridge, check_storable, excerpt};
use domain::base::input::{check_entries, check_text};
use domain::base::limits::MAX_NODE_OUTPUT_BYTES;
use domain::model::workflow::{MergeNode, MergeStrategy, NodeJob, NodeKind};
use domain::protocol::host::TaskTexts;
use domain::protocol::report::{Intent, Outcome};
use script::expression;
use serde_json::{Map, Value};
use tokio::task::block_in_place;

use crate::internal;

pub async fn run(link: &mut Link<'_>) -> Result<(), Halt> {
    let (node, texts) =
        (link.job.node.clone().ok_or_else(|| internal("the job is no node"))?, link.texts().await?);
    let work = tokio::task::spawn_blocking(move || step(&node, &texts));
    let intent = match work.await.map_err(|_| internal("the node's thread crashed"))?? {
        Intent::Gate { message, mut options } => {
            for option in &mut options {
                *option = link.redact(option).await?;
            }
            Intent::Gate { message: abridge(&link.redact(&message).await?, MAX_NODE_OUTPUT_BYTES), options }
        }
        intent => intent,
    };
    link.report(intent).await?;
    Ok(())
}

fn invalid(problem: impl ToString) -> Failure {
    Failure::new(FailureCode::Validation, problem)
}

fn step(job: &NodeJob, texts: &TaskTexts) -> Result<Intent, Failure> {
    let (node, scope) = (job.node(), templates::scope(job, texts)?);
    let branches: Vec<&Value> =
        job.live_sources.iter().map(|source| scope.outputs[source.as_str()]).collect();
    let evaluate = |source: &str, branches: Option<&[&Value]>| {
        let value = expression::evaluate(source, &scope, branches).map_err(|error| error.to_string());
        let value =
            value.and_then(|value| check_storable(&value).map(|()| value).map_err(|it| it.to_string()));
        value.map_err(|problem| Failure::new(FailureCode::SandboxError, problem))
    };
    let output = match &node.kind {
        NodeKind::HumanGate(gate) => {
            let usual = format!("Go on past `{}`?", node.id);
            let message = templates::render(
                "message_template",
                gate.message_template.as_ref().unwrap_or(&usual),
                &scope,
            )?;
            let listed =
                gate.options_template.as_ref().map(|it| templates::render("options_template", it, &scope));
            let options = listed.transpose()?.as_deref().map(options_in).transpose()?.unwrap_or_default();
            return Ok(Intent::Gate { message, options });
        }
        NodeKind::Input => scope.inputs.clone().into(),
        NodeKind::Condition(condition) => {
            let value = evaluate(&condition.expression, None)?;
            let unmatched = || invalid(format!("no branch is for {value}, and there is no `default`"));
            condition.target(&value).ok_or_else(unmatched)?;
            value
        }
        NodeKind::Transform(transform) => {
            let value = evaluate(&transform.transform, None)?;
            let fits = transform
                .output_schema
                .iter()
                .try_for_each(|schema| block_in_place(|| schema.validate(&value)));
            fits.map_err(|fault| invalid(format!("its value does not fit its `output_schema`: {fault}")))?;
            value
        }
        NodeKind::Merge(MergeNode { merge_fn: Some(source), .. }) => evaluate(source, Some(&branches))?,
        NodeKind::Merge(merge) => merged(merge.merge_strategy, &job.live_sources, &branches)?,
        NodeKind::Output => match branches[..] {
            [only] => only.clone(),
            _ => job.live_sources.iter().cloned().zip(branches.into_iter().cloned()).collect(),
        },
        NodeKind::Parallel(_) | NodeKind::Agent(_) => Value::Null,
    };
    // Merges can nest values deeper than a row could be read back with.
    check_storable(&output).map_err(invalid)?;
    let result = excerpt(&output.as_str().map_or_else(|| output.to_string(), str::to_owned));
    Ok(Intent::Finish(Ok(Outcome { result, output: Some(output) })))
}

fn options_in(list: &str) -> Result<Vec<String>, Failure> {
    let separator = if list.trim().contains('\n') { '\n' } else { ',' };
    let options = list.split(separator).map(str::trim).filter(|option| !option.is_empty());
    let options = Vec::from_iter(options.map(str::to_owned));
    check_text("options_template", list, MAX_NODE_OUTPUT_BYTES).map_err(invalid)?;
    check_entries("options_template", &options).map_err(invalid)?;
    Ok(options)
}

fn merged(strategy: MergeStrategy, sources: &[String], branches: &[&Value]) -> Result<Value, Failure> {
    match strategy {
        MergeStrategy::Concat | MergeStrategy::Custom => Ok(branches.iter().copied().cloned().collect()),
        MergeStrategy::First => Ok(branches.first().copied().cloned().unwrap_or_default()),
        MergeStrategy::ObjectMerge => {
            let mut all = Map::new();
            for (source, output) in sources.iter().zip(branches) {
                let not_one =
                    || invalid(format!("`object_merge` takes objects, and the output of `{source}` is none"));
                all.extend(output.as_object().ok_or_else(not_one)?.clone());
            }
            Ok(all.into())
        }
    }
}
