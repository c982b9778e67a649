//! What every outgoing HTTP client has in common.

mod trace;

use std::{borrow::Cow, collections::BTreeMap, error::Error, sync::Once};

use regex::{NoExpand, Regex, RegexBuilder};
use reqwest::{
    ClientBuilder, Response,
    header::{HeaderMap, HeaderName, HeaderValue},
    redirect,
};
use secrecy::{ExposeSecret, SecretString};
use url::{Host, Url};

pub use self::trace::Trace;
pub(crate) use self::trace::span_in_trace;

/// Comes before any use of TLS.
#[expect(deprecated, reason = "ring has no post-quantum exchange, but it is the provider that sqlx is built with")]
pub fn install_tls_provider() {
    static PROVIDER: Once = Once::new();
    // It fails only if a provider is installed already, which is as good.
    PROVIDER.call_once(|| drop(rustls::crypto::ring::default_provider().install_default()));
}

/// Trusts the system's certificates, and honours its proxy variables.
pub fn client_builder() -> ClientBuilder {
    install_tls_provider();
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
    root_cause(&error.without_url())
}

pub fn root_cause(error: &dyn Error) -> String {
    let causes = std::iter::successors(Some(error), |cause| (*cause).source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

/// What was sent to a server in confidence, to be taken out of anything that it says.
pub struct Secrets(Vec<Regex>);

impl Secrets {
    /// From named values: headers, variables, and the query of `url`. `is_secret` is given each name.
    pub fn new<'a>(
        named: impl IntoIterator<Item = (&'a String, &'a SecretString)>,
        url: Option<&Url>,
        is_secret: fn(&str) -> bool,
    ) -> Secrets {
        // Shorter values are ordinary words and numbers.
        const SHORTEST: usize = 6;
        let named = named.into_iter().filter(|(name, _)| is_secret(name));
        // As in "Bearer KEY".
        let words = named.filter_map(|(_, value)| value.expose_secret().split_whitespace().last());
        let query = url.into_iter().flat_map(Url::query_pairs).filter(|(name, _)| is_secret(name));
        let all = words.map(str::to_owned).chain(query.map(|(_, value)| value.into_owned()));
        Secrets(all.filter(|secret| secret.len() >= SHORTEST).filter_map(|secret| in_any_spelling(&secret)).collect())
    }

    pub fn hide<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let present = self.0.iter().filter(|secret| secret.is_match(text));
        present.fold(text.into(), |text, secret| secret.replace_all(&text, NoExpand("[hidden]")).into_owned().into())
    }
}

/// Finds a secret whose characters may each be escaped: for JSON, for JSON inside JSON, for a URL or for HTML.
fn in_any_spelling(secret: &str) -> Option<Regex> {
    let spellings = secret.chars().map(|c| {
        let (plain, code) = (regex::escape(c.encode_utf8(&mut [0; 4])), u32::from(c));
        let in_url: String = c.to_string().bytes().map(|byte| format!("%(?:25)?{byte:02x}")).collect();
        let backslashes = if c.is_alphanumeric() { "" } else { r"\\*" };
        format!(r"(?:{backslashes}{plain}|(?i-u:\\+u{code:04x}|{in_url}|&#0*{code};|&#x0*{code:x};))")
    });
    RegexBuilder::new(&spellings.collect::<String>()).size_limit(usize::MAX).build().ok()
}
