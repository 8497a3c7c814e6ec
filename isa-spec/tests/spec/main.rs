//! Descriptions from the outside. `UPDATE_EXPECT=1` refreshes the expectations.

mod documents;
mod encodings;
mod mistakes;
mod semantics;

use isakit_source::Sources;
use isakit_spec::Machine;

/// The storage and operands that the small descriptions of these tests extend.
const BASE: &str = r#"
name = "toy"
word = 16
params = { count = 8, extra = true }
limits = { count = "4..16" }
memory.ram = { address = 16 }
registers.r = { count = "count", names = { sp = "count - 1" } }
registers.C = { bits = 1 }
operands.rd = { register = "r", bits = 4 }
operands.rs = { register = "r", bits = 4 }
operands.small = { signed = 4 }
operands.byte = { unsigned = 8 }
"#;

/// The machine, or each error on a line: what it marks, its message and its help.
fn try_load(text: &str, settings: &[&str]) -> Result<Machine, String> {
    let mut sources = Sources::default();
    let file = sources.add("test.toml", text);
    let settings: Vec<String> = settings.iter().map(|setting| (*setting).to_owned()).collect();
    isakit_spec::load_file(&mut sources, file, &settings).map_err(|errors| {
        // Showing them must not fail either.
        sources.render(&errors, false);
        let line = |error: &isakit_source::Diagnostic| {
            let marked = error.labels.first().map_or("", |(span, _)| &sources.file(span.file).text[span.range()]);
            let marked: String = marked.chars().take(40).collect();
            format!(
                "<{marked}> {}{}\n",
                error.message,
                error.help.iter().map(|help| format!(" [{help}]")).collect::<String>()
            )
        };
        errors.iter().map(line).collect()
    })
}

fn load(text: &str, settings: &[&str]) -> Machine {
    try_load(text, settings).unwrap_or_else(|errors| panic!("{errors}"))
}

fn toy(more: &str) -> Machine {
    load(&format!("{BASE}{more}"), &[])
}
