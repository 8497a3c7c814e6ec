//! A run as a line of moments, each named by its instruction count. Any of them is reached by restoring an earlier
//! snapshot and running on. When snapshots are taken depends on the host's clock, which never changes a result.

use std::ops::Range;
use std::time::{Duration, Instant};

use isakit_simulator::stepper::{Edit, Halt, Snapshot, Stepper, Stops};
use isakit_simulator::timing::Retired;

use crate::motion::Event;
use crate::{Result, Target};

/// The most host memory that snapshots and recorded output take.
pub const HISTORY_BYTES: usize = 512 << 20;
/// The rest is for output, and for the tables that lead to the pages.
const PAGE_BYTES: usize = HISTORY_BYTES - (64 << 20);
const MAX_SNAPSHOTS: usize = 256;
/// Memory that the host has yet to back can cost ten times as much to fill as memory that is used again. So there are
/// few large snapshots at first: about as many as fit in this much, and as much again for each second of running.
const GROWTH_BYTES: f64 = (16 << 20) as f64;
const FEWEST_SNAPSHOTS: usize = 3;

/// The clock is read after at most so many instructions.
const SLICE: u64 = 1 << 21;
const POLL_INTERVAL: Duration = Duration::from_millis(4);
/// A step back replays this much, or more where snapshots are slow: they may take a quarter of the time.
const SNAPSHOT_INTERVAL: Duration = Duration::from_millis(8);
const RUNNING_PER_SNAPSHOT: u32 = 3;
/// One step back is likely to be followed by more, so a long replay leaves snapshots this far before its end.
const NEAR: [u64; 2] = [1 << 15, 1 << 9];

/// Whoever is in charge while the guest runs.
pub trait Host {
    /// Called every few milliseconds. This is the time to show new output.
    fn is_interrupted(&mut self, stepper: &Stepper) -> bool;
    /// More input for the guest, in which no bytes mean its end. Without any, the guest stops to wait.
    fn read_input(&mut self, stepper: &Stepper) -> Option<Vec<u8>>;
}

/// Never interrupts, and has no input.
pub struct Unattended;

impl Host for Unattended {
    fn is_interrupted(&mut self, _: &Stepper) -> bool {
        false
    }

    fn read_input(&mut self, _: &Stepper) -> Option<Vec<u8>> {
        None
    }
}

pub struct Timeline<'a> {
    pub stepper: Stepper<'a>,
    limit: u64,
    /// In order. The first is of the start.
    snapshots: Vec<Snapshot>,
    /// The user's changes, in order, each with its moment. A replay makes them again.
    edits: Vec<(u64, Edit)>,
    /// How long it has taken to run from the moment `timed_from`.
    running: Duration,
    timed_from: u64,
    total_running: Duration,
    /// How long the last two snapshots took. One may have been held up.
    snapshot_costs: [Duration; 2],
    polled: Instant,
}

