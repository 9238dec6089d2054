//! The limits, to the micro-cent.

use super::*;
use crate::kernel::budget;
use crate::model::task::approval::Action;
use crate::model::task::progress::WaitsFor;
use crate::model::tenant::ledger::{CallState, Spend};
use crate::protocol::definition::{Definition, DefinitionName};

fn usd(microcents: i64) -> f64 {
    microcents as f64 / 1e8
}

impl World {
    /// With limits in micro-cents.
    pub(super) fn limited(limits: &[(&str, i64)]) -> Self {
        Self::new(
            json!({"budget": limits.iter().map(|(name, limit)| (*name, usd(*limit))).collect::<Value>()}),
        )
    }

    fn set_budget(&mut self, field: &str, value: Value) {
        let current = self.tenant_state().tenant.settings.clone();
        let mut settings = json!(current.value);
        settings["budget"][field] = value;
        let settings = serde_json::from_value(settings).unwrap();
        self.user(UserCommand::SetSettings { settings, version: current.version }).unwrap();
    }

    /// Files a task and has it ask for that much.
    fn asking(&mut self, price: i64, parent: Option<TaskId>) -> (Attempt, Verdict) {
        let task = self.file(json!({"title": "t", "parent_id": parent})).unwrap();
        let attempt = self.start(task);
        (attempt, self.report(attempt, 1, None, ask(price)))
    }

    fn holding(&mut self, price: i64, parent: Option<TaskId>) -> (Attempt, CallId) {
        let (attempt, verdict) = self.asking(price, parent);
        (attempt, hold_of(&verdict))
    }

    fn charge(&mut self, (attempt, hold): (Attempt, CallId), charge: Charge) {
        let record = Record { charge: Some((hold, charge)), ..Record::default() };
        let report = Report { attempt, step: 2, record, intent: Intent::Finish(Ok(Outcome::default())) };
        self.system(SystemCommand::Report { report: Arc::new(report), pressure: None });
    }

    fn spend(&mut self, cost: i64) {
        let held = self.holding(cost, None);
        self.charge(held, used(cost));
    }

    fn settle(&mut self, (attempt, call): (Attempt, CallId), cost: i64) -> Result<Answer, Refusal> {
        let cost = usd(cost).try_into().unwrap();
        self.user(UserCommand::SettleCall { task: attempt.task, call, cost, comment: None })
    }

    fn waits_for(&self, attempt: Attempt) -> Option<WaitsFor> {
        self.tenant_state().task(attempt.task).unwrap().progress.waits_for.clone()
    }

    fn month(&self) -> [i64; 3] {
        let Spend { spent, unconfirmed, held } = self.tenant_state().spend_in(Month::of(self.now));
        [spent.0, unconfirmed.0, held.0]
    }

    /// That field of each event of the type.
    fn said(&self, kind: &str, field: &str) -> Value {
        self.events
            .iter()
            .filter(|event| event["type"] == kind)
            .map(|event| event["data"][field].clone())
            .collect()
    }
}

fn used(cost: i64) -> Charge {
    let usage = Usage { input_tokens: 7, output_tokens: 3, ..Usage::default() };
    Charge::Used { usage, cost: Microcents(cost), reported_model: Some("m-1".to_owned()) }
}

#[test]
fn a_call_fits_waits_for_holds_or_waits_for_the_period() {
    for limit in ["total_monthly", "per_agent_daily_limit"] {
        for (price, expected) in [(50, "fits"), (51, "holds"), (70, "holds"), (71, "period")] {
            let mut world = World::limited(&[(limit, 100)]);
            world.spend(30);
            world.holding(20, None);
            let (attempt, _) = world.asking(price, None);
            let outcome = match world.waits_for(attempt) {
                None => "fits",
                Some(WaitsFor::Holds { .. }) => "holds",
                _ => "period",
            };
            assert_eq!(outcome, expected, "{limit} {price}");
            assert_eq!(world.said("budget.paused", "spent_microcents") == json!([30]), expected == "period");
        }
    }
}

#[test]
fn warn_lifts_a_tasks_limit_and_no_other() {
    let mut world = World::limited(&[("total_monthly", 100), ("per_task_limit", 10)]);
    world.set_budget("on_exceed", json!("warn"));
    world.holding(50, None);
    assert_eq!(world.asking(101, None).1, Verdict::Stop);
}

