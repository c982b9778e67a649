//! What comes to a conversation from outside the engine: from customers, staff, bots, channels and time.

use std::ops::Range;

use crate::domain::{
    ActionId, Approval, Escalation, Event, Handoff, Happened, Message, OfferAnswer, ReturnPacket, Role,
};

pub struct Move<'a> {
    pub kind: MoveKind<'a>,
    /// The event by which it is known.
    pub event: &'a Event,
    pub timing: Timing,
    /// The places of its events, and of all that followed before the next move.
    pub events: Range<usize>,
}

pub enum MoveKind<'a> {
    /// The answered part of a transcript that the conversation was started with.
    Import(Vec<&'a Message>),
    Message(&'a Message),
    /// One that a channel stored too late to act on.
    LateMessage(&'a Message),
    HandOff {
        handoff: &'a Handoff,
        by_its_owner: bool,
    },
    Accept,
    Decline(&'a OfferAnswer),
    Report(&'a ReturnPacket),
    Decide(&'a Approval),
    Settle {
        action: &'a ActionId,
        done: bool,
    },
    Correct(&'a str),
    UndoCorrection(&'a str),
    /// With the words that were sent in its place, if any.
    SendDraft(Option<&'a str>),
    Escalate {
        reason: Escalation,
        detail: &'a str,
        is_quiet: bool,
    },
    Reset,
    Close,
    Timers,
    /// Another process took the work up, so the task in hand was lost.
    Resume,
    /// The record ends.
    End,
}

/// How far Baton had got with the move before.
#[derive(Clone, Copy, PartialEq)]
pub enum Timing {
    /// Both were stored together.
    AtOnce,
    /// It was still at work, after this many signs of progress.
    MidTurn(usize),
    Finished,
}

/// Whether the event shows that a worker has got a step further. Every stored format has these.
pub fn is_progress(event: &Event) -> bool {
    matches!(
        event.body,
        Happened::TriageDecided(_)
            | Happened::ProcedureStarted { .. }
            | Happened::ConsultStarted { .. }
            | Happened::ActionStarted(_)
            | Happened::ActionFinished(_)
            | Happened::ActionRepeated(_)
            | Happened::ActionRefused { .. }
            | Happened::ApprovalRequested(_)
            | Happened::Returned(_)
    )
}

impl MoveKind<'_> {
    /// Who made the move, and what it was.
    pub fn describe(&self) -> (&'static str, String) {
        let by_staff = |what: String| ("staff", what);
        match self {
            MoveKind::Message(message) | MoveKind::LateMessage(message) => {
                let who = match message.role {
                    Role::Customer => "customer",
                    Role::Assistant => "outside bot",
                    Role::Agent => "staff",
                    Role::Note => "note",
                };
                (who, message.text.clone())
            }
            MoveKind::Import(lines) => {
                ("transcript", lines.iter().map(|line| line.text.as_str()).collect::<Vec<_>>().join("\n"))
            }
            MoveKind::HandOff { handoff, by_its_owner: true } => {
                ("outside bot", format!("Handed it to {}.", handoff.to))
            }
            MoveKind::HandOff { handoff, .. } => by_staff(format!("Handed it to {}.", handoff.to)),
            MoveKind::Accept => ("owner", "Accepted it.".to_owned()),
            MoveKind::Decline(_) => ("owner", "Declined it.".to_owned()),
            MoveKind::Report(packet) => ("owner", format!("Reported. {}", packet.reply.as_deref().unwrap_or_default())),
            MoveKind::Decide(approval) => by_staff(format!("{} was {}.", approval.tool, <&str>::from(approval.state))),
            MoveKind::Settle { done, .. } => {
                by_staff(format!("Settled a write as {}done.", if *done { "" } else { "not " }))
            }
            MoveKind::Correct(route) => by_staff(format!("Corrected the route to {route}.")),
            MoveKind::UndoCorrection(route) => by_staff(format!("Undid the correction to {route}.")),
            MoveKind::SendDraft(None) => by_staff("Sent the draft.".to_owned()),
            MoveKind::SendDraft(Some(text)) => by_staff(format!("Sent in the draft's place: {text}")),
            MoveKind::Escalate { reason, .. } => ("outside", reason.explanation().to_owned()),
            MoveKind::Reset => by_staff("Handed it back.".to_owned()),
            MoveKind::Close => by_staff("Closed it.".to_owned()),
            MoveKind::Timers | MoveKind::Resume | MoveKind::End => ("time", "Time passed.".to_owned()),
        }
    }
}
