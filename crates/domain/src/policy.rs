//! Whether a tool call may run: grants first, then the autonomy level.

use serde_json::Value;
use wildmatch::WildMatch;

use crate::agent::Agent;
use crate::input::{head, suggestion};
use crate::settings::AutonomyLevel;
use crate::tool::{Effect, Tool};

#[derive(Debug, Clone, PartialEq)]
pub enum Policy {
    Allow(Tool),
    Ask(Tool),
    /// With what the model is told.
    Deny(String),
}

pub fn rule_on(tool: &str, arguments: &Value, agent: &Agent, tenant_level: AutonomyLevel) -> Policy {
    let Some(tool) = tool.parse().ok().filter(|tool| agent.tools.contains(tool)) else {
        let granted = suggestion(tool, agent.tools.iter().map(<&str>::from));
        return Policy::Deny(format!(
            "Denied: the tool `{}` is not granted to you; {granted}",
            head(tool, 64)
        ));
    };
    if tool == Tool::RunCommand
        && let Some(line) = arguments["command"].as_str()
        && !may_run(agent, line)
    {
        return Policy::Deny(format!(
            "Denied: this command is not allowed. You may run exactly {:?}, or a line without shell operators \
             that matches one of {:?}.",
            agent.allowed_commands, agent.allowed_command_globs
        ));
    }
    let level = agent.autonomy.map_or(tenant_level, |own| own.level.max(tenant_level));
    match (level, tool.effect()) {
        (AutonomyLevel::Full | AutonomyLevel::Semi, _) | (AutonomyLevel::Supervised, Effect::Read) => {
            Policy::Allow(tool)
        }
        (AutonomyLevel::Supervised | AutonomyLevel::Locked, _) => Policy::Ask(tool),
    }
}

fn may_run(agent: &Agent, line: &str) -> bool {
    // Quoted or not: telling the two apart would take a shell parser that agrees with every `sh`.
    let is_plain = !line.contains([';', '&', '|', '<', '>', '`', '$', '(', ')', '\n', '\r']);
    let matches = |glob: &String| glob == "*" || (is_plain && WildMatch::new(glob).matches(line));
    agent.allowed_commands.iter().any(|allowed| allowed == line)
        || agent.allowed_command_globs.iter().any(matches)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::AutonomyLevel::*;
    use super::*;

    fn agent(fields: Value) -> Agent {
        let mut agent = json!({"system_prompt": "p", "tools": ["read_file", "write_file", "run_command"]});
        json_patch::merge(&mut agent, &fields);
        serde_json::from_value(agent).unwrap()
    }

    #[test]
    fn a_command_needs_an_exact_entry_or_a_glob() {
        let narrow =
            agent(json!({"allowed_commands": ["make a && make b"], "allowed_command_globs": ["git *"]}));
        let wide = agent(json!({"allowed_command_globs": ["*"]}));
        for (line, allowed) in [
            ("make a && make b", true),
            ("make a", false),
            ("git log src/main.rs", true),
            ("gitk", false),
            ("git log; rm x", false),
            ("git log & rm x", false),
            ("git log | sh", false),
            ("git log > x", false),
            ("git apply < x", false),
            ("git log $(rm x)", false),
            ("git log `rm x`", false),
            ("git log\nrm x", false),
        ] {
            assert_eq!(may_run(&narrow, line), allowed, "{line}");
            assert!(may_run(&wide, line), "{line}");
            assert!(!may_run(&agent(json!({})), line), "{line}");
        }
    }

    #[test]
    fn the_stricter_level_decides_what_is_asked() {
        for (tenant, own, asks_read, asks_write) in [
            (Full, None, false, false),
            (Semi, None, false, false),
            (Supervised, None, false, true),
            (Locked, None, true, true),
            (Supervised, Some("full"), false, true),
            (Full, Some("locked"), true, true),
        ] {
            let agent = agent(json!({"autonomy": own.map(|level| json!({"level": level}))}));
            let asks = |tool| matches!(rule_on(tool, &json!({}), &agent, tenant), Policy::Ask(_));
            assert_eq!(
                (asks("read_file"), asks("write_file")),
                (asks_read, asks_write),
                "{tenant:?} {own:?}"
            );
        }
    }

    #[test]
    fn a_denial_beats_every_level() {
        for level in [Full, Locked] {
            for (tool, arguments) in [("edit_file", json!({})), ("run_command", json!({"command": "ls"}))] {
                assert!(matches!(rule_on(tool, &arguments, &agent(json!({})), level), Policy::Deny(_)));
            }
        }
    }
}
