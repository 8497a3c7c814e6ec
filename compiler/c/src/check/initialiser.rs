//! Works out which part of an object each value of an initialiser is for.

use isakit_hir::Expr;
use rustc_hash::FxHashMap;

use super::{Checker, Value};
use crate::ast::{self, Designator, Initialiser, Item};
use crate::origin::{At, Checked};
use crate::types::{Bits, Kind, Length, RecordId, Type};

/// How many values ranges may repeat in one initialiser.
const MAX_ENTRIES: u128 = 1 << 21;

/// What an initialiser puts in an object. Later entries override earlier ones, and the rest is zero.
pub(super) struct Contents {
    /// With the length that the initialiser gives it.
    pub ty: Type,
    /// More than that of the type, if a flexible array member has values.
    pub size: u64,
    pub entries: Vec<Entry>,
    /// Evaluates the values that ranges repeat.
    pub prelude: Vec<Expr>,
    /// The member that each union was last given.
    unions: FxHashMap<(u64, RecordId), u64>,
}

/// With no value, it clears the part.
#[derive(Clone)]
pub(super) struct Entry {
    pub part: Part,
    pub value: Option<Value>,
}

#[derive(Clone, Copy)]
pub(super) struct Part {
    pub ty: Type,
    pub offset: u64,
    /// For a bit-field, also the alignment of the pieces that hold it.
    pub bits: Option<(Bits, u64)>,
}

/// An aggregate, and which of its elements or members is next.
struct Frame {
    part: Part,
    index: u64,
}

/// Of a designator's range: how many elements come before its last, and their size.
type Repeat = (u64, u64);

impl<'a> Checker<'a> {
    pub(super) fn contents(&mut self, ty: Type, initialiser: &Initialiser<'a>, at: At) -> Checked<Contents> {
        let is_open = matches!(ty.kind, Kind::Array(_, Length::Unknown)) && !self.types.has_variable_size(ty);
        let size = if is_open { 0 } else { self.size_of(ty, at)? };
        let mut contents =
            Contents { ty, size, entries: Vec::new(), prelude: Vec::new(), unions: FxHashMap::default() };
        let whole = Part { ty, offset: 0, bits: None };
        let length = match initialiser {
            Initialiser::List(items, _) => self.list(whole, items, &mut contents)?,
            Initialiser::Expr(expr) => self.single(whole, expr, &mut contents)?,
        };
        if let (true, Kind::Array(element, _)) = (is_open, ty.kind) {
            let sized = Type { align: ty.align, ..self.types.array_of(self.types[element], Length::Fixed(length)) };
            contents.ty = self.within_memory(sized, at)?;
            contents.size = contents.size.max(self.size_of(sized, at)?);
        }
        Ok(contents)
    }

    /// Gives a whole part one value. For an array that is a string, and the result is its length.
    fn single(&mut self, part: Part, expr: &ast::Expr<'a>, contents: &mut Contents) -> Checked<u64> {
        if let Some(length) = self.string_for(part, expr, contents)? {
            return Ok(length);
        }
        let value = self.value(expr)?;
        self.put(part, value, contents).map(|()| 0)
    }

    fn put(&mut self, part: Part, value: Value, contents: &mut Contents) -> Checked<()> {
        let value = self.coerce(value, part.ty)?;
        self.add_entry(part, Some(value), contents);
        Ok(())
    }

    fn add_entry(&self, part: Part, value: Option<Value>, contents: &mut Contents) {
        if part.bits.is_none() {
            contents.size = contents.size.max(part.offset + self.types.size(part.ty).unwrap_or(0));
        }
        contents.entries.push(Entry { part, value });
    }

    /// Gives the length, if `expr` is a string and the part an array of its characters.
    fn string_for(&mut self, part: Part, expr: &ast::Expr<'a>, contents: &mut Contents) -> Checked<Option<u64>> {
        let (Kind::Array(element, length), ast::ExprKind::String(pieces)) = (part.ty.kind, &expr.kind) else {
            return Ok(None);
        };
        let Some(wanted) = self.types[element].int() else { return Ok(None) };
        let (elements, int) = self.string_elements(pieces, expr.at)?;
        if self.types.size(wanted.into()) != self.types.size(int.into()) {
            return expr.at.fail(format!("this string cannot fill an array of `{wanted}`"));
        }
        let most = if let Length::Fixed(length) = length { length } else { elements.len() as u64 + 1 };
        if elements.len() as u64 > most {
            self.warnings.push(expr.at.error("this string is longer than its array"));
        }
        self.add_entry(part, None, contents);
        for (index, element) in (0..most).zip(elements.into_iter().chain([0])) {
            let part = self.child(&Frame { part, index }, contents).expect("the index is within the array");
            self.add_entry(part, Some(self.integer(element.into(), wanted, expr.at)), contents);
        }
        Ok(Some(most))
    }

