use crate::cli::Verdict;
use anyhow::Result;
use domain::base::ids::ApprovalId;
use domain::base::status::ApprovalStatus;
use domain::model::evolve::bank::Improvement;
use domain::model::run::Gate;
use domain::model::task::approval::{Action, Evidence};
use domain::model::workflow::GateType;
use gateway::views::ApprovalView;
use reqwest::Method;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{bank, images, story};
use crate::client::{Client, is_status};
use crate::terminal::{Terminal, indented, is_yes, plain, table};

pub const ACCOUNT: &str = "The agent's own word, which nothing has checked";

pub async fn list(client: &Client, all: bool, terminal: Terminal) -> Result<()> {
    let filter = (!all).then(|| ("status", "pending".to_owned()));
    let list = client.list("/v1/approvals", &filter.into_iter().collect()).await?;
    let row = |approval: &ApprovalView| {
        [plain(&approval.id), plain(&approval.status), plain(&approval.risk), plain(&approval.summary)]
    };
    terminal.result(&list, || table(["ID", "STATUS", "RISK", "SUMMARY"], &list.items, row));
    Ok(())
}

pub async fn show(client: &Client, id: Uuid, terminal: Terminal) -> Result<()> {
    let approval = client.get::<ApprovalView>(&format!("/v1/approvals/{id}")).await?;
    terminal.result(&approval, || format!("{}\n\nIt is {}.", describe(&approval), plain(&approval.status)));
    Ok(())
}

pub async fn decide(client: &Client, id: Uuid, action: &str, body: Value, terminal: Terminal) -> Result<()> {
    let approval = client.post::<ApprovalView>(&format!("/v1/approvals/{id}/{action}"), body).await?;
    terminal.result(&approval, || format!("{}: {}", plain(&approval.status), plain(&approval.summary)));
    Ok(())
}

pub async fn approve(
    client: &Client,
    verdict: Verdict,
    typed: Option<String>,
    terminal: Terminal,
) -> Result<()> {
    let mut body = json!({"comment": verdict.comment});
    if let Some(typed) = typed {
        let approval = client.get::<ApprovalView>(&format!("/v1/approvals/{}", verdict.id)).await?;
        body["payload"] = payload(&approval, typed);
    }
    decide(client, verdict.id, "approve", body, terminal).await
}

/// JSON if it parses and loses nothing by that, as `3.10` would. For a gate with options it is always text.
fn payload(approval: &ApprovalView, typed: String) -> Value {
    let has_options = matches!(&approval.action, Action::Node(gate) if !gate.options.is_empty());
    match serde_json::from_str(&typed) {
        Ok(Value::Number(number)) if number.to_string() != typed.trim() => typed.into(),
        Ok(value) if !has_options && !value.is_null() => value,
        _ => typed.into(),
    }
}

/// Puts an approval to the person at the terminal. Returns whether it has now been decided, here or elsewhere.
/// With `passes_gates`, a run's start and its push are approved unasked.
pub async fn ask(client: &Client, id: ApprovalId, passes_gates: bool, terminal: Terminal) -> Result<bool> {
    let approval = client.get::<ApprovalView>(&format!("/v1/approvals/{id}")).await?;
    if approval.status != ApprovalStatus::Pending {
        return Ok(true);
    }
    terminal.say(&format!("\n{}\n", describe(&approval)));
    let is_gate = match &approval.action {
        Action::Push(push) => {
            push.evidence.dangerous_paths.is_empty() && !push.evidence.verification.needs_a_person()
        }
        Action::Start(start) => start.gate == Gate::BeforeDev,
        _ => false,
    };
    let can_go_back = matches!(approval.action, Action::Plan { .. } | Action::Push(_) | Action::Merge(_));
    let question =
        format!("Approve? [y]es, [n]o, {}or [l]ater:", if can_go_back { "[c]hanges, " } else { "" });
    let (verb, body) = loop {
        let answer = match passes_gates && is_gate {
            true => Some("yes".to_owned()),
            false => terminal.ask(&question).await,
        };
        match answer.map(|answer| answer.to_lowercase()).as_deref() {
            Some(answer) if is_yes(answer) && asks_for_input(&approval) => {
                let Some(typed) = terminal.ask("Your input, as text or JSON:").await else {
                    return Ok(false);
                };
                break ("approve", json!({"payload": payload(&approval, typed)}));
            }
            Some(answer) if is_yes(answer) => break ("approve", json!({})),
            Some("n" | "no") => {
                break ("reject", json!({"comment": terminal.ask("Why not? (optional)").await}));
            }
            Some("c" | "changes") if can_go_back => {
                if let Some(comment) = terminal.ask("What should change?").await.filter(|it| !it.is_empty()) {
                    break ("request-changes", json!({"comment": comment}));
                }
            }
            None | Some("l" | "later") => return Ok(false),
            Some(_) => {}
        }
    };
    match client.tell(Method::POST, &format!("/v1/approvals/{id}/{verb}"), body).await {
        // Someone else was first, or this key may not decide.
        Err(error) if is_status(&error, 409) || is_status(&error, 403) => {
            terminal.say(&error.to_string());
            Ok(is_status(&error, 409))
        }
        outcome => outcome.map(|()| true),
    }
}

