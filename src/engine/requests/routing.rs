//! Sends a request where triage says, and takes up the requests that wait.

use crate::{
    domain::{
        BATON, Escalation, Gist, Happened, Lookup, LookupResult, Map, Meaning, Notice, OpenRequest, Speech, TRIAGE,
        TriageDecision, Turn,
    },
    engine::{
        change::Change,
        error::Halt,
        ownership::{
            handoff::{escalate, hand_over},
            order::{Initiator, Order},
        },
        requests::outcome::note_reaction,
    },
    specialist::{SmallTalk, small_talk},
    understanding::{self, Reading},
};

/// How often a new message can send a turn's work back. After that, the answer goes out while the customer writes.
pub const MOST_JOINS: u32 = 4;

/// Acts on triage's decision about the request and the first `count` unread messages.
pub fn route(change: &mut Change<'_>, decision: &TriageDecision, reading: &Reading, count: usize) -> Result<(), Halt> {
    note_reaction(change, &reading.meanings);
    if change.state().case.staff.has_spoken() && is_only(&reading.meanings, &Meaning::NotHelped) {
        return escalate(change, Escalation::Blocked, "What staff told the customer did not help.");
    }
    let continued = continued_request(change, decision);
    if continued.is_none() && answer_small_talk(change, reading, count) {
        return Ok(());
    }
    change.read_into_request(count);
    record_decision(change, decision);
    // Plain words for a person were honoured when they arrived, and must not undo a person's handing back.
    let wants_person = decision.wants_human || reading.meanings.contains(&Meaning::WantsPerson);
    if wants_person && count > 0 && !understanding::wants_human(&change.request().text()) {
        return escalate(change, Escalation::CustomerAsked, "");
    }
    let Some(to) = decision.category.clone() else { return handle_abstention(change, reading, continued) };
    change.set_clarified(false);
    if let Some(index) = continued {
        merge_open_request(change, index);
    }
    if let Some(procedure) = &reading.procedure {
        change.note_procedure(procedure, &Map::new());
    }
    if was_visited(change, &to) {
        return escalate(
            change,
            Escalation::HandoffLoop,
            &format!("{TRIAGE} chose {to}, which had just passed it on."),
        );
    }
    hand_over(change, Order { initiator: Initiator::Triage, ..Order::to(to) })?;
    Ok(())
}

pub fn record_decision(change: &mut Change<'_>, decision: &TriageDecision) {
    if change.state().case.triaged.is_none() {
        change.set_priority(decision.priority);
    } else {
        change.raise_priority(decision.priority);
    }
    if let (None, Some(language)) = (&change.state().language, &decision.language) {
        change.set_language(language);
    }
    change.compare_with_previous_case(decision.category.as_ref());
    change.add_findings_of_triage(decision);
    let text = change.request().text();
    change.emit(Happened::TriageDecided(Box::new(decision.keeping_text(&text))));
    change.note_triage(text, decision.category.clone());
    for request in &decision.other_requests {
        change.keep_open(request.clone());
    }
}

/// Tells whether there was an open request to take up. One that the customer has only just left waits a turn.
pub fn take_up_next_request(change: &mut Change<'_>) -> Result<bool, Halt> {
    let state = change.state();
    let is_ready = |request: &OpenRequest| {
        state.turn.as_ref().is_none_or(|turn| turn.unread().is_empty() && !turn.set_aside.contains(&request.text))
    };
    let Some(index) = state.open_requests.iter().position(is_ready) else { return Ok(false) };
    if let Some(subject) = subject_of(change, &state.open_requests[index]) {
        change.notify_about(Notice::Resuming, &subject);
    }
    change.drop_request();
    change.set_settled(false);
    change.open_turn();
    change.forget_visits();
    resume_request(change, index)?;
    Ok(true)
}

/// The open request that the new messages go on with. What triage cannot place may answer a question that was left.
fn continued_request(change: &Change<'_>, decision: &TriageDecision) -> Option<usize> {
    change.state().open_requests.iter().position(|request| match (&request.category, &decision.category) {
        (Some(route), Some(chosen)) => route == chosen,
        (Some(route), None) => !was_visited(change, route),
        (None, _) => false,
    })
}

fn was_visited(change: &Change<'_>, route: &String) -> bool {
    change.state().turn.as_ref().is_some_and(|turn| turn.visited.contains(route))
}

