//! The four agents that a new tenant starts with.

use std::sync::Arc;

use domain::base::names::Name;
use domain::model::agent::Agent;
use serde_json::json;

/// Its budget, its time or a lack of progress ends its work long before.
const DEVELOPER_ROUNDS: u32 = 100_000;

pub fn default_agents() -> Arc<[(Name, Arc<Agent>)]> {
    let reading = ["read_file", "list_directory", "search_files", "git_status", "git_diff"];
    let agent = |prompt: &str, more: &[&str]| json!({"system_prompt": prompt, "tools": ([&reading, more].concat()), "allowed_command_globs": ["*"]});
    let assistant = agent(
        include_str!("../../../../../config/agents/assistant.md"),
        &["write_file", "edit_file", "run_command"],
    );
    let mut developer = agent(
        include_str!("../../../../../config/agents/developer.md"),
        &["write_file", "edit_file", "run_command", "browser", "ask_question", "end_without_change"],
    );
    developer["max_tool_rounds"] = DEVELOPER_ROUNDS.into();
    let planner = agent(
        include_str!("../../../../../config/agents/planner.md"),
        &["run_command", "browser", "ask_question", "end_without_change"],
    );
    let reviewer = agent(
        include_str!("../../../../../config/agents/reviewer.md"),
        &["submit_review", "run_command", "browser"],
    );
    let agents =
        [("assistant", assistant), ("developer", developer), ("planner", planner), ("reviewer", reviewer)];
    agents
        .into_iter()
        .filter_map(|(name, agent)| Some((name.parse().ok()?, serde_json::from_value(agent).ok()?)))
        .collect()
}
