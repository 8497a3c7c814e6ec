//! Instructions as assembler items: jumps, branches and calls in each of their lengths, with their delay slots.

use isakit_assembler::{Expr, Item, Role, SymbolId};
use isakit_source::Diagnostic;
use isakit_spec::Instruction;

use super::CALL_AND_RETURN;
use super::detours::{Detour, Loader, for_address};
use super::instruction::Kind;
use super::pools::{Literal, entries};
use crate::output::Output;
use crate::target::{IndirectCall, LITERAL_SLOT, Opcode, Reach, Reg, Site, Target, TemplateId};

pub type Sequence = Vec<Item>;

/// An instruction's registers and numbers, but for where it points.
pub type Operands<'a> = (&'a [(Site, Reg)], &'a [(usize, Expr)]);
const NO_OPERANDS: Operands = (&[], &[]);

pub struct Transfers<'a> {
    pub target: &'a Target,
    pub output: &'a mut Output,
    /// Those that serve within the function.
    pub own_jumps: &'a [TemplateId],
    /// How jumps within the function go far, if it is long enough for that.
    pub far_jump: Option<&'a Detour>,
    /// Instructions that must run before the next transfer takes effect, and may stand in its slots.
    pub fillers: Vec<Item>,
    /// Those that have been loaded, and are yet to be given to the pools.
    pub literals: Vec<Literal>,
}