/// Answers a hello, a thank-you or a question about what staff did, which is no part of any request.
/// Tells whether the messages were only that.
fn answer_small_talk(change: &mut Change<'_>, reading: &Reading, count: usize) -> bool {
    let state = change.state();
    // After "could you tell me more?", an "ok" tells no more.
    let is_an_answer = state.unfinished_request().is_some()
        && reading.meanings.contains(&Meaning::Agree)
        && !reading.meanings.contains(&Meaning::Bye);
    let (settings, language) = (change.settings(), state.language.as_deref());
    let talk = match last_word_of_staff(change).filter(|_| is_only(&reading.meanings, &Meaning::WhatHappened)) {
        Some(reply) => Some(SmallTalk { reply, ends_request: false }),
        None => small_talk(settings, &reading.meanings, language),
    };
    let Some(SmallTalk { reply, ends_request }) = talk.filter(|_| !is_an_answer) else { return false };
    change.take_unread(count);
    change.note_understanding(TRIAGE, reading);
    // More has come since the hello, and the answer to that will do for both.
    if change.state().turn.as_ref().is_some_and(may_read_on) {
        change.count_join();
        return true;
    }
    change.say(Speech::new(BATON, &reply, Gist::Courtesy));
    change.set_settled(ends_request || (change.state().case.settled && change.state().request.is_some()));
    if ends_request {
        change.set_clarified(false);
    }
    change.end_turn();
    true
}

/// Whether the meanings have this one, and nothing that asks for other work.
fn is_only(meanings: &[Meaning], meaning: &Meaning) -> bool {
    meanings.contains(meaning) && !meanings.contains(&Meaning::Unclear)
}

/// What became of the case while people had it, in words for the customer.
fn last_word_of_staff(change: &Change<'_>) -> Option<String> {
    let (staff, language) = (&change.state().case.staff, change.state().language.as_deref());
    let quote = |said: &String| change.settings().notices.about(said, Notice::StaffSaid, language);
    staff.sent_notice.clone().or_else(|| staff.replies.last().map(quote))
}

fn may_read_on(turn: &Turn) -> bool {
    !turn.unread().is_empty() && turn.joins < MOST_JOINS
}

fn handle_abstention(change: &mut Change<'_>, reading: &Reading, continued: Option<usize>) -> Result<(), Halt> {
    change.open_turn();
    if change.state().turn.as_ref().is_some_and(may_read_on) {
        change.count_join();
        return Ok(());
    }
    if let Some(index) = continued {
        return resume_request(change, index);
    }
    let (settings, language) = (change.settings(), change.state().language.clone());
    let latest = change.request().texts.last().cloned().unwrap_or_default();
    let is_a_chaser = reading.meanings.contains(&Meaning::WhatHappened);
    if reading.candidates.is_empty() && !is_a_chaser && understanding::could_be_a_topic(&latest) {
        change.store_unanswered(None, &Lookup::new(&latest, LookupResult::Nothing));
    }
    if change.state().case.clarified {
        return escalate(change, Escalation::TriageUnsure, "");
    }
    let (notices, language) = (&settings.notices, language.as_deref());
    match settings.procedure_choices(&reading.candidates, language) {
        choices if !choices.is_empty() => {
            change.say_as_baton(&notices.listing(&choices, Notice::WhichOne, language), choices)
        }
        _ if settings.has_pages() && understanding::asks_about_a_topic(&latest) => {
            change.say_as_baton(notices.text(Notice::NothingFound, language), vec![notices.person_button(language)])
        }
        _ => change.notify(Notice::Clarify),
    }
    change.set_clarified(true);
    change.end_turn();
    Ok(())
}

/// What the customer is told that an open request is. `None` unless its procedure is settled.
pub fn subject_of(change: &Change<'_>, request: &OpenRequest) -> Option<String> {
    let procedure = change.settings().procedures.get(request.procedure.as_ref()?)?;
    let title = procedure.title(change.state().language.as_deref());
    let known = procedure.subjects().into_iter().filter_map(|detail| request.extracted_info.get(detail));
    let firm: Vec<&str> = known.filter(|value| understanding::is_firm(value)).filter_map(|id| id.as_str()).collect();
    Some(if firm.is_empty() { title.to_owned() } else { format!("{title} ({})", firm.join(", ")) })
}

/// Puts an open request in front of the present one, and gives both to its route.
fn resume_request(change: &mut Change<'_>, index: usize) -> Result<(), Halt> {
    let route = merge_open_request(change, index).filter(|name| change.settings().description_of(name).is_some());
    match route {
        Some(to) => hand_over(change, Order::to(to)).map(drop),
        None => {
            change.release("The next request needs triage.");
            Ok(())
        }
    }
}

fn merge_open_request(change: &mut Change<'_>, index: usize) -> Option<String> {
    let details =
        understanding::details(change.settings(), &change.state().open_requests[index].text, change.state().today());
    change.merge_open_request(index, details)
}
