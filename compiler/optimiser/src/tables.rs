//! Turns a tree of tests of one number into a jump through a table, whether a `switch` made it or a row of `if`s.

use cranelift_entity::{EntitySet, SecondaryMap};
use isakit_ir::{Block, Builder, Cfg, DataModel, Edge, Function, Table, Terminator, Value};
use isakit_ops::{Build, Op, mask};

use crate::conditions::{Outcomes, Subject, Test};

/// A smaller tree is as quick as a table.
const MIN_TESTS: usize = 8;
/// A larger one is split. A tree that is too sparse is tried again in parts, up to so many times its size, and with only
/// so much known of what reaches them. These keep the pass from taking quadratic time.
const MAX_TESTS: usize = 512;
const MAX_TRIES: usize = 16;
const MAX_RUNS: usize = 16;
/// For speed, a table may have this many entries for each test that it replaces.
const ENTRIES_PER_TEST: usize = 8;
/// In instructions.
const TEST_SIZE: usize = 2;
const JUMP_SIZE: usize = 8;
/// So few numbers get entries, if that saves a subtraction or a test of the range.
const FEW: u64 = 4;

struct Tree {
    tests: Vec<Block>,
    /// In order: a run of numbers, and where they go.
    leaves: Vec<(u64, u64, Edge)>,
}

/// The machine is asked whether it `can_jump` to an address only once there is a tree. Gives whether anything changed.
pub fn make_tables(function: &mut Function, model: DataModel, may_grow: bool, can_jump: impl Fn() -> bool) -> bool {
    let (mut tests, mut numbers) = (function.per_block::<Option<Test>>(), Vec::new());
    for (block, data) in &function.blocks {
        if let Terminator::Branch { condition, .. } = data.terminator
            && let test @ Test { subject: Subject::Number(number), .. } = Test::of(function, condition)
            && function.values[number].width <= model.pointer
        {
            tests[block] = Some(test);
            numbers.push(number);
        }
    }
    numbers.sort_unstable();
    if !numbers.chunk_by(Value::eq).any(|same| same.len() >= MIN_TESTS) || !can_jump() {
        return false;
    }
    let (cfg, mut changed) = (Cfg::new(function), false);
    let mut arriving = function.per_block::<Option<Outcomes>>();
    let (mut builder, mut budget) = (Builder::new(function), (MAX_TRIES * numbers.len()) as isize);
    let mut is_tried = EntitySet::new();
    for &root in &cfg.order {
        let Some(test @ Test { subject: Subject::Number(number), .. }) = tests[root].clone() else { continue };
        let last = mask(builder.function.values[number].width) as u64;
        let possible = arriving[root].take().unwrap_or_else(|| Outcomes::run(0, last, last));
        let continues = |function: &Function, block: Block| {
            tests[block].as_ref().is_some_and(|next| next.subject == test.subject)
                && cfg.predecessors(block).len() == 1
                && function.blocks[block].params.is_empty()
                && function.blocks[block].effects.is_empty()
        };
        let is_within_tried = is_tried.contains(root);
        let is_affordable = |function: &Function, block| (!is_within_tried || budget > 0) && continues(function, block);
        let tree = Tree::gather(builder.function, &tests, root, &possible, is_affordable);
        is_tried.extend(tree.tests.iter().copied());
        budget -= tree.tests.len() as isize;
        let most = match may_grow {
            true => tree.tests.len() * ENTRIES_PER_TEST,
            false => (tree.tests.len() * TEST_SIZE).saturating_sub(JUMP_SIZE),
        };
        if tree.tests.len() >= MIN_TESTS && tree.replace(&mut builder, number, model, most as u64).is_some() {
            tree.tests.iter().for_each(|&block| tests[block] = None);
            changed = true;
            continue;
        }
        for (edge, holds) in builder.function.blocks[root].terminator.edges().zip([true, false]) {
            arriving[edge.block] = continues(builder.function, edge.block)
                .then(|| possible.and(test.side(holds)))
                .filter(|it| it.0.len() <= MAX_RUNS);
        }
    }
    changed
}

