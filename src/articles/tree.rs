//! The visible part of an HTML document, as a tree.

use html5gum::{StartTag, Token};

use super::staff;
use crate::html::{OpenElements, Style, attribute, is_block, tokens};

const NOT_PROSE: [&str; 10] =
    ["svg", "noscript", "select", "textarea", "dialog", "video", "audio", "del", "s", "strike"];
/// A heading's link to itself, line numbers, and Word's marks for a reviewer's comment.
const NOT_PROSE_CLASSES: [&str; 6] =
    ["headerlink", "hash-link", "linenos", "MsoCommentText", "MsoCommentReference", "msocomanchor"];
/// What a page hides under one of these, a click shows.
const FOLD_OUT_CLASSES: [&str; 6] = ["accordion", "collaps", "tab-pane", "tabItem", "toggle", "faq"];
/// Deeper elements are taken to be at this depth, which bounds the time that a page can take.
const DEEPEST: usize = 80;

pub(super) struct Document {
    /// In the order of the source. The first stands for the whole document.
    nodes: Vec<Stored>,
    /// What its `<title>` says.
    pub title: String,
}

#[derive(Clone)]
struct Stored {
    depth: usize,
    /// How many nodes are inside it.
    inside: usize,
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

/// The last text that was kept before an element.
#[derive(Clone, Copy, Default)]
pub(super) struct Before<'a> {
    pub text: &'a str,
    /// It is that of a heading below the title.
    pub is_a_heading: bool,
}

impl Document {
    pub fn parse(html: &str) -> Document {
        let whole = Content::Element { name: "body".to_owned(), tag: StartTag::default() };
        let (mut nodes, mut title) = (vec![Stored::new(0, whole)], String::new());
        let (mut elements, mut is_in_title) = (OpenElements::default(), false);
        for token in tokens(html) {
            match token {
                Token::String(text) if is_in_title => title.push_str(&String::from_utf8_lossy(&text)),
                Token::String(text) if elements.show_text() => {
                    let content = Content::Text(String::from_utf8_lossy(&text).into_owned());
                    nodes.push(Stored::new(elements.depth() + 1, content));
                }
                Token::StartTag(tag) => {
                    let name = String::from_utf8_lossy(&tag.name).into_owned();
                    is_in_title = name == "title" && !elements.hide();
                    let mut style = Style::of_element(&name, &tag);
                    style.hides = (style.hides && !is_a_fold_out(&name, &tag)) || is_withheld(&name, &tag);
                    let depth = elements.open(&name, style, tag.self_closing) + 1;
                    if !style.hides && !elements.hide() {
                        nodes.push(Stored::new(depth, Content::Element { name, tag }));
                    }
                }
                Token::EndTag(tag) => {
                    is_in_title = false;
                    elements.close(&String::from_utf8_lossy(&tag.name));
                }
                _ => {}
            }
        }
        Document::of(nodes, title)
    }

    fn of(mut nodes: Vec<Stored>, title: String) -> Document {
        let mut open: Vec<usize> = Vec::new();
        for at in 0..=nodes.len() {
            let depth = nodes.get(at).map_or(0, |node| node.depth);
            while let Some(ended) = open.pop_if(|outer| nodes[*outer].depth >= depth) {
                nodes[ended].inside = at - ended - 1;
            }
            open.push(at);
        }
        Document { nodes, title }
    }

    pub fn root(&self) -> Node<'_> {
        Node(&self.nodes)
    }
}

fn is_withheld(name: &str, tag: &StartTag<()>) -> bool {
    staff::is_marked(name, tag)
        || (NOT_PROSE.contains(&name) && !tag.self_closing)
        || attribute(tag, "class").split_whitespace().any(|class| NOT_PROSE_CLASSES.contains(&class))
}

fn is_a_fold_out(name: &str, tag: &StartTag<()>) -> bool {
    let class = attribute(tag, "class");
    let is_named_so = FOLD_OUT_CLASSES.iter().any(|part| class.contains(part));
    is_block(name) && (is_named_so || attribute(tag, "role") == "tabpanel" || attribute(tag, "hidden") == "until-found")
}

impl<'a> Node<'a> {
    fn at(nodes: &'a [Stored]) -> Option<Node<'a>> {
        Some(Node(&nodes[..=nodes.first()?.inside]))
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

    /// A copy of it without the elements that `is_unwanted` picks. That is also told what comes before.
    pub fn pruned(self, is_unwanted: impl Fn(Node<'_>, Before<'_>) -> bool) -> Document {
        let (mut nodes, mut rest, mut before) = (vec![self.0[0].clone()], &self.0[1..], Before::default());
        let mut after_heading = rest.len();
        while let Some(node) = Node::at(rest) {
            if !node.name().is_empty() && is_unwanted(node, before) {
                rest = &rest[node.0.len()..];
                continue;
            }
            if let Content::Text(text) = &rest[0].content
                && !text.trim().is_empty()
            {
                before = Before { text: text.trim(), is_a_heading: rest.len() > after_heading };
            } else if heading_level(node.name()) > Some(1) {
                after_heading = rest.len() - node.0.len();
            }
            nodes.push(rest[0].clone());
            rest = &rest[1..];
        }
        Document::of(nodes, String::new())
    }

    pub fn text_length(self) -> usize {
        self.texts().map(|text| text.trim().len()).sum()
    }
}

impl Stored {
    fn new(depth: usize, content: Content) -> Stored {
        Stored { depth: depth.min(DEEPEST), inside: 0, content }
    }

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
