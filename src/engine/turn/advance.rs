//! Takes a conversation's work as far as it can go without I/O, and says what has to happen outside next.

use std::time::Duration;

use crate::{
    domain::{Effect, Escalation, OwnerKind, Speaker, State},
    engine::{
        calls::starting,
        change::Change,
        error::Halt,
        ownership::{
            actor::CurrentOwner,
            handoff::{escalate, replace_removed_owner},
        },
        requests::routing::MOST_JOINS,
        turn::{
            listening,
            run::current_run,
            steps,
            task::{Task, Timing},
        },
    },
    specialist::Step,
};

const MOST_STEPS_WITHOUT_IO: usize = 500;

/// `None` when no work is left.
pub fn advance(change: &mut Change<'_>) -> Result<Option<Task>, Halt> {
    for _ in 0..MOST_STEPS_WITHOUT_IO {
        change.note_desk();
        let task = if let Some(index) = starting::next_call(change.state()) {
            starting::continue_call(change, index)?.map(Task::from)
        } else {
            replace_removed_owner(change)?;
            if change.state().turn.is_none() {
                return Ok(None);
            }
            step_turn(change)?
        };
        if task.is_some() {
            return Ok(task);
        }
    }
    escalate(
        change,
        Escalation::KeptFailing,
        &format!("It took {MOST_STEPS_WITHOUT_IO} steps with no call, which is the limit."),
    )?;
    Ok(Some(Task::Pause(Duration::ZERO)))
}

/// `None` if the step needed nothing from outside.
fn step_turn(change: &mut Change<'_>) -> Result<Option<Task>, Halt> {
    if let Some(pause) = rest_of_join_window(change) {
        return Ok(Some(Task::Pause(pause)));
    }
    match CurrentOwner::of(change.state()) {
        None => Ok(Some(triage_task(change.state()))),
        Some(owner) if owner.kind == OwnerKind::Worker => step_worker(change, &owner),
        // A person or an outside bot answers, so Baton owes nothing.
        Some(_) => {
            change.read_all_into_request();
            change.end_turn();
            Ok(None)
        }
    }
}

/// Customers often write in bursts, so a turn can wait a moment before it reads its first message.
fn rest_of_join_window(change: &Change<'_>) -> Option<Duration> {
    let turn = change.state().turn.as_ref().filter(|turn| turn.read == 0 && !turn.messages.is_empty())?;
    let rest = (turn.opened_at + change.settings().limits.join_window.0).since(change.now());
    (!rest.is_zero()).then_some(rest)
}

fn triage_task(state: &State) -> Task {
    Task::Triage {
        earlier: state.unfinished_request().map(|request| request.text()).unwrap_or_default(),
        latest: listening::joined(state.unread()),
        count: state.unread().len(),
    }
}

fn step_worker(change: &mut Change<'_>, owner: &CurrentOwner) -> Result<Option<Task>, Halt> {
    let state = change.state();
    let Some(last_entry) = change.journal()?.pop() else {
        let opening = listening::opening(state);
        return listening::listen(change, owner, opening);
    };
    let consulted = last_entry.consulted.clone();
    let is_suspended = state.calls.iter().any(|call| state.is_current(&call.origin));
    let (step, procedure) = if is_suspended {
        (Step::Listen, None)
    } else if let Some(run) = current_run(change, consulted.as_deref())? {
        (run.next(), run.procedure().map(str::to_owned))
    } else {
        escalate(change, Escalation::OwnerRemoved, "")?;
        return Ok(None);
    };

    let may_join = consulted.is_none() && state.turn.as_ref().is_some_and(|turn| turn.joins < MOST_JOINS);
    let time_to_read = match &step {
        _ if state.unread().is_empty() => None,
        Step::Listen if is_suspended => Some(Timing::AwaitingApproval),
        Step::Listen => Some(Timing::NewTurn),
        step => (may_join && yields_to_new_message(change, step)).then_some(Timing::MidTurn),
    };
    match time_to_read {
        Some(timing) => {
            let follow_up = listening::follow_up(state, timing);
            listening::listen(change, owner, follow_up)
        }
        None => {
            if !matches!(step, Step::Listen) {
                note_who_is_at_work(change, owner, consulted.as_deref(), procedure);
            }
            steps::take(change, owner, consulted.as_deref(), step)
        }
    }
}

fn note_who_is_at_work(
    change: &mut Change<'_>,
    owner: &CurrentOwner,
    consulted: Option<&str>,
    procedure: Option<String>,
) {
    if let Some(name) = &procedure {
        change.note_use_of_procedure(name);
    }
    let Some(specialist) = consulted.map(str::to_owned) else {
        let works_for_a_drafter = change.state().case.speaker.as_ref().is_some_and(|it| it.works_for_a_drafter);
        return change.set_speaker(Speaker { specialist: owner.name.clone(), procedure, works_for_a_drafter });
    };
    if change.settings().is_in_draft_mode(&Speaker { specialist, procedure, works_for_a_drafter: false }) {
        change.note_consult_of_a_drafter();
    }
}

/// Whether a new message should be read before this step is taken.
fn yields_to_new_message(change: &Change<'_>, step: &Step) -> bool {
    match step {
        Step::Think => true,
        Step::Call { tool, .. } => change.settings().effect_of(tool) == Some(Effect::Write),
        Step::Finish(ending) => ending.provisional,
        _ => false,
    }
}
