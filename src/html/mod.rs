//! What every reader of HTML needs: its tokens, how its elements nest, and which of them are hidden.
//!
//! It is no conforming parser, since those take quadratic time on deeply nested elements.

mod style;

use std::collections::HashMap;

use encoding_rs::Encoding;
use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};

pub use self::style::Style;

pub const PARAGRAPHS: [&str; 10] = ["p", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "pre", "hr"];
pub const LINES: [&str; 13] =
    ["div", "tr", "li", "ul", "ol", "dt", "dd", "table", "section", "article", "header", "footer", "address"];
const NOT_TEXT: [&str; 8] = ["script", "style", "title", "template", "xml", "iframe", "noembed", "datalist"];
const NEVER_CLOSED: [&str; 13] =
    ["area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"];
/// The next of its kind closes one of these.
const CLOSED_BY_SIBLING: [&str; 8] = ["p", "li", "dt", "dd", "tr", "td", "th", "option"];
/// Browsers flatten deeper elements too.
const MOST_OPEN_ELEMENTS: usize = 512;

/// In the charset that the page's `Content-Type` or its own `<meta>` names, or else UTF-8.
pub fn decode(bytes: &[u8], content_type: &str) -> Result<String, String> {
    let declarations = format!("{content_type} {}", String::from_utf8_lossy(&bytes[..bytes.len().min(1_024)]));
    let label = declarations.split_once("charset=").and_then(|(_, rest)| {
        rest.split(|letter: char| !letter.is_ascii_alphanumeric() && !"-_".contains(letter))
            .find(|word| !word.is_empty())
    });
    match label.and_then(|label| Encoding::for_label(label.as_bytes())).unwrap_or(encoding_rs::UTF_8).decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, charset, true) => Err(format!("it is not {}, and names no other charset", charset.name())),
    }
}

pub fn tokens(html: &str) -> impl Iterator<Item = Token> {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    Tokenizer::new_with_emitter(html, emitter).flatten()
}

/// Empty if the tag has none.
pub fn attribute(tag: &StartTag<()>, name: &str) -> String {
    tag.attributes.get(name.as_bytes()).map(|value| String::from_utf8_lossy(value).into_owned()).unwrap_or_default()
}

pub fn is_block(name: &str) -> bool {
    PARAGRAPHS.contains(&name) || LINES.contains(&name)
}

impl Style {
    /// Its `style`, and whatever else hides it.
    pub fn of_element(name: &str, tag: &StartTag<()>) -> Style {
        let style = Style::of(&attribute(tag, "style"));
        let is_hidden = NOT_TEXT.contains(&name) || tag.attributes.contains_key(b"hidden".as_slice());
        Style { hides: style.hides || is_hidden, ..style }
    }
}

struct Element {
    name: String,
    /// Its own, or the one that it inherits.
    font_is_zero: bool,
}

/// The elements around the present token, as far as it takes to know where a hidden one ends.
#[derive(Default)]
pub struct OpenElements {
    stack: Vec<Element>,
    /// Where each name is in the stack.
    places: HashMap<String, Vec<usize>>,
    /// The place of the outermost hidden element.
    hidden_at: Option<usize>,
}

impl OpenElements {
    pub fn hide(&self) -> bool {
        self.hidden_at.is_some()
    }

    fn font_is_zero(&self) -> bool {
        self.stack.last().is_some_and(|element| element.font_is_zero)
    }

    pub fn show_text(&self) -> bool {
        !self.hide() && !self.font_is_zero()
    }

    fn innermost(&self, name: &str) -> Option<usize> {
        self.places.get(name)?.last().copied()
    }

    /// How many are open.
    pub fn depth(&self) -> usize {
        self.stack.len()
    }

    /// Gives the number of elements that the new one is inside of.
    pub fn open(&mut self, name: &str, style: Style, self_closing: bool) -> usize {
        if is_block(name) {
            self.close_implied("p");
        }
        if CLOSED_BY_SIBLING.contains(&name) {
            self.close_implied(name);
        }
        let depth = self.depth();
        let is_empty = NEVER_CLOSED.contains(&name) || (self_closing && NOT_TEXT.contains(&name));
        let starts_hiding = style.hides && !self.hide();
        if is_empty || (depth >= MOST_OPEN_ELEMENTS && !starts_hiding) {
            return depth;
        }
        if starts_hiding {
            self.hidden_at = Some(depth);
        }
        self.places.entry(name.to_owned()).or_default().push(depth);
        let font_is_zero = style.font_is_zero.unwrap_or(self.font_is_zero());
        self.stack.push(Element { name: name.to_owned(), font_is_zero });
        depth
    }

    /// Closes an element whose end tag was left out, unless a list or a table has begun inside it.
    fn close_implied(&mut self, name: &str) {
        let nested = ["ul", "ol", "dl", "table"].into_iter().map(|container| self.innermost(container)).max();
        if self.innermost(name) > nested.flatten() {
            self.close(name);
        }
    }

    /// Closes the innermost element of that name, and all that is inside it. Tells whether it was hidden.
    pub fn close(&mut self, name: &str) -> bool {
        let Some(place) = self.innermost(name) else { return self.hide() };
        // To a browser, a stray `</span>` does not end a block that was opened inside it.
        let hidden_inside = self.hidden_at.filter(|hidden_at| *hidden_at > place);
        let is_inline = !is_block(name) && !CLOSED_BY_SIBLING.contains(&name);
        if is_inline && hidden_inside.is_some_and(|hidden_at| is_block(&self.stack[hidden_at].name)) {
            return true;
        }
        for Element { name: closed, .. } in self.stack.split_off(place) {
            let places = self.places.entry(closed.clone()).or_default();
            places.pop();
            if places.is_empty() {
                self.places.remove(&closed);
            }
        }
        let was_hidden = self.hidden_at.is_some_and(|hidden_at| hidden_at <= place);
        self.hidden_at.take_if(|hidden_at| *hidden_at >= place);
        was_hidden
    }
}
