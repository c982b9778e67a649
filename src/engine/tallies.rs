//! What each event adds to the desk's statistics.

use crate::domain::{ActionState, DraftState, Happened, Tally};

pub fn add_for_event(event: &Happened, tallies: &mut Vec<Tally>) {
    let mut add = |name, label: &str, amount: u64| {
        let amount = i64::from(u32::try_from(amount).unwrap_or(u32::MAX));
        tallies.push(Tally { name, label: label.to_owned(), amount, at: None });
    };
    match event {
        Happened::CaseOpened {} => add("cases", "", 1),
        Happened::TriageDecided(decision) => {
            match &decision.category {
                Some(category) => add("routes", category, 1),
                None => add("abstentions", "", 1),
            }
            if let Some(label) = &decision.label {
                add("labels", label, 1);
            }
            if let Some(language) = &decision.language {
                add("languages", language, 1);
            }
        }
        Happened::TriageCorrected(_) => add("corrections", "", 1),
        Happened::HandoffCreated(handoff) => add("handoffs", &handoff.to, 1),
        Happened::Escalated { reason, .. } => add("escalations", reason.into(), 1),
        Happened::ActionFinished(finished) if finished.action.state != ActionState::Succeeded => {
            add("tool_errors", &finished.action.tool, 1);
        }
        Happened::ModelCalled { specialist, call } => {
            add("tokens", specialist, call.usage.tokens());
            if let Some(cost) = call.usage.cost {
                add("cost_millionths", specialist, (cost * 1e6).round() as u64);
            }
            if call.error.is_some() {
                add("model_errors", &call.model, 1);
            }
        }
        Happened::DraftDecided(draft) => {
            let name = match draft.state {
                DraftState::Sent => "drafts_sent",
                DraftState::Edited => "drafts_edited",
                DraftState::Discarded => "drafts_discarded",
                DraftState::Pending | DraftState::Stale => return,
            };
            draft.sources().for_each(|(kind, source)| add(name, &format!("{kind} {source}"), 1));
        }
        Happened::TurnEnded { message_ids, milliseconds, .. } if !message_ids.is_empty() => {
            add("turns", "", 1);
            add("turn_milliseconds", "", *milliseconds);
        }
        _ => {}
    }
}
