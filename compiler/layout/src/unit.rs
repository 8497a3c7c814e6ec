//! What a front end says of its files: their structs, the variables that hold arrays of them, and the code, in no language.

pub use isakit_hir::Operator;
use isakit_source::Span;

use crate::{Dialect, Obstacle};

/// An index into [`Unit::records`].
pub type RecordId = usize;
/// An index into [`Unit::variables`].
pub type VariableId = usize;

pub struct Unit {
    pub records: Vec<Record>,
    pub variables: Vec<Variable>,
    /// It holds every mention of every variable.
    pub code: Vec<Node>,
    pub dialect: Box<dyn Dialect>,
}

pub struct Record {
    /// As a type is written.
    pub name: String,
    /// What the names of its parts begin with.
    pub stem: String,
    pub span: Span,
    pub size: u64,
    pub fields: Vec<Field>,
    pub anchor: Anchor,
    pub obstacle: Option<Obstacle>,
}

/// An empty range where a struct's parts can be defined. Only code in that file is changed.
#[derive(Clone, Copy)]
pub struct Anchor {
    pub span: Span,
    /// If not, it comes before the next declaration.
    pub follows_definition: bool,
}

pub struct Field {
    pub name: String,
    pub size: u64,
    /// What stands before its name and after it.
    pub declaration: [String; 2],
    /// Its type, if that is written the same way in every scope.
    pub plain_type: Option<String>,
    pub zero: String,
    pub is_array: bool,
    pub is_bits: bool,
}

/// An array of structs, or a pointer to one struct.
pub struct Variable {
    pub name: String,
    pub span: Span,
    pub record: RecordId,
    /// How many indexes lead to a struct.
    pub rank: usize,
    pub is_array: bool,
    pub obstacles: Vec<Obstacle>,
}

pub struct Node {
    pub kind: Kind,
    pub shape: Shape,
    pub span: Span,
    /// Whether the text of its span is this node and no more, so that it can be moved or repeated.
    pub is_whole: bool,
    pub is_volatile: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Number,
    Array,
    Record(RecordId),
    Other,
}

