//! A share that was counted on a sample, and how far off it may be.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

/// The standard errors on either side of a 95% interval.
const Z: f64 = 1.96;

/// A share of a sample, with its 95% interval (Wilson's).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Share {
    pub count: usize,
    pub of: usize,
    /// From 0 to 1.
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Share {
    /// `None` if there is nothing to take it of.
    pub fn new(count: usize, of: usize) -> Option<Share> {
        let value = count as f64 / of as f64;
        let [low, high] = Share::interval(value, of);
        (of > 0).then_some(Share { count, of, value, low, high })
    }

    /// The low and the high end, for this share of a sample of this size.
    pub fn interval(value: f64, size: usize) -> [f64; 2] {
        let size = size as f64;
        let centre = value + Z * Z / (2.0 * size);
        let reach = Z * (value * (1.0 - value) / size + Z * Z / (4.0 * size * size)).sqrt();
        [centre - reach, centre + reach].map(|end| (end / (1.0 + Z * Z / size)).clamp(0.0, 1.0))
    }

    /// The share of the outcomes that are `true`.
    pub fn among(outcomes: impl IntoIterator<Item = bool>) -> Option<Share> {
        let outcomes: Vec<bool> = outcomes.into_iter().collect();
        Share::new(outcomes.iter().filter(|outcome| **outcome).count(), outcomes.len())
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.1}% ({:.0} to {:.0}%)", 100.0 * self.value, 100.0 * self.low, 100.0 * self.high)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_wilson_s() {
        let written = |count, of| Share::new(count, of).map(|share| share.to_string());
        assert_eq!(written(81, 263).unwrap(), "30.8% (26 to 37%)");
        assert_eq!(written(0, 20).unwrap(), "0.0% (0 to 16%)");
        assert_eq!(written(20, 20).unwrap(), "100.0% (84 to 100%)");
        assert_eq!(written(0, 0), None);
    }
}
