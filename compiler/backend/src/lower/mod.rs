//! Legalisation: scheduled IR of any width becomes statements over words, with operators that the machine has.
//!
//! Narrow values are widened, wide ones are split, and what is left calls a routine of the runtime library.

mod access;
mod arithmetic;
mod assembly;
mod body;
mod builder;
mod calls;
mod floats;
mod jumps;
mod narrow;
mod needed;
mod passing;
mod placement;
mod services;
mod shifts;
mod tables;

use cranelift_entity::{EntitySet, SecondaryMap};
use isakit_ir::debug::Point;
use isakit_ir::{self as ir, Def, EffectKind, Schedule, Space, Step, Terminator, Value};
use isakit_ops::{NodeId, Op, Width};
use rustc_hash::FxHashSet;
use smallvec::smallvec;

pub use body::{Block, Body, Content, Kind, Statement, Words};
pub use builder::Builder;
pub use calls::{Callee, Routine};
pub use tables::jump_for_tables;

use crate::emit::Frame;
use crate::fuse::Fused;
use crate::graph::Atom;
use crate::mir::Exit;
use crate::program::{Program, Source};
use crate::target::{Convention, Reg, RegSet, Target};

/// What lowering learned about the frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Needs {
    /// Words at the bottom of the frame for arguments and results that miss the registers.
    pub outgoing_words: u64,
    /// Address units at the top of the frame, for what arrives in registers and is wanted in memory.
    pub homes: u64,
    /// The registers that results are left in.
    pub results: RegSet,
    pub makes_calls: bool,
    /// Whether the code holds offsets that move when the frame grows.
    pub depends_on_frame: bool,
}

/// Gives each edge from a fork to a join a block of its own, where what only that edge needs can be computed.
pub fn split_edges(mut function: ir::Function) -> ir::Function {
    let mut ways_in = function.per_block::<u32>();
    function.blocks.values().flat_map(|block| block.terminator.edges()).for_each(|edge| ways_in[edge.block] += 1);
    for block in function.blocks.keys() {
        let mut terminator = function.blocks[block].terminator.clone();
        let forks = !matches!(terminator, Terminator::Jump(_));
        for edge in terminator.edges_mut().filter(|edge| forks && (ways_in[edge.block] > 1 || !edge.args.is_empty())) {
            let middle = function.add_block(&[]);
            function.blocks[middle].span = function.blocks[block].span;
            function.blocks[middle].terminator = Terminator::Jump(std::mem::replace(edge, ir::Edge::new(middle, &[])));
        }
        function.blocks[block].terminator = terminator;
    }
    function
}

/// Whether an operation becomes only an expression, which the selector computes wherever it is missing. A
/// comparison does only if nothing but branches use it.
pub fn is_expression(target: &Target, function: &ir::Function, value: Value) -> bool {
    let (Def::Op(op, [x, y, _]), word) = (function.values[value].def, target.machine.word) else { return false };
    let is_one_word = [value, x].iter().all(|&it| (2..=word).contains(&function.values[it].width));
    op.is_comparison()
        || is_one_word
            && match op {
                Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor | Op::ZExt | Op::SExt | Op::Trunc => true,
                Op::Shl | Op::Mul if op == Op::Shl || function.constant_of(y).is_some() => {
                    target.cost_of(op).is_some() && target.cost_of(Op::Shl).is_some()
                }
                Op::LShr | Op::AShr => target.cost_of(op).is_some() && target.shifts_right(),
                _ => false,
            }
}

