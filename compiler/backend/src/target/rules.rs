//! Selection rules for values, loads and stores, read off each template's summary.

use isakit_ops::{Build, Graph, Node, NodeId, Op, Width, mask};
use isakit_spec::{MemoryId, OperandKind};
use smallvec::SmallVec;

use super::registers::Reg;
use super::services::Port;
use super::{Site, Target, TemplateId, samples};
use crate::graph::Atom;

/// What a rule does, which is all that is looked at before its patterns are matched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Goal {
    /// Computes a value with this operator at its root.
    Value(Op),
    /// Makes a number.
    Number,
    /// Patterns: the address.
    Load(MemoryId, Width),
    /// Patterns: the address, and a word whose low bits are stored.
    Store(MemoryId, Width),
    /// Patterns: the two sides of this comparison, on which it jumps.
    Branch(Op),
    /// Patterns: two words of a longer sum or difference, or a word of a longer right shift by one and a zero.
    Chain { op: Op, first: bool },
    /// Patterns: the arguments.
    Service(Port),
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub template: TemplateId,
    /// The conditional jump that follows, where the template only sets flags.
    pub then_jump: Option<TemplateId>,
    pub patterns: SmallVec<[NodeId; 2]>,
    pub output: Option<Site>,
    /// Two operands whose values may be swapped.
    pub commutes: Option<(usize, usize)>,
    pub fixes_general_register: bool,
    /// That of its instructions, and of the copies to and from fixed registers.
    pub cost: u32,
}

impl Target {
    pub(super) fn derive_rules(&mut self) {
        for id in 0..self.templates.len() {
            let summary = self.templates[id].summary.clone();
            if summary.is_pure() {
                for &(site, value) in &summary.writes {
                    if self.patterns.width(value) == self.machine.word {
                        self.add_value_rules(id, site, value);
                    }
                }
            } else if let ([store], None, []) = (&summary.stores[..], summary.jump, &summary.calls[..]) {
                let (bits, value) = (self.patterns.width(store.value), self.word_behind(store.value));
                self.add_rule(Goal::Store(store.memory, bits), id, None, &[store.address, value], None);
            }
        }
    }

    /// The word of which `value` is the low part.
    pub(super) fn word_behind(&mut self, value: NodeId) -> NodeId {
        match self.patterns.as_op(value, Op::Trunc) {
            Some([word, ..]) => word,
            None if self.patterns.width(value) < self.machine.word => {
                self.patterns.resize(value, self.machine.word, false)
            }
            None => value,
        }
    }

    fn add_value_rules(&mut self, id: TemplateId, site: Site, value: NodeId) {
        let partial = self.where_defined(value);
        let exact = Some(value).filter(|_| !self.templates[id].summary.may_fault);
        for pattern in exact.into_iter().chain(partial) {
            let (goal, pattern) = match self.patterns.node(pattern) {
                _ if self.patterns.is_static(pattern) => (Goal::Number, pattern),
                Node::Op(op, _) => (Goal::Value(op), pattern),
                Node::Leaf(Atom::Load { memory, bits, address, .. }) => (Goal::Load(memory, bits), address),
                _ => continue,
            };
            self.add_rule(goal, id, None, &[pattern], Some(site));
        }
    }

    /// The two register operands that the rule's result treats alike, if it does.
    fn commuting_operands(&self, goal: Goal, patterns: &[NodeId]) -> Option<(usize, usize)> {
        let sides = match goal {
            Goal::Value(op) if op.is_commutative() && op.arity() == 2 => self.patterns.children(patterns[0]),
            Goal::Chain { op, .. } if op.is_commutative() => patterns.into(),
            _ => return None,
        };
        match [sides[0], sides[1]].map(|side| self.patterns.as_atom(side)) {
            [Some(Atom::Input(Site::Operand(a))), Some(Atom::Input(Site::Operand(b)))] => Some((a, b)),
            _ => None,
        }
    }

    /// The plain shift or division that `value` equals wherever programs define that operator.
    fn where_defined(&mut self, value: NodeId) -> Option<NodeId> {
        let (graph, word) = (&self.patterns, self.machine.word);
        let mut found = None;
        graph.walk(value, &mut |node| {
            if let Node::Op(op, [x, y, _]) = graph.node(node)
                && (op.is_division() || op.is_shift())
                && graph.width(node) == word
            {
                found = Some((op, x, graph.as_op(y, Op::And).filter(|_| op.is_shift()).map_or(y, |args| args[0])));
            }
            found.is_none()
        });
        let (op, x, y) = found.filter(|&(_, _, y)| graph.as_const(y).is_none())?;
        let agrees = samples(word).into_iter().all(|(a, b)| {
            let b = if op.is_shift() { b % u128::from(word) } else { b };
            let undefined = op.is_division() && (b == 0 || op.is_signed() && b == mask(word) && a == 1 << (word - 1));
            let given = |node| [(x, a), (y, b)].into_iter().find(|known| known.0 == node).map(|known| known.1);
            undefined || graph.evaluate(value, &given) == Some(isakit_ops::eval(op, word, word, [a, b, 0]))
        });
        let plain = self.patterns.build_raw(op, word, &[x, y]);
        (agrees && (plain != value || op.is_division())).then_some(plain)
    }

