//! The text of a mail's parts, whatever their charset.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

use super::mime::Part;

/// The parser's own decoding assumes bytes from the wire, but a mail can reach Baton inside JSON, where its unencoded
/// parts are UTF-8 already. The parser also does not guess an undeclared charset.
pub fn part_text(part: &Part<'_>, content: &[u8]) -> String {
    let text = decode(content, part.attribute("charset").and_then(|name| Encoding::for_label(name.as_bytes())));
    let is = |name, value| part.attribute(name).is_some_and(|found| found.eq_ignore_ascii_case(value));
    if is("format", "flowed") { unflow(&text, is("delsp", "yes")) } else { text }
}

fn decode(bytes: &[u8], declared: Option<&'static Encoding>) -> String {
    // Text in another charset is almost never valid UTF-8 by chance, whereas wrong labels are common.
    if let Ok(text) = str::from_utf8(bytes)
        && (!text.is_ascii() || declared.is_none_or(Encoding::is_ascii_compatible))
    {
        return text.into();
    }
    let charset = declared.unwrap_or_else(|| {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(&bytes[..bytes.len().min(16 * 1024)], false);
        detector.guess(None, Utf8Detection::Allow)
    });
    charset.decode(bytes).0.into_owned()
}

/// RFC 3676: a line that ends in a space goes on in the next.
fn unflow(text: &str, delete_space: bool) -> String {
    let mut joined = String::with_capacity(text.len());
    let mut lines = text.lines().peekable();
    while let Some(line) = lines.next() {
        let is_own = |line: &str| !line.is_empty() && !line.starts_with('>') && line != "-- ";
        let flows = is_own(line) && lines.peek().is_some_and(|next| is_own(next));
        let line = line.strip_prefix(' ').unwrap_or(line);
        match line.strip_suffix(' ') {
            Some(start) if flows => joined.push_str(if delete_space { start } else { line }),
            _ => joined.extend([line, "\n"]),
        }
    }
    joined
}
