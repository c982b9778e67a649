//! The user's cache folder. Everything in it can be made again, so a failure to read or write costs only time.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use sha2::{Digest, Sha256};

const KEPT_UNUSED_FOR: Duration = Duration::from_hours(30 * 24);

pub(super) fn folder() -> PathBuf {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    variable("BATON_CACHE_DIR").unwrap_or_else(|| {
        variable("XDG_CACHE_HOME").or_else(dirs::cache_dir).unwrap_or_else(|| ".cache".into()).join("baton")
    })
}

/// Readers see the whole file or none, even with several processes writing it.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    fs::create_dir_all(path.with_file_name(""))?;
    let partial = path.with_extension(format!("{:016x}.partial", rand::random::<u64>()));
    fs::write(&partial, bytes).and_then(|()| fs::rename(&partial, path)).inspect_err(|_| {
        let _ = fs::remove_file(&partial);
    })
}

/// Numbers that are slow to compute, filed under a hash of all that they were computed from.
pub struct Memo(PathBuf);

impl Memo {
    pub fn of<T: AsRef<[u8]>>(inputs: impl IntoIterator<Item = T>) -> Memo {
        let mut hash = Sha256::new();
        for input in inputs {
            hash.update((input.as_ref().len() as u64).to_le_bytes());
            hash.update(input);
        }
        Memo(folder().join("computed").join(hex::encode(&hash.finalize()[..16])))
    }

    pub fn read(&self) -> Option<Vec<f32>> {
        let bytes = fs::read(&self.0).ok()?;
        let (numbers, checksum) = bytes.split_last_chunk::<32>()?;
        if Sha256::digest(numbers)[..] != checksum[..] {
            return None;
        }
        let _ = fs::File::open(&self.0).and_then(|file| file.set_modified(SystemTime::now()));
        Some(numbers.as_chunks::<4>().0.iter().map(|number| f32::from_le_bytes(*number)).collect())
    }

    pub fn write(&self, numbers: &[f32]) {
        let mut bytes: Vec<u8> = numbers.iter().flat_map(|number| number.to_le_bytes()).collect();
        bytes.extend(Sha256::digest(&bytes));
        if let Err(error) = write_atomically(&self.0, &bytes) {
            tracing::debug!(path = %self.0.display(), %error, "cannot write to the cache");
        }
    }

    pub(super) fn forget_unused() {
        for entry in fs::read_dir(folder().join("computed")).into_iter().flatten().flatten() {
            let unused_for = entry.metadata().and_then(|file| file.modified()).ok().and_then(|at| at.elapsed().ok());
            if unused_for.is_some_and(|time| time > KEPT_UNUSED_FOR) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}
