//! Whether a tool call may run: grants first, then the autonomy level.

use serde_json::Value;
use wildmatch::WildMatch;

use crate::base::input::{head, suggestion};
use crate::base::paths;
use crate::model::agent::grants::Grants;
use crate::model::agent::tool::{Effect, Tool, ToolName};
use crate::model::tenant::settings::{AutonomyLevel, Permission};

#[derive(Debug, Clone, PartialEq)]
pub enum Policy {
    Allow(Effect),
    Ask(Effect),
    /// With what the model is told.
    Deny(String),
}

pub fn rule_on(name: &str, arguments: &Value, grants: &Grants) -> Policy {
    let own = name.parse().ok().filter(|tool| grants.agent.has_tool(&ToolName::Own(*tool)));
    let effect = match (own, grants.mcp_tool(name)) {
        (Some(tool), _) => match effect_within_grants(tool, arguments, grants) {
            Ok(effect) => effect,
            Err(reason) => return Policy::Deny(format!("Denied: {reason}.")),
        },
        (None, Some((_, tool))) if tool.read_only => Effect::Query,
        (None, Some(_)) => Effect::Send,
        (None, None) => {
            let granted: Vec<String> = grants.agent.tools.iter().map(ToString::to_string).collect();
            let (name, nearest) = (head(name, 64), suggestion(name, granted.iter().map(String::as_str)));
            return Policy::Deny(format!("Denied: the tool `{name}` is not granted to you; {nearest}"));
        }
    };
    match (effect == Effect::External).then(|| grants.permission_for(own)) {
        Some(Permission::Deny) => {
            Policy::Deny("Denied: the tenant's `external_actions` forbids it.".to_owned())
        }
        Some(Permission::Approval) => Policy::Ask(effect),
        _ if asks_about(effect, grants) => Policy::Ask(effect),
        _ => Policy::Allow(effect),
    }
}

pub(crate) fn asks_about(effect: Effect, grants: &Grants) -> bool {
    let unasked_up_to = match effect {
        Effect::Read | Effect::ToolAction | Effect::External => AutonomyLevel::Supervised,
        Effect::RepeatableChange | Effect::Change => AutonomyLevel::Semi,
        Effect::Fetch | Effect::Query | Effect::Send => AutonomyLevel::Full,
    };
    grants.strictest_level() > unasked_up_to
}

/// As an outside agent can.
pub(crate) fn may_run_anything(grants: &Grants) -> bool {
    grants.agent.has_tool(&ToolName::Own(Tool::RunCommand)) && check_command("any; thing", grants).is_ok()
}

fn effect_within_grants(tool: Tool, arguments: &Value, grants: &Grants) -> Result<Effect, String> {
    check_grants(tool, arguments, grants)?;
    let is_write = matches!(tool, Tool::WriteFile | Tool::EditFile);
    match arguments["path"].as_str().filter(|_| is_write).and_then(|path| grants.note_at(path)) {
        Some(note) if grants.may_write(&note.shelf) => Ok(Effect::ToolAction),
        Some(_) => Err("another agent's notes are read-only".to_owned()),
        None => Ok(tool.effect(arguments)),
    }
}

/// Arguments that lack the field are invalid, and are denied for that.
fn check_grants(tool: Tool, arguments: &Value, grants: &Grants) -> Result<(), String> {
    let (text, agent) = (|field: &str| arguments[field].as_str(), &grants.agent);
    match tool {
        Tool::RunCommand => text("command").map_or(Ok(()), |line| check_command(line, grants)),
        Tool::WebSearch if grants.settings.web_search.is_none() => {
            Err("no search engine is set; an admin can set `web_search` in the settings".to_owned())
        }
        Tool::HttpRequest
            if text("url").is_some_and(|url| !url.parse().is_ok_and(|url| agent.may_reach(&url))) =>
        {
            let hosts: Vec<String> = agent.allowed_domains.iter().map(ToString::to_string).collect();
            Err(format!("the URL's host is not in your `allowed_domains`, which are {hosts:?}"))
        }
        // The worker checks again, where it can see links and sizes.
        Tool::ReadFile | Tool::WriteFile | Tool::EditFile => {
            let Some((policy, path)) = agent
                .paths
                .as_ref()
                .zip(text("path").filter(|it| grants.note_at(it).is_none()).and_then(paths::plain))
            else {
                return Ok(());
            };
            policy.check(&path, text("content").map_or(0, str::len) as u64).map_err(|fault| fault.to_string())
        }
        _ => Ok(()),
    }
}

