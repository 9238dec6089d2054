//! Which field of a changed row goes into which column.

mod steps;

use std::sync::Arc;

use domain::protocol::definition::DefinitionName;
use domain::state::changes::Changes;
use engine::{Commit, Published};

use crate::later_keys::LaterKeys;
use crate::rows::definition_key;
use crate::statement::Statement;

pub fn statement<'a>(commit: &Commit, later_keys: &'a LaterKeys) -> Statement<'a> {
    let mut statement = Statement::new(later_keys);
    configuration(&mut statement, &commit.changes);
    steps::tasks(&mut statement, commit);
    briefs_and_approvals(&mut statement, &commit.changes);
    threads(&mut statement, &commit.changes);
    steps::calls(&mut statement, commit);
    periods(&mut statement, &commit.changes);
    events(&mut statement, "events", commit.events.iter());
    events(&mut statement, "audit", commit.events.iter().filter(|event| event.is_audited));
    deliveries(&mut statement, &commit.changes);
    sources(&mut statement, &commit.changes);
    notes(&mut statement, &commit.changes);
    statement
        .table("receipts", &commit.receipts)
        .column("key", |receipt| receipt.key.as_str())
        .column("tenant_id", |receipt| receipt.tenant_id.0)
        .column("fingerprint", |receipt| receipt.fingerprint.as_str())
        .column("answer", |receipt| receipt.answer.as_str())
        .column("created_at", |receipt| receipt.created_at)
        .upsert(1);
    statement
}

fn events<'a>(
    statement: &mut Statement,
    table: &'static str,
    events: impl Iterator<Item = &'a Arc<Published>>,
) {
    statement
        .table(table, events)
        .column("tenant_id", |event| event.tenant_id.0)
        .column("seq", |event| event.seq.cast_signed())
        .column("type", |event| event.kind)
        .column("at", |event| event.at)
        .column("task_id", |event| event.about.task_id.map(|id| id.0))
        .column("run_id", |event| event.about.run_id.map(|id| id.0))
        .column("session_id", |event| event.about.session_id.map(|id| id.0))
        .column("body", |event| event.json.as_str())
        .insert();
}

/// A webhook that is deleted takes its deliveries along.
fn deliveries(statement: &mut Statement, changes: &Changes) {
    let deleted: Vec<_> = (changes.definitions.iter())
        .filter_map(|((tenant, name), defined)| match (name, defined) {
            (DefinitionName::Webhook(name), None) => Some((*tenant, name)),
            _ => None,
        })
        .collect();
    let kept = changes.deliveries.values().filter(|row| !deleted.contains(&(row.tenant_id, &row.webhook)));
    statement
        .table("deliveries", kept)
        .column("tenant_id", |delivery| delivery.tenant_id.0)
        .column("webhook", |delivery| delivery.webhook.as_str())
        .column("seq", |delivery| delivery.seq.cast_signed())
        .column("type", |delivery| delivery.kind.as_str())
        .column("status", |delivery| <&str>::from(delivery.status))
        .column("attempts", |delivery| i64::from(delivery.attempts))
        .column("next_attempt_at", |delivery| delivery.next_attempt_at)
        .json("last_attempt", |delivery| &delivery.last_attempt)
        .column("created_at", |delivery| delivery.created_at)
        .upsert(3);
    statement
        .table("deliveries", deleted)
        .column("tenant_id", |(tenant, _)| tenant.0)
        .column("webhook", |(_, name)| name.as_str())
        .delete();
}

fn sources(statement: &mut Statement, changes: &Changes) {
    statement
        .table("source_deliveries", &changes.source_deliveries)
        .column("tenant_id", |delivery| delivery.tenant_id.0)
        .column("source", |delivery| delivery.source.as_str())
        .column("seq", |delivery| delivery.seq.cast_signed())
        .column("delivery_id", |delivery| delivery.delivery_id.as_deref())
        .column("event", |delivery| delivery.event.as_str())
        .column("outcome", |delivery| <&str>::from(delivery.reception.outcome))
        .column("reason", |delivery| delivery.reception.reason.as_str())
        .column("ticket_id", |delivery| delivery.reception.ticket_id.as_deref())
        .column("run_id", |delivery| delivery.reception.run_id.map(|id| id.0))
        .column("received_at", |delivery| delivery.received_at)
        .insert();
    statement
        .table("label_marks", &changes.marks)
        .column("tenant_id", |(key, _)| key.tenant_id.0)
        .column("source", |(key, _)| key.source.as_str())
        .column("repo", |(key, _)| key.repo.as_str())
        .column("ticket_id", |(key, _)| key.ticket_id.as_str())
        .column("is_labelled", |(_, mark)| mark.is_labelled)
        .column("changed_at", |(_, mark)| mark.changed_at)
        .upsert(4);
}

