//! The arguments beyond a variadic function's parameters.
//!
//! The caller lays them out in its frame, as a platform would on the stack, and passes what `va_start` needs. That is
//! their address, or under System V and AAPCS64 that of a `va_list` whose registers are used up. Only outside code fills those.

use isakit_hir::{self as hir, Expr, Operator};
use isakit_ir::{Calls, Class, Further, Passing, argument_list, arm_list};

use super::assign::Wanted;
use super::place::Place;
use super::{Checker, Value, emit};
use crate::ast::{self, TypeName};
use crate::origin::{At, Checked};
use crate::types::{Kind, Layout, Length, Placement, Precision, Rank, Record, Type};

/// How an argument lies in memory.
pub(super) struct Stored {
    pub ty: Type,
    pub size: u64,
    pub align: u64,
    /// It is the address of a copy of the argument.
    is_indirect: bool,
}

impl<'a> Checker<'a> {
    pub(super) fn list_type(&mut self) -> Type {
        match self.types.model.calls {
            Some(Calls::SystemV) => {
                let state = self.list_state();
                self.types.array_of(state, Length::Fixed(1))
            }
            Some(Calls::Aapcs64) => self.list_state(),
            _ => self.types.pointer_to(self.types.char().into()),
        }
    }

    /// The record that AAPCS64's `va_list` is, or that System V's is an array of.
    fn list_state(&mut self) -> Type {
        if let Some(ty) = self.list_state {
            return ty;
        }
        let is_arm = self.types.model.calls == Some(Calls::Aapcs64);
        let (offset, address) = (self.types.int(Rank::Int, is_arm).into(), self.types.void_pointer());
        let members: &[(&str, Type)] = match is_arm {
            true => &[
                ("__stack", address),
                ("__gr_top", address),
                ("__vr_top", address),
                ("__gr_offs", offset),
                ("__vr_offs", offset),
            ],
            false => &[
                ("gp_offset", offset),
                ("fp_offset", offset),
                ("overflow_arg_area", address),
                ("reg_save_area", address),
            ],
        };
        let mut layout = Layout::new(false, 1);
        for &(name, ty) in members {
            layout.add(&self.types, Some(name), ty, Placement::default());
        }
        let record = Record { is_union: false, tag: Some("__va_list_tag"), layout: Some(layout.into()) };
        *self.list_state.insert(Kind::Record(self.types.records.push(record)).into())
    }

    /// An integer fills its word, so that an `int` read as a `long` or a pointer has its value.
    fn stored(&mut self, ty: Type, at: At) -> Checked<Stored> {
        let (calls, word) = (self.types.model.calls, self.types.word_align());
        let is_indirect = matches!(calls, Some(Calls::RiscV { .. } | Calls::Aapcs64))
            && ty.is_record()
            && self.types.passed_record(ty).classes.is_none();
        let ty = match self.types.promoted_argument(ty) {
            _ if is_indirect => self.types.void_pointer(),
            ty if ty.int().is_some_and(|int| int.width < self.types.model.word) => {
                self.types.least(self.types.model.word).with_sign(self.types.lowered(ty).is_signed()).into()
            }
            ty => Type::from(ty.kind),
        };
        let size = self.size_of(ty, at)?.next_multiple_of(word);
        let own = if ty.is_record() { self.types.passed_record(ty).align } else { self.types.natural_align(ty) };
        let is_aligned = size > 0 && calls.is_some_and(|calls| calls != Calls::RiscV { is_embedded: true });
        Ok(Stored { ty, size, align: if is_aligned { own.clamp(word, 2 * word) } else { word }, is_indirect })
    }

