//! The folder that an import fills. It changes only the files that an import from the same address wrote.

use std::{
    collections::{BTreeMap, HashSet},
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde_json::json;
use sha2::{Digest, Sha256};
use url::Url;

use super::{Listed, Miss};
use crate::{
    articles::{Visibility, WebPage, front_matter_field},
    config::{article_files, is_reserved_folder},
    domain::one_line,
    embed::write_atomically,
};

/// The fields of the front matter that an import writes. Any others are the team's, and stay.
const OWN_FIELDS: [&str; 5] = ["title", "url", "imported_from", "imported_page", "imported_as_restricted"];
const LONGEST_PART_BYTES: usize = 120;
const MOST_PARTS: usize = 8;

pub(super) struct Folder<'a> {
    path: &'a Path,
    source: &'a Url,
    /// The files of earlier imports whose page has not come up in this one, by the page's name.
    earlier: BTreeMap<String, PathBuf>,
    /// The paths that this import's files have, in lower case, since some file systems ignore it.
    taken: HashSet<String>,
    names: HashSet<String>,
    urls: HashSet<Url>,
    summary: Summary,
}

#[derive(Default)]
pub struct Summary {
    pub added: usize,
    pub updated: usize,
    pub unchanged: usize,
    pub removed: Vec<PathBuf>,
    /// Each page's address, and why.
    pub skipped: Vec<(Url, String)>,
    pub failed: Vec<(Url, String)>,
}

impl Summary {
    pub fn pages(&self) -> usize {
        self.added + self.updated + self.unchanged
    }
}

impl<'a> Folder<'a> {
    pub fn open(path: &'a Path, source: &'a Url) -> Result<Folder<'a>> {
        let files = if path.exists() { article_files(path) } else { Ok(Vec::new()) };
        let files = files.with_context(|| format!("cannot read the folder {}", path.display()))?;
        let with_name_if_own = |file: PathBuf| {
            let content = fs::read_to_string(&file).ok()?;
            let field = |name| front_matter_field(content.trim_start_matches('\u{feff}'), name);
            let is_own = field("imported_from")?.trim_end_matches('/') == source.as_str().trim_end_matches('/');
            is_own.then_some((field("imported_page")?, file))
        };
        let pages = files.into_iter().filter(|file| file.extension().is_some_and(|ending| ending == "md"));
        let earlier: BTreeMap<_, _> = pages.filter_map(with_name_if_own).collect();
        let taken = earlier.values().map(|file| file.to_string_lossy().to_lowercase()).collect();
        Ok(Folder {
            path,
            source,
            earlier,
            taken,
            names: HashSet::new(),
            urls: HashSet::new(),
            summary: Summary::default(),
        })
    }

    pub fn keep(&mut self, Listed { name, url, page }: Listed) -> Result<()> {
        // As front matter gives it back.
        let name = format!("/{}", one_line(&name));
        let excluded = |why: &str| Err(Miss::Excluded(why.to_owned()));
        let page = page.and_then(|page| match page {
            _ if page.visibility == Visibility::Draft => excluded("it is a draft"),
            _ if page.markdown.is_empty() => excluded("it has no text of its own"),
            _ if !self.urls.insert(url.clone()) || !self.names.insert(name.clone()) => {
                excluded("the page is listed twice")
            }
            _ => Ok(page),
        });
        match page {
            Ok(page) => {
                let file = self.earlier.get(&name).cloned().unwrap_or_else(|| self.new_file(&name));
                self.write(&file, &name, url, &page).with_context(|| format!("cannot write {}", file.display()))?;
            }
            Err(Miss::Excluded(why)) => self.summary.skipped.push((url, why)),
            Err(Miss::Failed(why)) => {
                self.earlier.remove(&name);
                self.summary.failed.push((url, why));
            }
        }
        Ok(())
    }

    /// Removes the pages that are gone. If no page at all came, something else is wrong, and they stay.
    pub fn finish(mut self) -> Result<Summary> {
        if self.summary.pages() > 0 {
            for file in self.earlier.into_values() {
                fs::remove_file(&file).with_context(|| format!("cannot remove {}", file.display()))?;
                self.summary.removed.push(file);
            }
        }
        Ok(self.summary)
    }

    /// A site chooses the name, so it keeps only letters, digits and dashes, and cannot lead out of the folder.
    fn new_file(&mut self, name: &str) -> PathBuf {
        let safe = |part: &str| {
            let words: Vec<&str> =
                part.split(|letter: char| !letter.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
            let joined = words.join("-");
            let ending = if is_reserved_folder(&joined) { "-pages" } else { "" };
            format!("{}{ending}", &joined[..joined.floor_char_boundary(LONGEST_PART_BYTES)])
        };
        let parts: Vec<String> = name.splitn(MOST_PARTS, '/').map(safe).filter(|part| !part.is_empty()).collect();
        let path = if parts.is_empty() { "index".to_owned() } else { parts.join("/") };
        let file = self.path.join(format!("{path}.md"));
        if self.taken.insert(file.to_string_lossy().to_lowercase()) {
            return file;
        }
        self.path.join(format!("{path}-{}.md", hex::encode(&Sha256::digest(name)[..4])))
    }

    fn write(&mut self, file: &Path, name: &str, url: Url, page: &WebPage) -> Result<()> {
        let earlier = self.earlier.remove(name).map(fs::read_to_string).transpose()?;
        if earlier.is_none() && file.exists() {
            self.summary.skipped.push((url, format!("{} is not from this import", file.display())));
            return Ok(());
        }
        // JSON's strings are YAML's too.
        let mut lines = vec!["---".to_owned()];
        lines.extend(page.title.iter().map(|title| format!("title: {}", json!(title))));
        lines.push(format!("url: {}", json!(url.as_str())));
        lines.push(format!("imported_from: {}", json!(self.source.as_str())));
        lines.push(format!("imported_page: {}", json!(name)));
        lines.extend((page.visibility == Visibility::Staff).then(|| "imported_as_restricted: true".to_owned()));
        lines.extend(teams_own_lines(earlier.as_deref().unwrap_or_default()));
        let content = format!("{}\n---\n\n{}\n", lines.join("\n"), page.markdown);
        match earlier {
            Some(earlier) if earlier == content => {
                self.summary.unchanged += 1;
                return Ok(());
            }
            Some(_) => self.summary.updated += 1,
            None => self.summary.added += 1,
        }
        // A server that starts meanwhile reads the whole file or the one before it.
        Ok(write_atomically(file, content.as_bytes())?)
    }
}

/// The front matter without the import's own fields.
fn teams_own_lines(content: &str) -> Vec<String> {
    let mut is_imported = false;
    let front_matter = content.trim_start().lines().skip(1).take_while(|line| line.trim_end() != "---");
    let own = front_matter.filter(|line| {
        if !line.starts_with([' ', '\t', '-']) {
            is_imported = line.split_once(':').is_some_and(|(name, _)| OWN_FIELDS.contains(&name.trim()));
        }
        !is_imported
    });
    own.map(str::to_owned).collect()
}
