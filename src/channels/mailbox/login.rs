//! The credentials for a mail server.

use std::sync::Arc;

use anyhow::anyhow;
use secrecy::{ExposeSecret, SecretString};

use crate::{
    config::{MailboxSettings, Settings},
    tools::{Token, Tokens},
};

#[derive(Clone)]
pub struct Login {
    pub username: String,
    source: Source,
}

#[derive(Clone)]
enum Source {
    Password(SecretString),
    OAuth(Arc<Tokens>),
}

/// What to show at one sign-in.
pub enum Secret {
    Password(SecretString),
    Token(Arc<Token>),
}

impl Login {
    pub fn new(settings: &MailboxSettings, desk: &Settings) -> anyhow::Result<Login> {
        let source = match settings.oauth.as_ref().and_then(|name| desk.oauth.get(name)) {
            Some(client) => Source::OAuth(Arc::new(Tokens::new(client)?)),
            None => Source::Password(settings.password.clone().unwrap_or_default()),
        };
        Ok(Login { username: settings.username().to_owned(), source })
    }

    pub fn for_sending(&self, settings: &MailboxSettings) -> Login {
        match settings.smtp_username.clone().zip(settings.smtp_password.clone()) {
            Some((username, password)) => Login { username, source: Source::Password(password) },
            None => self.clone(),
        }
    }

    pub async fn secret(&self) -> anyhow::Result<Secret> {
        match &self.source {
            Source::Password(password) => Ok(Secret::Password(password.clone())),
            Source::OAuth(tokens) => tokens.current().await.map(Secret::Token).map_err(|cause| anyhow!(cause)),
        }
    }

    /// Notes that the server refused the secret, so that the next sign-in has a new token. Gives the error to report.
    pub async fn refused(&self, secret: &Secret, answer: impl ToString) -> anyhow::Error {
        if let (Source::OAuth(tokens), Secret::Token(token)) = (&self.source, secret) {
            tokens.discard(token).await;
        }
        anyhow!("signing in as {} failed: {}", self.username, answer.to_string().replace(secret.expose(), "[hidden]"))
    }
}

impl Secret {
    pub fn expose(&self) -> &str {
        match self {
            Secret::Password(password) => password.expose_secret(),
            Secret::Token(token) => token.secret.expose_secret(),
        }
    }
}
