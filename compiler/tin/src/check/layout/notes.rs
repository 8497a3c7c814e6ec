//! What the checker finds out about the syntax tree, kept for splitting arrays.

use isakit_hir::Local;
use isakit_ir::{FunctionId, GlobalId};
use isakit_source::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ast::{Expr, Name};
use crate::check::Checker;
use crate::check::items::Meaning;
use crate::check::types::Type;

/// A variable or a function is known by the span of the name that declares it, and an expression by its address.
#[derive(Default)]
pub(in crate::check) struct Notes {
    types: FxHashMap<usize, Type>,
    /// Those of the function in hand.
    locals: FxHashMap<Local, Span>,
    globals: FxHashMap<GlobalId, Span>,
    pub variables: FxHashMap<Span, Type>,
    pub functions: FxHashMap<Span, FunctionId>,
    /// Each with where it stands.
    pub mentions: FxHashMap<usize, (Span, Span)>,
    pub function_values: Vec<(FunctionId, Span)>,
    /// The function of each direct call, and the type of its `self` if that stands before it.
    pub calls: FxHashMap<Span, (FunctionId, Option<Type>)>,
    pub indirect_calls: FxHashSet<Span>,
}

pub(super) fn address(expr: &Expr) -> usize {
    std::ptr::from_ref(expr).addr()
}

impl Checker<'_> {
    pub(in crate::check) fn note(&mut self, take: impl FnOnce(&mut Notes)) {
        if let Some(notes) = &mut self.notes {
            take(notes);
        }
    }
}

impl Notes {
    pub fn type_of(&self, expr: &Expr) -> Type {
        self.types.get(&address(expr)).copied().unwrap_or_default()
    }

    pub fn typed(&mut self, expr: &Expr, ty: Type) {
        self.types.insert(address(expr), ty);
    }

    pub fn declared(&mut self, name: Name, meaning: &Meaning) {
        let ty = match *meaning {
            Meaning::Local(local, ty) => {
                self.locals.insert(local, name.span);
                ty
            }
            Meaning::Global(global, ty) => {
                self.globals.insert(global, name.span);
                ty
            }
            Meaning::Function(ref signature) => {
                self.functions.insert(name.span, signature.id);
                return;
            }
            _ => return,
        };
        self.variables.insert(name.span, ty);
    }

    pub fn mentioned(&mut self, expr: &Expr, meaning: &Meaning) {
        let declared = match meaning {
            Meaning::Local(local, _) => self.locals.get(local),
            Meaning::Global(global, _) => self.globals.get(global),
            _ => None,
        };
        self.mentions.extend(declared.map(|&declared| (address(expr), (declared, expr.span))));
    }
}
