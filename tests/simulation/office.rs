//! The back office's own books, which are the truth that the ledger is held to. `refund` honours idempotency keys,
//! `send_letter` ignores them, and neither would notice being asked for the same thing twice.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::ensure;
use serde_json::{Value, json};

use super::{STALE, model::Answer, outside::Request};
use crate::domain::{Action, ActionState, Effect};

#[derive(Clone, Copy, Debug)]
pub enum Conduct {
    Works,
    Refuses,
    FailsBeforeActing,
    FailsAfterActing,
}

#[derive(Default)]
pub struct Office {
    /// The body of the first request with each key.
    received: BTreeMap<String, Value>,
    carried_out: BTreeSet<String>,
    /// The key under which each customer's invoice was refunded.
    refunded: BTreeMap<String, String>,
}

impl Office {
    pub fn receive(&mut self, request: &Request, key: &str) -> anyhow::Result<()> {
        let Request { endpoint, body, .. } = request;
        ensure!(!body.to_string().contains(STALE), "promise 2: stale work called {endpoint} with {body}");
        if let Some(first) = self.received.insert(key.to_owned(), body.clone()) {
            ensure!(endpoint == "refund", "promise 3: {key} went twice to an endpoint that ignores keys");
            ensure!(first == *body, "promise 3: {key} was sent with {first} and with {body}");
        }
        Ok(())
    }

    pub fn handle(&mut self, request: &Request, conduct: Conduct) -> anyhow::Result<Answer> {
        let acts = matches!(conduct, Conduct::Works | Conduct::FailsAfterActing);
        if let Some(key) = &request.key
            && acts
            && self.carried_out.insert(key.clone())
            && request.endpoint == "refund"
        {
            let invoice = format!("{} of {}", request.body["invoice"], request.body["customer_id"]);
            let earlier = self.refunded.insert(invoice.clone(), key.clone());
            ensure!(earlier.is_none(), "promise 3: {invoice} was refunded twice, by {earlier:?} and {key}");
        }
        Ok(match (conduct, &request.key) {
            (Conduct::FailsBeforeActing | Conduct::FailsAfterActing, _) => (500, json!({"error": "Something broke."})),
            (_, Some(key)) if self.did(key) => (200, json!({"done": true})),
            (Conduct::Works, _) => (200, json!({"found": format!("RAW-{}", request.path.rsplit('/').next().unwrap())})),
            (Conduct::Refuses, _) => (422, json!({"error": "That cannot be done."})),
        })
    }

    pub fn did(&self, key: &str) -> bool {
        self.carried_out.contains(key)
    }

    /// Promises 3 and 5, once all work has ended.
    pub fn check(&self, action: &Action) -> anyhow::Result<()> {
        let Action { id, state, arguments, .. } = action;
        let is_true = match state {
            ActionState::Started => false,
            _ if action.effect == Effect::Read => true,
            ActionState::Succeeded => self.did(id) && self.received[&**id] == json!(arguments),
            ActionState::Failed => !self.did(id),
            ActionState::Unknown => true,
        };
        ensure!(is_true, "promise 3: the ledger has {id} as {state:?}; carried out: {}", self.did(id));
        Ok(())
    }
}
