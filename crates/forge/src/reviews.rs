//! What people have said on a pull request.

use crate::tracker::show_assets;
use std::collections::BTreeSet;

use domain::model::run::pull::{Pull, PullFacts};
use domain::model::run::source::Remark;
use serde_json::Value;

use crate::json::Fields;
use crate::{Error, Forge};

/// Whoever wrote them.
#[derive(Default)]
pub struct Reviews {
    pub remarks: Vec<Remark>,
    /// Those whose latest review asks for changes.
    pub objectors: BTreeSet<String>,
}

impl Forge<'_> {
    /// Adds the remarks that `known` has not heard, and whether a review stands against the merge.
    pub(crate) async fn read_reviews(&self, known: &Pull, facts: &mut PullFacts) -> Result<(), Error> {
        let Reviews { mut remarks, objectors } = self.host.reviews(&self.api, known.request.number).await?;
        remarks.retain(|remark| !known.heard.contains(&remark.id));
        facts.remarks = self.of_trusted(remarks).await?;
        for reviewer in &objectors {
            facts.changes_requested |= self.may_steer(reviewer).await?;
        }
        Ok(())
    }
}

/// `list` tells ids apart, since each list counts by itself.
pub fn remark(list: &str, said: &Value) -> Option<Remark> {
    let mut body = said.text(&["/body"]).unwrap_or_default();
    show_assets(said, &mut body);
    if body.trim().is_empty() {
        return None;
    }
    let line = said
        .text(&["/line", "/position/new_line", "/position"])
        .filter(|line| line != "0")
        .map(|line| format!(", line {line}"));
    let place = said
        .text(&["/path", "/position/new_path"])
        .map(|path| format!("On {path}{}:\n", line.unwrap_or_default()));
    Some(Remark {
        id: format!("{list}-{}", said.text(&["/id"])?),
        author: said.author(),
        body: place.unwrap_or_default() + &body,
        thread: None,
        is_resolved: said["resolved"] == true || said["resolver"].is_object(),
    })
}

/// A remark's id, as its forge has it.
pub fn number_of(remark: &Remark) -> &str {
    remark.id.rsplit('-').next().unwrap_or_default()
}
