//! The values that pass between instructions that always run together. A short branch counts as a choice of values.

use std::collections::{BTreeMap, HashMap, HashSet};

use isakit_ops::{Build, Dag, Node, NodeId, Op};
use isakit_spec::{FormId, Machine, RegisterId};

use crate::sites::{Access, Meaning, Site, Sites, Source, is_general};

/// The most instructions on one side of a branch that is taken for a choice.
const MAX_ARM: usize = 5;
/// Code that runs less than this share of the run's cycles is not worth looking at.
const MIN_TIMES_PER_CYCLE: f64 = 5e-5;

#[derive(Default)]
pub struct Flow {
    pub graph: Dag<Term>,
    /// Operands come before their users.
    pub values: Vec<Value>,
    pub times: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Value(usize),
    /// What the instruction that defines this value loads.
    Loaded(usize),
}

#[derive(Default)]
pub struct Value {
    /// None if it comes from outside, or could not be part of a new instruction. For a store, what it stores.
    pub definition: Option<NodeId>,
    pub access: Option<Access>,
    pub form: Option<FormId>,
    pub register: Option<RegisterId>,
    pub operands: Vec<usize>,
    pub users: Vec<usize>,
    /// Whether it seems to be needed after the flow ends.
    pub escapes: bool,
    pub cycles: u64,
    /// Whether it stands for several instructions: a branch and its sides, or one and those that made its constant.
    pub is_compound: bool,
}

type Registers = BTreeMap<RegisterId, NodeId>;

struct Tracer<'a> {
    machine: &'a Machine,
    sites: &'a Sites,
    /// Whether a register that holds a constant stands for that constant, or is an input like any other.
    sees_constants: bool,
    start: u64,
    flow: Flow,
    /// What the registers held at the start, for those that have been read.
    entry: Registers,
    /// The cycles that went into making each constant, until an instruction uses it.
    unclaimed: HashMap<NodeId, u64>,
}

pub fn flows(machine: &Machine, sites: &Sites, sees_constants: bool) -> Vec<Flow> {
    let (mut visited, mut flows) = (HashSet::new(), Vec::new());
    for (&start, site) in &sites.by_address {
        if site.times as f64 >= MIN_TIMES_PER_CYCLE * sites.cycles as f64 && !visited.contains(&start) {
            let flow = Flow { times: site.times, ..Flow::default() };
            let (entry, unclaimed) = Default::default();
            flows.push(Tracer { machine, sites, sees_constants, start, flow, entry, unclaimed }.trace(&mut visited));
        }
    }
    flows
}

impl<'a> Tracer<'a> {
    fn trace(mut self, visited: &mut HashSet<u64>) -> Flow {
        let (mut pc, mut registers, times) = (self.start, Registers::new(), self.flow.times);
        while let Some(site) = self.sites.by_address.get(&pc).filter(|site| site.times == times && visited.insert(pc)) {
            let Some(meaning) = &site.meaning else { break };
            pc = match meaning.jump {
                None => {
                    self.execute(site, meaning, &mut registers);
                    site.next
                }
                Some((target, condition)) => {
                    let join =
                        condition.and_then(|condition| self.choose(site, meaning, (target, condition), &mut registers));
                    let Some(join) = join else {
                        let operands = Vec::from_iter(meaning.read.iter().map(|&it| self.read(it, &registers)));
                        self.add(Value::default(), &operands);
                        break;
                    };
                    join
                }
            };
        }
        // A register that is read before it is written is likely to carry a value round a loop.
        for node in self.entry.keys().filter_map(|register| registers.get(register)) {
            if let Node::Leaf(Term::Value(index)) = self.flow.graph.node(*node) {
                self.flow.values[index].escapes = true;
            }
        }
        self.flow
    }

    fn execute(&mut self, site: &Site, meaning: &Meaning, registers: &mut Registers) {
        let operands = Vec::from_iter(meaning.read.iter().map(|&register| self.read(register, registers)));
        let index = self.flow.values.len();
        let mut copy = |node| self.copy(meaning, node, &operands, index);
        let access =
            meaning.access.map(|it| Access { address: copy(it.address), stored: it.stored.map(&mut copy), ..it });
        let result = meaning.result.map(|(register, node)| (register, copy(node)));
        site.written.iter().for_each(|register| _ = registers.remove(register));
        let is_trivial = |node| !matches!(self.flow.graph.node(node), Node::Op(..) | Node::Leaf(Term::Loaded(_)));
        let of_constants: u64 = operands.iter().filter_map(|operand| self.unclaimed.remove(operand)).sum();
        if let Some((register, mut node)) = result.filter(|&(_, node)| is_trivial(node)) {
            match self.flow.graph.as_const(node) {
                Some(_) if self.sees_constants => _ = self.unclaimed.insert(node, of_constants + site.cycles),
                Some(_) => node = self.add(Value { register: Some(register), ..Value::default() }, &[]),
                None => {}
            }
            registers.insert(register, node);
            return;
        }
        let definition = result.map(|result| result.1).xor(access.and_then(|access| access.stored));
        let value = Value {
            definition: definition.filter(|_| self.is_fusable(meaning)),
            access,
            form: Some(site.form),
            register: result.map(|result| result.0),
            cycles: site.cycles + of_constants,
            is_compound: of_constants > 0,
            ..Value::default()
        };
        let value = self.add(value, &operands);
        registers.extend(result.map(|(register, _)| (register, value)));
    }

