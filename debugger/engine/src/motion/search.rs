//! Running at full speed to the nearest goal, breakpoint or watchpoint.

use std::ops::Range;

use isakit_simulator::stepper::{Halt, Stops};
use isakit_spec::MemoryId;

use super::{Event, Motion};
use crate::{Result, View};

/// A search backwards replays this many instructions first, and then ever more of those before.
const FIRST_WINDOW: u64 = 512;
const GROWTH: u64 = 4;

#[derive(Default)]
pub struct Goal {
    addresses: Vec<u64>,
    /// With a lower stack pointer, an address has been reached by a deeper call.
    least_stack_pointer: u64,
    write: Option<(MemoryId, Range<u64>)>,
}

impl Goal {
    pub fn at(addresses: impl IntoIterator<Item = u64>, least_stack_pointer: u64) -> Goal {
        Goal { addresses: addresses.into_iter().collect(), least_stack_pointer, write: None }
    }

    /// An instruction that writes to these addresses, whether or not it changes them. Only for a motion backwards
    /// that has no watchpoints.
    pub fn write(memory: MemoryId, addresses: Range<u64>) -> Goal {
        Goal { write: Some((memory, addresses)), ..Goal::default() }
    }

    fn is_reached(&self, view: View) -> bool {
        // A stack that starts at the very top of its memory has a pointer of zero while it is empty.
        self.addresses.contains(&view.stepper.pc())
            && (self.least_stack_pointer == 0 || view.stack_pointer().wrapping_sub(1) >= self.least_stack_pointer - 1)
    }

    fn with(&self, stops: &Stops) -> Stops {
        let mut stops = stops.clone();
        stops.addresses.extend(&self.addresses);
        stops.writes.extend(self.write.clone());
        stops
    }
}

impl Motion<'_, '_> {
    /// Runs to the goal or to the moment `limit`, whichever is first.
    pub(super) fn forward(&mut self, limit: u64, goal: Option<&Goal>) -> Result<(), Event> {
        let joined = goal.map(|goal| goal.with(&self.stops));
        while self.timeline.now() < limit {
            let until = if self.points.need_steps() { self.timeline.now() + 1 } else { limit };
            let was_written = self.timeline.advance(until, joined.as_ref().unwrap_or(&self.stops), self.host)?;
            let view = View { target: self.target, stepper: &self.timeline.stepper };
            let exit = || view.stepper.exit_status().map(|status| Event::Halted(Halt::Exit(status)));
            if let Some(event) =
                self.points.watchpoint_hit(view, was_written).or_else(exit).or_else(|| self.points.breakpoint_hit(view))
            {
                return Err(event);
            }
            if goal.is_some_and(|goal| goal.is_reached(view)) {
                break;
            }
        }
        Ok(())
    }

    /// Goes back to the goal, or without one to the moment `floor`. A write is met just before its instruction.
    pub(super) fn backward(&mut self, floor: u64, goal: Option<&Goal>) -> Result<(), Event> {
        let stops = goal.unwrap_or(&Goal::default()).with(&self.stops);
        let (mut start, mut end, mut window) = (self.timeline.now(), self.timeline.now(), FIRST_WINDOW);
        while start > floor && (!self.points.all.is_empty() || !stops.addresses.is_empty() || !stops.writes.is_empty())
        {
            start = start.saturating_sub(window).max(floor);
            if let Some((moment, result)) = self.last_in(start..end, &stops, goal)? {
                return self.seek(moment).and(result);
            }
            // A value that cannot be read at the start of a window may change unseen in it, so those overlap.
            end = if self.points.need_steps() { end } else { start };
            window = window.saturating_mul(GROWTH);
        }
        self.seek(floor)?;
        goal.map_or(Ok(()), |_| Err(Event::Start))
    }

    /// Replays some moments, and gives the last at which there is a reason to stop.
    fn last_in(&mut self, moments: Range<u64>, stops: &Stops, goal: Option<&Goal>) -> Result<Option<Found>, Event> {
        self.seek(moments.start)?;
        self.points.refresh(View { target: self.target, stepper: &self.timeline.stepper });
        let mut last = None;
        while self.timeline.now() < moments.end {
            let now = self.timeline.now();
            let reached = || goal.filter(|goal| goal.is_reached(self.view())).map(|_| Ok(()));
            last =
                self.points.breakpoint_hit(self.view()).map(Err).or_else(reached).map(|result| (now, result)).or(last);
            let until = if self.points.need_steps() { now + 1 } else { moments.end };
            let was_written = self.timeline.advance(until, stops, self.host)?;
            let view = View { target: self.target, stepper: &self.timeline.stepper };
            let wrote = goal.filter(|goal| was_written && goal.write.is_some()).map(|_| Ok(()));
            let changed = self.points.watchpoint_hit(view, was_written).map(Err);
            last = changed.or(wrote).map(|result| (self.timeline.now() - 1, result)).or(last);
        }
        Ok(last)
    }
}

/// A moment, and whether it is the goal or something that came between.
type Found = (u64, Result<(), Event>);
