//! A stand-in for GitHub or GitLab, with real git behind it. Its methods are what people do there,
//! and each returns the webhook that the forge would send, for the test to deliver or to lose.

mod github;
mod gitlab;
mod records;
mod server;

use std::sync::{Arc, Mutex, MutexGuard};

pub use records::{BOT, Comment, TOKEN as FORGE_TOKEN};
use records::{Issue, Pull, Records};

use super::{Hook, Json, Origin, Picture, Team, Value, Yard, eventually, json};

#[derive(Clone)]
pub struct Forge {
    pub kind: &'static str,
    records: Arc<Mutex<Records>>,
}

/// A tenant whose repository `acme/api` and whose source are on a forge. It publishes unasked, and its agents do well.
pub async fn on_forge(kind: &'static str) -> (Yard, Team, Forge) {
    let yard = Yard::start().await;
    let forge = Forge::start(kind, Origin::create(yard.folder().join("origins/acme/api"))).await;
    let team = forge.serve(yard.tenant_with_loopback().await).await;
    yard.model.script_a_good_run();
    (yard, team, forge)
}

impl Forge {
    pub async fn start(kind: &'static str, origin: Origin) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let records = Records::new(format!("http://{}", listener.local_addr().unwrap()), origin);
        let forge = Forge { kind, records: Arc::new(records.into()) };
        let routes = axum::Router::new().fallback(server::handle).with_state(forge.clone());
        tokio::spawn(axum::serve(listener, routes).into_future());
        forge
    }

    /// Becomes the tenant's repository and source.
    pub async fn serve(&self, team: Team) -> Team {
        let origin = Origin::at(self.records().origin.path().to_owned());
        let team = team.working_on(&origin).await;
        let team = team.with(json!({"external_actions": {"push": "allow", "pull_request": "allow"}})).await;
        team.put("/v1/secrets/token", json!({"value": FORGE_TOKEN})).await.ok();
        team.put("/v1/repos/acme/api", self.repo(json!({}))).await.ok();
        team.add_source(self.kind, json!({})).await;
        team
    }

    /// As if the server had opened it.
    pub fn add_pull(&self, branch: &str) {
        self.records().open_pull([&branch.into(), &"Title".into(), &"".into()]);
    }

    /// Every attached file is this one.
    pub fn picture() -> Picture {
        Picture::new(55, 66)
    }

    /// A person's, from the branch `theirs`. Returns its number.
    pub fn open_own_pull(&self, author: &str, files: &[(&str, &str)]) -> usize {
        self.records().origin.git(&["branch", "theirs"]);
        self.commit_to("theirs", files);
        self.add_pull("theirs");
        let mut records = self.records();
        let pull = records.pulls.last_mut().unwrap();
        (pull.author, pull.body) = (author.to_owned(), "In my own words.".to_owned());
        pull.number
    }

    /// The latest pull request gets the source's label.
    pub fn label_pull(&self, by: &str) -> Hook {
        let records = &mut *self.records();
        let (at, mut pull) = (records.tick(), records.pulls.pop().unwrap());
        pull.labels = vec!["agent".to_owned()];
        pull.labellings.push(["agent".to_owned(), by.to_owned(), at]);
        records.pulls.push(pull.clone());
        match self.kind {
            "github" => self.hook(
                "pull_request",
                by,
                json!({"action": "labeled", "pull_request": github::listed_pull(records, &pull)}),
            ),
            _ => {
                let subject = json!({"object_attributes": {"iid": pull.number}, "labels": [{"title": "agent"}], "changes": {"labels": {}}});
                self.hook("merge_request", by, subject)
            }
        }
    }

    /// Waits until we have written a comment that has `part`.
    pub async fn our_comment(&self, part: &str) -> Comment {
        let ours = || {
            Vec::from_iter(
                self.records()
                    .comments
                    .iter()
                    .filter(|it| it.author == BOT && it.body.contains(part))
                    .cloned(),
            )
        };
        eventually(part, async || !ours().is_empty()).await;
        assert_eq!(ours().len(), 1, "{part}");
        ours().remove(0)
    }