#[test]
fn the_allowance_is_as_much_again_or_what_the_call_lacks_and_is_asked_for_once() {
    for (budget, price, allowance) in [(100, 90, 100), (100, 500, 430), (60, 50, 60), (300, 280, 100)] {
        let mut world = World::limited(&[("per_task_limit", 100)]);
        let root = world.file(json!({"title": "t", "assigned_to": null, "budget_usd": usd(budget)}));
        let held = world.holding(30, root);
        world.charge(held, used(30));
        let children =
            [(); 2].map(|()| world.file(json!({"title": "t", "parent_id": root, "budget_usd": 1})).unwrap());
        for child in children {
            let attempt = world.start(child);
            world.report(attempt, 1, None, ask(price));
        }

        let [limit_microcents, spent_microcents, allowance_microcents] =
            [budget, 30, allowance].map(Microcents);
        let asked: Vec<Action> = world.tenant_state().open_approvals().map(|it| it.action.clone()).collect();
        assert_eq!(asked, [Action::Budget { limit_microcents, spent_microcents, allowance_microcents }]);
    }
}

#[test]
fn under_fail_a_task_that_is_out_of_budget_ends() {
    let mut world = World::limited(&[("per_task_limit", 100)]);
    world.set_budget("on_exceed", json!("fail"));
    let (attempt, _) = world.asking(101, None);
    assert_eq!(world.status(attempt.task), Status::Failed);
}

#[test]
fn a_settled_hold_wakes_as_many_as_will_fit_in_their_order() {
    let mut world = World::limited(&[("total_monthly", 100)]);
    let held = world.holding(100, None);
    let waiting = [40, 95, 50, 1, 1].map(|price| world.asking(price, None).0.task);

    world.charge(held, used(10));

    // The second can never fit, and is woken to be told so.
    let is_queued = waiting.map(|task| world.status(task) == Status::Assigned);
    assert_eq!(is_queued, [true, true, true, false, false]);
}

#[test]
fn the_line_stops_at_the_month_and_not_at_one_tasks_budget() {
    let mut world = World::limited(&[("total_monthly", 100)]);
    let root = world.file(json!({"title": "t", "assigned_to": null, "budget_usd": usd(30)}));
    world.holding(20, root);
    let (behind_sibling, _) = world.asking(20, root);
    let (small, large) = (world.holding(10, None), world.holding(70, None));
    let [dear, cheap] = [50, 5].map(|price| world.asking(price, None).0.task);

    world.charge(small, Charge::Nothing);
    assert_eq!([dear, cheap].map(|task| world.status(task)), [Status::Blocked; 2]);
    world.charge(large, Charge::Nothing);
    assert_eq!(
        [behind_sibling.task, dear, cheap].map(|task| world.status(task)),
        [Status::Blocked, Status::Assigned, Status::Assigned]
    );
}

#[test]
fn an_agents_day_stops_its_own_line_and_no_other() {
    let mut world = World::limited(&[("per_agent_daily_limit", 100)]);
    let name = DefinitionName::Agent("other".parse().unwrap());
    let body = Definition::Agent(serde_json::from_value(json!({"system_prompt": "p"})).unwrap());
    world.user(UserCommand::Define { name, body, if_version: None }).unwrap();
    let asking_as_other = |world: &mut World, price| {
        let task = world.file(json!({"title": "t", "assigned_to": "other"})).unwrap();
        let attempt = world.start(task);
        (attempt, world.report(attempt, 1, None, ask(price)))
    };
    let held = world.holding(90, None);
    let [dear, also_dear] = [50, 40].map(|price| world.asking(price, None).0.task);
    let (attempt, verdict) = asking_as_other(&mut world, 100);
    let others = [60, 40, 10].map(|price| asking_as_other(&mut world, price).0.task);

    world.charge((attempt, hold_of(&verdict)), Charge::Nothing);
    assert_eq!([dear, also_dear].map(|task| world.status(task)), [Status::Blocked; 2]);
    assert_eq!(others.map(|task| world.status(task)), [Status::Assigned, Status::Assigned, Status::Blocked]);
    world.charge(held, Charge::Nothing);
    assert_eq!([dear, also_dear].map(|task| world.status(task)), [Status::Assigned; 2]);
}

#[test]
fn a_raised_limit_wakes_only_what_now_fits_it() {
    let mut world = World::limited(&[("total_monthly", 10), ("per_agent_daily_limit", 60)]);
    let [fits, over_the_day, over_the_month] = [50, 70, 90].map(|price| world.asking(price, None).0);

    world.set_budget("total_monthly", json!(usd(80)));

    assert_eq!([fits, over_the_day].map(|attempt| world.waits_for(attempt)), [None, None]);
    assert!(matches!(world.waits_for(over_the_month), Some(WaitsFor::Period { .. })));
}

