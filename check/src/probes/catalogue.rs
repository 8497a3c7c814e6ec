//! The pieces of C that are tried, and what each means.
//!
//! A probe is a function `probe` of two operands of the type `T`, whose signed twin is `S`. It gives an `R`.

use isakit_compiler::{Compiler, Options, analyse};
use isakit_ops::{Op, Width, eval, mask};
use isakit_source::Sources;
use isakit_spec::Machine;

use super::operands::{SCATTERED, is_defined};

/// Each with its name in the predefined macros.
const INTEGERS: [(&str, &str); 5] =
    [("char", "SCHAR"), ("short", "SHRT"), ("int", "INT"), ("long", "LONG"), ("long long", "LONG_LONG")];

#[rustfmt::skip]
const OPERATORS: [(&str, Op); 13] = [
    ("+", Op::Add), ("-", Op::Sub), ("&", Op::And), ("|", Op::Or), ("^", Op::Xor), ("<<", Op::Shl), (">>", Op::LShr),
    (">>", Op::AShr), ("*", Op::Mul), ("/", Op::UDiv), ("/", Op::SDiv), ("%", Op::URem), ("%", Op::SRem),
];
const COMPARISONS: [(&str, Op); 6] =
    [("==", Op::Eq), ("!=", Op::Ne), ("<", Op::ULt), ("<", Op::SLt), ("<=", Op::ULe), ("<=", Op::SLe)];

pub struct Probe {
    pub name: String,
    pub group: Group,
    pub need: Need,
    pub operand: Type,
    pub result: Type,
    pub text: String,
    /// The statement that calls it.
    pub call: &'static str,
    pub is_jump: bool,
    pub meaning: Meaning,
}

/// The table that shows a probe. One that only tests is in none.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Group {
    Integers,
    Floats,
    Others,
    Tests,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// C is impossible without it.
    Essential,
    /// Many programs need it.
    Common,
    Optional,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Type {
    pub name: &'static str,
    pub width: Width,
    pub is_float: bool,
}

pub enum Meaning {
    /// The result, wherever C defines it.
    Gives(Box<dyn Fn(u128, u128) -> Option<u128> + Send + Sync>),
    /// It writes `x` as a character.
    Writes,
    /// It gives the next character of input.
    Reads,
    /// It gives more each time.
    Counts,
    Exits,
}

pub struct Types {
    /// One for each width, the word's first.
    integers: Vec<Type>,
    /// The narrowest that holds a word.
    pub word: Type,
    int: Width,
}

impl Types {
    /// The front end is asked, so that its rules stand only there.
    pub fn of(compiler: &Compiler) -> Types {
        let (mut sources, model) = (Sources::default(), compiler.model());
        let text = String::from_iter(INTEGERS.map(|(_, stem)| format!("char {stem}[__{stem}_WIDTH__];")));
        let file = sources.add("types.c", &text);
        let program = analyse(&sources, &[file], model, &Options { is_object: true, ..Options::default() });
        let widths =
            program.iter().flat_map(|program| program.ir().globals.values().map(|global| global.size as Width));
        let typed = |((name, _), width)| Type { name, width, is_float: false };
        let mut integers = Vec::from_iter(INTEGERS.into_iter().zip(widths).map(typed));
        integers.dedup_by_key(|it| it.width);
        let int = Type { name: "int", width: model.data.int, is_float: false };
        let word = integers.iter().copied().find(|it| it.width >= model.data.word).unwrap_or(int);
        integers.sort_by_key(|it| *it != word);
        Types { integers, word, int: int.width }
    }
}

impl Probe {
    fn new(
        name: &str,
        operand: Type,
        body: &str,
        meaning: impl Fn(u128, u128) -> Option<u128> + Send + Sync + 'static,
    ) -> Probe {
        let group = if operand.is_float { Group::Floats } else { Group::Integers };
        let need = if operand.is_float { Need::Common } else { Need::Essential };
        let (name, meaning) = (name.to_owned(), Meaning::Gives(Box::new(meaning)));
        let text = format!("static R probe(T x, T y) {{ {body} }}");
        let call = "result = probe(first, second)";
        Probe { name, group, need, operand, result: operand, text, call, is_jump: false, meaning }
    }

    fn after(self, declarations: &str) -> Probe {
        Probe { text: format!("{declarations}\n{}", self.text), ..self }
    }

    fn hidden(self) -> Probe {
        Probe { group: Group::Tests, ..self }
    }

    pub fn title(&self) -> String {
        match self.group {
            Group::Others => self.name.clone(),
            _ => format!("`{}` at {} bits", self.name, self.operand.width),
        }
    }
}

/// The function that only returns.
pub fn nothing(types: &Types) -> Probe {
    Probe::new("an empty function", types.word, "return x;", |x, _| Some(x)).hidden()
}

