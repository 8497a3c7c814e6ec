//! Expressions at the machine's word width: instructions' patterns, and the legalised code that they are matched to.

use isakit_assembler::{Expr, SymbolId};
use isakit_ops::{Build, Dag, Graph, Known, Node, NodeId, Op, Shape, Width, mask, to_signed};
use isakit_spec::MemoryId;
use isakit_spec::semantics::Service;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use crate::mir::Loc;
use crate::target::Site;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atom {
    /// `bits` of memory, zero-extended to a word. `serial` tells apart loads of one address; patterns have 0.
    Load {
        memory: MemoryId,
        bits: Width,
        address: NodeId,
        serial: u32,
    },
    /// A value wider than a word, such as an address in a register pair.
    Pair {
        high: NodeId,
        low: NodeId,
    },
    /// In code: a value that is already in a register.
    Held(Loc),
    Symbol(SymbolId),
    /// In code: a word whose low bits are 1 if this comparison holds and else 0, as an instruction sets them from flags.
    Flagged(NodeId),
    /// In code: a word shifted right by one, with anything in its top bit.
    Halved(NodeId),
    /// In code: the low bits of words, a constant or a load, in a register for floats.
    Floating(NodeId),
    /// In code: the word of a float that starts at bit `low`.
    WordOf {
        float: NodeId,
        low: Width,
    },
    /// In a pattern: what a register held before the instruction.
    Input(Site),
    Immediate(usize),
    /// In a pattern: whatever its addressing mode forms.
    Address,
    /// In a pattern: the instruction's address, and the following one's.
    Here,
    Next,
    /// In a pattern: what a service gave, zero-extended from `bits`.
    Answer {
        service: Service,
        bits: Width,
    },
    /// In a pattern: what a device was given.
    Written,
    /// In a pattern: something that the compiler cannot rely on.
    Unknown,
}

#[derive(Clone, Debug)]
pub struct WordGraph {
    dag: Dag<Atom>,
    word: Width,
    /// No symbol's address has more bits.
    pub address_bits: Width,
    /// For each node, whether it is known once the program is linked.
    is_static: Vec<bool>,
    /// The nodes that are held in registers for floats.
    floating: FxHashSet<NodeId>,
    /// For registers that are known to hold only so many bits.
    narrow: FxHashMap<NodeId, Width>,
}

impl WordGraph {
    pub fn new(word: Width) -> WordGraph {
        WordGraph {
            dag: Dag::default(),
            word,
            address_bits: u128::BITS,
            is_static: Vec::new(),
            floating: FxHashSet::default(),
            narrow: FxHashMap::default(),
        }
    }

    pub fn word(&self) -> Width {
        self.word
    }

    pub fn atom(&mut self, atom: Atom, width: Width) -> NodeId {
        let id = self.dag.leaf(atom, width);
        self.note(id, matches!(atom, Atom::Symbol(_) | Atom::Immediate(_)))
    }

    pub fn held(&mut self, loc: Loc) -> NodeId {
        self.atom(Atom::Held(loc), self.word)
    }

    pub fn floating_atom(&mut self, atom: Atom, width: Width) -> NodeId {
        let id = self.atom(atom, width);
        self.set_floating(id)
    }

    pub fn set_floating(&mut self, id: NodeId) -> NodeId {
        self.floating.insert(id);
        id
    }

    /// It must not have been used yet.
    pub fn set_narrow(&mut self, id: NodeId, bits: Width) {
        self.narrow.insert(id, bits);
    }

    pub fn is_floating(&self, id: NodeId) -> bool {
        self.floating.contains(&id)
    }

    /// Whether a pattern is a register for floats, or the low part of one.
    pub fn reads_float(&self, id: NodeId) -> bool {
        self.is_floating(self.as_op(id, Op::Trunc).map_or(id, |args| args[0]))
    }

    pub fn word_const(&mut self, bits: u128) -> NodeId {
        self.constant(self.word, bits)
    }

