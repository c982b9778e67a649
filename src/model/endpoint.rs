//! One configured model: its address, its limits, and a call with retries.

use std::{
    sync::{
        Arc, LazyLock, Weak,
        atomic::{AtomicU16, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::{Context, anyhow, ensure};
use reqwest::{
    Client, Method,
    header::{HeaderMap, SERVER},
};
use serde_json::{Value, json};
use tokio::{
    sync::Semaphore,
    time::{Instant, sleep, timeout, timeout_at},
};
use url::Url;

use super::{
    Failure, Line, OutputSchema, ToolSpec,
    address::{address, expected_quirks, headers},
    api::{self, Dialect, Extra, Reply, Request, StopReason, Tokens},
    failure::ProviderError,
    fault::{FIRST_PAUSE, Fault, RETRIES, advice},
    health::{Checkpoint, Health, Symptom},
    history::{self, CallIds},
    quirks::{self, Quirk, Quirks},
};
use crate::{
    config::{Api, ModelSettings},
    domain::{Usage, clip},
    net::{self, Secrets},
};

const LONGEST_PAUSE_BETWEEN_PROBES: Duration = Duration::from_secs(15);
/// A caller that gives up sooner than this says nothing about the model.
const SUSPICIOUS_WAIT: Duration = Duration::from_millis(if cfg!(test) { 20 } else { 5_000 });
const MAX_RESPONSE_BYTES: usize = 16 << 20;

#[derive(Clone, Copy)]
pub struct Prompt<'a> {
    pub system: &'a str,
    pub lines: &'a [Line<'a>],
    pub tools: &'a [&'a ToolSpec],
    pub output: Option<&'a OutputSchema>,
    /// What was wrong with the last reply.
    pub correction: Option<&'a str>,
}

pub struct Endpoint {
    pub name: String,
    settings: ModelSettings,
    dialect: &'static dyn Dialect,
    client: Client,
    url: Url,
    headers: HeaderMap,
    extra: Extra,
    permits: Semaphore,
    quirks: AtomicU16,
    health: Health,
}

impl Endpoint {
    pub fn new(name: &str, settings: &ModelSettings, client: Client) -> anyhow::Result<Endpoint> {
        ensure!(settings.max_output_tokens > 0, "max_output_tokens must be more than zero");
        ensure!(settings.context_window >= 256, "context_window must be at least 256");
        ensure!(!settings.timeout.0.is_zero(), "timeout must be more than zero");
        let dialect = api::dialect(settings.api);
        Ok(Endpoint {
            name: name.to_owned(),
            settings: settings.clone(),
            dialect,
            client,
            url: address(settings, dialect.path()),
            headers: headers(settings)?,
            extra: Extra::new(settings)?,
            permits: Semaphore::new(settings.concurrency.min(Semaphore::MAX_PERMITS)),
            quirks: AtomicU16::new(expected_quirks(settings).0),
            health: Health::default(),
        })
    }

    pub fn is_up(&self) -> bool {
        self.health.is_up()
    }

    pub fn fallback(&self) -> Option<&str> {
        self.settings.fallback.as_deref()
    }

    pub fn priced(&self, tokens: Tokens) -> Usage {
        let cost = self.settings.price.map(|price| {
            let fresh = tokens.input.saturating_sub(tokens.cached).saturating_sub(tokens.cache_written);
            let millionths = fresh as f64 * price.input
                + tokens.cached as f64 * price.cached_input.unwrap_or(price.input)
                + tokens.cache_written as f64 * price.cache_write.unwrap_or(price.input)
                + tokens.output as f64 * price.output;
            millionths / 1e6
        });
        Usage { input_tokens: tokens.input, cached_tokens: tokens.cached, output_tokens: tokens.output, cost }
    }

