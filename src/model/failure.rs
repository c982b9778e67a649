//! Why a call gave nothing, and how providers' errors map to that.

use serde::Deserialize;
use serde_json::Value;

use crate::domain::clip;

/// The wording is ours: a provider's words may repeat a key or a customer's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Failure {
    #[error("the model is unavailable")]
    Unavailable,
    #[error("the model's quota or credit is used up")]
    Quota,
    #[error("the model refused")]
    Refusal,
    #[error("the conversation does not fit the model's window")]
    Overflow,
    #[error("the model's reply could not be used")]
    Malformed,
    /// A wrong key, name or setting.
    #[error("the model's server rejected the request")]
    Rejected,
}

impl Failure {
    pub fn kind(self) -> &'static str {
        self.into()
    }
}

/// An error as a provider reported it.
#[derive(Debug)]
pub struct ProviderError {
    pub status: u16,
    /// Its type, code and parameter, which are safe to log.
    pub labels: String,
    /// Not safe to log.
    pub message: String,
}

impl ProviderError {
    pub fn from_body(status: u16, body: &[u8]) -> ProviderError {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Body {
            Listed((Value,)),
            Plain(Value),
        }
        match serde_json::from_slice(body) {
            Ok(Body::Listed((body,)) | Body::Plain(body)) => Self::new(status, body.get("error").unwrap_or(&body)),
            Err(_) => Self::new(status, &String::from_utf8_lossy(body).into()),
        }
    }

    /// An error inside a 200 may carry the status that it stands for as its code.
    pub fn new(status: u16, error: &Value) -> ProviderError {
        let inner = error["code"].as_u64().and_then(|code| u16::try_from(code).ok()).filter(|_| status == 200);
        let labels = ["type", "code", "status", "param"].iter().filter_map(|key| error[key].as_str());
        let labels: Vec<&str> = labels.filter(|label| label.len() <= 64 && !label.contains(' ')).collect();
        let message = error["message"].as_str().or(error.as_str()).map_or_else(|| error.to_string(), str::to_owned);
        ProviderError { status: inner.unwrap_or(status), labels: labels.join(" "), message: clip(&message, 2_000) }
    }

    pub fn mentions(&self, phrases: &[&str]) -> bool {
        let text = format!("{} {}", self.labels, self.message).to_lowercase();
        phrases.iter().any(|phrase| text.contains(phrase))
    }

    pub fn failure(&self) -> Failure {
        const QUOTA: &[&str] = &[
            "insufficient_quota",
            "billing_not_active",
            "billing_error",
            "credit_balance",
            "credit balance",
            "spend_limit",
            "spend limit",
            "api usage limits",
        ];
        const OVERFLOW: &[&str] = &[
            "context_length_exceeded",
            "exceed_context_size",
            "prompt is too long",
            "maximum context length",
            "context window",
            "exceeds the maximum number of tokens",
        ];
        const REFUSAL: &[&str] =
            &["content_filter", "content_policy", "bio_policy", "policy_violation", "invalid_prompt", "moderation"];
        match self.status {
            402 => Failure::Quota,
            413 => Failure::Overflow,
            _ if self.mentions(QUOTA) => Failure::Quota,
            _ if self.mentions(OVERFLOW) => Failure::Overflow,
            ..500 if self.mentions(REFUSAL) => Failure::Refusal,
            408 | 409 | 429 | 500.. => Failure::Unavailable,
            _ => Failure::Rejected,
        }
    }
}
