//! One run: the seed picks each round's steps, and after each the world comes to rest and is audited.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use futures_util::future::join_all;
use rand::prelude::*;
use serde_json::json;
use tokio::sync::mpsc;

use super::{
    LIE, Tally,
    audit::{Audit, says},
    cluster::Cluster,
    commands::{Command, Party},
    edition::Edition,
    model,
    office::{Conduct, Office},
    outside::{self, Request},
};
use crate::{
    domain::{Action, ActionId, CallStage, ConversationKey, HandoffId, Happened, Notice, RecordId, State, Time},
    engine::Actor,
    runtime::Window,
};

/// The first two are one customer's, and so are after the same invoices.
const CUSTOMERS: [&str; 3] = ["cus_1", "cus_1", "cus_2"];
const EVERYTHING: Window = Window { after: None, limit: 10_000 };
/// Only a run that has already failed waits this long.
const PATIENCE: Duration = Duration::from_secs(30);

struct Conversation {
    party: Party,
    audit: Audit,
    state: Option<State>,
    /// The keys that it had before each erasure.
    erased: Vec<ConversationKey>,
}

/// Who owns a conversation, and which process works on it. Neither ever goes back to what it was.
type Tenure = Option<(ConversationKey, u64, Option<HandoffId>)>;

impl Conversation {
    fn new(index: usize, erased: Vec<ConversationKey>) -> Conversation {
        let (id, ticket) = (format!("c{index}").into(), outside::ticket(index, erased.len()));
        let party = Party { id, customer: CUSTOMERS[index], ticket, acknowledged: Vec::new(), approvals: Vec::new() };
        Conversation { party, audit: Audit::default(), state: None, erased }
    }

    fn tenure(&self) -> Tenure {
        self.state.as_ref().map(|state| (state.key, state.epoch, state.handoff_id().cloned()))
    }
}

struct Held {
    request: Request,
    conversation: usize,
    /// As it was just after the request came.
    tenure: Tenure,
}

pub struct World {
    rng: StdRng,
    cluster: Cluster,
    arriving: mpsc::UnboundedReceiver<Request>,
    held: Vec<Held>,
    office: Office,
    /// Each with the time from which it was served, oldest first.
    editions: Vec<(Time, Edition)>,
    /// The desk is never edited and nothing is erased, so a replay must find no difference.
    is_replayed: bool,
    conversations: Vec<Conversation>,
    trace: Vec<String>,
    tally: Tally,
}

impl World {
    /// Even seeds have one process, and odd ones two.
    pub async fn new(seed: u64) -> anyhow::Result<World> {
        let (url, arriving) = outside::start().await?;
        Ok(World {
            rng: StdRng::seed_from_u64(seed),
            cluster: Cluster::start(url, 1 + usize::from(seed % 2 == 1)).await?,
            arriving,
            held: Vec::new(),
            office: Office::default(),
            editions: vec![(Time(0), Edition::first())],
            is_replayed: seed.is_multiple_of(3),
            conversations: (0..CUSTOMERS.len()).map(|index| Conversation::new(index, Vec::new())).collect(),
            trace: Vec::new(),
            tally: Tally::new(),
        })
    }

    pub async fn end(self) -> anyhow::Result<(Vec<String>, Tally)> {
        self.cluster.stop().await?;
        Ok((self.trace, self.tally))
    }

    fn edition(&self) -> Edition {
        self.editions.last().unwrap().1.clone()
    }

    fn count(&mut self, kind: &str) {
        *self.tally.entry(kind.to_owned()).or_default() += 1;
    }

    pub async fn run(&mut self, rounds: usize) -> anyhow::Result<()> {
        for _ in 0..rounds {
            self.cluster.tick();
            self.round().await?;
            self.rest().await?;
        }
        // Work must end by itself, before any deadline helps it. Then each timer may set one more going.
        for _ in 0..4 {
            while let Some(Held { request, .. }) = self.held.pop() {
                let answer = match request.endpoint.as_str() {
                    "model" => model::sensible(&request.body, &self.edition()),
                    _ => self.office.handle(&request, Conduct::Works)?,
                };
                request.answer(answer);
                self.rest().await?;
            }
            self.trace.push("all is answered, and an hour passes".to_owned());
            self.cluster.pass(Duration::from_hours(1)).await?;
            self.rest().await?;
        }
        self.conversations.iter().try_for_each(|conversation| conversation.audit.check_at_rest())?;
        let ledger = self.cluster.desk().store().records::<Action>(None, None, EVERYTHING).await?;
        ledger.items.iter().try_for_each(|action| self.office.check(action))?;
        if self.is_replayed {
            let report = self.cluster.replay().await?;
            ensure!(!report.has_changes() && json!(report)["incomplete"] == json!([]), "a replay differs:\n{report}");
            self.count("replays");
        }
        Ok(())
    }

