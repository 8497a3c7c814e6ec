//! The expressions of `print`, `set`, `watch` and conditions. They are C's, over exact integers.

mod evaluate;
mod parse;

pub use parse::parse;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expression {
    Number(i128),
    Name(String),
    /// After a `$`.
    Register(String),
    Unary(char, Box<Expression>),
    Binary(&'static str, Box<[Expression; 2]>),
    Index(Box<[Expression; 2]>),
    Field(Box<Expression>, String),
}
