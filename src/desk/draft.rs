//! A change in the making. It does no I/O: what it lacks, it asks for by stopping with a `Need`.

use std::{collections::HashMap, sync::Arc};

use super::{Desk, DeskError, capacity, handle::public_line, metrics};
use crate::{
    config::Settings,
    domain::{
        Action, Artifact, ArtifactRef, Commit, EndedTurn, Entry, Event, Happened, Item, Message, ModelCall, Notice,
        Receipt, Records, Role, State, Tally, Time, TranscriptLine, Turn, Waiting, clip,
    },
};

const PREVIEW_BYTES: usize = 400;
/// The author of service notices.
const BATON: &str = "baton";

pub(super) enum Need {
    Journal {
        from: i64,
    },
    /// The latest results of the run that was under way at this point of the journal.
    ResultsBefore(i64),
    Transcript,
    Receipt(String),
    Holder(String),
    Action(String),
    Artifact(String),
}

pub(super) enum Stop {
    Refused(DeskError),
    Needs(Need),
}

impl From<DeskError> for Stop {
    fn from(error: DeskError) -> Stop {
        Stop::Refused(error)
    }
}

pub(super) type Drafted<T = ()> = Result<T, Stop>;

#[derive(Default)]
pub(super) struct Reads {
    pub transcript: Option<Vec<TranscriptLine>>,
    pub results_before: HashMap<i64, Vec<Entry>>,
    pub receipts: HashMap<String, Option<Receipt>>,
    pub holders: HashMap<String, Option<String>>,
    pub actions: HashMap<String, Option<Action>>,
    pub artifacts: HashMap<String, Option<Artifact>>,
}

pub(super) struct Draft<'a> {
    pub desk: &'a Desk,
    pub settings: &'a Settings,
    pub now: Time,
    pub state: State,
    pub records: Records,
    /// Commit even if nothing else has changed.
    pub refile: bool,
    /// Chatwoot reported this change, and need not be told of it.
    pub from_chatwoot: bool,
    before: &'a Arc<State>,
    reads: &'a Reads,
    stored_journal: &'a [Entry],
}

fn looked_up<'a, T>(
    read: &'a HashMap<String, Option<T>>,
    key: &str,
    need: fn(String) -> Need,
) -> Drafted<Option<&'a T>> {
    read.get(key).map(Option::as_ref).ok_or_else(|| Stop::Needs(need(key.to_owned())))
}

