//! Dates: "3 March", "2026-03-03", "last Friday", "in two weeks".

mod calendar;
mod phrases;
mod vocabulary;

use std::{ops::Range, sync::LazyLock};

use jiff::civil::Date;
use regex::{Captures, Regex};

use self::calendar::When;
use super::{
    mentions::{Mention, blanked},
    numbers,
};
use crate::{
    config::{Detail, Prefer},
    intake::words::{fold, has_word},
};

/// Each as `YYYY-MM-DD`. Numbers must be in digits.
pub fn find(text: &str, detail: &Detail, today: Date) -> Vec<Mention> {
    let by_tense = || has_word(&fold(text), vocabulary::PAST_TENSE).then_some(Prefer::Past);
    let prefer = detail.prefer.or_else(by_tense);
    let mentions = expressions(text, detail.month_first)
        .into_iter()
        .filter_map(|(span, when)| Some(Mention { span, value: when.date(today, prefer)?.to_string().into() }));
    mentions.collect()
}

/// Where the text speaks of a day or a month.
pub fn spans(text: &str) -> Vec<Range<usize>> {
    expressions(text, false).into_iter().map(|(span, _)| span).collect()
}

fn expressions(text: &str, month_first: bool) -> Vec<(Range<usize>, When)> {
    static IN_DIGITS: LazyLock<Regex> = LazyLock::new(|| {
        let (short, year) = ("([0-9]{1,2})", "((?:19|20)[0-9]{2})");
        let forms = [
            format!("{year}[-/.]{short}[-/.]{short}"),
            format!("{short}[-/.]{short}[-/.]((?:19|20)?[0-9]{{2}})"),
            format!("{short}/{short}"),
        ];
        Regex::new(&format!(r"(?-u)\b(?:{})", forms.join("|"))).expect("a valid pattern")
    });
    let stands_alone = |span: &Range<usize>| {
        // More groups of digits make it a phone number or a version.
        let goes_on = text[span.end..].strip_prefix('.').is_some_and(|rest| rest.starts_with(char::is_numeric));
        let went_before = text[..span.start].strip_suffix('.').is_some_and(|rest| rest.ends_with(char::is_numeric));
        numbers::stands_apart(text, span) && !goes_on && !went_before && &text[span.clone()] != "24/7"
    };
    let mut found: Vec<_> = IN_DIGITS
        .captures_iter(text)
        .filter_map(|groups| Some((groups.get_match().range(), in_digits(&groups, month_first)?)))
        .filter(|(span, _)| stands_alone(span))
        .collect();
    found.extend(phrases::find(&blanked(text, found.iter().map(|(span, _)| span.clone()))));
    found.sort_by_key(|(span, _)| span.start);
    found
}

fn in_digits(groups: &Captures<'_>, month_first: bool) -> Option<When> {
    let numbers: Vec<i16> = groups.iter().skip(1).flatten().filter_map(|group| group.as_str().parse().ok()).collect();
    let (year, month, day) = match numbers[..] {
        [year, month, day] if groups.get(1).is_some() => (Some(year), month, day),
        [first, second, ..] => {
            let year = numbers.get(2).map(|year| if *year < 100 { 2000 + year } else { *year });
            let starts_with_the_month = second > 12 || (month_first && first <= 12);
            if starts_with_the_month { (year, first, second) } else { (year, second, first) }
        }
        _ => return None,
    };
    let (month, day) = (i8::try_from(month).ok()?, i8::try_from(day).ok()?);
    ((1..=12).contains(&month) && (1..=31).contains(&day)).then_some(When::Day { year, month, day })
}
