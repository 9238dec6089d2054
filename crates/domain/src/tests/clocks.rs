//! A squad's schedule on the nights that the clocks change.

use super::*;
use crate::model::agent::assistant;
use crate::model::task::schedule::{Cadence, Schedule, ScheduledWork, Timetable};
use crate::model::team::squad::TaskTemplate;
use crate::protocol::definition::{Definition, DefinitionName};
use crate::protocol::report::Outage;
use crate::state::Rows;

impl World {
    /// Keeps only what a database would: the definitions, through their stored form.
    fn restart(&mut self) {
        let tenant_state = self.tenant_state();
        let stored = |defined: &crate::protocol::definition::StoredDefinition| {
            crate::protocol::definition::StoredDefinition {
                body: serde_json::from_value(json!(defined.body)).unwrap(),
                ..defined.clone()
            }
        };
        let (tenants, definitions) = (
            vec![((*tenant_state.tenant).clone(), tenant_state.seq)],
            tenant_state.definitions.values().map(stored).collect(),
        );
        self.state = State::default();
        self.state.admit(Rows { tenants, definitions, ..Rows::default() });
    }
}

#[test]
fn a_slot_fires_once_across_both_clock_changes_with_a_restart_every_ten_minutes() {
    for (start, fired) in [
        ("2026-03-28T00:00:00Z", ["2026-03-28T01:30:00Z", "2026-03-29T01:00:00Z", "2026-03-30T00:30:00Z"]),
        ("2026-10-24T00:00:00Z", ["2026-10-24T00:30:00Z", "2026-10-25T00:30:00Z", "2026-10-26T01:30:00Z"]),
    ] {
        let mut world = World { now: start.parse().unwrap(), ..World::new(json!({})) };
        let cadence =
            Cadence::Cron(Timetable { cron: "30 2 * * *".into(), timezone: "Europe/Berlin".into() });
        let work = ScheduledWork::Task(TaskTemplate::new(assistant(), "Rounds", String::new()).into());
        let schedule =
            Schedule { next_at: cadence.next_after(world.now), ..Schedule::new(cadence, work, None) };
        let (name, body) =
            (DefinitionName::Schedule("rounds".parse().unwrap()), Definition::Schedule(schedule.into()));
        world.user(UserCommand::Define { name, body, if_version: None }).unwrap();
        for _ in 0..3 * 24 * 6 {
            world.now += TimeDelta::minutes(10);
            world.system(SystemCommand::Tick);
            world.restart();
        }
        let slots =
            world.events.iter().filter(|event| event["type"].as_str().unwrap().starts_with("schedule."));
        assert_eq!(
            Value::from_iter(slots.map(|event| json!([event["type"], event["at"]]))),
            json!(fired.map(|at| ["schedule.fired", at]))
        );
    }
}

#[test]
fn a_timer_that_is_put_off_holds_up_no_other_and_comes_again() {
    let mut world = World::limited(&[]);
    let [first, second] = [1000, 2000].map(|asked_ms| {
        let task = world.file(json!({"title": "t"})).unwrap();
        let attempt = world.start(task);
        world.report(
            attempt,
            1,
            None,
            Intent::Wait(Outage { asked_ms: Some(asked_ms), ..Outage::of_disk() }),
        );
        task
    });
    world.now += TimeDelta::seconds(10);
    let ((_, timer), tenant) = (world.tenant_state().next_timer().unwrap(), world.tenant_state().tenant.id);
    world.state.put_off(tenant, timer.clone(), world.now + TimeDelta::seconds(60));

    world.system(SystemCommand::Tick);
    assert_eq!([first, second].map(|task| world.status(task)), [Status::Blocked, Status::Assigned]);
    assert_eq!(world.tenant_state().next_timer(), Some((world.now + TimeDelta::seconds(60), timer)));
    world.now += TimeDelta::seconds(60);
    world.system(SystemCommand::Tick);
    assert_eq!((world.status(first), world.tenant_state().next_timer()), (Status::Assigned, None));
}
