//! Jumps, calls and returns, and the conventions that calls follow.

use isakit_assembler::Expr;
use isakit_ir::Calls;
use isakit_ops::{Build, Graph, Node, NodeId, Op, mask, to_signed};
use isakit_spec::{Platform, RegisterId};
use smallvec::SmallVec;

use super::catalogue::Purpose;
use super::registers::{Bank, Reg, RegSet, members};
use super::summary::Jump;
use super::{Reach, Site, Target, Template, TemplateId};
use crate::emit::Detour;
use crate::graph::{Atom, WordGraph};

#[derive(Debug, Default)]
pub struct Control {
    /// Cheapest first; layout takes the first that reaches.
    pub jumps: Vec<TemplateId>,
    pub calls: Vec<TemplateId>,
    pub ret: Option<TemplateId>,
    /// The address units that a call pushes.
    pub pushed: u64,
}

/// A call of an address that is in registers.
#[derive(Debug)]
pub struct IndirectCall {
    pub template: TemplateId,
    /// The template only jumps, so it stands alone as a routine, which is called.
    pub is_jump: bool,
    /// Where each word of the address goes, least significant first.
    pub sites: Vec<(Site, Reg)>,
}

/// Words beyond these registers pass through the stack.
#[derive(Clone, Debug)]
pub struct Convention {
    pub arguments: Vec<Reg>,
    pub results: Vec<Reg>,
    /// For arguments; the first ones also take results.
    pub floats: SmallVec<[Reg; INSIDE_FLOAT_REGISTERS]>,
    pub preserved: RegSet,
    /// Where the address for a result goes, if it is no ordinary argument.
    pub result_address: Option<Reg>,
    /// Without a platform's rules, records and further arguments pass by their address.
    pub rules: Option<Calls>,
}

/// Stand-ins for addresses when semantics are tried out, aligned for any machine.
const SAMPLE_ADDRESS: u128 = 0x5A5A_5A40;
const SAMPLE_STACK: u128 = 0x60;

/// Without a stated convention, outside code gets this many words in registers, which any register count can pass.
const DEFAULT_OUTSIDE_REGISTERS: u32 = 2;

const INSIDE_FLOAT_REGISTERS: usize = 8;

impl Convention {
    /// Where a function with further arguments is told how many registers hold floats.
    pub fn float_counter(&self) -> Option<Reg> {
        self.results.first().copied().filter(|reg| self.rules == Some(Calls::SystemV) && !self.arguments.contains(reg))
    }
}

impl Target {
    /// Between functions that are compiled together. One register stays free for the prologue and epilogue.
    pub fn inside_convention(&self, registers: usize) -> Convention {
        self.convention_in(members(mask(registers.saturating_sub(1) as u32) & !self.calls_clobber()).collect())
    }

    fn convention_in(&self, order: Vec<Reg>) -> Convention {
        let floats = members(self.registers.all_of(Bank::Float)).take(INSIDE_FLOAT_REGISTERS).collect();
        Convention { arguments: order.clone(), results: order, floats, preserved: 0, result_address: None, rules: None }
    }

    pub fn outside_convention(&self) -> Convention {
        let abi = &self.machine.abi;
        let regs = |ids: &[RegisterId]| -> Vec<Reg> { ids.iter().flat_map(|&id| self.registers.regs(id)).collect() };
        let default = self.convention_in(members(mask(DEFAULT_OUTSIDE_REGISTERS)).collect());
        let index = abi.platform.and_then(Platform::result_address_register);
        let general = abi.stack_pointer.map(|id| &self.machine.files[self.machine.registers[id].file].registers);
        let result_address = index.zip(general).and_then(|(index, file)| Some(regs(&[*file.get(index)?])[0]));
        Convention {
            result_address: result_address.filter(|&reg| self.registers.is_general(reg)),
            arguments: if abi.arguments.is_empty() { default.arguments } else { regs(&abi.arguments) },
            results: if abi.results.is_empty() { default.results } else { regs(&abi.results) },
            floats: regs(&abi.float_arguments).into(),
            rules: self.data_model().calls,
            preserved: regs(&abi.preserved).into_iter().fold(0, |set, reg| set | self.registers.bit(reg)),
        }
    }

    pub fn indirect_call(&self) -> Option<&IndirectCall> {
        let find = || self.transfer_by_register(false).or_else(|| self.transfer_by_register(true));
        self.indirect_call.get_or_init(find).as_ref()
    }

    pub fn transfer_by_register(&self, is_jump: bool) -> Option<IndirectCall> {
        self.templates_for(&[Purpose::Jumps], &[self.machine.word])
            .into_iter()
            .find_map(|id| self.as_indirect_call(id, is_jump))
    }

