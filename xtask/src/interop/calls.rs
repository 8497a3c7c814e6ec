//! Pairs of functions with random signatures: C calls the one in Tin, which calls the one in C.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::source;
use crate::tools::{Tools, succeed};

pub const VERDICT: &str = "0 failures\n";

const MAX_ARGUMENTS: usize = 12;
/// Where the result stands in the harness's arrays.
const RESULT: usize = MAX_ARGUMENTS;
const SIGNATURES_PER_COUNT: usize = 6;

#[derive(Clone, Copy)]
struct Type {
    tin: &'static str,
    c: &'static str,
    is_narrow: bool,
}

const TYPES: [Type; 10] = [
    Type { tin: "bool", c: "bool", is_narrow: true },
    Type { tin: "i8", c: "int8_t", is_narrow: true },
    Type { tin: "u8", c: "uint8_t", is_narrow: true },
    Type { tin: "i16", c: "int16_t", is_narrow: true },
    Type { tin: "u16", c: "uint16_t", is_narrow: true },
    Type { tin: "i32", c: "int32_t", is_narrow: false },
    Type { tin: "u32", c: "uint32_t", is_narrow: false },
    Type { tin: "i64", c: "int64_t", is_narrow: false },
    Type { tin: "u64", c: "uint64_t", is_narrow: false },
    Type { tin: "*u8", c: "char *", is_narrow: false },
];

struct Case {
    number: usize,
    arguments: Vec<Type>,
    result: Type,
    /// Whether C acts as the least helpful compiler might: it relies on Tin's narrow values being extended, and leaves
    /// rubbish above its own.
    is_harsh: bool,
}

/// Gives the Tin source, and the object of the C that goes with it.
pub fn prepare(tools: &Tools) -> Result<(PathBuf, PathBuf)> {
    let mut random = fastrand::Rng::with_seed(1);
    let cases = (0..(MAX_ARGUMENTS + 1) * SIGNATURES_PER_COUNT).map(|number| Case {
        number,
        arguments: (0..number / SIGNATURES_PER_COUNT).map(|_| TYPES[random.usize(..TYPES.len())]).collect(),
        result: TYPES[number / 2 % TYPES.len()],
        is_harsh: number % 2 == 1,
    });
    let cases: Vec<Case> = cases.collect();
    let all = |text: fn(&Case) -> String| cases.iter().map(text).collect::<String>();
    let [tin, c, object] = ["calls.tin", "calls.c", "calls.o"].map(|name| tools.scratch(name));
    fs::write(&tin, format!("extern var from_tin: [u64; 13];\nexport var seen: [u64; 13];\n{}", all(Case::tin)))?;
    let (functions, checks) = (all(Case::c), all(|case| format!("check_{}();\n", case.number)));
    let main = format!("for (int round = 0; round < 32; round++) {{ draw_values();\n{checks} }}");
    let verdict = r#"printf("%d failures\n", failures);"#;
    fs::write(&c, format!("#include \"harness.h\"\n{functions}int main(void) {{ {main} {verdict} }}\n"))?;
    succeed(Command::new("cc").args(["-O2", "-fPIE", "-c", "-I"]).arg(source("")).arg(c).arg("-o").arg(&object))?;
    Ok((tin, object))
}

impl Type {
    /// Narrows the 64 bits of an expression to this type, in Tin and in C.
    fn in_tin(self, bits: &str) -> String {
        if self.tin == "bool" { format!("({bits} & 1) as bool") } else { format!("{bits} as {}", self.tin) }
    }

    fn in_c(self, bits: &str) -> String {
        if self.tin == "bool" { format!("(bool)({bits} & 1)") } else { format!("({}){bits}", self.c) }
    }
}

impl Case {
    fn each(&self, separator: &str, text: impl Fn(usize, Type) -> String) -> String {
        self.arguments.iter().enumerate().map(|(index, &ty)| text(index, ty)).collect::<Vec<_>>().join(separator)
    }

    /// The arguments are stored only after the call, so they must survive it.
    fn tin(&self) -> String {
        let number = self.number;
        let signature =
            format!("({}) -> {}", self.each(", ", |index, ty| format!("a{index}: {}", ty.tin)), self.result.tin);
        let passed = self.each(", ", |index, ty| ty.in_tin(&format!("from_tin[{index}]")));
        let stores = self.each(" ", |index, _| format!("seen[{index}] = a{index} as u64;"));
        let result = self.result.in_tin(&format!("from_tin[{RESULT}]"));
        format!(
            "extern fun c_{number}{signature};
            export fun tin_{number}{signature} {{ seen[{RESULT}] = c_{number}({passed}) as u64; {stores} {result} }}\n"
        )
    }

    fn c(&self) -> String {
        let (number, result) = (self.number, self.result);
        let taken_as = |ty: Type| if self.is_harsh && ty.is_narrow { "int32_t" } else { ty.c };
        let given_as = |ty: Type| if self.is_harsh { "uint64_t" } else { ty.c };
        let given = |index: usize, ty: Type| match ty.tin {
            "bool" if self.is_harsh => format!("from_c[{index}] & ~0xfeull"),
            _ if self.is_harsh => format!("from_c[{index}]"),
            _ => ty.in_c(&format!("from_c[{index}]")),
        };
        let taken =
            |value: &str, index, ty: Type| format!("CHECK({value} == {});", ty.in_c(&format!("from_tin[{index}]")));
        let seen =
            |index, ty: Type| format!("CHECK(seen[{index}] == (uint64_t){});", ty.in_c(&format!("from_c[{index}]")));
        let or_void = |list: String| if list.is_empty() { "void".to_owned() } else { list };
        format!(
            "{given_result} c_{number}({parameters}) {{ CHECK_ALIGNMENT(); {check_taken} SPOIL_REGISTERS(); return {give}; }}
            extern char tin_{number}[];
            static void check_{number}(void) {{
                callee = tin_{number};
                {taken_result} result = (({taken_result} (*)({types}))guarded)({passed});
                CHECK(damage == 0); {check_result} {check_seen} {check_seen_result}
            }}\n",
            given_result = given_as(result),
            parameters = or_void(self.each(", ", |index, ty| format!("{} a{index}", taken_as(ty)))),
            check_taken = self.each(" ", |index, ty| taken(&format!("a{index}"), index, ty)),
            give = given(RESULT, result),
            taken_result = taken_as(result),
            types = or_void(self.each(", ", |_, ty| given_as(ty).to_owned())),
            passed = self.each(", ", given),
            check_result = taken("result", RESULT, result),
            check_seen = self.each(" ", seen),
            check_seen_result = seen(RESULT, result),
        )
    }
}
