//! The audit trail. Streams, webhooks and statistics all read it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};

use super::{
    Action, ActionId, ActionTaken, Approval, ArtifactRef, AttachedFile, Basis, ConversationId, Correction,
    CorrectionId, CustomerId, Draft, Escalation, EventId, Handoff, HandoffId, LateAnswer, Message, MessageId,
    ModelCall, OpenRequest, Owner, Priority, Rating, ReturnPacket, Role, Status, Time, TranscriptLine, TriageDecision,
    Understood,
};

/// One thing that happened in a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    pub id: EventId,
    pub conversation_id: ConversationId,
    pub created_at: Time,
    /// The person or outside bot whose command led to it. Left out of the events that a customer can see.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    #[serde(flatten)]
    pub body: Happened,
}

/// What became of an offer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OfferAnswer {
    pub handoff_id: HandoffId,
    pub by: Option<String>,
    pub reason: Option<String>,
}

/// A call, and what is known of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ActionNews")]
pub struct ActionEvent {
    pub specialist: String,
    #[serde(flatten)]
    pub action: ActionTaken,
    pub error: Option<String>,
    /// Who settled it.
    pub by: Option<String>,
    /// What they said of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
}

impl From<&Action> for ActionEvent {
    fn from(action: &Action) -> ActionEvent {
        ActionEvent {
            specialist: action.specialist.clone(),
            action: action.taken(),
            error: action.error.clone(),
            by: action.settled_by.clone(),
            comment: action.comment.clone(),
        }
    }
}

/// Gives each variant its wire name once, for serde and for the `type` column alike.
macro_rules! happenings {
    ($($(#[$doc:meta])* $name:literal => $variant:ident $fields:tt,)*) => {
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames)]
        #[serde(tag = "type", content = "data")]
        pub enum Happened {
            $($(#[$doc])* #[serde(rename = $name)] #[strum(serialize = $name)] $variant $fields,)*
        }
    };
}

happenings! {
    /// The conversation began, or began again after a close.
    "case.opened" => CaseOpened {},
    /// The case ended.
    "case.closed" => CaseClosed { by: String, comment: Option<String> },
    /// The customer said whether the closed case was solved.
    "case.rated" => CaseRated { rating: Rating },
    /// A message, a reply or a note was stored.
    "message.created" => MessageCreated(Message),
    /// A long message was cut, and the whole is an artifact.
    "message.trimmed" => MessageTrimmed { message_id: MessageId, original: ArtifactRef },
    /// Automatic mail, or mail past its sender's cap, was stored and not answered.
    "message.ignored" => MessageIgnored { message_id: MessageId, reason: String },
    /// The customer wrote this without having seen the open confirmation, so it cannot agree to that.
    "message.predates_question" => MessagePredatesQuestion { message_id: MessageId },
    /// A message came with files. They are for staff alone.
    "message.files_attached" => FilesAttached { message_id: MessageId, files: Vec<AttachedFile> },
    /// What Baton made of a customer's message.
    "message.understood" => MessageUnderstood(Understood),
    /// A visitor signed in within the chat.
    "customer.signed_in" => SignedIn { customer_id: CustomerId },
    /// Triage chose a route, or abstained.
    "triage.decided" => TriageDecided(Box<TriageDecision>),
    /// A person corrected the route.
    "triage.corrected" => TriageCorrected(Correction),
    /// A person took a correction back.
    "triage.correction_removed" => CorrectionRemoved { correction_id: CorrectionId, category: String },
    /// The conversation was handed, or offered, to a specialist.
    "handoff.created" => HandoffCreated(Box<Handoff>),
    /// A person or an outside bot took an offer.
    "handoff.accepted" => HandoffAccepted(OfferAnswer),
    /// A person or an outside bot turned an offer down.
    "handoff.declined" => HandoffDeclined(OfferAnswer),
    /// An offer ran out, or was overtaken.
    "handoff.expired" => HandoffExpired(OfferAnswer),
    /// The owner changed; null means nobody.
    "owner.changed" => OwnerChanged { previous: Option<String>, owner: Option<Owner>, reason: String },
    /// A person took the conversation, or was given it. It has no assignee again once its owner changes.
    "assignee.changed" => AssigneeChanged { previous: Option<String>, assignee: String },
    /// The conversation went to people.
    "conversation.escalated" => Escalated { reason: Escalation, detail: String },
    /// The status changed.
    "status.changed" => StatusChanged { status: Status },
    /// The priority changed.
    "priority.changed" => PriorityChanged { priority: Priority },
    /// A request was set aside or taken up.
    "requests.changed" => RequestsChanged { open_requests: Vec<OpenRequest> },
    /// A worker began to follow a procedure.
    "procedure.started" => ProcedureStarted { specialist: String, procedure: String },
    /// A model was called, for a specialist or for `triage`.
    "model.called" => ModelCalled { specialist: String, call: ModelCall },
    /// One specialist asked another about a subtask.
    "consult.started" => ConsultStarted { from: String, to: String, message: String },
    /// A write's intent was recorded.
    "action.started" => ActionStarted(ActionEvent),
    /// A call succeeded, failed or has an unknown outcome.
    "action.finished" => ActionFinished(ActionEvent),
    /// A write had already happened, so its stored result was used.
    "action.repeated" => ActionRepeated(ActionEvent),
    /// A person said whether a write of unknown outcome happened.
    "action.settled" => ActionSettled(ActionEvent),
    /// A tool's answer reached a process that had been taken for dead.
    "action.answered_late" => ActionAnsweredLate { action_id: ActionId, tool: String, answer: LateAnswer },
    /// A call did not run.
    "action.refused" => ActionRefused { specialist: String, tool: String, reason: String },
    /// A call is held for a person's decision.
    "approval.requested" => ApprovalRequested(Approval),
    /// It was approved, rejected, cancelled or left to expire.
    "approval.decided" => ApprovalDecided(Approval),
    /// A reply waits for staff to send it.
    "draft.created" => DraftCreated(Box<Draft>),
    /// It was sent, edited or discarded, or has gone stale.
    "draft.decided" => DraftDecided(Box<Draft>),
    /// A specialist reported.
    "return_packet.created" => Returned(Box<ReturnPacket>),
    /// Interrupted work was taken up again.
    "turn.resumed" => TurnResumed {},
    /// Baton owes these messages nothing more.
    "turn.ended" => TurnEnded {
        message_ids: Vec<MessageId>,
        reply_ids: Vec<MessageId>,
        milliseconds: u64,
        /// Absent where an earlier version of Baton did not note it.
        #[serde(default, skip_serializing_if = "Basis::is_empty")]
        basis: Basis,
    },
}

impl Happened {
    pub fn name(&self) -> &'static str {
        self.into()
    }

    /// The line that it adds to the public transcript, if any.
    pub fn transcript_line(&self) -> Option<TranscriptLine> {
        match self {
            Happened::MessageCreated(message) if message.role != Role::Note => {
                Some(TranscriptLine { role: message.role, text: message.text.clone() })
            }
            _ => None,
        }
    }

    /// Whether a customer may see it.
    pub fn is_public(&self) -> bool {
        match self {
            Happened::MessageCreated(message) => message.role != Role::Note,
            Happened::StatusChanged { .. } => true,
            _ => false,
        }
    }
}
