//! Orders a function's blocks, joins them with jumps, and writes them as assembler items.

use isakit_assembler::{FrameRule, Item, SymbolId};
use isakit_ir::assembly::Piece;
use isakit_ir::debug::Debugging;
use isakit_source::{Diagnostic, Span};
use isakit_spec::timing::Prediction;

use super::assembly::assemble;
use super::instruction::{Instruction, Kind};
use super::order::{order_segments, turn_seldom_branches};
use super::pools::{Gap, add_pools};
use super::segments::{Segment, Segments};
use super::slots::fill_slots;
use super::tails::share_tails;
use super::transfers::{Sequence, Transfers};
use super::wrap::FrameStates;
use crate::Options;
use crate::describe::Describer;
use crate::mir::{Destination, Exit};
use crate::output::Output;
use crate::target::{Reach, Target};

/// In guessing a function's size: how many instructions a call, a block's exit or a line of assembly may become.
const LONGEST_SEQUENCE: u64 = 8;

/// A block of so few instructions is repeated to save a jump to it, where memory and jumps reach so far that this cannot matter.
const MAX_COPIED: usize = 8;
/// The jump must be made on this share of the calls, and a copy may need one of its own on that share of its runs.
const OFTEN: f32 = 0.1;
const SELDOM: f32 = 0.2;
const AMPLE_MEMORY: u64 = 1 << 17;
const AMPLE_REACH: u64 = 1 << 15;
/// In instructions.
const AMPLE_BRANCH: u64 = 512;

/// What goes with a function's code.
pub struct Trimmings<'a> {
    /// The source of the prologue.
    pub heading: Option<Span>,
    /// Opens the frame's rules.
    pub on_entry: Vec<FrameRule>,
    pub frame_states: FrameStates,
    pub describer: Option<Describer<'a>>,
    /// If each instruction is to say where it is from.
    pub origins: Option<&'a Debugging>,
    pub jumps_far: bool,
}

/// Whether the code could be too long for the machine's own jumps.
pub fn may_outgrow_jumps(target: &Target, code: &[Vec<Instruction>]) -> bool {
    let reach = target.jump_reach();
    let sequence = || LONGEST_SEQUENCE * target.control.jumps.first().map_or(1, |&jump| target.size_with_slots(jump));
    let size = |instruction: &Instruction| match &instruction.kind {
        Kind::Plain { .. } if instruction.loads_literal() => sequence(),
        Kind::Plain { opcode, .. } if target.delay(opcode.template) > 0 => target.size_with_slots(opcode.template),
        Kind::Plain { opcode, .. } => target.most_units(*opcode),
        Kind::Call(_) => sequence() + target.call_detour_units(),
        Kind::Assembly(assembly, _) => {
            let lines =
                |piece: &Piece| if let Piece::Text(text) = piece { text.matches(['\n', ';']).count() } else { 0 };
            sequence() * (1 + assembly.source.template.iter().map(lines).sum::<usize>() as u64)
        }
        Kind::Jump(_) => sequence(),
        Kind::Label(_) | Kind::Frame(_) => 0,
    };
    let blocks = code.iter().map(|block| block.iter().map(size).sum::<u64>() + sequence() / 2);
    reach != Reach::TOTAL && code.len() > 1 && blocks.sum::<u64>() >= reach.both_ways()
}

