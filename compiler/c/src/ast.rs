//! The syntax tree.

use isakit_hir::{Connective, Operator};
use isakit_source::Span;

use crate::origin::At;
use crate::types::{Precision, Qualifiers, Rank};

#[derive(Clone, Copy)]
pub struct Name<'a> {
    pub text: &'a str,
    pub at: At,
}

pub enum Declaration<'a> {
    Names(Specifiers<'a>, Vec<(Declarator<'a>, Option<Initialiser<'a>>)>),
    Function(Box<Function<'a>>),
    StaticAssert(Expr<'a>, String),
    Assembly(Box<Assembly<'a>>),
}

pub struct Function<'a> {
    pub specifiers: Specifiers<'a>,
    pub declarator: Declarator<'a>,
    /// The declarations of an old-style definition's parameters.
    pub parameters: Vec<Declaration<'a>>,
    pub body: Block<'a>,
}

pub struct Specifiers<'a> {
    pub storage: Option<Storage>,
    pub is_inline: bool,
    pub qualifiers: Qualifiers,
    pub base: Base<'a>,
    pub attributes: Vec<Attribute<'a>>,
    pub at: At,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Typedef,
    Extern,
    Static,
    Auto,
    Register,
}

pub enum Base<'a> {
    Void,
    Int {
        rank: Rank,
        signed: bool,
    },
    Float(Precision),
    VaList,
    Typedef(Name<'a>),
    Record(Box<Record<'a>>),
    Enum(Box<Enum<'a>>),
    TypeOf(Box<Subject<'a>>),
    /// `__auto_type`.
    Inferred,
}

pub struct Record<'a> {
    pub is_union: bool,
    pub tag: Option<Name<'a>>,
    pub members: Option<Vec<Member<'a>>>,
    pub attributes: Vec<Attribute<'a>>,
    /// What `#pragma pack` allows.
    pub max_align: Option<u64>,
    /// Whether a `;` follows, so that a tag alone declares a new type.
    pub stands_alone: bool,
    pub at: At,
}

pub enum Member<'a> {
    /// Each may have a width in bits.
    Names(Specifiers<'a>, Vec<(Declarator<'a>, Option<Expr<'a>>)>),
    StaticAssert(Expr<'a>, String),
}

pub struct Enum<'a> {
    pub tag: Option<Name<'a>>,
    pub enumerators: Option<Vec<(Name<'a>, Option<Expr<'a>>)>>,
    pub attributes: Vec<Attribute<'a>>,
}

pub enum Attribute<'a> {
    Packed,
    Aligned(Option<Expr<'a>>),
    Mode(Name<'a>),
    /// Narrows an integer type to so many bits.
    Width(Expr<'a>),
    Weak,
    Section(String),
    Used,
    Naked,
    Interrupt,
    Alias(String),
    /// The symbol's name, from `asm("name")`.
    Label(String),
    NoInline,
    AlwaysInline,
    GnuInline,
}

pub struct Declarator<'a> {
    pub name: Option<Name<'a>>,
    /// In the order that they apply to the specifiers' type.
    pub derivations: Vec<Derivation<'a>>,
    pub attributes: Vec<Attribute<'a>>,
    /// Its name, if it has one.
    pub at: At,
    pub whole: Span,
}

pub enum Derivation<'a> {
    Pointer(Qualifiers),
    Array(Option<Expr<'a>>, Qualifiers),
    Prototype { parameters: Vec<TypeName<'a>>, is_variadic: bool },
    OldStyle(Vec<Name<'a>>),
}

/// Also a parameter, whose declarator may have a name.
pub struct TypeName<'a> {
    pub specifiers: Specifiers<'a>,
    pub declarator: Declarator<'a>,
}

/// What `sizeof` and its kin ask about.
pub enum Subject<'a> {
    Type(TypeName<'a>),
    Expr(Expr<'a>),
}

pub enum Initialiser<'a> {
    Expr(Expr<'a>),
    List(Vec<Item<'a>>, At),
}

pub struct Item<'a> {
    pub designators: Vec<Designator<'a>>,
    pub value: Initialiser<'a>,
}

pub enum Designator<'a> {
    Member(Name<'a>),
    Index(Box<Range<'a>>),
}

/// One value, or `low ... high`.
pub struct Range<'a> {
    pub low: Expr<'a>,
    pub high: Option<Expr<'a>>,
}

pub struct Block<'a> {
    /// Declared with `__label__`.
    pub labels: Vec<Name<'a>>,
    pub statements: Vec<Statement<'a>>,
    pub at: At,
}

pub struct Statement<'a> {
    pub kind: StatementKind<'a>,
    pub at: At,
}

pub enum StatementKind<'a> {
    Empty,
    Declaration(Box<Declaration<'a>>),
    Expr(Expr<'a>),
    Block(Block<'a>),
    Labelled(Vec<(Label<'a>, At)>, Box<Statement<'a>>),
    If {
        arms: Vec<(Expr<'a>, Statement<'a>)>,
        otherwise: Option<Box<Statement<'a>>>,
    },
    Switch(Expr<'a>, Box<Statement<'a>>),
    /// Also `while`.
    For(Box<For<'a>>),
    Do(Box<Statement<'a>>, Expr<'a>),
    Goto(Name<'a>),
    ComputedGoto(Expr<'a>),
    Break,
    Continue,
    Return(Option<Expr<'a>>),
    Assembly(Box<Assembly<'a>>),
}

pub struct Assembly<'a> {
    pub template: String,
    /// With no colon, the template has no operands and its `%` is plain text.
    pub is_extended: bool,
    pub outputs: Vec<AssemblyOperand<'a>>,
    pub inputs: Vec<AssemblyOperand<'a>>,
    pub clobbers: Vec<String>,
    pub labels: Vec<Name<'a>>,
    pub at: At,
}

pub struct AssemblyOperand<'a> {
    pub name: Option<Name<'a>>,
    pub constraint: String,
    pub value: Expr<'a>,
}

pub struct For<'a> {
    pub start: Option<Statement<'a>>,
    pub condition: Option<Expr<'a>>,
    pub step: Option<Expr<'a>>,
    pub body: Statement<'a>,
}

pub enum Label<'a> {
    Named(Name<'a>),
    Case(Range<'a>),
    Default,
}

pub struct Expr<'a> {
    pub kind: ExprKind<'a>,
    pub at: At,
}

pub enum ExprKind<'a> {
    Name(&'a str),
    Number(&'a str),
    Character(&'a str),
    /// Literals that stand side by side.
    String(Vec<&'a str>),
    Unary(Unary, Box<Expr<'a>>),
    Step {
        operator: Operator,
        is_postfix: bool,
        target: Box<Expr<'a>>,
    },
    Binary(Operator, Box<Expr<'a>>, Box<Expr<'a>>),
    Logical(Connective, Box<Expr<'a>>, Box<Expr<'a>>),
    Assign(Option<Operator>, Box<Expr<'a>>, Box<Expr<'a>>),
    /// GNU C lets the middle be left out.
    Conditional(Box<Expr<'a>>, Option<Box<Expr<'a>>>, Box<Expr<'a>>),
    Comma(Vec<Expr<'a>>),
    Cast(Box<TypeName<'a>>, Box<Expr<'a>>),
    CompoundLiteral(Box<TypeName<'a>>, Box<Initialiser<'a>>),
    SizeOf(Box<Subject<'a>>),
    AlignOf(Box<Subject<'a>>),
    Call(Box<Expr<'a>>, Vec<Expr<'a>>),
    Index(Box<Expr<'a>>, Box<Expr<'a>>),
    /// `a->b` is `(*a).b`.
    Member(Box<Expr<'a>>, Name<'a>),
    /// The default has no type.
    Generic(Box<Expr<'a>>, Vec<(Option<TypeName<'a>>, Expr<'a>)>),
    Statements(Box<Block<'a>>),
    LabelAddress(Name<'a>),
    VaArg(Box<Expr<'a>>, Box<TypeName<'a>>),
    OffsetOf(Box<TypeName<'a>>, Vec<Designator<'a>>),
    Compatible(Box<[TypeName<'a>; 2]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Plus,
    Negate,
    Complement,
    Not,
    Address,
    Dereference,
}

impl Initialiser<'_> {
    pub fn at(&self) -> At {
        let (Initialiser::List(_, at) | Initialiser::Expr(Expr { at, .. })) = self;
        *at
    }
}
