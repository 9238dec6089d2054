//! The JSON in a database, held against this build's types and its SQL.

use std::collections::BTreeSet;

use domain::base::access::Actor;
use domain::base::stored;
use domain::model::agent::transcript;
use domain::model::task::{self, approval, workspace};
use domain::model::tenant::{self, ledger, stop};
use domain::model::workflow;
use domain::protocol::webhook;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::*;

/// What this build writes once it has read `text`.
type RoundTrip = fn(&str) -> serde_json::Result<Value>;

fn through<T: Serialize + DeserializeOwned>(text: &str) -> serde_json::Result<Value> {
    serde_json::to_value(stored::read::<T>(text)?)
}

/// The type of a whole row, or of one column.
fn type_of(table: &str, column: &str) -> (RoundTrip, bool) {
    match (table, column) {
        ("approvals", _) => (through::<approval::Approval>, true),
        ("briefs", _) => (through::<task::Brief>, true),
        ("tasks", _) => (through::<task::Task>, true),
        ("tenants", _) => (through::<tenant::Tenant>, true),
        (_, "author" | "saved_by") => (through::<Actor>, false),
        (_, "warned") => (through::<ledger::Warned>, false),
        ("comments", "images") => (through::<Vec<domain::base::names::ImageId>>, false),
        ("definitions", "body") => (through::<domain::protocol::definition::Definition>, false),
        ("deliveries", "last_attempt") => (through::<webhook::DeliveryAttempt>, false),
        ("messages", "body") => (through::<transcript::Message>, false),
        ("messages", "files") => (through::<workspace::Files>, false),
        ("model_calls", "usage") => (through::<ledger::Usage>, false),
        ("server", "stop") => (through::<stop::StopSwitch>, false),
        ("workflow_versions", "body") => (through::<workflow::Revision>, false),
        _ => panic!("name the type of {table}.{column} here"),
    }
}

pub fn json_columns(yard: &Yard) -> Vec<(String, String)> {
    let all = yard.sql("SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'public' AND data_type = 'json'");
    all.lines()
        .map(|line| line.split_once('|').unwrap())
        .map(|(table, column)| (table.into(), column.into()))
        .collect()
}

/// The paths in `stored` whose values `written` lacks.
fn lost(stored: &Value, written: &Value, path: &str) -> Vec<String> {
    match (stored, written) {
        (Value::Object(fields), Value::Object(_)) => fields
            .iter()
            .flat_map(|(key, value)| {
                lost(value, written.get(key).unwrap_or(&json!("(gone)")), &format!("{path}.{key}"))
            })
            .collect(),
        (Value::Array(items), Value::Array(others)) if items.len() == others.len() => items
            .iter()
            .zip(others)
            .flat_map(|(item, other)| lost(item, other, &format!("{path}[]")))
            .collect(),
        _ if stored == written => Vec::new(),
        _ => vec![path.to_owned()],
    }
}

pub fn assert_every_key_survives(yard: &Yard) {
    let mut all_lost = BTreeSet::new();
    for (table, column) in json_columns(yard) {
        let (round_trip, is_of_row) = type_of(&table, &column);
        let rows = yard
            .sql(&format!("SELECT coalesce(json_agg(it), '[]') FROM {table} it WHERE {column} IS NOT NULL"));
        for row in serde_json::from_str::<Vec<Value>>(&rows).unwrap() {
            let written = round_trip(&if is_of_row { &row } else { &row[&column] }.to_string());
            let written = written.unwrap_or_else(|fault| panic!("{table}.{column}: {fault} in {row}"));
            let written = if is_of_row { &written[&column] } else { &written };
            all_lost.extend(lost(&row[&column], written, &format!("{table}.{column}")));
        }
    }
    assert!(all_lost.is_empty(), "stored keys are lost or changed; migrate them: {all_lost:#?}");
}

/// Postgres takes a path that leads nowhere for null, without a word.
pub fn paths_in_sql_that_lead_nowhere(yard: &Yard) -> BTreeSet<String> {
    let mut search = Command::new("grep");
    search.current_dir(project_root()).args([
        "-rhoE",
        r"\w+( ->>? '\w+')+",
        "crates/store/src",
        "migrations",
    ]);
    let (paths, columns) = (String::from_utf8(search.output().unwrap().stdout).unwrap(), json_columns(yard));
    assert_has(&paths, "run ->> 'ticket_id'");
    let leads_somewhere = |path: &str| {
        let mut tables = columns.iter().filter(|(_, column)| path.starts_with(&format!("{column} ")));
        let is_in = |table: &str| {
            yard.sql(&format!("SELECT EXISTS (SELECT FROM {table} WHERE {path} IS NOT NULL)")) == "t"
        };
        tables.any(|(table, _)| is_in(table))
    };
    paths.lines().filter(|path| !leads_somewhere(path)).map(str::to_owned).collect()
}
