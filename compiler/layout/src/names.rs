//! New names, which collide with none that a program has.

use rustc_hash::FxHashSet;

use crate::text::is_word_character;

#[derive(Clone)]
pub struct Names {
    taken: FxHashSet<String>,
    is_in_library: fn(&str) -> bool,
}

impl Names {
    pub fn new(is_in_library: fn(&str) -> bool) -> Names {
        Names { taken: FxHashSet::default(), is_in_library }
    }

    /// Takes every word of a text, so that macros and code under a false `#if` count too.
    pub fn reserve(&mut self, text: &str) {
        for word in text.split(|character| !is_word_character(character)) {
            if !self.taken.contains(word) {
                self.taken.insert(word.to_owned());
            }
        }
    }

    pub fn fresh(&mut self, wanted: &str) -> String {
        let name = self.unused(wanted);
        self.taken.insert(name.clone());
        name
    }

    /// For a scope in which no other new name is needed.
    pub(crate) fn unused(&self, wanted: &str) -> String {
        let mut candidates = [wanted.to_owned()].into_iter().chain((2..).map(|number| format!("{wanted}{number}")));
        candidates
            .find(|name| !self.taken.contains(name) && !(self.is_in_library)(name))
            .expect("numbers do not run out")
    }
}
