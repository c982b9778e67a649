//! Whether a reply to an offer is a yes.
//!
//! A yes can move money, so every clause has to be accounted for: as agreement, courtesy, the offer's own words, or a
//! question that asks for nothing to be done. A condition, a delay or a new value vetoes it, whoever proposed it.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    clauses::{QUESTION_MARKS, clauses, starts_a_question},
    phrasebook::Phrasebook,
    reading::Guess,
    replies::{self, accepts_offer, alters_value, yes_or_no},
    values,
};
use crate::{
    config::Settings,
    domain::{Meaning, Offer},
    intake::words::{ascii_pattern, fold, has_word, words},
};

const LONGEST_YES: usize = 1_000;
/// How sure the classifier must be of a clause: one made of the examples' words, one with a new word beside a plain
/// yes, and one with a new word alone.
const SURE_OF_KNOWN_WORDS: f64 = 0.4;
const SURE_BESIDE_A_YES: f64 = 0.7;
const SURE_ALONE: f64 = 0.93;
const MOST_NEW_WORDS: usize = 2;

const RESERVATIONS: &str = "but however though although except only half partial partly instead rather if unless provided \
    providing assuming condition long once when whenever after before until till first later wait hold maybe perhaps \
    other another different new change changed also too plus without minus less more almost nearly mostly kidding joking \
    not no never dont doesnt didnt isnt wasnt wont wouldnt cant cannot shouldnt wrong incorrect inaccurate unacceptable \
    pero solo aber nur wenn mais seulement sauf ma mas maar alleen";
/// In a question, "long", "when" and the like are harmless.
const RESERVATIONS_IN_A_QUESTION: &str = "only half partial instead rather if unless provided other another different new \
    change switch wait hold later why sure mean no not dont isnt wont cant first before until till think decide decline \
    refuse cancel stop undo";

/// A reply to an offer, clause by clause.
#[derive(Debug, Default)]
pub struct Reply<'a> {
    /// A clause agrees for certain.
    pub agrees: bool,
    /// Clauses that must agree too, and that only a classifier can judge.
    pub doubts: Vec<&'a str>,
    /// What the customer asks or says besides.
    pub aside: Option<&'a str>,
    /// The words from which on it cannot be a yes.
    pub veto: Option<&'a str>,
}

