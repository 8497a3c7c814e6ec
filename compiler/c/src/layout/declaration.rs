//! Declarations, and the variables that they make.

use isakit_layout::Reason;
use isakit_layout::unit::{self, Definition, Form, Kind, Mention, Node, RecordId, Variable, VariableId};
use isakit_source::Span;

use super::{Lowering, record_of};
use crate::ast::{
    Base, Declaration, Declarator, Derivation, Designator, ExprKind, Initialiser, Item, Name, Specifiers, Storage,
    Subject, TypeName,
};
use crate::check::Identity;
use crate::types::{self, Type};

/// A declarator, its first value, and its variable if that is tracked.
type Entry<'d, 'a> = (&'d Declarator<'a>, Option<&'d Initialiser<'a>>, Option<VariableId>);

/// Without the final semicolon. The tree does not say where an assertion or assembly starts.
pub fn span_of(declaration: &Declaration) -> Option<Span> {
    Some(match declaration {
        Declaration::Names(specifiers, declarators) => {
            let last = declarators.last().map(|(declarator, value)| with_value(declarator, value.as_ref()));
            specifiers
                .at
                .span
                .to(last.filter(|last| last.file == specifiers.at.span.file).unwrap_or(specifiers.at.span))
        }
        Declaration::Function(function) => function.specifiers.at.span,
        Declaration::StaticAssert(..) | Declaration::Assembly(_) => return None,
    })
}

fn with_value(declarator: &Declarator, value: Option<&Initialiser>) -> Span {
    let value = value.map(|value| value.at().span).filter(|value| value.file == declarator.whole.file);
    value.map_or(declarator.whole, |value| declarator.whole.to(value))
}

fn parameters<'d, 'a>(declarator: &'d Declarator<'a>) -> &'d [TypeName<'a>] {
    if let Some(Derivation::Prototype { parameters, .. }) = declarator.derivations.last() { parameters } else { &[] }
}