    /// The value made of these words, least significant first.
    pub fn join(&mut self, words: &[NodeId]) -> NodeId {
        let (&low, rest) = words.split_first().expect("a value has at least one word");
        if rest.is_empty() {
            return low;
        }
        let high = self.join(rest);
        self.atom(Atom::Pair { high, low }, self.width(high) + self.width(low))
    }

    /// The words of a constant, or of what [`WordGraph::join`] made.
    pub fn unjoin(&mut self, id: NodeId) -> SmallVec<[NodeId; 4]> {
        match self.node(id) {
            Node::Const(bits) => {
                (0..self.width(id)).step_by(self.word as usize).map(|low| self.word_const(bits >> low)).collect()
            }
            Node::Leaf(Atom::Pair { high, low }) => std::iter::once(low).chain(self.unjoin(high)).collect(),
            _ => smallvec![id],
        }
    }

    pub fn node(&self, id: NodeId) -> Node<Atom> {
        self.dag.node(id)
    }

    pub fn as_atom(&self, id: NodeId) -> Option<Atom> {
        match self.node(id) {
            Node::Leaf(atom) => Some(atom),
            _ => None,
        }
    }

    pub fn as_op(&self, id: NodeId, op: Op) -> Option<[NodeId; 3]> {
        match self.node(id) {
            Node::Op(found, args) if found == op => Some(args),
            _ => None,
        }
    }

    /// The register that a pattern is, or is the low part of.
    pub fn as_input(&self, id: NodeId) -> Option<Site> {
        match self.as_atom(self.as_op(id, Op::Trunc).map_or(id, |args| args[0]))? {
            Atom::Input(site) => Some(site),
            _ => None,
        }
    }

    pub fn as_symbol_and_offset(&self, id: NodeId) -> Option<(SymbolId, i128)> {
        let (base, offset) = match self.as_op(id, Op::Add) {
            Some([base, offset, _]) => (base, to_signed(self.as_const(offset)?, self.width(id))),
            None => (id, 0),
        };
        if let Atom::Symbol(symbol) = self.as_atom(base)? { Some((symbol, offset)) } else { None }
    }

    /// The value whose sign a comparison tests, and whether it holds for a negative one.
    pub fn as_sign_test(&self, condition: NodeId) -> Option<(NodeId, bool)> {
        let [x, y, _] = self.as_op(condition, Op::SLt)?;
        match (self.as_const(x), self.as_const(y)) {
            (_, Some(0)) => Some((x, true)),
            (Some(bits), _) if bits == mask(self.width(x)) => Some((y, false)),
            _ => None,
        }
    }

    /// The constant zero, if it has been made at this width.
    pub fn zero_of(&self, width: Width) -> Option<NodeId> {
        (0..self.len() as u32).map(NodeId).find(|&id| self.width(id) == width && self.as_const(id) == Some(0))
    }

    /// Whether it is a word, a float in its register, or arithmetic on part of a word, which is held extended with zeros.
    pub fn fills_register(&self, id: NodeId) -> bool {
        let width = self.width(id);
        width == self.word
            || self.is_floating(id)
            || (2..self.word).contains(&width) && matches!(self.node(id), Node::Op(op, _) if op.arity() == 2)
    }

    /// The node that is computed to get this word into a register.
    pub fn held_as(&self, id: NodeId) -> NodeId {
        self.as_op(id, Op::ZExt)
            .map(|args| args[0])
            .filter(|&narrow| self.fills_register(narrow) && self.width(id) == self.word)
            .unwrap_or(id)
    }

    /// Whether a node of another graph is the same expression.
    pub fn is_same(&self, id: NodeId, other: &WordGraph, its: NodeId) -> bool {
        let agree =
            |own: &[NodeId], others: &[NodeId]| own.iter().zip(others).all(|(&a, &b)| self.is_same(a, other, b));
        self.width(id) == other.width(its)
            && match (self.node(id), other.node(its)) {
                (Node::Op(op, own), Node::Op(its_op, [x, y, z])) => {
                    let own = &own[..op.arity()];
                    op == its_op && (agree(own, &[x, y, z]) || op.is_commutative() && agree(own, &[y, x, z]))
                }
                (own, others) => own == others && self.children(id).is_empty(),
            }
    }