    /// Waits for a free place, asks, and tells the circuit breaker how it went.
    pub async fn call(self: &Arc<Self>, prompt: Prompt<'_>) -> Result<Reply, Failure> {
        let patience = self.settings.timeout.0;
        let Ok(Ok(_permit)) = timeout(patience, self.permits.acquire()).await else {
            tracing::warn!(model = self.name, "no call ended in time to make room under `concurrency`");
            return Err(Failure::Unavailable);
        };
        if !self.is_up() {
            return Err(Failure::Unavailable);
        }
        let mut watch = Watch { endpoint: self, checkpoint: self.health.checkpoint(), began: Some(Instant::now()) };
        let limit = self.settings.max_output_tokens.min(self.settings.context_window / 2);
        let result = self.exchange(prompt, limit, patience, RETRIES).await;
        watch.began = None;
        match result.as_ref().err().and_then(Fault::symptom) {
            Some(symptom) => self.suspect(watch.checkpoint, symptom),
            None if matches!(result, Err(Fault::TooLong)) => {}
            None => self.health.answered(),
        }
        result.map_err(|fault| {
            tracing::warn!(model = self.name, "{}: {}", fault.failure(), fault.summary());
            fault.failure()
        })
    }

    /// The request holds nothing of a customer's, so the provider's own words can be shown.
    pub async fn probe(&self) -> Result<(), String> {
        match self.ping(self.settings.timeout.0).await {
            Ok(reply) if reply.stop_reason == StopReason::Broken => {
                Err("the answer is not a reply of this API".to_owned())
            }
            Ok(_) => Ok(()),
            Err(fault) => Err(format!("{}: {}", fault.failure(), self.details(&fault))),
        }
    }

    pub async fn first_listed(&self) -> anyhow::Result<String> {
        let listing = self.send(Method::GET, address(&self.settings, "models"), Vec::new());
        let body = timeout(self.settings.timeout.0, listing).await.unwrap_or(Err(Fault::Timeout));
        let body = body.map_err(|fault| anyhow!(self.details(&fault)))?;
        let list: Value = serde_json::from_slice(&body).context("the answer is not JSON")?;
        Ok(list["data"][0]["id"].as_str().context("it lists none")?.to_owned())
    }

    fn details(&self, fault: &Fault) -> String {
        match fault {
            // An answer to a wrong key quotes part of it.
            Fault::Provider { error, .. } if error.status != 401 => {
                let key = self.settings.api_key.iter().map(|key| (&self.name, key));
                let message =
                    Secrets::new(key.chain(&self.settings.headers), Some(&self.url), |_| true).hide(&error.message);
                format!("{}: {}", fault.summary(), clip(&message, 400))
            }
            _ => fault.summary(),
        }
    }

    async fn ping(&self, patience: Duration) -> Result<Reply, Fault> {
        static SCHEMA: LazyLock<OutputSchema> = LazyLock::new(|| {
            let schema = json!({ "type": "object", "properties": { "ok": { "type": "boolean" } }, "required": ["ok"] });
            OutputSchema::new("probe", schema)
        });
        let lines = [Line::User("Are you there?".into())];
        let prompt =
            Prompt { system: "Answer in JSON.", lines: &lines, tools: &[], output: Some(&SCHEMA), correction: None };
        self.exchange(prompt, 32, patience, 0).await
    }

