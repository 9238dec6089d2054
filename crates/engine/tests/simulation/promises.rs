//! The naive model. It trusts none of the engine's sums or indexes, and counts everything again from the rows.

use std::collections::BTreeSet;

use domain::base::ids::{CallId, TaskId};
use domain::base::money::Microcents;
use domain::base::status::{ApprovalStatus, Status};
use domain::model::agent::transcript::{CallName, Message, ToolOutcome};
use domain::model::task::approval::Action;
use domain::model::tenant::ledger::{CallState, ModelCall, Month, Spend};
use domain::model::tenant::settings::AutonomyLevel;
use domain::protocol::host::{Attempt, Job};
use domain::protocol::report::CallRequest;
use taskyard_engine::Commit;

use crate::worker::{DELEGATE, READ, child_title};
use crate::world::Facts;

fn sum(facts: &Facts, counts: impl Fn(&ModelCall) -> bool) -> Spend {
    let mut spend = Spend::default();
    for call in facts.disk.rows.calls.values().filter(|call| counts(call)) {
        match call.state {
            CallState::Held => spend.held += call.ask,
            CallState::Unconfirmed => spend.unconfirmed += call.ask,
            CallState::Settled => spend.spent += call.cost,
            CallState::Released => {}
        }
    }
    spend
}

fn is_beneath(facts: &Facts, call: &ModelCall, task: TaskId) -> bool {
    facts.disk.lineage(call.task_id).any(|above| above.id == task)
}

/// An ending is final, a decision is final, and nothing starts after a cancel or under a stop.
pub fn before_a_commit(facts: &Facts, commit: &Commit) {
    let (before, after) = (&facts.disk.rows, &commit.changes);
    for task in after.tasks.values() {
        let known = commit.before.tenant_state(task.tenant_id).and_then(|it| it.task(task.id).ok());
        assert_eq!(known.as_ref(), before.tasks.get(&task.id), "the engine is wrong about a stored task");
    }
    for call in after.calls.values() {
        let is_known = commit.before.tenant_state(call.tenant_id).is_some_and(|it| it.has_call(call));
        assert_eq!(is_known, before.calls.contains_key(&call.id), "the engine is wrong about a stored call");
    }
    for (old, new) in after.tasks.values().filter_map(|new| Some((before.tasks.get(&new.id)?, new))) {
        assert!(!old.status.has_ended() || old.status == new.status, "{} came back to life", old.id);
        let is_stopped = |rows: &domain::state::changes::Changes| {
            let own = rows.tenants.get(&old.tenant_id).map(|tenant| tenant.stop.is_some());
            [rows.server_stop.as_ref().map(Option::is_some), own]
        };
        let stays_stopped =
            is_stopped(before).into_iter().zip(is_stopped(after)).any(|it| it == (Some(true), None));
        let holds =
            after.calls.values().any(|call| call.task_id == new.id && !before.calls.contains_key(&call.id));
        let starts =
            new.progress.started_call.is_some() && new.progress.started_call != old.progress.started_call;
        assert!(
            !(holds || starts) || !(old.status.has_ended() || stays_stopped),
            "{} started something",
            old.id
        );
    }
    for old in after.approvals.keys().filter_map(|id| before.approvals.get(id)) {
        assert_eq!(old.status, ApprovalStatus::Pending, "an approval was decided twice");
    }
}

/// The worst case of every open call, and all that was spent, fit inside each limit.
pub fn of_a_new_hold(facts: &Facts, id: CallId) {
    let new = &facts.disk.rows.calls[&id];
    let fits = |limit: Option<Microcents>, counts: &dyn Fn(&ModelCall) -> bool| {
        let spend = sum(facts, |call| call.tenant_id == new.tenant_id && counts(call));
        assert!(limit.is_none_or(|limit| spend.used() + spend.held <= limit), "{spend:?} is over {limit:?}");
    };
    let budget = &facts.disk.rows.tenants[&new.tenant_id].settings.value.budget;
    fits(Some(budget.total_monthly.microcents()), &|call| {
        Month::of(call.created_at) == Month::of(new.created_at)
    });
    let is_today = |call: &ModelCall| {
        call.agent == new.agent && call.created_at.date_naive() == new.created_at.date_naive()
    };
    fits(budget.per_agent_daily_limit.map(|limit| limit.microcents()), &is_today);
    for task in facts.disk.lineage(new.task_id) {
        fits(task.budget, &|call| is_beneath(facts, call, task.id));
    }
}

