//! Works out a task's grants from its agent, its workflow, its session and whoever delegated it.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::base::limits::MAX_TOOLS;
use crate::base::names::Name;
use crate::base::refusal::Refusal;
use crate::model::agent::grants::Grants;
use crate::model::agent::memory::Home;
use crate::model::agent::tool::{Tool, ToolName};
use crate::model::agent::{Agent, Credential};
use crate::model::task::Task;
use crate::model::workflow::{AgentNode, NodeKind, Workflow};
use crate::state::tenant::TenantState;

impl TenantState {
    /// Those of its agent and of its repository. It is asked of each queued task, so it builds no grants.
    pub fn worker_labels(&self, task: &Task) -> Vec<Name> {
        let agent = match self.node_of(task) {
            Some((workflow, NodeKind::Agent(node))) => self.agent_in(workflow, node).ok(),
            _ => task.assigned_to.as_ref().and_then(|name| self.agent_named(name).cloned()),
        };
        let repo = task.workspace.repo.as_ref().and_then(|repo| self.repo(repo).ok());
        let of_agent = agent.iter().flat_map(|agent| &agent.worker_labels);
        of_agent.chain(repo.iter().flat_map(|repo| &repo.worker_labels)).cloned().collect()
    }

    pub fn grants(&self, task: &Task) -> Result<Grants, Refusal> {
        let name = task.assigned_to.as_ref().ok_or(Refusal::NotFound("agent"))?;
        let (mut grants, is_the_tenants) = match self.node_of(task) {
            Some((workflow, NodeKind::Agent(node))) => {
                let grants = Grants::of(Arc::new(self.node_agent(task, workflow, node)?));
                (
                    Grants { narrowing: vec![workflow.preamble.tools.clone()], ..grants },
                    !workflow.agents.contains_key(name),
                )
            }
            _ if task.progress.part.is_some() => (Grants::of(Arc::new(self.cast_in_round(task)?)), false),
            _ => match (self.agent("assigned_to", name)?, self.trial_of(task)) {
                (agent, Some(trial)) => {
                    (Grants::of(Arc::new(super::casting::cast_in_trial(&agent, trial))), false)
                }
                (agent, None) => (Grants::of(agent), true),
            },
        };
        let settings = &self.tenant.settings.value;
        grants.level =
            task.progress.autonomy.into_iter().map(|own| own.level).fold(settings.autonomy.level, Ord::max);
        grants.settings = Arc::clone(settings);
        // A workflow's own agent may have the name of one of the tenant's, and must not get its notes.
        if is_the_tenants {
            grants.squad = self.squad_of(name).cloned();
            let needs_files =
                task.workspace.repo.is_some() || grants.agent.has_tool(&ToolName::Own(Tool::RunCommand));
            let is_whole = grants.squad.is_some() && !needs_files;
            grants.home = grants.agent.notes.then(|| Home { owner: name.clone(), is_whole });
        }
        if let Some(parent) = task.parent_id.filter(|_| task.progress.team.is_delegated) {
            grants.stay_within(self.grants(&*self.task(parent)?)?);
        }
        grants.fit_to(task);
        let server = |tool: &ToolName| Some((tool.server()?.clone(), self.mcp_server(tool.server()?).ok()?));
        grants.servers = grants.agent.tools.iter().filter_map(server).collect();
        Ok(grants)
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
        agent.held_tools().try_for_each(|tool| self.check_tool(tool))?;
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
