//! Checks the invariants of the IR:
//!
//! - The entry's parameters are the function's, and nothing jumps to it. Only an import has no blocks.
//! - An operation's operands have lower ids than it has, and the widths that its operator asks for.
//! - A floating division has a constant divisor that is neither 0 nor -1.
//! - Every parameter and result under a use is defined on all paths to that use.
//! - Edges, calls, returns, memory accesses and intrinsics have the right number and widths of values.
//! - A global's initial scalars are whole units, in order, apart, and within its size.

use cranelift_entity::SecondaryMap;
use isakit_ops::{MAX_WIDTH, Op, Width, mask};

use crate::{
    Block, Cfg, Def, EffectData, EffectKind, Function, Global, Intrinsic, Linkage, Module, Space, Terminator, Value,
};

pub fn verify(module: &Module) -> Result<(), String> {
    for global in module.globals.values() {
        verify_global(module, global).map_err(|problem| format!("in `{}`: {problem}", global.name))?;
    }
    for function in module.functions.values() {
        let verifier = Verifier { module, function, cfg: Cfg::new(function) };
        verifier.run().map_err(|problem| format!("{problem}, in\n{}", module.display(function, None)))?;
    }
    Ok(())
}

/// As [`verify`], without printing a function that may be too broken to print.
pub(crate) fn is_sound(module: &Module) -> bool {
    module.globals.values().all(|global| verify_global(module, global).is_ok())
        && module
            .functions
            .values()
            .all(|function| Verifier { module, function, cfg: Cfg::new(function) }.run().is_ok())
}

macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err(format!($($message)*));
        }
    };
}

fn verify_global(module: &Module, global: &Global) -> Result<(), String> {
    let mut end = 0;
    for initial in &global.initial {
        require!(initial.offset >= end, "the scalar at {} is out of order", initial.offset);
        require!(initial.width % module.model.unit == 0, "the scalar at {} is not whole units", initial.offset);
        end = initial.offset + module.model.size_of(initial.width);
    }
    require!(end <= global.size, "the initial value is larger than the global");
    Ok(())
}

/// From where in a block a value can be used: 0 for a parameter, else one past its effect's index.
type Point = (Block, usize);

struct Verifier<'a> {
    module: &'a Module,
    function: &'a Function,
    cfg: Cfg,
}

