//! Works out the calls that tell Chatwoot of a change here.

use super::{
    link::{Call, Link, Status},
    notes,
};
use crate::{
    config::{CHATWOOT, ChatwootSettings},
    domain::{Commit, Effect, Escalation, Happened, Role, TRIAGE},
};

/// What a commit's events come to.
#[derive(Default)]
struct Digest {
    was_handed_on: bool,
    /// The team for the people who now have it.
    team: Option<Call>,
    messages: Vec<Call>,
    /// The packet for people.
    handover: Option<Call>,
    priority_was_set: bool,
    customer_wrote: bool,
    staff_replied: bool,
}

/// In the order in which staff should see them: the priority, the messages, the packet, the status and the team.
pub(super) fn calls_for(settings: &ChatwootSettings, link: &mut Link, commit: &Commit) -> Vec<Call> {
    let is_from_chatwoot = commit.source == Some(CHATWOOT);
    let digest = digest(settings, link, commit);
    let next_number = commit.state.serial + 1;
    if digest.staff_replied {
        link.replies_from = next_number;
    }

    let priority = commit.state.priority;
    // A new case starts at the default, which is nobody's judgement.
    let was_judged = digest.priority_was_set && (!is_from_chatwoot || digest.was_handed_on);
    let mut calls = Vec::new();
    if was_judged && link.priority != Some(priority) {
        link.priority = Some(priority);
        calls.push(Call::Priority(priority));
    }
    calls.extend(digest.messages);
    calls.extend(digest.handover);

    let status = Status::of(&commit.state);
    let status_changed = status != Status::of(&commit.before);
    // What is people's here and not open there would reach neither them nor the bot. What is closed here and pending
    // there, as it is after a "thanks", would stay so for ever.
    let differs_there = match status {
        Status::Open => link.status != Status::Open || link.seemed_pending_at.is_some(),
        Status::Resolved => link.status == Status::Pending,
        Status::Pending => false,
    };
    if (differs_there && (status_changed || digest.customer_wrote)) || (status_changed && !is_from_chatwoot) {
        link.asked_for_pending |= status == Status::Pending;
        calls.push(Call::Status(status));
    }
    if status_changed {
        link.statuses_from = next_number;
    }
    // Setting a team assigns one of its members, who is told of it only if the conversation is open by then.
    calls.extend(digest.team);
    calls
}

fn digest(settings: &ChatwootSettings, link: &mut Link, commit: &Commit) -> Digest {
    let is_from_chatwoot = commit.source == Some(CHATWOOT);
    let mut digest = Digest::default();
    for event in &commit.records.events {
        match &event.body {
            Happened::MessageCreated(message) => match message.role {
                Role::Customer => digest.customer_wrote = true,
                Role::Assistant if link.inbox.can_show(&message.choices) => {
                    digest
                        .messages
                        .push(Call::Question { text: message.text.clone(), choices: message.choices.clone() });
                }
                Role::Assistant => digest.messages.push(Call::Reply(message.text.clone())),
                Role::Agent | Role::Note if is_from_chatwoot => {}
                Role::Agent => {
                    digest.staff_replied = true;
                    digest.messages.push(Call::StaffReply(message.text.clone()));
                }
                Role::Note => digest.messages.push(Call::Note(format!("{}: {}", message.author, message.text))),
            },
            Happened::HandoffCreated(handoff) => {
                // Whoever took it over has it already, and needs a packet only if a specialist has been at work.
                let is_takeover = handoff.reason.as_deref() == Some(Escalation::Takeover.into());
                let is_open = Status::of(&commit.state) == Status::Open;
                let needs_packet = is_open && !(is_takeover && handoff.from == TRIAGE);
                link.team = settings.teams.get(&handoff.to).copied().or(link.team);
                digest.team = link.team.filter(|_| is_open && !is_takeover).map(Call::Team);
                digest.handover = needs_packet.then(|| Call::Note(notes::handover(handoff)));
                digest.was_handed_on |= needs_packet || !is_takeover;
            }
            Happened::CaseClosed { .. } => link.team = None,
            Happened::TriageDecided(_) | Happened::PriorityChanged { .. } => digest.priority_was_set = true,
            Happened::ApprovalRequested(held) => digest.messages.push(Call::Note(notes::approval_needed(held))),
            Happened::DraftCreated(draft) => digest.messages.push(Call::Note(notes::draft(draft))),
            Happened::ApprovalDecided(held) => digest.messages.push(Call::Note(notes::approval_decided(held))),
            // The packet that people were given is from before this write ended.
            Happened::ActionFinished(finished)
                if finished.action.effect == Effect::Write && Status::of(&commit.before) != Status::Pending =>
            {
                digest.messages.push(Call::Note(notes::action_finished(&finished.action)));
            }
            _ => {}
        }
    }
    digest
}
