//! The parsed strings of a description: semantics, syntax templates and encodings.

use isakit_ops::Op;
use isakit_source::Span;

#[derive(Debug)]
pub enum Statement {
    Let(String, Expr),
    /// With an operator, as in `x += y`.
    Assign(Expr, Option<Operator>, Expr),
    If(Expr, Vec<Statement>, Vec<Statement>),
    While(Expr, Vec<Statement>),
    Expr(Expr),
}

#[derive(Debug)]
pub struct Expr {
    pub span: Span,
    pub kind: ExprKind,
}

#[derive(Debug)]
pub enum ExprKind {
    Number(i128),
    String(String),
    Name(Name),
    /// In an expansion, the pseudo-instruction's operand of this index.
    Operand(usize),
    Negate(Box<Expr>),
    Complement(Box<Expr>),
    Not(Box<Expr>),
    Binary(Operator, Box<[Expr; 2]>),
    Conditional(Box<[Expr; 3]>),
    Call(Name, Vec<Expr>),
    /// `x[i]`, or `memory[address, bits]`.
    Index(Box<[Expr; 2]>, Option<Box<Expr>>),
    /// `x[high:low]`.
    Slice(Box<[Expr; 3]>),
}

/// `name` or `name.column`.
#[derive(Debug)]
pub struct Name {
    pub span: Span,
    pub name: String,
    pub column: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    /// The unsigned operator, or the one that ignores signs.
    Plain(Op),
    /// The comparison with its sides exchanged.
    Swapped(Op),
    And,
    Or,
}

#[derive(Debug)]
pub enum TemplatePiece {
    Text(String),
    Hole(Name),
}

#[derive(Debug)]
pub enum EncodingPiece {
    /// Most significant first.
    Bits(Vec<bool>),
    /// With the high and, unless it is the same, the low bound of a slice.
    Field(Name, Option<Box<(Expr, Option<Expr>)>>),
    WordEnd,
}

/// The operator that does for signed values what this one does for unsigned ones.
pub fn signed_twin(op: Op) -> Op {
    match op {
        Op::UDiv => Op::SDiv,
        Op::URem => Op::SRem,
        Op::LShr => Op::AShr,
        Op::ULt => Op::SLt,
        Op::ULe => Op::SLe,
        _ => op,
    }
}
