//! What Gitea has taken over from GitHub's API and payloads.

use crate::checks::Status;
use domain::model::run::pull::PullRequest;
use domain::model::run::repo::ForgeKind;
use domain::model::run::source::{Remark, Source, TicketChange};
use reqwest::Method;
use serde_json::{Value, json};

use crate::api::Api;
use crate::json::Fields;
use crate::payloads::{Payload, TicketEvent, Update, has_trigger, news};
use crate::reviews::{self, Reviews};
use crate::tracker::remark;
use crate::{Error, Issue, if_there};

pub fn root(repository: &str) -> Vec<&str> {
    ["repos"].into_iter().chain(repository.split('/')).collect()
}

pub async fn add_comment(api: &Api<'_>, ticket: &str, body: &str) -> Result<(), Error> {
    api.send(Method::POST, api.ticket_url(ticket, &["comments"]), json!({"body": body})).await.map(drop)
}

pub async fn edit_comment(api: &Api<'_>, id: &str, body: &str) -> Result<(), Error> {
    api.send(Method::PATCH, api.within(&["issues", "comments", id]), json!({"body": body})).await.map(drop)
}

pub async fn ask_reviewers(api: &Api<'_>, number: u64, names: &[String]) -> Result<(), Error> {
    let names = || names.iter().map(|name| name.trim_start_matches('@'));
    let people = Vec::from_iter(names().filter(|name| !name.contains('/')));
    let teams = Vec::from_iter(names().filter_map(|name| Some(name.split_once('/')?.1)));
    let url = api.within(&["pulls", &number.to_string(), "requested_reviewers"]);
    api.send(Method::POST, url, json!({"reviewers": people, "team_reviewers": teams})).await.map(drop)
}

pub async fn post_status(
    api: &Api<'_>,
    pull: &PullRequest,
    commit: &str,
    status: &Status,
) -> Result<(), Error> {
    let state = if status.is_success { "success" } else { "failure" };
    let fields = json!({"context": status.name, "state": state, "description": status.description, "target_url": pull.url});
    api.send(Method::POST, api.within(&["statuses", commit]), fields).await.map(drop)
}

pub fn label_named<'a>(labels: &'a [Value], name: &str) -> Option<&'a Value> {
    labels.iter().find(|label| label.text(&["/name"]).is_some_and(|it| it.eq_ignore_ascii_case(name)))
}

/// Returns the labels that the issue then has.
pub async fn attach_label(api: &Api<'_>, number: &str, label: Value) -> Result<Value, Error> {
    api.send(Method::POST, api.within(&["issues", number, "labels"]), json!({"labels": [label]})).await
}

/// `handle` points to the field by which the forge knows a label.
pub async fn detach_labels(
    api: &Api<'_>,
    issue: &Value,
    names: &[String],
    handle: &str,
) -> Result<(), Error> {
    let number = issue.required(&["/number"])?;
    for label in names.iter().filter_map(|name| label_named(issue.list("/labels"), name)?.text(&[handle])) {
        if_there(api.delete(api.within(&["issues", &number, "labels", &label])).await)?;
    }
    Ok(())
}

/// From a pull request's comments, its reviews, and the comments on its lines.
pub fn gather_reviews(
    comments: &[Value],
    reviews: &[Value],
    inline: &[Value],
    thread_of: fn(&Value) -> Option<String>,
) -> Reviews {
    let mut remarks: Vec<_> = comments.iter().filter_map(|it| reviews::remark("comment", it)).collect();
    let mut objectors = std::collections::BTreeSet::new();
    for review in reviews {
        match review["state"].as_str().filter(|_| review["dismissed"] != true) {
            Some("PENDING") => continue,
            Some("CHANGES_REQUESTED" | "REQUEST_CHANGES") => _ = objectors.insert(review.author()),
            Some("APPROVED" | "DISMISSED") | None => _ = objectors.remove(&review.author()),
            Some(_) => {}
        }
        // The words that go with an approval ask for nothing.
        remarks.extend(reviews::remark("review", review).filter(|_| review["state"] != "APPROVED"));
    }
    remarks.extend(
        inline
            .iter()
            .filter_map(|it| Some(Remark { thread: thread_of(it), ..reviews::remark("inline", it)? })),
    );
    Reviews { remarks, objectors }
}

pub async fn reply_to(api: &Api<'_>, number: u64, comment: &str, body: &str) -> Result<(), Error> {
    let url = api.within(&["pulls", &number.to_string(), "comments", comment, "replies"]);
    api.send(Method::POST, url, json!({"body": body})).await.map(drop)
}

/// For an event about a pull request.
fn call_in(source: &Source, number: u64, body: &Value) -> Option<Payload> {
    match body["action"].as_str()? {
        "created" => Payload::of_comment(source, number, &body["comment"], body.text(&["/sender/login"])),
        "opened" | "labeled" | "label_updated" => has_trigger(source, &body.names("/pull_request/labels"))
            .then_some(Payload::Call { number, mention: None }),
        _ => None,
    }
}

pub fn read_event(
    forge: ForgeKind,
    source: &Source,
    kind: &str,
    body: &Value,
) -> Result<Option<Payload>, Error> {
    if !matches!(kind, "issues" | "issue_comment") || !body["issue"]["pull_request"].is_null() {
        let number =
            body.text(&["/pull_request/number", "/issue/number"]).and_then(|number| number.parse().ok());
        if let Some(call) = number.and_then(|number| call_in(source, number, body)) {
            return Ok(Some(call));
        }
        let commit =
            body.text(&["/check_run/head_sha", "/check_suite/head_sha", "/workflow_run/head_sha", "/sha"]);
        let branch = body.text(&["/ref"]).and_then(|name| Some(name.strip_prefix("refs/heads/")?.to_owned()));
        let names_any = number.is_some() || commit.is_some() || branch.is_some();
        return Ok(names_any.then_some(Payload::Hint { number, commit, branch }));
    }

    let issue = Issue::of(forge, &body["issue"])?;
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
