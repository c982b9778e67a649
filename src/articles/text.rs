//! Plain text files.

use super::{blocks::Block, comments::without_comments};

const LONGEST_HEADING: usize = 100;

/// With `needs_title`, a short first line is the title.
pub(super) fn blocks(text: &str, needs_title: bool) -> Vec<Block> {
    let text = without_comments(text);
    let mut lines = text.trim().lines().map(str::trim_end).peekable();
    let (mut blocks, mut goes_on) = (Vec::new(), false);
    while let Some(line) = lines.next() {
        let is_underlined = !line.is_empty() && lines.next_if(|next| is_a_rule(next)).is_some();
        let is_title = needs_title && blocks.is_empty() && lines.peek().is_some() && !line.ends_with(['.', ',', ':']);
        let is_heading = (is_underlined || is_title || line.starts_with("# ")) && line.len() <= LONGEST_HEADING;
        match blocks.last_mut() {
            _ if line.is_empty() || is_a_rule(line) => {}
            _ if is_heading => {
                blocks.push(Block::Heading { level: 2, text: line.trim_start_matches(['#', ' ']).to_owned() })
            }
            Some(Block::List(items)) if begins_an_item(line) => items.push(line.to_owned()),
            _ if begins_an_item(line) => blocks.push(Block::List(vec![line.to_owned()])),
            Some(Block::List(items)) if goes_on => {
                let start = items.pop().unwrap_or_default();
                items.push(format!("{start}\n{line}"));
            }
            Some(Block::Paragraph(paragraph)) if goes_on => paragraph.extend(["\n", line]),
            _ => blocks.push(Block::Paragraph(line.trim_start().to_owned())),
        }
        goes_on = !line.is_empty();
    }
    blocks
}

fn is_a_rule(line: &str) -> bool {
    line.len() >= 3 && line.chars().all(|letter| "=-".contains(letter))
}

fn begins_an_item(line: &str) -> bool {
    let after_number = line.trim_start().trim_start_matches(|letter: char| letter.is_ascii_digit());
    let markers: &[&str] =
        if after_number.len() < line.trim_start().len() { &[". ", ") "] } else { &["- ", "* ", "• "] };
    markers.iter().any(|marker| after_number.starts_with(marker))
}
