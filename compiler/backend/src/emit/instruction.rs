//! Finished instructions on physical registers, and the last clean-up of a block of them.

use std::sync::Arc;

use isakit_assembler::{Expr, FrameRule, Role, SymbolId};
use isakit_ir::debug::Point;
use smallvec::SmallVec;

use crate::mir::{Assembly, Destination, VReg};
use crate::target::{Hop, LITERAL_SLOT, Opcode, Reg, RegSet, Site, Target, members};

/// How far back a copy looks for the one that it could replace.
const COPY_WINDOW: usize = 16;

#[derive(Clone, Debug)]
pub struct Instruction {
    pub kind: Kind,
    pub reads: SmallVec<[Reg; 4]>,
    pub writes: SmallVec<[Reg; 4]>,
    /// It must stay even if nothing reads what it writes.
    pub pinned: bool,
    /// Nothing reads the registers that it writes, but for flags.
    pub is_test: bool,
    /// It stands in a delay slot of the next transfer.
    pub is_filler: bool,
    /// It is a part of the prologue, or of an epilogue other than its return.
    pub is_frame_code: bool,
    pub span: Option<Point>,
    /// Where it leaves values of the function before allocation, if a debugger is to be told.
    pub leaves: Vec<(VReg, Holder)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holder {
    Slot(u32),
    Register(Reg),
}

#[derive(Clone, Debug)]
pub enum Kind {
    /// A conditional jump's target is filled in at layout.
    Plain {
        opcode: Opcode,
        sites: SmallVec<[(Site, Reg); 4]>,
        numbers: Vec<(usize, Expr)>,
        role: Role,
        is_copy: bool,
    },
    Call(Destination),
    Assembly(Arc<Assembly>, SmallVec<[(Site, Reg); 4]>),
    /// These two stand within a block, where inline assembly has jumped out of itself.
    Label(SymbolId),
    Jump(SymbolId),
    /// No instruction, but what the one before it did to the frame.
    Frame(FrameRule),
}

impl Instruction {
    /// Only an instruction that touches memory takes the `role`.
    pub fn new(
        target: &Target,
        opcode: Opcode,
        sites: &[(Site, Reg)],
        numbers: &[(usize, Expr)],
        role: Role,
        span: Option<Point>,
    ) -> Instruction {
        let template = &target.templates[opcode.template];
        let summary = &template.summary;
        let reg_at = |site: Site| match site {
            Site::Fixed(reg) => Some(reg),
            Site::Operand(_) => sites.iter().find(|known| known.0 == site).map(|known| known.1),
        };
        let writes: SmallVec<_> = summary.writes.iter().filter_map(|write| reg_at(write.0)).collect();
        let of_mode =
            sites.iter().filter(|site| matches!(site.0, Site::Operand(slot) if slot >= template.operands.len()));
        let touches_memory = summary.touches_memory() && !is_literal(numbers);
        let lasts = |&reg: &Reg| !target.registers.is_allocated(reg) && !target.registers.is_scratch(reg);
        let role = if touches_memory { role } else { Role::Plain };
        Instruction {
            reads: template.reads.iter().filter_map(|&site| reg_at(site)).chain(of_mode.map(|site| site.1)).collect(),
            pinned: touches_memory || !summary.is_pure() || writes.iter().any(lasts),
            writes,
            ..Instruction::bare(
                Kind::Plain { opcode, sites: sites.into(), numbers: numbers.into(), role, is_copy: false },
                span,
            )
        }
    }

    pub fn copy(target: &Target, hop: &Hop, to: Reg, from: Reg, span: Option<Point>) -> Instruction {
        let sites: SmallVec<[_; 3]> =
            [(hop.from, from), (hop.to, to)].into_iter().chain(hop.again.map(|site| (site, from))).collect();
        let mut copy = Instruction::new(target, hop.template.into(), &sites, &[], Role::Plain, span);
        copy.reads.dedup();
        if let Kind::Plain { is_copy, .. } = &mut copy.kind {
            *is_copy = true;
        }
        copy
    }

