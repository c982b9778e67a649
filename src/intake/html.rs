//! HTML as plain text, with quotations and signatures marked the way plain mail marks them.
//!
//! One pass and no tree: a conforming parser takes quadratic time on deeply nested elements.

use std::collections::HashMap;

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};

use super::style::Style;

const PARAGRAPHS: [&str; 10] = ["p", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "pre", "hr"];
const LINES: [&str; 13] =
    ["div", "tr", "li", "ul", "ol", "dt", "dd", "table", "section", "article", "header", "footer", "address"];
const NOT_TEXT: [&str; 8] = ["script", "style", "title", "template", "xml", "iframe", "noembed", "datalist"];
const NEVER_CLOSED: [&str; 13] =
    ["area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"];
/// The next of its kind closes one of these.
const CLOSED_BY_SIBLING: [&str; 8] = ["p", "li", "dt", "dd", "tr", "td", "th", "option"];
const SIGNATURE_CLASSES: [&str; 3] = ["gmail_signature", "moz-signature", "protonmail_signature_block"];
const MOST_LINKS: usize = 100;
/// Browsers flatten deeper elements too.
const MOST_OPEN_ELEMENTS: usize = 512;

#[derive(Default)]
pub struct Page {
    pub text: String,
    /// The addresses behind the links, ready to append to the text.
    pub links: String,
}

pub fn read(html: &str) -> Page {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let (mut writer, mut elements, mut links) = (Writer::default(), OpenElements::default(), Vec::new());
    for Ok(token) in Tokenizer::new_with_emitter(html, emitter) {
        match token {
            Token::String(text) if elements.show_text() => writer.write(&String::from_utf8_lossy(&text)),
            Token::StartTag(tag) => {
                let name = String::from_utf8_lossy(&tag.name);
                // <ana@example.com> is text.
                if name.contains('@') {
                    if elements.show_text() {
                        writer.write(&format!("<{name}>"));
                    }
                    continue;
                }
                let style = Style::of(&attribute(&tag, "style"));
                let is_hidden =
                    style.hides || NOT_TEXT.contains(&&*name) || tag.attributes.contains_key(b"hidden".as_slice());
                elements.open(&name, Style { hides: is_hidden, ..style }, tag.self_closing);
                if is_hidden || elements.hide() {
                    continue;
                }
                writer.open(&name, &tag);
                if name == "a" && links.len() < MOST_LINKS {
                    links.extend(Some(attribute(&tag, "href")).filter(|address| address.starts_with("http")));
                }
            }
            Token::EndTag(tag) => {
                let name = String::from_utf8_lossy(&tag.name);
                if !elements.close(&name) {
                    writer.close(&name);
                }
            }
            _ => {}
        }
    }
    links.retain(|link| !writer.text.contains(link));
    let links = if links.is_empty() { String::new() } else { format!("\n\nLinks:\n{}", links.join("\n")) };
    Page { text: writer.text, links }
}

/// Empty if the tag has none.
fn attribute(tag: &StartTag<()>, name: &str) -> String {
    tag.attributes.get(name.as_bytes()).map(|value| String::from_utf8_lossy(value).into_owned()).unwrap_or_default()
}

fn is_block(name: &str) -> bool {
    PARAGRAPHS.contains(&name) || LINES.contains(&name)
}

fn is_signature(tag: &StartTag<()>) -> bool {
    let classes = attribute(tag, "class") + &attribute(tag, "data-smartmail");
    SIGNATURE_CLASSES.iter().any(|mark| classes.contains(mark))
        || attribute(tag, "id").eq_ignore_ascii_case("signature")
}

struct Element {
    name: String,
    /// Its own, or the one that it inherits.
    font_is_zero: bool,
}

/// The elements around the present token, as far as it takes to know where a hidden one ends.
#[derive(Default)]
struct OpenElements {
    stack: Vec<Element>,
    /// Where each name is in the stack.
    places: HashMap<String, Vec<usize>>,
    /// The place of the outermost hidden element.
    hidden_at: Option<usize>,
}

impl OpenElements {
    fn hide(&self) -> bool {
        self.hidden_at.is_some()
    }

    fn font_is_zero(&self) -> bool {
        self.stack.last().is_some_and(|element| element.font_is_zero)
    }

    fn show_text(&self) -> bool {
        !self.hide() && !self.font_is_zero()
    }

    fn innermost(&self, name: &str) -> Option<usize> {
        self.places.get(name)?.last().copied()
    }

    fn open(&mut self, name: &str, style: Style, self_closing: bool) {
        if is_block(name) {
            self.close_implied("p");
        }
        if CLOSED_BY_SIBLING.contains(&name) {
            self.close_implied(name);
        }
        let is_empty = NEVER_CLOSED.contains(&name) || (self_closing && NOT_TEXT.contains(&name));
        let starts_hiding = style.hides && !self.hide();
        if is_empty || (self.stack.len() >= MOST_OPEN_ELEMENTS && !starts_hiding) {
            return;
        }
        if starts_hiding {
            self.hidden_at = Some(self.stack.len());
        }
        self.places.entry(name.to_owned()).or_default().push(self.stack.len());
        let font_is_zero = style.font_is_zero.unwrap_or(self.font_is_zero());
        self.stack.push(Element { name: name.to_owned(), font_is_zero });
    }

    /// Closes an element whose end tag was left out, unless a list or a table has begun inside it.
    fn close_implied(&mut self, name: &str) {
        let nested = ["ul", "ol", "dl", "table"].into_iter().map(|container| self.innermost(container)).max();
        if self.innermost(name) > nested.flatten() {
            self.close(name);
        }
    }

    /// Closes the innermost element of that name, and all that is inside it. Tells whether it was hidden.
    fn close(&mut self, name: &str) -> bool {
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

#[derive(Default)]
struct Writer {
    text: String,
    /// White space that is owed if more text comes.
    breaks: usize,
    space: bool,
    quotations: usize,
    preformatted: usize,
}

impl Writer {
    fn open(&mut self, name: &str, tag: &StartTag<()>) {
        self.separate(name);
        match name {
            "br" => self.breaks += 1,
            "blockquote" => self.quotations += 1,
            "pre" => self.preformatted += 1,
            "li" => self.put("- "),
            "div" if is_signature(tag) => {
                self.put("-- ");
                self.breaks = 1;
            }
            _ => {}
        }
    }

    fn close(&mut self, name: &str) {
        self.separate(name);
        match name {
            "blockquote" => self.quotations = self.quotations.saturating_sub(1),
            "pre" => self.preformatted = self.preformatted.saturating_sub(1),
            _ => {}
        }
    }

    fn separate(&mut self, name: &str) {
        let breaks = if PARAGRAPHS.contains(&name) { 2 } else { usize::from(LINES.contains(&name)) };
        self.breaks = self.breaks.max(breaks);
        self.space |= name == "td" || name == "th";
    }

    fn write(&mut self, text: &str) {
        for c in text.chars() {
            match c {
                '\n' if self.preformatted > 0 => self.breaks += 1,
                _ if c.is_whitespace() => self.space = true,
                _ => self.put(c.encode_utf8(&mut [0; 4])),
            }
        }
    }

    fn put(&mut self, piece: &str) {
        if self.breaks > 0 || self.text.is_empty() {
            let breaks = if self.text.is_empty() { 0 } else { self.breaks.min(2) };
            self.text.extend([&"\n\n"[..breaks], if self.quotations > 0 { "> " } else { "" }]);
        } else if self.space && !self.text.ends_with(' ') {
            self.text.push(' ');
        }
        self.breaks = 0;
        self.space = false;
        self.text.push_str(piece);
    }
}
