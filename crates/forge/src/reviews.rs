//! What people have said on a pull request.

use std::collections::BTreeMap;

use domain::pull::{Pull, PullFacts};
use domain::repo::ForgeKind::{Gitea, Github, Gitlab};
use domain::source::Remark;
use serde_json::Value;

use crate::json::Fields;
use crate::{Error, Forge};

impl Forge<'_> {
    /// Adds the remarks that `known` has not heard, and whether a review stands against the merge.
    pub(crate) async fn read_reviews(&self, known: &Pull, facts: &mut PullFacts) -> Result<(), Error> {
        let number = known.request.number;
        if self.kind == Gitlab {
            let notes = self.notes(self.pull_url(number, &["notes"])).await?;
            let unheard = notes
                .iter()
                .filter_map(|note| remark("note", note))
                .filter(|it| !known.heard.contains(&it.id));
            facts.remarks = self.of_trusted(unheard.collect()).await?;
            return Ok(());
        }

        let comments = self.list(self.url(&["issues", &number.to_string(), "comments"]), "").await?;
        let mut remarks: Vec<Remark> =
            comments.iter().filter_map(|comment| remark("comment", comment)).collect();
        let (mut inline, mut verdicts) = (Vec::new(), BTreeMap::new());
        for review in self.list(self.pull_url(number, &["reviews"]), "").await? {
            match review["state"].as_str().filter(|_| review["dismissed"] != true) {
                Some("PENDING") => continue,
                Some("CHANGES_REQUESTED" | "REQUEST_CHANGES") => _ = verdicts.insert(review.author(), true),
                Some("APPROVED" | "DISMISSED") | None => _ = verdicts.insert(review.author(), false),
                Some(_) => {}
            }
            // The words that go with an approval ask for nothing.
            remarks.extend(remark("review", &review).filter(|_| review["state"] != "APPROVED"));
            if self.kind == Gitea && review["comments_count"] != 0 {
                let url = self.pull_url(number, &["reviews", &review.required(&["/id"])?, "comments"]);
                inline.extend(self.list(url, "").await?);
            }
        }
        if self.kind == Github {
            inline = self.list(self.pull_url(number, &["comments"]), "").await?;
        }
        remarks.extend(inline.iter().filter_map(|comment| remark("inline", comment)));
        remarks.retain(|remark| !known.heard.contains(&remark.id));
        facts.remarks = self.of_trusted(remarks).await?;
        for (reviewer, _) in verdicts.iter().filter(|(_, objects)| **objects) {
            facts.changes_requested |= self.may_steer(reviewer).await?;
        }
        Ok(())
    }
}

/// `list` tells ids apart, since each list counts by itself.
fn remark(list: &str, said: &Value) -> Option<Remark> {
    let body = said.text(&["/body"]).filter(|body| !body.trim().is_empty())?;
    let line = said.text(&["/line", "/position/new_line", "/position"]).map(|line| format!(", line {line}"));
    let place = said
        .text(&["/path", "/position/new_path"])
        .map(|path| format!("On {path}{}:\n", line.unwrap_or_default()));
    Some(Remark {
        id: format!("{list}-{}", said.text(&["/id"])?),
        author: said.author(),
        body: place.unwrap_or_default() + &body,
    })
}