    /// A jump, or a call, to the address in the link.
    pub fn transfer_by_link(&self, is_jump: bool) -> Option<TemplateId> {
        let serves = |&id: &TemplateId| {
            let template @ Template { summary, graph, .. } = &self.templates[id];
            let goes_there = |jump: Jump| {
                let reached = self.evaluate_with(graph, jump.target, &self.registers.link, SAMPLE_ADDRESS);
                reached == Some(SAMPLE_ADDRESS & mask(graph.width(jump.target)))
                    && graph.as_const(jump.condition) == Some(1)
            };
            summary.jump.is_some_and(goes_there)
                && !template.has_free_number()
                && self.is_usable(id)
                && if is_jump { self.only_jumps(id) } else { self.is_call(id) }
        };
        self.templates_for(&[Purpose::Jumps], &[self.machine.word]).into_iter().find(serves)
    }

    pub fn jump_reach(&self) -> Reach {
        self.control.jumps.iter().map(|&jump| self.reach(jump)).max().unwrap_or(Reach { ahead: 0, back: 0 })
    }

    /// The linker's last resort is the last of these, so it must not be a paged one where another is sure to reach.
    pub fn jumps_up_to_farthest(&self) -> &[TemplateId] {
        let (jumps, farthest) = (&self.control.jumps, self.jump_reach());
        &jumps[..jumps.iter().rposition(|&jump| self.reach(jump) == farthest).map_or(0, |last| last + 1)]
    }

    pub fn calls_reach_all(&self) -> bool {
        self.control.calls.last().is_some_and(|&call| self.reach(call) == Reach::TOTAL)
    }

    /// The general register that a call may take for its address.
    pub fn calls_clobber(&self) -> RegSet {
        let detours = (!self.calls_reach_all()).then(|| self.detours());
        let by_jump = || detours?.jump.as_ref().filter(|_| self.jump_reach() != Reach::TOTAL);
        detours.and_then(|it| it.call.as_ref()).or_else(by_jump).map_or(0, |detour| detour.clobbers)
    }

    /// How to jump farther than the machine's own jumps do.
    pub fn far_jump(&self) -> Option<&Detour> {
        self.detours().jump_by_link.as_ref().or(self.detours().jump.as_ref())
    }

    /// The most that making its address adds to a call.
    pub fn call_detour_units(&self) -> u64 {
        let detours = (!self.calls_reach_all()).then(|| self.detours());
        let loaders = detours
            .into_iter()
            .flat_map(|it| it.call.iter().chain(&it.jump).map(|it| &it.loader).chain(&it.link_loader));
        let units =
            |instruction: &crate::emit::Instruction| instruction.opcode().map_or(0, |opcode| self.most_units(opcode));
        2 * loaders.map(|loader| loader.iter().map(units).sum()).max().unwrap_or(0)
    }

    /// The jumps that change nothing else.
    pub fn hops(&self) -> impl Iterator<Item = TemplateId> {
        self.control.jumps.iter().copied().filter(|&jump| self.templates[jump].summary.writes.is_empty())
    }

    pub fn delay(&self, id: TemplateId) -> usize {
        self.templates[id].outline.delay.into()
    }

    pub fn size_with_slots(&self, id: TemplateId) -> u64 {
        let slot = || self.idle().map_or(self.size_of(id), |idle| self.machine.forms[idle.form].size.into());
        self.size_of(id) + (0..self.delay(id)).map(|_| slot()).sum::<u64>()
    }

    /// Whether it changes nothing that lasts.
    pub(super) fn only_jumps(&self, id: TemplateId) -> bool {
        let template @ Template { summary, .. } = &self.templates[id];
        // A register that it also reads is state, such as the depth of a stack of return addresses.
        let is_spoilt = |site| self.is_flag(site) || self.may_spoil(template, site) && !template.reads.contains(&site);
        summary.stores.is_empty()
            && summary.calls.is_empty()
            && !summary.may_fault
            && summary.writes.iter().all(|write| is_spoilt(write.0))
    }

    /// Whether the machine's return comes back from it.
    fn is_call(&self, id: TemplateId) -> bool {
        let summary = &self.templates[id].summary;
        summary.writes.iter().all(|write| matches!(write.0, Site::Fixed(reg) if !self.registers.is_allocated(reg)))
            && summary.calls.is_empty()
            && self.saves_return_address(id)
            && self.stack_growth(id) == Some(self.control.pushed.into())
            && self.control.ret.is_some_and(|ret| self.returns_from(id, ret))
    }

