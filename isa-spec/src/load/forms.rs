//! Multiplies each instruction's cases out into forms.

use isakit_source::Diagnostic;

use super::instance::{Instance, Trail, Written};
use super::table::Table;
use super::text::Text;
use super::{Loader, Result, claim, clash, lower};
use crate::{Body, Form, Formula, Machine, Syntax};

/// How many combinations of cases a whole description may have, counting those that `where` rules out.
pub(super) const MAX_FORMS: usize = 50_000;
/// How many real instructions a pseudo-instruction may stand for, and how deeply they may nest.
const MAX_EXPANSION: u32 = 64;

impl<'d> Loader<'d> {
    pub(super) fn instructions(&mut self, machine: &mut Machine) {
        let mut rows = self.rows(self.root, "instructions");
        rows.sort_by_key(|(_, row)| row.get("expands").is_some());
        let deleted = self.deleted_mnemonics(machine, &rows);
        let mut budget = MAX_FORMS;
        let mut real_ones_are_sound = true;
        let mut encodings = Vec::new();
        for (entry, row) in rows {
            let is_pseudo = row.get("expands").is_some();
            // An expansion that uses a broken instruction would only repeat its error.
            if self.unless_errors(|loader| loader.check_instruction(row)).is_none() {
                real_ones_are_sound &= is_pseudo;
                continue;
            }
            if is_pseudo && !real_ones_are_sound {
                continue;
            }
            let (mut forms, mut errors) = (Vec::new(), Vec::new());
            let mut trail = Some(Trail::default());
            while let Some(current) = trail {
                let Some(left) = budget.checked_sub(1) else {
                    let message = format!("the cases multiply out to more than {MAX_FORMS} forms");
                    return self.error(Diagnostic::at(entry.key_span, message));
                };
                budget = left;
                let mut instance = Instance::new(&self.rules);
                instance.trail = current;
                instance.deleted_mnemonics = &deleted;
                match instance.form(machine, &entry.key, row) {
                    Ok(form) => forms.extend(form),
                    Err(_) if instance.trail.dead_end => {}
                    Err(error) if instance.choices.is_empty() => errors.push(error),
                    Err(error) => errors.push(error.help(format!("in `{}` with {}", entry.key, instance.path()))),
                }
                trail = instance.trail.advanced();
            }
            real_ones_are_sound &= is_pseudo || errors.is_empty();
            errors.into_iter().for_each(|error| self.error(error));
            for form in forms {
                let id = machine.forms.push(form);
                encodings.extend(row.get("encoding").map(|encoding| (id, encoding.span)));
                machine.mnemonics.add(id, &machine.forms);
                if let (Some(example), Some(semantics)) = (claim::counterexample(machine, id), row.get("semantics")) {
                    self.error(
                        Diagnostic::at(semantics.span, "the expansion does not do what this says").help(example),
                    );
                }
            }
        }
        if self.errors.is_empty() {
            self.errors = clash::clashes(machine, &encodings);
        }
    }

    fn check_instruction(&mut self, row: &'d Table) {
        let before = self.errors.len();
        let required: &[&str] = if row.get("expands").is_some() {
            self.allow_keys(row, &["syntax", "expands", "semantics", "where", "when"]);
            if row.get("syntax").is_some() { &[] } else { &["semantics"] }
        } else {
            self.allow_keys(row, &["syntax", "encoding", "semantics", "class", "where", "when", "expands"]);
            &["syntax", "encoding", "semantics"]
        };
        // A misspelt key is one mistake, not an unknown key and a missing one.
        if self.errors.len() == before {
            for key in required {
                self.required(row, key);
            }
        }
        self.check_strings(row);
    }
}