fn notes(statement: &mut Statement, changes: &Changes) {
    statement
        .table(
            "notes",
            changes.notes.iter().filter_map(|((tenant, ..), note)| Some((tenant, note.as_ref()?))),
        )
        .column("tenant_id", |(tenant, _)| tenant.0)
        .column("shelf", |(_, note)| note.name.shelf.to_string())
        .column("key", |(_, note)| note.name.key.as_str())
        .column("version", |(_, note)| i64::from(note.version))
        .column("content", |(_, note)| note.content.as_str())
        .json("author", |(_, note)| &note.author)
        .column("saved_at", |(_, note)| note.saved_at)
        .upsert(4);
    statement
        .table("notes", changes.notes.iter().filter_map(|(key, note)| note.is_none().then_some(key)))
        .column("tenant_id", |(tenant, ..)| tenant.0)
        .column("shelf", |(_, name, _)| name.shelf.to_string())
        .column("key", |(_, name, _)| name.key.as_str())
        .column("version", |(.., version)| i64::from(*version))
        .delete();
}

fn configuration(statement: &mut Statement, changes: &Changes) {
    statement
        .table("server", &changes.server_stop)
        .column("singleton", |_| true)
        .json("stop", |it| it)
        .upsert(1);
    statement
        .table("tenants", changes.tenants.values())
        .keyed(|tenant| tenant.id.to_string())
        .column("id", |tenant| tenant.id.0)
        .column("slug", |tenant| tenant.slug.as_str())
        .json("terms", |tenant| &tenant.terms)
        .json("settings", |tenant| &tenant.settings)
        .json("stop", |tenant| &tenant.stop)
        .json("evolve_stop", |tenant| &tenant.evolve_stop)
        .json("sign_outs", |tenant| &tenant.sign_outs)
        .column("worker_key_hash", |tenant| tenant.worker_key_hash.as_deref())
        .json("merges", |tenant| tenant.merges)
        .column("created_at", |tenant| tenant.created_at)
        .column("deleted_at", |tenant| tenant.deleted_at)
        .upsert(1);
    statement
        .table("keys", changes.keys.values())
        .column("id", |key| key.id.0)
        .column("tenant_id", |key| key.tenant_id.0)
        .column("name", |key| key.name.as_str())
        .column("role", |key| <&str>::from(key.role))
        .column("hash", |key| key.hash.as_str())
        .column("created_at", |key| key.created_at)
        .column("revoked_at", |key| key.revoked_at)
        .upsert(1);
    statement
        .table("definitions", changes.definitions.values().flatten())
        .keyed(|defined| definition_key(defined.tenant_id, defined.name.kind(), defined.name.as_str()))
        .column("tenant_id", |defined| defined.tenant_id.0)
        .column("kind", |defined| defined.name.kind())
        .column("name", |defined| defined.name.as_str())
        .column("version", |defined| i64::from(defined.version))
        .json("body", |defined| &defined.body)
        .upsert(3);
    statement
        .table(
            "definitions",
            changes.definitions.iter().filter_map(|(key, defined)| defined.is_none().then_some(key)),
        )
        .keyed(|(tenant, name)| definition_key(*tenant, name.kind(), name.as_str()))
        .column("tenant_id", |(tenant, _)| tenant.0)
        .column("kind", |(_, name)| name.kind())
        .column("name", |(_, name)| name.as_str())
        .delete();
    statement
        .table("workflow_versions", &changes.revisions)
        .column("id", |(_, revision)| revision.id.0)
        .column("tenant_id", |(tenant, _)| tenant.0)
        .column("first_id", |(_, revision)| revision.first.0)
        .column("version", |(_, revision)| i64::from(revision.version))
        .json("saved_by", |(_, revision)| &revision.saved_by)
        .column("saved_at", |(_, revision)| revision.saved_at)
        .json("body", |(_, revision)| revision)
        .insert();
}