pub fn asks_for_input(approval: &ApprovalView) -> bool {
    matches!(&approval.action, Action::Node(gate) if gate.gate_type == GateType::Input)
}

/// Exactly what approving would let happen.
pub fn describe(approval: &ApprovalView) -> String {
    let subject = match &approval.action {
        Action::Node(gate) => format!("the gate `{}`", gate.gate),
        _ => approval.summary.clone(),
    };
    let heading = format!("Approval needed ({} risk): {subject}", plain(&approval.risk));
    let history = approval.history.iter().map(|it| {
        format!(
            "  Of this repository's last {} tickets, the median cost {} and the dearest {}.{}",
            it.tickets,
            it.median_cost_microcents,
            it.most_cost_microcents,
            it.merged.map(|merged| format!(" Merged: {merged}.")).unwrap_or_default()
        )
    });
    [vec![heading], details(&approval.action), history.collect()].concat().join("\n")
}

fn details(action: &Action) -> Vec<String> {
    match action {
        // A diff that is whole says all that a write's arguments do.
        Action::ToolCall { diff: Some(diff), .. } if !diff.contains(" bytes left out]\n") => {
            vec![titled("Diff", diff)]
        }
        Action::ToolCall { arguments, diff, .. } => {
            fields(arguments).into_iter().chain(diff.iter().map(|diff| titled("Diff", diff))).collect()
        }
        Action::ForgeCall { request, .. } => fields(request),
        Action::Node(gate) => vec![indented(&gate.message)],
        Action::Promotion(promotion) => {
            let Improvement { edit, cause, scores, .. } = &promotion.improvement;
            let against = format!("Against failures of the cause {}", plain(cause));
            [fields(&json!(edit)), vec![titled(&against, &bank::summary(scores))]].concat()
        }
        Action::Executor { command, .. } => vec![titled("command", &plain(command))],
        Action::Start(start) => {
            let texts = start.ticket.body.iter().chain(&start.ticket.comments).chain(&start.spec);
            let areas = start.dangerous_areas.iter().map(|area| format!("  Dangerous area: {area}"));
            let criteria = start.acceptance_criteria.iter().map(|criterion| format!("    - {criterion}"));
            texts.map(|text| indented(text)).chain(areas).chain(criteria).collect()
        }
        Action::Plan { plan, .. } => vec![indented(plan)],
        Action::TicketUpdate { replies, .. } if !replies.is_empty() => {
            replies.iter().map(story::reply).collect()
        }
        Action::TicketUpdate { note, .. } => {
            let parts = [&note.detail, &note.draft_spec, &note.pull_request_url].into_iter().flatten();
            parts.cloned().chain([plain(&note.status)]).map(|part| indented(&part)).collect()
        }
        Action::Push(push) => commit(&push.evidence),
        Action::Merge(merge) => commit(&merge.evidence),
        Action::Revert { reverts: breakage, .. } | Action::Resume { resumes_after: breakage } => {
            vec![
                titled("Merged", &breakage.pull_request.url),
                titled("Failing since", &breakage.failed_checks.join("\n")),
            ]
        }
        Action::Conflict { diff, .. } => vec![titled("Diff", diff)],
        Action::Budget { .. } | Action::Rise(_) => Vec::new(),
    }
}

fn commit(evidence: &Evidence) -> Vec<String> {
    let strays =
        evidence.dangerous_paths.iter().map(|it| format!("  Dangerous area {}: {}", it.area, it.path));
    let tests =
        evidence.verification.changes.tests.iter().map(|it| format!("  Test {}: {}", it.change, it.path));
    let rest = [
        titled(ACCOUNT, &images::account(&evidence.account, &evidence.screenshots)),
        titled("To", &evidence.url),
        titled("Review", &evidence.review.findings),
        titled("Diff", &evidence.diff),
    ];
    let seen = format!("  What the server saw:\n{}", story::verification(&evidence.verification));
    [seen].into_iter().chain(strays).chain(tests).chain(rest).collect()
}

fn fields(object: &Value) -> Vec<String> {
    object.as_object().into_iter().flatten().map(|(name, value)| titled(name, &plain(value))).collect()
}

fn titled(title: &str, text: &str) -> String {
    format!("  {title}:\n{}", indented(text))
}
