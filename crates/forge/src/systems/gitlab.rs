//! GitLab.

use crate::Download;
use crate::attachments::Link;
use crate::attachments::file_name;
use async_trait::async_trait;
use domain::model::agent::image::Image;
use domain::model::run::pull::MergeMethod;
use domain::model::run::pull::Mergeability;
use domain::model::run::repo::ForgeKind;
use domain::model::run::source::Remark;
use domain::model::run::source::{Source, TicketChange};
use reqwest::Method;
use serde_json::{Value, json};
use url::Url;

use super::{CodeHost, Setup, TicketSystem, Words};
use crate::api::{Api, Paging, with_query};
use crate::checks::{Report, Status, is_ours};
use crate::json::Fields;
use crate::payloads::{BadSignature, Payload, Received, TicketEvent, Update, has_trigger, news};
use crate::reviews::{self, Reviews};
use crate::tracker::remark;
use crate::{Error, Issue, Merging, Proposal, if_there};
use domain::model::run::pull::PullRequest;
use wildmatch::WildMatch;

/// Planner, the least role that may set labels.
const TRIAGE_LEVEL: u64 = 15;

pub struct Gitlab;

#[async_trait]
impl TicketSystem for Gitlab {
    fn setup(&self) -> Setup {
        Setup {
            events: &["Issues events", "Comments", "Merge request events", "Pipeline events"],
            token_scopes: &["api", "write_repository"],
        }
    }

    fn root<'a>(&self, repository: &'a str) -> Vec<&'a str> {
        vec!["projects", repository]
    }

    /// Its signing tokens follow the Standard Webhooks specification.
    fn check_signature(&self, secret: &str, webhook: &Received) -> Result<(), BadSignature> {
        if webhook.has_standard_signature(secret) {
            Ok(())
        } else {
            webhook.check_token(secret, "X-Gitlab-Token")
        }
    }

    fn delivery_id<'a>(&self, webhook: &Received<'a>) -> Option<&'a str> {
        webhook.header(&["webhook-id", "idempotency-key"])
    }

    fn event_kind(&self, _: &Received, body: &Value) -> Option<String> {
        body.text(&["/object_kind"])
    }

    fn read_event(&self, source: &Source, kind: &str, body: &Value) -> Result<Option<Payload>, Error> {
        read_event(source, kind, body)
    }

    fn list_for_pulls(&self) -> &'static str {
        "merge_requests"
    }

    async fn locate(&self, api: &Api<'_>, link: &Link<'_>) -> Result<Option<Download>, Error> {
        let file = link.address.rsplit_once("/uploads/").and_then(|(_, file)| file.split_once('/'));
        let is_secret = |it: &str| it.len() == 32 && it.bytes().all(|byte| byte.is_ascii_hexdigit());
        let file = file.filter(|(secret, name)| is_secret(secret) && !name.starts_with('.'));
        Ok(file.map(|(secret, name)| api.download(api.within(&["uploads", secret, name]))))
    }

    async fn comments(&self, api: &Api<'_>, ticket: &str) -> Result<Vec<Value>, Error> {
        self.notes(api, api.ticket_url(ticket, &["notes"])).await
    }

    async fn add_comment(&self, api: &Api<'_>, ticket: &str, body: &str) -> Result<(), Error> {
        api.send(Method::POST, api.ticket_url(ticket, &["notes"]), json!({"body": body})).await.map(drop)
    }

    async fn delete_comment(&self, api: &Api<'_>, ticket: &str, id: &str) -> Result<(), Error> {
        api.delete(api.ticket_url(ticket, &["notes", id])).await
    }

    async fn edit_comment(&self, api: &Api<'_>, ticket: &str, id: &str, body: &str) -> Result<(), Error> {
        api.send(Method::PUT, api.ticket_url(ticket, &["notes", id]), json!({"body": body})).await.map(drop)
    }
}

