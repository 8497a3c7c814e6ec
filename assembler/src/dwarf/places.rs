//! The expressions that say where a variable is.

use gimli::Register;
use gimli::write::Expression;
use isakit_ops::mask;
use isakit_spec::{Endian, Memory};

use crate::declarations::{Holder, Place};
use crate::link::emit::push_value;

pub(super) fn expression(memory: &Memory, place: &Place) -> Expression {
    let mut code = Expression::new();
    match place {
        Place::Whole(holder) => locate(memory, *holder, &mut code),
        Place::Pieces(pieces) => {
            for &(units, holder) in pieces {
                locate(memory, holder, &mut code);
                code.op_piece(units);
            }
        }
        Place::Behind(pieces) => return number(memory, pieces).unwrap_or(code),
    }
    code
}

fn locate(memory: &Memory, holder: Holder, code: &mut Expression) {
    match holder {
        Holder::Nothing => {}
        Holder::Register(number) => code.op_reg(Register(number)),
        Holder::Frame(offset) => code.op_fbreg(offset),
        Holder::Constant { units, bits } => {
            let mut bytes = Vec::new();
            if u16::try_from(units).is_ok() && push_value(memory, units, bits as i128, &mut bytes).is_ok() {
                code.op_implicit_value(bytes.into());
            }
        }
    }
}

/// Computes the number that the pieces make up.
fn number(memory: &Memory, pieces: &[(u64, Holder)]) -> Option<Expression> {
    let (mut code, mut pieces) = (Expression::new(), pieces.to_vec());
    if memory.endian == Endian::Little {
        pieces.reverse();
    }
    code.op_constu(0);
    for (units, holder) in pieces {
        let units = u8::try_from(units).ok()?;
        let bits = u32::from(units) * memory.unit;
        code.op_constu(bits.into());
        code.op(gimli::DW_OP_shl);
        match holder {
            Holder::Nothing => return None,
            Holder::Register(number) => {
                code.op_breg(Register(number), 0);
                code.op_constu(mask(bits.min(64)) as u64);
                code.op(gimli::DW_OP_and);
            }
            Holder::Frame(offset) => {
                code.op_fbreg(offset);
                code.op_deref_size(units);
            }
            Holder::Constant { bits, .. } => code.op_constu(bits as u64),
        }
        code.op(gimli::DW_OP_or);
    }
    Some(code)
}
