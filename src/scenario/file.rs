//! A scenario file, read and checked against its desk.

use std::{collections::BTreeMap, fs, path::Path};

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use toml::Spanned;

use crate::{
    config::{Settings, with_suggestion},
    domain::{Customer, Effect, Map, Priority, Status, suggestion},
};

/// The `owner` or the `customer` of a conversation that has none.
pub const NOBODY: &str = "nobody";

pub type Name = Spanned<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    #[serde(skip)]
    pub file: String,
    #[serde(skip)]
    text: String,
    #[serde(default)]
    pub description: String,
    pub customer: Option<Customer>,
    #[serde(default)]
    pub context: Map,
    /// What reads return whenever a turn's `calls` does not say.
    #[serde(default)]
    pub reads: BTreeMap<Name, Json>,
    pub turns: Vec<Spanned<Turn>>,
}

/// One move by the customer or by staff, and what should follow.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Turn {
    pub say: Option<String>,
    pub staff: Option<Spanned<Verdict>>,
    #[serde(default)]
    pub calls: Vec<Call>,
    pub held: Option<Held>,
    pub refused: Option<Name>,
    pub procedure: Option<Name>,
    pub handoffs: Option<Spanned<Vec<Name>>>,
    pub open_requests: Option<Spanned<Vec<Name>>>,
    pub owner: Option<Name>,
    pub customer: Option<Name>,
    pub status: Option<Spanned<Status>>,
    pub priority: Option<Spanned<Priority>>,
    pub reply_has: Option<Spanned<Phrases>>,
    pub reply_lacks: Option<Spanned<Phrases>>,
    pub choices: Option<Spanned<Vec<String>>>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Approves,
    Rejects,
}

/// A call that must be made, and its answer.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    pub tool: Name,
    #[serde(default)]
    pub with: BTreeMap<Name, Json>,
    pub returns: Option<Json>,
    /// An HTTP status.
    pub fails: Option<Spanned<u16>>,
}

/// A call that must be held for approval.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Held {
    pub tool: Name,
    #[serde(default)]
    pub with: BTreeMap<Name, Json>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "this must be a text, or a list of texts")]
pub enum Phrases {
    One(String),
    Several(Vec<String>),
}

impl Phrases {
    pub fn each(&self) -> &[String] {
        match self {
            Phrases::One(phrase) => std::slice::from_ref(phrase),
            Phrases::Several(phrases) => phrases,
        }
    }
}

/// A TOML value as JSON, in which a date is a string.
#[derive(Clone)]
pub struct Json(pub Value);

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Json, D::Error> {
        fn convert(value: toml::Value) -> Value {
            match value {
                toml::Value::Datetime(time) => time.to_string().into(),
                toml::Value::Array(items) => items.into_iter().map(convert).collect(),
                toml::Value::Table(fields) => fields.into_iter().map(|(name, field)| (name, convert(field))).collect(),
                plain => serde_json::json!(plain),
            }
        }
        toml::Value::deserialize(from).map(convert).map(Json)
    }
}

impl Scenario {
    /// Each fault comes with its file and line.
    pub fn read(path: &Path, settings: &Settings) -> Result<Scenario, Vec<String>> {
        let file = path.display().to_string();
        let text = fs::read_to_string(path).map_err(|error| vec![format!("cannot read {file}: {error}")])?;
        let located = |(at, fault): (usize, String)| format!("{file}:{}: {fault}", line(&text, at));
        let scenario: Scenario = toml::from_str(&text).map_err(|error| {
            vec![located((error.span().map_or(0, |span| span.start), with_suggestion(error.message())))]
        })?;
        let mut lint = Lint { settings, faults: Vec::new() };
        lint.scenario(&scenario);
        if !lint.faults.is_empty() {
            return Err(lint.faults.into_iter().map(located).collect());
        }
        Ok(Scenario { file, text, ..scenario })
    }

    pub fn line(&self, offset: usize) -> usize {
        line(&self.text, offset)
    }
}

fn line(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
}

struct Lint<'a> {
    settings: &'a Settings,
    faults: Vec<(usize, String)>,
}

impl Lint<'_> {
    fn require<T>(&mut self, sound: bool, at: &Spanned<T>, fault: &str) {
        self.faults.extend((!sound).then(|| (at.span().start, fault.to_owned())));
    }

    fn known<'a>(&mut self, what: &str, name: &Name, names: impl IntoIterator<Item = &'a str>) {
        let (names, written): (Vec<_>, &str) = (names.into_iter().collect(), name.get_ref());
        let fault = format!("there is no {what} named `{written}`.{}", suggestion(written, names.clone()));
        self.require(names.contains(&written), name, &fault);
    }

    fn call<'a>(&mut self, tool: &Name, arguments: impl IntoIterator<Item = &'a Name>) {
        let tools = &self.settings.tools;
        self.known("tool", tool, tools.keys().map(String::as_str));
        if let Some(names) = tools.get(tool.get_ref()).and_then(|tool| tool.argument_names()) {
            arguments.into_iter().for_each(|argument| self.known("argument", argument, names.clone()));
        }
    }

    fn scenario(&mut self, scenario: &Scenario) {
        self.faults.extend(scenario.turns.is_empty().then(|| (0, "a scenario needs a turn".to_owned())));
        for name in scenario.reads.keys() {
            self.call(name, []);
            let writes = self.settings.tools.get(name.get_ref()).is_some_and(|tool| tool.effect() == Effect::Write);
            self.require(!writes, name, "this tool writes, so each call of it must be in a turn's `calls`");
        }
        scenario.turns.iter().for_each(|turn| self.turn(turn));
    }

    fn turn(&mut self, written: &Spanned<Turn>) {
        let (turn, settings) = (written.get_ref(), self.settings);
        self.require(turn.say.is_some() != turn.staff.is_some(), written, "a turn needs either `say` or `staff`");
        self.require(turn.say.as_ref().is_none_or(|text| !text.trim().is_empty()), written, "`say` is blank");
        for call in &turn.calls {
            self.call(&call.tool, call.with.keys());
            if let Some(status) = &call.fails {
                self.require((400..600).contains(status.get_ref()), status, "`fails` is an HTTP status, 400 to 599");
            }
        }
        if let Some(held) = &turn.held {
            self.call(&held.tool, held.with.keys());
        }
        if let Some(tool) = &turn.refused {
            self.call(tool, []);
        }
        if let Some(name) = &turn.procedure {
            self.known("procedure", name, settings.procedures.keys().map(String::as_str));
        }
        let specialists = || settings.specialists.keys().map(String::as_str);
        if let Some(name) = &turn.owner {
            self.known("specialist", name, specialists().chain([NOBODY]));
        }
        for name in turn.handoffs.iter().flat_map(Spanned::get_ref) {
            self.known("specialist", name, specialists());
        }
        for name in turn.open_requests.iter().flat_map(Spanned::get_ref) {
            self.known("route", name, settings.destinations().chain([NOBODY]));
        }
        for phrases in turn.reply_has.iter().chain(&turn.reply_lacks) {
            let blank = phrases.get_ref().each().iter().any(|phrase| phrase.trim().is_empty());
            self.require(!blank, phrases, "a blank text is in every reply");
        }
    }
}