#[test]
fn each_mark_is_said_once_for_each_limit() {
    let mut world = World::limited(&[("total_monthly", 100)]);
    for (cost, marks) in [(74, json!([])), (1, json!([75])), (14, json!([75])), (11, json!([75, 90, 100]))] {
        world.spend(cost);
        assert_eq!(world.said("budget.warning", "percent"), marks);
    }
    world.asking(1, None);
    world.set_budget("total_monthly", json!(usd(130)));
    world.spend(1);
    assert_eq!(world.said("budget.warning", "percent"), json!([75, 90, 100, 75]));

    let mut world = World::limited(&[("total_monthly", 0)]);
    world.spend(0);
    assert_eq!(world.said("budget.warning", "percent"), json!([]));
}

#[test]
fn a_new_day_starts_afresh_and_yesterdays_call_stays_yesterdays() {
    let mut world = World::limited(&[("per_agent_daily_limit", 100)]);
    world.now -= TimeDelta::days(2);
    let yesterdays = world.holding(100, None);
    let (waiting, _) = world.asking(101, None);
    world.now += TimeDelta::hours(1);
    world.system(SystemCommand::Tick);
    assert_eq!(world.status(waiting.task), Status::Assigned);

    world.spend(40);
    world.charge(yesterdays, used(100));
    world.spend(20);

    let day = world.tenant_state().day_of(&crate::model::agent::assistant(), world.now).unwrap().tally.spend;
    assert_eq!(day, Spend { spent: Microcents(60), ..Spend::default() });
}

#[test]
fn a_call_is_closed_once_and_only_unconfirmed_spend_is_reopened() {
    use Charge::{Nothing, Unknown};
    for (charges, state, month, updates) in [
        ([used(30), used(40)], CallState::Settled, [30, 0, 0], 1),
        ([Nothing, used(40)], CallState::Released, [0, 0, 0], 0),
        ([Unknown, Unknown], CallState::Unconfirmed, [0, 100, 0], 1),
        ([Unknown, used(40)], CallState::Settled, [40, 0, 0], 2),
    ] {
        let mut world = World::limited(&[]);
        let root = world.file(json!({"title": "t", "assigned_to": null}));
        let (attempt, hold) = world.holding(100, root);
        charges.into_iter().for_each(|charge| world.charge((attempt, hold), charge));

        let (tenant_state, is_settled) = (world.tenant_state(), state == CallState::Settled);
        let (call, root) =
            (&tenant_state.calls[&(attempt.task, hold)], tenant_state.task(root.unwrap()).unwrap());
        assert_eq!((call.state, world.month(), call.reported_model.is_some()), (state, month, is_settled));
        assert_eq!([root.input_tokens, root.output_tokens], if is_settled { [7, 3] } else { [0, 0] });
        assert_eq!(world.said("cost.updated", "state").as_array().unwrap().len(), updates);
    }
}

#[test]
fn settling_by_hand_frees_the_month_and_withdraws_the_question() {
    let mut world = World::limited(&[("total_monthly", 200), ("per_task_limit", 150)]);
    let root = world.file(json!({"title": "t", "assigned_to": null}));
    let (lost, other) = (world.holding(100, root), world.holding(1, root));
    assert!(matches!(world.settle(lost, 5), Err(Refusal::WrongState(_))));
    world.charge(lost, Charge::Unknown);
    let waiting = [world.asking(60, root).0, world.asking(120, None).0];
    world.charge(other, Charge::Nothing);
    assert_eq!(waiting.map(|it| world.status(it.task)), [Status::AwaitingApproval, Status::Blocked]);

    world.settle(lost, 5).unwrap();

    assert_eq!((waiting.map(|it| world.status(it.task)), world.month()), ([Status::Assigned; 2], [5, 0, 0]));
    assert_eq!(world.tenant_state().open_approvals().count(), 0);
}

#[test]
fn thrift_begins_at_85_percent() {
    let mut world = World::limited(&[("total_monthly", 100)]);
    for (cost, expected) in [(84, false), (1, true)] {
        world.spend(cost);
        let (moment, tenant_state) =
            (Moment { now: world.now, seed: Uuid::nil() }, TenantState::clone(&world.tenant_state()));
        let draft = crate::state::draft::Draft::new(
            tenant_state,
            &world.state,
            Actor::system(),
            world.now,
            crate::state::draft::IdSource::new(moment),
            &crate::dispatch::HOOKS,
        );
        assert_eq!(budget::is_thrifty(&draft), expected);
    }
}

#[test]
fn a_fallback_that_is_past_a_limit_gives_way() {
    for (price, tokens, is_held) in [(100, 9, true), (101, 9, false), (100, 10, false)] {
        let mut world = World::limited(&[("total_monthly", 100)]);
        world.set_budget("quotas", json!({"p": {"tokens": 9, "cron": "0 * * * *"}}));
        let task = world.file(json!({"title": "t"})).unwrap();
        let (attempt, wait) = (world.start(task), Intent::Wait(crate::protocol::report::Outage::of_disk()));
        let ask = Intent::Ask {
            tokens,
            model: "p/m".parse().unwrap(),
            ask: Microcents(price),
            least: Microcents(price),
            otherwise: Some(wait.into()),
        };
        world.report(attempt, 1, None, ask);
        assert_eq!(
            world.waits_for(attempt).map(|waits_for| matches!(waits_for, WaitsFor::Outage { .. })),
            (!is_held).then_some(true)
        );
    }
}

