//! Plays scenarios against the real engine. Only the tools' answers are scripted.

mod compare;
mod export;
mod file;
mod masking;
mod stand_in;

use std::{net::Ipv4Addr, sync::Arc};

use anyhow::Context;
use tokio_util::sync::{CancellationToken, DropGuard};
use toml::Spanned;

pub use self::{
    compare::Difference,
    export::{Exported, export},
    file::Scenario,
};
use self::{
    file::{Turn, Verdict},
    stand_in::StandIn,
};
use crate::{
    config::Settings,
    domain::{ConversationId, Happened, State},
    engine::{
        Actor,
        commands::{decisions::ApprovalChoice, prepared::Incoming},
    },
    http,
    runtime::{Database, Desk, Outlets, Window, Workers, system_clock},
    service,
};

/// A desk that can reach its models, and nothing else.
pub struct Stage {
    desk: Arc<Desk>,
    workers: Workers,
    stand_in: StandIn,
    _serving: DropGuard,
}

#[derive(Default)]
pub struct Playback {
    pub events: Vec<Happened>,
    /// Those of the first turn that had any. The turns after it are not played.
    pub differences: Vec<Difference>,
}

impl Stage {
    pub async fn open(mut settings: Settings, throwaway: &Database) -> anyhow::Result<Stage> {
        let listener = service::listen((Ipv4Addr::LOCALHOST, 0).into())?;
        stand_in::redirect_tools(&mut settings, &format!("http://{}", listener.local_addr()?));
        settings.prepare_for_trying_out();
        let (stand_in, stop) = (StandIn::default(), CancellationToken::new());
        tokio::spawn(http::serve(listener, stand_in.router(), stop.clone()));
        let (desk, claimed) = Desk::open(settings, throwaway, system_clock(), Outlets::default()).await?;
        desk.until_articles_are_encoded().await;
        let workers = Workers::start(desk.clone(), claimed).await?;
        Ok(Stage { desk, workers, stand_in, _serving: stop.drop_guard() })
    }

    pub async fn close(self) {
        self.workers.drain(std::time::Duration::ZERO).await;
        self.workers.stop().await;
        self.desk.shut_down().await;
    }

    /// Scenarios share a desk, since fitting triage is the slow part, but none sees what another left.
    pub async fn play(&self, scenario: &Scenario) -> anyhow::Result<Playback> {
        let id = &ConversationId::from("scenario");
        self.desk.create(id, scenario.customer.clone(), scenario.context.clone(), Vec::new()).await?;
        let mut playback = Playback::default();
        for turn in &scenario.turns {
            self.stand_in.expect(turn.span().start, &turn.get_ref().calls, &scenario.reads);
            if let Some(difference) = self.make_move(id, turn).await? {
                playback.differences.push(difference);
                break;
            }
            let (state, earlier) = (self.settled(id).await?, playback.events.len());
            playback.events = self.events(&state).await?;
            playback.differences = self.stand_in.stray_call().map_or_else(
                || {
                    let others = compare::differences(turn.get_ref(), &playback.events[earlier..], &state);
                    self.stand_in.missing_call().into_iter().chain(others).collect()
                },
                |stray| vec![stray],
            );
            if !playback.differences.is_empty() {
                break;
            }
        }
        self.desk.erase(id, &Actor::named("scenario")).await?;
        self.desk.forget_once_keys(|_| true).await?;
        Ok(playback)
    }

    /// A difference, if the move cannot be made.
    async fn make_move(&self, id: &ConversationId, turn: &Spanned<Turn>) -> anyhow::Result<Option<Difference>> {
        let (Turn { say, staff, .. }, actor) = (turn.get_ref(), Actor::named("scenario"));
        if let Some(text) = say.clone() {
            self.desk.accept(id, Incoming { text, ..Incoming::default() }, &actor).await?;
        }
        let Some(staff) = staff else { return Ok(None) };
        let state = self.desk.state(id).await?;
        let Some(approval) = state.pending_approvals().next() else {
            return Ok(Some(Difference::new(staff, "staff", "a call that awaits approval", "none")));
        };
        let choice = match staff.get_ref() {
            Verdict::Approves => ApprovalChoice::Approve,
            Verdict::Rejects => ApprovalChoice::Reject,
        };
        self.desk.decide(&approval.id, choice, &actor, None).await?;
        Ok(None)
    }

    /// The turn's deadline bounds the wait.
    async fn settled(&self, id: &ConversationId) -> anyhow::Result<Arc<State>> {
        let (handle, mut state) = self.desk.follow(id).await?;
        while state.needs_work() {
            let next = self.desk.events_after(&handle, state.key, state.serial).await;
            state = next.context("the conversation was erased")?;
        }
        Ok(state)
    }

    async fn events(&self, state: &State) -> anyhow::Result<Vec<Happened>> {
        let all = Window { after: None, limit: usize::try_from(state.serial)? };
        Ok(self.desk.events(state.key, all).await?.items.into_iter().map(|event| event.body).collect())
    }
}