fn check_command(line: &str, Grants { agent, narrowing, .. }: &Grants) -> Result<(), String> {
    let narrower = narrowing.iter().filter_map(|it| {
        match (it.allowed_commands.as_deref(), it.allowed_command_globs.as_deref()) {
            (None, None) => None,
            (commands, globs) => Some((commands.unwrap_or_default(), globs.unwrap_or_default())),
        }
    });
    let mut lists = narrower.chain([(&*agent.allowed_commands, &*agent.allowed_command_globs)]);
    lists.find(|(commands, globs)| !may_run(line, commands, globs)).map_or(Ok(()), |(commands, globs)| {
        Err(format!(
            "this command is not allowed. You may run exactly {commands:?}, or a line without shell operators that \
             matches one of {globs:?}"
        ))
    })
}

fn may_run(line: &str, commands: &[String], globs: &[String]) -> bool {
    // Quoted or not: telling the two apart would take a shell parser that agrees with every `sh`.
    let is_plain = !line.contains([';', '&', '|', '<', '>', '`', '$', '(', ')', '\n', '\r']);
    let matches = |glob: &String| glob == "*" || (is_plain && WildMatch::new(glob).matches(line));
    commands.iter().any(|allowed| allowed == line) || globs.iter().any(matches)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::AutonomyLevel::*;
    use super::*;
    use crate::model::agent::Agent;

    fn grants(agent: &Agent, level: AutonomyLevel) -> Grants {
        Grants { level, ..Grants::of(agent.clone().into()) }
    }

    fn rule_on(tool: &str, arguments: &Value, agent: &Agent, level: AutonomyLevel) -> Policy {
        super::rule_on(tool, arguments, &grants(agent, level))
    }

    fn may_run(agent: &Agent, line: &str) -> bool {
        check_command(line, &grants(agent, Semi)).is_ok()
    }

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
            Policy::Allow(Effect::Change)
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
        assert_eq!(rule("https://api.example.com:8443/a", Full), Policy::Allow(Effect::Fetch));
        assert_eq!(rule("https://API.EXAMPLE.com", Semi), Policy::Ask(Effect::Fetch));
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
        use crate::model::task::approval::Risk::*;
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
    fn an_mcp_tool_only_reads_by_its_servers_word() {
        for (read_only, effect) in [(true, Effect::Query), (false, Effect::Send)] {
            let tool = json!({"name": "mcp__s__t", "remote_name": "t", "description": "", "input_schema": {}, "read_only": read_only});
            let server =
                serde_json::from_value(json!({"endpoint": {"command": "c"}, "tools": [tool]})).unwrap();
            let servers = [("s".parse().unwrap(), server)].into();
            let grants = Grants { servers, ..grants(&agent(json!({"tools": ["mcp__s__*"]})), Semi) };
            assert_eq!(super::rule_on("mcp__s__t", &json!({}), &grants), Policy::Ask(effect));
        }
    }

    #[test]
    fn a_denied_write_to_a_forge_is_denied_at_full_autonomy() {
        let settings = serde_json::from_value(json!({"external_actions": {"label": "deny"}})).unwrap();
        let grants = Grants { settings, ..grants(&agent(json!({"tools": ["label_issue"]})), Full) };
        let ruling = super::rule_on("label_issue", &json!({}), &grants);
        assert!(matches!(ruling, Policy::Deny(reason) if reason.contains("external_actions")));
    }

    #[test]
    fn to_run_anything_takes_the_tool_and_every_command() {
        for (tool, glob, may) in
            [("run_command", "*", true), ("run_command", "make *", false), ("read_file", "*", false)]
        {
            let agent = agent(json!({"tools": [tool], "allowed_command_globs": [glob]}));
            assert_eq!(may_run_anything(&grants(&agent, Semi)), may, "{tool} {glob}");
        }
    }

    #[test]
    fn an_agent_writes_its_own_notes_and_no_other_members() {
        let squad = json!({
            "name": "s", "version": "", "description": "", "author": "", "page": "", "onboarding": "", "skills": {}, "workflows": [],
            "vault": [], "tools": [], "warnings": [], "members": {"other": {"skills": [], "on_heartbeat": ""}},
        });
        let (squad, home) =
            serde_json::from_value(json!([squad, {"owner": "own", "is_whole": false}])).unwrap();
        let grants = Grants { squad, home, ..grants(&agent(json!({})), Semi) };
        let write = |path| super::rule_on("write_file", &json!({"path": path}), &grants);
        assert_eq!(write("MEMORY.md"), Policy::Allow(Effect::ToolAction));
        assert!(matches!(write("agents/other/MEMORY.md"), Policy::Deny(_)));
    }

    #[test]
    fn a_search_needs_an_engine() {
        for engine in [Value::Null, json!({"kind": "searxng", "url": "https://searx.example"})] {
            let settings = serde_json::from_value(json!({"web_search": engine})).unwrap();
            let grants = Grants { settings, ..grants(&agent(json!({})), Full) };
            assert_eq!(check_grants(Tool::WebSearch, &json!({}), &grants).is_err(), engine.is_null());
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
