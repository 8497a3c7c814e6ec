//! Statements, and the expressions that hold them.

use isakit_source::{Diagnostic, Span};

use super::{Parsed, Parser};
use crate::ast::{Expr, ExprKind, Operator};

/// How the bodies of an `if` or a loop are read: as statements, or as expressions if the whole is within an expression.
pub(super) type Body<'t, 'a> = fn(&mut Parser<'t, 'a>) -> Parsed<Expr<'a>>;

impl<'t, 'a> Parser<'t, 'a> {
    pub(super) fn block(&mut self) -> Parsed<Expr<'a>> {
        let open = self.peek().span;
        self.expect("{")?;
        let mut statements = Vec::new();
        while !self.eat("}") {
            if self.at_end() || self.sees_item_only() {
                let error = Diagnostic::at(self.peek().span, format!("expected `}}`, found {}", self.found()));
                return Err(self.fail(error.label(open, "to close this block")));
            }
            let start = self.at;
            match self.statement() {
                Ok(statement) => statements.push(statement),
                Err(_) => self.recover(start, Self::between_statements),
            }
        }
        self.node(open, ExprKind::Block(statements))
    }

    fn between_statements(&self, open_braces: i32) -> bool {
        let follows_statement =
            matches!(self.tokens[self.at - 1].text, ";" | "}") && !matches!(self.peek().text, "else" | ")");
        let starts_statement = matches!(self.peek().text, "}" | "var" | "while" | "for" | "return");
        open_braces <= 0 && (follows_statement || starts_statement)
    }

    fn statement(&mut self) -> Parsed<Expr<'a>> {
        self.nested(|parser| {
            let start = parser.peek().span;
            let statement = match parser.peek().text {
                ";" => Expr { kind: ExprKind::Block(Vec::new()), span: start, height: 1 },
                "var" | "const" => return parser.declaration(),
                "{" | "if" | "while" | "for" | "loop" => return parser.compound(Self::statement),
                _ => parser.expression_or_step()?,
            };
            if parser.sees("}") || parser.sees("else") {
                return Ok(statement);
            }
            parser.semicolon()?;
            parser.node(start, ExprKind::Discard(statement.into()))
        })
    }

    /// An expression, or `++` or `--` on either side of a place.
    pub(super) fn expression_or_step(&mut self) -> Parsed<Expr<'a>> {
        let start = self.peek();
        let prefix = self.step();
        let target = if prefix.is_some() { self.unary()? } else { self.expression()? };
        // In C, `*p++` and `x = y++` step only their last operand.
        let is_plain = start.text != "*" && !matches!(target.kind, ExprKind::Assign(..));
        match prefix.or_else(|| if is_plain { self.step() } else { None }) {
            Some(operator) => self.stepped(operator, target, start.span),
            None => Ok(target),
        }
    }

    fn step(&mut self) -> Option<Operator> {
        [("++", Operator::Add), ("--", Operator::Subtract)].into_iter().find(|step| self.eat(step.0)).map(|step| step.1)
    }

    /// `target += 1` or `target -= 1`.
    pub(super) fn stepped(&mut self, operator: Operator, target: Expr<'a>, start: Span) -> Parsed<Expr<'a>> {
        let one = self.node(start, ExprKind::Integer(1))?;
        self.node(start, ExprKind::Assign(Some(operator), target.into(), one.into()))
    }

    pub(super) fn declaration(&mut self) -> Parsed<Expr<'a>> {
        let keyword = self.advance();
        let name = self.name()?;
        let variable = self.variable(keyword.text == "const")?;
        self.semicolon()?;
        self.node(keyword.span, ExprKind::Declare(name, variable.into()))
    }

    /// A block, an `if` or a loop.
    pub(super) fn compound(&mut self, body: Body<'t, 'a>) -> Parsed<Expr<'a>> {
        if self.sees("{") {
            return self.block();
        }
        let keyword = self.advance();
        let kind = match keyword.text {
            "if" => self.if_chain(body)?,
            "for" => self.for_loop(body)?,
            "while" => {
                ExprKind::Loop { condition: Some(self.condition()?.into()), body: self.body(body)?.into(), step: None }
            }
            _ => ExprKind::Loop { condition: None, body: self.body(body)?.into(), step: None },
        };
        self.node(keyword.span, kind)
    }

    /// A body in braces ends at its closing brace, so an operator after it applies to the whole `if` or loop.
    pub(super) fn body(&mut self, body: Body<'t, 'a>) -> Parsed<Expr<'a>> {
        if self.sees("{") { self.block() } else { body(self) }
    }

    fn if_chain(&mut self, body: Body<'t, 'a>) -> Parsed<ExprKind<'a>> {
        let mut arms = Vec::new();
        loop {
            arms.push((self.condition()?, self.body(body)?));
            if !self.eat("else") {
                return Ok(ExprKind::If { arms, otherwise: None });
            }
            if !self.eat("if") {
                return Ok(ExprKind::If { arms, otherwise: Some(self.body(body)?.into()) });
            }
        }
    }

    /// In parentheses, or else followed by a body in braces.
    fn condition(&mut self) -> Parsed<Expr<'a>> {
        let open = self.peek().span;
        if !self.eat("(") {
            return self.up_to_brace(Self::expression);
        }
        let condition = self.expression()?;
        self.expect(")")?;
        if !self.sees_infix_only() {
            return Ok(condition);
        }
        let left = Expr { span: open.to(self.previous()), ..condition };
        self.up_to_brace(|parser| parser.binary_from(left, 0))
    }

    /// What `rule` parses, which a body in braces must follow.
    pub(super) fn up_to_brace<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let outer = std::mem::replace(&mut self.before_body, true);
        let parsed = rule(self);
        self.before_body = outer;
        if parsed.is_ok() && !self.sees("{") { Err(self.expected("`{`")) } else { parsed }
    }
}