/// Simplest first, so that the first to fail names the smallest thing that is missing.
pub fn probes(machine: &Machine, types: &Types) -> Vec<Probe> {
    let mut probes = Vec::new();
    for &ty in &types.integers {
        probes.extend(integer_probes(ty));
        probes.extend(types.integers.iter().flat_map(|&to| conversions(ty, to)));
        if ty == types.word {
            probes.extend(other_probes(ty).into_iter().map(|probe| Probe { group: Group::Others, ..probe }));
        }
        if ty == types.word || ty.width == types.int {
            probes.extend(constant_probes(ty).into_iter().map(Probe::hidden));
        }
    }
    let floats = [("float", 32), ("double", 64)].map(|(name, width)| Type { name, width, is_float: true });
    let integer = types.integers.iter().find(|it| it.width == 32).filter(|_| machine.data().unit <= 32);
    probes.extend(
        integer.into_iter().flat_map(|&integer| floats.into_iter().flat_map(move |ty| float_probes(ty, integer))),
    );
    probes
}

/// `x op y`, or with a constant for `y`, as a name and as C. No promotion to `int` can make that overflow.
fn spelled((symbol, op): (&str, Op), constant: Option<u128>) -> (String, String) {
    let right =
        constant.map_or("y".to_owned(), |value| if value < 256 { value.to_string() } else { format!("{value:#x}") });
    match op.is_signed() {
        true => (format!("x {symbol} {right}, signed"), format!("(S)x {symbol} (S){right}")),
        false => (format!("x {symbol} {right}"), format!("(x + 0u) {symbol} (T){right}")),
    }
}

fn operation(ty: Type, operator: (&str, Op), constant: Option<u128>) -> Probe {
    let ((name, expression), (_, op), width) = (spelled(operator, constant), operator, ty.width);
    Probe::new(&name, ty, &format!("return {expression};"), move |x, y| {
        let y = constant.unwrap_or(y);
        is_defined(op, width, x, y).then(|| eval(op, width, width, [x, y, 0]))
    })
}

/// The probe's result stays zero unless the jump is right.
fn branch(ty: Type, operator: (&str, Op), constant: Option<u128>) -> Probe {
    let (name, expression) = spelled(operator, constant);
    let meaning = move |x, y| Some(eval(operator.1, ty.width, 1, [x, constant.unwrap_or(y), 0]));
    let name = format!("if {name}");
    let probe = Probe::new(&name, ty, "", meaning);
    Probe {
        text: format!("static void probe(T x, T y) {{ if ({expression}) result = 1; }}"),
        call: "probe(first, second)",
        is_jump: true,
        ..probe
    }
}

fn number(name: &str, ty: Type, value: u128) -> Probe {
    let value = value & mask(ty.width);
    Probe::new(name, ty, &format!("return {value}u;"), move |_, _| Some(value))
}

fn integer_probes(ty: Type) -> Vec<Probe> {
    let access = |name, signature: &str, body: &str, call| {
        let text = format!("T *volatile place = (T *)&cell;\nstatic {signature} {{ {body} }}");
        Probe { text, call, ..Probe::new(name, ty, "", |x, _| Some(x)) }
    };
    let mut probes = vec![
        Probe::new("copy", ty, "return y;", |_, y| Some(y)),
        number("small constant", ty, 5),
        number("any constant", ty, SCATTERED),
        access("load", "T probe(T *p)", "return *p;", "cell = first; result = probe(place)"),
        access("store", "void probe(T *p, T x)", "*p = x;", "probe(place, first); result = cell"),
    ];
    let (simple, rest) = OPERATORS.split_at(5);
    probes.extend(simple.iter().map(|&operator| operation(ty, operator, None)));
    probes.push(Probe::new("-x", ty, "return -(x + 0u);", move |x, _| Some(x.wrapping_neg() & mask(ty.width))));
    probes.push(Probe::new("~x", ty, "return ~x;", move |x, _| Some(!x & mask(ty.width))));
    for (index, operator) in COMPARISONS.into_iter().enumerate() {
        let probe = branch(ty, operator, None);
        probes.push(if [0, 2, 3].contains(&index) { probe } else { probe.hidden() });
    }
    probes.extend(
        COMPARISONS.map(|it| if it.1 == Op::ULt { operation(ty, it, None) } else { operation(ty, it, None).hidden() }),
    );
    probes.push(Probe::new("x < y ? x : y", ty, "return x < y ? x : y;", |x, y| Some(x.min(y))));
    probes.extend(rest[..3].iter().map(|&shift| operation(ty, shift, Some(1))));
    probes.extend(rest.iter().map(|&operator| operation(ty, operator, None)));
    let both = |x: u128, y| Some(x.checked_div(y)? ^ (x % y));
    probes.push(Probe::new("x / y ^ x % y", ty, "return x / y ^ x % y;", both).hidden());
    probes
}

