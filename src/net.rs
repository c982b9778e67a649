//! What every outgoing HTTP client has in common.

use std::{collections::BTreeMap, error::Error, sync::Once};

use reqwest::{
    ClientBuilder, Response,
    header::{HeaderMap, HeaderName, HeaderValue},
    redirect,
};
use secrecy::{ExposeSecret, SecretString};
use url::{Host, Url};

/// Trusts the system's certificates, and honours its proxy variables.
#[expect(deprecated, reason = "ring has no post-quantum exchange, but the alternative needs CMake on some systems")]
pub fn client_builder() -> ClientBuilder {
    static PROVIDER: Once = Once::new();
    // It fails only if a provider is installed already, which is as good.
    PROVIDER.call_once(|| drop(rustls::crypto::ring::default_provider().install_default()));
    reqwest::Client::builder().user_agent(concat!("baton/", env!("CARGO_PKG_VERSION")))
}

/// A client that talks only to `urls`, and neither follows a redirect nor repeats a request by itself.
pub fn client_builder_for<'a>(urls: impl Iterator<Item = &'a Url> + Clone) -> ClientBuilder {
    let mut builder = client_builder().redirect(redirect::Policy::none()).retry(reqwest::retry::never());
    if urls.clone().all(|url| url.scheme() == "http") {
        // Loading certificates takes time, and fails on a system that has none.
        builder = builder.tls_certs_only([]);
    }
    if urls.into_iter().all(is_loopback) { builder.no_proxy() } else { builder }
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

/// Configured headers. The error names the header and never its value.
pub fn headers(configured: &BTreeMap<String, SecretString>) -> Result<HeaderMap, String> {
    let parsed = configured.iter().map(|(name, value)| {
        let key = HeaderName::try_from(name).map_err(|_| format!("`{name}` is not a valid header name"))?;
        let value = secret_header(value.expose_secret());
        Ok((key, value.ok_or_else(|| format!("the header `{name}` has a line break or a control character"))?))
    });
    parsed.collect()
}

pub fn secret_header(text: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::try_from(text.trim()).ok()?;
    value.set_sensitive(true);
    Some(value)
}

/// The whole body, or `None` as soon as it is known to be over `limit` bytes.
pub async fn read_body(mut response: Response, limit: usize) -> reqwest::Result<Option<Vec<u8>>> {
    if response.content_length().is_some_and(|length| length > limit as u64) {
        return Ok(None);
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}

/// The root cause, without the URL, which may hold a secret.
pub fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |cause| (*cause).source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

/// Another server's words, less any secret that was sent to it: in a header, or in the query of `url`.
pub fn without_secrets<'a>(text: &str, secrets: impl IntoIterator<Item = &'a SecretString>, url: &Url) -> String {
    // A header's secret is its last word, as in "Bearer KEY". Shorter values are ordinary words and numbers.
    const SHORTEST: usize = 6;
    let words = secrets.into_iter().filter_map(|secret| secret.expose_secret().split_whitespace().last());
    let query = url.query_pairs().map(|(_, value)| value.into_owned());
    let secrets = words.map(str::to_owned).chain(query).filter(|secret| secret.len() >= SHORTEST);
    secrets.fold(text.to_owned(), |text, secret| text.replace(&secret, "[hidden]"))
}
