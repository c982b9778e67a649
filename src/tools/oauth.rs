//! OAuth 2's access tokens: fetched when first needed, shared, and renewed in time.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use reqwest::{
    Client,
    header::{ACCEPT, CONTENT_TYPE, HeaderValue},
};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::Value;
use tokio::{sync::Mutex, time::Instant};
use url::form_urlencoded;

use super::answer::Screen;
use crate::{
    config::{CredentialsIn, OAuthClient},
    net,
};

const MOST_ANSWER_BYTES: usize = 64 << 10;
/// A token is renewed this long before it ends, or halfway through a shorter life.
const RENEWAL_MARGIN: Duration = Duration::from_secs(60);
/// The errors of RFC 6749, section 5.2. Any other word of the server's might quote the secret.
const STANDARD_ERRORS: [&str; 6] = [
    "invalid_request",
    "invalid_client",
    "invalid_grant",
    "unauthorized_client",
    "unsupported_grant_type",
    "invalid_scope",
];

pub struct Tokens {
    settings: OAuthClient,
    client: Client,
    /// Locked while a token is fetched, so that calls at the same moment share one request.
    latest: Mutex<Option<Arc<Token>>>,
}

pub struct Token {
    pub secret: SecretString,
    pub(super) header: HeaderValue,
    /// Hides the token in a tool's answer.
    pub(super) screen: Screen,
    /// `None` if the server named no end. Then it serves until a tool refuses it.
    renew_at: Option<Instant>,
}

#[derive(Deserialize)]
struct Grant {
    access_token: SecretString,
    /// Seconds. Some servers send them as text.
    #[serde(default)]
    expires_in: Value,
}

impl Tokens {
    pub fn new(settings: &OAuthClient) -> reqwest::Result<Tokens> {
        let client = net::client_builder_for([&settings.token_url.0].into_iter()).build()?;
        Ok(Tokens { settings: settings.clone(), client, latest: Mutex::default() })
    }

    /// The error holds no secret.
    pub async fn current(&self) -> Result<Arc<Token>, String> {
        let mut latest = self.latest.lock().await;
        match latest.as_ref().filter(|token| token.renew_at.is_none_or(|time| Instant::now() < time)) {
            Some(token) => Ok(token.clone()),
            None => Ok(latest.insert(Arc::new(self.fetch().await?)).clone()),
        }
    }

    /// For a token that a server has refused. Another call may have replaced it already.
    pub async fn discard(&self, token: &Arc<Token>) {
        self.latest.lock().await.take_if(|latest| Arc::ptr_eq(latest, token));
    }

    async fn fetch(&self) -> Result<Token, String> {
        let asked_at = Instant::now();
        let unreached = |error| {
            let host = self.settings.token_url.0.host_str();
            tracing::warn!(host, "the request for an access token failed: {}", net::describe(error));
            "the token endpoint could not be reached".to_owned()
        };
        let response = self.request().send().await.map_err(unreached)?;
        let status = response.status();
        let body = net::read_body(response, MOST_ANSWER_BYTES).await.map_err(unreached)?.unwrap_or_default();
        if !status.is_success() {
            let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
            let error = STANDARD_ERRORS.iter().find(|error| answer["error"] == **error);
            let error = error.map(|error| format!(" ({error})")).unwrap_or_default();
            return Err(format!("the token endpoint answered HTTP {status}{error}"));
        }
        let unusable = || "the token endpoint's answer has no usable `access_token`".to_owned();
        let Grant { access_token, expires_in } = serde_json::from_slice(&body).map_err(|_| unusable())?;
        let seconds = expires_in.as_u64().or_else(|| expires_in.as_str()?.parse().ok());
        let life = seconds.map(Duration::from_secs);
        Ok(Token {
            header: net::secret_header(&format!("Bearer {}", access_token.expose_secret())).ok_or_else(unusable)?,
            screen: Screen::new(&BTreeMap::from([("token".to_owned(), access_token.clone())]), None),
            secret: access_token,
            renew_at: life.and_then(|life| asked_at.checked_add(life - RENEWAL_MARGIN.min(life / 2))),
        })
    }

    fn request(&self) -> reqwest::RequestBuilder {
        let OAuthClient { token_url, client_id, client_secret, refresh_token, with, credentials_in } = &self.settings;
        let mut request = self.client.post(token_url.0.clone());
        let mut form = form_urlencoded::Serializer::new(String::new());
        match refresh_token {
            Some(token) => {
                form.append_pair("grant_type", "refresh_token").append_pair("refresh_token", token.expose_secret())
            }
            None => form.append_pair("grant_type", "client_credentials"),
        };
        form.extend_pairs(with);
        match credentials_in {
            CredentialsIn::Header => {
                // RFC 6749, section 2.3.1: each is form-encoded first.
                let encoded = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
                request = request.basic_auth(encoded(client_id), Some(encoded(client_secret.expose_secret())));
            }
            CredentialsIn::Body => {
                form.append_pair("client_id", client_id).append_pair("client_secret", client_secret.expose_secret());
            }
        }
        let request = request.header(ACCEPT, "application/json");
        request.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form.finish())
    }
}
