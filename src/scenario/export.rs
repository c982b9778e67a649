//! Writes a stored conversation as a scenario.

use anyhow::bail;
use serde::Serialize;
use serde_json::Value;

use super::{file::NOBODY, masking::Mask};
use crate::{
    config::Settings,
    domain::{ActionEvent, Approval, ApprovalState, Customer, Event, Happened, Map, Meaning, Role, add_once},
    replay::{Move, MoveKind, Timing, identity_at, moves, tool_answer},
    runtime::Record,
    tools::CallError,
};

/// Stands for a call that got no answer.
const GATEWAY_TIMEOUT: u16 = 504;
/// Stands for a failure that had no status.
const UNPROCESSABLE: u16 = 422;

#[derive(Serialize)]
struct Written {
    description: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    customer: Option<Customer>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    context: Map,
    turns: Vec<Turn>,
}

#[derive(Clone, Default, Serialize)]
struct Turn {
    say: Option<String>,
    staff: Option<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    handoffs: Vec<String>,
    procedure: Option<String>,
    owner: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reply_has: Vec<String>,
    held: Option<Call>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    calls: Vec<Call>,
}

#[derive(Clone, Default, Serialize)]
struct Call {
    tool: String,
    #[serde(skip_serializing_if = "Map::is_empty")]
    with: Map,
    returns: Option<Value>,
    fails: Option<u16>,
}

pub struct Exported {
    pub toml: String,
    /// Why it ends before the conversation did, if it does.
    pub cut_short: Option<String>,
}

pub fn export(record: &Record, settings: &Settings) -> anyhow::Result<Exported> {
    let moves = moves(record);
    let (mut turns, cut_short) = turns(record, &moves);
    let first_message = moves.iter().find(|it| matches!(it.kind, MoveKind::Message(_))).filter(|_| !turns.is_empty());
    let Some(first_message) = first_message else {
        bail!("it has no turn that a scenario can play. {}", cut_short.unwrap_or_default());
    };
    let (mut customer, mut context) = identity_at(record, first_message.event);
    let mask = Mask::for_record(record, settings);
    if let Some(customer) = &mut customer {
        customer.id = mask.text(&customer.id).into();
        customer.attributes = fit_for_toml(mask.fields(&customer.attributes));
    }
    context = fit_for_toml(mask.fields(&context));
    for turn in &mut turns {
        turn.say.iter_mut().chain(&mut turn.reply_has).for_each(|text| *text = mask.text(text));
        for call in turn.calls.iter_mut().chain(&mut turn.held) {
            call.with = fit_for_toml(mask.fields(&call.with));
            call.returns = call
                .returns
                .as_ref()
                .map(|result| mask.value(result))
                .map(|result| if fits_toml(&result) { result } else { result.to_string().into() });
        }
    }
    let description = "A stored conversation, with its personal details masked";
    Ok(Exported { toml: toml::to_string_pretty(&Written { description, customer, context, turns })?, cut_short })
}

/// TOML has no null.
fn fits_toml(value: &Value) -> bool {
    toml::Value::try_from(value).is_ok_and(|written| serde_json::json!(written) == *value)
}

fn fit_for_toml(mut fields: Map) -> Map {
    fields.retain(|_, value| fits_toml(value));
    fields
}

