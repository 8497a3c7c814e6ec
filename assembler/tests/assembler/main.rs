//! The assembler and linker from the outside. `UPDATE_EXPECT=1` refreshes the expectations.

mod debug_info;
mod dialects;
mod fixed;
mod linking;
mod mistakes;
mod platform;
mod round_trips;
mod text;

use isakit_assembler::{Executable, Module, assemble, link};
use isakit_source::{Diagnostic, Diagnostics, Sources};
use isakit_spec::Machine;

/// A machine with 16-bit units, a short and a long jump, and `#` before its constants.
const WORDS: &str = r##"
name = "words"
word = 16
start = 0x100
memory.ram = { unit = 16, address = 16, size = 0x1000, endian = "big" }
registers.r = { count = 4 }
operands.rd = { register = "r" }
operands.offset = { signed = 8 }
operands.near = { signed = 4, relative = "next" }
operands.any = { bits = 16 }
[instructions]
long = { syntax = "jmp {any}", encoding = "0x2000, any", semantics = "pc = any" }
short = { syntax = "jmp {near}", encoding = "0x100 near", semantics = "pc = near" }
set = { syntax = "set {rd}, #{any}", encoding = "0x300 00 rd, any", semantics = "rd = any" }
load = { syntax = "ld [{rd} + {offset}]", encoding = "0x4 00 rd offset", semantics = "r0 = ram[rd + offset]" }
hint = { expands = "set {rd}, #next; jmp {any}", semantics = "rd = next; pc = any" }
"##;

/// A built-in machine, or one from its text.
fn machine(name_or_text: &str) -> Machine {
    let mut sources = Sources::default();
    let text = if name_or_text.contains('=') { name_or_text.to_owned() } else { format!("extends = '{name_or_text}'") };
    let file = sources.add(name_or_text.lines().next().unwrap_or(""), &text);
    isakit_spec::load_file(&mut sources, file, &[])
        .unwrap_or_else(|errors| panic!("{}", sources.render(&errors, false)))
}

fn modules(machine: &Machine, sources: &mut Sources, texts: &[&str]) -> Result<Vec<Module>, Diagnostics> {
    let one = |(index, text): (usize, &&str)| {
        let file = sources.add(format!("{index}.s"), text);
        assemble(machine, sources, file, &[], &[])
    };
    texts.iter().enumerate().map(one).collect()
}

/// The executable, or each error on a line: what it marks, its message and its help.
fn try_build(machine: &Machine, texts: &[&str]) -> Result<Executable, String> {
    let mut sources = Sources::default();
    modules(machine, &mut sources, texts).and_then(|modules| link(machine, &modules)).map_err(|errors| {
        // Showing them must not fail either.
        sources.render(&errors, false);
        let line = |error: &Diagnostic| {
            let marked =
                error.labels.iter().map(|(span, _)| format!("<{:.30}> ", &sources.file(span.file).text[span.range()]));
            let help = error.help.iter().map(|help| format!(" [{help}]"));
            marked.chain([error.message.clone()]).chain(help).collect::<String>() + "\n"
        };
        errors.iter().map(line).collect()
    })
}

/// Without the places in the texts, so that it can equal what other texts or an object give.
fn build(machine: &Machine, texts: &[&str]) -> Executable {
    let linked = try_build(machine, texts).unwrap_or_else(|errors| panic!("{errors}\nin {}", texts.join("\n")));
    Executable { spans: Vec::new(), ..linked }
}

fn code(machine: &Machine, text: &str) -> Vec<u8> {
    std::mem::take(&mut build(machine, &[text]).regions[0].bytes)
}
