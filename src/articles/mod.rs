//! Help articles: from a Markdown, MDX, HTML or text file to the passages that a customer may be sent.

mod blocks;
mod comments;
mod dialects;
mod markdown;
mod metadata;
mod navigation;
mod passages;
#[cfg(test)]
mod tests;
mod text;
mod tree;
mod web_page;

use std::path::Path;

use url::Url;

use self::{blocks::Block, metadata::Metadata};
pub use self::{
    metadata::{Visibility, front_matter_field},
    passages::{Passage, sentences},
    web_page::WebPage,
};
use crate::domain::clip;

/// A longer file is a page that happens to begin with a quotation.
const LONGEST_WRITTEN_ANSWER: usize = 2_400;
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
    #[error("it is not Markdown, MDX, HTML or text")]
    OtherFormat,
    /// Whoever wrote it would want to mend it.
    #[error("{0}")]
    Faulty(String),
}

impl Article {
    pub fn read(content: &str, format: Format, location: &Location<'_>) -> Result<Article, Skip> {
        let content = content.replace("\r\n", "\n").replace('\r', "\n").replace('\0', "");
        let (front_matter, body) = metadata::split(&content).map_err(Skip::Faulty)?;
        let is_bare_markdown = front_matter.is_none() && format == Format::Markdown;
        let mut metadata = front_matter.unwrap_or_default();
        let link = |metadata: &Metadata| metadata.link(location.id, location.site);
        let mut written_answer = None;
        let mut blocks = match format {
            Format::Text => text::blocks(body, metadata.title().is_none()),
            Format::Html => web_page::read(body, &mut metadata, link),
            Format::Markdown | Format::Mdx => {
                let mut source = comments::without_comments(body);
                if is_bare_markdown && let Some(quoting) = markdown::with_quoted_questions(&source) {
                    written_answer =
                        Some(quoting.answer.clone()).filter(|it| it.chars().count() <= LONGEST_WRITTEN_ANSWER);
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
            _ => passages::of(&navigation::without_signposts(blocks)),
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

    /// The passage of that number. An edit may have left fewer, and then it is the first.
    pub fn passage(&self, number: usize) -> &Passage {
        self.passages.get(number).unwrap_or(&self.passages[0])
    }

    /// What the customer is sent.
    pub fn reply(&self, passage: usize) -> String {
        let text = &self.passage(passage).text;
        match &self.url {
            _ if self.is_written_answer => text.clone(),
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