    /// One that is pinned, and touches no register.
    pub fn bare(kind: Kind, span: Option<Point>) -> Instruction {
        let (reads, writes, leaves) = Default::default();
        Instruction {
            kind,
            reads,
            writes,
            pinned: true,
            is_test: false,
            is_filler: false,
            is_frame_code: false,
            span,
            leaves,
        }
    }

    pub fn frame(rule: FrameRule) -> Instruction {
        Instruction::bare(Kind::Frame(rule), None)
    }

    pub fn opcode(&self) -> Option<Opcode> {
        if let Kind::Plain { opcode, .. } = self.kind { Some(opcode) } else { None }
    }

    pub fn loads_literal(&self) -> bool {
        matches!(&self.kind, Kind::Plain { numbers, .. } if is_literal(numbers))
    }

    /// A debugger may stop at the transfer, before this has run, so it is told nothing of what this leaves.
    pub fn put_in_slot(&mut self) {
        (self.is_filler, self.leaves) = (true, Vec::new());
        if let Kind::Plain { is_copy, .. } = &mut self.kind {
            *is_copy = false;
        }
    }

    /// The destination and source of a copy.
    pub fn copied(&self) -> Option<(Reg, Reg)> {
        let Kind::Plain { is_copy: true, sites, .. } = &self.kind else { return None };
        Some((sites[1].1, sites[0].1))
    }

    /// The destination and source of a copy that changes nothing else.
    fn as_copy(&self) -> Option<(Reg, Reg)> {
        match (&self.kind, &self.writes[..], &self.reads[..]) {
            (Kind::Plain { is_copy: true, .. }, &[to], &[from]) if !self.pinned => Some((to, from)),
            _ => None,
        }
    }

    pub fn touches(&self, reg: Reg) -> bool {
        self.reads.contains(&reg) || self.writes.contains(&reg)
    }
}

fn is_literal(numbers: &[(usize, Expr)]) -> bool {
    matches!(numbers, [(LITERAL_SLOT, _)])
}

/// Drops what nothing reads, and shortens copies by way of a register that is not needed otherwise.
pub fn tidy(target: &Target, mut code: Vec<Instruction>, live_out: RegSet) -> Vec<Instruction> {
    // Scratch registers hold nothing at the end of a block.
    let mut live = vec![false; target.registers.len()];
    members(live_out).for_each(|reg| live[reg.index()] = true);
    let mut kept = Vec::with_capacity(code.len());
    while let Some(mut instruction) = code.pop() {
        if !instruction.pinned && instruction.writes.iter().all(|reg| !live[reg.index()]) {
            continue;
        }
        let last_use = instruction.as_copy().filter(|&(_, from)| !live[from.index()]);
        if last_use.is_some_and(|(to, from)| redirect(target, &mut code, to, from).is_some()) {
            continue;
        }
        instruction.is_test =
            instruction.writes.iter().all(|&reg| !live[reg.index()] || target.is_flag(Site::Fixed(reg)));
        instruction.writes.iter().for_each(|reg| live[reg.index()] = false);
        instruction.reads.iter().for_each(|reg| live[reg.index()] = true);
        kept.push(instruction);
    }
    kept.reverse();
    kept
}

/// Makes the copy that last filled `middle` fill `to` instead, if nothing since has touched either.
fn redirect(target: &Target, code: &mut [Instruction], to: Reg, middle: Reg) -> Option<()> {
    let earlier =
        code.iter_mut().rev().take(COPY_WINDOW).find(|earlier| earlier.touches(to) || earlier.touches(middle))?;
    let (_, source) = earlier.as_copy().filter(|copy| copy.0 == middle && copy.1 != to)?;
    let [hop] = &target.route(source, to)?.hops[..] else { return None };
    *earlier =
        Some(Instruction::copy(target, hop, to, source, earlier.span)).filter(|copy| copy.as_copy().is_some())?;
    Some(())
}
