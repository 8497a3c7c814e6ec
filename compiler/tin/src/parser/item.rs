//! Items and types.

use isakit_ir::Linkage;
use isakit_source::Diagnostic;

use super::{Parsed, Parser};
use crate::ast::{Expr, ExprKind, File, Function, Item, ItemKind, Name, Type, TypeKind, Variable};
use crate::lexer::TokenKind;

const ITEM_KEYWORDS: [&str; 5] = ["fun", "var", "const", "struct", "type"];

impl<'a> Parser<'_, 'a> {
    pub(super) fn file(&mut self) -> File<'a> {
        let mut file = File::default();
        while !self.at_end() {
            let start = self.at;
            if !self.eat(";") && self.item(&mut file).is_err() {
                self.recover(start, |parser, open| open <= 0 && ITEM_KEYWORDS.contains(&parser.peek().text));
            }
        }
        file
    }

    fn item(&mut self, file: &mut File<'a>) -> Parsed<()> {
        let linkage = match () {
            () if self.eat("export") => Linkage::Export,
            () if self.eat("extern") => Linkage::Import,
            () => Linkage::Internal,
        };
        let keyword = self.peek();
        let allowed = if linkage == Linkage::Internal { &ITEM_KEYWORDS[..] } else { &ITEM_KEYWORDS[..2] };
        if !allowed.contains(&keyword.text) {
            // In `fn main` and `int x` alike, the second word is what the rest of the file will use.
            let second = self.ahead(1);
            if second.kind == TokenKind::Name {
                file.items.push(Item {
                    name: Name { text: second.text, span: second.span },
                    linkage,
                    kind: ItemKind::Invalid,
                });
            }
            let error = Diagnostic::at(
                keyword.span,
                format!("expected one of `{}`, found {}", allowed.join("`, `"), self.found()),
            );
            return Err(self.fail(error.suggest(keyword.text, allowed.iter().copied())));
        }
        self.advance();
        let name = self.name()?;
        let kind = self.definition(keyword.text, linkage);
        let outcome = if kind.is_ok() { Ok(()) } else { Err(super::Failed) };
        file.items.push(Item { name, linkage, kind: kind.unwrap_or(ItemKind::Invalid) });
        outcome
    }

    fn definition(&mut self, keyword: &str, linkage: Linkage) -> Parsed<ItemKind<'a>> {
        let kind = match keyword {
            "fun" => return self.function(linkage).map(ItemKind::Function),
            "struct" => return self.fields().map(ItemKind::Struct),
            "type" => self.expect("=").and_then(|()| self.ty()).map(ItemKind::Alias)?,
            _ if linkage == Linkage::Import => {
                self.expect(":")?;
                ItemKind::Variable(Variable { constant: false, ty: Some(self.ty()?), value: None })
            }
            _ => ItemKind::Variable(self.variable(keyword == "const")?),
        };
        self.semicolon().map(|()| kind)
    }

    fn fields(&mut self) -> Parsed<Vec<(Name<'a>, Type<'a>)>> {
        self.expect("{")?;
        self.separated(&[",", ";"], "}", Self::typed_name)
    }

    fn function(&mut self, linkage: Linkage) -> Parsed<Function<'a>> {
        self.expect("(")?;
        let params = self.list(")", Self::typed_name)?;
        let result = (self.eat("->") || self.eat(":")).then(|| self.ty()).transpose()?;
        let result = result.filter(|ty| !matches!(ty.kind, TypeKind::Named("void")));
        if linkage == Linkage::Import {
            return self.semicolon().map(|()| Function { params, result, body: None });
        }
        if result.is_none() && !self.sees("{") {
            return Err(self.expected("`->` or `{`"));
        }
        let failures = self.failures;
        let body = self.block()?;
        // Checking what is left of a broken body would report mistakes that are not there.
        let body = if self.failures == failures { body } else { Expr { kind: ExprKind::Invalid, ..body } };
        Ok(Function { params, result, body: Some(body) })
    }

    pub(super) fn variable(&mut self, constant: bool) -> Parsed<Variable<'a>> {
        let ty = self.after(":", Self::ty)?;
        let value = self.after("=", Self::expression)?;
        match (&ty, &value) {
            (_, None) if constant => Err(self.expected("`=` and the constant's value")),
            (None, None) => Err(self.expected("`:` and a type, or `=` and a value")),
            _ => Ok(Variable { constant, ty, value }),
        }
    }

    fn typed_name(&mut self) -> Parsed<(Name<'a>, Type<'a>)> {
        let name = self.name()?;
        self.expect(":")?;
        Ok((name, self.ty()?))
    }

    pub(super) fn ty(&mut self) -> Parsed<Type<'a>> {
        let start = self.peek().span;
        let kind = if self.eat("*") {
            TypeKind::Pointer { volatile: self.eat("volatile"), to: self.nested(Self::ty)?.into() }
        } else if self.eat("[") {
            let element = self.nested(Self::ty)?;
            self.expect(";")?;
            let length = self.expression()?;
            self.expect("]")?;
            TypeKind::Array(element.into(), length.into())
        } else if self.peek().kind == TokenKind::Name {
            TypeKind::Named(self.advance().text)
        } else {
            return Err(self.expected("a type"));
        };
        Ok(Type { kind, span: start.to(self.previous()) })
    }
}

/// How many levels there are in a type, the expressions for its lengths included.
pub(super) fn height(ty: &Type) -> u32 {
    1 + match &ty.kind {
        TypeKind::Named(_) => 0,
        TypeKind::Pointer { to, .. } => height(to),
        TypeKind::Array(element, length) => height(element).max(length.height),
    }
}
