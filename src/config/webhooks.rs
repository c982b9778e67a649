//! Where events are posted.

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use secrecy::SecretSlice;
use serde::Deserialize;
use strum::VariantNames;

use super::{Span, WebUrl, faults::Faults};
use crate::domain::Happened;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Webhook {
    pub url: WebUrl,
    pub secret: SigningKey,
    /// Every type, if this is left out.
    pub events: Option<Vec<String>>,
    /// The pause after each failed attempt. The failure after the last pause is final.
    #[serde(default = "standard_retry")]
    pub retry: Vec<Span>,
    #[serde(default = "standard_timeout")]
    pub timeout: Span,
}

/// The schedule that Standard Webhooks suggests: about three days in all.
fn standard_retry() -> Vec<Span> {
    [5, 300, 1_800].into_iter().chain([2, 5, 10, 14, 20, 24].map(|hours| hours * 3_600)).map(Span::seconds).collect()
}

pub(super) fn standard_timeout() -> Span {
    Span::seconds(15)
}

/// The bytes that a `whsec_…` secret stands for.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct SigningKey(pub SecretSlice<u8>);

impl TryFrom<String> for SigningKey {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let any_padding = GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
        let base64 = GeneralPurpose::new(&alphabet::STANDARD, any_padding);
        let key = text.trim().strip_prefix("whsec_").and_then(|encoded| base64.decode(encoded).ok());
        key.filter(|key| (24..=64).contains(&key.len())).map(|key| SigningKey(key.into())).ok_or(
            "a webhook's secret is `whsec_` and then 24 to 64 bytes in base64; \
             make one with: echo whsec_$(openssl rand -base64 32)",
        )
    }
}

impl Webhook {
    pub fn wants(&self, event_type: &str) -> bool {
        self.events.as_ref().is_none_or(|wanted| wanted.iter().any(|name| name == event_type))
    }

    pub(super) fn validate(&self, name: &str, faults: &mut Faults) {
        let at = |key: &str| format!("webhooks.{name}.{key}");
        faults.require(!self.timeout.0.is_zero(), at("timeout"), "must be more than zero");
        let names_none = self.events.as_ref().is_some_and(Vec::is_empty);
        faults.require(!names_none, at("events"), "name an event type, or leave this out to get them all");
        for event_type in self.events.iter().flatten() {
            faults.known(at("events"), "event type", event_type, Happened::VARIANTS.iter().copied());
        }
    }
}
