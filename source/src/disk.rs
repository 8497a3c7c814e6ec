//! The one way in which sources are found and read, which can keep an account of what a result depends on.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::{MAX_FILE_BYTES, Sources};

#[derive(Clone, Debug, Default)]
pub(crate) struct Watch {
    places: Answers<Option<PathBuf>>,
    contents: Answers<Arc<[u8]>>,
    asked: Arc<Mutex<BTreeSet<OsString>>>,
}

type Answers<T> = Arc<Mutex<HashMap<OsString, T>>>;

const NO_PANIC: &str = "nothing panics while it holds the lock";

impl Sources {
    /// The same sources, with an account of the paths that are asked for from now on. All that descend from one watched
    /// value get the same answer for a path, even if the file changes meanwhile.
    pub fn watched(&self) -> Sources {
        let watch = Watch { asked: Arc::default(), ..self.watch.clone().unwrap_or_default() };
        Sources { watch: Some(watch), ..self.clone() }
    }

    /// In order, each path that has been looked for or read since [`Sources::watched`], whether or not it exists.
    pub fn asked(&self) -> Vec<OsString> {
        self.watch.iter().flat_map(|watch| watch.asked.lock().expect(NO_PANIC).clone()).collect()
    }

    /// The same sources, to which nothing can be added from outside these folders, even through a symbolic link.
    pub fn confined_to(&self, folders: &[PathBuf]) -> Sources {
        Sources { confines: Some(folders.iter().filter_map(|it| it.canonicalize().ok()).collect()), ..self.clone() }
    }

    /// Fails for a path outside the confines, in the same way whether or not it exists.
    pub fn admit(&self, path: &Path) -> io::Result<()> {
        let Some(folders) = &self.confines else { return Ok(()) };
        let is_inside = |path: &Path| {
            let nearest = Path::new(".").join(path).ancestors().find_map(|part| part.canonicalize().ok());
            nearest.is_some_and(|nearest| folders.iter().any(|folder| nearest.starts_with(folder)))
        };
        // Going into a folder outside and back again would tell whether that exists.
        let mut detours = path
            .ancestors()
            .filter(|it| it.ends_with(".."))
            .filter_map(Path::parent)
            .filter(|it| it.file_name().is_some());
        match is_inside(path) && detours.all(is_inside) {
            true => Ok(()),
            false => Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is outside the folder that was opened")),
        }
    }

    /// The canonical path of a plain file, if there is one here.
    pub fn locate(&self, path: &Path) -> Option<PathBuf> {
        let locate = || Ok(path.canonicalize().ok().filter(|path| path.is_file()));
        self.answer(path, |watch| &watch.places, locate).ok().flatten()
    }

    pub fn bytes(&self, path: &Path) -> io::Result<Arc<[u8]>> {
        self.answer(path, |watch| &watch.contents, || read(path))
    }

    fn answer<T: Clone>(
        &self,
        path: &Path,
        answers: fn(&Watch) -> &Answers<T>,
        find: impl FnOnce() -> io::Result<T>,
    ) -> io::Result<T> {
        self.admit(path)?;
        let Some(watch) = &self.watch else { return find() };
        watch.asked.lock().expect(NO_PANIC).insert(path.into());
        let mut answers = answers(watch).lock().expect(NO_PANIC);
        if let Some(known) = answers.get(path.as_os_str()) {
            return Ok(known.clone());
        }
        Ok(answers.entry(path.into()).or_insert(find()?).clone())
    }
}

fn read(path: &Path) -> io::Result<Arc<[u8]>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("it is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)));
    }
    Ok(bytes.into())
}
