//! Reads a folder of help articles, with its sub-folders.

use std::{
    collections::{BTreeMap, HashMap, HashSet, VecDeque},
    io,
    path::{Path, PathBuf},
    sync::Arc,
    thread,
};

use url::Url;

use super::{Settings, Source, Specialist};
use crate::{
    articles::{Article, Format, Location, Skip},
    html,
};

const MOST_FILE_BYTES: usize = 5 << 20;
const DRAFT_FOLDERS: [&str; 1] = ["drafts"];
const STAFF_FOLDERS: [&str; 4] = ["internal", "private", "staff", "staff-only"];

#[derive(Clone, Debug, Default)]
pub struct ArticleFolder {
    pub public: Vec<Arc<Article>>,
    pub staff_only: Vec<Arc<Article>>,
    pub skipped: Vec<SkippedFile>,
}

#[derive(Clone, Debug)]
pub struct SkippedFile {
    pub file: PathBuf,
    pub reason: Skip,
}

impl ArticleFolder {
    /// `site` is where the folder is published. A file that is no article is no error, so that one bad page does not
    /// stop a desk.
    pub fn read(source: &Source, folder: &Path, site: Option<&Url>) -> io::Result<ArticleFolder> {
        let mut files = files_under(source, folder)?;
        // Of two files with one id, the Markdown one is the article.
        files.sort_by_cached_key(|file| {
            (file.with_extension(""), Format::of(file) != Some(Format::Markdown), file.clone())
        });
        let read = in_parallel(&files, |file| read_article(source, folder, file, site));
        let (mut contents, mut files_by_id) = (ArticleFolder::default(), HashMap::<String, PathBuf>::new());
        for (file, article) in files.into_iter().zip(read) {
            let article = article.and_then(|article| match files_by_id.get(&article.id) {
                Some(first) => Err(Skip::Faulty(format!("{} has the same id", first.display()))),
                None => Ok(article),
            });
            match article {
                Ok(article) => {
                    files_by_id.insert(article.id.clone(), file);
                    let articles = if article.is_staff_only { &mut contents.staff_only } else { &mut contents.public };
                    articles.push(Arc::new(article));
                }
                Err(reason) => contents.skipped.push(SkippedFile { file, reason }),
            }
        }
        Ok(contents)
    }
}

impl Settings {
    /// This desk with one specialist, which has the folder's articles and nothing else.
    pub fn with_only_the_articles_in(&self, folder: &Path) -> io::Result<Settings> {
        let mut help = Specialist { description: "Answers from the help centre.".to_owned(), ..Specialist::default() };
        help.set_articles(ArticleFolder::read(&Source::file(folder), folder, None)?);
        let specialists = [("help".to_owned(), help)].into();
        Ok(Settings { specialists, encoder: self.encoder.clone(), ..Settings::default() })
    }

    /// The files that are no articles, each once.
    pub fn skipped_files(&self) -> BTreeMap<&Path, &Skip> {
        let skipped = self.specialists.values().flat_map(|specialist| &specialist.skipped_files);
        skipped.map(|skipped| (skipped.file.as_path(), &skipped.reason)).collect()
    }
}

/// Whether a sub-folder of this name makes its pages drafts, or staff-only.
pub fn is_reserved_folder(name: &str) -> bool {
    is_named(name, &DRAFT_FOLDERS) || is_named(name, &STAFF_FOLDERS)
}

fn is_named(folder: &str, names: &[&str]) -> bool {
    names.contains(&folder.to_lowercase().replace(['_', ' '], "-").trim_start_matches('-'))
}

/// Every file in a folder on disk, and in its sub-folders.
pub fn article_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    files_under(&Source::file(folder), folder)
}

/// Hidden files and folders are not the help centre's. A folder that a link leads to again is read once.
fn files_under(source: &Source, top: &Path) -> io::Result<Vec<PathBuf>> {
    let (mut files, mut waiting, mut seen) = (Vec::new(), VecDeque::from([top.to_owned()]), HashSet::new());
    while let Some(folder) = waiting.pop_front() {
        if !seen.insert(folder.canonicalize().unwrap_or_else(|_| folder.clone())) {
            continue;
        }
        let named =
            |error| if folder == top { error } else { io::Error::other(format!("{}: {error}", folder.display())) };
        let mut paths = source.list(&folder).map_err(named)?;
        paths.retain(|path| {
            path.file_name().is_some_and(|name| name != "node_modules" && !name.to_string_lossy().starts_with('.'))
        });
        paths.sort_by_key(|path| (path.is_symlink(), path.clone()));
        for path in paths {
            if source.is_folder(&path) { waiting.push_back(path) } else { files.push(path) }
        }
    }
    Ok(files)
}

fn read_article(source: &Source, folder: &Path, file: &Path, site: Option<&Url>) -> Result<Article, Skip> {
    let format = Format::of(file).ok_or(Skip::OtherFormat)?;
    let within = file.strip_prefix(folder).unwrap_or(file).with_extension("");
    let parts: Vec<_> = within.iter().map(|part| part.to_string_lossy()).collect();
    let is_in = |names: &[&str]| parts.iter().rev().skip(1).any(|folder| is_named(folder, names));
    if is_in(&DRAFT_FOLDERS) {
        return Err(Skip::Draft);
    }
    if format == Format::Mdx && parts.last().is_some_and(|name| name.starts_with('_')) {
        return Err(Skip::Partial);
    }
    let content = match format {
        Format::Html => source.read(file).and_then(|bytes| html::decode(&bytes, "").map_err(io::Error::other)),
        _ => source.read_text(file),
    };
    let content = content.map_err(|error| Skip::Faulty(error.to_string()))?;
    if content.len() > MOST_FILE_BYTES {
        return Err(Skip::Faulty(format!("it is larger than {} MB", MOST_FILE_BYTES >> 20)));
    }
    let article = Article::read(&content, format, &Location { id: &parts.join("/"), site })?;
    Ok(Article { is_staff_only: article.is_staff_only || is_in(&STAFF_FOLDERS), ..article })
}

/// The results are in the order of the files.
fn in_parallel<T: Send>(files: &[PathBuf], read: impl Fn(&Path) -> T + Sync) -> Vec<T> {
    let threads = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| {
        let shares = files.chunks(files.len().div_ceil(threads).max(1));
        let readers: Vec<_> =
            shares.map(|share| scope.spawn(|| share.iter().map(|file| read(file)).collect::<Vec<_>>())).collect();
        readers
            .into_iter()
            .flat_map(|reader| reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
