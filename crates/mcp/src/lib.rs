//! The MCP client: streamable HTTP through the egress guard, or a command's standard streams in the sandbox.
//!
//! It knows nothing of agents or approvals: whoever calls a tool has had permission to.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use domain::base::limits::MAX_IMAGES;
use domain::model::agent::image::Image;
use std::collections::{BTreeSet, HashMap};
use std::io::pipe;
use std::time::Duration;

use domain::base::input::{check_storable, excerpt, without_nul};
use domain::base::limits::{MAX_BODY_BYTES, MAX_DEFINITION_BYTES, MAX_TOOLS};
use domain::base::names::Name;
use domain::base::schema::Schema;
use domain::model::agent::tool::ToolName;
use domain::model::tenant::mcp::McpTool;
use domain::protocol::credentials::HttpGrant;
use egress::Guard;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{CallToolRequestParams, ClientConfig, ContentBlock, Implementation, ResourceContents};
use rmcp::service::{ClientInitializeError, RunningService};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransport, StreamableHttpClientTransportConfig, StreamableHttpError,
};
use rmcp::transport::{DynamicTransportError, IntoTransport};
use rmcp::{RoleClient, ServiceError, ServiceExt};
use sandbox::{Bounds, Sandbox, Spec};
use serde_json::{Map, Value, json};
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use url::Url;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(30);
const CALL_TIMEOUT: Duration = Duration::from_secs(120);
/// A command lives as long as its connection. Only the end of what it complains of is of use.
const COMMAND_BOUNDS: Bounds = Bounds { time: Duration::from_secs(7 * 24 * 3600), output_bytes: 1024 };
/// For a command that has closed its output to exit.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Nothing was done.
    #[error("{0}")]
    Failed(String),
    /// The call was sent, and may have had its effect.
    #[error("{0}")]
    Unanswered(String),
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::Failed(excerpt(&cause.to_string()))
}

pub struct Reply {
    pub text: String,
    pub images: Vec<Image>,
    pub is_error: bool,
}

/// Dropping it ends the session, and a command's whole tree.
pub struct Connection {
    service: RunningService<RoleClient, ClientConfig>,
    _command: Option<AbortOnDropHandle<String>>,
}

impl Connection {
    pub async fn over_http(url: &Url, grant: HttpGrant, guard: &Guard) -> Result<Self, Error> {
        let header = |(name, value): (String, String)| {
            let mut value = HeaderValue::try_from(value.trim()).map_err(failed)?;
            value.set_sensitive(true);
            Ok((HeaderName::try_from(name).map_err(failed)?, value))
        };
        let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
            .custom_headers(grant.credentials.into_iter().map(header).collect::<Result<HashMap<_, _>, _>>()?)
            .max_sse_event_size(MAX_BODY_BYTES)
            .max_json_response_size(MAX_BODY_BYTES);
        let client = guard.client_for(url, &grant.private_ranges).map_err(failed)?;
        let service = handshake(StreamableHttpClientTransport::with_client(client, config)).await?;
        Ok(Self { service, _command: None })
    }

    pub async fn over_stdio(sandbox: &Sandbox, spec: &Spec) -> Result<Self, Error> {
        let pipes = || Ok::<_, std::io::Error>((pipe()?, pipe()?, pipe()?));
        let ((stdin, to_it), (from_it, stdout), (complaints, stderr)) = pipes().map_err(failed)?;
        let process =
            sandbox.spawn_with_input(spec, stdin.into(), stdout.into(), stderr.into()).map_err(failed)?;
        let command = AbortOnDropHandle::new(tokio::spawn(async move {
            let finished = process.finish(complaints, COMMAND_BOUNDS, &CancellationToken::new()).await;
            finished
                .map_or_else(|it| it.to_string(), |it| format!("{} [{}]", it.output.text().trim(), it.ending))
        }));
        let transport = AsyncRwTransport::new(
            Receiver::from_owned_fd(from_it.into()).map_err(failed)?,
            Sender::from_owned_fd(to_it.into()).map_err(failed)?,
        );
        match handshake(transport.with_max_line_length(MAX_BODY_BYTES)).await {
            Ok(service) => Ok(Self { service, _command: Some(command) }),
            Err(error) => match timeout(EXIT_TIMEOUT, command).await {
                Ok(Ok(said)) => Err(failed(format!("the command ended before it spoke MCP: {said}"))),
                _ => Err(error),
            },
        }
    }

    /// `id` is our name for the server.
    pub async fn tools(&self, id: &Name) -> Result<Vec<McpTool>, Error> {
        let listed = timeout(HANDSHAKE_TIMEOUT, self.service.list_all_tools_with_max_pages(MAX_TOOLS)).await;
        let listed = listed.map_err(|_| failed("it did not list its tools in time"))?;
        let listed = match listed {
            Err(ServiceError::TransportSend(broken)) => return Err(failed(cause_of(broken))),
            listed => listed.map_err(failed)?.items,
        };
        let tool = |tool: rmcp::model::Tool| McpTool {
            name: ToolName::of_mcp(id, &tool.name),
            description: tool.description.unwrap_or_default().into_owned(),
            input_schema: Schema(Value::Object(Map::clone(&tool.input_schema))),
            read_only: tool.annotations.and_then(|hints| hints.read_only_hint).unwrap_or(false),
            remote_name: tool.name.into_owned(),
        };
        let tools: Vec<McpTool> = listed.into_iter().map(tool).collect();
        check_tools(&tools).map(|()| tools)
    }

