//! Breakpoints and watchpoints.

mod place;
mod watch;

use isakit_simulator::stepper::Stops;

use crate::expression::{Expression, parse};
use crate::motion::Event;
use crate::{Result, View, fail};
pub use place::Place;
pub use watch::Watch;

#[derive(Default)]
pub struct Points {
    pub all: Vec<Point>,
    last_number: u32,
}

pub struct Point {
    pub number: u32,
    pub kind: PointKind,
    /// As it was written, and as it was understood.
    pub condition: Option<(String, Expression)>,
    /// Whether it is deleted when it is first reported.
    pub is_temporary: bool,
}

pub enum PointKind {
    Break(Place),
    Watch(Watch),
}

/// No text is no condition.
pub fn condition(text: &str) -> Result<Option<(String, Expression)>> {
    (!text.is_empty()).then(|| Ok((text.to_owned(), parse(text)?))).transpose()
}

impl Points {
    pub fn add(&mut self, kind: PointKind, condition: Option<(String, Expression)>, is_temporary: bool) -> &Point {
        self.last_number += 1;
        self.all.push_mut(Point { number: self.last_number, kind, condition, is_temporary })
    }

    pub fn index(&self, number: &str) -> Result<usize> {
        let index = self.all.iter().position(|point| number.parse() == Ok(point.number));
        index.map_or_else(|| fail(format!("there is no breakpoint or watchpoint `{number}`")), Ok)
    }

    pub fn stops(&self) -> Stops {
        let mut stops = Stops::default();
        for point in &self.all {
            match &point.kind {
                PointKind::Break(place) => stops.addresses.extend(&place.addresses),
                PointKind::Watch(watch) => stops.writes.extend(watch.addresses.clone()),
            }
        }
        stops
    }

    /// Whether one of them must be looked at after every instruction.
    pub fn need_steps(&self) -> bool {
        self.all.iter().any(|point| matches!(&point.kind, PointKind::Watch(watch) if watch.addresses.is_none()))
    }

    /// Has each watchpoint take the present for what it has last seen.
    pub fn refresh(&mut self, view: View) {
        for point in &mut self.all {
            if let PointKind::Watch(watch) = &mut point.kind {
                watch.refresh(view);
            }
        }
    }

    pub fn breakpoint_hit(&self, view: View) -> Option<Event> {
        let is_here = |point: &&Point| matches!(&point.kind, PointKind::Break(place) if place.addresses.contains(&view.stepper.pc()));
        self.all.iter().filter(is_here).find_map(|point| point.judge(view, Event::Breakpoint(point.number)))
    }

    /// The first watchpoint whose value the last instruction changed.
    pub fn watchpoint_hit(&mut self, view: View, was_written: bool) -> Option<Event> {
        let hits = self.all.iter_mut().filter_map(|point| {
            let PointKind::Watch(watch) = &mut point.kind else { return None };
            let (old, new) = watch.change(view, was_written)?;
            point.judge(view, Event::Watchpoint { number: point.number, old, new })
        });
        // All must see the change, whichever is reported.
        hits.reduce(|first, _| first)
    }
}

impl Point {
    /// Such as `Breakpoint 2 at main (sort.tin:4) if n > 1`.
    pub fn describe(&self) -> String {
        let (number, once) = (self.number, if self.is_temporary { ", once" } else { "" });
        let condition = self.condition.as_ref().map_or(String::new(), |condition| format!(" if {}", condition.0));
        match &self.kind {
            PointKind::Break(place) => format!("Breakpoint {number} at {}{condition}{once}", place.description),
            PointKind::Watch(watch) => format!("Watchpoint {number} on {}{condition}", watch.describe()),
        }
    }

    /// A condition that cannot be evaluated stops the program too, as it might hold.
    fn judge(&self, view: View, event: Event) -> Option<Event> {
        match self.condition.as_ref().map(|condition| view.number(&view.innermost(), &condition.1)) {
            Some(Ok(0)) => None,
            Some(Err(error)) => Some(Event::BadCondition { number: self.number, cause: error.message }),
            _ => Some(event),
        }
    }
}
