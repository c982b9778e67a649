//! HTML as plain text, with quotations and signatures marked the way plain mail marks them.

use html5gum::{StartTag, Token};

use crate::html::{LINES, OpenElements, PARAGRAPHS, Style, attribute, tokens};

const SIGNATURE_CLASSES: [&str; 3] = ["gmail_signature", "moz-signature", "protonmail_signature_block"];
const MOST_LINKS: usize = 100;

#[derive(Default)]
pub struct Page {
    pub text: String,
    /// The addresses behind the links, ready to append to the text.
    pub links: String,
}

pub fn read(html: &str) -> Page {
    let (mut writer, mut elements, mut links) = (Writer::default(), OpenElements::default(), Vec::new());
    for token in tokens(html) {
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
                let style = Style::of_element(&name, &tag);
                elements.open(&name, style, tag.self_closing);
                if style.hides || elements.hide() {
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

fn is_signature(tag: &StartTag<()>) -> bool {
    let classes = attribute(tag, "class") + &attribute(tag, "data-smartmail");
    SIGNATURE_CLASSES.iter().any(|mark| classes.contains(mark))
        || attribute(tag, "id").eq_ignore_ascii_case("signature")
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