impl<'a> Draft<'a> {
    pub fn new(desk: &'a Desk, before: &'a Arc<State>, reads: &'a Reads, stored_journal: &'a [Entry]) -> Draft<'a> {
        let (state, records) = (State::clone(before), Records::default());
        Draft {
            desk,
            settings: &desk.settings,
            now: desk.now(),
            state,
            records,
            refile: false,
            from_chatwoot: false,
            before,
            reads,
            stored_journal,
        }
    }

    pub fn is_new(&self) -> bool {
        self.before.revision == 0
    }

    pub fn receipt(&self, name: &str) -> Drafted<Option<&'a Receipt>> {
        if self.is_new() { Ok(None) } else { looked_up(&self.reads.receipts, name, Need::Receipt) }
    }

    pub fn holder(&self, once_key: &str) -> Drafted<Option<String>> {
        if let Some(claim) = self.records.claims.iter().find(|claim| claim.key == once_key) {
            return Ok(Some(claim.action_id.clone()));
        }
        let holder = looked_up(&self.reads.holders, once_key, Need::Holder)?;
        Ok(holder.filter(|id| !self.records.releases.contains(id)).cloned())
    }

    pub fn action(&self, id: &str) -> Drafted<Option<Action>> {
        match self.records.actions.iter().rfind(|action| action.id == id) {
            Some(action) => Ok(Some(action.clone())),
            None => Ok(looked_up(&self.reads.actions, id, Need::Action)?.cloned()),
        }
    }

    pub fn artifact(&self, id: &str) -> Drafted<Option<&Artifact>> {
        match self.records.artifacts.iter().find(|artifact| artifact.id == id) {
            Some(artifact) => Ok(Some(artifact)),
            None => looked_up(&self.reads.artifacts, id, Need::Artifact),
        }
    }

    /// The case's latest public messages.
    pub fn transcript(&self) -> Drafted<Vec<TranscriptLine>> {
        let stored = match &self.reads.transcript {
            _ if self.is_new() || self.state.case.since > self.before.serial => &[][..],
            Some(lines) => lines,
            None => return Err(Stop::Needs(Need::Transcript)),
        };
        Ok(stored
            .iter()
            .cloned()
            .chain(self.records.events.iter().filter_map(|event| public_line(&event.body)))
            .collect())
    }

    /// The entries of the owner's run, and of those it consults.
    pub fn journal(&self) -> Drafted<Vec<&Entry>> {
        let until = self.before.journal_length;
        let from = self.state.assignment.as_ref().map_or(until, |assignment| assignment.journal_from);
        let mut entries: Vec<_> = self.stored_journal.iter().filter(|entry| entry.number >= from).collect();
        if entries.len() as i64 != (until - from).max(0) {
            return Err(Stop::Needs(Need::Journal { from }));
        }
        entries.extend(self.records.journal.iter().filter(|entry| entry.number >= from));
        Ok(entries)
    }

    pub fn stored_journal_length(&self) -> i64 {
        self.before.journal_length
    }

    /// Each tool's latest result in the run that the entry `number` belongs to, from that run's very start.
    pub fn results_before(&self, number: i64) -> Drafted<&'a [Entry]> {
        self.reads.results_before.get(&number).map(Vec::as_slice).ok_or(Stop::Needs(Need::ResultsBefore(number)))
    }

    pub fn write_down(&mut self, consulted: Option<&str>, item: Item) {
        if matches!(item, Item::Thought(_) | Item::Result(_)) {
            self.state.case.steps += 1;
            self.state.turn.iter_mut().for_each(|turn| turn.steps += 1);
        }
        let number = self.state.journal_length;
        self.records.journal.push(Entry { number, consulted: consulted.map(str::to_owned), item });
        self.state.journal_length += 1;
        self.state.interruptions = 0;
    }

    pub fn emit(&mut self, body: Happened) {
        metrics::tally(&body, &mut self.records.tallies);
        let (id, conversation_id) = (self.state.next_id("evt"), self.state.id.clone());
        self.records.events.push(Event { id, conversation_id, created_at: self.now, body });
    }

    pub fn count(&mut self, name: &'static str, amount: i64) {
        self.records.tallies.push(Tally { name, label: String::new(), amount });
    }

    pub fn record_model_calls(&mut self, specialist: &str, calls: &[ModelCall]) {
        for call in calls {
            self.state.usage.entry(specialist.to_owned()).or_default().add(&call.usage);
            self.state.case.tokens = self.state.case.tokens.saturating_add(call.usage.tokens());
            self.emit(Happened::ModelCalled { specialist: specialist.to_owned(), call: call.clone() });
        }
    }

    pub fn keep_artifact(&mut self, name: &str, content: String) -> ArtifactRef {
        let (id, name) = (self.state.next_id("art"), name.to_owned());
        let preview = clip(&content, PREVIEW_BYTES.min(self.settings.limits.artifact_bytes / 2));
        let reference = ArtifactRef { id: id.clone(), name: name.clone(), bytes: content.len(), preview };
        self.records.artifacts.push(Artifact {
            id,
            conversation_id: self.state.id.clone(),
            name,
            content,
            created_at: self.now,
        });
        reference
    }

    pub fn say(&mut self, role: Role, author: &str, text: &str) {
        let (id, author, text) = (self.state.next_id("msg"), author.to_owned(), text.to_owned());
        let message = Message { id, role, author, text, original: None, created_at: self.now };
        if let Some(turn) = &mut self.state.turn {
            turn.replies.push(message.clone());
        }
        self.emit(Happened::MessageCreated(message));
    }

    pub fn notify(&mut self, notice: Notice) {
        self.say(Role::Assistant, BATON, self.settings.notices.text(notice, self.state.language.as_deref()));
    }

    /// The open turn, or a new one whose deadline counts from `since`.
    pub fn open_turn(&mut self, since: Time) -> &mut Turn {
        let (number, deadline) = (self.state.serial, since + self.settings.limits.turn_deadline.0);
        self.state.turn.get_or_insert_with(|| Turn { number, opened_at: since, deadline, ..Turn::default() })
    }

    /// Messages that nobody has read go on to a turn of their own.
    pub fn end_turn(&mut self) {
        let Some(mut turn) = self.state.turn.take() else { return };
        let unread: Vec<Waiting> = turn.messages.split_off(turn.read);
        let message_ids: Vec<_> = turn.messages.into_iter().map(|message| message.id).collect();
        self.emit(Happened::TurnEnded {
            message_ids: message_ids.clone(),
            reply_ids: turn.replies.iter().map(|reply| reply.id.clone()).collect(),
            milliseconds: u64::try_from(self.now.since(turn.opened_at).as_millis()).unwrap_or(u64::MAX),
        });
        self.state.last_turn = Some(EndedTurn { message_ids, replies: turn.replies });
        if let Some(first) = unread.first() {
            let turn = self.open_turn(first.received_at);
            turn.messages = unread;
        }
    }

    /// `None` if nothing changed.
    pub fn into_commit(mut self) -> Option<Commit> {
        let before = self.before;
        if !self.refile && self.records.events.is_empty() && self.state == **before {
            return None;
        }
        if self.state.priority != before.priority {
            self.emit(Happened::PriorityChanged { priority: self.state.priority });
        }
        if self.state.open_requests != before.open_requests {
            self.emit(Happened::RequestsChanged { open_requests: self.state.open_requests.clone() });
        }
        self.state.status = self.state.derived_status();
        if self.state.status != before.status {
            self.emit(Happened::StatusChanged { status: self.state.status });
        }
        self.queue_webhooks();
        self.mirror_to_chatwoot(before);
        if !self.state.needs_work() {
            (self.state.lease, self.state.interruptions) = (None, 0);
        } else if self.state.lease.is_none() {
            self.take_lease();
        }
        if !self.records.events.is_empty() {
            (self.state.version, self.state.updated_at) = (before.version + 1, self.now);
        }
        self.state.revision += 1;
        self.state.case.stored_bytes += capacity::stored_bytes(&self.records);
        let due_at = self.due_at();
        Some(Commit {
            before: before.clone(),
            state: Arc::new(self.state),
            records: self.records,
            now: self.now,
            due_at,
        })
    }

    pub fn take_lease(&mut self) {
        self.state.lease = Some(self.desk.node.clone());
        self.state.epoch += 1;
    }
}
