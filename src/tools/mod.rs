//! The company's systems: tools over HTTP and MCP. A call here is one attempt; the ledger decides on another.

mod answer;
mod arguments;
mod definition;
mod http;
mod mcp;
mod mcp_server;
mod oauth;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Context, anyhow, bail};
use futures_util::future::{join_all, try_join_all};
use serde_json::Value;

pub use self::{
    definition::{Listed, Listings, ToolDefinition, ToolDefinitions},
    oauth::{Token, Tokens},
};
use self::{
    http::{Clients, HttpTool},
    mcp::McpTool,
    mcp_server::Server,
};
use crate::{
    config::{Settings, ToolSettings},
    domain::Map,
};

#[derive(Default)]
pub struct Tools {
    tools: BTreeMap<String, Tool>,
    servers: BTreeMap<String, Arc<Server>>,
}

pub struct Tool {
    pub definition: Arc<ToolDefinition>,
    listed: Listed,
    transport: Transport,
}

enum Transport {
    Http(Box<HttpTool>),
    Mcp(McpTool),
}

/// Messages hold no URL, header or secret, so a model may read them.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum CallError {
    /// It certainly had no effect.
    #[error("{message}")]
    Failed { status: Option<u16>, message: String, transient: bool },
    /// The tool says that a write failed, but not how far it had got.
    #[error("{message}")]
    MayHaveActed { message: String },
    /// No answer says whether it had its effect.
    #[error("{message}")]
    Unknown { message: String },
}

impl CallError {
    pub fn status(&self) -> Option<u16> {
        if let CallError::Failed { status, .. } = self { *status } else { None }
    }

    pub fn failed(message: impl Into<String>) -> CallError {
        CallError::Failed { status: None, message: message.into(), transient: false }
    }

    fn unreached(message: impl Into<String>) -> CallError {
        CallError::Failed { status: None, message: message.into(), transient: true }
    }

    fn unknown(message: impl Into<String>) -> CallError {
        CallError::Unknown { message: message.into() }
    }

    fn timeout() -> CallError {
        CallError::unknown("the tool did not answer in time")
    }
}

impl Tools {
    /// Connects to an MCP server only if a tool takes its description or its schema from there.
    pub async fn start(settings: &Settings) -> anyhow::Result<Tools> {
        let (servers, transports) = prepare(settings)?;
        let tools = settings.tools.iter().zip(transports).map(|((name, settings), transport)| async move {
            let tool = Tool::new(name, settings, transport).await.with_context(|| format!("tools.{name}"))?;
            anyhow::Ok((name.clone(), tool))
        });
        match try_join_all(tools).await {
            Ok(tools) => Ok(Tools { tools: tools.into_iter().collect(), servers }),
            Err(error) => {
                Tools { tools: BTreeMap::new(), servers }.stop().await;
                Err(error)
            }
        }
    }

    /// What `start` checks, as far as that needs no connection.
    pub fn check_offline(settings: &Settings) -> anyhow::Result<()> {
        prepare(settings).map(drop)
    }

    /// For each MCP server: whether it answers, and has the tools that are declared on it.
    pub async fn probe(&self) -> Vec<(String, Result<(), String>)> {
        let probes = self.servers.iter().map(|(name, server)| async move {
            let declared = self
                .tools
                .values()
                .map(|tool| &tool.definition)
                .filter(|tool| tool.settings.mcp.as_ref() == Some(name));
            let mut names = declared.map(|tool| tool.settings.mcp_name.as_ref().unwrap_or(&tool.name));
            let connection = server.connection().await;
            (name.clone(), connection.and_then(|connection| names.try_for_each(|name| connection.tool(name).map(drop))))
        });
        join_all(probes).await
    }

    pub fn get(&self, name: &str) -> Option<&Tool> {
        self.tools.get(name)
    }

    pub fn definitions(&self) -> ToolDefinitions {
        self.tools.iter().map(|(name, tool)| (name.clone(), tool.definition.clone())).collect()
    }

    /// What the MCP servers said of their tools at the start.
    pub fn listings(&self) -> Listings {
        let mut listings = Listings::default();
        self.tools.values().for_each(|tool| listings.add(&tool.definition, &tool.listed));
        listings
    }

    /// Ends MCP sessions and the programs that were started for them.
    pub async fn stop(&self) {
        join_all(self.servers.values().map(|server| server.stop())).await;
    }
}

type Servers = BTreeMap<String, Arc<Server>>;

/// The servers, and a transport for each tool in order.
fn prepare(settings: &Settings) -> anyhow::Result<(Servers, Vec<Transport>)> {
    let servers = settings.mcp.iter().map(|(name, server)| {
        Ok((name.clone(), Arc::new(Server::new(name, server, settings).with_context(|| format!("mcp.{name}"))?)))
    });
    let servers = servers.collect::<anyhow::Result<Servers>>()?;
    let clients = Clients::new(settings.tools.values())?;
    let tokens = settings.oauth.iter().map(|(name, client)| Ok((name, Arc::new(Tokens::new(client)?))));
    let tokens = tokens.collect::<reqwest::Result<BTreeMap<_, _>>>()?;
    let transports = settings.tools.iter().map(|(name, tool)| {
        if let Some((key, fault)) = tool.faults().into_iter().next() {
            bail!("tools.{name}.{key}: {fault}");
        }
        let transport = match (&tool.url, tool.mcp.as_ref().and_then(|server| servers.get(server))) {
            (Some(url), _) => {
                let tokens = tool.oauth.as_ref().and_then(|client| tokens.get(client)).cloned();
                HttpTool::new(url, tool, &clients, tokens).map(|http| Transport::Http(http.into()))
            }
            (None, Some(server)) => Ok(Transport::Mcp(McpTool::new(tool.mcp_name.as_ref().unwrap_or(name), server))),
            (None, None) => Err("give `url`, or the name of a server as `mcp`".to_owned()),
        };
        transport.map_err(|fault| anyhow!("tools.{name}: {fault}"))
    });
    let transports = transports.collect::<anyhow::Result<_>>()?;
    Ok((servers, transports))
}

impl Tool {
    async fn new(name: &str, settings: &ToolSettings, transport: Transport) -> anyhow::Result<Tool> {
        let mut listed = Listed::default();
        if let Transport::Mcp(tool) = &transport
            && (settings.description.is_none() || settings.parameters.is_none())
        {
            let (description, schema) = tool.describe().await.map_err(anyhow::Error::msg)?;
            listed = Listed { description, schema: Some(schema) };
        }
        let definition = ToolDefinition::new(name, settings, listed.clone()).map_err(anyhow::Error::msg)?;
        Ok(Tool { definition: Arc::new(definition), listed, transport })
    }

    /// Exactly one attempt. `arguments` include the bound values.
    pub async fn call(&self, arguments: &Map, idempotency_key: Option<&str>) -> Result<Value, CallError> {
        match &self.transport {
            Transport::Http(tool) => tool.call(&self.definition.settings, arguments, idempotency_key).await,
            // Boxed, so that HTTP calls in flight do not pay for the size of this future.
            Transport::Mcp(tool) => Box::pin(tool.call(&self.definition.settings, arguments, idempotency_key)).await,
        }
    }
}