impl<'a> Lowering<'a, '_> {
    /// A call or a prototype may come before the definition, which is what names the parameters.
    pub(super) fn find_functions(&mut self, file: &[Declaration<'a>]) {
        for declaration in file {
            let Declaration::Function(function) = declaration else { continue };
            let Some(name) = function.declarator.name else { continue };
            let Some((identity, _)) = self.notes.declared(name) else { continue };
            let variables =
                Vec::from_iter(parameters(&function.declarator).iter().map(|it| self.track(&it.declarator)));
            variables.iter().flatten().for_each(|&variable| self.check_sharing(variable, identity, name));
            self.functions.insert(name.text, (identity, variables));
        }
    }

    /// The variable that it declares, if that is an array of structs or a pointer to a struct.
    fn track(&mut self, declarator: &Declarator<'a>) -> Option<VariableId> {
        let name = declarator.name?;
        let (identity, ty) = self.notes.declared(name)?;
        let dimensions = std::iter::successors(Some(ty), |ty| match ty.kind {
            types::Kind::Array(element, _) => Some(self.types[element]),
            _ => None,
        });
        let (element, rank) = match self.types.target(ty) {
            Some(target) => (target, 1),
            None => (self.types.innermost(ty), dimensions.count() - 1),
        };
        let record = record_of(element).filter(|_| rank > 0)?;
        let id = *self.tracked.entry(identity).or_insert(self.variables.len());
        if id == self.variables.len() {
            let (text, span, is_array) = (name.text.to_owned(), name.at.span, ty.is_array());
            self.variables.push(Variable { name: text, span, record, rank, is_array, obstacles: Vec::new() });
            self.check_sharing(id, identity, name);
        }
        if ty.qualifiers.is_volatile || element.qualifiers.is_volatile {
            self.variables[id].obstacles.push(Reason::Volatile.at(name.at.span));
        }
        self.variables[id].obstacles.extend(element.align.map(|_| Reason::Placed.at(name.at.span)));
        Some(id)
    }

    fn check_sharing(&mut self, variable: VariableId, identity: Identity<'a>, name: Name) {
        let is_known = matches!(identity, Identity::External(_)) && (self.neighbours.know)(name.text);
        let is_replacing = self.notes.exported.contains(&identity) && (self.neighbours.library_has)(name.text);
        if is_known || is_replacing || self.notes.foreign.contains(&identity) {
            self.variables[variable].obstacles.push(Reason::Shared.at(name.at.span));
        }
    }

    /// A function that is mentioned may be called from anywhere.
    pub(super) fn mention(&mut self, identity: Identity<'a>, name: Name<'a>) -> Option<Mention> {
        let function = self.functions.get(name.text).filter(|function| function.0 == identity);
        for &parameter in function.into_iter().flat_map(|function| &function.1).flatten() {
            self.variables[parameter].obstacles.push(Reason::Indirect.at(name.at.span));
        }
        let written = self.text.written(name);
        let variable = *self.tracked.get(&identity)?;
        Some(Mention { variable, span: written.unwrap_or(name.at.span), is_written: written.is_some() })
    }

    /// `clause_of` is the loop that it starts.
    pub(super) fn declaration(&mut self, declaration: &Declaration<'a>, clause_of: Option<Span>) -> Node {
        let span = span_of(declaration).unwrap_or_default();
        let children = match declaration {
            Declaration::Names(specifiers, declarators) => {
                let is_typedef = specifiers.storage == Some(Storage::Typedef);
                let (mut children, mut entries) = (self.type_of(specifiers), Vec::new());
                for (declarator, value) in declarators {
                    children.extend(if is_typedef { Vec::new() } else { self.prototype(declarator) });
                    entries.push((declarator, value.as_ref(), self.track(declarator)));
                }
                children.push(self.names(specifiers, &entries, clause_of.map_or(Form::Statement, Form::Clause), span));
                children
            }
            Declaration::Function(function) => {
                let mut children = self.prototype(&function.declarator);
                children.push(self.block(&function.body, false));
                children
            }
            Declaration::StaticAssert(condition, _) => vec![self.expr(condition)],
            Declaration::Assembly(_) => Vec::new(),
        };
        Node::statements(children, span)
    }

    fn type_of(&mut self, specifiers: &Specifiers<'a>) -> Vec<Node> {
        if let Base::Record(syntax) = &specifiers.base
            && syntax.members.is_some()
            && let Some(record) = self.notes.base_of(specifiers).and_then(record_of).map(|id| &mut self.records[id])
            && record.obstacle.is_some_and(|obstacle| obstacle.reason == Reason::LocalStruct)
        {
            (record.span, record.obstacle) = (syntax.at.span, Some(Reason::LocalStruct.at(syntax.at.span)));
        }
        let Base::TypeOf(subject) = &specifiers.base else { return Vec::new() };
        let Subject::Expr(expr) = &**subject else { return Vec::new() };
        let inner = self.expr(expr);
        vec![self.node(Kind::Size(inner.into()), specifiers.at.span)]
    }

    fn prototype(&mut self, function: &Declarator<'a>) -> Vec<Node> {
        let variables = function.name.and_then(|name| self.functions.get(name.text)).map(|it| it.1.clone());
        let lower = |(TypeName { specifiers, declarator }, variable): (&TypeName<'a>, _)| {
            let span = specifiers.at.span.to(declarator.whole);
            self.names(specifiers, &[(declarator, None, variable)], Form::Parameter, span)
        };
        parameters(function).iter().zip(variables.unwrap_or_default()).map(lower).collect()
    }

    fn names(&mut self, specifiers: &Specifiers<'a>, entries: &[Entry<'_, 'a>], form: Form, span: Span) -> Node {
        let (named, head) = (self.named_record(specifiers), specifiers.at.span);
        let mut is_whole = [span, head].into_iter().chain(named.map(|it| it.1)).all(|span| self.text.is_whole(span));
        if let Form::Clause(whole) = form {
            is_whole &= [whole.start..span.end, whole.end..whole.end]
                .into_iter()
                .all(|range| self.text.is_whole(Span { start: range.start, end: range.end, ..whole }));
        }
        let mut declarators = Vec::new();
        for &(declarator, value, variable) in entries {
            let (own, name) = (with_value(declarator, value), declarator.name.and_then(|name| self.text.written(name)));
            is_whole &= self.text.is_whole(own) && name.is_some() == declarator.name.is_some();
            if let Some(variable) = variable.map(|variable| &mut self.variables[variable]) {
                let is_plain = named.is_some() && declarator.derivations.len() == variable.rank;
                let is_placed = !specifiers.attributes.is_empty() || !declarator.attributes.is_empty();
                variable.obstacles.extend((!is_plain).then_some(Reason::Spelling.at(head)));
                variable.obstacles.extend(is_placed.then_some(Reason::Placed.at(span)));
            }
            let lengths = declarator.derivations.iter().filter_map(|derivation| match derivation {
                Derivation::Array(length, _) => length.as_ref(),
                _ => None,
            });
            let lengths = lengths.map(|length| self.expr(length)).collect();
            let value = value.map(|value| self.first_value(value, variable, specifiers));
            declarators.push(unit::Declarator { span: own, name, variable, lengths, value });
        }
        let definition = match (&specifiers.base, named) {
            (Base::Record(syntax), Some((record, _))) if syntax.members.is_some() => {
                Some(Definition { record, missing_tag: syntax.tag.is_none().then_some(syntax.at.span.end) })
            }
            _ => None,
        };
        let declaration =
            unit::Declaration { head: Some(head), ty: named.map(|it| it.1), declarators, form, definition };
        Node { is_whole, ..self.node(Kind::Declaration(declaration.into()), span) }
    }

    /// The struct that these specifiers name, and the text that does so.
    pub(super) fn named_record(&self, specifiers: &Specifiers<'a>) -> Option<(RecordId, Span)> {
        let span = match &specifiers.base {
            Base::Typedef(name) => name.at.span,
            Base::Record(record) if record.members.is_none() => record.at.span,
            Base::Record(record) if self.text.of(specifiers.at.span).ends_with('}') => {
                record.at.span.to(specifiers.at.span)
            }
            _ => return None,
        };
        // A part's type would lose the qualifiers of a typedef.
        let ty = self.notes.base_of(specifiers).filter(|ty| ty.qualifiers == Default::default())?;
        Some((record_of(ty)?, span))
    }

    fn first_value(&mut self, value: &Initialiser<'a>, variable: Option<VariableId>, base: &Specifiers<'a>) -> Node {
        let array = variable.map(|variable| &self.variables[variable]).filter(|variable| variable.is_array);
        let (Some(array), Initialiser::List(items, at)) = (array, value) else { return self.initialiser(value) };
        if is_zero(value) {
            return self.node(Kind::Zeros, at.span);
        }
        let ty = self.notes.base_of(base).filter(|_| array.rank == 1);
        let Some(rows) = items.iter().map(|item| self.row(item, ty?)).collect::<Option<Vec<_>>>() else {
            return self.initialiser(value);
        };
        let mut lower = |row: Vec<_>| row.into_iter().map(|(field, value)| (field, self.initialiser(value))).collect();
        let rows = rows.into_iter().map(&mut lower).collect();
        self.node(Kind::Table(rows), at.span)
    }

    /// Which field each value of an element is for, if each is for one whole field.
    fn row<'d>(&self, item: &'d Item<'a>, ty: Type) -> Option<Vec<(usize, &'d Initialiser<'a>)>> {
        let (Initialiser::List(values, _), []) = (&item.value, &item.designators[..]) else { return None };
        let (members, mut row, mut next) = (&self.types.layout(ty)?.members, Vec::new(), 0);
        for Item { designators, value } in values.iter().filter(|_| !is_zero(&item.value)) {
            let field = match designators[..] {
                [] => next,
                [Designator::Member(name)] => members.iter().position(|member| member.name == Some(name.text))?,
                _ => return None,
            };
            let ty = members.get(field)?.ty;
            let fills_field = match (value, ty.kind) {
                (Initialiser::Expr(expr), types::Kind::Array(element, _)) => {
                    matches!(expr.kind, ExprKind::String(_)) && self.types[element].int().is_some()
                }
                (Initialiser::Expr(expr), types::Kind::Record(_)) => self.notes.type_of(expr)?.kind == ty.kind,
                _ => true,
            };
            if !fills_field || row.iter().any(|&(earlier, _)| earlier == field) {
                return None;
            }
            row.push((field, value));
            next = field + 1;
        }
        Some(row)
    }

    pub(super) fn initialiser(&mut self, value: &Initialiser<'a>) -> Node {
        match value {
            Initialiser::Expr(expr) => self.expr(expr),
            Initialiser::List(items, at) => {
                let children = items.iter().map(|item| self.initialiser(&item.value)).collect();
                self.node(Kind::Other { children, has_effects: false }, at.span)
            }
        }
    }
}

/// `{0}` or `{}`, which fits any type.
fn is_zero(value: &Initialiser) -> bool {
    let Initialiser::List(items, _) = value else { return false };
    match &items[..] {
        [] => true,
        [Item { designators, value: Initialiser::Expr(only) }] => {
            designators.is_empty() && matches!(only.kind, ExprKind::Number("0"))
        }
        _ => false,
    }
}
