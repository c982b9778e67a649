//! Queues and sends any channel's calls.
//!
//! No channel takes an idempotency key. So a message is marked as in doubt before it is sent, and only the channel's
//! answer, or its later word that the message arrived, takes the mark away.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::channel::{CallKind, DeliveryError, Outbound, stored_link};
use crate::{
    config::Span,
    domain::{Commit, Escalation, OutgoingId, RecordId},
    engine::{Change, commands::staff},
    runtime::{Attempt, Courier, Delivery, Desk, DeskError, Lane, Mirror, Start, StoreError},
};

const RETRIES_OF_A_MINOR_UPDATE: usize = 2;
const NEVER_CONFIRMED: &str = "no answer and no echo confirmed it, so it may or may not have arrived";

pub(super) struct ChannelSender<C>(pub Arc<C>);

impl<C: Outbound> Mirror for ChannelSender<C> {
    fn queue_calls(&self, commit: &mut Commit) -> Result<(), serde_json::Error> {
        let Some(mut link) = stored_link(&commit.state, C::NAME)? else { return Ok(()) };
        for call in self.0.mirror(&mut link, commit) {
            commit.queue_call(C::NAME, C::classify(&call).0, serde_json::to_string(&call)?);
        }
        commit.set_channel_link(C::NAME, serde_json::to_value(link)?);
        Ok(())
    }
}

impl<C: Outbound> Courier for ChannelSender<C> {
    fn endpoint(&self) -> &str {
        C::NAME
    }

    fn batch_size(&self) -> usize {
        1
    }

    fn lanes_at_once(&self) -> usize {
        C::LANES_AT_ONCE
    }

    fn retry_schedule(&self) -> &[Span] {
        self.0.retry_schedule()
    }

    fn send<'a>(
        &'a self,
        desk: &'a Desk,
        lane: Lane<'a>,
        delivery: &'a Delivery,
    ) -> BoxFuture<'a, Result<Attempt, DeskError>> {
        Box::pin(send(&*self.0, desk, lane, delivery))
    }
}

async fn send<C: Outbound>(
    channel: &C,
    desk: &Desk,
    lane: Lane<'_>,
    delivery: &Delivery,
) -> Result<Attempt, DeskError> {
    let call: C::Call = serde_json::from_str(&delivery.body).map_err(StoreError::from)?;
    let (_, kind) = C::classify(&call);
    let is_message = matches!(kind, CallKind::BotReply | CallKind::StaffReply | CallKind::Note);
    if is_message && !delivery.in_doubt && !desk.mark_in_doubt(lane, delivery, channel.timeout()).await? {
        return Ok(Attempt::Lost);
    }
    // Read last, so that as little time as can be passes between seeing that nobody has spoken and speaking.
    let Some(state) = desk.state_with_key(lane.conversation).await? else { return Ok(Attempt::Done) };
    let link = stored_link(&state, C::NAME).map_err(StoreError::from)?;
    let Some(link) = link.filter(|link| C::is_wanted(link, &call, delivery.number)) else { return Ok(Attempt::Done) };

    let attempt = if delivery.in_doubt {
        Attempt::Unknown { error: NEVER_CONFIRMED.to_owned(), wait: None }
    } else {
        let is_out_of_retries = kind == CallKind::MinorUpdate && delivery.attempts >= RETRIES_OF_A_MINOR_UPDATE;
        match channel.deliver(&link, &call, &OutgoingId::at(lane.conversation, delivery.number)).await {
            Ok(()) => Attempt::Done,
            Err(DeliveryError::Unknown(error)) if is_message => {
                Attempt::Unknown { error, wait: Some(channel.timeout()) }
            }
            Err(DeliveryError::Unknown(error) | DeliveryError::NotTaken(error)) if !is_out_of_retries => {
                Attempt::Failed(error)
            }
            Err(DeliveryError::Unknown(error) | DeliveryError::NotTaken(error) | DeliveryError::Refused(error)) => {
                Attempt::Refused(error)
            }
        }
    };
    if let Some((error, None)) = attempt.failure(channel.retry_schedule(), delivery) {
        let detail = format!("{}: {error}.", C::TITLE);
        let report = |change: &mut Change<'_>| match kind {
            CallKind::BotReply => staff::report_undelivered_reply(change, &detail),
            CallKind::StaffReply => staff::escalate_quietly(change, Escalation::Undelivered, &detail),
            CallKind::Note | CallKind::Update | CallKind::MinorUpdate => Ok(()),
        };
        desk.change(&state.id, Start::Stored, report).await?;
    }
    Ok(attempt)
}
