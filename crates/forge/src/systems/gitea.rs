//! Gitea and Forgejo.

use crate::Download;
use crate::attachments::Link;
use crate::attachments::{file_name, uuid_after};
use crate::reviews::number_of;
use async_trait::async_trait;
use domain::model::agent::image::Image;
use domain::model::run::handover::ticket_of;
use domain::model::run::pull::MergeMethod;
use domain::model::run::pull::Mergeability;
use domain::model::run::repo::ForgeKind;
use domain::model::run::source::Remark;
use domain::model::run::source::Source;
use reqwest::Method;
use serde_json::{Value, json};

use super::{CodeHost, Setup, TicketSystem, Words, github_style};
use crate::api::{Api, Paging};
use crate::checks::{Report, Status};
use crate::json::Fields;
use crate::payloads::{BadSignature, Payload, Received};
use crate::reviews::Reviews;
use crate::{Error, Merging, Proposal, if_there};
use domain::model::run::pull::PullRequest;
use wildmatch::WildMatch;

const NEW_LABEL_COLOUR: &str = "#ededed";

pub struct Gitea;

#[async_trait]
impl TicketSystem for Gitea {
    fn setup(&self) -> Setup {
        Setup {
            events: &[
                "Issues",
                "Issue Labeled",
                "Issue Comment",
                "Pull Request",
                "Pull Request Labeled",
                "Pull Request Comment",
                "Pull Request Reviewed",
                "Pull Request Synchronized",
                "Statuses",
            ],
            token_scopes: &["write:repository", "write:issue"],
        }
    }

