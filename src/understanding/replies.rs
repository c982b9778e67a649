//! Short replies that need no model: yes, no, thanks and hello.
//!
//! A reply counts only if every word of it is known. An unknown word may be a condition, and a yes can move money.

use std::sync::LazyLock;

use crate::{
    domain::Meaning,
    intake::words::{Lexicon, fold, has_word, words},
};

const YES: u32 = 1;
const NO: u32 = 1 << 1;
const COURTESY: u32 = 1 << 2;
const GREETING: u32 = 1 << 3;
/// Adds nothing to any reply.
const POLITE: u32 = 1 << 4;
/// Leaves a yes standing: thanks, hello, or a repeat of the offer. "It works now" and "I have a question" do not.
const BESIDE_YES: u32 = 1 << 5;
/// Opens another subject.
const ASIDE: u32 = 1 << 6;
/// Limits or delays a yes.
const HEDGE: u32 = 1 << 7;
/// Looks like the start of a no, and is none.
const UNSURE: u32 = 1 << 8;
/// A bare yes or a murmur, which may come before thanks.
const NOD: u32 = 1 << 9;
/// The verb of the offer that is being answered.
const OFFERED: u32 = 1 << 10;
/// Says that something is wanted, which need not be what was offered.
const WISH: u32 = 1 << 11;
/// Another word of the offer.
const ECHO: u32 = 1 << 12;
/// The offer's verb, even one that is a no when it stands alone.
const VERB: u32 = 1 << 13;
/// The word "the", after which a word of the offer is a thing and no command.
const THE: u32 = 1 << 14;

