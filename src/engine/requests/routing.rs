//! Sends a request where triage says, and takes up the requests that wait.

use crate::{
    domain::{Escalation, Happened, Notice, OpenRequest, TRIAGE, TriageDecision, Turn},
    engine::{
        change::Change,
        error::Halt,
        ownership::{
            handoff::{escalate, hand_over},
            order::{Initiator, Order},
        },
    },
    understanding,
};

/// How often a new message can send a turn's work back. After that, the answer goes out while the customer writes.
pub const MOST_JOINS: u32 = 4;

/// Acts on triage's decision about the request and the first `count` unread messages.
pub fn route(change: &mut Change<'_>, decision: &TriageDecision, count: usize) -> Result<(), Halt> {
    let continued = continued_request(change, decision);
    change.read_into_request(count);
    record_decision(change, decision);
    // Plain words for a person were honoured when they arrived, and must not undo a person's handing back.
    if decision.wants_human && count > 0 && !understanding::wants_human(&change.request().text()) {
        return escalate(change, Escalation::CustomerAsked, "");
    }
    let Some(to) = decision.category.clone() else { return handle_abstention(change, continued) };
    change.set_clarified(false);
    if let Some(index) = continued {
        merge_open_request(change, index);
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
    change.add_findings_of_triage(decision);
    let text = change.request().text();
    change.note_triage(text, decision.category.clone());
    change.emit(Happened::TriageDecided(Box::new(decision.clone())));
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

fn handle_abstention(change: &mut Change<'_>, continued: Option<usize>) -> Result<(), Halt> {
    let is_only_courtesy = change.request().texts.iter().all(|text| understanding::is_courtesy(text));
    change.open_turn();
    let may_read_on = |turn: &Turn| !turn.unread().is_empty() && turn.joins < MOST_JOINS;
    if change.state().turn.as_ref().is_some_and(may_read_on) {
        change.count_join();
        return Ok(());
    }
    if let Some(index) = continued {
        return resume_request(change, index);
    }
    if is_only_courtesy {
        change.notify(Notice::YouAreWelcome);
        change.set_settled(true);
    } else if change.state().case.clarified {
        return escalate(change, Escalation::TriageUnsure, "");
    } else {
        change.notify(Notice::Clarify);
        change.set_clarified(true);
    }
    change.end_turn();
    Ok(())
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
    let details = understanding::details(change.settings(), &change.state().open_requests[index].text);
    change.merge_open_request(index, details)
}
