//! What Baton itself says to customers.

use std::{collections::BTreeMap, sync::LazyLock};

use serde::Deserialize;

use crate::domain::{Choice, Notice};

type Texts = BTreeMap<Notice, String>;

const FILES: [(&str, &str); 7] = [
    ("en", include_str!("en.toml")),
    ("de", include_str!("de.toml")),
    ("es", include_str!("es.toml")),
    ("fr", include_str!("fr.toml")),
    ("it", include_str!("it.toml")),
    ("nl", include_str!("nl.toml")),
    ("pt", include_str!("pt.toml")),
];

static BUILT_IN: LazyLock<BTreeMap<&str, Texts>> = LazyLock::new(|| {
    FILES.into_iter().map(|(language, file)| (language, toml::from_str(file).expect("valid notices"))).collect()
});

/// The desk's own wordings, by language. `default` stands for any other.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Notices(BTreeMap<String, Texts>);

impl Notices {
    /// The desk's wording comes before Baton's own, whatever its language.
    pub fn text(&self, notice: Notice, language: Option<&str>) -> &str {
        let configured =
            language.into_iter().chain(["default"]).find_map(|language| self.0.get(language)?.get(&notice));
        let built_in = language.and_then(|language| BUILT_IN.get(language)).unwrap_or(&BUILT_IN["en"]);
        configured.filter(|text| !text.trim().is_empty()).unwrap_or(&built_in[&notice])
    }

    /// The text, with `{subject}` filled in.
    pub fn about(&self, subject: &str, notice: Notice, language: Option<&str>) -> String {
        self.text(notice, language).replace("{subject}", subject)
    }

    /// A question such as "Which of these do you mean?", with the list of choices as its subject.
    pub fn listing(&self, choices: &[Choice], notice: Notice, language: Option<&str>) -> String {
        let lines: Vec<String> = choices.iter().map(|choice| format!("- {}", choice.label)).collect();
        self.about(&lines.join("\n"), notice, language)
    }

    pub fn yes_and_no(&self, language: Option<&str>) -> Vec<Choice> {
        [Notice::Yes, Notice::No].map(|notice| Choice::saying(self.text(notice, language))).into()
    }

    pub fn person_button(&self, language: Option<&str>) -> Choice {
        Choice::saying(self.text(Notice::TalkToPerson, language))
    }

    /// The desk's own wordings of it, in any language.
    pub fn rewordings(&self, notice: Notice) -> impl Iterator<Item = &String> {
        self.0.values().filter_map(move |texts| texts.get(&notice))
    }

    /// The languages for which the desk has a wording.
    pub fn languages(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str).filter(|language| *language != "default")
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;

    #[test]
    fn every_language_has_every_notice_with_the_same_blanks() {
        for (language, texts) in BUILT_IN.iter() {
            for notice in Notice::VARIANTS {
                let has_subject = |texts: &Texts| texts[notice].contains("{subject}");
                assert_eq!(has_subject(texts), has_subject(&BUILT_IN["en"]), "{language} {notice:?}");
            }
        }
    }

    #[test]
    fn the_desk_s_wording_comes_first() {
        let notices: Notices = toml::from_str("default.dropped = 'Bene.'\nfr.dropped = 'Bon.'").unwrap();
        assert_eq!(notices.text(Notice::Dropped, Some("fr")), "Bon.");
        assert_eq!(notices.text(Notice::Dropped, Some("de")), "Bene.");
        assert_eq!(notices.text(Notice::No, Some("de")), "Nein");
        assert_eq!(notices.text(Notice::No, Some("fi")), "No");
    }
}