    pub(super) fn further_arguments(&mut self, values: Vec<Value>, at: At) -> Checked<Expr> {
        // Its size, where it has the address of the arguments, and where the two offsets, with their values.
        let list = match self.types.model.calls {
            Some(Calls::SystemV) => {
                let used_up = argument_list::GENERAL_END | argument_list::FLOAT_END << 32;
                Some((argument_list::SIZE, argument_list::ON_STACK, argument_list::NEXT_GENERAL, used_up))
            }
            Some(Calls::Aapcs64) => Some((arm_list::SIZE, arm_list::ON_STACK, arm_list::NEXT_GENERAL, 0)),
            _ => None,
        };
        let span = at.span;
        if values.is_empty() && list.is_none() {
            return Ok(Expr::constant(0, self.types.address(), span).passed(Passing::Further(Some(Vec::new()))));
        }
        let stored = values.iter().map(|value| self.stored(value.ty, value.at)).collect::<Checked<Vec<_>>>()?;
        let align = stored.iter().map(|stored| stored.align).fold(self.types.word_align(), u64::max);
        let area = self.new_local(self.slack(align), align, None);
        let start = self.aligned(self.local_address(area, span), align);
        let (mut code, mut passed, mut end) = (Vec::new(), Vec::new(), 0);
        // This call does nothing, but a program that lacks it gets a `printf` without float conversions.
        if values.iter().any(|value| value.ty.is_float()) {
            code.push(self.library_call("__pass_floats", Vec::new(), at)?);
        }
        // A platform's own `printf` and `scanf` take a wider type, so linking with them must fail.
        let is_long =
            |value: &Value| self.types.target(value.ty).unwrap_or(value.ty).kind == Kind::Float(Precision::Long);
        if self.types.model.calls.is_some() && values.iter().any(is_long) {
            code.push(self.library_call("__long_double_needs_isakit_to_link", Vec::new(), at)?);
        }
        if let Some((size, on_stack, offsets, used_up)) = list {
            end = size.next_multiple_of(align);
            code.push(
                self.list_member(&start, offsets)
                    .store(Expr::constant(used_up.into(), self.types.address(), span), span),
            );
            code.push(self.list_member(&start, on_stack).store(emit::offset(start.clone(), end), span));
        }
        for (mut value, Stored { ty, size, align, is_indirect }) in values.into_iter().zip(stored) {
            if is_indirect {
                let (own, at) = (value.ty, value.at);
                value = Value { expr: self.argument(value, own)?, ty, at };
            }
            let offset = end.next_multiple_of(align);
            end = offset + size;
            passed.push(Further { offset, width: self.types.lowered(ty).width(), passing: self.types.passing(ty) });
            let place = self.place_at(emit::offset(start.clone(), offset), ty, value.at);
            code.push(self.store(place, value, Wanted::Neither, at)?.expr);
        }
        self.body.locals[area].size += end;
        Ok(emit::after(code, start).passed(Passing::Further(Some(passed))))
    }

    /// `va_start`.
    pub(super) fn start_list(&mut self, list: &ast::Expr<'a>, at: At) -> Checked<Value> {
        let list = self.list_place(list)?;
        let given = self.body.more_arguments.ok_or_else(|| at.error("this function takes no further arguments"))?;
        Ok(Value::void(self.write(list, self.local_cell(given, at.span).load(self.types.address(), at.span))?, at))
    }

    /// `va_copy`.
    pub(super) fn copy_list(&mut self, to: &ast::Expr<'a>, from: &ast::Expr<'a>, at: At) -> Checked<Value> {
        let (to, from) = (self.list_place(to)?, self.value(from)?);
        if self.types.model.calls != Some(Calls::SystemV) {
            return self.store(to, from, Wanted::Neither, at);
        }
        if self.types.target(from.ty).is_none_or(|state| state.kind != to.ty.kind) {
            return self.mismatch(&from, "`va_list`");
        }
        Ok(Value::void(self.write(to, from.expr)?, at))
    }

    /// `va_arg`.
    pub(super) fn next_argument(&mut self, list: &ast::Expr<'a>, ty: &TypeName<'a>, at: At) -> Checked<Value> {
        let (mut list, (ty, mut code)) = (self.list_place(list)?, self.evaluated_type(ty)?);
        let stored = self.stored(ty, at)?;
        list.address = self.pin(list.address, &mut code);
        let mut address = match self.types.model.calls {
            Some(Calls::SystemV) => self.next_in_list(&list.address, &stored, at)?,
            Some(Calls::Aapcs64) => self.next_in_arm_list(&list.address, &stored, at)?,
            _ => self.next_in_memory(list.address, &stored, at),
        };
        if stored.is_indirect {
            address = self.cell(address, false).load(self.types.address(), at.span);
        }
        let value = self.read(self.place_at(address, if stored.is_indirect { ty } else { stored.ty }, at))?;
        Ok(self.cast(value, ty, at)?.after(code))
    }

