//! The `for` loop, with three clauses or with a range.

use isakit_source::Span;

use super::statement::Body;
use super::{Parsed, Parser};
use crate::ast::{Expr, ExprKind, Name, Operator, Variable};

struct Header<'a> {
    first: Vec<Expr<'a>>,
    condition: Option<Expr<'a>>,
    step: Option<Expr<'a>>,
}

impl<'t, 'a> Parser<'t, 'a> {
    pub(super) fn for_loop(&mut self, body: Body<'t, 'a>) -> Parsed<ExprKind<'a>> {
        let start = self.previous();
        let header = if self.eat("(") {
            self.header_in_parentheses().inspect_err(|_| self.skip_clauses())?
        } else {
            self.up_to_brace(Self::range)?
        };
        let (condition, step) = (header.condition.map(Box::new), header.step.map(Box::new));
        let body = self.body(body)?.into();
        let repetition = self.node(start, ExprKind::Loop { condition, body, step })?;
        Ok(ExprKind::Block(header.first.into_iter().chain([repetition]).collect()))
    }

    fn header_in_parentheses(&mut self) -> Parsed<Header<'a>> {
        if self.ahead(1 + usize::from(self.sees("var"))).text == "in" {
            let header = self.range()?;
            return self.expect(")").map(|()| header);
        }
        let first = if self.sees("var") { Some(self.declaration()?) } else { self.clause(";")? };
        Ok(Header { first: Vec::from_iter(first), condition: self.clause(";")?, step: self.clause(")")? })
    }

    /// `name in start..end`, as the clauses that it stands for. Both bounds are evaluated once, before `name` exists.
    fn range(&mut self) -> Parsed<Header<'a>> {
        self.eat("var");
        let counter = self.name()?;
        self.expect("in")?;
        let start = self.expression()?;
        self.expect("..")?;
        let end = self.expression()?;
        // No program can write these names.
        let (from, to) = (Name { text: "range.start", span: start.span }, Name { text: "range.end", span: end.span });
        let read = |name: Name<'a>| Expr { kind: ExprKind::Name(name.text), span: name.span, height: 1 };
        // `if (true) start else end` gives the counter a type that holds both, so that it cannot wrap short of the end.
        let arms = vec![(Expr { kind: ExprKind::Bool(true), ..read(from) }, read(from))];
        let initial = self.node(from.span, ExprKind::If { arms, otherwise: Some(read(to).into()) })?;
        let mut first = Vec::new();
        for (name, value) in [(from, start), (to, end), (counter, initial)] {
            let variable = Variable { constant: false, ty: None, value: Some(value) };
            first.push(self.node(name.span, ExprKind::Declare(name, variable.into()))?);
        }
        // These stand after the bounds, where a debugger takes the counter to be in scope.
        let span = Span { start: self.previous().end, ..self.previous() };
        let (counter, to) = (Name { span, ..counter }, Name { span, ..to });
        let condition = self.node(span, ExprKind::Binary(Operator::Less, read(counter).into(), read(to).into()))?;
        let step = self.stepped(Operator::Add, read(counter), counter.span)?;
        Ok(Header { first, condition: Some(condition), step: Some(step) })
    }

    /// After a mistake, passes the semicolons of a `for`, which would be taken for the ends of statements.
    fn skip_clauses(&mut self) {
        while !self.at_end() && !matches!(self.peek().text, ")" | "{" | "}") {
            self.advance();
        }
    }

    /// An expression or nothing, and then `end`.
    fn clause(&mut self, end: &str) -> Parsed<Option<Expr<'a>>> {
        let clause = (!self.sees(end)).then(|| self.expression_or_step()).transpose()?;
        self.expect(end).map(|()| clause)
    }
}
