//! The instructions that a run executed: how often, at what cost, and what each computes from which registers.

use std::collections::BTreeMap;
use std::io;

use isakit_ops::{Build, Dag, Graph, Node, NodeId, Op, Width, to_signed};
use isakit_simulator::log::Log;
use isakit_simulator::timing::Cause;
use isakit_simulator::{Counts, Options, Program, Streams};
use isakit_spec::semantics::{Leaf, Place, Semantics, Statement};
use isakit_spec::{FormId, Instruction, Machine, OperandKind, RegisterId, Storage};

pub struct Sites {
    pub by_address: BTreeMap<u64, Site>,
    /// Of the whole run.
    pub cycles: u64,
}

pub struct Site {
    pub form: FormId,
    pub next: u64,
    pub times: u64,
    /// Those that another instruction could save, which leaves out the caches' and the bus's.
    pub cycles: u64,
    pub written: Vec<RegisterId>,
    /// None if it does more than this can say.
    pub meaning: Option<Meaning>,
}

#[derive(Default)]
pub struct Meaning {
    pub graph: Dag<Source>,
    pub read: Vec<RegisterId>,
    /// What it gives to a general register.
    pub result: Option<(RegisterId, NodeId)>,
    pub access: Option<Access>,
    /// Where it goes, and on what condition if it has one.
    pub jump: Option<(u64, Option<NodeId>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Register(RegisterId),
    Loaded,
}

#[derive(Clone, Copy, Debug)]
pub struct Access {
    /// Without its constant offset.
    pub address: NodeId,
    pub offset: i128,
    pub width: Width,
    pub stored: Option<NodeId>,
}

/// A step of a route, with what it costs on every trip and what it has been charged besides.
struct Step {
    pc: u64,
    instruction: Option<Instruction>,
    each: Counts,
    extra: Counts,
}

impl Sites {
    pub fn record(machine: &Machine, program: &Program, options: &Options, mut input: &[u8]) -> Sites {
        let mut routes = Vec::<(u64, Vec<Step>)>::new();
        let mut read = |log: &Log| {
            routes.extend(log.routes.iter().map(|route| {
                let steps = route.steps.iter().map(|it| Step {
                    pc: it.pc,
                    instruction: it.instruction.clone(),
                    each: it.counts,
                    extra: Counts::default(),
                });
                (0, steps.collect())
            }));
            for (trip, surcharges) in log.trips() {
                let (trips, steps) = &mut routes[trip.route as usize];
                *trips += 1;
                surcharges.iter().for_each(|surcharge| steps[surcharge.step].extra += surcharge.counts);
            }
        };
        let streams = Streams { input: &mut input, output: &mut io::sink(), error: &mut io::sink() };
        let cycles = isakit_simulator::record(machine, program, options, streams, &mut read).cycles;
        let mut by_address = BTreeMap::new();
        for (trips, steps) in routes {
            for Step { pc, instruction, each, extra } in steps {
                let Some(instruction) = instruction else { continue };
                let site = by_address.entry(pc).or_insert_with(|| Site::new(machine, &instruction, pc));
                let counts = each.times(trips) + extra;
                site.times += counts.instructions;
                site.cycles +=
                    [Cause::Work, Cause::DataHazard, Cause::Branch].map(|it| counts.cycles_of(it)).iter().sum::<u64>();
            }
        }
        Sites { by_address, cycles }
    }
}

impl Site {
    fn new(machine: &Machine, instruction: &Instruction, pc: u64) -> Site {
        let (form, mut written) = (instruction.form, Vec::new());
        let next = pc + u64::from(machine.forms[form].size);
        let meaning = machine.semantics(form).and_then(|semantics| {
            let copied = vec![None; semantics.graph.len()];
            let mut lifter =
                Lifter { machine, instruction, semantics, place: (pc, next), copied, meaning: Meaning::default() };
            semantics.any_statement(|statement| {
                if let Statement::Write { place, .. } = statement {
                    written.extend(lifter.register(*place));
                }
                false
            });
            lifter.run(&semantics.body, None).map(|()| lifter.meaning)
        });
        Site { form, next, times: 0, cycles: 0, written, meaning }
    }
}

/// Whether the compiler keeps values in it, so that it could be an operand of a new instruction.
pub fn is_general(machine: &Machine, register: RegisterId) -> bool {
    machine.abi.allocate.contains(&register)
}

struct Lifter<'a> {
    machine: &'a Machine,
    instruction: &'a Instruction,
    semantics: &'a Semantics,
    /// `pc` and `next`.
    place: (u64, u64),
    copied: Vec<Option<NodeId>>,
    meaning: Meaning,
}

