//! From code units to an instruction.

use std::cmp::Reverse;

use isakit_ops::{Width, mask, to_signed};
use smallvec::{SmallVec, smallvec};

use crate::{Body, Encoding, Form, FormId, Instruction, Machine, OperandKind, Relative, Sign};

/// How many bits of the first unit choose a bucket.
const KEY_BITS: Width = 8;

/// The real forms that each value of a few bits of the first unit allows, most specific first.
#[derive(Debug)]
pub(crate) struct Decoder {
    shift: Width,
    buckets: Vec<Vec<FormId>>,
}

impl Machine {
    /// The most specific real instruction at `pc`. `fetch` gives the code unit at an address.
    pub fn decode(&self, fetch: impl Fn(u64) -> Option<u64>, pc: u64) -> Option<Instruction> {
        let decoder = self.decoder.get_or_init(|| Decoder::new(self));
        let addresses = mask(self.code().address) as u64;
        let mut units: SmallVec<[u64; 8]> = smallvec![fetch(pc)?];
        let bucket = &decoder.buckets[(units[0] >> decoder.shift) as usize % decoder.buckets.len()];
        bucket.iter().find_map(|&id| {
            let form = &self.forms[id];
            let Body::Encoded(encoding) = &form.body else { return None };
            for (index, &(fixed, bits)) in encoding.fixed.iter().enumerate() {
                if index == units.len() {
                    units.push(fetch(pc.wrapping_add(index as u64) & addresses)?);
                }
                if units[index] & fixed != bits {
                    return None;
                }
            }
            Some(Instruction { form: id, operands: self.operands_in(form, encoding, &units, pc)? })
        })
    }

    fn operands_in(&self, form: &Form, encoding: &Encoding, units: &[u64], pc: u64) -> Option<SmallVec<[i128; 4]>> {
        let next = pc.wrapping_add(form.size.into());
        let mut values: SmallVec<[i128; 4]> = smallvec![0; form.operands.len()];
        let held = |field: &crate::Field| u128::from(units[field.unit] >> field.shift) & mask(field.bits);
        for field in &encoding.fields {
            values[field.operand] |= (held(field) << field.low) as i128;
        }
        // Bits that are encoded twice must agree.
        if encoding.fields.iter().any(|f| (values[f.operand] as u128 >> f.low) & mask(f.bits) != held(f)) {
            return None;
        }
        for (value, operand) in values.iter_mut().zip(&form.operands) {
            match operand.kind {
                OperandKind::Register(file) if *value >= self.files[file].registers.len() as i128 => return None,
                OperandKind::Register(_) => {}
                OperandKind::Immediate { bits, sign, relative } => {
                    if bits > 0 && (sign == Sign::Signed || sign == Sign::Either && relative.is_some()) {
                        *value = to_signed(*value as u128, bits);
                    }
                    if let Some(base) = relative {
                        let base = if base == Relative::Pc { pc } else { next };
                        *value = (*value + i128::from(base)) & mask(self.code().address) as i128;
                    }
                }
            }
        }
        if !form.constraints.is_empty() {
            let known: SmallVec<[Option<i128>; 4]> = values.iter().copied().map(Some).collect();
            if form.constraints.iter().any(|(formula, _)| formula.evaluate(&known, Some((pc, next))) == Some(0)) {
                return None;
            }
        }
        Some(values)
    }
}

impl Decoder {
    fn new(machine: &Machine) -> Decoder {
        let mut forms: Vec<(FormId, &Encoding)> = (machine.forms.iter())
            .filter_map(|(id, form)| match &form.body {
                Body::Encoded(encoding) => Some((id, encoding)),
                Body::Expanded(_) => None,
            })
            .collect();
        forms.sort_by_key(|(_, encoding)| Reverse(encoding.fixed.iter().map(|unit| unit.0.count_ones()).sum::<u32>()));
        let key = mask(KEY_BITS) as u64;
        let fixed_bits_at =
            |shift: &Width| forms.iter().map(|(_, form)| (form.fixed[0].0 >> shift & key).count_ones()).sum::<u32>();
        let shift = (0..=machine.code().unit.saturating_sub(KEY_BITS)).max_by_key(fixed_bits_at).unwrap_or(0);
        let bucket = |value: u64| {
            let allows = |(fixed, bits): (u64, u64)| value & (fixed >> shift) == bits >> shift & key;
            forms.iter().filter(|(_, encoding)| allows(encoding.fixed[0])).map(|&(id, _)| id).collect()
        };
        Decoder { shift, buckets: (0..=key).map(bucket).collect() }
    }
}
