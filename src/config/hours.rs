//! When a queue of people is open.

use jiff::{
    SignedDuration, Timestamp, ToSpan, ZonedDateTime,
    civil::{self, Date, Weekday},
    tz::TimeZone,
};
use serde::Deserialize;

use crate::domain::Time;

const DAY_NAMES: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const DAYS_SEARCHED: usize = 400;
/// A longer night shift is more likely a slip, such as `09:00-05:00` for nine to five.
const LONGEST_NIGHT_HOURS: i64 = 16;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hours {
    time_zone: Zone,
    open: Vec<Shift>,
    #[serde(default)]
    holidays: Vec<Holiday>,
}

impl Hours {
    pub(super) fn is_never_open(&self) -> bool {
        self.open.is_empty()
    }

    /// `None` while it is open, and if it does not open within about a year.
    pub(super) fn next_opening(&self, now: Time) -> Option<ZonedDateTime> {
        let now = Timestamp::from_millisecond(now.0).ok()?.to_zoned_datetime(self.time_zone.0.clone());
        // Yesterday's night shift may still be on.
        let days = now.date().yesterday().ok()?.series(1.day()).take(DAYS_SEARCHED);
        let mut working_days = days.filter(|day| !self.holidays.iter().any(|holiday| holiday.is_on(*day)));
        let start = working_days.find_map(|day| {
            let shifts = self.open.iter().filter_map(|shift| shift.on(day, &self.time_zone.0));
            shifts.filter(|(_, end)| *end > now).map(|(start, _)| start).min()
        })?;
        (start > now).then_some(start)
    }
}

/// Such as "Monday 2027-01-04, 09:00 CET". `weekdays` has their names from Monday on, with commas between them.
pub(super) fn in_words(time: &ZonedDateTime, weekdays: &str) -> String {
    let weekday = weekdays.split(',').nth(time.weekday().to_monday_zero_offset() as usize).unwrap_or_default();
    let zone = time.strftime("%Z").to_string();
    let prefix = if zone.starts_with(['+', '-']) { "UTC" } else { "" };
    format!("{} {} {prefix}{zone}", weekday.trim(), time.strftime("%Y-%m-%d, %H:%M"))
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct Zone(TimeZone);

impl TryFrom<String> for Zone {
    type Error = String;

    fn try_from(name: String) -> Result<Zone, String> {
        TimeZone::get(&name).map(Zone).map_err(|_| format!("`{name}` is not a time zone such as \"Europe/Berlin\""))
    }
}

/// Written as `"mon-fri 09:00-17:00"`. One that ends before it starts runs into the next day.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct Shift {
    days: Vec<Weekday>,
    start: civil::Time,
    length: SignedDuration,
}

impl Shift {
    /// Its start and its end, if it starts on this day.
    fn on(&self, day: Date, zone: &TimeZone) -> Option<(ZonedDateTime, ZonedDateTime)> {
        let start = self.days.contains(&day.weekday()).then(|| day.to_datetime(self.start))?;
        let end = start.checked_add(self.length).ok()?;
        Some((start.to_zoned_datetime(zone.clone()).ok()?, end.to_zoned_datetime(zone.clone()).ok()?))
    }

    fn parse(text: &str) -> Option<Shift> {
        let text = text.to_lowercase().replace('–', "-");
        let (days, times) = text.split_at(text.find(|c: char| c.is_ascii_digit())?);
        let (start, end) = times.split_once('-')?;
        let (start, end) = (time_of_day(start)?, time_of_day(end)?);
        let length = start.duration_until(end);
        let length = if length.is_positive() { length } else { length + SignedDuration::from_hours(24) };
        let ranges: Option<Vec<_>> = days.split(',').map(range_of_days).collect();
        Some(Shift { days: ranges?.concat(), start, length })
    }
}

impl TryFrom<String> for Shift {
    type Error = String;

    fn try_from(text: String) -> Result<Shift, String> {
        let shift = Shift::parse(&text);
        let shift = shift.ok_or_else(|| format!("`{text}` is not days and hours such as \"mon-fri 09:00-17:00\""))?;
        let is_overnight = shift.length > civil::Time::MAX.duration_since(shift.start) + SignedDuration::from_secs(1);
        if is_overnight && shift.length > SignedDuration::from_hours(LONGEST_NIGHT_HOURS) {
            return Err(format!(
                "`{text}` would run overnight for more than {LONGEST_NIGHT_HOURS} hours; use a 24-hour clock"
            ));
        }
        Ok(shift)
    }
}

