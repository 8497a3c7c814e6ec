//! Finding the moment that a command means, in either direction.
//!
//! `search` runs at full speed to an address, a write, a breakpoint or a watchpoint. `stride` goes by single
//! instructions and whole calls, and the steps here are made of its strides. None needs more than the machine's
//! description, though call frame information makes `finish` quicker.

mod search;
mod stride;

use isakit_simulator::stepper::{Halt, Stops};

use crate::dwarf::{ScopeId, ScopeKind};
use crate::points::Points;
use crate::timeline::Timeline;
use crate::{Frame, Host, Line, Result, Target, View};
pub use search::Goal;
use stride::{Crossing, Trail};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

/// Why a motion ended before it arrived.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Breakpoint(u32),
    /// The values are in the order of time, whichever way the motion went.
    Watchpoint {
        number: u32,
        old: String,
        new: String,
    },
    BadCondition {
        number: u32,
        cause: String,
    },
    Halted(Halt),
    Interrupted,
    /// `--max-instructions` have run.
    Limit,
    /// There is nothing before the first instruction.
    Start,
}

pub struct Motion<'m, 'a> {
    target: &'a Target,
    timeline: &'m mut Timeline<'a>,
    points: &'m mut Points,
    host: &'m mut dyn Host,
    direction: Direction,
    /// Those of the points.
    stops: Stops,
}

impl<'m, 'a> Motion<'m, 'a> {
    pub fn new(
        target: &'a Target,
        timeline: &'m mut Timeline<'a>,
        points: &'m mut Points,
        host: &'m mut dyn Host,
        direction: Direction,
    ) -> Motion<'m, 'a> {
        points.refresh(View { target, stepper: &timeline.stepper });
        Motion { target, timeline, stops: points.stops(), points, host, direction }
    }

    /// Goes by so many instructions.
    pub fn by(&mut self, count: u64) -> Result<(), Event> {
        let now = self.timeline.now();
        match self.direction {
            Direction::Forward => self.forward(now.saturating_add(count), None),
            Direction::Backward => {
                self.backward(now.saturating_sub(count), None)?;
                if count > now { Err(Event::Start) } else { Ok(()) }
            }
        }
    }

    pub fn to(&mut self, goal: &Goal) -> Result<(), Event> {
        match self.direction {
            Direction::Forward => self.forward(u64::MAX, Some(goal)),
            Direction::Backward => self.backward(0, Some(goal)),
        }
    }

    /// Goes to a moment, past any breakpoint.
    pub fn seek(&mut self, moment: u64) -> Result<(), Event> {
        self.timeline.seek(moment, self.host)
    }

    /// Goes by one instruction, or by a whole call.
    pub fn over_instruction(&mut self) -> Result<(), Event> {
        self.stride_until(|_, _| true)
    }

    /// Goes to the start of another line. With `enters`, that may be in a function that is called.
    pub fn line(&mut self, enters: bool) -> Result<(), Event> {
        let (target, pc) = (self.target, self.timeline.stepper.pc());
        // From start-up code, the way to the first line is through a call, and from the exit back to the last.
        let is_lost = !target.has_stops(pc) || self.timeline.stepper.exit_status().is_some();
        let mut lines = LineFilter { target, enters: enters || is_lost, scopes: target.scopes.at(pc).collect() };
        let enters = |callee| is_lost || enters && target.has_stops(callee);
        if self.direction == Direction::Forward {
            let mut origin = target.line_at(pc);
            loop {
                let crossing = self.stride(enters)?;
                let pc = self.timeline.stepper.pc();
                origin = origin.filter(|_| crossing == Crossing::None);
                if lines.stop_at(pc, crossing).is_some_and(|line| Some(line) != origin) {
                    return Ok(());
                }
            }
        }
        // This ends where the last step forwards would have: at the first of a run of stops on one line.
        self.walk_back(|motion, trail| {
            let mut found: Option<(u64, Line)> = None;
            loop {
                let (moment, crossing) = match (motion.stride_back(trail, enters), found) {
                    (Err(Event::Start), Some((earliest, _))) => return Ok(earliest),
                    (stride, _) => stride?,
                };
                match (lines.stop_at(moment.pc, crossing), found) {
                    (line, Some((earliest, own))) if crossing != Crossing::None || line.is_some_and(|it| it != own) => {
                        return Ok(earliest);
                    }
                    (Some(line), _) => found = Some((moment.count, line)),
                    (None, _) => {}
                }
            }
        })
    }

