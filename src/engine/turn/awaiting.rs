//! What the customer writes while a call awaits approval.

use crate::{
    domain::{Gist, Meaning, OpenRequest, Speech},
    engine::{
        calls::approvals, change::Change, error::Halt, requests::routing::take_up_next_request, turn::task::FollowUp,
    },
    understanding,
};

/// The run waits for the approval. Tells whether a correction has cancelled it, so that the run now reads the message.
pub fn hear(change: &mut Change<'_>, follow_up: &FollowUp<'_>) -> Result<bool, Halt> {
    let FollowUp { owner, text, count, reading, situation } = follow_up;
    let means = |wanted: fn(&Meaning) -> bool| reading.meanings.iter().any(wanted);
    if means(|meaning| matches!(meaning, Meaning::Correct { .. })) {
        approvals::withdraw(change);
        return Ok(change.state().ownership.is_some());
    }
    // "No thanks" and "no, how long will it take?" take nothing back.
    if means(|meaning| *meaning == Meaning::Withdraw) || reading.meanings == [Meaning::Decline] {
        return withdraw(change, *count).map(|()| false);
    }
    let is_another_thing = !understanding::value_meanings(change.settings(), situation, &reading.details).is_empty();
    let is_another_task = reading.procedure.is_some() && (reading.procedure != situation.procedure || is_another_thing);
    if reading.route_that_serves_it().is_some() || is_another_task {
        change.release("The customer has another request while an approval is pending.");
        change.drop_request();
        return Ok(false);
    }
    change.take_unread(*count);
    if let Some(other) = reading.other_route.as_ref().filter(|_| understanding::is_a_whole_request(text)) {
        change.keep_open(OpenRequest::for_route(&other.name, text));
    }
    change.keep_for_waiting_run(&owner.handoff_id, text);
    for request in &reading.other_requests {
        change.keep_open(request.clone());
    }
    if reading.is_one_of_several && take_up_next_request(change)? {
        return Ok(false);
    }
    let specialist = change.settings().specialists.get(&owner.name);
    if let Some(excerpt) = reading.excerpt()
        && let Some(reply) = specialist.and_then(|specialist| specialist.reply_from(excerpt))
    {
        change
            .say(Speech { articles: vec![excerpt.article.clone()], ..Speech::new(&owner.name, &reply, Gist::Answer) });
    }
    approvals::remind(change);
    change.end_turn();
    Ok(false)
}

/// For an approval that waits while the conversation has moved on. Tells whether the message was about it.
pub fn hear_later(change: &mut Change<'_>, follow_up: &FollowUp<'_>) -> Result<bool, Halt> {
    let FollowUp { count, reading, situation, .. } = follow_up;
    if situation.question.is_some() || change.state().pending_approvals().next().is_none() {
        return Ok(false);
    }
    if reading.meanings.contains(&Meaning::Withdraw) {
        withdraw(change, *count)?;
    } else if reading.meanings.contains(&Meaning::WhatHappened) {
        change.take_unread(*count);
        approvals::remind(change);
        change.end_turn();
    } else {
        return Ok(false);
    }
    Ok(true)
}

fn withdraw(change: &mut Change<'_>, count: usize) -> Result<(), Halt> {
    change.take_unread(count);
    approvals::withdraw(change);
    change.set_settled(true);
    if !take_up_next_request(change)? {
        change.end_turn();
    }
    Ok(())
}
