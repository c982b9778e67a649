//! Events as lines for a terminal.

use serde::Serialize;
use serde_json::{Value, json};

use crate::domain::{ActionEvent, Happened, Map, Meaning, Role, TriageDecision, Understood};

/// A step of the desk's work, or something said. `None` for bookkeeping.
pub fn narrate(happened: &Happened) -> Option<String> {
    let text = match happened {
        Happened::MessageCreated(message) if message.role != Role::Note => {
            let buttons: Vec<_> = message.choices.iter().map(|choice| format!("[{}]", choice.text)).collect();
            format!("{}> {}\n{}", message.author, message.text, buttons.join(" ")).trim_end().to_owned()
        }
        _ => format!("  · {}", step(happened)?),
    };
    Some(printable(&text).replace('\n', "\n    ").replace("\n    \n", "\n\n"))
}

/// Customers, tools and models must not be able to steer the terminal.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "")
}

fn step(happened: &Happened) -> Option<String> {
    Some(match happened {
        Happened::MessageUnderstood(Understood { meanings, reasoning, .. }) => {
            let meanings: Vec<_> = meanings.iter().map(meaning).collect();
            format!("understood: {}. {reasoning}", meanings.join(", ")).trim().into()
        }
        Happened::TriageDecided(decision) => triage(decision),
        Happened::HandoffCreated(handoff) => format!("handoff: {} → {}", handoff.from, handoff.to),
        Happened::Escalated { reason, detail } => {
            let why = reason.explanation();
            format!("to people: {why} {}", detail.trim_start_matches(why).trim()).trim().into()
        }
        Happened::ProcedureStarted { specialist, procedure } => format!("{specialist} follows {procedure}"),
        Happened::SignedIn { customer_id } => format!("the customer signs in as {customer_id}"),
        Happened::ModelCalled { specialist, .. } => format!("{specialist} calls its model"),
        Happened::ConsultStarted { from, to, message } => format!("{from} consults {to}: {message}"),
        Happened::ActionFinished(ActionEvent { specialist, action, error, .. }) => {
            let error = error.as_ref().map(|error| format!(" ({error})")).unwrap_or_default();
            format!("{specialist} calls {}: {}{error}", call(&action.tool, &action.arguments), word(action.state))
        }
        Happened::ActionRepeated(repeated) => format!("{} was done before, and is not repeated", repeated.action.tool),
        Happened::ActionRefused { tool, reason, .. } => format!("{tool} is refused: {reason}"),
        Happened::ApprovalRequested(approval) => {
            format!("approval needed: {}", call(&approval.tool, &approval.arguments))
        }
        Happened::ApprovalDecided(approval) => format!("{} is {}", approval.tool, word(approval.state)),
        Happened::RequestsChanged { open_requests } => format!("kept for later: {}", open_requests.last()?.text),
        Happened::Returned(packet) => {
            format!("{} returns {}. {}", packet.specialist, word(packet.status), packet.summary.join(" ")).trim().into()
        }
        Happened::CaseClosed { by, .. } => format!("closed by {by}"),
        _ => return None,
    })
}

fn triage(decision: &TriageDecision) -> String {
    let route = match (&decision.category, decision.candidates.first()) {
        (Some(route), _) => decision.label.as_ref().map_or(route.clone(), |label| format!("{route}, {label}")),
        (None, Some(best)) => format!("unsure, perhaps {}", best.category),
        (None, None) => "unsure".to_owned(),
    };
    let mut parts = vec![format!("triage: {route} ({:.2}), priority {}", decision.confidence, word(decision.priority))];
    parts.extend(pairs(&decision.extracted_info));
    parts.join(", ")
}

fn meaning(meaning: &Meaning) -> String {
    let kind = meaning.name();
    match meaning {
        Meaning::Give { detail, value } | Meaning::Correct { detail, value } => format!("{kind} {detail} = {value}"),
        Meaning::Request { name } => format!("{kind} {name}"),
        Meaning::Choose { label: words } | Meaning::Condition { words } => format!("{kind} “{words}”"),
        _ => kind.to_owned(),
    }
}

fn call(tool: &str, arguments: &Map) -> String {
    format!("{tool}({})", pairs(arguments).collect::<Vec<_>>().join(", "))
}

fn pairs(values: &Map) -> impl Iterator<Item = String> {
    values.iter().map(|(name, value)| format!("{name} = {value}"))
}

/// A variant as the API spells it.
fn word(variant: impl Serialize) -> String {
    match json!(variant) {
        Value::String(word) => word,
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{Message, Time};

    #[test]
    fn a_message_cannot_steer_the_terminal_or_pose_as_another() {
        let (id, author, text) = ("m".into(), "cus_1".into(), "hi\u{1b}[2J\r\nbilling> refunded".into());
        let message = Message {
            id,
            role: Role::Customer,
            author,
            text,
            original: None,
            choices: Vec::new(),
            sent_at: None,
            created_at: Time(0),
        };
        assert_eq!(narrate(&Happened::MessageCreated(message)).unwrap(), "cus_1> hi[2J\n    billing> refunded");
    }
}
