//! Shrink-wrapping: the prologue moves down to the branches beyond which the frame is needed, so that the other ways
//! through a function do without it.

use isakit_assembler::FrameRule;

use super::frame::Frame;
use super::instruction::{Instruction, Kind};
use super::segments::{Segment, Segments};
use super::unwind;
use crate::mir::Exit;
use crate::target::{Reg, Site, Target};

/// For speed, the prologue may be repeated so many times, to be saved on this share of the calls.
const MAX_PROLOGUES: usize = 4;
const MIN_SAVED: f32 = 0.05;
/// A way that needs no frame gets its own copy of so many instructions at the end.
const MAX_RETURN: usize = 8;

/// The rules that hold where there is no frame, and where there is.
pub type FrameStates = [Vec<FrameRule>; 2];

/// No segment may have been skipped yet.
pub fn shrink_wrap(target: &Target, frame: &Frame, segments: &mut Segments, for_speed: bool) -> Option<FrameStates> {
    let &[stack] = &target.registers.stack_pointer[..] else { return None };
    let is_frame = |reg: &Reg| *reg == stack || frame.saved.contains(reg);
    let is_own = |reg: &Reg| is_frame(reg) || target.is_flag(Site::Fixed(*reg));
    let mut frame_code = segments.all.iter().flat_map(|segment| &segment.code).filter(|it| it.is_frame_code);
    (frame.size() > 0 && !frame.jumps_far && frame_code.all(|it| it.writes.iter().all(is_own))).then_some(())?;

    let needs_frame = |instruction: &Instruction| match &instruction.kind {
        _ if instruction.is_frame_code => false,
        Kind::Plain { opcode, .. } if Some(opcode.template) == target.control.ret => false,
        Kind::Plain { .. } => instruction.reads.iter().chain(&instruction.writes).any(is_frame),
        _ => true,
    };
    let count = segments.all.len();
    let mut pending = Vec::from_iter((0..count).filter(|&it| segments.all[it].code.iter().any(needs_frame)));
    let mut is_framed = vec![false; count];
    while let Some(segment) = pending.pop() {
        if !std::mem::replace(&mut is_framed[segment], true) {
            pending.extend(segments.successors(segment));
        }
    }
    let is_short_return = |segment: &Segment| {
        matches!(segment.exit, Exit::Stop)
            && segment.code.iter().filter(|it| !it.is_frame_code).count() <= if for_speed { MAX_RETURN } else { 1 }
            && segment.code.iter().any(|it| it.is_frame_code)
            && !segment.code.iter().any(needs_frame)
    };
    let own_return = |segment: usize| match segments.all[segment].exit {
        Exit::Jump(next, _) if !is_framed[segment] && is_framed[next] => {
            is_short_return(&segments.all[next]).then_some(next)
        }
        _ => None,
    };
    let own_returns = Vec::from_iter((0..count).map(own_return));
    let successors = |segment: usize| if own_returns[segment].is_some() { &[] } else { segments.successors(segment) };
    for segment in (0..count).rev().filter(|&segment| !successors(segment).is_empty()) {
        is_framed[segment] |= successors(segment).iter().all(|&next| is_framed[next]);
    }
    // So each of these follows a fork, and has no other way in.
    let bare = || (0..count).filter(|&segment| !is_framed[segment]);
    let starts = Vec::from_iter(bare().flat_map(&successors).copied().filter(|&it| is_framed[it]));
    let saved: f32 = bare().filter(|&it| successors(it).is_empty()).map(|it| segments.all[it].weight).sum();
    (saved > MIN_SAVED * segments.all[0].weight && starts.len() <= if for_speed { MAX_PROLOGUES } else { 1 })
        .then_some(())?;

    let prologue = Vec::from_iter(segments.all[0].code.iter().take_while(|it| it.is_frame_code).cloned());
    for (segment, next) in own_returns.into_iter().enumerate().filter_map(|(segment, next)| Some((segment, next?))) {
        let code = segments.all[next].code.clone();
        segments.all[segment].code.extend(code);
        segments.all[segment].exit = Exit::Stop;
    }
    for (segment, &is_framed) in segments.all.iter_mut().zip(&is_framed) {
        segment.code.retain(|instruction| is_framed || !instruction.is_frame_code);
        segment.is_framed = [is_framed; 2];
    }
    for start in starts {
        segments.all[start].code.splice(..0, prologue.iter().map(|it| Instruction { span: None, ..it.clone() }));
        segments.all[start].is_framed[0] = false;
    }
    let with_frame = prologue.iter().filter_map(|it| if let Kind::Frame(rule) = it.kind { Some(rule) } else { None });
    let without = unwind::restored(target, frame).chain([unwind::stack_depth(target, frame, 0)]);
    Some([without.collect(), with_frame.collect()])
}
