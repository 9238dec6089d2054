//! What CI says of one commit.

use crate::pulls::tip_of;
use domain::model::run::pull::VerdictStatus;
use std::collections::BTreeSet;

use domain::base::input::{excerpt, head};
use domain::model::run::landing::{MergeFacts, MergeWatch};
use domain::model::run::pull::{Ci, Pull};
use serde_json::{Value, json};
use url::Url;
use wildmatch::WildMatch;

use crate::json::Fields;
use crate::{Error, Forge};

/// What the developer is given.
const MAX_FAILURES: usize = 5;
const MAX_LOG_BYTES: usize = 6 << 10;

/// Of the commit status that holds the verdict.
const PROOF: &str = "taskyard/proof";
/// GitHub's limit.
const MAX_STATUS_BYTES: usize = 140;

pub struct Report {
    pub state: Ci,
    /// None for one that sums up others, as a pipeline does.
    pub name: Option<String>,
    /// Its name, its summary and its address.
    said: String,
    log: Option<Url>,
}

impl Report {
    pub fn of(check: &Value, log: Option<Url>) -> Self {
        let state = match check.text(&["/conclusion", "/state", "/status"]).as_deref() {
            _ if check["allow_failure"] == true && check["status"] != "success" => Ci::None,
            Some("success") => Ci::Green,
            Some("neutral" | "skipped") => Ci::None,
            Some("failure" | "failed" | "error" | "timed_out" | "startup_failure") => Ci::Red,
            Some("cancelled" | "canceled" | "action_required" | "manual" | "stale" | "warning") => {
                Ci::Inconclusive
            }
            _ => Ci::Pending,
        };
        let fields = [
            "/name",
            "/context",
            "/description",
            "/output/title",
            "/output/summary",
            "/target_url",
            "/html_url",
        ];
        let said: Vec<String> =
            fields.iter().filter_map(|field| check.text(&[field])).filter(|it| !it.is_empty()).collect();
        Self { state, name: check.text(&["/name", "/context"]), said: excerpt(&said.join("\n")), log }
    }

    pub fn of_whole(whole: &Value) -> Self {
        Self { name: None, ..Self::of(whole, None) }
    }

    /// Gitea ends a job's name with the event that started it, which differs between a pull request and its base.
    fn is_red_in(&self, others: &[Report]) -> bool {
        let job = |check: &Report| check.name.as_ref().map(|name| name.replace(" (pull_request)", " (push)"));
        others.iter().any(|other| other.state == Ci::Red && job(other) == job(self))
    }
}

pub fn is_ours(status: &Value) -> bool {
    status["name"] == PROOF || status["context"] == PROOF
}

/// What we post on a commit.
pub struct Status {
    pub name: &'static str,
    pub is_success: bool,
    pub description: String,
}

/// The checks that count.
#[derive(Default)]
pub struct Judged {
    reports: Vec<Report>,
    pub red_on_base: Vec<String>,
}

impl Judged {
    pub fn state(&self) -> Ci {
        let excused = (!self.red_on_base.is_empty()).then_some(Ci::Inconclusive);
        self.reports.iter().map(|check| check.state).chain(excused).max().unwrap_or_default()
    }

    /// A whole that is red for no reason but those that are taken out goes with them.
    fn take_out(&mut self, is_unwanted: impl Fn(&Report) -> bool) -> Vec<Report> {
        let taken =
            Vec::from_iter(self.reports.extract_if(.., |check| check.name.is_some() && is_unwanted(check)));
        let is_red = |check: &Report| check.state == Ci::Red && check.name.is_some();
        if taken.iter().any(is_red) && !self.reports.iter().any(is_red) {
            self.reports.retain(|check| check.state != Ci::Red);
        }
        taken
    }
}

