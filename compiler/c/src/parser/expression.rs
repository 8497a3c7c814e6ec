//! Expressions.

use isakit_hir::{Connective, Operator};

use super::Parser;
use super::specifier::{Keyword, keyword};
use crate::ast::{Designator, Expr, ExprKind, Subject, TypeName, Unary};
use crate::lexer::TokenKind;
use crate::origin::{At, Checked};

enum Infix {
    Plain(Operator),
    Logical(Connective),
}

/// An operator, and how tightly it binds.
fn infix(text: &str) -> Option<(Infix, u8)> {
    let (operator, precedence) = match text {
        "||" => return Some((Infix::Logical(Connective::Or), 1)),
        "&&" => return Some((Infix::Logical(Connective::And), 2)),
        "|" => (Operator::Or, 3),
        "^" => (Operator::Xor, 4),
        "&" => (Operator::And, 5),
        "==" => (Operator::Equal, 6),
        "!=" => (Operator::NotEqual, 6),
        "<" => (Operator::Less, 7),
        "<=" => (Operator::LessOrEqual, 7),
        ">" => (Operator::Greater, 7),
        ">=" => (Operator::GreaterOrEqual, 7),
        "<<" => (Operator::ShiftLeft, 8),
        ">>" => (Operator::ShiftRight, 8),
        "+" => (Operator::Add, 9),
        "-" => (Operator::Subtract, 9),
        "*" => (Operator::Multiply, 10),
        "/" => (Operator::Divide, 10),
        "%" => (Operator::Remainder, 10),
        _ => return None,
    };
    Some((Infix::Plain(operator), precedence))
}

fn step_operator(text: &str) -> Operator {
    if text == "++" { Operator::Add } else { Operator::Subtract }
}

