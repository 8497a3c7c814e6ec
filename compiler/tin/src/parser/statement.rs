//! Statements, and the expressions that hold them.

use isakit_source::Diagnostic;

use super::{Parsed, Parser};
use crate::ast::{Expr, ExprKind};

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
                _ => parser.expression()?,
            };
            if parser.sees("}") || parser.sees("else") {
                return Ok(statement);
            }
            parser.semicolon()?;
            parser.node(start, ExprKind::Discard(statement.into()))
        })
    }

    fn declaration(&mut self) -> Parsed<Expr<'a>> {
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
    fn body(&mut self, body: Body<'t, 'a>) -> Parsed<Expr<'a>> {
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

    fn for_loop(&mut self, body: Body<'t, 'a>) -> Parsed<ExprKind<'a>> {
        let start = self.previous();
        self.expect("(")?;
        let [first, condition, step] = self.for_clauses().inspect_err(|_| self.skip_clauses())?;
        let (condition, step) = (condition.map(Box::new), step.map(Box::new));
        let body = self.body(body)?.into();
        let repetition = self.node(start, ExprKind::Loop { condition, body, step })?;
        Ok(ExprKind::Block(first.into_iter().chain([repetition]).collect()))
    }

    fn for_clauses(&mut self) -> Parsed<[Option<Expr<'a>>; 3]> {
        let first = if self.sees("var") { Some(self.declaration()?) } else { self.clause(";")? };
        Ok([first, self.clause(";")?, self.clause(")")?])
    }

    /// After a mistake, passes the semicolons of a `for`, which would be taken for the ends of statements.
    fn skip_clauses(&mut self) {
        while !self.at_end() && !matches!(self.peek().text, ")" | "{" | "}") {
            self.advance();
        }
    }

    /// An expression or nothing, and then `end`.
    fn clause(&mut self, end: &str) -> Parsed<Option<Expr<'a>>> {
        let clause = (!self.sees(end)).then(|| self.expression()).transpose()?;
        self.expect(end).map(|()| clause)
    }

    fn condition(&mut self) -> Parsed<Expr<'a>> {
        self.expect("(")?;
        let condition = self.expression()?;
        self.expect(")").map(|()| condition)
    }
}
