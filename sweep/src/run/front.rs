//! The work on a program that all machines of one data model share, and the account of which files it read.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::sync::{Arc, Mutex};

use isakit_compiler::{Level, Model, Options, Program, analyse};
use isakit_reports::Build;
use isakit_source::{Diagnostics, Sources};
use serde::{Deserialize, Serialize};

use super::memo::Memo;
use super::{Shared, Workshop, count, isolated};
use crate::digest::Digest;

#[derive(Default)]
pub struct Front {
    readings: Memo<Digest, Shared<Arc<Reading>>>,
    analyses: Memo<Digest, Shared<Arc<Analysis>>>,
    /// Each gives the paths that some translation asked for.
    watches: Mutex<Vec<Sources>>,
    included: Mutex<BTreeSet<OsString>>,
    /// A program's warnings are much the same for every model and level, so only the least key's are kept.
    warnings: Mutex<BTreeMap<usize, (Digest, Diagnostics)>>,
}

pub struct Analysis {
    pub program: Program,
    paths: Vec<OsString>,
    watch: Sources,
}

impl Analysis {
    /// Inline assembly may `.include` a file as late as code generation, and no key covers that one.
    pub fn has_read_more(&self) -> bool {
        self.watch.asked().len() > self.paths.len()
    }
}

/// What translating a program looked for on disk. While all those paths lead to the same, so would translating again.
/// A header that newly hides another is at a path that was looked at and held nothing.
#[derive(Serialize, Deserialize)]
pub struct Reading {
    paths: Vec<OsString>,
    pub digest: Digest,
    has_warnings: bool,
    /// How many arguments the program takes.
    pub parameters: usize,
}

const NO_PANIC: &str = "nothing panics while it holds the lock";

impl Workshop<'_> {
    /// `key` covers all that `translate` depends on, but for the files that it finds.
    pub(super) fn reading(
        &self,
        key: Digest,
        translate: impl FnOnce() -> Shared<(Vec<OsString>, Option<Arc<Analysis>>)>,
    ) -> Shared<Arc<Reading>> {
        let digest_of = |paths: &[OsString]| Digest::of(&(key, Digest::of_paths(&self.sweep.sources.watched(), paths)));
        self.front.readings.get(key, || {
            // Warnings are not stored, so a program that has any is translated again to show them.
            let is_current = |known: &Reading| !known.has_warnings && known.digest == digest_of(&known.paths);
            let reading = match self.cache.get(key).filter(is_current) {
                Some(reading) => reading,
                None => {
                    let (mut paths, analysis) = translate()?;
                    paths.extend(analysis.iter().flat_map(|analysis| analysis.paths.clone()));
                    let has_warnings = analysis.as_ref().is_some_and(|it| !it.program.warnings().is_empty());
                    let parameters = analysis.map_or(0, |analysis| analysis.program.parameters());
                    let reading = Reading { digest: digest_of(&paths), paths, has_warnings, parameters };
                    self.cache.put(key, &reading);
                    reading
                }
            };
            self.front.include(reading.paths.clone());
            Ok(Arc::new(reading))
        })
    }

    pub(super) fn analysis(&self, index: usize, model: Model, level: Level, build: &Build) -> Shared<Arc<Analysis>> {
        let (inputs, recipe) = (&self.sweep.inputs[index], &self.sweep.study.programs[index].recipe);
        let mut options = Options { level, ..recipe.options_for(inputs) };
        let names = &mut options.outside.get_or_insert_default().names;
        build.add_names(names);
        let key = Digest::of(&(index, format!("{model:?} {level:?}"), names));
        self.front.analyses.get(key, || {
            count(&self.work.optimised);
            let watch = self.sweep.sources.watched();
            self.front.watches.lock().expect(NO_PANIC).push(watch.clone());
            let program = isolated(|| Ok(analyse(&watch, &inputs.compiled, model, &options)?))?;
            let mut warnings = self.front.warnings.lock().expect(NO_PANIC);
            if !program.warnings().is_empty() && warnings.get(&index).is_none_or(|known| key < known.0) {
                warnings.insert(index, (key, program.warnings().to_vec()));
            }
            Ok(Arc::new(Analysis { program, paths: watch.asked(), watch }))
        })
    }
}

impl Front {
    pub fn include(&self, paths: Vec<OsString>) {
        self.included.lock().expect(NO_PANIC).extend(paths);
    }

    /// The paths that were asked for, by the translations that failed too, and the warnings.
    pub fn finish(self) -> (Vec<OsString>, Diagnostics) {
        let mut included = self.included.into_inner().expect(NO_PANIC);
        included.extend(self.watches.into_inner().expect(NO_PANIC).iter().flat_map(Sources::asked));
        let warnings = self.warnings.into_inner().expect(NO_PANIC).into_values().flat_map(|(_, warnings)| warnings);
        (Vec::from_iter(included), warnings.collect())
    }
}
