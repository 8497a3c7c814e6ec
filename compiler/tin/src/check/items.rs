//! The items of every file. They may come in any order, so each is resolved when it is first needed.

use std::rc::Rc;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use isakit_ir::{FunctionId, Global, GlobalId, Linkage};
use isakit_source::{Diagnostic, Span};
use rustc_hash::FxHashMap;

use super::types::{BUILT_IN, Layout, Shape, Type};
use super::{Checked, Checker, Reported, Typed};
use crate::ast::{self, ItemKind};
use crate::load::ModuleId;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ItemId(u32);
entity_impl!(ItemId, "item");

#[derive(Default)]
pub(super) struct Items<'a> {
    list: PrimaryMap<ItemId, Entry<'a>>,
    by_name: SecondaryMap<ModuleId, FxHashMap<&'a str, ItemId>>,
    methods: SecondaryMap<ItemId, FxHashMap<&'a str, ItemId>>,
}

struct Entry<'a> {
    syntax: &'a ast::Item<'a>,
    module: ModuleId,
    state: State<'a>,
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
    Module(ModuleId),
    /// A variable of the function around an anonymous one.
    OutOfReach,
}

pub(super) struct Signature {
    pub id: FunctionId,
    pub shape: Shape,
}

pub(super) struct Record<'a> {
    pub id: ItemId,
    pub layout: Layout,
    /// Each field's type and offset.
    pub fields: FxHashMap<&'a str, (Type, u64)>,
}

impl<'a> Items<'a> {
    pub fn find(&self, module: ModuleId, name: &str) -> Option<ItemId> {
        self.by_name[module].get(name).copied()
    }

    pub fn method(&self, owner: ItemId, name: &str) -> Option<ItemId> {
        self.methods[owner].get(name).copied()
    }

    pub fn syntax(&self, id: ItemId) -> &'a ast::Item<'a> {
        self.list[id].syntax
    }

    pub fn ids(&self) -> impl Iterator<Item = ItemId> + use<> {
        self.list.keys()
    }

    pub fn module(&self, id: ItemId) -> ModuleId {
        self.list[id].module
    }

    pub fn names(&self, module: ModuleId) -> impl Iterator<Item = &'a str> {
        self.by_name[module].keys().copied()
    }

    pub fn method_names(&self, owner: ItemId) -> impl Iterator<Item = &'a str> {
        self.methods[owner].keys().copied()
    }
}

impl<'a> Checker<'a> {
    pub(super) fn check_items(&mut self) {
        for (id, module) in self.modules {
            self.module = id;
            self.enter_items(&module.tree.items);
        }
        let meanings: Vec<_> =
            self.items.list.keys().map(|id| (id, self.meaning(id, self.items.syntax(id).name.span))).collect();
        for (id, meaning) in meanings {
            let item = self.items.syntax(id);
            self.module = self.items.module(id);
            match (&item.kind, meaning) {
                (ItemKind::Function(function), Ok(Meaning::Function(signature))) => {
                    self.function(function, &signature, &Default::default())
                }
                (ItemKind::Variable(variable), Ok(Meaning::Global(id, ty))) => {
                    self.declared.globals.push((id, item.name, ty));
                    self.initialise_global(id, ty, variable);
                }
                _ => {}
            }
        }
        self.check_anonymous_bodies();
    }

