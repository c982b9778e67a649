//! Notices a reply that tells the customer that someone else is taking over.

use std::sync::LazyLock;

use regex::Regex;

use crate::intake::words::{fold, has_word};

/// With one of these a clause offers, denies or sets a condition.
const UNCOMMITTED: &str = "if unless whether can cant cannot could would may might should not wont never unable \
    no si puedo podria wenn falls kann nicht pas peux se posso nao non als kan niet";

/// A clause that starts with one of these, and has no speaker before it, tells the customer what to do.
const COMMANDS: &str = "transfer connect pass hand forward put route refer send direct redirect switch get bring call";
const SPEAKERS: &str = "i im ill ive we well me";

/// A polite "if", on which nothing depends.
static PLEASE_HOLD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("if you(?:ll| could| can| would| will)?(?: just| please)? (?:hold|wait|bear|dont mind)")
        .expect("a valid pattern")
});

/// Over folded text: lower case, with no accents or apostrophes.
static PROMISE: LazyLock<Regex> = LazyLock::new(|| {
    let staff = "(?:person|human|agent|colleague|teammate|specialist|representative|manager|supervisor|advis[eo]r|\
                 someone|somebody|team|staff|support|department|engineer|expert)s?";
    let subject =
        "(?:you|this|that|it|(?:your|this|the) (?:call|case|chat|conversation|request|ticket|issue|query|question))";
    let moves = "(?:transfer|connect|pass|hand|forward|escalat|put|rout|refer|send|sent|direct|redirect|switch)[a-z]*";
    let patterns = [
        // "I am transferring you", "let me put you through".
        "(?:^ *|(?:i|im|ill|ive|we|will|am|are|have|me|now|going to) )(?:transfer[a-z]*|connecting) you".to_owned(),
        "(?:put|putting|hand|handing|pass|passing) you (?:through|over|off|on)".to_owned(),
        format!("{moves} {subject}(?: [a-z]+)? (?:to|with)(?: [a-z]+){{0,4}} {staff}"),
        format!("(?:transferring|connecting|switching)(?: over)? to(?: an?| our| the)?(?: [a-z]+)? {staff}"),
        format!("(?:escalated|escalating|(?:ill|will|let me) escalate) (?:{subject}|to)"),
        format!("{subject} ?(?:ll be|will be|re being|are being|is being|ha(?:s|ve) been)(?: now)? escalated"),
        "you ?(?:ll be|will be|re being|are being|ve been|have been)(?: now)? transferred".to_owned(),
        format!("(?:be|being|been) {moves}(?: [a-z]+)? (?:to|with)(?: [a-z]+){{0,4}} {staff}"),
        format!(
            "(?:get|getting|bring|bringing|loop|looping|call|calling)(?: in| you)? (?:an? (?:real |live )?{staff}|someone)"
        ),
        format!(
            "{staff}(?: member)?(?: (?:from|of|on|in|at|who)(?: [a-z]+){{1,4}})? (?:will|is going to)(?: now| soon| shortly)? \
             (?:be with you|be right with you|be in touch|take over|take it from|join|contact you|get back|reach out|\
             follow up|reply|respond|assist you|help you)"
        ),
        // Spanish, Portuguese, Italian, French, German and Dutch.
        "(?:te|le|lo|la) (?:transfiero|paso con|comunico con|estoy transfiriendo)|(?:transferirte|transferirle)"
            .to_owned(),
        "(?:transferir|transferindo|encaminhar|encaminhando) (?:voce|o seu caso|seu caso|para um atendente)".to_owned(),
        "(?:ti|la|lo) (?:trasferisco|passo (?:a )?un|metto in contatto|sto trasferendo)".to_owned(),
        "je (?:vais )?vous (?:transferer?|passer? (?:a )?un|met(?:s|tre) en relation)".to_owned(),
        "ich (?:verbinde (?:sie|dich)|leite (?:sie|dich) [a-z ]*weiter)|ik verbind (?:u|je)".to_owned(),
    ];
    Regex::new(&format!(r"(?-u:\b)(?:{})(?-u:\b)", patterns.join("|"))).expect("a valid pattern")
});

/// "I am transferring you to a person", but not "Would you like me to transfer you?" or "I can get you an agent".
pub fn promises_a_transfer(reply: &str) -> bool {
    let reply = fold(reply);
    let reply = PLEASE_HOLD.replace_all(&reply, "");
    let statements = reply.split_inclusive(['.', '!', '?', '\n']).filter(|sentence| !sentence.ends_with('?'));
    let unconditional = statements.filter(|sentence| !has_word(sentence, "if unless si wenn falls"));
    unconditional.flat_map(|sentence| sentence.split([',', ';', ':', '—'])).any(|clause| {
        PROMISE.find_iter(clause).any(|promise| {
            let (before, after) = (&clause[..promise.start()], clause[promise.end()..].trim_start());
            // "I can't do that so I'm passing you on": the denial belongs to the part before "so".
            let lead = before.rsplit(" so ").next().unwrap_or_default();
            let is_uncommitted = has_word(lead.rsplit(" and ").next().unwrap_or_default(), UNCOMMITTED);
            let verb = promise.as_str().split_whitespace().next().unwrap_or_default();
            let is_advice = has_word(verb, COMMANDS) && !has_word(before, SPEAKERS);
            let moves_money = after.starts_with(|c: char| c.is_ascii_digit() || "$€£".contains(c));
            !is_uncommitted && !is_advice && !moves_money
        })
    })
}