/// No desk's words belong here: "a refund" agrees with one offer, and turns down another.
const PHRASES: [(u32, &str); 16] = [
    (BESIDE_YES | WISH, "i want|i want you to|i'd like|i would like"),
    (NOD, "hmm|um|right"),
    (YES | NOD, "yes|yeah|yea|yep|yup|ya|yah|yeh|aye|mhm|uh huh|sí|sim|oui|ouais|ja|jawohl|tak|да|kyllä|joo|ano|evet"),
    (
        YES,
        "y|yse|sure|sure thing|of course|certainly|absolutely|definitely|affirmative|correct|that's correct|\
         that's right|confirm|confirmed|i confirm|agreed|i agree|approve|approved|i approve|go ahead|go on|go for it|\
         do it|do that|do so|please do|let's do it|let's do that|proceed|by all means|that would be great|\
         that'd be great|you can go ahead|you may proceed|✅|claro|claro que sí|por supuesto|adelante|hazlo|hágalo|\
         dale|confirmo|bien sûr|allez y|vas y|faites le|je confirme|volontiers|gerne|gern|natürlich|einverstanden|\
         mach das|machen sie das|certo|certamente|procedi|proceda|confermo|pode ser|pode fazer|com certeza|graag|\
         doe maar|akkoord|oczywiście|zgoda|конечно|давайте|for sure|ofc|obviously|make it so",
    ),
    (
        YES | COURTESY,
        "ok|okay|okey|oki|okie|k|alright|all right|fine|sounds good|sounds great|works for me|👍|👌|vale|de acuerdo|\
         d'accord|in ordnung|va bene|d'accordo|está bem|tá bom|prima|oké|dobrze|okej|хорошо|ок",
    ),
    (
        NO,
        "no|n|nope|nah|no way|not now|not yet|not really|don't|do not|please do not|don't do it|do not do it|\
         don't do that|do not do that|don't go ahead|do not go ahead|don't proceed|do not proceed|never mind|\
         nevermind|nvm|stop|cancel|leave it|forget it|no need|rather not|i'd rather not|absolutely not|definitely not|\
         certainly not|of course not|i don't want|i do not want|👎|❌|nein|nicht|lieber nicht|non|pas maintenant|não|\
         claro que no|changed my mind|i changed my mind|i've changed my mind|nee|nie|nej|nei|ei|ne|нет|hayır",
    ),
    (
        NO | COURTESY,
        "no thanks|no thank you|no thx|no that's all|no that's it|nope that's all|nein danke|non merci|no gracias|\
         no grazie|não obrigado|não obrigada|nee bedankt",
    ),
    (
        COURTESY | BESIDE_YES,
        "thanks|thank you|thank u|thankyou|thx|thanx|thnx|tnx|ty|tysm|many thanks|cheers|ta|appreciated|\
         appreciate it|i appreciate it|great|perfect|awesome|excellent|brilliant|wonderful|fantastic|amazing|lovely|\
         cool|nice|good|super|that's great|that's perfect|you're the best|no problem|no worries|np|regards|\
         best regards|kind regards|🙏|danke|danke schön|dankeschön|vielen dank|perfekt|merci|parfait|gracias|\
         muchas gracias|mil gracias|perfecto|genial|grazie|perfetto|obrigado|obrigada|valeu|perfeito|ótimo|bedankt|dank je|\
         dank u|dankjewel|dziękuję|dzięki|tack|kiitos|děkuji|спасибо",
    ),
    (
        COURTESY,
        "got it|understood|noted|i see|makes sense|that makes sense|will do|good to know|that worked|it worked|\
         worked|that works|it works|works|it's working|it is working|that helped|that helps|that fixed it|\
         that did it|that did the trick|that solved it|fixed|solved|sorted|resolved|problem solved|it's fixed|\
         all good|all set|all sorted|i'm all set|that's all|that is all|that's it|that's all i needed|nothing else|\
         helpful|that was helpful|you've been very helpful|bye|goodbye|good bye|see you|take care|good night|\
         have a nice day|have a good day|have a great day|have a good one|you too|alles klar|tschüss|auf wiedersehen|\
         hat geklappt|das hat geklappt|au revoir|bonne journée|ça marche|ça fonctionne|entendido|adiós|hasta luego|\
         ya funciona|arrivederci|funcionou|tchau|tot ziens|do widzenia|до свидания|that's all for now|bye for now|\
         thanks for now",
    ),
    (
        GREETING | BESIDE_YES,
        "hi|hello|hey|hiya|heya|howdy|yo|greetings|hi there|hello there|hey there|good morning|good afternoon|\
         good evening|good day|morning|👋|hallo|guten tag|guten morgen|guten abend|moin|servus|bonjour|bonsoir|salut|\
         hola|buenas|buenos días|buenas tardes|buenas noches|ciao|salve|buongiorno|buonasera|olá|oi|bom dia|\
         boa tarde|boa noite|hoi|goedemorgen|goedemiddag|cześć|dzień dobry|witam|hej|hei|привет|здравствуйте|\
         добрый день",
    ),
    (
        GREETING,
        "how are you|anyone there|anybody there|is anyone there|is anybody there|are you there|help|help me|\
         need help|i need help|i need some help|i need your help|i need assistance|i need support|can you help|\
         can you help me|could you help me|can u help me|can someone help me|can i get some help|i have a question|\
         i've got a question|quick question|i have a problem|i have an issue|\
         i got a problem|i've got a problem|got a problem|i got a question|got a question|can i ask a question|hilfe|\
         ich brauche hilfe|ich habe eine frage|j'ai besoin d'aide|j'ai une question|ayuda|necesito ayuda|\
         tengo una pregunta|aiuto|ho bisogno di aiuto|ajuda|preciso de ajuda|ik heb hulp nodig",
    ),
    (
        POLITE,
        "actually|anyway|sorry|on second thought|on second thoughts|\
         please|pls|plz|oh|ah|ugh|well|then|so|and|now|right now|right away|asap|just|very|much|really|a lot|a million|\
         a bunch|again|in advance|for that|for your help|for the help|for all your help|for helping|for your time|\
         for everything|for the info|for the update|for the quick reply|for letting me know|with something|team|\
         support|all|everyone|guys|folks|mate|sir|madam|🙂|😊|😀|😃|😁|❤|🎉|bitte|sehr|für die hilfe|für ihre hilfe|\
         s'il vous plaît|s'il te plaît|svp|stp|beaucoup|pour votre aide|por favor|porfa|por la ayuda|por tu ayuda|\
         per favore|mille|muito|pela ajuda|alsjeblieft|alstublieft|wel|proszę|poproszę|bardzo|пожалуйста|большое",
    ),
    (
        BESIDE_YES,
        "it|that|me|for me|that one|that's the one|that's fine|that is fine|that's ok|that's okay|why not|i do|\
         i would|i am sure|i'm sure|you can|you may|with",
    ),
    (
        ASIDE,
        "also|btw|by the way|ps|p s|one more thing|another thing|separately|y también|también|además|und außerdem|\
         außerdem|übrigens|et aussi|par ailleurs|e anche|inoltre|e também|en ook",
    ),
    (
        HEDGE,
        "but|wait|hold|only|half|partial|instead|rather|first|before|after|until|later|tomorrow|if|unless|provided|\
         as long as|actually|maybe|except|make sure|make it|make that|different|other|wrong|mind|kidding|pero|solo|espera|aber|\
         nur|warte|mais|seulement|ma|mas|maar",
    ),
    (
        UNSURE,
        "no idea|no clue|don't know|do not know|don't understand|do not understand|don't mind|don't care|don't get|\
         don't remember|can't remember|dunno|idk|not sure|don't have it|don't have the|don't have one|do not have it|\
         do not have the|can't find it|can't find the|where do i find|where can i find|no sé|no entiendo|não sei|não entendi|non so|non capisco|nie wiem",
    ),
];
const FOND_EMOJI: [char; 14] = ['❤', '♥', '💙', '💚', '💜', '💕', '😊', '🙂', '😀', '😍', '🥰', '🙌', '👏', '🎉'];
const LONGEST_PHRASE: usize = 5;
const LONGEST_REPLY: usize = 1000;

