//! Builds a [`Body`], one block at a time, from values of any width.

use isakit_ir::debug::Point;
use isakit_ops::{Build, Graph, Node, NodeId, Op, Width, mask, sign_bits, to_signed};
use isakit_spec::MemoryId;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

use super::body::{Block, Body, Content, Kind, Statement, Words, arrange};
use crate::graph::{Atom, WordGraph};
use crate::mir::{Exit, Loc, VReg};
use crate::target::{Reg, Target};

pub struct Builder<'a> {
    pub target: &'a Target,
    pub graph: WordGraph,
    pub word: Width,
    /// How many registers the allocator will have.
    pub registers: usize,
    pub span: Option<Point>,
    /// Of the blocks that are begun.
    pub weight: f32,
    pub for_size: bool,
    blocks: Vec<Block>,
    /// The blocks in the order in which they were begun; the last is being filled.
    order: Vec<usize>,
    placed_nodes: u32,
    vregs: u32,
    floats: FxHashSet<VReg>,
    loads: u32,
    /// Addresses that were split into words, so that they can be put together again.
    split_addresses: FxHashMap<Words, NodeId>,
}

impl<'a> Builder<'a> {
    pub fn new(target: &'a Target, registers: usize) -> Builder<'a> {
        let (machine, mut graph) = (&target.machine, WordGraph::new(target.machine.word));
        graph.address_bits = machine.memories.values().map(|memory| memory.address).max().unwrap_or(machine.word);
        Builder {
            target,
            graph,
            word: target.machine.word,
            registers,
            span: None,
            weight: 1.0,
            for_size: false,
            blocks: vec![Block { weight: 1.0, ..Block::default() }],
            order: vec![0],
            placed_nodes: 0,
            vregs: 0,
            floats: FxHashSet::default(),
            loads: 0,
            split_addresses: FxHashMap::default(),
        }
    }

    pub fn finish(self) -> Body {
        Body {
            graph: self.graph,
            blocks: arrange(self.blocks, &self.order),
            vregs: self.vregs,
            floats: self.floats,
            registers: self.registers,
            for_size: self.for_size,
            repeated: FxHashSet::default(),
            words: Default::default(),
        }
    }

    pub fn words_in(&self, width: Width) -> usize {
        width.div_ceil(self.word) as usize
    }

    /// A block and its parameters.
    pub fn new_block(&mut self, params: impl IntoIterator<Item = Content>) -> (usize, Words) {
        let (params, words) = self.fresh(params);
        self.blocks.push(Block { params, ..Block::default() });
        (self.blocks.len() - 1, words)
    }

    pub fn begin(&mut self, block: usize) {
        self.order.push(block);
        self.blocks[block].weight = self.weight;
    }

    pub fn end(&mut self, exit: Exit<NodeId>) {
        // Even with no nodes to place, this gives the source of whatever makes the arguments.
        if matches!(exit, Exit::Jump(..)) {
            self.push(Kind::Compute, &[], 0);
        }
        self.current().exit = exit;
    }

    /// Adds a statement, and gives the words that result.
    pub fn push(&mut self, kind: Kind, args: &[NodeId], results: usize) -> Words {
        self.push_giving(kind, args, std::iter::repeat_n(Content::Word, results))
    }

    pub fn push_giving(&mut self, kind: Kind, args: &[NodeId], results: impl IntoIterator<Item = Content>) -> Words {
        let nodes = self.placed_nodes..self.graph.len() as u32;
        self.placed_nodes = nodes.end;
        let (results, words) = self.fresh(results);
        let statement = Statement { kind, args: args.into(), results: results.into(), nodes, span: self.span };
        self.current().statements.push(statement);
        words
    }

    /// Fixes the place and source of the nodes made so far.
    pub fn place_nodes(&mut self) {
        if self.placed_nodes < self.graph.len() as u32 {
            self.push(Kind::Compute, &[], 0);
        }
    }

    pub fn constant(&mut self, width: Width, bits: u128) -> Words {
        // Extending by the sign gives small negative numbers the best chance of fitting an immediate.
        let bits = if width == 1 { bits } else { to_signed(bits, width) as u128 };
        (0..self.words_in(width) as u32).map(|index| self.graph.word_const(bits >> (index * self.word))).collect()
    }

    pub fn as_const(&self, words: &[NodeId]) -> Option<u128> {
        words.iter().rev().try_fold(0, |high: u128, &word| Some(high << self.word | self.graph.as_const(word)?))
    }

    /// The words of a static node that is a whole number of words wide.
    pub fn split(&mut self, node: NodeId) -> Words {
        let count = self.words_in(self.graph.width(node)) as u32;
        let words: Words = (0..count).map(|index| self.graph.slice(node, index * self.word, self.word)).collect();
        self.split_addresses.insert(words.clone(), node);
        words
    }

    /// The words as one static node, if they are a constant or a symbol's address.
    pub fn as_static(&mut self, words: &[NodeId]) -> Option<NodeId> {
        match self.as_const(words) {
            Some(bits) => Some(self.graph.constant(words.len() as u32 * self.word, bits)),
            None => self.split_addresses.get(words).copied(),
        }
    }

    pub fn physical(&mut self, regs: &[Reg]) -> Words {
        regs.iter().map(|&reg| self.graph.held(Loc::Physical(reg))).collect()
    }

    /// Brings a `from`-bit value to `to` bits, with every bit of the result's words defined if it grows.
    pub fn resize(&mut self, words: &[NodeId], from: Width, to: Width, signed: bool) -> Words {
        let mut words: Words = words.iter().copied().take(self.words_in(to)).collect();
        if to == 1 && from > 1 {
            words[0] = self.graph.binary_const(Op::And, words[0], 1);
        }
        if to <= from {
            return words;
        }
        let last = words.len() - 1;
        let top = from - last as u32 * self.word;
        // Only a value of one bit is known to have nothing above it, not the last bit of a longer one.
        if top == 1 && last > 0 {
            words[last] = self.graph.binary_const(Op::And, words[last], 1);
        }
        words[last] = self.extend_word(words[last], top, signed);
        if words.len() < self.words_in(to) {
            let above = self.shift_down(if signed { Op::AShr } else { Op::LShr }, words[last], self.word);
            words.resize(self.words_in(to), above);
        }
        words
    }

    /// Defines the bits of the top word that lie above the value.
    pub fn clean(&mut self, words: &[NodeId], width: Width, signed: bool) -> Words {
        self.resize(words, width, words.len() as u32 * self.word, signed)
    }

    fn extend_word(&mut self, word: NodeId, from: Width, signed: bool) -> NodeId {
        match (from, signed) {
            (1, false) => word,
            (1, true) => self.graph.negate(word),
            (_, false) => self.graph.binary_const(Op::And, word, mask(from)),
            _ if sign_bits(&self.graph, word) > self.word - from => word,
            _ => {
                let source = self.graph.only_bits(word, mask(from));
                if let Some(bits) = self.graph.as_const(source) {
                    return self.graph.word_const(to_signed(bits, from) as u128);
                }
                let low = self.low_part(source, from);
                self.graph.build_raw(Op::SExt, self.word, &[low])
            }
        }
    }

    /// The low bits of a word, as an operand for an instruction of that width.
    pub fn low_part(&mut self, word: NodeId, width: Width) -> NodeId {
        let word = self.graph.only_bits(word, mask(width));
        match self.graph.node(word) {
            Node::Const(bits) => self.graph.constant(width, bits),
            Node::Op(Op::ZExt | Op::SExt, [narrow, ..]) if self.graph.width(narrow) == width => narrow,
            _ => self.graph.build_raw(Op::Trunc, width, &[word]),
        }
    }

    /// Two values of at most one word, as the machine can compare them.
    fn comparands(&mut self, op: Op, width: Width, sides: [NodeId; 2]) -> [NodeId; 2] {
        let is_narrow = width < self.word && self.target.compares_at(width);
        sides.map(
            |side| if is_narrow { self.low_part(side, width) } else { self.clean(&[side], width, op.is_signed())[0] },
        )
    }

    pub fn frame_address(&mut self, offset: i128) -> Words {
        let base = self.physical(&self.target.registers.stack_pointer);
        self.offset(&base, offset)
    }

    pub(super) fn new_load(&mut self, memory: MemoryId, base: &[NodeId], offset: u32, bits: Width) -> NodeId {
        let address = self.address(base, offset);
        self.loads += 1;
        self.graph.atom(Atom::Load { memory, bits, address, serial: self.loads }, bits.max(self.word))
    }

    pub fn offset(&mut self, base: &[NodeId], offset: i128) -> Words {
        let offset = self.constant(base.len() as u32 * self.word, offset as u128);
        self.add(Op::Add, base, &offset)
    }

    pub(super) fn address(&mut self, base: &[NodeId], offset: u32) -> NodeId {
        let words = self.offset(base, offset.into());
        self.as_static(&words).unwrap_or_else(|| self.graph.join(&words))
    }

    /// Goes to one block if the comparison of words holds, and else to the other.
    pub fn branch(&mut self, op: Op, x: NodeId, y: NodeId, targets: [usize; 2]) {
        let condition = self.condition(op, self.word, x, y);
        self.branch_on(condition, targets);
    }

    pub fn branch_on(&mut self, condition: NodeId, targets: [usize; 2]) {
        match self.graph.as_const(condition) {
            Some(holds) => self.end(Exit::Jump(targets[usize::from(holds == 0)], Vec::new())),
            None if let Node::Op(op @ (Op::SLt | Op::SLe | Op::ULt | Op::ULe), [x, y, _]) =
                self.graph.node(condition)
                && !self.can_jump_on(condition) =>
            {
                self.order_by_signs(op, x, y, targets)
            }
            None => {
                self.push(Kind::Branch, &[condition], 0);
                self.end(Exit::Branch(targets));
            }
        }
    }

    fn can_jump_on(&self, ordering: NodeId) -> bool {
        let tests_positive =
            |[x, y, _]: [NodeId; 3]| self.graph.as_const(x) == Some(0) || self.graph.as_const(y) == Some(1);
        self.graph.width(self.graph.children(ordering)[0]) < self.word
            || self.graph.as_sign_test(ordering).is_some()
            || self.target.can_order()
            || self.graph.as_op(ordering, Op::SLt).is_some_and(tests_positive) && self.target.tests_positive()
    }

    /// A difference's sign tells the order only where it cannot overflow, which is where the two have one sign.
    fn order_by_signs(&mut self, op: Op, x: NodeId, y: NodeId, [holds, fails]: [usize; 2]) {
        if matches!(op, Op::SLe | Op::ULe) {
            return self.order_by_signs(op.negated_swapped().expect("it is an ordering"), y, x, [fails, holds]);
        }
        let (zero, [negative, positive], (alike, _)) = (self.graph.word_const(0), self.arms(), self.new_block([]));
        let [only_x, only_y] = if op == Op::SLt { [holds, fails] } else { [fails, holds] };
        self.branch(Op::SLt, x, zero, [negative, positive]);
        for (block, targets) in [(negative, [alike, only_x]), (positive, [only_y, alike])] {
            self.begin(block);
            self.branch(Op::SLt, y, zero, targets);
        }
        self.begin(alike);
        let difference = self.graph.binary(Op::Sub, x, y);
        self.branch(Op::SLt, difference, zero, [holds, fails]);
    }

    /// The same for values of any width, most significant word first.
    pub fn compare(&mut self, op: Op, width: Width, x: &[NodeId], y: &[NodeId], [holds, fails]: [usize; 2]) {
        if let (&[x], &[y]) = (x, y) {
            let condition = self.condition(op, width, x, y);
            return self.branch_on(condition, [holds, fails]);
        }
        let (x, y) = (self.clean(x, width, op.is_signed()), self.clean(y, width, op.is_signed()));
        let top = x.len() - 1;
        let never_decides = |index: usize| {
            matches!(op, Op::ULt | Op::SLt)
                && (self.graph.as_const(y[index]) == Some(0) || self.graph.as_const(x[index]) == Some(mask(self.word)))
        };
        let lowest = (0..top).find(|&index| !never_decides(index)).unwrap_or(top);
        for index in (lowest + 1..=top).rev() {
            if !op.is_commutative() {
                let less = if index == top && op.is_signed() { Op::SLt } else { Op::ULt };
                self.leave_if(less, x[index], y[index], holds);
            }
            self.leave_if(Op::Ne, x[index], y[index], if op == Op::Ne { holds } else { fails });
        }
        let op = match op {
            Op::SLt if lowest < top => Op::ULt,
            Op::SLe if lowest < top => Op::ULe,
            _ => op,
        };
        self.branch(op, x[lowest], y[lowest], [holds, fails]);
    }

    fn leave_if(&mut self, op: Op, x: NodeId, y: NodeId, target: usize) {
        let (next, _) = self.new_block([]);
        self.branch(op, x, y, [target, next]);
        self.begin(next);
    }

    /// 1 if the comparison holds, else 0.
    pub fn test(&mut self, op: Op, width: Width, x: &[NodeId], y: &[NodeId]) -> NodeId {
        if x.len() == 1 && self.target.can_set() {
            let (x, y) = (self.clean(x, width, op.is_signed()), self.clean(y, width, op.is_signed()));
            let condition = self.graph.binary(op, x[0], y[0]);
            return self.graph.resize(condition, self.word, false);
        }
        if let (&[x], &[y], Some(bits)) = (x, y, self.target.set_bits()) {
            let condition = self.condition(op, width, x, y);
            if let Some(holds) = self.graph.as_const(condition) {
                return self.graph.word_const(holds);
            }
            let flagged = self.graph.atom(Atom::Flagged(condition), self.word);
            return self.graph.binary_const(Op::And, flagged, mask(bits));
        }
        let choices = [1, 0].map(|bit| smallvec![self.graph.word_const(bit)]);
        let arms = self.arms();
        self.compare(op, width, x, y, arms);
        self.merge(arms, choices)[0]
    }

    /// The comparison of two values of at most one word; or a constant, if its outcome is known.
    pub fn condition(&mut self, op: Op, width: Width, x: NodeId, y: NodeId) -> NodeId {
        let [x, y] = self.comparands(op, width, [x, y]);
        let condition = self.graph.binary(op, x, y);
        match self.graph.node(condition) {
            Node::Op(rewritten, _) if !rewritten.is_comparison() => self.graph.build_raw(op, 1, &[x, y]),
            _ => condition,
        }
    }

    pub fn choose(&mut self, condition: NodeId, x: NodeId, y: NodeId) -> NodeId {
        match self.graph.as_const(condition) {
            Some(holds) => [y, x][holds as usize],
            None => self.graph.build_raw(Op::Select, self.word, &[condition, x, y]),
        }
    }

    pub fn arms(&mut self) -> [usize; 2] {
        [self.new_block([]).0, self.new_block([]).0]
    }

    /// Continues after two blocks that have been branched to, with the value for whichever ran.
    pub fn merge(&mut self, arms: [usize; 2], choices: [Words; 2]) -> Words {
        let (join, merged) = self.new_block(self.contents(&choices[0]));
        for (arm, choice) in arms.into_iter().zip(choices) {
            self.begin(arm);
            self.end(Exit::Jump(join, choice.to_vec()));
        }
        self.begin(join);
        merged
    }

    pub fn contents(&self, nodes: &[NodeId]) -> Vec<Content> {
        let content = |&node: &NodeId| {
            if self.graph.is_floating(node) { Content::Float(self.graph.width(node)) } else { Content::Word }
        };
        nodes.iter().map(content).collect()
    }

    fn fresh(&mut self, contents: impl IntoIterator<Item = Content>) -> (Vec<VReg>, Words) {
        let make = |content| {
            let vreg = VReg(self.vregs);
            self.vregs += 1;
            let Content::Float(width) = content else { return (vreg, self.graph.held(Loc::Virtual(vreg))) };
            self.floats.insert(vreg);
            (vreg, self.graph.floating_atom(Atom::Held(Loc::Virtual(vreg)), width))
        };
        contents.into_iter().map(make).unzip()
    }

    pub(super) fn current(&mut self) -> &mut Block {
        &mut self.blocks[self.order[self.order.len() - 1]]
    }
}
