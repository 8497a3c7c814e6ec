//! Gives compiled instructions the shortest forms that the assembler would choose for their text.
//!
//! A compressed instruction takes few registers, or one register twice, so the compiler cannot ask for it before
//! registers are known. It is found afterwards, as another way to encode the same line.

use isakit_spec::{FormId, Machine, OperandKind, OperandReader, RegisterFileId, leading_word};
use rustc_hash::FxHashMap;

use crate::{Expr, Item, Module};

pub fn shorten(machine: &Machine, module: &mut Module) {
    // The compiler has compared a large description's forms already.
    if machine.is_large() {
        return;
    }
    let mut shortener = Shortener { machine, rivals: FxHashMap::default() };
    module.sections.iter_mut().flat_map(|section| &mut section.items).for_each(|item| shortener.item(item));
}

struct Shortener<'a> {
    machine: &'a Machine,
    /// For each form, the shorter ones that have its mnemonic.
    rivals: FxHashMap<FormId, Vec<FormId>>,
}

impl Shortener<'_> {
    fn item(&mut self, item: &mut Item) {
        let first = match &*item {
            Item::Choice(sequences) if let Some([only]) = sequences.first().map(Vec::as_slice) => only,
            _ => item,
        };
        let (shorter, is_sure) = self.shorter(first);
        let mut sequences = Vec::from_iter(shorter.into_iter().map(|item| vec![item]));
        match item {
            _ if sequences.is_empty() => return,
            _ if is_sure => {}
            Item::Choice(longer) => sequences.append(longer),
            _ => sequences.push(vec![item.clone()]),
        }
        *item = if sequences.len() == 1 { sequences.remove(0).remove(0) } else { Item::Choice(sequences) };
    }

    /// The shorter instructions that may fit, in order, and whether the last is sure to.
    fn shorter(&mut self, item: &Item) -> (Vec<Item>, bool) {
        let (machine, mut found) = (self.machine, Vec::new());
        let Item::Instruction { form: id, operands, role } = item else { return (found, false) };
        let form = &machine.forms[*id];
        let text = || {
            machine.format_with(*id, |index| match (form.operands[index].kind, &operands[index]) {
                (OperandKind::Register(file), Expr::Const(number)) => machine.register_name(file, *number).to_owned(),
                _ => format!("{{{index}}}"),
            })
        };
        let rivals = self.rivals.entry(*id).or_insert_with(|| {
            let has_room = u64::from(form.size) > machine.instruction_alignment();
            let alike =
                form.syntax.as_ref().filter(|_| has_room).map(|_| machine.forms_beginning(&text())).unwrap_or_default();
            alike.iter().copied().take_while(|&rival| machine.forms[rival].size < form.size).collect()
        });
        let text = if rivals.is_empty() { String::new() } else { text() };
        for &rival in &*rivals {
            let Ok(operands) = machine.read_operands(rival, &text, &mut Reader { machine, operands }) else { continue };
            let known = Vec::from_iter(operands.iter().map(Expr::as_const));
            if machine.accepts(rival, &known) {
                found.push(Item::Instruction { form: rival, operands: operands.into_vec(), role: *role });
                if known.iter().all(Option::is_some) && !machine.depends_on_address(rival) {
                    return (found, true);
                }
            }
        }
        (found, false)
    }
}

/// Reads a line in which each number is the index of an operand, in braces.
struct Reader<'a> {
    machine: &'a Machine,
    operands: &'a [Expr],
}

impl OperandReader for Reader<'_> {
    type Value = Expr;

    fn register<'t>(&mut self, text: &'t str, file: RegisterFileId) -> Option<(Expr, &'t str)> {
        self.machine.read_register(text, file).map(|(index, rest)| (Expr::Const(index.into()), rest))
    }

    fn number<'t>(&mut self, text: &'t str) -> Option<(Expr, &'t str)> {
        let (index, rest) = leading_word(text.strip_prefix('{')?);
        Some((self.operands.get(index.parse::<usize>().ok()?)?.clone(), rest.strip_prefix('}')?))
    }
}