impl Phrasebook {
    pub fn read_reply<'a>(&self, settings: &Settings, text: &'a str, offer: &Offer) -> Reply<'a> {
        if is_too_long_or_struck_out(text) {
            return Reply { veto: Some(text), ..Reply::default() };
        }
        let text = without_name_below(text);
        let is_example = self.look_up(text) == Some(&Meaning::Agree) && !text.contains(QUESTION_MARKS);
        if is_example
            || approves(text)
            || repeats_offer(text, offer)
            || (yes_or_no(text) == Some(true) && !redirects(text))
        {
            return Reply { agrees: true, ..Reply::default() };
        }
        if self.look_up(text).is_some() {
            return Reply { veto: Some(text), ..Reply::default() };
        }
        let mut reply = Reply::default();
        let mut aside = None;
        let mut is_in_question = false;
        for clause in clauses(text) {
            let words = text[clause.span.clone()].trim();
            let continues_question = is_in_question;
            let starts_question = starts_a_question(words) && self.look_up(words) != Some(&Meaning::Agree);
            is_in_question = (continues_question || starts_question) && !clause.is_last;
            let is_harmless = if starts_question || continues_question {
                aside = Some(aside.map_or(clause.span.start, |(start, _)| start)).zip(Some(clause.span.end));
                only_asks(words, continues_question)
            } else {
                self.take_statement(settings, words, offer, &mut reply)
            };
            if !is_harmless && reply.veto.is_none() {
                reply.veto = Some(text[clause.span.start..].trim());
            }
        }
        reply.aside = aside.map(|(start, end)| text[start..end].trim());
        reply
    }

    /// Tells whether a yes can stand beside it.
    fn take_statement<'a>(&self, settings: &Settings, clause: &'a str, offer: &Offer, reply: &mut Reply<'a>) -> bool {
        if clause.contains(QUESTION_MARKS) {
            return false;
        }
        let is_agreement = self.look_up(clause) == Some(&Meaning::Agree) || yes_or_no(clause) == Some(true);
        let says_to_act = says_to_proceed(settings, clause, offer) || says_to_save(clause, offer);
        if is_agreement || says_to_act || approves(clause) || repeats_offer(clause, offer) {
            reply.agrees = true;
            return true;
        }
        let is_courteous = self.certain_meanings(clause).is_some_and(|meanings| {
            // "Ok, it works now" and "ok, bye" turn the offer down.
            let is_thanks = fold(clause).contains("thank") || has_word(&fold(clause), "appreciate appreciated");
            meanings.is_empty() || (is_thanks && meanings.iter().all(Meaning::is_parting))
        });
        let leads_in = announces_a_question(clause) || (!reply.agrees && resumes_the_chat(clause));
        if is_courteous || leads_in || repeats_offer(&format!("yes {clause}"), offer) {
            return true;
        }
        let has_another_meaning = self.look_up(clause).is_some_and(|meaning| *meaning != Meaning::Unclear);
        if has_another_meaning || has_word(&fold(clause), RESERVATIONS) || asks_for_a_change(clause) {
            return false;
        }
        reply.doubts.push(clause);
        true
    }

    /// Whether it opens with a yes, and has only the offer's own words besides. The offer may show values that it
    /// replaces, so the caller must know that the words choose nothing else.
    pub fn agrees_and_restates(&self, text: &str, offer: &Offer) -> bool {
        const HARMLESS: &str = "please thanks thank you i id im confirm go ahead proceed with use put charge \
            pay it its them that thats this these those the my a and to on for from in is are all everything correct \
            right good looks sounds fine method payment original price";
        if is_too_long_or_struck_out(text) {
            return false;
        }
        let Some(first) = clauses(text).into_iter().next() else { return false };
        let (opening, rest) = (text[first.span.clone()].trim(), fold(&text[first.span.end..]));
        // "I want to" goes on with what was offered, and "I want the tent" may be to keep it.
        let rest = rest.replace("want to ", "").replace("like to ", "");
        let shown = fold(&offer.shown);
        let is_known = |word: &str| has_word(word, HARMLESS) || words(&shown).any(|other| other == word);
        let says_values_whole =
            !offer.shown_texts().iter().any(|value| value.contains(' ') && alters_value(text, value));
        // The offer's sums are not the customer's to restate in part: "yes, refund 5".
        let has_a_sum =
            !values::amounts(text).is_empty() || words(&rest).any(|word| word.len() < 3 && word.parse::<u8>().is_ok());
        yes_or_no(opening) == Some(true)
            && !text.contains(QUESTION_MARKS)
            && words(&rest).all(is_known)
            && !has_word(&rest, RESERVATIONS)
            && !has_word(&rest, "tell can be")
            && says_values_whole
            && !has_a_sum
    }

    /// Whether the classifier's guess makes a doubtful clause an agreement.
    pub fn settles(&self, clause: &str, guess: Option<&Guess>, is_beside_a_yes: bool) -> bool {
        static APPRAISAL: LazyLock<Regex> = LazyLock::new(|| {
            ascii_pattern(
                r"^(and )?((that|thats|it|its|this|all|everything|you|youre|your|youve|sounds?|looks?|seems?)\b|[a-z]+[.!,]*$)",
            )
        });
        let Some(Guess { meaning: Meaning::Agree, confidence }) = guess else { return false };
        let needed = match self.words_foreign_to_agreement(clause) {
            0 => SURE_OF_KNOWN_WORDS,
            // A new word may be praise, but in a command it is another thing to do.
            count if count > MOST_NEW_WORDS || !APPRAISAL.is_match(&fold(clause)) => return false,
            _ if is_beside_a_yes => SURE_BESIDE_A_YES,
            _ => SURE_ALONE,
        };
        *confidence >= needed
    }
}

/// Neither can be a yes. Struck-out words are taken back.
fn is_too_long_or_struck_out(text: &str) -> bool {
    text.len() > LONGEST_YES || text.contains("~~") || text.contains('\u{336}')
}

/// "Great", or "that sounds just right to me". A bare "it's fine" or "that's okay" can be a polite no, and is left out.
fn approves(clause: &str) -> bool {
    static APPROVAL: LazyLock<Regex> = LazyLock::new(|| {
        let praise = "(great|perfect|cool|nice|fantastic|terrific|super|splendid|amazing|ideal|correct|confirmed)";
        let subject =
            "((that|this|it|everything)( all)?(s| is| sounds?| looks?| seems?| would be| will be)|sounds|looks)";
        let degree = "((very|really|just|all|totally|absolutely|exactly|quite) )?";
        let forms = [
            format!("({subject} )?{degree}{praise}( and {praise})?( (with|for|to|by) (me|us))?"),
            format!("({subject} )?{degree}(fine|good|right|ok|okay) (with|for|to|by) (me|us)"),
            format!("that(s| is| would be| will be) {degree}(fine|good|right)"),
        ];
        ascii_pattern(&format!("^({})( too)?( thanks| thank you)?[.,! ]*$", forms.join("|")))
    });
    APPROVAL.is_match(fold(clause).trim())
}

/// Consent in the offer's own words, with each of its values either whole or left out.
fn repeats_offer(text: &str, offer: &Offer) -> bool {
    accepts_offer(text, question_of(offer), &offer.shown)
        && !offer.shown_texts().iter().any(|value| alters_value(text, value))
}

