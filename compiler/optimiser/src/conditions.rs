//! A condition as a set of outcomes, so that tests of the same thing can be compared and combined.

use isakit_ir::{Def, Function, Value};
use isakit_ops::{Op, Width, mask};
use smallvec::{SmallVec, smallvec};

/// How two values can stand to each other, as one bit for each way.
const EQUAL: u8 = 0b00001;
const SIGNED_LESS: u8 = 0b00110;
const UNSIGNED_LESS: u8 = 0b01100;
const SIGNED_GREATER: u8 = 0b11000;
const UNSIGNED_GREATER: u8 = 0b10010;
const LAST_ORDER: u64 = 4;

/// What a condition looks at.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Subject {
    /// The outcomes are its values.
    Number(Value),
    Order(Value, Value),
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Test {
    pub subject: Subject,
    pub holds: Outcomes,
    pub fails: Outcomes,
}

/// Runs with both ends, in order and apart.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Outcomes(pub SmallVec<[(u64, u64); 2]>);

impl Test {
    pub fn of(function: &Function, condition: Value) -> Test {
        let with = |subject, holds: Outcomes, last| Test { subject, fails: holds.others(last), holds };
        let (op, x, y) = match function.values[condition].def {
            Def::Op(op, [x, y, _]) if op.is_comparison() => (op, x, y),
            _ => return with(Subject::Number(condition), Outcomes::run(1, 1, 1), 1),
        };
        if let Some((number, holds)) = against_constant(function, op, x, y) {
            return with(Subject::Number(number), holds, mask(function.values[number].width) as u64);
        }
        let orders = match (op, x <= y) {
            (Op::Eq, _) => EQUAL,
            (Op::Ne, _) => !EQUAL,
            (Op::SLt | Op::SLe, true) => SIGNED_LESS,
            (Op::SLt | Op::SLe, false) => SIGNED_GREATER,
            (_, true) => UNSIGNED_LESS,
            (_, false) => UNSIGNED_GREATER,
        } | if matches!(op, Op::SLe | Op::ULe) { EQUAL } else { 0 };
        let holds = (0..=LAST_ORDER).filter(|order| orders >> order & 1 != 0).map(|order| (order, order));
        with(Subject::Order(x.min(y), x.max(y)), Outcomes::from_runs(holds), LAST_ORDER)
    }

    pub fn side(&self, holds: bool) -> &Outcomes {
        if holds { &self.holds } else { &self.fails }
    }

    /// Whether it holds, if that is the same for all that is `possible`.
    pub fn outcome(&self, possible: &Outcomes) -> Option<bool> {
        [true, false].into_iter().find(|&holds| possible.and(self.side(!holds)).0.is_empty())
    }
}

/// The value that is really tested, behind any offset and extension, and where the comparison holds.
fn against_constant(function: &Function, op: Op, x: Value, y: Value) -> Option<(Value, Outcomes)> {
    let width = Some(function.values[x].width).filter(|width| (2..=Width::from(u64::BITS)).contains(width))?;
    let (last, is_left) = (mask(width) as u64, function.constant_of(y).is_some());
    let (tested, bound) = if is_left { (x, y) } else { (y, x) };
    let (bound, (base, offset)) = (function.constant_of(bound)? as u64, function.base_and_offset(tested));
    let least = u64::from(op.is_signed()) << (width - 1);
    let is_opposite = matches!(op, Op::Ne | Op::SLt | Op::ULt);
    let (low, high) = match op {
        Op::Eq | Op::Ne => (bound, bound),
        _ if is_left != is_opposite => (least, bound),
        _ => (bound, least.wrapping_sub(1)),
    };
    let [low, high] = [low, high].map(|end| end.wrapping_sub(offset as u64) & last);
    let run = Outcomes::run(low, high, last);
    let holds = if is_opposite { run.others(last) } else { run };
    let Def::Op(extension @ (Op::ZExt | Op::SExt), [narrow, ..]) = function.values[base].def else {
        return Some((base, holds));
    };
    let top = mask(function.values[narrow].width) as u64;
    let reached = match extension {
        Op::ZExt => Outcomes::run(0, top, last),
        _ => Outcomes::run(last - top / 2, top / 2, last),
    };
    Some((narrow, Outcomes::from_runs(holds.and(&reached).0.into_iter().map(|(low, high)| (low & top, high & top)))))
}