static LEXICON: LazyLock<Lexicon> = LazyLock::new(|| {
    let mut lexicon = Lexicon::default();
    for (classes, list) in PHRASES {
        list.split('|').for_each(|phrase| lexicon.add(&spelled(phrase), classes));
    }
    lexicon
});

/// The answer to "Shall I…?", if it is clear.
pub fn yes_or_no(text: &str) -> Option<bool> {
    let phrases = phrases(text)?;
    let (answer, aside) =
        phrases.split_at(phrases.iter().position(|phrase| phrase & ASIDE != 0).unwrap_or(phrases.len()));
    if answer.iter().find(|phrase| **phrase != NOD && *phrase & (POLITE | GREETING) == 0)? & NO != 0 {
        return (!any(answer, YES)).then_some(false);
    }
    // A question mark may belong to the other subject, but not to the answer's own sentence.
    let asked = text.split_once(['?', '¿', '？']).map(|(before, _)| before);
    let is_question = asked.is_some_and(|before| !self::phrases(before).is_some_and(|before| any(&before, ASIDE)));
    let consents = any(answer, YES) && all(answer, YES | POLITE | BESIDE_YES) && !any(&phrases, NO);
    // "Yes, also charge 10": a number may be a new value for what was offered.
    let has_number = text.contains(|c: char| c.is_ascii_digit());
    (consents && !is_question && !has_number && !any(aside, HEDGE)).then_some(true)
}

/// The meanings of a text that is made of known phrases alone.
pub fn plain_meanings(text: &str) -> Vec<Meaning> {
    let (answer, phrases) = (yes_or_no(text), phrases(text).unwrap_or_default());
    let is_fond = || !text.contains(char::is_alphanumeric) && text.contains(FOND_EMOJI);
    let meanings = [
        (Meaning::Agree, answer == Some(true) && !any(&phrases, ASIDE)),
        (Meaning::Decline, answer == Some(false) && all(&phrases, NO | POLITE | BESIDE_YES | NOD)),
        (Meaning::Thank, is_courtesy(text) || is_fond()),
        (Meaning::Greet, is_greeting(text)),
    ];
    meanings.into_iter().filter(|(_, holds)| *holds).map(|(meaning, _)| meaning).collect()
}

/// As `plain_meanings`, but a text that opens with a no declines, whatever follows.
pub fn opening_meanings(text: &str) -> Vec<Meaning> {
    match plain_meanings(text) {
        none if none.is_empty() && yes_or_no(text) == Some(false) => vec![Meaning::Decline],
        meanings => meanings,
    }
}

/// "Hmm", "oh, sorry", "please".
pub fn is_filler(text: &str) -> bool {
    let is_murmur = |word: &str| ["hm", "um", "uh", "er", "erm", "ugh", "lol", "haha", "wow"].contains(&word);
    let without_murmurs: Vec<_> = spelled(text).split(' ').filter(|word| !is_murmur(word)).map(str::to_owned).collect();
    phrases(&without_murmurs.join(" ")).is_some_and(|phrases| all(&phrases, POLITE))
}

pub fn has_known_word(text: &str) -> bool {
    phrases(text).is_none_or(|phrases| phrases.iter().any(|phrase| *phrase != 0))
}

/// The language of a greeting that is too short for any other way to tell.
pub fn greeting_language(text: &str) -> Option<&'static str> {
    const GREETINGS: [(&str, &str); 6] = [
        ("es", "hola buenas buenos"),
        ("de", "guten moin servus"),
        ("fr", "bonjour bonsoir salut"),
        ("pt", "ola bom boa"),
        ("it", "ciao buongiorno buonasera salve"),
        ("nl", "hoi goedemorgen goedemiddag"),
    ];
    let greeting = is_greeting(text).then(|| fold(text))?;
    let (language, _) = GREETINGS.into_iter().find(|(_, greetings)| has_word(&greeting, greetings))?;
    Some(language)
}

