use chrono::NaiveDate;
use domain::Timestamp as DateTime;
use domain::ids::{CallId, TaskId};
use domain::ledger::{CallState, ModelCall, Usage};
use domain::money::Microcents;
use domain::names::Name;
use serde::Serialize;
use store::SpendRow;
use utoipa::ToSchema;

/// One request to a model.
#[derive(Serialize, ToSchema)]
pub struct CallView {
    id: CallId,
    task_id: TaskId,
    attempt: u32,
    agent: Option<Name>,
    provider: Name,
    /// The model that was asked, and whose price counts.
    model: String,
    /// The name that the reply gave, such as a dated version.
    reported_model: Option<String>,
    state: CallState,
    usage: Option<Usage>,
    /// It counts against the limits while the call is `held` or `unconfirmed`.
    worst_case_microcents: Microcents,
    cost_microcents: Microcents,
    created_at: DateTime,
}

impl CallView {
    pub fn new(call: &ModelCall) -> Self {
        Self {
            id: call.id,
            task_id: call.task_id,
            attempt: call.attempt,
            agent: call.agent.clone(),
            provider: call.provider.clone(),
            model: call.model.clone(),
            reported_model: call.reported_model.clone(),
            state: call.state,
            usage: call.usage,
            worst_case_microcents: call.ask,
            cost_microcents: call.cost,
            created_at: call.created_at,
        }
    }
}

/// The fields up to `title` are null unless `group_by` asks for them.
#[derive(Serialize, ToSchema)]
pub struct SpendView {
    day: Option<NaiveDate>,
    agent: Option<Name>,
    provider: Option<Name>,
    model: Option<String>,
    task_id: Option<TaskId>,
    title: Option<String>,
    /// Settled and unconfirmed ones.
    calls: u64,
    /// The cache included.
    input_tokens: u64,
    cached_input_tokens: u64,
    output_tokens: u64,
    spent_microcents: Microcents,
    unconfirmed_microcents: Microcents,
}

impl SpendView {
    pub fn new(row: &SpendRow) -> Self {
        Self {
            day: row.day,
            agent: row.agent.clone(),
            provider: row.provider.clone(),
            model: row.model.clone(),
            task_id: row.task_id,
            title: row.title.clone(),
            calls: row.calls,
            input_tokens: row.input_tokens,
            cached_input_tokens: row.cached_input_tokens,
            output_tokens: row.output_tokens,
            spent_microcents: row.spent,
            unconfirmed_microcents: row.unconfirmed,
        }
    }
}
