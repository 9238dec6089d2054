//! The warning that an agent's time is nearly up.

use super::*;
use crate::model::agent::transcript::Message;

#[test]
fn an_agent_is_told_once_when_a_fifth_of_its_time_is_left() {
    let mut world = World::new(json!({}));
    let task = world.file(json!({"title": "Work", "timeout_seconds": 100})).unwrap();
    let attempt = world.start(task);
    let call = json!({"type": "call", "id": "", "name": "git_diff", "arguments": "{}"});
    let reply = json!({"role": "assistant", "model": {"provider": "p", "model": "m"}, "parts": [call], "stop": "tool_use", "request_bytes": 0});
    let record = Record {
        messages: vec![serde_json::from_value::<Message>(reply).unwrap().into()],
        ..Record::default()
    };
    world.system(SystemCommand::Report {
        report: Arc::new(Report { attempt, step: 1, record, intent: Intent::Proceed }),
        pressure: None,
    });

    let warnings = [(2, 79), (3, 1), (4, 1)].map(|(step, seconds)| {
        world.now += TimeDelta::seconds(seconds);
        let ask = Intent::Ask { model: "p/m".parse().unwrap(), ask: Microcents(1), least: Microcents(1), tokens: 0, otherwise: None };
        matches!(world.report(attempt, step, None, ask), Verdict::Warned(text) if text.contains("20 s of time left"))
    });

    assert_eq!(warnings, [false, true, false]);
}
