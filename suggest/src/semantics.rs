//! A fragment in a description's language. Every part of it is unsigned and has its node's width.

use std::collections::{BTreeSet, HashMap};

use isakit_ops::{Build, Graph, Node, NodeId, Op, mask};
use isakit_spec::Machine;

use crate::fragment::{Fragment, Input};
use crate::room::Room;

struct Writer<'a> {
    machine: &'a Machine,
    fragment: &'a Fragment,
    room: &'a Room,
    turn: usize,
    uses: HashMap<NodeId, usize>,
    /// Each node that is used twice has a `let`.
    named: Vec<(NodeId, String)>,
}

/// The semantics, and the fields that they use, with each input moved on by `turn` fields. None if they need an operator
/// that the language lacks.
pub fn write(machine: &Machine, room: &Room, fragment: &Fragment, turn: usize) -> Option<(String, Vec<usize>)> {
    let mut writer = Writer { machine, fragment, room, turn, uses: HashMap::new(), named: Vec::new() };
    writer.count(fragment.result);
    let is_store = fragment.access.is_some_and(|access| access.is_store);
    fragment.access.filter(|_| is_store).iter().for_each(|access| writer.count(access.address));
    let read = writer.uses.keys().filter_map(|&node| match fragment.graph.node(node) {
        Node::Leaf(input) => writer.field(input),
        _ => None,
    });
    let mut fields = BTreeSet::from_iter(read);
    (fields.range(..room.registers).count() == fragment.inputs).then_some(())?;
    fields.extend((!is_store).then_some(0));

    let target = if is_store { writer.memory()? } else { room.fields[0].clone() };
    let value = writer.whole(fragment.result)?;
    let lets = writer.named.iter().enumerate().map(|(index, (_, text))| format!("let {} = {text}; ", temporary(index)));
    Some((format!("{}{target} = {value}", String::from_iter(lets)), Vec::from_iter(fields)))
}

/// No register is likely to be called so.
fn temporary(index: usize) -> String {
    format!("part{}", index + 1)
}

impl Writer<'_> {
    /// Field 0 is the destination, which is the last to be read.
    fn field(&self, input: Input) -> Option<usize> {
        match input {
            Input::Register(index) => Some((index + 1 + self.turn) % self.room.registers),
            Input::Offset => Some(self.room.registers),
            Input::Loaded => None,
        }
    }

    fn count(&mut self, node: NodeId) {
        let uses = self.uses.entry(node).or_default();
        *uses += 1;
        match (self.fragment.graph.node(node), *uses, self.fragment.access) {
            (Node::Op(op, args), 1, _) => args[..op.arity()].iter().for_each(|&arg| self.count(arg)),
            (Node::Leaf(Input::Loaded), 1, Some(access)) => self.count(access.address),
            _ => {}
        }
    }

    fn memory(&mut self) -> Option<String> {
        let access = self.fragment.access?;
        Some(format!("{}[{}, {}]", self.machine.data().name, self.whole(access.address)?, access.width))
    }

    /// For where it needs no brackets.
    fn whole(&mut self, node: NodeId) -> Option<String> {
        Some(self.text(node)?.0)
    }

    /// For where a constant takes its width from the other side.
    fn part(&mut self, node: NodeId) -> Option<String> {
        self.text(node).map(|(text, is_loose)| if is_loose { format!("({text})") } else { text })
    }

    /// For where nothing else says how wide it is.
    fn sized(&mut self, node: NodeId) -> Option<String> {
        let (text, graph) = (self.part(node)?, &self.fragment.graph);
        Some(if graph.as_const(node).is_some() { format!("zext({text}, {})", graph.width(node)) } else { text })
    }

    /// With whether an operator beside it could split it.
    fn text(&mut self, node: NodeId) -> Option<(String, bool)> {
        if let Some(index) = self.named.iter().position(|named| named.0 == node) {
            return Some((temporary(index), false));
        }
        let written = match self.fragment.graph.node(node) {
            Node::Const(bits) => return Some((number(bits), false)),
            Node::Leaf(Input::Loaded) => (self.memory()?, false),
            Node::Leaf(input) => return Some((self.room.fields[self.field(input)?].clone(), false)),
            Node::Op(op, args) => self.operation(op, args, self.fragment.graph.width(node))?,
        };
        if self.uses[&node] == 1 {
            return Some(written);
        }
        self.named.push((node, written.0));
        Some((temporary(self.named.len() - 1), false))
    }

    fn operation(&mut self, op: Op, [x, y, z]: [NodeId; 3], width: u32) -> Option<(String, bool)> {
        let (graph, top) = (&self.fragment.graph, width - 1);
        let constant = graph.as_const(y).filter(|_| op.arity() == 2);
        let symbol = match (op, constant) {
            (Op::Trunc, _) => return Some((format!("{}[{top}:0]", self.sized(x)?), false)),
            (Op::ZExt, _) => return Some((format!("zext({}, {width})", self.whole(x)?), false)),
            (Op::SExt, _) => return Some((format!("unsigned(sext({}, {width}))", self.whole(x)?), false)),
            (Op::AShr, _) => {
                return Some((format!("unsigned(signed({}) >> {})", self.sized(x)?, self.part(y)?), false));
            }
            (Op::UMulHigh | Op::SMulHigh, _) => {
                let (extend, double) = (if op == Op::UMulHigh { "zext" } else { "sext" }, 2 * width);
                let (x, y) = (self.sized(x)?, self.sized(y)?);
                return Some((
                    format!("({extend}({x}, {double}) * {extend}({y}, {double}))[{}:{width}]", double - 1),
                    false,
                ));
            }
            (Op::SLt | Op::SLe, _) => {
                let symbol = if op == Op::SLt { "<" } else { "<=" };
                return Some((format!("signed({}) {symbol} signed({})", self.sized(x)?, self.sized(y)?), true));
            }
            (Op::Select, _) => {
                let (condition, then) =
                    (self.part(x)?, if graph.as_const(z).is_some() { self.sized(y)? } else { self.part(y)? });
                return Some((format!("{condition} ? {then} : {}", self.part(z)?), true));
            }
            (Op::Xor, Some(bits)) if bits == mask(width) => return Some((format!("~{}", self.sized(x)?), true)),
            (Op::Add, Some(bits)) if bits >> top == 1 => {
                return Some((format!("{} - {}", self.sized(x)?, number(bits.wrapping_neg() & mask(width))), true));
            }
            (Op::Add, _) => "+",
            (Op::Sub, _) => "-",
            (Op::Mul, _) => "*",
            (Op::And, _) => "&",
            (Op::Or, _) => "|",
            (Op::Xor, _) => "^",
            (Op::Shl, _) => "<<",
            (Op::LShr, _) => ">>",
            (Op::Eq, _) => "==",
            (Op::Ne, _) => "!=",
            (Op::ULt, _) => "<",
            (Op::ULe, _) => "<=",
            _ => return None,
        };
        let left = if op.is_shift() { self.sized(x)? } else { self.part(x)? };
        Some((format!("{left} {symbol} {}", self.part(y)?), true))
    }
}

fn number(bits: u128) -> String {
    if bits < 0x80 { bits.to_string() } else { format!("{bits:#x}") }
}
