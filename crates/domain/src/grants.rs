//! What a task may do now: its agent's grants, narrowed by its workflow or its session.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::agent::{Agent, Credential};
use crate::limits::MAX_TOOLS;
use crate::mcp::{McpServer, McpTool};
use crate::names::Name;
use crate::settings::AutonomyLevel;
use crate::task::Task;
use crate::tool::ToolName;
use crate::workflow::{AgentNode, Narrowing, NodeKind, Workflow};
use crate::{Board, Refusal};

#[derive(Debug, Clone, PartialEq)]
pub struct Grants {
    pub agent: Arc<Agent>,
    /// The tenant's, or its session's if that is stricter. The agent's own may be stricter still.
    pub level: AutonomyLevel,
    /// Two lists of globs have no intersection that one list could hold, so a command is checked against both.
    pub narrowing: Narrowing,
    /// Those of which the agent has a tool.
    pub servers: BTreeMap<Name, Arc<McpServer>>,
}

impl Grants {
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

impl Board {
    pub fn grants(&self, task: &Task) -> Result<Grants, Refusal> {
        let name = task.assigned_to.as_ref().ok_or(Refusal::NotFound("agent"))?;
        let (agent, narrowing) = match self.node_of(task) {
            Some((workflow, NodeKind::Agent(node))) => {
                (Arc::new(self.node_agent(task, workflow, node)?), workflow.preamble.tools.clone())
            }
            _ => (self.agent("assigned_to", name)?, Narrowing::default()),
        };
        let stricter = task.progress.autonomy.into_iter().map(|own| own.level);
        let server = |tool: &ToolName| Some((tool.server()?.clone(), self.mcp_server(tool.server()?).ok()?));
        Ok(Grants {
            level: stricter.fold(self.tenant.settings.value.autonomy.level, Ord::max),
            servers: agent.tools.iter().filter_map(server).collect(),
            agent,
            narrowing,
        })
    }

    /// The workflow's own, or else the tenant's.
    pub fn agent_in(&self, workflow: &Workflow, node: &AgentNode) -> Result<Arc<Agent>, Refusal> {
        let name = node.agent_ref.parse().map_err(|fault| Refusal::invalid("agent_ref", fault))?;
        workflow.agents.get(&name).cloned().map_or_else(|| self.agent("agent_ref", &name), Ok)
    }

    fn node_agent(&self, task: &Task, workflow: &Workflow, node: &AgentNode) -> Result<Agent, Refusal> {
        let whole = self.agent_in(workflow, node)?;
        let mut agent = node.cast(&whole);
        // One of the tenant's agents may have lost a tool since the workflow was stored.
        if let Some(tools) = &node.tools {
            agent.tools = tools.iter().filter(|tool| whole.has_tool(tool)).cloned().collect();
        }
        if let Some(hosts) = &workflow.preamble.tools.allowed_domains {
            agent.allowed_domains.retain(|host| hosts.contains(host));
        }
        let run = task.run_id.and_then(|run| self.tasks.get(&run)?.progress.flow.as_ref());
        agent.credentials.extend(node.credentials.iter().filter_map(|given| {
            let secret = run?.secrets.get(&given.input)?.clone();
            Some(Credential { host: given.host.clone(), header: given.header.clone(), secret })
        }));
        Ok(agent)
    }

    /// Refuses tools that do not exist, and more than a model could be sent.
    pub fn check_tools(&self, agent: &Agent) -> Result<(), Refusal> {
        agent.tools.iter().try_for_each(|tool| self.check_tool(tool))?;
        let count = |name: &ToolName| match name {
            ToolName::Mcp { server, tool: None } => {
                self.mcp_server(server).map_or(0, |server| server.tools.len())
            }
            _ => 1,
        };
        match BTreeSet::from_iter(&agent.tools).into_iter().map(count).sum() {
            ..=MAX_TOOLS => Ok(()),
            total => {
                Err(Refusal::invalid("tools", format!("these come to {total}; the most is {MAX_TOOLS}")))
            }
        }
    }

    /// Refuses a tool of an MCP server that is not registered, or that the server lacks.
    pub fn check_tool(&self, name: &ToolName) -> Result<(), Refusal> {
        let ToolName::Mcp { server, tool: only } = name else { return Ok(()) };
        let (server, name) = (self.mcp_server(server)?, name.to_string());
        let known = || server.tools.iter().map(|tool| tool.name.as_str());
        match only.is_none() || known().any(|known| known == name) {
            true => Ok(()),
            false => Err(Refusal::unknown("tools", "tool", &name, known())),
        }
    }
}
