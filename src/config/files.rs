//! A desk's main file and those that it includes, read as one document.

use std::path::PathBuf;

use serde::Deserialize;
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use super::Source;
use crate::domain::suggestion;

const INCLUDE: &str = "include";

/// The main file comes first.
pub(super) struct Files(Vec<File>);

struct File {
    path: PathBuf,
    /// Its text, after as many spaces as the files before it have bytes. So an offset tells the file too.
    padded: String,
}

#[derive(Deserialize)]
struct Includes {
    #[serde(default)]
    include: Vec<Spanned<PathBuf>>,
}

impl Files {
    pub fn read(source: &Source) -> Result<Files, String> {
        let mut files = Files(Vec::new());
        files.add(source, source.main_file().to_owned())?;
        let main: Includes = toml::from_str(&files.0[0].padded).map_err(|error| files.explain(&error))?;
        for entry in main.include {
            let paths = listed(source, source.resolve(entry.get_ref()));
            let added = paths.and_then(|paths| paths.into_iter().try_for_each(|path| files.add(source, path)));
            added.map_err(|error| files.located(entry.span().start, &error))?;
        }
        Ok(files)
    }

    /// A file that is named twice is read once.
    fn add(&mut self, source: &Source, path: PathBuf) -> Result<(), String> {
        if self.0.iter().any(|file| file.path == path) {
            return Ok(());
        }
        let text = source.read_text(&path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        let start = self.0.last().map_or(0, |file| file.padded.len() + 1);
        self.0.push(File { path, padded: " ".repeat(start) + &text });
        Ok(())
    }

    /// A table can be spread over several files. Any other key can be in only one.
    pub fn merged(&self) -> Result<Spanned<DeTable<'_>>, String> {
        let parse = |at: usize| DeTable::parse(&self.0[at].padded).map_err(|error| self.explain(&error));
        let mut document = parse(0)?;
        document.get_mut().remove(INCLUDE);
        for at in 1..self.0.len() {
            let included = parse(at)?.into_inner();
            if let Some(list) = included.get(INCLUDE) {
                return Err(self.located(list.span().start, "only the desk's main file can have `include`"));
            }
            self.merge(document.get_mut(), included, "")?;
        }
        Ok(document)
    }

    fn merge<'a>(&self, whole: &mut DeTable<'a>, part: DeTable<'a>, path: &str) -> Result<(), String> {
        for (key, value) in part {
            let Some(earlier) = whole.get_mut(key.get_ref().as_ref()) else {
                whole.insert(key, value);
                continue;
            };
            let (path, earlier_at) = (format!("{path}{}", key.get_ref()), earlier.span().start);
            match (earlier.get_mut(), value.into_inner()) {
                (DeValue::Table(earlier), DeValue::Table(more)) => self.merge(earlier, more, &format!("{path}."))?,
                _ => {
                    let fault = format!("`{path}` is already set, at {}", self.place(earlier_at));
                    return Err(self.located(key.span().start, &fault));
                }
            }
        }
        Ok(())
    }

    /// As `FILE:LINE`.
    fn place(&self, offset: usize) -> String {
        let file = self.0.iter().find(|file| offset <= file.padded.len()).unwrap_or(&self.0[0]);
        let line = file.padded.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
        format!("{}:{line}", file.path.display())
    }

    pub fn located(&self, offset: usize, message: &str) -> String {
        format!("{}: {message}", self.place(offset))
    }

    pub fn explain(&self, error: &toml::de::Error) -> String {
        self.located(error.span().map_or(0, |span| span.start), &with_suggestion(error.message()))
    }
}

/// The file, or the TOML files of the folder.
fn listed(source: &Source, path: PathBuf) -> Result<Vec<PathBuf>, String> {
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
        return Ok(vec![path]);
    }
    let mut paths = source
        .files_in(&path, "toml")
        .map_err(|error| format!("cannot read {}: {error}. Name a .toml file, or a folder of them", path.display()))?;
    // Editors and archivers leave hidden files beside the real ones.
    paths.retain(|path| !path.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b"."));
    if paths.is_empty() { Err(format!("{} has no .toml file", path.display())) } else { Ok(paths) }
}

/// Serde says "unknown field `a`, expected one of `b`, `c`"; this adds the likeliest.
pub fn with_suggestion(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    match quoted.next().filter(|_| message.starts_with("unknown ")) {
        Some(wrong) => format!("{}.{}", message.trim_end(), suggestion(wrong, quoted)),
        None => message.to_owned(),
    }
}
