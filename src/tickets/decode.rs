//! A file's bytes as text with one kind of line end.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

use super::Fault;

const NOT_TEXT: [(&[u8], &str); 6] = [
    (b"PK\x03\x04", "an Excel workbook or a zip archive"),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook"),
    (b"\x1f\x8b", "a gzip archive"),
    (b"%PDF-", "a PDF"),
    (b"\xff\xfe\0\0", "UTF-32 text"),
    (b"\0\0\xfe\xff", "UTF-32 text"),
];

pub fn text(bytes: &[u8]) -> Result<String, Fault> {
    if let Some((_, kind)) = NOT_TEXT.iter().find(|(magic, _)| bytes.starts_with(magic)) {
        return Err(Fault::of_file(format!("this is {kind}; save the tickets as CSV in UTF-8")));
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    // With no accented letter to go on, the detector takes £ for the Polish Ł unless it is told to expect English.
    let has_only_signs =
        bytes.iter().all(|byte| matches!(byte, 0..=0x80 | 0x85 | 0x91..=0x97 | 0xa0 | 0xa3 | 0xa9 | 0xae | 0xb0));
    let country = has_only_signs.then_some(&b"uk"[..]);
    // A byte-order mark overrides the guess.
    let (text, encoding, damaged) = detector.guess(country, Utf8Detection::Allow).decode(bytes);
    // Files that were joined have a byte-order mark at each seam.
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{feff}', "");
    if damaged {
        let line = text.split('\n').take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER)).count() + 1;
        return Err(Fault::at(
            line,
            format!("this is not valid {} like the rest; save the file as UTF-8", encoding.name()),
        ));
    }
    let unpadded = text.trim_end_matches('\0');
    if unpadded.chars().filter(|c| c.is_control() && !"\n\t\x1b".contains(*c)).count() > 2 + text.len() / 50 {
        return Err(Fault::of_file(
            "this is not a text file, or is UTF-16 with no byte-order mark; save the tickets as CSV in UTF-8",
        ));
    }
    Ok(unfence(text))
}

/// Drops a Markdown code fence around the whole, and keeps the lines' numbers.
fn unfence(text: String) -> String {
    let inside = text.strip_prefix("```").and_then(|rest| rest.trim_end().strip_suffix("```"));
    inside.and_then(|inside| Some(inside[inside.find('\n')?..].to_owned())).unwrap_or(text)
}
