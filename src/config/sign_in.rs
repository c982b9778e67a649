//! How a visitor says who they are, within the chat.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{
    Names, Settings, Translated,
    faults::{Faults, keys},
};
use crate::expression::{Argument, Expression};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SignIn {
    pub ask: Translated<String>,
    /// How many may fail in one conversation.
    #[serde(default = "default_tries")]
    pub tries: usize,
    /// The first whose details the customer has typed is tried.
    pub ways: Vec<SignInWay>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SignInWay {
    #[serde(rename = "for")]
    pub details: Names,
    /// Sent and asked for before the call.
    pub code: Option<OneTimeCode>,
    pub call: String,
    #[serde(default)]
    pub with: BTreeMap<String, Argument>,
    /// The customer's id, from the call's `result`.
    pub id: Expression,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OneTimeCode {
    /// The tool that sends it.
    pub call: String,
    #[serde(default)]
    pub with: BTreeMap<String, Argument>,
    pub ask: Translated<String>,
    #[serde(rename = "for")]
    pub detail: String,
}

fn default_tries() -> usize {
    3
}

impl Settings {
    /// No specialist can list such a tool.
    pub fn signs_in_with(&self, tool: &str) -> bool {
        let mut ways = self.sign_in.iter().flat_map(|sign_in| &sign_in.ways);
        ways.any(|way| way.call == tool || way.code.as_ref().is_some_and(|code| code.call == tool))
    }
}

impl SignIn {
    pub(super) fn validate(&self, settings: &Settings, faults: &mut Faults) {
        faults.require(self.tries > 0, "sign_in.tries", "must be more than zero");
        faults.require(!self.ways.is_empty(), "sign_in.ways", "give at least one way");
        for (index, way) in self.ways.iter().enumerate() {
            let path = format!("sign_in.ways.{index}");
            let mut typed: Vec<&str> = way.details.0.iter().map(String::as_str).collect();
            if let Some(code) = &way.code {
                validate_call(settings, &format!("{path}.code"), &code.call, &code.with, &typed, faults);
                typed.push(&code.detail);
            }
            validate_call(settings, &path, &way.call, &way.with, &typed, faults);
            for detail in typed {
                faults.known(&path, "detail", detail, keys(&settings.details));
            }
            faults.value(&format!("{path}.id"), &way.id, ["result"]);
        }
    }
}

fn validate_call(
    settings: &Settings,
    path: &str,
    name: &String,
    with: &BTreeMap<String, Argument>,
    typed: &[&str],
    faults: &mut Faults,
) {
    with.values().for_each(|argument| faults.argument(path, argument, typed.iter().copied()));
    faults.call(settings, path, name, with);
    let Some(tool) = settings.tools.get(name) else { return };
    faults.require(!tool.needs_customer(), path, &format!("`{name}` reads `customer`, and there is none yet"));
    let waits = tool.confirm.is_some() || tool.approve_when.is_some() || tool.once_per.is_some();
    faults.require(
        !waits,
        path,
        &format!("`{name}` signs in, so it cannot have `confirm`, `approve_when` or `once_per`"),
    );
    for (owner, specialist) in &settings.specialists {
        let fault = format!("`{name}` is for signing in. A model that had it could try values of its own");
        faults.require(!specialist.tools.contains(name), format!("specialists.{owner}.tools"), &fault);
    }
}
