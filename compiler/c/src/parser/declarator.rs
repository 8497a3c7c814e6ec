//! Declarators and type names.

use super::Parser;
use super::specifier::{Keyword, keyword};
use crate::ast::{Declarator, Derivation, TypeName};
use crate::origin::Checked;
use crate::types::Qualifiers;

impl<'a> Parser<'a, '_> {
    pub(super) fn type_name(&mut self) -> Checked<TypeName<'a>> {
        let ty = TypeName { specifiers: self.required_specifiers("a type")?, declarator: self.declarator()? };
        match ty.declarator.name {
            Some(name) => name.at.fail("a type takes no name here"),
            None if ty.specifiers.storage.is_some() => ty.specifiers.at.fail("a type takes no storage class here"),
            None => Ok(ty),
        }
    }

    /// With a name or without.
    pub(super) fn declarator(&mut self) -> Checked<Declarator<'a>> {
        self.nested(|this| {
            let start = this.here();
            let (mut derivations, mut attributes) = (Vec::new(), Vec::new());
            this.attributes(&mut attributes)?;
            while this.eat("*") {
                let mut qualifiers = Qualifiers::default();
                this.qualifiers(&mut qualifiers, &mut attributes)?;
                derivations.push(Derivation::Pointer(qualifiers));
                this.deepen()?;
            }
            let mut inner = match this.starts_inner_declarator()? {
                true => this.parenthesised(Self::declarator)?,
                false => Declarator {
                    name: this.optional_name(),
                    derivations: vec![],
                    attributes: vec![],
                    at: start,
                    whole: start.span,
                },
            };
            let pointers = derivations.len();
            while let Some(suffix) = this.declarator_suffix()? {
                derivations.insert(pointers, suffix);
                this.deepen()?;
            }
            derivations.append(&mut inner.derivations);
            attributes.append(&mut inner.attributes);
            this.attributes(&mut attributes)?;
            let whole = this.since(start);
            let at = inner.name.map_or(whole, |name| name.at);
            Ok(Declarator { name: inner.name, derivations, attributes, at, whole: whole.span })
        })
    }

    /// Tells a parenthesis that groups from one that begins parameters.
    fn starts_inner_declarator(&mut self) -> Checked<bool> {
        let start = self.next;
        if !self.eat("(") {
            return Ok(false);
        }
        self.attributes(&mut Vec::new())?;
        let is_inner = self.text() != ")" && !self.starts_specifiers(0);
        self.next = start;
        Ok(is_inner)
    }

    fn declarator_suffix(&mut self) -> Checked<Option<Derivation<'a>>> {
        if self.text() == "(" {
            return self.scoped(|this| this.parenthesised(Self::parameters)).map(Some);
        }
        if !self.eat("[") {
            return Ok(None);
        }
        let mut qualifiers = Qualifiers::default();
        self.eat("static");
        self.qualifiers(&mut qualifiers, &mut Vec::new())?;
        self.eat("static");
        // `[*]` stands for any length, which is never asked for.
        let length = if self.text() == "*" && self.ahead(1).is("]") {
            Some(crate::ast::Expr { at: self.here(), kind: crate::ast::ExprKind::Name(self.advance()) })
        } else {
            (self.text() != "]").then(|| self.assignment()).transpose()?
        };
        self.expect("]")?;
        Ok(Some(Derivation::Array(length, qualifiers)))
    }

    fn parameters(&mut self) -> Checked<Derivation<'a>> {
        if self.text() == ")" {
            return Ok(Derivation::OldStyle(Vec::new()));
        }
        if self.is_name(0) && !self.starts_specifiers(0) && matches!(self.ahead(1).text, "," | ")") {
            return self.separated(Self::name).map(Derivation::OldStyle);
        }
        let mut parameters = Vec::new();
        loop {
            let specifiers = self.required_specifiers("a parameter")?;
            let declarator = self.declarator()?;
            self.declare(declarator.name, false);
            parameters.push(TypeName { specifiers, declarator });
            if !self.eat(",") {
                return Ok(Derivation::Prototype { parameters, is_variadic: false });
            } else if self.eat("...") {
                return Ok(Derivation::Prototype { parameters, is_variadic: true });
            }
        }
    }

    pub(super) fn is_assembly(&self) -> bool {
        keyword(self.text()) == Some(Keyword::Assembly)
    }
}
