//! Running the points of a sweep on all cores, with each piece of work done once for all that can share it.
//!
//! | Work | Once for each |
//! |---|---|
//! | Front end and optimiser ([`front`]) | Program, data model and level |
//! | Checking the description, and deriving its compiler | [`family`] of variants that get the same code |
//! | Code generation and linking | Family, program, level and register count |
//! | The run ([`measure`]) | Point |
//!
//! All of it is done only when a point that is not in the cache needs it.

mod family;
mod front;
mod measure;
mod memo;
mod mix;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use isakit_compiler::code_key;
use isakit_reports::{STACK_BYTES, widen_heap};
use isakit_source::{Diagnostic, Diagnostics};
use isakit_spec::Description;
use rayon::prelude::*;

use self::family::Family;
use self::front::Front;
pub use self::measure::{Capture, Measurement};
use crate::digest::Digest;
use crate::grid::Point;
use crate::{Cache, Shard, Sweep};

/// A result that many points use, or all fail by.
pub type Shared<T> = Result<T, Arc<Diagnostics>>;
/// Hears how many points are done, and how many there are.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

#[derive(Default)]
pub struct Results {
    /// In the order of their points.
    pub(crate) outcomes: Vec<Outcome>,
    /// The paths that were looked for in translating the programs.
    pub(crate) included: Vec<OsString>,
    pub warnings: Diagnostics,
    pub work: Work,
}

pub struct Outcome {
    pub point: Point,
    pub result: Shared<Measurement>,
}

/// How often each thing was really done.
#[derive(Debug, Default)]
pub struct Work {
    optimised: AtomicUsize,
    linked: AtomicUsize,
    simulated: AtomicUsize,
    recalled: AtomicUsize,
}

/// What all the families of one run share.
struct Workshop<'a> {
    sweep: &'a Sweep,
    cache: &'a Cache,
    front: Front,
    work: Work,
    progress: Progress<'a>,
    done: AtomicUsize,
    total: AtomicUsize,
}

/// A variant that has points to run.
struct Variant {
    index: usize,
    params: Vec<i128>,
    points: Vec<Point>,
    /// Of its description, and of all in that which can change code.
    digests: Shared<(Digest, Digest)>,
}

impl Sweep {
    /// Fails only if the sweep cannot go on: a point's own failure is among the results.
    pub fn run(&self, shard: Shard, cache: &Cache, progress: Progress) -> Result<Results, Diagnostic> {
        let workshop = Workshop::new(self, cache, progress);
        let outcomes = on_all_cores(|| workshop.run(shard.slots(self.grid.slots())));
        cache.trim();
        let mut outcomes = outcomes??;
        outcomes.sort_unstable_by_key(|outcome| outcome.point);
        let (included, warnings) = workshop.front.finish();
        Ok(Results { outcomes, included, warnings, work: workshop.work })
    }

    /// Builds these points again in order, and hands over their disassembly for as long as `take` asks for more.
    pub(crate) fn list(
        &self,
        points: &[Point],
        mut take: impl FnMut(Point, String) -> bool + Send,
    ) -> Result<(), Diagnostic> {
        let cache = Cache::default();
        let workshop = Workshop::new(self, &cache, &|_, _| {});
        let list = |&point: &Point| {
            let (machine, variant) = (OnceLock::new(), point.design.variant);
            Some((point, Family::new(&workshop, &machine, variant, Digest::of(&variant)).listing(point).ok()?))
        };
        on_all_cores(|| {
            let batches = points.chunks(8 * rayon::current_num_threads());
            let listings = batches.flat_map(|batch| batch.par_iter().filter_map(list).collect::<Vec<_>>());
            listings.map(|(point, listing)| take(point, listing)).take_while(|&goes_on| goes_on).for_each(drop);
        })
    }
}

