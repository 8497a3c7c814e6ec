//! Functions, their scopes and their local variables.
//!
//! An array or a struct is passed as the address of a copy, and returned through a hidden first parameter.

use std::rc::Rc;

use cranelift_entity::PrimaryMap;
use isakit_hir::{self as hir, Expr, ExprKind, Local, LocalData};
use isakit_ir::Linkage;
use isakit_source::{Diagnostic, Span};
use rustc_hash::FxHashMap;

use super::control::Loop;
use super::describe::DeclaredLocal;
use super::infer::Inference;
use super::items::{Meaning, Signature};
use super::place::Place;
use super::types::{Shape, Type};
use super::{Checked, Checker, Reported, Typed};
use crate::ast;

pub(super) type Names<'a> = FxHashMap<&'a str, Checked<Meaning<'a>>>;

#[derive(Default)]
pub(super) struct Body<'a> {
    /// The function's result. Outside a function there is none.
    pub result: Option<Type>,
    /// The local that says where an array or a struct is returned to.
    result_address: Option<Local>,
    pub loops: Vec<Loop>,
    pub inference: Inference,
    /// The variables that take their types from their uses, each with where it is declared.
    pub inferred: FxHashMap<Local, Span>,
    locals: PrimaryMap<Local, LocalData>,
    pub names: Names<'a>,
    /// Each name in the open scopes, with what it hid.
    declared: Vec<(&'a str, Option<Checked<Meaning<'a>>>)>,
    /// All of the innermost open scope.
    scope: Span,
    variables: Vec<DeclaredLocal<'a>>,
}

impl<'a> Checker<'a> {
    pub(super) fn shape_of(&mut self, function: &'a ast::Function<'a>) -> Shape {
        self.require_distinct(function.params.iter().map(|param| param.0));
        self.resolve_shape(function.params.iter().map(|param| &param.1), function.result.as_ref())
    }

    /// A function that has no body yet.
    pub(super) fn add_function(&mut self, name: &str, linkage: Linkage, shape: Shape, span: Span) -> Rc<Signature> {
        let result = if shape.result.is_aggregate() { hir::Type::Void } else { self.lowered(shape.result) };
        let mut function = hir::Function::new(name, linkage, result, span);
        // The standard library's are the C library's, which a program may declare in its own way.
        function.traits.is_lax = linkage == Linkage::Import && self.modules[self.module].is_library;
        Rc::new(Signature { id: self.program.functions.push(function), shape })
    }

    /// `around` has the local names that are in scope where it is written.
    pub(super) fn function(&mut self, function: &'a ast::Function<'a>, signature: &Signature, around: &Names<'a>) {
        let errors = self.errors.len();
        let mut inference = Inference::default();
        inference.gathering = true;
        inference = self.check_body(function, signature, around.clone(), inference);
        if inference.is_needed() {
            self.errors.truncate(errors);
            inference.gathering = false;
            self.check_body(function, signature, around.clone(), inference);
        }
    }

    fn check_body(
        &mut self,
        function: &'a ast::Function<'a>,
        &Signature { id, ref shape }: &Signature,
        names: Names<'a>,
        inference: Inference,
    ) -> Inference {
        let scope = function.body.as_ref().map(|body| body.span).unwrap_or_default();
        self.body = Body { result: Some(shape.result), inference, names, scope, ..Body::default() };
        let mut params = Vec::new();
        if shape.result.is_aggregate() {
            params.push(self.parameter(None, shape.result));
            self.body.result_address = Some(params[0].0);
        }
        for ((name, _), &ty) in function.params.iter().zip(&shape.params) {
            let (local, lowered) = self.parameter(Some(name.text), ty);
            params.push((local, lowered));
            self.body.variables.push(DeclaredLocal { name: *name, local, ty, scope, is_parameter: true });
            self.bind(
                *name,
                Ok(if ty.is_aggregate() { Meaning::Indirect(local, ty) } else { Meaning::Local(local, ty) }),
            );
        }
        let body = function.body.as_ref().and_then(|body| self.whole_body(body, shape.result).ok());
        let Body { locals, inference, variables, .. } = std::mem::take(&mut self.body);
        self.declared.functions.pop_if(|gathered| gathered.0 == id);
        self.declared.functions.push((id, shape.result, variables));
        let function = &mut self.program.functions[id];
        (function.params, function.locals, function.body) = (params, locals, body);
        inference
    }

    fn parameter(&mut self, name: Option<&str>, ty: Type) -> (Local, hir::Type) {
        let (model, ty) = (self.program.model, self.lowered(ty));
        (self.add_local(name, model.size_of(ty.width()), model.align_of(ty.width())), ty)
    }

    fn whole_body(&mut self, body: &'a ast::Expr<'a>, result: Type) -> Checked<Expr> {
        if result == Type::Void {
            return Ok(self.statement(body).expr);
        }
        let value = self.value(body);
        if value.ty == Type::Void && result != Type::Error {
            let end = Span { start: body.span.end - 1, ..body.span };
            return self.fail(end, format!("the function can end here without returning {}", self.describe(result)));
        }
        let value = self.coerce(value, result)?;
        self.returned(value, result)
    }

