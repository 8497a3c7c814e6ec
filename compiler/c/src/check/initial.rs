//! Turns what an initialiser gives into a global's first value, or into stores.

use std::collections::BTreeMap;

use isakit_hir::{Constant, Expr, ExprKind, Operator};
use isakit_ir::{Initial, Symbol};
use isakit_ops::Width;

use super::initialiser::{Contents, Entry, Part};
use super::place::Place;
use super::{Checker, Context, Value, emit};
use crate::origin::Checked;
use crate::types::Bits;

/// A local with more constants than this is copied from a global.
const MAX_STORES: usize = 12;

type Image = BTreeMap<u64, Initial>;

impl Checker<'_> {
    pub(super) fn initial_values(&mut self, contents: Contents) -> Checked<Vec<Initial>> {
        let mut image = Image::new();
        for Entry { part, value } in contents.entries {
            if !part.ty.is_scalar() || value.is_none() {
                let range = part.offset..part.offset + self.types.size(part.ty).unwrap_or(0);
                image.extract_if(range, |_, _| true).for_each(drop);
            }
            let Some(value) = value else { continue };
            let Constant { bits, address } = self.static_value(&value)?;
            match (part.bits, address) {
                (Some((field, _)), None) => self.put_bits(&mut image, part.offset, field, bits),
                (None, Some(Symbol::Global(source))) if part.ty.is_record() => {
                    let (start, size) = (bits as u64, self.size_of(part.ty, value.at)?);
                    let within = |initial: &&Initial| (start..start + size).contains(&initial.offset);
                    for initial in self.program.globals[source].initial.iter().filter(within) {
                        let offset = initial.offset - start + part.offset;
                        image.insert(offset, Initial { offset, ..*initial });
                    }
                }
                (None, _) if !part.ty.is_record() => {
                    let width = value.expr.ty.stored_width(self.types.model);
                    image.insert(part.offset, Initial { offset: part.offset, width, bits, address });
                }
                _ => return value.at.fail("this must be a constant"),
            }
        }
        Ok(image.into_values().filter(|initial| initial.bits != 0 || initial.address.is_some()).collect())
    }

    /// GNU C lets an initialiser read a string or a `const` variable before the program starts.
    pub(super) fn known_value(&self, place: &Place) -> Option<Expr> {
        let is_plain = self.context == Context::Static && place.bits.is_none() && !place.ty.qualifiers.is_volatile;
        let Constant { bits, address } = is_plain.then(|| place.address.evaluate())??;
        let Symbol::Global(id) = address.filter(|&symbol| self.has_known_value(symbol))? else { return None };
        let (ty, span, model) = (self.types.lowered(place.ty), place.at.span, self.types.model);
        let (start, global) = (u64::try_from(bits).ok()?, &self.program.globals[id]);
        let end = start.checked_add(model.size_of(ty.width())).filter(|&end| end <= global.size)?;
        let overlaps =
            |initial: &&Initial| initial.offset < end && start < initial.offset + model.size_of(initial.width);
        match global.initial.iter().find(overlaps) {
            None => Some(Expr::constant(0, ty, span)),
            Some(initial) if (initial.offset, initial.width) != (start, ty.stored_width(model)) => None,
            Some(&Initial { bits, address: None, .. }) => Some(Expr::constant(bits, ty, span)),
            Some(&Initial { bits, address: Some(symbol), .. }) => {
                Some(Expr::new(ExprKind::Address(symbol), ty, span).with_constant(Operator::Add, bits))
            }
        }
    }

    /// A struct must be a compound literal or a `const` variable whose value is known.
    fn static_value(&self, value: &Value) -> Checked<Constant> {
        let is_known = |constant: &Constant| match constant.address {
            Some(symbol) if value.ty.is_record() => self.has_known_value(symbol),
            _ => true,
        };
        let constant = value.expr.evaluate().filter(is_known);
        constant.ok_or_else(|| value.at.error("this must be a constant, as it is needed before the program starts"))
    }

    fn put_bits(&self, image: &mut Image, offset: u64, field: Bits, value: u128) {
        let (unit, big_endian) = (self.types.model.unit, self.types.model.big_endian);
        let flip = |bit: Width, width: Width| if big_endian { width - 1 - bit } else { bit };
        for bit in 0..field.width {
            let (offset, shift) =
                (offset + u64::from((field.start + bit) / unit), flip((field.start + bit) % unit, unit));
            let initial = image.entry(offset).or_insert(Initial { offset, width: unit, bits: 0, address: None });
            initial.bits = initial.bits & !(1 << shift) | (value >> flip(bit, field.width) & 1) << shift;
        }
    }

    pub(super) fn initial_stores(&mut self, mut place: Place, mut contents: Contents) -> Checked<Vec<Expr>> {
        place.ty = contents.ty;
        let (size, at) = (self.size_of(place.ty, place.at)?, place.at);
        if contents.size > size {
            return at.fail("only a static variable can give values to a flexible array member");
        }
        let values = || contents.entries.iter().filter_map(|entry| entry.value.as_ref());
        let is_constant = values().all(|value| value.ty.is_scalar() && value.expr.evaluate().is_some());
        let stores = values().filter(|value| emit::constant(&value.expr) != Some(0)).count();
        if is_constant && stores > MAX_STORES && size < stores as u64 * 32 {
            let initial = self.initial_values(contents)?;
            let source = Symbol::Global(self.anonymous_global("initial", place.ty, size, true, initial));
            let source =
                self.place_at(Expr::new(ExprKind::Address(source), self.types.address(), at.span), place.ty, at);
            return Ok(vec![self.copy(place, Some(source))?]);
        }
        let mut code = std::mem::take(&mut contents.prelude);
        let is_cleared = !self.covers(&contents.entries, size);
        if is_cleared {
            code.push(self.copy(place.clone(), None)?);
        }
        // Nothing has been stored from here on.
        let mut untouched = 0;
        for Entry { part, value } in contents.entries {
            let is_zero = is_cleared && part.offset >= untouched;
            let mut target = place.clone().part(part.offset, part.ty, part.bits.map(|(bits, _)| bits));
            target.align = target.align.min(part.bits.map_or(u64::MAX, |(_, align)| align));
            target.ty.qualifiers = target.ty.qualifiers.union(self.types.innermost(place.ty).qualifiers);
            match value {
                None if part.offset >= untouched => {}
                None => code.push(self.copy(target, None)?),
                Some(value) if is_zero && emit::constant(&value.expr) == Some(0) => {}
                Some(value) => {
                    untouched = untouched.max(self.end_of(part));
                    code.push(self.write(Place { at: value.at, ..target }, value.expr)?);
                }
            }
        }
        Ok(code)
    }

    fn end_of(&self, part: Part) -> u64 {
        let of_bits = |(bits, _): (Bits, u64)| self.types.model.size_of(bits.start + bits.width);
        part.offset + part.bits.map_or(self.types.size(part.ty).unwrap_or(0), of_bits)
    }

    /// Whether the values fill every unit, in order.
    fn covers(&self, entries: &[Entry], size: u64) -> bool {
        let mut parts = entries.iter().filter(|entry| entry.value.is_some()).map(|entry| entry.part);
        parts.try_fold(0, |end, part| (part.offset == end && part.bits.is_none()).then(|| self.end_of(part)))
            == Some(size)
    }
}
