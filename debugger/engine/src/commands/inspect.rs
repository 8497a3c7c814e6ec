//! The commands that look at a stopped program, and the one that changes it.

use isakit_source::Diagnostic;
use isakit_spec::Storage;

use super::{Call, Effect, Reply};
use crate::dwarf::Kind;
use crate::expression::{Expression, parse};
use crate::points::Place;
use crate::show::Format;
use crate::text::{grouped, hex};
use crate::timeline::HISTORY_BYTES;
use crate::{Line, Named, Result, Target, fail};

const MAX_UNITS: u64 = 4096;
const TOPICS: [&str; 6] = ["locals", "args", "globals", "registers", "breakpoints", "history"];

pub fn print(Call { session, arguments, .. }: Call) -> Result<Reply> {
    let (letter, text) = after_slash(arguments);
    let (format, value) = (Format::parse(letter)?, session.view().evaluate(&session.frame(), &parse(text)?)?);
    Ok(format!("{text} = {}", session.view().show(&value, format)).into())
}

pub fn set(Call { session, arguments, .. }: Call) -> Result<Reply> {
    let arguments = ["var ", "variable "].iter().find_map(|word| arguments.strip_prefix(word)).unwrap_or(arguments);
    let Some((place, number)) = arguments.split_once('=') else {
        return fail("the command is written `set VALUE = NUMBER`");
    };
    let (view, frame, expression) = (session.view(), session.frame(), parse(place)?);
    if let Expression::Register(name) = &expression
        && view
            .target
            .machine
            .register_named(name)
            .is_some_and(|id| view.target.machine.registers[id].storage == Storage::Zero)
    {
        return fail(format!("`${name}` is always zero"));
    }
    let edits = view.evaluate(&frame, &expression)?.assign(view.stepper, view.number(&frame, &parse(number)?)?)?;
    session.timeline.edit(&edits);
    let shown = session
        .view()
        .evaluate(&session.frame(), &expression)
        .map(|value| session.view().show(&value, Format::Natural));
    let text = format!("{} = {}", place.trim(), shown.unwrap_or_else(|_| number.trim().to_owned()));
    Ok(Reply { text, ..Reply::new("", Effect::Moved) })
}

/// A pointer or a number is an address in the data memory. Anything else that is in a memory is shown where it is.
pub fn examine(Call { session, arguments, .. }: Call) -> Result<Reply> {
    let (view, frame, (count, text)) = (session.view(), session.frame(), after_slash(arguments));
    let count = match count.trim_end_matches('x') {
        "" => Some(32),
        count => count.parse().ok().filter(|count| (1..=MAX_UNITS).contains(count)),
    };
    let Some(count) = count else { return fail(format!("the count after `/` must be from 1 to {MAX_UNITS}")) };
    let (expression, data) = (parse(text)?, view.target.machine.abi.data_memory);
    let value = view.evaluate(&frame, &expression)?;
    let is_place = match (&expression, &value.ty.kind) {
        (Expression::Index(operands), _) if view.memory_named(&frame, &operands[0]).is_some() => true,
        (_, kind) => !matches!(kind, Kind::Pointer(_) | Kind::Integer { .. }),
    };
    let place = if is_place { value } else { view.raw(data, value.integer(view.stepper)?, 1)? };
    let Some((id, addresses)) = place.addresses(view.stepper) else { return fail("the value is not in memory") };
    let (memory, start) = (&view.target.machine.memories[id], addresses.start);
    let units: Vec<_> =
        (start..start.saturating_add(count)).map_while(|at| view.stepper.read(id, at, memory.unit)).collect();
    if units.is_empty() {
        return fail(format!("`{}` has no storage at {start:#x}", memory.name));
    }
    let per_row = (128 / memory.unit.next_power_of_two().max(8)) as usize;
    let rows = (start..).step_by(per_row).zip(units.chunks(per_row)).map(|(address, units)| {
        let units: Vec<_> = units.iter().map(|&unit| hex(unit, memory.unit)).collect();
        format!("0x{}  {}", hex(address.into(), memory.address), units.join(" "))
    });
    Ok(Reply::new(lines(rows), Effect::Memory(id, start)))
}

