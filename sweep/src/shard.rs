//! A share of a sweep's points, the file that holds its results, and the merging of such files.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use isakit_source::{Diagnostic, Diagnostics};
use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::grid::{MAX_POINTS, Point};
use crate::run::{Measurement, Outcome};
use crate::{Results, Sweep, tool};

const MAGIC: &[u8] = b"isakit shard 1\n";
const MAX_FILE_BYTES: u64 = 1 << 30;
const MAX_MISSING_SHOWN: usize = 10;

/// The `number`th of `count`, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub number: usize,
    pub count: usize,
}

/// The first field can be read whatever the build.
#[derive(Serialize, Deserialize)]
struct ShardFile {
    tool: String,
    /// Sealed by the sweep's identity.
    contents: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct Contents {
    shard: Shard,
    included: Vec<OsString>,
    /// Of what those paths led to.
    included_digest: Digest,
    outcomes: Vec<(Point, Result<Measurement, Vec<Message>>)>,
}

/// A diagnostic's text and its help. A span means nothing to another process, so its place is put into words.
type Message = (String, Vec<String>);

impl Shard {
    pub const WHOLE: Shard = Shard { number: 1, count: 1 };

    pub(crate) fn slots(self, all: usize) -> Range<usize> {
        all * (self.number - 1) / self.count..all * self.number / self.count
    }
}

impl std::str::FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Shard, String> {
        let numbers = text.split_once('/').and_then(|(k, n)| k.trim().parse().ok().zip(n.trim().parse().ok()));
        let shard = numbers.map(|(number, count)| Shard { number, count });
        shard
            .filter(|shard| (1..=shard.count).contains(&shard.number) && shard.count <= MAX_POINTS)
            .ok_or_else(|| format!("write K/N, such as 3/8, with K from 1 to N and N at most {MAX_POINTS}"))
    }
}

impl Sweep {
    pub fn shard_file(&self, shard: Shard, results: Results) -> Vec<u8> {
        let message = |error: &Diagnostic| {
            let place = error.labels.first().map(|&(span, _)| {
                format!("at line {} of `{}`", self.sources.line(span), self.sources.file(span.file).name)
            });
            (error.message.clone(), place.into_iter().chain(error.help.clone()).collect())
        };
        let outcomes = results
            .outcomes
            .into_iter()
            .map(|Outcome { point, result }| (point, result.map_err(|errors| errors.iter().map(message).collect())));
        let included_digest = Digest::of_paths(&self.sources.watched(), &results.included);
        let contents = Contents { shard, included: results.included, included_digest, outcomes: outcomes.collect() };
        let file = ShardFile { tool: tool::name(), contents: self.digest().seal(&contents) };
        [MAGIC, &Digest::of_bytes(MAGIC).seal(&file)].concat()
    }

    /// Whether the file holds this shard of this very sweep.
    pub fn has_shard(&self, shard: Shard, path: &Path) -> bool {
        self.read_shard(path).is_ok_and(|contents| contents.shard == shard)
    }

    /// The results of the whole sweep. A shard may be there twice.
    pub fn merge(&self, paths: &[PathBuf]) -> Result<Results, Diagnostics> {
        let (mut shards, mut count) = (BTreeMap::new(), None);
        for path in paths {
            let contents = self.read_shard(path)?;
            let (usual, witness) = *count.get_or_insert((contents.shard.count, path));
            if usual != contents.shard.count {
                let (first, second, other) = (witness.display(), path.display(), contents.shard.count);
                return Err(Diagnostic::new(format!(
                    "`{first}` is one of {usual} shards, but `{second}` is one of {other}"
                ))
                .into());
            }
            shards.insert(contents.shard.number, contents);
        }
        let (count, _) = count.ok_or_else(|| Diagnostic::new("there are no shards to merge"))?;
        let missing = Vec::from_iter((1..=count).filter(|number| !shards.contains_key(number)));
        if !missing.is_empty() {
            let shown =
                Vec::from_iter(missing.iter().take(MAX_MISSING_SHOWN).map(|number| format!("{number}/{count}")));
            let more = if missing.len() > shown.len() {
                format!(" and {} more", missing.len() - shown.len())
            } else {
                String::new()
            };
            return Err(Diagnostic::new(format!("shards are missing: {}{more}", shown.join(", "))).into());
        }
        let mut results = Results::default();
        let diagnostic = |(message, help): Message| Diagnostic { help, ..Diagnostic::new(message) };
        for contents in shards.into_values() {
            results.include(contents.included);
            results.outcomes.extend(contents.outcomes.into_iter().map(|(point, result)| Outcome {
                point,
                result: result.map_err(|messages| Arc::new(messages.into_iter().map(diagnostic).collect())),
            }));
        }
        results.outcomes.sort_unstable_by_key(|outcome| outcome.point);
        Ok(results)
    }

    /// A name for the points and what they measure. How they are reported is no part of it.
    pub fn identity(&self) -> String {
        self.digest().short()
    }

    fn digest(&self) -> Digest {
        let study = &self.study;
        let programs = Vec::from_iter(self.subjects.iter().map(|subject| (&subject.name, subject.digest)));
        let isas = Vec::from_iter(self.isas.iter().map(|isa| (&isa.name, isa.description.canonical_text())));
        let axes =
            study.axes.iter().map(|axis| (&axis.key.text, Vec::from_iter(axis.values.iter().map(|it| &it.text))));
        let constraints = Vec::from_iter(study.constraints.iter().map(|constraint| &constraint.text));
        let rest = format!("{:?}", (&study.levels, &study.registers, study.simulation, study.counts_mix));
        Digest::of(&(*tool::BUILD, programs, isas, Vec::from_iter(axes), constraints, rest))
    }

    fn read_shard(&self, path: &Path) -> Result<Contents, Diagnostic> {
        let refuse = |cause: &str| Diagnostic::new(format!("cannot merge `{}`: {cause}", path.display()));
        let mut bytes = Vec::new();
        let read = std::fs::File::open(path).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes));
        read.map_err(|cause| refuse(&cause.to_string()))?;
        let sealed = bytes.strip_prefix(MAGIC).ok_or_else(|| refuse("it was not written by `sweep --shard`"))?;
        let file: ShardFile = Digest::of_bytes(MAGIC).open(sealed).ok_or_else(|| refuse("it is damaged"))?;
        if file.tool != tool::name() {
            return Err(refuse(&format!(
                "it is from {}, and this is {}",
                crate::cell::printable(&file.tool),
                tool::name()
            )));
        }
        let contents: Contents = self.digest().open(&file.contents).ok_or_else(|| {
            refuse("it is of another study")
                .help("give the same study and options as the shards had, with no file changed")
        })?;
        if Digest::of_paths(&self.sources.watched(), &contents.included) != contents.included_digest {
            return Err(refuse("a file that the programs include has changed since it was written"));
        }
        Ok(contents)
    }
}
