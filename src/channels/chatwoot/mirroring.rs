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
    teams: Vec<Call>,
    messages: Vec<Call>,
    /// The packet for people.
    handover: Option<Call>,
    priority_was_set: bool,
    customer_wrote: bool,
    staff_replied: bool,
}

/// In the order in which staff should see them: the team and the priority, the messages, the packet, and the status.
pub(super) fn calls_for(settings: &ChatwootSettings, link: &mut Link, commit: &Commit) -> Vec<Call> {
    let is_from_chatwoot = commit.source == Some(CHATWOOT);
    let digest = digest(settings, commit, is_from_chatwoot);
    let next_number = commit.state.serial + 1;
    if digest.staff_replied {
        link.replies_from = next_number;
    }

    let priority = commit.state.priority;
    // A new case starts at the default, which is nobody's judgement.
    let was_judged =
        digest.priority_was_set && (!is_from_chatwoot || !digest.teams.is_empty() || digest.handover.is_some());
    let mut calls = digest.teams;
    if was_judged && link.priority != Some(priority) {
        link.priority = Some(priority);
        calls.push(Call::Priority(priority));
    }
    calls.extend(digest.messages);
    calls.extend(digest.handover);

    let status = Status::of(&commit.state);
    let status_changed = status != Status::of(&commit.before);
    // A customer who writes while it is still pending there, and people's here, would otherwise reach neither.
    let is_hidden_from_staff =
        status == Status::Open && link.status == Status::Pending && (status_changed || digest.customer_wrote);
    if is_hidden_from_staff || (status_changed && !is_from_chatwoot) {
        link.asked_for_pending |= status == Status::Pending;
        calls.push(Call::Status(status));
    }
    if status_changed {
        link.statuses_from = next_number;
    }
    calls
}

fn digest(settings: &ChatwootSettings, commit: &Commit, is_from_chatwoot: bool) -> Digest {
    let mut digest = Digest::default();
    for event in &commit.records.events {
        match &event.body {
            Happened::MessageCreated(message) => match message.role {
                Role::Customer => digest.customer_wrote = true,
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
                if let Some(team) = settings.teams.get(&handoff.to).filter(|_| !is_takeover) {
                    digest.teams.push(Call::Team(*team));
                }
                let needs_packet =
                    Status::of(&commit.state) == Status::Open && !(is_takeover && handoff.from == TRIAGE);
                digest.handover = needs_packet.then(|| Call::Note(notes::handover(handoff)));
            }
            Happened::TriageDecided(_) | Happened::PriorityChanged { .. } => digest.priority_was_set = true,
            Happened::ApprovalRequested(held) => digest.messages.push(Call::Note(notes::approval_needed(held))),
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
