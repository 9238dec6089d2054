//! What a task may do now: its agent's grants, narrowed by its workflow, its session and whoever delegated it.

use crate::model::run::Stage;
use crate::model::run::triage::planner;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

use crate::base::names::Name;
use crate::base::paths::PathPolicy;
use crate::model::agent::Agent;
use crate::model::agent::checklist::LoopType;
use crate::model::agent::memory::Home;
use crate::model::agent::tool::{Tool, ToolName};
use crate::model::task::Task;
use crate::model::team::squad::Squad;
use crate::model::tenant::mcp::{McpServer, McpTool};
use crate::model::tenant::settings::{AutonomyLevel, Permission, Settings};
use crate::model::workflow::Narrowing;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Grants {
    pub agent: Arc<Agent>,
    /// The tenant's, or its session's or a delegator's if that is stricter. The agent's own may be stricter still.
    pub level: AutonomyLevel,
    /// Two lists of globs have no intersection that one list could hold, so a command is checked against each.
    pub narrowing: Vec<Narrowing>,
    /// Those of which the agent has a tool.
    pub servers: BTreeMap<Name, Arc<McpServer>>,
    pub squad: Option<Arc<Squad>>,
    pub home: Option<Home>,
    pub settings: Arc<Settings>,
}

impl Grants {
    /// Under the default settings, and with nothing but the agent.
    pub fn of(agent: Arc<Agent>) -> Self {
        // Every report's ruling starts from here.
        static SETTINGS: LazyLock<Arc<Settings>> = LazyLock::new(Arc::default);
        let (level, narrowing, servers, squad, home) = Default::default();
        Self { agent, level, narrowing, servers, squad, home, settings: Arc::clone(&SETTINGS) }
    }

    pub(crate) fn strictest_level(&self) -> AutonomyLevel {
        self.agent.autonomy.map_or(self.level, |own| own.level.max(self.level))
    }

    pub(crate) fn permission_for(&self, tool: Option<Tool>) -> Permission {
        let actions = &self.settings.external_actions;
        actions.rule(if tool == Some(Tool::LabelIssue) { actions.label } else { actions.comment })
    }

    /// Takes away all that the delegator lacks.
    pub(crate) fn stay_within(&mut self, delegator: Self) {
        let (own, above) = (Arc::make_mut(&mut self.agent), &delegator.agent);
        for tools in [&mut own.tools, &mut own.delegated_tools] {
            // Either side may name a whole MCP server where the other names one of its tools.
            let of_theirs = above.held_tools().filter(|theirs| tools.iter().any(|tool| tool.covers(theirs)));
            let common: BTreeSet<_> =
                tools.iter().filter(|tool| above.holds(tool)).chain(of_theirs).cloned().collect();
            *tools = common.into_iter().collect();
        }
        own.allowed_domains.retain(|host| above.allowed_domains.contains(host));
        own.credentials.retain(|given| above.credentials.contains(given));
        own.paths = own.paths.iter().chain(&above.paths).cloned().reduce(PathPolicy::and);
        self.level = self.level.max(delegator.strictest_level());
        self.narrowing.push(Narrowing {
            allowed_commands: Some(above.allowed_commands.clone()),
            allowed_command_globs: Some(above.allowed_command_globs.clone()),
            allowed_domains: None,
        });
        self.narrowing.extend(delegator.narrowing);
    }

    /// Adds the tools that come with the task's circumstances and reach nothing else, and drops those withheld.
    pub(crate) fn fit_to(&mut self, task: &Task) {
        let has_plan = self.agent.loop_type != LoopType::React;
        let implied = [
            (Tool::LoadSkill, self.squad.is_some()),
            (Tool::SetPlan, has_plan),
            (Tool::FinishStep, has_plan),
            (Tool::SubmitReview, task.progress.team.reviews_round.is_some()),
        ];
        for (tool, _) in implied.into_iter().filter(|(_, applies)| *applies) {
            Arc::make_mut(&mut self.agent).tools.push(ToolName::Own(tool));
        }
        let is_triage = task.progress.stage == Some(Stage::Triage);
        let unfit = [
            (Tool::AskQuestion, is_triage),
            (Tool::EndWithoutChange, !matches!(task.progress.stage, Some(Stage::Plan | Stage::Develop))),
            // Triage comes before every gate, and `planner` is recommended for it as one that only reads.
            (Tool::RunCommand, is_triage && task.assigned_to == Some(planner())),
        ];
        let unfit = unfit.iter().filter(|(_, applies)| *applies).map(|(tool, _)| tool);
        for tool in task.progress.team.withheld.iter().chain(unfit).copied().map(ToolName::Own) {
            if self.agent.has_tool(&tool) {
                Arc::make_mut(&mut self.agent).tools.retain(|granted| *granted != tool);
            }
        }
    }

    /// In a fixed order, each with its server.
    pub fn mcp_tools(&self) -> impl Iterator<Item = (&Name, &McpTool)> {
        let all =
            self.servers.iter().flat_map(|(id, server)| server.tools.iter().map(move |tool| (id, tool)));
        all.filter(|(_, tool)| tool.name.parse().is_ok_and(|name| self.agent.has_tool(&name)))
    }

    pub fn mcp_tool(&self, name: &str) -> Option<(&Name, &McpTool)> {
        self.mcp_tools().find(|(_, tool)| tool.name == name)
    }
}
