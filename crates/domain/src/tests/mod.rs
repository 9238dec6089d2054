//! What a black-box test cannot arrange: the turn of a month, repeated reports, and every order of events.

mod approvals;
mod calls;
mod clocks;
mod graphs;
mod money;
mod orders;
mod visits;
mod warnings;

use std::sync::Arc;

use chrono::TimeDelta;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::base::Timestamp;
use crate::base::access::{Actor, Principal, Role};
use crate::base::ids::{CallId, TaskId};
use crate::base::money::Microcents;
use crate::base::refusal::Refusal;
use crate::base::status::Status;
use crate::decide;
use crate::model::task::approval::Choice;
use crate::model::task::verdict::Verdict;
use crate::model::tenant::ledger::{Charge, Month, Usage};
use crate::protocol::command::{Command, OperatorCommand, Steering, SystemCommand, UserCommand};
use crate::protocol::host::Attempt;
use crate::protocol::report::{Exit, Intent, Outcome, Record, Report};
use crate::state::State;
use crate::state::answer::Answer;
use crate::state::decision::Moment;
use crate::state::tenant::TenantState;

/// The rules, with a clock and nothing else.
struct World {
    state: State,
    now: Timestamp,
    decisions: u128,
    events: Vec<Value>,
}

impl World {
    fn new(settings: Value) -> Self {
        let mut world = Self {
            state: State::default(),
            now: "2026-01-31T23:00:00Z".parse().unwrap(),
            decisions: 0,
            events: Vec::new(),
        };
        let agent = serde_json::from_value(json!({"system_prompt": "p", "tools": ["git_diff"]})).unwrap();
        let agents = [(crate::model::agent::assistant(), agent)].into();
        let command = OperatorCommand::CreateTenant {
            terms: Default::default(),
            admin_key_hash: String::new(),
            agents,
        };
        world.apply(Command::Operator { tenant: "t".parse().unwrap(), command }).unwrap();
        world
            .user(UserCommand::SetSettings {
                settings: serde_json::from_value(settings).unwrap(),
                version: 1,
            })
            .unwrap();
        world
    }

    fn tenant_state(&self) -> Arc<TenantState> {
        self.state.tenant_states().next().unwrap().clone()
    }

    fn apply(&mut self, command: Command) -> Result<Answer, Refusal> {
        self.decisions += 1;
        let decision = decide(
            &self.state,
            &command,
            Moment { now: self.now, seed: Uuid::from_u128(self.decisions << 16) },
        )?;
        self.state.apply(&decision);
        self.events.extend(decision.changes.events.iter().map(|event| json!(event)));
        Ok(decision.answer)
    }

    fn as_admin(&self, command: UserCommand) -> Command {
        let by = Principal { actor: Actor::operator(), role: Role::Admin };
        Command::User { tenant: self.tenant_state().tenant.id, by, command }
    }

    fn user(&mut self, command: UserCommand) -> Result<Answer, Refusal> {
        self.apply(self.as_admin(command))
    }

    /// The engine has nobody to tell of a refusal, so there must be none.
    fn system(&mut self, command: SystemCommand) -> Answer {
        self.apply(Command::System { tenant: self.tenant_state().tenant.id, command }).unwrap()
    }

    fn file(&mut self, task: Value) -> Option<TaskId> {
        let Ok(Answer::Task { task, .. }) =
            self.user(UserCommand::FileTask(serde_json::from_value(task).unwrap()))
        else {
            return None;
        };
        Some(task.id)
    }

    fn start(&mut self, task: TaskId) -> Attempt {
        self.system(SystemCommand::Start(task, None));
        Attempt {
            tenant: self.tenant_state().tenant.id,
            task,
            number: self.tenant_state().task(task).unwrap().progress.attempt,
        }
    }

    fn report(
        &mut self,
        attempt: Attempt,
        step: u32,
        paid: Option<(CallId, i64)>,
        intent: Intent,
    ) -> Verdict {
        let charge = paid.map(|(call, cost)| {
            (call, Charge::Used { usage: Usage::default(), cost: Microcents(cost), reported_model: None })
        });
        let report =
            Arc::new(Report { attempt, step, record: Record { charge, ..Record::default() }, intent });
        let Answer::Verdict(verdict) = self.system(SystemCommand::Report { report, pressure: None }) else {
            panic!()
        };
        verdict
    }