pub fn lay_out(
    target: &Target,
    output: &mut Output,
    mut segments: Segments,
    Trimmings { heading, on_entry, frame_states, describer, origins, jumps_far }: Trimmings,
    options: &Options,
) -> Result<Vec<Item>, Diagnostic> {
    segments.skip_empty();
    if options.fitting.for_size {
        share_tails(target, &mut segments);
    }
    let for_speed = options.fitting.may_grow && branches_reach(target, &segments);
    let mut order = order_segments(&segments, for_speed);
    if for_speed && target.machine.timing.predictor.is_some_and(|it| it.kind == Prediction::Static && it.penalty > 0) {
        order = turn_seldom_branches(&mut segments, &order);
    }
    let may_grow = options.fitting.may_grow
        && target.machine.code().size >= AMPLE_MEMORY
        && (jumps_far || target.jump_reach().both_ways() >= AMPLE_REACH);
    let order = with_copies(&order, &segments, |segment| may_grow && is_worth_copying(segment));

    let labels: Vec<SymbolId> = segments.all.iter().map(|_| output.label()).collect();
    for &segment in &segments.kept {
        if let Exit::Table(table) = &segments.all[segment].exit {
            output.table(table.symbol, table.entries.iter().map(|&way| labels[table.ways[way]]));
        }
    }
    let far_jump = jumps_far.then(|| target.far_jump()).flatten();
    let own_jumps = if jumps_far { &target.control.jumps } else { target.jumps_up_to_farthest() };
    let mut writer = Writer {
        transfers: Transfers { target, output, own_jumps, far_jump, fillers: Vec::new(), literals: Vec::new() },
        items: on_entry.into_iter().map(Item::Frame).collect(),
        gaps: Vec::new(),
        line: None,
        origins,
        prologue: heading,
        describer,
    };
    let mut is_framed = segments.all[0].is_framed[0];
    for (position, &(block, is_copy)) in order.iter().enumerate() {
        let (following, segment) = (order.get(position + 1).map(|next| next.0), &mut segments.all[block]);
        let is_repeated = is_copy || may_grow && is_worth_copying(segment);
        let mut code = if is_repeated { segment.code.clone() } else { std::mem::take(&mut segment.code) };
        let successors = if let Exit::Table(_) = segment.exit { &[] } else { segment.exit.successors() };
        writer.items.extend((!is_copy).then_some(Item::Label(labels[block])));
        if std::mem::replace(&mut is_framed, segment.is_framed[1]) != segment.is_framed[0] {
            writer.items.extend(frame_states[usize::from(segment.is_framed[0])].iter().copied().map(Item::Frame));
        }
        writer.describer.iter_mut().for_each(|describer| describer.enter(block));
        if options.hoist {
            fill_slots(target, &mut code, matches!(*successors, [next] if Some(next) != following));
        }
        let (straight, branch) = code.split_at(code.len() - usize::from(successors.len() == 2));
        straight.iter().try_for_each(|instruction| writer.instruction(instruction))?;
        let mut otherwise = successors.last().copied();
        if let (
            [instruction @ Instruction { kind: Kind::Plain { opcode, sites, numbers, .. }, .. }],
            &[taken, not_taken],
        ) = (branch, successors)
        {
            writer.mark_line(instruction);
            // Falling through is best; failing that, the conditional jump should be the likelier one.
            let [often, seldom] = [1, 0].map(|side| segment.side_weights[side]);
            let invert = following == Some(taken) || following != Some(not_taken) && often > seldom;
            let (template, to, other) = match target.branch(opcode.template).inverse.filter(|_| invert) {
                Some(inverse) => (inverse, not_taken, taken),
                None => (opcode.template, taken, not_taken),
            };
            let sequence = writer.transfers.branch(template, (sites, numbers), labels[to])?;
            writer.push(sequence);
            otherwise = Some(other);
        }
        if let Some(next) = otherwise.filter(|&next| Some(next) != following) {
            writer.end_prologue();
            writer.mark_variables(None);
            let sequence = writer.transfers.jump(labels[next])?;
            writer.push(sequence);
        }
        if following.is_none() {
            // No code follows the last epilogue, so it need not put the rules back.
            writer.items.pop_if(|item| matches!(item, Item::Frame(FrameRule::Recall)));
        }
        if otherwise.is_none_or(|next| Some(next) != following) {
            writer.gaps.push(Gap { index: writer.items.len(), is_dead: true, literals: Vec::new() });
        }
    }
    add_pools(&mut writer.transfers, &mut writer.items, &writer.gaps)?;
    writer.items.push(Item::Frame(FrameRule::End));
    writer.items.extend(writer.describer.map(|describer| describer.finish(writer.transfers.output)));
    Ok(writer.items)
}

fn is_worth_copying(Segment { code, exit, .. }: &Segment) -> bool {
    !matches!(exit, Exit::Table(_))
        && code.iter().all(|it| matches!(it.kind, Kind::Plain { .. } | Kind::Frame(_)))
        && code.iter().filter_map(Instruction::opcode).count() <= MAX_COPIED
}