    fn as_indirect_call(&self, id: TemplateId, is_jump: bool) -> Option<IndirectCall> {
        let Template { summary, graph, reads, .. } = &self.templates[id];
        let jump = summary.jump.filter(|jump| graph.as_const(jump.condition) == Some(1))?;
        let is_stack_pointer = |site: &Site| self.registers.stack_pointer.iter().any(|&reg| *site == Site::Fixed(reg));
        let is_link = |site: &Site| self.registers.link.iter().any(|&reg| *site == Site::Fixed(reg));
        let is_plain = summary.loads == 0 && !self.templates[id].has_free_number() && self.is_usable(id);
        (is_plain && if is_jump { self.only_jumps(id) && !reads.iter().any(is_link) } else { self.is_call(id) })
            .then_some(())?;
        // The address takes a register that no argument does, and that no caller expects to keep.
        let convention = self.outside_convention();
        let spare = members(mask(self.registers.general as u32) & !convention.preserved).find(|&reg| {
            !convention.arguments.contains(&reg)
                && ![convention.float_counter(), convention.result_address].contains(&Some(reg))
        });
        let place = |site: Site| match site {
            Site::Fixed(reg) => {
                self.route(Reg(0), reg).filter(|_| !convention.arguments.contains(&reg)).map(|_| (site, reg))
            }
            Site::Operand(_) => Some((site, spare?)),
        };
        let mut sites: Vec<(Site, Reg)> =
            reads.iter().filter(|site| !is_stack_pointer(site)).map(|&site| place(site)).collect::<Option<_>>()?;
        let goes_there = |sites: &[(Site, Reg)]| {
            let word = |node| sites.iter().position(|it| graph.as_atom(node) == Some(Atom::Input(it.0)));
            let reached = graph.evaluate(jump.target, &|node| {
                word(node).map(|index| SAMPLE_ADDRESS >> (index as u32 * self.machine.word))
            });
            reached == Some(SAMPLE_ADDRESS & mask(graph.width(jump.target)))
        };
        let is_whole = sites.len() as u32 == self.data_model().code_pointer.div_ceil(self.machine.word);
        let is_distinct = sites.iter().filter(|site| matches!(site.0, Site::Operand(_))).count() <= 1;
        (is_whole && is_distinct).then_some(())?;
        if !goes_there(&sites) {
            sites.reverse();
        }
        goes_there(&sites).then_some(IndirectCall { template: id, is_jump, sites })
    }

    pub(super) fn derive_control(&mut self) {
        let (mut jumps, mut calls, mut returns) = (Vec::new(), Vec::new(), Vec::new());
        for id in self.templates_for(&[Purpose::Jumps], &[self.machine.word]) {
            let template @ Template { summary, .. } = &self.templates[id];
            let own_state = |site: Site| matches!(site, Site::Fixed(reg) if !self.registers.is_allocated(reg));
            if !self.always_jumps(id)
                || !summary.calls.is_empty()
                || summary.may_fault
                || !summary.writes.iter().all(|write| own_state(write.0))
            {
                continue;
            }
            let Some(growth) = self.stack_growth(id).filter(|_| self.is_usable(id)) else { continue };
            if self.saves_return_address(id) {
                calls.extend((growth >= 0).then_some((id, growth as u64)));
            } else if self.aim(id).is_some() {
                jumps.extend(self.only_jumps(id).then_some(id));
            } else if !template.has_free_number()
                && summary.stores.is_empty()
                && template.reads.iter().copied().all(own_state)
            {
                returns.push(id);
            }
        }
        // A branch that is given one register twice is a last resort.
        if jumps.iter().any(|&jump| self.templates[jump].reads.is_empty()) {
            jumps.retain(|&jump| self.templates[jump].reads.is_empty());
        }
        calls.sort_by_key(|call| self.aim(call.0).is_none());
        let pair = calls
            .iter()
            .find_map(|&(call, pushed)| Some((*returns.iter().find(|&&ret| self.returns_from(call, ret))?, pushed)));
        // With no call, the compiler puts the return address in the link itself.
        let pair = pair.or_else(|| Some((self.transfer_by_link(true)?, 0)));
        self.control =
            Control { ret: pair.map(|pair| pair.0), pushed: pair.map_or(0, |pair| pair.1), ..Control::default() };
        let calls = calls.into_iter().map(|call| call.0).filter(|&call| self.aim(call).is_some() && self.is_call(call));
        (self.control.calls, self.control.jumps) =
            (self.without_outreached(calls.collect()), self.without_outreached(jumps));
    }

    /// A register that is given no operand is the first of its file, so a branch on two being equal will do.
    fn always_jumps(&self, id: TemplateId) -> bool {
        let Template { summary, graph, outline, .. } = &self.templates[id];
        let Some(jump) = summary.jump.filter(|_| outline.modes.is_none()) else { return false };
        let is_register = |side| matches!(graph.as_input(side), Some(Site::Operand(_)));
        let takes_the_same = || {
            self.is_usable(id) && self.aim(id).is_some() && {
                let (form, operands) = self.encode(id.into(), &[], &[]);
                self.machine.accepts(form, &Vec::from_iter(operands.iter().map(Expr::as_const)))
            }
        };
        match graph.node(jump.condition) {
            Node::Op(Op::Eq | Op::ULe | Op::SLe, [x, y, _]) => is_register(x) && is_register(y) && takes_the_same(),
            _ => graph.evaluate(jump.condition, &|_| None) == Some(1),
        }
    }

