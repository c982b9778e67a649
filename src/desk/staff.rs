//! What people and outside bots do to a conversation.

use std::sync::Arc;

use super::{
    Desk, DeskError, Served,
    draft::{Draft, Drafted},
    ownership::Move,
    returns::MOST_SUMMARY_POINTS,
    routing::USUAL_TASK,
};
use crate::{
    domain::{
        ApprovalState, Correction, Escalation, HUMAN, Handoff, HandoffState, Happened, Map, OwnerKind, Report,
        ReturnPacket, ReturnStatus, State, parse_id, suggestion,
    },
    intake,
    specialist::{self, Ending},
};

const OUTSIDE: [OwnerKind; 2] = [OwnerKind::External, OwnerKind::Human];

/// Who gives a command.
#[derive(Clone, Debug)]
pub struct Actor {
    pub name: String,
    /// Set for an outside bot, which can act only on what it owns.
    pub specialist: Option<String>,
}

impl Actor {
    pub fn named(name: &str) -> Actor {
        Actor { name: name.to_owned(), specialist: None }
    }
}

#[derive(Default)]
pub struct HandoffOrder {
    pub to: String,
    pub message: String,
    pub summary: Option<String>,
    pub reason: Option<String>,
    pub context: Map,
    pub expected_version: Option<u64>,
}