/// Its price is held on disk, and its reply is not there already.
pub fn of_a_request(facts: &Facts, attempt: Attempt, hold: CallId, position: usize) {
    let call = facts.disk.rows.calls.get(&hold).expect("a request left before its hold was stored");
    assert!(matches!(call.state, CallState::Held | CallState::Unconfirmed) && call.task_id == attempt.task);
    if facts.disk.rows.tasks[&attempt.task].progress.attempt == attempt.number {
        let recorded = facts.disk.transcript_of(attempt.task).len();
        assert_eq!(recorded, position, "a recorded reply is bought again, or a step was lost");
    }
}

/// It has never run, and if it is gated a person approved exactly it.
pub fn of_a_command(facts: &Facts, task: TaskId, call: CallName, request: &CallRequest) {
    let rows = &facts.disk.rows;
    assert!(!facts.has_run(rows.tasks[&task].progress.transcript.unwrap(), call), "a command ran twice");
    let is_gated =
        rows.tenants[&rows.tasks[&task].tenant_id].settings.value.autonomy.level != AutonomyLevel::Semi;
    let is_approved = rows.approvals.values().any(|approval| {
        (approval.task_id, approval.status) == (task, ApprovalStatus::Approved)
            && matches!(&approval.action, Action::ToolCall { arguments, .. } if Ok(arguments) == request.arguments.as_ref())
    });
    assert!(is_approved || !is_gated, "a command ran without its approval");
}

/// A workflow's node starts only after all that lead to it.
pub fn of_a_start(facts: &Facts, job: &Job) {
    let Some(node) = &job.node else { return };
    for source in node.blueprint.graph.sources(node.position) {
        let mut siblings = facts.disk.rows.tasks.values().filter(|task| task.run_id == job.task.run_id);
        let source =
            siblings.find(|task| task.progress.node.as_ref().is_some_and(|it| it.position == *source));
        assert_eq!(source.map(|task| task.status), Some(Status::Completed), "a node ran too early");
    }
}

/// A person approved exactly this commit, having been shown that its checks passed and its review approved.
pub fn of_a_push(facts: &Facts, run: TaskId, commit: &str) {
    let is_approved = facts.disk.rows.approvals.values().any(|approval| {
        let Action::Push(push) = &approval.action else { return false };
        let evidence = &push.evidence;
        (approval.task_id, approval.status, &*evidence.commit) == (run, ApprovalStatus::Approved, commit)
            && evidence.verification.passed
            && evidence.review.approved
    });
    assert!(is_approved, "a commit was pushed without its approval");
}

pub fn at_the_end(facts: &Facts) {
    assert!(!facts.has_panicked, "a server or a worker panicked");
    let rows = &facts.disk.rows;
    let by_users = rows
        .tasks
        .values()
        .filter(|task| !task.progress.team.is_delegated && task.run_id.is_none_or(|run| run == task.id));
    let stored = BTreeSet::from_iter(by_users.map(|task| task.id));
    assert_eq!(stored, facts.acknowledged.values().copied().collect(), "a task was lost or doubled");
    assert!(rows.approvals.values().all(|approval| approval.status != ApprovalStatus::Pending));

    for call in rows.calls.values() {
        let billed = facts.bill.get(&call.id).copied().unwrap_or_default();
        match call.state {
            CallState::Held => panic!("money stays held"),
            CallState::Unconfirmed => assert!(billed <= call.ask),
            CallState::Settled | CallState::Released => {
                assert_eq!(billed, call.cost, "the ledger is not the bill")
            }
        }
    }
    for ((tenant, month), tally) in &rows.months {
        assert_eq!(
            tally.spend,
            sum(facts, |call| call.tenant_id == *tenant && Month::of(call.created_at) == *month)
        );
    }
    for task in rows.tasks.values() {
        assert_eq!(task.spend, sum(facts, |call| is_beneath(facts, call, task.id)));
        let mut relatives = task.dependencies.iter().chain(&task.parent_id);
        assert!(
            relatives.all(|other| rows.tasks[other].tenant_id == task.tenant_id),
            "a family spans tenants"
        );
    }
    for (transcript, messages) in &facts.disk.transcripts {
        for message in messages {
            let Message::Tool(result) = &**message else { continue };
            let effects = match result.tool.as_str() {
                DELEGATE => rows
                    .tasks
                    .values()
                    .filter(|task| task.title == child_title(*transcript, result.call))
                    .count(),
                tool if tool == READ || result.outcome == ToolOutcome::Unknown => continue,
                _ => facts.has_run(*transcript, result.call).into(),
            };
            assert_eq!(effects, usize::from(result.outcome == ToolOutcome::Ok), "a result is untrue");
        }
    }
    for event in facts.disk.events.values().flatten() {
        assert!(event.about.task_id.is_none_or(|task| rows.tasks[&task].tenant_id == event.tenant_id));
    }
}
