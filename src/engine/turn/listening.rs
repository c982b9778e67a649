//! Brings words into a run: the opening request, a consult's question, or the customer's follow-up.

use std::borrow::Cow;

use crate::{
    config::Specialist,
    domain::{
        Assignment, CallResult, Escalation, FaultKind, Happened, Heard, Item, Meaning, Notice, OpenRequest,
        PendingMessage, Priority, Request, State, clip_middle,
    },
    engine::{
        change::Change,
        error::Halt,
        ownership::{actor::CurrentOwner, handoff::escalate, order::DEFAULT_MESSAGE},
        requests::outcome::note_reaction,
        turn::{
            awaiting,
            run::current_run,
            task::{FollowUp, RunInput, RunInputKind, Task, Timing},
        },
    },
    specialist::Run,
    understanding::{self, Lookups, Reading, Situation, Utterance},
};

/// A longer run is cut back to about half of this, in one go, so that prompts keep a stable prefix between cuts.
const MOST_ENTRIES: usize = 80;

pub fn opening(state: &State) -> RunInputKind {
    let mut wordings = Vec::new();
    if let Some(Assignment { handoff, .. }) = state.assignment() {
        if handoff.message != DEFAULT_MESSAGE {
            wordings.push(handoff.message.clone());
        }
        wordings.push(handoff.packet.customer_query.clone());
    }
    if let Some([_first, .., latest]) = state.request.as_ref().map(|request| request.texts.as_slice()) {
        wordings.push(latest.clone());
    }
    wordings.retain(|text| !text.is_empty());
    RunInputKind::Opening { wordings }
}

pub fn follow_up(state: &State, timing: Timing) -> RunInputKind {
    RunInputKind::FollowUp { text: joined(state.unread()), count: state.unread().len(), timing }
}

/// Asks for the words to be understood. A specialist that has only a model reads them itself, and takes them at once.
pub fn listen(change: &mut Change<'_>, owner: &CurrentOwner, kind: RunInputKind) -> Result<Option<Task>, Halt> {
    let settings = change.settings();
    let input = RunInput { owner: owner.clone(), situation: situation(change, owner, &kind)?, kind };
    let has_only_a_model = settings.specialists.get(input.specialist()).is_some_and(Specialist::has_only_a_model);
    // While a call waits, the model is not asked, so Baton has to read the message itself.
    if !has_only_a_model || input.situation.awaits_approval || input.situation.question.is_some() {
        return Ok(Some(Task::Understand(Box::new(input))));
    }
    let reading = match input.utterance() {
        Utterance::FollowUp(text) => Reading::plain(settings, text, input.situation.today),
        Utterance::Request(_) => Reading { details: input.situation.known.clone(), ..Reading::default() },
    };
    bring_in(change, &input, &reading)?;
    Ok(None)
}

fn situation(change: &Change<'_>, owner: &CurrentOwner, kind: &RunInputKind) -> Result<Situation, Halt> {
    let (settings, state) = (change.settings(), change.state());
    let today = state.today();
    let request = state.request.as_ref();
    let text = request.map(Request::text).unwrap_or_default();
    let details = request.map(|request| request.details.clone()).unwrap_or_default();
    Ok(match kind {
        RunInputKind::Consult { message, .. } => {
            Situation { today, known: understanding::details(settings, message, today), ..Situation::default() }
        }
        RunInputKind::Opening { .. } => {
            // A handoff's own message may ask for something else than was chosen before.
            let is_plain = state.assignment().is_some_and(|assignment| assignment.handoff.message == DEFAULT_MESSAGE);
            let is_own =
                |name: &String| settings.specialists.get(&owner.name).is_some_and(|it| it.lists_procedure(name));
            let procedure =
                request.and_then(|request| request.procedure.clone()).filter(|name| is_plain && is_own(name));
            let lookups = Lookups { unhelpful: state.case.unhelpful.clone(), ..Lookups::default() };
            Situation { today, procedure, request: text, known: details, lookups, ..Situation::default() }
        }
        RunInputKind::FollowUp { timing, .. } => {
            let of_run = |run: Run<'_>| Situation { selections: run.selections(), ..run.situation() };
            let mut situation = current_run(change, None)?.map(of_run).unwrap_or_default();
            situation.lookups.unhelpful.clone_from(&state.case.unhelpful);
            situation.awaits_approval = *timing == Timing::AwaitingApproval;
            if situation.awaits_approval {
                situation.question = None;
            }
            let is_choosing = state.case.choices.iter().any(|choice| settings.procedure_titled(&choice.text).is_some());
            if situation.procedure.is_none() || is_choosing {
                situation.known = details;
            }
            Situation { today, choices: state.case.choices.clone(), request: text, ..situation }
        }
    })
}