impl Transfers<'_> {
    /// One that is not pointed at a label.
    pub fn plain(&mut self, opcode: Opcode, (sites, numbers): Operands, role: Role) -> Result<Sequence, Diagnostic> {
        if let [(LITERAL_SLOT, value)] = numbers {
            let label = self.output.label();
            self.literals.push(Literal { label, value: value.clone() });
            return self.aimed(opcode.template, (sites, &[]), label, &[]);
        }
        let (form, operands) = self.target.encode(opcode, sites, numbers);
        let fillers = if self.target.templates[opcode.template].summary.jump.is_some() {
            std::mem::take(&mut self.fillers)
        } else {
            Vec::new()
        };
        self.with_slots(opcode.template, vec![Item::Instruction { form, operands, role }], &fillers)
    }

    pub fn jump(&mut self, label: SymbolId) -> Result<Sequence, Diagnostic> {
        let fillers = std::mem::take(&mut self.fillers);
        let choices = self.jumps(label, self.own_jumps, self.far_jump, &fillers)?;
        self.choose(choices, "unconditional jump")
    }

    /// A jump that changes nothing else, and so may stand anywhere.
    pub fn hop(&mut self, label: SymbolId) -> Result<Sequence, Diagnostic> {
        let choices = self
            .target
            .hops()
            .map(|template| self.aimed(template, NO_OPERANDS, label, &[]))
            .collect::<Result<_, _>>()?;
        self.choose(choices, "jump that leaves the registers alone, to pass over its literals")
    }

    pub fn call(&mut self, callee: SymbolId) -> Result<Sequence, Diagnostic> {
        let (target, fillers) = (self.target, std::mem::take(&mut self.fillers));
        let direct = target.control.calls.iter().map(|&template| self.aimed(template, NO_OPERANDS, callee, &fillers));
        let mut choices = direct.collect::<Result<Vec<_>, _>>()?;
        if !target.calls_reach_all() {
            let detours = target.detours();
            if let Some(detour) = &detours.call {
                choices.push([fillers, self.detour(detour, callee)?].concat());
            } else if let Some(loader) = &detours.link_loader {
                for jump in self.jumps(callee, &target.control.jumps, detours.jump.as_ref(), &[])? {
                    choices.push([fillers.clone(), self.linked(loader, jump)?].concat());
                }
            }
        }
        self.choose(choices, CALL_AND_RETURN)
    }

    pub fn call_pointer(&mut self, call: &IndirectCall) -> Result<Sequence, Diagnostic> {
        let target = self.target;
        if !call.is_jump {
            return self.plain(call.template.into(), (&call.sites, &[]), Role::Plain);
        }
        let fillers = std::mem::take(&mut self.fillers);
        let jump = self.plain(call.template.into(), (&call.sites, &[]), Role::Plain)?;
        if !target.calls_reach_all()
            && let Some(loader) = &target.detours().link_loader
        {
            return Ok([fillers, self.linked(loader, jump)?].concat());
        }
        let springboard = self.output.springboard(jump);
        let direct = target.control.calls.iter().map(|&it| self.aimed(it, NO_OPERANDS, springboard, &fillers));
        let choices = direct.collect::<Result<_, _>>()?;
        self.choose(choices, CALL_AND_RETURN)
    }

    /// If no conditional jump reaches the label, one on the opposite condition goes over an unconditional jump.
    pub fn branch(
        &mut self,
        template: TemplateId,
        operands: Operands,
        label: SymbolId,
    ) -> Result<Sequence, Diagnostic> {
        let (target, fillers) = (self.target, std::mem::take(&mut self.fillers));
        let branch = target.branch(template);
        let direct = std::iter::once(template).chain(branch.longer.iter().copied());
        let mut choices =
            direct.map(|it| self.conditional(it, operands, label, &fillers)).collect::<Result<Vec<_>, _>>()?;
        let farthest = target.branch_reach(*branch.longer.last().unwrap_or(&template));
        let goes_farther = |jump: &&TemplateId| {
            farthest != Reach::TOTAL && (target.reach(**jump) > farthest || target.reach(**jump).ahead == 0)
        };
        let jumps = self.own_jumps.iter().filter(goes_farther).map(|&jump| Ok(jump));
        let ways = Vec::from_iter(jumps.chain(self.far_jump.map(Err)));
        let mut is_paged = false;
        for &way in &ways {
            let sequence;
            (sequence, is_paged) = self.over_jump(template, operands, label, way, &fillers)?;
            choices.push(sequence);
        }
        // Where even the next instruction may be on another page, the last resort keeps to one.
        if let Some(&way) = ways.last().filter(|_| is_paged) {
            let pads_any_gap = |idle: &&Instruction| {
                u64::from(target.machine.forms[idle.form].size) == target.machine.instruction_alignment()
            };
            target.idle().filter(pads_any_gap).ok_or_else(|| {
                target.lacks("shortest instruction that does nothing, to keep a branch within its page")
            })?;
            let (mut sequence, _) = self.over_jump(template, operands, label, way, &fillers)?;
            sequence.insert(0, Item::Align((self.most_units(&sequence) + 1).next_power_of_two()));
            choices.push(sequence);
        }
        self.choose(choices, "conditional jump")
    }

    /// A branch that leaves the distance to a jump or a detour, and whether it must lie within one page.
    fn over_jump(
        &mut self,
        template: TemplateId,
        operands: Operands,
        label: SymbolId,
        way: Result<TemplateId, &Detour>,
        fillers: &[Item],
    ) -> Result<(Sequence, bool), Diagnostic> {
        let (target, past) = (self.target, self.output.label());
        let far = match way {
            Ok(jump) => self.aimed(jump, NO_OPERANDS, label, &[])?,
            Err(detour) => self.far(detour, label)?,
        };
        let (ahead, distance) =
            (target.branch_reach(template).ahead, self.most_units(&far) + 2 * target.size_with_slots(template));
        let mut is_paged = ahead == 0;
        let test = match target.branch(template).inverse.filter(|_| is_paged || distance <= ahead) {
            Some(inverse) => self.conditional(inverse, operands, past, fillers)?,
            None => {
                let jumps = || self.own_jumps.iter().copied();
                let jump = jumps().find(|&jump| target.reach(jump).ahead >= distance).or(jumps().next_back());
                let (near, jump) = (self.output.label(), jump.ok_or_else(|| target.lacks("unconditional jump"))?);
                is_paged |= target.reach(jump).ahead == 0;
                let test = self.conditional(template, operands, near, fillers)?;
                [test, self.aimed(jump, NO_OPERANDS, past, &[])?, vec![Item::Label(near)]].concat()
            }
        };
        Ok(([test, far, vec![Item::Label(past)]].concat(), is_paged))
    }

    fn conditional(
        &mut self,
        template: TemplateId,
        operands: Operands,
        label: SymbolId,
        fillers: &[Item],
    ) -> Result<Sequence, Diagnostic> {
        let Some(jump) = self.target.skipped_jump(template) else {
            return self.aimed(template, operands, label, fillers);
        };
        let skip = self.plain(template.into(), operands, Role::Plain)?;
        Ok([fillers.to_vec(), skip, self.aimed(jump, NO_OPERANDS, label, &[])?].concat())
    }

    fn jumps(
        &mut self,
        label: SymbolId,
        direct: &[TemplateId],
        detour: Option<&Detour>,
        fillers: &[Item],
    ) -> Result<Vec<Sequence>, Diagnostic> {
        let direct = direct.iter().map(|&template| self.aimed(template, NO_OPERANDS, label, fillers));
        let mut choices = direct.collect::<Result<Vec<_>, _>>()?;
        if let Some(detour) = detour.filter(|_| self.target.jump_reach() != Reach::TOTAL) {
            choices.push([fillers.to_vec(), self.far(detour, label)?].concat());
        }
        Ok(choices)
    }

    /// Nothing runs on after a jump, so its literals can follow it, and take no room unless it is chosen.
    fn far(&mut self, detour: &Detour, label: SymbolId) -> Result<Sequence, Diagnostic> {
        let earlier = self.literals.len();
        let mut sequence = self.detour(detour, label)?;
        let own = self.literals.drain(earlier..).map(|literal| (vec![literal.label], literal.value));
        sequence.extend(entries(self.target, own.collect()));
        Ok(sequence)
    }

    fn detour(&mut self, detour: &Detour, label: SymbolId) -> Result<Sequence, Diagnostic> {
        Ok([self.load(&detour.loader, label)?, self.plain(detour.template.into(), (&detour.sites, &[]), Role::Plain)?]
            .concat())
    }

    /// The jump, as a call.
    fn linked(&mut self, loader: &Loader, jump: Sequence) -> Result<Sequence, Diagnostic> {
        let back = self.output.label();
        let earlier = self.literals.len();
        let load = self.load(loader, back)?;
        // The label has a value only if this sequence is chosen, so no shared pool can hold it.
        let own = self.literals.drain(earlier..).map(|literal| (vec![literal.label], literal.value));
        let mut pool = entries(self.target, own.collect());
        pool.push(Item::Align(self.target.machine.instruction_alignment()));
        Ok([load, jump, pool, vec![Item::Label(back)]].concat())
    }

    fn load(&mut self, loader: &Loader, address: SymbolId) -> Result<Sequence, Diagnostic> {
        let mut sequence = Vec::new();
        for instruction in loader {
            let Kind::Plain { opcode, sites, numbers, .. } = &instruction.kind else { continue };
            sequence.extend(self.plain(*opcode, (sites, &for_address(numbers, address)), Role::Plain)?);
        }
        Ok(sequence)
    }

    fn aimed(
        &mut self,
        template: TemplateId,
        (sites, numbers): Operands,
        label: SymbolId,
        fillers: &[Item],
    ) -> Result<Sequence, Diagnostic> {
        let aim = self.target.aim(template).expect("it is pointed at an address");
        let here = aim.needs_own_address().then(|| self.output.label());
        let operand = aim.operand(&here.map_or(Expr::Const(0), Expr::Symbol), Expr::Symbol(label));
        let (form, operands) = self.target.encode(template.into(), sites, &[numbers, &[(aim.slot, operand)]].concat());
        let items = here.map(Item::Label).into_iter().chain([Item::Instruction { form, operands, role: Role::Plain }]);
        self.with_slots(template, items.collect(), fillers)
    }

    /// Fillers that find no slot go first, and slots that find no filler do nothing.
    fn with_slots(&self, template: TemplateId, mut items: Sequence, fillers: &[Item]) -> Result<Sequence, Diagnostic> {
        let (target, slots) = (self.target, self.target.delay(template));
        let (before, within) = fillers.split_at(fillers.len().saturating_sub(slots));
        items.splice(0..0, before.iter().cloned());
        items.extend(within.iter().cloned());
        for _ in within.len()..slots {
            let idle =
                target.idle().ok_or_else(|| target.lacks("instruction that does nothing, to put in a delay slot"))?;
            items.push(Item::Instruction {
                form: idle.form,
                operands: idle.operands.iter().copied().map(Expr::Const).collect(),
                role: Role::Plain,
            });
        }
        Ok(items)
    }

    fn most_units(&self, sequence: &[Item]) -> u64 {
        sequence.iter().map(|item| item.most_units(&self.target.machine)).sum()
    }

    fn choose(&self, mut choices: Vec<Sequence>, what: &str) -> Result<Sequence, Diagnostic> {
        match choices.len() {
            0 => Err(self.target.lacks(what)),
            1 => Ok(choices.remove(0)),
            _ => Ok(vec![Item::Choice(choices)]),
        }
    }
}