    fn leave(&mut self, attempt: Attempt) {
        self.system(SystemCommand::WorkerLeft { attempt, exit: Exit::Left, draining: false });
    }

    fn status(&self, task: TaskId) -> Status {
        self.tenant_state().task(task).unwrap().status
    }
}

fn ask(microcents: i64) -> Intent {
    Intent::Ask {
        model: "p/m".parse().unwrap(),
        ask: Microcents(microcents),
        least: Microcents(microcents),
        tokens: microcents.unsigned_abs(),
        otherwise: None,
    }
}

fn hold_of(verdict: &Verdict) -> CallId {
    let Verdict::Ask(hold) = verdict else { panic!("{verdict:?} is no hold") };
    *hold
}

#[test]
fn a_repeated_report_gets_the_first_answer_and_no_second_hold() {
    let mut world = World::new(json!({}));
    let task = world.file(json!({"title": "t"})).unwrap();
    let attempt = world.start(task);

    let first = world.report(attempt, 1, None, ask(100));

    assert_eq!(world.report(attempt, 1, None, ask(100)), first);
    assert_eq!(world.tenant_state().task(task).unwrap().spend.held, Microcents(100));
}

#[test]
fn a_stale_attempt_starts_nothing_but_its_usage_counts() {
    let mut world = World::new(json!({}));
    let task = world.file(json!({"title": "t"})).unwrap();
    let stale = world.start(task);
    let hold = hold_of(&world.report(stale, 1, None, ask(100)));
    world.leave(stale);
    world.start(task);

    assert_eq!(world.report(stale, 2, Some((hold, 30)), ask(100)), Verdict::Stop);

    let spend = world.tenant_state().task(task).unwrap().spend;
    assert_eq!([spend.spent, spend.unconfirmed, spend.held], [30, 0, 0].map(Microcents));
    assert_eq!(world.status(task), Status::InProgress);
}

#[test]
fn a_call_is_charged_to_the_month_of_its_hold_and_the_new_month_wakes_what_waited() {
    let mut world = World::new(json!({"budget": {"total_monthly": 0.000_001}}));
    let january = Month::of(world.now);
    let [early, dear] = ["early", "dear"].map(|title| world.file(json!({"title": title})).unwrap());
    let attempt = world.start(early);
    let first = hold_of(&world.report(attempt, 1, None, ask(50)));
    let second = hold_of(&world.report(attempt, 2, Some((first, 50)), ask(50)));
    let waiting = world.start(dear);
    assert_eq!(world.report(waiting, 1, None, ask(60)), Verdict::Stop);

    world.now += TimeDelta::minutes(59);
    world.system(SystemCommand::Tick);
    assert_eq!(world.status(dear), Status::Blocked);
    world.now += TimeDelta::minutes(1);
    world.system(SystemCommand::Tick);
    assert_eq!(world.status(dear), Status::Assigned);

    world.report(attempt, 3, Some((second, 40)), Intent::Finish(Ok(Outcome::default())));
    assert_eq!(world.tenant_state().spend_in(january).spent, Microcents(90));
    assert_eq!(world.tenant_state().spend_in(Month::of(world.now)).spent, Microcents::ZERO);
}

#[test]
fn money_is_not_set_aside_for_a_task_that_will_not_run_and_a_new_agent_brings_a_new_price() {
    let mut world = World::new(json!({"budget": {"total_monthly": 0}}));
    let [first, second] = ["first", "second"].map(|title| world.file(json!({"title": title})).unwrap());
    for task in [first, second] {
        let attempt = world.start(task);
        world.report(attempt, 1, None, ask(100));
    }
    world.file(json!({"title": "child", "assigned_to": null, "parent_id": first}));

    let settings = serde_json::from_value(json!({"budget": {"total_monthly": 0.000_001}})).unwrap();
    world.user(UserCommand::SetSettings { settings, version: 2 }).unwrap();
    assert_eq!([world.status(first), world.status(second)], [Status::Blocked, Status::Assigned]);

    let attempt = world.start(second);
    world.report(attempt, 1, None, ask(101));
    let edit = serde_json::from_value(json!({"assigned_to": null})).unwrap();
    world
        .user(UserCommand::Steer { task: second, steering: Steering::Edit { edit, if_version: None } })
        .unwrap();
    assert_eq!(world.status(second), Status::Created);
}
