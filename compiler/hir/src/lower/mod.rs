//! Lowers the HIR to IR in which every variable lives in a slot.

mod control;
mod debug;
mod jumps;
mod memory;

use std::sync::Arc;

use cranelift_entity::EntityRef;
use isakit_ir::debug::Variables;
use isakit_ir::{
    self as ir, Access, Builder, Detail, EffectKind, FunctionId, Intrinsic, Linkage, Module, Signature, Slot, Space,
    Symbol, Terminator, Value, Values,
};
use isakit_ops::{Build, Graph, Op, Width};
use rustc_hash::FxHashMap;

use crate::{Expr, ExprKind, Function, LabelId, Local, Operator, Program, Type};

#[derive(Clone, Copy, Debug, Default)]
pub struct Manner {
    /// Whether values are simplified as they are built, and loops are tested at the bottom.
    pub rewrite: bool,
    pub variables: Variables,
    pub keeps_journals: bool,
}

pub fn lower(program: &Program, rewrite: bool) -> Module {
    lower_with(program, Manner { rewrite, ..Manner::default() })
}

pub fn lower_with(program: &Program, manner: Manner) -> Module {
    let functions = program.functions.values().map(|function| lower_function(program, function, manner)).collect();
    Module { model: program.model, functions, globals: program.globals.clone() }
}

fn lower_function(program: &Program, source: &Function, manner: Manner) -> ir::Function {
    let Manner { rewrite, variables, keeps_journals } = manner;
    let signature = |width: &dyn Fn(Type) -> Width| {
        let result = (source.result != Type::Void).then(|| width(source.result));
        (source.params.iter().map(|&(_, ty)| width(ty)).collect(), Vec::from_iter(result))
    };
    let (params, results) = signature(&|ty| passed_width(program, source, ty));
    let mut function = ir::Function::new(&source.name, source.linkage, params, results);
    function.declared = signature(&Type::width);
    let passing = source
        .params
        .iter()
        .enumerate()
        .map(|(index, param)| source.passing.get(index).cloned().unwrap_or(param.1.passing()));
    function.signature = Signature::new(passing.collect(), source.result.is_float()).map(Arc::new);
    function.span = Some(source.span);
    (function.traits, function.siting) = (source.traits, source.siting.clone());
    if let Some(body) = &source.body {
        function.slots = source.locals.values().cloned().collect();
        function.debugging = debug::debugging(source, variables);
        function.journal = keeps_journals.then(Box::default);
        let mut builder = Builder::new(&mut function);
        (builder.rewrite, builder.span) = (rewrite, Some(source.span.into()));
        let mut lowering = Lowering {
            program,
            function: source,
            builder,
            loops: Vec::new(),
            targets: Vec::new(),
            labels: FxHashMap::default(),
            placed_labels: 0,
            rotate: rewrite,
            trace: None,
        };
        for (&(local, ty), argument) in
            source.params.iter().zip(lowering.builder.params()).filter(|_| !source.traits.is_naked)
        {
            let argument = lowering.resize(argument, ty.width(), false);
            let address = lowering.local_address(local);
            lowering.store(address, Access::new(Space::Data, false), argument);
        }
        let result = lowering.returned(body);
        lowering.builder.span = Some(end_of(body));
        lowering.builder.terminate(Terminator::Return(result));
        if lowering.placed_labels > 0 {
            jumps::make_reducible(&mut lowering.builder);
        }
    }
    function
}

/// Outside code may rely on a narrow value being extended to 32 bits, or to the end of its last word if that comes first.
/// Both sides extend what they give, and ignore those bits in what they get.
fn passed_width(program: &Program, callee: &Function, ty: Type) -> Width {
    match callee.linkage {
        Linkage::Internal => ty.width(),
        _ => outside_width(program, ty),
    }
}

fn outside_width(program: &Program, ty: Type) -> Width {
    ty.width().next_multiple_of(program.model.word).min(32).max(ty.width())
}

fn signature(args: &[Expr], result: Type) -> Option<Detail> {
    let passing =
        |arg: &Expr| if let ExprKind::Passed(passing, _) = &arg.kind { (**passing).clone() } else { arg.ty.passing() };
    Signature::new(args.iter().map(passing).collect(), result.is_float()).map(Arc::new).map(Detail::Signature)
}

fn end_of(expr: &Expr) -> ir::debug::Point {
    isakit_source::Span { start: expr.span.end.saturating_sub(1), ..expr.span }.into()
}

/// The widths of the values that stand for a type: one, or none.
fn widths(ty: Type) -> smallvec::SmallVec<[Width; 1]> {
    (ty != Type::Void).then(|| ty.width()).into_iter().collect()
}

