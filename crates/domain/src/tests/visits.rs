//! Which decisions are large.

use super::*;
use crate::decide_within;

const MOST: usize = 40;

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
            let command = Command::User {
                tenant: world.tenant_state().tenant.id,
                by: Principal { actor: Actor::operator(), role: Role::Admin },
                command: UserCommand::SetSettings { settings, version: 2 },
            };
            let moment = Moment { now: world.now, seed: Uuid::nil() };

            let brief = decide_within(MOST, &world.state, &command, moment).unwrap();

            assert_eq!(brief.is_none(), is_large, "{count} wait for {after}");
            let changes = decide(&world.state, &command, moment).unwrap().changes;
            assert_eq!(changes.tasks.len() + changes.approvals.len(), count);
        }
    }
}