/// The function's edges must have been split.
pub fn lower(
    program: &mut Program,
    source: Source,
    (schedule, fused): (&Schedule, &Fused),
    convention: &Convention,
    frame: &Frame,
) -> (Body, Needs) {
    let function = source.function();
    let floating = floats::floating_values(program.target, function, schedule);
    let mut lowering = Lowering {
        code: Builder::new(program.target, program.registers),
        extended: narrow::extended_params(function, schedule, &floating, program.target.machine.word),
        floating,
        program,
        source,
        function,
        convention,
        frame,
        words: function.per_value(),
        blocks: function.per_block(),
        in_register: needed::needed_in_registers(function, schedule, fused),
        fused,
        needs: Needs::default(),
        way_back: Vec::new(),
        record_result: None,
    };
    lowering.code.for_size = lowering.program.is_for_size();
    let (mut arriving, mut repeated) = (vec![Words::new()], FxHashSet::default());
    for &block in &schedule.order[1..] {
        let (created, nodes) = lowering.code.new_block(lowering.contents(&function.blocks[block].params));
        lowering.blocks[block] = created;
        arriving.push(nodes);
    }
    for (&block, nodes) in schedule.order.iter().zip(arriving) {
        let params = &function.blocks[block].params;
        if block == schedule.order[0] {
            lowering.enter(params);
        } else {
            lowering.code.weight = schedule.frequencies[block];
            lowering.code.begin(lowering.blocks[block]);
            let words = lowering.unpack(&nodes);
            lowering.define_all(params, &words);
            for &param in params.iter().filter(|&&param| lowering.extended.contains(param)) {
                lowering.code.graph.set_narrow(lowering.words[param][0], function.values[param].width);
            }
        }
        lowering.code.current().origin = Some(block);
        for &step in &schedule.steps[block] {
            match step {
                Step::Value(value) => {
                    let first_new = lowering.code.graph.len();
                    lowering.compute(value);
                    // It may have turned out to be an earlier node, whose place stands.
                    let own = lowering.words[value].iter().filter(|node| node.index() >= first_new);
                    repeated.extend(own.filter(|_| schedule.repeated.contains(value)));
                }
                Step::Effect(effect) => lowering.effect(&function.effects[effect]),
            }
            lowering.code.place_nodes();
        }
        for &value in &schedule.before_loops[block] {
            let word = lowering.words[value].first().copied();
            word.into_iter().for_each(|word| drop(lowering.code.push(Kind::Again(word), &[], 0)));
        }
        lowering.terminate(&function.blocks[block], &schedule.repeated);
    }
    let words = if function.debugging.moments.is_empty() { SecondaryMap::new() } else { lowering.words };
    (Body { words, repeated, ..lowering.code.finish() }, lowering.needs)
}

struct Lowering<'a, 't> {
    code: Builder<'t>,
    program: &'a mut Program<'t>,
    source: Source<'a>,
    function: &'a ir::Function,
    convention: &'a Convention,
    frame: &'a Frame,
    fused: &'a Fused,
    words: SecondaryMap<Value, Words>,
    blocks: SecondaryMap<ir::Block, usize>,
    in_register: SecondaryMap<Value, bool>,
    floating: SecondaryMap<Value, bool>,
    /// The narrow parameters that have zeros above them.
    extended: EntitySet<Value>,
    needs: Needs,
    record_result: Option<passing::RecordResult>,
    /// What `longjmp` puts in the link and the stack pointer as it returns.
    way_back: Vec<(Reg, NodeId)>,
}

impl Lowering<'_, '_> {
    fn width(&self, value: Value) -> Width {
        self.function.values[value].width
    }

    fn count_words(&self, values: &[Value]) -> usize {
        values.iter().map(|&value| self.code.words_in(self.width(value))).sum()
    }

    /// The registers that these values are kept in.
    fn contents(&self, values: &[Value]) -> Vec<Content> {
        let of_value = |&value: &Value| match self.floating[value] {
            true => std::iter::repeat_n(Content::Float(self.width(value)), 1),
            false => std::iter::repeat_n(Content::Word, self.code.words_in(self.width(value))),
        };
        values.iter().flat_map(of_value).collect()
    }

    /// The nodes for the registers that `value` takes when it is kept as `like` is.
    fn packed(&mut self, value: Value, like: Value) -> Words {
        if self.floating[like] {
            return smallvec![self.float(value)];
        }
        let words = self.words(value);
        if self.extended.contains(like) { self.code.clean(&words, self.width(value), false) } else { words }
    }

    fn unpack(&mut self, nodes: &[NodeId]) -> Words {
        nodes.iter().flat_map(|&node| self.code.words_of(node)).collect()
    }

    fn define_all(&mut self, values: &[Value], mut words: &[NodeId]) {
        for &value in values {
            let (own, rest) = words.split_at(self.code.words_in(self.width(value)));
            (self.words[value], words) = (own.into(), rest);
        }
    }

