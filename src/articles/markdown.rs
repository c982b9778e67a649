//! Markdown and MDX. They are rendered as HTML first, since they may hold any.

use pulldown_cmark::{Options, Parser, html};
use url::Url;

use super::{
    Format,
    blocks::{self, Block},
    dialects, navigation,
    tree::Document,
};

/// ```markdown
/// # Reset your password
///
/// > I can't remember my password
/// > How do I get a new one?
///
/// The answer, as the customer will read it.
/// ```
pub(super) struct Quoting {
    pub title: Option<String>,
    pub questions: Vec<String>,
    pub answer: String,
}

/// `None` unless quoted lines follow the title.
pub(super) fn with_quoted_questions(source: &str) -> Option<Quoting> {
    let mut lines = source.lines().skip_while(|line| line.trim().is_empty()).peekable();
    let title = lines.next_if(|line| line.starts_with('#')).map(|line| line.trim_matches(['#', ' ']).to_owned());
    let mut questions = Vec::new();
    while let Some(line) = lines.next_if(|line| line.trim().is_empty() || line.starts_with('>')) {
        questions.extend(Some(line.trim_start_matches('>').trim().to_owned()).filter(|text| !text.is_empty()));
    }
    let answer = lines.collect::<Vec<_>>().join("\n").trim().to_owned();
    // "> **Note:** …" and "> [!WARNING]" open a callout.
    let is_a_callout = questions.first()?.starts_with(['*', '['])
        || ["Note:", "Tip:", "Warning:", "Important:"].iter().any(|label| questions[0].starts_with(label));
    (!is_a_callout).then_some(Quoting { title, questions, answer })
}

/// `link` is the page's own, against which its links are resolved.
pub(super) fn blocks(source: &str, format: Format, link: Option<&str>) -> Vec<Block> {
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_HEADING_ATTRIBUTES
        | Options::ENABLE_TASKLISTS
        | Options::ENABLE_STRIKETHROUGH;
    // Text that was pasted from a page can have no-break spaces after its `#` and `1.`.
    let source = &source.replace('\u{a0}', " ");
    let mut rendered = String::new();
    html::push_html(&mut rendered, Parser::new_ext(&dialects::as_plain_markdown(source, format), options));
    let base = link.and_then(|link| Url::parse(link).ok());
    let content = navigation::without_boilerplate(Document::parse(&rendered).root());
    blocks::of(content.root(), base.as_ref(), blocks::as_written)
}

/// Text that Markdown shows as it is.
pub(super) fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            // A backslash would not keep these from opening a comment, a tag or an entity.
            '<' => escaped.push_str("&lt;"),
            '{' => escaped.push_str("&#123;"),
            '\\' | '*' | '_' | '`' | '[' | ']' | '#' | '|' | '~' | '&' | '>' => escaped.extend(['\\', letter]),
            _ => escaped.push(letter),
        }
    }
    escaped
}

/// The blocks' text must have been escaped.
pub(super) fn write(blocks: &[Block]) -> String {
    let with_breaks = |text: &str| text.replace('\n', "  \n");
    let written = blocks.iter().map(|block| match block {
        Block::Heading { level, text } => format!("{} {text}", "#".repeat(*level)),
        Block::Paragraph(text) => with_breaks(text),
        Block::List(items) => items.iter().map(|item| with_breaks(item)).collect::<Vec<_>>().join("\n"),
        Block::Code(code) => {
            let longest_run = code.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
            let fence = "`".repeat(longest_run.max(2) + 1);
            format!("{fence}\n{code}\n{fence}")
        }
    });
    written.collect::<Vec<_>>().join("\n\n")
}