impl Forge<'_> {
    /// Our own verdict is no CI.
    async fn checks_on(&self, commit: &str, pull: &Value) -> Result<Judged, Error> {
        let mut judged =
            Judged { reports: self.host.checks(&self.api, commit, pull).await?, ..Judged::default() };
        judged.take_out(|check| check.name.as_deref() == Some(PROOF));
        Ok(judged)
    }

    /// `pull` is as the forge gave it.
    pub(crate) async fn judge_checks(&self, commit: &str, pull: &Value) -> Result<Judged, Error> {
        let (mut judged, base) =
            (self.checks_on(commit, pull).await?, pull.required(&["/base/ref", "/target_branch"])?);
        let branch = self.get_branch(&base).await?;
        let mut required = self.host.required_checks(&self.api, &branch).await?;
        required.retain(|it| !it.matches(PROOF) || it.matches(&format!("{PROOF}, and others")));
        let is = |pattern: &WildMatch, check: &Report| {
            check.name.as_ref().is_some_and(|name| pattern.matches(name))
        };
        let is_all_there =
            required.iter().all(|pattern| judged.reports.iter().any(|check| is(pattern, check)));
        if !required.is_empty() && is_all_there {
            judged.reports.retain(|check| required.iter().any(|pattern| is(pattern, check)));
        } else if !required.is_empty() {
            // One that has not reported may be waiting for any of the others, or be out of the token's sight.
            let is_at_work =
                |check: &Report| check.state == Ci::Pending || required.iter().any(|it| is(it, check));
            judged.reports.retain(is_at_work);
            let state = if self.host.vouches_for_checks(pull) { "success" } else { "pending" };
            judged.reports.push(Report::of_whole(&json!({"status": state})));
        }
        if judged.state() == Ci::Red {
            let on_base = self.checks_on(&tip_of(&branch)?, &Value::Null).await?.reports;
            let excused = judged.take_out(|check| check.state == Ci::Red && check.is_red_in(&on_base));
            judged.red_on_base = excused.into_iter().filter_map(|check| check.name).collect();
        }
        Ok(judged)
    }

    /// A check is not blamed on the merge while its run on the commit before has yet to end.
    pub async fn read_merge(&self, watch: &MergeWatch) -> Result<MergeFacts, Error> {
        let pull = self.get_pull(watch.pull_request.number).await?;
        // GitLab has neither of the first two after a fast-forward.
        let commit = pull.required(&["/merge_commit_sha", "/squash_commit_sha", "/sha"])?;
        let after = self.checks_on(&commit, &Value::Null).await?;
        let (mut ci, mut broken) = (after.state(), BTreeSet::new());
        if ci == Ci::Red {
            let before = self.checks_on(&watch.before, &Value::Null).await?.reports;
            let was_open =
                |check: &Report| before.iter().any(|it| it.state == Ci::Pending && it.name == check.name);
            for check in &after.reports {
                match check.state {
                    Ci::Red if check.is_red_in(&before) => {}
                    Ci::Red if !was_open(check) => broken.extend(check.name.as_deref().map(excerpt)),
                    Ci::Red | Ci::Pending => ci = Ci::Pending,
                    Ci::None | Ci::Green | Ci::Inconclusive => {}
                }
            }
        }
        let broken = broken.into_iter().take(MAX_FAILURES).collect();
        Ok(MergeFacts { commit: commit.parse().map_err(Error::refused)?, ci, broken })
    }

    /// As a commit status, which a branch's rules can require.
    pub async fn post_verdict(&self, verdict: &VerdictStatus) -> Result<(), Error> {
        let (pull, commit, is_success) = (&verdict.pull_request, &verdict.commit, verdict.is_success);
        let fitting = head(&verdict.headline, MAX_STATUS_BYTES);
        let description = fitting[..fitting.rfind('.').map_or(fitting.len(), |end| end + 1)].to_owned();
        self.host.post_status(&self.api, pull, commit, &Status { name: PROOF, is_success, description }).await
    }

    /// The red checks, each with the end of its log if the token can read that.
    pub async fn failures(&self, pull: &Pull, commit: &str) -> Result<String, Error> {
        let (pull, mut told) = (self.get_pull(pull.request.number).await?, Vec::new());
        for Report { said, log, .. } in self
            .judge_checks(commit, &pull)
            .await?
            .reports
            .into_iter()
            .filter(|it| it.state == Ci::Red)
            .take(MAX_FAILURES)
        {
            told.push(format!("This check failed: {said}"));
            if let Some(log) = log {
                told.extend(
                    self.api.tail(log, MAX_LOG_BYTES).await.map(|end| format!("Its log ends:\n{end}")),
                );
            }
        }
        Ok(told.join("\n\n"))
    }
}
