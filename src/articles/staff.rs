//! The parts of a public page that are marked as for staff alone.

use std::sync::LazyLock;

use html5gum::StartTag;
use regex::Regex;

use crate::html::attribute;

const MARK: &str = r"(?i:internal(?:[-_ ]?(?:only|note))?|(?:staff|agents?)[-_ ]?(?:only|note))";

fn pattern(expression: &str) -> Regex {
    Regex::new(&expression.replace("MARK", MARK)).expect("a valid pattern")
}

/// Whether a name of an element, a class or a component is such a mark.
pub(super) fn is_mark(name: &str) -> bool {
    static WHOLE_NAME: LazyLock<Regex> = LazyLock::new(|| pattern("^MARK$"));
    WHOLE_NAME.is_match(name)
}

pub(super) fn is_marked(name: &str, tag: &StartTag<()>) -> bool {
    let classes = [attribute(tag, "class"), attribute(tag, "classname")].join(" ");
    // Sphinx gives its links to other pages the class `internal`.
    is_mark(name)
        || (name != "a" && classes.split_whitespace().any(is_mark))
        || matches!(&*attribute(tag, "data-audience"), "staff" | "internal" | "agent" | "agents")
}

/// Without what stands between a pair of comments or template tags, or in a callout, that has the mark.
pub(super) fn without_marked_stretches(source: &str) -> String {
    static STRETCH: LazyLock<Regex> = LazyLock::new(|| {
        let kinds = [
            r"<!--\s*(?:(?i:begin|start)\W+)?MARK(?:\W+(?i:begin|start))?\s*-->.*?<!--\s*(?:(?:/|(?i:end)\W+)MARK|MARK\W+(?i:end))\s*-->",
            r"\{\{[<%]\s*MARK\b.*?(?:\{\{[<%]\s*/MARK\s*[>%]\}\}|\z)",
            r"\{%-?\s*if\s+[\w.]*MARK\s*-?%\}.*?(?:\{%-?\s*(?:else|endif)\s*-?%\}|\z)",
            r"(?m:^)[ \t]*:{3,}[ \t]*MARK\b.*?(?:\n[ \t]*:{3,}[ \t]*(?m:$)|\z)",
            r"(?m:^)(?:!!!|\?\?\?\+?) MARK\b[^\n]*(?:\n(?:[ \t][^\n]*)?(?m:$))*",
            r"(?m:^)(?:[^\n]+\n)+\{:\s*\.MARK\s*\}",
        ];
        pattern(&format!("(?s){}", kinds.join("|")))
    });
    static ANY_MARK: LazyLock<Regex> = LazyLock::new(|| pattern("MARK"));
    if ANY_MARK.is_match(source) { STRETCH.replace_all(source, "").into_owned() } else { source.to_owned() }
}

/// Whether Markdown has an element that a browser would not show, or that is for staff.
pub(super) fn has_withheld_element(source: &str) -> bool {
    static ELEMENT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"<(?:MARK\b|script\b|style\b|del>|[A-Za-z]+\s[^<>]*(?:MARK|\bhidden\b|display:\s*none|data-audience))")
    });
    ELEMENT.is_match(source)
}
