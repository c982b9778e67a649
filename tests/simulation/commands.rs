//! What customers, staff and an outside bot ask of the desk. Many of these are out of turn, and must be refused.

use anyhow::{bail, ensure};
use rand::prelude::*;
use serde_json::json;

use super::{SECRET, edition::Edition};
use crate::{
    domain::{
        ActionId, ApprovalId, ConversationId, Customer, HandoffId, Map, MessageId, OwnerKind, Report, ReturnStatus,
        Role, State,
    },
    engine::{
        Actor, Refusal,
        commands::{decisions::ApprovalChoice, owners::HandoffRequest, prepared::Incoming},
    },
    runtime::{Desk, DeskError},
};

const DESTINATIONS: [&str; 10] =
    ["billing", "billing", "technical", "technical", "returns", "returns", "vip", "dispute", "bot", "human"];

#[derive(Clone, Debug)]
pub struct Letter {
    pub id: MessageId,
    pub role: Role,
    pub text: String,
}

#[derive(Debug)]
pub enum Command {
    Write(Letter),
    Repeat(Letter),
    ReuseId(Letter),
    HandOff { to: &'static str, by_bot: bool, expected_version: Option<u64> },
    AnswerOffer { id: HandoffId, accept: bool, by_bot: bool },
    Return { status: ReturnStatus, by_bot: bool },
    Decide { id: ApprovalId, choice: ApprovalChoice },
    Settle { id: ActionId, done: bool },
    Correct(&'static str),
    Assign { person: &'static str, replaces: Option<&'static str> },
    ReturnToQueue,
    Reset,
    Close,
}

/// One conversation, as those outside know it.
pub struct Party {
    pub id: ConversationId,
    pub customer: &'static str,
    pub ticket: String,
    pub acknowledged: Vec<Letter>,
    /// Every approval so far, so that some are decided twice or too late.
    pub approvals: Vec<ApprovalId>,
}

fn actor(is_bot: bool) -> Actor {
    if is_bot { Actor { specialist: Some("bot".to_owned()), ..Actor::named("bot") } } else { Actor::named("staff") }
}

impl Party {
    pub fn choose(&self, rng: &mut StdRng, state: Option<&State>, edition: &Edition, is_asked: bool) -> Command {
        let id = format!("m{:x}", rng.random::<u32>()).into();
        let write = |role, text: &str| Command::Write(Letter { id, role, text: format!("{text} {}", self.ticket) });
        let Some(state) = state else { return write(Role::Customer, "Something is wrong with my order") };
        if is_asked && rng.random_bool(0.7) {
            return write(Role::Customer, "yes");
        }
        let (to, earlier) = (edition.name(DESTINATIONS.choose(rng).unwrap()), self.acknowledged.choose(rng).cloned());
        let by_bot = rng.random_bool(if state.owner_kind() == Some(OwnerKind::External) { 0.8 } else { 0.1 });
        let approval = state.pending_approvals().next().map(|approval| &approval.id);
        let choice = if rng.random_bool(0.7) { ApprovalChoice::Approve } else { ApprovalChoice::Reject };
        if let Some(id) = approval.filter(|_| rng.random_bool(0.4)) {
            return Command::Decide { id: id.clone(), choice };
        }
        // Where Baton has no move to make, those who have get more of the turns.
        match (rng.random_range(0..if state.owned_outside() { 24 } else { 44 }), earlier) {
            (0..7, _) => {
                let expected_version = rng.random_bool(0.3).then(|| state.version - u64::from(rng.random_bool(0.5)));
                Command::HandOff { to, by_bot, expected_version }
            }
            (7..10, _) if let Some(id) = state.handoff_id() => {
                Command::AnswerOffer { id: id.to_owned(), accept: rng.random(), by_bot }
            }
            (10..12, _) => {
                use ReturnStatus::*;
                Command::Return { status: *[Complete, NeedsInput, Blocked, OutOfScope].choose(rng).unwrap(), by_bot }
            }
            (12, _) => write(Role::Assistant, "The bot is on it"),
            (13 | 24, _) => write(Role::Agent, "I will look at this myself"),
            (14 | 25, _) => write(Role::Note, &format!("{SECRET} note")),
            (15 | 16, _) => Command::Reset,
            (17, _) => Command::Close,
            (18, _) => Command::Correct(to),
            (19, _) if let Some(id) = self.approvals.choose(rng) => Command::Decide { id: id.clone(), choice },
            (20 | 26 | 27, Some(letter)) => Command::Repeat(letter),
            (21, _) => Command::Assign { person: "colleague", replaces: rng.random::<bool>().then_some("staff") },
            (22, _) if state.is_with_people() => Command::ReturnToQueue,
            (28, Some(letter)) => Command::ReuseId(Letter { text: format!("Other words {}", self.ticket), ..letter }),
            (29, _) => write(Role::Customer, "I want to talk to a human"),
            (30..35, _) => write(Role::Customer, "yes"),
            (35, _) => write(Role::Customer, "no"),
            _ => write(Role::Customer, "There is more to say about my order"),
        }
    }

    /// Tells whether it was taken for a repeat.
    async fn send(&self, desk: &Desk, letter: &Letter) -> Result<bool, DeskError> {
        let context = [("ticket", json!(self.ticket)), ("private", json!(format!("{SECRET} context")))];
        let incoming = Incoming {
            id: Some(letter.id.clone()),
            role: letter.role,
            text: letter.text.clone(),
            customer: Some(Customer { id: self.customer.into(), attributes: Map::new() }),
            context: context.into_iter().map(|(key, value)| (key.to_owned(), value)).collect(),
            ..Incoming::default()
        };
        Ok(desk.accept(&self.id, incoming, &actor(letter.role == Role::Assistant)).await?.repeated)
    }

    /// Tells whether the desk did it.
    pub async fn give(&self, desk: &Desk, command: &Command) -> anyhow::Result<bool> {
        let (id, staff) = (&self.id, &actor(false));
        let outcome = match command {
            Command::Write(letter) if letter.role == Role::Assistant => self.send(desk, letter).await.map(drop),
            Command::Write(letter) | Command::Repeat(letter) => {
                let repeated = self.send(desk, letter).await?;
                ensure!(repeated == matches!(command, Command::Repeat(_)), "promise 1: {command:?} was mistaken");
                Ok(())
            }
            Command::ReuseId(letter) => match self.send(desk, letter).await {
                Err(DeskError::Refused(Refusal::Conflict { code: "id_reused", .. })) => return Ok(false),
                other => bail!("promise 1: {command:?} gave {other:?}"),
            },
            Command::HandOff { to, by_bot, expected_version } => {
                let (to, message) = ((*to).to_owned(), format!("Please take {}", self.ticket));
                let order = HandoffRequest { to, message, ..Default::default() };
                desk.hand_off(id, order, &actor(*by_bot).having_seen(*expected_version)).await.map(drop)
            }
            Command::AnswerOffer { id, accept, by_bot } => {
                desk.answer_offer(id, *accept, &actor(*by_bot), None).await.map(drop)
            }
            Command::Return { status, by_bot } => {
                let report = Report { status: *status, reply: Some("That is all.".to_owned()), ..Report::default() };
                desk.post_return(id, None, report, &actor(*by_bot)).await.map(drop)
            }
            Command::Decide { id, choice } => desk.decide(id, *choice, staff, None).await.map(drop),
            Command::Settle { id, done } => desk.settle(id, *done, staff, None).await.map(drop),
            Command::Correct(category) => desk.correct(id, category, staff).await.map(drop),
            Command::Assign { person, replaces } => desk.assign(id, person, *replaces, staff).await.map(drop),
            Command::ReturnToQueue => desk.return_to_queue(id, staff).await.map(drop),
            Command::Reset => desk.reset(id, staff).await.map(drop),
            Command::Close => desk.close(id, staff, None).await.map(drop),
        };
        match outcome {
            Err(DeskError::Store(error)) => Err(error.into()),
            other => Ok(other.is_ok()),
        }
    }
}
