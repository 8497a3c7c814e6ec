//! Labels, and the statements that jump to them.

use cranelift_entity::{EntityRef, EntitySet};
use isakit_hir::{Case, Expr, ExprKind, LabelId, Local};
use rustc_hash::FxHashMap;

use super::{Checker, Value, emit};
use crate::ast::{self, Label, Name};
use crate::origin::{At, Checked};
use crate::types::Int;

/// A region is a statement expression or the scope of a variable length: nothing may jump into one.
#[derive(Default)]
pub(super) struct Jumps<'a> {
    count: usize,
    /// How many labels have been put in the code.
    pub placed: usize,
    used: EntitySet<LabelId>,
    named: FxHashMap<&'a str, LabelId>,
    /// Those declared with `__label__`, the innermost last.
    pub local: Vec<(&'a str, LabelId)>,
    /// Where each named label is, and in which region.
    places: FxHashMap<LabelId, (At, Option<usize>)>,
    /// Each use of a named label, and for a `goto` the regions around it.
    uses: Vec<(LabelId, Name<'a>, Option<Vec<usize>>)>,
    regions: Vec<usize>,
    pub breaks: Vec<LabelId>,
    pub continues: Vec<LabelId>,
    switches: Vec<Switch>,
    /// Where every computed `goto` goes, and the local that holds its target.
    dispatch: Option<(LabelId, Local)>,
}

struct Switch {
    int: Int,
    cases: Vec<(Case, At)>,
    default: Option<(LabelId, At)>,
    depth: usize,
}

impl<'a> Jumps<'a> {
    pub fn new_label(&mut self) -> LabelId {
        self.count += 1;
        LabelId::new(self.count)
    }

    /// What to go back to at the end of a scope.
    pub fn depths(&self) -> (usize, usize) {
        (self.regions.len(), self.local.len())
    }

    pub fn enter_region(&mut self) {
        self.count += 1;
        self.regions.push(self.count);
    }

    pub fn leave_to(&mut self, (regions, labels): (usize, usize)) {
        self.regions.truncate(regions);
        self.local.truncate(labels);
    }

    pub fn goto(&mut self, label: LabelId, at: At) -> Expr {
        self.used.insert(label);
        emit::void(ExprKind::Goto(label), at.span)
    }

    pub fn place(&mut self, label: LabelId, at: At) -> Expr {
        self.placed += 1;
        emit::void(ExprKind::Label(label), at.span)
    }

    pub fn place_if_used(&mut self, label: LabelId, at: At) -> Option<Expr> {
        self.used.contains(label).then(|| self.place(label, at))
    }

    pub fn goto_named(&mut self, name: Name<'a>, at: At) -> Expr {
        let label = self.named(name);
        self.uses.push((label, name, Some(self.regions.clone())));
        self.goto(label, at)
    }

    fn named(&mut self, name: Name<'a>) -> LabelId {
        let (fresh, local) = (self.new_label(), self.local.iter().rfind(|local| local.0 == name.text));
        local.map_or_else(|| *self.named.entry(name.text).or_insert(fresh), |local| local.1)
    }
}

impl<'a> Checker<'a> {
    pub(super) fn label(&mut self, source: &Label<'a>, at: At) -> Checked<Expr> {
        let range = if let Label::Case(range) = source { Some(self.range(range)?) } else { None };
        let jumps = &mut self.body.jumps;
        if let Label::Named(name) = source {
            let label = jumps.named(*name);
            return match jumps.places.insert(label, (at, jumps.regions.last().copied())) {
                Some((first, _)) => {
                    Err(at.error(format!("there are two labels `{}`", name.text)).label(first, "first here"))
                }
                None => Ok(jumps.place(label, at)),
            };
        }
        let label = jumps.new_label();
        let switch = jumps.switches.last_mut().ok_or_else(|| at.error("this is not in a `switch`"))?;
        if switch.depth != jumps.regions.len() {
            return bad_entry(at);
        }
        match range {
            Some((low, high)) => {
                let [low, high] = [low, high].map(|end| end as u128 & isakit_ops::mask(switch.int.width));
                switch.cases.push((Case { low, high, label }, at));
            }
            None => {
                if let Some((_, first)) = switch.default.replace((label, at)) {
                    return Err(at.error("this `switch` has two defaults").label(first, "first here"));
                }
            }
        }
        Ok(jumps.place(label, at))
    }

    pub(super) fn switch(&mut self, subject: &ast::Expr<'a>, body: &ast::Statement<'a>, at: At) -> Checked<Expr> {
        let value = self.value(subject).map(|value| self.promoted(value))?;
        let (int, done) = (self.int_of(&value)?, self.body.jumps.new_label());
        let jumps = &mut self.body.jumps;
        jumps.switches.push(Switch { int, cases: Vec::new(), default: None, depth: jumps.regions.len() });
        jumps.breaks.push(done);
        let body = self.statement(body);
        let jumps = &mut self.body.jumps;
        jumps.breaks.pop();
        let Switch { mut cases, default, .. } = jumps.switches.pop().expect("it was pushed above");
        cases.retain(|(case, _)| int.value(case.low) <= int.value(case.high));
        cases.sort_by_key(|(case, _)| int.value(case.low));
        if let Some(pair) = cases.windows(2).find(|pair| int.value(pair[1].0.low) <= int.value(pair[0].0.high)) {
            return Err(pair[1].1.error("two cases have the same value").label(pair[0].1, "the other"));
        }
        let (cases, default) =
            (cases.iter().map(|&(case, _)| case).collect(), default.map_or(done, |default| default.0));
        let jump = emit::void(ExprKind::Switch { value: value.expr.into(), cases, default }, subject.at.span);
        Ok(emit::statements(vec![jump, body, jumps.place(done, at.end())], at.span))
    }

    /// The address of a label is its number.
    pub(super) fn label_address(&mut self, name: Name<'a>) -> Checked<Value> {
        if self.body.name.is_empty() {
            return name.at.fail("labels exist only in a function");
        }
        let label = self.body.jumps.named(name);
        self.body.jumps.uses.push((label, name, None));
        let expr = Expr::constant(label.index() as u128, self.types.address(), name.at.span);
        Ok(Value { expr, ty: self.types.void_pointer(), at: name.at })
    }

    pub(super) fn computed_goto(&mut self, target: &ast::Expr<'a>, at: At) -> Checked<Expr> {
        let pointer = self.types.void_pointer();
        let target = self.value_as(target, pointer)?.expr;
        let dispatch = self.body.jumps.dispatch;
        let (label, local) = dispatch.unwrap_or_else(|| (self.body.jumps.new_label(), self.scalar_local(target.ty)));
        self.body.jumps.dispatch = Some((label, local));
        let store = self.local_cell(local, at.span).store(target, at.span);
        Ok(emit::statements(vec![store, self.body.jumps.goto(label, at)], at.span))
    }

    /// Checks the uses of labels, and gives the code to end the function with.
    pub(super) fn finish_jumps(&mut self, at: At) -> Checked<Vec<Expr>> {
        let jumps = &mut self.body.jumps;
        let mut targets = Vec::new();
        for (label, name, regions) in &jumps.uses {
            match (jumps.places.get(label), regions) {
                (None, _) => return name.at.fail(format!("there is no label `{}`", name.text)),
                (Some((_, Some(region))), Some(regions)) if !regions.contains(region) => return bad_entry(name.at),
                (_, Some(_)) => {}
                (_, None) => targets.push(label.index()),
            }
        }
        let Some((dispatch, local)) = jumps.dispatch else { return Ok(Vec::new()) };
        targets.sort_unstable();
        targets.dedup();
        let done = jumps.new_label();
        let default = targets.pop().map_or(done, LabelId::new);
        let case = |index: usize| Case { low: index as u128, high: index as u128, label: LabelId::new(index) };
        let (skip, start, end) = (jumps.goto(done, at), jumps.place(dispatch, at), jumps.place(done, at));
        let value = self.local_cell(local, at.span).load(self.types.address(), at.span).into();
        let jump = ExprKind::Switch { value, cases: targets.into_iter().map(case).collect(), default };
        Ok(vec![skip, start, emit::void(jump, at.span), end])
    }
}

fn bad_entry<T>(at: At) -> Checked<T> {
    at.fail("this jumps into a statement expression, or past the declaration of an array of variable length")
}