impl<'r> Instance<'r> {
    /// The form for this trail, unless `where` rules it out.
    fn form(&mut self, machine: &Machine, key: &str, row: &'r Table) -> Result<Option<Form>> {
        let text = |key| row.get(key).map(|value| value.text()).transpose();
        self.declaring = true;
        let syntax = text("syntax")?.map(|syntax| self.syntax(machine, syntax)).transpose()?;
        self.declaring = syntax.is_none();
        let mut expanded = Vec::new();
        if let Some(expands) = text("expands")? {
            self.write(machine, expands, None, &mut expanded)?;
        }
        self.declaring = false;

        let mut constraints = Constraints::default();
        if !constraints.add(self, row, None)? || !constraints.add_cases(self)? {
            return Ok(None);
        }
        let body = match (text("expands")?, text("encoding")?) {
            (Some(expands), _) => Body::Expanded(self.expansion(machine, expands, &expanded)?),
            (None, Some(encoding)) => Body::Encoded(self.encoding(machine, encoding)?),
            (None, None) => return Ok(None),
        };
        if !constraints.add_cases(self)? {
            return Ok(None);
        }
        let lower = |text| lower::semantics(machine, self, text, lower::Use::Instruction);
        let semantics = text("semantics")?.map(lower).transpose()?;
        if !constraints.add_cases(self)? {
            return Ok(None);
        }

        let mut form = Form {
            name: if self.choices.is_empty() { key.to_owned() } else { format!("{key}({})", self.path()) },
            operands: self.fields.iter().map(|field| field.operand.clone()).collect(),
            semantics,
            expands_to: None,
            size: 0,
            cycles: 0,
            taken_cycles: 0,
            syntax,
            constraints: constraints.open,
            body,
        };
        self.add_costs(machine, row, &mut form)?;
        Ok(Some(form))
    }

    pub(super) fn syntax(&mut self, machine: &Machine, text: &'r Text) -> Result<Syntax> {
        let mut written = Vec::new();
        self.write(machine, text, None, &mut written)?;
        let mut syntax = Syntax::default();
        for piece in written {
            match piece {
                Written::Text(text) => syntax.push_text(text),
                Written::Number(number) => syntax.push_text(&number.to_string()),
                Written::Field(index) => syntax.push_operand(index),
            }
        }
        if syntax.finish() { Ok(syntax) } else { Err(Diagnostic::at(text.span, "a syntax cannot be empty")) }
    }

    fn add_costs(&self, machine: &Machine, row: &Table, form: &mut Form) -> Result<()> {
        match &form.body {
            Body::Encoded(encoding) => {
                form.size = encoding.fixed.len() as u32;
                form.cycles = u32::from(self.rules.class_of(row)?.is_none());
                for row in self.choices.iter().map(|choice| choice.case.columns).chain([row]) {
                    if let Some(class) = self.rules.class_of(row)? {
                        form.cycles = form.cycles.saturating_add(class.latency);
                        form.taken_cycles = form.taken_cycles.saturating_add(class.taken);
                    }
                }
            }
            Body::Expanded(steps) => {
                let parts = || steps.iter().map(|step| &machine.forms[step.form]);
                let count = parts().map(|part| part.expands_to.unwrap_or(1)).sum();
                if count > MAX_EXPANSION || nesting(machine, form) > MAX_EXPANSION {
                    let message = format!("an expansion is limited to {MAX_EXPANSION} instructions and levels");
                    return Err(Diagnostic::at(row.span, message));
                }
                form.expands_to = Some(count);
                form.size = parts().map(|part| part.size).sum();
                form.cycles = parts().map(|part| part.cycles).fold(0, u32::saturating_add);
                form.taken_cycles = parts().map(|part| part.taken_cycles).max().unwrap_or(0);
            }
        }
        Ok(())
    }
}

fn nesting(machine: &Machine, form: &Form) -> u32 {
    let Body::Expanded(steps) = &form.body else { return 0 };
    1 + steps.iter().map(|step| nesting(machine, &machine.forms[step.form])).max().unwrap_or(0)
}

/// The `where` conditions of an instruction and its cases. Each method says whether they can still hold.
#[derive(Default)]
struct Constraints {
    /// Those that depend on operands.
    open: Vec<(Formula, String)>,
    cases_seen: usize,
}

impl Constraints {
    fn add(&mut self, instance: &mut Instance, row: &Table, scope: Option<usize>) -> Result<bool> {
        let Some(text) = row.get("where").map(|value| value.text()).transpose()? else { return Ok(true) };
        match instance.formula(text.expression()?, scope)? {
            Formula::Const(holds) => return Ok(holds != 0),
            formula => self.open.push((formula, text.text.clone())),
        }
        Ok(true)
    }

    fn add_cases(&mut self, instance: &mut Instance) -> Result<bool> {
        while let Some(&choice) = instance.choices.get(self.cases_seen) {
            self.cases_seen += 1;
            if !self.add(instance, choice.case.columns, choice.inner)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