    fn words(&mut self, value: Value) -> Words {
        let width = self.width(value);
        match self.function.values[value].def {
            Def::Const(bits) => self.code.constant(width, bits),
            Def::Address(symbol) => {
                let atom = Atom::Symbol(self.program.symbol(self.source.unit, symbol));
                let address = self.code.graph.atom(atom, width.next_multiple_of(self.code.word));
                self.code.split(address)
            }
            Def::SlotAddress(slot) => self.slot_address(slot, 0),
            _ => self.words[value].clone(),
        }
    }

    fn all_words(&mut self, values: &[Value]) -> Vec<NodeId> {
        values.iter().flat_map(|&value| self.words(value)).collect()
    }

    fn slot_address(&mut self, slot: ir::Slot, offset: i128) -> Words {
        self.needs.depends_on_frame = true;
        self.code.frame_address(i128::from(self.frame.local(slot)) + offset)
    }

    fn compute(&mut self, value: Value) {
        let data = &self.function.values[value];
        let Def::Op(op, [x, y, z]) = data.def else { return };
        if !self.in_register[value] {
            return;
        }
        self.code.span = data.span.or(self.code.span.map(Point::displaced));
        let (from, width) = (self.width(x), data.width);
        self.words[value] = match (op, self.function.values[x].def, self.function.constant_of(y)) {
            _ if let Some((index, inputs)) = self.fused.roots.get(&value) => {
                let args = self.all_words(inputs);
                self.code.push(Kind::Fused(*index), &args, 1)
            }
            (Op::Add, Def::SlotAddress(slot), Some(offset)) => {
                self.slot_address(slot, isakit_ops::to_signed(offset, width))
            }
            (Op::Xor | Op::And, ..)
                if self.floating[value]
                    && let Some(words) = self.change_sign(value) =>
            {
                words
            }
            (Op::Select, ..)
                if !self.floating[value]
                    && self.code.target.can_choose(self.code.registers)
                    && let Some(condition) = self.plain_condition(x) =>
            {
                let pairs = self.words(y).into_iter().zip(self.words(z));
                pairs.map(|(first, second)| self.code.choose(condition, first, second)).collect()
            }
            (Op::Select, ..) => {
                let (choices, arms) = ([self.packed(y, value), self.packed(z, value)], self.code.arms());
                self.branch(x, arms);
                let merged = self.code.merge(arms, choices);
                self.unpack(&merged)
            }
            _ if op.is_float() => self.float_operator(op, [x, y], width),
            (Op::ZExt | Op::SExt | Op::Trunc, ..) => {
                let words = self.words(x);
                self.code.resize(&words, from, width, op == Op::SExt)
            }
            _ => {
                let (x, y) = (self.words(x), self.words(y));
                self.binary(op, from, &x, &y)
            }
        };
    }

    /// The condition as one comparison of words, if it is one.
    fn plain_condition(&mut self, condition: Value) -> Option<NodeId> {
        match self.function.values[condition].def {
            Def::Op(op, _) if !self.in_register[condition] && !op.is_comparison() => None,
            Def::Op(op, [x, y, _]) if !self.in_register[condition] => {
                let (&[left], &[right]) = (&self.words(x)[..], &self.words(y)[..]) else { return None };
                Some(self.code.condition(op, self.width(x), left, right))
            }
            _ => {
                let (word, zero) = (self.words(condition)[0], self.code.graph.word_const(0));
                Some(self.code.condition(Op::Ne, self.code.word, word, zero))
            }
        }
    }

    fn binary(&mut self, op: Op, width: Width, x: &[NodeId], y: &[NodeId]) -> Words {
        match op {
            _ if op.is_comparison() => smallvec![self.code.test(op, width, x, y)],
            Op::UMulHigh | Op::SMulHigh => {
                let [x, y] = [x, y].map(|words| self.code.resize(words, width, 2 * width, op.is_signed()));
                let (product, amount) =
                    (self.binary(Op::Mul, 2 * width, &x, &y), self.code.constant(2 * width, width.into()));
                let high = self.binary(Op::LShr, 2 * width, &product, &amount);
                self.code.resize(&high, 2 * width, width, false)
            }
            Op::Carry | Op::Overflow => unreachable!("only descriptions use {op:?}"),
            _ => {
                let words =
                    self.code.arithmetic(op, width, x, y).unwrap_or_else(|| self.call_operator(op, width, x, y));
                let is_logic = matches!(op, Op::And | Op::Or | Op::Xor);
                if width == 1 && !is_logic { self.code.resize(&words, self.code.word, 1, false) } else { words }
            }
        }
    }

