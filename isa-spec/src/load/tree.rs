//! An instruction's forms, grouped by how their text or their encoding begins, and unfolded only where one looks.

use std::borrow::Borrow;
use std::hash::Hash;
use std::sync::{Arc, OnceLock, RwLock};

use rustc_hash::FxHashMap;

use super::grammar::Selection;
use super::instance::Instance;
use super::trail::{Path, Trail};
use crate::decode::FixedBits;
use crate::syntax::Spelling;
use crate::{FormId, Machine};

pub(crate) struct Tree<P> {
    selection: Selection,
    /// What all the forms below have in common.
    pub prefix: P,
    /// The operand that the prefix stops at, and how many cases it has.
    fork: Option<(Path, usize)>,
    children: OnceLock<Forest<P>>,
    forms: OnceLock<Vec<FormId>>,
}

pub(crate) type Forest<P> = Arc<[Arc<Tree<P>>]>;

/// What searches have found, so that the next with the same key need not start from the roots.
pub(crate) struct Shortcuts<K, V>(RwLock<FxHashMap<K, V>>);

pub(crate) trait Prefix: Sized {
    const SKIPS_ALIASES: bool;

    /// As much as the instance's pins settle.
    fn of(machine: &Machine, unfolding: &mut Unfolding) -> Self;
}

/// An instance that stops at its first open decision.
pub(crate) struct Unfolding<'r> {
    instance: Instance<'r>,
    instruction: usize,
}

impl<P: Prefix> Tree<P> {
    /// One for each of the first `instructions`.
    pub fn roots(machine: &Machine, instructions: usize) -> Forest<P> {
        let root = |instruction| Selection { skips_aliases: P::SKIPS_ALIASES, ..Selection::all(instruction) };
        (0..instructions).filter_map(|instruction| Tree::new(machine, root(instruction))).collect()
    }

    pub fn instruction(&self) -> usize {
        self.selection.instruction
    }

    pub fn is_leaf(&self) -> bool {
        self.fork.is_none()
    }

    /// Visits the forms that lie below nothing but subtrees that pass the test. The test gives each child the
    /// state to go on from.
    pub fn search<'t, S: Copy>(
        &'t self,
        machine: &Machine,
        state: S,
        test: &mut impl FnMut(&'t Self, S) -> Option<S>,
        visit: &mut impl FnMut(FormId),
    ) {
        let Some(state) = test(self, state) else { return };
        if self.is_leaf() {
            let forms = self.forms.get_or_init(|| machine.forms_in(self.selection.clone()).collect());
            return forms.iter().copied().for_each(visit);
        }
        self.children(machine).iter().for_each(|child| child.search(machine, state, test, visit));
    }

    /// The subtrees that pass the test, each unfolded until it is `long_enough` or a leaf.
    pub fn narrow(
        forest: &[Arc<Self>],
        machine: &Machine,
        test: impl Fn(&Self) -> bool,
        long_enough: impl Fn(&P) -> bool,
    ) -> Forest<P> {
        let (mut kept, mut pending) = (Vec::new(), forest.iter().collect::<Vec<_>>());
        while let Some(tree) = pending.pop() {
            match test(tree) {
                true if tree.is_leaf() || long_enough(&tree.prefix) => kept.push(tree.clone()),
                true => pending.extend(tree.children(machine)),
                false => {}
            }
        }
        kept.into()
    }

    fn children(&self, machine: &Machine) -> &[Arc<Self>] {
        let Some((path, cases)) = self.fork else { return &[] };
        let child = |case| {
            let mut selection = self.selection.clone();
            selection.pins.push((path, case as u32));
            Tree::new(machine, selection)
        };
        self.children.get_or_init(|| (0..cases).filter_map(child).collect())
    }

    pub fn has_forms(&self, machine: &Machine) -> bool {
        machine.forms_in(self.selection.clone()).next().is_some()
    }

    fn new(machine: &Machine, selection: Selection) -> Option<Arc<Self>> {
        let mut instance = machine.instance(&selection, Trail::default());
        instance.halts = true;
        let mut unfolding = Unfolding { instance, instruction: selection.instruction };
        let prefix = P::of(machine, &mut unfolding);
        let (fork, is_dead) = (unfolding.instance.undecided, unfolding.instance.trail.dead_end);
        (!is_dead)
            .then(|| Arc::new(Tree { selection, prefix, fork, children: OnceLock::new(), forms: OnceLock::new() }))
    }
}

impl<K: Hash + Eq, V: Clone> Shortcuts<K, V> {
    pub fn get_or<Q: Hash + Eq + ToOwned<Owned = K> + ?Sized>(&self, key: &Q, find: impl FnOnce() -> V) -> V
    where
        K: Borrow<Q>,
    {
        if let Some(found) = self.0.read().expect("the lock is held only for a look-up").get(key) {
            return found.clone();
        }
        let found = find();
        self.0.write().expect("the lock is held only for a look-up").insert(key.to_owned(), found.clone());
        found
    }
}

impl<K, V> Default for Shortcuts<K, V> {
    fn default() -> Self {
        Shortcuts(RwLock::default())
    }
}

impl Prefix for Spelling {
    const SKIPS_ALIASES: bool = false;

    fn of(machine: &Machine, Unfolding { instance, instruction }: &mut Unfolding) -> Spelling {
        let mut written = Vec::with_capacity(16);
        instance.declaring = true;
        match instance.rules.instructions[*instruction].text("syntax") {
            // Whatever stops it, the text up to there is right.
            Ok(Some(syntax)) => drop(instance.write(machine, syntax, None, &mut written)),
            _ => instance.trail.dead_end = true,
        }
        let operands = instance.fields.iter().map(|field| field.operand.kind).collect();
        Spelling { syntax: super::forms::syntax_of(written), operands }
    }
}

impl Prefix for FixedBits {
    const SKIPS_ALIASES: bool = true;

    fn of(machine: &Machine, Unfolding { instance, instruction }: &mut Unfolding) -> FixedBits {
        let encoding = instance.rules.instructions[*instruction].text("encoding").ok().flatten();
        FixedBits(encoding.map_or_else(Vec::new, |encoding| instance.leading_bits(machine, encoding)))
    }
}
