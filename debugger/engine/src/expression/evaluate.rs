//! What an [`Expression`] is worth in one frame.

use std::rc::Rc;

use isakit_ops::{Width, mask, to_signed};
use isakit_source::Diagnostic;
use isakit_spec::MemoryId;

use super::Expression;
use crate::dwarf::{Kind, Pointee, Style, Type};
use crate::value::{Source, Value};
use crate::{Frame, Result, View, fail};

impl View<'_> {
    pub(crate) fn evaluate(self, frame: &Frame, expression: &Expression) -> Result<Value> {
        match expression {
            Expression::Number(number) => Ok(Value::number(*number)),
            Expression::Name(name) => self.name(frame, name),
            Expression::Register(name) => self.register_named(frame, name),
            Expression::Unary('*', operand) => self.element(&self.evaluate(frame, operand)?, 0),
            Expression::Unary('&', operand) => self.address_of(&self.evaluate(frame, operand)?),
            Expression::Unary(operator, operand) => {
                let operand = self.number(frame, operand)?;
                Ok(match operator {
                    '-' => Value::number(operand.wrapping_neg()),
                    '~' => Value::number(!operand),
                    _ => truth(operand == 0),
                })
            }
            Expression::Binary(operator @ ("&&" | "||"), operands) => {
                let first = self.number(frame, &operands[0])? != 0;
                Ok(truth(if first == (*operator == "||") { first } else { self.number(frame, &operands[1])? != 0 }))
            }
            Expression::Binary(operator, operands) => {
                let [left, right] = operands.each_ref().map(|operand| self.decay(self.evaluate(frame, operand)?));
                self.binary(operator, left?, right?)
            }
            Expression::Index(operands) => {
                let index = self.number(frame, &operands[1])?;
                match self.memory_named(frame, &operands[0]) {
                    Some(memory) => self.raw(memory, index, self.target.machine.memories[memory].unit),
                    None => self.element(&self.evaluate(frame, &operands[0])?, index),
                }
            }
            Expression::Field(record, name) => {
                let mut record = self.evaluate(frame, record)?;
                if let Kind::Pointer(_) = record.ty.kind {
                    record = self.element(&record, 0)?;
                }
                field(&record, name)
                    .ok_or_else(|| Diagnostic::new(format!("`{}` has no field `{name}`", record.ty.name)))
            }
        }
    }

    pub(crate) fn number(self, frame: &Frame, expression: &Expression) -> Result<i128> {
        self.decay(self.evaluate(frame, expression)?)?.integer(self.stepper)
    }

    /// An array stands for a pointer to its first element.
    pub(crate) fn decay(self, value: Value) -> Result<Value> {
        if let Kind::Array { element, .. } = &value.ty.kind {
            self.address_of(&value.part(element.clone(), 0))
        } else {
            Ok(value)
        }
    }

    /// So many bits at an address.
    pub(crate) fn raw(self, memory: MemoryId, address: i128, bits: Width) -> Result<Value> {
        let ty = Type::integer(&format!("{bits} bits"), bits, false, Style::Raw);
        Ok(Value::whole(ty, Source::Memory(memory, self.address(memory, address)?)))
    }

    /// The memory that an expression names, unless a variable hides it.
    pub(crate) fn memory_named(self, frame: &Frame, expression: &Expression) -> Option<MemoryId> {
        let Expression::Name(name) = expression else { return None };
        let (id, _) = self.target.machine.memories.iter().find(|(_, memory)| memory.name == *name)?;
        self.variable(frame, name).is_none().then_some(id)
    }

    fn address(self, id: MemoryId, address: i128) -> Result<u64> {
        let memory = &self.target.machine.memories[id];
        let fitting = u64::try_from(address).ok().filter(|&address| u128::from(address) <= mask(memory.address));
        fitting.map_or_else(|| fail(format!("{address} is not an address in `{}`", memory.name)), Ok)
    }

    fn name(self, frame: &Frame, name: &str) -> Result<Value> {
        let symbols = self.target.symbols.all();
        let address =
            |address: u64| Value::whole(Type::integer("address", 64, false, Style::Raw), Source::Bits(address.into()));
        let found =
            self.variable(frame, name).or_else(|| match name {
                "true" | "false" => Some(truth(name == "true")),
                "null" => Some(Value::number(0)),
                _ => self.target.scopes.enumerator(name).map(Value::number).or_else(|| {
                    symbols.iter().find(|symbol| symbol.name == name).map(|symbol| address(symbol.address))
                }),
            });
        found.ok_or_else(|| {
            let error = Diagnostic::new(format!("there is no variable `{name}` here"));
            match self.target.machine.register_named(name) {
                Some(_) => error.help(format!("the register is written `${name}`")),
                None => error.suggest(name, self.variable_names(frame)),
            }
        })
    }

    fn register_named(self, frame: &Frame, name: &str) -> Result<Value> {
        let machine = &self.target.machine;
        let raw = |bits, source| Ok(Value::whole(Type::integer(&format!("${name}"), bits, false, Style::Raw), source));
        let is_innermost = frame.activation.is_innermost;
        match (machine.abi.stack_pointer.filter(|_| name == "sp").or(machine.register_named(name)), name) {
            (Some(id), _) => {
                let source = |value| if is_innermost { Source::Register(id, value) } else { Source::Bits(value) };
                raw(machine.registers[id].bits, self.register(&frame.activation, id).map_or(Source::Missing, source))
            }
            (None, "pc") if is_innermost => raw(machine.code().address, Source::Pc(frame.pc())),
            (None, "pc") => raw(machine.code().address, Source::Bits(frame.pc().into())),
            (None, "instructions") => Ok(Value::number(self.stepper.instructions().into())),
            (None, "cycles") => Ok(Value::number(self.stepper.cycles().into())),
            _ => {
                let names =
                    machine.registers.values().map(|register| register.name()).chain(["pc", "instructions", "cycles"]);
                Err(Diagnostic::new(format!("`{}` has no register `{name}`", machine.name)).suggest(name, names))
            }
        }
    }

    /// A plain number is taken for the address of a word.
    fn element(self, base: &Value, index: i128) -> Result<Value> {
        let machine = &self.target.machine;
        match &base.ty.kind {
            Kind::Array { element, count } if element.bits > 0 => {
                let is_within = |index: &u64| count.is_none_or(|count| *index < count || count == 0);
                let Some(index) = u64::try_from(index).ok().filter(is_within) else {
                    return fail(format!("index {index} is outside `{}`", base.ty.name));
                };
                Ok(base.part(element.clone(), index.saturating_mul(element.bits)))
            }
            Kind::Pointer(pointee) => {
                let address = self.address(machine.abi.data_memory, self.moved(base, index)?)?;
                Ok(Value::whole(self.target.scopes.pointee(pointee), Source::Memory(machine.abi.data_memory, address)))
            }
            Kind::Integer { .. } => {
                let units = machine.word.div_ceil(machine.data().unit);
                let address = base.integer(self.stepper)?.wrapping_add(index.wrapping_mul(units.into()));
                self.raw(machine.abi.data_memory, address, units * machine.data().unit)
            }
            _ => fail(format!("a value of type `{}` has no elements of a known size", base.ty.name)),
        }
    }

    /// How many addresses each of a pointer's elements takes.
    fn stride(self, value: &Value) -> Option<i128> {
        let Kind::Pointer(pointee) = &value.ty.kind else { return None };
        Some((self.target.scopes.pointee(pointee).bits / u64::from(self.target.machine.data().unit)).max(1).into())
    }

    fn moved(self, pointer: &Value, elements: i128) -> Result<i128> {
        Ok(pointer.integer(self.stepper)?.wrapping_add(elements.wrapping_mul(self.stride(pointer).unwrap_or(1))))
    }

    fn address_of(self, value: &Value) -> Result<Value> {
        let Some((memory, addresses)) = value.addresses(self.stepper) else {
            return fail("the value is not in memory");
        };
        if memory != self.target.machine.abi.data_memory {
            return Ok(Value::number(addresses.start.into()));
        }
        let (name, kind) = (value.ty.name.clone() + "*", Kind::Pointer(Pointee::Known(value.ty.clone())));
        Ok(Value::whole(Rc::new(Type { name, bits: 64, kind }), Source::Bits(addresses.start.into())))
    }

    fn binary(self, operator: &str, left: Value, right: Value) -> Result<Value> {
        let (x, y) = (left.integer(self.stepper)?, right.integer(self.stepper)?);
        let pointer = |like: &Value, address: i128| Value::whole(like.ty.clone(), Source::Bits(address as u128));
        // A register that is all ones equals -1.
        let reads_as = |value: &Value, own: i128, other: i128| matches!(value.ty.kind, Kind::Integer { width, style: Style::Raw, .. } if to_signed(own as u128, width) == other);
        let is_equal = x == y || reads_as(&left, x, y) || reads_as(&right, y, x);
        let number = match (operator, self.stride(&left), self.stride(&right)) {
            ("+", Some(_), None) => return Ok(pointer(&left, self.moved(&left, y)?)),
            ("+", None, Some(_)) => return Ok(pointer(&right, self.moved(&right, x)?)),
            ("-", Some(_), None) => return Ok(pointer(&left, self.moved(&left, y.wrapping_neg())?)),
            ("-", Some(stride), Some(_)) => x.checked_sub(y).map(|distance| distance / stride),
            ("==", ..) => return Ok(truth(is_equal)),
            ("!=", ..) => return Ok(truth(!is_equal)),
            ("<", ..) => return Ok(truth(x < y)),
            ("<=", ..) => return Ok(truth(x <= y)),
            (">", ..) => return Ok(truth(x > y)),
            (">=", ..) => return Ok(truth(x >= y)),
            ("/" | "%", ..) if y == 0 => return fail("division by zero"),
            ("+", ..) => x.checked_add(y),
            ("-", ..) => x.checked_sub(y),
            ("*", ..) => x.checked_mul(y),
            ("/", ..) => x.checked_div(y),
            ("%", ..) => x.checked_rem(y),
            ("<<", ..) => u32::try_from(y).ok().and_then(|amount| x.checked_mul(2i128.checked_pow(amount)?)),
            (">>", ..) => u32::try_from(y).ok().map(|amount| x.unbounded_shr(amount)),
            ("&", ..) => Some(x & y),
            ("|", ..) => Some(x | y),
            _ => Some(x ^ y),
        };
        number.map_or_else(|| fail(format!("`{x} {operator} {y}` is out of range")), |number| Ok(Value::number(number)))
    }
}

fn truth(holds: bool) -> Value {
    Value::whole(Type::integer("bool", 1, false, Style::Boolean), Source::Bits(holds.into()))
}

fn field(record: &Value, name: &str) -> Option<Value> {
    let Kind::Record(fields) = &record.ty.kind else { return None };
    fields.iter().find_map(|member| {
        let value = record.part(member.ty.clone(), member.offset);
        if member.name.is_empty() { field(&value, name) } else { (member.name == name).then_some(value) }
    })
}
