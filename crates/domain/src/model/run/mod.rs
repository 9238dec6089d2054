//! A loop run takes a ticket through triage, plan, develop, verify, review, publish and merge.

pub mod account;
pub mod areas;
pub mod commits;
pub mod conversation;
pub mod course;
pub mod environment;
pub mod handover;
pub mod landing;
pub mod plan;
pub mod proof;
pub mod pull;
pub mod repo;
pub mod source;
pub mod spec;
pub mod ssh;
pub mod tracking;
pub mod triage;
pub mod verification;
pub mod verify;

use crate::model::run::account::Account;
use crate::model::run::conversation::Answering;
use crate::model::run::handover::{HandedOver, Only, OwnPull};
use crate::model::tenant::settings::ModelRef;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::base::ids::TaskId;
use crate::base::money::Usd;
use crate::base::names::{ImageId, Name, ObjectId, RepoName};
use crate::base::refusal::Refusal;
use crate::model::run::plan::Share;
use crate::model::run::pull::Pull;
use crate::model::run::spec::SpecLevel;
use crate::model::run::tracking::Tracked;
use crate::model::run::triage::Handling;
use crate::model::run::verification::{Review, Verification};
use crate::model::task::approval::Risk;

#[derive(Debug, Clone, PartialEq, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRun {
    pub repo: RepoName,
    pub ticket: Ticket,
    /// By default from the ticket's labels, like the next three, or else `low`. `high` waits at the gate `spec`.
    pub risk: Option<Risk>,
    pub spec_level: Option<SpecLevel>,
    /// Added to the tenant's: `spec`, `before-dev`, `plan`, `before-pr`, `before-merge`.
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub human_gates: Vec<String>,
    /// The agent that develops. By default, `developer`.
    pub agent_profile: Option<Name>,
    /// By default, those of the spec.
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub acceptance_criteria: Vec<String>,
    /// Who develops: `internal`, or one that the operator has defined. By default the tenant's.
    pub executor: Option<String>,
    pub budget_usd: Option<Usd>,
    /// That the agents are shown with the ticket.
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub images: Vec<ImageId>,
    /// Nobody can answer questions, so the agents go on with their assumptions.
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub unattended: bool,
    #[serde(skip)]
    pub pull: Option<Box<OwnPull>>,
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    #[schema(value_type = Object)]
    pub metadata: Map<String, Value>,
}

impl NewRun {
    pub fn of(repo: RepoName, ticket: Ticket, handling: Handling) -> Self {
        let Handling { risk, spec_level, agent_profile, human_gates } = handling;
        let (acceptance_criteria, executor, budget_usd, images, unattended, pull, metadata) =
            Default::default();
        Self {
            repo,
            ticket,
            risk,
            spec_level,
            human_gates,
            agent_profile,
            acceptance_criteria,
            executor,
            budget_usd,
            images,
            unattended,
            pull,
            metadata,
        }
    }

    /// What the request says, and else what the ticket's labels say.
    pub fn handling(&self) -> Result<Handling, Refusal> {
        let Self { risk, spec_level, agent_profile, human_gates, .. } = self.clone();
        Ok(Handling { risk, spec_level, agent_profile, human_gates }
            .or(Handling::of_labels(&self.ticket.labels)?))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Ticket {
    /// If it is the kind of the repository's forge, the ticket is that repository's issue, and gets a status comment.
    pub source: Option<String>,
    pub id: String,
    pub title: String,
    pub body: Option<String>,
    pub url: Option<String>,
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub comments: Vec<String>,
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub labels: Vec<String>,
    /// The addresses of its images, besides those that its texts show.
    #[serde(
        default,
        deserialize_with = "crate::base::input::or_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub attachments: Vec<String>,
}

impl Ticket {
    /// Its body, and then its comments.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.body.iter().chain(&self.comments).map(String::as_str)
    }

    /// Labels aside.
    pub(crate) fn reads_like(&self, other: &Ticket) -> bool {
        self.title == other.title && self.texts().eq(other.texts())
    }
}

/// In the order in which a run meets them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[derive(strum::Display, strum::EnumString)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Gate {
    Spec,
    BeforeDev,
    Plan,
    /// Raised by a conflict between subtasks. It cannot be asked for.
    Conflict,
    BeforePr,
    BeforeMerge,
}

impl Gate {
    pub(crate) fn parse_all(names: &[String]) -> Result<BTreeSet<Gate>, Refusal> {
        let parse = |name: &String| {
            let gate = name.parse().ok().filter(|gate| *gate != Gate::Conflict);
            gate.ok_or_else(|| Refusal::UnsupportedGate(name.clone()))
        };
        names.iter().map(parse).collect()
    }

    /// Whether it is passed on the ticket's text, so that an edit voids it.
    pub(crate) fn guards_the_ticket(self) -> bool {
        self <= Gate::BeforeDev
    }
}

/// The part of a `loop_run` task's header that other tasks lack.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub repo: RepoName,
    pub ticket_id: String,
    pub branch: String,
    pub developer: Name,
    /// `None` is our own loop.
    pub executor: Option<Name>,
    /// Whether a goal started it, and so evolve's stop and its protected files apply.
    pub is_evolving: bool,
    /// Whether whoever started it has said that nobody can answer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unattended: bool,
    /// Set if it is a backtest's. It then stops at no gate, publishes nothing and leaves nothing behind.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trial: Option<Trial>,
    /// Set if its pull request is a person's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub handed_over: Option<HandedOver>,
    pub status: RunStatus,
    /// As last posted, so that a repeat does not take back an allowance that a person has added since.
    pub asked_budget: Option<Usd>,
    /// Set if the ticket lives in a system that we follow or write to.
    pub tracked: Option<Tracked>,
    pub admission: Admission,
    pub work: Work,
    pub pull: Option<Pull>,
    #[serde(default)]
    pub course: course::Course,
}

