//! A backtest: contestants work on tickets whose real changes are known, and those changes' tests judge them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::limits::{MAX_CASES, MAX_CONTESTANTS, MAX_INSTANCES};
use crate::base::money::{Microcents, Usd};
use crate::base::names::{Name, RepoName};
use crate::base::refusal::Refusal;
use crate::model::evolve::bank::Case;
use crate::model::evolve::swe_bench::Instance;
use crate::model::tenant::settings::ModelRef;

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewBacktest {
    pub repo: Option<RepoName>,
    /// How many of its latest changes that came with tests are tried as cases.
    #[schema(minimum = 1, maximum = 50)]
    pub last: Option<usize>,
    /// Of SWE-bench, in place of `repo` and `last`.
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub instances: Vec<Instance>,
    /// Each is a contestant that plans, develops and reviews. With no contestant at all, the agents run as they are.
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub models: Vec<ModelRef>,
    /// Each is a contestant that develops.
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub executors: Vec<Name>,
    /// For all its runs together. Each also keeps to the tenant's `per_task_limit`.
    pub budget_usd: Usd,
}

impl NewBacktest {
    pub fn check(&self) -> Result<(), Refusal> {
        let (contestants, is_of_history) = (self.contestants(), self.instances.is_empty());
        let is_repeated = |(place, one): (usize, &Contestant)| contestants[..place].contains(one);
        let ids = std::collections::BTreeSet::from_iter(
            self.instances.iter().map(|instance| &instance.instance_id),
        );
        let faults = [
            ("repo", is_of_history && self.repo.is_none(), "is needed, or else `instances`".to_owned()),
            (
                "instances",
                !is_of_history && (self.repo.is_some() || self.last.is_some()),
                "take the place of `repo` and `last`".to_owned(),
            ),
            (
                "last",
                is_of_history && !self.last.is_some_and(|last| (1..=MAX_CASES).contains(&last)),
                format!("must be from 1 to {MAX_CASES}"),
            ),
            ("instances", self.instances.len() > MAX_INSTANCES, format!("may have {MAX_INSTANCES} entries")),
            ("instances", ids.len() < self.instances.len(), "two have the same `instance_id`".to_owned()),
            (
                "models",
                contestants.len() > MAX_CONTESTANTS,
                format!("with `executors`, may have {MAX_CONTESTANTS} entries"),
            ),
            (
                "models",
                contestants.iter().take(MAX_CONTESTANTS).enumerate().any(is_repeated),
                "a contestant is named twice".to_owned(),
            ),
        ];
        match faults.into_iter().find(|(_, applies, _)| *applies) {
            Some((field, _, problem)) => Err(Refusal::invalid(field, problem)),
            None => self.instances.iter().try_for_each(Instance::check),
        }
    }

    pub fn contestants(&self) -> Vec<Contestant> {
        let models =
            self.models.iter().map(|model| Contestant { model: Some(model.clone()), executor: None });
        let executors =
            self.executors.iter().map(|name| Contestant { model: None, executor: Some(name.clone()) });
        let all = Vec::from_iter(models.chain(executors));
        if all.is_empty() { vec![Contestant::default()] } else { all }
    }

    pub fn quote(&self, per_run: Microcents) -> Quote {
        let runs = self.last.unwrap_or(self.instances.len()) * self.contestants().len();
        let budget = self.budget_usd.microcents();
        let per_run = per_run.min(budget);
        let most = Microcents(per_run.0.saturating_mul(runs as i64)).min(budget);
        Quote { runs, per_run_microcents: per_run, most_microcents: most }
    }
}

/// What a backtest can cost at most.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Quote {
    /// If no case is dropped.
    pub runs: usize,
    pub per_run_microcents: Microcents,
    pub most_microcents: Microcents,
}

/// What is null is as the tenant's agents have it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Contestant {
    pub model: Option<ModelRef>,
    pub executor: Option<Name>,
}

impl Contestant {
    pub fn name(&self) -> String {
        let model = self.model.as_ref().map(ToString::to_string);
        self.executor.as_ref().map(ToString::to_string).or(model).unwrap_or_else(|| "default".to_owned())
    }
}

/// The part of a backtest's header that other tasks lack. It is rewritten with each model call, so all that is large is in its children.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Backtest {
    pub contestants: Vec<Contestant>,
    pub per_run: Microcents,
}

/// A case, and where it came from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PastTicket {
    /// The start of its real commit's id, or its `instance_id`.
    pub id: String,
    pub title: String,
    pub ticket_from: TicketFrom,
    pub case: Case,
    /// Of an instance of SWE-bench.
    pub image: Option<String>,
}

/// A change's own message can give its answer away.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TicketFrom {
    Issue,
    Message,
    SweBench,
}

/// The `output` of a search.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Found {
    /// Oldest first, since a later commit can use an earlier one's environment.
    pub tickets: Vec<PastTicket>,
    /// The changes between them that lack tests, or code.
    pub passed_over: usize,
}

/// The `output` of a case's first check, unless the case is kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Dropped {
    /// Its commit cannot be checked out or set up in the repository's present environment.
    CannotRun,
    /// The checks fail on the real change.
    FailsAfter,
    /// Its tests pass without its code.
    PassesBefore,
}
