//! The connection to one MCP server: made when it is first needed, and again whenever it has died.

use std::{
    process::Stdio,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use futures_util::future::{BoxFuture, FutureExt, Shared};
use rmcp::{
    Peer, RoleClient,
    model::{ClientConfig, ClientRequest, Implementation, ListToolsRequest, ProtocolVersion, Tool},
    service::{ClientInitializeError, ClientLifecycleMode, RunningService, serve_client_with_lifecycle},
    transport::{
        IntoTransport, StreamableHttpClientTransport, TokioChildProcess,
        streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError},
    },
};
use secrecy::ExposeSecret;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::{ChildStderr, Command},
    task::JoinHandle,
    time::timeout,
};
use tokio_util::sync::CancellationToken;

use super::{
    answer::Screen,
    http::{CONNECT_TIMEOUT, is_unrepeatable},
};
use crate::{
    config::{McpSettings, Settings},
    domain::suggestion,
    net,
};

/// To start and list its tools, or to show that it is still alive.
const PATIENCE: Duration = Duration::from_secs(30);
/// An answer beyond this breaks the connection. Tools' own limits are applied after it.
const MIN_MESSAGE_LIMIT: usize = 16 << 20;
const MAX_REQUESTS_AT_ONCE: usize = 256;
/// What a program needs to run at all. Baton's own keys are not among them.
const INHERITED: [&str; 14] = [
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "LANG",
    "LC_ALL",
    "TZ",
    "TMPDIR",
    "TEMP",
    "PATHEXT",
    "SYSTEMROOT",
    "USERPROFILE",
    "APPDATA",
    "LOCALAPPDATA",
];

pub type HttpError = StreamableHttpError<reqwest::Error>;
type Service = RunningService<RoleClient, ClientConfig>;
type Connecting = Shared<BoxFuture<'static, Result<Arc<Connection>, String>>>;

pub struct Server {
    pub name: String,
    pub screen: Screen,
    settings: McpSettings,
    client: Option<reqwest::Client>,
    message_limit: usize,
    log_text: bool,
    current: Mutex<Option<Connecting>>,
    stopped: CancellationToken,
}

pub struct Connection {
    pub peer: Peer<RoleClient>,
    tools: Vec<Tool>,
    /// Dropping it ends the session, and the program.
    service: Mutex<Option<Service>>,
}

impl Connection {
    pub fn tool(&self, name: &str) -> Result<&Tool, String> {
        let names = self.tools.iter().map(|tool| tool.name.as_ref());
        let found = self.tools.iter().find(|tool| tool.name == name);
        found.ok_or_else(|| format!("the server has no tool named `{name}`.{}", suggestion(name, names)))
    }
}

impl Server {
    pub fn new(name: &str, settings: &McpSettings, desk: &Settings) -> anyhow::Result<Server> {
        let tools = || desk.tools.values().filter(|tool| tool.mcp.as_deref() == Some(name));
        let url = settings.url.as_ref().map(|url| &url.0);
        let headers = net::headers(&settings.headers).map_err(anyhow::Error::msg)?;
        anyhow::ensure!(url.is_some() || headers.is_empty(), "`headers` are for a server with a `url`");
        anyhow::ensure!(
            url.is_none() || (settings.args.is_empty() && settings.env.is_empty()),
            "`args` and `env` are for a server with a `command`"
        );
        let client = url.map(|url| {
            let builder = net::client_builder_for([url].into_iter()).connect_timeout(CONNECT_TIMEOUT);
            let builder = if tools().any(is_unrepeatable) { builder.pool_max_idle_per_host(0) } else { builder };
            builder.default_headers(headers).build()
        });
        Ok(Server {
            name: name.to_owned(),
            screen: Screen::new(if url.is_some() { &settings.headers } else { &settings.env }, url),
            settings: settings.clone(),
            client: client.transpose()?,
            message_limit: tools()
                .map(|tool| tool.max_response_bytes.saturating_mul(4))
                .fold(MIN_MESSAGE_LIMIT, usize::max),
            log_text: desk.desk.log_text,
            current: Mutex::default(),
            stopped: CancellationToken::new(),
        })
    }

    /// Callers share one attempt, which goes on if they give up: a slow program still gets to start.
    pub async fn connection(self: &Arc<Self>) -> Result<Arc<Connection>, String> {
        let connecting = {
            let mut current = lock(&self.current);
            let alive =
                |made: &Result<Arc<Connection>, _>| made.as_ref().is_ok_and(|it| !it.peer.is_transport_closed());
            current.take_if(|connecting| connecting.peek().is_some_and(|made| !alive(made)));
            current.get_or_insert_with(|| self.start_connecting()).clone()
        };
        connecting.await
    }

    /// The next call connects afresh. Calls that are under way keep the old connection until they end.
    pub fn retire(&self, connection: &Arc<Connection>) {
        let is_it = |made: &Result<Arc<Connection>, _>| made.as_ref().is_ok_and(|it| Arc::ptr_eq(it, connection));
        lock(&self.current).take_if(|connecting| connecting.peek().is_some_and(is_it));
    }