/// Whether a no, a condition or a delay is anywhere in it. A text that is too long to tell counts as having one.
pub fn has_reservation(text: &str) -> bool {
    phrases(text).is_none_or(|phrases| any(&phrases, NO | HEDGE))
}

/// Consent that repeats the offer: "please refund it", "yes, the $49 on inv 1001". Beyond the usual words it may
/// have only those of `question`, and only the ids and amounts that were `shown` with it.
pub fn accepts_offer(text: &str, question: &str, shown: &str) -> bool {
    const LINKS: &str = "a an my to of on for";
    if text.len() > LONGEST_REPLY {
        return false;
    }
    let values: Vec<_> = shown.split_whitespace().filter_map(value).collect();
    let was_shown = |(kind, number): (String, String)| {
        values.iter().any(|other| other.1 == number && (kind.is_empty() || other.0 == kind))
    };
    // "Invoice" may stand before a number that was shown as "INV-1001", and "order" before "order #77".
    let is_label = |word: &str, next: &str| {
        let (word, number) = (word.to_lowercase(), value(next).map(|(_, number)| number));
        let abbreviated = values.iter().any(|(kind, other)| {
            Some(other) == number.as_ref() && kind.chars().any(char::is_alphabetic) && word.starts_with(kind)
        });
        let as_shown = shown.to_lowercase().contains(&format!("{word} #{}", number.clone().unwrap_or_default()));
        number.is_some() && (abbreviated || as_shown)
    };
    let typed: Vec<_> = text.split_whitespace().collect();
    let rest = typed.iter().enumerate().filter(|(at, word)| {
        !value(word).is_some_and(was_shown) && !typed.get(at + 1).is_some_and(|next| is_label(word, next))
    });
    let rest: Vec<_> = rest.map(|(_, word)| *word).collect();

    let offer = offered_words(question);
    let classes = |phrase: &str| match LEXICON.classes(phrase) {
        // A bare "cancel" may be a no, even to "Shall I cancel it?".
        usual if offer.first().is_some_and(|verb| verb == phrase) => {
            BESIDE_YES | VERB | if usual & NO == 0 { OFFERED } else { 0 }
        }
        0 if phrase == "the" => BESIDE_YES | THE,
        0 if LINKS.split(' ').any(|link| link == phrase) => BESIDE_YES,
        0 if offer.iter().any(|word| word == phrase) => BESIDE_YES | ECHO,
        usual => usual,
    };
    let Some(phrases) = phrases_by(&rest.join(" "), classes) else { return false };
    let commands = phrases.iter().find(|phrase| *phrase & (POLITE | GREETING) == 0).is_some_and(|it| it & OFFERED != 0);
    // To "Shall I cancel your refund?", neither "ok, refund me" nor "ok, I want the refund" is a yes.
    let wishes_otherwise = phrases.iter().position(|phrase| phrase & (VERB | ECHO) != 0).is_some_and(|first| {
        let names_a_thing = phrases[..first].last().is_some_and(|before| before & THE != 0);
        phrases[first] & ECHO != 0 && (any(&phrases, WISH) || !names_a_thing)
    });
    (commands || any(&phrases, YES))
        && all(&phrases, YES | POLITE | BESIDE_YES)
        && !any(&phrases, NO)
        && !wishes_otherwise
        && !text.contains(['?', '¿', '？'])
}

/// Whether the text has a part of the value, or another order or spelling of it: "Ann Lee" for "Mary Ann Lee".
/// An id that is one word may be shortened, as in "1001" for "INV-1001".
pub fn alters_value(text: &str, offered: &str) -> bool {
    if !offered.contains(' ') && value(offered).is_some() {
        return false;
    }
    let spaced = |text: &str| format!(" {} ", words(&text.to_lowercase()).collect::<Vec<_>>().join(" "));
    let beside_the_whole = spaced(text).replace(&spaced(offered), " ");
    has_word(&spelled(&beside_the_whole), &spelled(offered))
}

