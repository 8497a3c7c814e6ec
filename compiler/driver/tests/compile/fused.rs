//! A custom instruction is used unprompted, however its semantics and the program spell what it does.

use fastrand::Rng;
use isakit_compiler::Level;
use isakit_simulator::Engine;
use rayon::prelude::*;

use crate::support::Toolchain;

const INPUTS: [u32; 6] = [0, 7, 0x8000_0000, 0xffff_ffff, 0x1234_5678, 0xdead_beef];

/// Whether `f` uses the instruction. It must give what it does without it.
fn is_used(semantics: &str, body: &str) -> bool {
    let instruction = format!(
        "extends = 'rv32im'\n[instructions.custom]\nsyntax = 'custom {{rd}}, {{rs1}}, {{rs2}}'\n\
         encoding = '0000000 rs2 rs1 000 rd 0001011'\nsemantics = '''{semantics}'''\nclass = 'alu'"
    );
    let text = format!(
        "__attribute__((noinline)) unsigned f(unsigned a, unsigned b, unsigned c) {{ {body} }}
        volatile unsigned inputs[] = {{ {} }};
        int main(void) {{
            for (int i = 0; i < 216; i++) {{
                unsigned result = f(inputs[i % 6], inputs[i / 6 % 6], inputs[i / 36]);
                for (int place = 0; place < 32; place += 4) __isakit_putchar('a' + (result >> place & 15));
            }}
        }}",
        INPUTS.map(|input| format!("{input}u")).join(", ")
    );
    let [(_, expected), (assembly, output)] = ["extends = 'rv32im'", &instruction].map(|description| {
        let tools = Toolchain::described(description);
        let program = tools.analyse_file("fused.c", &text, Level::O2);
        let assembly = isakit_assembler::print(&tools.machine, &tools.compiler.generate(&program, None).unwrap());
        (assembly, tools.run(&tools.build(&program, None).unwrap(), Engine::Reference, b"").unwrap().output)
    });
    assert_eq!(output, expected, "{semantics} for {body}");
    assembly.split(".section").find(|section| section.contains("\nf:")).unwrap().contains("custom ")
}

#[test]
fn usual_instructions_are_used() {
    let count_ones = "let p = rs1 - (rs1 >> 1 & 0x55555555); let q = (p & 0x33333333) + (p >> 2 & 0x33333333); \
        let r = q + (q >> 4) & 0x0f0f0f0f; rd = r + (r >> 8) + (r >> 16) + (r >> 24) & 63";
    let saturated =
        "let s = sext(rs1, 33) + sext(rs2, 33); rd = s[32] == s[31] ? s[31:0] : s[32] ? 0x80000000 : 0x7fffffff";
    let cases = [
        ("rd = rd + rs1 * rs2", "return b * a + c;"),
        ("rd = rd * (rs1 - rs2)", "return a * c - c * b;"),
        ("rd = rs1 * rs1 + rs2", "return b + a * a;"),
        ("rd = ~(rs1 | rs2)", "return ~a & ~b;"),
        ("rd = rd & rs1 | ~rd & rs2", "return ((a ^ b) & c) ^ b;"),
        ("rd = signed(rs1) < signed(rs2) ? rs1 : rs2", "return (int)a >= (int)b ? b : a;"),
        ("rd = rs1 > rs2 ? rs1 : rs2", "if (a < 100) a = 100; return a;"),
        ("rd = rs1 < rs2 ? rs1 : rs2", "return a & 0x80 ? 7 : 0;"),
        ("if (rs1 != 0) rd = rs2", "return a < b ? c : a + b;"),
        ("rd = rs1 < rs2 ? rs2 - rs1 : rs1 - rs2", "return a > b ? a - b : b - a;"),
        ("rd += rs1 < rs2 ? rs2 - rs1 : rs1 - rs2", "return c + (a > b ? a - b : b - a);"),
        ("let n = zext(rs2[4:0], 32); rd = rs1 << n | rs1 >> 32 - n", "return a << (b & 31) | a >> (-b & 31);"),
        ("rd = cat(rs1[7:0], rs1[15:8], rs1[23:16], rs1[31:24])", "return __builtin_bswap32(a);"),
        ("rd = (zext(rs1, 33) + rs2)[32:1]", "return (a & b) + ((a ^ b) >> 1);"),
        ("let s = rs1 + rs2; rd = s < rs1 ? -1 : s", "return a > ~b ? ~0u : a + b;"),
        (
            saturated,
            "long long s = (long long)(int)a + (int)b; return s > 0x7fffffff ? 0x7fffffff : s < -0x80000000LL ? -0x80000000LL : s;",
        ),
        (
            "let p = (rs1 ^ rs1 << 7) & 0xffff; let q = p ^ p >> 9; rd = q ^ q << 8",
            "static unsigned short s = 1; s ^= s << 7; s ^= s >> 9; s ^= s << 8; return s;",
        ),
        ("rd = rd ^ rs1 ^ rs2", "static volatile unsigned char x, y, z; x = a, y = b, z = c; x = x ^ y ^ z; return x;"),
        (count_ones, "return __builtin_popcount(a);"),
    ];
    let unused: Vec<_> = cases.par_iter().filter(|(semantics, body)| !is_used(semantics, body)).collect();
    assert!(unused.is_empty(), "{unused:#?}");
}