/// Puts a copy of a segment in place of a jump to it that is often taken, if the copy needs no jump as often.
fn with_copies(order: &[usize], segments: &Segments, is_short: impl Fn(&Segment) -> bool) -> Vec<(usize, bool)> {
    let positions = segments.positions(order);
    let with_copy = |(position, &segment): (usize, &usize)| {
        let is_often = segments.all[segment].weight >= OFTEN * segments.all[0].weight;
        let following = order.get(position + 1);
        let copy = match segments.all[segment].exit {
            Exit::Jump(next, _)
                if following != Some(&next) && next != segment && is_often && is_short(&segments.all[next]) =>
            {
                let Segment { exit, side_weights: [first, second], weight, .. } = &segments.all[next];
                let pays = match *exit {
                    Exit::Jump(onward, _) => positions[onward] != positions[next] + 1 || following == Some(&onward),
                    Exit::Branch(sides) => {
                        sides.iter().any(|it| following == Some(it)) || first.min(*second) < SELDOM * weight
                    }
                    _ => true,
                };
                pays.then_some(next)
            }
            _ => None,
        };
        std::iter::once((segment, false)).chain(copy.map(|copy| (copy, true)))
    };
    order.iter().enumerate().flat_map(with_copy).collect()
}

/// Whether segments may stand far from the branches to them, with little risk that those grow.
fn branches_reach(target: &Target, segments: &Segments) -> bool {
    let mut branches = segments.all.iter().filter(|segment| matches!(segment.exit, Exit::Branch(_)));
    let Some(opcode) = branches.find_map(|segment| segment.code.last()?.opcode()) else { return true };
    let farthest = *target.branch(opcode.template).longer.last().unwrap_or(&opcode.template);
    let instructions = target.branch_reach(farthest).both_ways() / target.most_units(opcode).max(1);
    instructions >= AMPLE_BRANCH.min(segments.all.iter().map(|segment| segment.code.len() as u64 + 1).sum())
}

struct Writer<'a, 'd> {
    transfers: Transfers<'a>,
    items: Vec<Item>,
    gaps: Vec<Gap>,
    line: Option<(u32, u32)>,
    origins: Option<&'d Debugging>,
    /// The source of the prologue, until that has ended.
    prologue: Option<Span>,
    describer: Option<Describer<'d>>,
}

impl Writer<'_, '_> {
    fn mark_variables(&mut self, instruction: Option<&Instruction>) {
        self.items.extend(self.describer.as_mut().and_then(|describer| describer.before(instruction)));
    }

    fn mark_line(&mut self, instruction: &Instruction) {
        self.mark_variables(Some(instruction));
        let Some(span) = instruction.span.map(|point| point.span) else { return };
        if let Some(origins) = self.origins.filter(|_| !matches!(instruction.kind, Kind::Label(_) | Kind::Frame(_))) {
            self.items.extend(origins.spans(instruction.span).into_iter().map(Item::Source));
        }
        let (file, line) = self.transfers.output.line(span);
        if self.line.replace((file, line)) != Some((file, line)) {
            self.items.push(Item::Line { file, line });
        }
        if Some(span) != self.prologue {
            self.end_prologue();
        }
    }

    fn end_prologue(&mut self) {
        self.items.extend(self.prologue.take().map(|_| Item::PrologueEnd));
    }

    fn instruction(&mut self, instruction: &Instruction) -> Result<(), Diagnostic> {
        self.mark_line(instruction);
        let transfers = &mut self.transfers;
        let sequence = match &instruction.kind {
            Kind::Assembly(assembly, sites) => assemble(transfers.target, transfers.output, assembly, sites)?,
            Kind::Label(label) => vec![Item::Label(*label)],
            Kind::Jump(label) => transfers.jump(*label)?,
            Kind::Frame(rule) => {
                self.items.push(Item::Frame(*rule));
                return Ok(());
            }
            Kind::Call(Destination::Pointer) => transfers
                .call_pointer(transfers.target.indirect_call().expect("it was found when the call was lowered"))?,
            Kind::Call(Destination::Symbol(callee)) => transfers.call(*callee)?,
            Kind::Plain { opcode, sites, numbers, role, .. } => transfers.plain(*opcode, (sites, numbers), *role)?,
        };
        if instruction.is_filler {
            transfers.fillers.extend(sequence);
        } else {
            self.push(sequence);
        }
        Ok(())
    }

    fn push(&mut self, sequence: Sequence) {
        self.items.extend(sequence);
        self.gaps.push(Gap {
            index: self.items.len(),
            is_dead: false,
            literals: std::mem::take(&mut self.transfers.literals),
        });
    }
}
