//! From files to validated settings, with a file and a line on every error.

use std::{
    borrow::Cow,
    fs, io,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use include_dir::Dir;
use regex::{Captures, Regex};
use serde::Deserialize;
use toml::{
    Spanned,
    de::{DeTable, DeValue, Deserializer},
};

use super::{
    Article, Settings, Specialist,
    validate::{Faults, validate},
};
use crate::{
    domain::{HUMAN, OwnerKind, suggestion},
    tickets::{self, Columns, OUT_OF_SCOPE},
};

/// Where a desk's files are.
#[derive(Clone, Debug)]
pub enum Source {
    /// A TOML file; paths in it are relative to its folder.
    File(PathBuf),
    /// A folder in the binary, with a `baton.toml`.
    Embedded(&'static Dir<'static>),
}

#[derive(Debug, thiserror::Error)]
#[error("{}", .0.join("\n"))]
pub struct ConfigError(Vec<String>);

impl Source {
    fn main_file(&self) -> &Path {
        match self {
            Source::File(path) => path,
            Source::Embedded(_) => Path::new("baton.toml"),
        }
    }

    pub fn resolve(&self, relative: &Path) -> PathBuf {
        self.main_file().with_file_name("").join(relative)
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        match self {
            Source::File(_) => fs::read(path),
            Source::Embedded(folder) => Ok(folder.get_file(path).ok_or(io::ErrorKind::NotFound)?.contents().to_vec()),
        }
    }

    fn read_text(&self, path: &Path) -> io::Result<String> {
        let bytes = self.read(path)?;
        // A byte order mark overrides the guess, so UTF-16 from a Windows editor works too.
        match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) => Ok(text.into_owned()),
            _ => Err(io::Error::other(format!("{} is not UTF-8", path.display()))),
        }
    }

    fn list(&self, path: &Path) -> io::Result<Vec<PathBuf>> {
        match self {
            Source::File(_) => fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect(),
            Source::Embedded(folder) => {
                Ok(folder.get_dir(path).ok_or(io::ErrorKind::NotFound)?.files().map(|f| f.path().to_owned()).collect())
            }
        }
    }
}

/// Reads a desk. `variable` gives the value of a `${NAME}`.
pub fn load(source: &Source, variable: &dyn Fn(&str) -> Option<String>) -> Result<Settings, ConfigError> {
    let file = source.main_file().display();
    let text =
        source.read_text(source.main_file()).map_err(|e| ConfigError(vec![format!("cannot read {file}: {e}")]))?;
    let located = |offset: usize, message: &str| {
        format!("{file}:{}: {message}", text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1)
    };
    let unreadable = |error: toml::de::Error| {
        ConfigError(vec![located(error.span().map_or(0, |span| span.start), &with_suggestion(error.message()))])
    };

    let mut document = DeTable::parse(&text).map_err(unreadable)?;
    let mut unset = Vec::new();
    document.get_mut().iter_mut().for_each(|(_, value)| expand(value, variable, &mut unset));
    if !unset.is_empty() {
        let messages = unset.iter().map(|(at, name)| located(*at, &format!("the variable {name} is not set")));
        return Err(ConfigError(messages.collect()));
    }
    let mut settings = Settings::deserialize(Deserializer::from(document.clone())).map_err(unreadable)?;

    let people = settings.specialists.entry(HUMAN.to_owned()).or_insert_with(|| Specialist {
        description: "People on the support team.".to_owned(),
        ..Specialist::default()
    });
    people.kind = OwnerKind::Human;
    let mut faults = Faults::default();
    read_linked_files(&mut settings, source, &mut faults);
    validate(&settings, &mut faults);
    let root = DeValue::Table(document.into_inner());
    let locate = |found: &[(String, String)]| {
        found.iter().map(|(path, message)| located(offset_of(&root, path), &format!("{path}: {message}"))).collect()
    };
    if !faults.errors.is_empty() {
        return Err(ConfigError(locate(&[faults.errors, faults.flaws].concat())));
    }
    settings.flaws = locate(&faults.flaws);
    Ok(settings)
}

