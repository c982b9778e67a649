//! In a mail, or with a button, a customer can answer a question that a later one has replaced.

use crate::{
    domain::{Notice, Status},
    engine::{
        Actor, Change, Halt,
        commands::{messages, prepared::PreparedMessage},
    },
};

/// Takes an answer to something that Baton said before its latest question. A yes covers only what was shown, so
/// while Baton waits for the customer, the answer is only stored, and what Baton last said is repeated.
pub fn receive_late_answer(change: &mut Change<'_>, answer: &PreparedMessage, author: &Actor) -> Result<(), Halt> {
    let state = change.state();
    let is_waiting = state.status == Status::WaitingForCustomer && !state.owned_outside() && !answer.wants_human;
    let last_reply = state.last_turn.as_ref().and_then(|turn| turn.replies.last());
    let Some(last_reply) = last_reply.filter(|_| is_waiting).cloned() else {
        return messages::receive(change, answer, author);
    };
    let asking_again = change.settings().notices.text(Notice::AskingAgain, state.language.as_deref());
    messages::receive_as_history(change, answer, author);
    change.say_as_baton(&format!("{asking_again}\n\n{}", last_reply.text), last_reply.choices);
    Ok(())
}
