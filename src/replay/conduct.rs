//! What Baton did in answer to a move, in the terms in which a replay is compared with the record.

use std::collections::HashMap;

use serde::Serialize;

use crate::{
    config::Settings,
    domain::{Action, ActionId, Choice, Effect, Escalation, Event, Happened, Map, MessageId, Role},
    engine::canonical,
};

/// The gravest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    Write,
    Escalation,
    Route,
    Reply,
}

/// One thing that Baton did.
#[derive(Clone, PartialEq, Serialize)]
pub struct Deed {
    pub kind: Kind,
    pub text: String,
}

/// The deeds of one kind, where they are not the same.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Difference {
    pub kind: Kind,
    pub was: Vec<String>,
    pub now: Vec<String>,
}

/// `actions` has the arguments as they were sent, bound values included.
pub fn deeds(events: &[Event], actions: &HashMap<ActionId, Action>, settings: &Settings) -> Vec<Deed> {
    let call = |tool: &str, arguments: &Map| {
        let mut pairs: Vec<_> =
            arguments.iter().map(|(name, value)| format!("{name} = {}", canonical(value.clone()))).collect();
        pairs.sort();
        format!("{}({})", settings.present_name_of(tool).unwrap_or(tool), pairs.join(", "))
    };
    let mut sent_drafts: Vec<&MessageId> = Vec::new();
    let mut deeds = Vec::new();
    for event in events {
        let (kind, text) = match &event.body {
            Happened::ActionStarted(started) if started.action.effect == Effect::Write => {
                let sent = actions.get(&started.action.id).map_or(&started.action.arguments, |it| &it.arguments);
                (Kind::Write, call(&started.action.tool, sent))
            }
            Happened::ActionRepeated(earlier) => {
                (Kind::Write, format!("already done: {}", call(&earlier.action.tool, &earlier.action.arguments)))
            }
            Happened::ApprovalRequested(held) => {
                (Kind::Write, format!("held for approval: {}", call(&held.tool, &held.arguments)))
            }
            Happened::Escalated { reason, .. } if *reason != Escalation::Takeover => {
                (Kind::Escalation, reason.explanation().to_owned())
            }
            Happened::HandoffCreated(handoff) if handoff.escalation().is_none() => (Kind::Route, handoff.to.clone()),
            Happened::ProcedureStarted { procedure, .. } => (Kind::Route, format!("procedure {procedure}")),
            Happened::DraftCreated(draft) => (Kind::Reply, format!("(draft) {}", reply(&draft.text, &draft.choices))),
            Happened::DraftDecided(draft) => {
                sent_drafts.extend(&draft.message_id);
                continue;
            }
            Happened::MessageCreated(said) if said.role == Role::Assistant && !sent_drafts.contains(&&said.id) => {
                (Kind::Reply, reply(&said.text, &said.choices))
            }
            _ => continue,
        };
        deeds.push(Deed { kind, text });
    }
    deeds
}

fn reply(text: &str, choices: &[Choice]) -> String {
    let buttons: Vec<_> = choices.iter().map(|choice| format!("[{}]", choice.label)).collect();
    format!("{text}\n{}", buttons.join(" ")).trim_end().to_owned()
}

/// Where the replay has not `finished`, what it has yet to do is no difference.
pub fn differences(was: &[Deed], now: &[Deed], finished: bool) -> Vec<Difference> {
    let of_kind = |deeds: &[Deed], kind: Kind| -> Vec<String> {
        deeds.iter().filter(|deed| deed.kind == kind).map(|deed| deed.text.clone()).collect()
    };
    let kinds = <Kind as strum::VariantArray>::VARIANTS.iter();
    let both = kinds.map(|&kind| Difference { kind, was: of_kind(was, kind), now: of_kind(now, kind) });
    both.filter(|Difference { was, now, .. }| if finished { was != now } else { !was.starts_with(now) }).collect()
}