#[async_trait]
impl CodeHost for Gitlab {
    fn words(&self) -> &'static Words {
        &Words {
            pulls: "merge_requests",
            pull_refs: "merge-requests",
            branches: &["repository", "branches"],
            open: "opened",
            since: "updated_after",
            labelled: ("resource_label_events", "action", "add"),
        }
    }

    fn paging(&self) -> Paging {
        Paging::Linked
    }

    async fn may_steer(&self, api: &Api<'_>, login: &str) -> Result<bool, Error> {
        Ok(self
            .member(api, login)
            .await?
            .is_some_and(|member| member["access_level"].as_u64() >= Some(TRIAGE_LEVEL)))
    }

    async fn relabel(
        &self,
        api: &Api<'_>,
        issue: &Value,
        add: &[String],
        remove: &[String],
    ) -> Result<(), Error> {
        let labels = json!({"add_labels": add.join(","), "remove_labels": remove.join(",")});
        api.send(Method::PUT, api.within(&["issues", &issue.required(&["/iid"])?]), labels).await.map(drop)
    }

    async fn find_pull(&self, api: &Api<'_>, branch: &str, _: &str) -> Result<Option<Value>, Error> {
        let found =
            self.list(api, with_query(api.within(&["merge_requests"]), &[("source_branch", branch)])).await?;
        // A fork may have a branch of the same name.
        Ok(found.into_iter().find(|pull| pull["source_project_id"] == pull["target_project_id"]))
    }

    async fn open_pull(&self, api: &Api<'_>, proposal: &Proposal<'_>) -> Result<Value, Error> {
        let (Proposal { branch, base, .. }, title, body) =
            (proposal, proposal.title_after("Draft: "), proposal.body());
        let fields =
            json!({"source_branch": branch, "target_branch": base, "title": title, "description": body});
        api.send(Method::POST, api.within(&["merge_requests"]), fields).await
    }

    async fn describe_pull(&self, api: &Api<'_>, number: u64, body: &str) -> Result<(), Error> {
        api.send(Method::PUT, self.pull_url(api, number, &[]), json!({"description": body})).await.map(drop)
    }

    async fn label_pull(&self, api: &Api<'_>, number: u64, labels: &[String]) -> Result<(), Error> {
        api.send(Method::PUT, self.pull_url(api, number, &[]), json!({"add_labels": labels.join(",")}))
            .await
            .map(drop)
    }

    async fn ask_reviewers(&self, api: &Api<'_>, number: u64, names: &[String]) -> Result<(), Error> {
        let mut ids = Vec::new();
        for name in names.iter().map(|name| name.trim_start_matches('@')) {
            let member = self.member(api, name).await?;
            ids.push(
                member.ok_or_else(|| Error::refused(format!("{name} is no member of the project")))?["id"]
                    .take(),
            );
        }
        api.send(Method::PUT, self.pull_url(api, number, &[]), json!({"reviewer_ids": ids})).await.map(drop)
    }

    /// It joins the commit's pipeline, or else gets one of its own, whose `source` is `external`.
    async fn post_status(
        &self,
        api: &Api<'_>,
        pull: &PullRequest,
        commit: &str,
        status: &Status,
    ) -> Result<(), Error> {
        let state = if status.is_success { "success" } else { "failed" };
        let fields = json!({"name": status.name, "state": state, "description": status.description, "target_url": pull.url});
        api.send(Method::POST, api.within(&["statuses", commit]), fields).await.map(drop)
    }

    /// Whether there is a merge commit is for the project's settings to say.
    async fn merge(
        &self,
        api: &Api<'_>,
        number: u64,
        commit: &str,
        method: MergeMethod,
    ) -> Result<Merging, Error> {
        if method == MergeMethod::Rebase {
            let asked = [("include_diverged_commits_count", "true"), ("include_rebase_in_progress", "true")];
            let pull = api.get(with_query(self.pull_url(api, number, &[]), &asked)).await?;
            if pull["rebase_in_progress"] == true {
                return Err(Error::Unavailable("the forge is rebasing it".to_owned()));
            }
            if pull["diverged_commits_count"].as_u64() > Some(0) {
                api.send(Method::PUT, self.pull_url(api, number, &["rebase"]), json!({})).await?;
                return Ok(Merging::Rebasing);
            }
        }
        let fields = json!({"sha": commit, "squash": method == MergeMethod::Squash});
        if api.get(api.within(&[])).await?["merge_trains_enabled"] != true {
            return api
                .send(Method::PUT, self.pull_url(api, number, &["merge"]), fields)
                .await
                .map(|_| Merging::Done);
        }
        if !self.is_queued(api, number).await? {
            api.send(Method::POST, train_url(api, number), fields).await?;
        }
        Ok(Merging::Queued)
    }

    async fn is_queued(&self, api: &Api<'_>, number: u64) -> Result<bool, Error> {
        Ok(if_there(api.get(train_url(api, number)).await)?.is_some())
    }

    /// Its jobs say themselves whether they may fail.
    async fn required_checks(&self, _: &Api<'_>, _: &Value) -> Result<Vec<WildMatch>, Error> {
        Ok(Vec::new())
    }

    async fn checks(&self, api: &Api<'_>, commit: &str, pull: &Value) -> Result<Vec<Report>, Error> {
        let statuses_of = async |commit: &str| {
            self.list(api, api.within(&["repository", "commits", commit, "statuses"])).await
        };
        let (mut statuses, mut pipeline) = (statuses_of(commit).await?, &pull["head_pipeline"]);
        // It holds only other services' statuses, which are listed one by one, and perhaps only ours.
        if pipeline["source"] == "external" {
            pipeline = &Value::Null;
        }
        // A pipeline for merged results is on a commit of its own, and just after a push it is still the one before.
        if let Some(merged) = pipeline["sha"].as_str().filter(|sha| *sha != commit) {
            let parents = api.get(api.within(&["repository", "commits", merged])).await?;
            match pipeline["ref"].as_str().is_some_and(|name| name.starts_with("refs/merge-requests/"))
                && parents.list("/parent_ids").contains(&commit.into())
            {
                true => statuses.extend(statuses_of(merged).await?),
                false => pipeline = &Value::Null,
            }
        }
        let latest = pipeline["id"].as_u64().or_else(|| {
            statuses.iter().filter(|job| !is_ours(job)).filter_map(|job| job["pipeline_id"].as_u64()).max()
        });
        let is_current = |job: &&Value| {
            let is_rerun = statuses
                .iter()
                .any(|other| other["name"] == job["name"] && other["id"].as_u64() > job["id"].as_u64());
            // Only another service's status has an address.
            job["pipeline_id"].as_u64().is_none_or(|id| Some(id) == latest)
                || job["target_url"].is_string() && !is_rerun
        };
        let log = |job: &Value| Some(api.within(&["jobs", &job.text(&["/id"])?, "trace"]));
        let jobs = statuses.iter().filter(is_current).map(|job| Report::of(job, log(job)));
        // The pipeline's own status covers those that it has triggered.
        Ok(jobs.chain(pipeline.is_object().then(|| Report::of_whole(pipeline))).collect())
    }

    fn mergeability(&self, pull: &Value) -> Mergeability {
        match pull["detailed_merge_status"].as_str() {
            None | Some("mergeable") => Mergeability::Ready,
            Some("unchecked" | "checking" | "preparing" | "approvals_syncing" | "ci_still_running") => {
                Mergeability::Unknown
            }
            Some("need_rebase") => Mergeability::Behind,
            Some(state) => Mergeability::Blocked(state.to_owned()),
        }
    }

    /// The merge request itself says whether a review stands against it.
    async fn reviews(&self, api: &Api<'_>, number: u64) -> Result<Reviews, Error> {
        let mut remarks = Vec::new();
        for discussion in self.list(api, self.pull_url(api, number, &["discussions"])).await? {
            let notes = discussion.list("/notes").iter().filter(|note| note["system"] != true);
            let in_thread =
                |note| Some(Remark { thread: discussion.text(&["/id"]), ..reviews::remark("note", note)? });
            remarks.extend(notes.filter_map(in_thread));
        }
        Ok(Reviews { remarks, ..Reviews::default() })
    }

    async fn reply(&self, api: &Api<'_>, number: u64, to: &Remark, body: &str) -> Result<(), Error> {
        let url =
            self.pull_url(api, number, &["discussions", to.thread.as_deref().unwrap_or_default(), "notes"]);
        api.send(Method::POST, url, json!({"body": body})).await.map(drop)
    }

    async fn attach(&self, api: &Api<'_>, _: u64, image: &Image) -> Result<Option<String>, Error> {
        Ok(api.upload(api.within(&["uploads"]), "file", file_name(image), image).await?.text(&["/url"]))
    }
}