fn question_of(offer: &Offer) -> &str {
    offer.shown.rsplit("\n\n").find(|paragraph| paragraph.contains('?')).unwrap_or(&offer.shown)
}

/// "Cancel it" may agree to "Shall I cancel it?", or turn it down.
pub fn is_ambiguous_refusal(text: &str, offer: &Offer) -> bool {
    let verb = replies::offered_words(question_of(offer)).into_iter().next().unwrap_or_default();
    let text = replies::spelled(text);
    text.contains(' ') && words(&text).find(|word| !replies::is_filler(word)) == Some(&verb)
}

/// "Please go ahead with the booking", unless that is what the desk calls something else that it does.
fn says_to_proceed(settings: &Settings, clause: &str, offer: &Offer) -> bool {
    static PROCEED: LazyLock<Regex> = LazyLock::new(|| {
        ascii_pattern(
            r"^((and|so|please|pls|just|you can|you may|lets|kindly) )*((go ahead|proceed|continue|carry on|go on|go through) (with|and (make|do|process))|make|do|process|complete|confirm|finali[sz]e) (the|that|this|my) (?<thing>[a-z]+)( (now|please|pls|then|for me|thanks))*[.,! ]*$",
        )
    });
    let clause = fold(clause);
    let Some(thing) = PROCEED.captures(&clause).and_then(|groups| groups.name("thing")) else { return false };
    let thing = thing.as_str();
    let stem = &thing[..thing.len().min(5)];
    let has_stem = |text: &str| words(&fold(text)).any(|word| word.starts_with(stem));
    let offered = replies::offered_words(question_of(offer));
    if offered.first().is_some_and(|verb| verb.starts_with(&replies::spelled(stem))) {
        return true;
    }
    // To "Shall I cancel your refund?", the refund is not what would go ahead.
    let is_the_object = offered.iter().any(|word| word.starts_with(&replies::spelled(stem)));
    let is_general = thing.ends_with("tion") || has_word(thing, "booking change changes request update process");
    let is_another_task = settings.procedures.keys().chain(settings.tools.keys()).any(|name| has_stem(name));
    !is_the_object && (has_stem(question_of(offer)) && offered.is_empty() || is_general && !is_another_task)
}

/// "Save it" agrees to "Shall I change it?", and not to "Shall I delete it?".
fn says_to_save(clause: &str, offer: &Offer) -> bool {
    static SAVE: LazyLock<Regex> = LazyLock::new(|| {
        ascii_pattern(
            r"^((please|pls|just) )*(save|apply|submit|update|set) (it|that|this)( (please|pls|thanks))*[.,! ]*$",
        )
    });
    let offered = replies::offered_words(question_of(offer));
    SAVE.is_match(&fold(clause)) && offered.first().is_some_and(|verb| has_word(verb, "change update set save"))
}

/// Whether it names a value, or sends the offered thing another way.
pub fn asks_for_a_change(text: &str) -> bool {
    text.contains(|c: char| c.is_numeric() || c == '@')
        || values::has_number_or_date(text)
        || redirects(text)
        || has_word(&fold(text), "instead different")
}

fn redirects(text: &str) -> bool {
    static REDIRECT: LazyLock<Regex> = LazyLock::new(|| {
        ascii_pattern(
            r"\b(send|sent|put|pay|paid|move|switch|credit|give|get|have|take|go|goes|transfer|change|do|[a-z]+ (it|that|this|them|the money)) ((it|that|this|them|the [a-z]+|back) )*(to (my|our|his|her|a|an|another)|onto|into|as (a|an|store|credit|cash)|on (my|our|a|another)|in (cash|my)|via|by (cheque|check|bank|post))\b|\b(make|making) (it|that|sure)\b",
        )
    });
    let text = fold(text);
    REDIRECT.is_match(&text) && !text.contains("make it so")
}

/// "One more thing", "just curious".
fn announces_a_question(clause: &str) -> bool {
    static ANNOUNCEMENT: LazyLock<Regex> = LazyLock::new(|| {
        ascii_pattern(
            r"^(and )?(also|btw|by the way|one more thing|(just )?(one|a|quick) question|out of (interest|curiosity)|just curious)[,.:! ]*$",
        )
    });
    ANNOUNCEMENT.is_match(&fold(clause))
}

/// "I'm back", "sorry, wrong window".
fn resumes_the_chat(clause: &str) -> bool {
    static RETURN: LazyLock<Regex> = LazyLock::new(|| {
        ascii_pattern(
            r"^((sorry|oops|omg|lol|k) )*((im |i am )?(back|ready)( now)?|wrong (window|chat)|sorry about that)( sorry)?[,.! ]*$",
        )
    });
    RETURN.is_match(&fold(clause))
}

