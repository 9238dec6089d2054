//! GitHub's side. `scripts/check-github` holds both the requests and these answers against GitHub's own description.

use chrono::{SecondsFormat, TimeDelta, Utc};
use jsonwebtoken::{Algorithm, Validation};

use super::records::{BOT, Comment, Issue, Pull, Records, Request};
use crate::harness::{Json, Value, json};

const STATES: [&str; 5] = ["success", "failure", "cancelled", "pending", "skipped"];

pub fn issue(records: &Records, issue: &Issue) -> Value {
    json!({
        "number": issue.number, "node_id": format!("I_{}", issue.number), "title": issue.title, "body": issue.body,
        "html_url": format!("{}/acme/api/issues/{}", records.url, issue.number), "user": {"login": issue.author},
        "labels": Value::from_iter(issue.labels.iter().map(|name| json!({"name": name}))),
        "state": if issue.is_closed { "closed" } else { "open" }, "updated_at": issue.updated_at,
    })
}

pub fn comment(comment: &Comment) -> Value {
    let plain = json!({"id": comment.id, "body": comment.body, "user": {"login": comment.author}});
    let plain =
        if comment.verdict.is_some() { plain } else { plain.and(json!({"created_at": comment.created_at})) };
    let plain = comment.follows.iter().fold(plain, |it, first| it.and(json!({"in_reply_to_id": first})));
    match (comment.path, comment.verdict) {
        (Some(path), _) => plain.and(json!({"path": path, "line": 1})),
        (_, Some(verdict)) => plain.and(json!({"state": verdict})),
        _ => plain,
    }
}

pub fn listed_pull(records: &Records, pull: &Pull) -> Value {
    json!({
        "number": pull.number, "html_url": format!("{}/acme/api/pull/{}", records.url, pull.number),
        "state": if pull.is_closed { "closed" } else { "open" },
        "title": pull.title, "user": {"login": pull.author}, "labels": Value::from_iter(pull.labels.iter().map(|name| json!({"name": name}))),
        "head": {"ref": pull.branch, "sha": records.tip(&pull.branch), "repo": {"id": 1 + u8::from(pull.is_from_a_fork)}},
        "base": {"ref": pull.base.unwrap_or("main"), "repo": {"id": 1}},
    })
}

fn pull(records: &Records, pull: &Pull) -> Value {
    listed_pull(records, pull)
        .and(json!({"body": pull.body, "merge_commit_sha": pull.merge_commit, "merged": pull.is_merged, "mergeable": !records.has_conflicts(pull), "mergeable_state": records.merge_state.unwrap_or("clean")}))
}

pub fn pull_as_issue(records: &Records, Pull { number, title, author, labels, .. }: &Pull) -> Value {
    let (title, author, labels, updated_at) =
        (title.clone(), author.clone(), labels.clone(), records.clock.to_rfc3339());
    let url = format!("{}/acme/api/pull/{number}", records.url);
    issue(records, &Issue { number: *number, title, author, labels, updated_at, ..Issue::default() })
        .and(json!({"pull_request": {"url": url}}))
}