    /// Rebuilds `root` in another graph, as [`Dag::copy_into`] does.
    pub fn copy_into(
        &self,
        root: NodeId,
        graph: &mut WordGraph,
        copied: &mut [Option<NodeId>],
        leaf: &mut impl FnMut(&mut WordGraph, Atom, Width) -> NodeId,
    ) -> NodeId {
        self.dag.copy_into(root, graph, copied, leaf)
    }

    pub fn len(&self) -> usize {
        self.dag.len()
    }

    pub fn is_static(&self, id: NodeId) -> bool {
        self.is_static[id.index()]
    }

    pub fn children(&self, id: NodeId) -> SmallVec<[NodeId; 3]> {
        match self.node(id) {
            Node::Op(op, args) => SmallVec::from_buf_and_len(args, op.arity()),
            Node::Leaf(
                Atom::Load { address: inner, .. }
                | Atom::Flagged(inner)
                | Atom::Halved(inner)
                | Atom::Floating(inner)
                | Atom::WordOf { float: inner, .. },
            ) => SmallVec::from_buf_and_len([inner; 3], 1),
            Node::Leaf(Atom::Pair { high, low }) => SmallVec::from_slice(&[high, low]),
            _ => SmallVec::new(),
        }
    }

    /// Calls `visit` on `root` and, while it answers true, on what lies below. For small expressions only.
    pub fn walk(&self, root: NodeId, visit: &mut impl FnMut(NodeId) -> bool) {
        if visit(root) {
            self.children(root).into_iter().for_each(|child| self.walk(child, visit));
        }
    }

    /// Each atom under the roots, once.
    pub fn atoms(&self, roots: impl IntoIterator<Item = NodeId>) -> SmallVec<[Atom; 8]> {
        let (mut atoms, mut seen): (SmallVec<[Atom; 8]>, SmallVec<[bool; 128]>) =
            (SmallVec::new(), smallvec![false; self.len()]);
        for root in roots {
            self.walk(root, &mut |id| {
                let is_new = !std::mem::replace(&mut seen[id.index()], true);
                atoms.extend(self.as_atom(id).filter(|_| is_new));
                is_new
            });
        }
        atoms
    }

    /// The value of `root`, where `given` supplies the values of any nodes that it knows, atoms among them.
    pub fn evaluate(&self, root: NodeId, given: &impl Fn(NodeId) -> Option<u128>) -> Option<u128> {
        let width = self.width(root);
        let bits = match (given(root), self.node(root)) {
            (Some(bits), _) | (_, Node::Const(bits)) => bits,
            (_, Node::Op(op, args)) => {
                let mut values = [0; 3];
                for (value, &arg) in values.iter_mut().zip(&args[..op.arity()]) {
                    *value = self.evaluate(arg, given)?;
                }
                isakit_ops::eval(op, self.width(args[0]), width, values)
            }
            (_, Node::Leaf(Atom::Pair { high, low })) => {
                self.evaluate(high, given)? << self.width(low) | self.evaluate(low, given)?
            }
            (_, Node::Leaf(_)) => return None,
        };
        Some(bits & mask(width))
    }

    /// `bits` of a static node from bit `low` up, for the linker to compute as an unsigned number.
    pub fn to_expr(&self, id: NodeId, low: Width, bits: Width) -> Expr {
        let (width, top) = (self.width(id), low + bits);
        let whole = if top > width { self.to_expr(id, 0, width) } else { self.congruent_expr(id, top, low) };
        let shifted = if low > 0 { combine(Op::AShr, whole, Expr::Const(low.into())) } else { whole };
        // No address is near enough to the end of 64 bits to wrap, and other assemblers cannot mask one.
        let is_small = |offset| self.as_const(offset).is_some_and(|offset| offset < 1 << 32);
        let base = self.as_op(id, Op::Add).filter(|args| width >= 64 && is_small(args[1])).map_or(id, |args| args[0]);
        let is_exact = top >= width && matches!(self.as_atom(base), Some(Atom::Symbol(_)));
        if is_exact { shifted } else { combine(Op::And, shifted, Expr::Const(mask(bits) as i128)) }
    }

