//! Builds what crosses to a specialist. Whatever is not put in here does not cross.

use crate::{
    config::{ForwardContext, History, Settings, Specialist},
    domain::{ArtifactRef, Effect, HandoffPacket, Map, OwnerKind, Role, State, TranscriptLine, clip, one_line},
    engine::{change::Change, error::Halt, ownership::order::Order},
};

const SUMMARISED_LINES: usize = 10;
const SUMMARISED_LINE_BYTES: usize = 160;

/// The packet, and the context keys that were withheld from it.
pub fn for_handoff(
    change: &mut Change<'_>,
    receiver: &Specialist,
    order: &Order,
) -> Result<(HandoffPacket, Vec<String>), Halt> {
    let for_people = receiver.kind == OwnerKind::Human;
    let is_later_phase = order.chain.as_ref().is_some_and(|position| position.phase > 0 || position.pass > 1);
    let history = match receiver.history {
        _ if is_later_phase => History::Structured,
        History::Structured if for_people => History::Summary,
        chosen => chosen,
    };
    let request = change.request().clone();
    let mut summary = order.summary.clone().unwrap_or_else(|| request.summary.clone());
    if history == History::Summary {
        summary = format!("{summary}\n{}", digest(&change.transcript()?));
    }
    let transcript = if history == History::Full { Some(change.transcript()?) } else { None };

    let mut artifacts = request.artifacts.clone();
    let mut message = order.message.clone();
    let mut context_summary = summary.trim().to_owned();
    if !for_people {
        artifacts.extend(shorten(change, "handoff message", &mut message));
        artifacts.extend(shorten(change, "summary", &mut context_summary));
    }

    let state = change.state();
    let case = &state.case;
    let (context, withheld_keys) = forwarded_context(receiver, state);
    let actions = case.actions.iter().filter(|action| !change.settings().signs_in_with(&action.tool));
    let actions = actions.filter(|action| for_people || (action.effect == Effect::Write && !is_later_phase));
    let triaged_route = case.triaged.as_ref().and_then(|(_, route)| route.as_ref()).filter(|_| for_people);
    let chain = order.chain.as_ref().map(|position| &position.chain);
    let category = triaged_route.or(chain).unwrap_or(&order.to);
    let label = request.label.clone().filter(|label| change.settings().labels_of(category).contains(label));
    // An outside bot is told of earlier messages only as its `history` says.
    let follows_staff = receiver.kind == OwnerKind::Worker && !is_later_phase;
    let packet = HandoffPacket {
        customer_query: request.text(),
        message,
        open_requests: state.open_requests.clone(),
        transcript,
        category: Some(category.clone()),
        label,
        priority: state.priority,
        context_summary,
        extracted_info: request.details,
        language: state.language.clone(),
        context,
        artifacts,
        failed_attempts: case.failed_attempts.clone(),
        actions: actions.cloned().collect(),
        staff_replies: if follows_staff { case.staff.replies.clone() } else { Vec::new() },
        pending_approvals: if for_people { state.pending_approvals().cloned().collect() } else { Vec::new() },
        earlier_handoffs: if for_people { case.handoffs.clone() } else { Vec::new() },
        previous: order.previous.clone(),
        ..receiver.blank_packet(change.settings())
    };
    Ok((packet, withheld_keys))
}

/// A consulted specialist gets the question, and nothing of the customer's request.
pub fn for_consult(
    settings: &Settings,
    consulted: &Specialist,
    state: &State,
    owners: &HandoffPacket,
) -> HandoffPacket {
    HandoffPacket {
        message: "Another specialist consults you. Your reply goes to it, and not to the customer.".to_owned(),
        read_only: true,
        priority: owners.priority,
        language: owners.language.clone(),
        context: forwarded_context(consulted, state).0,
        ..consulted.blank_packet(settings)
    }
}

/// Cuts a text that is too long for a prompt, and gives the artifact that holds the whole of it.
fn shorten(change: &mut Change<'_>, name: &str, text: &mut String) -> Option<ArtifactRef> {
    let most_bytes = change.settings().limits.artifact_bytes;
    if text.len() <= most_bytes {
        return None;
    }
    let whole = std::mem::replace(text, clip(text, most_bytes));
    Some(change.store_artifact(name, whole))
}

/// The context that crosses, and the keys that do not.
fn forwarded_context(receiver: &Specialist, state: &State) -> (Map, Vec<String>) {
    // Staff can read the conversation's context anyway.
    let default = if receiver.kind == OwnerKind::Human { &ForwardContext::All } else { &ForwardContext::None };
    receiver.forward_context.as_ref().unwrap_or(default).split(&state.context)
}

/// The opening line and the latest ones, each cut short. It needs no model.
fn digest(transcript: &[TranscriptLine]) -> String {
    let skipped = transcript.len().saturating_sub(SUMMARISED_LINES);
    let kept = transcript.iter().enumerate().filter(|(index, _)| *index == 0 || *index > skipped);
    let lines = kept.map(|(_, line)| {
        let who = match line.role {
            Role::Customer => "Customer",
            Role::Assistant => "Assistant",
            Role::Agent | Role::Note => "Staff",
        };
        format!("{who}: {}", clip(&one_line(&line.text), SUMMARISED_LINE_BYTES))
    });
    lines.collect::<Vec<_>>().join("\n")
}
