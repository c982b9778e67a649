//! Of the values in a text, those that the customer means: "to B, not A", "A and B".

use std::{ops::Range, sync::LazyLock};

use regex::Regex;
use serde_json::Value;

use super::Mode;
use crate::{
    config::{Detail, DetailType},
    intake::words::{ascii_pattern, fold, has_word},
};

/// Of one detail in one message.
pub const MOST_MENTIONS: usize = 10;
const CONTEXT_BYTES: usize = 60;

#[derive(Clone, Debug)]
pub struct Mention {
    pub span: Range<usize>,
    pub value: Value,
}

// These read the folded words just before a value, or just after it.
static NEGATED: LazyLock<Regex> = LazyLock::new(|| {
    ascii_pattern(
        r"\b(not|isnt|wasnt|instead of|rather than|no longer|except|anything but|nicht|statt|pas|au lieu de|no es|en vez de|nao e|non e|niet)( (the|my|a|an|for|on|to|at|in|number)){0,2}[ #]*$",
    )
});
/// "Don't use…" rules a value out. "I don't recognise…" does not.
static FORBIDDEN: LazyLock<Regex> = LazyLock::new(|| {
    ascii_pattern(r"(^|[,.!] |\b(please|no|but) )(dont|do not) (?<verb>[a-z]+)( (the|my|number))?[ #]*$")
});
static CALLED_OLD: LazyLock<Regex> = LazyLock::new(|| {
    ascii_pattern(
        r"\b((old|previous|former|alte|ancien|ancienne|antiguo|anterior|oude)( [a-z-]+){0,2}( is| was)?|used to be)[ :,(]*$",
    )
});
static CALLED_OLD_AFTER: LazyLock<Regex> =
    LazyLock::new(|| ascii_pattern(r"^[ ,(]*((which )?(is|was) (the|my) (old|previous|former)\b|old\))"));
static CALLED_PRESENT: LazyLock<Regex> =
    LazyLock::new(|| ascii_pattern(r"\b(from|currently|replace|(current|existing)( [a-z-]+){0,2}( is)?)[ :,]*$"));
static PUT_ASIDE: LazyLock<Regex> =
    LazyLock::new(|| ascii_pattern(r"\b(was|said|typed|wrote|wrong( [a-z]+)?|forget|ignore)[ :,]*$"));
static PUT_ASIDE_AFTER: LazyLock<Regex> = LazyLock::new(|| {
    ascii_pattern(
        r"^ ?((s|is|was|are|seems|looks) (all |now )?(fine|ok|okay|good|working|wrong|dead|a typo|a mistake)|works)\b",
    )
});
static CALLED_NEW: LazyLock<Regex> = LazyLock::new(|| {
    ascii_pattern(
        r"\b(to|with|now|meant?|should be|actually|sorry|make (it|that)|use|(new|right|correct)( [a-z-]+){0,2}( is)?)[ :,]*$",
    )
});
static JOINS: LazyLock<Regex> = LazyLock::new(|| {
    ascii_pattern(r"^\s*(,|(, ?)?(and|&|\+|plus|as well as|y|und|et|e|en))(\s+(also|the|my|for|on|then))*\s*$")
});

/// Whether these words join two items of a list.
pub fn joins(between: &str) -> bool {
    between.len() <= CONTEXT_BYTES && JOINS.is_match(&fold(between))
}

/// The words around a mention.
struct Context {
    before: String,
    after: String,
}

impl Context {
    fn of(text: &str, span: &Range<usize>) -> Context {
        let from = text.ceil_char_boundary(span.start.saturating_sub(CONTEXT_BYTES));
        let until = text.floor_char_boundary(span.end + CONTEXT_BYTES);
        Context { before: fold(&text[from..span.start]), after: fold(&text[span.end..until]) }
    }

    fn negates_it(&self) -> bool {
        let is_a_command =
            |groups: regex::Captures<'_>| !has_word(&groups["verb"], "forget recognise recognize understand");
        NEGATED.is_match(&self.before) || FORBIDDEN.captures(&self.before).is_some_and(is_a_command)
    }

    fn calls_it_old(&self) -> bool {
        CALLED_OLD.is_match(&self.before) || CALLED_OLD_AFTER.is_match(&self.after)
    }

    fn gives_way_to_another(&self) -> bool {
        self.calls_it_old()
            || CALLED_PRESENT.is_match(&self.before)
            || PUT_ASIDE.is_match(&self.before)
            || PUT_ASIDE_AFTER.is_match(&self.after)
    }
}

/// `mentions` come with the likeliest first. More than one value comes back only for a list.
pub fn meant(detail: &Detail, text: &str, mut mentions: Vec<Mention>, mode: Mode) -> Vec<Value> {
    mentions.truncate(if detail.many { usize::MAX } else { MOST_MENTIONS });
    let mut standing: Vec<_> = mentions.into_iter().map(|it| (Context::of(text, &it.span), it)).collect();
    standing.retain(|(context, mention)| {
        // An old invoice is still the one that is meant. An old address is not.
        let is_replaced = is_personal(detail, &mention.value)
            && (context.calls_it_old() || (mode == Mode::Mention && CALLED_PRESENT.is_match(&context.before)));
        !context.negates_it() && !is_replaced
    });
    let is_a_list = standing.array_windows().all(|[(_, one), (_, next)]| are_joined(text, one, next));
    if !detail.many && !is_a_list && standing.iter().any(|(context, _)| !context.gives_way_to_another()) {
        standing.retain(|(context, _)| !context.gives_way_to_another());
    }
    let called_new = standing.iter().rposition(|(context, _)| CALLED_NEW.is_match(&context.before));
    let first = called_new.filter(|_| detail.one_of.is_empty() && !detail.many).unwrap_or(0);
    let mut values = Vec::new();
    for (at, (_, mention)) in standing.iter().enumerate().skip(first) {
        if at > first && !detail.many && !are_joined(text, &standing[at - 1].1, mention) {
            break;
        }
        if !values.contains(&mention.value) {
            values.push(mention.value.clone());
        }
    }
    values
}

fn are_joined(text: &str, one: &Mention, other: &Mention) -> bool {
    let between = text.get(one.span.end..other.span.start).or(text.get(other.span.end..one.span.start));
    between.is_some_and(joins)
}

/// Whether a customer has just one of these at a time, so that a new one replaces the old.
pub fn is_personal(detail: &Detail, value: &Value) -> bool {
    use DetailType::{Address, Email, Name, Phone};
    matches!(detail.kind, Some(Email | Phone | Name | Address)) || value.as_str().is_some_and(|text| text.contains('@'))
}

/// The text with these parts replaced by spaces, so that every other span stays where it is.
pub fn blanked(text: &str, spans: impl IntoIterator<Item = Range<usize>>) -> String {
    let mut text = text.to_owned();
    for span in spans {
        text.replace_range(span.clone(), &" ".repeat(span.len()));
    }
    text
}
