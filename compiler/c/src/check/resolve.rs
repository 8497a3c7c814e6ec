//! From specifiers and declarators to types.

use isakit_hir::Expr;
use isakit_ops::Width;

use super::local::Variable;
use super::{Checker, Context, Entity, emit};
use crate::ast::{self, Attribute, Base, Declarator, Derivation, Name, Specifiers, TypeName};
use crate::origin::{At, Checked, Mistake};
use crate::parser::MAX_DEPTH;
use crate::types::{Int, Kind, Length, Precision, Signature, Type};

const MAX_ALIGN: i128 = 1 << 16;

impl<'a> Checker<'a> {
    /// Also gives the code that computes the variable lengths of the types that `inner` resolves.
    pub(super) fn with_lengths<T>(&mut self, inner: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<(T, Vec<Expr>)> {
        let outer = std::mem::take(&mut self.body.lengths);
        let result = inner(self);
        let lengths = std::mem::replace(&mut self.body.lengths, outer);
        Ok((result?, lengths))
    }

    pub(super) fn evaluated_type(&mut self, name: &TypeName<'a>) -> Checked<(Type, Vec<Expr>)> {
        self.with_lengths(|this| this.type_name(name))
    }

    pub(super) fn type_name(&mut self, name: &TypeName<'a>) -> Checked<Type> {
        let base = self.base_type(&name.specifiers)?;
        self.declared_type(base, &name.specifiers, &name.declarator)
    }

    pub(super) fn base_type(&mut self, specifiers: &Specifiers<'a>) -> Checked<Type> {
        let ty = match &specifiers.base {
            Base::Void => Kind::Void.into(),
            Base::Int { rank, signed } => self.types.int(*rank, *signed).into(),
            Base::Float(precision) => Kind::Float(*precision).into(),
            Base::VaList => self.list_type(),
            Base::Typedef(name) => match self.lookup(name.text) {
                Some(Entity::Typedef(ty)) => ty,
                Some(Entity::Broken) => return Err(Mistake::REPORTED),
                _ => return name.at.fail(format!("`{}` is not a type here", name.text)),
            },
            Base::Record(record) => self.record(record)?,
            Base::Enum(enumeration) => self.enumeration(enumeration)?,
            Base::TypeOf(subject) => self.subject_type(subject)?,
            Base::Inferred => return specifiers.at.fail("`__auto_type` declares one local variable, with a value"),
        };
        self.note_base(specifiers, ty);
        Ok(self.types.qualified(ty, specifiers.qualifiers))
    }

    pub(super) fn declared_type(
        &mut self,
        mut ty: Type,
        specifiers: &Specifiers<'a>,
        declarator: &Declarator<'a>,
    ) -> Checked<Type> {
        for attribute in specifiers.attributes.iter().chain(&declarator.attributes) {
            match (attribute, ty.kind) {
                (Attribute::Mode(mode), _) => ty.kind = self.with_mode(ty, *mode)?,
                (Attribute::Width(width), Kind::Int(int)) => {
                    ty.kind = Kind::Int(Int { width: self.width_within(width, int, 1)?, ..int });
                }
                _ => {}
            }
        }
        let depth = usize::from(ty.depth) + declarator.derivations.len() + 1;
        if depth > MAX_DEPTH {
            return declarator.at.fail(format!("this type is nested deeper than the limit of {MAX_DEPTH}"));
        }
        for derivation in &declarator.derivations {
            ty = match derivation {
                Derivation::Pointer(qualifiers) => Type { qualifiers: *qualifiers, ..self.types.pointer_to(ty) },
                Derivation::Array(length, _) => self.array_type(ty, length.as_ref(), declarator.at)?,
                _ if ty.is_array() || ty.is_function() => {
                    return declarator.at.fail(format!("a function cannot return `{}`", self.types.show(ty)));
                }
                Derivation::OldStyle(_) => self.types.function(Signature::unknown(ty)),
                Derivation::Prototype { parameters, is_variadic } => {
                    let parameters = self.prototype(parameters)?.into();
                    let known = Signature { parameters, has_prototype: true, is_variadic: *is_variadic, result: ty };
                    self.types.function(known)
                }
            };
        }
        Ok(Type { depth: depth as u16, ..ty })
    }

    pub(super) fn width_within(&mut self, width: &ast::Expr<'a>, int: Int, least: Width) -> Checked<Width> {
        let found =
            Width::try_from(self.integer_constant(width)?.0).ok().filter(|found| (least..=int.width).contains(found));
        found.ok_or_else(|| width.at.error(format!("this width must be from {least} to {}", int.width)))
    }

    fn with_mode(&self, ty: Type, mode: Name) -> Checked<Kind> {
        let model = self.types.model;
        let (width, int) = match (mode.text.trim_matches('_'), ty.kind) {
            ("SF", Kind::Float(_)) => return Ok(Kind::Float(Precision::Single)),
            ("DF", Kind::Float(_)) => return Ok(Kind::Float(Precision::Double)),
            ("QI" | "byte", Kind::Int(int)) => (8, int),
            ("HI", Kind::Int(int)) => (16, int),
            ("SI", Kind::Int(int)) => (32, int),
            ("DI", Kind::Int(int)) => (64, int),
            ("word", Kind::Int(int)) => (model.word, int),
            ("pointer", Kind::Int(int)) => (model.pointer, int),
            (name, _) => return mode.at.refuse(&format!("the mode `{name}` of `{}` is", self.types.show(ty))),
        };
        Ok(Kind::Int(Int { width, signed: int.signed, ..self.types.least(width) }))
    }

    /// The greatest alignment that some attributes ask for.
    pub(super) fn asked_align(&mut self, lists: [&[Attribute<'a>]; 2]) -> Checked<Option<u64>> {
        let mut most = None;
        for attribute in lists.into_iter().flatten() {
            let align = match attribute {
                Attribute::Aligned(None) => self.types.word_align(),
                Attribute::Aligned(Some(expr)) => match self.integer_constant(expr)?.0 {
                    0 => continue,
                    align @ 1..=MAX_ALIGN if align.count_ones() == 1 => align as u64,
                    _ => return expr.at.fail(format!("an alignment is a power of two, up to {MAX_ALIGN}")),
                },
                _ => continue,
            };
            most = most.max(Some(align));
        }
        Ok(most)
    }

    fn array_type(&mut self, element: Type, length: Option<&ast::Expr<'a>>, at: At) -> Checked<Type> {
        if !self.types.has_variable_size(element) {
            self.size_of(element, at)?;
        }
        let length = length.map_or(Ok(Length::Unknown), |length| self.length(length))?;
        let ty = self.types.array_of(element, length);
        self.within_memory(ty, at)
    }

    pub(super) fn within_memory(&self, ty: Type, at: At) -> Checked<Type> {
        if self.types.size(ty).is_some_and(|size| size > self.types.max_size()) {
            return at.fail(format!("`{}` is larger than this machine can address", self.types.show(ty)));
        }
        Ok(ty)
    }

    fn length(&mut self, length: &ast::Expr<'a>) -> Checked<Length> {
        if self.context == Context::Prototype && matches!(length.kind, ast::ExprKind::Name("*")) {
            return Ok(Length::Variable(None));
        }
        let (value, span) = (self.value(length)?, length.at.span);
        let int = self.int_of(&value)?;
        match (value.expr.number(), self.context) {
            (Some(bits), _) => {
                u64::try_from(int.value(bits)).map(Length::Fixed).or_else(|_| length.at.fail("this length is negative"))
            }
            (None, Context::Static) => length.at.fail("this length must be a constant"),
            (None, Context::Prototype) => Ok(Length::Variable(None)),
            (None, Context::Running) => {
                let count = emit::convert(value.expr, self.types.size_int().lowered());
                let local = self.scalar_local(count.ty);
                self.body.lengths.push(self.local_cell(local, span).store(count, span));
                Ok(Length::Variable(Some(local)))
            }
        }
    }

    fn prototype(&mut self, parameters: &[TypeName<'a>]) -> Checked<Vec<Type>> {
        let one = |this: &mut Self, TypeName { specifiers, declarator }: &TypeName<'a>| {
            let base = this.base_type(specifiers)?;
            let ty = this.parameter_type(base, specifiers, declarator)?;
            if ty.is_void() && (parameters.len() > 1 || declarator.name.is_some()) {
                return specifiers.at.fail("a parameter cannot be `void`");
            }
            if let Some(name) = declarator.name {
                this.bind(name, Entity::Variable(Variable::unallocated(ty)))?;
            }
            Ok(ty)
        };
        let all =
            |this: &mut Self| parameters.iter().map(|parameter| one(this, parameter)).collect::<Checked<Vec<_>>>();
        let (mut types, _) = self.with_lengths(|this| this.in_context(Context::Prototype, |this| this.scoped(all)))?;
        types.retain(|ty| !ty.is_void());
        Ok(types)
    }

    pub(super) fn parameter_type(
        &mut self,
        base: Type,
        specifiers: &Specifiers<'a>,
        declarator: &Declarator<'a>,
    ) -> Checked<Type> {
        let ty = self.declared_type(base, specifiers, declarator)?;
        let qualifiers = match declarator.derivations.last() {
            Some(Derivation::Array(_, qualifiers)) => *qualifiers,
            _ => ty.qualifiers,
        };
        Ok(Type { qualifiers, ..self.types.decayed(ty) })
    }
}
