//! A pull request's text: the verdict, then the developer's own word, and then all else that the server saw.

use domain::base::input::{abridge, head};
use domain::model::run::landing::Breakage;
use domain::model::run::proof::Proof;
use domain::model::run::repo::ForgeKind;
use domain::model::run::verification::{Check, CriterionVerdict};
use domain::model::run::{Run, Ticket};
use domain::model::task::Task;
use url::Url;

use crate::markup::{self, block, one_line, span};
use crate::template;

/// Every forge takes 255 characters.
const MAX_TITLE_BYTES: usize = 240;
/// With these, the whole stays under GitHub's 65,536 characters.
const MAX_SECTION_BYTES: usize = 3 << 10;
const MAX_LINE_BYTES: usize = 400;

pub struct Description<'a> {
    pub task: &'a Task,
    pub run: &'a Run,
    pub ticket: &'a Ticket,
    pub account: &'a str,
    pub figures: &'a [Figure],
    /// The base commit's.
    pub template: Option<&'a str>,
    pub forge: ForgeKind,
}

/// A screenshot that goes with the account.
pub struct Figure {
    pub caption: String,
    /// `None` if the forge has not taken it.
    pub address: Option<String>,
}

impl Figure {
    fn shown(&self) -> String {
        let caption = markup::prose(&self.caption);
        match self.address.as_ref().filter(|address| !address.contains(['<', '>', '\n'])) {
            Some(address) => format!("\n\n![A screenshot](<{address}>)\n\n{caption}"),
            None => format!("\n\nA screenshot is on the run's page in Taskyard:\n\n{caption}"),
        }
    }
}

pub(crate) fn link_to(ticket: &Ticket) -> Option<Url> {
    Url::parse(ticket.url.as_ref()?)
        .ok()
        .filter(|url| url.scheme().starts_with("http") && url.as_str().len() <= MAX_LINE_BYTES)
}

/// The title and the text of a pull request that undoes the one with that `title`.
pub fn describe_revert(title: &str, breakage: &Breakage) -> (String, String) {
    let Breakage { pull_request, branch, merge_commit, failed_checks, .. } = breakage;
    let cause = format!(
        "Taskyard merged <{}> as {merge_commit}, and CI then failed on {}. This undoes that merge. \
         Taskyard merges nothing more in this repository until a person lets it.",
        pull_request.url,
        quoted(branch)
    );
    let checks = section("Checks that did not fail before", failed_checks.iter().map(|name| quoted(name)));
    (
        format!("Revert \"{}\"", head(&one_line(title), MAX_TITLE_BYTES)),
        format!("{cause}\n\n{}", checks.unwrap_or_default()),
    )
}

