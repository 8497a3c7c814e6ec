//! Calls, entry and return, and the services and operators that become calls.

use isakit_ir::{Def, EffectData, Intrinsic, Symbol, Value};
use isakit_ops::{NodeId, Op, Width};
use isakit_spec::semantics::Service;

use super::{Kind, Lowering, Words};
use crate::mir::{Destination, Exit};
use crate::target::{COUNTER_BITS, Convention, Port, Reg, RegSet};

/// A function of the runtime library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Routine {
    /// A product, quotient, remainder or shift of this width.
    Operator(Op, Width),
    /// An operator on floats, with the widths of its operands and its result.
    Float {
        op: Op,
        from: Width,
        to: Width,
    },
    Print {
        signed: bool,
        width: Width,
    },
    /// `getchar` from the machine's ports.
    GetChar,
    /// These three ask the platform.
    SystemPutChar,
    SystemGetChar,
    SystemExit,
    /// With the width of the value that passes from one to the other.
    SetJump(Width),
    LongJump(Width),
    /// Copies data from the code memory, and zeroes the rest.
    Initialise,
}

#[derive(Clone, Debug)]
pub struct Callee {
    pub destination: Destination,
    pub convention: Convention,
    pub clobbers: RegSet,
}

impl Lowering<'_, '_> {
    pub(super) fn enter(&mut self, params: &[Value]) {
        self.code.span = self.function.span.map(Into::into);
        let total = self.count_words(params);
        let arriving: Vec<_> = self.convention.arguments.iter().copied().take(total).collect();
        let count = arriving.len();
        let mut words = self.code.push(Kind::Enter(arriving), &[], count);
        words.extend(self.load_stack_words(self.frame.incoming(), total - count));
        self.needs.depends_on_frame |= total > count;
        self.define_all(params, &words);
        let machine = &self.code.target.machine;
        if self.source.is_start() && machine.code_memory != machine.abi.data_memory {
            self.call_routine(Routine::Initialise, &[], 0);
        }
    }

    pub(super) fn leave(&mut self, values: &[Value]) {
        let words = self.all_words(values);
        let (near, far) = words.split_at(words.len().min(self.convention.results.len()));
        self.needs.depends_on_frame |= !far.is_empty();
        self.store_stack_words(self.frame.incoming(), far);
        let placed = self.convention.results.iter().copied().zip(near.iter().copied());
        let (regs, words): (Vec<Reg>, Words) = placed.chain(self.way_back.iter().copied()).unzip();
        self.code.push(Kind::Return(regs), &words, 0);
        self.code.end(Exit::Stop);
    }

    pub(super) fn call(&mut self, callee: &Callee, args: &[NodeId], results: usize) -> Words {
        self.call_through(callee, &[], args, results)
    }

    pub(super) fn call_indirect(&mut self, address: Value, args: &[NodeId], results: usize) -> Words {
        if let Def::Address(Symbol::Function(id)) = self.function.values[address].def {
            let callee = self.program.callee(self.source.unit, id);
            return self.call(&callee, args, results);
        }
        let target = self.code.target;
        let Some(call) = target.indirect_call() else {
            self.program.errors.push(target.lacks("call or jump that takes an address in a register"));
            return self.placeholder(results);
        };
        let convention = target.outside_convention();
        let clobbers = isakit_ops::mask(target.registers.general as u32) & !convention.preserved;
        let pointer: Vec<_> = call.sites.iter().map(|site| site.1).zip(self.words(address)).collect();
        self.call_through(&Callee { destination: Destination::Pointer, convention, clobbers }, &pointer, args, results)
    }

    /// `pointer` has the words of the address, each with its register, unless the callee is named.
    fn call_through(&mut self, callee: &Callee, pointer: &[(Reg, NodeId)], args: &[NodeId], results: usize) -> Words {
        let Convention { arguments, results: result_regs, .. } = callee.convention.clone();
        let (near, far) = args.split_at(args.len().min(arguments.len()));
        let near_results = results.min(result_regs.len());
        self.needs.makes_calls = true;
        self.needs.outgoing_words = self.needs.outgoing_words.max(far.len().max(results - near_results) as u64);
        self.store_stack_words(0, far);
        let arguments = pointer.iter().map(|word| word.0).chain(arguments).collect();
        let near: Words = pointer.iter().map(|word| word.1).chain(near.iter().copied()).collect();
        let kind =
            Kind::Call { callee: callee.destination, clobbers: callee.clobbers, arguments, results: result_regs };
        let mut words = self.code.push(kind, &near, near_results);
        words.extend(self.load_stack_words(0, results - near_results));
        words
    }

    fn stack_word(&mut self, base: u64, index: usize) -> Words {
        self.code.frame_address((base + index as u64 * self.code.target.word_units()).into())
    }

    fn load_stack_words(&mut self, base: u64, count: usize) -> Words {
        let memory = self.code.target.machine.abi.data_memory;
        let load = |index| {
            let address = self.stack_word(base, index);
            self.code.load(memory, &address, self.code.word, false)
        };
        (0..count).flat_map(load).collect()
    }

