//! The frames and variables of a stopped program.

use std::rc::Rc;

use isakit_ops::mask;
use isakit_simulator::stepper::Stepper;
use isakit_spec::RegisterId;

use crate::dwarf::{Context, Location, Producer, Rule, ScopeId, ScopeKind, Variable};
use crate::show::Format;
use crate::value::{Home, Value};
use crate::{Line, Target};

/// Damaged information, or a damaged stack, may lead in a circle.
const MAX_FRAMES: usize = 10_000;

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub target: &'a Target,
    pub stepper: &'a Stepper<'a>,
}

/// A call that has not returned, which may be an inlined one.
#[derive(Clone)]
pub struct Frame {
    pub line: Option<Line>,
    /// From the body of its function inwards.
    pub(crate) scopes: Vec<ScopeId>,
    pub(crate) activation: Rc<Activation>,
}

/// A call that really happened.
pub struct Activation {
    /// Where it is, or where it will go on.
    pub pc: u64,
    pub cfa: Option<u64>,
    pub is_innermost: bool,
    /// Whether all its callees are known to keep the registers that the ABI calls preserved. Ours need not.
    callees_follow_abi: bool,
    /// The registers that callees have spoken of. The others are as the machine holds them, if they have survived.
    recovered: Vec<(RegisterId, Option<u128>)>,
}

/// Tells a frame from all others that exist with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameKey {
    cfa: Option<u64>,
    pub body: Option<ScopeId>,
}

/// A variable, ready to show.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Named {
    pub name: String,
    pub ty: String,
    pub value: String,
    pub is_parameter: bool,
}

impl Frame {
    pub fn pc(&self) -> u64 {
        self.activation.pc
    }

    pub(crate) fn key(&self) -> FrameKey {
        FrameKey { cfa: self.activation.cfa, body: self.scopes.first().copied() }
    }
}

impl Activation {
    fn innermost(pc: u64) -> Activation {
        Activation { pc, cfa: None, is_innermost: true, callees_follow_abi: true, recovered: Vec::new() }
    }
    /// An address within its current instruction, which for a caller is the call.
    fn inside(&self) -> u64 {
        self.pc.wrapping_sub((!self.is_innermost).into())
    }
}

impl<'a> View<'a> {
    /// The innermost first. There is at least one.
    pub fn frames(self) -> impl Iterator<Item = Frame> {
        let mut last: Option<Rc<Activation>> = None;
        // Unlike `successors`, this unwinds no further than it is asked to.
        let activations = std::iter::from_fn(move || {
            let next = last
                .as_ref()
                .map_or_else(|| Some(self.with_cfa(Activation::innermost(self.stepper.pc()))), |it| self.caller(it));
            Some(last.insert(next?.into()).clone())
        });
        activations.flat_map(move |activation| self.frames_of(activation)).take(MAX_FRAMES)
    }

    pub fn innermost(self) -> Frame {
        self.frames().next().expect("there is always a frame")
    }

