//! Reads from a run's journal what the customer has agreed to. The ledger holds each write to it.

use super::{Run, Step, ends_request, results};
use crate::domain::{Approach, Effect, Item, Map, Offer, Question, Report};

/// Where a run stands with the customer about a write.
#[derive(Clone, Debug, PartialEq)]
pub enum Consent {
    /// The desk asks no question before it.
    NotNeeded,
    Given(Offer),
    /// There is a question to ask, or one that has had no yes.
    Missing,
}

impl Consent {
    /// `arguments` include the bound values.
    pub fn allows(&self, tool: &str, arguments: &Map) -> bool {
        match self {
            Consent::NotNeeded => true,
            Consent::Given(offer) => offer.covers(tool, arguments),
            Consent::Missing => false,
        }
    }
}

/// A procedure that a model took over before it had ended.
pub(super) struct Interrupted<'a> {
    name: &'a str,
    details: &'a Map,
    since: &'a [&'a Item],
}

impl Run<'_> {
    pub fn consent_for(&self, tool: &str) -> Consent {
        if self.interrupted_procedure().is_some() {
            return if self.is_left_to_procedure(tool) { Consent::Missing } else { Consent::NotNeeded };
        }
        let (mut consent, mut open_offer) = (Consent::NotNeeded, None);
        for item in self.items.rsplit(|item| matches!(item, Item::Began(_))).next().unwrap_or_default() {
            match item {
                Item::Said { asked: Some(Question::Confirmation(offer)), .. } => {
                    consent = Consent::Missing;
                    open_offer = Some(offer);
                }
                Item::Consent { given: true } => consent = open_offer.cloned().map_or(Consent::Missing, Consent::Given),
                // What follows a no is the desk's own `if_no`.
                Item::Consent { given: false } => consent = Consent::NotNeeded,
                _ => {}
            }
        }
        consent
    }

    /// Whether a model has taken over from a procedure that asks before it calls this tool. One that is no longer in
    /// the desk may have asked before any.
    pub(super) fn is_left_to_procedure(&self, tool: &str) -> bool {
        self.interrupted_procedure().is_some_and(|interrupted| {
            self.settings.procedures.get(interrupted.name).is_none_or(|procedure| procedure.confirms_before(tool))
        })
    }

    /// It stays so until another procedure begins: a model calls its answer to a side question `complete` too.
    pub(super) fn interrupted_procedure(&self) -> Option<Interrupted<'_>> {
        let at = self.items.iter().rposition(|item| matches!(item, Item::Began(Approach::Procedure { .. })))?;
        let (Item::Began(Approach::Procedure { name, details }), since) = self.items[at..].split_first()? else {
            return None;
        };
        let next_mark = since.iter().find(|item| ends_request(item) || matches!(item, Item::Began(_)));
        matches!(next_mark, Some(Item::Began(Approach::Model))).then_some(Interrupted { name, details, since })
    }

    /// Gives the request back to the procedure whose question the model tried to do without.
    pub(super) fn resume(&self, Interrupted { name, details, since }: Interrupted<'_>) -> Step {
        self.restart(name, details, since).unwrap_or_else(|| {
            self.finish(Report::blocked(&format!("The model tried a write that the procedure `{name}` must confirm.")))
        })
    }

    /// Begins a procedure again with all that the customer has said `since` it began. `None` if that could repeat a
    /// write, or make one that the customer has just turned down.
    pub(super) fn restart(&self, name: &str, details: &Map, since: &[&Item]) -> Option<Step> {
        let mut actions = results(since).filter_map(|result| result.action.as_ref());
        let procedure = self.settings.procedures.get(name).filter(|_| self.specialist.lists_procedure(name))?;
        if actions.any(|action| action.effect == Effect::Write) || procedure.acts_unconfirmed(self.settings) {
            return None;
        }
        let mut details = details.clone();
        for item in since {
            if let Item::Heard(heard) = item {
                details.extend(heard.details.clone());
            }
        }
        Some(Step::Record(Item::Began(Approach::Procedure { name: name.to_owned(), details })))
    }
}
