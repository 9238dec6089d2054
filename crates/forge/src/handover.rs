//! What a forge says of a pull request that its author hands over.

use std::collections::BTreeSet;

use domain::model::run::Ticket;
use domain::model::run::handover::{HandedOver, Only, OwnPull, ticket_of};
use domain::model::run::pull::PullState;
use domain::model::run::source::{Remark, Source};
use serde_json::Value;

use crate::json::Fields;
use crate::pulls::{request_of, state_of};
use crate::tracker::is_ours;
use crate::{Error, Forge, Issue, edits, replies};

/// How it was handed over.
#[derive(Default)]
pub struct Asked<'a> {
    pub only: Option<Only>,
    pub label: Option<String>,
    /// Whose mentions call for no reply.
    pub source: Option<&'a Source>,
    /// The repository's, if it names one.
    pub default_branch: Option<String>,
}

pub struct Handing {
    pub ticket: Ticket,
    pub author: String,
    pub own: OwnPull,
}

impl Forge<'_> {
    /// The inner error is why it cannot be handed over.
    pub async fn handing(&self, number: u64, asked: Asked<'_>) -> Result<Result<Handing, String>, Error> {
        let pull = self.get_pull(number).await?;
        let Issue { ticket, author, .. } = Issue::of(self.kind, &pull)?;
        let (branch, base) = (
            pull.required(&["/head/ref", "/source_branch"])?,
            pull.required(&["/base/ref", "/target_branch"])?,
        );
        if state_of(&pull) != PullState::Open {
            return Ok(Err("the pull request is not open".to_owned()));
        } else if ticket.body.as_deref().is_some_and(edits::is_ours) {
            return Ok(Err("the pull request is a run's; retry that run".to_owned()));
        } else if !self.may_steer(&author).await? {
            return Ok(Err(format!("its author, {author}, lacks triage rights on the repository")));
        }
        let forges_default = self.default_branch().await?;
        let default = asked.default_branch.as_ref().unwrap_or(&forges_default);
        let read_only = match () {
            () if is_from_a_fork(&pull) => Some("its branch is in a fork"),
            () if branch == *default || branch == forges_default => Some("its branch is the default branch"),
            () => None,
        };
        let Ok(other_base) = (base != *default).then(|| base.parse()).transpose() else {
            return Ok(Err(format!("its base, {base}, has a name that cannot be fetched")));
        };
        let only = read_only.map(|_| Only::Proof).or(asked.only);
        let head = match read_only {
            Some(_) => format!("refs/{}/{number}/head", self.host.words().pull_refs),
            None => format!("refs/heads/{branch}"),
        };
        let remarks = self.host.reviews(&self.api, number).await?.remarks;
        // Anyone can write our mark. A GitHub App has no rights of its own, and no person has such a login.
        let remarks = self.of_those_with_rights(remarks, |remark| remark.author.ends_with("[bot]")).await?;
        let settled = match only {
            None | Some(Only::Review) => {
                settled(&remarks, &author, |text| asked.source.is_some_and(|it| it.is_mentioned_in(text)))
            }
            Some(Only::Ci | Only::Proof) => remarks.into_iter().map(|remark| remark.id).collect(),
        };
        let own = OwnPull {
            request: request_of(&pull)?,
            settled,
            base,
            other_base,
            branch: read_only.is_none().then_some(branch),
            terms: HandedOver { only, label: asked.label, head, read_only: read_only.map(str::to_owned) },
        };
        Ok(Ok(Handing { ticket: Ticket { id: ticket_of(number), ..ticket }, author, own }))
    }
}

/// One whose fork has been deleted names none.
fn is_from_a_fork(pull: &Value) -> bool {
    let head = pull.text(&["/head/repo/id", "/source_project_id"]);
    head.is_none() || head != pull.text(&["/base/repo/id", "/target_project_id"])
}

/// Those that the author or we have dealt with. To mention us in a thread is not to deal with it.
fn settled(remarks: &[Remark], author: &str, mentions_us: impl Fn(&str) -> bool) -> BTreeSet<String> {
    let (mut settled, mut closed_threads) = (BTreeSet::new(), BTreeSet::new());
    for remark in remarks.iter().rev() {
        let (is_authors, is_ours) = (remark.author.eq_ignore_ascii_case(author), is_ours(&remark.body));
        settled.extend(replies::answered_by(&remark.body).map(str::to_owned));
        if remark.is_resolved || is_ours || is_authors && !mentions_us(&remark.body) {
            closed_threads.extend(remark.thread.as_ref());
        }
        if is_authors && mentions_us(&remark.body)
            || remark.thread.as_ref().map_or(is_authors, |it| closed_threads.contains(it))
        {
            settled.insert(remark.id.clone());
        }
    }
    settled
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_is_open_until_its_last_word_is_the_authors_or_ours() {
        let ours = "Done.\n\n<!-- Taskyard reply 00000000-0000-0000-0000-000000000000 to 7 -->";
        let said = [
            ("reviewer", "a", "Why?"),
            ("author", "a", "Because."),
            ("reviewer", "a", "No."),
            ("reviewer", "b", "Rename it."),
            ("author", "b", "@taskyard"),
            ("reviewer", "", "Add a test."),
            ("author", "", "Soon."),
            ("reviewer", "", "And docs."),
            ("bot", "", ours),
        ];
        let remarks = Vec::from_iter(said.iter().enumerate().map(|(id, (author, thread, body))| Remark {
            id: id.to_string(),
            author: (*author).to_owned(),
            body: (*body).to_owned(),
            thread: Some((*thread).to_owned()).filter(|it| !it.is_empty()),
            is_resolved: false,
        }));
        assert_eq!(
            Vec::from_iter(settled(&remarks, "author", |text| text == "@taskyard")),
            ["0", "1", "4", "6", "7"]
        );
    }
}
