//! Splits a mail into its MIME parts, within limits.
//!
//! `mail-parser` reads each block of headers and decodes. It is never given a whole mail: it would follow attached
//! mails to any depth, even through base64, where no check made beforehand can see them.

use std::borrow::Cow;

use mail_parser::{
    HeaderName, Message, MessageParser, MessagePart, MimeHeaders,
    decoders::{base64::base64_decode, quoted_printable::quoted_printable_decode},
};

const MOST_PARTS: usize = 300;
const MOST_CONTAINERS: usize = 40;
const MOST_HEADER_BYTES: usize = 512 << 10;
/// Reading a header's parameters takes time in the square of their number.
const MOST_PARAMETER_BYTES: usize = 4_000;

/// What one mail has used of its limits, with all that is attached to it.
pub struct Budget {
    parts: usize,
    containers: usize,
    header_bytes: usize,
    decodable_bytes: usize,
}

impl Budget {
    pub fn for_mail(raw: &[u8]) -> Budget {
        Budget { parts: 0, containers: 0, header_bytes: 0, decodable_bytes: 2 * raw.len() }
    }

    /// Counts a part that holds others. This is what bounds the depth of recursion.
    pub fn enter_container(&mut self) -> Result<(), String> {
        self.containers += 1;
        if self.containers > MOST_CONTAINERS {
            return Err(format!("the mail has over {MOST_CONTAINERS} MIME parts that hold others"));
        }
        Ok(())
    }

    /// Counts the decoded copy of an attached mail, which stays in memory while what it holds is read.
    pub fn keep_decoded(&mut self, bytes: usize) -> Result<(), String> {
        let left = self.decodable_bytes.checked_sub(bytes);
        self.decodable_bytes = left.ok_or("the mail has too many encoded mails inside each other")?;
        Ok(())
    }
}

/// A mail, or one of its parts.
pub struct Part<'a> {
    pub head: Message<'a>,
    body: &'a [u8],
}

impl<'a> Part<'a> {
    pub fn read(raw: &'a [u8], budget: &mut Budget) -> Result<Part<'a>, String> {
        let (head, body) = raw.split_at(head_length(raw));
        budget.parts += 1;
        budget.header_bytes += head.len();
        if budget.parts > MOST_PARTS {
            return Err(format!("the mail has over {MOST_PARTS} MIME parts"));
        }
        if budget.header_bytes > MOST_HEADER_BYTES {
            return Err(format!("the mail has over {MOST_HEADER_BYTES} bytes of headers"));
        }
        for header in plain_headers(head).headers() {
            let has_parameters = matches!(header.name, HeaderName::ContentType | HeaderName::ContentDisposition);
            if has_parameters && (header.offset_end - header.offset_start) as usize > MOST_PARAMETER_BYTES {
                return Err(format!("a {} header of the mail has over {MOST_PARAMETER_BYTES} bytes", header.name()));
            }
        }
        Ok(Part { head: parse(&parser().with_mime_headers(), head), body })
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.head.content_type()?.attribute(name)
    }

    /// The main type and the subtype, in lower case. `None` if the part does not say.
    pub fn media_type(&self) -> Option<(&str, &str)> {
        self.head.content_type().map(|kind| (kind.ctype(), kind.subtype().unwrap_or_default()))
    }

    /// The body without its transfer encoding. One that is damaged is given as it is.
    pub fn content(&self) -> Cow<'a, [u8]> {
        let decoded = match self.head.content_transfer_encoding().map(str::to_ascii_lowercase).as_deref() {
            Some("base64") => base64_decode(self.body),
            Some("quoted-printable") => quoted_printable_decode(self.body),
            _ => None,
        };
        decoded.map_or(Cow::Borrowed(self.body), Cow::Owned)
    }

    /// The parts of a multipart, unparsed. It stops at one more than a mail may have.
    pub fn sections(&self) -> Vec<&'a [u8]> {
        let Some(boundary) = self.attribute("boundary") else { return Vec::new() };
        let delimiter = format!("--{boundary}");
        let (mut sections, mut section_start, mut at) = (Vec::new(), None, 0);
        for line in self.body.split_inclusive(|byte| *byte == b'\n') {
            let line_start = at;
            at += line.len();
            let Some(ending @ (b"" | b"--")) = line.trim_ascii().strip_prefix(delimiter.as_bytes()) else { continue };
            sections.extend(section_start.map(|start| without_line_end(&self.body[start..line_start])));
            if ending == b"--" || sections.len() > MOST_PARTS {
                return sections;
            }
            section_start = Some(at);
        }
        sections.extend(section_start.map(|start| &self.body[start..]));
        sections
    }
}

/// The first headers, without any parameters read. This is cheap whatever the mail holds.
pub fn plain_headers(raw: &[u8]) -> Message<'_> {
    let start = &raw[..raw.len().min(MOST_HEADER_BYTES)];
    parse(&parser(), start)
}

pub fn sender<'a>(head: &'a Message) -> Option<&'a str> {
    head.from()?.first()?.address()
}

fn parser() -> MessageParser {
    MessageParser::new()
        .header_text(HeaderName::Subject)
        .header_address(HeaderName::From)
        .header_address(HeaderName::To)
        .header_address(HeaderName::Cc)
        .header_address(HeaderName::ReplyTo)
        .header_date(HeaderName::Date)
        .with_message_ids()
        .default_header_ignore()
}

fn parse<'a>(parser: &MessageParser, head: &'a [u8]) -> Message<'a> {
    let no_headers = || Message { parts: vec![MessagePart::default()], ..Message::default() };
    parser.parse_headers(head).unwrap_or_else(no_headers)
}

/// Up to and with the first empty line.
pub fn head_length(raw: &[u8]) -> usize {
    let mut length = 0;
    for line in raw.split_inclusive(|byte| *byte == b'\n') {
        length += line.len();
        if without_line_end(line).is_empty() {
            break;
        }
    }
    length
}

fn without_line_end(text: &[u8]) -> &[u8] {
    let text = text.strip_suffix(b"\n").unwrap_or(text);
    text.strip_suffix(b"\r").unwrap_or(text)
}