    /// Gives the argument's address, and moves the pointer at `cursor` past it.
    pub(super) fn next_in_memory(&mut self, cursor: Expr, stored: &Stored, at: At) -> Expr {
        let (cursor, mut code) = (self.cell(cursor, false), Vec::new());
        let mut next = cursor.clone().load(self.types.address(), at.span);
        if stored.align > self.types.word_align() {
            next = emit::offset(next, stored.align - 1)
                .with_constant(Operator::And, u128::from(stored.align).wrapping_neg());
        }
        let next = self.pin(next, &mut code);
        code.push(cursor.store(emit::offset(next.clone(), stored.size), at.span));
        emit::after(code, next)
    }

    /// The same under System V, where the argument is among the saved registers if there were enough for all of it.
    fn next_in_list(&mut self, list: &Expr, stored: &Stored, at: At) -> Checked<Expr> {
        let in_memory = self.next_in_memory(emit::offset(list.clone(), argument_list::ON_STACK), stored, at);
        let classes = match self.types.passing(stored.ty) {
            Passing::Record(record) => record.classes,
            passing => Some(vec![if passing == Passing::Float { Class::Float } else { Class::Integer }]),
        };
        let Some(classes) = classes else { return Ok(in_memory) };
        let (span, word, offset_type) = (at.span, self.types.address(), hir::Type::unsigned(32));
        let banks = [
            (Class::Integer, argument_list::NEXT_GENERAL, argument_list::GENERAL_END, self.types.word_align()),
            (Class::Float, argument_list::NEXT_FLOAT, argument_list::FLOAT_END, argument_list::FLOAT_STEP),
        ];
        let (copy, mut code, mut conditions) = (self.passed_temporary(stored.ty, at)?.address, Vec::new(), Vec::new());
        for (class, member, end, step) in banks {
            let next = self.list_member(list, member);
            let offset = next.clone().load(offset_type, span);
            let words: Vec<u64> = (0..).zip(&classes).filter(|word| *word.1 == class).map(|word| word.0).collect();
            let last_start = end - words.len() as u64 * step;
            conditions.extend(
                (!words.is_empty()).then(|| offset.clone().with_constant(Operator::LessOrEqual, last_start.into())),
            );
            for index in words {
                let saved = self.list_member(list, argument_list::SAVED).load(word, span);
                let from = self.cell(emit::binary(Operator::Add, saved, offset.clone().convert(word)), false);
                code.push(self.list_member(&copy, index * self.types.word_align()).store(from.load(word, span), span));
                code.push(next.clone().store(emit::offset(offset.clone(), step), span));
            }
        }
        let Some(fits) = conditions.into_iter().reduce(|x, y| emit::binary(Operator::And, x, y)) else {
            return Ok(copy);
        };
        Ok(emit::choose(fits, emit::after(code, copy), in_memory, span))
    }

    pub(super) fn list_member(&self, list: &Expr, offset: u64) -> hir::Place {
        self.cell(emit::offset(list.clone(), offset), false)
    }

    /// The pointer or record that a `va_list` is, or the record that it leads to.
    fn list_place(&mut self, list: &ast::Expr<'a>) -> Checked<Place> {
        if self.types.model.calls == Some(Calls::SystemV) {
            let (pointer, state) = (self.value(list)?, self.list_state());
            return match self.types.target(pointer.ty) {
                Some(target) if target.kind == state.kind => Ok(self.place_at(pointer.expr, state, list.at)),
                _ => self.mismatch(&pointer, "`va_list`"),
            };
        }
        let place = self.writable(list)?;
        let is_list = match self.types.model.calls {
            Some(Calls::Aapcs64) => place.ty.kind == self.list_state().kind,
            _ => self.types.target(place.ty).and_then(Type::int) == Some(self.types.char()),
        };
        if !is_list {
            return list.at.fail(format!("expected `va_list`, found `{}`", self.types.show(place.ty)));
        }
        Ok(place)
    }
}