/// A private repository's images are at signed addresses.
fn html_of(records: &Records, text: &str) -> String {
    let ids = text.split("/user-attachments/assets/").skip(1).map(|rest| &rest[..36]);
    ids.map(|id| format!(r#"<img src="{}/signed/1-{id}.png?a=b&amp;jwt=good">"#, records.url)).collect()
}

fn runs_on(records: &Records, commit: &str) -> impl Iterator<Item = (u64, &'static str)> {
    records
        .check_of(commit)
        .map(|state| (9, state))
        .into_iter()
        .chain(records.has_superseded_run.then_some((8, "failure")))
}

fn outcome(state: &str) -> Value {
    let (status, conclusion) =
        if state == "pending" { ("in_progress", None) } else { ("completed", Some(state)) };
    json!({"name": "build", "status": status, "conclusion": conclusion})
}

pub fn is_apps_own(records: &Records, token: &str) -> bool {
    let claims = |key| jsonwebtoken::decode::<Value>(token, key, &Validation::new(Algorithm::RS256)).ok();
    records.app_key.as_ref().and_then(claims).is_some_and(|jwt| jwt.claims["iss"] == "7")
}

/// `None` is 404.
pub fn answer(records: &mut Records, Request { method, path, query, body, .. }: &Request) -> Option<Value> {
    let parts: Vec<&str> = path.strip_prefix("/repos/acme/api").unwrap_or(path).split('/').skip(1).collect();
    let comments = |on: &str, is_wanted: fn(&&Comment) -> bool| {
        records.comments_on(on).filter(is_wanted).map(comment).collect()
    };
    Some(match (&**method, &parts[..]) {
        ("GET", []) => json!({"default_branch": "main"}),
        ("GET", ["branches", name]) => json!({"name": name, "commit": {"sha": records.tip(name)}}),
        ("GET", ["rules", "branches", _]) => {
            let checks = Value::from_iter(records.required_checks.iter().map(|name| json!({"context": name})));
            json!([{"type": "required_status_checks", "parameters": {"required_status_checks": checks}}])
        }
        ("GET", ["collaborators", "maintainer" | BOT, "permission"]) => json!({"permission": "write", "role_name": "write"}),
        ("GET", ["collaborators", "triager", "permission"]) => json!({"permission": "read", "role_name": "triage"}),
        ("GET", ["collaborators", _, "permission"]) => json!({"permission": "read", "role_name": "read"}),

        ("GET", ["issues"]) => {
            let label = query.get("labels").map_or("", |it| it);
            records.labelled(label).map(|it| issue(records, it)).chain(records.labelled_pulls(label).map(|it| pull_as_issue(records, it))).collect()
        }
        ("GET", ["issues", number]) => {
            let found = records.issue(number)?;
            issue(records, found).and(json!({"body_html": html_of(records, &found.body)}))
        }
        ("GET", ["issues", number, "events"]) => (records.labellings(number)?.iter())
            .map(|[label, by, at]| json!({"event": "labeled", "label": {"name": label}, "actor": {"login": by}, "created_at": at}))
            .collect(),
        ("POST", ["issues", number, "labels"]) if records.pull(number).is_some() => json!([]),
        ("POST", ["pulls", number, "requested_reviewers"]) => listed_pull(records, records.pull(number)?),
        ("POST", ["issues", number, "labels"]) => records.relabel(number, &Vec::from_iter(body["labels"].items().iter().map(Json::text)), &[]).map(|_| json!([]))?,
        ("DELETE", ["issues", number, "labels", name]) => records.relabel(number, &[], &[name]).map(|_| json!([]))?,
        ("GET", ["issues", on, "comments"]) => comments(on, |it| it.path.or(it.verdict).is_none()),
        ("POST", ["issues", on, "comments"]) => comment(&records.write_comment(on, None, &body["body"])?),
        ("PATCH", ["issues", "comments", id]) => comment(&records.write_comment("", Some(id), &body["body"])?),

        ("DELETE", ["issues", "comments", id]) => records.delete_comment(id),
        ("GET", ["pulls"]) => (records.pulls.iter())
            .filter(|it| query.get("head").is_none_or(|head| *head == format!("acme:{}", it.branch)))
            .map(|it| listed_pull(records, it))
            .collect(),
        ("POST", ["pulls"]) => records.open_pull([&body["head"], &body["title"], &body["body"]]).map(|it| pull(records, &it))?,
        ("GET", ["pulls", number]) => pull(records, records.pull(number)?),
        ("PATCH", ["pulls", number]) => records.change_pull(number, |it| it.body = body["body"].text().into()).map(|it| pull(records, &it))?,
        ("GET", ["pulls", on, "reviews"]) => comments(on, |it| it.verdict.is_some()),
        ("GET", ["pulls", on, "comments"]) => comments(on, |it| it.path.is_some()),
        ("POST", ["pulls", _, "comments", first, "replies"]) => comment(&records.reply(first, &body["body"])?),
        ("PUT", ["pulls", number, "merge"]) => records.merge(number, &body["sha"]).map(|_| json!({"merged": true}))?,

        ("POST", ["statuses", commit]) => records.post_status(commit, body),
        ("GET", ["commits", commit, "status"]) => {
            let lint = records.lint.filter(|_| !records.is_on_main(commit)).map(|state| json!({"context": "lint", "state": state}));
            json!({"state": "pending", "statuses": Value::from_iter(records.status_on(commit).cloned().into_iter().chain(lint))})
        }
        ("GET", ["commits", commit, "check-runs"]) => {
            let check = |(id, state)| outcome(state).and(json!({"id": id, "check_suite": {"id": id}, "app": {"slug": "github-actions"}}));
            json!({"check_runs": Value::from_iter(runs_on(records, commit).map(check))})
        }
        ("GET", ["actions", "runs"]) => {
            // A run's id also says how it stands, which is all that its jobs need.
            let number = |id, state| id * 10 + STATES.iter().position(|it| *it == state).unwrap() as u64;
            let run = |(id, state)| outcome(state).and(json!({"id": number(id, state), "check_suite_id": id, "workflow_id": 1, "event": "push"}));
            json!({"workflow_runs": Value::from_iter(runs_on(records, &query["head_sha"]).map(run))})
        }
        ("GET", ["actions", "runs", run, "jobs"]) => json!({"jobs": [outcome(STATES[run.parse::<usize>().ok()? % 10]).and(json!({"id": 9}))]}),
        ("GET", ["actions", "jobs", "9", "logs"]) => "the-log-of-the-job".into(),

        ("GET", ["installation"]) => json!({"id": 3}),
        ("POST", ["app", "installations", "3", "access_tokens"]) => {
            records.tokens.push(format!("ghs_7_canary.app-token.{}", records.requests.len()));
            let end = (Utc::now() + TimeDelta::hours(1)).to_rfc3339_opts(SecondsFormat::Secs, true);
            json!({"token": records.tokens.last(), "expires_at": end})
        }
        ("POST", ["graphql"]) if body["query"].text().contains("Queue") => json!({"data": queue(records, &body["variables"])?}),
        ("POST", ["graphql"]) => json!({"data": project(records, body)}),
        _ => return None,
    })
}

fn queue(records: &mut Records, asked: &Value) -> Option<Value> {
    if let Some(number) = asked["pull"].as_str() {
        records
            .change_pull(number, |pull| pull.is_queued = true)
            .filter(|pull| asked["head"] == records.tip(&pull.branch))?;
        return Some(json!({"enqueuePullRequest": {"mergeQueueEntry": {"id": "entry"}}}));
    }
    let Pull { number, is_merged, is_queued, .. } = records.pull(&asked["number"].to_string())?;
    let pull = json!({"id": number.to_string(), "merged": is_merged, "isMergeQueueEnabled": records.has_merge_queue, "isInMergeQueue": is_queued});
    Some(json!({"repository": {"pullRequest": pull}}))
}

fn project(records: &mut Records, request: &Value) -> Value {
    if let Some(option) = request["variables"]["option"].as_str() {
        records.columns.push(option.to_owned());
        json!({"updateProjectV2ItemFieldValue": {"projectV2Item": {"id": "item"}}})
    } else if let Some([name, at]) = records.card.as_ref().filter(|_| request["variables"]["item"] == "item")
    {
        json!({"node": {
            "project": {"number": 3, "owner": {"login": "Acme"}},
            "content": {"number": 1, "repository": {"nameWithOwner": "acme/api"}},
            "fieldValueByName": {"name": name, "updatedAt": at, "field": {"id": "field"}},
        }})
    } else if request["variables"]["issue"] == "I_1" {
        json!({"addProjectV2ItemById": {"item": {"id": "item"}}})
    } else {
        let options =
            ["Ready for dev", "Shipped"].map(|name| json!({"id": format!("id of {name}"), "name": name}));
        json!({"repositoryOwner": {"projectV2": {"id": "project", "field": {"id": "field", "options": options}}}})
    }
}