fn train_url(api: &Api<'_>, number: u64) -> Url {
    api.within(&["merge_trains", "merge_requests", &number.to_string()])
}

impl Gitlab {
    async fn member(&self, api: &Api<'_>, login: &str) -> Result<Option<Value>, Error> {
        let members =
            self.list(api, with_query(api.within(&["members", "all"]), &[("query", login)])).await?;
        Ok(members.into_iter().find(|member| member.is_user(login)))
    }

    /// Oldest first, and without those that GitLab writes itself.
    async fn notes(&self, api: &Api<'_>, url: Url) -> Result<Vec<Value>, Error> {
        let notes = self.list(api, with_query(url, &[("sort", "asc"), ("order_by", "created_at")])).await?;
        Ok(notes.into_iter().filter(|note| note["system"] != true).collect())
    }
}

fn read_event(source: &Source, kind: &str, body: &Value) -> Result<Option<Payload>, Error> {
    let subject = &body["object_attributes"];
    let hint = |number: Option<u64>, commit, branch| Ok(Some(Payload::Hint { number, commit, branch }));
    let (issue, comment) = match kind {
        "issue" => (subject, None),
        "note" if subject["system"] == true => return Ok(None),
        "note" if subject["noteable_type"] == "Issue" => (&body["issue"], remark(subject)),
        "note" => {
            let number = body["merge_request"]["iid"].as_u64();
            let new = number.filter(|_| subject["action"] != "update");
            let call = new.and_then(|number| {
                Payload::of_comment(source, number, subject, body.text(&["/user/username"]))
            });
            return call.map_or_else(|| hint(number, None, None), |call| Ok(Some(call)));
        }
        "merge_request" => {
            let may_be_new = subject["action"] == "open" || body["changes"]["labels"].is_object();
            return match subject["iid"].as_u64() {
                Some(number) if may_be_new && has_trigger(source, &body.names("/labels")) => {
                    Ok(Some(Payload::Call { number, mention: None }))
                }
                number => hint(number, None, None),
            };
        }
        "pipeline" | "build" => return hint(None, body.text(&["/object_attributes/sha", "/sha"]), None),
        "push" => {
            return hint(None, None, body.text(&["/ref"]).map(|name| name.replacen("refs/heads/", "", 1)));
        }
        _ => return Ok(None),
    };
    let Issue { mut ticket, is_open, updated_at, .. } = Issue::of(ForgeKind::Gitlab, issue)?;
    let changes = &body["changes"];
    ticket.labels =
        body.names(if changes["labels"].is_object() { "/changes/labels/current" } else { "/labels" });
    let was_labelled = match subject["action"].as_str() {
        Some("open") => Some(false),
        _ => changes["labels"].is_object().then(|| has_trigger(source, &changes.names("/labels/previous"))),
    };
    let update = Update {
        is_closed: !is_open,
        is_edited: subject["action"] != "open"
            && (changes["title"].is_object() || changes["description"].is_object()),
        labelled: was_labelled.map(|was| (was, has_trigger(source, &ticket.labels))),
    };
    let change = if kind == "note" { Some(TicketChange::Commented) } else { update.change() };
    let handle = ticket.id.clone();
    Ok(news(
        TicketEvent::new(ticket, handle, updated_at, body.required(&["/user/username"])?, comment),
        change,
    ))
}