/// Scenarios run live, so a draft is its reply, and a write that only draft mode held is made in its own turn.
fn turns(record: &Record, moves: &[Move<'_>]) -> (Vec<Turn>, Option<String>) {
    let mut turns: Vec<Turn> = Vec::new();
    // The text of the last draft, unless it was sent. Live, the next reply would not repeat it.
    let mut unsent = "";
    let mut awaits_staff = false;
    for played in moves {
        let events = &record.events[played.events.clone()];
        let owner = turns.last().map_or(NOBODY, |last| &last.owner).to_owned();
        let is_approved = matches!(played.kind, MoveKind::Decide(Approval { state: ApprovalState::Approved, .. }));
        let goes_on = matches!(played.kind, MoveKind::SendDraft(None) | MoveKind::LateMessage(_) | MoveKind::Resume);
        if (awaits_staff && !is_approved && !goes_on) || events.iter().any(repeats_a_write) {
            let has_begun_a_turn = awaits_staff || !matches!(played.kind, MoveKind::Message(_));
            turns.truncate(turns.len().saturating_sub(usize::from(has_begun_a_turn)));
            return (turns, Some("The next write waited for staff, or had been made before.".to_owned()));
        }
        match (&played.kind, turns.last_mut()) {
            (MoveKind::Message(_), _) if only_chases_a_question(events) => continue,
            (MoveKind::Message(message), last) if message.role == Role::Customer => {
                match last.and_then(|last| last.say.as_mut()).filter(|_| played.timing != Timing::Finished) {
                    Some(burst) => burst.extend(["\n\n", &message.text]),
                    None => turns.push(Turn { say: Some(message.text.clone()), owner, ..Turn::default() }),
                }
            }
            (MoveKind::Decide(approval), Some(_)) if is_held_by_a_rule(approval) => {
                let verdict = if is_approved { "approves" } else { "rejects" };
                turns.push(Turn { staff: Some(verdict), owner, ..Turn::default() });
            }
            (MoveKind::End, _) => {}
            _ if is_approved || goes_on => awaits_staff &= !is_approved,
            (other, _) => {
                let (who, _) = other.describe();
                return (turns, Some(format!("A scenario cannot play what comes next, from: {who}.")));
            }
        }
        let Some(turn) = turns.last_mut() else { continue };
        for event in events {
            match &event.body {
                Happened::DraftCreated(draft) => {
                    turn.expect_reply(&draft.text, unsent);
                    unsent = &draft.text;
                }
                Happened::DraftDecided(draft) if draft.message_id.is_some() => {
                    unsent = "";
                    break;
                }
                Happened::ApprovalRequested(held) if !is_held_by_a_rule(held) => awaits_staff = true,
                _ => expect(turn, event, record),
            }
        }
    }
    (turns, None)
}

fn repeats_a_write(event: &Event) -> bool {
    matches!(event.body, Happened::ActionRepeated(_))
}

/// Whether a message came before its writer had seen a question, and only had that asked again.
fn only_chases_a_question(events: &[Event]) -> bool {
    let is_early =
        |event: &Event| matches!(event.body, Happened::MessagePredatesQuestion { .. } | Happened::DraftDecided(_));
    let is_repeated =
        |event: &Event| matches!(&event.body, Happened::MessageUnderstood(it) if it.meanings == [Meaning::Repeat]);
    events.iter().any(is_early) && events.iter().any(is_repeated)
}

impl Turn {
    fn expect_reply(&mut self, text: &str, but_for: &str) {
        let lines = text.lines().map(str::trim).filter(|line| !but_for.contains(line));
        lines.for_each(|line| add_once(&mut self.reply_has, line));
    }
}

fn is_held_by_a_rule(approval: &Approval) -> bool {
    approval.rule.is_some()
}

fn expect(turn: &mut Turn, event: &Event, record: &Record) {
    match &event.body {
        Happened::MessageCreated(said) if said.role == Role::Assistant => turn.expect_reply(&said.text, ""),
        Happened::HandoffCreated(handoff) => turn.handoffs.push(handoff.to.clone()),
        Happened::ProcedureStarted { procedure, .. } => turn.procedure = Some(procedure.clone()),
        Happened::OwnerChanged { owner, .. } => {
            turn.owner = owner.as_ref().map_or(NOBODY, |owner| &owner.name).to_owned();
        }
        Happened::ApprovalRequested(held) => {
            turn.held = Some(Call { tool: held.tool.clone(), ..Call::default() });
        }
        Happened::ActionFinished(ended) => turn.calls.push(call(ended, record)),
        _ => {}
    }
}

fn call(ended: &ActionEvent, record: &Record) -> Call {
    let (returns, fails) = match tool_answer(record, ended) {
        Some(Ok(result)) => (Some(result), None),
        Some(Err(CallError::Failed { status, .. })) => (None, status.or(Some(UNPROCESSABLE))),
        _ => (None, Some(GATEWAY_TIMEOUT)),
    };
    Call { tool: ended.action.tool.clone(), with: ended.action.arguments.clone(), returns, fails }
}
