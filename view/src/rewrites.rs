//! The single changes within a step, each as the piece of the graph that it touched, before and after.

use std::collections::{BTreeSet, HashSet};

use isakit_compiler::Object;
use isakit_ir::debug::Point;
use isakit_ir::{Block, Cfg, Def, EffectData, EffectKind, Symbol, Terminator, Value};
use isakit_ops::{Op, Rewrite};
use serde::Serialize;

use crate::ir::Shown;
use crate::names::earlier;
use crate::rows::Range;

/// No rule looks further below the operation that it is asked for, or builds a deeper result.
const MAX_DEPTH: usize = 4;
/// Nobody steps through more in one pass.
const MAX_CHANGES: usize = 500;
const MERGING_PASS: &str = "simplify-cfg";

#[derive(Serialize)]
pub struct Change {
    rule: &'static str,
    before: Node,
    /// With none, it is simply gone.
    after: Option<Node>,
    spans: Vec<Range>,
    /// The names of the values that it touched, by which to find them in a listing.
    touched: BTreeSet<String>,
}

#[derive(Serialize)]
pub struct Changes {
    shown: Vec<Change>,
    total: usize,
}

#[derive(Serialize)]
struct Node {
    text: String,
    /// A value that the change has only used.
    #[serde(rename = "isKept")]
    is_kept: bool,
    children: Vec<Node>,
}

/// `before` is the function as the last step left it, which the first of the `lineage` is, edited in place.
pub fn rewrites(step: &str, before: Option<Shown>, lineage: &[Shown]) -> Changes {
    let mut changes = Vec::new();
    for (index, &shown) in lineage.iter().enumerate() {
        let old = index.checked_sub(1).map(|index| lineage[index]).zip(earlier(shown.function));
        if let Some((old, earlier)) = old {
            changes.extend(earlier.replaced.iter().map(|&(value, by)| replacement(old, value, by)));
        }
        let fired = shown.function.journal.as_ref().map_or(&[][..], |journal| &journal.rewrites);
        changes.extend((0..fired.len()).map(|first| rule(shown, &fired[first..])));
        if let Some((old, earlier)) = old {
            let copies = earlier.copies.blocks.iter().filter_map(|(block, copy)| Some((block, (*copy)?)));
            changes.extend(copies.filter_map(|(block, copy)| decided_branch((old, block), (shown, copy))));
        }
    }
    changes.extend(before.into_iter().flat_map(|before| removals(before, lineage)));
    changes.extend(before.into_iter().filter(|_| step == MERGING_PASS).flat_map(|before| lost_blocks(before, lineage)));
    let total = changes.len();
    changes.truncate(MAX_CHANGES);
    Changes { shown: changes, total }
}

type Fired = (Rewrite<Value>, Option<Point>);

/// The first of `fired`. What it built is shown as it was before any other rule had simplified that.
fn rule(shown: Shown, fired: &[Fired]) -> Change {
    let (Rewrite { rule, op, args, result, nested }, point) = fired[0];
    let args = &args[..op.arity()];
    let direct = std::iter::successors(Some(1), |&index| Some(index + 1 + fired.get(index)?.0.nested));
    let pending = direct.take_while(|&index| index <= nested).map(|index| fired[index].0).collect();
    let mut drawing = Drawing { pending, ..Drawing::new(shown) };
    args.iter().for_each(|&arg| drawing.note_old(arg, MAX_DEPTH));
    let after = drawing.new_node(result, MAX_DEPTH);
    let before = Node::of(op, args.iter().map(|&arg| drawing.old_node(arg, MAX_DEPTH)).collect());
    drawing.finish(rule, before, Some(after), point)
}

fn replacement(shown: Shown, value: Value, by: Value) -> Change {
    let mut drawing = Drawing::new(shown);
    let (before, after) = (Node { is_kept: false, ..drawing.leaf(value) }, drawing.leaf(by));
    drawing.finish("replace", before, Some(after), shown.function.values[value].span)
}

