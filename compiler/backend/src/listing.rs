//! Selected instructions as text, for `--emit`.

use std::fmt::Write;

use isakit_assembler::{Expr, Module};

use crate::mir::{Action, Destination, Exit, Function, Loc, VReg};
use crate::target::{Reg, Target};

/// With `colours`, each value is shown with its register.
pub fn listing(target: &Target, module: &Module, function: &Function, colours: Option<&[Reg]>) -> String {
    let names = &target.registers.names;
    let name = |loc: Loc| match (loc, colours) {
        (Loc::Physical(reg), _) => names[reg.index()].clone(),
        (Loc::Virtual(vreg), None) => format!("v{}", vreg.0),
        (Loc::Virtual(vreg), Some(colours)) => format!("v{}:{}", vreg.0, names[colours[vreg.index()].index()]),
    };
    let list = |vregs: &[VReg]| vregs.iter().map(|&vreg| name(Loc::Virtual(vreg))).collect::<Vec<_>>().join(", ");
    let mut text = String::new();
    for (index, block) in function.blocks.iter().enumerate() {
        let _ = writeln!(text, "  b{index}({}):", list(&block.params));
        for operation in block.units.iter().flat_map(|unit| &unit.operations) {
            let outputs: Vec<String> = operation.outputs.iter().map(|output| name(output.1)).collect();
            let mut inputs: Vec<String> = operation.inputs.iter().map(|input| name(input.1)).collect();
            let action = match &operation.action {
                Action::Instruction { opcode, numbers, .. } => {
                    inputs.extend(numbers.iter().map(|number| expression(module, &number.1)));
                    target.machine.forms[target.encode(*opcode, &[], numbers).0].name.clone()
                }
                Action::Transfer if inputs.is_empty() => "arguments".to_owned(),
                Action::Transfer => "copy".to_owned(),
                Action::Call { callee: Destination::Pointer, .. } => "call".to_owned(),
                Action::Call { callee: Destination::Symbol(callee), .. } => {
                    format!("call {}", module.symbols[*callee].name)
                }
                Action::Assembly(_) => "assembly".to_owned(),
                Action::Return => "return".to_owned(),
                Action::Spill(slot) => format!("spill slot{slot}"),
                Action::Reload(slot) => format!("reload slot{slot}"),
            };
            let assigned = if outputs.is_empty() { String::new() } else { outputs.join(", ") + " = " };
            let _ = writeln!(text, "    {}", format!("{assigned}{action} {}", inputs.join(", ")).trim_end());
        }
        let _ = match &block.exit {
            Exit::Jump(next, args) => writeln!(text, "    to b{next}({})", list(args)),
            Exit::Branch([taken, next]) => writeln!(text, "    to b{taken} or else b{next}"),
            Exit::Table(table) => {
                let entries = Vec::from_iter(table.entries.iter().map(|&way| format!("b{}", table.ways[way])));
                writeln!(text, "    to one of {}", entries.join(", "))
            }
            Exit::Stop => Ok(()),
        };
    }
    text
}

fn expression(module: &Module, expr: &Expr) -> String {
    match expr {
        Expr::Const(value) => value.to_string(),
        Expr::Symbol(symbol) => module.symbols[*symbol].name.clone(),
        Expr::Binary(op, sides) => {
            format!("{}({}, {})", op.name(), expression(module, &sides[0]), expression(module, &sides[1]))
        }
    }
}