fn conversions(from: Type, to: Type) -> Vec<Probe> {
    let conversion = |op: Op| {
        let (name, cast) = (format!("({}) x", to.name), if op == Op::SExt { "(S)" } else { "" });
        let meaning = move |x, _| Some(eval(op, from.width, to.width, [x, 0, 0]));
        Probe { result: to, ..Probe::new(&name, from, &format!("return {cast}x;"), meaning).hidden() }
    };
    match to.width.cmp(&from.width) {
        std::cmp::Ordering::Less => vec![conversion(Op::Trunc)],
        std::cmp::Ordering::Equal => Vec::new(),
        std::cmp::Ordering::Greater => vec![conversion(Op::ZExt), conversion(Op::SExt)],
    }
}

/// Constants have sequences of their own, and immediates have edges.
fn constant_probes(ty: Type) -> Vec<Probe> {
    let (all, half) = (mask(ty.width.min(64)), u128::from(ty.width / 2));
    let edges = [0, all, all >> 1, all ^ all >> 1, all ^ all >> half, all >> half, all - 99, 1 << (half - 1)];
    let mut probes = Vec::from_iter(edges.map(|value| number(&format!("{value:#x}"), ty, value)));
    for operator @ (_, op) in OPERATORS {
        let constants = match op {
            _ if op.is_shift() => [3, half, half * 2 - 1],
            Op::Mul | Op::UDiv | Op::SDiv | Op::URem | Op::SRem => [4, 7, 10],
            _ => [1, all - 2, SCATTERED & all],
        };
        probes.extend(constants.map(|constant| operation(ty, operator, Some(constant & all))));
    }
    probes
        .extend(COMPARISONS.into_iter().flat_map(|it| [0, 2, all - 1].map(|constant| branch(ty, it, Some(constant)))));
    probes
}

fn float_probes(ty: Type, integer: Type) -> Vec<Probe> {
    let binary = |(symbol, op): (&str, Op)| {
        let result = if op.is_test() { integer } else { ty };
        let meaning = move |x, y| Some(eval(op, ty.width, result.width, [x, y, 0]));
        Probe { result, ..Probe::new(&format!("x {symbol} y"), ty, &format!("return x {symbol} y;"), meaning) }
    };
    let mut probes = Vec::from([("+", Op::FAdd), ("*", Op::FMul), ("/", Op::FDiv), ("<", Op::FLt)].map(binary));
    let truncated = move |x: u128, _| {
        let is_in_range = eval(Op::ToSigned, ty.width, 64, [x, 0, 0]).wrapping_add(1 << 30) & mask(64) < 1 << 31;
        (is_in_range && eval(Op::FEq, ty.width, 1, [x, x, 0]) == 1).then(|| eval(Op::ToSigned, ty.width, 32, [x, 0, 0]))
    };
    probes.push(Probe {
        result: integer,
        ..Probe::new("to an integer", ty, &format!("return ({})x;", integer.name), truncated)
    });
    probes
}

fn other_probes(ty: Type) -> Vec<Probe> {
    let same = |name, body| Probe::new(name, ty, body, |x, _| Some(x));
    let library = |name, header: &str, body, meaning| Probe {
        need: Need::Optional,
        meaning,
        ..same(name, body).after(&format!("#include <{header}>"))
    };
    let callee = "__attribute__((noinline)) static T same(T x) { return x; }";
    let frame = "volatile T local[40]; local[39] = x; local[0] = y; return local[39];";
    let loops = "T sum = 0, *p = items; for (T n = length; n; n--) *p++ = x++;\n\
                 p = items; for (T n = length; n; n--) sum += *p++; return sum;";
    let variadic = "#include <stdarg.h>\n__attribute__((noinline)) static T last(int n, ...) {\n\
                    va_list list; va_start(list, n); while (--n) va_arg(list, long long); return va_arg(list, long long); }";
    vec![
        same("a global", "cell = x; return cell;"),
        same("a call", "return same(x);").after(callee),
        same("a call through a pointer", "return pointer(x);")
            .after(&format!("{callee}\nT (*volatile pointer)(T) = same;")),
        Probe::new("fill and sum 8 words", ty, loops, move |x, _| Some((8 * x + 28) & mask(ty.width)))
            .after("T items[8]; volatile T length = 8;"),
        same("a frame of 40 words", frame),
        same("variable arguments", "return last(2, 0LL, (long long)x);").after(variadic),
        Probe { need: Need::Essential, ..library("exit", "stdlib.h", "exit(0);", Meaning::Exits) },
        Probe { need: Need::Common, ..library("putchar", "stdio.h", "putchar(x); return 0;", Meaning::Writes) },
        library("getchar", "stdio.h", "return getchar();", Meaning::Reads),
        library("clock", "time.h", "return clock();", Meaning::Counts),
        Probe {
            need: Need::Optional,
            ..same("setjmp and longjmp", "cell = x; if (!setjmp(saved)) longjmp(saved, 1); return cell;")
                .after("#include <setjmp.h>\nstatic jmp_buf saved;")
        },
    ]
}
