//! Checks a syntax tree by C's rules and lowers it to the HIR, in one walk.

mod arm_list;
mod assembly;
mod assign;
mod builtin;
mod call;
mod convert;
mod declaration;
mod describe;
mod emit;
mod expression;
mod external;
mod function;
mod further;
mod initial;
mod initialiser;
mod instruction;
mod jump;
mod library;
mod local;
mod memory;
mod notes;
mod numeric;
mod operator;
mod overflow;
mod place;
mod primary;
mod resolve;
mod statement;
mod tagged;
mod template;

use cranelift_entity::PrimaryMap;
use isakit_hir::{Expr, Local, Program};
use isakit_ir::{DataModel, GlobalId};
use isakit_source::Span;
use rustc_hash::FxHashMap;

use crate::ast::{self, Name};
use crate::origin::{At, Checked, Mistake};
use crate::types::{Int, RecordId, Type, Types};
use external::{External, ExternalId};

pub use builtin::has_builtin;
pub use call::wrong_count;
pub use notes::{Identity, Notes, take_notes};

struct Checker<'a> {
    types: Types<'a>,
    program: Program,
    /// The first is the file's.
    scopes: Vec<Scope<'a>>,
    externals: PrimaryMap<ExternalId, External<'a>>,
    /// The names that have linkage, in whatever scope they were declared.
    linked: FxHashMap<&'a str, ExternalId>,
    strings: FxHashMap<(Vec<u32>, u64), GlobalId>,
    /// Outside a function, a scratch one that is thrown away.
    body: function::Body<'a>,
    described: describe::Described<'a>,
    assembly: assembly::Shared,
    /// The record in a `va_list`, once it has been needed.
    list_state: Option<Type>,
    context: Context,
    /// Only if arrays are to be split.
    notes: Option<Box<Notes<'a>>>,
    mistakes: Vec<Mistake>,
    warnings: Vec<Mistake>,
}

/// When the expression in hand is evaluated.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Context {
    /// Before the program starts.
    Static,
    Running,
    Prototype,
}

#[derive(Default)]
struct Scope<'a> {
    names: FxHashMap<&'a str, (Entity, At)>,
    tags: FxHashMap<&'a str, Tag>,
    /// Holds the top of the `alloca` arena just after this scope's latest variable-length array.
    mark: Option<Local>,
    span: Span,
}

#[derive(Clone, Copy)]
enum Entity {
    Typedef(Type),
    Enumerator(i128, Int),
    Variable(local::Variable),
    External(ExternalId),
    /// Its declaration had a mistake.
    Broken,
}

#[derive(Clone, Copy)]
enum Tag {
    Record(RecordId),
    Enum(Type),
}

/// A struct or union is known by its address.
#[derive(Clone)]
struct Value {
    expr: Expr,
    ty: Type,
    at: At,
}

/// Gives the program or the mistakes, and adds to the warnings.
pub fn check(
    file: &[ast::Declaration],
    model: DataModel,
    file_number: u32,
    warnings: &mut Vec<Mistake>,
) -> Result<Program, Vec<Mistake>> {
    let mut checker = Checker::new(model);
    checker.assembly.file = file_number;
    checker.declarations(file);
    checker.name_private_labels();
    checker.finish_externals();
    if checker.mistakes.is_empty() {
        checker.describe();
    }
    warnings.append(&mut checker.warnings);
    if checker.mistakes.is_empty() { Ok(checker.program) } else { Err(checker.mistakes) }
}

/// In an `#if`, every integer is as wide as the widest.
pub fn directive_condition(condition: &ast::Expr, model: DataModel) -> Checked<bool> {
    Ok(Checker::new(DataModel { int: 64, ..model }).integer_constant(condition)?.0 != 0)
}

impl<'a> Checker<'a> {
    fn new(model: DataModel) -> Checker<'a> {
        Checker {
            types: Types::new(model),
            program: Program { model, functions: PrimaryMap::new(), globals: PrimaryMap::new() },
            scopes: vec![Scope::default()],
            externals: PrimaryMap::new(),
            linked: FxHashMap::default(),
            strings: FxHashMap::default(),
            body: function::Body::default(),
            described: describe::Described::default(),
            context: Context::Static,
            assembly: assembly::Shared::default(),
            list_state: None,
            notes: None,
            mistakes: Vec::new(),
            warnings: Vec::new(),
        }
    }

    fn declarations(&mut self, file: &[ast::Declaration<'a>]) {
        for declaration in file {
            let result = self.declaration(declaration);
            self.recover(result);
        }
    }

    fn recover<T>(&mut self, result: Checked<T>) -> Option<T> {
        result.map_err(|mistake| self.mistakes.push(mistake)).ok()
    }

    fn scoped<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.body.jumps.depths();
        self.scopes.push(Scope::default());
        let result = inner(self);
        self.scopes.pop();
        self.body.jumps.leave_to(outer);
        result
    }

    fn in_context<T>(&mut self, context: Context, inner: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.context, context);
        let result = inner(self);
        self.context = outer;
        result
    }

    fn scope(&mut self) -> &mut Scope<'a> {
        self.scopes.last_mut().expect("the file's scope is never left")
    }

    fn lookup(&self, name: &str) -> Option<Entity> {
        self.scopes.iter().rev().find_map(|scope| scope.names.get(name)).map(|&(entity, _)| entity)
    }

    fn bind(&mut self, name: Name<'a>, entity: Entity) -> Checked<()> {
        self.note_binding(name, entity);
        let Some((earlier, at)) = self.scope().names.insert(name.text, (entity, name.at)) else { return Ok(()) };
        match (earlier, entity) {
            (Entity::External(earlier), Entity::External(later)) if earlier == later => Ok(()),
            (Entity::Typedef(earlier), Entity::Typedef(later)) if self.types.are_compatible(earlier, later) => Ok(()),
            (Entity::Broken, _) => Ok(()),
            _ => Err(name.at.error(format!("`{}` is declared twice", name.text)).label(at, "first here")),
        }
    }

    fn mismatch<T>(&self, value: &Value, wanted: &str) -> Checked<T> {
        value.at.fail(format!("expected {wanted}, found `{}`", self.types.show(value.ty)))
    }

    fn size_of(&self, ty: Type, at: At) -> Checked<u64> {
        self.types.size(ty).ok_or_else(|| at.error(format!("the size of `{}` is not known here", self.types.show(ty))))
    }
}
