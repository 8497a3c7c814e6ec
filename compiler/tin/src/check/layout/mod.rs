//! Lowers a program for `isakit-layout`, and spells what that writes.

mod code;
mod declaration;
mod dialect;
mod notes;

use isakit_ir::{DataModel, FunctionId, Linkage};
use isakit_layout::text::flatten;
use isakit_layout::unit::{Anchor, Field, Kind, Mention, Node, Record, RecordId, Unit, Variable, VariableId};
use isakit_layout::{Names, Reason};
use isakit_source::{FileId, Sources, Span};
use rustc_hash::FxHashMap;

use super::Checker;
use super::items::ItemId;
use super::types::{BUILT_IN, Type};
use crate::Token;
use crate::ast::{self, ItemKind};
use crate::load::Modules;
pub(super) use notes::Notes;

struct Lowering<'a> {
    checker: Checker<'a>,
    notes: Notes,
    sources: &'a Sources,
    tokens: FxHashMap<FileId, Vec<Token<'a>>>,
    records: Vec<Record>,
    record_ids: FxHashMap<ItemId, RecordId>,
    variables: Vec<Variable>,
    tracked: FxHashMap<Span, VariableId>,
    functions: FxHashMap<FunctionId, ItemId>,
}

/// For modules that have no mistakes.
pub(crate) fn layout_unit(sources: &Sources, modules: &Modules, model: DataModel, names: &mut Names) -> Unit {
    modules.values().for_each(|module| names.reserve(&sources.file(module.file).text));
    let mut errors = Vec::new();
    let mut checker = Checker { notes: Some(Box::default()), ..Checker::new(modules, model, &mut errors) };
    checker.check_items();
    let (notes, items) = (*checker.notes.take().unwrap_or_default(), Vec::from_iter(checker.items.ids()));
    let tokens = modules.values().map(|it| (it.file, crate::tokens(sources, it.file).unwrap_or_default())).collect();
    let function = |&item: &ItemId| Some((*notes.functions.get(&checker.items.syntax(item).name.span)?, item));
    let functions = items.iter().filter_map(function).collect();
    let index = if checker.native(true).width >= model.pointer { "int" } else { "i64" };
    let (records, record_ids, variables, tracked) = Default::default();
    let mut lowering = Lowering { checker, notes, sources, tokens, records, record_ids, variables, tracked, functions };
    items.iter().for_each(|&item| _ = lowering.add_record(item));

    let is_own = |item: &ItemId| !modules[lowering.checker.items.module(*item)].is_library;
    let own = Vec::from_iter(items.iter().copied().filter(is_own));
    let mut code = Vec::from_iter(own.into_iter().map(|item| lowering.item(item)));
    // What the walk has not met stands in a type, or in the library.
    for (declared, span) in std::mem::take(&mut lowering.notes.mentions).into_values() {
        let mention = lowering.tracked.get(&declared).map(|&variable| Mention { variable, span, is_written: true });
        code.push(Node::new(Kind::Opaque(Vec::from_iter(mention.map(|it| Node::new(Kind::Variable(it), span)))), span));
    }
    for (function, span) in std::mem::take(&mut lowering.notes.function_values) {
        for parameter in lowering.parameters(function).into_iter().flatten() {
            lowering.variables[parameter].obstacles.push(Reason::Indirect.at(span));
        }
    }
    Unit { records: lowering.records, variables: lowering.variables, code, dialect: Box::new(dialect::Tin { index }) }
}

impl<'a> Lowering<'a> {
    fn add_record(&mut self, id: ItemId) -> Option<()> {
        let item = self.checker.items.syntax(id);
        let ItemKind::Struct(syntax) = &item.kind else { return None };
        let (span, checked) = (item.name.span, self.checker.record(id, item.name.span).ok()?);
        let fields = syntax.iter().map(|(name, ty)| self.field(name.text, ty, checked.fields[name.text].0));
        let fields = Vec::from_iter(fields);
        let empty = fields.iter().zip(syntax).find(|(field, _)| field.size == 0);
        let is_named = self.checker.modules[self.checker.items.module(id)].name.is_none();
        let obstacle =
            (!is_named).then_some(Reason::OtherFile.at(span)).or(empty.map(|(_, it)| Reason::Member.at(it.0.span)));
        let closing = self.next_token(syntax.last().map_or(span, |(_, ty)| ty.span), "}")?;
        let (name, anchor) = (
            item.name.text.to_owned(),
            Anchor { span: Span { start: closing.end, ..closing }, follows_definition: true },
        );
        self.record_ids.insert(id, self.records.len());
        self.records.push(Record {
            stem: name.clone(),
            name,
            span,
            size: checked.layout.size,
            fields,
            anchor,
            obstacle,
        });
        Some(())
    }

    fn field(&mut self, name: &str, syntax: &ast::Type, ty: Type) -> Field {
        let written = flatten(self.text(syntax.span));
        let zero = match ty {
            Type::Bool => "false".to_owned(),
            Type::Int(_) | Type::Float(_) => "0".to_owned(),
            Type::Struct(_) => format!("{written} {{}}"),
            Type::Array(..) => "[]".to_owned(),
            _ => "null".to_owned(),
        };
        Field {
            name: name.to_owned(),
            size: self.checker.layout(ty, syntax.span).map_or(0, |layout| layout.size),
            plain_type: BUILT_IN.contains(&written.as_str()).then(|| written.clone()),
            declaration: [String::new(), written],
            zero,
            is_array: matches!(ty, Type::Array(..)),
            is_bits: false,
        }
    }

    fn item(&mut self, id: ItemId) -> Node {
        let item = self.checker.items.syntax(id);
        let shared = (item.linkage != Linkage::Internal).then_some(Reason::Shared.at(item.name.span));
        match &item.kind {
            ItemKind::Function(function) => self.function(function, shared, item.name.span),
            ItemKind::Variable(variable) => self.global(item.name, variable, shared),
            _ => Node::new(Kind::Opaque(Vec::new()), item.name.span),
        }
    }

    fn parameters(&mut self, function: FunctionId) -> Vec<Option<VariableId>> {
        match self.functions.get(&function).map(|&item| &self.checker.items.syntax(item).kind) {
            Some(ItemKind::Function(function)) => {
                function.params.iter().map(|param| self.track(param.0.span)).collect()
            }
            _ => Vec::new(),
        }
    }

    fn record_of(&self, ty: Type) -> Option<RecordId> {
        if let Type::Struct(item) = ty { self.record_ids.get(&item).copied() } else { None }
    }

    fn text(&self, span: Span) -> &'a str {
        &self.sources.file(span.file).text[span.range()]
    }

    /// The first such token after a span.
    fn next_token(&self, after: Span, text: &str) -> Option<Span> {
        let tokens = &self.tokens[&after.file];
        let later = &tokens[tokens.partition_point(|token| token.span.start < after.end)..];
        later.iter().find(|token| token.text == text).map(|token| token.span)
    }
}