    fn suspect(self: &Arc<Self>, began: Checkpoint, symptom: Symptom) {
        if self.health.failed(began, symptom)
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            tracing::warn!(model = self.name, "the model is down, and is skipped until it answers again");
            runtime.spawn(await_recovery(Arc::downgrade(self)));
        }
    }

    async fn exchange(
        &self,
        prompt: Prompt<'_>,
        limit: usize,
        patience: Duration,
        retries: u32,
    ) -> Result<Reply, Fault> {
        let deadline = Instant::now() + patience;
        let turns = history::fit(&prompt, &self.name, self.settings.context_window, limit).ok_or(Fault::TooLong)?;
        let known = Quirks(self.quirks.load(Relaxed));
        let mut request = Request {
            api: self.settings.api,
            model: &self.settings.name,
            system: prompt.system,
            turns: &turns,
            tools: prompt.tools,
            output: prompt.output,
            limit,
            extra: &self.extra,
            quirks: known,
        };
        let mut retried = 0;
        loop {
            let body = self.dialect.write(&request).map_err(|_| Fault::TooLong)?;
            let sent = timeout_at(deadline, self.send(Method::POST, self.url.clone(), body)).await;
            let fault = match sent.unwrap_or(Err(Fault::Timeout)).and_then(|body| self.read(&body, &prompt)) {
                Ok(mut reply) => {
                    self.learn(known, &request, &reply);
                    if reply.stop_reason == StopReason::Whole && request.is_cut_unannounced(reply.tokens) {
                        reply.stop_reason = StopReason::Cut;
                    }
                    return Ok(reply);
                }
                Err(fault) => fault,
            };
            if let Fault::Provider { error, .. } = &fault
                && error.failure() == Failure::Rejected
                && let Some(quirk) = quirks::explain(error, &request)
            {
                request.quirks = request.quirks.with(quirk);
                continue;
            }
            match fault.pause(retried).filter(|pause| retried < retries && Instant::now() + *pause < deadline) {
                Some(pause) => sleep(pause).await,
                None => return Err(fault),
            }
            retried += 1;
        }
    }

    async fn send(&self, method: Method, url: Url, body: Vec<u8>) -> Result<Vec<u8>, Fault> {
        let broken =
            |error: reqwest::Error| Fault::Connection { made: !error.is_connect(), cause: net::describe(error) };
        let mut request = reqwest::Request::new(method, url);
        *request.headers_mut() = self.headers.clone();
        *request.body_mut() = Some(body.into());
        let response = self.client.execute(request).await.map_err(broken)?;
        if response.headers().get(SERVER).is_some_and(|server| server == "llama.cpp") {
            self.quirks.fetch_or(Quirks::default().with(Quirk::LlamaCpp).0, Relaxed);
        }
        let status = response.status();
        let (retry, pause) = if status.is_success() { (None, None) } else { advice(response.headers()) };
        let body = net::read_body(response, MAX_RESPONSE_BYTES).await.map_err(broken)?.unwrap_or_default();
        if status.is_success() {
            return Ok(body);
        }
        Err(Fault::Provider { error: ProviderError::from_body(status.as_u16(), &body), retry, pause })
    }

    /// A 200 that holds no reply is a broken one, unless it holds an error that asking again cannot fix.
    fn read(&self, body: &[u8], prompt: &Prompt<'_>) -> Result<Reply, Fault> {
        if let Some(reply) = self.dialect.read(body, &self.settings.name, &mut CallIds::after(prompt.lines)) {
            return Ok(reply);
        }
        let error = ProviderError::from_body(200, body);
        match error.failure() {
            Failure::Quota | Failure::Overflow | Failure::Refusal => {
                Err(Fault::Provider { error, retry: Some(false), pause: None })
            }
            _ => Ok(Reply { stop_reason: StopReason::Broken, ..Reply::default() }),
        }
    }

    /// A guess at a quirk is kept only once it has worked.
    fn learn(&self, known: Quirks, request: &Request<'_>, reply: &Reply) {
        let mut quirks = request.quirks.lasting();
        // Some servers ignore the limit's new name without a word.
        if self.settings.api == Api::OpenaiChat && reply.tokens.output > 2 * self.settings.max_output_tokens as u64 {
            quirks = quirks.with(Quirk::MaxTokens);
        }
        if quirks != known {
            self.quirks.fetch_or(quirks.0, Relaxed);
            tracing::info!(model = self.name, adapted = ?quirks.since(known), "requests were adapted to this server");
        }
    }
}

/// Counts a call that was dropped while it still waited, as happens when a turn's deadline is the shorter one.
struct Watch<'a> {
    endpoint: &'a Arc<Endpoint>,
    checkpoint: Checkpoint,
    began: Option<Instant>,
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        if self.began.is_some_and(|began| began.elapsed() >= SUSPICIOUS_WAIT) {
            self.endpoint.suspect(self.checkpoint, Symptom::Strike);
        }
    }
}

async fn await_recovery(endpoint: Weak<Endpoint>) {
    let mut pause = FIRST_PAUSE * 2;
    // A short wait notices a recovery soon; a longer one lets a slow model recover at all.
    let mut patience = SUSPICIOUS_WAIT;
    loop {
        sleep(pause).await;
        let Some(endpoint) = endpoint.upgrade().filter(|endpoint| !endpoint.is_up()) else { return };
        patience = patience.min(endpoint.settings.timeout.0);
        if endpoint.ping(patience).await.err().and_then(|fault| fault.symptom()).is_none() {
            endpoint.health.answered();
            return tracing::info!(model = endpoint.name, "the model is up again");
        }
        pause = (pause * 2).min(LONGEST_PAUSE_BETWEEN_PROBES);
        patience += SUSPICIOUS_WAIT;
    }
}
