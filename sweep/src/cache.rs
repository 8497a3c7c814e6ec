//! Results on disk, each in a file that is named by the digest of all that it depends on.
//!
//! An entry appears whole or not at all, and is sealed with its key. So there are no locks, and a cache that is shared,
//! damaged or read-only costs only time.

use std::collections::BTreeSet;
use std::fs::{self, DirEntry, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use etcetera::BaseStrategy;
use isakit_source::Diagnostic;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::digest::Digest;
use crate::tool;

/// Keys are spread evenly over this many folders, so each can be trimmed alone.
const BUCKETS: u64 = 256;
/// What an entry takes on a disk: nearly all are smaller than one block.
const ENTRY_BYTES: u64 = 4 << 10;
const MAX_ENTRY_BYTES: u64 = 4 << 20;
const DEFAULT_MIB: u64 = 1024;
const SUFFIX: &str = ".isakit";

/// The default keeps nothing.
#[derive(Default)]
pub struct Cache {
    folder: Option<PathBuf>,
    entries_per_bucket: usize,
    grown: Mutex<BTreeSet<PathBuf>>,
    first_failure: OnceLock<io::ErrorKind>,
}

impl Cache {
    /// The one that `ISAKIT_CACHE` and `ISAKIT_CACHE_MIB` describe, or else the user's.
    pub fn from_environment() -> Result<Cache, Diagnostic> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let usual = || Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("isakit"));
        let folder = variable("ISAKIT_CACHE").map(PathBuf::from).or_else(usual);
        let mebibytes = variable("ISAKIT_CACHE_MIB").map_or(Some(DEFAULT_MIB), |it| it.to_str()?.parse().ok());
        let mebibytes = mebibytes.ok_or_else(|| Diagnostic::new("`ISAKIT_CACHE_MIB` must be a whole number"))?;
        Ok(Cache {
            folder: folder.and_then(|folder| std::path::absolute(folder).ok()),
            entries_per_bucket: (mebibytes.saturating_mul(1 << 20) / ENTRY_BYTES / BUCKETS) as usize,
            ..Cache::default()
        })
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, key: Digest) -> Option<T> {
        let (key, path) = self.place(key).filter(|(_, path)| path.is_file())?;
        let mut sealed = Vec::new();
        File::open(path).ok()?.take(MAX_ENTRY_BYTES).read_to_end(&mut sealed).ok()?;
        key.open(&sealed)
    }

    pub(crate) fn put(&self, key: Digest, value: &impl Serialize) {
        let Some((key, path)) = self.place(key) else { return };
        let bucket = path.parent().expect("an entry is in a bucket");
        match write(bucket, &path, &key.seal(value)) {
            Ok(()) => _ = self.grown.lock().expect("nothing panics while it holds the lock").insert(bucket.into()),
            Err(cause) => _ = self.first_failure.set(cause.kind()),
        }
    }

    /// Removes the oldest entries of each bucket that has outgrown its share.
    pub(crate) fn trim(&self) {
        for bucket in std::mem::take(&mut *self.grown.lock().expect("nothing panics while it holds the lock")) {
            let is_ours = |entry: &DirEntry| entry.file_name().as_encoded_bytes().ends_with(SUFFIX.as_bytes());
            let mut entries = Vec::from_iter(bucket.read_dir().into_iter().flatten().flatten().filter(is_ours));
            let Some(surplus @ 1..) = entries.len().checked_sub(self.entries_per_bucket) else { continue };
            entries.sort_by_cached_key(|entry| entry.metadata().and_then(|found| found.modified()).ok());
            // Another run may be trimming too.
            entries[..surplus].iter().for_each(|entry| _ = fs::remove_file(entry.path()));
        }
    }

    /// A warning, if some result could not be kept.
    pub fn trouble(&self) -> Option<Diagnostic> {
        let (folder, cause) = (self.folder.as_ref()?.display(), self.first_failure.get()?);
        let warning = Diagnostic::new(format!("cannot write to the cache `{folder}`: {cause}")).into_warning();
        Some(warning.help("the results are right, but will be computed again; `ISAKIT_CACHE` names another folder"))
    }

    fn place(&self, key: Digest) -> Option<(Digest, PathBuf)> {
        let (folder, key) = (self.folder.as_ref()?, Digest::of(&((*tool::BUILD)?, key)));
        let name = key.to_string() + SUFFIX;
        Some((key, folder.join(&name[..2]).join(&name[2..])))
    }
}

fn write(bucket: &Path, path: &Path, contents: &[u8]) -> io::Result<()> {
    fs::create_dir_all(bucket)?;
    // Made with the usual permissions, so that a group can share it. With the suffix, trimming finds one that is left.
    let mut file = tempfile::Builder::new().suffix(SUFFIX).make_in(bucket, |path| File::create_new(path))?;
    file.write_all(contents)?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}