    fn root<'a>(&self, repository: &'a str) -> Vec<&'a str> {
        github_style::root(repository)
    }

    /// Of a form, it signs only the JSON.
    fn check_signature(&self, secret: &str, webhook: &Received) -> Result<(), BadSignature> {
        let signs =
            |message| webhook.check_hmac(secret, &["X-Gitea-Signature", "X-Forgejo-Signature"], "", message);
        signs(webhook.body).or_else(|_| signs(webhook.json))
    }

    fn delivery_id<'a>(&self, webhook: &Received<'a>) -> Option<&'a str> {
        webhook.header(&["x-gitea-delivery", "x-forgejo-delivery"])
    }

    fn event_kind(&self, webhook: &Received, _: &Value) -> Option<String> {
        webhook.header(&["x-gitea-event", "x-forgejo-event"]).map(str::to_owned)
    }

    fn read_event(&self, source: &Source, kind: &str, body: &Value) -> Result<Option<Payload>, Error> {
        github_style::read_event(ForgeKind::Gitea, source, kind, body)
    }

    /// Its files are beside its API.
    async fn locate(&self, api: &Api<'_>, link: &Link<'_>) -> Result<Option<Download>, Error> {
        let Some(id) =
            uuid_after(link.address, "attachments/").filter(|_| !link.address.contains("user-attachments"))
        else {
            return Ok(None);
        };
        Ok(Some(
            api.download(api.url(&[""]).join(&format!("../../attachments/{id}")).map_err(Error::refused)?),
        ))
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
impl CodeHost for Gitea {
    fn words(&self) -> &'static Words {
        &Words {
            pulls: "pulls",
            pull_refs: "pull",
            branches: &["branches"],
            open: "open",
            since: "since",
            labelled: ("timeline", "body", "1"),
        }
    }

    fn paging(&self) -> Paging {
        Paging::UntilNothingNew
    }

    /// Only an admin may ask for another's permission. Those who can be assigned can write, or are in a team that reads.
    async fn may_steer(&self, api: &Api<'_>, login: &str) -> Result<bool, Error> {
        match api.get(api.within(&["collaborators", login, "permission"])).await {
            Ok(rights) => Ok(matches!(rights["permission"].as_str(), Some("write" | "admin" | "owner"))),
            Err(error) if error.has_status(&[403, 404]) => {
                Ok(self.list(api, api.within(&["assignees"])).await?.iter().any(|user| user.is_user(login)))
            }
            Err(error) => Err(error),
        }
    }

    async fn relabel(
        &self,
        api: &Api<'_>,
        issue: &Value,
        add: &[String],
        remove: &[String],
    ) -> Result<(), Error> {
        for name in add.iter().filter(|name| github_style::label_named(issue.list("/labels"), name).is_none())
        {
            self.add_label(api, &issue.required(&["/number"])?, name).await?;
        }
        github_style::detach_labels(api, issue, remove, "/id").await
    }

    async fn find_pull(&self, api: &Api<'_>, branch: &str, base: &str) -> Result<Option<Value>, Error> {
        let parts: Vec<&str> = ["pulls", base].into_iter().chain(branch.split('/')).collect();
        if_there(api.get(api.within(&parts)).await)
    }

    async fn open_pull(&self, api: &Api<'_>, proposal: &Proposal<'_>) -> Result<Value, Error> {
        let (title, body) = (proposal.title_after("WIP: "), proposal.body());
        let fields = json!({"head": proposal.branch, "base": proposal.base, "title": title, "body": body});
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
        let fields = json!({"head_commit_id": commit, "Do": method});
        api.send(Method::POST, self.pull_url(api, number, &["merge"]), fields).await.map(|_| Merging::Done)
    }

    /// It has no queue.
    async fn is_queued(&self, _: &Api<'_>, _: u64) -> Result<bool, Error> {
        Ok(false)
    }

    async fn required_checks(&self, _: &Api<'_>, branch: &Value) -> Result<Vec<WildMatch>, Error> {
        let patterns = branch
            .names("/status_check_contexts")
            .into_iter()
            .filter(|_| branch["enable_status_check"] == true);
        Ok(patterns.map(|pattern| WildMatch::new(&pattern)).collect())
    }

    /// It holds an admin to its rules too, unless a merge is forced.
    fn mergeability(&self, _: &Value) -> Mergeability {
        Mergeability::Ready
    }

    /// The combined state is of no use: it is `pending` when nothing has reported.
    async fn checks(&self, api: &Api<'_>, commit: &str, _: &Value) -> Result<Vec<Report>, Error> {
        let statuses =
            api.pages(api.within(&["commits", commit, "status"]), self.paging(), "/statuses").await?;
        Ok(statuses.iter().map(|check| Report::of(check, None)).collect())
    }

    async fn reviews(&self, api: &Api<'_>, number: u64) -> Result<Reviews, Error> {
        let comments = self.comments(api, &number.to_string()).await?;
        let (reviews, mut inline) =
            (self.list(api, self.pull_url(api, number, &["reviews"])).await?, Vec::new());
        for review in reviews.iter().filter(|it| it["state"] != "PENDING" && it["comments_count"] != 0) {
            let url = self.pull_url(api, number, &["reviews", &review.required(&["/id"])?, "comments"]);
            inline.extend(self.list(api, url).await?);
        }
        inline.sort_by_key(|comment| comment["id"].as_u64());
        Ok(github_style::gather_reviews(&comments, &reviews, &inline, thread_of))
    }

    /// Before 1.26 it has no replies, and shows a new review's comment on the same line in that line's thread.
    async fn reply(&self, api: &Api<'_>, number: u64, to: &Remark, body: &str) -> Result<(), Error> {
        match github_style::reply_to(api, number, number_of(to), body).await {
            Err(refusal) if refusal.has_status(&[404, 405]) => {}
            outcome => return outcome,
        }
        let mut comment: Value =
            serde_json::from_str(to.thread.as_deref().unwrap_or_default()).map_err(Error::refused)?;
        comment["body"] = body.into();
        let review = json!({"event": "COMMENT", "comments": [comment]});
        api.send(Method::POST, self.pull_url(api, number, &["reviews"]), review).await.map(drop)
    }

    async fn attach(&self, api: &Api<'_>, number: u64, image: &Image) -> Result<Option<String>, Error> {
        let (url, name) = (api.ticket_url(&ticket_of(number), &["assets"]), file_name(image));
        let asset = match api.get(url.clone()).await?.list("").iter().find(|asset| asset["name"] == name) {
            Some(known) => known.clone(),
            None => api.upload(url, "attachment", name, image).await?,
        };
        Ok(asset.text(&["/browser_download_url"]))
    }
}

impl Gitea {
    /// Gitea passes over a name that neither the repository nor its organisation has in exactly that case.
    async fn add_label(&self, api: &Api<'_>, number: &str, name: &str) -> Result<(), Error> {
        let attached = github_style::attach_label(api, number, name.into()).await?;
        if github_style::label_named(attached.list(""), name).is_some() {
            return Ok(());
        }
        let id = match github_style::label_named(&self.list(api, api.within(&["labels"])).await?, name) {
            Some(label) => label["id"].clone(),
            None => {
                let new = json!({"name": name, "color": NEW_LABEL_COLOUR});
                api.send(Method::POST, api.within(&["labels"]), new).await?["id"].take()
            }
        };
        github_style::attach_label(api, number, id).await.map(drop)
    }
}

/// A thread is a line of a file, here in the form that a new comment names it in.
fn thread_of(comment: &Value) -> Option<String> {
    let (new, old) =
        (comment["position"].as_u64().unwrap_or(0), comment["original_position"].as_u64().unwrap_or(0));
    Some(json!({"path": comment.text(&["/path"])?, "new_position": new, "old_position": old}).to_string())
}
