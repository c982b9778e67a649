use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use serde::Deserialize;

use super::{ArticleFolder, Hours, Mode, SkippedFile, Span, WebUrl};
use crate::{
    articles::Article,
    domain::{Constraint, Excerpt, Map, OwnerKind, Priority},
    expression::{Argument, Expression},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum History {
    #[default]
    Structured,
    Summary,
    Full,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ForwardContext {
    #[default]
    None,
    All,
    Only(Vec<String>),
    Except(Vec<String>),
}

impl ForwardContext {
    /// What crosses, and the keys of what does not.
    pub fn split(&self, context: &Map) -> (Map, Vec<String>) {
        let crosses = |key: &String| match self {
            ForwardContext::None => false,
            ForwardContext::All => true,
            ForwardContext::Only(keys) => keys.contains(key),
            ForwardContext::Except(keys) => !keys.contains(key),
        };
        let forwarded = context.iter().filter(|(key, _)| crosses(key)).map(|(key, value)| (key.clone(), value.clone()));
        (forwarded.collect(), context.keys().filter(|key| !crosses(key)).cloned().collect())
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Specialist {
    pub description: String,
    pub kind: OwnerKind,
    pub examples: Vec<String>,
    /// One example a line, or a table with a text column.
    pub examples_file: Option<PathBuf>,
    /// The team's own categories of tickets that belong here.
    pub labels: Vec<String>,
    /// Those of its examples that have one of the labels, each after its label.
    #[serde(skip)]
    pub labelled_examples: Vec<(String, String)>,
    /// Triage never chooses it; it is reached by a handoff, a consult or a chain.
    pub internal: bool,

    pub mode: Option<Mode>,
    pub model: Option<String>,
    pub instructions: String,
    pub tools: Vec<String>,
    pub procedures: Vec<String>,
    /// A folder of help articles.
    #[serde(rename = "articles")]
    pub articles_folder: Option<PathBuf>,
    /// Where that folder is published, for the links of pages that name none.
    pub articles_url: Option<WebUrl>,
    /// Those that a customer may see.
    #[serde(skip)]
    pub articles: Vec<Arc<Article>>,
    #[serde(skip)]
    pub staff_articles: Vec<Arc<Article>>,
    #[serde(skip)]
    pub skipped_files: Vec<SkippedFile>,
    /// Run before a model's `complete` is believed.
    pub checks: Vec<String>,
    pub hands_off_to: Vec<String>,
    pub consults: Vec<String>,

    pub accept_within: Option<Span>,
    pub answer_within: Option<Span>,
    /// Who gets an offer that is declined or expires. By default, `human`.
    pub fallback: Option<String>,
    /// When a queue of people is open. By default, always.
    pub hours: Option<Hours>,

    pub history: History,
    pub forward_context: Option<ForwardContext>,
    pub read_only: bool,
    /// The least priority of what it is handed.
    pub priority: Option<Priority>,
    pub objective: Option<String>,
    pub scope: Vec<String>,
    pub non_goals: Vec<String>,
    pub constraints: Vec<Constraint>,
    pub approach: Option<String>,
    pub required_checks: Vec<String>,
    pub done_when: Vec<String>,
    pub if_blocked: Option<String>,
    pub max_reply_words: Option<usize>,
}

impl Specialist {
    pub fn article(&self, id: &str) -> Option<&Article> {
        self.articles.iter().find(|article| article.id == id).map(|article| &**article)
    }

    /// What the customer is sent of it. `None` if an edit has removed the article.
    pub fn reply_from(&self, excerpt: &Excerpt) -> Option<String> {
        Some(self.article(&excerpt.article)?.reply(&excerpt.passages))
    }

    /// Its articles that are a help centre's pages, and no written answers.
    pub fn pages(&self) -> impl Iterator<Item = &Article> {
        self.articles.iter().map(|article| &**article).filter(|article| !article.is_written_answer)
    }

    pub fn has_pages(&self) -> bool {
        self.pages().next().is_some()
    }

    pub fn has_page(&self, id: &str) -> bool {
        self.article(id).is_some_and(|article| !article.is_written_answer)
    }

    pub fn set_articles(&mut self, folder: ArticleFolder) {
        self.articles = folder.public;
        self.staff_articles = folder.staff_only;
        self.skipped_files = folder.skipped;
    }

    pub fn has_only_a_model(&self) -> bool {
        self.model.is_some() && self.procedures.is_empty() && self.articles.is_empty()
    }

    pub fn lists_procedure(&self, name: &str) -> bool {
        self.procedures.iter().any(|listed| listed == name)
    }
}

/// A read that shows whether the work was really done.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Check {
    pub description: String,
    /// It applies only once this tool has succeeded, and sees that call's `args`.
    pub after: Option<String>,
    pub call: String,
    #[serde(default)]
    pub with: BTreeMap<String, Argument>,
    /// Over `result`, besides what `with` sees.
    pub expect: Expression,
}

/// Specialists that own a conversation one after another. It is a route like any specialist.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Chain {
    pub description: String,
    #[serde(default)]
    pub examples: Vec<String>,
    #[serde(default)]
    pub internal: bool,
    pub phases: Vec<Phase>,
    #[serde(default = "default_max_passes")]
    pub max_passes: u32,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Phase {
    pub specialist: String,
    #[serde(default = "default_parts")]
    pub receives: Vec<PacketPart>,
    /// Makes this phase a review: work that it says remains goes back to that earlier phase.
    pub sends_back_to: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PacketPart {
    Reply,
    Summary,
    Findings,
    Evidence,
    Actions,
    NextActions,
    OpenQuestions,
    RemainingWork,
}

fn default_max_passes() -> u32 {
    3
}

fn default_parts() -> Vec<PacketPart> {
    vec![PacketPart::Summary, PacketPart::Findings]
}
