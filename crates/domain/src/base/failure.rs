//! Why work failed.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::input::excerpt;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub code: FailureCode,
    pub message: String,
    /// Whether running the same work again, unchanged, may succeed.
    pub retryable: bool,
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    ToSchema,
    strum::IntoStaticStr
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FailureCode {
    Validation,
    ProviderAuth,
    ProviderQuota,
    ProviderRateLimit,
    ProviderUnavailable,
    ContextOverflow,
    ContentFilter,
    OutputLimit,
    ToolDenied,
    /// An outside agent crashed, or exited with an error.
    ToolFailed,
    BudgetExceeded,
    TurnLimit,
    NoProgress,
    RunTimeout,
    DependencyFailed,
    SandboxError,
    RepositoryError,
    /// A forge or a ticket system refused a request, or could not be reached.
    ForgeError,
    VerificationFailed,
    Rejected,
    /// The agent found that the ticket calls for no change.
    NoChange,
    /// The agent said that it could not do the work.
    GaveUp,
    Internal,
}

impl Failure {
    pub fn new(code: FailureCode, message: impl ToString) -> Self {
        use FailureCode::*;
        let retryable =
            matches!(code, ProviderRateLimit | ProviderUnavailable | RepositoryError | ForgeError | Internal);
        Self { code, message: excerpt(&message.to_string()), retryable }
    }
}

impl FailureCode {
    /// Whether another harness might have avoided it.
    pub fn is_avoidable(self) -> bool {
        use FailureCode::*;
        self.is_the_agents() || matches!(self, ContextOverflow | ContentFilter | RunTimeout | Validation)
    }

    /// Whether it says something of the agent, and not of its circumstances.
    pub(crate) fn is_the_agents(self) -> bool {
        use FailureCode::*;
        matches!(self, GaveUp | TurnLimit | NoProgress | OutputLimit | VerificationFailed)
    }
}