#[test]
fn a_quota_holds_the_worst_case_and_wakes_what_fits_at_a_settling_or_a_new_period() {
    let mut world =
        World::new(json!({"budget": {"quotas": {"p": {"tokens": 100, "requests": 4, "cron": "0 * * * *"}}}}));
    let (released, settled) = (world.holding(40, None), world.holding(60, None));
    let waiting = [50, 40, 1].map(|tokens| world.asking(tokens, None).0.task);
    let queued = |world: &World| waiting.map(|task| world.status(task) == Status::Assigned);

    world.charge(released, Charge::Nothing);
    assert_eq!(queued(&world), [false; 3]);
    world.charge(settled, used(1));
    assert_eq!(queued(&world), [true, true, false]);
    let lost = world.holding(90, None);
    world.charge(lost, Charge::Unknown);
    let (late, _) = world.asking(1, None);
    assert!(matches!(world.waits_for(late), Some(WaitsFor::Quota { .. })));

    world.now += TimeDelta::hours(1);
    (0..2).for_each(|_| drop(world.system(SystemCommand::Tick)));
    assert_eq!(world.status(late.task), Status::Assigned);
    (0..4).for_each(|_| world.spend(1));
    assert_eq!(world.asking(1, None).1, Verdict::Stop);

    world.set_budget("quotas", json!({"p": {"requests": 4, "cron": "* * * * *"}}));
    assert_eq!(world.asking(1, None).1, Verdict::Stop);
    world.now += TimeDelta::minutes(1);
    world.spend(1);
}

#[test]
fn a_task_or_a_day_far_above_the_usual_is_said_once() {
    const CENT: i64 = 1_000_000;
    let mut world = World::new(json!({}));
    for cents in [10, 30, 30, 30, 90] {
        world.spend(cents * CENT);
        world.now += TimeDelta::days(1);
    }
    world.spend(150 * CENT);
    assert_eq!(world.said("cost.unusual", "scope"), json!([]));

    world.spend(151 * CENT);
    world.spend(CENT);
    assert_eq!(world.said("cost.unusual", "scope"), json!(["task", "agent_day"]));
    assert_eq!(world.said("cost.unusual", "usual_microcents"), json!([30 * CENT, 30 * CENT]));
}

#[test]
fn the_fastest_candidate_goes_by_time_for_each_token_and_a_slow_one_is_tried_again() {
    let candidates = ["slow", "quick"].map(|model| json!({"provider": "p", "model": model}));
    let mut world =
        World::new(json!({"model_aliases": {"small": {"candidates": candidates, "choose": "fastest"}}}));
    let best_after = |world: &mut World, model: &str, seconds, output_tokens| {
        let task = world.file(json!({"title": "t"})).unwrap();
        let (attempt, model) = (world.start(task), format!("p/{model}").parse().unwrap());
        let ask = Intent::Ask { model, ask: Microcents(1), least: Microcents(1), tokens: 1, otherwise: None };
        let hold = hold_of(&world.report(attempt, 1, None, ask));
        world.now += TimeDelta::seconds(seconds);
        let usage = Usage { output_tokens, ..Usage::default() };
        world.charge((attempt, hold), Charge::Used { usage, cost: Microcents(1), reported_model: None });
        let tenant = world.tenant_state().with_ranked_aliases(&world.state.tariff);
        tenant.settings.value.model_for("small".parse().unwrap(), None).unwrap().model
    };

    assert_eq!(best_after(&mut world, "slow", 2, 10), "quick");
    let choices = Vec::from_iter((0..200).map(|_| best_after(&mut world, "quick", 10, 1000)));
    assert_eq!(choices.iter().position(|it| it == "slow"), Some(199));
}

#[test]
fn a_hold_shrinks_to_what_is_left() {
    let mut world = World::limited(&[("total_monthly", 100)]);
    world.spend(30);
    let task = world.file(json!({"title": "t"})).unwrap();
    let (attempt, model) = (world.start(task), "p/m".parse().unwrap());
    let ask = Intent::Ask { tokens: 0, model, ask: Microcents(90), least: Microcents(10), otherwise: None };
    assert!(matches!(world.report(attempt, 1, None, ask), Verdict::AskWithin(_, Microcents(70))));
}
