//! Help articles: from a Markdown, MDX, HTML or text file to the passages that a customer may be sent.

mod blocks;
mod comments;
mod dialects;
mod front_matter;
mod markdown;
mod metadata;
mod navigation;
mod passages;
mod staff;
#[cfg(test)]
mod tests;
mod text;
mod tree;
mod web_page;

use std::path::Path;

use url::Url;

use self::{blocks::Block, metadata::Metadata};
pub use self::{
    front_matter::front_matter_field,
    metadata::{Visibility, forbids_indexing},
    passages::{LONGEST_PASSAGE, Passage, sentences},
    web_page::WebPage,
};
use crate::domain::clip;

/// With fewer quoted lines than this, a file may be a page that happens to begin with a quotation. A long one is.
const ENOUGH_QUESTIONS: usize = 5;
const LONGEST_WITH_FEW_QUESTIONS: usize = 2_400;
const LONGEST_TITLE: usize = 200;

#[derive(Clone, Debug, PartialEq)]
pub struct Article {
    /// Its path in its folder, without the ending.
    pub id: String,
    pub title: String,
    pub url: Option<String>,
    /// Ways of asking for it. They are searched and never sent.
    pub questions: Vec<String>,
    /// At least one.
    pub passages: Vec<Passage>,
    pub is_staff_only: bool,
    /// It was written as a reply, under the quoted questions that it answers. Any other article is a page.
    pub is_written_answer: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Markdown,
    Mdx,
    Html,
    Text,
}

impl Format {
    pub fn of(file: &Path) -> Option<Format> {
        match &*file.extension()?.to_string_lossy().to_lowercase() {
            "md" | "markdown" => Some(Format::Markdown),
            "mdx" => Some(Format::Mdx),
            "html" | "htm" => Some(Format::Html),
            "txt" => Some(Format::Text),
            _ => None,
        }
    }
}

/// Where an article is kept, and where it is published.
pub struct Location<'a> {
    pub id: &'a str,
    /// The address under which its folder is published.
    pub site: Option<&'a Url>,
}

/// Why a file is no article.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Skip {
    #[error("it is a draft")]
    Draft,
    #[error("its name begins with `_`, which makes it a part of other pages")]
    Partial,
    #[error("it is not Markdown, MDX, HTML or text")]
    OtherFormat,
    /// Whoever wrote it would want to mend it.
    #[error("{0}")]
    Faulty(String),
}

impl Article {
    pub fn read(content: &str, format: Format, location: &Location<'_>) -> Result<Article, Skip> {
        let content = content.replace("\r\n", "\n").replace('\r', "\n").replace('\0', "");
        let (front_matter, body) = front_matter::split(&content).map_err(Skip::Faulty)?;
        let is_bare_markdown = front_matter.is_none() && format == Format::Markdown;
        let mut metadata = front_matter.unwrap_or_default();
        let body = &staff::without_marked_stretches(body);
        let link = |metadata: &Metadata| metadata.link(location.id, location.site);
        let mut written_answer = None;
        let mut blocks = match format {
            Format::Text => text::blocks(body, metadata.title().is_none()),
            Format::Html => web_page::read(body, &mut metadata, link),
            Format::Markdown | Format::Mdx => {
                let mut source = comments::without_comments(body);
                if is_bare_markdown && let Some(quoting) = markdown::with_quoted_questions(&source) {
                    let is_a_reply = quoting.questions.len() >= ENOUGH_QUESTIONS
                        || quoting.answer.chars().count() <= LONGEST_WITH_FEW_QUESTIONS;
                    written_answer = Some(quoting.answer.clone())
                        .filter(|answer| is_a_reply && !staff::has_withheld_element(answer));
                    metadata.add_all("title", quoting.title);
                    metadata.add_all("questions", quoting.questions);
                    source = quoting.answer;
                }
                markdown::blocks(&source, format, link(&metadata).as_deref())
            }
        };
        let visibility = metadata.visibility();
        if visibility == Visibility::Draft {
            return Err(Skip::Draft);
        }
        let title = take_title(&mut blocks, metadata.title()).unwrap_or_else(|| title_from_id(location.id));
        let passages = match &written_answer {
            Some(answer) if !answer.is_empty() => vec![Passage { headings: String::new(), text: answer.clone() }],
            _ => passages::of(&navigation::without_labels(blocks)),
        };
        if passages.is_empty() {
            return Err(Skip::Faulty("it has no answer under its title".to_owned()));
        }
        Ok(Article {
            id: location.id.to_owned(),
            title: clip(&title, LONGEST_TITLE),
            url: link(&metadata),
            questions: metadata.questions(),
            passages,
            is_staff_only: visibility == Visibility::Staff,
            is_written_answer: written_answer.is_some(),
        })
    }

    /// Its questions are enough to tell what it is for, and so what it is not for.
    pub fn is_chosen_by_its_questions(&self) -> bool {
        self.is_written_answer && self.questions.len() >= ENOUGH_QUESTIONS
    }

    /// These passages, in the order of the page. If an edit has left none of them, the first.
    pub fn text_of(&self, numbers: &[usize]) -> String {
        let wanted = self.passages.iter().enumerate().filter(|(number, _)| numbers.contains(number));
        let texts: Vec<&str> = wanted.map(|(_, passage)| passage.text.as_str()).collect();
        if texts.is_empty() { self.passages[0].text.clone() } else { texts.join("\n\n") }
    }

    /// What the customer is sent.
    pub fn reply(&self, passages: &[usize]) -> String {
        let text = self.text_of(passages);
        match &self.url {
            _ if self.is_written_answer => text,
            Some(url) => format!("{}\n\n{text}\n\n{url}", self.title),
            None => format!("{}\n\n{text}", self.title),
        }
    }
}

/// The declared title, or else the opening heading. A heading that only says the title again is removed.
fn take_title(blocks: &mut Vec<Block>, declared: Option<String>) -> Option<String> {
    let is_title = |(at, block): (usize, &Block)| match (block, &declared) {
        (Block::Heading { text, .. }, Some(title)) => text.eq_ignore_ascii_case(title),
        (Block::Heading { level, .. }, None) => at == 0 || *level == 1,
        _ => false,
    };
    match blocks.iter().enumerate().position(is_title).map(|at| blocks.remove(at)) {
        Some(Block::Heading { text, .. }) => declared.or(Some(text)),
        _ => declared,
    }
}

fn title_from_id(id: &str) -> String {
    let page = id.strip_suffix("/index").unwrap_or(id);
    page.rsplit('/').next().unwrap_or(page).replace(['-', '_'], " ")
}