pub fn info(Call { session, arguments, .. }: Call) -> Result<Reply> {
    let (view, frame) = (session.view(), session.frame());
    let variables = |variables: Vec<Named>, are_parameters| {
        let chosen = variables.into_iter().filter(|variable| variable.is_parameter == are_parameters);
        lines(chosen.map(|Named { name, ty, value, .. }| format!("{name}: {ty} = {value}")))
    };
    let text = match TOPICS.into_iter().find(|topic| topic.starts_with(arguments)) {
        Some("locals") => variables(view.locals(&frame), false),
        Some("args") => variables(view.locals(&frame), true),
        Some("globals") => variables(view.globals(&frame), false),
        Some("registers") => {
            let machine = &view.target.machine;
            let row = |name: &str, value, bits| format!("{name:<8}0x{}  {value}", hex(value, bits));
            let registers =
                session.registers().into_iter().map(|id| (&machine.registers[id], view.stepper.register(id)));
            let rows = registers.map(|(register, value)| row(register.name(), value, register.bits));
            lines([row("pc", view.stepper.pc().into(), machine.code().address)].into_iter().chain(rows))
        }
        Some("breakpoints") => lines(session.points.all.iter().map(|point| point.describe())),
        Some(_) => format!(
            "{} instructions, {} cycles; {} snapshots in {} of at most {} MiB",
            grouped(view.stepper.instructions()),
            grouped(view.stepper.cycles()),
            session.timeline.snapshots(),
            view.stepper.snapshot_bytes().div_ceil(1 << 20),
            HISTORY_BYTES >> 20
        ),
        None => {
            return Err(Diagnostic::new(format!("there is no topic `{arguments}`"))
                .help(format!("the topics are {}", TOPICS.join(", "))));
        }
    };
    Ok(if text.is_empty() { "None".to_owned() } else { text }.into())
}

pub fn backtrace(Call { session, .. }: Call) -> Result<Reply> {
    Ok(lines(
        session.view().frames().enumerate().map(|(index, frame)| format!("#{index} {}", session.describe(&frame))),
    )
    .into())
}

pub fn frame(call: Call) -> Result<Reply> {
    let index = call.count(call.session.selected as u64)?;
    select(call, Some(index))
}

pub fn up(call: Call) -> Result<Reply> {
    let index = (call.session.selected as u64).checked_add(call.count(1)?);
    select(call, index)
}

pub fn down(call: Call) -> Result<Reply> {
    let index = (call.session.selected as u64).checked_sub(call.count(1)?);
    select(call, index)
}

pub fn list(Call { session, arguments, .. }: Call) -> Result<Reply> {
    let (view, frame) = (session.view(), session.frame());
    let line = match Place::parse_line(view, &frame, arguments)? {
        None if arguments.is_empty() => frame.line.or(view.target.first_line()),
        None => Place::parse(view, &frame, arguments)?.line,
        line => line,
    };
    let Some(line) = line else { return fail("there is no source line for that place") };
    if view.target.line_text(line).is_none() {
        let file = view.target.file_name(line.file);
        return match view.target.text(line.file).len() {
            0 => fail(format!("{file} cannot be read")),
            lines => fail(format!("{file} has no line {}; its last is {lines}", line.number)),
        };
    }
    let around = (line.number.saturating_sub(5)..line.number + 5)
        .filter_map(|number| numbered(view.target, Line { number, ..line }));
    Ok(Reply::new(lines(around), Effect::Source(line)))
}

pub fn disassemble(Call { session, arguments, .. }: Call) -> Result<Reply> {
    let view = session.view();
    let address = Place::parse(view, &session.frame(), arguments)?.addresses[0];
    let listing = view.listing(address, 0);
    if listing.is_empty() {
        return fail(format!("there is no code at {address:#x}"));
    }
    let rows = listing.into_iter().flat_map(|listed| {
        let mark = if listed.address == view.stepper.pc() { "=>" } else { "  " };
        let note = listed.note.map_or(String::new(), |note| format!("  // {note}"));
        let instruction = format!("{mark} {:#x}  {}{note}", listed.address, listed.text);
        [
            listed.label.map(|label| label + ":"),
            listed.line.and_then(|line| numbered(view.target, line)),
            Some(instruction),
        ]
    });
    Ok(Reply::new(lines(rows.flatten()), Effect::Code(address)))
}

pub fn numbered(target: &Target, line: Line) -> Option<String> {
    Some(format!("{:<5}{}", line.number, target.line_text(line)?).trim_end().to_owned())
}

fn select(Call { session, .. }: Call, index: Option<u64>) -> Result<Reply> {
    let frames: Vec<_> = session.view().frames().collect();
    let Some((index, frame)) = index.and_then(|index| Some((index as usize, frames.get(index as usize)?))) else {
        return fail(format!("there is no such frame; the innermost is 0 and the outermost {}", frames.len() - 1));
    };
    session.selected = index;
    let line = frame.line.and_then(|line| numbered(session.target, line));
    Ok(Reply {
        text: format!("#{index} {}", session.describe(frame)),
        ..Reply::new(line.unwrap_or_default(), Effect::Moved)
    })
}

/// What follows a leading `/`, and the rest.
fn after_slash(arguments: &str) -> (&str, &str) {
    let Some(rest) = arguments.strip_prefix('/') else { return ("", arguments) };
    rest.split_once(char::is_whitespace).map_or((rest, ""), |(option, rest)| (option, rest.trim()))
}

pub fn lines(lines: impl Iterator<Item = String>) -> String {
    Vec::from_iter(lines).join("\n")
}
