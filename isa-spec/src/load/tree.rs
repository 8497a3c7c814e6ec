//! An instruction's forms, grouped by how their text or their encoding begins, and unfolded only where one looks.

use std::sync::OnceLock;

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
    children: OnceLock<Vec<Tree<P>>>,
    forms: OnceLock<Vec<FormId>>,
}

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
    pub fn roots(machine: &Machine, instructions: usize) -> Vec<Tree<P>> {
        let root = |instruction| Selection { skips_aliases: P::SKIPS_ALIASES, ..Selection::all(instruction) };
        (0..instructions).filter_map(|instruction| Tree::new(machine, root(instruction))).collect()
    }

    pub fn instruction(&self) -> usize {
        self.selection.instruction
    }

    pub fn is_leaf(&self) -> bool {
        self.fork.is_none()
    }

    /// Visits the forms that lie below nothing but subtrees that pass the test.
    pub fn search<'t>(
        &'t self,
        machine: &Machine,
        test: &mut impl FnMut(&'t Self) -> bool,
        visit: &mut impl FnMut(FormId),
    ) {
        if !test(self) {
            return;
        }
        let Some((path, cases)) = self.fork else {
            let forms = self.forms.get_or_init(|| machine.forms_in(self.selection.clone()).collect());
            return forms.iter().copied().for_each(visit);
        };
        let child = |case| {
            let mut selection = self.selection.clone();
            selection.pins.push((path, case as u32));
            Tree::new(machine, selection)
        };
        let children = self.children.get_or_init(|| (0..cases).filter_map(child).collect());
        children.iter().for_each(|child| child.search(machine, test, visit));
    }

    pub fn has_forms(&self, machine: &Machine) -> bool {
        machine.forms_in(self.selection.clone()).next().is_some()
    }

    fn new(machine: &Machine, selection: Selection) -> Option<Tree<P>> {
        let mut instance = machine.instance(&selection, Trail::default());
        instance.halts = true;
        let mut unfolding = Unfolding { instance, instruction: selection.instruction };
        let prefix = P::of(machine, &mut unfolding);
        let (fork, is_dead) = (unfolding.instance.undecided, unfolding.instance.trail.dead_end);
        (!is_dead).then(|| Tree { selection, prefix, fork, children: OnceLock::new(), forms: OnceLock::new() })
    }
}

impl Prefix for Spelling {
    const SKIPS_ALIASES: bool = false;

    fn of(machine: &Machine, Unfolding { instance, instruction }: &mut Unfolding) -> Spelling {
        let mut written = Vec::new();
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
