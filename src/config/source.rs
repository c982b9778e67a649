//! Where a desk's files are, on disk or in the binary, and which of them have been read.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
    time::SystemTime,
};

use include_dir::Dir;
use sha2::{Digest, Sha256};

const VERSION_BYTES: usize = 4;

pub struct Source {
    /// Paths in it are relative to its folder.
    main_file: PathBuf,
    /// `None` for files on disk.
    embedded: Option<&'static Dir<'static>>,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    /// Of each file that was read.
    hashes: Vec<[u8; 32]>,
    /// Of each file and folder that was asked for, from just before.
    stamps: BTreeMap<PathBuf, Stamp>,
}

/// When a file or folder was last changed, and its length. `None` if it is not there.
type Stamp = Option<(SystemTime, u64)>;

fn stamp(path: &Path) -> Stamp {
    let metadata = fs::metadata(path).ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

impl Source {
    pub fn file(main_file: impl Into<PathBuf>) -> Source {
        Source { main_file: main_file.into(), embedded: None, seen: Mutex::default() }
    }

    /// A folder in the binary, with a `baton.toml`.
    pub fn embedded(folder: &'static Dir<'static>) -> Source {
        Source { embedded: Some(folder), ..Source::file("baton.toml") }
    }

    pub(super) fn main_file(&self) -> &Path {
        &self.main_file
    }

    pub fn resolve(&self, relative: &Path) -> PathBuf {
        self.main_file.with_file_name("").join(relative)
    }

    /// Stands for the files that have been read. It is the same wherever the desk's folder is.
    pub(super) fn version(&self) -> String {
        let mut seen = self.seen();
        seen.hashes.sort_unstable();
        hex::encode(&Sha256::digest(seen.hashes.concat())[..VERSION_BYTES])
    }

    /// Whether anything that was asked for has changed since then, or since the last call of this.
    pub fn take_changes(&self) -> bool {
        let mut has_changed = false;
        for (path, known) in &mut self.seen().stamps {
            let present = stamp(path);
            has_changed |= present != *known;
            *known = present;
        }
        has_changed
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn note_stamp(&self, path: &Path) {
        let stamp = stamp(path);
        self.seen().stamps.insert(path.to_owned(), stamp);
    }

    pub(super) fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let bytes = match self.embedded {
            Some(folder) => folder.get_file(path).ok_or(io::ErrorKind::NotFound)?.contents().to_vec(),
            None => {
                self.note_stamp(path);
                fs::read(path)?
            }
        };
        let name = path.strip_prefix(self.resolve(Path::new(""))).unwrap_or(path);
        let hash = Sha256::new().chain_update(name.as_os_str().as_encoded_bytes()).chain_update(&bytes).finalize();
        self.seen().hashes.push(hash.into());
        Ok(bytes)
    }

    pub(super) fn read_text(&self, path: &Path) -> io::Result<String> {
        let bytes = self.read(path)?;
        // A byte order mark overrides the guess, so UTF-16 from a Windows editor works too.
        match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) => Ok(text.into_owned()),
            _ => Err(io::Error::other(format!("{} is not UTF-8", path.display()))),
        }
    }

    pub(super) fn is_folder(&self, path: &Path) -> bool {
        self.embedded.map_or_else(|| path.is_dir(), |folder| folder.get_dir(path).is_some())
    }

    pub(super) fn list(&self, path: &Path) -> io::Result<Vec<PathBuf>> {
        let Some(folder) = self.embedded else {
            self.note_stamp(path);
            return fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect();
        };
        let entries = folder.get_dir(path).ok_or(io::ErrorKind::NotFound)?.entries();
        Ok(entries.iter().map(|entry| entry.path().to_owned()).collect())
    }

    /// The files of a folder that have this extension, in any letter case, by name.
    pub(super) fn files_in(&self, folder: &Path, extension: &str) -> io::Result<Vec<PathBuf>> {
        let mut paths = self.list(folder)?;
        paths.retain(|path| path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension)));
        paths.sort();
        Ok(paths)
    }
}
