//! What the source's variables hold at each moment, and how much of that is true where code really runs.

use std::ops::Range;
use std::rc::Rc;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use isakit_ir::debug::{Content, Debugging, Event, Moment, Part, Point, Variable};
use isakit_ir::{Function, Schedule, Step};

pub struct History {
    states: PrimaryMap<Moment, State>,
    without_memory: SecondaryMap<Moment, Option<Moment>>,
}

#[derive(Clone, Default)]
struct State {
    /// In the order of their parts. None is unknown.
    bindings: Rc<Vec<Binding>>,
    /// The latest event that may have changed memory. With none, memory is not as this moment has it.
    last_write: Option<Moment>,
    /// Its span in a preorder walk, which holds those of all the moments that follow from it.
    later: Range<u32>,
}

#[derive(Clone, Copy)]
pub struct Binding {
    pub part: Part,
    pub content: Content,
    since: Moment,
}

impl History {
    /// Operations float, so one may run before or after its line is due. Each is given a moment that keeps only the
    /// assignments which also lead to the next effect or terminator, and memory only if that sees the same. One whose
    /// line may not be reached at all counts as a part of that effect or terminator.
    pub fn settle(function: &mut Function, schedule: &Schedule) -> History {
        let mut history = History::new(&function.debugging);
        for &block in &schedule.order {
            let mut next = function.blocks[block].span;
            let end = next.and_then(|point| point.moment);
            let mut anchor = end;
            for &step in schedule.steps[block].iter().rev() {
                match step {
                    Step::Effect(effect) => {
                        let data = &function.effects[effect];
                        let Some(moment) = data.span.and_then(|point| point.moment) else { continue };
                        let before = function.debugging.moments[moment].previous;
                        (next, anchor) = (data.span, if data.kind.may_write() { before } else { Some(moment) });
                    }
                    Step::Value(value) => {
                        let point = &mut function.values[value].span;
                        let Some(own) = point.and_then(|point| point.moment) else { continue };
                        let is_reached = [anchor, end].into_iter().flatten().any(|later| history.leads_to(own, later));
                        *point = match anchor {
                            Some(anchor) if is_reached => {
                                point.map(|point| Point { moment: Some(history.before(own, anchor)), ..point })
                            }
                            _ => next.or(point.map(Point::displaced)),
                        };
                    }
                }
            }
        }
        history
    }

    /// For code that has passed a store: the same variables hold, but memory is not as they have it.
    pub fn without_memory(&mut self, moment: Moment) -> Moment {
        let states = &mut self.states;
        *self.without_memory[moment]
            .get_or_insert_with(|| states.push(State { last_write: None, ..states[moment].clone() }))
    }

    pub fn bindings(&self, moment: Moment, variable: Variable) -> &[Binding] {
        let all = &self.states[moment].bindings;
        let from = &all[all.partition_point(|binding| binding.part.variable < variable)..];
        &from[..from.partition_point(|binding| binding.part.variable == variable)]
    }

    pub fn matches_memory(&self, moment: Moment) -> bool {
        self.states[moment].last_write.is_some()
    }

    fn new(facts: &Debugging) -> History {
        let (mut following, mut work) = (SecondaryMap::<Moment, Vec<Moment>>::new(), Vec::new());
        for (moment, data) in &facts.moments {
            data.previous.map_or(&mut work, |previous| &mut following[previous]).push(moment);
        }
        let mut states: PrimaryMap<Moment, State> = facts.moments.keys().map(|_| State::default()).collect();
        let mut order = Vec::new();
        while let Some(moment) = work.pop() {
            let (data, position) = (facts.moments[moment], order.len() as u32);
            let before = data.previous.map(|previous| states[previous].clone()).unwrap_or_default();
            states[moment] = State { later: position..position + 1, ..before.after(data.event, moment) };
            order.push(moment);
            work.extend(&following[moment]);
        }
        for moment in order.into_iter().rev() {
            if let Some(previous) = facts.moments[moment].previous {
                states[previous].later.end = states[previous].later.end.max(states[moment].later.end);
            }
        }
        History { states, without_memory: SecondaryMap::new() }
    }

    fn leads_to(&self, earlier: Moment, later: Moment) -> bool {
        self.states[earlier].later.contains(&self.states[later].later.start)
    }

    fn before(&mut self, own: Moment, anchor: Moment) -> Moment {
        if own == anchor {
            return own;
        }
        let mut state = self.states[own].clone();
        let has_happened = |binding: &Binding| self.leads_to(binding.since, anchor);
        if !state.bindings.iter().all(has_happened) {
            Rc::make_mut(&mut state.bindings).retain(has_happened);
        }
        state.last_write = state.last_write.filter(|&write| self.states[anchor].last_write == Some(write));
        self.states.push(state)
    }
}

impl State {
    fn after(mut self, event: Event, moment: Moment) -> State {
        let Event::Assignment(part, content) = event else { return State { last_write: Some(moment), ..self } };
        let (found, binding) =
            (self.bindings.binary_search_by_key(&part, |it| it.part), Binding { part, content, since: moment });
        match (found, content) {
            (Err(_), Content::Unknown) => {}
            (Ok(index), Content::Unknown) => _ = Rc::make_mut(&mut self.bindings).remove(index),
            (Ok(index), _) => Rc::make_mut(&mut self.bindings)[index] = binding,
            (Err(index), _) => Rc::make_mut(&mut self.bindings).insert(index, binding),
        }
        self
    }
}
