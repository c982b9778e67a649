//! Brings words into a run: the opening request, a consult's question, or the customer's follow-up.

use crate::{
    domain::{
        Assignment, CallResult, FaultKind, Happened, Heard, Item, Notice, OpenRequest, PendingMessage, Priority, Role,
        State, clip_middle,
    },
    engine::{
        change::Change,
        error::Halt,
        ownership::{actor::CurrentOwner, order::DEFAULT_MESSAGE},
        turn::{
            run::current_run,
            task::{RunInput, RunInputKind, Task, Timing},
        },
    },
    understanding::{self, Reading},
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
    let input = RunInput { owner: owner.clone(), kind };
    let has_only_a_model = change.settings().specialists.get(input.specialist()).is_some_and(|specialist| {
        specialist.model.is_some() && specialist.procedures.is_empty() && specialist.articles.is_empty()
    });
    // While an approval is pending the model is not asked, so Baton has to read the message itself.
    let is_suspended = matches!(input.kind, RunInputKind::FollowUp { timing: Timing::AwaitingApproval, .. });
    if has_only_a_model && !is_suspended {
        take_in(change, &input, &Reading::default())?;
        return Ok(None);
    }
    Ok(Some(Task::Understand(input)))
}

pub fn take_in(change: &mut Change<'_>, RunInput { owner, kind }: &RunInput, reading: &Reading) -> Result<(), Halt> {
    match kind {
        RunInputKind::Opening { .. } => {
            let packet = change.state().assignment().map(|assignment| &assignment.handoff.packet);
            let details = packet.map(|packet| packet.extracted_info.clone()).unwrap_or_default();
            change.append_to_journal(None, Item::Heard(Heard { opening: true, details, ..heard(reading) }));
        }
        RunInputKind::Consult { to, message } => {
            change.emit(Happened::ConsultStarted {
                from: owner.name.clone(),
                to: to.clone(),
                message: message.clone(),
            });
            let details = understanding::details(change.settings(), message);
            change.append_to_journal(Some(to), Item::Heard(Heard { text: message.clone(), details, ..heard(reading) }));
        }
        RunInputKind::FollowUp { text, count, timing } => {
            if reading.priority > Priority::Medium {
                change.raise_priority(reading.priority);
            }
            let follow_up = FollowUp { owner, text, count: *count, reading };
            match timing {
                Timing::NewTurn => begin_turn(change, &follow_up)?,
                Timing::MidTurn => join_turn(change, &follow_up)?,
                Timing::AwaitingApproval => answer_while_suspended(change, &follow_up),
            }
        }
    }
    Ok(())
}

struct FollowUp<'a> {
    owner: &'a CurrentOwner,
    text: &'a str,
    /// How many unread messages it is made of.
    count: usize,
    reading: &'a Reading,
}

fn heard(reading: &Reading) -> Heard {
    Heard { procedure: reading.procedure.clone(), article: reading.article.clone(), ..Heard::default() }
}

fn begin_turn(change: &mut Change<'_>, FollowUp { owner, text, count, reading }: &FollowUp<'_>) -> Result<(), Halt> {
    forget_old_entries(change)?;
    let state = change.state();
    let chain = state.assignment().and_then(|assignment| assignment.chain.as_ref());
    let unfinished = state.unfinished_request().map(|request| OpenRequest {
        category: Some(chain.map_or(&owner.name, |position| &position.chain).clone()),
        text: clip_middle(&request.text(), change.settings().limits.open_request_bytes()),
        extracted_info: request.details.clone(),
    });
    let elsewhere = reading.leaves_the_owner(text, unfinished.is_some());
    let unplaced = reading.unplaced || reading.other_route.is_some();
    change.set_interrupted_request(unfinished);
    change.forget_visits();
    change.note_visit(&owner.name);
    let messages = change.take_unread(*count);
    add_messages(change, &messages, reading, Heard { elsewhere, unplaced, ..heard(reading) });
    Ok(())
}

/// The customer wrote again before the answer. A separate request waits its turn; anything else reaches the run.
fn join_turn(change: &mut Change<'_>, FollowUp { owner, text, count, reading }: &FollowUp<'_>) -> Result<(), Halt> {
    let run = current_run(change, None)?;
    let procedure_under_way = run.as_ref().and_then(|run| run.procedure()).map(str::to_owned);
    let unanswered_calls = run.map(|run| run.unanswered_calls()).unwrap_or_default();
    change.count_join();
    let messages = change.take_unread(*count);

    let has_details = messages.iter().any(|message| !message.details.is_empty());
    let fits_something_else =
        reading.article.is_some() || (reading.procedure.is_some() && reading.procedure != procedure_under_way);
    let is_another_task = procedure_under_way.is_some() && !has_details && fits_something_else;
    let separate_route = reading.route_that_serves_it().or(is_another_task.then_some(&owner.name));
    // "No, stop" must reach the run whatever else it looks like.
    if let Some(route) = separate_route.filter(|_| !understanding::declines(text)) {
        change.keep_open(open_request(route, text));
        return Ok(());
    }
    for (call_id, tool) in unanswered_calls {
        let fault =
            FaultKind::Overtaken.because("Not carried out: the customer wrote more first. Read it and decide again.");
        change.append_to_journal(None, Item::Result(CallResult::new(&call_id, &tool, Err(fault))));
    }
    add_messages(change, &messages, reading, heard(reading));
    Ok(())
}

/// The run waits for an approval. A new task goes to triage, and leaves the held call to its approver. Anything else is
/// told to wait.
fn answer_while_suspended(change: &mut Change<'_>, FollowUp { owner, text, count, reading }: &FollowUp<'_>) {
    let settings = change.settings();
    let is_about_another_thing = understanding::names_another_thing(settings, text, &change.request().details);
    if reading.route_that_serves_it().is_some() || (reading.procedure.is_some() && is_about_another_thing) {
        change.release("The customer has another request while an approval is pending.");
        change.drop_request();
        return;
    }
    change.take_unread(*count);
    if let Some(other) = &reading.other_route
        && understanding::is_a_whole_request(text)
    {
        change.keep_open(open_request(&other.name, text));
    }
    change.keep_for_waiting_run(&owner.handoff_id, text);
    let articles = settings.specialists.get(&owner.name).into_iter().flat_map(|specialist| &specialist.articles);
    for article in articles.filter(|article| Some(&article.id) == reading.article.as_ref()) {
        change.say(Role::Assistant, &owner.name, &article.body);
    }
    change.notify(Notice::WaitingForApproval);
    change.end_turn();
}

fn open_request(route: &str, text: &str) -> OpenRequest {
    OpenRequest { category: Some(route.to_owned()), text: text.to_owned(), ..OpenRequest::default() }
}

/// Adds the messages to the request and to the owner's run.
fn add_messages(change: &mut Change<'_>, messages: &[PendingMessage], reading: &Reading, mut heard: Heard) {
    for message in messages {
        change.add_to_request(message);
        heard.details.extend(message.details.clone());
        heard.artifacts.extend(message.artifact.clone());
    }
    for request in &reading.other_requests {
        change.keep_open(request.clone());
    }
    heard.text = joined(messages);
    change.append_to_journal(None, Item::Heard(heard));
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