impl<'a> Timeline<'a> {
    pub fn new(target: &'a Target) -> Result<Timeline<'a>> {
        let mut stepper = Stepper::new(&target.machine, &target.program, &target.options)
            .or_else(|cause| crate::fail(isakit_simulator::Cause::NoHostMemory(cause.to_string()).to_string()))?;
        Ok(Timeline {
            snapshots: vec![stepper.snapshot()],
            stepper,
            limit: target.options.max_instructions.unwrap_or(u64::MAX),
            edits: Vec::new(),
            running: Duration::ZERO,
            timed_from: 0,
            total_running: Duration::ZERO,
            snapshot_costs: Default::default(),
            polled: Instant::now(),
        })
    }

    pub fn now(&self) -> u64 {
        self.stepper.instructions()
    }

    pub fn snapshots(&self) -> usize {
        self.snapshots.len()
    }

    /// Runs at least one instruction towards `until`, and not beyond any of the stops. Gives whether the last one made
    /// one of their writes.
    pub fn advance(&mut self, until: u64, stops: &Stops, host: &mut dyn Host) -> Result<bool, Event> {
        if self.now() >= self.limit && self.stepper.exit_status().is_none() {
            return Err(Event::Limit);
        }
        let began = Instant::now();
        if began - self.polled >= POLL_INTERVAL {
            self.polled = began;
            if host.is_interrupted(&self.stepper) {
                return Err(Event::Interrupted);
            }
        }
        let start = self.now();
        let edit = self.edits.iter().map(|edit| edit.0).find(|&moment| moment > start);
        let until = until.min(self.limit).min(start.saturating_add(SLICE)).min(edit.unwrap_or(u64::MAX));
        let was_written = loop {
            let halt = match self.stepper.run(until, stops) {
                Ok(was_written) => break was_written,
                Err(halt @ Halt::Exit(_)) => return Err(Event::Halted(halt)),
                Err(halt) => halt,
            };
            self.replay()?;
            match (halt == Halt::NeedsInput).then(|| host.read_input(&self.stepper)).flatten() {
                Some(bytes) => self.stepper.input.supply(&bytes),
                None => return Err(Event::Halted(halt)),
            }
        };
        if self.stepper.exit_status().is_some() && self.now() < until {
            self.replay()?;
        }
        self.apply_edits();
        let elapsed = began.elapsed();
        (self.running, self.total_running) = (self.running + elapsed, self.total_running + elapsed);
        if self.running
            >= SNAPSHOT_INTERVAL.max(self.snapshot_costs[0].min(self.snapshot_costs[1]) * RUNNING_PER_SNAPSHOT)
        {
            // A replay may have passed one that is recent enough.
            if self.snapshots[self.latest(self.now())].instructions() <= self.timed_from {
                self.snapshot();
            }
            (self.running, self.timed_from) = (Duration::ZERO, self.now());
        }
        Ok(was_written)
    }

    /// Goes to a moment, past any breakpoint.
    pub fn seek(&mut self, moment: u64, host: &mut dyn Host) -> Result<(), Event> {
        if moment < self.now() || self.snapshots[self.latest(moment)].instructions() > self.now() {
            self.restore(moment);
        }
        for near in NEAR {
            if moment - self.now() > 3 * near {
                self.run_to(moment - near, host)?;
                self.snapshot();
            }
        }
        self.run_to(moment, host)
    }

    /// Steps through some moments as far as the guest gets with the input that it has, and comes back to the present.
    /// The visitor is given each moment, with the text and the cost of its instruction.
    pub fn review(&mut self, moments: Range<u64>, mut visit: impl FnMut(u64, String, &Retired)) {
        let present = self.now();
        if self.seek(moments.start, &mut Unattended).is_ok() {
            for moment in moments.start..moments.end.min(self.limit) {
                let text = self.stepper.decode(self.stepper.pc()).map(|decoded| decoded.text);
                let Some((text, retired)) = text.zip(self.stepper.step().ok()) else { break };
                self.apply_edits();
                visit(moment, text, &retired);
            }
        }
        self.restore(present);
        self.seek(present, &mut Unattended).expect("the run has been there before");
    }

    /// Changes the present, and with it the future.
    pub fn edit(&mut self, edits: &[Edit]) {
        let now = self.now();
        self.edits.retain(|edit| edit.0 <= now);
        self.edits.extend(edits.iter().map(|&edit| (now, edit)));
        self.forget_future();
        self.apply_edits();
    }

    /// Begins a new run, with the same input and no edits.
    pub fn restart(&mut self) {
        self.edits.clear();
        self.restore(0);
        self.forget_future();
    }

    /// Comes to the present again with it as the limit, which is the only way to an exact state where the guest halts.
    fn replay(&mut self) -> Result<(), Event> {
        let moment = self.now();
        self.restore(moment);
        self.seek(moment, &mut Unattended)
    }

    fn forget_future(&mut self) {
        self.snapshots.truncate(self.latest(self.now()) + 1);
        self.stepper.output.forget_future();
    }

    fn run_to(&mut self, moment: u64, host: &mut dyn Host) -> Result<(), Event> {
        while self.now() < moment {
            self.advance(moment, &Stops::default(), host)?;
        }
        Ok(())
    }

    /// The index of the last snapshot that is not after a moment.
    fn latest(&self, moment: u64) -> usize {
        self.snapshots.partition_point(|snapshot| snapshot.instructions() <= moment) - 1
    }

    fn restore(&mut self, moment: u64) {
        self.stepper.restore(&self.snapshots[self.latest(moment)]);
        (self.running, self.timed_from) = (Duration::ZERO, self.now());
        self.apply_edits();
    }

    /// Making them twice does no harm, so a snapshot may be from before or after those of its moment.
    fn apply_edits(&mut self) {
        let now = self.now();
        self.edits.iter().filter(|edit| edit.0 == now).for_each(|edit| self.stepper.edit(edit.1));
    }

    /// Takes none if it would not fit even alone.
    fn snapshot(&mut self) {
        let (began, now, needed) = (Instant::now(), self.now(), self.stepper.unsaved_bytes());
        if self.snapshots[self.latest(now)].instructions() == now || needed > PAGE_BYTES {
            return;
        }
        let affordable = (GROWTH_BYTES * (1.0 + self.total_running.as_secs_f64()) / needed as f64) as usize;
        // One large snapshot must not sweep away many small ones.
        let most = affordable.max(self.snapshots.len() - 1).clamp(FEWEST_SNAPSHOTS, MAX_SNAPSHOTS);
        while self.snapshots.len() >= most || self.stepper.snapshot_bytes() + needed > PAGE_BYTES {
            let Some(index) = self.least_useful() else { return };
            self.snapshots.remove(index);
        }
        self.snapshots.insert(self.latest(now) + 1, self.stepper.snapshot());
        self.snapshot_costs = [self.snapshot_costs[1], began.elapsed()];
        (self.running, self.timed_from) = (Duration::ZERO, now);
    }

    /// The snapshot that would leave the smallest gap for its distance from now, so that they thin out evenly with it.
    fn least_useful(&self) -> Option<usize> {
        let moment = |index: usize| self.snapshots.get(index).map(Snapshot::instructions);
        let worth = |index: usize| {
            let own = self.snapshots[index].instructions();
            let gap = moment(index + 1).unwrap_or(own.max(self.now())) - self.snapshots[index - 1].instructions();
            gap as f64 / (own.abs_diff(self.now()) + 1) as f64
        };
        (1..self.snapshots.len()).min_by(|&first, &second| worth(first).total_cmp(&worth(second)))
    }
}
