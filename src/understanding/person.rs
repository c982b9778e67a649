//! Notices a request for a person.
//!
//! A word for a person counts only when the words before it ask for one, or when it stands alone.

use std::sync::LazyLock;

use super::clauses::separate_clauses;
use crate::intake::words::{Lexicon, fold, words};

/// Always means staff.
const STAFF: u32 = 1;
/// May be anyone, so "transfer to" it is a payment.
const PERSON: u32 = 1 << 1;
/// Means staff only when talked to.
const SOMEONE: u32 = 1 << 2;
const REAL: u32 = 1 << 3;
const TALK: u32 = 1 << 4;
/// A verb that German and Dutch put last.
const TALK_LAST: u32 = 1 << 5;
const WANT: u32 = 1 << 6;
const CONNECT: u32 = 1 << 7;
const ME: u32 = 1 << 8;
/// May come between the verb and the person.
const BETWEEN: u32 = 1 << 9;
const URGING: u32 = 1 << 10;
/// May follow the person. Any other word makes a compound, as in "manager access".
const AFTER: u32 = 1 << 11;
/// May come between a negation and the verb.
const AUXILIARY: u32 = 1 << 12;
/// Denies the request, or puts it in the past.
const DENIAL: u32 = 1 << 13;
const CONDITION: u32 = 1 << 14;
const PAST: u32 = 1 << 15;
/// Asks only for a real person: "can a human look?", but not "can a manager see invoices?".
const CAN: u32 = 1 << 16;

const WORDS: [(u32, &str); 17] = [
    (
        STAFF,
        "human humans agent agents representative rep operator manager supervisor advisor adviser staff employee \
         mensch menschen mitarbeiter mitarbeiterin berater kundenberater vorgesetzten humain conseiller conseillère \
         opérateur responsable humano agente operador asesor representante supervisora gerente encargado umano operatore \
         responsabile atendente mens medewerker człowiek człowieka człowiekiem konsultant konsultanta konsultantem \
         operatorem människa handläggare menneske medarbejder ihmisen ihmiselle člověkem оператор оператора оператором \
         оператору человек человека человеком",
    ),
    (PERSON, "person personne persona pessoa persoon osobą"),
    (
        SOMEONE,
        "someone somebody anyone anybody people support service team boss colleague jemand jemandem kundendienst \
         reception receptionist colleagues employees managers specialist expert technician consultant assistant clerk \
         worker department quelqu'un alguien qualcuno alguém iemand kimś någon nogen noen",
    ),
    (
        REAL,
        "human real live actual living echten echter echte richtigen vrai vraie réel réelle verdad vero vera reale verdade echt \
         żywym prawdziwym riktig rigtig ekte живой живым живого",
    ),
    (
        TALK,
        "talk speak chat tlak speek parler discuter hablar parlare falar conversar rozmawiać porozmawiać prata tala snakke \
         tale puhua mluvit поговорить связаться",
    ),
    (TALK_LAST, "sprechen reden verbinden spreken praten doorverbinden"),
    (
        WANT,
        "want wanna need get give gimme demand request requesting prefer like reach contact there möchte will brauche \
         veux voudrais besoin joindre contacter quiero necesito quisiera contactar voglio vorrei bisogno quero preciso \
         queria wil chcę poproszę vill vil haluan chci хочу нужен позовите дайте",
    ),
    (
        CONNECT,
        "transfer connect put pass escalate forward switch hand route bring verbinde passez passe mettez transférez \
         pásame páseme ponme comunícame comunicarme transfiéreme pasar passami passatemi transfira transferir passa verbind \
         połącz połączyć koppla соедините переключите переведите",
    ),
    (ME, "me us mich moi mij mnie mig меня"),
    (
        BETWEEN,
        "a an the your ur some one of any to 2 with w through thru over this it from help hold proper fucking damn bloody \
         customer support service care senior member qualified directly mit einem einen einer ein eine ihrem ihren dem sie \
         zu lieber gerne gern à au avec un une d'un votre être en relation con al el la su tu una ser di il essere com um \
         uma o de para met een door graag z ze med ett et s с со на",
    ),
    (
        URGING,
        "please pls plz now asap immediately just right already thanks hi hello hey ok bitte sofort jetzt svp stp s'il vous \
         plaît maintenant por favor ahora ya per favore subito agora alsjeblieft aub nu proszę tack пожалуйста",
    ),
    (
        AFTER,
        "about who that not instead on in for i and or because so here there available being today again regarding \
         assistance urgently else can no nicht pas pour qui que sobre che voor",
    ),
    (AUXILIARY, "to want wanna need have really even wish for quiero necesito quero preciso voglio chcę de di хочу"),
    (
        DENIAL,
        "don't dont not no never without didn't won't had managed did nicht kein keinen keinem pas sans sin non senza não \
         sem niet geen nie inte ikke не",
    ),
    (CONDITION, "if when whenever wenn quand cuando quando"),
    (CAN, "can could have"),
    (PAST, "yesterday ago gestern hier ayer ieri ontem gisteren"),
];
/// How far from the person the request may start.
const REACH: usize = 9;

