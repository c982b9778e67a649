//! HTML as plain text, with quotations and signatures marked the way plain mail marks them.
//!
//! One pass and no tree: a conforming parser takes quadratic time on deeply nested elements.

use mail_parser::decoders::html::add_html_token;

const PARAGRAPHS: [&str; 10] = ["p", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "pre", "hr"];
const LINES: [&str; 13] =
    ["div", "tr", "li", "ul", "ol", "dt", "dd", "table", "section", "article", "header", "footer", "address"];
const NOT_TEXT: [&str; 5] = ["script", "style", "title", "template", "xml"];
const SIGNATURE_MARKS: [&str; 4] =
    ["gmail_signature", "moz-signature", "id=\"signature\"", "protonmail_signature_block"];
const MOST_LINKS: usize = 100;

#[derive(Default)]
pub struct Page {
    pub text: String,
    /// The addresses behind the links, ready to append to the text.
    pub links: String,
}

pub fn read(html: &str) -> Page {
    let lower = html.to_ascii_lowercase();
    let mut writer = Writer::default();
    let mut links = Vec::new();
    let mut at = 0;
    let past = |from: usize, end: &str| lower[from..].find(end).map(|found| from + found + end.len());
    while let Some(open) = html[at..].find('<').map(|found| at + found) {
        writer.write(&html[at..open]);
        let rest = &lower[open + 1..];
        if rest.starts_with("!--") {
            at = past(open + 2, "-->").unwrap_or(html.len());
            continue;
        }
        let closing = rest.starts_with('/');
        let name = rest[usize::from(closing)..].split(|c: char| c.is_whitespace() || "/<>".contains(c)).next();
        let name = name.unwrap_or_default();
        // "a < b" and <ana@example.com> are text.
        if !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '!' || c == '?') || name.contains('@') {
            writer.write("<");
            at = open + 1;
            continue;
        }
        let Some(length) = tag_length(rest) else {
            at = open;
            break;
        };
        at = open + 1 + length;
        let tag = &lower[open..at];
        if closing {
            writer.close(name);
        } else if NOT_TEXT.contains(&name) && !tag.ends_with("/>") {
            at = past(at, &format!("</{name}")).and_then(|end| past(end, ">")).unwrap_or(html.len());
        } else {
            writer.open(name, tag);
            if name == "a" && links.len() < MOST_LINKS {
                links.extend(address(&html[open..at], tag));
            }
        }
    }
    writer.write(&html[at..]);
    links.retain(|link| !writer.text.contains(link));
    let links = if links.is_empty() { String::new() } else { format!("\n\nLinks:\n{}", links.join("\n")) };
    Page { text: writer.text, links }
}

/// Up to and with the `>` that is outside any attribute's value.
fn tag_length(tag: &str) -> Option<usize> {
    let (mut quote, mut previous) = (None, b' ');
    for (at, byte) in tag.bytes().enumerate() {
        match (quote, byte) {
            (None, b'>') => return Some(at + 1),
            (None, b'"' | b'\'') if previous == b'=' => quote = Some(byte),
            (Some(open), _) if open == byte => quote = None,
            _ => {}
        }
        previous = byte;
    }
    None
}

fn address(tag: &str, lower: &str) -> Option<String> {
    let value = tag[lower.find("href=")? + "href=".len()..].trim_start_matches(['"', '\'']);
    let address = value.split(['"', '\'', ' ', '>']).next()?;
    address.starts_with("http").then(|| unescape(address))
}

fn unescape(text: &str) -> String {
    let mut pieces = text.split('&');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let end = piece.bytes().take(32).position(|byte| byte == b';').map_or(0, |at| at + 1);
        add_html_token(&mut plain, format!("&{}", &piece[..end]).as_bytes(), false);
        plain.push_str(&piece[end..]);
    }
    plain
}

#[derive(Default)]
struct Writer {
    text: String,
    /// White space that is owed if more text comes.
    breaks: usize,
    space: bool,
    quotations: usize,
    preformatted: usize,
    /// The element that hides its content, and how many of its name are open.
    hidden: Option<(String, usize)>,
}

impl Writer {
    fn open(&mut self, name: &str, tag: &str) {
        if let Some((hider, depth)) = &mut self.hidden {
            *depth += usize::from(hider == name);
            return;
        }
        if ["div", "span", "table"].contains(&name) && (tag.contains("display:none") || tag.contains("display: none")) {
            self.hidden = Some((name.into(), 1));
            return;
        }
        self.separate(name);
        match name {
            "br" => self.breaks += 1,
            "blockquote" => self.quotations += 1,
            "pre" => self.preformatted += 1,
            "li" => self.put("- "),
            _ => {}
        }
        if name == "div" && SIGNATURE_MARKS.iter().any(|mark| tag.contains(mark)) {
            self.put("-- ");
            self.breaks = 1;
        }
    }

    fn close(&mut self, name: &str) {
        if let Some((hider, depth)) = &mut self.hidden {
            *depth -= usize::from(hider == name);
            self.hidden.take_if(|(_, depth)| *depth == 0);
            return;
        }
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

    fn write(&mut self, source: &str) {
        if self.hidden.is_some() {
            return;
        }
        for c in unescape(source).chars() {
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
        (self.breaks, self.space) = (0, false);
        self.text.push_str(piece);
    }
}
