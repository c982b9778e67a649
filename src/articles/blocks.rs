//! A page's content as headings, paragraphs, lists and code, in plain text.

use url::Url;

use super::{
    metadata::is_on_the_web,
    tree::{Node, heading_level},
};
use crate::{domain::one_line, html::is_block};

const OTHER_CONTAINERS: [&str; 11] =
    ["body", "main", "aside", "nav", "details", "dl", "figure", "figcaption", "td", "th", "label"];
const LONGEST_ICON_NAME: usize = 30;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Block {
    Heading {
        level: usize,
        text: String,
    },
    Paragraph(String),
    /// Each item begins with its number or its dash.
    List(Vec<String>),
    Code(String),
}

/// What is done to each piece of text outside code.
pub(super) type Escape = fn(&str) -> String;

pub(super) fn as_written(text: &str) -> String {
    text.to_owned()
}

/// Links are resolved against `base`.
pub(super) fn of(content: Node<'_>, base: Option<&Url>, escape: Escape) -> Vec<Block> {
    Writer { base, escape, blocks: Vec::new(), line: String::new() }.blocks_inside(content)
}

struct Writer<'a> {
    base: Option<&'a Url>,
    escape: Escape,
    blocks: Vec<Block>,
    /// The paragraph so far.
    line: String,
}

