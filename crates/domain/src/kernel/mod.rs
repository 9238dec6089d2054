//! The rules that hold for every task. They name no feature, and reach one only through `Hooks`.

pub mod accounts;
pub mod approvals;
pub mod attention;
pub mod budget;
pub mod calls;
pub mod comments;
pub mod configuration;
pub mod deadlines;
pub mod deliveries;
pub mod editing;
pub mod filing;
pub mod keys;
pub mod ledger;
pub mod lifecycle;
pub mod quotas;
pub mod removal;
pub mod retries;
pub mod schedules;
pub mod standing;
pub mod steering;
pub mod stopping;
pub mod tenants;
pub mod transcripts;
pub mod warnings;
