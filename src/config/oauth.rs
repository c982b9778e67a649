//! A client that gets its access tokens by OAuth 2: with its own credentials, or with a user's refresh token.

use std::collections::BTreeMap;

use secrecy::SecretString;
use serde::Deserialize;

use super::WebUrl;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OAuthClient {
    pub token_url: WebUrl,
    pub client_id: String,
    pub client_secret: SecretString,
    pub refresh_token: Option<SecretString>,
    /// Further fields of the request for a token, such as `scope` or `audience`.
    #[serde(default)]
    pub with: BTreeMap<String, String>,
    #[serde(default)]
    pub credentials_in: CredentialsIn,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CredentialsIn {
    /// As HTTP Basic authentication, which the standard requires servers to take.
    #[default]
    Header,
    Body,
}
