//! What the C library costs a small machine: instructions for floats, and bytes for the commonest calls.

use std::fs;

use anyhow::{Context, Result};

use crate::tools::{Tools, succeed};

const MACHINES: [&str; 2] = ["rv32im", "cisc16"];
const OPERATIONS: [(&str, &str); 10] = [
    ("float", "x + y"),
    ("float", "x * y"),
    ("float", "x / y"),
    ("double", "x + y"),
    ("double", "x * y"),
    ("double", "x / y"),
    ("double", "sqrt(x)"),
    ("double", "sin(x)"),
    ("double", "exp(x)"),
    ("double", "log(x)"),
];
const OPERANDS: [&str; 8] = ["0.001", "0.37", "1.5", "2.75", "19.1", "333.3", "5432.1", "777000"];
const CALLS: [&str; 6] = [
    "",
    r#"puts("hello");"#,
    r#"printf("%d\n", 42);"#,
    r#"printf("%g\n", 4.2);"#,
    "void *volatile block = malloc(9); free(block);",
    "volatile double x = 1; x = sin(x);",
];

pub fn run() -> Result<()> {
    let tools = Tools::new()?;
    println!("{:<52}{}", "mean instructions", String::from_iter(MACHINES.map(|isa| format!("{isa:>8}"))));
    for (kind, operation) in OPERATIONS {
        let (count, operands) = (OPERANDS.len(), OPERANDS.join(", "));
        let body = format!(
            "static volatile {kind} operands[] = {{{operands}}}, result;
            for (int i = 0; i < {count}; i++) for (int j = 0; j < {count}; j++) {{
                {kind} x = operands[i], y = operands[j]; result = {operation};
            }}"
        );
        row(&tools, &format!("{kind} {operation}"), &body, "instructions", (count * count) as u64)?;
    }
    println!("\nbytes of code and constants");
    CALLS.iter().try_for_each(|body| row(&tools, &format!("{{ {body} }}"), body, "code_bytes", 1))
}

fn row(tools: &Tools, title: &str, body: &str, field: &str, divisor: u64) -> Result<()> {
    let (source, stats) = (tools.scratch("costs.c"), tools.scratch("costs.json"));
    fs::write(
        &source,
        format!("#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\nint main(void) {{ {body} }}"),
    )?;
    print!("{title:<52}");
    for isa in MACHINES {
        succeed(tools.isakit().args(["run", "--isa", isa, "--stats"]).arg(&stats).arg(&source))?;
        let stats: serde_json::Value = serde_json::from_slice(&fs::read(&stats)?)?;
        print!("{:>8}", stats[field].as_u64().context("the statistics lack a field")? / divisor);
    }
    println!();
    Ok(())
}