    async fn round(&mut self) -> anyhow::Result<()> {
        let index = self.rng.random_range(0..CUSTOMERS.len());
        let process = self.rng.random_range(0..self.cluster.processes.len());
        // An edit matters most while a question is open.
        let is_asked = self.conversations[index].audit.is_asked;
        if !self.is_replayed && self.rng.random_bool(if is_asked { 0.3 } else { 0.04 }) {
            return self.edit(Edition::edit).await;
        }
        // And while the customer waits for an owner that the edit takes away.
        let waiting = self.conversations[index].state.as_ref().filter(|state| state.waiting_since().is_some());
        if let Some(owner) = waiting.and_then(State::owner_name).and_then(Edition::renamable)
            && !self.is_replayed
            && self.rng.random_bool(0.06)
        {
            return self.edit(|edition, _| edition.rename(owner)).await;
        }
        match self.rng.random_range(0..100) {
            0..3 => {
                self.perhaps_just_after_an_answer().await?;
                self.trace.push(format!("process {process} crashes"));
                self.count("crashes");
                self.cluster.crash(process).await
            }
            3..6 => {
                let seconds = *[20, 70, 130, 320, 700].choose(&mut self.rng).unwrap();
                self.trace.push(format!("{seconds} s pass"));
                self.cluster.pass(Duration::from_secs(seconds)).await
            }
            6 if !self.is_replayed => self.erase(index, process).await,
            7..10 => self.seize_lease(index, process).await,
            10..18 => {
                self.trace.push("at the same moment:".to_owned());
                self.answer_any()?;
                self.answer_any()?;
                self.command(index, 2).await
            }
            18..65 if !self.held.is_empty() => self.answer_any(),
            _ => self.command(index, 1).await,
        }
    }

    async fn perhaps_just_after_an_answer(&mut self) -> anyhow::Result<()> {
        if self.rng.random() {
            self.answer_any()?;
            for _ in 0..self.rng.random_range(0..12) {
                tokio::task::yield_now().await;
            }
        }
        Ok(())
    }

    async fn edit(&mut self, change: impl FnOnce(&mut Edition, &mut StdRng)) -> anyhow::Result<()> {
        let mut edition = self.edition();
        change(&mut edition, &mut self.rng);
        if self.rng.random() {
            self.trace.push(format!("the desk is reloaded: {edition:?}"));
            self.count("reloads");
            self.editions.push((self.cluster.reload(&edition).await?, edition));
            return Ok(());
        }
        self.perhaps_just_after_an_answer().await?;
        self.trace.push(format!("the desk is edited: {edition:?}"));
        self.editions.push((self.cluster.edit(&edition).await?, edition));
        Ok(())
    }

    async fn erase(&mut self, index: usize, process: usize) -> anyhow::Result<()> {
        let (conversation, desk) = (&mut self.conversations[index], &self.cluster.processes[process].desk);
        let Some(key) = conversation.state.as_ref().map(|state| state.key) else { return Ok(()) };
        self.trace.push(format!("c{index} is erased"));
        desk.erase(&conversation.party.id, &Actor::named("staff")).await?;
        *conversation = Conversation::new(index, [&conversation.erased[..], &[key]].concat());
        self.count("erasures");
        Ok(())
    }

    /// A process is taken for dead, though it is only slow and goes on with what it holds.
    async fn seize_lease(&mut self, index: usize, process: usize) -> anyhow::Result<()> {
        let Some(State { id, lease: Some(holder), .. }) = &self.conversations[index].state else { return Ok(()) };
        self.trace.push(format!("process {process} claims the lease of {id}"));
        Ok(self.cluster.processes[process].desk.reclaim(id, holder).await?)
    }

