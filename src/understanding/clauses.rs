//! Cuts a message into clauses, and tells questions from statements.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use crate::intake::words::fold;

pub const QUESTION_MARKS: [char; 3] = ['?', '¿', '？'];

pub struct Clause {
    /// With its closing punctuation.
    pub span: Range<usize>,
    /// It ends its sentence.
    pub is_last: bool,
}

fn pattern(expression: &str) -> Regex {
    Regex::new(expression).expect("a valid pattern")
}

/// People leave out the comma after a yes or a no, and before a question.
pub fn clauses(text: &str) -> Vec<Clause> {
    static END: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"[.,;:]+(?:\s+|$)|[!?…。！？，、]+\s*|\n\s*| [-–—]+ |\.{2,}|[a-zA-Z ][.,][A-Z][a-z ]|[a-z],[a-z]")
    });
    static OPENING_ANSWER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i-u)^(?:(?:oh|ah|hm+|um+|well|actually|ugh) )*(?:yes+|yeah*|ye[ps]?|yup|ya|ok|okay|sure|alright|nope|nah|no|thanks|thank you|cheers|great|perfect|cool|hi|hello|hey|oui|ja|hold on|hang on|one sec|never ?mind|nvm) (?:(?:please|pls|thanks|thank you) )?",
        )
    });
    static INNER_QUESTION: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i-u) (?:and |also )?(?:how (?:long|much|many|soon|do|can|will)|(?:what|where|who|when)(?:'?s| is| are| will| does| do| time)|(?:can|could) you|do (?:you|they)|is there|tell me)\b",
        )
    });
    let mut clauses = Vec::new();
    let mut start = 0;
    let ends = END.find_iter(text).map(|end| {
        // Where no space follows the mark, the match has the letters around it too.
        let is_between_letters =
            end.as_str().ends_with(char::is_alphabetic) || end.as_str().contains(char::is_uppercase);
        (if is_between_letters { end.start() + 2 } else { end.end() }, !end.as_str().contains([',', '，', '、']))
    });
    for (end, is_last) in ends.chain([(text.len(), true)]) {
        let piece = &text[start..end.max(start)];
        let answer = OPENING_ANSWER.find(piece).map(|answer| answer.end()).filter(|at| !is_one_phrase(piece, *at));
        let from = answer.unwrap_or(0);
        let question = INNER_QUESTION.find_at(piece, from).map(|question| question.start() + 1);
        let question = question.filter(|_| !starts_a_question(&piece[from..]));
        let mut from = start;
        for cut in answer.into_iter().chain(question).chain([piece.len()]) {
            if !text[from..start + cut].trim().is_empty() {
                clauses.push(Clause { span: from..start + cut, is_last: is_last && cut == piece.len() });
            }
            from = start + cut;
        }
        start += piece.len();
    }
    clauses
}

/// "No email", "no idea" and "thanks for nothing" do not begin with an answer. "No it's fine" does.
fn is_one_phrase(piece: &str, after_opening: usize) -> bool {
    static AFTER_A_NO: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?-u)^(i|im|id|ill|ive|it|its|that|thats|this|the|my|not|dont|do|just|leave|keep|make|wait|sorry|please|actually|use|[0-9]+)\b",
        )
    });
    let (opening, rest) = (fold(&piece[..after_opening]), fold(&piece[after_opening..]));
    let is_no = opening == "no " || opening.ends_with(" no ");
    let continuations = ["for ", "so ", "very ", "a ", "there", "to ", "about ", "the first"];
    (is_no && !AFTER_A_NO.is_match(&rest)) || continuations.iter().any(|next| rest.starts_with(next))
}

/// Whether it begins as a question does, or as a request to be told something.
pub fn starts_a_question(text: &str) -> bool {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| {
        let lead_ins =
            r"^[^a-z0-9]*((and|also|but|so|oh|um+|hm+|well|btw|by the way|please|pls|just|now|then|roughly) )*";
        let forms = [
            r"(what|whats|when|whens|where|wheres|who|whos|which|why|how|hows|whether)",
            r"(about|at|for|from|in|on) (what|which|how)",
            r"(is|are|was|were|does|did|has|will|would|can|could|should|may|am) (i|you|u|it|we|they|he|she|this|that|there|the|my|your|their|[a-z]+ (allowed|permitted|included|available))",
            r"(do|have) (i|you|u|we|they)",
            r"tell me|let me know|any idea|find out|(id|i would|i also|i) (like|want|need) to know|i (was wondering|wonder)",
            r"cuanto|cuando|donde|wie lange|wie viel|wann|combien|quand|quanto|quando|hoe lang|hoeveel|wanneer",
        ];
        pattern(&format!(r"{lead_ins}({})(?-u:\b)", forms.join("|")))
    });
    OPENING.is_match(&fold(&text[..text.floor_char_boundary(100)]))
}

/// The clauses of a short message. A long one gives none, as a few of its words say little about it.
pub fn separate_clauses(text: &str) -> Vec<&str> {
    const LONGEST_MESSAGE: usize = 240;
    if text.len() > LONGEST_MESSAGE {
        return Vec::new();
    }
    clauses(text).into_iter().map(|clause| text[clause.span].trim()).collect()
}

/// The text if it begins as a question does, or else its first clause that does.
pub fn question_in(text: &str) -> Option<&str> {
    [text].into_iter().chain(separate_clauses(text)).find(|part| starts_a_question(part))
}

pub fn is_question(text: &str) -> bool {
    text.contains(QUESTION_MARKS) || starts_a_question(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clauses_end_at_punctuation_and_where_it_was_left_out() {
        for cut in [
            "yes |that's fine |how long will it take",
            "Perfect.|Is it free?",
            "Pay 1,250.50 to a.b@example.org, |please.",
            "No email, |sorry.",
            "no |leave it",
            "hang on |my cat is on the desk",
            "hold on to it",
            "thanks for nothing",
        ] {
            let text = cut.replace('|', "");
            let found: Vec<_> = clauses(&text).into_iter().map(|clause| &text[clause.span]).collect();
            assert_eq!(found.join("|"), cut);
        }
    }
}