fn decided_branch((old, block): (Shown, Block), (new, copy): (Shown, Block)) -> Option<Change> {
    let (Terminator::Branch { condition, then, otherwise }, Terminator::Jump(edge)) =
        (&old.function.blocks[block].terminator, &new.function.blocks[copy].terminator)
    else {
        return None;
    };
    let mut drawing = Drawing::new(old);
    let (chosen, printer) = (new.printer().block(edge.block), old.printer());
    let target = |block: Block| Node { text: block.to_string(), is_kept: block == chosen, children: Vec::new() };
    let children = vec![
        drawing.old_node(*condition, MAX_DEPTH),
        target(printer.block(then.block)),
        target(printer.block(otherwise.block)),
    ];
    let (before, after) = (Node::named("branch", children), Node::named("jump", vec![target(chosen)]));
    Some(drawing.finish("branch-to-jump", before, Some(after), old.function.blocks[block].span))
}

/// The loads and stores that a pass has taken out, other than those that it has replaced.
fn removals(before: Shown, lineage: &[Shown]) -> Vec<Change> {
    let placed = |shown: Shown| Vec::from_iter(shown.function.blocks.values().flat_map(|block| block.effects.clone()));
    let kept: HashSet<_> = placed(lineage[0]).into_iter().collect();
    let replaced = lineage.get(1).and_then(|next| earlier(next.function)).into_iter().flat_map(|it| &it.replaced);
    let replaced: HashSet<Value> = replaced.map(|pair| pair.0).collect();
    let gone =
        placed(before).into_iter().filter(|effect| !kept.contains(effect)).map(|it| &before.function.effects[it]);
    let gone =
        gone.filter(|it| it.memory_access().is_some() && !it.results.iter().any(|value| replaced.contains(value)));
    let removal = |effect: &EffectData| {
        let mut drawing = Drawing::new(before);
        effect.results.iter().for_each(|&result| drop(drawing.leaf(result)));
        let name = if effect.results.is_empty() { "store" } else { "load" };
        let node = Node::named(name, effect.args.iter().map(|&arg| drawing.old_node(arg, MAX_DEPTH)).collect());
        drawing.finish("remove", node, None, effect.span)
    };
    gone.map(removal).collect()
}

/// Each has been merged into its only predecessor, or else passed over.
fn lost_blocks(before: Shown, lineage: &[Shown]) -> Vec<Change> {
    let Some(rebuilt) = lineage.get(1).and_then(|next| earlier(next.function)) else { return Vec::new() };
    let (cfg, blocks) = (Cfg::new(before.function), &before.function.blocks);
    let node = |block, is_kept, children| Node { text: before.printer().block(block).to_string(), is_kept, children };
    let change = |&block: &Block| {
        let (rule, old, new) = match *cfg.predecessors(block) {
            [only] if matches!(blocks[only].terminator, Terminator::Jump(_)) => (
                "merge-blocks",
                node(only, true, vec![node(block, false, Vec::new())]),
                Some(node(only, true, Vec::new())),
            ),
            _ => ("pass-over-block", node(block, false, Vec::new()), None),
        };
        Drawing::new(before).finish(rule, old, new, blocks[block].span)
    };
    cfg.order.iter().filter(|&&block| rebuilt.copies.blocks[block].is_none()).map(change).collect()
}

impl Node {
    fn named(text: &str, children: Vec<Node>) -> Node {
        Node { text: text.to_owned(), is_kept: false, children }
    }

    fn of(op: Op, children: Vec<Node>) -> Node {
        Node::named(&op.name(), children)
    }
}

struct Drawing<'a> {
    shown: Shown<'a>,
    /// The values that were there before.
    old: HashSet<Value>,
    /// Those of them that the result is made of.
    shared: HashSet<Value>,
    /// The rules that this one set off, which are yet to be undone.
    pending: Vec<Rewrite<Value>>,
    touched: BTreeSet<String>,
}

