//! The decisions that lead to one form. Stepping them like an odometer visits every form, without ever multiplying by
//! an operand that a form does not reach.

use smallvec::SmallVec;

/// Names an operand within an instruction: its own name, and those of the `like` copies that it is inside.
pub type Path = u64;

/// Cases that are settled beforehand, each as its operand and its position among that operand's cases.
pub type Pins = SmallVec<[(Path, u32); 6]>;

#[derive(Default)]
pub struct Trail {
    decisions: Vec<Decision>,
    replayed: usize,
    /// There is no form here, and that is no mistake.
    pub dead_end: bool,
}

#[derive(Clone, Copy)]
pub struct Decision {
    pub path: Path,
    pub taken: u32,
    pub options: u32,
    /// Whether it chooses among operations, which is what an operand with `args` does.
    pub is_family: bool,
    has_led_to_form: bool,
}

impl Trail {
    pub fn decide(&mut self, path: Path, options: usize, is_family: bool) -> usize {
        if self.replayed == self.decisions.len() {
            self.decisions.push(Decision {
                path,
                taken: 0,
                options: options as u32,
                is_family,
                has_led_to_form: false,
            });
        }
        self.replayed += 1;
        self.decisions[self.replayed - 1].taken as usize
    }

    /// How many decisions have been made.
    pub fn depth(&self) -> usize {
        self.replayed
    }

    /// How many trails there would be if all were like this one.
    pub fn breadth(&self) -> u64 {
        self.decisions.iter().fold(1, |product, decision| product.saturating_mul(decision.options.into()))
    }

    /// Ends here, and so does every trail that shares the first `depth` decisions.
    pub fn rule_out(&mut self, depth: usize) {
        (self.dead_end, self.replayed) = (true, depth.min(self.replayed));
    }

    /// The next trail, if there is one. A decision that has led to a form is varied again only if it is `wanted`.
    pub fn advanced(mut self, wanted: impl Fn(&Decision) -> bool) -> Option<Trail> {
        self.decisions.truncate(self.replayed);
        self.decisions.iter_mut().for_each(|decision| decision.has_led_to_form |= !self.dead_end);
        while self.decisions.pop_if(|it| it.taken + 1 >= it.options || it.has_led_to_form && !wanted(it)).is_some() {}
        self.decisions.last_mut()?.taken += 1;
        Some(Trail { decisions: self.decisions, ..Trail::default() })
    }
}
