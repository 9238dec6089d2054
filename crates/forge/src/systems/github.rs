//! GitHub, and GitHub Enterprise Server.

use crate::Download;
use crate::attachments::Link;
use crate::attachments::uuid_after;
use async_trait::async_trait;
use domain::model::agent::image::Image;
use domain::model::agent::image::links_in;
use domain::model::run::handover::pull_of;
use domain::model::run::pull::MergeMethod;
use domain::model::run::pull::{Ci, Mergeability};
use domain::model::run::repo::ForgeKind;
use domain::model::run::source::Remark;
use domain::model::run::source::Source;
use reqwest::Method;
use serde_json::{Value, json};
use url::Url;

use super::{CodeHost, Setup, TicketSystem, Words, github_style};
use crate::api::{Api, Paging, with_query};
use crate::checks::{Report, Status};
use crate::json::Fields;
use crate::payloads::{BadSignature, Payload, Received};
use crate::reviews::Reviews;
use crate::{Error, Merging, Proposal, if_there};
use domain::model::run::pull::PullRequest;
use wildmatch::WildMatch;

const QUEUE: &str =
    "query($owner: String!, $name: String!, $number: Int!) { repository(owner: $owner, name: $name) {
    pullRequest(number: $number) { id merged isMergeQueueEnabled isInMergeQueue } } }";
const ENQUEUE: &str = "mutation($pull: ID!, $head: GitObjectID!) {
    enqueuePullRequest(input: {pullRequestId: $pull, expectedHeadOid: $head}) { mergeQueueEntry { id } } }";

const API_VERSION: (&str, &str) = ("x-github-api-version", "2022-11-28");

pub struct Github;

#[async_trait]
impl TicketSystem for Github {
    fn setup(&self) -> Setup {
        Setup {
            events: &[
                "Issues",
                "Issue comments",
                "Pull requests",
                "Pull request reviews",
                "Pull request review comments",
                "Check runs",
                "Statuses",
            ],
            token_scopes: &[
                "Contents: write",
                "Issues: write",
                "Pull requests: write",
                "Commit statuses: write",
                "Actions: read",
                "Metadata: read",
            ],
        }
    }

    fn root<'a>(&self, repository: &'a str) -> Vec<&'a str> {
        github_style::root(repository)
    }

    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[("accept", "application/vnd.github+json"), API_VERSION]
    }

    fn check_signature(&self, secret: &str, webhook: &Received) -> Result<(), BadSignature> {
        webhook.check_hmac(secret, &["X-Hub-Signature-256"], "sha256=", webhook.body)
    }

    fn delivery_id<'a>(&self, webhook: &Received<'a>) -> Option<&'a str> {
        webhook.header(&["x-github-delivery"])
    }

    fn event_kind(&self, webhook: &Received, _: &Value) -> Option<String> {
        webhook.header(&["x-github-event"]).map(str::to_owned)
    }

    fn read_event(&self, source: &Source, kind: &str, body: &Value) -> Result<Option<Payload>, Error> {
        match kind {
            "projects_v2_item" => Ok(crate::CardMove::read(source, body).map(Payload::Card)),
            _ => github_style::read_event(ForgeKind::Github, source, kind, body),
        }
    }

    /// No token opens a private repository's files. A text's HTML has addresses that are signed for some minutes.
    async fn locate(&self, api: &Api<'_>, link: &Link<'_>) -> Result<Option<Download>, Error> {
        let Some(id) = uuid_after(link.address, "/user-attachments/assets/") else { return Ok(None) };
        let api = &api.with_headers(&[("accept", "application/vnd.github.full+json"), API_VERSION]);
        for ticket in link.tickets {
            let mut texts = self.comments(api, ticket).await?;
            texts.push(api.get(api.ticket_url(ticket, &[])).await?);
            if let Some(number) = pull_of(ticket) {
                texts.extend(self.list(api, self.pull_url(api, number, &["comments"])).await?);
            }
            let mut shown = texts.iter().filter_map(|text| text["body_html"].as_str()).flat_map(links_in);
            if let Some(url) =
                shown.find(|address| address.contains(id)).and_then(|signed| signed.parse().ok())
            {
                return Ok(Some(Download { url, authorization: None }));
            }
        }
        Ok(None)
    }

    async fn comments(&self, api: &Api<'_>, ticket: &str) -> Result<Vec<Value>, Error> {
        self.list(api, api.ticket_url(ticket, &["comments"])).await
    }

    async fn add_comment(&self, api: &Api<'_>, ticket: &str, body: &str) -> Result<(), Error> {
        github_style::add_comment(api, ticket, body).await
    }

    async fn delete_comment(&self, api: &Api<'_>, _: &str, id: &str) -> Result<(), Error> {
        api.delete(api.within(&["issues", "comments", id])).await
    }

    async fn edit_comment(&self, api: &Api<'_>, _: &str, id: &str, body: &str) -> Result<(), Error> {
        github_style::edit_comment(api, id, body).await
    }
}

