//! Resolves names, checks types and lays out data, turning the syntax tree into HIR.
//!
//! An expression with a mistake gets the type `Error`, which fits everywhere, so that one mistake gives one report.

mod aggregate;
mod anonymous;
mod built_in;
mod call;
mod control;
mod convert;
mod describe;
mod expression;
mod float;
mod function;
mod heap;
mod infer;
mod instruction;
mod items;
mod layout;
mod names;
mod operator;
mod place;
mod types;

use cranelift_entity::PrimaryMap;
use isakit_hir::{self as hir, Expr, Program};
use isakit_ir::{DataModel, FunctionId, GlobalId};
use isakit_source::{Diagnostic, Diagnostics, Span};
use rustc_hash::FxHashMap;

use crate::ast;
use crate::load::{ModuleId, Modules};
use function::Body;
use items::Items;
pub(crate) use layout::layout_unit;
use types::{Type, Types};

/// How deep the checker may recurse, through expressions and the items that they name.
const MAX_DEPTH: u32 = crate::parser::MAX_HEIGHT + 50;
/// Searching for a similar name takes time, so it stops after this many errors.
const MAX_SUGGESTIONS: usize = 100;

pub(crate) fn check(modules: &Modules, model: DataModel, errors: &mut Diagnostics) -> Program {
    let mut checker = Checker::new(modules, model, errors);
    checker.check_items();
    if checker.errors.is_empty() {
        checker.describe_declarations();
    }
    checker.program
}

struct Checker<'a> {
    program: Program,
    modules: &'a Modules<'a>,
    /// The one whose names are in scope.
    module: ModuleId,
    types: Types,
    items: Items<'a>,
    /// The function being checked. Outside any, an empty one.
    body: Body<'a>,
    declared: describe::Declared<'a>,
    strings: FxHashMap<&'a [u8], GlobalId>,
    /// The function that prints a string, once it is needed.
    text_printer: Option<FunctionId>,
    /// The functions of the C library that built-in forms have called.
    routines: FxHashMap<&'static str, FunctionId>,
    waiting: anonymous::Waiting<'a>,
    /// Only if arrays are to be split.
    notes: Option<Box<layout::Notes>>,
    depth: u32,
    errors: &'a mut Diagnostics,
}

/// A checked expression. For an array or a struct, `expr` gives its address.
#[derive(Clone)]
struct Typed {
    expr: Expr,
    ty: Type,
}

/// A mistake that has been reported.
#[derive(Clone, Copy)]
struct Reported;

type Checked<T> = Result<T, Reported>;

impl Typed {
    fn void(expr: Expr) -> Typed {
        Typed { expr, ty: Type::Void }
    }

    /// An expression that does nothing.
    fn empty(ty: Type, span: Span) -> Typed {
        Typed { expr: Expr::sequence(Vec::new(), span), ty }
    }
}

impl<'a> Checker<'a> {
    fn new(modules: &'a Modules<'a>, model: DataModel, errors: &'a mut Diagnostics) -> Checker<'a> {
        Checker {
            program: Program { model, functions: PrimaryMap::new(), globals: PrimaryMap::new() },
            modules,
            module: ModuleId::default(),
            types: Types::default(),
            items: Items::default(),
            body: Body::default(),
            declared: Default::default(),
            strings: FxHashMap::default(),
            text_printer: None,
            routines: FxHashMap::default(),
            waiting: Default::default(),
            notes: None,
            depth: 0,
            errors,
        }
    }

    fn report(&mut self, error: Diagnostic) -> Reported {
        self.errors.push(error);
        Reported
    }

    fn fail<T>(&mut self, span: Span, message: impl Into<String>) -> Checked<T> {
        Err(self.report(Diagnostic::at(span, message)))
    }

    /// Reports that `value` is not what is needed, unless it already holds a mistake.
    fn mismatch<T>(&mut self, value: &Typed, needed: &str) -> Checked<T> {
        if value.ty == Type::Error {
            return Err(Reported);
        }
        self.fail(value.expr.span, format!("expected {needed}, found {}", self.describe(value.ty)))
    }

    fn unknown<'n>(&self, what: &str, name: ast::Name, known: impl IntoIterator<Item = &'n str>) -> Diagnostic {
        let error = Diagnostic::at(name.span, format!("unknown {what} `{}`", name.text));
        if self.errors.len() < MAX_SUGGESTIONS { error.suggest(name.text, known) } else { error }
    }

    /// Reports each name that repeats an earlier one.
    fn require_distinct<'n>(&mut self, names: impl IntoIterator<Item = ast::Name<'n>>) {
        let mut seen = FxHashMap::default();
        for name in names {
            let first = *seen.entry(name.text).or_insert(name.span);
            if first != name.span {
                self.defined_twice(name, first);
            }
        }
    }

    fn defined_twice(&mut self, name: ast::Name, first: Span) {
        let error = Diagnostic::at(name.span, format!("`{}` is defined twice", name.text));
        self.report(error.label(first, "first defined here"));
    }

    fn deeper<T>(&mut self, span: Span, check: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<T> {
        if self.depth >= MAX_DEPTH {
            let error = Diagnostic::at(span, "this depends on too long a chain of other definitions");
            return Err(self.report(error.help("define things before their uses")));
        }
        self.depth += 1;
        let result = check(self);
        self.depth -= 1;
        result
    }

    fn typed(&self, kind: hir::ExprKind, ty: Type, span: Span) -> Typed {
        Typed { expr: Expr::new(kind, self.lowered(ty), span), ty }
    }
}
