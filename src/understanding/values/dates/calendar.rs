//! From what was said of a day to the day itself.

use jiff::{
    Span, ToSpan,
    civil::{Date, Weekday},
};

use crate::config::Prefer;

#[derive(Clone, Copy)]
pub enum When {
    Day {
        year: Option<i16>,
        month: i8,
        day: i8,
    },
    /// "The 12th". `months_on` is 1 for "of next month".
    DayOfMonth {
        day: i8,
        months_on: Option<i32>,
    },
    /// `direction` comes from "last" or "next".
    Weekday {
        weekday: Weekday,
        direction: Option<Prefer>,
    },
    /// "Friday next week".
    InWeek {
        weekday: Weekday,
        weeks_on: i32,
    },
    FromToday(Span),
    /// "March 2026", which is no one day.
    Month,
}

impl When {
    pub fn date(self, today: Date, prefer: Option<Prefer>) -> Option<Date> {
        let day_in = |months_on: i32, day: i8| {
            let month = today.first_of_month().checked_add(months_on.months()).ok()?;
            Date::new(month.year(), month.month(), day).ok()
        };
        match self {
            When::Day { year: Some(year), month, day } => Date::new(year, month, day).ok(),
            When::Day { year: None, month, day } => {
                let years = today.year() - 4..=today.year() + 4;
                nearest(years.filter_map(|year| Date::new(year, month, day).ok()), today, prefer)
            }
            When::DayOfMonth { day, months_on: Some(months_on) } => day_in(months_on, day),
            When::DayOfMonth { day, months_on: None } => {
                nearest((-2..=2).filter_map(|months_on| day_in(months_on, day)), today, prefer.or(Some(Prefer::Future)))
            }
            When::Weekday { weekday, direction } => {
                today.nth_weekday(if direction.or(prefer) == Some(Prefer::Past) { -1 } else { 1 }, weekday).ok()
            }
            When::InWeek { weekday, weeks_on } => {
                let days = i32::from(weekday.to_monday_zero_offset() - today.weekday().to_monday_zero_offset());
                today.checked_add((7 * weeks_on + days).days()).ok()
            }
            When::FromToday(span) => today.checked_add(span).ok(),
            When::Month => None,
        }
    }
}

fn nearest(dates: impl Iterator<Item = Date>, today: Date, prefer: Option<Prefer>) -> Option<Date> {
    let is_on_the_right_side = |date: &Date| match prefer {
        Some(Prefer::Past) => *date <= today,
        Some(Prefer::Future) => *date >= today,
        None => true,
    };
    dates.filter(is_on_the_right_side).min_by_key(|date| date.duration_since(today).abs())
}