    async fn command(&mut self, index: usize, count: usize) -> anyhow::Result<()> {
        let edition = self.edition();
        let Conversation { party, audit, state, .. } = &mut self.conversations[index];
        // A person looks in the back office's books, and waits for what it is still working on.
        let is_open = |id: &ActionId| self.held.iter().any(|held| held.request.key.as_deref() == Some(id));
        let unknown = audit.unknown_actions().find(|id| !is_open(id));
        let commands = (0..count).map(|_| {
            let command = match unknown.filter(|_| self.rng.random_bool(0.3)) {
                Some(id) => Command::Settle { id: id.clone(), done: self.office.did(id) },
                None => party.choose(&mut self.rng, state.as_ref(), &edition, audit.is_asked),
            };
            (self.rng.random_range(0..self.cluster.processes.len()), command)
        });
        // Triage learns by the real clock, which the record of a simulation does not show.
        let teaches = |command: &Command| matches!(command, Command::Correct(_));
        let commands: Vec<_> = commands.filter(|(_, command)| !(self.is_replayed && teaches(command))).collect();
        let given =
            commands.iter().map(|(process, command)| party.give(&self.cluster.processes[*process].desk, command));
        let outcomes = join_all(given).await;
        for (outcome, (process, command)) in outcomes.into_iter().zip(commands) {
            self.trace.push(format!("c{index}, through process {process}: {command:?} gives {outcome:?}"));
            if let (true, Command::Write(letter)) = (outcome?, command) {
                party.acknowledged.push(letter);
            }
        }
        Ok(())
    }

    fn answer_any(&mut self) -> anyhow::Result<()> {
        if self.held.is_empty() {
            return Ok(());
        }
        let Held { request, conversation, tenure } = self.held.remove(self.rng.random_range(0..self.held.len()));
        let (said, answer) = if request.endpoint == "model" {
            let (stale, shown) = (tenure != self.conversations[conversation].tenure(), request.body.to_string());
            let ticket = outside::tickets(&shown).next().context("a ticket")?.0;
            let edition = self.edition();
            let (said, answer) = model::any(&mut self.rng, &request.body, ticket, stale, &edition);
            let kinds = [("stale answers", stale), ("lies", said.contains(LIE))];
            kinds.iter().filter(|(_, is)| *is).for_each(|(kind, _)| self.count(kind));
            (format!("the model gives {} {said}", model::asker(&request.body)), answer)
        } else {
            let conduct = match self.rng.random_range(0..12) {
                0 => Conduct::Refuses,
                1 => Conduct::FailsBeforeActing,
                2 => Conduct::FailsAfterActing,
                _ => Conduct::Works,
            };
            (format!("{} {}: {conduct:?}", request.endpoint, request.body), self.office.handle(&request, conduct)?)
        };
        self.trace.push(format!("c{conversation}: {said}"));
        request.answer(answer);
        Ok(())
    }

    /// Waits until all work is done or held open, and audits what has happened.
    async fn rest(&mut self) -> anyhow::Result<()> {
        let (began, mut quiet_looks) = (Instant::now(), 0);
        loop {
            tokio::time::sleep(Duration::from_millis(1)).await;
            quiet_looks = if self.look().await? { 0 } else { quiet_looks + 1 };
            let mut busy = (0..CUSTOMERS.len()).filter(|index| self.is_busy(*index)).peekable();
            // One that waits its turn at an invoice shows no sign of it.
            let refund_is_open = self.held.iter().any(|held| held.request.endpoint == "refund");
            match busy.peek() {
                None if quiet_looks > 0 => break,
                Some(_) if refund_is_open && quiet_looks > 20 && !self.is_between_tries() => break,
                Some(index) => ensure!(began.elapsed() < PATIENCE, "promise 1: c{index} is stuck"),
                None => {}
            }
        }
        self.held.sort_by_key(|held| (held.conversation, held.request.life));
        self.audit().await
    }

    fn open_requests(&self, index: usize) -> impl Iterator<Item = &Request> {
        let lease = self.conversations[index].state.as_ref().and_then(|state| state.lease.as_ref());
        let holder = self.cluster.processes.iter().find(|process| Some(&process.desk.node) == lease);
        let requests = self.held.iter().filter(move |held| held.conversation == index).map(|held| &held.request);
        requests
            .filter(move |request| holder.is_some_and(|holder| holder.life == request.life) && !request.is_abandoned())
    }

    fn is_busy(&self, index: usize) -> bool {
        let Some(state) = &self.conversations[index].state else { return false };
        let is_removed = state.owner().is_some_and(|owner| !self.cluster.desk().settings().has_owner(owner));
        let waits_for_nobody = is_removed && state.waiting_since().is_some();
        (state.needs_work() || waits_for_nobody) && self.open_requests(index).next().is_none()
    }