    /// After a timeout: a slow tool is no reason to restart a server, but one that answers nothing at all is.
    pub fn retire_if_hung(self: &Arc<Self>, connection: Arc<Connection>) {
        let server = self.clone();
        tokio::spawn(async move {
            let listing = connection.peer.send_request(ClientRequest::ListToolsRequest(ListToolsRequest::default()));
            if timeout(PATIENCE, listing).await.is_err() {
                server.retire(&connection);
            }
        });
    }

    pub async fn stop(&self) {
        self.stopped.cancel();
        let Some(connecting) = lock(&self.current).take() else { return };
        let service = connecting.await.ok().and_then(|connection| lock(&connection.service).take());
        if let Some(service) = service {
            drop(service.cancel().await);
        }
    }

    fn start_connecting(self: &Arc<Self>) -> Connecting {
        let server = self.clone();
        let task = tokio::spawn(async move {
            let made = match server.stopped.run_until_cancelled(timeout(PATIENCE, server.connect())).await {
                Some(made) => made.unwrap_or_else(|_| Err(format!("no answer within {} seconds", PATIENCE.as_secs()))),
                None => Err("Baton is stopping".to_owned()),
            };
            made.map(Arc::new)
                .map_err(|why| format!("cannot connect to mcp.{}: {}", server.name, server.screen.error(&why)))
        });
        let connecting = task.map(|ended| ended.unwrap_or_else(|error| Err(error.to_string()))).boxed().shared();
        // Driven to its end, so that an old failure is not taken for an attempt that is still under way.
        tokio::spawn(connecting.clone());
        connecting
    }

    async fn connect(&self) -> Result<Connection, String> {
        let either = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
        };
        // Some legacy servers die of the probe for the current revision.
        let service = match self.open(either).await {
            Ok(service) => service,
            Err(first) => self.open(ClientLifecycleMode::Initialize).await.map_err(|_| first)?,
        };
        // Listing also tells the transport which arguments a server wants in headers.
        let tools = service.list_all_tools().await.map_err(|error| error.to_string())?;
        tracing::info!(server = self.name, tools = tools.len(), "connected to an MCP server");
        Ok(Connection { peer: service.peer().clone(), tools, service: Mutex::new(Some(service)) })
    }

    async fn open(&self, mode: ClientLifecycleMode) -> Result<Service, String> {
        if let Some((client, url)) = self.client.clone().zip(self.settings.url.as_ref()) {
            let mut config = StreamableHttpClientTransportConfig::with_uri(url.0.as_str());
            config.max_concurrent_requests = MAX_REQUESTS_AT_ONCE;
            config.max_json_response_size = self.message_limit;
            config.max_sse_event_size = self.message_limit;
            return serve(StreamableHttpClientTransport::with_client(client, config), mode).await;
        }
        let program = self.settings.command.as_deref().unwrap_or_default();
        let mut command = Command::new(program);
        command.args(&self.settings.args).env_clear();
        command.envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        command.envs(self.settings.env.iter().map(|(name, value)| (name, value.expose_secret())));
        let child =
            TokioChildProcess::builder(command).stderr(Stdio::piped()).max_line_length(self.message_limit).spawn();
        let (child, stderr) = child.map_err(|error| format!("cannot start `{program}`: {error}"))?;
        let last_words = stderr.map(|stderr| self.drain(stderr));
        match (serve(child, mode).await, last_words) {
            (Err(why), Some(last_words)) => match timeout(Duration::from_secs(1), last_words).await {
                Ok(Ok(words)) if !words.is_empty() => Err(format!("{why}; it last wrote: {words}")),
                _ => Err(why),
            },
            (served, _) => served,
        }
    }

    /// Reads a program's log to its end, and gives the last line. It may hold customers' text.
    fn drain(&self, stderr: ChildStderr) -> JoinHandle<String> {
        const LONGEST_LINE: u64 = 8 << 10;
        let (name, logged, screen) = (self.name.clone(), self.log_text, Screen::new(&self.settings.env, None));
        tokio::spawn(async move {
            let (mut reader, mut line, mut last) = (BufReader::new(stderr), Vec::new(), String::new());
            while (&mut reader).take(LONGEST_LINE).read_until(b'\n', &mut line).await.is_ok_and(|read| read > 0) {
                if !line.trim_ascii().is_empty() {
                    last = screen.error(&String::from_utf8_lossy(&line));
                    if logged {
                        tracing::info!(server = name, "{last}");
                    }
                }
                line.clear();
            }
            last
        })
    }
}

async fn serve<E, A>(
    transport: impl IntoTransport<RoleClient, E, A>,
    mode: ClientLifecycleMode,
) -> Result<Service, String>
where
    E: std::error::Error + Send + Sync + 'static,
{
    let client = ClientConfig::new(Default::default(), Implementation::new("baton", env!("CARGO_PKG_VERSION")));
    let client = client.with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
    serve_client_with_lifecycle(client, transport, mode).await.map_err(|error| explain(&error))
}

/// The library's own wording is mostly the names of its types.
fn explain(error: &ClientInitializeError) -> String {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => explain(fallback),
        ClientInitializeError::TransportError { error, .. } => match error.error.downcast_ref::<HttpError>() {
            Some(HttpError::Client(error)) => net::root_cause(error),
            _ => error.error.to_string(),
        },
        other => other.to_string(),
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
