//! Moments for a copy of a loop's body, in which its variables hold the copy's values.

use isakit_ir::debug::{Content, Debugging, Event, Moment, MomentData, Point};
use isakit_ir::{Block, Cfg, Function, Value};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub(crate) struct Repetition {
    /// Those that lead to the loop, which every copy shares.
    before: FxHashSet<Moment>,
    /// The same, earliest first. Most of it leads to the next loop too.
    path: Vec<Moment>,
    copies: FxHashMap<Moment, Moment>,
    /// In the order in which they were made.
    unsettled: Vec<Moment>,
}

impl Repetition {
    pub fn begin(&mut self, function: &Function, cfg: &Cfg, header: Block) {
        let mut dominators = std::iter::successors(cfg.idom(header), |&block| cfg.idom(block));
        let last = dominators.find_map(|block| function.blocks[block].span?.moment);
        let (mut new, mut shared) = (Vec::new(), last);
        while let Some(moment) = shared.filter(|moment| !self.before.contains(moment)) {
            new.push(moment);
            shared = function.debugging.moments[moment].previous;
        }
        while let Some(other) = self.path.pop_if(|last| Some(*last) != shared) {
            self.before.remove(&other);
        }
        self.copies.clear();
        self.unsettled.clear();
        self.before.extend(&new);
        self.path.extend(new.into_iter().rev());
    }

    pub fn point(&mut self, debugging: &mut Debugging, point: Option<Point>) -> Option<Point> {
        let (point, moments) = (point?, &mut debugging.moments);
        let is_new = |moment: &Moment| !self.before.contains(moment) && !self.copies.contains_key(moment);
        let new = Vec::from_iter(std::iter::successors(point.moment, |&it| moments[it].previous).take_while(is_new));
        for moment in new.into_iter().rev() {
            let previous = moments[moment].previous.map(|previous| self.copy_of(previous));
            let copy = moments.push(MomentData { previous, ..moments[moment] });
            self.copies.insert(moment, copy);
            self.unsettled.push(copy);
        }
        Some(Point { moment: point.moment.map(|moment| self.copy_of(moment)), ..point })
    }

    /// Ends a copy, and gives its assignments that still name the original's values.
    pub fn finish(&mut self, debugging: &Debugging) -> Vec<(Moment, Value)> {
        self.copies.clear();
        let assigned = |moment: Moment| match debugging.moments[moment].event {
            Event::Assignment(_, Content::Value(value)) => Some((moment, value)),
            _ => None,
        };
        self.unsettled.drain(..).filter_map(assigned).collect()
    }

    fn copy_of(&self, moment: Moment) -> Moment {
        *self.copies.get(&moment).unwrap_or(&moment)
    }
}
