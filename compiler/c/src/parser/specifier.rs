//! Keywords, and the specifiers that begin a declaration.

use super::Parser;
use crate::ast::{Attribute, Base, Enum, Expr, ExprKind, Member, Record, Specifiers, Storage, Subject};
use crate::origin::{At, Checked};
use crate::types::{Precision, Qualifiers, Rank};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keyword {
    Storage(Storage),
    /// A word of an arithmetic type, in its standard spelling.
    Basic(&'static str),
    Const,
    Volatile,
    Inline,
    /// Has no effect on what is compiled.
    Hint,
    Tagged,
    TypeOf,
    AlignAs,
    Attribute,
    Unsupported(&'static str),
    Assembly,
    /// Is no part of a declaration's specifiers.
    Other,
}

pub(super) fn keyword(text: &str) -> Option<Keyword> {
    const BASIC: [&str; 12] = [
        "int",
        "char",
        "void",
        "unsigned",
        "long",
        "short",
        "signed",
        "double",
        "float",
        "_Bool",
        "__builtin_va_list",
        "__auto_type",
    ];
    Some(match text {
        "typedef" => Keyword::Storage(Storage::Typedef),
        "extern" => Keyword::Storage(Storage::Extern),
        "static" => Keyword::Storage(Storage::Static),
        "auto" => Keyword::Storage(Storage::Auto),
        "register" => Keyword::Storage(Storage::Register),
        "__signed" | "__signed__" => Keyword::Basic("signed"),
        "const" | "__const" | "__const__" => Keyword::Const,
        "volatile" | "__volatile" | "__volatile__" => Keyword::Volatile,
        "inline" | "__inline" | "__inline__" => Keyword::Inline,
        "restrict" | "__restrict" | "__restrict__" | "_Noreturn" => Keyword::Hint,
        "struct" | "union" | "enum" => Keyword::Tagged,
        "typeof" | "__typeof" | "__typeof__" => Keyword::TypeOf,
        "_Alignas" => Keyword::AlignAs,
        "__attribute" | "__attribute__" => Keyword::Attribute,
        "_Complex" | "__complex" | "__complex__" | "_Imaginary" | "__real" | "__real__" | "__imag" | "__imag__" => {
            Keyword::Unsupported("complex numbers are")
        }
        "_Thread_local" | "__thread" => Keyword::Unsupported("threads are"),
        "_Atomic" => Keyword::Unsupported("atomic types are"),
        "__int128" | "__int128_t" | "__uint128_t" => Keyword::Unsupported("128-bit integers are"),
        "_Decimal32" | "_Decimal64" | "_Decimal128" => Keyword::Unsupported("decimal floats are"),
        "asm" | "__asm" | "__asm__" => Keyword::Assembly,
        "if" | "else" | "switch" | "case" | "default" | "while" | "do" | "for" | "goto" | "break" | "continue"
        | "return" | "sizeof" | "_Alignof" | "__alignof" | "__alignof__" | "_Generic" | "_Static_assert"
        | "__extension__" | "__label__" => Keyword::Other,
        _ => Keyword::Basic(BASIC.into_iter().find(|&word| word == text)?),
    })
}

impl<'a> Parser<'a, '_> {
    pub(super) fn starts_specifiers(&self, ahead: usize) -> bool {
        let text = self.ahead(ahead).text;
        match keyword(text) {
            Some(keyword) => !matches!(keyword, Keyword::Assembly | Keyword::Other),
            None => self.is_name(ahead) && self.is_typedef(text),
        }
    }

    /// With no type among them, it is `int`.
    pub(super) fn specifiers(&mut self) -> Checked<Specifiers<'a>> {
        let start = self.here();
        let (mut storage, mut is_inline, mut qualifiers) = (None, false, Qualifiers::default());
        let (mut words, mut base, mut attributes) = (Vec::new(), None, Vec::new());
        loop {
            self.qualifiers(&mut qualifiers, &mut attributes)?;
            let has_type = base.is_some() || !words.is_empty();
            match keyword(self.text()) {
                Some(Keyword::Storage(_)) if storage.is_some() => {
                    return self.here().fail("this is a second storage class");
                }
                Some(Keyword::Storage(class)) => storage = Some(class),
                Some(Keyword::Inline) => is_inline = true,
                Some(Keyword::Basic(word)) if base.is_none() => words.push(word),
                Some(Keyword::Tagged | Keyword::TypeOf) if !has_type => {
                    base = Some(self.nested(Self::compound_specifier)?);
                    continue;
                }
                Some(Keyword::Basic(_) | Keyword::Tagged | Keyword::TypeOf) => {
                    return Err(self.here().error("this is a second type").help("is a `;` missing before it?"));
                }
                Some(Keyword::AlignAs) => {
                    attributes.push(self.alignment_specifier()?);
                    continue;
                }
                Some(Keyword::Unsupported(subject)) => return self.here().refuse(subject),
                _ if self.text() == "__extension__" => {}
                None if !has_type && self.is_typedef(self.text()) => {
                    base = Some(Base::Typedef(self.name()?));
                    continue;
                }
                None if !has_type && self.is_name(0) && (self.is_name(1) || self.ahead(1).is("*")) => {
                    return self.here().fail(format!("there is no type named `{}`", self.text()));
                }
                _ => break,
            }
            self.advance();
        }
        let at = self.since(start);
        let base = base.map_or_else(|| basic_type(words, at), Ok)?;
        Ok(Specifiers { storage, is_inline, qualifiers, base, attributes, at })
    }

    pub(super) fn qualifiers(&mut self, found: &mut Qualifiers, attributes: &mut Vec<Attribute<'a>>) -> Checked<()> {
        loop {
            self.attributes(attributes)?;
            match keyword(self.text()) {
                Some(Keyword::Const) => found.is_const = true,
                Some(Keyword::Volatile) => found.is_volatile = true,
                Some(Keyword::Hint) => {}
                _ => return Ok(()),
            }
            self.advance();
        }
    }

    fn alignment_specifier(&mut self) -> Checked<Attribute<'a>> {
        let at = self.here();
        self.advance();
        Ok(Attribute::Aligned(Some(match self.parenthesised(Self::type_or_expression)? {
            Subject::Expr(expr) => expr,
            ty => Expr { kind: ExprKind::AlignOf(ty.into()), at },
        })))
    }

    fn type_or_expression(&mut self) -> Checked<Subject<'a>> {
        if self.starts_specifiers(0) {
            self.type_name().map(Subject::Type)
        } else {
            self.expression().map(Subject::Expr)
        }
    }

    fn compound_specifier(&mut self) -> Checked<Base<'a>> {
        let (start, word) = (self.here(), self.advance());
        if keyword(word) == Some(Keyword::TypeOf) {
            return Ok(Base::TypeOf(self.parenthesised(Self::type_or_expression)?.into()));
        }
        let mut attributes = Vec::new();
        self.attributes(&mut attributes)?;
        let tag = self.optional_name();
        let (at, has_body) = (self.since(start), self.eat("{"));
        if tag.is_none() && !has_body {
            return self.expected("a tag or `{`");
        }
        let enumerators = (has_body && word == "enum").then(|| self.until_brace(Self::enumerator)).transpose()?;
        let members = (has_body && word != "enum").then(|| self.members()).transpose()?;
        let packing = &self.packing[..self.packing.partition_point(|&(from, _)| from < self.next)];
        let max_align = packing.last().and_then(|&(_, limit)| limit);
        if has_body {
            self.attributes(&mut attributes)?;
        }
        let (is_union, stands_alone) = (word == "union", self.text() == ";");
        Ok(match word {
            "enum" => Base::Enum(Enum { tag, enumerators, attributes }.into()),
            _ => Base::Record(Record { is_union, tag, members, attributes, max_align, stands_alone, at }.into()),
        })
    }

    fn enumerator(&mut self) -> Checked<(crate::ast::Name<'a>, Option<Expr<'a>>)> {
        let name = self.name()?;
        self.attributes(&mut Vec::new())?;
        let value = self.eat("=").then(|| self.conditional()).transpose()?;
        self.declare(Some(name), false);
        Ok((name, value))
    }

    fn members(&mut self) -> Checked<Vec<Member<'a>>> {
        let mut members = Vec::new();
        while !self.eat("}") {
            if self.text() == "_Static_assert" {
                let (condition, message) = self.static_assertion()?;
                members.push(Member::StaticAssert(condition, message));
            } else if !self.eat(";") {
                members.push(self.member()?);
            }
        }
        Ok(members)
    }

    fn member(&mut self) -> Checked<Member<'a>> {
        let specifiers = self.required_specifiers("a member")?;
        let declarators = self.separated(|this| {
            let mut declarator = this.declarator()?;
            let width = this.eat(":").then(|| this.conditional()).transpose()?;
            this.attributes(&mut declarator.attributes)?;
            Ok((declarator, width))
        })?;
        if self.text() != "}" {
            self.expect(";")?;
        }
        Ok(Member::Names(specifiers, declarators))
    }

    pub(super) fn required_specifiers(&mut self, what: &str) -> Checked<Specifiers<'a>> {
        let start = self.next;
        let specifiers = self.specifiers()?;
        if self.next == start { self.expected(what) } else { Ok(specifiers) }
    }
}

fn basic_type<'a>(mut words: Vec<&str>, at: At) -> Checked<Base<'a>> {
    let mut take = |word| words.iter().position(|&other| other == word).map(|index| words.remove(index)).is_some();
    let is_unsigned = take("unsigned");
    let has_sign = is_unsigned || take("signed");
    let has_int = take("int");
    let int = |rank| Base::Int { rank, signed: !is_unsigned };
    Ok(match words[..] {
        [] => int(Rank::Int),
        ["short"] => int(Rank::Short),
        ["long"] => int(Rank::Long),
        ["long", "long"] => int(Rank::LongLong),
        ["char"] if !has_int => int(if has_sign { Rank::Char } else { Rank::PlainChar }),
        _ if has_int || has_sign => return at.fail("these words do not make a type"),
        ["void"] => Base::Void,
        ["_Bool"] => int(Rank::Bool),
        ["float"] => Base::Float(Precision::Single),
        ["double"] => Base::Float(Precision::Double),
        ["long", "double"] | ["double", "long"] => Base::Float(Precision::Long),
        ["__builtin_va_list"] => Base::VaList,
        ["__auto_type"] => Base::Inferred,
        _ => return at.fail("these words do not make a type"),
    })
}
