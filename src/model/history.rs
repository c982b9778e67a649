//! From a run's lines to a history that is valid for every API and fits the window.

use std::borrow::Cow;

use serde_json::{Value, value::RawValue};
use sha2::{Digest, Sha256};

use super::endpoint::Prompt;
use crate::domain::{Completion, SIGN_IN_CALL, ToolCall};

/// Cautious for English, and about right for JSON and for scripts that take three bytes a character.
const BYTES_PER_TOKEN: usize = 3;
/// What a role and its delimiters take.
const FRAME_BYTES: usize = 24;
const SHORTEST_CLIP: usize = 256;
const LEFT_OUT: &str = "[Earlier messages were left out to save space.]";

#[derive(Clone, Debug)]
pub enum Line<'a> {
    User(Cow<'a, str>),
    /// An assistant's text that no model call of this run produced.
    Said(&'a str),
    Model(&'a Completion),
    ToolResult {
        call_id: &'a str,
        content: Cow<'a, str>,
        is_error: bool,
    },
}

/// Calls and their results are one turn, so that nothing can come between them or drop half.
pub enum Turn<'a> {
    User(Cow<'a, str>),
    Assistant { text: Option<&'a str>, calls: Vec<Answered<'a>>, opaque: Option<&'a Value> },
}

/// A past call, in a form that a server will take back whatever the model wrote.
pub struct Answered<'a> {
    pub id: Cow<'a, str>,
    pub name: &'a str,
    pub arguments: &'a RawValue,
    pub result: Cow<'a, str>,
    pub is_error: bool,
}

/// The turns to send to `model`, or `None` if no trimming can make them fit.
pub fn fit<'a>(prompt: &Prompt<'a>, model: &str, window: usize, output_tokens: usize) -> Option<Vec<Turn<'a>>> {
    let tools = prompt.tools.iter().map(|tool| tool.bytes()).sum::<usize>();
    let fixed = prompt.system.len() + tools + prompt.output.map_or(0, |schema| schema.instruction.len());
    let room = |tokens: usize| tokens.saturating_mul(BYTES_PER_TOKEN).saturating_sub(fixed);
    let budget = room(window - output_tokens);

    let mut turns = pair(prompt.lines, model);
    if bytes(&turns) > budget {
        drop_oldest(&mut turns, budget);
    }
    // Some APIs refuse a history that ends with the assistant's words.
    let unfinished = !matches!(turns.last(), Some(Turn::User(_))) && turns.last().is_none_or(|turn| !turn.has_calls());
    turns.extend(prompt.correction.or(unfinished.then_some("Continue.")).map(|text| Turn::User(text.into())));
    let mut longest = budget.max(SHORTEST_CLIP);
    while bytes(&turns) > budget && longest >= SHORTEST_CLIP {
        turns.iter_mut().for_each(|turn| turn.clip(longest));
        longest = longest * 3 / 4;
    }
    // The estimate is cautious, so a prompt that only eats into the reply's share is still worth sending.
    (bytes(&turns) <= room(window)).then_some(turns)
}

fn pair<'a>(lines: &'a [Line<'a>], model: &str) -> Vec<Turn<'a>> {
    let spoken = |text: &&str| !text.trim().is_empty();
    let turns = lines.iter().enumerate().filter_map(|(at, line)| match line {
        Line::User(text) => Some(Turn::User(or_empty(text))),
        Line::Said(text) => spoken(text).then(|| Turn::Assistant { text: Some(text), calls: Vec::new(), opaque: None }),
        Line::Model(completion) => {
            let (own, text) = (completion.model == model, completion.text.as_deref().filter(spoken));
            let calls: Vec<_> = completion.calls.iter().map(|call| answered(call, &lines[at..], own)).collect();
            let opaque = completion.opaque.as_ref().filter(|_| own);
            (text.is_some() || !calls.is_empty()).then_some(Turn::Assistant { text, calls, opaque })
        }
        Line::ToolResult { .. } => None,
    });
    turns.collect()
}

fn answered<'a>(call: &'a ToolCall, later: &'a [Line<'a>], own: bool) -> Answered<'a> {
    let result = later.iter().find_map(|line| match line {
        Line::ToolResult { call_id, content, is_error } if call.id == *call_id => Some((or_empty(content), *is_error)),
        _ => None,
    });
    let (result, is_error) = result.unwrap_or(("This call has no result yet.".into(), true));
    // One provider's ids may be too long or too odd for another.
    let portable = own || is_plain(&call.id, 40);
    let id = if portable { Cow::from(&*call.id) } else { hex::encode(&Sha256::digest(&*call.id)[..12]).into() };
    Answered {
        id,
        name: replayable_name(&call.name),
        arguments: replayable_arguments(&call.arguments),
        result,
        is_error,
    }
}

