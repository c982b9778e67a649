//! The details by which a visitor signs in. They are found by rules alone, so that no model can supply one.

use std::borrow::Cow;

use jiff::civil::Date;

use super::{
    clauses::clauses,
    values::{self, Mode},
};
use crate::{
    config::{DetailType, Settings},
    domain::Map,
    intake::words::{fold, is_among, words},
};

const INTRODUCING: &str = "hi hello hey there i im am my name is this its it here email e mail address code and with in the \
    account under on at of from live living you can find me look up";

const SOMEONE_ELSE: &str = "his her hers their theirs friend friends wife wifes husband husbands partner partners mother \
    mothers mom moms mum mums father fathers dad dads sister sisters brother brothers son sons daughter daughters \
    colleague colleagues boss neighbor neighbors neighbour neighbours roommate roommates";

/// The sentence, up to where it turns to another person: "my friend's email is …", "send it to kim@example.org".
fn about_the_writer(sentence: &str) -> &str {
    let mut end = 0;
    let mut follows_to = false;
    for typed in sentence.split_inclusive(' ') {
        let word = fold(typed.trim_matches(|c: char| !c.is_alphanumeric()));
        if is_among(&word, SOMEONE_ELSE) || (follows_to && word.contains('@')) {
            break;
        }
        follows_to = word == "to";
        end += typed.len();
    }
    &sentence[..end]
}

/// Those that a message gives unasked: "I'm Robin Vale, zip 19122".
pub fn volunteered_credentials(settings: &Settings, text: &str, today: Date) -> Map {
    let mut found = Map::new();
    for names in settings.sign_in.iter().flat_map(|sign_in| &sign_in.ways).map(|way| &way.details.0) {
        for sentence in text.split_inclusive(". ").flat_map(str::lines).map(about_the_writer) {
            let mut mentioned = Map::new();
            for (name, detail) in names.iter().filter_map(|name| Some((name, settings.details.get(name)?))) {
                let value = match detail.kind {
                    Some(DetailType::Name) => values::introduced(sentence, true),
                    _ => values::as_value(detail, values::values(detail, sentence, Mode::Mention, today)),
                };
                mentioned.extend(value.map(|value| (name.clone(), value)));
            }
            // Beside one of them, the others need no label.
            if !mentioned.is_empty() {
                let mut unlabelled = values::several(settings, names, sentence, today);
                unlabelled
                    .retain(|_, value| value.as_str().is_none_or(|text| text.contains(|c: char| !c.is_alphabetic())));
                mentioned = unlabelled.into_iter().chain(mentioned).collect();
            }
            // An address further on has a postcode too, so the first mention counts.
            for (name, value) in mentioned {
                let is_an_email = settings.details.get(&name).is_some_and(|it| it.kind == Some(DetailType::Email));
                // Of two email addresses, either could be the writer's.
                if is_an_email && found.get(&name).is_some_and(|first| *first != value) {
                    return Map::new();
                }
                found.entry(name).or_insert(value);
            }
        }
    }
    found
}

/// Those that answer the question for them.
pub fn asked_credentials(settings: &Settings, asked: &[String], text: &str, today: Date) -> Map {
    match asked {
        [only] => values::answer(settings, only, text, today).map(|value| (only.clone(), value)).into_iter().collect(),
        _ => values::several(settings, asked, text, today),
    }
}

/// The text without the words in which a visitor says who they are, which say nothing of what they want.
pub fn without_introduction<'a>(settings: &Settings, text: &'a str, today: Date) -> Cow<'a, str> {
    let credentials = volunteered_credentials(settings, text, today);
    if credentials.is_empty() {
        return text.into();
    }
    let spaced = |text: &str| words(&fold(text)).collect::<Vec<_>>().join(" ");
    let given = spaced(&credentials.values().map(ToString::to_string).collect::<String>());
    let labels = spaced(&credentials.keys().cloned().collect::<Vec<_>>().join(" "));
    let is_in =
        |word: &str, lists: &[&str]| words(&fold(word)).all(|part| lists.iter().any(|list| is_among(part, list)));
    let mut rest = String::new();
    for clause in clauses(text).into_iter().map(|clause| &text[clause.span]) {
        let opening = clause.split_inclusive(' ').take_while(|word| is_in(word, &[INTRODUCING, &given, &labels]));
        let opening: Vec<&str> = opening.collect();
        let introduces = opening.iter().any(|word| word.contains(char::is_alphanumeric) && is_in(word, &[&given]));
        rest.push_str(if introduces { &clause[opening.concat().len()..] } else { clause });
    }
    rest.trim().to_owned().into()
}