impl Lifter<'_> {
    /// Under a condition there may only be a jump.
    fn run(&mut self, body: &[Statement], condition: Option<NodeId>) -> Option<()> {
        body.iter().try_for_each(|statement| {
            match *statement {
                Statement::Read { result, place } => {
                    let (register, width) = (self.register(place)?, self.semantics.graph.width(result));
                    self.copied[result.index()] = Some(match self.meaning.result {
                        _ if self.machine.registers[register].storage == Storage::Zero => {
                            self.meaning.graph.constant(width, 0)
                        }
                        Some((written, value)) if written == register => value,
                        _ => {
                            self.meaning.read.push(register);
                            self.meaning.graph.leaf(Source::Register(register), width)
                        }
                    });
                }
                Statement::Jump(target) => {
                    let target = self.value(target)?;
                    self.meaning.jump = Some((self.meaning.graph.as_const(target)? as u64, condition));
                }
                _ if condition.is_some() => return None,
                Statement::Write { place, value } => {
                    // Flags are left out. Whatever reads them is not fused.
                    if let Some(register) = self.register(place).filter(|&it| is_general(self.machine, it)) {
                        let result = (register, self.value(value)?);
                        self.meaning.result.replace(result).is_none().then_some(())?;
                    }
                }
                Statement::Load { result, memory, address } if memory == self.machine.abi.data_memory => {
                    let width = self.semantics.graph.width(result);
                    self.access(address, width, None)?;
                    self.copied[result.index()] = Some(self.meaning.graph.leaf(Source::Loaded, width));
                }
                Statement::Store { memory, address, value } if memory == self.machine.abi.data_memory => {
                    let stored = self.value(value)?;
                    self.access(address, self.meaning.graph.width(stored), Some(stored))?;
                }
                Statement::If { condition, ref then, ref otherwise } if otherwise.is_empty() => {
                    let condition = self.value(condition)?;
                    self.run(then, Some(condition))?;
                }
                _ => return None,
            }
            Some(())
        })
    }

    fn access(&mut self, address: NodeId, width: Width, stored: Option<NodeId>) -> Option<()> {
        let (whole, graph) = (self.value(address)?, &self.meaning.graph);
        let (address, offset) = match graph.node(whole) {
            Node::Op(Op::Add, [base, offset, _]) if let Some(bits) = graph.as_const(offset) => {
                (base, to_signed(bits, graph.width(whole)))
            }
            _ => (whole, 0),
        };
        self.meaning.access.replace(Access { address, offset, width, stored }).is_none().then_some(())
    }

    fn value(&mut self, node: NodeId) -> Option<NodeId> {
        let (mut is_known, (pc, next)) = (true, self.place);
        let mut leaf = |graph: &mut Dag<Source>, leaf, width| {
            let bits = match leaf {
                Leaf::Immediate(index) => Some(self.instruction.operands[index] as u128),
                Leaf::Pc => Some(pc.into()),
                Leaf::Next => Some(next.into()),
                _ => None,
            };
            is_known &= bits.is_some();
            graph.constant(width, bits.unwrap_or(0))
        };
        let value = self.semantics.graph.copy_into(node, &mut self.meaning.graph, &mut self.copied, &mut leaf);
        is_known.then_some(value)
    }

    fn register(&self, place: Place) -> Option<RegisterId> {
        match place {
            Place::Register(register) => Some(register),
            Place::Operand(index) => {
                let OperandKind::Register(file) = self.machine.forms[self.instruction.form].operands[index].kind else {
                    return None;
                };
                self.machine.files[file].registers.get(self.instruction.operands[index] as usize).copied()
            }
            Place::Local(_) => None,
        }
    }
}
