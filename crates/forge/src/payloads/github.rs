//! GitHub's payloads, and Gitea's, which follow them.

use domain::repo::ForgeKind;
use domain::source::{Source, TicketChange};
use serde_json::Value;

use super::{Payload, TicketEvent, Update, news};
use crate::json::Fields;
use crate::tracker::remark;
use crate::{Error, Issue};

pub fn read(source: &Source, kind: &str, body: &Value) -> Result<Option<Payload>, Error> {
    if !matches!(kind, "issues" | "issue_comment") || !body["issue"]["pull_request"].is_null() {
        let number =
            body.text(&["/pull_request/number", "/issue/number"]).and_then(|number| number.parse().ok());
        let commit =
            body.text(&["/check_run/head_sha", "/check_suite/head_sha", "/workflow_run/head_sha", "/sha"]);
        let branch = body.text(&["/ref"]).and_then(|name| Some(name.strip_prefix("refs/heads/")?.to_owned()));
        let names_any = number.is_some() || commit.is_some() || branch.is_some();
        return Ok(names_any.then_some(Payload::Hint { number, commit, branch }));
    }

    let issue = Issue::of(source.kind.forge().unwrap_or(ForgeKind::Github), &body["issue"])?;
    let (sender, action) = (body.required(&["/sender/login"])?, body["action"].as_str().unwrap_or_default());
    let is_labelled = issue.is_labelled(source);
    // On an `unlabeled` event, the issue may still list the label.
    let is_ours = body.text(&["/label/name"]).is_some_and(|label| source.is_trigger(&label));
    let update =
        |labelled| Update { is_closed: !issue.is_open, labelled, is_edited: action == "edited" }.change();
    let change = match (kind, action) {
        ("issue_comment", "created" | "edited") => Some(TicketChange::Commented),
        ("issue_comment", _) => None,
        (_, "closed" | "deleted" | "transferred") => Some(TicketChange::Closed),
        (_, "opened") => update(Some((false, is_labelled))),
        (_, "labeled") => update(Some((!is_ours && is_labelled, is_ours || is_labelled))),
        (_, "unlabeled") => update(Some((is_ours || is_labelled, !is_ours && is_labelled))),
        (_, "label_updated") if is_labelled && issue.is_open => Some(TicketChange::PerhapsLabelled),
        (_, "label_updated") => update(Some((true, is_labelled))),
        (_, "label_cleared") => Some(TicketChange::Unlabelled),
        (_, "edited") => update(None),
        _ => None,
    };

    // The association is that of the text's author, who need not be the sender.
    let written = if kind == "issue_comment" { &body["comment"] } else { &body["issue"] };
    let is_stranger = written["author_association"]
        .as_str()
        .is_some_and(|it| !["OWNER", "MEMBER", "COLLABORATOR"].contains(&it));
    let is_outsider = is_stranger && written.author() == sender;
    let (handle, at) = (issue.ticket.id.clone(), issue.updated_at);
    let event = TicketEvent::new(issue.ticket, handle, at, sender, remark(&body["comment"]));
    Ok(news(TicketEvent { is_outsider, ..event }, change))
}
