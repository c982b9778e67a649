//! A request that gave no reply, and whether to send it again.

use std::time::Duration;

use reqwest::header::{HeaderMap, RETRY_AFTER};

use super::{Failure, failure::ProviderError, health::Symptom};

/// As the providers' own clients do: two retries, half a second apart and then a second, less some jitter.
pub const RETRIES: u32 = 2;
pub const FIRST_PAUSE: Duration = Duration::from_millis(if cfg!(test) { 2 } else { 500 });

pub enum Fault {
    TooLong,
    Timeout,
    Connection { made: bool, cause: String },
    Provider { error: ProviderError, retry: Option<bool>, pause: Option<Duration> },
}

impl Fault {
    pub fn failure(&self) -> Failure {
        match self {
            Fault::TooLong => Failure::Overflow,
            Fault::Timeout | Fault::Connection { .. } => Failure::Unavailable,
            Fault::Provider { error, .. } => error.failure(),
        }
    }

    pub fn symptom(&self) -> Option<Symptom> {
        match (self, self.failure()) {
            (Fault::Timeout | Fault::Connection { made: false, .. }, _) | (_, Failure::Quota) => Some(Symptom::Outage),
            (_, Failure::Unavailable) => Some(Symptom::Strike),
            _ => None,
        }
    }

    /// How long to wait before a retry, if one could help.
    pub fn pause(&self, retried: u32) -> Option<Duration> {
        let backoff = || FIRST_PAUSE.mul_f64(f64::from(1 << retried) * rand::random_range(0.75..=1.0));
        match (self, self.failure()) {
            (Fault::Connection { .. }, _) => Some(backoff()),
            (Fault::Provider { retry, pause, .. }, failure @ (Failure::Unavailable | Failure::Rejected)) => {
                retry.unwrap_or(failure == Failure::Unavailable).then(|| pause.unwrap_or_else(backoff))
            }
            _ => None,
        }
    }

    /// Safe to log.
    pub fn summary(&self) -> String {
        match self {
            Fault::TooLong => "the instructions and tools alone exceed `context_window`".to_owned(),
            Fault::Timeout => "no answer within `timeout`".to_owned(),
            Fault::Connection { cause, .. } => cause.clone(),
            Fault::Provider { error, .. } => format!("HTTP {} {}", error.status, error.labels).trim_end().to_owned(),
        }
    }
}

/// Whether the server says to retry, and after how long.
pub fn advice(headers: &HeaderMap) -> (Option<bool>, Option<Duration>) {
    const LONGEST: f64 = 86_400.0;
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let number = |name: &str| text(name)?.parse::<f64>().ok();
    let until = || {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text(RETRY_AFTER.as_str())?).ok()?;
        Some(date.duration_since(jiff::Timestamp::now()).as_secs_f64())
    };
    let seconds = number("retry-after-ms").map(|ms| ms / 1e3).or_else(|| number(RETRY_AFTER.as_str())).or_else(until);
    let pause = seconds.filter(|seconds| *seconds > 0.0).map(|seconds| Duration::from_secs_f64(seconds.min(LONGEST)));
    (text("x-should-retry").and_then(|value| value.parse().ok()), pause)
}
