//! From files to validated settings, with a file and a line on every error.

use std::{
    borrow::Cow,
    collections::HashMap,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::{Captures, Regex};
use serde::Deserialize;
use toml::{
    Spanned,
    de::{DeValue, Deserializer},
};

use super::{
    ArticleFolder, Placement, Settings, Source, Specialist, WebUrl, faults::Faults, files::Files, labels::place_all,
    routines, validate::validate,
};
use crate::{
    domain::{HUMAN, OwnerKind},
    tickets::{self, Columns, Ticket},
};

#[derive(Debug, thiserror::Error)]
#[error("{}", .0.join("\n"))]
pub struct ConfigError(Vec<String>);

/// Reads a desk. `variable` gives the value of a `${NAME}`.
pub fn load(source: &Source, variable: &dyn Fn(&str) -> Option<String>) -> Result<Settings, ConfigError> {
    let files = Files::read(source).map_err(|error| ConfigError(vec![error]))?;
    let mut document = files.merged().map_err(|error| ConfigError(vec![error]))?;
    let mut unset = Vec::new();
    document.get_mut().iter_mut().for_each(|(_, value)| expand(value, variable, &mut unset));
    if !unset.is_empty() {
        let messages = unset.iter().map(|(at, name)| files.located(*at, &format!("the variable {name} is not set")));
        return Err(ConfigError(messages.collect()));
    }
    let mut settings = Settings::deserialize(Deserializer::from(document.clone()))
        .map_err(|error| ConfigError(vec![files.explain(&error)]))?;

    let people = settings.specialists.entry(HUMAN.to_owned()).or_insert_with(|| Specialist {
        description: "People on the support team.".to_owned(),
        ..Specialist::default()
    });
    people.kind = OwnerKind::Human;
    let mut faults = Faults::default();
    read_linked_files(&mut settings, source, &mut faults);
    routines::link(&mut settings, &mut faults);
    validate(&settings, &mut faults);
    let root = DeValue::Table(document.into_inner());
    let locate = |found: &[(String, String)]| {
        let located =
            |(path, message): &(String, String)| files.located(offset_of(&root, path), &format!("{path}: {message}"));
        found.iter().map(located).collect()
    };
    if !faults.errors.is_empty() {
        return Err(ConfigError(locate(&[faults.errors, faults.flaws].concat())));
    }
    settings.flaws = locate(&faults.flaws);
    settings.version = source.version();
    Ok(settings)
}

fn expand(
    value: &mut Spanned<DeValue<'_>>,
    variable: &dyn Fn(&str) -> Option<String>,
    unset: &mut Vec<(usize, String)>,
) {
    let at = value.span().start;
    match value.get_mut() {
        DeValue::String(text) => {
            *text = Cow::Owned(with_variables(text, variable, &mut |name| unset.push((at, name.to_owned()))));
        }
        DeValue::Array(items) => items.iter_mut().for_each(|item| expand(item, variable, unset)),
        DeValue::Table(table) => table.iter_mut().for_each(|(_, item)| expand(item, variable, unset)),
        _ => {}
    }
}

/// A default can hold another variable, as in `${A:-${B}/path}`.
fn with_variables(text: &str, variable: &dyn Fn(&str) -> Option<String>, unset: &mut dyn FnMut(&str)) -> String {
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\$\{([A-Za-z_][A-Za-z0-9_]*)(?::-((?:\$\{[^}]*\}|[^}])*))?\}").expect("a valid pattern")
    });
    let value = |found: &Captures<'_>| match (variable(&found[1]), found.get(2)) {
        (Some(value), _) => value,
        (None, Some(default)) => with_variables(default.as_str(), variable, unset),
        (None, None) => {
            unset(&found[1]);
            String::new()
        }
    };
    REFERENCE.replace_all(text, value).into_owned()
}

/// Where the deepest part of a dotted path that exists is written.
fn offset_of(root: &DeValue<'_>, path: &str) -> usize {
    let mut here = root;
    let mut offset = 0;
    for part in path.split('.') {
        let Some(next) = here.get(part).or_else(|| here.get(part.parse::<usize>().ok()?)) else { break };
        offset = next.span().start;
        here = next.get_ref();
    }
    offset
}

fn read_linked_files(settings: &mut Settings, source: &Source, faults: &mut Faults) {
    let read = |file: Option<PathBuf>, labels_required, setting: &str, faults: &mut Faults| {
        let tickets = file.map(|file| read_tickets(source, &file, labels_required)).transpose();
        tickets.inspect_err(|error| faults.add(setting, error)).ok().flatten().unwrap_or_default()
    };
    for name in settings.specialists.keys().cloned().collect::<Vec<_>>() {
        let file = settings.specialists[&name].examples_file.clone();
        let rows = read(file, false, &format!("specialists.{name}.examples_file"), faults);
        for row in rows.into_iter().filter(|row| !row.text.is_empty()) {
            // Every row is this specialist's, whatever its label.
            let label = row.label.and_then(|written| settings.placement(&written)?.label);
            let label = label.filter(|label| settings.labels_of(&name).contains(label));
            settings.add_example(Placement { route: Some(name.clone()), label }, row.text);
        }
    }
    read_articles(settings, source, faults);
    let rows = read(settings.triage.examples_file.clone(), true, "triage.examples_file", faults);
    for (text, placement) in place_all(settings, rows, "triage.examples_file", faults) {
        settings.add_example(placement, text);
    }
    let rows = read(settings.triage.reviewed_file.clone(), true, "triage.reviewed_file", faults);
    settings.triage.reviewed = place_all(settings, rows, "triage.reviewed_file", faults);
    settings.encoder.folder = settings.encoder.folder.as_deref().map(|folder| source.resolve(folder));
}

fn read_tickets(source: &Source, file: &Path, labels_required: bool) -> Result<Vec<Ticket>, String> {
    let path = source.resolve(file);
    let bytes = source.read(&path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    tickets::read(&path.to_string_lossy(), &bytes, &Columns { labels_required, ..Columns::default() })
}

/// A folder that several specialists name is read once.
fn read_articles(settings: &mut Settings, source: &Source, faults: &mut Faults) {
    let mut folders = HashMap::new();
    for (name, specialist) in &mut settings.specialists {
        let Some(folder) = specialist.articles_folder.as_deref().map(|folder| source.resolve(folder)) else {
            let path = format!("specialists.{name}.articles_url");
            faults.require(specialist.articles_url.is_none(), &path, "it needs a folder in `articles`");
            continue;
        };
        let site = specialist.articles_url.clone().map(|WebUrl(mut url)| {
            url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
            url
        });
        let read = || ArticleFolder::read(source, &folder, site.as_ref());
        match folders.entry((folder.clone(), site.clone())).or_insert_with(read) {
            Ok(contents) => specialist.set_articles(contents.clone()),
            Err(error) => faults.add(format!("specialists.{name}.articles"), format!("{}: {error}", folder.display())),
        }
    }
}
