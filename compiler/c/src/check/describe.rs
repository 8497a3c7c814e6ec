//! What a debugger is told of a file's variables, functions and types.

use std::sync::Arc;

use cranelift_entity::EntityRef;
use isakit_ir::debug::{Declaration, SourceFunction, SourceVariable};
use isakit_ir::{FunctionId, GlobalId};
use isakit_source::Span;
use isakit_source::types::{self, Position, Scalar, TypeIndex, TypeKind};
use rustc_hash::FxHashMap;

use super::Checker;
use super::local::{Home, Variable};
use crate::ast::Name;
use crate::types::{Kind, Length, Member, Qualifiers, Rank, Spelling, Type, Types};

/// The declarations share one table of types, which is made once every record is complete.
#[derive(Default)]
pub(super) struct Described<'a> {
    pub globals: Vec<(GlobalId, Name<'a>, Type)>,
    pub functions: Vec<(FunctionId, Name<'a>, Type, Vec<DescribedLocal<'a>>)>,
}

pub(super) struct DescribedLocal<'a> {
    name: Name<'a>,
    variable: Variable,
    scope: Span,
    is_parameter: bool,
}

/// Numbers types as they are met.
#[derive(Default)]
struct Table {
    indices: FxHashMap<Type, TypeIndex>,
    met: Vec<Type>,
}

impl<'a> Checker<'a> {
    /// A local is known from the end of `declaration` to that of its block. A parameter has none.
    pub(super) fn describe_local(&mut self, name: Name<'a>, variable: Variable, declaration: Option<Span>) {
        let block = self.scope().span;
        let start = declaration
            .filter(|span| span.file == block.file && span.end < block.end)
            .map_or(block.start, |span| span.end);
        // A debugger cannot follow the rounding of an address.
        if variable.home == Home::Elsewhere || variable.align <= self.types.word_align() {
            let scope = Span { start, ..block };
            self.body.described.push(DescribedLocal { name, variable, scope, is_parameter: declaration.is_none() });
        }
    }

    pub(super) fn describe(&mut self) {
        let Described { globals, functions } = std::mem::take(&mut self.described);
        let mut table = Table::default();
        let locals = functions.iter().flat_map(|function| &function.3).map(|local| local.variable.ty);
        for ty in globals.iter().map(|global| global.2).chain(functions.iter().map(|function| function.2)).chain(locals)
        {
            table.index(ty);
        }
        let mut types = Vec::new();
        while let Some(&ty) = table.met.get(types.len()) {
            types.push(table.describe(&self.types, ty));
        }
        let types: Arc<[types::Type]> = types.into();
        let mut declare = |name: Name, ty| Declaration {
            name: name.text.into(),
            span: name.at.span,
            types: types.clone(),
            ty: table.index(ty),
        };
        for (id, name, ty) in globals {
            self.program.globals[id].declaration = Some(declare(name, ty).into());
        }
        for (id, name, result, locals) in functions {
            // A struct is returned through a parameter, where no debugger would look.
            let declaration = declare(name, if result.is_record() { Kind::Void.into() } else { result });
            let variables =
                locals.into_iter().map(|DescribedLocal { name, variable, scope, is_parameter }| SourceVariable {
                    declaration: declare(name, variable.ty),
                    local: variable.local.index() as u32,
                    scope,
                    is_parameter,
                    is_indirect: variable.home == Home::Elsewhere,
                });
            self.program.functions[id].source =
                Some(SourceFunction { declaration, variables: variables.collect() }.into());
        }
    }
}

impl Table {
    fn index(&mut self, ty: Type) -> Option<TypeIndex> {
        let ty = Type { depth: 0, ..ty };
        let add = || {
            self.met.push(ty);
            self.met.len() as TypeIndex - 1
        };
        (ty != Kind::Void.into()).then(|| *self.indices.entry(ty).or_insert_with(add))
    }

    fn object(&mut self, ty: Type) -> TypeIndex {
        self.index(ty).expect("no object is `void`")
    }

    fn describe(&mut self, types: &Types, ty: Type) -> types::Type {
        let unnamed = |kind| types::Type { name: String::new(), kind };
        if ty.qualifiers.is_const {
            let qualifiers = Qualifiers { is_const: false, ..ty.qualifiers };
            return unnamed(TypeKind::Const(self.index(Type { qualifiers, ..ty })));
        } else if ty.qualifiers.is_volatile {
            return unnamed(TypeKind::Volatile(self.index(ty.unqualified())));
        }
        let (bits, size) = (types.lowered(ty).width(), types.size(ty));
        let (name, kind) = match (ty.spelling.map(|id| &types.spellings[id]), ty.kind) {
            (Some(Spelling::Typedef(name, meaning)), _) => {
                (name.to_string(), TypeKind::Alias(self.index(meaning.unqualified())))
            }
            (Some(Spelling::Enum(tag, values)), _) => {
                let values = values.iter().map(|&(name, value)| (name.to_owned(), value as i64)).collect();
                let (base, size) = (self.object(types.storable(ty.kind.into())), size.unwrap_or_default());
                (tag.unwrap_or_default().to_owned(), TypeKind::Enumeration { base, size, values })
            }
            (_, Kind::Void) => (types.show(ty), TypeKind::Alias(None)),
            (_, Kind::Int(int)) => {
                let (meaning, bits) = match int.rank {
                    Rank::Bool => (Scalar::Boolean, types.model.unit),
                    Rank::PlainChar | Rank::Char => (Scalar::Character { signed: int.signed }, bits),
                    _ => (Scalar::Integer { signed: int.signed }, bits),
                };
                (types.show(ty), TypeKind::Scalar { meaning, bits })
            }
            (_, Kind::Float(_)) => (types.show(ty), TypeKind::Scalar { meaning: Scalar::Float, bits }),
            (_, Kind::Pointer(target)) => return unnamed(TypeKind::Pointer { to: self.index(types[target]), bits }),
            (_, Kind::Array(element, length)) => {
                let count = if let Length::Fixed(count) = length { Some(count) } else { None };
                return unnamed(TypeKind::Array { element: self.object(types[element]), count });
            }
            (_, Kind::Function(id)) => {
                let parameters = types.signatures[id].parameters.iter().map(|&ty| self.object(ty)).collect();
                return unnamed(TypeKind::Function { result: self.index(types.signatures[id].result), parameters });
            }
            (_, Kind::Record(id)) => {
                let record = &types.records[id];
                let members = record.layout.iter().flat_map(|layout| &layout.members);
                let members = members.map(|member| self.member(types, member)).collect();
                (
                    record.tag.unwrap_or_default().to_owned(),
                    TypeKind::Record { is_union: record.is_union, size, members },
                )
            }
        };
        types::Type { name, kind }
    }

    fn member(&mut self, types: &Types, &Member { name, ty, offset, bits, .. }: &Member) -> types::Member {
        let (ty, position) = match (bits, ty.int()) {
            (Some(bits), Some(int)) => {
                let offset = offset * u64::from(types.model.unit) + u64::from(bits.start);
                (
                    Type { kind: Kind::Int(types.int(int.rank, int.signed)), ..ty },
                    Position::Bits { offset, width: bits.width },
                )
            }
            _ => (ty, Position::Units(offset)),
        };
        types::Member { name: name.unwrap_or_default().to_owned(), ty: self.object(ty), position }
    }
}
