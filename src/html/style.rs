//! What an element's own `style` does to the visibility of its text.

use std::{collections::HashMap, sync::LazyLock};

use regex::Regex;

static COMMENT_OR_SPACE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)/\*.*?(?:\*/|$)|\s+").expect("a valid pattern"));

#[derive(Clone, Copy)]
pub struct Style {
    /// It hides the element and all that is inside it.
    pub hides: bool,
    /// `None` if it sets no size. Layouts often set zero on a wrapper, and a readable size on what is inside.
    pub font_is_zero: Option<bool>,
}

impl Style {
    pub(super) fn of(written: &str) -> Style {
        let written = COMMENT_OR_SPACE.replace_all(written, "").to_ascii_lowercase();
        let declarations = written.split(';').map(|declaration| declaration.trim_end_matches("!important"));
        let values: HashMap<_, _> = declarations.filter_map(|declaration| declaration.split_once(':')).collect();
        let is = |property: &str, wanted: &str| values.get(property) == Some(&wanted);
        let is_zero = |property: &str| values.get(property).map(|value| is_zero(value));
        let is_flat = ["height", "max-height", "width", "max-width"].map(is_zero).contains(&Some(true));
        Style {
            hides: is("display", "none")
                || is("visibility", "hidden")
                || is("visibility", "collapse")
                || is_zero("opacity") == Some(true)
                || (is_flat && is("overflow", "hidden")),
            font_is_zero: is_zero("font-size"),
        }
    }
}

/// In any unit.
fn is_zero(value: &str) -> bool {
    value.trim_end_matches(|c: char| c.is_ascii_alphabetic() || c == '%').parse() == Ok(0.0_f32)
}