impl<'a> Drawing<'a> {
    fn new(shown: Shown<'a>) -> Drawing<'a> {
        Drawing { shown, old: HashSet::new(), shared: HashSet::new(), pending: Vec::new(), touched: BTreeSet::new() }
    }

    fn finish(self, rule: &'static str, before: Node, after: Option<Node>, point: Option<Point>) -> Change {
        Change { rule, before, after, spans: self.shown.spans(point), touched: self.touched }
    }

    fn note_old(&mut self, value: Value, depth: usize) {
        self.old.insert(value);
        for &operand in self.shown.function.operands(value).iter().filter(|_| depth > 0) {
            self.note_old(operand, depth - 1);
        }
    }

    fn new_node(&mut self, value: Value, depth: usize) -> Node {
        if let Some(index) = self.pending.iter().rposition(|inner| inner.result == value) {
            let Rewrite { op, args, .. } = self.pending.remove(index);
            return Node::of(op, args[..op.arity()].iter().map(|&arg| self.new_node(arg, depth)).collect());
        }
        match self.shown.function.values[value].def {
            Def::Op(op, args) if depth > 0 && !self.old.contains(&value) => {
                self.touch(value);
                Node::of(op, args[..op.arity()].iter().map(|&arg| self.new_node(arg, depth - 1)).collect())
            }
            Def::Const(_) => Node { is_kept: self.old.contains(&value), ..self.leaf(value) },
            _ => {
                self.shared.insert(value);
                self.leaf(value)
            }
        }
    }

    /// An operation is opened if the result uses something within it. If that uses nothing, the topmost are. So is one
    /// of whose bits something is known, as the rule may rest on that.
    fn old_node(&mut self, value: Value, depth: usize) -> Node {
        let (function, is_shared) = (self.shown.function, self.shared.contains(&value));
        let is_opened = !is_shared && (self.holds_shared(value, depth) || self.shared.is_empty() && depth == MAX_DEPTH);
        let limits_bits = |op| matches!(op, Op::And | Op::Or | Op::Shl | Op::LShr | Op::ZExt | Op::URem | Op::UDiv);
        match function.values[value].def {
            Def::Op(op, args) if is_opened => {
                self.touch(value);
                Node::of(op, args[..op.arity()].iter().map(|&arg| self.old_node(arg, depth - 1)).collect())
            }
            Def::Op(op, args) if limits_bits(op) => {
                let children = args[..op.arity()].iter().map(|&arg| self.leaf_untouched(arg)).collect();
                let leaf = self.leaf(value);
                Node { text: format!("{} = {}", leaf.text, op.name()), children, ..leaf }
            }
            _ => self.leaf(value),
        }
    }

    fn holds_shared(&self, value: Value, depth: usize) -> bool {
        let holds = |operand: &Value| self.shared.contains(operand) || self.holds_shared(*operand, depth - 1);
        depth > 0 && self.shown.function.operands(value).iter().any(holds)
    }

    fn touch(&mut self, value: Value) {
        self.touched.extend(self.shown.names.values[value].map(|name| name.to_string()));
    }

    fn leaf(&mut self, value: Value) -> Node {
        self.touch(value);
        self.leaf_untouched(value)
    }

    fn leaf_untouched(&self, value: Value) -> Node {
        let name = self.shown.printer().value(value);
        let text = self.variable(value).map_or(name.clone(), |variable| format!("{variable} ({name})"));
        Node { text, is_kept: true, children: Vec::new() }
    }

    /// The variable that holds a value, or that it was loaded from.
    fn variable(&self, value: Value) -> Option<String> {
        let function = self.shown.function;
        let address = match function.values[value].def {
            Def::Const(_) => return None,
            Def::Result(effect) if matches!(function.effects[effect].kind, EffectKind::Load(_)) => {
                Some(function.effects[effect].args[0])
            }
            Def::SlotAddress(_) => Some(value),
            _ => None,
        };
        let home = address.and_then(|address| match function.values[address].def {
            Def::SlotAddress(slot) => self.shown.object_name(Object::Slot(slot)),
            Def::Address(Symbol::Global(id)) => self.shown.object_name(Object::Global(id)),
            _ => None,
        });
        home.or_else(|| function.values[value].variable.as_deref().map(str::to_owned))
    }
}
