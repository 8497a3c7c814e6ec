//! Host branches: two-way ones, and the comparisons or the table that take a computed jump to its likely targets.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Block, InstBuilder, JumpTableData, Value, types};
use cranelift_frontend::FunctionBuilder;

use super::operators::Integers;

/// With fewer cases, comparing is as fast.
const MIN_CASES: usize = 4;
const MAX_SLOTS: u64 = 2048;

/// The blocks for a condition that holds and for one that does not.
pub fn branch(builder: &mut FunctionBuilder, condition: Value, is_likely: bool, cold: [bool; 2]) -> [Block; 2] {
    let blocks = cold.map(|is_cold| {
        let block = builder.create_block();
        if is_cold {
            builder.set_cold_block(block);
        }
        block
    });
    // Cranelift lays out the second block first, so that is where the likely path goes.
    if is_likely {
        let opposite = builder.opposite(condition);
        builder.ins().brif(opposite, blocks[1], &[], blocks[0], &[]);
    } else {
        builder.ins().brif(condition, blocks[0], &[], blocks[1], &[]);
    }
    blocks
}

/// A block for each of the addresses that a target may be, and one for any other.
pub fn dispatch(builder: &mut FunctionBuilder, addresses: &[u64], target: Value) -> (Vec<Block>, Block) {
    match Switch::over(addresses) {
        Some(switch) => look_up(builder, &switch, addresses, target),
        None => compare_each(builder, addresses, target),
    }
}

/// A jump table. Slot `n` stands for the address `lowest + (n << shift)`.
pub struct Switch {
    lowest: u64,
    shift: u32,
    slots: usize,
}

impl Switch {
    /// Gives nothing if the addresses are too few or too far apart.
    pub fn over(addresses: &[u64]) -> Option<Switch> {
        let lowest = *addresses.iter().min().filter(|_| addresses.len() >= MIN_CASES)?;
        let distances = addresses.iter().map(|address| address - lowest);
        let shift = distances.clone().map(u64::trailing_zeros).min()?;
        let last = distances.max()? >> shift;
        (last < MAX_SLOTS).then(|| Switch { lowest, shift, slots: last as usize + 1 })
    }

    fn slot(&self, address: u64) -> usize {
        ((address - self.lowest) >> self.shift) as usize
    }
}

fn compare_each(builder: &mut FunctionBuilder, addresses: &[u64], target: Value) -> (Vec<Block>, Block) {
    let case = |&address: &u64| {
        let address = builder.constant(builder.type_of(target), address.into());
        let matches = builder.ins().icmp(IntCC::Equal, target, address);
        let [case, others] = branch(builder, matches, true, [false, false]);
        builder.switch_to_block(others);
        case
    };
    let (cases, elsewhere) = (addresses.iter().map(case).collect(), builder.create_block());
    builder.ins().jump(elsewhere, &[]);
    (cases, elsewhere)
}

fn look_up(builder: &mut FunctionBuilder, switch: &Switch, addresses: &[u64], target: Value) -> (Vec<Block>, Block) {
    let target = builder.convert(target, types::I64, false);
    let distance = builder.ins().iadd_imm_s(target, switch.lowest.wrapping_neg() as i64);
    // Rotating puts an address between two slots beyond them all.
    let slot = builder.ins().rotr_imm_u(distance, i64::from(switch.shift));
    let beyond = builder.ins().icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, slot, switch.slots as i64);
    let [elsewhere, within] = branch(builder, beyond, false, [true, false]);
    builder.switch_to_block(within);
    let cases: Vec<_> = addresses.iter().map(|_| builder.create_block()).collect();
    let mut slots = vec![elsewhere; switch.slots];
    addresses.iter().zip(&cases).for_each(|(&address, &case)| slots[switch.slot(address)] = case);
    let mut call = |block| builder.func.dfg.block_call(block, &[]);
    let table = JumpTableData::new(call(elsewhere), &slots.into_iter().map(call).collect::<Vec<_>>());
    let (table, slot) = (builder.create_jump_table(table), builder.convert(slot, types::I32, false));
    builder.ins().br_table(slot, table);
    (cases, elsewhere)
}
