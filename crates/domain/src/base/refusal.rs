use crate::base::access::Actor;
use crate::base::names::RepoName;
use crate::base::status::ApprovalStatus;

/// Why a command changed nothing. The text is for the caller and names the remedy.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("no such {0}")]
    NotFound(&'static str),
    #[error("`{field}`: {problem}")]
    Invalid { field: String, problem: String },
    #[error("{0}")]
    WrongState(String),
    #[error("this approval is already {status}, by {}", by.name)]
    AlreadyDecided { status: ApprovalStatus, by: Actor },
    #[error("{0} already exists")]
    AlreadyExists(String),
    #[error("it has been made or changed since you read it; read it again and repeat the edit")]
    Outdated,
    #[error("{0}")]
    Forbidden(String),
    #[error(
        "the tenant has {0} tasks that have not ended, its `max_queued_tasks`; let some end, or cancel them"
    )]
    TooManyTasks(u32),
    #[error("{0} is past the server's `retention`, and has been removed")]
    Expired(&'static str),
    #[error("loop runs are off; an admin can set `loop_engineering.enabled` to true")]
    LoopDisabled,
    #[error("`repo`: {0} is not in `loop_engineering.allowed_repos`; an admin can add it")]
    RepoNotAllowed(RepoName),
    #[error("`executor`: {0}")]
    UnsupportedExecutor(String),
    #[error("`human_gates`: {0:?} is not available; use `spec`, `before-dev`, `before-pr` or `before-merge`")]
    UnsupportedGate(String),
}

impl Refusal {
    pub fn invalid(field: &str, problem: impl ToString) -> Self {
        let field = if field.is_empty() { "body" } else { field };
        Self::Invalid { field: field.to_owned(), problem: problem.to_string() }
    }

    /// The first part of the name of the field that is invalid.
    pub fn field(&self) -> Option<&str> {
        if let Self::Invalid { field, .. } = self { field.split('.').next() } else { None }
    }

    /// For a name that the caller gave and that is not among `known`.
    pub fn unknown<'a>(
        field: &str,
        what: &str,
        given: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        Self::invalid(
            field,
            format!("no {what} is named `{given}`; {}", crate::base::input::suggestion(given, known)),
        )
    }
}
