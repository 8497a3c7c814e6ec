//! Call frame information: how to get from a frame's registers to its caller's.

use std::ops::Range;

use gimli::{
    BaseAddresses, CfaRule, CieOrFde, DebugFrame, EhFrame, Register, RegisterRule, UnwindContext, UnwindExpression,
    UnwindSection,
};
use isakit_ops::{Width, mask};
use isakit_simulator::debug_info::{Damage, Reader, Sections};

use super::location::{Code, Context};

/// In order of address.
#[derive(Default)]
pub struct Unwinding(Vec<Row>);

pub struct Row {
    addresses: Range<u64>,
    cfa: Cfa,
    pub return_column: Register,
    pub rules: Vec<(Register, Rule)>,
}

/// The canonical frame address: the stack pointer as the caller had it.
enum Cfa {
    Offset(Register, i64),
    Computed(Code),
}

/// Where the caller's value of a register is.
pub enum Rule {
    Lost,
    In(Register),
    Is(Address),
    At(Address),
}

pub enum Address {
    FromCfa(i64),
    Computed(Code),
}

impl Unwinding {
    pub fn read(sections: &Sections) -> Result<Unwinding, Damage> {
        let mut unwinding = Unwinding::default();
        let (mut debug, mut eh) =
            (DebugFrame::from(sections.get(".debug_frame")), EhFrame::from(sections.get(".eh_frame")));
        debug.set_address_size(sections.address_size());
        eh.set_address_size(sections.address_size());
        let bases =
            BaseAddresses::default().set_eh_frame(sections.address(".eh_frame")).set_text(sections.address(".text"));
        let damage =
            |section| move |(offset, cause): (_, gimli::Error)| Damage { section, offset, cause: cause.to_string() };
        unwinding.add(&debug, &bases).map_err(damage(".debug_frame"))?;
        unwinding.add(&eh, &bases).map_err(damage(".eh_frame"))?;
        unwinding.0.sort_by_key(|row| row.addresses.start);
        Ok(unwinding)
    }

    pub fn at(&self, pc: u64) -> Option<&Row> {
        self.0[..self.0.partition_point(|row| row.addresses.start <= pc)]
            .last()
            .filter(|row| row.addresses.contains(&pc))
    }

    /// A failure comes with the offset of the last function that was begun.
    fn add<'a, S: UnwindSection<Reader<'a>>>(
        &mut self,
        section: &S,
        bases: &BaseAddresses,
    ) -> Result<(), (usize, gimli::Error)> {
        let (mut entries, mut context, mut offset) = (section.entries(bases), UnwindContext::new(), 0);
        let mut read = || {
            while let Some(entry) = entries.next()? {
                let CieOrFde::Fde(partial) = entry else { continue };
                offset = partial.offset();
                let function = partial.parse(S::cie_from_offset)?;
                let code =
                    |it: &UnwindExpression<usize>| it.get(section).map(|it| Code::new(it, function.cie().encoding()));
                let mut table = function.rows(section, bases, &mut context)?;
                while let Some(row) = table.next_row()? {
                    let cfa = match row.cfa() {
                        &CfaRule::RegisterAndOffset { register, offset } => Cfa::Offset(register, offset),
                        CfaRule::Expression(expression) => Cfa::Computed(code(expression)?),
                    };
                    let rules =
                        row.registers().map(|(register, rule)| Ok((*register, Rule::new(*register, rule, code)?)));
                    let (addresses, rules) =
                        (row.start_address()..row.end_address(), rules.collect::<gimli::Result<_>>()?);
                    let return_column = function.cie().return_address_register();
                    self.0.extend((!addresses.is_empty()).then_some(Row { addresses, cfa, return_column, rules }));
                }
            }
            Ok(())
        };
        read().map_err(|cause| (offset, cause))
    }
}

impl Row {
    pub fn cfa(&self, context: &Context) -> Option<u64> {
        let address = match &self.cfa {
            Cfa::Offset(register, offset) => (context.read_register(*register)?.1 as u64).wrapping_add_signed(*offset),
            Cfa::Computed(code) => code.number(None, context)?,
        };
        Some(address & mask(context.stepper.machine().data().address) as u64)
    }
}

impl Rule {
    fn new(
        register: Register,
        rule: &RegisterRule<usize>,
        code: impl Fn(&UnwindExpression<usize>) -> gimli::Result<Code>,
    ) -> gimli::Result<Rule> {
        Ok(match rule {
            RegisterRule::SameValue => Rule::In(register),
            RegisterRule::Register(other) => Rule::In(*other),
            RegisterRule::Offset(offset) => Rule::At(Address::FromCfa(*offset)),
            RegisterRule::ValOffset(offset) => Rule::Is(Address::FromCfa(*offset)),
            RegisterRule::Expression(expression) => Rule::At(Address::Computed(code(expression)?)),
            RegisterRule::ValExpression(expression) => Rule::Is(Address::Computed(code(expression)?)),
            _ => Rule::Lost,
        })
    }

    /// The caller's value, given the callee's frame.
    pub fn recover(&self, bits: Width, context: &Context) -> Option<u128> {
        let machine = context.stepper.machine();
        let find = |address: &Address| match address {
            Address::FromCfa(offset) => Some(context.cfa?.wrapping_add_signed(*offset)),
            Address::Computed(code) => code.number(context.cfa, context),
        };
        let value = match self {
            Rule::Lost => None,
            Rule::In(register) => Some(context.read_register(*register)?.1),
            Rule::Is(address) => find(address).map(u128::from),
            Rule::At(address) => {
                let address = find(address)? & mask(machine.data().address) as u64;
                let stored = Some(bits.next_multiple_of(machine.data().unit)).filter(|&stored| stored <= 128)?;
                context.stepper.read(machine.abi.data_memory, address, stored)
            }
        };
        Some(value? & mask(bits))
    }
}
