//! Calls, and the arguments beyond a variadic function's parameters. The caller lays those out in its frame, each in
//! whole words, and a `va_list` points at the next.

use isakit_hir::{Expr, ExprKind, Operator};
use isakit_ir::FunctionId;

use super::assign::Wanted;
use super::external::State;
use super::place::Operand;
use super::{Checker, Entity, Value, emit};
use crate::ast::{self, Name, TypeName};
use crate::origin::{At, Checked, Mistake};
use crate::types::{Signature, Type};

pub fn wrong_count(name: &str, wanted: usize, given: usize, at: At) -> Mistake {
    let plural = if wanted == 1 { "" } else { "s" };
    at.error(format!("`{name}` takes {wanted} argument{plural}, and this gives {given}"))
}

pub(super) struct Callee {
    pub address: Expr,
    pub signature: Signature,
    /// Only if the signature is certainly the function's own.
    pub direct: Option<FunctionId>,
}

impl<'a> Checker<'a> {
    pub(super) fn call(&mut self, source: &ast::Expr<'a>, arguments: &[ast::Expr<'a>], at: At) -> Checked<Operand> {
        let name = if let ast::ExprKind::Name(text) = source.kind { Some(Name { text, at: source.at }) } else { None };
        if let Some(name) = name
            && let Some(result) = self.builtin(name.text, arguments, at)?
        {
            return Ok(result);
        }
        let callee = match name.map(|name| (name, self.lookup(name.text))) {
            Some((name, None)) => self.implicit_callee(name)?,
            Some((name, Some(Entity::External(id)))) if self.externals[id].ty.is_function() => {
                let signature = self.signature(self.externals[id].ty);
                let is_own = signature.has_prototype && self.externals[id].state != State::Implicit;
                let direct = is_own.then(|| self.function_id(id));
                let signature = self.with_known_prototype(name.text, id, signature);
                Callee { address: self.external_place(id, name.at).address, signature, direct }
            }
            _ => {
                let pointer = self.value(source)?;
                let target = self.types.target(pointer.ty).filter(|target| target.is_function());
                let Some(target) = target else { return self.mismatch(&pointer, "a function") };
                Callee { address: pointer.expr, signature: self.signature(target), direct: None }
            }
        };
        let Signature { parameters, has_prototype, is_variadic, .. } = &callee.signature;
        if arguments.len() < parameters.len() || arguments.len() > parameters.len() && *has_prototype && !is_variadic {
            return Err(wrong_count(
                name.map_or("the function", |name| name.text),
                parameters.len(),
                arguments.len(),
                at,
            ));
        }
        let values = arguments.iter().map(|argument| self.value(argument)).collect::<Checked<_>>()?;
        self.invoke(callee, values, at).map(Operand::Value)
    }

    pub(super) fn invoke(&mut self, callee: Callee, mut values: Vec<Value>, at: At) -> Checked<Value> {
        let signature = &callee.signature;
        let result = signature.result.is_record().then(|| self.temporary(signature.result, at)).transpose()?;
        let more = signature.is_variadic.then(|| values.split_off(signature.parameters.len()));
        let mut arguments = Vec::from_iter(result.as_ref().map(|result| result.address.clone()));
        for (index, value) in values.into_iter().enumerate() {
            let ty = signature.parameters.get(index).copied().unwrap_or(self.types.promoted_argument(value.ty));
            arguments.push(self.argument(value, ty)?);
        }
        arguments.extend(more.map(|more| self.more_arguments(more, at)).transpose()?);
        let kind = match callee.direct {
            Some(function) => ExprKind::Call(function, arguments),
            None => ExprKind::CallIndirect(callee.address.into(), arguments),
        };
        let call = Expr::new(kind, self.lowered_result(signature), at.span);
        let expr = match result {
            Some(result) => emit::after(vec![call], result.address),
            None => call,
        };
        Ok(Value { expr, ty: signature.result.unqualified(), at })
    }

    fn argument(&mut self, value: Value, ty: Type) -> Checked<Expr> {
        if value.ty.is_void() {
            return self.mismatch(&value, "a value");
        }
        let value = self.coerce(value, ty)?;
        if !ty.is_record() {
            return Ok(value.expr);
        }
        let copy = self.temporary(ty, value.at)?;
        Ok(emit::after(vec![self.write(copy.clone(), value.expr)?], copy.address))
    }

    /// The type in which a further argument is stored, and the room that it takes. An integer fills its word, so that
    /// an `int` read as a `long` or a pointer has its value.
    fn stored_argument(&self, ty: Type, at: At) -> Checked<(Type, u64)> {
        let ty = match self.types.promoted_argument(ty) {
            ty if ty.int().is_some_and(|int| int.width < self.types.model.word) => {
                self.types.least(self.types.model.word).with_sign(self.types.lowered(ty).is_signed()).into()
            }
            ty => Type::from(ty.kind),
        };
        Ok((ty, self.size_of(ty, at)?.next_multiple_of(self.types.word_align())))
    }

    /// Gives their address.
    fn more_arguments(&mut self, values: Vec<Value>, at: At) -> Checked<Expr> {
        if values.is_empty() {
            return Ok(Expr::constant(0, self.types.address(), at.span));
        }
        let (area, mut code) = (self.new_local(0, self.types.word_align(), None), Vec::new());
        // This call does nothing, but a program that lacks it gets a `printf` without float conversions.
        if values.iter().any(|value| value.ty.is_float()) {
            code.push(self.library_call("__pass_floats", Vec::new(), at)?);
        }
        for value in values {
            let ((ty, size), offset) = (self.stored_argument(value.ty, value.at)?, self.body.locals[area].size);
            self.body.locals[area].size += size;
            let place = self.place_at(emit::offset(self.local_address(area, at.span), offset), ty, value.at);
            code.push(self.store(place, value, Wanted::Neither, at)?.expr);
        }
        Ok(emit::after(code, self.local_address(area, at.span)))
    }

    /// `va_arg`.
    pub(super) fn next_argument(&mut self, list: &ast::Expr<'a>, ty: &TypeName<'a>, at: At) -> Checked<Value> {
        let (list, (ty, lengths)) = (self.argument_list(list)?, self.evaluated_type(ty)?);
        let (stored, size) = self.stored_argument(ty, at)?;
        let size = self.integer(size.into(), self.types.size_int(), at);
        let address = self.update(list, Operator::Add, size, Wanted::Old, at)?.expr;
        let value = self.read(self.place_at(address, stored, at))?;
        Ok(self.cast(value, ty, at)?.after(lengths))
    }

    pub(super) fn argument_list(&mut self, list: &ast::Expr<'a>) -> Checked<super::place::Place> {
        let place = self.writable(list)?;
        if self.types.target(place.ty).and_then(Type::int) != Some(self.types.char()) {
            return list.at.fail(format!("expected `va_list`, found `{}`", self.types.show(place.ty)));
        }
        Ok(place)
    }
}
