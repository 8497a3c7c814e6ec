//! One build of a program under the debugger.

use isakit_simulator::stepper::{Halt, Input};
use isakit_source::Diagnostic;
use isakit_spec::{Machine, Part, RegisterId, Storage};

use crate::motion::{Direction, Event, Motion};
use crate::points::{PointKind, Points, Watch};
use crate::text::grouped;
use crate::timeline::Timeline;
use crate::{Frame, Host, Line, Result, Target, View};

pub struct Session<'a> {
    pub(crate) target: &'a Target,
    pub(crate) timeline: Timeline<'a>,
    pub(crate) points: Points,
    /// The index of the frame in which expressions are evaluated.
    pub(crate) selected: usize,
    /// Why the last motion ended, unless it arrived.
    pub(crate) event: Option<Event>,
    /// What became of the breakpoints, if this build follows another.
    pub reload_note: Option<String>,
}

/// Gives `drive` a session for the target, and then one for each new build that it returns. Breakpoints and the
/// guest's input pass from each to the next.
pub fn debug(
    mut target: Target,
    mut drive: impl FnMut(&mut Session) -> Result<Option<Target>>,
) -> Result<(), Diagnostic> {
    let mut kept = None;
    loop {
        let mut session = Session::new(&target)?;
        kept.take().into_iter().for_each(|(points, input)| session.inherit(points, input));
        let Some(next) = drive(&mut session)? else { return Ok(()) };
        let Session { points, timeline: Timeline { stepper, .. }, .. } = session;
        kept = Some((points, { stepper }.input.rewound()));
        target = next;
    }
}

impl<'a> Session<'a> {
    /// It starts before the first instruction.
    pub fn new(target: &'a Target) -> Result<Session<'a>> {
        let timeline = Timeline::new(target)?;
        Ok(Session { target, timeline, points: Points::default(), selected: 0, event: None, reload_note: None })
    }

    pub fn view(&self) -> View<'_> {
        View { target: self.target, stepper: &self.timeline.stepper }
    }

    pub fn selected(&self) -> usize {
        self.selected
    }

    pub fn frame(&self) -> Frame {
        self.view().frames().nth(self.selected).unwrap_or_else(|| self.view().innermost())
    }

    /// The number of each breakpoint, with its line and its addresses.
    pub fn breakpoints(&self) -> impl Iterator<Item = (u32, Option<Line>, &[u64])> {
        self.points.all.iter().filter_map(|point| match &point.kind {
            PointKind::Break(place) => Some((point.number, place.line, &place.addresses[..])),
            PointKind::Watch(_) => None,
        })
    }

    /// The registers that are worth showing: none that is always zero, or only a part of others.
    pub fn registers(&self) -> Vec<RegisterId> {
        let machine: &Machine = &self.target.machine;
        let is_shown = |(id, register): &(RegisterId, &isakit_spec::Register)| match &register.storage {
            Storage::Own { .. } => true,
            Storage::Zero => false,
            Storage::View { parts, .. } => {
                Some(*id) == machine.abi.stack_pointer || parts.iter().any(|part| matches!(part, Part::Memory { .. }))
            }
        };
        machine.registers.iter().filter(is_shown).map(|(id, _)| id).collect()
    }

    /// Makes a motion, and says where it ended and why.
    pub(crate) fn travel(
        &mut self,
        host: &mut dyn Host,
        direction: Direction,
        go: impl FnOnce(&mut Motion) -> Result<(), Event>,
    ) -> String {
        self.event = go(&mut Motion::new(self.target, &mut self.timeline, &mut self.points, host, direction)).err();
        self.selected = 0;
        let report = self.report();
        if let Some(Event::Breakpoint(number)) = self.event {
            self.points.all.retain(|point| point.number != number || !point.is_temporary);
        }
        report
    }

    /// Such as `sort (n = 3) at sort.tin:12`.
    pub fn describe(&self, frame: &Frame) -> String {
        let view = self.view();
        let parameters = view.locals(frame).into_iter().filter(|local| local.is_parameter);
        let parameters: Vec<_> = parameters.map(|local| format!("{} = {}", local.name, local.value)).collect();
        let parameters = if frame.scopes.is_empty() { String::new() } else { format!("({})", parameters.join(", ")) };
        let place = frame.line.map_or(format!("{:#x}", frame.pc()), |line| self.target.line_name(line));
        format!("{}{parameters} at {place}", view.function_name(frame))
    }

    fn report(&self) -> String {
        let place = self.describe(&self.view().innermost());
        let Some(event) = &self.event else { return place };
        match event {
            Event::Breakpoint(number) => format!("Breakpoint {number}, {place}"),
            Event::Watchpoint { number, old, new } => {
                let text = self.points.all.iter().find_map(|point| match &point.kind {
                    PointKind::Watch(watch) if point.number == *number => Some(watch.text.as_str()),
                    _ => None,
                });
                format!("Watchpoint {number}, {} goes from {old} to {new}, {place}", text.unwrap_or_default())
            }
            Event::BadCondition { number, cause } => {
                format!("The condition of {number} cannot be told ({cause}), {place}")
            }
            Event::Halted(Halt::Exit(status)) => {
                format!("Exited with status {status} after {} instructions", grouped(self.timeline.now()))
            }
            Event::Halted(Halt::Fault(fault)) => format!("Fault: {fault}"),
            Event::Halted(Halt::NeedsInput) => format!("Waiting for input, {place}"),
            Event::Interrupted => format!("Interrupted, {place}"),
            Event::Limit => format!("Reached the limit of {} instructions, {place}", grouped(self.timeline.now())),
            Event::Start => format!("Reached the start of the run, {place}"),
        }
    }

    fn inherit(&mut self, mut points: Points, input: Input) {
        self.timeline.stepper.input = input;
        let (view, mut note) = (self.view(), String::from("Reloaded"));
        points.all.retain_mut(|point| {
            let found = match &point.kind {
                PointKind::Break(place) => place.find_again(view.target).map(PointKind::Break),
                PointKind::Watch(watch) => Watch::new(view, &view.innermost(), &watch.text).map(PointKind::Watch),
            };
            let found = found.inspect_err(|error| note += &format!("\nDeleted {}: {}", point.number, error.message));
            found.map(|kind| point.kind = kind).is_ok()
        });
        (self.points, self.reload_note) = (points, Some(note));
    }
}
