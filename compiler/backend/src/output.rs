//! The assembler module being written: its symbols, source files and data.

use std::collections::BTreeSet;

use isakit_assembler::declarations::Mark;
use isakit_assembler::{Expr, Item, Module, Scope, Section, SectionKind, Symbol, SymbolId};
use isakit_ir::{DataModel, Global};
use isakit_ops::{Op, to_signed};
use isakit_source::{Sources, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::describe::Catalogue;
use crate::graph::combine;

pub struct Output {
    pub module: Module,
    /// What the spans of the function being written refer to.
    pub sources: Sources,
    pub catalogue: Catalogue,
    pub private_labels: BTreeSet<String>,
    names: FxHashSet<String>,
    shared: FxHashMap<String, SymbolId>,
    /// The shared names that inline assembly has defined.
    defined: FxHashSet<SymbolId>,
    /// Whether arrays start at a word, so that the library can copy them by words.
    pub aligns_arrays: bool,
    model: DataModel,
    springboard: Option<SymbolId>,
}

impl Output {
    pub fn new(model: DataModel, sources: Sources) -> Output {
        Output {
            module: Module::default(),
            sources,
            catalogue: Catalogue::default(),
            private_labels: BTreeSet::new(),
            names: FxHashSet::default(),
            shared: FxHashMap::default(),
            defined: FxHashSet::default(),
            model,
            aligns_arrays: false,
            springboard: None,
        }
    }

    /// Keeps a name for a global symbol, so that no local one takes it.
    pub fn reserve(&mut self, name: &str) {
        self.names.insert(name.to_owned());
    }

    /// A local symbol's name gets a number if it is taken.
    pub fn symbol(&mut self, name: &str, scope: Scope) -> SymbolId {
        let numbered = (2..).map(|number| format!("{name}.{number}"));
        let mut names = std::iter::once(name.to_owned()).chain(numbered);
        let name =
            names.find(|name| self.names.insert(name.clone()) || scope.is_shared()).expect("numbers do not run out");
        self.module.symbols.push(Symbol { name, scope })
    }

    /// The symbol that a name means to the linker and to inline assembly.
    pub fn shared(&mut self, name: &str) -> SymbolId {
        self.shared.get(name).copied().unwrap_or_else(|| {
            let symbol = self.symbol(name, Scope::Global);
            *self.shared.entry(name.to_owned()).or_insert(symbol)
        })
    }

    /// For a name that inline assembly defines. Each further copy of that text gets a symbol of its own.
    pub fn define(&mut self, name: &str, scope: Scope) -> SymbolId {
        let symbol = self.shared(name);
        if !self.defined.insert(symbol) && matches!(scope, Scope::Label | Scope::Local) {
            return self.label();
        }
        self.module.symbols[symbol].scope = scope;
        symbol
    }

    pub fn label(&mut self) -> SymbolId {
        self.module.symbols.push(Symbol { name: format!(".L{}", self.module.symbols.len()), scope: Scope::Label })
    }

    /// The file's number in the module, and the line.
    pub fn line(&mut self, span: Span) -> (u32, u32) {
        let (name, files) = (&self.sources.file(span.file).name, &mut self.module.files);
        let file = files.iter().position(|known| known == name).unwrap_or_else(|| {
            files.push(name.clone());
            files.len() - 1
        });
        (file as u32, self.sources.line(span))
    }

    /// Unless one is named for it, each symbol has a section of its own, so that the linker can drop it.
    pub fn section(
        &mut self,
        symbol: SymbolId,
        named: Option<&str>,
        kind: SectionKind,
        align: u64,
        mut items: Vec<Item>,
    ) {
        let prefix = match kind {
            SectionKind::Code => "text",
            SectionKind::ReadOnly => "rodata",
            SectionKind::Data => "data",
            SectionKind::Zeroed => "bss",
        };
        items.insert(0, Item::Label(symbol));
        self.module.sections.push(Section {
            name: named.map_or_else(|| format!(".{prefix}.{}", self.module.symbols[symbol].name), str::to_owned),
            kind,
            align,
            items,
        });
    }

    /// The routine that is nothing but this jump through a pointer.
    pub fn springboard(&mut self, jump: Vec<Item>) -> SymbolId {
        self.springboard.unwrap_or_else(|| {
            let symbol = self.symbol("__call_pointer", Scope::Local);
            self.section(symbol, None, SectionKind::Code, 1, jump);
            *self.springboard.insert(symbol)
        })
    }

    pub fn table(&mut self, symbol: SymbolId, labels: impl Iterator<Item = SymbolId>) {
        let (units, align) = (self.model.word / self.model.unit, self.model.align_of(self.model.word));
        let items = labels.map(|label| Item::Value { units, value: Expr::Symbol(label) });
        self.section(symbol, None, SectionKind::ReadOnly, align, items.collect());
    }

    /// `addresses` has the symbol for each initial value that holds an address.
    pub fn global(&mut self, symbol: SymbolId, global: &Global, addresses: &[Option<SymbolId>], mark: Option<Mark>) {
        let (mut items, mut offset) = (Vec::from_iter(mark.map(Item::Mark)), 0);
        for (initial, address) in global.initial.iter().zip(addresses) {
            let units = initial.width / self.model.unit;
            let value = match *address {
                Some(address) if initial.bits == 0 => Expr::Symbol(address),
                Some(address) => {
                    combine(Op::Add, Expr::Symbol(address), Expr::Const(to_signed(initial.bits, initial.width)))
                }
                None => Expr::Const(initial.bits as i128),
            };
            items.extend((initial.offset > offset).then(|| Item::Zeros(initial.offset - offset)));
            items.push(Item::Value { units, value });
            offset = initial.offset + u64::from(units);
        }
        items.extend((global.size > offset).then(|| Item::Zeros(global.size - offset)));
        let kind = match global.read_only {
            true => SectionKind::ReadOnly,
            false if global.initial.is_empty() => SectionKind::Zeroed,
            false => SectionKind::Data,
        };
        let word = self.model.align_of(self.model.word);
        let is_padded = self.aligns_arrays && global.siting.section.is_none() && global.size >= 2 * word;
        self.section(
            symbol,
            global.siting.section.as_deref(),
            kind,
            global.align.max(if is_padded { word } else { 1 }),
            items,
        );
    }
}