fn briefs_and_approvals(statement: &mut Statement, changes: &Changes) {
    statement
        .table("briefs", &changes.briefs)
        .keyed(|((_, task), _)| task.to_string())
        .column("tenant_id", |((tenant, _), _)| tenant.0)
        .column("task_id", |((_, task), _)| task.0)
        .column("description", |(_, brief)| brief.description.as_str())
        .json("images", |(_, brief)| Some(&brief.images).filter(|images| !images.is_empty()))
        .json("input", |(_, brief)| &brief.input)
        .json("output_schema", |(_, brief)| &brief.output_schema)
        .json("metadata", |(_, brief)| &brief.metadata)
        .json("ticket", |(_, brief)| &brief.ticket)
        .json("acceptance_criteria", |(_, brief)| &brief.acceptance_criteria)
        .json("agent", |(_, brief)| &brief.agent)
        .upsert(2);
    statement
        .table("approvals", changes.approvals.values())
        .keyed(|approval| approval.id.to_string())
        .column("id", |approval| approval.id.0)
        .column("tenant_id", |approval| approval.tenant_id.0)
        .column("task_id", |approval| approval.task_id.0)
        .column("run_id", |approval| approval.run_id.map(|id| id.0))
        .column("kind", |approval| <&str>::from(approval.kind))
        .column("status", |approval| <&str>::from(approval.status))
        .column("risk", |approval| <&str>::from(approval.risk))
        .column("summary", |approval| approval.summary.as_str())
        .json("action", |approval| &approval.action)
        .json("requested_by", |approval| &approval.requested_by)
        .column("expires_at", |approval| approval.expires_at)
        .column("escalations", |approval| i64::from(approval.escalations))
        .json("approvers", |approval| &approval.approvers)
        .json("decided_by", |approval| &approval.decided_by)
        .column("decided_at", |approval| approval.decided_at)
        .column("comment", |approval| approval.comment.as_deref())
        .column("created_at", |approval| approval.created_at)
        .upsert(1);
}

fn threads(statement: &mut Statement, changes: &Changes) {
    statement
        .table("messages", &changes.messages)
        .column("tenant_id", |new| new.tenant_id.0)
        .column("transcript_id", |new| new.transcript_id.0)
        .column("position", |new| i64::from(new.position))
        .column("task_id", |new| new.task_id.0)
        .json("body", |new| &new.message)
        .column("call_id", |new| new.call_id.map(|id| id.0))
        .json("files", |new| &new.files)
        .column("created_at", |new| new.created_at)
        .insert();
    statement
        .table("comments", &changes.comments)
        .column("tenant_id", |(tenant, _)| tenant.0)
        .column("task_id", |(_, comment)| comment.task_id.0)
        .column("number", |(_, comment)| i64::from(comment.number))
        .json("author", |(_, comment)| &comment.author)
        .column("body", |(_, comment)| comment.body.as_str())
        .json("images", |(_, comment)| Some(&comment.images).filter(|images| !images.is_empty()))
        .column("created_at", |(_, comment)| comment.created_at)
        .insert();
}

fn periods(statement: &mut Statement, changes: &Changes) {
    statement
        .table("monthly_spend", &changes.months)
        .column("tenant_id", |((tenant, _), _)| tenant.0)
        .column("month", |((_, month), _)| month.0)
        .column("spent", |(_, tally)| tally.spend.spent.0)
        .column("unconfirmed", |(_, tally)| tally.spend.unconfirmed.0)
        .column("held", |(_, tally)| tally.spend.held.0)
        .json("warned", |(_, tally)| &tally.warned)
        .upsert(2);
    statement
        .table("daily_spend", changes.days.values())
        .column("tenant_id", |row| row.tenant_id.0)
        .column("agent", |row| row.agent.as_str())
        .column("day", |row| row.day)
        .column("spent", |row| row.tally.spend.spent.0)
        .column("unconfirmed", |row| row.tally.spend.unconfirmed.0)
        .column("held", |row| row.tally.spend.held.0)
        .json("warned", |row| &row.tally.warned)
        .upsert(2);
}
