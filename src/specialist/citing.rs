//! Holds a model's answer to the passages that it was given, and names them to the customer.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{Run, SEARCH_ARTICLES, results};
use crate::{
    articles::Article,
    domain::{Item, Lookup, Report, ReturnStatus},
    intake::words::{fold, words},
};

/// Shorter words are in any text.
const SHORTEST_TELLING_WORD: usize = 4;
const FEWEST_SHARED_WORDS: usize = 3;

/// One result of a model's search.
#[derive(Serialize, Deserialize)]
pub struct GivenPassage {
    id: String,
    title: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    text: String,
}

impl GivenPassage {
    pub fn of(article: &Article, passages: &[usize]) -> GivenPassage {
        let Article { id, title, url, .. } = article;
        GivenPassage { id: id.clone(), title: title.clone(), url: url.clone(), text: article.text_of(passages) }
    }
}

impl Run<'_> {
    /// A page that is cited, though the run has neither found nor sent it.
    pub(super) fn page_cited_unseen(&self, cited: &[String]) -> Option<&str> {
        let given = given_in(&self.items);
        let sent = self.lookups().sent;
        let is_seen = |page: &Article| {
            given.iter().any(|passage| passage.id == page.id) || sent.iter().any(|passage| passage.article == page.id)
        };
        cited.iter().find_map(|name| {
            let mut named = self.specialist.pages().filter(|page| page.id == *name || page.title == *name);
            named.next().filter(|first| !is_seen(first) && !named.any(is_seen)).map(|page| page.id.as_str())
        })
    }

    /// Cites the passage that the reply was made from, if the model cited none, and adds each cited page's title and
    /// link to a reply that `reaches_customer`. Gives the question, if the model searched and gave up.
    pub(super) fn cite_sources(&self, report: &mut Report, reaches_customer: bool) -> Option<Lookup> {
        let (given, just_given) = (given_in(&self.items), given_in(self.this_turn()));
        let is_cited = |report: &Report, passage: &GivenPassage| {
            report.evidence.iter().any(|name| *name == passage.id || *name == passage.title)
        };
        if !given.iter().any(|passage| is_cited(report, passage)) {
            let source = report.reply.as_deref().and_then(|reply| source_of(reply, &just_given));
            report.evidence.extend(source.map(|passage| passage.id.clone()));
        }
        let mut cited: Vec<&GivenPassage> = given.iter().filter(|passage| is_cited(report, passage)).collect();
        let has_searched = results(self.this_turn()).any(|result| result.tool == SEARCH_ARTICLES);
        if has_searched && cited.is_empty() && report.status == ReturnStatus::Blocked {
            return Some(self.nothing_found());
        }
        let reply = report.reply.as_mut().filter(|reply| reaches_customer && !reply.trim().is_empty())?;
        let mut listed = HashSet::new();
        cited.retain(|passage| {
            let is_named = reply.contains(passage.url.as_ref().unwrap_or(&passage.title));
            !is_named && self.specialist.has_page(&passage.id) && listed.insert(&passage.id)
        });
        for GivenPassage { title, url, .. } in cited {
            reply.extend(["\n\n", title]);
            reply.extend(url.iter().flat_map(|url| ["\n", url]));
        }
        None
    }
}

fn given_in(items: &[&Item]) -> Vec<GivenPassage> {
    let searches = results(items).filter(|result| result.tool == SEARCH_ARTICLES);
    let found = searches.filter_map(|result| serde_json::from_str(&result.outcome.as_ref().ok()?.text()).ok());
    found.flat_map(|passages: Vec<GivenPassage>| passages).collect()
}

/// The passage that the reply links to, or else the one that has the most of its words, if that is half of them.
fn source_of<'a>(reply: &str, passages: &'a [GivenPassage]) -> Option<&'a GivenPassage> {
    let telling = |text: &str| -> HashSet<String> {
        words(&fold(text)).filter(|word| word.len() >= SHORTEST_TELLING_WORD).map(str::to_owned).collect()
    };
    let said = telling(reply);
    let shared =
        |passage: &GivenPassage| telling(&format!("{} {}", passage.title, passage.text)).intersection(&said).count();
    let linked = passages.iter().find(|passage| passage.url.as_ref().is_some_and(|url| reply.contains(url)));
    let likest = passages.iter().rev().max_by_key(|passage| shared(passage));
    linked.or(likest.filter(|passage| shared(passage) >= FEWEST_SHARED_WORDS.max(said.len().div_ceil(2))))
}