impl<'a> Parser<'a, '_> {
    pub(super) fn expression(&mut self) -> Checked<Expr<'a>> {
        let first = self.assignment()?;
        if !self.eat(",") {
            return Ok(first);
        }
        let (start, mut parts) = (first.at, self.separated(Self::assignment)?);
        parts.insert(0, first);
        Ok(self.node(ExprKind::Comma(parts), start))
    }

    pub(super) fn assignment(&mut self) -> Checked<Expr<'a>> {
        let target = self.conditional()?;
        let operator = match self.text().strip_suffix('=').map(|stem| (stem, infix(stem))) {
            Some(("", _)) => None,
            Some((_, Some((Infix::Plain(operator), _)))) => Some(operator),
            _ => return Ok(target),
        };
        self.advance();
        let (start, value) = (target.at, self.nested(Self::assignment)?);
        Ok(self.node(ExprKind::Assign(operator, target.into(), value.into()), start))
    }

    pub(super) fn conditional(&mut self) -> Checked<Expr<'a>> {
        self.nested(|this| {
            let condition = this.binary(1)?;
            if !this.eat("?") {
                return Ok(condition);
            }
            let then = (this.text() != ":").then(|| this.expression()).transpose()?;
            this.expect(":")?;
            let (start, otherwise) = (condition.at, this.conditional()?);
            Ok(this.node(ExprKind::Conditional(condition.into(), then.map(Box::new), otherwise.into()), start))
        })
    }

    fn binary(&mut self, least: u8) -> Checked<Expr<'a>> {
        let mut left = self.cast()?;
        while let Some((operator, precedence)) = infix(self.text()).filter(|&(_, precedence)| precedence >= least) {
            self.advance();
            self.deepen()?;
            let (start, right) = (left.at, self.nested(|this| this.binary(precedence + 1))?.into());
            let kind = match operator {
                Infix::Plain(operator) => ExprKind::Binary(operator, left.into(), right),
                Infix::Logical(connective) => ExprKind::Logical(connective, left.into(), right),
            };
            left = self.node(kind, start);
        }
        Ok(left)
    }

    fn cast(&mut self) -> Checked<Expr<'a>> {
        let start = self.here();
        match self.type_in_parentheses()? {
            Some(ty) if self.text() == "{" => self.compound_literal(ty, start),
            Some(ty) => {
                let operand = self.nested(Self::cast)?;
                Ok(self.node(ExprKind::Cast(ty.into(), operand.into()), start))
            }
            None => self.unary(),
        }
    }

    fn type_in_parentheses(&mut self) -> Checked<Option<TypeName<'a>>> {
        (self.text() == "(" && self.starts_specifiers(1)).then(|| self.parenthesised(Self::type_name)).transpose()
    }

    fn compound_literal(&mut self, ty: TypeName<'a>, start: At) -> Checked<Expr<'a>> {
        let kind = ExprKind::CompoundLiteral(ty.into(), self.initialiser()?.into());
        self.postfix(self.node(kind, start))
    }

    fn unary(&mut self) -> Checked<Expr<'a>> {
        let start = self.here();
        let operand = |this: &mut Self| {
            this.advance();
            this.nested(Self::cast).map(Box::new)
        };
        let kind = match self.text() {
            "+" => ExprKind::Unary(Unary::Plus, operand(self)?),
            "-" => ExprKind::Unary(Unary::Negate, operand(self)?),
            "~" => ExprKind::Unary(Unary::Complement, operand(self)?),
            "!" => ExprKind::Unary(Unary::Not, operand(self)?),
            "&" => ExprKind::Unary(Unary::Address, operand(self)?),
            "*" => ExprKind::Unary(Unary::Dereference, operand(self)?),
            text @ ("++" | "--") => {
                ExprKind::Step { operator: step_operator(text), is_postfix: false, target: operand(self)? }
            }
            "__extension__" => operand(self)?.kind,
            "sizeof" => ExprKind::SizeOf(self.nested(Self::subject)?.into()),
            "_Alignof" | "__alignof" | "__alignof__" => ExprKind::AlignOf(self.nested(Self::subject)?.into()),
            _ if self.eat("&&") => ExprKind::LabelAddress(self.name()?),
            _ => {
                let kind = self.primary()?;
                return self.postfix(self.node(kind, start));
            }
        };
        Ok(self.node(kind, start))
    }

    fn subject(&mut self) -> Checked<Subject<'a>> {
        self.advance();
        let start = self.here();
        Ok(match self.type_in_parentheses()? {
            Some(ty) if self.text() == "{" => Subject::Expr(self.compound_literal(ty, start)?),
            Some(ty) => Subject::Type(ty),
            None => Subject::Expr(self.unary()?),
        })
    }

    fn postfix(&mut self, mut base: Expr<'a>) -> Checked<Expr<'a>> {
        while matches!(self.text(), "[" | "(" | "." | "->" | "++" | "--") {
            self.deepen()?;
            let start = base.at;
            let kind = match self.advance() {
                "[" => {
                    let index = self.expression()?;
                    self.expect("]")?;
                    ExprKind::Index(base.into(), index.into())
                }
                "(" => {
                    let arguments = if self.text() == ")" { Vec::new() } else { self.separated(Self::assignment)? };
                    self.expect(")")?;
                    ExprKind::Call(base.into(), arguments)
                }
                "." => ExprKind::Member(base.into(), self.name()?),
                "->" => {
                    let record = Expr { kind: ExprKind::Unary(Unary::Dereference, base.into()), at: start };
                    ExprKind::Member(record.into(), self.name()?)
                }
                text => ExprKind::Step { operator: step_operator(text), is_postfix: true, target: base.into() },
            };
            base = self.node(kind, start);
        }
        Ok(base)
    }

    fn primary(&mut self) -> Checked<ExprKind<'a>> {
        match (self.ahead(0).kind, self.text()) {
            (TokenKind::Number, _) => Ok(ExprKind::Number(self.advance())),
            (TokenKind::Character, _) => Ok(ExprKind::Character(self.advance())),
            (TokenKind::String, _) => self.string_pieces().map(ExprKind::String),
            (_, "(") if self.ahead(1).is("{") => Ok(ExprKind::Statements(self.parenthesised(Self::block)?.into())),
            (_, "(") => Ok(self.parenthesised(Self::expression)?.kind),
            (_, name @ ("_Generic" | "__builtin_va_arg" | "__builtin_offsetof" | "__builtin_types_compatible_p")) => {
                self.advance();
                self.parenthesised(|this| this.typed_operands(name))
            }
            (_, text) => match keyword(text) {
                Some(Keyword::Unsupported(subject)) => self.here().refuse(subject),
                None if self.is_name(0) && !self.is_typedef(text) => Ok(ExprKind::Name(self.advance())),
                _ => self.expected("an expression"),
            },
        }
    }

    /// The operands of what looks like a call but takes a type.
    fn typed_operands(&mut self, name: &str) -> Checked<ExprKind<'a>> {
        if matches!(name, "_Generic" | "__builtin_va_arg") {
            let first = self.assignment()?.into();
            self.expect(",")?;
            return Ok(match name {
                "_Generic" => ExprKind::Generic(first, self.separated(Self::generic_association)?),
                _ => ExprKind::VaArg(first, self.type_name()?.into()),
            });
        }
        let first = self.type_name()?;
        self.expect(",")?;
        if name == "__builtin_types_compatible_p" {
            return Ok(ExprKind::Compatible([first, self.type_name()?].into()));
        }
        let mut path = vec![Designator::Member(self.name()?)];
        self.designators(&mut path)?;
        Ok(ExprKind::OffsetOf(first.into(), path))
    }

    fn generic_association(&mut self) -> Checked<(Option<TypeName<'a>>, Expr<'a>)> {
        let ty = (!self.eat("default")).then(|| self.type_name()).transpose()?;
        self.expect(":")?;
        Ok((ty, self.assignment()?))
    }

    fn node(&self, kind: ExprKind<'a>, start: At) -> Expr<'a> {
        Expr { kind, at: self.since(start) }
    }
}