static LEXICON: LazyLock<Lexicon> = LazyLock::new(|| {
    let mut lexicon = Lexicon::default();
    for (class, list) in WORDS {
        fold(list).split(' ').for_each(|word| lexicon.add(word, class));
    }
    lexicon
});

pub fn wants_human(text: &str) -> bool {
    let text = fold(text);
    let mut clause = Vec::with_capacity(32);
    // In a long message a word alone on its line is more often a job title or a form's label.
    let is_short = text.len() <= 80 && !text.contains([':', '\n']);
    text.split(['.', ',', ';', ':', '!', '?', '\n']).any(|words_of_clause| {
        clause.clear();
        clause.extend(words(words_of_clause).map(|word| LEXICON.classes(word)));
        (is_short && stands_alone(&clause, &text)) || (0..clause.len()).any(|at| is_asked_for(&clause, at))
    })
}

/// The clause of a longer message that has a word for a person. The other clauses would drown it for a
/// classifier.
pub fn clause_about_a_person(text: &str) -> Option<&str> {
    let names_a_person =
        |clause: &&str| words(&fold(clause)).any(|word| LEXICON.classes(word) & (STAFF | PERSON | SOMEONE) != 0);
    separate_clauses(text).into_iter().rfind(names_a_person).filter(|clause| clause.split_whitespace().count() > 2)
}

/// "agent", "real person please".
fn stands_alone(clause: &[u32], text: &str) -> bool {
    let has = |class| clause.iter().any(|word| word & class != 0);
    let is_bare = |word: u32| word & (STAFF | PERSON | SOMEONE | REAL | BETWEEN | URGING) != 0;
    (has(STAFF | PERSON) || (has(SOMEONE) && has(REAL)))
        && clause.iter().all(|word| is_bare(*word))
        // "Hello agent, my invoice…" only addresses one.
        && (words(text).all(|word| is_bare(LEXICON.classes(word)))
            || clause.len() == 1 && text.trim_end().ends_with('!')
            || has(REAL)
            || clause.last().is_some_and(|word| word & URGING != 0))
}

fn is_asked_for(clause: &[u32], at: usize) -> bool {
    let noun = clause[at];
    if noun & (STAFF | PERSON | SOMEONE) == 0 {
        return false;
    }
    let (before, after) = (&clause[at.saturating_sub(REACH)..at], &clause[at + 1..clause.len().min(at + REACH)]);
    let between = before.iter().rev().take_while(|word| *word & (BETWEEN | REAL | ME | URGING) != 0).count();
    let (lead, between) = before.split_at(before.len() - between);
    let any = |words: &[u32], class| words.iter().any(|word| word & class != 0);
    let verb = lead.last().copied().unwrap_or(0);
    if any(after, PAST) && !any(lead, WANT) {
        return false;
    }
    if after.iter().find(|word| *word & (URGING | BETWEEN) == 0).is_some_and(|word| word & TALK_LAST != 0) {
        return !any(before, DENIAL);
    }
    let is_real = any(between, REAL) || any(&after[..after.len().min(2)], REAL | STAFF);
    let ends = after.first().is_none_or(|word| word & (AFTER | URGING | BETWEEN | REAL | STAFF) != 0);
    let to_talk_to = any(&after[..after.len().min(4)], TALK);
    let asked = verb & TALK != 0
        || (verb & CAN != 0 && noun & (STAFF | PERSON) != 0 && (noun & REAL != 0 || any(between, REAL)))
        || (verb & WANT != 0 && (to_talk_to || ends && (is_real || noun & (STAFF | PERSON) != 0)))
        || (verb & WANT != 0 && any(between, ME) && after.first().is_some_and(|word| word & AFTER != 0))
        || (verb & CONNECT != 0 && ends && (is_real || noun & STAFF != 0 || any(between, ME)));
    asked && !is_denied(&lead[..lead.len() - 1])
}

fn is_denied(before_verb: &[u32]) -> bool {
    let mut earlier = before_verb.iter().rev().skip_while(|word| *word & AUXILIARY != 0);
    // "I don't need…", or with a subject between: "if I need…".
    earlier.next().is_some_and(|word| word & DENIAL != 0) || earlier.next().is_some_and(|word| word & CONDITION != 0)
}
