//! What follows from a return packet.

use std::cmp::Reverse;

use serde_json::Value;

use super::{
    draft::{Draft, Drafted},
    ownership::Move,
};
use crate::{
    config::PacketPart,
    domain::{
        ChainPosition, Escalation, HUMAN, Happened, Item, Map, OwnerKind, Priority, Report, ReturnPacket, ReturnStatus,
        Role,
    },
    specialist::Ending,
};

pub(super) const MOST_SUMMARY_POINTS: usize = 5;

pub(super) fn fields(packet: &ReturnPacket) -> Map {
    match serde_json::to_value(packet) {
        Ok(Value::Object(fields)) => fields,
        _ => Map::new(),
    }
}

pub(super) fn is_critical(packet: &ReturnPacket) -> bool {
    packet.findings.first().is_some_and(|finding| finding.severity == Priority::Critical)
}

/// The work is not done, so the reply that says it is must not go out.
fn overrule(packet: &mut ReturnPacket) {
    (packet.status, packet.reply) = (ReturnStatus::Blocked, None);
}

impl Draft<'_> {
    pub(super) fn return_packet(
        &mut self,
        specialist: &str,
        consulted_by: Option<String>,
        ending: Ending,
    ) -> ReturnPacket {
        let Report { status, reply, mut summary, mut findings, next_actions, open_questions, remaining_work, .. } =
            ending.report;
        summary.truncate(MOST_SUMMARY_POINTS);
        findings.sort_by_key(|finding| Reverse(finding.severity));
        let mut packet = ReturnPacket {
            id: self.state.next_id("ret"),
            handoff_id: self.state.handoff_id().unwrap_or_default().to_owned(),
            specialist: specialist.to_owned(),
            consulted_by,
            status,
            reply: reply.filter(|text| !text.trim().is_empty() && status != ReturnStatus::OutOfScope),
            summary,
            findings,
            evidence: ending.evidence,
            actions: ending.actions,
            refused_calls: ending.refused_calls,
            next_actions,
            open_questions,
            remaining_work,
            created_at: self.now,
        };
        if is_critical(&packet) && status != ReturnStatus::Blocked {
            overrule(&mut packet);
        }
        packet
    }

    /// Records the owner's ending and acts on it. `author` signs the reply.
    pub(super) fn conclude(&mut self, mut ending: Ending, author: &str) -> Drafted<ReturnPacket> {
        let owner = self.state.owner_name().unwrap_or_default().to_owned();
        let (kind, changes_topic) = (self.state.owner_kind(), ending.changes_topic);
        let asked = ending.asked.take();
        let mut packet = self.return_packet(&owner, None, ending);
        let next_phase = self.next_phase(&mut packet);
        let ends_turn =
            next_phase.is_none() && matches!(packet.status, ReturnStatus::Complete | ReturnStatus::NeedsInput);
        if kind == Some(OwnerKind::Worker) && ends_turn && packet.reply.is_none() {
            overrule(&mut packet);
            packet.summary.truncate(MOST_SUMMARY_POINTS - 1);
            packet.summary.push("It ended with no reply for the customer.".to_owned());
        }
        self.emit(Happened::Returned(Box::new(packet.clone())));
        if let Some(step) = next_phase {
            self.hand_over(step)?;
            return Ok(packet);
        }
        if let Some(reply) = &packet.reply {
            self.say(if kind == Some(OwnerKind::Human) { Role::Agent } else { Role::Assistant }, author, reply);
        }
        if kind == Some(OwnerKind::Worker) {
            let text = packet.reply.clone().unwrap_or_default();
            self.write_down(None, Item::Said { text, status: packet.status, asked });
        }
        match packet.status {
            ReturnStatus::Complete => self.complete(&packet)?,
            ReturnStatus::NeedsInput => self.end_turn(),
            ReturnStatus::Blocked => self.blocked(&packet)?,
            ReturnStatus::OutOfScope => self.out_of_scope(owner, changes_topic)?,
        }
        Ok(packet)
    }

    fn complete(&mut self, packet: &ReturnPacket) -> Drafted {
        (self.state.case.settled, self.state.case.hops) = (true, 0);
        if self.state.owner_kind() == Some(OwnerKind::Human) {
            // A person was given every open request, and says that nothing remains.
            self.state.open_requests.retain(|_| !packet.remaining_work.is_empty());
            return Ok(());
        }
        if self.take_up_next_request()? {
            return Ok(());
        }
        if !self.state.case.had_person && !std::mem::replace(&mut self.state.case.resolved_alone, true) {
            self.count("resolved_alone", 1);
        }
        // The last phase of a chain is there to review, and not to take whatever the customer says next.
        if self.state.assignment.as_ref().is_some_and(|assignment| assignment.chain.is_some()) {
            self.release("The chain is complete.");
        }
        self.end_turn();
        Ok(())
    }

    pub(super) fn blocked(&mut self, packet: &ReturnPacket) -> Drafted {
        let reason = if is_critical(packet) { Escalation::CriticalFinding } else { Escalation::Blocked };
        let detail = packet.summary.iter().chain(&packet.remaining_work).cloned().collect::<Vec<_>>().join(" ");
        let step = Move { previous: fields(packet), ..Move::to_people(reason, &detail) };
        match self.state.owner_kind() {
            _ if packet.specialist == HUMAN => self.escalate(reason, &detail),
            Some(OwnerKind::External | OwnerKind::Human) if reason == Escalation::Blocked => self.fall_back(step),
            _ => self.hand_over(step).map(drop),
        }
    }

    fn out_of_scope(&mut self, owner: String, changes_topic: bool) -> Drafted {
        if changes_topic {
            self.change_topic();
        }
        let by_people = self.state.owner_kind() == Some(OwnerKind::Human);
        self.state.case.hops = if by_people { 0 } else { self.state.case.hops + 1 };
        if self.state.case.hops > self.settings.limits.hops {
            return self.escalate(Escalation::HopBudget, "");
        }
        self.state.case.settled = false;
        self.open_turn(self.now).visited.push(owner);
        self.release("It is out of the owner's scope.");
        Ok(())
    }

    /// Where a chain goes after this packet. A review that is out of passes turns the packet to `blocked`.
    fn next_phase(&self, packet: &mut ReturnPacket) -> Option<Move> {
        let position =
            self.state.assignment.as_ref()?.chain.as_ref().filter(|_| packet.status == ReturnStatus::Complete)?;
        let chain = self.settings.chains.get(&position.chain)?;
        let back =
            chain.phases.get(position.phase)?.sends_back_to.as_ref().filter(|_| !packet.remaining_work.is_empty());
        let (phase, pass) = match back {
            Some(_) if position.pass >= chain.max_passes => {
                overrule(packet);
                return None;
            }
            Some(name) => (chain.phases.iter().position(|phase| phase.specialist == *name)?, position.pass + 1),
            None => (position.phase + 1, position.pass),
        };
        let next = chain.phases.get(phase)?;
        let parts = next.receives.iter().chain(back.map(|_| &PacketPart::RemainingWork));
        let parts: Vec<&str> = parts.map(|part| (*part).into()).collect();
        let mut previous = fields(packet);
        previous.retain(|name, _| parts.contains(&name.as_str()));
        let task = if back.is_some() {
            "The review sent this back: do the remaining work."
        } else {
            "Do your phase of the work."
        };
        Some(Move {
            to: next.specialist.clone(),
            message: task.to_owned(),
            reason: Some(format!("Phase {} of `{}`, pass {pass}.", phase + 1, position.chain)),
            chain: Some(ChainPosition { chain: position.chain.clone(), phase, pass }),
            previous,
            ..Move::default()
        })
    }
}