    /// Keeps those that reach farther than all the cheaper ones, or that may happen to.
    fn without_outreached(&self, mut cheapest_first: Vec<TemplateId>) -> Vec<TemplateId> {
        let mut farthest = None;
        cheapest_first.retain(|&id| {
            let reach = Some(self.reach(id));
            let is_kept = reach > farthest || self.reach(id).ahead == 0 && farthest != Some(Reach::TOTAL);
            farthest = farthest.max(reach);
            is_kept
        });
        cheapest_first
    }

    /// How far the template moves the stack pointer down.
    fn stack_growth(&self, id: TemplateId) -> Option<i128> {
        let Some(value) = self.templates[id].summary.written(Site::Fixed(self.registers.stack_pointer[0])) else {
            return Some(0);
        };
        let graph = &self.templates[id].graph;
        let after = self.evaluate_with(graph, value, &self.registers.stack_pointer, SAMPLE_STACK)?;
        Some(to_signed(SAMPLE_STACK.wrapping_sub(after), graph.width(value)))
    }

    fn saves_return_address(&self, id: TemplateId) -> bool {
        let summary = &self.templates[id].summary;
        let from_next = |value: NodeId| {
            self.templates[id].graph.atoms([value]).iter().any(|it| matches!(it, Atom::Here | Atom::Next))
        };
        match &self.registers.link[..] {
            [] => summary.stores.iter().any(|store| from_next(store.value)),
            link => link.iter().all(|&reg| summary.written(Site::Fixed(reg)).is_some_and(from_next)),
        }
    }

    /// Whether, after `call`, `ret` goes on after it and its delay slots, and leaves all but the link as it was.
    fn returns_from(&self, call: TemplateId, ret: TemplateId) -> bool {
        let (first, graph) = (&self.templates[call].graph, &self.templates[ret].graph);
        let here = SAMPLE_ADDRESS - u128::from(self.size_with_slots(call));
        let (next, templates) = (here + u128::from(self.size_of(call)), [call, ret].map(|id| &self.templates[id]));
        let (call, ret) = (&self.templates[call].summary, &self.templates[ret].summary);
        let before = |node| match first.as_atom(node)? {
            Atom::Input(_) => Some(SAMPLE_STACK),
            Atom::Here => Some(here),
            Atom::Next => Some(next),
            _ => None,
        };
        let in_register = |node| match graph.as_atom(node)? {
            Atom::Input(site) => call.written(site).map_or(Some(SAMPLE_STACK), |value| first.evaluate(value, &before)),
            _ => None,
        };
        let after = |node| {
            let Some(Atom::Load { memory, address, .. }) = graph.as_atom(node) else { return in_register(node) };
            let address = graph.evaluate(address, &in_register)?;
            let stored = call
                .stores
                .iter()
                .find(|store| store.memory == memory && first.evaluate(store.address, &before) == Some(address));
            first.evaluate(stored?.value, &before)
        };
        let gives =
            |value: NodeId, expected: u128| graph.evaluate(value, &after) == Some(expected & mask(graph.width(value)));
        let is_link = |site: Site| self.registers.link.iter().any(|&reg| site == Site::Fixed(reg));
        let is_state = |site: Site| {
            let is_spoilt = |it: &&Template| self.may_spoil(it, site) && !it.reads.contains(&site);
            !is_link(site)
                && !self.is_flag(site)
                && !templates
                    .iter()
                    .filter(|it| it.summary.written(site).is_some() || it.reads.contains(&site))
                    .all(is_spoilt)
        };
        let mut restored =
            call.writes.iter().chain(&ret.writes).filter(|write| is_state(write.0)).map(|write| ret.written(write.0));
        ret.jump.is_some_and(|jump| gives(jump.target, SAMPLE_ADDRESS))
            && restored.all(|value| value.is_some_and(|value| gives(value, SAMPLE_STACK)))
    }

    /// The value of `root` when the register made of `words` holds `value`.
    fn evaluate_with(&self, graph: &WordGraph, root: NodeId, words: &[Reg], value: u128) -> Option<u128> {
        graph.evaluate(root, &|node| {
            let Atom::Input(Site::Fixed(reg)) = graph.as_atom(node)? else { return None };
            words.iter().position(|&word| word == reg).map(|index| value >> (index as u32 * self.machine.word))
        })
    }
}