impl Desk {
    fn require_destination<'a>(field: &str, name: &str, names: impl Iterator<Item = &'a str>) -> Served<()> {
        let names: Vec<_> = names.collect();
        if names.contains(&name) {
            return Ok(());
        }
        Err(DeskError::invalid(
            field,
            format!("It must be one of {}.{}", names.join(", "), suggestion(name, names.clone())),
        ))
    }

    pub async fn hand_off(&self, id: &str, order: &HandoffOrder, actor: &Actor) -> Served<Handoff> {
        let bot = actor.specialist.as_ref().and_then(|name| self.settings.specialists.get(name));
        let allowed =
            |name: &&str| bot.is_none_or(|bot| *name == HUMAN || bot.hands_off_to.iter().any(|to| to == name));
        Self::require_destination("to", &order.to, self.settings.destinations().filter(allowed))?;
        let masked = |text: &String| intake::mask_cards(text).into_owned();
        let change = |draft: &mut Draft<'_>| {
            if actor.specialist.is_some() {
                draft.require_owner(actor, &OUTSIDE)?;
            }
            if order.expected_version.is_some_and(|expected| expected != draft.state.version) {
                let problem = format!("The conversation is now at version {}.", draft.state.version);
                return Err(DeskError::conflict_in("expected_version", "stale_version", problem).into());
            }
            draft.require_open()?;
            draft.merge_context(&order.context)?;
            let (summary, reason) = (order.summary.as_ref().map(masked), order.reason.as_ref().map(masked));
            let step =
                Move { to: order.to.clone(), message: masked(&order.message), summary, reason, ..Move::default() };
            if actor.specialist.is_some() { draft.pass_on(step) } else { draft.hand_over_by_staff(step) }
        };
        Ok(self.change(id, change).await?.0)
    }

    /// Accepts or declines an offer.
    pub async fn answer_offer(
        &self,
        handoff_id: &str,
        accept: bool,
        actor: &Actor,
        reason: Option<&str>,
    ) -> Served<Handoff> {
        let key = parse_id(handoff_id).ok_or(DeskError::NotFound("handoff"))?.0;
        let offer = self.handoff(key, handoff_id).await?;
        let offer = offer
            .filter(|offer| actor.specialist.as_ref().is_none_or(|name| *name == offer.to))
            .ok_or(DeskError::NotFound("handoff"))?;
        let change = |draft: &mut Draft<'_>| {
            let current = draft.state.assignment.as_ref().filter(|assignment| assignment.handoff.id == handoff_id);
            let open = current.filter(|offer| {
                offer.handoff.state == HandoffState::Offered && offer.expires_at.is_none_or(|at| draft.now < at)
            });
            if open.is_none() {
                return Err(DeskError::conflict("not_offered", "This handoff is no longer on offer.").into());
            }
            if !accept && offer.to == HUMAN {
                return Err(DeskError::conflict(
                    "last_resort",
                    "`human` is the last resort: hand the conversation on, or close it.",
                )
                .into());
            }
            let state = if accept { HandoffState::Accepted } else { HandoffState::Declined };
            draft.answer_offer(state, Some(&actor.name), reason);
            if accept {
                draft.state.assignment.iter_mut().for_each(|assignment| assignment.expires_at = None);
                draft.await_owner();
            } else {
                draft.fall_back(Move::to_people(
                    Escalation::OfferDeclined,
                    &format!("{} {}", reason.unwrap_or_default(), offer.message),
                ))?;
            }
            Ok(Handoff { state, accepted_by: accept.then(|| actor.name.clone()), ..offer.clone() })
        };
        Ok(self.change(&offer.conversation_id, change).await?.0)
    }

    pub async fn post_return(
        &self,
        id: &str,
        handoff_id: Option<&str>,
        report: &Report,
        actor: &Actor,
    ) -> Served<ReturnPacket> {
        if report.summary.len() > MOST_SUMMARY_POINTS {
            return Err(DeskError::invalid("summary", format!("It can have {MOST_SUMMARY_POINTS} points.")));
        }
        let mut report = report.clone();
        let Report { reply, summary, findings, next_actions, open_questions, remaining_work, .. } = &mut report;
        let lists = [summary, next_actions, open_questions, remaining_work].into_iter().flatten();
        for text in lists.chain(reply).chain(findings.iter_mut().map(|finding| &mut finding.text)) {
            *text = intake::mask_cards(text).into_owned();
        }
        Ok(self.change(id, |draft| draft.take_report(handoff_id, &report, actor)).await?.0)
    }

    pub async fn reset(&self, id: &str) -> Served<Arc<State>> {
        let change = |draft: &mut Draft<'_>| {
            draft.reset();
            Ok(())
        };
        Ok(self.change(id, change).await?.1)
    }

    pub async fn close(&self, id: &str, actor: &Actor, comment: Option<&str>) -> Served<Arc<State>> {
        let change = |draft: &mut Draft<'_>| {
            draft.close(actor, comment);
            Ok(())
        };
        Ok(self.change(id, change).await?.1)
    }

    pub async fn correct(&self, id: &str, category: &str) -> Served<Correction> {
        Self::require_destination("category", category, self.settings.destinations())?;
        let correction = self.change(id, |draft| draft.correct(category)).await?.0;
        self.corrections_changed.notify_one();
        Ok(correction)
    }

    pub async fn remove_correction(&self, id: &str) -> Served<()> {
        let removed = self.store.remove_correction(id).await?;
        self.corrections_changed.notify_one();
        removed.then_some(()).ok_or(DeskError::NotFound("correction"))
    }

    pub async fn erase(&self, id: &str) -> Served<()> {
        let handle = self.handle(id);
        let key = self.store.key_of(id).await?.ok_or(DeskError::NotFound("conversation"))?;
        self.store.erase(key, None).await?;
        handle.publish_erasure();
        self.corrections_changed.notify_one();
        Ok(self.store.flush_erasures().await?)
    }
}