impl<'a> Workshop<'a> {
    fn new(sweep: &'a Sweep, cache: &'a Cache, progress: Progress<'a>) -> Workshop<'a> {
        let (front, work, done, total) = Default::default();
        Workshop { sweep, cache, front, work, progress, done, total }
    }

    fn run(&self, slots: Range<usize>) -> Result<Vec<Outcome>, Diagnostic> {
        let step = self.sweep.grid.slots_per_variant();
        let variants = (slots.start / step..slots.end.div_ceil(step))
            .into_par_iter()
            .map(|index| self.variant(index, slots.start.max(index * step)..slots.end.min((index + 1) * step)));
        let (mut families, mut outcomes) = (BTreeMap::<Digest, Vec<Variant>>::new(), Vec::new());
        for variant in in_order(variants)?.into_iter().flatten() {
            match &variant.digests {
                Ok((_, code)) => {
                    self.total.fetch_add(variant.points.len(), Relaxed);
                    families.entry(*code).or_default().push(variant);
                }
                Err(errors) => {
                    outcomes.extend(variant.points.iter().map(|&point| Outcome { point, result: Err(errors.clone()) }));
                }
            }
        }
        // Each family is dropped as soon as it is done, so memory does not grow with the number of machines.
        let families = Vec::from_iter(families).into_par_iter().with_max_len(1).map(|(code, variants)| {
            let machine = OnceLock::new();
            Family::new(self, &machine, variants[0].index, code).run(&variants)
        });
        outcomes.extend(in_order(families)?.into_iter().flatten());
        Ok(outcomes)
    }

    fn variant(&self, index: usize, slots: Range<usize>) -> Result<Option<Variant>, Diagnostic> {
        let (sweep, mut points) = (self.sweep, Vec::new());
        let params = if sweep.study.constraints.is_empty() { Vec::new() } else { sweep.params(index) };
        for point in slots.filter_map(|slot| sweep.grid.point(slot)) {
            points.extend(sweep.admits(point, &params)?.then_some(point));
        }
        let digests = || {
            let description = Digest::of_bytes(sweep.description(index)?.canonical_text());
            let code = self.remembered(Digest::of(&("code", description)), || {
                Ok(Digest::of_bytes(code_key(&*sweep.machine(index, Description::sketch)?)))
            })?;
            Ok((description, code))
        };
        Ok((!points.is_empty()).then(|| Variant { index, params, points, digests: isolated(digests) }))
    }

    /// What the cache has under this key, or else what `make` gives. A failure is not kept, as it may be the host's.
    fn remembered<T: serde::Serialize + serde::de::DeserializeOwned>(
        &self,
        key: Digest,
        make: impl FnOnce() -> Shared<T>,
    ) -> Shared<T> {
        self.cache.get(key).map_or_else(|| make().inspect(|value| self.cache.put(key, value)), Ok)
    }

    fn advance(&self) {
        (self.progress)(self.done.fetch_add(1, Relaxed) + 1, self.total.load(Relaxed));
    }
}

impl Results {
    pub(crate) fn include(&mut self, paths: Vec<OsString>) {
        self.included = Vec::from_iter(BTreeSet::from_iter(self.included.drain(..).chain(paths)));
    }
}

impl std::fmt::Display for Work {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Work { optimised, linked, simulated, recalled } = self;
        write!(out, "{optimised:?} optimised, {linked:?} linked, {simulated:?} simulated, {recalled:?} from the cache")
    }
}

pub fn on_all_cores<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, Diagnostic> {
    let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).start_handler(|_| widen_heap()).build();
    Ok(pool.map_err(|cause| Diagnostic::new(format!("cannot start the sweep's threads: {cause}")))?.install(work))
}

/// The values, or the first error in their order, whichever thread was quickest.
fn in_order<T: Send>(results: impl ParallelIterator<Item = Result<T, Diagnostic>>) -> Result<Vec<T>, Diagnostic> {
    results.collect::<Vec<_>>().into_iter().collect()
}

/// Keeps a defect of ours from costing more than the points that meet it.
pub fn isolated<T>(work: impl FnOnce() -> Shared<T>) -> Shared<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(failure(Diagnostic::new("internal error in isakit"))))
}

fn failure(error: Diagnostic) -> Arc<Diagnostics> {
    Arc::new(vec![error])
}

fn count(counter: &AtomicUsize) {
    counter.fetch_add(1, Relaxed);
}