    pub async fn call(&self, tool: &McpTool, arguments: Map<String, Value>) -> Result<Reply, Error> {
        let call = CallToolRequestParams::new(tool.remote_name.clone()).with_arguments(arguments);
        let result = match timeout(CALL_TIMEOUT, self.service.call_tool(call)).await {
            Ok(Ok(result)) => result,
            Ok(Err(ServiceError::McpError(refusal))) => return Err(failed(refusal.message)),
            Ok(Err(ServiceError::TransportSend(broken))) => return Err(Error::Unanswered(cause_of(broken))),
            Ok(Err(broken)) => return Err(Error::Unanswered(excerpt(&broken.to_string()))),
            Err(_) => {
                return Err(Error::Unanswered(format!(
                    "there was no answer within {} s",
                    CALL_TIMEOUT.as_secs()
                )));
            }
        };
        let mut images = Vec::new();
        let mut blocks: Vec<String> =
            result.content.into_iter().map(|block| as_text(block, &mut images)).collect();
        // Servers are asked to repeat it as text, and not all do. Python's wraps a plain result.
        let is_repeated = |structured: &Value| {
            let says = |block: &String, value: &Value| {
                value == block || serde_json::from_str::<Value>(block).is_ok_and(|it| it == *value)
            };
            blocks.iter().any(|block| {
                says(block, structured) || structured.get("result").is_some_and(|it| says(block, it))
            })
        };
        let structured = result.structured_content.filter(|structured| !is_repeated(structured));
        blocks.extend(structured.map(|structured| structured.to_string()));
        let text = blocks.join("\n");
        Ok(Reply { text: without_nul(&text), images, is_error: result.is_error.unwrap_or(false) })
    }
}

async fn handshake<E: std::error::Error + Send + Sync + 'static, A>(
    transport: impl IntoTransport<RoleClient, E, A>,
) -> Result<RunningService<RoleClient, ClientConfig>, Error> {
    let mut config = ClientConfig::default();
    config.client_info = Implementation::new("taskyard", env!("CARGO_PKG_VERSION"));
    let served = timeout(HANDSHAKE_TIMEOUT, config.serve(transport)).await;
    let silent = |_| failed(format!("it did not speak MCP within {} s", HANDSHAKE_TIMEOUT.as_secs()));
    served.map_err(silent)?.map_err(|fault| match fault {
        ClientInitializeError::TransportError { error, .. } => failed(cause_of(error)),
        other => failed(other),
    })
}

/// Without the URL, which can be a credential.
fn cause_of(broken: DynamicTransportError) -> String {
    let cause = match broken.error.downcast::<StreamableHttpError<reqwest::Error>>().map(|error| *error) {
        Ok(StreamableHttpError::Client(error)) => egress::describe(&error.without_url()),
        Ok(StreamableHttpError::AuthRequired(_)) => "it answered 401; check its `headers`".to_owned(),
        Ok(other) => other.to_string(),
        Err(other) => other.to_string(),
    };
    excerpt(&cause)
}

fn check_tools(tools: &[McpTool]) -> Result<(), Error> {
    let (whole, mut names) = (json!(tools), BTreeSet::new());
    if tools.len() > MAX_TOOLS || whole.to_string().len() > MAX_DEFINITION_BYTES {
        return Err(failed(format!("a server may have {MAX_TOOLS} tools, in {MAX_DEFINITION_BYTES} bytes")));
    }
    check_storable(&whole).map_err(|refusal| failed(format!("its list of tools: {refusal}")))?;
    tools.iter().try_for_each(|McpTool { name, input_schema, .. }| match names.insert(name) {
        true => input_schema.check(name).map_err(failed),
        false => Err(failed(format!("two of its tools would be named `{name}`"))),
    })
}

/// An image goes to `images`, and leaves a word in its place.
fn as_text(block: ContentBlock, images: &mut Vec<Image>) -> String {
    let mut keep = |encoded: &str| {
        let bytes = BASE64_STANDARD.decode(encoded).map_err(|_| "it is not base64".to_owned());
        match bytes.and_then(Image::read) {
            Ok(_) if images.len() == MAX_IMAGES => {
                format!("[An image, left out: a result may have {MAX_IMAGES}]")
            }
            Ok(image) => {
                images.push(image);
                "[An image]".to_owned()
            }
            Err(cause) => format!("[Binary content, left out: {cause}]"),
        }
    };
    match block {
        ContentBlock::Text(text) => text.text,
        ContentBlock::Image(image) => keep(&image.data),
        ContentBlock::ResourceLink(link) => format!("[A link to {}]", link.uri),
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { text, .. } => text,
            ResourceContents::BlobResourceContents { blob, .. } => keep(&blob),
            _ => "[A binary resource, left out]".to_owned(),
        },
        _ => "[A sound, left out]".to_owned(),
    }
}