#[test]
fn the_bits_above_a_narrow_value_are_not_taken_for_zeros() {
    let body = "unsigned short x = a + b, y = c; x = x >> 3 ^ y; static volatile unsigned short z; z = x; return z;";
    // Whether or not it is used, the results are compared.
    is_used("rd = rs1 >> 3 ^ rs2", body);
    assert!(is_used("rd = (rs1 & 0xffff) >> 3 ^ rs2", body));
}

#[test]
fn one_copy_that_cannot_be_fused_does_not_hold_back_the_rest() {
    let body = "unsigned mask = 0x84;
        for (int i = 0; i < 8; i++) b = b * c + (b & mask ? 7 : 0), mask = 0x80;
        return b;";
    assert!(is_used("rd = rs1 < rs2 ? rs1 : rs2", body));
}

#[test]
fn bytes_that_are_shifted_on_are_masked_only_at_the_end() {
    let tools = Toolchain::described("extends = 'rv32im'");
    let text = "volatile unsigned x, y;
        __attribute__((noinline)) void f(void) { x = ((x & 255) << 1 ^ y) & 255; }
        int main(void) { f(); }";
    let program = tools.analyse_file("masks.c", text, Level::O2);
    let assembly = isakit_assembler::print(&tools.machine, &tools.compiler.generate(&program, None).unwrap());
    let code = assembly.split(".section").find(|section| section.contains("\nf:")).unwrap();
    assert_eq!(code.matches("andi").count(), 1, "{code}");
}

/// They differ for one input in 2^32, which no trial meets.
#[test]
fn an_instruction_that_is_nearly_right_is_not_used() {
    assert!(!is_used("rd = rs1 == 0x31415926 ? 0 : (rs1 ^ rs2) + rs2", "return (a ^ b) + b;"));
    assert!(!is_used("rd = rs1 < rs2 ? rs1 : rs2", "return a & 0x84 ? 7 : 0;"));
}

enum Tree {
    Input(usize),
    Shift(&'static str, Box<Tree>, u8),
    Not(Box<Tree>),
    /// Terms in any order, each with the operator before it.
    Chain(Vec<(&'static str, Tree)>),
}

fn tree(random: &mut Rng, operators: usize, unused: &mut Vec<usize>) -> Tree {
    match random.u8(..8) {
        _ if operators == 0 => Tree::Input(unused.pop().unwrap_or_else(|| random.usize(..3))),
        0 => Tree::Not(tree(random, operators - 1, unused).into()),
        1 | 2 => {
            Tree::Shift(["<<", ">>"][random.usize(..2)], tree(random, operators - 1, unused).into(), random.u8(1..16))
        }
        _ => {
            let (own, operator) = (random.usize(1..=operators), ["+", "+", "*", "&", "|", "^"][random.usize(..6)]);
            let mut shares = vec![0; own + 1];
            (own..operators).for_each(|_| shares[random.usize(..=own)] += 1);
            let term = |(index, share)| {
                (
                    if operator == "+" && index > 0 && random.bool() { "-" } else { operator },
                    tree(random, share, unused),
                )
            };
            Tree::Chain(shares.into_iter().enumerate().map(term).collect())
        }
    }
}

/// Each call writes the terms in another order.
fn written(tree: &Tree, names: [&str; 3], random: &mut Rng) -> String {
    match tree {
        Tree::Input(index) => names[*index].to_owned(),
        Tree::Not(inner) => format!("~{}", written(inner, names, random)),
        Tree::Shift(operator, inner, by) => format!("({} {operator} {by})", written(inner, names, random)),
        Tree::Chain(terms) => {
            let mut terms = Vec::from_iter(terms.iter().map(|term| (term.0, written(&term.1, names, random))));
            random.shuffle(&mut terms);
            let first = format!("{}{}", if terms[0].0 == "-" { "-" } else { "" }, terms[0].1);
            format!("({})", terms[1..].iter().fold(first, |text, (operator, term)| format!("{text} {operator} {term}")))
        }
    }
}

/// How many instructions the expression takes with no custom one.
fn plain_length(body: &str) -> usize {
    let tools = Toolchain::named("rv32im");
    let text = format!(
        "__attribute__((used)) unsigned f(unsigned a, unsigned b, unsigned c) {{ {body} }} int main(void) {{}}"
    );
    let module = tools.compiler.generate(&tools.analyse_file("fused.c", &text, Level::O2), None).unwrap();
    let items = &module.sections.iter().find(|section| section.name == ".text.f").unwrap().items;
    items.iter().filter(|item| matches!(item, isakit_assembler::Item::Instruction { .. })).count() - 1
}

#[test]
fn random_instructions_are_used() {
    let case = |seed: u64| {
        let mut random = Rng::with_seed(seed);
        let operators = random.usize(2..=5);
        let tree = tree(&mut random, operators, &mut vec![0, 1, 2]);
        let semantics = format!("rd = {}", written(&tree, ["rs1", "rs2", "rd"], &mut random));
        (semantics, format!("return {};", written(&tree, ["a", "b", "c"], &mut random)))
    };
    // One that simplifies to a plain instruction, such as `a ^ b ^ a`, fuses nothing.
    let cases = Vec::from_iter((0..).map(case).filter(|case| plain_length(&case.1) > 1).take(200));
    let unused: Vec<_> = cases.par_iter().filter(|(semantics, body)| !is_used(semantics, body)).collect();
    println!("{} of {} are used; not {unused:#?}", cases.len() - unused.len(), cases.len());
    assert!(unused.len() <= cases.len() / 20);
}
