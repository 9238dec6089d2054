//! What a forge knows of its one repository, whichever API it speaks.

use std::collections::BTreeMap;

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};
use jsonwebtoken::DecodingKey;

use crate::harness::{Gate, Origin, Value, json};

pub const TOKEN: &str = "canary-forge-token";
/// Whose token it is. Like `maintainer` it may write; `triager` may label, and everyone else only read.
pub const BOT: &str = "bot";

#[derive(Clone, Default)]
pub struct Issue {
    pub number: usize,
    pub title: String,
    pub body: String,
    pub author: String,
    pub labels: Vec<String>,
    pub is_closed: bool,
    pub updated_at: String,
    /// The label, who added it and when.
    pub labellings: Vec<[String; 3]>,
}

#[derive(Clone, Default)]
pub struct Pull {
    pub number: usize,
    pub branch: String,
    /// If it is no longer `main`.
    pub base: Option<&'static str>,
    pub title: String,
    pub body: String,
    pub is_closed: bool,
    pub is_merged: bool,
    pub merge_commit: Option<String>,
    pub is_queued: bool,
    pub author: String,
    pub is_from_a_fork: bool,
    pub labels: Vec<String>,
    pub labellings: Vec<[String; 3]>,
}

#[derive(Clone, Default)]
pub struct Comment {
    pub id: usize,
    /// The number of an issue or a pull request.
    pub on: usize,
    pub author: String,
    pub body: String,
    /// The file, if it is about a line.
    pub path: Option<&'static str>,
    /// If it is a review.
    pub verdict: Option<&'static str>,
    /// The first of its thread, if it is not that itself.
    pub follows: Option<usize>,
    pub created_at: String,
}

#[derive(Clone)]
pub struct Request {
    pub method: String,
    /// Beneath the API's address, without the query.
    pub path: String,
    pub query: BTreeMap<String, String>,
    pub token: String,
    pub body: Value,
}

pub struct Records {
    pub url: String,
    pub origin: Origin,
    pub issues: Vec<Issue>,
    pub pulls: Vec<Pull>,
    pub comments: Vec<Comment>,
    /// By commit: `success`, `failure`, `cancelled` or `pending`.
    pub checks: BTreeMap<String, &'static str>,
    /// What CI says of every other commit of `main`.
    pub check_of_main: &'static str,
    /// A second check, `lint`, on every commit of a pull request.
    pub lint: Option<&'static str>,
    /// By GitHub's ruleset for `main`.
    pub required_checks: Vec<&'static str>,
    pub has_merge_queue: bool,
    /// Those that were posted, each with its commit.
    pub statuses: Vec<(String, Value)>,
    /// What CI says of every other commit.
    pub usual_check: Option<&'static str>,
    /// Every commit also has a failed run of CI, which a later one has replaced.
    pub has_superseded_run: bool,
    /// GitLab's pipelines run on the merged result.
    pub has_merged_results: bool,
    /// The forge's own word for whether a pull request may be merged.
    pub merge_state: Option<&'static str>,
    /// Its token is a classic one, or an App's. A fine-grained one cannot read GitHub's checks.
    pub reads_checks: bool,
    /// Requests whose path ends like this get 502.
    pub broken: Option<String>,
    /// Its git answers everything with 503.
    pub is_git_down: bool,
    /// Answers to pushes wait for it.
    pub pushes: Option<Gate>,
    pub tokens: Vec<String>,
    pub app_key: Option<DecodingKey>,
    /// The ids of the options that the Project's field was set to.
    pub columns: Vec<String>,
    /// Where a person has moved the card, and when.
    pub card: Option<[String; 2]>,
    /// The next request whose method and path end like this is carried out, and its answer kept back.
    pub hold: Option<(&'static str, &'static str, Gate)>,
    /// The next such request is refused with this status and `Retry-After: 1`.
    pub refuse: Option<(&'static str, &'static str, u16)>,
    /// Its API answers everything with 502.
    pub is_down: bool,
    pub requests: Vec<(std::time::Instant, Request)>,
    pub clock: DateTime<Utc>,
}

impl Records {
    pub(super) fn new(url: String, origin: Origin) -> Self {
        let (issues, pulls, comments, checks, app_key, columns, hold, refuse, requests) = Default::default();
        let (usual_check, tokens, clock) =
            (Some("pending"), vec![TOKEN.to_owned()], Utc::now() - TimeDelta::hours(1));
        Self {
            url,
            origin,
            card: None,
            issues,
            pulls,
            comments,
            checks,
            usual_check,
            tokens,
            app_key,
            columns,
            hold,
            refuse,
            check_of_main: "success",
            lint: None,
            required_checks: Vec::new(),
            has_merge_queue: false,
            statuses: Vec::new(),
            is_down: false,
            has_superseded_run: false,
            has_merged_results: false,
            merge_state: None,
            reads_checks: false,
            broken: None,
            is_git_down: false,
            pushes: None,
            requests,
            clock,
        }
    }

    /// People take a few seconds over each thing.
    pub(super) fn tick(&mut self) -> String {
        self.clock += TimeDelta::seconds(5);
        self.clock.to_rfc3339_opts(SecondsFormat::Secs, true)
    }

    pub(super) fn issue(&self, number: &str) -> Option<&Issue> {
        self.issues.iter().find(|issue| issue.number.to_string() == number)
    }

    pub(super) fn pull(&self, number: &str) -> Option<&Pull> {
        self.pulls.iter().find(|pull| pull.number.to_string() == number)
    }

