//! GitLab's side.

use super::records::{BOT, Comment, Issue, Pull, Records, Request};
use crate::harness::{Json, Value, json};

pub fn issue(records: &Records, issue: &Issue) -> Value {
    json!({
        "id": issue.number + 5000, "iid": issue.number, "title": issue.title, "description": issue.body,
        "web_url": format!("{}/acme/api/-/issues/{}", records.url, issue.number), "author": {"username": issue.author},
        "labels": issue.labels, "state": if issue.is_closed { "closed" } else { "opened" }, "updated_at": issue.updated_at,
    })
}

fn note(comment: &Comment) -> Value {
    let position = comment.path.map(|path| json!({"new_path": path, "new_line": 1}));
    json!({"id": comment.id, "body": comment.body, "author": {"username": comment.author}, "system": false, "position": position})
}

fn status(state: &str) -> String {
    state.replace("failure", "failed").replace("cancelled", "canceled")
}

fn merge_request(records: &Records, pull: &Pull) -> Value {
    let state = if pull.is_merged {
        "merged"
    } else if pull.is_closed {
        "closed"
    } else {
        "opened"
    };
    let head = records.tip(&pull.branch);
    json!({
        "iid": pull.number, "web_url": format!("{}/acme/api/-/merge_requests/{}", records.url, pull.number),
        "state": state, "sha": records.tip(&pull.branch), "target_branch": pull.base.unwrap_or("main"), "has_conflicts": records.has_conflicts(pull),
        "description": pull.body, "merge_commit_sha": pull.merge_commit, "draft": pull.title.starts_with("Draft:"),
        "diverged_commits_count": u8::from(records.merge_state == Some("need_rebase")), "source_project_id": 1 + u8::from(pull.is_from_a_fork),
        "title": pull.title, "author": {"username": pull.author}, "labels": pull.labels, "source_branch": pull.branch, "target_project_id": 1, "detailed_merge_status": records.merge_state.unwrap_or("mergeable"),
        "head_pipeline": records.check_of(&head).map(|state| match records.has_merged_results {
            true => json!({"id": 9, "sha": format!("merged-{head}"), "ref": "refs/merge-requests/1/merge", "status": status(state)}),
            false => json!({"id": 9, "sha": head, "ref": pull.branch, "status": status(state)}),
        }),
    })
}

/// `None` is 404.
pub fn answer(records: &mut Records, Request { method, path, query, body, .. }: &Request) -> Option<Value> {
    let parts: Vec<&str> = path.strip_prefix("/projects/acme%2Fapi")?.split('/').skip(1).collect();
    let asked = |name: &str| query.get(name).map_or("", |value| value);
    let changed = match (&**method, &parts[..]) {
        ("POST", ["merge_requests"]) => {
            records.open_pull([&body["source_branch"], &body["title"], &body["description"]])
        }
        ("PUT", ["merge_requests", number]) => records.change_pull(number, |it| {
            body["description"].as_str().into_iter().for_each(|text| it.body = text.into())
        }),
        ("POST", ["merge_trains", "merge_requests", number]) => {
            records.change_pull(number, |it| it.is_queued = true)
        }
        ("PUT", ["merge_requests", number, "rebase"]) => {
            records.origin.git(&["rebase", "main", &records.pull(number)?.branch]);
            records.origin.git(&["switch", "main"]);
            records.merge_state = None;
            records.pull(number).cloned()
        }
        ("PUT", ["merge_requests", number, "merge"]) => records.merge(number, &body["sha"]),
        _ => None,
    };
    Some(match (&**method, &parts[..]) {
        _ if changed.is_some() => merge_request(records, &changed?),
        ("GET", []) => json!({"default_branch": "main", "merge_trains_enabled": records.has_merge_queue}),
        ("GET", ["merge_trains", "merge_requests", number]) => records.pull(number).filter(|it| it.is_queued).map(|_| json!({"status": "fresh"}))?,
        ("POST", ["statuses", commit]) => records.post_status(commit, body),
        ("GET", ["repository", "branches", name]) => json!({"commit": {"id": records.tip(name)}}),
        ("GET", ["members", "all"]) => [("maintainer", 40), (BOT, 30), ("triager", 20), ("stranger", 10)]
            .iter()
            .filter(|(name, _)| name.contains(asked("query")))
            .map(|(name, level)| json!({"id": level, "username": name, "access_level": level}))
            .collect(),

        ("GET", ["issues"]) => records.labelled(asked("labels")).map(|it| issue(records, it)).collect(),
        ("GET", ["issues", number]) => issue(records, records.issue(number)?),
        ("PUT", ["issues", number]) => records.relabel(number, &[body["add_labels"].text()], &[body["remove_labels"].text()]).map(|it| issue(records, &it))?,
        ("GET", ["issues" | "merge_requests", number, "resource_label_events"]) => (records.labellings(number)?.iter())
            .map(|[label, by, at]| json!({"action": "add", "label": {"name": label}, "user": {"username": by}, "created_at": at}))
            .collect(),
        ("GET", ["issues" | "merge_requests", on, "notes"]) => records.comments_on(on).map(note).collect(),
        ("GET", ["merge_requests", on, "discussions"]) => {
            let notes = |first: usize| Value::from_iter(records.comments_on(on).filter(|it| it.follows.unwrap_or(it.id) == first).map(note));
            records.comments_on(on).filter(|it| it.follows.is_none()).map(|it| json!({"id": it.id.to_string(), "notes": notes(it.id)})).collect()
        }
        ("POST", ["merge_requests", _, "discussions", first, "notes"]) => note(&records.reply(first, &body["body"])?),
        ("POST", ["uploads"]) => json!({"url": "/uploads/0123456789abcdef0123456789abcdef/shot.png"}),
        ("POST", ["issues" | "merge_requests", on, "notes"]) => note(&records.write_comment(on, None, &body["body"])?),
        ("PUT", ["issues" | "merge_requests", on, "notes", id]) => note(&records.write_comment(on, Some(id), &body["body"])?),

        ("GET", ["merge_requests"]) if query.contains_key("labels") => records.labelled_pulls(asked("labels")).map(|it| merge_request(records, it)).collect(),
        ("GET", ["merge_requests"]) => {
            records.pulls.iter().filter(|it| it.branch == asked("source_branch")).map(|it| merge_request(records, it)).collect()
        }
        ("GET", ["merge_requests", number]) => merge_request(records, records.pull(number)?),
        ("GET", ["repository", "commits", commit]) => json!({"parent_ids": [records.tip("main"), commit.strip_prefix("merged-")?]}),
        ("GET", ["repository", "commits", commit, "statuses"]) => {
            let tested = if records.has_merged_results { commit.strip_prefix("merged-") } else { Some(*commit) };
            let latest = tested.and_then(|commit| records.check_of(commit)).map(|state| (9, state));
            let ours = records.status_on(commit).map(|it| json!({"id": 10, "pipeline_id": 10, "name": it["name"], "status": it["state"], "target_url": it["target_url"]}));
            let jobs = latest.into_iter().chain(records.has_superseded_run.then_some((8, "failure")));
            jobs.map(|(id, state)| json!({"id": id, "pipeline_id": id, "name": "build", "status": status(state)})).chain(ours).collect()
        }
        ("DELETE", ["issues", _, "notes", id]) => records.delete_comment(id),
        ("GET", ["jobs", "9", "trace"]) => "the-log-of-the-job".into(),
        _ => return None,
    })
}