    fn enter_items(&mut self, items: &'a [ast::Item<'a>]) {
        let is_valid = |item: &ast::Item| !matches!(item.kind, ItemKind::Invalid);
        self.require_distinct(items.iter().filter(|item| item.owner.is_none() && is_valid(item)).map(|item| item.name));
        let mut methods = Vec::new();
        for item in items {
            let id = self.items.list.push(Entry { syntax: item, module: self.module, state: State::Waiting });
            let is_built_in = BUILT_IN.contains(&item.name.text);
            if let Some(owner) = item.owner {
                methods.push((id, owner));
            } else if matches!(item.kind, ItemKind::Struct(_) | ItemKind::Alias(_)) && is_built_in {
                self.report(Diagnostic::at(item.name.span, format!("`{}` is a built-in type", item.name.text)));
            } else if !is_built_in || is_valid(item) {
                self.items.by_name[self.module].entry(item.name.text).or_insert(id);
            }
        }
        for (id, owner) in methods {
            if let Err(reported) = self.enter_method(id, owner) {
                self.items.list[id].state = State::Resolved(Err(reported));
            }
        }
    }

    fn enter_method(&mut self, id: ItemId, owner: ast::Name) -> Checked<()> {
        let name = self.items.syntax(id).name;
        let (owner, fields) = match self.find(owner.text).map(|owner| (owner, &self.items.syntax(owner).kind)) {
            Some((owner, ItemKind::Struct(fields))) => (owner, fields),
            Some((_, ItemKind::Invalid)) => return Err(Reported),
            _ => {
                let error = Diagnostic::at(owner.span, format!("`{}` is not a struct of this file", owner.text));
                return Err(self.report(error.help("a method belongs in the file that defines its struct")));
            }
        };
        let first = *self.items.methods[owner].entry(name.text).or_insert(id);
        let field = fields.iter().map(|field| field.0).find(|field| field.text == name.text);
        if let Some(earlier) = field.or((first != id).then(|| self.items.syntax(first).name)) {
            self.defined_twice(name, earlier.span);
        }
        Ok(())
    }

    /// An item's name in messages and in assembly, where that of an imported file's follows its module's.
    pub(super) fn qualified_name(&self, id: ItemId) -> String {
        let item = self.items.syntax(id);
        match self.modules[self.items.module(id)].name {
            Some(module) if item.linkage == Linkage::Internal => format!("{module}.{}", item.full_name()),
            _ => item.full_name(),
        }
    }

    pub(super) fn meaning(&mut self, id: ItemId, used_at: Span) -> Checked<Meaning<'a>> {
        let Entry { syntax, module, state } = &mut self.items.list[id];
        match state {
            State::Resolved(meaning) => return meaning.clone(),
            State::Resolving => {
                let message = format!("`{}` is defined in terms of itself", syntax.name.text);
                return self.fail(used_at, message);
            }
            State::Waiting => *state = State::Resolving,
        }
        let user = (std::mem::take(&mut self.body), std::mem::replace(&mut self.module, *module));
        let meaning = self.deeper(used_at, |this| this.resolve(id));
        (self.body, self.module) = user;
        let name = self.items.syntax(id).name;
        self.note(|notes| meaning.iter().for_each(|meaning| notes.declared(name, meaning)));
        self.items.list[id].state = State::Resolved(meaning.clone());
        meaning
    }

    pub(super) fn record(&mut self, id: ItemId, used_at: Span) -> Checked<Rc<Record<'a>>> {
        match self.meaning(id, used_at)? {
            Meaning::Struct(record) => Ok(record),
            _ => Err(Reported),
        }
    }

    fn resolve(&mut self, id: ItemId) -> Checked<Meaning<'a>> {
        let (item, name) = (self.items.syntax(id), self.qualified_name(id));
        match &item.kind {
            ItemKind::Function(function) => {
                let shape = self.shape_of(function);
                self.check_receiver(item, function, &shape);
                Ok(Meaning::Function(self.add_function(&name, item.linkage, shape, item.name.span)))
            }
            ItemKind::Variable(variable) => {
                self.static_variable(ast::Name { text: &name, ..item.name }, item.linkage, variable)
            }
            ItemKind::Struct(fields) => self.lay_out_struct(id, fields).map(Rc::new).map(Meaning::Struct),
            ItemKind::Alias(ty) => self.resolve_type(ty).map(Meaning::Alias),
            ItemKind::Import(import) => {
                self.modules[self.module].imports.get(&import.span).copied().map(Meaning::Module).ok_or(Reported)
            }
            ItemKind::Invalid => Err(Reported),
        }
    }

    /// A method's `self` is its struct, or points to it.
    fn check_receiver(&mut self, item: &ast::Item, function: &ast::Function, shape: &Shape) {
        let Some(owner) = item.owner.and_then(|owner| self.find(owner.text)).filter(|_| function.has_receiver()) else {
            return;
        };
        let target = if let Type::Pointer { to, .. } = shape.params[0] { self.types.get(to) } else { shape.params[0] };
        if target != Type::Struct(owner) && target != Type::Error {
            let owner = self.items.syntax(owner).name.text;
            self.report(Diagnostic::at(function.params[0].1.span, format!("`self` must be `{owner}` or `*{owner}`")));
        }
    }

    fn lay_out_struct(&mut self, id: ItemId, fields: &'a [(ast::Name<'a>, ast::Type<'a>)]) -> Checked<Record<'a>> {
        self.require_distinct(fields.iter().map(|field| field.0));
        let mut record = Record { id, layout: Layout { size: 0, align: 1 }, fields: FxHashMap::default() };
        for (field, syntax) in fields {
            let resolved = self.resolve_type(syntax).and_then(|ty| Ok((ty, self.layout(ty, syntax.span)?)));
            let (ty, layout) = resolved.unwrap_or((Type::Error, Layout { size: 1, align: 1 }));
            let offset = record.layout.size.next_multiple_of(layout.align);
            record.layout = Layout { size: offset + layout.size, align: record.layout.align.max(layout.align) };
            record.fields.insert(field.text, (ty, offset));
        }
        record.layout.size = record.layout.size.next_multiple_of(record.layout.align);
        self.within_memory(record.layout, self.items.syntax(id).name.span).map(|_| record)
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
            siting: Default::default(),
            initial: Vec::new(),
            declaration: None,
        };
        Ok(Meaning::Global(self.program.globals.push(global), ty))
    }
}