/// What a question offers to do, verb first, without its values or anything that it rules out.
pub fn offered_words(question: &str) -> Vec<String> {
    const OPENINGS: [&str; 5] = ["shall i ", "should i ", "can i ", "may i ", " me to "];
    const CONTRASTS: &str = "not no never nothing without instead rather or but";
    let question = fold(question.split('?').next().unwrap_or_default());
    let offer = OPENINGS.iter().find_map(|opening| question.rsplit_once(opening)).unwrap_or_default().1;
    let offer = offer.split_whitespace().take_while(|word| !has_word(word, CONTRASTS));
    let offer: Vec<_> = offer.filter(|word| value(word).is_none()).collect();
    spelled(&offer.join(" ")).split_whitespace().map(str::to_owned).collect()
}

/// An id, an amount or an address, as what comes before its first digit and the rest.
fn value(word: &str) -> Option<(String, String)> {
    let word = word.trim_matches(['.', ',', '!', '?', ':', ';', '(', ')', '"']).to_lowercase();
    let start = if word.contains('@') { 0 } else { word.find(|c: char| c.is_ascii_digit())? };
    let (kind, rest) = word.split_at(start);
    // A hyphen with nothing before it is a minus sign.
    let kind = if kind == "-" { kind } else { kind.trim_end_matches(['-', '#']) };
    Some((kind.to_owned(), rest.trim_end_matches(".00").to_owned()))
}

/// "Dunno", "I don't have the number": an answer of a kind, and no new request.
pub fn is_unsure(text: &str) -> bool {
    const MOST_WORDS: usize = 10;
    words(text).count() <= MOST_WORDS && phrases(text).is_some_and(|phrases| any(&phrases, UNSURE))
}

/// A few words that mean little without what was said before them: "last month's one", "sorry, 1001".
pub fn refers_back(text: &str) -> bool {
    const MOST_WORDS: usize = 6;
    let text = fold(text);
    let points = has_word(&text, "it its that thats one yes no") || text.contains(|c: char| c.is_ascii_digit());
    points && words(&text).count() <= MOST_WORDS && !phrases(&text).is_some_and(|phrases| any(&phrases, ASIDE))
}

/// Thanks, an acknowledgement or a goodbye, and nothing else.
pub fn is_courtesy(text: &str) -> bool {
    !text.contains(['?', '¿', '？'])
        && phrases(text).is_some_and(|phrases| any(&phrases, COURTESY) && all(&phrases, COURTESY | POLITE | NOD))
}

/// A greeting or a call for help that does not yet say with what.
pub fn is_greeting(text: &str) -> bool {
    phrases(text).is_some_and(|phrases| any(&phrases, GREETING) && all(&phrases, GREETING | POLITE))
}

fn any(phrases: &[u32], classes: u32) -> bool {
    phrases.iter().any(|phrase| phrase & classes != 0)
}

fn all(phrases: &[u32], classes: u32) -> bool {
    phrases.iter().all(|phrase| phrase & classes != 0)
}

/// The classes of the longest known phrases, left to right, with zero for each unknown word.
fn phrases(text: &str) -> Option<Vec<u32>> {
    phrases_by(text, |phrase| LEXICON.classes(phrase))
}

fn phrases_by(text: &str, classes: impl Fn(&str) -> u32) -> Option<Vec<u32>> {
    if text.len() > LONGEST_REPLY {
        return None;
    }
    let text = spelled(text);
    let (mut rest, mut phrases) = (text.as_str(), Vec::new());
    while !rest.is_empty() {
        let ends = rest.match_indices(' ').map(|(at, _)| at).chain([rest.len()]).take(LONGEST_PHRASE);
        let known = ends.map(|end| (end, classes(&rest[..end])));
        let (end, classes) = known.reduce(|shorter, longer| if longer.1 == 0 { shorter } else { longer })?;
        phrases.push(classes);
        rest = rest[end..].trim_start();
    }
    Some(phrases)
}

/// Folded words with one space between them and no letter twice in a row ("yesss"). An emoji is a word.
pub fn spelled(text: &str) -> String {
    let mut spelled = String::with_capacity(text.len());
    for c in fold(text).chars() {
        let is_emoji = matches!(c, '\u{2600}'..='\u{27bf}' | '\u{1f300}'..='\u{1f3fa}' | '\u{1f400}'..='\u{1faff}');
        let c = if c.is_alphanumeric() || is_emoji { c } else { ' ' };
        if is_emoji && !spelled.ends_with(' ') {
            spelled.push(' ');
        }
        if !spelled.ends_with(c) {
            spelled.push(c);
        }
        if is_emoji {
            spelled.push(' ');
        }
    }
    spelled.trim().into()
}