struct Lowering<'a> {
    program: &'a Program,
    function: &'a Function,
    builder: Builder<'a>,
    loops: Vec<control::Exits>,
    /// The places of the stores whose values are being lowered.
    targets: Vec<(Value, Access)>,
    labels: FxHashMap<LabelId, ir::Block>,
    placed_labels: usize,
    rotate: bool,
    /// What [`Lowering::leave_a_trace`] writes to.
    trace: Option<Slot>,
}

impl Lowering<'_> {
    fn value(&mut self, expr: &Expr) -> Value {
        self.values_of(expr, expr.ty)[0]
    }

    /// The value of `expr` as `ty`, or nothing if that is `Void`. An expression that never finishes has no value of its
    /// own, so zero stands in.
    fn values_of(&mut self, expr: &Expr, ty: Type) -> Values {
        let value = self.expr(expr);
        widths(ty).iter().map(|&width| value.unwrap_or_else(|| self.builder.constant(width, 0))).collect()
    }

    fn expr(&mut self, expr: &Expr) -> Option<Value> {
        let outer = self.builder.span.replace(expr.span.into());
        let value = self.expr_kind(expr);
        self.builder.span = outer;
        value.filter(|_| expr.ty != Type::Void)
    }

    fn expr_kind(&mut self, expr: &Expr) -> Option<Value> {
        let width = expr.ty.width();
        match &expr.kind {
            ExprKind::Const(bits) => Some(self.builder.constant(width, *bits)),
            ExprKind::Address(symbol) => {
                let align = if let Symbol::Global(id) = *symbol { self.program.globals[id].align } else { 1 };
                Some(self.builder.aligned_address(*symbol, width, align))
            }
            ExprKind::LocalAddress(local) => Some(self.local_address(*local)),
            ExprKind::Load(place) => {
                let address = self.value(&place.address);
                Some(self.load(address, place.access, expr.ty))
            }
            ExprKind::Store(place, value) => {
                let address = self.value(&place.address);
                self.targets.push((address, place.access));
                let value = self.value(value);
                self.targets.pop();
                self.store(address, place.access, value);
                None
            }
            ExprKind::Current => {
                self.targets.last().copied().map(|(address, access)| self.load(address, access, expr.ty))
            }
            ExprKind::Fill { to, from, size, align } => {
                self.fill(to, from.as_deref(), *size, *align);
                None
            }
            ExprKind::Negate(operand) if expr.ty.is_float() => {
                let operand = self.value(operand);
                Some(self.with_constant(Op::Xor, operand, 1 << (width - 1)))
            }
            ExprKind::Negate(operand) => {
                let args = [self.builder.constant(width, 0), self.value(operand)];
                Some(self.builder.op(Op::Sub, width, &args))
            }
            ExprKind::SquareRoot(operand) => {
                let operand = self.value(operand);
                Some(self.builder.op(Op::FSqrt, width, &[operand]))
            }
            ExprKind::Not(operand) => {
                let operand = self.value(operand);
                Some(self.with_constant(Op::Xor, operand, u128::MAX))
            }
            ExprKind::Binary(operator, left, right) => Some(self.binary(*operator, left, right, width)),
            ExprKind::Convert(operand) => {
                let value = self.value(operand);
                Some(
                    operand
                        .ty
                        .conversion(expr.ty)
                        .fold(value, |value, (op, width)| self.builder.op(op, width, &[value])),
                )
            }
            ExprKind::Passed(_, operand) => self.expr(operand),
            ExprKind::Logical(..) => self.truth_value(expr),
            ExprKind::Call(callee, args) => self.call(*callee, args, expr.ty),
            ExprKind::Intrinsic(intrinsic, args) => {
                let result = self.effect(EffectKind::Intrinsic(*intrinsic), args, expr.ty);
                if matches!(intrinsic, Intrinsic::Exit | Intrinsic::LongJump) {
                    self.leave(Terminator::Unreachable)
                } else {
                    result
                }
            }
            ExprKind::Assembly { assembly, touches_memory, inputs, outputs } => {
                let kind = EffectKind::Intrinsic(Intrinsic::Assembly { touches_memory: *touches_memory });
                let args: Values = inputs.iter().map(|input| self.value(input)).collect();
                let widths: Vec<Width> = outputs.iter().map(|output| output.1.width()).collect();
                let results =
                    self.builder.detailed_effect(kind, Some(Detail::Assembly(assembly.clone())), &args, &widths);
                for (output, result) in outputs.iter().zip(results) {
                    let address = self.local_address(output.0);
                    self.store(address, Access::new(Space::Data, false), result);
                }
                None
            }
            ExprKind::Block(parts) => parts.iter().fold(None, |_, part| self.expr(part)),
            ExprKind::If { arms, otherwise } => self.choice(arms, otherwise.as_deref(), expr.ty),
            ExprKind::Loop { condition, body, step } => {
                self.repetition(condition.as_deref(), body, step.as_deref(), expr.ty)
            }
            ExprKind::Break(value) => self.break_loop(value.as_deref()),
            ExprKind::CallIndirect(callee, args) => self.call_indirect(callee, args, expr.ty),
            ExprKind::Label(label) => {
                self.label(*label);
                None
            }
            ExprKind::Goto(label) => {
                self.leave_a_trace();
                let block = self.label_block(*label);
                self.leave(Terminator::Jump(ir::Edge::new(block, &[])))
            }
            ExprKind::Switch { value, cases, default } => self.switch(value, cases, *default),
            ExprKind::Continue => self.continue_loop(),
            ExprKind::Return(value) => {
                let values = value.as_ref().map_or(Values::new(), |value| self.returned(value));
                self.leave(Terminator::Return(values))
            }
        }
    }

    fn returned(&mut self, expr: &Expr) -> Values {
        let (function, values) = (self.function, self.values_of(expr, self.function.result));
        values.iter().map(|&value| self.widen(value, function, function.result)).collect()
    }

    fn call(&mut self, id: FunctionId, args: &[Expr], result: Type) -> Option<Value> {
        let callee = &self.program.functions[id];
        let mut values = Values::new();
        for (arg, &(_, ty)) in args.iter().zip(&callee.params) {
            let value = self.value(arg);
            values.push(self.widen(value, callee, ty));
        }
        let mut results = widths(result);
        results.iter_mut().for_each(|width| *width = passed_width(self.program, callee, result));
        let value =
            *self.builder.detailed_effect(EffectKind::Call(id), signature(args, result), &values, &results).first()?;
        Some(self.resize(value, result.width(), false))
    }

    fn call_indirect(&mut self, callee: &Expr, args: &[Expr], result: Type) -> Option<Value> {
        let mut values = Values::from_slice(&[self.value(callee)]);
        for arg in args {
            let value = self.value(arg);
            values.push(self.resize(value, outside_width(self.program, arg.ty), arg.ty.is_signed()));
        }
        let results: Vec<Width> = widths(result).iter().map(|_| outside_width(self.program, result)).collect();
        let value = *self
            .builder
            .detailed_effect(EffectKind::CallIndirect, signature(args, result), &values, &results)
            .first()?;
        Some(self.resize(value, result.width(), false))
    }

    fn widen(&mut self, value: Value, callee: &Function, ty: Type) -> Value {
        self.resize(value, passed_width(self.program, callee, ty), ty.is_signed())
    }

    fn effect(&mut self, kind: EffectKind, args: &[Expr], result: Type) -> Option<Value> {
        let args: Values = args.iter().map(|arg| self.value(arg)).collect();
        self.builder.effect(kind, &args, &widths(result)).first().copied()
    }

    fn binary(&mut self, operator: Operator, left: &Expr, right: &Expr, width: Width) -> Value {
        let op = operator.op(left.ty.is_signed());
        let [x, mut y] = operator.ordered(self.value(left), self.value(right));
        if left.ty.is_float() {
            let (op, inverts) = operator.float_op();
            let result = self.builder.op(op, width, &[x, y]);
            return if inverts { self.with_constant(Op::Xor, result, 1) } else { result };
        }
        if op.is_division() {
            return self.builder.divide(op, x, y);
        }
        if op.is_shift() && width.is_power_of_two() {
            y = self.resize(y, width, false);
            y = self.with_constant(Op::And, y, (width - 1).into());
        } else if op.is_shift() {
            y = self.with_constant(Op::URem, y, width.into());
            y = self.resize(y, width, false);
        }
        self.builder.op(op, width, &[x, y])
    }

    fn with_constant(&mut self, op: Op, x: Value, bits: u128) -> Value {
        let width = self.builder.width(x);
        let y = self.builder.constant(width, bits);
        self.builder.op(op, if op.is_comparison() { 1 } else { width }, &[x, y])
    }

    /// Unlike [`Build::resize`], this rewrites only if the builder is set to.
    fn resize(&mut self, value: Value, width: Width, signed: bool) -> Value {
        let from = self.builder.width(value);
        let extend = if signed { Op::SExt } else { Op::ZExt };
        if from == width {
            value
        } else {
            self.builder.op(if from > width { Op::Trunc } else { extend }, width, &[value])
        }
    }

    fn local_address(&mut self, local: Local) -> Value {
        self.builder.slot_address(Slot::new(local.index()), self.program.model.pointer)
    }
}