#[async_trait]
impl CodeHost for Github {
    fn words(&self) -> &'static Words {
        &Words {
            pulls: "pulls",
            pull_refs: "pull",
            branches: &["branches"],
            open: "open",
            since: "since",
            labelled: ("events", "event", "labeled"),
        }
    }

    fn paging(&self) -> Paging {
        Paging::Linked
    }

    async fn may_steer(&self, api: &Api<'_>, login: &str) -> Result<bool, Error> {
        let rights = if_there(api.get(api.within(&["collaborators", login, "permission"])).await)?;
        Ok(rights.is_some_and(|rights| {
            // `permission` counts triage as `read`.
            rights["role_name"] == "triage"
                || rights["user"]["permissions"]["triage"] == true
                || matches!(rights["permission"].as_str(), Some("admin" | "write"))
        }))
    }

    /// A label is made when it is first used.
    async fn relabel(
        &self,
        api: &Api<'_>,
        issue: &Value,
        add: &[String],
        remove: &[String],
    ) -> Result<(), Error> {
        for name in add.iter().filter(|name| github_style::label_named(issue.list("/labels"), name).is_none())
        {
            github_style::attach_label(api, &issue.required(&["/number"])?, name.as_str().into()).await?;
        }
        github_style::detach_labels(api, issue, remove, "/name").await
    }

    async fn find_pull(&self, api: &Api<'_>, branch: &str, _: &str) -> Result<Option<Value>, Error> {
        let head = format!("{}:{branch}", api.repository().split('/').next().unwrap_or_default());
        let found =
            self.list(api, with_query(api.within(&["pulls"]), &[("head", &head), ("state", "all")])).await?;
        // GitHub ignores a filter that it cannot resolve.
        Ok(found.into_iter().find(|pull| pull["head"]["ref"] == branch))
    }

    async fn open_pull(&self, api: &Api<'_>, proposal: &Proposal<'_>) -> Result<Value, Error> {
        let Proposal { branch, base, title, is_draft, .. } = proposal;
        let fields =
            json!({"head": branch, "base": base, "title": title, "body": proposal.body(), "draft": is_draft});
        api.send(Method::POST, api.within(&["pulls"]), fields).await
    }

    async fn describe_pull(&self, api: &Api<'_>, number: u64, body: &str) -> Result<(), Error> {
        api.send(Method::PATCH, self.pull_url(api, number, &[]), json!({"body": body})).await.map(drop)
    }

    async fn label_pull(&self, api: &Api<'_>, number: u64, labels: &[String]) -> Result<(), Error> {
        self.relabel(api, &json!({"number": number}), labels, &[]).await
    }

    async fn ask_reviewers(&self, api: &Api<'_>, number: u64, names: &[String]) -> Result<(), Error> {
        github_style::ask_reviewers(api, number, names).await
    }

    async fn post_status(
        &self,
        api: &Api<'_>,
        pull: &PullRequest,
        commit: &str,
        status: &Status,
    ) -> Result<(), Error> {
        github_style::post_status(api, pull, commit, status).await
    }

    async fn merge(
        &self,
        api: &Api<'_>,
        number: u64,
        commit: &str,
        method: MergeMethod,
    ) -> Result<Merging, Error> {
        let queue = match queue_of(api, number).await {
            // An older Enterprise Server has no queues, and does not know the fields.
            Err(Error::Refused { .. }) => Value::Null,
            found => found?,
        };
        if queue["isMergeQueueEnabled"] != true {
            let fields = json!({"sha": commit, "merge_method": method});
            return api
                .send(Method::PUT, self.pull_url(api, number, &["merge"]), fields)
                .await
                .map(|_| Merging::Done);
        }
        if queue["isInMergeQueue"] != true {
            api.graphql(graphql_url(api), ENQUEUE, json!({"pull": queue["id"], "head": commit})).await?;
        }
        Ok(Merging::Queued)
    }

    /// One that has just been merged has left the queue too.
    async fn is_queued(&self, api: &Api<'_>, number: u64) -> Result<bool, Error> {
        queue_of(api, number).await.map(|queue| queue["isInMergeQueue"] == true || queue["merged"] == true)
    }

    /// A branch may have both a protection and rulesets, which not every plan has.
    async fn required_checks(&self, api: &Api<'_>, branch: &Value) -> Result<Vec<WildMatch>, Error> {
        let rules =
            match self.list(api, api.within(&["rules", "branches", &branch.required(&["/name"])?])).await {
                Err(error) if error.has_status(&[403, 404]) => Vec::new(),
                rules => rules?,
            };
        let ruled = rules.iter().flat_map(|rule| rule.list("/parameters/required_status_checks"));
        let names = ruled
            .filter_map(|check| check.text(&["/context"]))
            .chain(branch.names("/protection/required_status_checks/contexts"));
        Ok(names.map(|name| WildMatch::new(&name)).collect())
    }

    fn vouches_for_checks(&self, pull: &Value) -> bool {
        matches!(pull["mergeable_state"].as_str(), Some("clean" | "has_hooks" | "unstable"))
    }

    async fn checks(&self, api: &Api<'_>, commit: &str, pull: &Value) -> Result<Vec<Report>, Error> {
        // The combined state is of no use: it is `pending` when nothing has reported.
        let statuses =
            api.pages(api.within(&["commits", commit, "status"]), Paging::Linked, "/statuses").await?;
        let mut reports: Vec<Report> = statuses.iter().map(|status| Report::of(status, None)).collect();
        let runs = with_query(api.within(&["actions", "runs"]), &[("head_sha", commit)]);
        let runs = api.pages(runs, Paging::Linked, "/workflow_runs").await;
        let log = |job: &Value| Some(api.within(&["actions", "jobs", &job.text(&["/id"])?, "logs"]));

        match api.pages(api.within(&["commits", commit, "check-runs"]), Paging::Linked, "/check_runs").await {
            Ok(checks) => {
                let runs =
                    runs.or_else(
                        |error| if error.has_status(&[403, 404]) { Ok(Vec::new()) } else { Err(error) },
                    )?;
                let is_current = |check: &&Value| {
                    !runs.iter().any(|run| {
                        run["check_suite_id"] == check["check_suite"]["id"] && is_superseded(run, &runs)
                    })
                };
                let report = |check: &Value| {
                    Report::of(check, log(check).filter(|_| check["app"]["slug"] == "github-actions"))
                };
                reports.extend(checks.iter().filter(is_current).map(report));
            }
            // A fine-grained token cannot read checks, but it can read Actions.
            Err(error) if error.has_status(&[403]) => {
                let runs = runs?;
                for run in runs.iter().filter(|run| !is_superseded(run, &runs)) {
                    let report = Report::of_whole(run);
                    // A branch's rules name jobs, not runs.
                    let jobs = api.within(&["actions", "runs", &run.required(&["/id"])?, "jobs"]);
                    let jobs = api.pages(jobs, Paging::Linked, "/jobs").await?;
                    reports.extend(jobs.iter().map(|job| Report::of(job, log(job))));
                    reports.push(report);
                }
                // Another app's check has not passed.
                let is_explained = reports.iter().any(|it| it.state == Ci::Red);
                if pull["mergeable_state"] == "unstable" && !is_explained {
                    reports.push(Report::of(&json!({"status": "pending"}), None));
                }
            }
            Err(error) => return Err(error),
        }
        Ok(reports)
    }

    fn mergeability(&self, pull: &Value) -> Mergeability {
        match pull["mergeable_state"].as_str() {
            None | Some("clean" | "has_hooks" | "unstable") => Mergeability::Ready,
            Some("unknown") => Mergeability::Unknown,
            Some(state) => Mergeability::Blocked(state.to_owned()),
        }
    }

    async fn reviews(&self, api: &Api<'_>, number: u64) -> Result<Reviews, Error> {
        let comments = self.comments(api, &number.to_string()).await?;
        let reviews = self.list(api, self.pull_url(api, number, &["reviews"])).await?;
        let inline = self.list(api, self.pull_url(api, number, &["comments"])).await?;
        Ok(github_style::gather_reviews(&comments, &reviews, &inline, |it| {
            it.text(&["/in_reply_to_id", "/id"])
        }))
    }

    async fn reply(&self, api: &Api<'_>, number: u64, to: &Remark, body: &str) -> Result<(), Error> {
        github_style::reply_to(api, number, to.thread.as_deref().unwrap_or_default(), body).await
    }

    async fn attach(&self, _: &Api<'_>, _: u64, _: &Image) -> Result<Option<String>, Error> {
        Ok(None)
    }
}

/// GitHub Enterprise Server has REST at /api/v3, and this at /api/graphql.
pub fn graphql_url(api: &Api<'_>) -> Url {
    let mut url = api.url(&["graphql"]);
    url.set_path(&url.path().replace("/api/v3/graphql", "/api/graphql"));
    url
}

async fn queue_of(api: &Api<'_>, number: u64) -> Result<Value, Error> {
    let (owner, name) = api.repository().split_once('/').unwrap_or_default();
    let found =
        api.graphql(graphql_url(api), QUEUE, json!({"owner": owner, "name": name, "number": number})).await?;
    Ok(found["repository"]["pullRequest"].clone())
}

/// GitHub keeps a workflow's earlier runs on a commit, each in a suite of its own.
fn is_superseded(run: &Value, all: &[Value]) -> bool {
    let is_same =
        |other: &&Value| (&other["workflow_id"], &other["event"]) == (&run["workflow_id"], &run["event"]);
    all.iter().filter(is_same).any(|other| other["id"].as_u64() > run["id"].as_u64())
}
