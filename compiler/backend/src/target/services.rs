//! How a program reaches the console, the exit and the cycle counter: by an instruction, or by a device.

use isakit_ops::{Build, Graph, NodeId, mask};
use isakit_spec::MemoryId;
use isakit_spec::semantics::Service;

use super::summary::{Summary, summarise};
use super::{Goal, Site, Target, TemplateId};
use crate::graph::Atom;

/// A count whose words all differ, at any word size.
const SAMPLE_COUNT: u128 = 0xF8E7_D6C5_B4A3_9281;

/// The bits of the cycle counter that programs can read.
pub const COUNTER_BITS: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Port {
    Service(Service),
    /// A later word of the count that `Service::Cycles` gave the first word of.
    Counter(u32),
}

#[derive(Clone, Copy)]
enum Provider {
    Instruction(TemplateId, Option<Site>),
    Device(MemoryId, u64),
}

/// Something that can be run, and the value that it gives.
struct Offer {
    provider: Provider,
    summary: Summary,
    value: Option<NodeId>,
}

impl Target {
    pub fn has_port(&self, port: Port) -> bool {
        self.device(port).is_some() || !self.rules(Goal::Service(port)).is_empty()
    }

    pub fn device(&self, port: Port) -> Option<(MemoryId, u64)> {
        self.devices.get(&port).copied()
    }

    pub(super) fn derive_services(&mut self) {
        let mut offers = self.offers();
        offers.sort_by_key(|offer| {
            offer.summary.calls.iter().flat_map(|call| &call.1).any(|&arg| self.patterns.as_const(arg).is_some())
        });
        for offer in &offers {
            let [(service, args)] = &offer.summary.calls[..] else { continue };
            // `print` shows all of its argument, so one that takes part of a word cannot stand for a whole one.
            if *service == Service::Print && self.patterns.width(args[0]) != self.machine.word {
                continue;
            }
            // A machine may stop with a status of its own choosing, and then takes none.
            let given = args.iter().filter(|&&arg| *service != Service::Halt || self.patterns.as_const(arg).is_none());
            let args: Vec<NodeId> =
                given.copied().collect::<Vec<_>>().into_iter().map(|arg| self.word_behind(arg)).collect();
            let answer = offer.value.map(|value| self.word_behind(value));
            let fits = match (service, answer.and_then(|answer| self.patterns.as_atom(answer))) {
                (Service::PutChar | Service::Print | Service::Halt, _) => {
                    answer.is_none()
                        && args
                            .iter()
                            .all(|&arg| matches!(self.patterns.as_atom(arg), Some(Atom::Written | Atom::Input(_))))
                }
                (Service::Cycles, _) => self.counter_word(offer, &offer.summary) == Some(self.sample_word(0)),
                (_, answer) => matches!(answer, Some(Atom::Answer { .. })),
            };
            if !fits || self.has_port(Port::Service(*service)) {
                continue;
            }
            self.provide(Port::Service(*service), offer.provider, &args);
            let later_words = if *service == Service::Cycles { COUNTER_BITS.div_ceil(self.machine.word) } else { 0 };
            for index in 1..later_words {
                let mut readers = offers.iter().filter(|reader| reader.summary.calls.is_empty());
                let wanted = Some(self.sample_word(index));
                if let Some(reader) = readers.find(|reader| self.counter_word(reader, &offer.summary) == wanted) {
                    self.provide(Port::Counter(index), reader.provider, &[]);
                }
            }
        }
    }

    fn offers(&mut self) -> Vec<Offer> {
        let mut offers = Vec::new();
        for (id, template) in self.templates.iter().enumerate() {
            let summary = &template.summary;
            let reads_state = template.reads.iter().any(|site| matches!(site, Site::Fixed(_)));
            if summary.jump.is_some() || !summary.stores.is_empty() || summary.calls.is_empty() && !reads_state {
                continue;
            }
            let output = summary.writes.iter().find(|write| match write.0 {
                Site::Fixed(reg) => self.route(reg, super::Reg(0)).is_some(),
                Site::Operand(_) => true,
            });
            let provider = Provider::Instruction(id, output.map(|write| write.0));
            offers.push(Offer { provider, summary: summary.clone(), value: output.map(|write| write.1) });
        }
        for device in &self.machine.devices {
            for semantics in [&device.read, &device.write].into_iter().flatten() {
                let summary = summarise(&self.machine, &self.registers, &mut self.patterns, semantics, None);
                let provider = Provider::Device(device.memory, device.address);
                offers.extend(summary.map(|summary| Offer { provider, value: summary.result, summary }));
            }
        }
        offers
    }

    fn provide(&mut self, port: Port, provider: Provider, args: &[NodeId]) {
        match provider {
            Provider::Instruction(id, output) => drop(self.add_rule(Goal::Service(port), id, None, args, output)),
            Provider::Device(memory, address) => drop(self.devices.insert(port, (memory, address))),
        }
    }

    fn sample_word(&self, index: u32) -> u128 {
        SAMPLE_COUNT >> (index * self.machine.word) & mask(self.machine.word.min(COUNTER_BITS))
    }

    /// What `reader` gives once `first` has read the sample count, and perhaps latched it.
    fn counter_word(&self, reader: &Offer, first: &Summary) -> Option<u128> {
        let count = |node| matches!(self.patterns.as_atom(node)?, Atom::Answer { .. }).then_some(SAMPLE_COUNT);
        let value = self.patterns.evaluate(reader.value?, &|node| match self.patterns.as_atom(node)? {
            // Only a register that nothing else can write still holds the count when it is read.
            Atom::Input(site @ Site::Fixed(reg)) if self.route(super::Reg(0), reg).is_none() => {
                self.patterns.evaluate(first.written(site)?, &count)
            }
            _ => count(node),
        });
        value.map(|value| value & mask(COUNTER_BITS))
    }
}
