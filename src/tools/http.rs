//! A tool that is an HTTP endpoint.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use regex::Regex;
use reqwest::{
    Client, Request, Response, StatusCode,
    header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue, LOCATION},
};
use serde::Serializer;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};
use url::{Url, form_urlencoded};

use super::{
    CallError,
    answer::{self, Screen},
    oauth::{Token, Tokens},
};
use crate::{
    config::{BodyFormat, Method, ToolSettings, UrlTemplate, escaped, scalar_text},
    domain::{Effect, Map},
    net::{self, Trace},
};

/// Less than a tool's usual timeout, so that a host that cannot be reached is a definite failure.
pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const FORM: &str = "application/x-www-form-urlencoded";
const MAX_REDIRECTS: usize = 5;
const MAX_ERROR_BODY_BYTES: usize = 64 << 10;

pub struct Clients {
    pooled: Client,
    /// For writes that cannot be repeated. A kept connection that the server has just closed would leave their
    /// outcome unknown.
    unpooled: Client,
}

impl Clients {
    pub fn new<'a>(tools: impl Iterator<Item = &'a ToolSettings>) -> reqwest::Result<Clients> {
        let urls: Vec<Url> =
            tools.filter_map(|tool| Some(UrlTemplate::parse(tool.url.as_ref()?).ok()?.example)).collect();
        let builder = || net::client_builder_for(urls.iter()).connect_timeout(CONNECT_TIMEOUT);
        Ok(Clients { pooled: builder().build()?, unpooled: builder().pool_max_idle_per_host(0).build()? })
    }
}

pub fn is_unrepeatable(tool: &ToolSettings) -> bool {
    tool.effect() == Effect::Write && !tool.idempotent
}

pub struct HttpTool {
    client: Client,
    url: UrlTemplate,
    headers: HeaderMap,
    screen: Screen,
    tokens: Option<Arc<Tokens>>,
}