/// Records what was understood, and acts on it.
pub fn take_in(change: &mut Change<'_>, input: &RunInput, reading: &Reading) -> Result<(), Halt> {
    let reading = &*without_unfounded_answer(change.state(), input, reading);
    let is_customers = !matches!(input.kind, RunInputKind::Consult { .. });
    // A specialist with nothing to choose from has nothing to explain.
    let is_telling = matches!(input.kind, RunInputKind::FollowUp { .. }) || !reading.reasoning.is_empty();
    if is_customers && is_telling {
        change.note_understanding(input.specialist(), reading);
    }
    bring_in(change, input, reading)
}

/// A yes covers only what was shown. One that predates the open confirmation asks to be shown it. While a question was
/// only a draft, so does a no, or a message that chases an answer.
fn without_unfounded_answer<'a>(state: &State, input: &RunInput, reading: &'a Reading) -> Cow<'a, Reading> {
    let RunInputKind::FollowUp { count, .. } = input.kind else { return Cow::Borrowed(reading) };
    let messages = || state.unread().iter().take(count);
    let was_never_sent = input.situation.question.is_some() && messages().any(|message| message.predates_draft);
    let is_unseen = was_never_sent || messages().any(|message| message.predates_question);
    let asks_to_be_shown = |meaning: &Meaning| match meaning {
        Meaning::Agree | Meaning::Repeat => is_unseen,
        Meaning::Decline | Meaning::Unclear | Meaning::WhatHappened | Meaning::Greet | Meaning::Thank => was_never_sent,
        _ => false,
    };
    if !reading.meanings.iter().any(asks_to_be_shown) {
        return Cow::Borrowed(reading);
    }
    let others = reading.meanings.iter().filter(|meaning| !asks_to_be_shown(meaning));
    Cow::Owned(Reading { meanings: [Meaning::Repeat].into_iter().chain(others.cloned()).collect(), ..reading.clone() })
}

fn bring_in(change: &mut Change<'_>, input: &RunInput, reading: &Reading) -> Result<(), Halt> {
    let RunInput { owner, kind, situation } = input;
    match kind {
        RunInputKind::Opening { .. } => {
            keep_other_requests(change, reading);
            change.append_to_journal(None, Item::Heard(Heard { opening: true, ..heard(change, reading) }));
        }
        RunInputKind::Consult { to, message } => {
            change.emit(Happened::ConsultStarted {
                from: owner.name.clone(),
                to: to.clone(),
                message: message.clone(),
            });
            change.append_to_journal(Some(to), Item::Heard(Heard { text: message.clone(), ..heard(change, reading) }));
        }
        RunInputKind::FollowUp { .. } if reading.meanings.contains(&Meaning::WantsPerson) => {
            escalate(change, Escalation::CustomerAsked, "")?;
        }
        RunInputKind::FollowUp { text, count, timing } => {
            if reading.priority > Priority::Medium {
                change.raise_priority(reading.priority);
            }
            let follow_up = FollowUp { owner, text, count: *count, situation, reading };
            match timing {
                Timing::NewTurn if awaiting::hear_later(change, &follow_up)? => {}
                Timing::MidTurn => join_turn(change, &follow_up)?,
                Timing::AwaitingApproval if !awaiting::hear(change, &follow_up)? => {}
                Timing::NewTurn | Timing::AwaitingApproval => begin_turn(change, &follow_up)?,
            }
        }
    }
    Ok(())
}

fn heard(change: &Change<'_>, reading: &Reading) -> Heard {
    Heard {
        meanings: reading.meanings.clone(),
        language: change.state().language.clone(),
        at: (!change.settings().procedures.is_empty()).then(|| change.now()),
        details: reading.details.clone(),
        picks: reading.picks.clone(),
        own_words: reading.own_words.clone(),
        procedure: reading.procedure.clone(),
        lookup: reading.lookup.clone().map(Box::new),
        candidates: reading.candidates.clone(),
        ..Heard::default()
    }
}

