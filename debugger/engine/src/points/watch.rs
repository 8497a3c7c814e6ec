//! A value whose changes stop the program.

use std::ops::Range;

use isakit_spec::MemoryId;

use crate::dwarf::{Style, Type};
use crate::expression::{Expression, parse};
use crate::show::Format;
use crate::value::{Home, Value};
use crate::view::FrameKey;
use crate::{Frame, Result, View, fail};

/// All of a value is read after each write to a part of it.
const MAX_BITS: u64 = 8 << 16;

pub struct Watch {
    pub text: String,
    /// What it watches, if that stays put in memory. Anything else is evaluated after every instruction.
    pub addresses: Option<(MemoryId, Range<u64>)>,
    subject: Subject,
    /// The frame without which it means nothing.
    frame: Option<FrameKey>,
    /// Its bits and its text, when it could last be read.
    seen: Option<(Vec<u128>, String)>,
}

enum Subject {
    Fixed(Value),
    Moving(Expression),
}

impl Watch {
    pub fn new(view: View, frame: &Frame, text: &str) -> Result<Watch> {
        let expression = parse(text)?;
        let value = view.evaluate(frame, &expression)?;
        if value.ty.bits == 0 || value.ty.bits > MAX_BITS {
            return fail(format!(
                "a value of type `{}` cannot be watched; watch a part of at most 64 KiB",
                value.ty.name
            ));
        }
        let addresses = value.addresses(view.stepper).filter(|_| value.home != Home::Moving);
        let is_local = match addresses {
            Some(_) => value.home == Home::Frame,
            None => view.locals(frame).iter().any(|local| mentions(&expression, &local.name)),
        };
        if let Some(Err(cause)) = addresses.as_ref().map(|_| value.bits(view.stepper)) {
            return Err(cause.into());
        }
        let subject = if addresses.is_some() { Subject::Fixed(value) } else { Subject::Moving(expression) };
        Ok(Watch { text: text.to_owned(), addresses, subject, frame: is_local.then(|| frame.key()), seen: None })
    }

    pub fn describe(&self) -> String {
        match &self.addresses {
            Some((_, addresses)) => format!("{} at {:#x}", self.text, addresses.start),
            None => format!("{}, checked after every instruction", self.text),
        }
    }

    pub fn refresh(&mut self, view: View) {
        self.seen = None;
        let value = match &self.subject {
            Subject::Fixed(value) => Some(value.clone()),
            Subject::Moving(expression) => {
                self.find_frame(view, usize::MAX).and_then(|frame| view.evaluate(&frame, expression).ok())
            }
        };
        value.and_then(|value| self.see(view, &value));
    }

    /// The old value and the new one, if the last instruction changed it.
    pub fn change(&mut self, view: View, was_written: bool) -> Option<(String, String)> {
        match &self.subject {
            Subject::Fixed(value) if was_written => {
                self.see(view, &value.clone()).filter(|_| self.find_frame(view, usize::MAX).is_some())
            }
            Subject::Fixed(_) => None,
            Subject::Moving(expression) => {
                // Its function's own instructions are what move it.
                let body = self.frame.and_then(|frame| frame.body);
                let depth = match body {
                    Some(body) => view.target.scopes.at(view.stepper.pc()).skip_while(|&id| id != body).count(),
                    None => 1,
                };
                let value = view.evaluate(&self.find_frame(view, depth)?, expression).ok()?;
                self.see(view, &value)
            }
        }
    }

    fn find_frame(&self, view: View, among: usize) -> Option<Frame> {
        view.frames().take(among).find(|frame| self.frame.is_none_or(|key| key == frame.key()))
    }

    fn see(&mut self, view: View, value: &Value) -> Option<(String, String)> {
        let chunk = |offset: u64| {
            let ty = Type::integer("", (value.ty.bits - offset).min(128) as u32, false, Style::Raw);
            value.part(ty, offset).bits(view.stepper).ok()
        };
        let bits = match value.integer(view.stepper) {
            Ok(number) => vec![number as u128],
            Err(_) => (0..value.ty.bits).step_by(128).map(chunk).collect::<Option<_>>()?,
        };
        if self.seen.as_ref().is_some_and(|seen| seen.0 == bits) {
            return None;
        }
        let new = view.show(value, Format::Natural);
        self.seen.replace((bits, new.clone())).map(|old| (old.1, new))
    }
}

fn mentions(expression: &Expression, name: &str) -> bool {
    match expression {
        Expression::Name(own) => own == name,
        Expression::Unary(_, operand) | Expression::Field(operand, _) => mentions(operand, name),
        Expression::Binary(_, operands) | Expression::Index(operands) => operands.iter().any(|it| mentions(it, name)),
        Expression::Number(_) | Expression::Register(_) => false,
    }
}
