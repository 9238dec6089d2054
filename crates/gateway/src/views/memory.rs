use domain::model::agent::memory::NoteName;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What came of undoing a consolidation.
#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct Undone {
    pub restored: Vec<NoteName>,
    /// Those that have been restored, changed or deleted from the archive since.
    pub left: Vec<NoteName>,
}
