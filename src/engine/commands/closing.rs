//! Closes a case, and takes the customer's rating of it.

use std::time::Duration;

use crate::{
    domain::{BATON, Happened, Meaning, Notice, PendingMessage, Rating},
    engine::{
        calls::approvals::{Resolution, find_held, resolve},
        change::{Change, DraftEnd},
        error::Halt,
        ownership::actor::Actor,
    },
};

/// A case that closes later than this, as old ones do when the setting is first made, is not asked about.
const LATEST_QUESTION: Duration = Duration::from_hours(1);

pub fn close(change: &mut Change<'_>, actor: &Actor, comment: Option<&str>) {
    if change.state().case.closed {
        return;
    }
    change.set_closed(true);
    while let Some(held) = find_held(change.state(), |_| true) {
        resolve(change, held, Resolution::Cancelled, Some(&actor.name), None);
    }
    change.end_draft(DraftEnd::Discarded { comment: None });
    change.stop_drafting();
    change.take_unread(usize::MAX);
    change.end_turn();
    change.release("It was closed.");
    change.drop_request();
    change.drop_open_requests();
    change.emit(Happened::CaseClosed { by: actor.name.clone(), comment: comment.map(str::to_owned) });
}

/// Closes a case that has been resolved for as long as the desk says.
pub fn close_if_due(change: &mut Change<'_>) {
    let (settings, now) = (change.settings(), change.now());
    let closes_at = settings.closes_at(change.state());
    let Some(closes_at) = closes_at.filter(|at| *at <= now) else { return };
    close(change, &Actor::named(BATON), None);
    // Retention counts from the last change that someone made.
    change.keep_updated_at();
    if settings.asks_for_rating(change.state()) && now.since(closes_at) < LATEST_QUESTION && !change.is_drafting(None) {
        let (notices, language) = (&settings.notices, change.state().language.as_deref());
        change.say_as_baton(notices.text(Notice::AskForRating, language), notices.yes_and_no(language));
        change.await_rating();
    }
}

/// Notes the rating that a customer's message gives, if one is awaited. Gives it if the message says no more than that.
pub(super) fn note_rating_in(change: &mut Change<'_>, text: &str) -> Result<Option<Rating>, Halt> {
    let case = &change.state().case;
    if !(case.closed && case.outcome.awaits_rating_until.is_some_and(|until| change.now() < until)) {
        return Ok(None);
    }
    let meanings = change.meanings(text)?;
    if meanings.contains(&Meaning::Agree) && meanings.iter().all(Meaning::is_polite) {
        change.note_rating(Rating::Solved);
        return Ok(Some(Rating::Solved));
    }
    // "No thanks" declines the question, and does not answer it.
    let is_no = meanings.contains(&Meaning::Decline) && !meanings.iter().any(Meaning::is_parting);
    if is_no || meanings.contains(&Meaning::NotHelped) {
        change.note_rating(Rating::NotSolved);
    }
    Ok((meanings == [Meaning::Decline]).then_some(Rating::NotSolved))
}

/// The case stays closed.
pub(super) fn answer_rating(change: &mut Change<'_>, message: PendingMessage, rating: Rating) {
    change.add_unread(message);
    change.take_unread(1);
    change.notify(if rating == Rating::Solved { Notice::YouAreWelcome } else { Notice::RatedNotSolved });
    change.end_turn();
}