impl Outcomes {
    /// It wraps round after `last`.
    pub fn run(low: u64, high: u64, last: u64) -> Outcomes {
        if low <= high { Outcomes(smallvec![(low, high)]) } else { Outcomes::from_runs([(0, high), (low, last)]) }
    }

    pub fn and(&self, other: &Outcomes) -> Outcomes {
        let overlaps = self.0.iter().flat_map(|a| other.0.iter().map(move |b| (a.0.max(b.0), a.1.min(b.1))));
        Outcomes(overlaps.filter(|run| run.0 <= run.1).collect())
    }

    /// They must be in order, and may touch.
    fn from_runs(runs: impl IntoIterator<Item = (u64, u64)>) -> Outcomes {
        let mut joined = SmallVec::<[(u64, u64); 2]>::new();
        for (low, high) in runs {
            match joined.last_mut() {
                Some(previous) if previous.1 + 1 == low => previous.1 = high,
                _ => joined.push((low, high)),
            }
        }
        Outcomes(joined)
    }

    fn others(&self, last: u64) -> Outcomes {
        let starts = std::iter::once(Some(0)).chain(self.0.iter().map(|run| run.1.checked_add(1)));
        let ends = self.0.iter().map(|run| run.0.checked_sub(1)).chain([Some(last)]);
        Outcomes(starts.zip(ends).filter_map(|(low, high)| low.zip(high)).filter(|run| run.0 <= run.1).collect())
    }
}

#[cfg(test)]
mod tests {
    use isakit_ir::Linkage;
    use isakit_ops::eval;

    use super::*;

    const COMPARISONS: [Op; 6] = [Op::Eq, Op::Ne, Op::ULt, Op::ULe, Op::SLt, Op::SLe];

    fn contains(outcomes: &Outcomes, number: u128) -> bool {
        outcomes.0.iter().any(|run| (run.0..=run.1).contains(&(number as u64)))
    }

    #[test]
    fn every_narrow_comparison_with_a_constant_has_its_own_outcomes() {
        let forms = COMPARISONS.into_iter().flat_map(|op| [Op::ZExt, Op::SExt].map(|extension| (op, extension)));
        for ((op, extension), numbers) in forms.flat_map(|form| (0..512).map(move |numbers| (form, numbers))) {
            let (bound, offset, is_left) = (numbers & 15, numbers >> 4 & 15, numbers >> 8 == 0);
            let mut function = Function::new("", Linkage::Export, vec![3], Vec::new());
            let narrow = function.blocks[function.entry()].params[0];
            let [constant, step] = [bound, offset].map(|bits| function.add_value(Def::Const(bits), 4, None));
            let wide = function.add_value(Def::Op(extension, [narrow; 3]), 4, None);
            let sum = function.add_value(Def::Op(Op::Add, [wide, step, wide]), 4, None);
            let sides = if is_left { [sum, constant, sum] } else { [constant, sum, sum] };
            let condition = function.add_value(Def::Op(op, sides), 1, None);
            let test = Test::of(&function, condition);
            for number in 0..8 {
                let sum = (eval(extension, 3, 4, [number, 0, 0]) + offset) & 15;
                let holds = eval(op, 4, 1, if is_left { [sum, bound, 0] } else { [bound, sum, 0] }) != 0;
                assert!(contains(test.side(holds), number) && !contains(test.side(!holds), number));
            }
        }
    }

    #[test]
    fn one_ordering_decides_another_just_when_it_does_for_all_numbers() {
        let forms = || COMPARISONS.into_iter().flat_map(|op| [(op, false), (op, true)]);
        for pair in forms().flat_map(|first| forms().map(move |second| [first, second])) {
            let mut function = Function::new("", Linkage::Export, vec![3, 3], Vec::new());
            let params = function.blocks[function.entry()].params.clone();
            let [first, second] = pair.map(|(op, is_swapped)| {
                let sides = [params[usize::from(is_swapped)], params[usize::from(!is_swapped)], params[0]];
                let condition = function.add_value(Def::Op(op, sides), 1, None);
                Test::of(&function, condition)
            });
            let holds = |(op, is_swapped): (Op, bool), numbers: u128| {
                let (x, y) = (numbers & 7, numbers >> 3);
                eval(op, 3, 1, if is_swapped { [y, x, 0] } else { [x, y, 0] }) != 0
            };
            let seen = Vec::from_iter((0..64).filter(|&it| holds(pair[0], it)).map(|it| holds(pair[1], it)));
            assert_eq!(second.outcome(&first.holds), Some(seen[0]).filter(|first| seen.iter().all(|it| it == first)));
        }
    }
}
