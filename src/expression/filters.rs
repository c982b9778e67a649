//! Baton's own filters, for tables and for dates.

use jiff::{Timestamp, civil::DateTime, fmt::strtime, tz::Offset};
use minijinja::{Error, ErrorKind, Value, value::ValueKind};

fn entries(table: &Value) -> Result<Vec<(Value, Value)>, Error> {
    if table.kind() != ValueKind::Map {
        return Err(ErrorKind::InvalidOperation.into());
    }
    table.try_iter()?.map(|key| table.get_item(&key).map(|value| (key, value))).collect()
}

pub(super) fn values(table: Value) -> Result<Vec<Value>, Error> {
    Ok(entries(&table)?.into_iter().map(|(_, value)| value).collect())
}

/// "color: red, size: M".
pub(super) fn describe(table: Value) -> Result<String, Error> {
    let described = |(key, value): (Value, Value)| format!("{}: {value}", key.to_string().replace('_', " "));
    Ok(entries(&table)?.into_iter().map(described).collect::<Vec<_>>().join(", "))
}

/// From RFC 3339, a date, or seconds since 1970. In UTC.
fn moment(value: &Value) -> Result<DateTime, Error> {
    let in_utc = |timestamp: Timestamp| Offset::UTC.to_datetime(timestamp);
    let moment = match value.as_str() {
        Some(text) => text.parse().map(in_utc).or_else(|_| text.parse()).ok(),
        None => value.as_i64().and_then(|seconds| Timestamp::from_second(seconds).ok()).map(in_utc),
    };
    Ok(moment.ok_or(ErrorKind::InvalidOperation)?)
}

pub(super) fn date(value: Value, format: Option<&str>) -> Result<String, Error> {
    strtime::format(format.unwrap_or("%Y-%m-%d"), moment(&value)?).map_err(|_| ErrorKind::InvalidOperation.into())
}

/// Calendar days. Negative if `until` is the earlier.
pub(super) fn days_until(from: Value, until: Value) -> Result<i32, Error> {
    Ok((moment(&until)?.date() - moment(&from)?.date()).get_days())
}