pub enum Kind {
    Variable(Mention),
    Null,
    Index(Box<Node>, Box<Node>),
    /// What a pointer points to.
    Target(Box<Node>),
    Address(Box<Node>),
    Member(Box<Member>),
    Binary(Operator, Box<Node>, Box<Node>),
    /// Whether a value is not zero.
    Test(Box<Node>),
    Cast(Box<Node>),
    /// The size of a `Type`, or the size or the type of what is not evaluated.
    Size(Box<Node>),
    /// A struct's name, where its size is meant or a pointer to it.
    Type(RecordId),
    Assign(Box<Node>, Box<Node>),
    /// A compound assignment, or with no operand an increment or a decrement.
    Update(Box<Node>, Option<Box<Node>>),
    Call(Call),
    Service(Service),
    /// Its value is not used. If it stands alone, several statements may take its place.
    Discard {
        inner: Box<Node>,
        stands_alone: bool,
    },
    Declaration(Box<Declaration>),
    /// An array's first value, all zeros.
    Zeros,
    /// An array's first value: for each element, the values of some fields.
    Table(Vec<Vec<(usize, Node)>>),
    /// A function that is written in place, and is not run there.
    Function(Box<Node>),
    /// Nothing is known of what becomes of the places within it.
    Opaque(Vec<Node>),
    /// It uses only the values of its children.
    Other {
        children: Vec<Node>,
        has_effects: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Mention {
    pub variable: VariableId,
    pub span: Span,
    /// False if a macro makes it or quotes it.
    pub is_written: bool,
}

pub struct Member {
    pub base: Node,
    pub name: String,
    /// The operator and the name, unless a macro makes them.
    pub selector: Option<Span>,
    pub through_pointer: bool,
}

pub struct Call {
    pub callee: Callee,
    pub arguments: Vec<Node>,
    /// If the first argument stands before the function's name.
    pub receiver: Option<Receiver>,
}

pub enum Callee {
    /// One of the program's, with the variable of each parameter that is one.
    Own(Vec<Option<VariableId>>),
    /// It stays within the string or the scalar that each argument points to, and keeps no pointer.
    Confined,
    /// It treats memory as bytes.
    Bytes,
    Unknown,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Receiver {
    /// From the start of the call to its opening parenthesis.
    pub opening: Span,
    /// How the function is named without a receiver.
    pub function: String,
    /// Whether its address is taken with no `&`.
    pub implies_address: bool,
}

/// Allocating, clearing or freeing whole elements, which can be done for one part at a time.
#[derive(Default)]
pub struct Service {
    pub pointers: Vec<Node>,
    /// Each is a `Type` or a `Size`.
    pub sizes: Vec<Node>,
    pub counts: Vec<Node>,
    pub allocates: bool,
    pub can_fail: bool,
}

/// Its node's span leaves out the final semicolon.
pub struct Declaration {
    /// What all the declarators share.
    pub head: Option<Span>,
    /// Where the struct is named, unless it is inferred.
    pub ty: Option<Span>,
    pub declarators: Vec<Declarator>,
    pub form: Form,
    pub definition: Option<Definition>,
}

#[derive(Clone, Copy)]
pub enum Form {
    Statement,
    Parameter,
    /// A parameter whose type is implied. It would follow the name and this text.
    Receiver(&'static str),
    /// The first clause of this loop.
    Clause(Span),
}

/// A struct that is defined where a declaration names its type.
#[derive(Clone)]
pub struct Definition {
    pub record: RecordId,
    /// Where a tag must be added, if it has none.
    pub missing_tag: Option<u32>,
}

pub struct Declarator {
    /// With its first value.
    pub span: Span,
    pub name: Option<Span>,
    pub variable: Option<VariableId>,
    pub lengths: Vec<Node>,
    pub value: Option<Node>,
}

impl Field {
    /// Whether an array of its type can stand for it, with no struct around it.
    pub fn can_be_column(&self) -> bool {
        !self.is_array && !self.is_bits
    }
}

impl Node {
    pub fn new(kind: Kind, span: Span) -> Node {
        Node { kind, shape: Shape::Other, span, is_whole: true, is_volatile: false }
    }

    /// Code that is run for its effects.
    pub fn statements(children: Vec<Node>, span: Span) -> Node {
        Node::new(Kind::Other { children, has_effects: true }, span)
    }

    pub fn children(&self) -> Vec<&Node> {
        match &self.kind {
            Kind::Variable(_) | Kind::Null | Kind::Type(_) | Kind::Zeros => Vec::new(),
            Kind::Target(inner)
            | Kind::Address(inner)
            | Kind::Test(inner)
            | Kind::Function(inner)
            | Kind::Cast(inner)
            | Kind::Size(inner)
            | Kind::Update(inner, None)
            | Kind::Discard { inner, .. } => vec![inner],
            Kind::Index(left, right)
            | Kind::Binary(_, left, right)
            | Kind::Assign(left, right)
            | Kind::Update(left, Some(right)) => vec![left, right],
            Kind::Member(member) => vec![&member.base],
            Kind::Call(Call { arguments: children, .. }) | Kind::Opaque(children) | Kind::Other { children, .. } => {
                children.iter().collect()
            }
            Kind::Service(it) => it.pointers.iter().chain(&it.sizes).chain(&it.counts).collect(),
            Kind::Declaration(it) => it.declarators.iter().flat_map(|it| it.lengths.iter().chain(&it.value)).collect(),
            Kind::Table(rows) => rows.iter().flatten().map(|(_, value)| value).collect(),
        }
    }

    /// Whether evaluating it twice may differ from evaluating it once.
    pub fn has_effects(&self) -> bool {
        match self.kind {
            Kind::Assign(..) | Kind::Update(..) | Kind::Call(_) | Kind::Service(_) | Kind::Declaration(_) => true,
            Kind::Opaque(_) | Kind::Other { has_effects: true, .. } => true,
            Kind::Function(_) => false,
            _ => self.is_volatile || self.children().into_iter().any(Node::has_effects),
        }
    }

    pub fn mentions(&self) -> Vec<Mention> {
        match self.kind {
            Kind::Variable(mention) => vec![mention],
            _ => self.children().into_iter().flat_map(Node::mentions).collect(),
        }
    }
}
