use std::{borrow::Cow, fmt, ops::Add, time::Duration};

use jiff::{civil::Date, tz::Offset};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Milliseconds since the Unix epoch; RFC 3339 in JSON.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub i64);

impl Time {
    pub fn of(sent_at: &SentAt) -> Option<Time> {
        sent_at.written.parse().ok().map(|time: jiff::Timestamp| Time(time.as_millisecond()))
    }

    /// How long after `earlier` this is; zero if it is not after.
    pub fn since(self, earlier: Time) -> Duration {
        Duration::from_millis(u64::try_from(self.0.saturating_sub(earlier.0)).unwrap_or(0))
    }

    /// The day, in UTC.
    pub fn date(self) -> Date {
        Offset::UTC.to_datetime(jiff::Timestamp::from_millisecond(self.0).unwrap_or_default()).date()
    }

    pub fn minus(self, span: Duration) -> Time {
        Time(self.0.saturating_sub(millis(span)))
    }
}

fn millis(span: Duration) -> i64 {
    i64::try_from(span.as_millis()).unwrap_or(i64::MAX)
}

impl Add<Duration> for Time {
    type Output = Time;

    fn add(self, span: Duration) -> Time {
        Time(self.0.saturating_add(millis(span)).min(jiff::Timestamp::MAX.as_millisecond()))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", jiff::Timestamp::from_millisecond(self.0).unwrap_or_default())
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        jiff::Timestamp::deserialize(deserializer).map(|time| Time(time.as_millisecond()))
    }
}

impl JsonSchema for Time {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Time".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "format": "date-time" })
    }
}

/// When a message was written, in RFC 3339. Its offset says which day it was for the writer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "Time", inline)]
pub struct SentAt {
    written: String,
    pub date: Date,
}

impl TryFrom<String> for SentAt {
    type Error = &'static str;

    fn try_from(written: String) -> Result<Self, Self::Error> {
        const LONGEST: usize = 40;
        let is_valid = written.len() <= LONGEST && written.parse::<jiff::Timestamp>().is_ok();
        let date = written.get(.."2026-01-31".len()).and_then(|day| day.parse().ok()).filter(|_| is_valid);
        Ok(SentAt { date: date.ok_or("this is not a time such as 2026-01-31T09:00:00-05:00")?, written })
    }
}

impl From<SentAt> for String {
    fn from(sent_at: SentAt) -> String {
        sent_at.written
    }
}
