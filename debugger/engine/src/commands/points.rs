//! The commands that set and delete breakpoints and watchpoints.

use super::{Call, Reply};
use crate::Result;
use crate::points::{Place, PointKind, Watch, condition};

pub fn set_breakpoint(call: Call) -> Result<Reply> {
    add(call, false, breakpoint)
}

pub fn set_temporary(call: Call) -> Result<Reply> {
    add(call, true, breakpoint)
}

pub fn watch(call: Call) -> Result<Reply> {
    add(call, false, |call, text| Watch::new(call.session.view(), &call.session.frame(), text).map(PointKind::Watch))
}

pub fn set_condition(Call { session, arguments, .. }: Call) -> Result<Reply> {
    let (number, test) = arguments.split_once(char::is_whitespace).unwrap_or((arguments, ""));
    let index = session.points.index(number)?;
    session.points.all[index].condition = condition(test.trim())?;
    Ok(session.points.all[index].describe().into())
}

pub fn delete(Call { session, arguments, .. }: Call) -> Result<Reply> {
    let points = &mut session.points;
    let numbers = arguments.split_whitespace().map(|number| Ok(points.all[points.index(number)?].number));
    let numbers = numbers.collect::<Result<Vec<_>>>()?;
    let deleted = points.all.extract_if(.., |point| numbers.is_empty() || numbers.contains(&point.number));
    Ok(Vec::from_iter(deleted.map(|point| format!("Deleted: {}", point.describe()))).join("\n").into())
}

fn breakpoint(call: &Call, text: &str) -> Result<PointKind> {
    Place::parse(call.session.view(), &call.session.frame(), text).map(PointKind::Break)
}

fn add(call: Call, is_temporary: bool, kind: fn(&Call, &str) -> Result<PointKind>) -> Result<Reply> {
    let text = format!(" {} ", call.arguments.replace('\t', " "));
    let (subject, test) = match text.split_once(" if ").or(text.find(" if(").map(|at| (&text[..at], &text[at + 3..]))) {
        Some((_, test)) if test.trim().is_empty() => return crate::fail("expected a condition after `if`"),
        parts => parts.unwrap_or((&text, "")),
    };
    let (kind, condition) = (kind(&call, subject.trim())?, condition(test.trim())?);
    Ok(call.session.points.add(kind, condition, is_temporary).describe().into())
}