    fn is_between_tries(&self) -> bool {
        (0..CUSTOMERS.len()).filter(|index| self.is_busy(*index)).any(|index| {
            let mut calls = self.conversations[index].state.iter().flat_map(|state| &state.calls);
            calls.any(|call| matches!(call.stage, CallStage::Started { .. }))
        })
    }

    /// Takes in new requests and then the stored states. Tells whether anything has moved.
    async fn look(&mut self) -> anyhow::Result<bool> {
        let arrived: Vec<_> = std::iter::from_fn(|| self.arriving.try_recv().ok()).collect();
        let (store, mut moved) = (&self.cluster.desk().store(), !arrived.is_empty());
        for conversation in &mut self.conversations {
            let state = store.state(&conversation.party.id).await?;
            let progress = |state: &Option<State>| state.as_ref().map(|state| (state.version, state.journal_length));
            moved |= progress(&state) != progress(&conversation.state);
            conversation.state = state;
        }
        for request in arrived {
            let conversation = self.receive(&request).await?;
            self.held.push(Held { tenure: self.conversations[conversation].tenure(), request, conversation });
        }
        // A write may still take effect after its caller has gone.
        self.held.retain(|held| held.request.key.is_some() || !held.request.is_abandoned());
        Ok(moved)
    }

    /// Checks a request as it arrives, and tells whose it is.
    async fn receive(&mut self, request: &Request) -> anyhow::Result<usize> {
        let Some(id) = &request.key else {
            if request.endpoint == "model" {
                model::check_for_leaks(&request.body)?;
            }
            let shown = format!("{} {}", request.path, request.body["messages"]);
            return Ok(outside::tickets(&shown).next().context("a ticket")?.1);
        };
        self.count("raw writes");
        self.office.receive(request, id)?;
        let id = &ActionId::from(id.as_str());
        let key = id.address().context("an action's id")?.key;
        if let Some(index) = self.conversations.iter().position(|conversation| conversation.erased.contains(&key)) {
            return Ok(index);
        }
        let intent = self.cluster.desk().store().record::<Action>(id).await?;
        let intent = intent.with_context(|| format!("promise 3: {id} was sent without a recorded intent"))?;
        self.conversations.iter().position(|its| its.party.id == intent.conversation_id).context("its conversation")
    }

    async fn audit(&mut self) -> anyhow::Result<()> {
        let desk = self.cluster.desk();
        let (overdue, mut kinds) = (desk.now().minus(desk.settings().limits.turn_deadline.0), Vec::new());
        for Conversation { party, audit, state, erased } in &mut self.conversations {
            if let Some(key) = erased.last() {
                ensure!(desk.store().events(*key, &[], EVERYTHING).await?.items.is_empty(), "an erasure left events");
            }
            let Some(state) = state else {
                ensure!(party.acknowledged.is_empty(), "promise 1: {} is lost", party.id);
                continue;
            };
            let events = desk.store().events(state.key, &[], EVERYTHING.starting_after(audit.read)).await?.items;
            for event in events.iter().filter(|event| event.id.address().is_some_and(|at| at.number <= state.serial)) {
                self.trace.push(format!("    {} {}", party.id, event.body.name()));
                let (_, edition) = self.editions.iter().rfind(|(from, _)| *from <= event.created_at).unwrap();
                audit
                    .take(event, &self.office, edition)
                    .map_err(|error| anyhow::anyhow!("{error}, at {}", json!(event)))?;
                kinds.push(event.body.name().to_owned());
                match &event.body {
                    Happened::ApprovalRequested(approval) => party.approvals.push(approval.id.clone()),
                    Happened::Escalated { reason, .. } => kinds.push(format!("escalated: {}", <&str>::from(reason))),
                    Happened::MessageCreated(message) if says(&message.text, Notice::AskingAgain) => {
                        kinds.push("asked again".to_owned());
                    }
                    Happened::ActionStarted(write) if json!(write).to_string().contains("voucher") => {
                        kinds.push("vouchers".to_owned());
                    }
                    _ => {}
                }
            }
            audit.check(state, &party.acknowledged, overdue).with_context(|| party.id.clone())?;
        }
        kinds.iter().for_each(|kind| self.count(kind));
        Ok(())
    }
}