fn time_of_day(text: &str) -> Option<civil::Time> {
    match text.trim() {
        "24:00" => Some(civil::Time::midnight()),
        time => civil::Time::strptime("%H:%M", time).ok(),
    }
}

/// `"sat"`, `"mon-fri"` or `"sunday-thursday"`.
fn range_of_days(text: &str) -> Option<Vec<Weekday>> {
    let day = |name: &str| {
        let name = name.trim();
        let index = DAY_NAMES.iter().position(|whole| name.len() >= 3 && whole.starts_with(name))?;
        Weekday::from_monday_zero_offset(index as i8).ok()
    };
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let (first, last) = (day(first)?, day(last)?);
    Some(first.cycle_forward().take(first.until(last) as usize + 1).collect())
}

/// One date, or with no year, that day in every year.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
struct Holiday {
    date: Date,
    every_year: bool,
}

impl Holiday {
    fn is_on(&self, day: Date) -> bool {
        day == self.date || (self.every_year && (day.month(), day.day()) == (self.date.month(), self.date.day()))
    }
}

impl TryFrom<toml::Value> for Holiday {
    type Error = String;

    fn try_from(written: toml::Value) -> Result<Holiday, String> {
        const A_LEAP_YEAR: i16 = 2000;
        let text = written.as_str().map_or_else(|| written.to_string(), str::to_owned);
        let every_year = text.len() == "12-25".len();
        let date = if every_year { format!("{A_LEAP_YEAR}-{text}").parse() } else { text.parse() };
        let date =
            date.map_err(|_| format!("`{text}` is not a date such as \"2027-03-26\", or \"12-25\" for every year"))?;
        Ok(Holiday { date, every_year })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn opens(hours: &str, now: &str) -> Option<String> {
        let hours: Hours = toml::from_str(hours).unwrap();
        let opening = hours.next_opening(Time(now.parse::<Timestamp>().unwrap().as_millisecond()));
        opening.map(|time| in_words(&time, "Mon, Tue, Wed, Thu, Fri, Sat, Sun"))
    }

    #[test]
    fn the_next_opening_skips_nights_breaks_weekends_and_holidays() {
        let berlin = "time_zone = 'Europe/Berlin'\nopen = ['Mon-Fri 13:00 – 17:00', 'mon-fri 9:00-12:00']\n\
                      holidays = ['01-01', 2027-03-26, '2027-03-29']";
        for (now, expected) in [
            ("2026-12-30T08:00:00Z", None),
            ("2026-12-30T07:59:59Z", Some("Wed 2026-12-30, 09:00 CET")),
            ("2026-12-30T11:00:00Z", Some("Wed 2026-12-30, 13:00 CET")),
            ("2026-12-31T16:00:00Z", Some("Mon 2027-01-04, 09:00 CET")),
            ("2027-03-25T16:00:00Z", Some("Tue 2027-03-30, 09:00 CEST")),
            ("2027-03-30T07:00:00Z", None),
        ] {
            assert_eq!(opens(berlin, now).as_deref(), expected, "{now}");
        }
    }

    #[test]
    fn a_shift_can_run_overnight_and_a_week_can_begin_on_sunday() {
        let dubai = "time_zone = 'Asia/Dubai'\nopen = ['sunday-thursday 22:00-06:00']";
        assert_eq!(opens(dubai, "2027-01-01T05:00:00+04"), None);
        assert_eq!(opens(dubai, "2027-01-01T06:00:00+04").unwrap(), "Sun 2027-01-03, 22:00 UTC+04");
        let always = "time_zone = 'UTC'\nopen = ['mon-wed, thu, fri-sun 00:00-24:00']";
        assert_eq!(opens(always, "2027-01-01T00:00:00Z"), None);
    }

    #[test]
    fn what_cannot_be_read_is_named() {
        for (hours, named) in [
            ("time_zone = 'Berlin'\nopen = []", "`Berlin`"),
            ("time_zone = 'UTC'\nopen = ['mon-fri 9-5']", "`mon-fri 9-5`"),
            ("time_zone = 'UTC'\nopen = ['mon 9:00-5:00']", "24-hour clock"),
            ("time_zone = 'UTC'\nopen = ['09:00-17:00']", "`09:00-17:00`"),
            ("time_zone = 'UTC'\nopen = []\nholidays = ['25-12']", "`25-12`"),
        ] {
            let error = toml::from_str::<Hours>(hours).unwrap_err().to_string();
            assert!(error.contains(named), "{error}");
        }
    }
}
