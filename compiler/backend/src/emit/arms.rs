//! Where one side of a branch is a single cheap instruction and a jump, does that instruction first, and so saves the jump.

use isakit_ir::debug::Point;

use super::instruction::Instruction;
use super::segments::Segments;
use crate::allocate::Allocation;
use crate::mir::{Exit, Loc};
use crate::target::{Reg, RegSet, Target};

/// For speed, the other side may run this many times as often.
const MAX_WASTE: f32 = 1.3;

/// No segment may have been skipped yet.
pub fn hoist_arms(target: &Target, allocation: &Allocation, segments: &mut Segments, for_speed: bool) {
    let (blocks, all) = (&allocation.function.blocks, &mut segments.all);
    let mut ways_in = vec![0; blocks.len()];
    blocks.iter().flat_map(|block| block.exit.successors()).for_each(|&next| ways_in[next] += 1);
    let goals = Vec::from_iter(all.iter().map(|it| if let Exit::Jump(next, _) = it.exit { Some(next) } else { None }));
    let goal = |block: usize| goals[block];
    for (block, data) in blocks.iter().enumerate() {
        let Exit::Branch(mut sides) = data.exit else { continue };
        sides.sort_by(|&a, &b| blocks[b].weight.total_cmp(&blocks[a].weight));
        let can_hoist = |&[arm, other]: &[usize; 2]| {
            let ([only], Some(join), Some(branch)) = (&all[arm].code[..], goal(arm), all[block].code.last()) else {
                return false;
            };
            let runs_into_join = goal(other) == Some(join) && all[other].code.is_empty();
            ways_in[join] > 1
                && !runs_into_join
                && (!for_speed || blocks[other].weight <= MAX_WASTE * blocks[arm].weight)
                && is_cheap(target, only)
                && matches!(only.writes[..], [reg] if target.registers.is_allocated(reg)
                    && !branch.touches(reg)
                    && live_in(target, allocation, other, &all[other].code) & target.registers.bit(reg) == 0)
        };
        if let Some([arm, _]) = [sides, [sides[1], sides[0]]].into_iter().find(can_hoist) {
            let (only, end) = (all[arm].code.remove(0), all[block].code.len() - 1);
            let span = all[block].code[end].span.map(Point::displaced);
            all[block].code.insert(end, Instruction { span, ..only });
        }
    }
}

fn is_cheap(target: &Target, instruction: &Instruction) -> bool {
    let copy_cost = target.route(Reg(0), Reg(0)).map_or(0, |route| route.cost);
    instruction.opcode().map(|opcode| &target.templates[opcode.template]).is_some_and(|template| {
        !instruction.pinned && !template.summary.may_fault && 2 * template.cost <= 3 * copy_cost
    })
}

fn live_in(target: &Target, allocation: &Allocation, block: usize, code: &[Instruction]) -> RegSet {
    let set = |regs: &[Reg]| regs.iter().fold(0, |set, &reg| set | target.registers.bit(reg));
    let mut live = allocation.live_out[block];
    if let Exit::Jump(next, _) = allocation.function.blocks[block].exit {
        let params = allocation.function.blocks[next].params.iter();
        params.for_each(|&param| live |= set(&[allocation.register(Loc::Virtual(param))]));
    }
    code.iter().rev().fold(live, |live, instruction| live & !set(&instruction.writes) | set(&instruction.reads))
}