impl HttpTool {
    pub fn new(
        url: &str,
        tool: &ToolSettings,
        clients: &Clients,
        tokens: Option<Arc<Tokens>>,
    ) -> Result<HttpTool, String> {
        let url = UrlTemplate::parse(url)?;
        let mut headers = net::headers(&tool.headers)?;
        headers.entry(ACCEPT).or_insert(HeaderValue::from_static("application/json, */*;q=0.5"));
        if tool.body == Some(BodyFormat::Form) {
            headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static(FORM));
        }
        let client = if is_unrepeatable(tool) { &clients.unpooled } else { &clients.pooled };
        let screen = Screen::new(&tool.headers, Some(&url.fixed()));
        Ok(HttpTool { client: client.clone(), headers, screen, url, tokens })
    }

    pub async fn call(&self, tool: &ToolSettings, arguments: &Map, key: Option<&str>) -> Result<Value, CallError> {
        let deadline = Instant::now() + tool.timeout.0;
        let Some(tokens) = &self.tokens else { return self.call_with(tool, arguments, key, None, deadline).await };
        let with_a_token = async || {
            let token = timeout_at(deadline, tokens.current()).await;
            let token = token.unwrap_or_else(|_| Err("the token endpoint did not answer in time".to_owned()));
            let token = token.map_err(CallError::unreached)?;
            let answer = self.call_with(tool, arguments, key, Some(&token), deadline).await;
            if is_unauthorized(&answer) {
                tokens.discard(&token).await;
            }
            answer
        };
        // A token can be revoked before its end. The call that it failed had no effect, so even a write is sent again.
        match Box::pin(with_a_token()).await {
            answer if is_unauthorized(&answer) => Box::pin(with_a_token()).await,
            answer => answer,
        }
    }

    async fn call_with(
        &self,
        tool: &ToolSettings,
        arguments: &Map,
        key: Option<&str>,
        token: Option<&Token>,
        deadline: Instant,
    ) -> Result<Value, CallError> {
        let mut request = self.request(tool.method, arguments, key).map_err(CallError::failed)?;
        request.headers_mut().extend(token.map(|token| (AUTHORIZATION, token.header.clone())));
        let text = |body: &[u8]| {
            let text = String::from_utf8_lossy(body);
            token.map_or_else(|| text.to_string(), |token| token.screen.hide(&text))
        };
        let response = timeout_at(deadline, self.send(request, tool.effect())).await;
        let response = response.map_err(|_| CallError::timeout())??;
        let status = response.status();
        let limit = if status.is_success() { tool.max_response_bytes } else { MAX_ERROR_BODY_BYTES };
        let body = timeout_at(deadline, net::read_body(response, limit)).await.ok().and_then(Result::ok);
        match body {
            _ if !status.is_success() => {
                Err(self.refusal(status, &text(&body.flatten().unwrap_or_default()), key.map(|_| tool)))
            }
            Some(Some(body)) => answer::kept(tool, self.screen.result(&text(&body))),
            Some(None) => answer::too_large(tool),
            None => answer::lost(tool, "the tool's answer broke off", CallError::unknown),
        }
    }

    /// Arguments that the URL does not take go in the body, or for GET in the query.
    fn request(&self, method: Method, arguments: &Map, key: Option<&str>) -> Result<Request, String> {
        let mut url = self.url.render(arguments)?;
        let rest = arguments.iter().filter(|(name, _)| self.url.arguments().all(|used| used != *name));
        let mut headers = self.headers.clone();
        let mut body = None;
        if method == Method::Get {
            extend_query(&mut url, rest)?;
        } else if method != Method::Delete || rest.clone().next().is_some() {
            let content_type = headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
            if content_type.as_bytes().to_ascii_lowercase().starts_with(FORM.as_bytes()) {
                let mut form = form_urlencoded::Serializer::new(String::new());
                rest.for_each(|(name, value)| add_to_form(&mut form, name, value));
                body = Some(form.finish().into());
            } else {
                let mut json = serde_json::Serializer::new(Vec::new());
                json.collect_map(rest).map_err(|error| error.to_string())?;
                body = Some(json.into_inner().into());
            }
        }
        if let Some(key) = key {
            let quoted = HeaderValue::try_from(format!("{key:?}")).map_err(|_| "the idempotency key is not valid")?;
            headers.insert("idempotency-key", quoted);
        }
        if let Some(traceparent) = Trace::current().and_then(|trace| trace.to_string().try_into().ok()) {
            headers.entry("traceparent").or_insert(traceparent);
        }
        let method = match method {
            Method::Get => reqwest::Method::GET,
            Method::Post => reqwest::Method::POST,
            Method::Put => reqwest::Method::PUT,
            Method::Patch => reqwest::Method::PATCH,
            Method::Delete => reqwest::Method::DELETE,
        };
        let mut request = Request::new(method, url);
        *request.headers_mut() = headers;
        *request.body_mut() = body;
        Ok(request)
    }

    /// Only a read follows a redirect, within its origin and with its method unchanged.
    async fn send(&self, mut request: Request, effect: Effect) -> Result<Response, CallError> {
        for _ in 0..=MAX_REDIRECTS {
            let again = (effect == Effect::Read).then(|| request.try_clone()).flatten();
            let response = self.client.execute(request).await.map_err(|error| self.broken(error))?;
            let Some(mut again) = again.filter(|_| response.status().is_redirection()) else { return Ok(response) };
            let location = response.headers().get(LOCATION).and_then(|to| again.url().join(to.to_str().ok()?).ok());
            let unchanged = again.method() == reqwest::Method::GET || is_unhandled_redirect(response.status());
            match location.filter(|to| unchanged && to.origin() == again.url().origin()) {
                Some(to) => *again.url_mut() = to,
                None => return Err(CallError::failed("the tool redirects elsewhere, and that is not followed")),
            }
            request = again;
        }
        Err(CallError::failed("the tool redirects too many times"))
    }

    fn broken(&self, error: reqwest::Error) -> CallError {
        let unsent = error.is_connect() || error.is_builder();
        // The cause may name the host, as a certificate's fault does, so it is only logged.
        tracing::warn!(host = self.url.example.host_str(), "a tool's connection failed: {}", net::describe(error));
        if unsent {
            CallError::unreached("the tool could not be reached")
        } else {
            CallError::unknown("the connection broke before the tool answered")
        }
    }

    /// `keyed` is the tool, if the call carried an idempotency key.
    fn refusal(&self, status: StatusCode, body: &str, keyed: Option<&ToolSettings>) -> CallError {
        // A page of HTML explains nothing, and an answer to wrong credentials may quote them.
        let telling =
            status != StatusCode::UNAUTHORIZED && !status.is_redirection() && !body.trim_start().starts_with('<');
        let message = match Some(self.screen.error(body)).filter(|words| telling && !words.is_empty()) {
            Some(words) => format!("HTTP {status}: {words}"),
            None => format!("HTTP {status}"),
        };
        let certain = match status {
            StatusCode::REQUEST_TIMEOUT => false,
            StatusCode::CONFLICT => keyed.is_none_or(|tool| !may_be_running(body, tool.idempotent)),
            // A 302 or a 303 is how some servers say that a write was done.
            _ => status.is_client_error() || is_unhandled_redirect(status),
        };
        let transient = matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::TOO_EARLY);
        if certain {
            CallError::Failed { status: Some(status.as_u16()), message, transient }
        } else {
            CallError::Unknown { message }
        }
    }
}

