//! The visible part of an HTML document, as a tree.

use html5gum::{StartTag, Token};

use crate::html::{OpenElements, Style, attribute, tokens};

/// An element of one of these classes is for staff alone.
const STAFF_MARKS: [&str; 7] =
    ["internal", "internal-only", "internal-note", "staff-only", "staff-note", "agent-only", "agents-only"];
const NOT_PROSE: [&str; 7] = ["svg", "noscript", "select", "textarea", "dialog", "video", "audio"];

pub(super) struct Document {
    /// In the order of the source. The first stands for the whole document.
    nodes: Vec<Stored>,
    /// What its `<title>` says.
    pub title: String,
}

#[derive(Clone)]
struct Stored {
    depth: usize,
    content: Content,
}

#[derive(Clone)]
enum Content {
    Element { name: String, tag: StartTag<()> },
    Text(String),
}

/// An element or a text, and after it all that is inside it.
#[derive(Clone, Copy)]
pub(super) struct Node<'a>(&'a [Stored]);

impl Document {
    pub fn parse(html: &str) -> Document {
        let whole = Content::Element { name: "body".to_owned(), tag: StartTag::default() };
        let mut document = Document { nodes: vec![Stored { depth: 0, content: whole }], title: String::new() };
        let (mut elements, mut is_in_title) = (OpenElements::default(), false);
        for token in tokens(html) {
            match token {
                Token::String(text) if is_in_title => document.title.push_str(&String::from_utf8_lossy(&text)),
                Token::String(text) if elements.show_text() => {
                    let content = Content::Text(String::from_utf8_lossy(&text).into_owned());
                    document.nodes.push(Stored { depth: elements.depth() + 1, content });
                }
                Token::StartTag(tag) => {
                    let name = String::from_utf8_lossy(&tag.name).into_owned();
                    is_in_title = name == "title" && !elements.hide();
                    let mut style = Style::of_element(&name, &tag);
                    style.hides |= is_withheld(&name, &tag);
                    let depth = elements.open(&name, style, tag.self_closing) + 1;
                    if !style.hides && !elements.hide() {
                        document.nodes.push(Stored { depth, content: Content::Element { name, tag } });
                    }
                }
                Token::EndTag(tag) => {
                    is_in_title = false;
                    elements.close(&String::from_utf8_lossy(&tag.name));
                }
                _ => {}
            }
        }
        document
    }

    pub fn root(&self) -> Node<'_> {
        Node(&self.nodes)
    }
}

fn is_withheld(name: &str, tag: &StartTag<()>) -> bool {
    // Sphinx gives its links to other pages the class `internal`.
    let is_marked = |marks: String| name != "a" && marks.split_whitespace().any(|mark| STAFF_MARKS.contains(&mark));
    let is_for_staff = is_marked(attribute(tag, "class"))
        || matches!(&*attribute(tag, "data-audience"), "staff" | "internal" | "agent" | "agents");
    is_for_staff || (NOT_PROSE.contains(&name) && !tag.self_closing)
}

impl<'a> Node<'a> {
    fn at(nodes: &'a [Stored]) -> Option<Node<'a>> {
        let (first, rest) = nodes.split_first()?;
        let inside = rest.iter().take_while(|node| node.depth > first.depth).count();
        Some(Node(&nodes[..=inside]))
    }

    /// Empty for a text.
    pub fn name(self) -> &'a str {
        self.0[0].name()
    }

    /// Empty if it has none.
    pub fn attribute(self, name: &str) -> String {
        match &self.0[0].content {
            Content::Element { tag, .. } => attribute(tag, name),
            Content::Text(_) => String::new(),
        }
    }

    pub fn children(self) -> impl Iterator<Item = Node<'a>> {
        let mut rest = &self.0[1..];
        std::iter::from_fn(move || {
            let child = Node::at(rest)?;
            rest = &rest[child.0.len()..];
            Some(child)
        })
    }

    /// The elements inside it, at any depth, whose name is wanted.
    pub fn descendants(self, is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = Node<'a>> {
        let places =
            (1..self.0.len()).filter(move |at| !self.0[*at].name().is_empty() && is_wanted(self.0[*at].name()));
        places.filter_map(move |at| Node::at(&self.0[at..]))
    }

    pub fn texts(self) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter_map(|node| match &node.content {
            Content::Text(text) => Some(text.as_str()),
            Content::Element { name, .. } => (name == "br").then_some("\n"),
        })
    }

    /// A copy of it without the elements that `is_unwanted` picks. That is also given the last text that was kept.
    pub fn pruned(self, is_unwanted: impl Fn(Node<'_>, &str) -> bool) -> Document {
        let (mut nodes, mut rest, mut last_text) = (vec![self.0[0].clone()], &self.0[1..], "");
        while let Some(node) = Node::at(rest) {
            if !node.name().is_empty() && is_unwanted(node, last_text) {
                rest = &rest[node.0.len()..];
                continue;
            }
            if let Content::Text(text) = &rest[0].content
                && !text.trim().is_empty()
            {
                last_text = text.trim();
            }
            nodes.push(rest[0].clone());
            rest = &rest[1..];
        }
        Document { nodes, title: String::new() }
    }

    pub fn text_length(self) -> usize {
        self.texts().map(|text| text.trim().len()).sum()
    }
}

impl Stored {
    fn name(&self) -> &str {
        match &self.content {
            Content::Element { name, .. } => name,
            Content::Text(_) => "",
        }
    }
}

pub(super) fn heading_level(name: &str) -> Option<usize> {
    match name {
        // The question of a fold-out or of a list of questions.
        "summary" | "dt" => Some(6),
        _ => name.strip_prefix('h')?.parse().ok().filter(|level| (1..=6).contains(level)),
    }
}
