//! Selected instructions as text, for those who look at the compiler's work.

use std::ops::Range;

use isakit_assembler::{Expr, Module};
use isakit_ir::FunctionId;
use isakit_ir::debug::Debugging;
use isakit_source::Line;

use crate::allocate::{Allocation, LiveRange, live_ranges};
use crate::mir::{Action, Destination, Exit, Function, Loc, VReg};
use crate::target::{Reg, Target};

/// One function on its way through the back end.
#[derive(Clone, Debug)]
pub struct Stages {
    pub id: FunctionId,
    /// Its IR after the passes that know the machine.
    pub fitted: isakit_ir::Function,
    pub selected: Vec<Line>,
    pub allocated: Vec<Line>,
    pub ranges: Vec<LiveRange>,
}

impl Stages {
    pub(crate) fn new(
        target: &Target,
        module: &Module,
        (id, fitted): (FunctionId, isakit_ir::Function),
        selected: &Function,
        allocation: &Allocation,
    ) -> Stages {
        let (allocated, blocks) =
            listing(target, module, &fitted.debugging, &allocation.function, Some(&allocation.colours));
        let (selected, _) = listing(target, module, &fitted.debugging, selected, None);
        Stages { id, fitted, selected, allocated, ranges: live_ranges(target, allocation, &blocks) }
    }
}

/// The lines, and those that each block takes. With `colours`, each value is shown with its register.
pub fn listing(
    target: &Target,
    module: &Module,
    debugging: &Debugging,
    function: &Function,
    colours: Option<&[Reg]>,
) -> (Vec<Line>, Vec<Range<usize>>) {
    let names = &target.registers.names;
    let name = |loc: Loc| match (loc, colours) {
        (Loc::Physical(reg), _) => names[reg.index()].clone(),
        (Loc::Virtual(vreg), None) => format!("v{}", vreg.0),
        (Loc::Virtual(vreg), Some(colours)) => format!("v{}:{}", vreg.0, names[colours[vreg.index()].index()]),
    };
    let list = |vregs: &[VReg]| vregs.iter().map(|&vreg| name(Loc::Virtual(vreg))).collect::<Vec<_>>().join(", ");
    let (mut lines, mut blocks) = (Vec::new(), Vec::new());
    for (index, block) in function.blocks.iter().enumerate() {
        let start = lines.len();
        lines.push(format!("  b{index}({}):", list(&block.params)).into());
        for (operation, point) in block.units.iter().flat_map(|unit| unit.operations.iter().map(|it| (it, unit.span))) {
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
            let text = format!("    {assigned}{action} {}", inputs.join(", ")).trim_end().to_owned();
            lines.push(Line { text, spans: debugging.spans(point) });
        }
        let exit = match &block.exit {
            Exit::Jump(next, args) => Some(format!("    to b{next}({})", list(args))),
            Exit::Branch([taken, next]) => Some(format!("    to b{taken} or else b{next}")),
            Exit::Table(table) => {
                let entries = Vec::from_iter(table.entries.iter().map(|&way| format!("b{}", table.ways[way])));
                Some(format!("    to one of {}", entries.join(", ")))
            }
            Exit::Stop => None,
        };
        lines.extend(exit.map(Line::from));
        blocks.push(start..lines.len());
    }
    (lines, blocks)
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
