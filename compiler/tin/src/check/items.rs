//! The items of a file. They may come in any order, so each is resolved when it is first needed.

use std::rc::Rc;

use cranelift_entity::{PrimaryMap, entity_impl};
use isakit_ir::{FunctionId, Global, GlobalId, Linkage};
use isakit_source::{Diagnostic, Span};
use rustc_hash::FxHashMap;

use super::types::{BUILT_IN, Layout, Type};
use super::{Checked, Checker, Reported, Typed};
use crate::ast::{self, ItemKind};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ItemId(u32);
entity_impl!(ItemId, "item");

#[derive(Default)]
pub(super) struct Items<'a> {
    list: PrimaryMap<ItemId, (&'a ast::Item<'a>, State<'a>)>,
    by_name: FxHashMap<&'a str, ItemId>,
}

enum State<'a> {
    Waiting,
    Resolving,
    Resolved(Checked<Meaning<'a>>),
}

/// What a name stands for.
#[derive(Clone)]
pub(super) enum Meaning<'a> {
    Function(Rc<Signature>),
    Global(GlobalId, Type),
    Local(isakit_hir::Local, Type),
    /// An array or struct parameter: the local holds the address of the caller's copy.
    Indirect(isakit_hir::Local, Type),
    Constant(Typed),
    Struct(Rc<Record<'a>>),
    Alias(Type),
}

pub(super) struct Signature {
    pub id: FunctionId,
    pub params: Vec<Type>,
    pub result: Type,
}

pub(super) struct Record<'a> {
    pub layout: Layout,
    /// Each field's type and offset.
    pub fields: FxHashMap<&'a str, (Type, u64)>,
}

impl<'a> Items<'a> {
    pub fn find(&self, name: &str) -> Option<ItemId> {
        self.by_name.get(name).copied()
    }

    pub fn syntax(&self, id: ItemId) -> &'a ast::Item<'a> {
        self.list[id].0
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.by_name.keys().copied()
    }
}

impl<'a> Checker<'a> {
    pub(super) fn check_items(&mut self, file: &'a ast::File<'a>) {
        self.require_distinct(
            file.items.iter().filter(|item| !matches!(item.kind, ItemKind::Invalid)).map(|item| item.name),
        );
        for item in &file.items {
            let id = self.items.list.push((item, State::Waiting));
            if matches!(item.kind, ItemKind::Struct(_) | ItemKind::Alias(_)) && BUILT_IN.contains(&item.name.text) {
                self.report(Diagnostic::at(item.name.span, format!("`{}` is a built-in type", item.name.text)));
            } else if !BUILT_IN.contains(&item.name.text) || !matches!(item.kind, ItemKind::Invalid) {
                self.items.by_name.entry(item.name.text).or_insert(id);
            }
        }
        let meanings: Vec<_> =
            self.items.list.keys().map(|id| self.meaning(id, self.items.syntax(id).name.span)).collect();
        for (item, meaning) in file.items.iter().zip(meanings) {
            match (&item.kind, meaning) {
                (ItemKind::Function(function), Ok(Meaning::Function(signature))) => self.function(function, &signature),
                (ItemKind::Variable(variable), Ok(Meaning::Global(id, ty))) => {
                    self.declared.globals.push((id, item.name, ty));
                    self.initialise_global(id, ty, variable);
                }
                _ => {}
            }
        }
    }

    pub(super) fn meaning(&mut self, id: ItemId, used_at: Span) -> Checked<Meaning<'a>> {
        let (item, state) = &mut self.items.list[id];
        let item = *item;
        match state {
            State::Resolved(meaning) => return meaning.clone(),
            State::Resolving => {
                return self.fail(used_at, format!("`{}` is defined in terms of itself", item.name.text));
            }
            State::Waiting => *state = State::Resolving,
        }
        let user = std::mem::take(&mut self.body);
        let meaning = self.deeper(used_at, |this| this.resolve(item));
        self.body = user;
        self.items.list[id].1 = State::Resolved(meaning.clone());
        meaning
    }

    pub(super) fn record(&mut self, id: ItemId, used_at: Span) -> Checked<Rc<Record<'a>>> {
        match self.meaning(id, used_at)? {
            Meaning::Struct(record) => Ok(record),
            _ => Err(Reported),
        }
    }

    fn resolve(&mut self, item: &'a ast::Item<'a>) -> Checked<Meaning<'a>> {
        match &item.kind {
            ItemKind::Function(function) => Ok(Meaning::Function(self.signature(item, function).into())),
            ItemKind::Variable(variable) => self.static_variable(item.name, item.linkage, variable),
            ItemKind::Struct(fields) => self.lay_out_struct(item.name, fields).map(Rc::new).map(Meaning::Struct),
            ItemKind::Alias(ty) => self.resolve_type(ty).map(Meaning::Alias),
            ItemKind::Invalid => Err(Reported),
        }
    }

    fn lay_out_struct(&mut self, name: ast::Name, fields: &'a [(ast::Name<'a>, ast::Type<'a>)]) -> Checked<Record<'a>> {
        self.require_distinct(fields.iter().map(|field| field.0));
        let mut record = Record { layout: Layout { size: 0, align: 1 }, fields: FxHashMap::default() };
        for (field, syntax) in fields {
            let resolved = self.resolve_type(syntax).and_then(|ty| Ok((ty, self.layout(ty, syntax.span)?)));
            let (ty, layout) = resolved.unwrap_or((Type::Error, Layout { size: 1, align: 1 }));
            let offset = record.layout.size.next_multiple_of(layout.align);
            record.layout = Layout { size: offset + layout.size, align: record.layout.align.max(layout.align) };
            record.fields.insert(field.text, (ty, offset));
        }
        record.layout.size = record.layout.size.next_multiple_of(record.layout.align);
        self.within_memory(record.layout, name.span).map(|_| record)
    }

    /// A global or a constant. A global's first value is left to [`Checker::initialise_global`], as it may hold the
    /// global's own address.
    pub(super) fn static_variable(
        &mut self,
        name: ast::Name,
        linkage: Linkage,
        variable: &'a ast::Variable<'a>,
    ) -> Checked<Meaning<'a>> {
        let ty = match (&variable.ty, &variable.value) {
            (Some(ty), _) => self.resolve_type(ty)?,
            (None, Some(value)) => {
                let value = self.value(value);
                let value = if variable.constant { value } else { self.concrete(value) };
                self.require_storable(&value)?
            }
            (None, None) => return Err(Reported),
        };
        if let Some(value) = variable.value.as_ref().filter(|_| variable.constant && !ty.is_aggregate()) {
            let value = self.value_as(value, ty)?;
            return self.fold(value, ty).map(Meaning::Constant);
        }
        let Layout { size, align } = self.layout(ty, variable.ty.as_ref().map_or(name.span, |ty| ty.span))?;
        // Nothing is known of where an import lies, such as a symbol that the linker defines.
        let align = if linkage == Linkage::Import { 1 } else { align };
        let global = Global {
            name: name.text.into(),
            linkage,
            size,
            align,
            read_only: variable.constant,
            is_weak: false,
            initial: Vec::new(),
            declaration: None,
        };
        Ok(Meaning::Global(self.program.globals.push(global), ty))
    }
}