fn expand(
    value: &mut Spanned<DeValue<'_>>,
    variable: &dyn Fn(&str) -> Option<String>,
    unset: &mut Vec<(usize, String)>,
) {
    static REFERENCE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$\{([A-Za-z_][A-Za-z0-9_]*)(?::-([^}]*))?\}").expect("a valid pattern"));
    let at = value.span().start;
    match value.get_mut() {
        DeValue::String(text) => {
            let expanded = REFERENCE.replace_all(text, |found: &Captures<'_>| {
                variable(&found[1]).or_else(|| Some(found.get(2)?.as_str().to_owned())).unwrap_or_else(|| {
                    unset.push((at, found[1].to_owned()));
                    String::new()
                })
            });
            *text = Cow::Owned(expanded.into_owned());
        }
        DeValue::Array(items) => items.iter_mut().for_each(|item| expand(item, variable, unset)),
        DeValue::Table(table) => table.iter_mut().for_each(|(_, item)| expand(item, variable, unset)),
        _ => {}
    }
}

/// Serde says "unknown field `a`, expected one of `b`, `c`"; this adds the likeliest.
pub fn with_suggestion(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    match quoted.next().filter(|_| message.starts_with("unknown ")) {
        Some(wrong) => format!("{}.{}", message.trim_end(), suggestion(wrong, quoted)),
        None => message.to_owned(),
    }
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
    let tickets = |path: &Path, labels_required| {
        let path = source.resolve(path);
        let bytes = source.read(&path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        tickets::read(&path.to_string_lossy(), &bytes, &Columns { labels_required, ..Columns::default() })
    };
    for (name, specialist) in &mut settings.specialists {
        match specialist.examples_file.as_deref().map(|path| tickets(path, false)) {
            Some(Ok(rows)) => {
                specialist.examples.extend(rows.into_iter().map(|row| row.text).filter(|text| !text.is_empty()))
            }
            Some(Err(error)) => faults.add(format!("specialists.{name}.examples_file"), error),
            None => {}
        }
        if let Some(folder) = specialist.articles_folder.as_deref().map(|folder| source.resolve(folder)) {
            match read_articles(source, &folder) {
                Ok(articles) => specialist.articles = articles,
                Err(error) => {
                    faults.add(format!("specialists.{name}.articles"), format!("{}: {error}", folder.display()))
                }
            }
        }
    }
    match settings.triage.examples_file.as_deref().map(|path| tickets(path, true)) {
        Some(Ok(rows)) => add_labelled_examples(settings, rows, faults),
        Some(Err(error)) => faults.add("triage.examples_file", error),
        None => {}
    }
    settings.encoder.folder = settings.encoder.folder.as_deref().map(|folder| source.resolve(folder));
}

fn add_labelled_examples(settings: &mut Settings, rows: Vec<tickets::Ticket>, faults: &mut Faults) {
    let names: Vec<String> = settings.destinations().map(str::to_owned).collect();
    for row in rows.into_iter().filter(|row| !row.text.is_empty()) {
        let label = row.label.unwrap_or_default();
        let specialists = settings.specialists.iter_mut().map(|(name, route)| (name.as_str(), &mut route.examples));
        let chains = settings.chains.iter_mut().map(|(name, route)| (name.as_str(), &mut route.examples));
        let mut routes = specialists.chain(chains).chain([(OUT_OF_SCOPE, &mut settings.triage.out_of_scope)]);
        let Some((_, examples)) = routes.find(|(name, _)| name.eq_ignore_ascii_case(&label)) else {
            return faults.known("triage.examples_file", "route", &label, names.iter().map(String::as_str));
        };
        examples.push(row.text);
    }
}

fn read_articles(source: &Source, folder: &Path) -> io::Result<Vec<Article>> {
    let mut paths = source.list(folder)?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md")));
    paths.sort();
    let articles = paths.iter().map(|path| {
        let article = Article::parse(&path.file_stem().unwrap_or_default().to_string_lossy(), &source.read_text(path)?);
        if article.body.is_empty() {
            return Err(io::Error::other(format!("{} has no answer under its title", path.display())));
        }
        Ok(article)
    });
    articles.collect()
}
