//! Where a model's requests go, and with which headers.

use anyhow::{Context, bail};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use secrecy::ExposeSecret;
use url::Url;

use super::{
    api,
    quirks::{Quirk, Quirks},
};
use crate::{
    config::{Api, ModelSettings},
    net,
};

const ANTHROPIC_VERSION: &str = "2026-10-21";
const OLLAMA_PORT: u16 = 11434;

/// `base_url` may be a bare host, the API's root, or the whole address of a call. Its query is kept.
pub fn address(settings: &ModelSettings, leaf: &str) -> Url {
    let mut url = settings.base_url.0.clone();
    let path = url.path().trim_end_matches('/');
    let path = match path.strip_suffix(api::dialect(settings.api).path()).filter(|root| root.ends_with('/')) {
        Some(root) => format!("{root}{leaf}"),
        None if path.is_empty() || (settings.api == Api::Anthropic && !path.ends_with("/v1")) => {
            format!("{path}/v1/{leaf}")
        }
        None => format!("{path}/{leaf}"),
    };
    url.set_path(&path);
    url
}

pub fn headers(settings: &ModelSettings) -> anyhow::Result<HeaderMap> {
    let url = &settings.base_url.0;
    if !url.username().is_empty() || url.password().is_some() {
        bail!("base_url cannot hold a user or password; use `api_key` or `headers`");
    }
    let mut headers = HeaderMap::new();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    if settings.api == Api::Anthropic {
        headers.insert("anthropic-version", HeaderValue::from_static(ANTHROPIC_VERSION));
    }
    if let Some(key) = settings.api_key.as_ref().map(|key| key.expose_secret().trim()).filter(|key| !key.is_empty()) {
        let (name, value) = match settings.api {
            Api::Anthropic => (HeaderName::from_static("x-api-key"), key.to_owned()),
            _ if is_azure(url) => (HeaderName::from_static("api-key"), key.to_owned()),
            _ => (AUTHORIZATION, format!("Bearer {key}")),
        };
        headers.insert(name, net::secret_header(&value).context("api_key has a line break or a control character")?);
    }
    headers.extend(net::headers(&settings.headers).map_err(anyhow::Error::msg)?);
    Ok(headers)
}

/// Those that a server's address gives away, and that it would not complain of.
pub fn expected_quirks(settings: &ModelSettings) -> Quirks {
    match &settings.base_url.0 {
        url if is_azure(url) => Quirks::default().with(Quirk::SerialCalls),
        url if url.port() == Some(OLLAMA_PORT) => Quirks::default().with(Quirk::MaxTokens),
        _ => Quirks::default(),
    }
}

fn is_azure(url: &Url) -> bool {
    url.domain().is_some_and(|host| host.contains(".azure.") || host.ends_with(".azure-api.net"))
        || url.path().starts_with("/openai/deployments/")
}