fn begin_turn(change: &mut Change<'_>, follow_up: &FollowUp<'_>) -> Result<(), Halt> {
    let FollowUp { owner, text, count, situation, reading } = follow_up;
    forget_old_entries(change)?;
    note_reaction(change, &reading.meanings);
    let (settings, state) = (change.settings(), change.state());
    let chain = state.assignment().and_then(|assignment| assignment.chain.as_ref());
    let unfinished = state.unfinished_request().map(|request| OpenRequest {
        category: Some(chain.map_or(&owner.name, |position| &position.chain).clone()),
        text: clip_middle(&request.text(), settings.limits.open_request_bytes()),
        extracted_info: request.details.clone(),
        procedure: request.procedure.clone().filter(|_| situation.question.is_some()),
    });
    let elsewhere = reading.leaves_the_owner(text, unfinished.is_some());
    let unplaced = reading.unplaced || reading.other_route.is_some();

    let procedure = |name: &Option<String>| settings.procedures.get(name.as_ref()?);
    let both = procedure(&situation.procedure).zip(procedure(&reading.procedure));
    let is_interrupted = situation.question.is_some()
        && reading.procedure != situation.procedure
        && !reading.meanings.contains(&Meaning::Withdraw)
        && both.is_some_and(|(present, next)| !present.shares_a_subject_with(next));
    let is_leaving = reading.meanings.iter().any(|meaning| matches!(meaning, Meaning::Bye | Meaning::Withdraw));
    if let Some(request) = unfinished.clone().filter(|_| is_interrupted) {
        change.keep_open(request);
        change.drop_request();
    } else if is_leaving && situation.question.is_none() {
        change.drop_open_procedures();
    }
    // Whoever was offered articles, or told that there are none, and writes of something else has moved on.
    let is_left_behind = situation.lookups.last.is_some() && (elsewhere || reading.procedure.is_some());
    if is_left_behind {
        change.drop_request();
    }
    change.set_interrupted_request(unfinished.filter(|_| !is_interrupted && !is_left_behind));
    let last_answer = situation.lookups.last.as_ref().filter(|last| last.articles().count() > 0);
    if let Some(last) = last_answer.filter(|_| reading.meanings.contains(&Meaning::NotHelped)) {
        change.note_unhelpful(&owner.name, last);
    }
    change.forget_visits();
    change.note_visit(&owner.name);
    let messages = change.take_unread(*count);
    add_messages(change, messages, reading, Heard { elsewhere, unplaced, ..heard(change, reading) });
    Ok(())
}

/// The customer wrote again before the answer. A separate request waits its turn; anything else reaches the run.
fn join_turn(change: &mut Change<'_>, FollowUp { owner, text, count, reading, .. }: &FollowUp<'_>) -> Result<(), Halt> {
    let run = current_run(change, None)?;
    let procedure_under_way = run.as_ref().and_then(|run| run.procedure()).map(str::to_owned);
    let unanswered_calls = run.map(|run| run.unanswered_calls()).unwrap_or_default();
    change.count_join();
    let messages = change.take_unread(*count);

    let has_details = messages.iter().any(|message| !message.details.is_empty());
    let fits_something_else =
        reading.excerpt().is_some() || (reading.procedure.is_some() && reading.procedure != procedure_under_way);
    let is_another_task = procedure_under_way.is_some() && !has_details && fits_something_else;
    let separate_route = reading.route_that_serves_it().or(is_another_task.then_some(&owner.name));
    // "No, stop" must reach the run whatever else it looks like.
    if let Some(route) = separate_route.filter(|_| !reading.meanings.iter().any(Meaning::is_refusal)) {
        change.keep_open(OpenRequest::for_route(route, text));
        return Ok(());
    }
    for (call_id, tool) in unanswered_calls {
        let fault =
            FaultKind::Overtaken.because("Not carried out: the customer wrote more first. Read it and decide again.");
        change.append_to_journal(None, Item::Result(CallResult::new(&call_id, &tool, Err(fault))));
    }
    add_messages(change, messages, reading, heard(change, reading));
    Ok(())
}

/// Adds the messages to the request and to the owner's run.
fn add_messages(change: &mut Change<'_>, mut messages: Vec<PendingMessage>, reading: &Reading, mut heard: Heard) {
    for message in &mut messages {
        change.hide_one_time_code(message, &reading.credentials);
        change.add_to_request(message);
        heard.artifacts.extend(message.artifact.clone());
    }
    change.add_details(reading.details.clone());
    change.note_credentials(reading.credentials.clone());
    keep_other_requests(change, reading);
    if let Some(answer) = &reading.side_answer {
        change.keep_side_answer(answer, reading.side_article.clone());
    }
    heard.text = joined(&messages);
    change.append_to_journal(None, Item::Heard(heard));
}

fn keep_other_requests(change: &mut Change<'_>, reading: &Reading) {
    for request in &reading.other_requests {
        change.keep_open(request.clone());
    }
    if reading.is_one_of_several {
        change.notify(Notice::OneAtATime);
    }
}

/// Keeps a long conversation's turns as cheap as its first. The cut is where a fresh approach began.
fn forget_old_entries(change: &mut Change<'_>) -> Result<(), Halt> {
    let journal = change.journal()?;
    if journal.len() <= MOST_ENTRIES {
        return Ok(());
    }
    let fresh_starts = journal.array_windows().filter_map(|[before, entry, after]| {
        let items = (&before.item, &entry.item, &after.item);
        let is_fresh_start = matches!(items, (Item::Said { .. }, Item::Heard(_), Item::Began(_)));
        (is_fresh_start && entry.consulted.is_none()).then_some(entry.number)
    });
    let ideal_cut = change.state().journal_length - (MOST_ENTRIES / 2) as i64;
    if let Some(cut) = fresh_starts.min_by_key(|number| (number - ideal_cut).abs()) {
        change.forget_journal_before(cut);
    }
    Ok(())
}

pub fn joined(messages: &[PendingMessage]) -> String {
    messages.iter().map(|message| message.text.as_str()).collect::<Vec<_>>().join("\n\n")
}
