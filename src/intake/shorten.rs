//! Cuts a long message down to what a person wrote in it.

use std::collections::HashMap;

use super::words::has_word;
use crate::domain::clip;

/// Stands where something was left out.
pub const GAP: &str = "[…]";
/// How much of each end of a huge message is searched for its question.
const END_BYTES: usize = 256 * 1024;
const LONGEST_PIECE: usize = 400;
/// More of a log than this would drown the question in triage.
const MOST_LOG_BYTES: usize = 600;
const PERSONAL: &str = "i my me we our you please help ich mein wir bitte je mon nous mi por io mio eu meu ik mijn";

/// Both ends of a text that is too long to examine whole.
pub fn ends(text: &str, most_bytes: usize) -> Option<String> {
    let end = END_BYTES.max(most_bytes);
    (text.len() / 2 > end).then(|| {
        let (head, tail) = (text.floor_char_boundary(end), text.ceil_char_boundary(text.len() - end));
        format!("{}\n{GAP}\n{}", &text[..head], &text[tail..])
    })
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Worth {
    /// The first or last piece, where a question usually is, whatever it looks like.
    Edge,
    Personal,
    Prose,
    LoggedError,
    Log,
}

/// The worthiest pieces that fit in `most_bytes`, in their order.
pub fn to(text: &str, most_bytes: usize) -> String {
    let pieces = pieces(text, LONGEST_PIECE.min(most_bytes / 3).max(8));
    let mut repeats = HashMap::<String, usize>::new();
    for piece in &pieces {
        *repeats.entry(shape(piece)).or_default() += 1;
    }
    let mut ranked: Vec<_> = (pieces.iter().enumerate())
        .map(|(at, piece)| {
            let from_edge = at.min(pieces.len() - 1 - at);
            let worth = if from_edge == 0 { Worth::Edge } else { worth(piece, repeats[&shape(piece)]) };
            (worth, from_edge, at)
        })
        .collect();
    ranked.sort_unstable();

    let mut kept = vec![false; pieces.len()];
    let (mut room, mut log_room) = (most_bytes, MOST_LOG_BYTES);
    for (worth, _, at) in ranked {
        let beside_kept = kept[at.saturating_sub(1)] || kept.get(at + 1) == Some(&true);
        let cost = pieces[at].len() + 1 + if beside_kept { 0 } else { GAP.len() + 1 };
        let log_cost = if worth >= Worth::LoggedError { cost } else { 0 };
        if cost <= room && log_cost <= log_room {
            kept[at] = true;
            room -= cost;
            log_room -= log_cost;
        }
    }
    let mut short = String::new();
    for (at, piece) in pieces.iter().enumerate() {
        if kept[at] {
            short.push_str(piece);
        } else if at > 0 && kept[at - 1] {
            short.extend([if short.ends_with('\n') { "" } else { "\n" }, GAP, "\n"]);
        }
    }
    if short.trim().is_empty() { clip(text, most_bytes) } else { short.trim().into() }
}

/// Lines, with their ends; a long one in sentences, or failing that at spaces.
fn pieces(text: &str, longest: usize) -> Vec<&str> {
    let mut pieces = Vec::new();
    for mut line in text.split_inclusive('\n').filter(|line| !line.trim().is_empty()) {
        let is_long = line.len() > longest;
        while is_long && !line.trim().is_empty() {
            let window = &line[..line.floor_char_boundary(longest)];
            let sentence = window.as_bytes().windows(2).position(|pair| b".?!".contains(&pair[0]) && pair[1] == b' ');
            // The last two pieces share what is left, so that a closing question stays in one.
            let half = &line[..line.floor_char_boundary(line.len().saturating_sub(longest * 3 / 4).clamp(4, longest))];
            let end = match sentence {
                Some(at) => at + 2,
                None if window.len() == line.len() => line.len(),
                None => half.rfind(' ').map_or(half.len(), |at| at + 1),
            };
            pieces.push(&line[..end]);
            line = &line[end..];
        }
        if !line.trim().is_empty() {
            pieces.push(line);
        }
    }
    pieces
}

/// What the lines of a log have in common when only their numbers differ.
fn shape(piece: &str) -> String {
    piece.chars().filter(|c| c.is_alphabetic()).take(24).collect()
}

fn worth(piece: &str, repeats: usize) -> Worth {
    let piece = piece.trim();
    let lower = piece.to_lowercase();
    let plain = piece.chars().filter(|c| c.is_alphabetic() || " ,.'’?!".contains(*c)).count();
    let share = plain * 100 / piece.chars().count().max(1);
    let is_logged = repeats > 3
        || ["[", "{", "at ", "File \"", "INFO", "DEBUG", "WARN", "ERROR", "TRACE"]
            .iter()
            .any(|mark| piece.starts_with(mark));
    if !is_logged && share >= 60 && (piece.ends_with(['?', '？']) || has_word(&lower, PERSONAL)) {
        Worth::Personal
    } else if !is_logged && share >= 88 && (piece.contains(' ') || !piece.is_ascii()) {
        Worth::Prose
    } else if ["error", "exception", "fatal", "panic", "fail"].iter().any(|word| lower.contains(word)) {
        Worth::LoggedError
    } else {
        Worth::Log
    }
}
