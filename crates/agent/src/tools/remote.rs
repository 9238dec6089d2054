//! The tools of MCP servers.

use std::collections::HashMap;

use domain::base::names::Name;
use domain::model::agent::tool::ToolName;
use domain::model::agent::transcript::Message;
use domain::model::agent::transcript::ToolOutcome;
use domain::model::tenant::mcp::McpTool;
use mcp::{Connection, Reply};
use serde_json::{Map, Value};
use std::collections::HashSet;
use std::sync::Arc;
use tokio::sync::Mutex;

use super::{Context, Product, ToolError};
use crate::link::patiently;

/// Each is opened by its first call, and lasts for the attempt.
pub struct Connections {
    open: Mutex<HashMap<Name, Connection>>,
    pub(super) browser: Mutex<Option<browser::Browser>>,
    /// The servers that have answered in the transcript, over a connection that is gone.
    used_before: HashSet<Name>,
}

impl Connections {
    pub fn after(messages: &[Arc<Message>]) -> Self {
        let server = |message: &Arc<Message>| match &**message {
            Message::Tool(result) if result.outcome == ToolOutcome::Ok => {
                result.tool.parse::<ToolName>().ok()?.server().cloned()
            }
            _ => None,
        };
        Self {
            open: Mutex::default(),
            browser: Mutex::default(),
            used_before: messages.iter().filter_map(server).collect(),
        }
    }
}

pub struct RemoteCall {
    pub server: Name,
    pub tool: McpTool,
    pub arguments: Map<String, Value>,
    /// Whether its server is a command, which works in the task's folder.
    pub changes_files: bool,
}

impl RemoteCall {
    pub async fn run(self, context: &Context<'_>) -> Result<Product, ToolError> {
        let mut open = context.connections.open.lock().await;
        let has_forgotten = self.changes_files
            && !open.contains_key(&self.server)
            && context.connections.used_before.contains(&self.server);
        let exchange = async {
            let connection = match open.remove(&self.server) {
                Some(connection) => connection,
                None => self.connect(context).await?,
            };
            Ok::<_, ToolError>((connection.call(&self.tool, self.arguments.clone()).await, connection))
        };
        let unknown = |cause: &str| ToolError(ToolOutcome::Unknown, format!("Outcome unknown: {cause}."));
        let exchanged = context.link.stop.run_until_cancelled(exchange).await;
        match exchanged.ok_or_else(|| unknown("the call was cut off"))?? {
            // The connection is dropped, and the next call gets a new one.
            (Err(mcp::Error::Unanswered(cause)), _) => Err(unknown(&cause)),
            (reply, connection) => {
                open.insert(self.server, connection);
                let Reply { mut text, images, is_error } = reply?;
                if has_forgotten {
                    text += "\n[Its server was started anew for this call, and remembers nothing but what is in files.]";
                }
                if is_error { Err(text.into()) } else { Ok(Product::Shown(text, images)) }
            }
        }
    }

    async fn connect(&self, context: &Context<'_>) -> Result<Connection, ToolError> {
        let (link, workspace) = (context.link, context.workspace);
        let endpoint = &link.grants()?.servers[&self.server].endpoint;
        let connection = match &endpoint.url {
            Some(url) => {
                let grant = patiently(|| link.host.mcp_grant(link.job, &self.server)).await?;
                Connection::over_http(url, grant, context.guard).await
            }
            None => {
                let spec = workspace.companion(endpoint.command.as_deref().unwrap_or_default()).await?;
                Connection::over_stdio(workspace.sandbox(), &spec).await
            }
        };
        Ok(connection.map_err(|error| format!("cannot reach the MCP server `{}`: {error}", self.server))?)
    }
}