/// What a backtest's run has in place of its tenant's settings.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// For all its agents.
    pub model: Option<ModelRef>,
    /// Of an instance of SWE-bench.
    pub image: Option<String>,
}

impl Run {
    /// Whether that is among what it is to do for its pull request.
    pub fn sees_to(&self, part: Only) -> bool {
        self.only().is_none_or(|only| only == part)
    }

    pub fn only(&self) -> Option<Only> {
        self.handed_over.as_ref()?.only
    }

    /// The commit that has passed its checks.
    pub fn verified_commit(&self) -> Option<&str> {
        self.verified_id().map(ObjectId::as_str)
    }

    pub fn verified_id(&self) -> Option<&ObjectId> {
        self.work.verification.as_ref().filter(|verification| verification.passed)?.commit.as_ref()
    }
}

/// What must be settled before agents work on a ticket.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Admission {
    pub risk: Risk,
    pub spec_level: SpecLevel,
    /// Whether the request gave the acceptance criteria, rather than the spec.
    pub has_own_criteria: bool,
    /// The dangerous areas that the ticket or the plan touches.
    pub areas: BTreeSet<Name>,
    pub gates: BTreeSet<Gate>,
    /// Who passed each gate, for the ticket's present text and risk.
    pub passed: BTreeMap<Gate, String>,
    /// The completed stages that triaged the ticket and read its `full` spec.
    pub triage: Option<TaskId>,
    pub spec_files: Option<TaskId>,
    /// Whether the spec is the one that the triage agent drafted.
    pub uses_draft: bool,
    /// Whether planning has been filed.
    pub is_admitted: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    /// Times that the work has gone back to the developer.
    pub rework_rounds: u32,
    /// The checks that the developer has been told fail on the base too.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub red_on_base: BTreeSet<String>,
    /// After a retry: what made the base fail may have been mended, so that is not taken from memory.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub doubts_base: bool,
    /// Whether the ticket was edited after the latest stage that acts on it read it.
    pub ticket_changed: bool,
    /// Why the work is to go back to the developer, once nothing is in the way.
    pub feedback: Option<String>,
    /// The completed stages whose results later stages are given.
    pub plan: Option<TaskId>,
    pub development: Option<TaskId>,
    pub verified_by: Option<TaskId>,
    /// Whether the plan has yet to pass its gate.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_plan_open: bool,
    /// While the developer reads comments on a pull request that needs no repair.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answering: Option<Answering>,
    pub account: Account,
    /// Whether a weakened commit has gone back to the developer, which it does once.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub was_warned: bool,
    /// Likewise one that holds credentials.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub was_shown_credentials: bool,
    /// One for each of the plan's subtasks.
    pub shares: Vec<Share>,
    /// The commit that holds the subtasks merged so far.
    pub integrated: Option<ObjectId>,
    /// Of the next commit. None means the base.
    pub parents: Vec<ObjectId>,
    pub verification: Option<Verification>,
    pub review: Option<Review>,
    /// The findings of the latest review, if it refused. They outlast its commit, for the next reviewer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused_for: Option<String>,
    /// Whether that review lets the verified commit go on.
    pub is_accepted: bool,
    /// The permission for the push or the merge that is filed.
    pub clearance: Option<Clearance>,
    /// Where the branch stands at the origin, as far as we know.
    pub pushed: Option<String>,
    /// The commits whose push has had leave since then, and may have landed unrecorded.
    pub perhaps_pushed: BTreeSet<String>,
    /// The verified commit, once the pull request describes it.
    #[serde(rename = "proven")]
    pub described: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Clearance {
    /// The repository's `url` and its forge's address, which must still be these.
    pub url: String,
    pub api_url: Option<String>,
    /// Unless the settings allow it unasked.
    pub approved_by: Option<String>,
}

/// The columns of a project board.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[derive(strum::Display, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RunStatus {
    Inbox,
    /// The triage agent is at work, or the spec's files are being read.
    Triage,
    NeedsSpec,
    /// At the gate `spec`.
    SpecReview,
    /// Queued, or at the `before-dev` gate.
    ReadyForDev,
    /// Planning.
    ClaimedByAgent,
    /// Developing, verifying, reviewing and publishing.
    InProgress,
    /// At the gate `plan` or `before-pr`, at a conflict, or waiting for approval to publish.
    HumanReview,
    /// Published, and waiting for CI.
    PrOpen,
    CiReviewRepair,
    /// At the `before-merge` gate, being merged, or left for a person to merge.
    ReadyToMerge,
    /// Merged; or pushed, if the repository has no forge.
    Done,
    /// Stopped with an error.
    Blocked,
    /// Cancelled, rejected, or found to need no change.
    WontDo,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Triage,
    /// Reads a `full` spec from the repository.
    Spec,
    Plan,
    /// A part of the plan, or the resolving of its conflict, in a worktree of its own.
    Subtask,
    /// Merges a subtask with those before it.
    Integrate,
    Develop,
    Verify,
    Review,
    Publish,
    /// Brings the workspace up to the pull request's branch.
    Sync,
    Merge,
}
