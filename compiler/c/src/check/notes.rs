//! What the checker finds out about the syntax tree, kept for splitting arrays. Nodes are known by their addresses, as a
//! macro gives many the same span.

use isakit_ir::DataModel;
use isakit_source::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::external::State;
use super::{Checker, Entity};
use crate::ast::{Declaration, Expr, ExprKind, Name, Specifiers};
use crate::origin::At;
use crate::types::{Type, Types};

#[derive(Default)]
pub struct Notes<'a> {
    types: FxHashMap<*const Expr<'a>, Type>,
    bases: FxHashMap<*const Specifiers<'a>, Type>,
    bindings: FxHashMap<(Span, &'a str), (Identity<'a>, Type)>,
    /// Every name that stands for an object or a function, unless it is the function of a call.
    pub mentions: FxHashMap<*const Expr<'a>, (Identity<'a>, Name<'a>)>,
    /// Those that another file defines, or may replace, or knows by another name.
    pub foreign: FxHashSet<Identity<'a>>,
    pub exported: FxHashSet<Identity<'a>>,
}

/// The same for all declarations of one thing.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Identity<'a> {
    Local(Span, &'a str),
    External(u32),
}

/// For a file that has no mistakes.
pub fn take_notes<'a>(file: &[Declaration<'a>], model: DataModel) -> (Notes<'a>, Types<'a>) {
    let mut checker = Checker { notes: Some(Box::default()), ..Checker::new(model) };
    checker.declarations(file);
    let mut notes = *checker.notes.take().unwrap_or_default();
    let aliased = checker.externals.values().filter_map(|it| checker.linked.get(it.alias.as_deref()?).copied());
    let is_relabelled = |id, name: &str| checker.externals[id].name != name;
    let unsure = checker.linked.iter().filter(|&(name, &id)| {
        let external = &checker.externals[id];
        external.state < State::Tentative || external.traits.is_weak || is_relabelled(id, name)
    });
    notes.foreign = aliased.chain(unsure.map(|(_, &id)| id)).map(|id| Identity::External(id.as_u32())).collect();
    let exported = checker.externals.iter().filter(|(_, external)| !external.is_internal());
    notes.exported = exported.map(|(id, _)| Identity::External(id.as_u32())).collect();
    (notes, checker.types)
}

impl<'a> Notes<'a> {
    /// Before an array becomes a pointer.
    pub fn type_of(&self, expr: &Expr<'a>) -> Option<Type> {
        self.types.get(&std::ptr::from_ref(expr)).copied()
    }

    pub fn base_of(&self, specifiers: &Specifiers<'a>) -> Option<Type> {
        self.bases.get(&std::ptr::from_ref(specifiers)).copied()
    }

    pub fn declared(&self, name: Name<'a>) -> Option<(Identity<'a>, Type)> {
        self.bindings.get(&(name.at.span, name.text)).copied()
    }
}

impl<'a> Checker<'a> {
    pub(super) fn note_operand(&mut self, expr: &Expr<'a>, ty: Type) {
        let Some(notes) = &mut self.notes else { return };
        notes.types.insert(expr, ty);
        if let ExprKind::Name(text) = expr.kind
            && let Some(&(entity, at)) = self.scopes.iter().rev().find_map(|scope| scope.names.get(text))
            && let Some(identity) = identity(entity, text, at)
        {
            notes.mentions.insert(expr, (identity, Name { text, at: expr.at }));
        }
    }

    pub(super) fn note_base(&mut self, specifiers: &Specifiers<'a>, ty: Type) {
        if let Some(notes) = &mut self.notes {
            notes.bases.insert(specifiers, ty);
        }
    }

    pub(super) fn note_binding(&mut self, name: Name<'a>, entity: Entity) {
        let Some(notes) = &mut self.notes else { return };
        let ty = match entity {
            Entity::Variable(variable) => variable.ty,
            Entity::External(id) => self.externals[id].ty,
            _ => return,
        };
        notes.bindings.extend(identity(entity, name.text, name.at).map(|it| ((name.at.span, name.text), (it, ty))));
    }
}

fn identity(entity: Entity, name: &str, declared: At) -> Option<Identity<'_>> {
    match entity {
        Entity::Variable(_) => Some(Identity::Local(declared.span, name)),
        Entity::External(id) => Some(Identity::External(id.as_u32())),
        _ => None,
    }
}