impl Draft<'_> {
    pub(super) fn reset(&mut self) {
        if self.state.owner.is_some() {
            let unanswered = self.state.assignment.as_ref().map_or(0, |assignment| assignment.unanswered);
            self.release("It was reset.");
            (self.state.case.hops, self.state.case.clarified) = (0, false);
            match &mut self.state.turn {
                Some(turn) => turn.visited.clear(),
                None => self.keep_only_unanswered(unanswered),
            }
        }
    }

    pub(super) fn close(&mut self, actor: &Actor, comment: Option<&str>) {
        if !std::mem::replace(&mut self.state.case.closed, true) {
            while let Some(index) = self.state.calls.iter().position(|call| call.approval().is_some()) {
                self.decide(index, ApprovalState::Cancelled, Some(&actor.name), None);
            }
            self.take_unread(usize::MAX);
            self.end_turn();
            self.release("It was closed.");
            (self.state.request, self.state.open_requests) = (None, Vec::new());
            self.emit(Happened::CaseClosed { by: actor.name.clone(), comment: comment.map(str::to_owned) });
        }
    }

    /// What the customer wrote to the last owner and got no answer to goes to triage now; the rest is history.
    fn keep_only_unanswered(&mut self, count: usize) {
        let mut texts = self.state.request.take().map(|request| request.texts).unwrap_or_default();
        let texts = texts.split_off(texts.len().saturating_sub(count));
        if !texts.is_empty() {
            self.request().texts = texts;
            self.open_turn(self.now);
        }
    }

    fn require_open(&self) -> Drafted {
        if self.state.case.closed {
            return Err(DeskError::conflict("closed", "The case is closed. The next message opens a new one.").into());
        }
        Ok(())
    }

    fn hand_over_by_staff(&mut self, step: Move) -> Drafted<Handoff> {
        self.state.case.hops = 0;
        let details = crate::triage::details(self.settings, &step.message);
        self.request().details.extend(details);
        self.hand_over(Move { by_staff: true, ..step })
    }

    fn take_report(&mut self, handoff_id: Option<&str>, report: &Report, actor: &Actor) -> Drafted<ReturnPacket> {
        self.require_owner(actor, &OUTSIDE)?;
        if handoff_id.is_some_and(|id| Some(id) != self.state.handoff_id()) {
            return Err(DeskError::conflict_in(
                "handoff_id",
                "not_owner",
                "The conversation has moved on from that handoff.",
            )
            .into());
        }
        let owner = self.state.owner_name().unwrap_or_default().to_owned();
        let is_bot = self.state.owner_kind() == Some(OwnerKind::External);
        let assignment = self.state.assignment.as_ref();
        let owes_answer = assignment.is_some_and(|assignment| assignment.awaited_since.is_some());
        let passes_on = assignment.is_some_and(|assignment| self.desk.is_early_phase(assignment));
        let answers =
            report.status == ReturnStatus::NeedsInput || (report.status == ReturnStatus::Complete && !passes_on);
        if is_bot && owes_answer && answers && report.reply.as_deref().is_none_or(|text| text.trim().is_empty()) {
            return Err(DeskError::invalid("reply", "The customer is waiting, so this needs a reply.").into());
        }
        let articles: Vec<_> =
            self.settings.specialists.values().flat_map(|specialist| specialist.articles.clone()).collect();
        let evidence = specialist::evidence(&report.evidence, &self.state.case.actions, &articles)
            .map_err(|error| DeskError::invalid("evidence", error))?;
        self.owner_answered(actor);
        let ending = Ending { report: report.clone(), evidence, ..Ending::default() };
        self.conclude(ending, if is_bot { &owner } else { &actor.name })
    }

    fn correct(&mut self, category: &str) -> Drafted<Correction> {
        let asked = self.state.request.as_ref().map(|request| (request.text(), None));
        let waiting =
            self.state.turn.as_ref().and_then(|turn| turn.messages.first()).map(|message| (message.text.clone(), None));
        let routed = self.state.case.triaged.clone().or(asked).or(waiting).filter(|(text, _)| !text.is_empty());
        let (text, previous_category) =
            routed.ok_or_else(|| DeskError::conflict("nothing_to_correct", "The customer has not written yet."))?;
        let (id, conversation_id) = (self.state.next_id("cor"), self.state.id.clone());
        let correction = Correction {
            id,
            conversation_id,
            text,
            category: category.to_owned(),
            previous_category,
            created_at: self.now,
        };
        self.records.corrections.push(correction.clone());
        self.emit(Happened::TriageCorrected(correction.clone()));
        if !self.state.case.closed && self.state.owner_name() != Some(category) {
            if self.request().texts.is_empty() && self.state.turn.is_none() {
                self.request().texts.push(correction.text.clone());
            }
            let (message, reason) = (USUAL_TASK.to_owned(), Some("correction".to_owned()));
            self.hand_over_by_staff(Move { to: category.to_owned(), message, reason, ..Move::default() })?;
        }
        Ok(correction)
    }
}
