//! Selected instructions as text, for those who look at the compiler's work.

use std::ops::Range;

use isakit_assembler::{Expr, Module, print_expression};
use isakit_ir::FunctionId;
use isakit_ir::debug::Debugging;
use isakit_source::Line;
use isakit_spec::OperandKind;

use crate::allocate::{Allocation, LiveRange, live_ranges};
use crate::mir::{Action, Destination, Exit, Function, Loc, Operation, VReg};
use crate::target::{Opcode, Reg, Site, Target};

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
            let text = format!("    {}", operation_text(target, module, operation, &block.exit, &name));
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

fn operation_text(
    target: &Target,
    module: &Module,
    operation: &Operation,
    exit: &Exit<VReg>,
    name: &dyn Fn(Loc) -> String,
) -> String {
    let action = match &operation.action {
        Action::Instruction { opcode, numbers, .. } => {
            return instruction_text(target, module, (operation, *opcode, numbers), exit, name);
        }
        Action::Transfer if operation.inputs.is_empty() => "arguments".to_owned(),
        Action::Transfer => "copy".to_owned(),
        Action::Call { callee: Destination::Pointer, .. } => "call".to_owned(),
        Action::Call { callee: Destination::Symbol(callee), .. } => format!("call {}", module.symbols[*callee].name),
        Action::Assembly(_) => "assembly".to_owned(),
        Action::Return => "return".to_owned(),
        Action::Spill(slot) => format!("spill slot{slot}"),
        Action::Reload(slot) => format!("reload slot{slot}"),
    };
    let list = |places: &[(Site, Loc)]| Vec::from_iter(places.iter().map(|place| name(place.1))).join(", ");
    let assigned = if operation.outputs.is_empty() { String::new() } else { list(&operation.outputs) + " = " };
    format!("{assigned}{action} {}", list(&operation.inputs)).trim_end().to_owned()
}

/// In the machine's own syntax, with values for registers. A comment names those that no operand shows.
fn instruction_text(
    target: &Target,
    module: &Module,
    (operation, opcode, numbers): (&Operation, Opcode, &[(usize, Expr)]),
    exit: &Exit<VReg>,
    name: &dyn Fn(Loc) -> String,
) -> String {
    let (machine, (form, bounds)) = (&target.machine, target.form_for(opcode, &[], numbers));
    let (_, values) = target.encode(opcode, &[], numbers);
    let at =
        |site| operation.outputs.iter().chain(&operation.inputs).find(|place| place.0 == site).map(|place| place.1);
    let text = machine.format_with(form, |index| {
        let slot = bounds[index].slot;
        match (at(Site::Operand(slot)), machine.forms[form].operands[index].kind, &values[index]) {
            (Some(loc), ..) => name(loc),
            (_, OperandKind::Register(file), Expr::Const(number)) => machine.register_name(file, *number).to_owned(),
            _ if let Exit::Branch([taken, _]) = exit
                && target.templates[opcode.template].target_slot() == Some(slot) =>
            {
                format!("b{taken}")
            }
            (.., value) => print_expression(machine, value, &|symbol| &module.symbols[symbol].name),
        }
    });
    let fixed = |(site, loc): &(Site, Loc)| match *site {
        Site::Fixed(reg) if *loc != Loc::Physical(reg) => Some((name(Loc::Physical(reg)), name(*loc))),
        _ => None,
    };
    let tied = operation.inputs.iter().filter(|input| matches!(input.0, Site::Operand(_)));
    let tied = tied.filter_map(|&(site, loc)| Some((name(at(site).filter(|&shown| shown != loc)?), name(loc))));
    let before =
        tied.chain(operation.inputs.iter().filter_map(fixed)).map(|(to, from)| format!("{to} starts as {from}"));
    let after = operation.outputs.iter().filter_map(fixed).map(|(from, to)| format!("{from} becomes {to}"));
    let notes = Vec::from_iter(before.chain(after));
    if notes.is_empty() { text } else { format!("{text}  ; {}", notes.join(", ")) }
}
