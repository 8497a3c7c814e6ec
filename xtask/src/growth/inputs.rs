//! Files of any size, of each kind that a command reads.

const VARIABLES: usize = 12;
const STATEMENTS_OF_SMALL_FUNCTION: usize = 10;

pub fn one_function(statements: usize) -> String {
    program([function(0, statements)])
}

pub fn many_functions(count: usize) -> String {
    program((0..count).map(|index| function(index, STATEMENTS_OF_SMALL_FUNCTION)))
}

fn program(functions: impl IntoIterator<Item = String>) -> String {
    let functions = Vec::from_iter(functions);
    let (last, functions) = (functions.len() - 1, functions.concat());
    format!("volatile unsigned seed;\nunsigned table[256];\n{functions}int main(void) {{ seed = f{last}(seed); }}\n")
}

/// Arithmetic, branches, loops and memory. It calls the function before it, and one more of the earlier ones.
fn function(index: usize, statements: usize) -> String {
    let mut random = fastrand::Rng::with_seed(index as u64);
    let mut text = format!("static unsigned f{index}(unsigned x) {{\n");
    text.extend((0..VARIABLES).map(|n| format!("    unsigned v{n} = table[x + {n} & 255];\n")));
    for _ in 0..statements {
        let ([a, b, c], number) = ([(); 3].map(|()| random.usize(..VARIABLES)), random.u32(2..200));
        text += &match random.u8(..5) {
            0 => format!("    v{a} += v{b} * {number} ^ v{c} >> 3;\n"),
            1 => format!("    if (v{a} & {number}) v{b} += v{c}; else v{c} ^= table[v{b} & 255];\n"),
            2 => format!("    for (unsigned n = 0; n < (v{a} & 63); n++) v{b} += table[n + {number} & 255] ^ v{c};\n"),
            3 => format!("    table[v{a} & 255] = v{b} - v{c};\n"),
            _ => format!("    v{a} ^= v{b} < v{c} ? v{b} + {number} : v{c};\n"),
        };
    }
    if index > 0 {
        text += &format!("    if (v0 & 1) v1 += f{}(v2); else v3 += f{}(v4);\n", index - 1, random.usize(..index));
    }
    text + &format!("    return {};\n}}\n", Vec::from_iter((0..VARIABLES).map(|n| format!("v{n}"))).join(" + "))
}

pub fn tin(functions: usize) -> String {
    let function = |index: usize| {
        let call = index.checked_sub(1).map_or("x".to_owned(), |before| format!("f{before}(sum & 255)"));
        format!(
            "fun f{index}(x: uint) -> uint {{\n    var sum = x;\n    var n: uint = 0;\n    \
             while (n < (x & 7)) {{ sum = sum * 3 + table[(n + {index}) & 255]; n = n + 1; }}\n    \
             table[x & 255] = sum;\n    {call} + sum\n}}\n"
        )
    };
    let all = String::from_iter((0..functions).map(function));
    format!("var table: [uint; 256];\n{all}fun main() {{ print(f{}(table[1] + 5)); }}\n", functions - 1)
}

/// Each block calls the first, so the calls are of both lengths.
pub fn assembly(blocks: usize) -> String {
    let block = |index| {
        format!("b{index}: addi a0, a0, {}\n  lw a1, 4(sp)\n  beq a0, a1, b{}\n  call b0\n", index % 99, index + 1)
    };
    format!("_start:\n{}b{blocks}: ret\n", String::from_iter((0..blocks).map(block)))
}

/// A program that sorts and hashes for this many rounds of about 10,000 instructions.
pub fn rounds(count: usize) -> String {
    format!(
        "unsigned values[64]; volatile unsigned state = 1;
static unsigned next(void) {{ return state = state * 1664525 + 1013904223; }}
__attribute__((noinline)) void round_of_sorting(void) {{
    for (int i = 0; i < 64; i++) {{
        unsigned value = next();
        int j = i;
        for (; j > 0 && values[j - 1] > value; j--) values[j] = values[j - 1];
        values[j] = value;
    }}
}}
int main(void) {{ for (int round = 0; round < {count}; round++) round_of_sorting(); }}
"
    )
}

/// `rv32im` with more instructions, each of which adds in its own way.
pub fn description(instructions: usize) -> String {
    let instruction = |index: usize| {
        format!(
            "[instructions.extra{index}]\nsyntax = 'extra{index} {{rd}}, {{rs1}}, {{rs2}}'\n\
             encoding = '{:07b} rs2 rs1 {:03b} rd 0001011'\nsemantics = 'rd = (rs1 ^ {}) + rs2'\n",
            index / 8,
            index % 8,
            index + 1
        )
    };
    format!("extends = 'rv32im'\n{}", String::from_iter((0..instructions).map(instruction)))
}

/// Ten points for each wait of the memory.
pub fn study(tens: usize) -> String {
    format!("format = 1\nprograms = 'short.c'\nregisters = '4..13'\n[vary]\ntiming.wait.ram = '1..{tens}'\n")
}

pub fn script(steps: usize) -> String {
    "break round_of_sorting\nrun\ndelete 1\n".to_owned()
        + &"step\nbacktrace\n".repeat(steps)
        + &"reverse-step\n".repeat(steps)
}

/// An array of large structs for each function, which scans one field.
pub fn arrays(count: usize) -> String {
    let array = |index| {
        format!(
            "static struct item a{index}[100];\nstatic void scan{index}(void) {{\n    \
             for (int round = 0; round < 4; round++) for (int i = 0; i < 100; i++) total += a{index}[i].hot++;\n}}\n"
        )
    };
    let (arrays, calls) = (
        String::from_iter((0..count).map(array)),
        String::from_iter((0..count).map(|it| format!("    scan{it}();\n"))),
    );
    format!("struct item {{ int hot, cold[15]; }};\nvolatile int total;\n{arrays}int main(void) {{\n{calls}}}\n")
}
