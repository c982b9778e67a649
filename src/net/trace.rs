//! W3C Trace Context: which trace a piece of work belongs to, and the `traceparent` that tells a tool so.

use std::{fmt, time::Instant};

use tracing::{Instrument, Span};

const SAMPLED: u8 = 1;

tokio::task_local! {
    static CURRENT: Trace;
}

/// One span's place in a trace.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trace {
    trace_id: u128,
    span_id: u64,
    parent_id: Option<u64>,
    flags: u8,
}

/// `span_in_trace!(trace, "name", field = value)` is a span with the ids of `trace` among its fields.
macro_rules! span_in_trace {
    ($trace:expr, $name:literal, $($fields:tt)*) => {
        tracing::info_span!(
            $name,
            $($fields)*,
            trace_id = $trace.trace_id(),
            span_id = $trace.span_id(),
            parent_id = $trace.parent_id()
        )
    };
}
pub(crate) use span_in_trace;

impl Trace {
    /// `None` for a header that is not valid, which the standard says to ignore.
    pub fn from_traceparent(header: &str) -> Option<Trace> {
        let mut parts = header.split('-');
        let mut hex = |digits: usize| {
            let is_digit = |byte: u8| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
            let part = parts.next().filter(|part| part.len() == digits && part.bytes().all(is_digit))?;
            u128::from_str_radix(part, 16).ok()
        };
        let (version, trace_id, span_id, flags) = (hex(2)?, hex(32)?, hex(16)? as u64, hex(2)? as u8);
        // Only a later version may have more parts.
        let is_valid = version != 0xff && (version > 0 || parts.next().is_none()) && trace_id != 0 && span_id != 0;
        is_valid.then_some(Trace { trace_id, span_id, parent_id: None, flags: flags & SAMPLED })
    }

    pub fn current() -> Option<Trace> {
        CURRENT.try_get().ok()
    }

    /// A new span. With no parent, it starts a trace.
    pub fn under(parent: Option<Trace>) -> Trace {
        let span_id = rand::random_range(1..=u64::MAX);
        match parent {
            Some(parent) => Trace { span_id, parent_id: Some(parent.span_id), ..parent },
            None => Trace { trace_id: rand::random_range(1..=u128::MAX), span_id, parent_id: None, flags: SAMPLED },
        }
    }

    /// Makes this the current one for `work`.
    pub fn around<F: Future>(self, work: F) -> impl Future<Output = F::Output> {
        CURRENT.scope(self, work)
    }

    /// Does `work` in the span, and logs how long it took, also if it is dropped. `work` is pinned first, so that this
    /// future does not hold a second copy of it.
    pub async fn run<F: Future + Unpin>(self, span: Span, work: F) -> F::Output {
        let _logs_the_end = Timed { span: span.clone(), began: Instant::now() };
        self.around(work).instrument(span).await
    }

    pub fn trace_id(&self) -> String {
        format!("{:032x}", self.trace_id)
    }

    pub fn span_id(&self) -> String {
        format!("{:016x}", self.span_id)
    }

    pub fn parent_id(&self) -> Option<String> {
        self.parent_id.map(|id| format!("{id:016x}"))
    }
}

struct Timed {
    span: Span,
    began: Instant,
}

impl Drop for Timed {
    fn drop(&mut self) {
        self.span.in_scope(|| tracing::debug!(milliseconds = self.began.elapsed().as_secs_f64() * 1e3, "ended"));
    }
}

/// As the header `traceparent`.
impl fmt::Display for Trace {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "00-{:032x}-{:016x}-{:02x}", self.trace_id, self.span_id, self.flags)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TRACE_ID: &str = "0123456789abcdef0123456789abcdef";

    #[test]
    fn a_child_keeps_its_parents_trace_and_its_choice_of_sampling() {
        for flags in ["00", "01"] {
            let child = Trace::under(Trace::from_traceparent(&format!("00-{TRACE_ID}-00000000000000ab-{flags}")));
            assert_eq!(child.to_string(), format!("00-{TRACE_ID}-{}-{flags}", child.span_id()));
            assert_eq!(child.parent_id().unwrap(), "00000000000000ab");
            assert_ne!(child.span_id(), "00000000000000ab");
        }
    }

    #[test]
    fn a_later_version_is_read_as_far_as_it_is_known() {
        let trace = Trace::from_traceparent(&format!("02-{TRACE_ID}-00000000000000ab-09-more")).unwrap();
        assert_eq!(trace.to_string(), format!("00-{TRACE_ID}-00000000000000ab-01"));
    }

    #[test]
    fn a_header_that_is_not_valid_is_ignored() {
        let headers = [
            String::new(),
            format!("ff-{TRACE_ID}-00000000000000ab-01"),
            format!("00-{TRACE_ID}-00000000000000ab-01-more"),
            format!("00-{TRACE_ID}-0000000000000000-01"),
            format!("00-{}-00000000000000ab-01", "0".repeat(32)),
            format!("00-{}-00000000000000ab-01", TRACE_ID.to_uppercase()),
            format!("00-{TRACE_ID}-+0000000000000ab-01"),
            format!("00-{TRACE_ID}-ab-01"),
        ];
        for header in headers {
            assert_eq!(Trace::from_traceparent(&header), None, "{header}");
        }
    }
}