impl Verifier<'_> {
    fn run(&self) -> Result<(), String> {
        let function = self.function;
        require!(function.blocks.is_empty() == (function.linkage == Linkage::Import), "only an import has no body");
        if function.blocks.is_empty() {
            return Ok(());
        }
        let entry = function.entry();
        require!(self.widths(&function.blocks[entry].params) == function.params, "the entry has the wrong parameters");
        require!(self.cfg.predecessors(entry).is_empty(), "the entry has a predecessor");
        for value in function.values.keys() {
            require!(self.is_well_formed(value), "{value} is ill-formed: {:?}", function.values[value]);
        }
        let available = self.availability()?;
        for &block in &self.cfg.order {
            let data = &function.blocks[block];
            let reaches =
                |value: Value, index| available[value].is_some_and(|point| self.precedes(point, (block, index)));
            for (index, &effect) in data.effects.iter().enumerate() {
                let effect = &function.effects[effect];
                require!(self.effect_fits(effect), "effect {index} of {block} has the wrong widths");
                for &arg in &effect.args {
                    require!(reaches(arg, index), "{arg} is not defined at effect {index} of {block}");
                }
            }
            require!(self.terminator_fits(&data.terminator), "the terminator of {block} has the wrong widths");
            for value in data.terminator.uses() {
                require!(reaches(value, data.effects.len()), "{value} is not defined at the end of {block}");
            }
        }
        Ok(())
    }

    /// The earliest point at which each value can be computed, if there is one.
    fn availability(&self) -> Result<SecondaryMap<Value, Option<Point>>, String> {
        let function = self.function;
        let mut available = SecondaryMap::<Value, Option<Point>>::new();
        for &block in &self.cfg.order {
            let data = &function.blocks[block];
            let params = data.params.iter().map(|&param| (param, Def::Param(block), 0));
            let results = data.effects.iter().zip(1..).flat_map(|(&effect, index)| {
                function.effects[effect].results.iter().map(move |&result| (result, Def::Result(effect), index))
            });
            for (value, def, index) in params.chain(results) {
                require!(function.values[value].def == def, "{value} does not name what defines it");
                require!(available[value].replace((block, index)).is_none(), "{value} is defined twice");
            }
        }
        for (value, data) in &function.values {
            if !matches!(data.def, Def::Param(_) | Def::Result(_)) {
                available[value] =
                    function.operands(value).iter().try_fold((function.entry(), 0), |latest, &operand| {
                        let point = available[operand]?;
                        if self.precedes(latest, point) {
                            Some(point)
                        } else {
                            self.precedes(point, latest).then_some(latest)
                        }
                    });
            }
        }
        Ok(available)
    }

    fn precedes(&self, a: Point, b: Point) -> bool {
        if a.0 == b.0 { a.1 <= b.1 } else { self.cfg.dominates(a.0, b.0) }
    }

    fn is_well_formed(&self, value: Value) -> bool {
        let function = self.function;
        let (width, operands) = (function.values[value].width, function.operands(value));
        if !(1..=MAX_WIDTH).contains(&width) || operands.iter().any(|&operand| operand >= value) {
            return false;
        }
        let from = self.widths(operands);
        match function.values[value].def {
            Def::Const(bits) => bits <= mask(width),
            Def::SlotAddress(slot) => function.slots.is_valid(slot),
            Def::Op(Op::ZExt | Op::SExt, _) => from[0] < width,
            Def::Op(Op::Trunc, _) => from[0] > width,
            Def::Op(Op::Select, _) => from == [1, width, width],
            Def::Op(Op::Carry | Op::Overflow, _) => width == 1 && from == [from[0], from[0], 1],
            Def::Op(op, _) if op.arity() == 1 => [from[0], width].iter().all(|width| matches!(width, 32 | 64)),
            Def::Op(op, _) if op.is_test() => width == 1 && from[0] == from[1],
            Def::Op(op, [_, y, _]) => {
                let cannot_fault = || function.constant_of(y).is_some_and(|bits| bits != 0 && bits != mask(width));
                from == [width, width] && (!op.is_division() || cannot_fault())
            }
            Def::Address(_) | Def::Param(_) | Def::Result(_) => true,
        }
    }

    fn effect_fits(&self, effect: &EffectData) -> bool {
        let model = self.module.model;
        let (args, results) = (self.widths(&effect.args), self.widths(&effect.results));
        match (effect.kind, &args[..], &results[..]) {
            (EffectKind::Load(access), &[address], &[value]) | (EffectKind::Store(access), &[address, value], []) => {
                match access.space {
                    Space::Data => address == model.pointer && value % model.unit == 0,
                    Space::Code => address == model.code_pointer,
                }
            }
            (EffectKind::Divide(op), [x, y], [result]) => op.is_division() && x == y && x == result,
            (EffectKind::Call(callee), ..) => self
                .module
                .functions
                .get(callee)
                .is_some_and(|callee| args == callee.params && results == callee.results),
            (EffectKind::CallIndirect, args, _) => args.first() == Some(&model.code_pointer),
            (EffectKind::Intrinsic(intrinsic), args, results) => matches!(
                (intrinsic, args, results),
                (Intrinsic::PutChar | Intrinsic::Exit, [8], [])
                    | (Intrinsic::GetChar, [], [16])
                    | (Intrinsic::ReadByte, [], [8])
                    | (Intrinsic::EndOfInput, [], [1])
                    | (Intrinsic::Print { .. }, [_], [])
                    | (Intrinsic::Cycles, [], [32])
                    | (Intrinsic::Barrier, [], [])
                    | (Intrinsic::Assembly { .. }, _, _)
                    | (Intrinsic::SetJump, [_], [_])
                    | (Intrinsic::LongJump, [_, _], [])
                    | (Intrinsic::SaveReturn | Intrinsic::RestoreReturn, [_], [])
                    | (Intrinsic::SystemCall, [_, _, _, _], [_])
            ),
            _ => false,
        }
    }

    fn terminator_fits(&self, terminator: &Terminator) -> bool {
        let operands = self.widths(terminator.operands());
        let operands_fit = match terminator {
            Terminator::Branch { .. } => operands == [1],
            Terminator::Table(table) => table.entries.iter().all(|&way| way < table.ways.len()),
            Terminator::Return(_) => operands == self.function.results,
            Terminator::Jump(_) | Terminator::Unreachable => true,
        };
        let params = |block: Block| self.widths(&self.function.blocks[block].params);
        operands_fit && terminator.edges().all(|edge| self.widths(&edge.args) == params(edge.block))
    }

    fn widths(&self, values: &[Value]) -> Vec<Width> {
        values.iter().map(|&value| self.function.values[value].width).collect()
    }
}