impl Description<'_> {
    /// `subject` is the commit's, and so inert already.
    pub fn title(&self, subject: &str) -> String {
        let title = match self.ticket.source.as_deref() {
            Some("linear") => &markup::without_other_keys(subject, &self.ticket.id),
            _ => subject,
        };
        head(title, MAX_TITLE_BYTES).to_owned()
    }

    /// Each is rewritten by itself.
    pub fn parts(&self) -> [String; 3] {
        [
            self.verdict(),
            self.account() + &String::from_iter(self.figures.iter().map(Figure::shown)),
            self.details(),
        ]
    }

    fn proof(&self) -> Option<&Proof> {
        self.run.work.verification.as_ref()?.proof.as_deref()
    }

    fn verdict(&self) -> String {
        let id = &self.ticket.id;
        let is_its_issue = self.run.tracked.is_some() && self.ticket.source == Some(self.forge.to_string());
        let ticket = match link_to(self.ticket) {
            _ if is_its_issue => format!("Closes #{id}"),
            Some(url) => format!("Ticket {}: <{url}>", quoted(id)),
            None => format!("Ticket {}", quoted(id)),
        };
        let headline = self.proof().map(|proof| format!("**{}", proof.headline().replacen(':', ":**", 1)));
        let weakened = self
            .proof()
            .and_then(|it| section("⚠️ Weakened", it.weakened.lines().iter().map(|it| quoted(it))));
        paragraphs([headline, weakened, Some(ticket)])
    }

    fn account(&self) -> String {
        match self.template {
            Some(template) => {
                let tested = format!(
                    "Taskyard ran the checks. {}",
                    self.proof().map(Proof::headline).unwrap_or_default()
                );
                let note = "_The quoted passages and the ticks are the agent's own word, which Taskyard has not checked._";
                format!("{note}\n\n{}", template::fill(template, self.account, &tested))
            }
            None => format!(
                "### The agent's account\n\n_Its own word, which Taskyard has not checked._\n\n{}",
                markup::prose(self.account)
            ),
        }
    }

    fn details(&self) -> String {
        let (work, verification) = (&self.run.work, self.run.work.verification.as_ref());
        let lists = self
            .proof()
            .into_iter()
            .flat_map(|proof| proof.findings().into_iter().skip(proof.weakened.total.min(1)));
        let lists = lists.map(|(heading, lines)| section(&heading, lines.iter().map(|line| quoted(line))));
        let seen = format!(
            "## What Taskyard saw\n\nIt checked out {} afresh and ran the checks itself. The base is {}.",
            self.run.verified_commit().unwrap_or_default(),
            verification.map_or("", |it| &it.base),
        );
        let tests = verification
            .iter()
            .flat_map(|it| &it.changes.tests)
            .map(|file| format!("{}: {}", file.change, quoted(&file.path)));
        let criteria = work.review.iter().flat_map(|review| &review.criteria).map(criterion);
        let findings =
            work.review.as_ref().map(|review| block(&abridge(&review.findings, MAX_SECTION_BYTES)));

        let gates =
            self.run.admission.passed.iter().map(|(gate, by)| format!("The gate `{gate}`: {}", quoted(by)));
        let publishing = match work.clearance.as_ref().and_then(|cleared| cleared.approved_by.as_ref()) {
            Some(by) => format!("Publishing this commit: {}", quoted(by)),
            None => "Publishing this commit: nobody, since the settings allow it".to_owned(),
        };
        let spend = self.task.spend;
        let unconfirmed =
            (spend.unconfirmed.0 > 0).then(|| format!(", and up to {} unconfirmed", spend.unconfirmed));
        let sections = [
            section("Existing test files that this changes", tests),
            section("Checks", verification.iter().flat_map(|it| &it.checks).map(check)),
            section("Acceptance criteria", criteria),
            findings.map(|findings| format!("### Review\n\nThe reviewing agent approved it:\n\n{findings}")),
            section("Approvals", gates.chain([publishing])),
            Some(format!(
                "Cost: {}{}. For a signed receipt: `taskyard proof receipt {}`.",
                spend.spent,
                unconfirmed.unwrap_or_default(),
                self.task.id
            )),
        ];
        paragraphs([Some(seen)].into_iter().chain(lists).chain(sections))
    }
}

fn paragraphs(all: impl IntoIterator<Item = Option<String>>) -> String {
    Vec::from_iter(all.into_iter().flatten()).join("\n\n")
}

fn quoted(text: &str) -> String {
    span(&abridge(text, MAX_LINE_BYTES))
}

fn check(check: &Check) -> String {
    let word = |passed| if passed { "passed" } else { "failed" };
    format!(
        "{}: {} on the base, {} on the head",
        quoted(&check.command),
        check.passed_on_base.map_or("not run", word),
        word(check.passed)
    )
}

fn criterion(verdict: &CriterionVerdict) -> String {
    format!("{}: {}", if verdict.met { "Met" } else { "Not met" }, quoted(&verdict.criterion))
}

/// `None` without items.
fn section(heading: &str, items: impl Iterator<Item = String>) -> Option<String> {
    let (mut text, mut left_out) = (String::new(), 0);
    for item in items {
        match text.len() < MAX_SECTION_BYTES {
            true => text.extend(["\n- ", &item]),
            false => left_out += 1,
        }
    }
    let rest =
        if left_out > 0 { format!("\n- and {left_out} more, which the run shows") } else { String::new() };
    (!text.is_empty()).then(|| format!("### {heading}\n{text}{rest}"))
}
