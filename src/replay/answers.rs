//! Finds in the record what tools and models answered, and what other conversations had done.

use std::{
    collections::{HashMap, VecDeque},
    ops::Range,
};

use serde_json::Value;

use super::stage::Stage;
use crate::{
    config::Settings,
    domain::{
        Action, ActionEvent, ActionId, ActionState, Completion, Entry, Escalation, Event, Happened, Item, ModelCall,
        RecordId, State, Time, Usage, add_once, same_arguments,
    },
    model::{Failure, RECORD_ID, RecordedAnswer},
    runtime::{Archive, Record, StoreError},
    tools::CallError,
};

/// The calls that have ended, in order, each as it was sent.
fn finished<'a>(
    events: &'a [Event],
    actions: &'a HashMap<ActionId, Action>,
) -> impl Iterator<Item = (&'a ActionEvent, &'a Action)> {
    events.iter().filter_map(|event| match &event.body {
        Happened::ActionFinished(ended) => Some((ended, actions.get(&ended.action.id)?)),
        _ => None,
    })
}

/// The answer to the same call in the record. The second such call gets the second answer, and so on.
pub fn answer_to(
    call: &Action,
    settings: &Settings,
    record: &Record,
    replayed: (&[Event], &HashMap<ActionId, Action>),
) -> Option<Result<Value, CallError>> {
    let is_same = |(_, other): &(&ActionEvent, &Action)| {
        settings.present_name_of(&other.tool) == Some(&call.tool) && same_arguments(&other.arguments, &call.arguments)
    };
    let earlier = finished(replayed.0, replayed.1).filter(is_same).count();
    let (ended, _) = finished(&record.events, &record.actions).filter(is_same).nth(earlier)?;
    tool_answer(record, ended)
}

/// What the tool answered at the time, whatever a person has settled since.
pub fn tool_answer(record: &Record, ended: &ActionEvent) -> Option<Result<Value, CallError>> {
    let action = record.actions.get(&ended.action.id)?;
    // A result that came after its run had ended is only in the ledger.
    let journalled = record.journal.iter().find_map(|entry| match &entry.item {
        Item::Result(result) if result.action.as_ref()?.id == action.id => Some(&result.outcome),
        _ => None,
    });
    let message = ended.error.clone().unwrap_or_default();
    Some(match (ended.action.state, journalled) {
        (ActionState::Succeeded, Some(Ok(result))) => Ok(result.parse()),
        (ActionState::Succeeded, _) => Ok(action.result.clone().unwrap_or_default()),
        (ActionState::Unknown | ActionState::Started, _) => Err(CallError::Unknown { message }),
        _ if action.may_have_acted || action.settled_by.is_some() => Err(CallError::MayHaveActed { message }),
        (ActionState::Failed, outcome) => {
            let status = outcome.and_then(|outcome| outcome.as_ref().err()?.status);
            Err(CallError::Failed { status, message, transient: false })
        }
    })
}

fn model_call(event: &Event) -> Option<&ModelCall> {
    if let Happened::ModelCalled { call, .. } = &event.body { Some(call) } else { None }
}

fn ends_a_turn(event: &Event) -> bool {
    matches!(event.body, Happened::TurnEnded { .. })
}

/// The models that were down in the recorded turn that the replay is at, and that turn's calls.
pub fn outage<'a>(record: &'a Record, replayed: &[Event]) -> (&'a [String], usize) {
    let turns_ended = replayed.iter().filter(|event| ends_a_turn(event)).count();
    let turn = record.events.split_inclusive(ends_a_turn).nth(turns_ended).unwrap_or_default();
    match turn.last().map(|event| &event.body) {
        Some(Happened::TurnEnded { basis, .. }) => (&basis.models_down, turn.iter().filter_map(model_call).count()),
        _ => (&[], 0),
    }
}

/// A model that went down in a turn is taken to have done so after the turn's calls.
pub fn models_up<'a>(settings: &'a Settings, record: &Record, replayed: &[Event]) -> Vec<&'a str> {
    let (down, calls) = outage(record, replayed);
    let made = replayed.iter().rev().take_while(|event| !ends_a_turn(event)).filter_map(model_call).count();
    settings.models.keys().filter(|name| made < calls || !down.contains(name)).map(String::as_str).collect()
}

/// Whether it has calls from a format that kept no hash of their input.
pub fn has_unhashed_calls(record: &Record) -> bool {
    record.events.iter().filter_map(model_call).any(|call| call.input_hash.is_none())
}

/// The models' answers among the record's events at these places, but for those that the `replayed` events have used.
pub fn model_answers(record: &Record, places: Range<usize>, replayed: &[Event]) -> VecDeque<RecordedAnswer> {
    let mut used: Vec<_> = replayed.iter().filter_map(model_call).map(|call| &call.input_hash).collect();
    let mut completions: Vec<_> = record.journal.iter().filter_map(thought).collect();
    let from_there = record.events.iter().enumerate().skip(places.start);
    let calls: Vec<_> = from_there.filter_map(|(place, event)| Some((place, model_call(event)?))).collect();
    let goes_to_a_fallback = |(place, one): &(usize, &ModelCall), (next_place, next): &(usize, &ModelCall)| {
        *next_place == place + 1 && one.error.is_some() && one.input_hash == next.input_hash
    };
    let mut answers = VecDeque::new();
    // From the end, since an answer that was overtaken has no completion, and its input may be asked again.
    for tries in calls.chunk_by(goes_to_a_fallback).rev() {
        let (place, last) = tries[tries.len() - 1];
        let is_its_own = |completion: &&Completion| last.error.is_none() && completion.input_hash == last.input_hash;
        let completion = completions.iter().rposition(is_its_own).map(|at| completions.remove(at));
        // An overtaken call can also be the last with its input, and has then taken this one's.
        let completion = completion.or_else(|| record.journal.iter().filter_map(thought).find(is_its_own));
        if places.contains(&place) {
            let calls = tries.iter().map(|(_, call)| (*call).clone()).collect();
            answers.push_front(RecordedAnswer { calls, completion: completion.cloned() });
        }
    }
    let mut take_a_use =
        |call: &ModelCall| used.iter().position(|hash| **hash == call.input_hash).map(|at| used.remove(at));
    answers.retain(|answer| !answer.calls.iter().all(|call| take_a_use(call).is_some()));
    answers
}

