//! The grammar of dates that are written in words.

use std::ops::Range;

use jiff::{Span, civil::Weekday};

use super::{calendar::When, vocabulary::*};
use crate::{
    config::Prefer,
    intake::words::{fold, is_among},
};

struct Word {
    folded: String,
    span: Range<usize>,
}

/// A place among the words. A method moves it on only if it finds what it looks for.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    words: &'a [Word],
    at: usize,
}

type Rule = fn(&mut Cursor<'_>) -> Option<When>;

/// The first that fits wins.
const RULES: [Rule; 7] = [day_then_month, month_then_day, day_of_month, weekday, distance, near_day, holiday];

pub fn find(text: &str) -> Vec<(Range<usize>, When)> {
    let words = words(text);
    let mut found = Vec::new();
    let mut at = 0;
    while at < words.len() {
        let parsed = RULES.iter().find_map(|rule| {
            let mut cursor = Cursor { words: &words, at };
            Some((rule(&mut cursor)?, cursor.at))
        });
        let Some((when, end)) = parsed else {
            at += 1;
            continue;
        };
        found.push((words[at].span.start..words[end - 1].span.end, when));
        at = end;
    }
    found
}

fn words(text: &str) -> Vec<Word> {
    let mut words = Vec::new();
    let mut start = 0;
    for piece in text.split_inclusive(|c: char| !c.is_alphanumeric() && !"'’".contains(c)) {
        let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric());
        if !word.is_empty() {
            words.push(Word { folded: fold(word), span: start..start + word.len() });
        }
        start += piece.len();
    }
    words
}

impl Cursor<'_> {
    fn take<T>(&mut self, read: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let value = read(&self.words.get(self.at)?.folded)?;
        self.at += 1;
        Some(value)
    }

    /// One of the space-separated words.
    fn word(&mut self, list: &str) -> bool {
        self.take(|word| is_among(word, list).then_some(())).is_some()
    }

    /// One of the `|`-separated phrases.
    fn phrase(&mut self, list: &str) -> bool {
        let may_start_here = self.words.get(self.at).is_some_and(|word| list.contains(&word.folded));
        may_start_here
            && list.split('|').any(|phrase| {
                self.attempt(|cursor| phrase.split(' ').all(|word| cursor.word(word)).then_some(())).is_some()
            })
    }

    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        let value = read(&mut ahead)?;
        *self = ahead;
        Some(value)
    }

    /// The place, from 1, of the list that has the next word.
    fn place_in(&mut self, lists: &[&str]) -> Option<i8> {
        self.take(|word| (1..).zip(lists).find(|(_, list)| is_among(word, list)).map(|(place, _)| place))
    }

    fn weekday(&mut self) -> Option<Weekday> {
        Weekday::from_monday_one_offset(self.place_in(&WEEKDAYS)?).ok()
    }

    /// The day of a month, and whether it was written as an ordinal.
    fn day(&mut self) -> Option<(i8, bool)> {
        self.take(|word| {
            let digits = word.trim_end_matches(char::is_alphabetic);
            let ending = &word[digits.len()..];
            let day = digits.parse().ok().filter(|day| (1..=31).contains(day))?;
            (ending.is_empty() || is_among(ending, "st nd rd th er e º")).then_some((day, !ending.is_empty()))
        })
    }

    fn year(&mut self) -> Option<i16> {
        self.attempt(|cursor| {
            cursor.word("de of");
            cursor.take(|word| word.parse().ok().filter(|year| (1900..2100).contains(year)))
        })
    }

    /// -1 for "last", 0 for "this" and 1 for "next", before one of the units.
    fn periods_on(&mut self, units: &str) -> Option<i32> {
        self.attempt(|cursor| {
            cursor.word("of");
            let count = match cursor.direction() {
                Some(Prefer::Past) => -1,
                Some(Prefer::Future) => 1,
                None => cursor.word("this").then_some(0)?,
            };
            cursor.word(units).then_some(count)
        })
    }

    fn direction(&mut self) -> Option<Prefer> {
        self.phrase(LAST).then_some(Prefer::Past).or_else(|| self.phrase(NEXT).then_some(Prefer::Future))
    }

    fn follows(&self, list: &str) -> bool {
        self.at.checked_sub(1).is_some_and(|before| is_among(&self.words[before].folded, list))
    }
}

