//! Machine descriptions: from TOML to a checked [`Machine`], with its encodings and semantics.

mod coding;
mod decode;
mod dwarf;
mod encode;
mod extension;
mod form;
mod formula;
pub mod image;
mod load;
mod machine;
mod notation;
mod platform;
mod relocation;
pub mod semantics;
mod syntax;
pub mod timing;

pub use coding::Coding;
pub use encode::{EncodeError, Misfit};
pub use form::*;
pub use formula::{Formula, NumberFunction};
pub use load::{
    Description, Example, Fact, Family, Forms, Handler, Interrupt, Mode, Outline, Passage, Price, Rank, load,
    load_file, parse_toml,
};
pub use machine::*;
pub use notation::{Notation, NumberStyle};
pub use platform::{Dialect, Platform, SystemCalls};
pub use relocation::{AddressField, Holds, RelocationType, Runs};
pub use syntax::{OperandReader, Syntax, format_number, is_word_character, leading_word};

/// The syntax of a description's expressions, for those who give it a meaning of their own.
pub mod expression {
    pub use isakit_ops::Op;

    pub use crate::load::ast::{Expr, ExprKind, Name, Operator};
    pub use crate::load::real_expression as parse;
}

/// The name and text of each description that needs no file.
pub const BUILT_IN: &[(&str, &str)] = &[
    ("risc32", include_str!("../machines/risc32.toml")),
    ("rv32im", include_str!("../machines/rv32im.toml")),
    ("picorv32", include_str!("../machines/picorv32.toml")),
    ("vexriscv", include_str!("../machines/vexriscv.toml")),
    ("cisc16", include_str!("../machines/cisc16.toml")),
    ("acc8", include_str!("../machines/acc8.toml")),
    ("lc3", include_str!("../machines/lc3.toml")),
    ("x86-64", include_str!("../machines/x86-64.toml")),
    ("aarch64", include_str!("../machines/aarch64.toml")),
];
