//! Builds what crosses to a specialist. Whatever is not put in here does not cross.

use super::{
    draft::{Draft, Drafted},
    ownership::Move,
};
use crate::{
    config::{ForwardContext, History, Settings, Specialist},
    domain::{Effect, HandoffPacket, OwnerKind, Role, State, TranscriptLine, clip},
};

const SUMMARISED_LINES: usize = 10;
const SUMMARISED_LINE_BYTES: usize = 160;

fn forwarded(specialist: &Specialist, state: &State) -> (crate::domain::Map, Vec<String>) {
    // Staff can read the conversation's context anyway.
    let default = if specialist.kind == OwnerKind::Human { &ForwardContext::All } else { &ForwardContext::None };
    specialist.forward_context.as_ref().unwrap_or(default).split(&state.context)
}

/// A consulted specialist gets the question, and nothing of the customer's request.
pub(super) fn consult_packet(
    settings: &Settings,
    specialist: &Specialist,
    state: &State,
    owner: &HandoffPacket,
) -> HandoffPacket {
    HandoffPacket {
        message: "Another specialist consults you. Your reply goes to it, and not to the customer.".to_owned(),
        read_only: true,
        priority: owner.priority,
        language: owner.language.clone(),
        context: forwarded(specialist, state).0,
        ..specialist.blank_packet(settings)
    }
}

/// The opening line and the latest ones, each cut short. It needs no model.
fn digest(transcript: &[TranscriptLine]) -> String {
    let skipped = transcript.len().saturating_sub(SUMMARISED_LINES);
    let lines = transcript.iter().enumerate().filter(|(index, _)| *index == 0 || *index > skipped).map(|(_, line)| {
        let who = match line.role {
            Role::Customer => "Customer",
            Role::Assistant => "Assistant",
            Role::Agent | Role::Note => "Staff",
        };
        format!("{who}: {}", clip(&line.text.split_whitespace().collect::<Vec<_>>().join(" "), SUMMARISED_LINE_BYTES))
    });
    lines.collect::<Vec<_>>().join("\n")
}

impl Draft<'_> {
    /// The packet, and the context keys that were withheld from it.
    pub(super) fn packet_for(&mut self, specialist: &Specialist, step: &Move) -> Drafted<(HandoffPacket, Vec<String>)> {
        let for_people = specialist.kind == OwnerKind::Human;
        let later_phase = step.chain.as_ref().is_some_and(|position| (position.phase, position.pass) != (0, 1));
        let history = match specialist.history {
            _ if later_phase => History::Structured,
            History::Structured if for_people => History::Summary,
            chosen => chosen,
        };
        let request = self.request().clone();
        let mut summaries = vec![step.summary.clone().unwrap_or_else(|| request.summary.clone())];
        if history == History::Summary {
            summaries.push(digest(&self.transcript()?));
        }
        let transcript = (history == History::Full).then(|| self.transcript()).transpose()?;
        let mut artifacts = request.artifacts.clone();
        let mut by_reference = |name: &str, text: String| {
            if for_people || text.len() <= self.settings.limits.artifact_bytes {
                return text;
            }
            let short = clip(&text, self.settings.limits.artifact_bytes);
            artifacts.push(self.keep_artifact(name, text));
            short
        };
        let message = by_reference("handoff message", step.message.clone());
        let context_summary = by_reference("summary", summaries.join("\n").trim().to_owned());
        let (state, case) = (&self.state, &self.state.case);
        let (context, withheld_keys) = forwarded(specialist, state);
        let actions =
            case.actions.iter().filter(|action| for_people || (action.effect == Effect::Write && !later_phase));
        let category =
            if for_people { case.triaged.as_ref().and_then(|(_, category)| category.as_ref()) } else { None };
        let packet = HandoffPacket {
            customer_query: request.text(),
            message,
            open_requests: state.open_requests.clone(),
            transcript,
            category: category.or(step.chain.as_ref().map(|position| &position.chain)).or(Some(&step.to)).cloned(),
            priority: state.priority,
            context_summary,
            extracted_info: request.details,
            language: state.language.clone(),
            context,
            artifacts,
            failed_attempts: case.failed_attempts.clone(),
            actions: actions.cloned().collect(),
            pending_approvals: state.pending_approvals().filter(|_| for_people).cloned().collect(),
            earlier_handoffs: if for_people { case.handoffs.clone() } else { Vec::new() },
            previous: step.previous.clone(),
            ..specialist.blank_packet(self.settings)
        };
        Ok((packet, withheld_keys))
    }
}