/// "Friday the 3rd of March 2026".
fn day_then_month(cursor: &mut Cursor<'_>) -> Option<When> {
    if cursor.weekday().is_some() {
        cursor.word("the");
    }
    let (day, _) = cursor.day()?;
    cursor.word("of de di");
    let month = cursor.place_in(&MONTHS)?;
    Some(When::Day { year: cursor.year(), month, day })
}

/// "Friday, March the 3rd", or "March 2026".
fn month_then_day(cursor: &mut Cursor<'_>) -> Option<When> {
    cursor.weekday();
    let month = cursor.place_in(&MONTHS)?;
    if cursor.year().is_some() {
        return Some(When::Month);
    }
    cursor.word("the");
    let (day, _) = cursor.day()?;
    Some(When::Day { year: cursor.year(), month, day })
}

/// "Friday the 12th", or "the 12th of next month", but not "the 2nd charge".
fn day_of_month(cursor: &mut Cursor<'_>) -> Option<When> {
    let has_weekday = cursor.weekday().is_some();
    let has_article = cursor.word("the") || cursor.follows("on");
    let (day, is_ordinal) = cursor.day()?;
    let months_on = cursor.periods_on(MONTH_UNITS);
    let mut ahead = *cursor;
    let ends = ahead.at == ahead.words.len() || ahead.word("at please instead and or not to if then i for but");
    (is_ordinal && (has_weekday || months_on.is_some() || (has_article && ends)))
        .then_some(When::DayOfMonth { day, months_on })
}

/// "Last Friday", "Friday next week", "next week on Friday", or "Friday in 2 weeks".
fn weekday(cursor: &mut Cursor<'_>) -> Option<When> {
    let week_before = cursor.periods_on(WEEKS);
    if week_before.is_some() {
        cursor.word("on");
    }
    let direction = cursor.direction();
    let weekday = cursor.weekday()?;
    let in_weeks = |cursor: &mut Cursor<'_>| {
        let weeks = cursor.word("in").then(|| count(cursor))??;
        cursor.word(WEEKS).then_some(weeks)
    };
    Some(match week_before.or_else(|| cursor.periods_on(WEEKS)).or_else(|| cursor.attempt(in_weeks)) {
        Some(weeks_on) => When::InWeek { weekday, weeks_on },
        None => When::Weekday { weekday, direction: direction.or_else(|| cursor.direction()) },
    })
}

fn count(cursor: &mut Cursor<'_>) -> Option<i32> {
    const MOST: i32 = 1_000;
    if cursor.phrase("a couple of|a couple|couple of") {
        return Some(2);
    }
    cursor.word(ONE).then_some(1).or_else(|| cursor.take(|word| word.parse().ok().filter(|count| *count <= MOST)))
}

/// "3 days ago", "in 2 weeks", or "a week from tomorrow".
fn distance(cursor: &mut Cursor<'_>) -> Option<When> {
    let sign_before = cursor.phrase(AGO_BEFORE).then_some(-1).or_else(|| cursor.phrase(AHEAD_BEFORE).then_some(1));
    let count = count(cursor)?;
    let span = match cursor.place_in(&[DAYS, WEEKS, FORTNIGHTS, MONTH_UNITS, YEARS])? {
        1 => Span::new().days(count),
        2 => Span::new().weeks(count),
        3 => Span::new().weeks(2 * count),
        4 => Span::new().months(count),
        _ => Span::new().years(count),
    };
    if cursor.phrase("from tomorrow") {
        return Some(When::FromToday(span.days(span.get_days() + 1)));
    }
    let sign_after = cursor.phrase(AGO_AFTER).then_some(-1).or_else(|| cursor.phrase(AHEAD_AFTER).then_some(1));
    Some(When::FromToday(span.checked_mul(sign_after.or(sign_before)?).ok()?))
}

fn near_day(cursor: &mut Cursor<'_>) -> Option<When> {
    let may_be_the_morning = cursor.follows(BEFORE_MORNING);
    let (days, _) = NEAR_DAYS.into_iter().find(|(_, phrases)| cursor.phrase(phrases))?;
    (days != 1 || !may_be_the_morning).then(|| When::FromToday(Span::new().days(days)))
}

fn holiday(cursor: &mut Cursor<'_>) -> Option<When> {
    let (month, day, _) = HOLIDAYS.into_iter().find(|(.., names)| cursor.phrase(names))?;
    Some(When::Day { year: cursor.year(), month, day })
}
