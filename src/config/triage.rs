use std::{collections::BTreeMap, path::PathBuf};

use serde::Deserialize;

use super::{Pattern, Placement, Settings};
use crate::{
    domain::Priority,
    expression::Expression,
    tickets::{OUT_OF_SCOPE, Ticket},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TriageMode {
    /// Rules, then local, then the model if local is unsure.
    #[default]
    Cascade,
    Local,
    Model,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TriageSettings {
    pub mode: TriageMode,
    pub model: Option<String>,
    /// Added to the model's prompt.
    pub instructions: Option<String>,
    pub target_precision: f64,
    pub rules: Vec<Rule>,
    /// Labelled tickets, added to the routes' own examples.
    pub examples_file: Option<PathBuf>,
    /// Texts that belong to no route.
    pub out_of_scope: Vec<String>,
    /// A random sample of real traffic, with its right routes.
    pub reviewed_file: Option<PathBuf>,
    /// The rows of that file.
    #[serde(skip)]
    pub reviewed: Vec<(String, Placement)>,
}

impl Default for TriageSettings {
    fn default() -> Self {
        TriageSettings {
            mode: TriageMode::default(),
            model: None,
            instructions: None,
            target_precision: 0.95,
            rules: Vec::new(),
            examples_file: None,
            out_of_scope: Vec::new(),
            reviewed_file: None,
            reviewed: Vec::new(),
        }
    }
}

impl TriageSettings {
    pub fn model_in_use(&self) -> Option<&str> {
        self.model.as_deref().filter(|_| self.mode != TriageMode::Local)
    }
}

/// Forces a route or a priority. The first rule that fires for each wins.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub name: String,
    pub matches: Option<Pattern>,
    /// Over `text`, `details`, `customer` and `context`.
    pub when: Option<Expression>,
    pub route: Option<String>,
    pub priority: Option<Priority>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EncoderSettings {
    /// `false` leaves word features alone, and fetches nothing.
    pub enabled: bool,
    /// A Hugging Face repository, in place of the default one.
    pub repository: Option<String>,
    pub revision: Option<String>,
    /// A local folder, in place of a repository.
    pub folder: Option<PathBuf>,
    /// The ONNX file within the repository or folder.
    pub file: Option<String>,
    pub multilingual: bool,
}

impl Default for EncoderSettings {
    fn default() -> Self {
        EncoderSettings {
            enabled: true,
            repository: None,
            revision: None,
            folder: None,
            file: None,
            multilingual: false,
        }
    }
}

impl EncoderSettings {
    pub fn is_default(&self) -> bool {
        self.repository.is_none() && self.revision.is_none() && self.folder.is_none() && self.file.is_none()
    }
}

impl Settings {
    /// This desk with one bare route for each label, in place of its own routes.
    pub fn with_routes_from<'a>(&self, tickets: impl IntoIterator<Item = &'a Ticket>) -> Result<Settings, String> {
        let mut desk = Settings { specialists: BTreeMap::new(), chains: BTreeMap::new(), ..self.clone() };
        desk.triage.out_of_scope.clear();
        desk.triage.reviewed.clear();
        desk.triage.rules.iter_mut().for_each(|rule| rule.route = None);
        for ticket in tickets.into_iter().filter(|ticket| !ticket.text.is_empty()) {
            match ticket.label.as_deref() {
                Some(OUT_OF_SCOPE) => desk.triage.out_of_scope.push(ticket.text.clone()),
                Some(label) => desk.specialists.entry(label.to_owned()).or_default().examples.push(ticket.text.clone()),
                None => {}
            }
        }
        if desk.specialists.is_empty() {
            return Err(format!("no example has a label other than `{OUT_OF_SCOPE}`"));
        }
        Ok(desk)
    }
}
