//! How far a visitor has got with signing in.

use super::Change;
use crate::{
    domain::{Happened, Map, PendingMessage, SignInOutcome, SignInProgress, json_bytes},
    understanding,
};

const MOST_VALUE_BYTES: usize = 320;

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
        self.state.sign_in.typed.extend(credentials);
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