    /// Gives the length that the items would give an array.
    fn list(&mut self, whole: Part, items: &[Item<'a>], contents: &mut Contents) -> Checked<u64> {
        if let [Item { designators, value: Initialiser::Expr(expr) }] = items
            && designators.is_empty()
            && let Some(length) = self.string_for(whole, expr, contents)?
        {
            return Ok(length);
        }
        if whole.bits.is_none() {
            self.add_entry(whole, None, contents);
        }
        let (mut stack, mut length) = (vec![Frame { part: whole, index: 0 }], 0);
        for item in items {
            let start = contents.entries.len();
            let repeats = self.designate(&item.designators, &mut stack, contents)?;
            while stack.len() > 1 && self.child(&stack[stack.len() - 1], contents).is_none() {
                stack.pop();
                self.pass(&mut stack);
            }
            length = length.max(stack[0].index + 1);
            self.item(&item.value, &mut stack, contents)?;
            self.pass(&mut stack);
            for &repeat in repeats.iter().rev() {
                self.repeat(start, repeat, contents)?;
            }
        }
        Ok(length)
    }

    /// A value with no braces goes to the first scalar of the next part, unless it suits something larger.
    fn item(&mut self, initialiser: &Initialiser<'a>, stack: &mut Vec<Frame>, contents: &mut Contents) -> Checked<()> {
        let mut checked = None;
        while let Some(part) = self.child(&stack[stack.len() - 1], contents) {
            let expr = match initialiser {
                Initialiser::List(items, _) => return self.list(part, items, contents).map(drop),
                Initialiser::Expr(expr) => expr,
            };
            if self.string_for(part, expr, contents)?.is_some() {
                return Ok(());
            }
            if !part.ty.is_array() {
                let value = checked.take().map_or_else(|| self.value(expr), Ok)?;
                if !part.ty.is_record() || part.ty.kind == value.ty.kind {
                    return self.put(part, value, contents);
                }
                checked = Some(value);
            }
            stack.push(Frame { part, index: 0 });
        }
        self.warnings.push(initialiser.at().error("there is no room left for this value"));
        Ok(())
    }

    /// Moves on from the part in hand. A union takes only one.
    fn pass(&self, stack: &mut [Frame]) {
        let [.., frame] = stack else { return };
        let union = self.types.layout(frame.part.ty).filter(|layout| layout.is_union);
        frame.index = union.map_or(frame.index + 1, |layout| layout.members.len() as u64);
    }

    /// A scalar in braces is its own first part.
    fn child(&self, &Frame { part, index }: &Frame, contents: &mut Contents) -> Option<Part> {
        match part.ty.kind {
            Kind::Array(_, Length::Fixed(length)) if index >= length => None,
            Kind::Array(element, _) => {
                let ty = self.types[element];
                Some(Part { ty, offset: part.offset + index * self.types.size(ty)?, bits: None })
            }
            Kind::Record(id) => {
                let layout = self.types.layout(part.ty)?;
                let member = layout.members.get(index as usize)?;
                if layout.is_union && contents.unions.insert((part.offset, id), index).is_some_and(|last| last != index)
                {
                    self.add_entry(part, None, contents);
                }
                let bits = member.bits.map(|bits| (bits, member.align));
                Some(Part { ty: member.ty, offset: part.offset + member.offset, bits })
            }
            _ => (index == 0).then_some(part),
        }
    }

    /// Moves to the part that some designators name, and to the last element of each range.
    fn designate(
        &mut self,
        designators: &[Designator<'a>],
        stack: &mut Vec<Frame>,
        contents: &mut Contents,
    ) -> Checked<Vec<Repeat>> {
        let (mut part, mut repeats) = (stack[0].part, Vec::new());
        if !designators.is_empty() {
            stack.clear();
        }
        for designator in designators {
            let indices = match designator {
                Designator::Member(name) => {
                    self.path_to(part.ty, *name)?.into_iter().map(|index| index as u64).collect()
                }
                Designator::Index(range) => {
                    let (last, repeat) = self.index_range(part.ty, range)?;
                    repeats.extend((repeat.0 > 0).then_some(repeat));
                    vec![last]
                }
            };
            for index in indices {
                let frame = Frame { part, index };
                part = self.child(&frame, contents).expect("the designator has been checked");
                stack.push(frame);
            }
        }
        Ok(repeats)
    }

    fn index_range(&mut self, array: Type, range: &ast::Range<'a>) -> Checked<(u64, Repeat)> {
        let at = range.low.at;
        let Kind::Array(element, length) = array.kind else {
            return at.fail(format!("`{}` is not an array, so it takes no index", self.types.show(array)));
        };
        let (size, (low, high)) = (self.size_of(self.types[element], at)?, self.range(range)?);
        let length = if let Length::Fixed(length) = length { length } else { self.types.max_size() / size.max(1) };
        if low < 0 || high < low || high >= length.into() {
            return at.fail(format!("this is not within `{}`", self.types.show(array)));
        }
        Ok((high as u64, ((high - low) as u64, size)))
    }

    /// Copies the entries from `start` on to the earlier elements of a range.
    fn repeat(&mut self, start: usize, (count, stride): Repeat, contents: &mut Contents) -> Checked<()> {
        let mut last = contents.entries.split_off(start);
        let total = u128::from(count) * last.len() as u128 + start as u128;
        for value in last.iter_mut().filter_map(|entry| entry.value.as_mut()) {
            if total > MAX_ENTRIES {
                return value.at.fail(format!("ranges repeat more values than the limit of {MAX_ENTRIES}"));
            }
            if value.expr.evaluate().is_none() && self.context != super::Context::Static {
                value.expr = self.pin(value.expr.clone(), &mut contents.prelude);
            }
        }
        for back in (0..=count).rev().take(MAX_ENTRIES as usize) {
            let moved = |entry: &Entry| {
                Some(Entry {
                    part: Part { offset: entry.part.offset.checked_sub(back * stride)?, ..entry.part },
                    ..entry.clone()
                })
            };
            contents.entries.extend(last.iter().filter_map(moved));
        }
        Ok(())
    }
}
