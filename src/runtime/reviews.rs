//! Draws past decisions for staff, and keeps their reviews. None of this changes a conversation.

use super::{desk::Desk, error::DeskError};
use crate::{
    config::Placement,
    domain::{EventId, PastDecision, RecordId, Review, ReviewId, Time, suggestion},
    engine::{Actor, Refusal, commands::owners},
    store::{Page, StoreError, Window},
};

/// A sample is drawn from no more of the latest decisions than this.
const MOST_DRAWN_FROM: usize = 50_000;
/// The most informative are chosen among this many, each of which has to be encoded.
const CONSIDERED: usize = 500;

impl Desk {
    pub async fn random_decisions(&self, since: Time, most: usize) -> Result<Vec<PastDecision>, StoreError> {
        // Events cannot be searched by their time, but the statistics tell how many decisions there have been since.
        let latest = self.traffic_since(since).await?.decisions().min(MOST_DRAWN_FROM);
        // More than are wanted, since a few may have no text.
        let events = self.store.draw_decisions(latest, 2 * most).await?;
        Ok(events.into_iter().filter_map(PastDecision::of).take(most).collect())
    }

    pub async fn informative_decisions(&self, since: Time, most: usize) -> Result<Vec<PastDecision>, StoreError> {
        let decisions = self.random_decisions(since, CONSIDERED).await?;
        Ok(self.edition().effects.triage.most_informative(decisions, most).await)
    }

    /// A decision has one review, the latest. If it was ever drawn at random, it stays in the sample.
    pub async fn review(
        &self,
        decision_id: &EventId,
        right: Placement,
        is_random: bool,
        actor: &Actor,
    ) -> Result<Review, DeskError> {
        let not_found = || DeskError::not_found("decision");
        let address = decision_id.own_address().ok_or_else(not_found)?;
        let decision = self.store.event_at(address).await?.and_then(PastDecision::of).ok_or_else(not_found)?;
        self.require_known(&right)?;
        let id = ReviewId::at(address.key, address.number);
        let earlier: Option<Review> = self.store.record(&id).await?;
        let review = Review {
            id,
            decision,
            category: right.route,
            label: right.label,
            random: is_random || earlier.is_some_and(|earlier| earlier.random),
            by: actor.name.clone(),
            created_at: self.now(),
        };
        if !self.store.put_review(address, &review).await? {
            return Err(not_found());
        }
        self.signal_new_rulings();
        Ok(review)
    }

    fn require_known(&self, Placement { route, label }: &Placement) -> Result<(), Refusal> {
        let settings = self.settings();
        if let Some(route) = route {
            owners::require_destination(&settings, None, "category", route)?;
        }
        let labels = route.as_ref().map_or(&[][..], |route| settings.labels_of(route));
        let Some(unknown) = label.as_ref().filter(|label| !labels.contains(label)) else { return Ok(()) };
        let hint = suggestion(unknown, labels.iter().map(String::as_str));
        Err(Refusal::invalid("label", format!("It must be one of the `labels` of that category.{hint}")))
    }

    pub async fn reviews(&self, window: Window) -> Result<Page<Review>, StoreError> {
        self.store.records(None, None, window).await
    }

    pub async fn remove_review(&self, id: &ReviewId) -> Result<(), DeskError> {
        let not_found = || DeskError::not_found("review");
        let address = id.own_address().ok_or_else(not_found)?;
        if !self.store.remove_review(address).await? {
            return Err(not_found());
        }
        self.signal_new_rulings();
        Ok(())
    }
}
