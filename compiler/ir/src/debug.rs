//! What a debugger will be told: the source's variables, the calls that were inlined, and what each variable holds.
//!
//! None of it is a use of any value, so it keeps nothing alive and changes no code. Each operation, effect and terminator
//! has a [`Point`], whose [`Moment`] is the last of a chain of the events that lead to it in the source. What a variable
//! holds there is thus a fact about the source, and stays true wherever the code is moved.

use std::sync::Arc;

use cranelift_entity::{EntitySet, PrimaryMap, entity_impl};
use isakit_ops::Width;
use isakit_source::Span;
use isakit_source::types::{Type, TypeIndex};
use serde::{Deserialize, Serialize};

use crate::{Function, GlobalId, Slot, Value};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Call(u32);
entity_impl!(Call, "call");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Moment(u32);
entity_impl!(Moment, "moment");

/// Where code comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Point {
    pub span: Span,
    /// The innermost of the calls that were inlined to bring it here.
    pub call: Option<Call>,
    /// With none, nothing is known of the variables.
    pub moment: Option<Moment>,
}

/// How much is said of a program's variables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Variables {
    #[default]
    Omitted,
    /// Wherever they can be found, in code that is the same as if they were omitted.
    Described,
    /// Each stays in its slot, so that it can always be read, watched and set. Only for code that is not optimised.
    InMemory,
}

/// A name, as a front end declares it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Declaration {
    pub name: String,
    pub span: Span,
    /// All those of its translation unit. An object stores them once, apart from the declarations that share them.
    #[serde(skip)]
    pub types: Arc<[Type]>,
    /// For a function, its result.
    pub ty: Option<TypeIndex>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceFunction {
    pub declaration: Declaration,
    /// Parameters first, and then in the order of the source.
    pub variables: Vec<SourceVariable>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceVariable {
    pub declaration: Declaration,
    /// The index of its local in the HIR.
    pub local: u32,
    /// It is in scope, and has been given its first value, for the code whose span starts within this one.
    pub scope: Span,
    pub is_parameter: bool,
    /// Whether the local holds only its address.
    pub is_indirect: bool,
}

/// A variable of the function itself, or of one inlined call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Variable {
    pub call: Option<Call>,
    pub index: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InlinedCall {
    pub callee: Arc<str>,
    pub source: Option<Arc<SourceFunction>>,
    pub site: Point,
}

/// A scalar within a variable of `whole` units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Part {
    pub variable: Variable,
    pub offset: u64,
    pub width: Width,
    pub whole: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Content {
    Unknown,
    Constant(u128),
    Value(Value),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Event {
    Assignment(Part, Content),
    /// Memory may change: a store, a call, or the start of a block.
    Write,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct MomentData {
    /// It is passed on every way to this one.
    pub previous: Option<Moment>,
    pub event: Event,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Debugging {
    pub source: Option<Arc<SourceFunction>>,
    pub keeps_variables: bool,
    /// A call comes after the one that it is within.
    pub calls: PrimaryMap<Call, InlinedCall>,
    pub moments: PrimaryMap<Moment, MomentData>,
    /// The slots that hold a variable and have had every store to it.
    pub homes: Vec<(Slot, Variable)>,
    pub lost_stores: LostStores,
}

/// What may be out of date in memory, because a store to it was removed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LostStores {
    pub globals: Vec<GlobalId>,
    pub own_slots: bool,
    /// Through a pointer, which may have named the slot of any function.
    pub any_slot: bool,
}

impl From<Span> for Point {
    fn from(span: Span) -> Point {
        Point { span, call: None, moment: None }
    }
}

impl Point {
    /// For code that runs at some other time than its source does.
    pub fn displaced(self) -> Point {
        Point { moment: None, ..self }
    }
}

impl Debugging {
    /// The function whose code a point with this call is.
    pub fn source_of(&self, call: Option<Call>) -> Option<&Arc<SourceFunction>> {
        call.map_or(self.source.as_ref(), |call| self.calls[call].source.as_ref())
    }

    /// The inlined calls around a point, innermost first.
    pub fn calls_around(&self, point: Option<Point>) -> impl Iterator<Item = &InlinedCall> {
        let call = |point: Point| point.call.map(|call| &self.calls[call]);
        std::iter::successors(point.and_then(call), move |inner| call(inner.site))
    }

    /// A point's own source, and then each call around it.
    pub fn spans(&self, point: Option<Point>) -> Vec<Span> {
        point.into_iter().chain(self.calls_around(point).map(|call| call.site)).map(|point| point.span).collect()
    }

    /// Changes what each assignment of a value gives.
    pub fn map_values(&mut self, mut change: impl FnMut(Value) -> Content) {
        for moment in self.moments.values_mut() {
            if let Event::Assignment(_, content) = &mut moment.event
                && let Content::Value(value) = *content
            {
                *content = change(value);
            }
        }
    }
}

impl Function {
    /// Ceases to say that any variable holds these values, or one that is computed from them.
    pub fn forget_values(&mut self, mut values: EntitySet<Value>) {
        if self.debugging.moments.is_empty() {
            return;
        }
        for value in self.values.keys() {
            if self.operands(value).iter().any(|&operand| values.contains(operand)) {
                values.insert(value);
            }
        }
        self.debugging
            .map_values(|value| if values.contains(value) { Content::Unknown } else { Content::Value(value) });
    }
}
