//! Cuts a page into passages, each short enough for a reply and whole enough to follow.

use std::ops::Range;

use super::blocks::Block;

/// In characters. With its title and link, a reply then has about 1,200.
pub const LONGEST_PASSAGE: usize = 1_100;
/// Steps stay together up to this length. More are cut between two steps.
const LONGEST_STEPS: usize = 1_500;
const LONGEST_HEADING: usize = 150;

#[derive(Clone, Debug, PartialEq)]
pub struct Passage {
    /// Those that it stands under, outermost first. They are searched with it.
    pub headings: String,
    /// It begins with its nearest heading.
    pub text: String,
}

impl Passage {
    pub fn has_steps(&self) -> bool {
        self.text.lines().any(|line| ["2. ", "2) ", "Step 2"].iter().any(|start| line.starts_with(start)))
    }

    /// Its text without a heading that it begins with.
    pub fn body(&self) -> &str {
        let under_a_heading = self.text.split_once('\n').filter(|(first, _)| self.headings.ends_with(first));
        under_a_heading.map_or(&self.text, |(_, body)| body)
    }
}

/// A paragraph, a list item or a part of one.
struct Piece<'a> {
    /// What stands between it and the piece before.
    gap: &'static str,
    text: &'a str,
}

pub(super) fn of(blocks: &[Block]) -> Vec<Passage> {
    let (mut passages, mut headings) = (Vec::new(), Vec::<(usize, &str)>::new());
    for section in blocks.chunk_by(|_, next| !begins_a_section(next)) {
        let mut body = section;
        if let [first @ Block::Heading { level, text }, rest @ ..] = section
            && begins_a_section(first)
        {
            headings.retain(|(outer, _)| outer < level);
            headings.push((*level, text));
            body = rest;
        }
        let path = headings.iter().map(|(_, text)| *text).collect::<Vec<_>>().join(". ");
        let heading = headings.last().map(|(_, text)| format!("{text}\n")).unwrap_or_default();
        let texts = packed(body, LONGEST_PASSAGE - length(&heading)).into_iter();
        passages.extend(texts.map(|text| Passage { headings: path.clone(), text: format!("{heading}{text}") }));
    }
    with_introduction_joined(passages)
}

fn length(text: &str) -> usize {
    text.chars().count()
}

/// "Step 2: Pay" does not: it goes on with the steps before it.
fn begins_a_section(block: &Block) -> bool {
    matches!(block, Block::Heading { text, .. } if step_number(block).is_none() && length(text) <= LONGEST_HEADING)
}

/// The number of the step with which it begins.
fn step_number(block: &Block) -> Option<u32> {
    let start = match block {
        Block::List(items) => items.first()?.trim_start(),
        // "2. How do I pay?" is one question of many.
        Block::Heading { text, .. } if text.ends_with('?') => return None,
        Block::Heading { text, .. } | Block::Paragraph(text) => match text.split_at_checked("step ".len()) {
            Some((word, rest)) if word.eq_ignore_ascii_case("step ") => rest,
            _ if text.split_once(". ").is_some_and(|(number, _)| number.parse::<u8>().is_ok()) => text,
            _ => return None,
        },
        Block::Code(_) => return None,
    };
    start.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}

/// A page's opening lines seldom answer by themselves, so they go with what follows if there is room.
fn with_introduction_joined(mut passages: Vec<Passage>) -> Vec<Passage> {
    if let [first, second, ..] = &mut passages[..]
        && first.headings.is_empty()
        && length(&first.text) + length(&second.text) < LONGEST_PASSAGE
    {
        second.text = format!("{}\n\n{}", first.text, second.text);
        passages.remove(0);
    }
    passages
}

