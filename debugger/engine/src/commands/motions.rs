//! The commands that move the program.

use super::inspect::{lines, numbered};
use super::{Call, Effect, Reply};
use crate::expression::parse;
use crate::motion::{Direction, Event, Goal, Motion};
use crate::points::Place;
use crate::{Result, fail};

impl Call<'_, '_> {
    /// The excerpt is the line that the program has come to, and with its instruction if that says more.
    fn travel(&mut self, go: impl FnOnce(&mut Motion) -> Result<(), Event>) -> Result<Reply> {
        let text = self.session.travel(self.host, self.direction, go);
        let (view, pc) = (self.session.view(), self.session.view().stepper.pc());
        let line = view.target.line_at(pc).and_then(|line| numbered(view.target, line));
        let instruction = view.stepper.decode(pc).filter(|_| view.target.stop_at(pc).is_none());
        let excerpt =
            line.into_iter().chain(instruction.map(|instruction| format!("=> {pc:#x}  {}", instruction.text)));
        let is_running = view.stepper.exit_status().is_none();
        Ok(Reply { text, excerpt: lines(excerpt.filter(|_| is_running)), effect: Effect::Moved })
    }

    fn repeat(mut self, once: fn(&mut Motion) -> Result<(), Event>) -> Result<Reply> {
        let count = self.count(1)?;
        self.travel(|motion| (0..count).try_for_each(|_| once(motion)))
    }
}

pub fn step(call: Call) -> Result<Reply> {
    by_lines(call, |motion| motion.line(true))
}

pub fn next(call: Call) -> Result<Reply> {
    by_lines(call, |motion| motion.line(false))
}

fn by_lines(call: Call, once: fn(&mut Motion) -> Result<(), Event>) -> Result<Reply> {
    if call.session.target.first_line().is_none() {
        return fail("the program has no source lines; `stepi` and `nexti` go by instruction");
    }
    call.repeat(once)
}

pub fn step_instruction(mut call: Call) -> Result<Reply> {
    let count = call.count(1)?;
    call.travel(|motion| motion.by(count))
}

pub fn next_instruction(call: Call) -> Result<Reply> {
    call.repeat(|motion| motion.over_instruction())
}

pub fn finish(mut call: Call) -> Result<Reply> {
    let frames: Vec<_> = call.session.view().frames().take(call.session.selected + 1).collect();
    let frame = call.session.frame();
    let inner = frames.iter().rfind(|inner| {
        inner.activation.is_innermost != frame.activation.is_innermost || inner.activation.cfa != frame.activation.cfa
    });
    call.travel(|motion| motion.out_of(&frame, inner))
}

pub fn until(mut call: Call) -> Result<Reply> {
    let place = Place::parse(call.session.view(), &call.session.frame(), call.arguments)?;
    call.travel(|motion| motion.to(&Goal::at(place.addresses, 0)))
}

pub fn resume(mut call: Call) -> Result<Reply> {
    call.travel(|motion| motion.to(&Goal::default()))
}

pub fn goto(mut call: Call) -> Result<Reply> {
    let moment = call.count(0)?;
    call.travel(|motion| motion.seek(moment))
}

pub fn start(mut call: Call) -> Result<Reply> {
    call.session.timeline.restart();
    let (target, pc) = (call.session.target, call.session.view().stepper.pc());
    let has_arrived = target.first_line().is_none() || target.stop_at(pc).is_some();
    call.travel(|motion| if has_arrived { Ok(()) } else { motion.line(true) })
}

pub fn run(mut call: Call) -> Result<Reply> {
    call.session.timeline.restart();
    let first = call.session.points.breakpoint_hit(call.session.view());
    call.travel(|motion| first.map_or_else(|| motion.to(&Goal::default()), Err))
}

/// It passes breakpoints, and stays where it is if there was no such write.
pub fn last_write(mut call: Call) -> Result<Reply> {
    let (view, text) = (call.session.view(), call.arguments);
    let Some((memory, addresses)) = view.evaluate(&call.session.frame(), &parse(text)?)?.addresses(view.stepper) else {
        return fail(format!("`{text}` is not in memory; `watch {text}` and `reverse-continue` find its last change"));
    };
    let (origin, selected, points) =
        (call.session.timeline.now(), call.session.selected, std::mem::take(&mut call.session.points));
    call.direction = Direction::Backward;
    let reply = call.travel(|motion| match motion.to(&Goal::write(memory, addresses)) {
        Err(Event::Start) => motion.seek(origin),
        result => result,
    });
    call.session.points = points;
    if call.session.timeline.now() == origin && call.session.event.is_none() {
        call.session.selected = selected;
        return Ok(format!("Nothing has written {text} since the start").into());
    }
    let prefix = if call.session.event.is_none() { format!("Last write of {text}, ") } else { String::new() };
    reply.map(|reply| Reply { text: prefix + &reply.text, ..reply })
}