impl Writer<'_> {
    fn blocks_inside(&self, element: Node<'_>) -> Vec<Block> {
        let mut inner = Writer { blocks: Vec::new(), line: String::new(), ..*self };
        inner.write_children(element);
        inner.end_paragraph();
        inner.blocks
    }

    fn lines_inside(&self, element: Node<'_>) -> Vec<String> {
        let lines = self.blocks_inside(element).into_iter().flat_map(|block| match block {
            Block::Heading { text, .. } | Block::Paragraph(text) => vec![text],
            Block::Code(code) => vec![(self.escape)(&code)],
            Block::List(items) => items,
        });
        lines.collect()
    }

    fn write_children(&mut self, element: Node<'_>) {
        for child in element.children() {
            self.write(child);
        }
    }

    fn write(&mut self, node: Node<'_>) {
        match node.name() {
            "" => node.texts().for_each(|text| self.add_words(text)),
            "br" => self.line.push('\n'),
            "a" => self.write_link(node),
            "img" => self.write_icon(node),
            "pre" => self.add(Block::Code(node.texts().collect::<String>().trim_matches('\n').trim_end().to_owned())),
            "ul" | "ol" if !is_only_layout(node) => self.add(Block::List(self.items(node))),
            "table" if !is_only_layout(node) => self.add(Block::List(self.rows(node))),
            name if let Some(level) = heading_level(name) => self.write_heading(level, node),
            "button" if !node.attribute("aria-expanded").is_empty() => self.write_heading(6, node),
            name if is_block(name) || OTHER_CONTAINERS.contains(&name) => {
                self.end_paragraph();
                self.write_children(node);
                self.end_paragraph();
            }
            _ => self.write_children(node),
        }
    }

    fn add_words(&mut self, text: &str) {
        for letter in (self.escape)(text).chars() {
            if !letter.is_whitespace() {
                self.line.extend(Some(letter).filter(|letter| !letter.is_control() && *letter != '\u{200b}'));
            } else if !self.line.ends_with([' ', '\n']) {
                self.line.push(' ');
            }
        }
    }

    fn end_paragraph(&mut self) {
        let line = std::mem::take(&mut self.line);
        let lines: Vec<&str> = line.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        if !lines.is_empty() {
            self.blocks.push(Block::Paragraph(lines.join("\n")));
        }
    }

    fn add(&mut self, block: Block) {
        self.end_paragraph();
        let is_empty = match &block {
            Block::Heading { text, .. } | Block::Paragraph(text) | Block::Code(text) => text.is_empty(),
            Block::List(items) => items.is_empty(),
        };
        if !is_empty {
            self.blocks.push(block);
        }
    }

    fn write_heading(&mut self, level: usize, heading: Node<'_>) {
        let words: String = heading.texts().collect();
        // Generators end a heading with a link to itself.
        let words = words.trim_matches(|letter: char| letter.is_whitespace() || "¶§🔗\u{200b}".contains(letter));
        let words =
            words.strip_suffix('#').filter(|_| heading.descendants(|name| name == "a").count() > 0).unwrap_or(words);
        self.add(Block::Heading { level, text: (self.escape)(&one_line(words)) });
    }

    /// A reply is plain text, so the address follows the words.
    fn write_link(&mut self, link: Node<'_>) {
        self.write_children(link);
        let (address, words) = (link.attribute("href"), link.texts().collect::<String>());
        let url = Url::options().base_url(self.base).parse(&address).ok();
        let shown = match &url {
            Some(url) if url.scheme() == "mailto" => url.path(),
            Some(url) if is_on_the_web(url) && !address.starts_with('#') => url.as_str(),
            _ => return,
        };
        if !words.trim().is_empty() && !words.contains(shown.trim_end_matches('/')) {
            self.add_words(&format!(" ({shown})"));
        }
    }

    /// In "click ⚙ to open it", the picture is a word.
    fn write_icon(&mut self, image: Node<'_>) {
        let name = image.attribute("alt");
        if self.line.ends_with(' ')
            && !self.line.trim_end().ends_with(['.', ':'])
            && !self.line.trim().is_empty()
            && name.len() <= LONGEST_ICON_NAME
        {
            self.add_words(&name);
        }
    }

    fn items(&self, list: Node<'_>) -> Vec<String> {
        let mut number = list.attribute("start").parse::<u32>().map_or(1, u64::from);
        let mut items: Vec<String> = Vec::new();
        for child in
            list.children().filter(|child| child.text_length() > 0 || (child.name() == "li" && list.name() == "ol"))
        {
            let mut inner = Writer { blocks: Vec::new(), line: String::new(), ..*self };
            let lines = if child.name().is_empty() {
                inner.write(child);
                vec![inner.line.trim().to_owned()]
            } else if matches!(child.name(), "ul" | "ol") {
                self.items(child)
            } else {
                self.lines_inside(child)
            };
            let text = lines.join("\n").replace('\n', "\n   ");
            match items.last_mut() {
                // Editors put an inner list after its item, as well as inside it.
                Some(last) if child.name() != "li" => last.extend(["\n   ", &text]),
                _ if list.name() == "ol" => {
                    items.push(format!("{number}. {text}"));
                    number += 1;
                }
                _ => items.push(format!("- {text}")),
            }
        }
        items
    }

    /// A tick is often a picture.
    fn cell_text(&self, cell: Node<'_>) -> String {
        if cell.text_length() > 0 {
            return self.lines_inside(cell).join(" ");
        }
        cell.descendants(|name| name == "img").map(|image| (self.escape)(&image.attribute("alt"))).collect()
    }

    /// Each row as one item, whose cells are named by their columns.
    fn rows(&self, table: Node<'_>) -> Vec<String> {
        let cells = |row: Node<'_>| -> Vec<String> {
            row.descendants(|name| matches!(name, "td" | "th")).map(|cell| self.cell_text(cell)).collect()
        };
        let mut rows = table.descendants(|name| name == "tr").peekable();
        let header = rows.next_if(|row| row.children().all(|cell| cell.name() != "td")).map(cells).unwrap_or_default();
        let items = rows.map(cells).filter_map(|row| {
            let filled = row.iter().rposition(|cell| !cell.is_empty())?;
            let named = row[..=filled].iter().enumerate().filter_map(|(column, cell)| match header.get(column) {
                // Without names, only its place says which column a cell is in.
                None if cell.is_empty() => Some("–".to_owned()),
                _ if cell.is_empty() => None,
                Some(name) if !name.is_empty() => Some(format!("{name}: {cell}")),
                _ => Some(cell.clone()),
            });
            named.reduce(|row, cell| format!("{row}; {cell}")).map(|row| format!("- {row}"))
        });
        items.collect()
    }
}

/// Whether a list or a table only arranges sections of the page. Steps can have headings and tables of their own.
fn is_only_layout(element: Node<'_>) -> bool {
    let mut headings = element.descendants(|name| heading_level(name).is_some());
    match element.name() {
        "ol" => headings.any(|heading| heading.texts().any(|text| text.trim_end().ends_with('?'))),
        "table" => headings.next().is_some() || element.descendants(|name| matches!(name, "table" | "pre")).count() > 0,
        _ => headings.next().is_some(),
    }
}
