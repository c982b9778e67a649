//! From words to the terms of the search index.
//!
//! A term is a short hash, so both databases see the same plain tokens, whatever the language or the punctuation. The
//! stored index depends on these rules: a change to them needs a migration that queues every conversation again.

use std::collections::HashSet;

use rust_stemmers::{Algorithm, Stemmer};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::{
    domain::{Basis, Customer, SourceKind},
    intake::words::{fold, searchable_words},
    store::Unindexed,
};

/// Words past this many different ones in a conversation are not indexed.
const MOST_TERMS: usize = 10_000;
const WORD_HASH_BYTES: usize = 6;
/// Longer, since two customers must never be taken for one.
const CUSTOMER_HASH_BYTES: usize = 16;

fn hash(text: &str, bytes: usize) -> String {
    hex::encode(&Sha256::digest(text)[..bytes])
}

/// Each word's stem. The parts of an id or an address also count in pairs, so "INV-7" is not found by "INV-8 and 7".
pub(super) fn of_text(text: &str) -> Vec<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    let mut terms = Vec::new();
    for token in fold(text).split_whitespace() {
        let words: Vec<&str> = searchable_words(token).collect();
        terms.extend(words.iter().map(|word| hash(&stemmer.stem(word), WORD_HASH_BYTES)));
        if token.contains(|c: char| c.is_ascii_digit() || c == '@') {
            terms.extend(words.windows(2).map(|pair| hash(&pair.join(" "), WORD_HASH_BYTES)));
        }
    }
    terms
}

/// An id counts exactly as it is written, and an address in any letter case.
pub(super) fn of_customer(name: &str) -> String {
    let name = name.trim();
    hash(&if name.contains('@') { name.to_lowercase() } else { name.to_owned() }, CUSTOMER_HASH_BYTES)
}

/// Stands for a turn that used this procedure or article, or any, under this version of the desk, or any.
pub(super) fn of_use(source: Option<(SourceKind, &str)>, desk_version: Option<&str>) -> String {
    // No word has a line break.
    let source = source.map(|(kind, name)| format!("{kind} {name}")).unwrap_or_default();
    hash(&format!("{source}\n{}", desk_version.unwrap_or_default()), WORD_HASH_BYTES)
}

fn of_basis(Basis { desk_versions, procedures, articles, .. }: &Basis) -> Vec<String> {
    let versions = || desk_versions.iter().map(|version| Some(version.as_str()));
    let procedures = procedures.iter().map(|name| (SourceKind::Procedure, name.as_str()));
    let sources = procedures.chain(articles.iter().map(|id| (SourceKind::Article, id.as_str())));
    let of_source = |source| versions().chain([None]).map(move |version| of_use(Some(source), version));
    sources.flat_map(of_source).chain(versions().map(|version| of_use(None, version))).collect()
}

pub(super) fn find_new(conversation: &mut Unindexed) {
    let Unindexed { names, texts, bases, terms, new_terms, .. } = conversation;
    let (mut identities, mut sources) = (Vec::new(), vec![&*names.id]);
    if let Some(Customer { id, attributes }) = &names.customer {
        identities.push(&**id);
        identities.extend(attributes.get("email").and_then(Value::as_str));
        sources.push(id);
        sources.extend(attributes.values().filter_map(Value::as_str));
    }
    let words = sources.into_iter().chain(texts.iter().map(String::as_str)).flat_map(of_text);
    let mut known: HashSet<String> = terms.split_whitespace().map(str::to_owned).collect();
    let room = MOST_TERMS.saturating_sub(known.len());
    let all = identities.into_iter().map(of_customer).chain(words);
    *new_terms = all.filter(|term| known.insert(term.clone())).take(room).collect();
    new_terms.extend(bases.iter().flat_map(of_basis).filter(|term| known.insert(term.clone())));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_finds_the_texts_that_have_all_its_words() {
        for (query, text, is_found) in [
            ("refunds", "Please REFUND me", true),
            ("cafe zoe", "Zoë, at the café", true),
            ("dont", "I don’t know", true),
            ("inv-1001", "see invoice:INV-1001.", true),
            ("1001", "INV-1001", true),
            ("INV-1001", "INV-1002 for 1001 days", false),
            ("ann@example.com", "<Ann@Example.com>", true),
            ("ann@example.com", "Ann wrote to bo@example.com", false),
            ("请求退款", "我想请求退款谢谢", true),
            ("refund twice", "refund", false),
        ] {
            let terms = of_text(text);
            assert_eq!(of_text(query).iter().all(|term| terms.contains(term)), is_found, "{query} in {text}");
        }
    }
}
