//! How far a visitor has got with signing in.

use serde_json::Value;

use super::Change;
use crate::{
    config::DetailType,
    domain::{Happened, Map, PendingMessage, SignInOutcome, SignInProgress, json_bytes, plain_text},
    understanding,
};

const MOST_VALUE_BYTES: usize = 320;
const HIDDEN: &str = "[code]";

impl Change<'_> {
    pub(super) fn note_volunteered_credentials(&mut self, message: &PendingMessage) {
        if self.state().customer.is_none() {
            self.note_credentials(understanding::volunteered_credentials(
                self.settings(),
                &message.text,
                message.today(),
            ));
        }
    }

    /// Only for values that rules have found in the customer's own message.
    pub fn note_credentials(&mut self, mut credentials: Map) {
        credentials.retain(|_, value| json_bytes(value) <= MOST_VALUE_BYTES);
        // The "try" of "try 98186" can pass for a name, and must not replace a full one.
        let has_several_words = |value: &Value| value.as_str().is_some_and(|text| text.contains(' '));
        credentials.retain(|name, value| {
            let is_a_name = self.settings().details.get(name).is_some_and(|it| it.kind == Some(DetailType::Name));
            !is_a_name || has_several_words(value) || !self.state.sign_in.typed.get(name).is_some_and(has_several_words)
        });
        self.state.sign_in.typed.extend(credentials);
    }

    /// Makes the message fit for packets and specialists to see. `credentials` are those that were found in it.
    pub fn hide_one_time_code(&self, message: &mut PendingMessage, credentials: &Map) {
        let ways = self.settings().sign_in.iter().flat_map(|sign_in| &sign_in.ways);
        for name in ways.filter_map(|way| Some(&way.code.as_ref()?.detail)) {
            let Some(code) = credentials.get(name).map(plain_text) else { continue };
            message.details.remove(name);
            // A pattern can change how the code is spelled, and then any of the words may hold it.
            let is_spelled_alike = message.text.contains(&code);
            message.text = if is_spelled_alike { message.text.replace(&code, HIDDEN) } else { HIDDEN.to_owned() };
        }
    }

    pub fn note_sign_in(&mut self, outcome: SignInOutcome) {
        let progress = &mut self.state.sign_in;
        match outcome {
            SignInOutcome::Failed(values) => progress.failed.push(values),
            SignInOutcome::CodeSent(values) => {
                // An earlier code was for other values.
                progress.typed.clone_from(&values);
                progress.codes_sent.push(values);
            }
            SignInOutcome::Identified(customer_id) => {
                *progress = SignInProgress::default();
                self.set_customer(customer_id.clone());
                self.emit(Happened::SignedIn { customer_id });
            }
        }
    }
}
