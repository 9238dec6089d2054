//! The MCP servers whose tools a tenant's agents may be granted.

use std::sync::Arc;

use crate::api::configuration::definitions::Entry;
use axum::extract::State;
use domain::TenantState;
use domain::base::input::check_text;
use domain::base::limits::MAX_MCP_ID_BYTES;
use domain::base::names::Name;
use domain::model::tenant::mcp::{McpEndpoint, McpServer, McpTool};
use domain::protocol::definition::{Definition, DefinitionName};
use mcp::Connection;
use utoipa_axum::routes;

use super::definitions;
use crate::api::Routes;
use crate::http::app::App;
use crate::http::auth::Caller;
use crate::http::extract::{PageQuery, Path, Query};
use crate::http::problem::{Problem, Result};
use crate::http::submit::{Rendered, Submission};
use crate::views::{McpServerView, Page};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_mcp_servers)).routes(routes!(
        put_mcp_server,
        get_mcp_server,
        delete_mcp_server
    ))
}

async fn ask_for_tools(
    app: &App,
    tenant_state: &TenantState,
    id: &Name,
    endpoint: &McpEndpoint,
) -> Result<Vec<McpTool>> {
    let (field, listed) = match &endpoint.url {
        Some(url) => {
            definitions::check_url("url", url, &tenant_state.tenant.terms.value).await?;
            let grant = app.mcp_grant(tenant_state, endpoint, url)?;
            ("url", async { Connection::over_http(url, grant, &app.guard).await?.tools(id).await }.await)
        }
        None => {
            let (_slot, folder) = (
                app.workspaces.command_slot(tenant_state.tenant.id).await,
                tempfile::tempdir().map_err(Problem::internal)?,
            );
            let spec = workspace::shell_in(folder.path(), endpoint.command.as_deref().unwrap_or_default());
            (
                "command",
                async { Connection::over_stdio(app.workspaces.sandbox(), &spec).await?.tools(id).await }
                    .await,
            )
        }
    };
    match listed {
        Ok(tools) => Ok(tools),
        Err(error) => {
            let said = app.redact_for(tenant_state, &error.to_string()).await;
            Err(Problem::invalid(field, said))
        }
    }
}

/// Register an MCP server. It is asked for its tools now, and again only when it is stored again.
#[utoipa::path(
    put, path = "/v1/mcp-servers/{id}", tag = "mcp", security(("bearer" = ["admin"])),
    request_body = McpEndpoint, responses((status = OK, body = McpServerView), (status = CREATED, body = McpServerView))
)]
async fn put_mcp_server(caller: Caller, Path(id): Path<Name>, request: Submission) -> Result<Rendered> {
    let body = prepare(Entry::of(&caller, &request)?, &id).await?;
    definitions::put(&caller, &request, DefinitionName::McpServer(id), body).await
}

pub async fn prepare(entry: Entry<'_>, id: &Name) -> Result<Definition> {
    let entry = entry.without(&["tools"]);
    let endpoint: McpEndpoint = entry.decode("id", id.as_str())?;
    endpoint.check()?;
    check_text("id", id.as_str(), MAX_MCP_ID_BYTES)?;
    let tools = ask_for_tools(entry.app, &entry.tenant_state, id, &endpoint).await?;
    Ok(Definition::McpServer(Arc::new(McpServer { endpoint, tools })))
}

/// Show an MCP server and its tools. Only admins may, since a URL can be a credential.
#[utoipa::path(
    get, path = "/v1/mcp-servers/{id}", tag = "mcp", security(("bearer" = ["admin"])),
    responses((status = OK, body = McpServerView))
)]
async fn get_mcp_server(State(app): State<App>, caller: Caller, Path(id): Path<Name>) -> Result<Rendered> {
    definitions::get(&app, &caller, &DefinitionName::McpServer(id))
}

/// List the MCP servers.
#[utoipa::path(
    get, path = "/v1/mcp-servers", tag = "mcp", security(("bearer" = ["admin"])),
    params(PageQuery), responses((status = OK, body = Page<McpServerView>))
)]
async fn list_mcp_servers(
    State(app): State<App>,
    caller: Caller,
    Query(page): Query<PageQuery>,
) -> Result<Rendered> {
    definitions::list(&app, &caller, "mcp_server", &page)
}

/// Delete an MCP server of which no agent has a tool.
#[utoipa::path(
    delete, path = "/v1/mcp-servers/{id}", tag = "mcp", security(("bearer" = ["admin"])),
    responses((status = NO_CONTENT))
)]
async fn delete_mcp_server(caller: Caller, Path(id): Path<Name>, request: Submission) -> Result<Rendered> {
    definitions::delete(&caller, &request, DefinitionName::McpServer(id)).await
}
