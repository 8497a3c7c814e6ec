//! Lowers a file for `isakit-layout`, and spells what that writes.

mod call;
mod code;
mod declaration;
mod dialect;
mod record;
mod text;

use isakit_layout::Names;
use isakit_layout::unit::{Kind, Node, Record, RecordId, Unit, Variable, VariableId};
use isakit_source::Span;
use rustc_hash::FxHashMap;

use crate::ast::Declaration;
use crate::check::{Identity, Notes};
use crate::types::{self, Type, Types};
pub use text::Text;

/// What the rest of a program does with a name.
pub struct Neighbours<'a> {
    pub know: &'a dyn Fn(&str) -> bool,
    /// Whether the library would use the program's own, if that is not `static`.
    pub library_has: fn(&str) -> bool,
    /// Whether they have their own function, in place of the library's.
    pub define: &'a dyn Fn(&str) -> bool,
}

struct Lowering<'a, 'n> {
    notes: Notes<'a>,
    types: Types<'a>,
    text: Text<'a>,
    neighbours: &'n Neighbours<'n>,
    records: Vec<Record>,
    variables: Vec<Variable>,
    tracked: FxHashMap<Identity<'a>, VariableId>,
    /// The parameters of each function that the file defines.
    functions: FxHashMap<&'a str, (Identity<'a>, Vec<Option<VariableId>>)>,
}

pub fn lower<'a>(
    file: &[Declaration<'a>],
    (notes, types): (Notes<'a>, Types<'a>),
    text: Text<'a>,
    neighbours: &Neighbours,
    names: &mut Names,
) -> Unit {
    let (records, variables, tracked, functions) = Default::default();
    let mut lowering = Lowering { notes, types, text, neighbours, records, variables, tracked, functions };
    lowering.find_records(file, names);
    lowering.find_functions(file);
    let mut code = Vec::from_iter(file.iter().map(|declaration| lowering.declaration(declaration, None)));
    // What the walk has not met stands in a type or an attribute.
    for (identity, name) in std::mem::take(&mut lowering.notes.mentions).into_values() {
        let mention = lowering.mention(identity, name).map(|it| lowering.node(Kind::Variable(it), name.at.span));
        code.push(lowering.node(Kind::Opaque(Vec::from_iter(mention)), name.at.span));
    }
    Unit { records: lowering.records, variables: lowering.variables, code, dialect: Box::new(dialect::C) }
}

impl Lowering<'_, '_> {
    fn node(&self, kind: Kind, span: Span) -> Node {
        Node { is_whole: self.text.is_whole(span), ..Node::new(kind, span) }
    }
}

fn record_of(ty: Type) -> Option<RecordId> {
    if let types::Kind::Record(id) = ty.kind { Some(id.as_u32() as usize) } else { None }
}