    pub(super) fn labelled(&self, label: &str) -> impl Iterator<Item = &Issue> {
        self.issues.iter().filter(move |issue| {
            !issue.is_closed && (label.is_empty() || issue.labels.iter().any(|it| it == label))
        })
    }

    pub(super) fn relabel(&mut self, number: &str, add: &[&str], remove: &[&str]) -> Option<Issue> {
        let issue = self.issues.iter_mut().find(|issue| issue.number.to_string() == number)?;
        issue.labels.retain(|label| !remove.contains(&label.as_str()) && !add.contains(&label.as_str()));
        issue.labels.extend(add.iter().map(|label| (*label).to_owned()));
        Some(issue.clone())
    }

    pub(super) fn comments_on(&self, number: &str) -> impl Iterator<Item = &Comment> {
        self.comments.iter().filter(move |comment| comment.on.to_string() == number)
    }

    pub(super) fn add_comment(&mut self, comment: Comment) -> Comment {
        let now = self.tick();
        let comment = Comment {
            id: self.comments.last().map_or(1, |last| last.id + 1),
            created_at: now.clone(),
            ..comment
        };
        self.issues
            .iter_mut()
            .filter(|it| it.number == comment.on)
            .for_each(|it| it.updated_at.clone_from(&now));
        self.comments.push(comment.clone());
        comment
    }

    /// As the token's owner: a new comment, or the new text of the one with that id.
    pub(super) fn delete_comment(&mut self, id: &str) -> Value {
        self.comments.retain(|it| it.id.to_string() != id || it.author != BOT);
        Value::Null
    }

    pub(super) fn write_comment(&mut self, on: &str, id: Option<&str>, body: &Value) -> Option<Comment> {
        let body = body.as_str()?.to_owned();
        let Some(id) = id else {
            return Some(self.add_comment(Comment {
                on: on.parse().ok()?,
                author: BOT.into(),
                body,
                ..Comment::default()
            }));
        };
        let comment = self.comments.iter_mut().find(|it| it.id.to_string() == id && it.author == BOT)?;
        comment.body = body;
        Some(comment.clone())
    }

    /// `None` unless that comment is the first of a thread.
    pub(super) fn reply(&mut self, first: &str, body: &Value) -> Option<Comment> {
        let first =
            self.comments.iter().find(|it| it.id.to_string() == first && it.follows.is_none())?.clone();
        Some(self.add_comment(Comment {
            author: BOT.into(),
            body: body.as_str()?.into(),
            follows: Some(first.id),
            verdict: None,
            ..first
        }))
    }

    pub(super) fn labellings(&self, number: &str) -> Option<&[[String; 3]]> {
        self.issue(number)
            .map(|issue| &issue.labellings[..])
            .or(self.pull(number).map(|pull| &pull.labellings[..]))
    }

    pub(super) fn labelled_pulls(&self, label: &str) -> impl Iterator<Item = &Pull> {
        self.pulls.iter().filter(move |pull| !pull.is_closed && pull.labels.iter().any(|it| it == label))
    }

    /// Unlike a real forge it opens a second one for a branch, so that a repeat shows.
    pub(super) fn open_pull(&mut self, [branch, title, body]: [&Value; 3]) -> Option<Pull> {
        let (branch, title, body) = (branch.as_str()?.into(), title.as_str()?.into(), body.as_str()?.into());
        self.pulls.push(Pull {
            number: 100 + self.pulls.len(),
            branch,
            title,
            body,
            author: BOT.into(),
            ..Pull::default()
        });
        self.pulls.last().cloned()
    }

    pub(super) fn change_pull(&mut self, number: &str, change: impl FnOnce(&mut Pull)) -> Option<Pull> {
        self.pulls.iter_mut().find(|pull| pull.number.to_string() == number).map(change);
        self.pull(number).cloned()
    }

    pub fn tip(&self, branch: &str) -> String {
        self.origin.git(&["rev-parse", branch])
    }

    pub(super) fn check_of(&self, commit: &str) -> Option<&'static str> {
        let usual = || if self.is_on_main(commit) { Some(self.check_of_main) } else { self.usual_check };
        self.checks.get(commit).copied().or_else(usual)
    }

    pub(super) fn is_on_main(&self, commit: &str) -> bool {
        self.origin.try_git(&["merge-base", "--is-ancestor", commit, "main"]).status.success()
    }

    pub(super) fn post_status(&mut self, commit: &str, status: &Value) -> Value {
        self.statuses.retain(|(on, _)| on != commit);
        self.statuses.push((commit.to_owned(), status.clone()));
        json!({"id": 1})
    }

    pub(super) fn status_on(&self, commit: &str) -> Option<&Value> {
        self.statuses.iter().find(|(on, _)| on == commit).map(|(_, status)| status)
    }

    pub(super) fn has_conflicts(&self, pull: &Pull) -> bool {
        !self.origin.try_git(&["merge-tree", "--write-tree", "main", &pull.branch]).status.success()
    }

    /// `None` unless the head is `commit`.
    pub(super) fn merge(&mut self, number: &str, commit: &Value) -> Option<Pull> {
        let pull = self.pull(number).filter(|pull| *commit == self.tip(&pull.branch))?;
        self.origin.git(&["merge", "--no-ff", "--message=Merge", &pull.branch]);
        let commit = Some(self.tip("main"));
        self.change_pull(number, |pull| {
            (pull.is_merged, pull.is_closed, pull.merge_commit) = (true, true, commit)
        })
    }
}