impl Tree {
    fn gather(
        function: &Function,
        tests: &SecondaryMap<Block, Option<Test>>,
        root: Block,
        possible: &Outcomes,
        continues: impl Fn(&Function, Block) -> bool,
    ) -> Tree {
        let (mut tree, mut pending) = (Tree { tests: vec![root], leaves: Vec::new() }, vec![(root, possible.clone())]);
        while let Some((block, possible)) = pending.pop() {
            for (edge, holds) in function.blocks[block].terminator.edges().zip([true, false]) {
                let numbers = possible.and(tests[block].as_ref().expect("it ends in a test").side(holds));
                if tree.tests.len() < MAX_TESTS && continues(function, edge.block) {
                    tree.tests.push(edge.block);
                    pending.push((edge.block, numbers));
                } else {
                    tree.leaves.extend(numbers.0.into_iter().map(|(low, high)| (low, high, edge.clone())));
                }
            }
        }
        tree.leaves.sort_by_key(|leaf| leaf.0);
        tree
    }

    /// `None` if the table would have more than `most` entries.
    fn replace(&self, builder: &mut Builder, number: Value, model: DataModel, most: u64) -> Option<()> {
        let (width, last) = (builder.function.values[number].width, mask(builder.function.values[number].width) as u64);
        let widest = self.leaves.iter().max_by_key(|leaf| leaf.1 - leaf.0)?;
        let default = (widest.1 - widest.0 >= FEW).then_some(&widest.2);
        let cases = Vec::from_iter(self.leaves.iter().filter(|leaf| Some(&leaf.2) != default));
        // The numbers wrap, so the table leaves out the largest gap, wherever that is.
        let ends = cases.iter().zip(cases.iter().cycle().skip(1)).map(|(before, after)| (after.0, before.1));
        let (low, high) = ends.min_by_key(|(low, high)| high.wrapping_sub(*low) & last)?;
        let low = if low < FEW && low <= high { 0 } else { low };
        let greatest = Some(high.wrapping_sub(low) & last).filter(|&greatest| greatest < most)?;
        let (mut ways, mut entries) = (Vec::<Edge>::new(), Vec::new());
        for number in (0..=greatest).map(|index| low.wrapping_add(index) & last) {
            let leaf = &self.leaves[self.leaves.partition_point(|leaf| leaf.0 <= number).saturating_sub(1)];
            entries.push(ways.iter().position(|way| *way == leaf.2).unwrap_or_else(|| {
                ways.push(leaf.2.clone());
                ways.len() - 1
            }));
        }
        builder.block = self.tests[0];
        builder.span = builder.function.blocks[builder.block].span;
        self.tests.iter().for_each(|&block| builder.function.blocks[block].terminator = Terminator::Unreachable);
        let widened = builder.resize(number, if low <= high && width < model.int { model.int } else { width }, false);
        let index = builder.binary_const(Op::Sub, widened, low.into());
        let is_covered = |leaf: &(u64, u64, Edge)| {
            let [first, end] = [leaf.0, leaf.1].map(|end| end.wrapping_sub(low) & last);
            first <= end && end <= greatest
        };
        if let Some(outside) = self.leaves.iter().find(|leaf| !is_covered(leaf)) {
            let (condition, within) =
                (builder.binary_const(Op::ULe, index, greatest.into()), builder.function.add_block(&[]));
            builder.terminate(Terminator::Branch {
                condition,
                then: Edge::new(within, &[]),
                otherwise: outside.2.clone(),
            });
            builder.block = within;
        }
        let index = builder.resize(index, model.pointer, false);
        builder.terminate(Terminator::Table(Box::new(Table { index, ways, entries })));
        Some(())
    }
}