fn is_unauthorized(answer: &Result<Value, CallError>) -> bool {
    answer.as_ref().is_err_and(|error| error.status() == Some(StatusCode::UNAUTHORIZED.as_u16()))
}

fn is_unhandled_redirect(status: StatusCode) -> bool {
    matches!(status, StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT)
}

/// From an endpoint that honours keys, 409 means that the first call is still running, unless it gives another reason.
fn may_be_running(body: &str, honours_keys: bool) -> bool {
    static RUNNING: LazyLock<Regex> = LazyLock::new(|| {
        let words =
            "idempoten|key|progress|processing|being|flight|outstanding|running|concurrent|pending|still|locked";
        Regex::new(&format!("{words}|in.use|retry|try.again|duplicate.request|another.request"))
            .expect("a valid pattern")
    });
    const NO_REASON: [&str; 10] =
        ["", "conflict", "error", "status", "code", "message", "title", "type", "about", "blank"];
    let body = body.to_lowercase();
    let reason = body.split(|c: char| !c.is_alphabetic()).filter(|word| !NO_REASON.contains(word));
    RUNNING.is_match(&body) || (honours_keys && reason.count() < 2)
}

/// Nested values get keys such as `items[0][price]`. A null is left out.
fn add_to_form(form: &mut form_urlencoded::Serializer<'_, String>, key: &str, value: &Value) {
    match value {
        Value::Null => {}
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, item)| add_to_form(form, &format!("{key}[{index}]"), item));
        }
        Value::Object(fields) => {
            fields.iter().for_each(|(name, field)| add_to_form(form, &format!("{key}[{name}]"), field));
        }
        scalar => {
            form.append_pair(key, &scalar_text(scalar));
        }
    }
}

/// A list repeats its name. An argument never adds a second value to a name that the URL has.
fn extend_query<'a>(url: &mut Url, arguments: impl Iterator<Item = (&'a String, &'a Value)>) -> Result<(), String> {
    let mut pairs: Vec<String> = url.query().filter(|query| !query.is_empty()).map(str::to_owned).into_iter().collect();
    for (name, value) in arguments.filter(|(_, value)| !value.is_null()) {
        if url.query_pairs().any(|(fixed, _)| fixed == *name) {
            return Err(format!("`{name}` is fixed by the tool, and cannot be given"));
        }
        let (name, values) =
            (escaped(&name.as_str().into()), value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
        pairs.extend(values.iter().map(|value| format!("{name}={}", escaped(value))));
    }
    if !pairs.is_empty() {
        url.set_query(Some(&pairs.join("&")));
    }
    Ok(())
}
