//! The Chatwoot account that this desk is the agent bot of.

use std::collections::BTreeMap;

use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use super::{
    Settings, Span, WebUrl,
    faults::{Faults, keys},
    webhooks::standard_timeout,
};

/// The name of its section, and of its endpoint in the outbox. No webhook can have this name.
pub const CHATWOOT: &str = "chatwoot";

/// Chatwoot never resolves a conversation that is the bot's, so Baton does, even if the desk closes no others.
pub(super) const CLOSE_IN_CHATWOOT_AFTER: Span = Span::seconds(24 * 3600);

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChatwootSettings {
    pub url: WebUrl,
    pub account_id: u64,
    pub access_token: SecretString,
    /// The bot's secret, which Chatwoot signs with.
    pub secret: Option<SecretString>,
    /// For releases that sign nothing: what follows `?secret=` in the bot's URL.
    pub url_secret: Option<SecretString>,
    /// What the site's backend signs a customer's id with. Without it, Chatwoot's `hmac_verified` is believed.
    pub identity_secret: Option<SecretString>,
    /// Team ids by specialist.
    #[serde(default)]
    pub teams: BTreeMap<String, u64>,
    #[serde(default = "patient_retry")]
    pub retry: Vec<Span>,
    /// For a call's answer, and as long again for the echo of a message that got none.
    #[serde(default = "standard_timeout")]
    pub timeout: Span,
}

/// Quick at first, because a customer is waiting; about a day in all.
pub(super) fn patient_retry() -> Vec<Span> {
    [1, 5, 15, 60, 120, 300, 600, 1_800, 3_600, 7_200, 21_600, 43_200].map(Span::seconds).into()
}

pub(super) fn validate(settings: &Settings, faults: &mut Faults) {
    faults.require(!settings.webhooks.contains_key(CHATWOOT), format!("webhooks.{CHATWOOT}"), "this name is reserved");
    if let Some(chatwoot) = &settings.chatwoot {
        chatwoot.validate(settings, faults);
    }
}

impl ChatwootSettings {
    fn validate(&self, settings: &Settings, faults: &mut Faults) {
        let plain = |secret: &SecretString, shortest: usize, allowed: fn(&u8) -> bool| {
            let text = secret.expose_secret();
            text.len() >= shortest && text.as_bytes().iter().all(allowed)
        };
        faults.require(
            self.secret.is_some() != self.url_secret.is_some(),
            "chatwoot",
            "give `secret`, or `url_secret` if your Chatwoot does not sign its webhooks",
        );
        for (key, secret) in [("access_token", Some(&self.access_token)), ("secret", self.secret.as_ref())] {
            let sound = secret.is_none_or(|secret| plain(secret, 1, u8::is_ascii_graphic));
            faults.require(sound, format!("chatwoot.{key}"), "copy it from the bot's settings, without spaces");
        }
        for (key, secret) in [("url_secret", &self.url_secret), ("identity_secret", &self.identity_secret)] {
            faults.require(
                secret.as_ref().is_none_or(|secret| plain(secret, 24, u8::is_ascii_alphanumeric)),
                format!("chatwoot.{key}"),
                "use at least 24 letters and digits; make one with: openssl rand -hex 24",
            );
        }
        faults.require(!self.timeout.0.is_zero(), "chatwoot.timeout", "must be more than zero");
        for name in keys(&self.teams) {
            faults.known(format!("chatwoot.teams.{name}"), "specialist", name, keys(&settings.specialists));
        }
    }
}