fn thought(entry: &Entry) -> Option<&Completion> {
    if let Item::Thought(completion) = &entry.item { Some(completion) } else { None }
}

/// The next step of a tool loop, if it is from such a format.
pub fn next_unhashed_step(record: &Record, journal: &[Entry]) -> Option<RecordedAnswer> {
    let is_a_step = |entry: &&Entry| matches!(entry.item, Item::Thought(_) | Item::ModelFailed(_));
    let step = record.journal.iter().filter(is_a_step).nth(journal.iter().filter(is_a_step).count())?;
    let completion = thought(step);
    let call = ModelCall {
        model: completion.map(|completion| completion.model.clone()).unwrap_or_default(),
        usage: Usage::default(),
        milliseconds: 0,
        error: completion.is_none().then(|| Failure::Unavailable.kind().to_owned()),
        input_hash: None,
        answer: None,
    };
    let is_unhashed = completion.is_none_or(|completion| completion.input_hash.is_none());
    is_unhashed.then(|| RecordedAnswer { calls: vec![call], completion: completion.cloned() })
}

/// A recorded answer cites the record's ids. The replay's own appear in its journal in the same order.
pub fn use_own_ids(completion: &mut Completion, record: &Record, journal: &[Entry]) {
    let arguments = completion.calls.iter_mut().map(|call| &mut call.arguments);
    let mut citing = arguments.chain(&mut completion.text).filter(|text| RECORD_ID.is_match(text)).peekable();
    if citing.peek().is_none() {
        return;
    }
    let ids_in = |entries: &[Entry]| {
        let mut ids = Vec::new();
        let text = serde_json::to_string(entries).unwrap_or_default();
        RECORD_ID.find_iter(&text).for_each(|id| add_once(&mut ids, id.as_str()));
        ids
    };
    let own: HashMap<String, String> = ids_in(&record.journal).into_iter().zip(ids_in(journal)).collect();
    for text in citing {
        let own_id = |id: &regex::Captures<'_>| own.get(&id[0]).cloned().unwrap_or_else(|| id[0].to_owned());
        *text = RECORD_ID.replace_all(text, own_id).into_owned();
    }
}

/// What the record says of the writes that its own were found to conflict with.
fn conflicts(record: &Record) -> impl Iterator<Item = &str> {
    record.events.iter().filter_map(|event| match &event.body {
        Happened::Escalated { reason: Escalation::ConflictingAction, detail } => Some(detail.as_str()),
        _ => None,
    })
}

/// The other conversations' writes that the record's own were found to repeat, or to conflict with.
fn others_actions(record: &Record) -> Vec<ActionId> {
    let repeated = record.events.iter().filter_map(|event| match &event.body {
        Happened::ActionRepeated(earlier) => Some(earlier.action.id.clone()),
        _ => None,
    });
    let conflicting = conflicts(record).flat_map(|detail| RECORD_ID.find_iter(detail)).map(|id| id.as_str().into());
    repeated.chain(conflicting).filter(|id| is_anothers(id, record)).collect()
}

fn is_anothers(id: &ActionId, record: &Record) -> bool {
    id.address().is_some_and(|address| address.key != record.state.key)
}

pub async fn rests_on_an_erased_write(archive: &Archive, record: &Record) -> Result<bool, StoreError> {
    for id in others_actions(record) {
        if archive.action(&id).await?.is_none() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The other conversation's action that held a `once_per` key at that time. The key itself may have lapsed or been
/// freed since, so those that the record names are looked at too.
pub async fn other_holder(
    stage: &Stage,
    record: &Record,
    state: &State,
    key: &str,
    now: Time,
) -> Result<Option<ActionId>, StoreError> {
    let Stage { archive, setup, .. } = stage;
    for id in &others_actions(record) {
        let Some(mut action) = archive.action(id).await?.filter(|action| action.created_at <= now) else { continue };
        action.tool = setup.settings.present_name_of(&action.tool).unwrap_or_default().to_owned();
        let keys = setup.once_schemes.keys(&setup.hasher, &action, &state.bind_scope());
        if keys.is_some_and(|keys| keys.to_look_up.iter().any(|own| own == key)) {
            return Ok(Some(action.id));
        }
    }
    let Some(holder) = archive.once_holder(key, now).await?.filter(|id| is_anothers(id, record)) else {
        return Ok(None);
    };
    let held_it_then = match archive.action(&holder).await? {
        Some(action) => action.created_at < now,
        None => conflicts(record).next().is_some(),
    };
    Ok(held_it_then.then_some(holder))
}

/// One that a person has settled is in doubt again, if that is how the record found it.
pub async fn other_conversations_action(
    archive: &Archive,
    record: &Record,
    id: &ActionId,
) -> Result<Option<Action>, StoreError> {
    let was_in_doubt = |action: &Action| {
        action.settled_by.is_some()
            && conflicts(record).any(|detail| RECORD_ID.find_iter(detail).any(|it| *id == it.as_str()))
    };
    let action = archive.action(id).await?;
    Ok(action
        .map(|action| if was_in_doubt(&action) { Action { state: ActionState::Unknown, ..action } } else { action }))
}
