//! The macros that describe the language and the data model, in GCC's names.

use std::fmt::{Display, Write};

use isakit_ir::DataModel;
use isakit_ops::Width;

use crate::types::{Int, Rank, Types};

/// The date is fixed so that the same input always gives the same bytes.
const FIXED: &str = include_str!("predefined.h");

struct Writer {
    types: Types<'static>,
    text: String,
}

pub(super) fn text(model: DataModel) -> String {
    let mut out = Writer { types: Types::new(model), text: FIXED.to_owned() };
    out.define("CHAR_BIT", model.unit);
    out.define("BYTE_ORDER", if model.big_endian { "__ORDER_BIG_ENDIAN__" } else { "__ORDER_LITTLE_ENDIAN__" });
    out.define("BIGGEST_ALIGNMENT", out.types.word_align());
    out.define("WORD_WIDTH", model.word);
    if !model.signed_char {
        out.define("CHAR_UNSIGNED", 1);
    }
    let [short, int, long, long_long] =
        [Rank::Short, Rank::Int, Rank::Long, Rank::LongLong].map(|rank| out.types.int(rank, true));
    if (int.width, long.width, model.pointer) == (32, 64, 64) {
        out.define("LP64", 1);
    }
    let (size, wide) = (out.types.size_int(), out.types.wide_char());
    for (name, width) in [
        ("SHORT", short.width),
        ("INT", int.width),
        ("LONG", long.width),
        ("LONG_LONG", long_long.width),
        ("POINTER", model.pointer),
        ("SIZE_T", size.width),
        ("PTRDIFF_T", size.width),
        ("WCHAR_T", wide.width),
        ("WINT_T", wide.width),
        ("FLOAT", 32),
        ("DOUBLE", 64),
        ("LONG_DOUBLE", 64),
    ] {
        out.define(format_args!("SIZEOF_{name}"), model.size_of(width));
    }
    let char = out.types.int(Rank::Char, true);
    for (name, int) in [("SCHAR", char), ("SHRT", short), ("INT", int), ("LONG", long), ("LONG_LONG", long_long)] {
        out.limits(name, int);
        out.limits(&format!("U{}", name.replace("SCHAR", "CHAR")), int.with_sign(false));
    }
    out.integer("SIZE", size);
    out.integer("PTRDIFF", size.with_sign(true));
    out.integer("WCHAR", wide);
    out.define(format_args!("WCHAR_MIN"), if wide.signed { "(-__WCHAR_MAX__ - 1)" } else { "0U" });
    out.integer("WINT", wide.with_sign(false));
    out.integer("SIG_ATOMIC", int);
    out.define("CHAR16_TYPE", "__UINT_LEAST16_TYPE__");
    out.define("CHAR32_TYPE", "__UINT_LEAST32_TYPE__");
    out.pair("PTR", size, false);
    out.pair("MAX", out.types.least(64), true);
    for width in [8, 16, 32, 64] {
        out.sized(width, int);
    }
    out.text
}

impl Writer {
    fn define(&mut self, name: impl Display, value: impl Display) {
        writeln!(self.text, "#define __{name}__ {value}").expect("a string takes any text");
    }

    fn sized(&mut self, width: Width, int: Int) {
        let least = self.types.least(width);
        self.pair(&width.to_string(), Int { width, ..least }, true);
        self.pair(&format!("_LEAST{width}"), least, false);
        let fast = if width > 8 && width <= int.width { int } else { least };
        self.pair(&format!("_FAST{width}"), fast, false);
        self.define(format_args!("LEAST{width}_LENGTH"), length(least));
        self.define(format_args!("FAST{width}_LENGTH"), length(fast));
    }

    /// A signed type and its unsigned twin.
    fn pair(&mut self, stem: &str, int: Int, has_constants: bool) {
        for (name, int) in [(format!("INT{stem}"), int.with_sign(true)), (format!("UINT{stem}"), int.with_sign(false))]
        {
            self.integer(&name, int);
            if has_constants {
                let suffix = self.suffix(int);
                let paste = if suffix.is_empty() { "" } else { " ## " };
                self.text += &format!("#define __{name}_C(c) c{paste}{suffix}\n");
            }
        }
    }

    fn integer(&mut self, name: &str, int: Int) {
        if int.width == self.types.int(int.rank, true).width {
            self.define(format_args!("{name}_TYPE"), int);
        } else {
            self.define(format_args!("{name}_TYPE"), format_args!("{int} __attribute__((__width__({})))", int.width));
        }
        self.limits(name, int);
    }

    fn limits(&mut self, name: &str, int: Int) {
        self.define(format_args!("{name}_MAX"), format_args!("{:#x}{}", int.range().end(), self.suffix(int)));
        self.define(format_args!("{name}_WIDTH"), int.width);
    }

    /// What gives a constant the type that `int` is promoted to.
    fn suffix(&self, int: Int) -> &'static str {
        let promoted = self.types.promoted(int);
        let unsigned = match promoted.rank {
            Rank::Long => "UL",
            Rank::LongLong => "ULL",
            _ => "U",
        };
        &unsigned[usize::from(promoted.signed)..]
    }
}

/// What names the type to `printf` and `scanf`, as a string literal.
fn length(int: Int) -> &'static str {
    match int.rank {
        Rank::Bool | Rank::PlainChar | Rank::Char => r#""hh""#,
        Rank::Short => r#""h""#,
        Rank::Int => r#""""#,
        Rank::Long => r#""l""#,
        Rank::LongLong => r#""ll""#,
    }
}
