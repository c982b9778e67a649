//! A tool on an MCP server.

use std::sync::Arc;

use rmcp::{
    ServiceError,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, MetaObject, RequestMetaObject,
        ResourceContents,
    },
};
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use super::{
    CallError, answer,
    mcp_server::{Connection, HttpError, Server},
};
use crate::{
    config::ToolSettings,
    domain::{Effect, Map},
    net::Trace,
};

/// MCP has no idempotency key of its own, so ours goes in the call's `_meta`.
const IDEMPOTENCY_KEY: &str = "baton/idempotency-key";
const INVALID_PARAMS: i32 = -32602;
/// The request was not understood: its syntax, method, headers, capabilities or revision.
const NOT_UNDERSTOOD: [i32; 6] = [-32700, -32600, -32601, -32020, -32021, -32022];

pub struct McpTool {
    /// Its name on the server.
    name: String,
    server: Arc<Server>,
}

impl McpTool {
    pub fn new(name: &str, server: &Arc<Server>) -> McpTool {
        McpTool { name: name.to_owned(), server: server.clone() }
    }

    /// Its description and schema, as the server lists them.
    pub async fn describe(&self) -> Result<(Option<String>, Value), String> {
        let connection = self.server.connection().await?;
        let tool = connection.tool(&self.name)?;
        Ok((tool.description.as_deref().map(str::to_owned), Map::clone(&tool.input_schema).into()))
    }

    pub async fn call(&self, tool: &ToolSettings, arguments: &Map, key: Option<&str>) -> Result<Value, CallError> {
        let deadline = Instant::now() + tool.timeout.0;
        let connection = timeout_at(deadline, self.server.connection()).await;
        let connection =
            connection.unwrap_or_else(|_| Err("the MCP server is still starting".into())).map_err(|why| {
                tracing::warn!(server = self.server.name, "{why}");
                CallError::unreached("the tool could not be reached")
            })?;
        let mut call = CallToolRequestParams::new(self.name.clone()).with_arguments(arguments.clone());
        let mut meta = Map::new();
        meta.extend(key.map(|key| (IDEMPOTENCY_KEY.into(), key.into())));
        meta.extend(Trace::current().map(|trace| ("traceparent".into(), trace.to_string().into())));
        call.meta = (!meta.is_empty()).then_some(RequestMetaObject(MetaObject(meta)));
        match timeout_at(deadline, connection.peer.call_tool_once(call)).await {
            Ok(Ok(CallToolResponse::Complete(result))) => self.read(tool, result),
            Ok(Ok(_)) => Err(CallError::unknown("the tool asked for more input, or went on in the background")),
            Ok(Err(error)) => Err(self.classify(&error, &connection)),
            Err(_) => {
                self.server.retire_if_hung(connection);
                Err(CallError::timeout())
            }
        }
    }

    fn read(&self, tool: &ToolSettings, result: CallToolResult) -> Result<Value, CallError> {
        let prose = || result.content.iter().map(text_of).collect::<Vec<_>>().join("\n");
        let structured = result.structured_content.as_ref().map(Value::to_string);
        if result.is_error == Some(true) {
            let words = Some(prose()).filter(|words| !words.is_empty()).or(structured).unwrap_or_default();
            let message = format!("the tool reported an error: {}", self.server.screen.error(&words));
            // The SDKs report any exception so, also one that is raised after the work was done.
            let is_harmless = tool.effect() == Effect::Read || tool.errors_have_no_effect;
            return Err(if is_harmless { CallError::failed(message) } else { CallError::MayHaveActed { message } });
        }
        let text = structured.unwrap_or_else(prose);
        if text.len() > tool.max_response_bytes {
            answer::too_large(tool)
        } else {
            answer::kept(tool, self.server.screen.result(&text))
        }
    }

    fn classify(&self, error: &ServiceError, connection: &Arc<Connection>) -> CallError {
        if let ServiceError::McpError(error) = error {
            let message = format!("MCP error {}: {}", error.code.0, self.server.screen.error(&error.message));
            if NOT_UNDERSTOOD.contains(&error.code.0) {
                // As a server says after it was restarted or upgraded.
                self.server.retire(connection);
                return CallError::unreached(message);
            }
            return if error.code.0 == INVALID_PARAMS {
                CallError::failed(message)
            } else {
                CallError::unknown(message)
            };
        }
        self.server.retire(connection);
        let http = match error {
            ServiceError::TransportSend(error) => error.error.downcast_ref::<HttpError>(),
            _ => None,
        };
        let status = match http {
            Some(HttpError::Client(error)) if error.is_connect() => {
                return CallError::unreached("the tool could not be reached");
            }
            Some(HttpError::HttpStatus(error)) => Some(error.status),
            Some(HttpError::AuthRequired(_)) => Some(401),
            Some(HttpError::InsufficientScope(_)) => Some(403),
            Some(HttpError::UnexpectedServerResponse(text)) => {
                text.strip_prefix("HTTP ").and_then(|rest| rest.get(..3)?.parse().ok())
            }
            _ => None,
        };
        match status {
            Some(code @ 400..500) if code != 408 && code != 409 => CallError::Failed {
                status,
                message: format!("HTTP {code}"),
                transient: matches!(code, 400 | 404 | 429),
            },
            Some(code) => CallError::unknown(format!("HTTP {code}")),
            None => CallError::unknown("the connection broke before the tool answered"),
        }
    }
}

fn text_of(block: &ContentBlock) -> &str {
    match block {
        ContentBlock::Text(text) => &text.text,
        ContentBlock::ResourceLink(link) => &link.uri,
        ContentBlock::Resource(embedded) => match &embedded.resource {
            ResourceContents::TextResourceContents { text, .. } => text,
            _ => "[a file, left out]",
        },
        _ => "[an image or a sound, left out]",
    }
}