    /// Runs both sides of a branch, if they only compute and soon meet, and gives where they do.
    fn choose(
        &mut self,
        site: &Site,
        meaning: &Meaning,
        (target, condition): (u64, NodeId),
        registers: &mut Registers,
    ) -> Option<u64> {
        let [taken, skipped] = [target, site.next].map(|start| self.arm(start));
        let join = *taken.iter().find(|&pc| skipped.contains(pc)).filter(|_| self.is_fusable(meaning))?;
        let operands = Vec::from_iter(meaning.read.iter().map(|&register| self.read(register, registers)));
        let (condition, mut cycles, sites) = (self.copy(meaning, condition, &operands, 0), site.cycles, self.sites);
        let [then, otherwise] = [taken, skipped].map(|arm| {
            let mut own = registers.clone();
            for site in arm.iter().take_while(|&&pc| pc != join).map(|pc| &sites.by_address[pc]) {
                let before = self.flow.values.len();
                site.meaning.iter().filter(|it| it.jump.is_none()).for_each(|it| self.execute(site, it, &mut own));
                // Jumps and copies make no value of their own, and go with the branch.
                let is_kept = self.flow.values[before..].iter().any(|value| value.form.is_some());
                cycles += if is_kept { 0 } else { site.cycles };
            }
            own
        });
        let mut changed =
            Vec::from_iter(then.keys().chain(otherwise.keys()).copied().filter(|it| then.get(it) != otherwise.get(it)));
        changed.sort();
        changed.dedup();
        for register in changed {
            let sides = [&then, &otherwise].map(|side| self.read(register, side));
            let choice = self.flow.graph.build(Op::Select, self.machine.word, &[condition, sides[0], sides[1]]);
            let value = Value {
                definition: Some(choice),
                register: Some(register),
                cycles,
                is_compound: true,
                ..Value::default()
            };
            registers.insert(register, self.add(value, &[&operands[..], &sides].concat()));
        }
        Some(join)
    }

    /// The addresses that control passes from here. All but the last only compute or jump.
    fn arm(&self, start: u64) -> Vec<u64> {
        let step = |pc: &u64| {
            let site = self.sites.by_address.get(pc)?;
            match site.meaning.as_ref().filter(|meaning| meaning.access.is_none())?.jump {
                None => Some(site.next),
                Some((target, condition)) => (condition.is_none()
                    && site.written.iter().all(|&it| self.machine.abi.link != Some(it)))
                .then_some(target),
            }
        };
        std::iter::successors(Some(start), step).take(MAX_ARM + 1).collect()
    }

    fn is_fusable(&self, meaning: &Meaning) -> bool {
        let is_costly =
            |index| matches!(meaning.graph.node(NodeId(index)), Node::Op(op, _) if op.is_float() || op.is_division());
        meaning.read.iter().all(|&it| is_general(self.machine, it)) && !(0..meaning.graph.len() as u32).any(is_costly)
    }

    fn read(&mut self, register: RegisterId, registers: &Registers) -> NodeId {
        if let Some(&known) = registers.get(&register).or(self.entry.get(&register)) {
            return known;
        }
        let value = match self.sees_constants.then(|| constant_in(self.sites, register, self.start, true)).flatten() {
            Some(bits) => self.flow.graph.constant(self.machine.word, bits),
            None => self.add(Value { register: Some(register), ..Value::default() }, &[]),
        };
        *self.entry.entry(register).or_insert(value)
    }

    /// A node of an instruction's meaning, given what it reads. `index` is the value that the instruction will define.
    fn copy(&mut self, meaning: &Meaning, node: NodeId, operands: &[NodeId], index: usize) -> NodeId {
        let mut leaf = |graph: &mut Dag<Term>, source, width| match meaning
            .read
            .iter()
            .position(|&it| Source::Register(it) == source)
        {
            Some(operand) => graph.resize(operands[operand], width, false),
            None => graph.leaf(Term::Loaded(index), width),
        };
        meaning.graph.copy_into(node, &mut self.flow.graph, &mut vec![None; meaning.graph.len()], &mut leaf)
    }

    fn add(&mut self, mut value: Value, operands: &[NodeId]) -> NodeId {
        let index = self.flow.values.len();
        for &operand in operands {
            if let Node::Leaf(Term::Value(operand)) = self.flow.graph.node(operand) {
                self.flow.values[operand].users.push(index);
                value.operands.push(operand);
            }
        }
        self.flow.values.push(value);
        self.flow.graph.leaf(Term::Value(index), self.machine.word)
    }
}

/// A guess at the constant that a register holds here: the last instruction above gives it one, and no loop changes it.
/// With `may_build`, that instruction may finish a constant that another began.
fn constant_in(sites: &Sites, register: RegisterId, pc: u64, may_build: bool) -> Option<u128> {
    let writes = |site: &Site| site.written.contains(&register);
    let (&writer, site) = sites.by_address.range(..pc).rfind(|(_, site)| writes(site))?;
    let meaning = site.meaning.as_ref().filter(|it| it.access.is_none() && (may_build || it.read.is_empty()))?;
    let known = meaning.read.iter().map(|&it| Some((Source::Register(it), constant_in(sites, it, writer, false)?)));
    let known = known.collect::<Option<Vec<_>>>()?;
    let mut loops = sites.by_address.range(pc..).filter_map(|(&end, site)| Some(site.meaning.as_ref()?.jump?.0..=end));
    let is_changed = loops
        .any(|span| (writer + 1..=pc).contains(span.start()) && sites.by_address.range(span).any(|it| writes(it.1)));
    let mut input = |source| known.iter().find(|known| known.0 == source).map_or(0, |known| known.1);
    (!is_changed).then_some(meaning.graph.evaluate(meaning.result?.1, &mut input))
}