/// Whether the clause of a question asks only to be told something.
fn only_asks(clause: &str, continues_question: bool) -> bool {
    static WHETHER: LazyLock<Regex> = LazyLock::new(|| {
        ascii_pattern(r"\b(know|tell me|check|see|ask|out|wondering|wonder|confirm|and) if\b|\bor not\b")
    });
    static TO_BE_TOLD: LazyLock<Regex> = LazyLock::new(|| {
        ascii_pattern(
            r"\b(you|u|i|we) ((please|also|just|kindly) )*(tell|let me know|know|ask|check|find out|see|confirm (if|whether|wh)|remind me|(give|get|find|provide|send|have)( me)?( with)? (an?|the|their|its|his|her) ([a-z]+ )?(address|number|price|cost|name|details|rating|info|information|location))",
        )
    });
    static TO_HAVE_DONE: LazyLock<Regex> = LazyLock::new(|| {
        ascii_pattern(
            r"\b(can|could|would|will|may|should) (you|u|we)\b|\b(can|could|may) (i (get|have|make|do|use|pay|keep|add|go|take|pick|choose)|(it|that|this) (be|go))\b|\b(what|how) about\b|\b(possible|way|chance|able|mind|ok|okay|alright) (to|of|you|for)\b",
        )
    });
    static DOUBT: LazyLock<Regex> = LazyLock::new(|| {
        ascii_pattern(r"\b(is|was) (that|this|it) (really )?(the )?(right|correct|ok|okay|safe|wise)\b|\bshould i\b")
    });
    // "When I say so" and "can I sleep on it" only begin as questions do.
    static DELAY: LazyLock<Regex> =
        LazyLock::new(|| ascii_pattern(r"^((and|but|so|just|please) )*(when|(can|could|may) i)\b"));
    static PLAIN_QUESTION: LazyLock<Regex> = LazyLock::new(|| {
        ascii_pattern(
            r"\bwhen (exactly |roughly )?(will|would|does|do|did|is|are|was|can|could|should)\b|\bi (please |also )?(know|get|have|expect|find out|ask (wh|how|if|about))",
        )
    });
    static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
        ascii_pattern(
            r"(^|\band |\bbut |\bthen )(please |also )*(send|put|pay|use|make|move|add|keep|set|book|give|cancel|do it|i want|i need|id like) ",
        )
    });
    let folded = fold(clause);
    let asked = WHETHER.replace_all(&folded, " ");
    let wants_something_done = TO_HAVE_DONE.is_match(&folded) && !TO_BE_TOLD.is_match(&folded);
    let commands = COMMAND.is_match(&folded) && !folded.contains(" to know");
    let is_too_short = !continues_question && words(&folded).count() < 2;
    !(has_word(&asked, RESERVATIONS_IN_A_QUESTION)
        || wants_something_done
        || commands
        || (DELAY.is_match(&folded) && !PLAIN_QUESTION.is_match(&folded))
        || is_too_short
        || DOUBT.is_match(&folded)
        || asks_for_a_change(clause))
}

/// People sign a mail with their bare name.
fn without_name_below(text: &str) -> &str {
    let Some((above, last_line)) = text.trim_end().rsplit_once("\n\n") else { return text };
    let is_capitalised = |word: &str| word.starts_with(char::is_uppercase) && word.chars().all(char::is_alphabetic);
    let name = last_line.trim_start_matches(['-', ' ']);
    let is_name = name.split(' ').count() <= 3
        && name.split(' ').all(is_capitalised)
        && !replies::has_known_word(name)
        && !has_word(&fold(name), RESERVATIONS)
        && !has_word(&fold(name), "on upon pending subject")
        && !asks_for_a_change(name);
    if is_name { above } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::intake::tests::judge;

    fn offer(question: &str) -> Offer {
        Offer { shown: question.to_owned(), plan: Vec::new() }
    }

    #[test]
    fn saving_agrees_only_to_a_change() {
        judge(|text| says_to_save(text, &offer("Shall I change your name?")), true, "save it|Please apply that.");
        judge(|text| says_to_save(text, &offer("Shall I change your name?")), false, "save it for later|set it back");
        assert!(!says_to_save("save it", &offer("Shall I delete the file?")));
    }

    #[test]
    fn a_question_beside_a_yes_may_only_ask_to_be_told() {
        let is_harmless = |question: &str| only_asks(question, false);
        judge(is_harmless, true, "When will I see it?|can you tell me the price?|do you know if it is open");
        judge(is_harmless, false, "can you send it to my sister?|is that really right?|what about half?|why?");
        judge(
            is_harmless,
            false,
            "when my boss approves|when I say so|let me know before you do it|can I sleep on it?|can I ask my wife?|\
             tell me the amount first|how do I decline?",
        );
    }
}
