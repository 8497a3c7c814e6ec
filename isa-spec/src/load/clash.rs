//! Finds instructions that are given another's opcode, and so would silently run as that one.
//!
//! Sharing an encoding is no mistake in itself: it is how an instruction gets a second spelling.

use isakit_source::{Diagnostic, Span};
use rustc_hash::FxHashSet;

use super::claim::difference;
use super::evaluate::Stop;
use crate::{Body, FormId, Machine};

/// `places` has each real form, in file order, with where its instruction's encoding is written.
pub fn clashes(machine: &Machine, places: &[(FormId, Span)]) -> Vec<Diagnostic> {
    let (mut seen, mut errors) = (FxHashSet::default(), Vec::new());
    let mut reported = None;
    for &(id, span) in places {
        // Only some forms of a large description are listed, so the decoder is asked about the others.
        if (!seen.insert(fixed_bits(machine, id)) || machine.is_large() && is_shadowed(machine, id))
            && reported != Some(span)
            && let Some(rival) = rival(machine, id)
        {
            let (name, other) = (&machine.forms[id].name, &machine.forms[rival].name);
            let error = Diagnostic::at(span, format!("`{name}` has the encoding of `{other}`, and would run as it"));
            errors.push(error.help("give it other fixed bits, or delete the other with `when = false`"));
            reported = Some(span);
        }
    }
    errors
}

fn fixed_bits(machine: &Machine, id: FormId) -> &[(u64, u64)] {
    match &machine.forms[id].body {
        Body::Encoded(encoding) => &encoding.fixed,
        Body::Expanded(_) => &[],
    }
}

fn is_shadowed(machine: &Machine, id: FormId) -> bool {
    let fixed = fixed_bits(machine, id);
    let decoded = machine.decode(|address| fixed.get(address as usize).map(|unit| unit.1), 0);
    !machine.forms[id].is_alias && decoded.is_some_and(|it| it.form != id && fixed_bits(machine, it.form) == fixed)
}

/// A form with the same fixed bits that the decoder takes for this one, though it does something else.
fn rival(machine: &Machine, id: FormId) -> Option<FormId> {
    let mut rival = None;
    difference(machine, id, |instruction, pc, state| {
        let mut bytes = Vec::new();
        machine.encode(id, &instruction.operands, pc, &mut bytes).map_err(|_| Stop::Fault)?;
        let decoded = machine.decode(|address| machine.code().unit_at(&bytes, address.wrapping_sub(pc)), pc);
        let decoded = decoded.filter(|it| it.form != id && fixed_bits(machine, it.form) == fixed_bits(machine, id));
        let decoded = decoded.ok_or(Stop::Fault)?;
        rival = Some(decoded.form);
        state.run(machine.semantics(decoded.form).ok_or(Stop::Fault)?, &decoded, pc)
    })?;
    rival
}
