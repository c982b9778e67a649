//! Collects what is wrong with a desk.

use std::collections::{BTreeMap, HashSet};

use super::{Settings, Translated};
use crate::{
    domain::suggestion,
    expression::{Argument, Expression, Template, is_built_in},
};

/// What every rule, step and text of a conversation can read.
pub(super) const CONVERSATION: [&str; 5] = ["customer", "context", "language", "now", "actions"];

/// What is wrong, by dotted path.
#[derive(Default)]
pub(super) struct Faults {
    /// The desk cannot be served.
    pub errors: Vec<(String, String)>,
    /// A step or a rule would fail if it were reached. `baton check` fails, but a desk that is in service still starts.
    pub flaws: Vec<(String, String)>,
}

impl Faults {
    pub fn add(&mut self, path: impl Into<String>, message: impl Into<String>) {
        add_once(&mut self.errors, (path.into(), message.into()));
    }

    pub fn flaw(&mut self, path: &str, flaw: Option<String>) {
        if let Some(flaw) = flaw {
            add_once(&mut self.flaws, (path.to_owned(), flaw));
        }
    }

    pub fn require(&mut self, sound: bool, path: impl Into<String>, message: &str) {
        if !sound {
            self.add(path, message);
        }
    }

    pub fn origins<'a>(&mut self, path: &str, origins: impl IntoIterator<Item = &'a String>) {
        for origin in origins {
            let exact = url::Url::parse(origin).is_ok_and(|url| url.origin().ascii_serialization() == *origin);
            self.require(exact, path, "write an origin as \"https://help.example\", with no path");
        }
    }

    pub fn known<'a>(
        &mut self,
        path: impl Into<String>,
        what: &str,
        name: &str,
        names: impl IntoIterator<Item = &'a str>,
    ) {
        let names: Vec<&str> = names.into_iter().collect();
        if !names.contains(&name) {
            self.add(path, format!("there is no {what} named `{name}`.{}", suggestion(name, names)));
        }
    }

    pub fn all_known<'a, T>(
        &mut self,
        path: &str,
        what: &str,
        used: impl IntoIterator<Item = &'a String>,
        table: &BTreeMap<String, T>,
    ) {
        used.into_iter().for_each(|name| self.known(path, what, name, keys(table)));
    }

    fn reads_only<'a>(&mut self, path: &str, used: &HashSet<String>, scope: impl IntoIterator<Item = &'a str>) {
        let scope: Vec<&str> = scope.into_iter().collect();
        for name in used.iter().filter(|name| !is_built_in(name)) {
            self.known(path, "value", name, scope.iter().copied());
        }
    }

    pub fn condition<'a>(&mut self, path: &str, condition: &Expression, scope: impl IntoIterator<Item = &'a str>) {
        self.reads_only(path, condition.names(), scope);
        self.flaw(path, condition.flaw_as_condition());
    }

    pub fn value<'a>(&mut self, path: &str, value: &Expression, scope: impl IntoIterator<Item = &'a str>) {
        self.reads_only(path, value.names(), scope);
        self.flaw(path, value.flaw());
    }

    pub fn text<'a>(&mut self, path: &str, text: &Template, scope: impl IntoIterator<Item = &'a str>) {
        self.reads_only(path, &text.needs(), scope);
        self.flaw(path, text.flaw());
    }

    pub fn translated<'a>(
        &mut self,
        path: &str,
        texts: &Translated<Template>,
        scope: impl IntoIterator<Item = &'a str> + Clone,
    ) {
        texts.all().for_each(|text| self.text(path, text, scope.clone()));
    }

    pub fn argument<'a>(&mut self, path: &str, argument: &Argument, scope: impl IntoIterator<Item = &'a str> + Clone) {
        for part in argument.parts() {
            match part {
                Argument::Computed(value) => self.value(path, value, scope.clone()),
                Argument::Text(text) => self.text(path, text, scope.clone()),
                _ => {}
            }
        }
    }

    /// That the tool is there, and takes these arguments and needs no others.
    pub fn call(&mut self, settings: &Settings, path: &str, name: &str, with: &BTreeMap<String, Argument>) {
        let Some(tool) = settings.tools.get(name) else {
            return self.known(path, "tool", name, keys(&settings.tools));
        };
        if let Some(arguments) = tool.argument_names() {
            let free = arguments.iter().copied().filter(|argument| !tool.bind.contains_key(*argument));
            keys(with).for_each(|given| self.known(path, "argument", given, free.clone()));
        }
        let required = tool.parameters.as_ref().and_then(|schema| schema.get("required")?.as_array());
        for needed in required.into_iter().flatten().filter_map(|needed| needed.as_str()) {
            let given = with.contains_key(needed) || tool.bind.contains_key(needed);
            self.require(given, path, &format!("`{name}` needs the argument `{needed}`"));
        }
    }
}

/// A routine is checked wherever it is run, and would else have each fault as often.
fn add_once(found: &mut Vec<(String, String)>, fault: (String, String)) {
    if !found.contains(&fault) {
        found.push(fault);
    }
}

pub(super) fn keys<T>(table: &BTreeMap<String, T>) -> impl Iterator<Item = &str> {
    table.keys().map(String::as_str)
}
