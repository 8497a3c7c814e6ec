//! Functions, and variables that last as long as the program. Only those that are defined or used reach the HIR.

use cranelift_entity::entity_impl;
use isakit_hir::{self as hir, Expr, ExprKind};
use isakit_ir::{FunctionId, Global, GlobalId, Initial, Inline, Linkage, Siting, Symbol, Traits};

use super::declaration::Declared;
use super::place::Place;
use super::{Checker, Entity};
use crate::ast::{Attribute, Initialiser, Name, Storage};
use crate::origin::{At, Checked};
use crate::types::{Kind, Length, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct ExternalId(u32);
entity_impl!(ExternalId);

pub(super) struct External<'a> {
    /// Its symbol's name, and its own.
    pub name: String,
    written: &'a str,
    pub ty: Type,
    pub state: State,
    pub traits: Traits,
    siting: Siting,
    pub at: At,
    /// Whether every declaration so far leaves the definition that other files use to one of them.
    pub is_inline_only: bool,
    pub alias: Option<String>,
    is_internal: bool,
    align: Option<u64>,
    symbol: Option<Symbol>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum State {
    /// It has been called, but not declared.
    Implicit,
    Declared,
    Tentative,
    Defined,
}

impl<'a> External<'a> {
    pub fn new(written: &'a str, ty: Type, state: State, at: At) -> External<'a> {
        let traits = Traits { is_lax: true, ..Traits::default() };
        let is_inline_only = ty.is_function();
        External {
            name: written.to_owned(),
            written,
            ty,
            state,
            traits,
            siting: Siting::default(),
            at,
            is_inline_only,
            alias: None,
            is_internal: false,
            align: None,
            symbol: None,
        }
    }

    fn site(&mut self, declared: &Declared) {
        for attribute in declared.attributes.into_iter().flatten() {
            match attribute {
                Attribute::Section(name) => self.siting.section = Some(name.as_str().into()),
                Attribute::Used => self.siting.is_kept = true,
                _ => {}
            }
        }
    }

    pub fn is_internal(&self) -> bool {
        self.is_internal || self.is_inline_only && self.state == State::Defined
    }
}

impl<'a> Checker<'a> {
    pub(super) fn declare_linked(&mut self, declared: &Declared<'a, '_>) -> Checked<ExternalId> {
        let &Declared { name, ty, storage, .. } = declared;
        let new = || self.externals.push(External::new(name.text, ty, State::Declared, name.at));
        let id = *self.linked.entry(name.text).or_insert_with(new);
        let external = &mut self.externals[id];
        if external.state == State::Implicit && ty.is_function() {
            if let [Some(assumed), Some(declared)] = [external.ty, ty].map(|ty| self.types.signature(ty))
                && !assumed.has_prototype
                && !declared.result.is_void()
                && !self.types.are_compatible(assumed.result, declared.result.unqualified())
            {
                let mistake = name.at.error(format!("`{}` returns `{}`", name.text, self.types.show(declared.result)));
                return Err(mistake.label(external.at, "but this call comes first, and so takes it to return `int`"));
            }
            (external.ty, external.state, external.at) = (ty, State::Declared, name.at);
        } else if !self.types.are_compatible(external.ty, ty) {
            let mistake = name.at.error(format!("`{}` is declared here as `{}`", name.text, self.types.show(ty)));
            return Err(mistake.label(external.at, &format!("and here as `{}`", self.types.show(external.ty))));
        } else if external.state != State::Defined {
            external.ty = self.types.composite(external.ty, ty);
        }
        external.is_internal |= storage == Some(Storage::Static);
        external.site(declared);
        let mut is_gnu_inline = false;
        for attribute in declared.attributes.into_iter().flatten() {
            match attribute {
                Attribute::Weak => external.traits.is_weak = true,
                Attribute::NoInline => external.traits.inline = Inline::Never,
                Attribute::AlwaysInline => external.traits.inline = Inline::Always,
                Attribute::Naked => (external.traits.is_naked, external.traits.inline) = (true, Inline::Never),
                Attribute::Interrupt => {
                    if !self.types.signature(ty).is_some_and(|it| it.parameters.is_empty() && it.result.is_void()) {
                        return name.at.fail("an interrupt's handler is a function with no parameters and no result");
                    }
                    (external.traits.is_handler, external.traits.inline) = (true, Inline::Never);
                    external.siting.is_kept = true;
                }
                Attribute::GnuInline => is_gnu_inline = true,
                Attribute::Label(label) => external.name = label.clone(),
                Attribute::Alias(target) => external.alias = Some(target.clone()),
                _ => {}
            }
        }
        if self.scopes.len() == 1 {
            let is_extern = storage == Some(Storage::Extern);
            let is_inline_only = declared.is_inline && is_extern == is_gnu_inline;
            external.is_inline_only = is_inline_only && (external.is_inline_only || is_gnu_inline);
        }
        external.align = external.align.max(declared.align);
        let id = if ty.is_function() || external.alias.is_none() { id } else { self.aliased(id)? };
        self.bind(name, Entity::External(id)).map(|()| id)
    }

    pub(super) fn aliased(&self, alias: ExternalId) -> Checked<ExternalId> {
        let External { alias, ty, at, .. } = &self.externals[alias];
        let name = alias.as_deref().unwrap_or_default();
        let suits = |target: &External| target.state > State::Declared && target.ty.is_function() == ty.is_function();
        let target = self.linked.get(name).copied().filter(|&target| suits(&self.externals[target]));
        target.ok_or_else(|| at.error(format!("this is an alias of `{name}`, which has not been defined")))
    }

    pub(super) fn declare_static(&mut self, declared: &Declared<'a, '_>) -> Checked<ExternalId> {
        let &Declared { name, ty, align, .. } = declared;
        let mut external = External::new(name.text, ty, State::Declared, name.at);
        external.site(declared);
        let symbol_name = format!("{}.{}", self.body.name, name.text);
        let id = self.externals.push(External { name: symbol_name, is_internal: true, align, ..external });
        self.bind(name, Entity::External(id)).map(|()| id)
    }

    pub(super) fn define_variable(
        &mut self,
        id: ExternalId,
        name: Name,
        initialiser: Option<&Initialiser<'a>>,
    ) -> Checked<()> {
        let Some(initialiser) = initialiser else {
            self.externals[id].state = self.externals[id].state.max(State::Tentative);
            return Ok(());
        };
        self.mark_defined(id, name)?;
        let contents = self.contents(self.externals[id].ty, initialiser, name.at)?;
        self.externals[id].ty = contents.ty;
        let (size, initial) = (contents.size, self.initial_values(contents)?);
        if let Symbol::Global(global) = self.symbol(id) {
            (self.program.globals[global].size, self.program.globals[global].initial) = (size, initial);
        }
        Ok(())
    }

    pub(super) fn mark_defined(&mut self, id: ExternalId, name: Name) -> Checked<()> {
        let external = &mut self.externals[id];
        if external.state == State::Defined {
            return Err(name.at.error(format!("`{}` is defined twice", name.text)).label(external.at, "first here"));
        }
        (external.state, external.at) = (State::Defined, name.at);
        Ok(())
    }

    pub(super) fn external_place(&mut self, id: ExternalId, at: At) -> Place {
        let External { ty, align, .. } = self.externals[id];
        let lowered = if ty.is_function() { self.types.lowered(ty) } else { self.types.address() };
        let address = Expr::new(ExprKind::Address(self.symbol(id)), lowered, at.span);
        Place { align: align.unwrap_or(1).max(self.types.align(ty)), ..self.place_at(address, ty, at) }
    }

    /// Whether a symbol is a literal, or a `const` variable that has been given its value.
    pub(super) fn has_known_value(&self, symbol: Symbol) -> bool {
        let is_known = |external: &External| {
            external.state == State::Defined && self.types.innermost(external.ty).qualifiers.is_const
        };
        self.externals.values().find(|external| external.symbol == Some(symbol)).is_none_or(is_known)
    }

    pub(super) fn function_id(&mut self, id: ExternalId) -> FunctionId {
        let Symbol::Function(function) = self.symbol(id) else { unreachable!("the type of a name keeps its kind") };
        function
    }

    /// What is known of it may yet change, so its details wait for the end of the file.
    fn symbol(&mut self, id: ExternalId) -> Symbol {
        let External { ty, at, symbol, .. } = self.externals[id];
        let symbol = symbol.unwrap_or_else(|| match ty.is_function() {
            true => Symbol::Function(self.program.functions.push(hir::Function::new(
                "",
                Linkage::Import,
                hir::Type::Void,
                at.span,
            ))),
            false => Symbol::Global(self.anonymous_global("", ty, 0, false, Vec::new())),
        });
        *self.externals[id].symbol.insert(symbol)
    }

    pub(super) fn anonymous_global(
        &mut self,
        stem: &str,
        ty: Type,
        size: u64,
        read_only: bool,
        initial: Vec<Initial>,
    ) -> GlobalId {
        let (name, align) = (format!("{stem}.{}", self.program.globals.len()), self.types.align(ty));
        let global = Global {
            name,
            linkage: Linkage::Internal,
            size,
            align,
            read_only,
            is_weak: false,
            siting: Default::default(),
            initial,
            declaration: None,
        };
        self.program.globals.push(global)
    }

    pub(super) fn finish_externals(&mut self) {
        for id in self.externals.keys() {
            if self.externals[id].alias.is_some() && self.externals[id].ty.is_function() {
                let result = self.define_alias(id);
                self.recover(result);
            }
        }
        for id in self.externals.keys() {
            if self.externals[id].symbol.is_some() || self.externals[id].state == State::Tentative {
                let result = self.finish(id);
                self.recover(result);
            }
        }
    }

    fn finish(&mut self, id: ExternalId) -> Checked<()> {
        let symbol = self.symbol(id);
        let &External { ref name, mut ty, state, traits, at, align, is_internal, is_inline_only, .. } =
            &self.externals[id];
        let name = name.clone();
        let linkage = match state {
            State::Implicit | State::Declared => Linkage::Import,
            _ if is_internal || is_inline_only => Linkage::Internal,
            _ => Linkage::Export,
        };
        let mut siting = self.externals[id].siting.clone();
        // A table of vectors is used by no code.
        siting.is_kept |= siting.section.is_some();
        siting.align = align;
        match symbol {
            Symbol::Function(function) => {
                if linkage == Linkage::Import {
                    self.program.functions[function] = self.outline(ty, at);
                }
                let function = &mut self.program.functions[function];
                (function.name, function.linkage, function.traits, function.siting) = (name, linkage, traits, siting);
            }
            Symbol::Global(global) => {
                if let (State::Tentative, Kind::Array(element, Length::Unknown)) = (state, ty.kind) {
                    ty = self.types.array_of(self.types[element], Length::Fixed(1));
                }
                let size =
                    if state == State::Tentative { self.size_of(ty, at)? } else { self.types.size(ty).unwrap_or(0) };
                let qualifiers = self.types.innermost(ty).qualifiers;
                if linkage != Linkage::Import {
                    self.described.globals.push((global, Name { text: self.externals[id].written, at }, ty));
                }
                let global = &mut self.program.globals[global];
                (global.name, global.linkage, global.size) = (name, linkage, size.max(global.size));
                global.siting = siting;
                global.align = align.unwrap_or(1).max(self.types.align(ty));
                global.read_only = qualifiers.is_const && !qualifiers.is_volatile;
                global.is_weak = traits.is_weak || state == State::Tentative && linkage == Linkage::Export;
            }
        }
        Ok(())
    }
}
