//! Reads the reply to an offer of articles' titles, and a request for the rest of an article.

use super::{Context, Interpreter};
use crate::{
    articles::Article,
    domain::{Choice, Excerpt, Lookup, LookupResult, Meaning},
    understanding::{self, Reading},
};

fn meaning_only(meaning: Meaning) -> Reading {
    Reading { meanings: vec![meaning], ..Reading::default() }
}

impl Interpreter {
    /// The pick of an offered title, or "what next?". `None` for any other message.
    pub(super) async fn read_reply_to_articles(&self, context: Context<'_>, text: &str) -> Option<Reading> {
        let last = context.situation.lookups.last.as_ref()?;
        let Some(excerpt) = last.excerpt() else { return self.read_reply_to_an_offer(context, last, text).await };
        let next = excerpt.passages.iter().max()? + 1;
        let has_more = next < self.article(context, &excerpt.article)?.passages.len();
        let rest = LookupResult::Excerpt(Excerpt { article: excerpt.article.clone(), passages: vec![next] });
        (has_more && understanding::asks_for_the_rest(text)).then(|| Reading {
            lookup: Some(Lookup::new(&last.question, rest)),
            ..meaning_only(Meaning::Ask { question: text.to_owned() })
        })
    }

    async fn read_reply_to_an_offer(&self, context: Context<'_>, offer: &Lookup, text: &str) -> Option<Reading> {
        let articles: Vec<&Article> = offer.titles().iter().filter_map(|id| self.article(context, id)).collect();
        let titles: Vec<Choice> = articles.iter().map(|article| Choice::saying(&article.title)).collect();
        let person = self.settings.notices.person_button(context.state.language.as_deref());
        let picked = understanding::pick(&titles, text, "");
        if picked.is_empty()
            && understanding::pick(&[&titles[..], std::slice::from_ref(&person)].concat(), text, "") == [&person]
        {
            return Some(meaning_only(Meaning::WantsPerson));
        }
        let parsed = self.phrasebook.parse(text);
        let only_means = |meaning| parsed.rest.is_empty() && parsed.meanings.contains(&meaning);
        let ruled_out = text
            .to_lowercase()
            .strip_prefix("not ")
            .map(|rest| understanding::pick(&titles, rest, ""))
            .unwrap_or_default();
        let is_wanted = |title: &Choice| match (&picked[..], &ruled_out[..]) {
            ([], []) => only_means(Meaning::Agree) && (titles.len() == 1 || !only_means(Meaning::Thank)),
            ([], _) => !ruled_out.contains(&title),
            ([first, ..], _) => *first == title,
        };
        let wanted: Vec<&Article> =
            articles.into_iter().zip(&titles).filter(|(_, title)| is_wanted(title)).map(|(it, _)| it).collect();
        let refuses = understanding::picks_none(text)
            || !ruled_out.is_empty()
            || (only_means(Meaning::Decline) && !only_means(Meaning::Thank));
        let (meaning, result) = match wanted[..] {
            [] => return (refuses && !titles.is_empty()).then(|| meaning_only(Meaning::NotHelped)),
            [article] => {
                let question = format!("{} {}", offer.question, if text == article.title { "" } else { text });
                let excerpt = self.triage.knowledge.excerpt(context.specialist, &article.id, &question, &[]).await?;
                (Meaning::Choose { label: article.title.clone() }, LookupResult::Excerpt(excerpt))
            }
            _ => (Meaning::Unclear, LookupResult::Titles(wanted.iter().map(|article| article.id.clone()).collect())),
        };
        Some(Reading { lookup: Some(Lookup::new(&offer.question, result)), ..meaning_only(meaning) })
    }
}