    pub fn function_name(self, frame: &Frame) -> &'a str {
        let symbol = || self.target.symbols.function(frame.activation.inside()).map_or("?", |symbol| &symbol.name);
        frame.scopes.first().map_or_else(symbol, |&body| &self.target.scopes.all[body].name)
    }

    /// Those that are in scope and not hidden, the outermost first.
    pub fn locals(self, frame: &Frame) -> Vec<Named> {
        let mut variables: Vec<_> = self.local_variables(frame).collect();
        let is_visible =
            |variable: &&Variable| self.local(frame, &variable.name).is_some_and(|it| std::ptr::eq(it, *variable));
        variables.retain(is_visible);
        variables.into_iter().map(|variable| self.named(frame, variable)).collect()
    }

    /// The globals of the frame's own unit, or all of them if it has none.
    pub fn globals(self, frame: &Frame) -> Vec<Named> {
        let own = self.unit(frame);
        let units = self.units(frame).filter(|&unit| own.is_none_or(|own| own == unit));
        units
            .flat_map(|unit| &self.target.scopes.all[unit].variables)
            .map(|variable| self.named(frame, variable))
            .collect()
    }

    pub(crate) fn variable(self, frame: &Frame, name: &str) -> Option<Value> {
        let global = || self.global_variables(frame).find(|variable| variable.name == name);
        self.local(frame, name).or_else(global).map(|variable| self.value(frame, variable))
    }

    pub(crate) fn variable_names(self, frame: &Frame) -> impl Iterator<Item = &'a str> {
        self.local_variables(frame).chain(self.global_variables(frame)).map(|variable| variable.name.as_str())
    }

    pub(crate) fn stack_pointer(self) -> u64 {
        self.target.machine.abi.stack_pointer.map_or(0, |id| self.stepper.register(id) as u64)
    }

    /// Of several that share a name, the innermost.
    fn local(self, frame: &Frame, name: &str) -> Option<&'a Variable> {
        frame
            .scopes
            .iter()
            .rev()
            .find_map(|&id| self.target.scopes.all[id].variables.iter().rfind(|it| it.name == name))
    }

    fn local_variables(self, frame: &Frame) -> impl Iterator<Item = &'a Variable> {
        frame.scopes.iter().flat_map(move |&id| &self.target.scopes.all[id].variables)
    }

    fn global_variables(self, frame: &Frame) -> impl Iterator<Item = &'a Variable> {
        self.units(frame).flat_map(move |unit| &self.target.scopes.all[unit].variables)
    }

    fn unit(self, frame: &Frame) -> Option<ScopeId> {
        frame.scopes.first().map(|&id| self.target.scopes.all[id].unit)
    }

    /// The frame's own first.
    fn units(self, frame: &Frame) -> impl Iterator<Item = ScopeId> {
        let own = self.unit(frame);
        let all = self.target.scopes.all.iter().enumerate().filter(|(id, scope)| scope.unit == *id).map(|(id, _)| id);
        own.into_iter().chain(all.filter(move |&unit| Some(unit) != own))
    }

    fn named(self, frame: &Frame, variable: &Variable) -> Named {
        let value = self.show(&self.value(frame, variable), Format::Natural);
        Named { name: variable.name.clone(), ty: variable.ty.name.clone(), value, is_parameter: variable.is_parameter }
    }

    fn value(self, frame: &Frame, Variable { ty, location, .. }: &Variable) -> Value {
        let (activation, pc) = (&frame.activation, frame.activation.inside());
        let home = match location {
            Location::Fixed(code) if code.is_static() => Home::Always,
            Location::Fixed(_) => Home::Frame,
            _ => Home::Moving,
        };
        // One location for a whole function is not yet true in its prologue.
        if home == Home::Frame && self.target.is_in_prologue(pc) {
            return Value::new(ty.clone(), Vec::new(), home);
        }
        // Our compiler knows which registers a call overwrites, and names only the others while it lasts.
        let is_ours = frame.scopes.first().is_some_and(|&body| self.target.scopes.producer(body) == Producer::Isakit);
        let register = |id| if is_ours { self.presumed(activation, id) } else { self.register(activation, id) };
        let mut context = self.context(activation, &register);
        if let Some(ScopeKind::Function { frame_base }) =
            self.target.scopes.at(pc).next().map(|id| &self.target.scopes.all[id].kind)
        {
            context.frame_base = frame_base.code_at(pc).and_then(|code| code.number(None, &context));
        }
        Value::new(ty.clone(), location.pieces(pc, ty.bits, &context), home)
    }

    pub(crate) fn register(self, activation: &Activation, id: RegisterId) -> Option<u128> {
        let abi = &self.target.machine.abi;
        let survives = activation.callees_follow_abi && abi.preserved.contains(&id) || abi.stack_pointer == Some(id);
        self.presumed(activation, id).filter(|_| activation.is_innermost || survives)
    }

    /// A register's value in a frame, if no callee has overwritten it without saying so.
    fn presumed(self, activation: &Activation, id: RegisterId) -> Option<u128> {
        let recovered = activation.recovered.iter().rfind(|recovered| recovered.0 == id);
        recovered.map_or_else(|| Some(self.stepper.register(id)), |recovered| recovered.1)
    }

    fn context<'c>(self, activation: &Activation, register: &'c dyn Fn(RegisterId) -> Option<u128>) -> Context<'c>
    where
        'a: 'c,
    {
        Context {
            stepper: self.stepper,
            register,
            is_innermost: activation.is_innermost,
            cfa: activation.cfa,
            frame_base: None,
        }
    }

    fn with_cfa(self, activation: Activation) -> Activation {
        let register = |id| self.register(&activation, id);
        let cfa = self
            .target
            .unwinding
            .at(activation.inside())
            .and_then(|row| row.cfa(&self.context(&activation, &register)));
        Activation { cfa, ..activation }
    }

    pub(crate) fn caller(self, callee: &Activation) -> Option<Activation> {
        let (machine, row) = (&self.target.machine, self.target.unwinding.at(callee.inside())?);
        let register = |id| self.register(callee, id);
        let context = self.context(callee, &register);
        let unchanged = Rule::In(row.return_column);
        let return_rule = row.rules.iter().find(|rule| rule.0 == row.return_column).map_or(&unchanged, |rule| &rule.1);
        // A link is saved whole, even if it is wider than an address.
        let link = machine.dwarf_register(row.return_column.0).map(|id| machine.registers[id].bits);
        let pc = (return_rule.recover(link.unwrap_or(machine.code().address), &context)? & mask(machine.code().address))
            as u64;
        let mut recovered = vec![(machine.abi.stack_pointer?, Some(callee.cfa?.into()))];
        for (number, rule) in row.rules.iter().filter(|rule| rule.0 != row.return_column) {
            recovered.extend(
                machine.dwarf_register(number.0).map(|id| (id, rule.recover(machine.registers[id].bits, &context))),
            );
        }
        let older = callee.recovered.iter().filter(|older| recovered.iter().all(|newer| newer.0 != older.0));
        recovered.extend(Vec::from_iter(older.copied()));
        let producer = self.target.scopes.at(callee.inside()).next().map(|id| self.target.scopes.producer(id));
        let callees_follow_abi = callee.callees_follow_abi && producer != Some(Producer::Isakit);
        let caller = self.with_cfa(Activation { pc, cfa: None, is_innermost: false, callees_follow_abi, recovered });
        let is_stuck = (caller.pc, caller.cfa) == (callee.pc, callee.cfa);
        (!is_stuck && self.target.symbols.is_code(caller.inside())).then_some(caller)
    }

    /// The calls that are inlined where it is, the innermost first, and then its own.
    fn frames_of(self, activation: Rc<Activation>) -> Vec<Frame> {
        let all = &self.target.scopes.all;
        let mut scopes: Vec<_> = self.target.scopes.at(activation.inside()).collect();
        let (mut frames, mut line) = (Vec::new(), self.target.line_at(activation.inside()));
        loop {
            let own = scopes.split_off(scopes.iter().rposition(|&id| all[id].is_call()).unwrap_or(0));
            let kind = own.first().map(|&body| &all[body].kind);
            frames.push(Frame { line, scopes: own, activation: activation.clone() });
            let Some(ScopeKind::Inlined { call }) = kind else { return frames };
            line = *call;
        }
    }
}
