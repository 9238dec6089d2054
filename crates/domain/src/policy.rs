//! Whether a tool call may run: grants first, then the autonomy level.

use serde_json::Value;
use wildmatch::WildMatch;

use crate::agent::Agent;
use crate::input::{head, suggestion};
use crate::paths;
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
    if let Err(reason) = check_grants(tool, arguments, agent) {
        return Policy::Deny(format!("Denied: {reason}."));
    }
    let level = agent.autonomy.map_or(tenant_level, |own| own.level.max(tenant_level));
    let unasked_up_to = match tool.effect(arguments) {
        Effect::Read => AutonomyLevel::Supervised,
        Effect::RepeatableChange | Effect::Change => AutonomyLevel::Semi,
        Effect::Fetch | Effect::Send => AutonomyLevel::Full,
    };
    if level <= unasked_up_to { Policy::Allow(tool) } else { Policy::Ask(tool) }
}

/// Arguments that lack the field are invalid, and are denied for that.
fn check_grants(tool: Tool, arguments: &Value, agent: &Agent) -> Result<(), String> {
    let text = |field: &str| arguments[field].as_str();
    match tool {
        Tool::RunCommand if text("command").is_some_and(|line| !may_run(agent, line)) => Err(format!(
            "this command is not allowed. You may run exactly {:?}, or a line without shell operators that \
             matches one of {:?}",
            agent.allowed_commands, agent.allowed_command_globs
        )),
        Tool::HttpRequest
            if text("url").is_some_and(|url| !url.parse().is_ok_and(|url| agent.may_reach(&url))) =>
        {
            let hosts: Vec<String> = agent.allowed_domains.iter().map(ToString::to_string).collect();
            Err(format!("the URL's host is not in your `allowed_domains`, which are {hosts:?}"))
        }
        // The worker checks again, where it can see links and sizes.
        Tool::ReadFile | Tool::WriteFile | Tool::EditFile => {
            let Some((policy, path)) = agent.paths.as_ref().zip(text("path").and_then(paths::plain)) else {
                return Ok(());
            };
            policy.check(&path, text("content").map_or(0, str::len) as u64).map_err(|fault| fault.to_string())
        }
        _ => Ok(()),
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
    fn an_allowed_command_is_allowed() {
        let agent = agent(json!({"allowed_commands": ["ls"]}));
        assert_eq!(
            rule_on("run_command", &json!({"command": "ls"}), &agent, Semi),
            Policy::Allow(Tool::RunCommand)
        );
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
    fn leaving_the_sandbox_needs_the_exact_host_and_is_asked_about_below_full() {
        let agent = agent(json!({"tools": ["http_request"], "allowed_domains": ["API.example.com"]}));
        let rule = |url: &str, level| rule_on("http_request", &json!({"url": url}), &agent, level);
        assert_eq!(rule("https://api.example.com:8443/a", Full), Policy::Allow(Tool::HttpRequest));
        assert_eq!(rule("https://API.EXAMPLE.com", Semi), Policy::Ask(Tool::HttpRequest));
        for url in [
            "https://example.com",
            "https://a.api.example.com",
            "https://api.example.com.example.org",
            "https://api.example.com@example.org",
            "api.example.com",
        ] {
            assert!(matches!(rule(url, Full), Policy::Deny(_)), "{url}");
        }
    }

    #[test]
    fn only_a_get_or_a_head_is_a_read() {
        use crate::approval::Risk::*;
        for (method, risk) in [(None, Low), (Some("GET"), Low), (Some("HEAD"), Low), (Some("POST"), High)] {
            assert_eq!(Tool::HttpRequest.effect(&json!({"method": method})).risk(), risk, "{method:?}");
        }
        assert_eq!([Tool::WriteFile, Tool::HttpRequest].map(Tool::changes_files), [true, false]);
    }

    #[test]
    fn a_path_is_denied_before_anyone_is_asked() {
        let agent = agent(json!({"paths": {"deny": [".env"], "max_file_bytes": 3}}));
        for (tool, arguments, is_denied) in [
            ("read_file", json!({"path": "a/../.env"}), true),
            ("write_file", json!({"path": "a", "content": "four"}), true),
            ("write_file", json!({"path": "a", "content": "two"}), false),
        ] {
            assert_eq!(matches!(rule_on(tool, &arguments, &agent, Locked), Policy::Deny(_)), is_denied);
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
