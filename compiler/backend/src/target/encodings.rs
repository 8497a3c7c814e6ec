//! The forms that can stand for a template, and the choice among them once its operands are known.

use isakit_assembler::Expr;
use isakit_ops::mask;
use isakit_spec::{Body, FormId, Formula, OperandKind};
use smallvec::SmallVec;

use super::modes::FIRST_MODE_SLOT;
use super::template::Bound;
use super::{Binding, Reg, Site, Target, Template, TemplateId};

/// A template, and its addressing mode if it takes one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Opcode {
    pub template: TemplateId,
    pub mode: Option<usize>,
}

/// Shortest first, each form with what its operands are bound to.
pub type Encodings = Vec<(FormId, SmallVec<[Bound; 4]>)>;

impl From<TemplateId> for Opcode {
    fn from(template: TemplateId) -> Opcode {
        Opcode { template, mode: None }
    }
}

impl Target {
    /// Whether the instruction takes these numbers with any general registers.
    pub fn accepts(&self, opcode: Opcode, numbers: &[(usize, Expr)]) -> bool {
        self.encodings(opcode).is_some_and(|forms| numbers.is_empty() || self.fitting(forms, &[], numbers).is_some())
    }

    /// Whether the instruction can name `reg` at `site` with no copy.
    pub fn reaches(&self, opcode: Opcode, site: Site, reg: Reg) -> bool {
        match site {
            Site::Fixed(fixed) => fixed == reg,
            Site::Operand(_) if self.registers.is_allocated(reg) => true,
            Site::Operand(_) => {
                self.encodings(opcode).and_then(|forms| self.fitting(forms, &[(site, reg)], &[])).is_some()
            }
        }
    }

    /// The shortest form that takes these operands. If none does, the linker will say what is wrong with the longest.
    pub fn encode(&self, opcode: Opcode, sites: &[(Site, Reg)], numbers: &[(usize, Expr)]) -> (FormId, Vec<Expr>) {
        let (form, operands) = self.form_for(opcode, sites, numbers);
        let operand = |bound: &Bound| match numbers.iter().find(|number| number.0 == bound.slot) {
            Some((_, value)) => value.clone(),
            None => Expr::Const(self.operand_value(bound, sites).flatten().unwrap_or(0)),
        };
        (form, operands.iter().map(operand).collect())
    }

    /// That form, and what each of its operands is bound to.
    pub fn form_for(&self, opcode: Opcode, sites: &[(Site, Reg)], numbers: &[(usize, Expr)]) -> (FormId, &[Bound]) {
        let forms = self.encodings(opcode).expect("only instructions that can be encoded are selected");
        let (form, operands) =
            if forms.len() > 1 { self.fitting(forms, sites, numbers) } else { None }.unwrap_or(&forms[forms.len() - 1]);
        (*form, operands)
    }

    pub fn longest_form(&self, opcode: Opcode) -> Option<&isakit_spec::Form> {
        Some(&self.machine.forms[self.encodings(opcode)?.last()?.0])
    }

    pub fn most_units(&self, opcode: Opcode) -> u64 {
        self.longest_form(opcode).map_or(0, |form| form.size.into())
    }

    pub fn bound(&self, template: &Template, slot: usize) -> Bound {
        match (slot.checked_sub(FIRST_MODE_SLOT), template.outline.modes) {
            (Some(index), Some(set)) => self.modes(set).bound(index),
            _ => template.operands[slot],
        }
    }

    /// Whether a template that takes no addressing mode can be encoded with any general registers.
    pub(super) fn is_usable(&self, id: TemplateId) -> bool {
        self.templates[id].outline.modes.is_none() && self.encodings(id.into()).is_some() && !self.ends_interrupt(id)
    }

    /// Whether it jumps and changes what interrupts depend on. Such a return may look just like a function's.
    fn ends_interrupt(&self, id: TemplateId) -> bool {
        let summary = &self.templates[id].summary;
        let conditions = self.machine.interrupts.iter().flat_map(|interrupt| interrupt.pending.registers_read());
        let mut units = conditions.flat_map(|register| self.registers.regs(register));
        summary.jump.is_some() && units.any(|reg| summary.written(Site::Fixed(reg)).is_some())
    }

    /// `None` unless between them they take any general registers.
    fn encodings(&self, Opcode { template, mode }: Opcode) -> Option<&Encodings> {
        let template = &self.templates[template];
        let find = || {
            let (outline, set) = (&*template.outline, template.outline.modes.map(|set| self.modes(set)));
            let spellings =
                set.zip(mode).map_or(vec![None], |(set, mode)| set.modes[mode].spellings.iter().map(Some).collect());
            let bound = |operand| {
                let own = outline.operands.iter().position(|own| own == operand).map(|slot| template.operands[slot]);
                let of_mode = set.and_then(|set| Some(set.bound(set.operands.iter().position(|it| it == operand)?)));
                own.xor(of_mode)
            };
            let forms = spellings.into_iter().flat_map(|spelling| self.machine.forms_of(outline, spelling));
            let with_operands =
                |form| Some((form, self.machine.forms[form].operands.iter().map(bound).collect::<Option<_>>()?));
            let mut forms: Encodings = forms.filter_map(with_operands).collect();
            forms.sort_by_key(|form| self.machine.forms[form.0].size);
            self.take_any_general_register(template, &forms).then_some(forms)
        };
        template.encodings.get(mode.unwrap_or(0))?.get_or_init(find).as_ref()
    }