    /// Adds the rule, unless the compiler cannot supply its inputs or live with its other effects.
    pub(super) fn add_rule(
        &mut self,
        goal: Goal,
        template: TemplateId,
        then_jump: Option<TemplateId>,
        patterns: &[NodeId],
        output: Option<Site>,
    ) -> Option<()> {
        let summary = &self.templates[template].summary;
        let harmless = |site| match site {
            Site::Fixed(reg) => self.registers.is_scratch(reg) || self.registers.is_general(reg),
            Site::Operand(_) => Some(site) == output,
        };
        let mut atoms: Vec<Atom> = Vec::new();
        for atom in patterns.iter().flat_map(|&pattern| self.patterns.atoms(pattern)) {
            if !atoms.contains(&atom) {
                atoms.push(atom);
            }
        }
        let loads = atoms.iter().filter(|atom| matches!(atom, Atom::Load { .. })).count();
        if !summary.writes.iter().all(|write| harmless(write.0))
            || summary.loads > loads + usize::from(matches!(goal, Goal::Load(..)))
            || summary.may_fault && !matches!(goal, Goal::Value(op) if op.is_division())
        {
            return None;
        }
        let mut cost = self.templates[template].cost + then_jump.map_or(0, |jump| self.templates[jump].cost);
        let operands = &self.machine.forms[self.templates[template].form].operands;
        let is_relative =
            |index: usize| matches!(operands[index].kind, OperandKind::Immediate { relative: Some(_), .. });
        for &atom in &atoms {
            match atom {
                // How far away a number is depends on where the code lands.
                Atom::Immediate(index) if is_relative(index) => return None,
                Atom::Input(Site::Fixed(reg)) if self.registers.stack_pointer.contains(&reg) => {}
                Atom::Input(site @ Site::Fixed(reg)) if harmless(site) => cost += self.route(Reg(0), reg)?.cost,
                Atom::Input(Site::Operand(_)) | Atom::Immediate(_) | Atom::Load { .. } | Atom::Pair { .. } => {}
                _ => return None,
            }
        }
        match output {
            Some(Site::Fixed(reg)) => cost += self.route(reg, Reg(0))?.cost,
            // A tied operand needs a copy if its value lives on, as one that is only being tested mostly does.
            Some(site) if self.templates[template].reads.contains(&site) => {
                cost += if then_jump.is_some() { self.route(Reg(0), Reg(0))?.cost } else { 2 };
            }
            _ => {}
        }
        let mut sites =
            summary.writes.iter().map(|write| write.0).chain(self.templates[template].reads.iter().copied());
        let fixes_general_register =
            sites.any(|site| matches!(site, Site::Fixed(reg) if self.registers.is_general(reg)));
        let commutes = self.commuting_operands(goal, patterns);
        let rule =
            Rule { template, then_jump, patterns: patterns.into(), output, commutes, fixes_general_register, cost };
        self.rules.entry(goal).or_default().push(rule);
        Some(())
    }

    /// The cost of `op` on two registers, if one instruction does it.
    pub fn cost_of(&self, op: Op) -> Option<u32> {
        let rules = self.rules(Goal::Value(op)).iter();
        rules.filter(|rule| self.takes_two_registers(rule.patterns[0])).map(|rule| rule.cost).min()
    }

    /// Whether an instruction shifts by exactly one place.
    pub fn shifts_by_one(&self, op: Op) -> bool {
        let amount = |rule: &Rule| self.patterns.as_const(self.patterns.children(rule.patterns[0])[1]);
        self.rules(Goal::Value(op)).iter().any(|rule| amount(rule) == Some(1))
    }

    /// Whether a comparison's result can be had with no jump.
    pub fn can_set(&self) -> bool {
        self.rules(Goal::Value(Op::ZExt)).iter().any(|rule| {
            let condition = self.patterns.children(rule.patterns[0])[0];
            matches!(self.patterns.node(condition), Node::Op(Op::ULt | Op::SLt, _))
                && self.takes_two_registers(condition)
        })
    }

    /// Whether sums, differences or shifts of any words can carry from one to the next.
    pub fn can_chain(&self, op: Op) -> bool {
        let takes_any = |rule: &Rule| op.is_shift() || self.are_two_registers(&rule.patterns);
        [true, false].into_iter().all(|first| self.rules(Goal::Chain { op, first }).iter().any(takes_any))
    }

    fn takes_two_registers(&self, pattern: NodeId) -> bool {
        self.are_two_registers(&self.patterns.children(pattern))
    }

    fn are_two_registers(&self, operands: &[NodeId]) -> bool {
        let is_input = |&operand: &NodeId| matches!(self.patterns.as_atom(operand), Some(Atom::Input(site)) if !self.registers.stack_pointer.iter().any(|&reg| site == Site::Fixed(reg)));
        operands.len() == 2 && operands[0] != operands[1] && operands.iter().all(is_input)
    }
}
