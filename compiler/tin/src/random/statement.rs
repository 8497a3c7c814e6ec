//! Random statements.

use super::{Generator, Kind, MAX_COST, pick};

impl Generator {
    /// A few statements, with others nested in them at most `depth` deep.
    pub(super) fn statements(&mut self, depth: u32) {
        for _ in 0..self.rng.u32(1..=2 + 3 * depth) {
            self.cost += self.trips;
            self.statement(if self.cost < MAX_COST { depth } else { 0 });
        }
    }

    fn statement(&mut self, depth: u32) {
        let ty = self.int_type();
        let text = match self.rng.u32(..20) {
            0..=3 => return self.local(Kind::Scalar(ty)),
            4 | 5 => {
                let kind = *pick(
                    &mut self.rng,
                    &[Kind::Array(ty), Kind::Pointer(ty), Kind::Record, Kind::RecordPointer, Kind::Flag],
                );
                return self.local(kind);
            }
            6 | 7 if depth > 0 => return self.choice(depth - 1),
            8..=10 if depth > 0 => return self.repetition(depth - 1),
            11 | 12 if self.loops > 0 => {
                format!("if ({}) {};", self.condition(1), pick(&mut self.rng, &["break", "continue"]))
            }
            13 => format!("print({});", self.value(ty, 2)),
            14 => match self.result {
                Some(result) => {
                    format!("if ({} && {}) return {};", self.condition(1), self.condition(0), self.value(result, 1))
                }
                None => format!("print({});", self.condition(2)),
            },
            15 => format!("{} = {};", self.record(), self.of_kind(Kind::Record, 1)),
            // Only to a global, as the pointer may outlive any local.
            16 if let Some(pointer) = self.variable(Kind::Pointer(ty), usize::MAX) => {
                let array = self.variable(Kind::Array(ty), self.globals).unwrap_or_default();
                format!("{pointer} = {array} + {};", self.index(1))
            }
            _ => {
                let operator = *pick(&mut self.rng, &["", "", "", "+", "+", "-", "*", "&", "|", "^", "<<", ">>"]);
                format!("{} {operator}= {};", self.place(ty, 1), self.value(ty, 2))
            }
        };
        self.line(&text);
    }

    fn local(&mut self, kind: Kind) {
        let value = self.of_kind(kind, 2);
        self.declare(kind, &value);
    }

    fn choice(&mut self, depth: u32) {
        let head = format!("if ({})", self.condition(2));
        self.braced(&head, |this| this.statements(depth));
        if self.rng.bool() {
            self.braced("else", |this| this.statements(depth));
        }
    }

    fn repetition(&mut self, depth: u32) {
        let trips = self.rng.u32(1..=5);
        // A bound that the optimiser cannot know.
        let bound = if self.rng.bool() { trips.to_string() } else { format!("{} as int", self.index(1)) };
        let (form, extra) = (self.rng.u32(..4), self.condition(1));
        let counter = self.bind(Kind::Counter);
        let (head, first) = match form {
            0 => (format!("for (var {counter}: int = {bound}; {counter} > 0; {counter} -= 1)"), None),
            1 => (format!("for (var {counter}: int = 0; {counter} < {bound} && {extra}; {counter} += 1)"), None),
            2 => (
                format!("for (var {counter}: int = 0;;)"),
                Some(format!("if ({counter} >= {bound}) break; {counter} += 1;")),
            ),
            _ => (format!("for (var {counter}: int = 0; {counter} < {bound}; {counter} += 1)"), None),
        };
        let outer = (self.trips, self.loops);
        (self.trips, self.loops) = (self.trips * trips.max(3), self.loops + 1);
        self.braced(&head, |this| {
            first.iter().for_each(|first| this.line(first));
            this.statements(depth);
        });
        (self.trips, self.loops) = outer;
        self.scope.pop();
    }
}
