//! What a tool said, made fit for a model to read.

use std::{collections::BTreeMap, sync::LazyLock};

use regex::Regex;
use secrecy::SecretString;
use serde_json::{Value, json};
use url::Url;

use super::CallError;
use crate::{
    config::ToolSettings,
    domain::{Effect, clip},
    intake,
    net::Secrets,
};

const MAX_ERROR_BYTES: usize = 500;

/// Takes card numbers, and what Baton sent in confidence, out of what comes back.
pub struct Screen {
    everything: Secrets,
    /// A result may rightly hold another header's value, such as a tenant's name.
    credentials: Secrets,
}

impl Screen {
    pub fn new(named: &BTreeMap<String, SecretString>, url: Option<&Url>) -> Screen {
        let is_credential = |name: &str| {
            let name = name.to_lowercase();
            ["auth", "key", "token", "secret", "pass", "cookie", "sig"].iter().any(|word| name.contains(word))
        };
        Screen { everything: Secrets::new(named, url, |_| true), credentials: Secrets::new(named, url, is_credential) }
    }

    /// Without the credentials alone.
    pub fn hide(&self, text: &str) -> String {
        self.credentials.hide(text).into_owned()
    }

    /// JSON if it is that, else a string.
    pub fn result(&self, text: &str) -> Value {
        let text = self.credentials.hide(text.trim_start_matches('\u{feff}'));
        let mut result = serde_json::from_str(&text).unwrap_or_else(|_| text.into());
        intake::mask_cards_in_result(&mut result);
        result
    }

    pub fn error(&self, text: &str) -> String {
        static URL: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"https?:\\?/\\?/[^ \t\r\n"'<>]*"#).expect("a valid pattern"));
        clip(&intake::mask_cards(&URL.replace_all(&self.everything.hide(text.trim()), "[address]")), MAX_ERROR_BYTES)
    }
}

/// For a call that succeeded, but whose answer cannot be had. A write did happen, so it is no failure.
pub fn lost(tool: &ToolSettings, why: &str, otherwise: fn(String) -> CallError) -> Result<Value, CallError> {
    match tool.effect() {
        Effect::Write => Ok(json!({ "note": format!("The call succeeded, but {why}.") })),
        Effect::Read => Err(otherwise(why.to_owned())),
    }
}

/// The part of a result that the tool's `keep` names.
pub fn kept(tool: &ToolSettings, result: Value) -> Result<Value, CallError> {
    let Some(keep) = &tool.keep else { return Ok(result) };
    let scope = [("result".to_owned(), result)].into_iter().collect();
    keep.value(&scope)
        .or_else(|error| lost(tool, &format!("its answer does not fit `keep`: {error}"), CallError::failed))
}

pub fn too_large(tool: &ToolSettings) -> Result<Value, CallError> {
    lost(tool, &format!("the tool's answer is over the limit of {} bytes", tool.max_response_bytes), CallError::failed)
}
