//! Turns what site generators add to Markdown into plain Markdown and HTML: MDX, callouts and template tags.

use std::{collections::HashSet, sync::LazyLock};

use regex::{Captures, Regex};

use super::{Format, comments::replace_outside_code, staff};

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
    LazyLock::new(|| pattern(r#"\b(?:title|label|summary|question|path|name)=(?:"([^"]*)"|'([^']*)')"#));
static CALLOUT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?m)^(?<indent>[ \t]*)(?::{3,}|!!!|\?\?\?\+?|=== "|> ?\[!)[ \t]*(?<kind>[\w-]*)(?<title>[^\n]*)$"#)
});
static TEMPLATE_TAG: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?s)\{%.*?%\}|\{\{[<%].*?[>%]\}\}|\{(?::| ?\.[a-z])[^}\n]*\}|\{\{-?\s*(?:site|page)\.[^}\n]*\}\}|(?m:^\[\[?_?(?i:toc)_?\]\]?[ \t]*$)",
    )
});
static HIGHLIGHT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^(?:\{%-?|\{\{<)\s*(?:end|/)?highlight\b[^\n]*\}[ \t]*$"));
static HIDING_STYLE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"style=\{\{[^}]*display:\s*["']none[^}]*\}\}"#));
static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"(?<escaped>\\\{{)|{BRACES}")));

pub(super) fn as_plain_markdown(source: &str, format: Format) -> String {
    let remove = |source: &str, pattern: &Regex| replace_outside_code(source, pattern, |_| String::new());
    let source = HIGHLIGHT.replace_all(source, "```");
    let source = without_nesting_indents(&with_placeholders_escaped(&HIDING_STYLE.replace_all(&source, "hidden")));
    let mut source = remove(&remove(&source, &IMPORT), &TEMPLATE_TAG);
    if format == Format::Mdx {
        source = remove(&source, &EXPORT);
    }
    let mut components = Components::default();
    source = replace_outside_code(&source, &COMPONENT, |found| components.as_element(found));
    if format == Format::Mdx {
        let only_if_escaped = |found: &Captures<'_>| found.name("escaped").map_or("", |it| it.as_str()).to_owned();
        source = replace_outside_code(&source, &EXPRESSION, only_if_escaped);
    }
    replace_outside_code(&source, &CALLOUT, as_label)
}

/// `<your name>` is text: it has no attribute and no closing tag, and is no element that can do without one.
fn with_placeholders_escaped(source: &str) -> String {
    static TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"<(?<end>/)?(?<name>[A-Za-z][\w-]*)(?<rest>[\w -]*)>"));
    const OFTEN_UNCLOSED: &str = "br hr wbr p li dt dd tr td th div span script style";
    let closed: HashSet<String> = TAG
        .captures_iter(source)
        .filter(|tag| tag.name("end").is_some())
        .map(|tag| tag["name"].to_lowercase())
        .collect();
    replace_outside_code(source, &TAG, |tag| {
        let name = tag["name"].to_lowercase();
        let is_markup =
            closed.contains(&name) || OFTEN_UNCLOSED.split(' ').any(|known| known == name) || staff::is_mark(&name);
        if is_markup { tag[0].to_owned() } else { tag[0].replace('<', "&lt;") }
    })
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

#[derive(Default)]
struct Components {
    /// For each that is open, the tag that closes its element.
    closing_tags: Vec<&'static str>,
    /// How many `<Step>`s there have been since `<Steps>`.
    steps: usize,
}

impl Components {
    /// `<SideBar title="T">` becomes an element of the class `side-bar`, so that the rules for HTML apply to it.
    fn as_element(&mut self, component: &Captures<'_>) -> String {
        if component.name("end").is_some() {
            return self.closing_tags.pop().unwrap_or_default().to_owned();
        }
        if component.name("empty").is_some() {
            return String::new();
        }
        let name = &component["name"];
        let class: String = (name.chars())
            .flat_map(|letter| letter.is_uppercase().then_some('-').into_iter().chain(letter.to_lowercase()))
            .skip(1)
            .collect();
        // A paragraph's end would close a span, and show the rest.
        if component.name("alone").is_none() && !staff::is_mark(name) {
            self.closing_tags.push("</span>");
            return format!("<span class=\"{class}\">");
        }
        self.closing_tags.push("\n\n</div>\n\n");
        let label = LABEL.captures(&component["attributes"]).and_then(|found| found.get(1).or(found.get(2)));
        let label = match (name, label.map_or("", |label| label.as_str())) {
            ("Steps", _) => {
                self.steps = 0;
                String::new()
            }
            ("Step", title) => {
                self.steps += 1;
                format!("###### Step {}: {title}", self.steps)
            }
            (_, "") => String::new(),
            (_, question) if question.ends_with('?') => format!("###### {question}"),
            (_, label) => format!("{label}:"),
        };
        format!("\n\n<div class=\"{class}\">\n\n{label}\n\n")
    }
}

/// `:::warning` becomes "Warning:", and the `:::` that ends it nothing.
fn as_label(callout: &Captures<'_>) -> String {
    let is_tab = callout[0].contains("=== \"");
    let own_title = if is_tab { [&callout["kind"], &callout["title"]].concat() } else { callout["title"].to_owned() };
    let own_title = own_title.trim_matches([' ', '"', '[', ']']);
    let mut letters = if own_title.is_empty() { &callout["kind"] } else { own_title }.chars();
    let label = letters.next().map(|first| format!("{}{}:", first.to_uppercase(), letters.as_str()));
    format!("\n{}{}\n", &callout["indent"], label.unwrap_or_default())
}
