//! Gathers all that a specialist can know: its packet, and its own part of the journal.

use std::borrow::Cow;

use crate::{
    config::Settings,
    domain::{Assignment, Entry, State, Time},
    engine::{change::Change, error::Halt, ownership::packet},
    model::Line,
    specialist::{self, Run, Standing},
};

/// The run of the `consulted` specialist, or else the owner's. `None` if that specialist is no longer in the desk.
pub fn current_run<'a>(change: &'a Change<'_>, consulted: Option<&str>) -> Result<Option<Run<'a>>, Halt> {
    Ok(run(change.settings(), change.state(), &change.journal()?, consulted, change.models_up(), change.now()))
}

fn run<'a>(
    settings: &'a Settings,
    state: &'a State,
    journal: &[&'a Entry],
    consulted: Option<&str>,
    models_up: &[&str],
    now: Time,
) -> Option<Run<'a>> {
    let assignment = state.assignment()?;
    let specialist = settings.specialists.get(consulted.unwrap_or(&assignment.handoff.to))?;
    let owners_packet = &assignment.handoff.packet;
    let packet = match consulted {
        Some(_) => Cow::Owned(packet::for_consult(settings, specialist, state, owners_packet)),
        None => Cow::Borrowed(owners_packet),
    };
    let standing = if consulted.is_some() {
        Standing::Consulted
    } else if is_early_phase(settings, assignment) {
        Standing::EarlyPhase
    } else if assignment.by_staff {
        Standing::ChosenByStaff
    } else {
        Standing::Owner
    };
    let own_entries = journal.iter().filter(|entry| entry.consulted.as_deref() == consulted);
    Some(Run {
        settings,
        specialist,
        packet,
        bind_scope: state.bind_scope(),
        language: state.language.as_deref(),
        now,
        case_actions: &state.case.actions,
        sign_in: &state.sign_in,
        items: own_entries.map(|entry| &entry.item).collect(),
        standing,
        model_is_up: specialist.model.as_deref().is_some_and(|model| models_up.contains(&model)),
    })
}

/// Whether the owner is a phase of a chain that has another after it.
pub fn is_early_phase(settings: &Settings, assignment: &Assignment) -> bool {
    assignment.chain.as_ref().is_some_and(|position| {
        settings.chains.get(&position.chain).is_some_and(|chain| position.phase + 1 < chain.phases.len())
    })
}

/// What a specialist's model is asked, apart from its instructions and tools, which never change.
pub struct Prompt<'a> {
    pub specialist: &'a str,
    pub model: &'a str,
    pub read_only: bool,
    pub is_consulted: bool,
    pub lines: Vec<Line<'a>>,
}

impl<'a> Prompt<'a> {
    /// For a `Task::Think`, from the state and the journal as they were committed with it.
    pub fn new(
        settings: &'a Settings,
        state: &'a State,
        journal: &'a [Entry],
        consulted: Option<&'a str>,
    ) -> Option<Prompt<'a>> {
        let assignment = state.assignment()?;
        let journal: Vec<_> = journal.iter().filter(|entry| entry.number >= assignment.journal_from).collect();
        let run = run(settings, state, &journal, consulted, &[], state.updated_at)?;
        Some(Prompt {
            specialist: consulted.unwrap_or(&assignment.handoff.to),
            model: run.specialist.model.as_deref()?,
            read_only: run.packet.read_only,
            is_consulted: consulted.is_some(),
            lines: specialist::lines(&run.packet, &journal, consulted),
        })
    }
}