    /// What a function evaluates in order to return `value`.
    pub(super) fn returned(&mut self, value: Expr, ty: Type) -> Checked<Expr> {
        let Some(local) = self.body.result_address else { return Ok(value) };
        let span = value.span;
        let target = self.indirect_place(local, ty, span);
        self.write(target, value, span)
    }

    pub(super) fn scoped<T>(&mut self, scope: Span, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.body.declared.len();
        let outer_scope = std::mem::replace(&mut self.body.scope, scope);
        let result = check(self);
        self.body.scope = outer_scope;
        for (name, hidden) in self.body.declared.drain(outer..).rev() {
            match hidden {
                Some(meaning) => self.body.names.insert(name, meaning),
                None => self.body.names.remove(name),
            };
        }
        result
    }

    pub(super) fn declare(
        &mut self,
        name: ast::Name<'a>,
        variable: &'a ast::Variable<'a>,
        span: Span,
    ) -> Checked<Typed> {
        let declared = if variable.constant {
            self.local_constant(name, variable, span)
        } else {
            self.local_variable(name, variable, span)
        };
        self.bind(name, declared.as_ref().map(|(meaning, _)| meaning.clone()).map_err(|_| Reported));
        // The parser makes up names that no program can write.
        if let Ok((Meaning::Local(local, ty), _)) = declared
            && !name.text.contains('.')
        {
            let scope = Span { start: span.end, ..self.body.scope };
            self.body.variables.push(DeclaredLocal { name, local, ty, scope, is_parameter: false });
        }
        declared.map(|(_, start)| Typed::void(start))
    }

    fn local_constant(
        &mut self,
        name: ast::Name,
        variable: &'a ast::Variable<'a>,
        span: Span,
    ) -> Checked<(Meaning<'a>, Expr)> {
        let meaning = self.static_variable(name, Linkage::Internal, variable)?;
        if let Meaning::Global(id, ty) = meaning {
            self.program.globals[id].name += &format!(".{}", id.as_u32());
            self.initialise_global(id, ty, variable);
        }
        Ok((meaning, Expr::sequence(Vec::new(), span)))
    }

    /// The variable, and the code that gives it its first value.
    fn local_variable(
        &mut self,
        name: ast::Name,
        variable: &'a ast::Variable<'a>,
        span: Span,
    ) -> Checked<(Meaning<'a>, Expr)> {
        let (ty, checked) = match (&variable.ty, &variable.value) {
            (Some(ty), _) => (self.resolve_type(ty)?, None),
            (None, Some(value)) => {
                let value = self.value(value);
                self.require_storable(&value)?;
                (self.inferred(&value, name.span), Some(value))
            }
            (None, None) => return Err(Reported),
        };
        let (local, place) = self.allocate(Some(name.text), ty, name.span)?;
        if checked.as_ref().is_some_and(|value| value.ty.is_literal()) {
            self.body.inferred.insert(local, name.span);
        }
        let start = match (checked, &variable.value) {
            (Some(value), _) => self.coerce(value, ty).and_then(|value| self.write(place, value, span)),
            (None, Some(value)) => self.initialise(place, value, span),
            (None, None) if ty.is_aggregate() => Ok(Expr::sequence(Vec::new(), span)),
            (None, None) => self.write(place, Expr::constant(0, self.lowered(ty), span), span),
        };
        // A mistake in the value does not spoil the variable.
        Ok((Meaning::Local(local, ty), start.unwrap_or(Expr::sequence(Vec::new(), span))))
    }

    /// The type of a value from which a variable is to take its own.
    pub(super) fn require_storable(&mut self, value: &Typed) -> Checked<Type> {
        match value.ty {
            Type::Error | Type::Void | Type::Never => self.mismatch(value, "a value"),
            Type::Null => {
                let error = Diagnostic::at(value.expr.span, "`null` does not say what it would point to");
                Err(self.report(error.help("give a type, as in `var p: *int = null;`")))
            }
            ty => Ok(ty),
        }
    }

    /// Storage in the frame, for a variable or with no name for a temporary.
    pub(super) fn allocate(&mut self, name: Option<&str>, ty: Type, span: Span) -> Checked<(Local, Place)> {
        let layout = self.layout(ty, span)?;
        let local = self.add_local(name, layout.size, layout.align);
        Ok((local, self.local_place(local, ty, span)))
    }

    pub(super) fn local_place(&self, local: Local, ty: Type, span: Span) -> Place {
        Place::new(Expr::new(ExprKind::LocalAddress(local), self.address_type(), span), ty)
    }

    /// The place whose address a local holds.
    pub(super) fn indirect_place(&self, local: Local, ty: Type, span: Span) -> Place {
        Place::new(self.local_place(local, ty, span).at.load(self.address_type(), span), ty)
    }

    pub(super) fn add_local(&mut self, name: Option<&str>, size: u64, align: u64) -> Local {
        self.body.locals.push(LocalData { size, align, variable: name.map(Into::into) })
    }

    fn bind(&mut self, name: ast::Name<'a>, meaning: Checked<Meaning<'a>>) {
        self.note(|notes| meaning.iter().for_each(|meaning| notes.declared(name, meaning)));
        let hidden = self.body.names.insert(name.text, meaning);
        self.body.declared.push((name.text, hidden));
    }
}
