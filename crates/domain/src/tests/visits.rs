//! Which decisions are large.

use std::cell::Cell;

use super::*;
use crate::decide_within;
use crate::model::task::Lane;
use crate::protocol::definition::{Definition, DefinitionName};
use crate::protocol::remote::{Capacity, Offer};

const MOST: usize = 40;

impl World {
    fn finds_large(&self, command: UserCommand) -> bool {
        let moment = Moment { now: self.now, seed: Uuid::nil() };
        decide_within(MOST, &self.state, &self.as_admin(command), moment).unwrap().is_none()
    }
}

/// So many tasks have each asked for a model call that costs more than the limits allow.
fn with_waiting(count: usize, settings: Value) -> World {
    let mut world = World::new(settings);
    for _ in 0..count {
        let task = world.file(json!({"title": "t"})).unwrap();
        let attempt = world.start(task);
        assert_eq!(world.report(attempt, 1, None, ask(100)), Verdict::Stop);
    }
    world
}

#[test]
fn a_change_of_settings_is_large_if_many_wait_for_it() {
    let no_money = json!({"budget": {"total_monthly": 0}});
    let asks = json!({"budget": {"per_task_limit": 0.000_000_1}});
    let mut asks_briefly = asks.clone();
    asks_briefly["approval_timeout"] = json!({"policy": "deny"});
    for (before, after) in [(no_money, json!({})), (asks, asks_briefly)] {
        for (count, is_large) in [(2, false), (MOST + 1, true)] {
            let world = with_waiting(count, before.clone());
            let settings = serde_json::from_value(after.clone()).unwrap();
            let command = UserCommand::SetSettings { settings, version: 2 };
            let moment = Moment { now: world.now, seed: Uuid::nil() };

            assert_eq!(world.finds_large(command.clone()), is_large, "{count} wait for {after}");
            let changes = decide(&world.state, &world.as_admin(command), moment).unwrap().changes;
            assert_eq!(changes.tasks.len() + changes.approvals.len(), count);
        }
    }
}

#[test]
fn ending_a_root_is_large_if_many_have_ended_under_it() {
    for (count, is_large) in [(2, false), (MOST + 1, true)] {
        let mut world = World::new(json!({}));
        let cancel = |task| UserCommand::Steer { task, steering: Steering::Cancel };
        let root = world.file(json!({"title": "t", "assigned_to": null})).unwrap();
        for _ in 0..count {
            let child = world.file(json!({"title": "t", "parent_id": root})).unwrap();
            world.user(cancel(child)).unwrap();
        }

        assert_eq!(world.finds_large(cancel(root)), is_large);
    }
}

#[test]
fn a_pool_looks_at_only_a_few_of_those_whose_labels_have_just_changed() {
    let mut world = World::new(json!({}));
    for _ in 0..MOST {
        world.file(json!({"title": "t"})).unwrap();
    }
    let agent = serde_json::from_value(json!({"system_prompt": "p", "worker_labels": ["gpu"]})).unwrap();
    let (name, body) = (DefinitionName::Agent(crate::model::agent::assistant()), Definition::Agent(agent));
    world.user(UserCommand::Define { name, body, if_version: None }).unwrap();
    let capacity = Capacity { agents: 1, jobs: 1 };
    let offer = Offer { name: String::new(), capacity, labels: [].into(), tenant: None };
    let (tenant_state, looks) = (world.tenant_state(), Cell::new(0));

    let first = tenant_state.first_queued(Lane::Agents, &offer, |_| looks.replace(looks.get() + 1) < MOST);

    assert_eq!((first.is_none(), looks.get()), (true, 20));
}
