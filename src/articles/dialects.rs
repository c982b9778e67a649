//! Turns what site generators add to Markdown into plain Markdown and HTML: MDX, callouts and template tags.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{Format, comments::replace_outside_code};

/// Braces with up to three levels inside one another.
const BRACES: &str = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}";

fn pattern(expression: &str) -> Regex {
    Regex::new(expression).expect("a valid pattern")
}

static IMPORT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?m)^import\s+(?:(?:[\w*, ]|\{[^}]*\})+\s+from\s+)?["'][^"'\n]+["'];?[ \t]*$"#));
static EXPORT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r"(?m)^export\s+(?:const|let|var|default|function|\{{)(?:{BRACES}|[^\n]|\n[^\n])*"))
});
static COMPONENT: LazyLock<Regex> = LazyLock::new(|| {
    let attributes = format!(r#"(?:\s(?:"[^"]*"|'[^']*'|{BRACES}|[^>"'{{])*?)?"#);
    pattern(&format!(
        r"(?m)(?<alone>^[ \t]*)?<(?<end>/)?(?<name>[A-Z][a-z][\w.]*|TOC\w*|FAQ\w*)(?<attributes>{attributes})(?<empty>/)?>"
    ))
});
static LABEL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\b(?:title|label|summary|question)=(?:"([^"]*)"|'([^']*)')"#));
static CALLOUT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?m)^[ \t]*(?::{3,}|!!!|\?\?\?\+?|=== "|> ?\[!)[ \t]*(?<kind>[\w-]*)(?<title>[^\n]*)$"#)
});
static TEMPLATE_TAG: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?s)\{%.*?%\}|\{\{[<%].*?[>%]\}\}|\{:[^}\n]*\}|(?m:^\[\[?_?(?i:toc)_?\]\]?[ \t]*$)"));
static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"(?<escaped>\\\{{)|{BRACES}")));

pub(super) fn as_plain_markdown(source: &str, format: Format) -> String {
    let remove = |source: &str, pattern: &Regex| replace_outside_code(source, pattern, |_| String::new());
    let mut source = remove(&remove(&without_nesting_indents(source), &IMPORT), &TEMPLATE_TAG);
    if format == Format::Mdx {
        source = remove(&source, &EXPORT);
    }
    let mut open_tags = Vec::new();
    source = replace_outside_code(&source, &COMPONENT, |found| as_element(found, &mut open_tags));
    if format == Format::Mdx {
        let only_if_escaped = |found: &Captures<'_>| found.name("escaped").map_or("", |it| it.as_str()).to_owned();
        source = replace_outside_code(&source, &EXPRESSION, only_if_escaped);
    }
    replace_outside_code(&source, &CALLOUT, as_label)
}

/// Authors indent what is inside a component or a callout, and Markdown would take that for code.
fn without_nesting_indents(source: &str) -> String {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^(?:<[A-Za-z]|!!! |\?\?\?|=== ")"#));
    let (mut result, mut nesting, mut has_just_opened, mut is_code) = (String::new(), 0, false, false);
    for line in source.lines() {
        let text = line.trim_start_matches([' ', '\t']);
        let indent = line.len() - text.len();
        if !text.is_empty() && !is_code {
            nesting = if has_just_opened { indent } else { nesting.min(indent) };
            has_just_opened = indent == nesting && OPENING.is_match(text);
        }
        is_code ^= text.starts_with("```");
        result.extend([&line[nesting.min(indent)..], "\n"]);
    }
    result
}

/// `<StaffOnly title="T">` becomes an element of the class `staff-only`, so that the rules for HTML apply to it.
fn as_element(component: &Captures<'_>, open_tags: &mut Vec<&'static str>) -> String {
    if component.name("end").is_some() {
        return if open_tags.pop() == Some("span") { "</span>" } else { "\n\n</div>\n\n" }.to_owned();
    }
    if component.name("empty").is_some() {
        return String::new();
    }
    let class: String = (component["name"].chars())
        .flat_map(|letter| letter.is_uppercase().then_some('-').into_iter().chain(letter.to_lowercase()))
        .skip(1)
        .collect();
    if component.name("alone").is_none() {
        open_tags.push("span");
        return format!("<span class=\"{class}\">");
    }
    open_tags.push("div");
    let label = LABEL.captures(&component["attributes"]).and_then(|found| found.get(1).or(found.get(2)));
    let label = match label.map(|label| label.as_str()) {
        Some(question) if question.ends_with('?') => format!("###### {question}\n\n"),
        Some(label) => format!("{label}:\n\n"),
        None => String::new(),
    };
    format!("\n\n<div class=\"{class}\">\n\n{label}")
}

/// `:::warning` becomes "Warning:", and the `:::` that ends it nothing.
fn as_label(callout: &Captures<'_>) -> String {
    let is_tab = callout[0].contains("=== \"");
    let own_title = if is_tab { [&callout["kind"], &callout["title"]].concat() } else { callout["title"].to_owned() };
    let own_title = own_title.trim_matches([' ', '"', '[', ']']);
    let mut letters = if own_title.is_empty() { &callout["kind"] } else { own_title }.chars();
    let label = letters.next().map(|first| format!("{}{}:", first.to_uppercase(), letters.as_str()));
    format!("\n{}\n", label.unwrap_or_default())
}