    /// On a line of the latest pull request. Returns its id.
    pub fn remark(&self, by: &str, body: &str, follows: Option<usize>) -> usize {
        let comment = Comment {
            on: self.pull().number,
            author: by.into(),
            body: body.into(),
            path: Some("answer"),
            follows,
            ..Comment::default()
        };
        self.records().add_comment(comment).id
    }

    pub fn records(&self) -> MutexGuard<'_, Records> {
        self.records.lock().unwrap()
    }

    /// The repository's definition, with `more` fields of its `forge`.
    pub fn repo(&self, more: Value) -> Value {
        let forge = json!({"kind": self.kind, "poll_seconds": 1, "ci_grace_seconds": 0}).and(more);
        json!({"url": format!("{}/acme/api", self.records().url), "verify": ["sh test.sh"], "token_secret": "token", "forge": forge})
    }

    /// Returns its number.
    pub fn open_issue(&self, author: &str, title: &str, body: &str) -> usize {
        let records = &mut *self.records();
        let (number, updated_at) = (records.issues.len() + 1, records.tick());
        let (author, title, body) = (author.to_owned(), title.to_owned(), body.to_owned());
        records.issues.push(Issue { number, author, title, body, updated_at, ..Issue::default() });
        number
    }

    /// Opens the usual issue and labels it.
    pub fn file_ticket(&self) -> Hook {
        self.label(
            self.open_issue("maintainer", "The answer is wrong", "It should be 42."),
            "triager",
            "agent",
        )
    }

    pub fn label(&self, number: usize, by: &str, label: &str) -> Hook {
        self.change_issue(number, by, ("labeled", label), |issue| {
            issue.labels.push(label.to_owned());
            issue.labellings.push([label, by, &issue.updated_at].map(str::to_owned));
        })
    }

    /// The first issue's, on the project 3 of `acme`.
    pub fn move_card(&self, by: &str, column: &str) -> Hook {
        let records = &mut *self.records();
        records.card = Some([column.to_owned(), records.tick()]);
        let item = json!({"node_id": "item", "content_type": "Issue"});
        let changes = json!({"field_value": {"field_node_id": "field"}});
        Hook::new(
            "github",
            "projects_v2_item",
            json!({"action": "edited", "projects_v2_item": item, "changes": changes, "sender": {"login": by}}),
        )
    }

    pub fn unlabel(&self, number: usize, label: &str) -> Hook {
        self.change_issue(number, "triager", ("unlabeled", label), |issue| {
            issue.labels.retain(|it| it != label)
        })
    }

    pub fn edit(&self, number: usize, by: &str, body: &str) -> Hook {
        self.change_issue(number, by, ("edited", ""), |issue| issue.body = body.to_owned())
    }

    pub fn close(&self, number: usize) -> Hook {
        self.change_issue(number, "maintainer", ("closed", ""), |issue| issue.is_closed = true)
    }

    fn change_issue(
        &self,
        number: usize,
        by: &str,
        (action, label): (&str, &str),
        change: impl FnOnce(&mut Issue),
    ) -> Hook {
        let records = &mut *self.records();
        let before = records.issues[number - 1].labels.clone();
        records.issues[number - 1].updated_at = records.tick();
        change(&mut records.issues[number - 1]);
        let issue = &records.issues[number - 1];
        if self.kind == "github" {
            return self.hook(
                "issues",
                by,
                json!({"action": action, "label": {"name": label}, "issue": github::issue(records, issue)}),
            );
        }
        let titles = |labels: &[String]| Value::from_iter(labels.iter().map(|title| json!({"title": title})));
        let changes = match action {
            "edited" => json!({"description": {"current": issue.body}}),
            "closed" => json!({}),
            _ => json!({"labels": {"previous": titles(&before), "current": titles(&issue.labels)}}),
        };
        let subject = gitlab::issue(records, issue)
            .and(json!({"action": if issue.is_closed { "close" } else { "update" }}));
        self.hook(
            "issue",
            by,
            json!({"object_attributes": subject, "labels": titles(&issue.labels), "changes": changes}),
        )
    }

    /// On an issue or a pull request.
    pub fn comment(&self, on: usize, by: &str, body: &str) -> Hook {
        self.say(Comment { on, author: by.to_owned(), body: body.to_owned(), ..Comment::default() })
    }

    pub fn say(&self, comment: Comment) -> Hook {
        let comment = self.records().add_comment(comment);
        self.echo(&comment)
    }

    pub fn echo(&self, comment: &Comment) -> Hook {
        let (records, by) = (&*self.records(), &comment.author);
        match (records.issue(&comment.on.to_string()), self.kind) {
            (None, "github") => {
                let issue = github::pull_as_issue(records, records.pull(&comment.on.to_string()).unwrap());
                self.hook(
                    "issue_comment",
                    by,
                    json!({"action": "created", "issue": issue, "comment": github::comment(comment)}),
                )
            }
            (None, _) => {
                let note = json!({"id": comment.id, "note": comment.body, "noteable_type": "MergeRequest", "created_at": comment.created_at});
                self.hook(
                    "note",
                    by,
                    json!({"object_attributes": note, "merge_request": {"iid": comment.on}}),
                )
            }
            (Some(issue), "github") => {
                let payload = json!({"action": "created", "issue": github::issue(records, issue), "comment": github::comment(comment)});
                self.hook("issue_comment", by, payload)
            }
            (Some(issue), _) => {
                let note = json!({"id": comment.id, "note": comment.body, "noteable_type": "Issue"});
                self.hook(
                    "note",
                    by,
                    json!({"object_attributes": note, "issue": gitlab::issue(records, issue)}),
                )
            }
        }
    }

    pub fn pull_hook(&self, number: usize) -> Hook {
        match self.kind {
            "github" => self.hook(
                "pull_request",
                BOT,
                json!({"action": "synchronize", "pull_request": {"number": number}}),
            ),
            _ => self.hook("merge_request", BOT, json!({"object_attributes": {"iid": number}})),
        }
    }

    fn hook(&self, event: &str, by: &str, payload: Value) -> Hook {
        let envelope = match self.kind {
            "github" => json!({"sender": {"login": by}, "repository": {"full_name": "acme/api"}}),
            _ => {
                json!({"object_kind": event, "user": {"username": by}, "project": {"path_with_namespace": "acme/api"}})
            }
        };
        Hook::new(self.kind, event, payload.and(envelope))
    }

    /// The latest pull request.
    pub fn pull(&self) -> Pull {
        self.records().pulls.last().unwrap().clone()
    }

    pub fn head(&self) -> String {
        let branch = self.pull().branch;
        self.records().tip(&branch)
    }

    /// On the latest pull request's head.
    pub fn report_ci(&self, state: &'static str) {
        let head = self.head();
        self.records().checks.insert(head, state);
    }

    pub fn merge_by_hand(&self) {
        let (number, head) = (self.pull().number, self.head());
        self.records().merge(&number.to_string(), &head.into()).unwrap();
    }

    pub fn commit_to(&self, branch: &str, files: &[(&str, &str)]) -> String {
        let records = self.records();
        records.origin.git(&["switch", branch]);
        records.origin.commit(files);
        records.origin.git(&["switch", "main"]);
        records.tip(branch)
    }

    /// Of the latest such request.
    pub fn body_sent(&self, method: &str, end: &str) -> Value {
        self.records().requests.iter().rfind(|(_, request)| request.is(method, end)).unwrap().1.body.clone()
    }

    pub fn times_asked(&self, method: &str, end: &str) -> usize {
        self.records().requests.iter().filter(|(_, request)| request.is(method, end)).count()
    }

    /// Waits until the server has read the latest pull request afresh, and has acted on what it found.
    pub async fn is_read_by(&self, team: &Team) {
        let number = self.pull().number;
        let readings = || self.times_asked("GET", &format!("/{number}"));
        // One reading begins only when the one before it has been decided on.
        for wanted in [readings() + 1, readings() + 2] {
            team.deliver(&self.pull_hook(number), "updated").await;
            eventually("a reading of the pull request", async || readings() >= wanted).await;
        }
    }

    /// Waits until our one comment on the issue has `part`.
    pub async fn status_comment(&self, on: usize, part: &str) -> Comment {
        let ours = || {
            Vec::from_iter(
                self.records().comments.iter().filter(|it| it.on == on && it.author == BOT).cloned(),
            )
        };
        eventually(part, async || ours().iter().any(|comment| comment.body.contains(part))).await;
        assert_eq!(ours().len(), 1);
        ours().remove(0)
    }
}
