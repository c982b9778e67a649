//! Takes the authors' comments out of Markdown.

use std::{ops::Range, sync::LazyLock};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use regex::{Captures, Regex};

/// Those of HTML, MDX, Liquid, Hugo, Jinja and kramdown, and the link that goes nowhere. One that is never closed runs to the end.
static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
    let kinds = [
        r"<!--.*?(?:-->|\z)",
        r"\{\{-?\s*/\*.*?(?:\*/\s*-?\}\}|\z)",
        r"\{\s*/\*.*?(?:\*/\s*\}|\z)",
        r"\{%-?\s*comment\s*-?%\}.*?(?:\{%-?\s*endcomment\s*-?%\}|\z)",
        r"\{#[^}]*?#\}",
        r"\{::comment\}.*?(?:\{:/(?:comment)?\}|\z)",
        r"(?m:^)\[(?://|comment)\]:[^\n(]*\([^()]*\)(?m:$)",
        r"(?m:^)\[(?://|comment)\]:[^\n]*",
    ];
    Regex::new(&format!("(?s){}", kinds.join("|"))).expect("a valid pattern")
});

/// A comment that is shown as code stays.
pub(super) fn without_comments(source: &str) -> String {
    let mut rest = source.to_owned();
    // A comment can hold half of a code fence, so what is code is looked at again once the first are gone.
    for _ in 0..2 {
        rest = replace_outside_code(&rest, &COMMENT, |_| String::new());
    }
    rest
}

/// Replaces each match that does not begin in fenced code or between backticks.
pub(super) fn replace_outside_code(
    source: &str,
    pattern: &Regex,
    mut replacement: impl FnMut(&Captures<'_>) -> String,
) -> String {
    if !pattern.is_match(source) {
        return source.to_owned();
    }
    let code = code_spans(source);
    let (mut result, mut copied, mut searched) = (String::new(), 0, 0);
    while let Some(found) = pattern.captures_at(source, searched) {
        let span = found.get_match().range();
        let next_code = code.get(code.partition_point(|code| code.end <= span.start));
        // Code that began inside the last match was none.
        if let Some(code) = next_code.filter(|code| code.contains(&span.start) && code.start >= copied) {
            searched = code.end;
            continue;
        }
        result.push_str(&source[copied..span.start]);
        result.push_str(&replacement(&found));
        (copied, searched) = (span.end, span.end);
    }
    result + &source[copied..]
}

fn code_spans(source: &str) -> Vec<Range<usize>> {
    let is_code =
        |event: &Event<'_>| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))));
    Parser::new(source).into_offset_iter().filter(|(event, _)| is_code(event)).map(|(_, span)| span).collect()
}