    /// Leaves a frame: forwards to just after its call, and backwards to that call. `inner` is the frame that it has
    /// called, not counting inlined ones, if there is one.
    pub fn out_of(&mut self, frame: &Frame, inner: Option<&Frame>) -> Result<(), Event> {
        let (target, direction) = (self.target, self.direction);
        let inlined =
            frame.scopes.first().filter(|&&body| matches!(target.scopes.all[body].kind, ScopeKind::Inlined { .. }));
        if let Some(&body) = inlined {
            inner.map_or(Ok(()), |inner| self.out_of(inner, None))?;
            let is_outside = |pc| target.scopes.at(pc).all(|id| id != body);
            if is_outside(self.timeline.stepper.pc()) {
                return Ok(());
            }
            return self.stride_until(|pc, _| is_outside(pc));
        }
        let caller = self.view().caller(&frame.activation).zip(frame.activation.cfa);
        match caller {
            Some((caller, cfa)) if direction == Direction::Forward => self.to(&Goal::at([caller.pc], cfa)),
            Some((caller, cfa)) => self.to(&Goal::at(self.calls_before(caller.pc), cfa)),
            None => self.stride_until(|_, crossing| crossing == Crossing::Outwards),
        }
    }

    /// Strides over calls until it is content with the address that it has come to and how it came there.
    fn stride_until(&mut self, has_arrived: impl Fn(u64, Crossing) -> bool) -> Result<(), Event> {
        if self.direction == Direction::Backward {
            return self.walk_back(|motion, trail| {
                loop {
                    let (moment, crossing) = motion.stride_back(trail, |_| false)?;
                    if has_arrived(moment.pc, crossing) {
                        return Ok(moment.count);
                    }
                }
            });
        }
        loop {
            let crossing = self.stride(|_| false)?;
            if has_arrived(self.timeline.stepper.pc(), crossing) {
                return Ok(());
            }
        }
    }

    /// Finds a moment with no regard for the points, and then goes back to it unless one of them comes between.
    fn walk_back(&mut self, find: impl FnOnce(&mut Motion, &mut Trail) -> Result<u64, Event>) -> Result<(), Event> {
        let (origin, mut none) = (self.timeline.now(), Points::default());
        let mut free = Motion::new(self.target, self.timeline, &mut none, self.host, self.direction);
        let mut trail = Trail::new(free.view());
        let found = find(&mut free, &mut trail);
        let moment = if found == Err(Event::Start) { 0 } else { found.clone()? };
        if !self.points.all.is_empty() {
            self.seek(origin)?;
            self.backward(moment, None)?;
        }
        self.seek(moment).and(found.map(drop))
    }

    fn view(&self) -> View<'_> {
        View { target: self.target, stepper: &self.timeline.stepper }
    }
}

/// Tells where a step by line may end.
struct LineFilter<'a> {
    target: &'a Target,
    enters: bool,
    /// Those that it started in, which are not stepped over even if they are inlined calls.
    scopes: Vec<ScopeId>,
}

impl LineFilter<'_> {
    fn stop_at(&mut self, pc: u64, crossing: Crossing) -> Option<Line> {
        let scopes = &self.target.scopes;
        if crossing == Crossing::Outwards {
            self.scopes = scopes.at(pc).chain(scopes.at(pc.wrapping_sub(1))).collect();
        }
        let is_new_call =
            |id: ScopeId| matches!(scopes.all[id].kind, ScopeKind::Inlined { .. }) && !self.scopes.contains(&id);
        self.target.stop_at(pc).filter(|_| self.enters || !scopes.at(pc).any(is_new_call))
    }
}
