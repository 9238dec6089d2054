//! An instance of SWE-bench, and the environment that its image makes of a repository.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::input::{abridge, check_text, head};
use crate::base::limits::{MAX_COMMENT_BYTES, MAX_NAME_BYTES, MAX_TITLE_BYTES};
use crate::base::names::{GitRef, RepoName};
use crate::base::refusal::Refusal;
use crate::model::evolve::backtest::{PastTicket, TicketFrom};
use crate::model::evolve::bank::Case;
use crate::model::run::environment::Variables;
use crate::model::run::repo::Repo;
use crate::model::run::triage::Handling;
use crate::model::run::verify::VerifyEntry;

/// The image has the project installed from /testbed, whose git folder may hold later commits. What was built there
/// is taken over, and links to the checkout take the place of all that it holds.
const TAKE_OVER: &str = "[ ! -e /testbed/.git ] || { \
    (cd /testbed && git -c safe.directory=/testbed ls-files -z --others | tar --null -T - -cf -) | tar -xf - && \
    rm -rf /testbed/* /testbed/.[!.]* && ln -s \"$PWD\"/* /testbed/; }";
/// To name the instance's own tests would tell where its answer lies.
const NO_CHECK: &str = "true";

/// The fields that a contestant may know of. Its patch, its tests and its hints have no place here.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Instance {
    pub instance_id: String,
    /// It must be registered under this name.
    pub repo: RepoName,
    pub base_commit: GitRef,
    pub problem_statement: String,
    /// By default the one that SWE-bench publishes for it on Docker Hub.
    pub image: Option<String>,
}

impl Instance {
    pub(crate) fn check(&self) -> Result<(), Refusal> {
        check_text("instances.instance_id", &self.instance_id, MAX_NAME_BYTES)?;
        self.image.iter().try_for_each(|image| check_text("instances.image", image, MAX_TITLE_BYTES))?;
        self.ticket()
            .case
            .check()
            .map_err(|fault| Refusal::invalid("instances", format!("{}: {fault}", self.instance_id)))
    }

    pub fn image(&self) -> String {
        let published = || {
            format!("swebench/sweb.eval.x86_64.{}:latest", self.instance_id)
                .to_lowercase()
                .replace("__", "_1776_")
        };
        self.image.clone().unwrap_or_else(published)
    }

    pub(crate) fn ticket(&self) -> PastTicket {
        let case = Case {
            agent: Handling::default().developer(),
            brief: abridge(self.problem_statement.trim(), MAX_COMMENT_BYTES / 2),
            repo: self.repo.clone(),
            commit: self.base_commit.clone(),
            check: vec![NO_CHECK.to_owned()],
            real_change: None,
            protected_paths: None,
            held_out: false,
            from_task: None,
        };
        let title = head(case.brief.lines().next().unwrap_or_default().trim(), MAX_TITLE_BYTES).to_owned();
        PastTicket {
            id: self.instance_id.clone(),
            title,
            ticket_from: TicketFrom::SweBench,
            case,
            image: Some(self.image()),
        }
    }
}

/// Of the registered entry, only the way to its commits counts.
pub(crate) fn in_image(repo: &Repo, image: &str) -> Repo {
    let path = ("PATH".to_owned(), "/opt/miniconda3/envs/testbed/bin:$PATH".to_owned());
    Repo {
        image: Some(image.to_owned()),
        devcontainer: None,
        setup: vec![TAKE_OVER.to_owned()],
        verify: vec![VerifyEntry::Always(NO_CHECK.to_owned())],
        env: Variables([path].into()),
        allowed_domains: Vec::new(),
        services: Default::default(),
        ..repo.clone()
    }
}