/// The stretches of blocks that belong together: a line with what it introduces, and steps with what is between them.
fn groups(blocks: &[Block]) -> Vec<Range<usize>> {
    let (mut groups, mut steps_began) = (Vec::<Range<usize>>::new(), None);
    for (at, block) in blocks.iter().enumerate() {
        let is_introduced = at.checked_sub(1).is_some_and(|before| match &blocks[before] {
            Block::Paragraph(text) => text.ends_with(':'),
            before => matches!(before, Block::Heading { .. }),
        });
        let start = match (step_number(block), steps_began) {
            (Some(2..), Some(start)) => start,
            _ if is_introduced => groups.last().map_or(at, |group| group.start),
            _ => at,
        };
        groups.truncate(groups.partition_point(|group| group.start < start));
        groups.push(start..at + 1);
        if step_number(block).is_some() {
            steps_began = Some(start);
        }
    }
    groups
}

fn packed(blocks: &[Block], room: usize) -> Vec<String> {
    let mut texts = Texts { all: Vec::new(), last_length: 0, room };
    for group in groups(blocks) {
        let group = &blocks[group];
        let pieces: Vec<Piece<'_>> = group.iter().flat_map(pieces).collect();
        let whole: String = pieces.iter().flat_map(|piece| [piece.gap, piece.text]).skip(1).collect();
        let has_steps = group.iter().any(|block| step_number(block).is_some());
        if length(&whole) <= if has_steps { LONGEST_STEPS } else { room } {
            texts.add("\n\n", &whole);
            continue;
        }
        if has_steps {
            texts.begin_another();
        }
        for piece in pieces.into_iter().flat_map(|piece| within(room, piece)) {
            texts.add(piece.gap, piece.text);
        }
    }
    texts.all
}

struct Texts {
    all: Vec<String>,
    last_length: usize,
    room: usize,
}

impl Texts {
    fn add(&mut self, gap: &str, text: &str) {
        let added = gap.len() + length(text);
        match self.all.last_mut().filter(|_| self.last_length + added <= self.room) {
            Some(last) => {
                last.extend([gap, text]);
                self.last_length += added;
            }
            None => {
                self.all.push(text.to_owned());
                self.last_length = length(text);
            }
        }
    }

    fn begin_another(&mut self) {
        self.last_length = self.room;
    }
}

fn pieces(block: &Block) -> Vec<Piece<'_>> {
    match block {
        Block::Heading { text, .. } | Block::Paragraph(text) | Block::Code(text) => vec![Piece { gap: "\n\n", text }],
        Block::List(items) => {
            let gaps = std::iter::once("\n\n").chain(std::iter::repeat("\n"));
            gaps.zip(items).map(|(gap, text)| Piece { gap, text }).collect()
        }
    }
}

/// A piece that is too long is cut between its lines and sentences, and a sentence that is too long anywhere.
fn within(room: usize, piece: Piece<'_>) -> Vec<Piece<'_>> {
    if length(piece.text) <= room {
        return vec![piece];
    }
    let (mut parts, mut gap) = (Vec::new(), piece.gap);
    for line in piece.text.lines() {
        for mut sentence in sentences(line) {
            while let Some((limit, _)) = sentence.char_indices().nth(room) {
                let (text, rest) = sentence.split_at(sentence[..limit].rfind(' ').unwrap_or(limit));
                parts.push(Piece { gap, text });
                (gap, sentence) = (" ", rest.trim_start());
            }
            parts.push(Piece { gap, text: sentence });
            gap = " ";
        }
        gap = "\n";
    }
    parts
}

/// Each is trimmed. Text that was taken from HTML can lack the space between two.
pub fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let ends = text.match_indices(['.', '!', '?', '\n', '。']).filter_map(|(at, mark)| {
        let end = at + mark.len();
        let mut after = text[end..].chars();
        let is_an_end = match (after.next(), after.next()) {
            _ if mark == "\n" || mark == "。" => true,
            // The "2." of a step.
            _ if text[..at].ends_with(|letter: char| letter.is_ascii_digit()) => false,
            (Some(next), _) if next.is_whitespace() => true,
            (Some(next), Some(then)) => next.is_uppercase() && then.is_lowercase(),
            _ => false,
        };
        is_an_end.then_some(end)
    });
    let mut start = 0;
    let cut = ends.chain([text.len()]).map(move |end| text[std::mem::replace(&mut start, end)..end].trim());
    cut.filter(|sentence| !sentence.is_empty())
}