    fn effect(&mut self, effect: &ir::EffectData) {
        self.code.span = effect.span.or(self.code.span.map(Point::displaced));
        let machine = &self.code.target.machine;
        let memory = |space| if space == Space::Code { machine.code_memory } else { machine.abi.data_memory };
        let args: Vec<Words> = effect.args.iter().map(|&arg| self.words(arg)).collect();
        let flat = || args.iter().flatten().copied().collect::<Words>();
        let results = match effect.kind {
            EffectKind::Load(access) if self.floating[effect.results[0]] && !access.volatile => {
                let float = self.code.load_float(memory(access.space), &args[0], self.width(effect.results[0]));
                self.code.words_of(float)
            }
            EffectKind::Load(access) => {
                self.load(memory(access.space), &args[0], self.width(effect.results[0]), access.volatile)
            }
            EffectKind::Store(access) => {
                self.store(memory(access.space), &args[0], self.width(effect.args[1]), &args[1]);
                Words::new()
            }
            EffectKind::Divide(op) => self.binary(op, self.width(effect.args[0]), &args[0], &args[1]),
            EffectKind::Call(id) => {
                let callee = self.program.callee(self.source.unit, id);
                self.call_function(&callee, &[], effect)
            }
            EffectKind::CallIndirect => self.call_indirect(effect),
            EffectKind::Intrinsic(intrinsic) => self.intrinsic(intrinsic, effect, &flat()),
        };
        self.define_all(&effect.results, &results);
    }

    fn terminate(&mut self, block: &ir::BlockData, repeated: &EntitySet<Value>) {
        // An argument that is computed only now belongs to some earlier line.
        let is_late = block.terminator.edges().flat_map(|edge| &edge.args).any(|&arg| repeated.contains(arg));
        self.code.span = block.span.filter(|_| !is_late).or(self.code.span.map(Point::displaced));
        match &block.terminator {
            Terminator::Jump(edge) => {
                let pairs = edge.args.iter().zip(&self.function.blocks[edge.block].params);
                let args = pairs.flat_map(|(&arg, &param)| self.packed(arg, param)).collect();
                self.code.end(Exit::Jump(self.blocks[edge.block], args));
            }
            Terminator::Branch { condition, then, otherwise } => {
                self.branch(*condition, [then, otherwise].map(|edge| self.blocks[edge.block]));
            }
            Terminator::Table(table) => self.jump_through(table),
            Terminator::Return(values) => self.leave(values),
            Terminator::Unreachable => self.code.end(Exit::Stop),
        }
    }

    fn branch(&mut self, condition: Value, [holds, fails]: [usize; 2]) {
        let (op, x, y) = match self.function.values[condition].def {
            Def::Op(op, [x, y, _]) if !self.in_register[condition] => (op, x, y),
            _ => {
                let (word, zero) = (self.words(condition)[0], self.code.graph.word_const(0));
                return self.code.branch(Op::Ne, word, zero, [holds, fails]);
            }
        };
        match op {
            Op::Xor if self.function.constant_of(y) == Some(0) => self.branch(x, [holds, fails]),
            Op::Xor => self.branch(x, [fails, holds]),
            Op::And | Op::Or => {
                let (undecided, _) = self.code.new_block([]);
                self.branch(x, if op == Op::And { [undecided, fails] } else { [holds, undecided] });
                self.code.begin(undecided);
                self.branch(y, [holds, fails]);
            }
            _ if op.is_float() => self.branch_on_floats(op, [x, y], [holds, fails]),
            _ => {
                let (left, right) = (self.words(x), self.words(y));
                self.code.compare(op, self.width(x), &left, &right, [holds, fails]);
            }
        }
    }
}
