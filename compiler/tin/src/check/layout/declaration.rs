//! Declarations, and the variables that they make.

use isakit_layout::unit::{Declaration, Declarator, Form, Kind, Node, Variable, VariableId};
use isakit_layout::{Obstacle, Reason};
use isakit_source::Span;

use super::Lowering;
use crate::ast::{self, Expr, ExprKind, Name, TypeKind};
use crate::check::types::Type;

/// What a declaration is made of. Its `start` is that of its first word.
pub(super) struct Parts<'a> {
    pub start: u32,
    pub name: Name<'a>,
    pub ty: Option<&'a ast::Type<'a>>,
    pub value: Option<&'a Expr<'a>>,
}

impl<'a> Parts<'a> {
    pub fn of(start: u32, name: Name<'a>, variable: &'a ast::Variable<'a>) -> Parts<'a> {
        Parts { start, name, ty: variable.ty.as_ref(), value: variable.value.as_ref() }
    }
}

impl<'a> Lowering<'a> {
    /// The variable that is declared here, if it is an array of structs or a pointer to a struct.
    pub(super) fn track(&mut self, name: Span) -> Option<VariableId> {
        let ty = *self.notes.variables.get(&name)?;
        let (element, rank) = match ty {
            Type::Pointer { to, .. } => (self.checker.types.get(to), 1),
            _ => std::iter::successors(Some((ty, 0)), |&(ty, rank)| match ty {
                Type::Array(element, _) => Some((self.checker.types.get(element), rank + 1)),
                _ => None,
            })
            .last()?,
        };
        let record = self.record_of(element).filter(|_| rank > 0)?;
        let id = *self.tracked.entry(name).or_insert(self.variables.len());
        if id == self.variables.len() {
            let is_volatile = matches!(ty, Type::Pointer { volatile: true, .. });
            let obstacles = Vec::from_iter(is_volatile.then_some(Reason::Volatile.at(name)));
            let (text, is_array) = (self.text(name).to_owned(), ty.is_aggregate());
            self.variables.push(Variable { name: text, span: name, record, rank, is_array, obstacles });
        }
        Some(id)
    }

    /// The `obstacle` holds for each of its parameters.
    pub(super) fn function(&mut self, function: &'a ast::Function<'a>, obstacle: Option<Obstacle>, span: Span) -> Node {
        let mut children = Vec::new();
        for (name, ty) in &function.params {
            let form = if ty.span == name.span { Form::Receiver(": *") } else { Form::Parameter };
            let parts = Parts { start: name.span.start, name: *name, ty: Some(ty), value: None };
            children.push(self.declaration(parts, form, obstacle));
        }
        children.extend(function.body.as_ref().map(|body| self.expr(body)));
        Node::statements(children, span)
    }

    pub(super) fn global(
        &mut self,
        name: Name<'a>,
        variable: &'a ast::Variable<'a>,
        obstacle: Option<Obstacle>,
    ) -> Node {
        let tokens = &self.tokens[&name.span.file];
        let keyword = tokens.partition_point(|token| token.span.start < name.span.start) - 1;
        let first = keyword - usize::from(keyword > 0 && tokens[keyword - 1].text == "pub");
        self.declaration(Parts::of(tokens[first].span.start, name, variable), Form::Statement, obstacle)
    }

    pub(super) fn declaration(&mut self, parts: Parts<'a>, form: Form, obstacle: Option<Obstacle>) -> Node {
        let Parts { start, name, ty, value } = parts;
        let last = value.map(|value| value.span).or(ty.map(|ty| ty.span)).unwrap_or(name.span);
        let (span, variable) = (Span { start, ..name.span }.to(last), self.track(name.span));
        let (mut element, mut steps, mut lengths) = (ty, 0, Vec::new());
        while let Some(TypeKind::Pointer { to: inner, .. } | TypeKind::Array(inner, _)) = element.map(|it| &it.kind) {
            if let Some(TypeKind::Array(_, length)) = element.map(|it| &it.kind) {
                lengths.push(self.expr(length));
            }
            (element, steps) = (Some(&**inner), steps + 1);
        }
        if let Some(variable) = variable.map(|variable| &mut self.variables[variable]) {
            let is_plain = if ty.is_some() { steps == variable.rank } else { !variable.is_array };
            variable.obstacles.extend(obstacle.or((!is_plain).then_some(Reason::Spelling.at(name.span))));
        }
        let value = value.map(|value| self.first_value(value, variable).unwrap_or_else(|| self.expr(value)));
        let declarators = vec![Declarator { span, name: Some(name.span), variable, lengths, value }];
        let ty = element.map(|it| it.span).filter(|_| !matches!(form, Form::Receiver(_)));
        Node::new(Kind::Declaration(Declaration { head: None, ty, declarators, form, definition: None }.into()), span)
    }

    /// That of an array, if each element lists its fields.
    fn first_value(&mut self, value: &'a Expr<'a>, variable: Option<VariableId>) -> Option<Node> {
        let ExprKind::Array(elements) = &value.kind else { return None };
        let record = &self.records[self.variables[variable?].record];
        let row = |element: &'a Expr<'a>| -> Option<Vec<_>> {
            let ExprKind::Struct(_, fields) = &element.kind else { return None };
            let index = |name: &Name| record.fields.iter().position(|field| field.name == name.text);
            fields.iter().map(|(name, value)| Some((index(name)?, value))).collect()
        };
        let rows: Vec<_> = elements.iter().map(row).collect::<Option<_>>()?;
        let lower = |row: Vec<_>| row.into_iter().map(|(field, value)| (field, self.expr(value))).collect();
        let rows = Vec::from_iter(rows.into_iter().map(lower));
        Some(Node::new(if rows.is_empty() { Kind::Zeros } else { Kind::Table(rows) }, value.span))
    }
}
