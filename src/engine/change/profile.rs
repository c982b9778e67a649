//! Who the customer is, their context and language, the priority, and what models have cost.

use super::Change;
use crate::{
    domain::{Customer, CustomerId, Map, Noted, Overwritten, Priority, ReplayNote, Usage, json_bytes},
    engine::error::Refusal,
};

impl Change<'_> {
    /// The customer's id is set once. Later attributes are merged into the earlier ones.
    pub fn merge_identity(&mut self, customer: Option<&Customer>, context: &Map) -> Result<(), Refusal> {
        if let Some(given) = customer {
            self.merge_customer(given)?;
        }
        self.merge_context(context)
    }

    fn merge_customer(&mut self, given: &Customer) -> Result<(), Refusal> {
        let known = self.state.customer.get_or_insert_with(|| given.clone());
        if known.id != given.id {
            let problem = "This conversation belongs to another customer.";
            return Err(Refusal::conflict_in("customer.id", "customer_mismatch", problem));
        }
        let overwritten = Overwritten::merge(&mut known.attributes, &given.attributes);
        let attribute_bytes = json_bytes(&known.attributes);
        self.keep_overwritten(overwritten.map(Noted::CustomerFields));
        self.require_within_context_limit("customer", attribute_bytes)
    }

    fn keep_overwritten(&mut self, overwritten: Option<Noted>) {
        if let Some(noted) = overwritten.filter(|_| !self.is_new()) {
            let number = self.next_number();
            self.records.replay_notes.push(ReplayNote { number, noted });
        }
    }

    /// Does nothing if there is one.
    pub(super) fn set_customer(&mut self, id: CustomerId) {
        self.state.customer.get_or_insert(Customer { id, attributes: Map::new() });
    }

    pub fn merge_context(&mut self, context: &Map) -> Result<(), Refusal> {
        if context.is_empty() {
            return Ok(());
        }
        let overwritten = Overwritten::merge(&mut self.state.context, context);
        self.keep_overwritten(overwritten.map(Noted::Context));
        self.require_within_context_limit("context", json_bytes(&self.state.context))
    }

    fn require_within_context_limit(&self, field: &str, bytes: usize) -> Result<(), Refusal> {
        let most = self.settings().limits.context_bytes;
        if bytes > most {
            return Err(Refusal::invalid(field, format!("A conversation's {field} can have {most} bytes of JSON.")));
        }
        Ok(())
    }

    pub fn set_language(&mut self, language: &str) {
        self.state.language = Some(language.to_owned());
    }

    pub fn set_priority(&mut self, priority: Priority) {
        self.state.priority = priority;
    }

    pub fn raise_priority(&mut self, at_least: Priority) {
        self.state.priority = self.state.priority.max(at_least);
    }

    pub(super) fn add_usage(&mut self, specialist: &str, usage: &Usage) {
        self.state.usage.entry(specialist.to_owned()).or_default().add(usage);
    }
}