    fn store_stack_words(&mut self, base: u64, words: &[NodeId]) {
        for (index, &word) in words.iter().enumerate() {
            let address = self.stack_word(base, index);
            self.code.store(self.code.target.machine.abi.data_memory, &address, self.code.word, &[word]);
        }
    }

    pub(super) fn call_routine(&mut self, routine: Routine, args: &[NodeId], results: usize) -> Words {
        match self.program.routine(routine) {
            Some(callee) => self.call(&callee, args, results),
            None => self.placeholder(results),
        }
    }

    /// Stands in for a result once an error has been recorded.
    pub(super) fn placeholder(&mut self, words: usize) -> Words {
        smallvec::smallvec![self.code.graph.word_const(0); words]
    }

    /// Routines exist for the widths of Tin's types.
    fn routine_width(&self, width: Width) -> Width {
        width.max(self.code.word).next_power_of_two().max(8)
    }

    pub(super) fn call_operator(&mut self, op: Op, width: Width, x: &[NodeId], y: &[NodeId]) -> Words {
        let wide = self.routine_width(width);
        let mut args = self.code.resize(x, width, wide, op.is_signed());
        args.extend(self.code.resize(y, width, if op.is_shift() { 8 } else { wide }, op.is_signed() && !op.is_shift()));
        let result = self.call_routine(Routine::Operator(op, wide), &args, self.code.words_in(wide));
        self.code.resize(&result, wide, width, false)
    }

    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic, effect: &EffectData, args: &[NodeId]) -> Words {
        let (target, word) = (self.code.target, self.code.word);
        let has = |service| target.has_port(Port::Service(service));
        let system = target.machine.abi.platform.is_some();
        let results = self.count_words(&effect.results);
        let service = match intrinsic {
            Intrinsic::PutChar if system && !has(Service::PutChar) => {
                return self.call_routine(Routine::SystemPutChar, args, 0);
            }
            Intrinsic::Exit if system && !has(Service::Halt) => return self.call_routine(Routine::SystemExit, args, 0),
            Intrinsic::GetChar => {
                let routine = if system && !has(Service::GetChar) { Routine::SystemGetChar } else { Routine::GetChar };
                return self.call_routine(routine, &[], results);
            }
            Intrinsic::Print { signed } => {
                let from = self.width(effect.args[0]);
                let direct = !signed && from <= word && has(Service::Print);
                let width = if direct { word } else { self.routine_width(from) };
                let args = self.code.resize(args, from, width, signed);
                return match direct {
                    true => self.port(Port::Service(Service::Print), &args, 0),
                    false => self.call_routine(Routine::Print { signed, width }, &args, 0),
                };
            }
            Intrinsic::Cycles => {
                let later = (1..COUNTER_BITS.div_ceil(word)).map(Port::Counter);
                let ports = std::iter::once(Port::Service(Service::Cycles)).chain(later);
                return ports.flat_map(|port| self.port(port, &[], 1)).collect();
            }
            Intrinsic::SetJump => return self.jump(Routine::SetJump(self.width(effect.results[0])), args, results),
            Intrinsic::LongJump => return self.jump(Routine::LongJump(self.width(effect.args[1])), args, 0),
            Intrinsic::Barrier => return self.code.push(Kind::Barrier, &[], 0),
            Intrinsic::SaveReturn => return self.save_return(args),
            Intrinsic::RestoreReturn => return self.restore_return(args),
            Intrinsic::EndOfInput if !has(Service::EndOfInput) => return self.placeholder(1),
            Intrinsic::EndOfInput => Service::EndOfInput,
            Intrinsic::PutChar => Service::PutChar,
            Intrinsic::ReadByte => Service::GetChar,
            Intrinsic::Exit => Service::Halt,
            Intrinsic::SystemCall => Service::SystemCall,
        };
        self.port(Port::Service(service), args, results)
    }

    fn port(&mut self, port: Port, args: &[NodeId], results: usize) -> Words {
        let (target, word) = (self.code.target, self.code.word);
        if let Some((memory, address)) = target.device(port) {
            let address = self.code.constant(target.machine.memories[memory].address, address.into());
            if results > 0 {
                return self.code.load(memory, &address, word, true);
            }
            self.code.store(memory, &address, word, args);
            return Words::new();
        }
        if target.has_port(port) {
            return self.code.push(Kind::Service(port), args, results);
        }
        let (purpose, builtin) = match port {
            Port::Service(Service::PutChar | Service::Print) => ("write a character", "putchar"),
            Port::Service(Service::GetChar | Service::EndOfInput) => ("read a character", "getchar"),
            Port::Service(Service::Halt) => ("stop", "halt"),
            Port::Service(Service::SystemCall) => ("make a system call", "syscall"),
            Port::Service(Service::Cycles) | Port::Counter(_) => ("read 32 bits of the cycle counter", "cycles"),
        };
        let help = format!(
            "give it an instruction or a device whose semantics call `{builtin}`, and use no reserved register"
        );
        self.program.errors.push(target.lacks(&format!("way to {purpose}")).help(help));
        self.placeholder(results)
    }
}