    /// The allocator keeps operands out of the registers that the instruction overwrites, so those need not fit.
    fn take_any_general_register(&self, template: &Template, forms: &Encodings) -> bool {
        let Some((form, operands)) = forms.first() else { return false };
        if self.takes_any_registers(*form, operands) && self.fitting(&forms[..1], &[], &[]).is_some() {
            return true;
        }
        let is_free = |bound: &&Bound| matches!(bound.binding, Binding::Register | Binding::Cell(_));
        let choices = |bound: &Bound| -> SmallVec<[Reg; 32]> {
            super::members(self.registers.all_of(self.bank_of(bound)) & !self.clobbers(template)).collect()
        };
        let free: SmallVec<[_; 4]> =
            operands.iter().filter(is_free).map(|bound| (Site::Operand(bound.slot), choices(bound))).collect();
        let most = free.iter().map(|operand| operand.1.len()).max().unwrap_or(1);
        // Each register is tried in each operand, alone and beside its neighbours, which finds `rd != rs` too.
        let mut trials = (0..free.len().clamp(1, 2)).flat_map(|stride| (0..most).map(move |first| (stride, first)));
        trials.all(|(stride, first)| {
            let sites = free
                .iter()
                .enumerate()
                .map(|(position, (site, regs))| (*site, regs[(first + stride * position) % regs.len()]));
            self.fitting(forms, &sites.collect::<SmallVec<[_; 4]>>(), &[]).is_some()
        })
    }

    /// Whether nothing constrains the form's registers, and its fields hold the number of each.
    fn takes_any_registers(&self, form: FormId, operands: &[Bound]) -> bool {
        let form = &self.machine.forms[form];
        let Body::Encoded(encoding) = &form.body else { return false };
        let holds_all = |(bound, &covered): (&Bound, &u128)| match (bound.binding, bound.kind) {
            (Binding::Register, OperandKind::Register(file)) => {
                (self.machine.files[file].registers.len().next_power_of_two() as u128 - 1) & !covered == 0
            }
            (binding, _) => !matches!(binding, Binding::Cell(_)),
        };
        form.constraints.is_empty() && operands.iter().zip(&encoding.covered).all(holds_all)
    }

    fn fitting<'e>(
        &self,
        forms: &'e [(FormId, SmallVec<[Bound; 4]>)],
        sites: &[(Site, Reg)],
        numbers: &[(usize, Expr)],
    ) -> Option<&'e (FormId, SmallVec<[Bound; 4]>)> {
        forms.iter().find(|(form, operands)| {
            let values =
                operands.iter().enumerate().map(|(index, bound)| match numbers.iter().find(|it| it.0 == bound.slot) {
                    Some((_, Expr::Const(value))) => Some(Some(*value)),
                    Some(_) => self.takes_any_number(*form, index).then_some(None),
                    None => self.operand_value(bound, sites),
                });
            values.collect::<Option<SmallVec<[_; 4]>>>().is_some_and(|values| self.machine.accepts(*form, &values))
        })
    }

    /// `Some(None)` if it is not known yet, and `None` if the operand cannot name its register.
    fn operand_value(&self, bound: &Bound, sites: &[(Site, Reg)]) -> Option<Option<i128>> {
        let reg = sites.iter().find(|site| site.0 == Site::Operand(bound.slot)).map(|site| site.1);
        Some(match (bound.binding, bound.kind, reg) {
            (Binding::Fixed(value), ..) => Some(value),
            (Binding::Register, OperandKind::Register(file), Some(reg)) => {
                Some(self.registers.number_in(file, reg)?.into())
            }
            (Binding::Cell(memory), _, Some(reg)) => {
                Some(self.registers.cell(reg).filter(|cell| cell.0 == memory)?.1.into())
            }
            _ => None,
        })
    }

    /// Whether an operand is fit for a number that only the linker will know. It also judges a distance.
    fn takes_any_number(&self, form: FormId, index: usize) -> bool {
        let form = &self.machine.forms[form];
        let OperandKind::Immediate { bits, relative: None, .. } = form.operands[index].kind else { return true };
        let has_gaps = matches!(&form.body, Body::Encoded(encoding) if encoding.covered[index] != mask(bits));
        !has_gaps
            && !form.constraints.iter().any(|(formula, _)| formula.any_leaf(&|leaf| *leaf == Formula::Operand(index)))
    }
}