    /// A number that agrees with the node in the bits from `low` up to `top`.
    fn congruent_expr(&self, id: NodeId, top: Width, low: Width) -> Expr {
        let (op, [x, y, _]) = match self.node(id) {
            Node::Const(bits) => return Expr::Const(to_signed(bits, self.width(id))),
            Node::Leaf(Atom::Symbol(symbol)) => return Expr::Symbol(symbol),
            Node::Op(op, args) => (op, args),
            Node::Leaf(atom) => unreachable!("{atom:?} is not static"),
        };
        let (from, wanted) = (self.width(x), mask(top) & !mask(low));
        let exact = |node| self.to_expr(node, 0, from);
        match op {
            Op::ZExt | Op::SExt | Op::Trunc if top <= from => self.congruent_expr(x, top, low),
            Op::And if self.as_const(y).is_some_and(|kept| kept & wanted == wanted) => self.congruent_expr(x, top, low),
            Op::ZExt | Op::Trunc => exact(x),
            Op::SExt => sign_extended(exact(x), from),
            Op::AShr => combine(op, sign_extended(exact(x), from), exact(y)),
            Op::LShr => combine(Op::AShr, exact(x), exact(y)),
            Op::Shl => combine(op, exact(x), exact(y)),
            _ => combine(op, self.congruent_expr(x, top, 0), self.congruent_expr(y, top, 0)),
        }
    }

    fn note(&mut self, id: NodeId, is_static: bool) -> NodeId {
        if id.index() == self.is_static.len() {
            self.is_static.push(is_static);
        }
        id
    }
}

pub fn combine(op: Op, x: Expr, y: Expr) -> Expr {
    match (&x, &y) {
        (&Expr::Const(x), &Expr::Const(y)) => {
            Expr::Const(isakit_ops::eval(op, 128, 128, [x as u128, y as u128, 0]) as i128)
        }
        _ => Expr::Binary(op, Box::new([x, y])),
    }
}

/// An unsigned `width`-bit number, read as two's complement.
pub fn sign_extended(value: Expr, width: Width) -> Expr {
    let half = || Expr::Const(1 << (width - 1));
    combine(Op::Sub, combine(Op::Xor, value, half()), half())
}

impl Graph for WordGraph {
    type Value = NodeId;

    fn width(&self, value: NodeId) -> Width {
        self.dag.width(value)
    }

    fn shape(&self, value: NodeId) -> Shape<NodeId> {
        self.dag.shape(value)
    }

    fn intern_const(&mut self, width: Width, bits: u128) -> NodeId {
        let id = self.dag.intern_const(width, bits);
        self.note(id, true)
    }

    fn intern_op(&mut self, op: Op, width: Width, args: [NodeId; 3]) -> NodeId {
        let id = self.dag.intern_op(op, width, args);
        let linkable = matches!(op, Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr);
        self.note(id, (linkable || op.arity() == 1 && !op.is_float()) && args.iter().all(|&arg| self.is_static(arg)))
    }

    fn known_of_opaque(&self, value: NodeId) -> Known {
        match self.as_atom(value) {
            Some(Atom::Load { bits, .. } | Atom::Answer { bits, .. }) => {
                Known { zeros: mask(self.width(value)) & !mask(bits), ones: 0 }
            }
            Some(Atom::Held(_)) if let Some(&bits) = self.narrow.get(&value) => {
                Known { zeros: mask(self.width(value)) & !mask(bits), ones: 0 }
            }
            Some(Atom::Symbol(_)) => Known { zeros: mask(self.width(value)) & !mask(self.address_bits), ones: 0 },
            _ => Known::default(),
        }
    }

    fn computes_at(&self, width: Width) -> bool {
        width == self.word
    }
}
