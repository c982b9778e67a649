//! Works out the mails that a change here leads to.

use std::mem::take;

use super::{
    composing,
    link::{Call, Link},
};
use crate::{
    config::Notices,
    domain::{Commit, Escalation, Happened, Role},
};

/// Staff's replies go at once. All that Baton says in a turn goes as one mail, when the turn ends.
pub(super) fn mails_for(notices: &Notices, link: &mut Link, commit: &Commit) -> Vec<Call> {
    let next_number = commit.state.serial + 1;
    let mut mails = Vec::new();
    for event in &commit.records.events {
        match &event.body {
            Happened::MessageCreated(message) if message.role == Role::Assistant => {
                link.unsent.push(message.text.clone());
                link.unsent_choices.clone_from(&message.choices);
            }
            Happened::MessageCreated(message) if message.role == Role::Agent => {
                link.drop_replies_before(next_number);
                mails.push(Call::StaffReply { text: message.text.clone() });
            }
            Happened::Escalated { reason: Escalation::Takeover, .. } => link.drop_replies_before(next_number),
            _ => {}
        }
    }
    if commit.state.turn.is_none() && !link.unsent.is_empty() {
        let (said, choices) = (take(&mut link.unsent).join("\n\n"), take(&mut link.unsent_choices));
        let text = composing::letter(notices, commit.state.language.as_deref(), &said, &choices);
        mails.push(Call::Reply { text, is_prompted: link.is_prompted });
    }
    if !mails.is_empty() {
        link.has_replied = true;
        link.is_prompted = false;
    }
    mails
}
