//! Where a desk's files are: on disk, or in the binary.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use include_dir::Dir;

#[derive(Clone, Debug)]
pub enum Source {
    /// A TOML file; paths in it are relative to its folder.
    File(PathBuf),
    /// A folder in the binary, with a `baton.toml`.
    Embedded(&'static Dir<'static>),
}

impl Source {
    pub(super) fn main_file(&self) -> &Path {
        match self {
            Source::File(path) => path,
            Source::Embedded(_) => Path::new("baton.toml"),
        }
    }

    pub fn resolve(&self, relative: &Path) -> PathBuf {
        self.main_file().with_file_name("").join(relative)
    }

    pub(super) fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        match self {
            Source::File(_) => fs::read(path),
            Source::Embedded(folder) => Ok(folder.get_file(path).ok_or(io::ErrorKind::NotFound)?.contents().to_vec()),
        }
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
        match self {
            Source::File(_) => path.is_dir(),
            Source::Embedded(folder) => folder.get_dir(path).is_some(),
        }
    }

    pub(super) fn list(&self, path: &Path) -> io::Result<Vec<PathBuf>> {
        match self {
            Source::File(_) => fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect(),
            Source::Embedded(folder) => {
                let entries = folder.get_dir(path).ok_or(io::ErrorKind::NotFound)?.entries();
                Ok(entries.iter().map(|entry| entry.path().to_owned()).collect())
            }
        }
    }

    /// The files of a folder that have this extension, in any letter case, by name.
    pub(super) fn files_in(&self, folder: &Path, extension: &str) -> io::Result<Vec<PathBuf>> {
        let mut paths = self.list(folder)?;
        paths.retain(|path| path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension)));
        paths.sort();
        Ok(paths)
    }
}
