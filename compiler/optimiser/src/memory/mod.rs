//! Passes over loads and stores, and the alias analysis that they share.

mod alias;
mod carry;
mod hoist;
mod keep;
mod library;
mod loads;
mod stores;

pub(crate) use alias::{MemoryFacts, Origins};
pub use alias::{Object, objects_of};
pub(crate) use carry::{carry_round_loops, carry_to_joins};
pub(crate) use hoist::hoist_loads;
pub(crate) use keep::keep_in_registers;
pub(crate) use library::{is_known_routine, write_out_calls};
pub(crate) use loads::forward_loads;
pub(crate) use stores::remove_dead_stores;

/// The most locations that a pass keeps in mind at one point, which keeps it linear.
const MAX_TRACKED: usize = 48;

/// Adds to a list of at most [`MAX_TRACKED`], forgetting the oldest.
fn track<T>(list: &mut Vec<T>, entry: T) {
    if list.len() == MAX_TRACKED {
        list.remove(0);
    }
    list.push(entry);
}

/// What all the lists hold. With no lists, nothing.
fn intersection<'a, T: Clone + 'a>(
    mut lists: impl Iterator<Item = &'a Vec<T>>,
    agree: impl Fn(&T, &T) -> bool,
) -> Vec<T> {
    let mut common = lists.next().cloned().unwrap_or_default();
    for list in lists {
        common.retain(|entry| list.iter().any(|other| agree(entry, other)));
    }
    common
}