fn or_empty(text: &str) -> Cow<'_, str> {
    if text.trim().is_empty() { "(empty)" } else { text }.into()
}

fn is_plain(name: &str, longest: usize) -> bool {
    (1..=longest).contains(&name.len()) && name.bytes().all(|c| c.is_ascii_alphanumeric() || b"_-".contains(&c))
}

pub fn replayable_name(name: &str) -> &str {
    if is_plain(name, 64) { name } else { "invalid_tool_name" }
}

/// Servers parse the arguments in a history, and fail on any that are not an object.
pub fn replayable_arguments(arguments: &str) -> &RawValue {
    let object = serde_json::from_str::<&RawValue>(arguments).ok().filter(|raw| raw.get().starts_with('{'));
    object.unwrap_or_else(|| serde_json::from_str("{}").expect("valid JSON"))
}

/// Drops whole blocks of half the room, so that the cut, and with it the provider's cache, holds for many calls.
/// The first turn, the last turn and the customer's latest words stay.
fn drop_oldest(turns: &mut Vec<Turn<'_>>, budget: usize) {
    let Some((first, rest)) = turns.split_first() else { return };
    let room = budget.saturating_sub(first.bytes() + LEFT_OUT.len() + FRAME_BYTES);
    let mut excess = bytes(rest).saturating_sub(room).next_multiple_of((room / 2).max(1));
    let latest_words = turns.iter().rposition(|turn| matches!(turn, Turn::User(_)));
    let (count, mut index) = (turns.len(), 0..);
    turns.retain(|turn| {
        let at = index.next();
        let stays = excess == 0 || [Some(0), Some(count - 1), latest_words].contains(&at);
        if !stays {
            excess = excess.saturating_sub(turn.bytes());
        }
        stays
    });
    if turns.len() < count {
        turns.insert(1, Turn::User(LEFT_OUT.into()));
    }
}

fn bytes(turns: &[Turn<'_>]) -> usize {
    turns.iter().map(Turn::bytes).sum()
}

impl Turn<'_> {
    fn has_calls(&self) -> bool {
        matches!(self, Turn::Assistant { calls, .. } if !calls.is_empty())
    }

    fn bytes(&self) -> usize {
        match self {
            Turn::User(text) => FRAME_BYTES + text.len(),
            Turn::Assistant { text, calls, opaque } => {
                let asked = calls.iter().map(|call| call.name.len() + call.arguments.get().len()).sum::<usize>();
                let results = calls.iter().map(|call| 2 * FRAME_BYTES + call.result.len()).sum::<usize>();
                FRAME_BYTES + (text.map_or(0, str::len) + asked).max(opaque.map_or(0, text_bytes)) + results
            }
        }
    }

    fn clip(&mut self, longest: usize) {
        match self {
            Turn::User(text) => clip_middle(text, longest),
            Turn::Assistant { calls, .. } => calls.iter_mut().for_each(|call| clip_middle(&mut call.result, longest)),
        }
    }
}

fn text_bytes(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(text_bytes).sum(),
        Value::Object(fields) => fields.values().map(text_bytes).sum(),
        _ => 0,
    }
}

/// A question is as often after a long paste as before it.
fn clip_middle(text: &mut Cow<'_, str>, longest: usize) {
    const GAP: &str = "\n[… cut to fit …]\n";
    if text.len() > longest {
        let half = (longest - GAP.len()) / 2;
        let (head, tail) = (text.floor_char_boundary(half), text.ceil_char_boundary(text.len() - half));
        *text = format!("{}{GAP}{}", &text[..head], &text[tail..]).into();
    }
}

/// Gives each new call an id that nothing else in its history has.
pub struct CallIds<'a>(Vec<Cow<'a, str>>);

impl<'a> CallIds<'a> {
    pub fn after(lines: &'a [Line<'a>]) -> CallIds<'a> {
        let calls = lines.iter().flat_map(|line| match line {
            Line::Model(completion) => completion.calls.as_slice(),
            _ => &[],
        });
        CallIds(calls.map(|call| Cow::from(&*call.id)).collect())
    }

    pub fn unique(&mut self, proposed: Option<&str>) -> String {
        // A model's call must not pass for one of Baton's own.
        let is_usable = |id: &String| !id.trim().is_empty() && !id.starts_with(SIGN_IN_CALL);
        let free = |id: &String| is_usable(id) && !self.0.iter().any(|taken| taken == id);
        // Nine letters and digits suit the strictest chat templates.
        let invented = (self.0.len()..).map(|number| format!("call{number:05}"));
        let id = proposed.map(str::to_owned).into_iter().chain(invented).find(free).unwrap_or_default();
        self.0.push(id.clone().into());
        id
    }
}
