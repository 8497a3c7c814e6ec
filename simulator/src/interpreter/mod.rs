//! The reference engine. It runs predecoded blocks, and is the one place where rare and fatal cases are decided.

mod blocks;
mod lower;
mod micro;
mod requests;
mod targets;

use std::io;

pub use blocks::{Block, Blocks};
use requests::{Devices, Server};

use crate::Cause;
use crate::cells::Cell;
use crate::console::Console;
use crate::guest::Guest;

/// Why an instruction did not complete. The guest's `pc` and counts stay at its start.
pub enum Trap {
    Fault(Cause),
    Output(io::Error),
}

impl From<Cause> for Trap {
    fn from(cause: Cause) -> Trap {
        Trap::Fault(cause)
    }
}

#[derive(Default)]
pub struct Interpreter {
    pub blocks: Blocks,
    devices: Devices,
}

impl Interpreter {
    pub fn new(blocks: Blocks) -> Interpreter {
        Interpreter { blocks, devices: Devices::default() }
    }

    /// Runs at least one instruction, then goes on until the count reaches `limit`, the guest must pause, or the
    /// next block is a break or its heat is `hot`.
    pub fn run(&mut self, guest: &mut Guest, console: &mut Console, limit: u64, hot: u64) -> Result<(), Box<Trap>> {
        let (start, mut cold_below) = (guest.counts.instructions, u64::MAX);
        while guest.counts.instructions < limit {
            let Some(block) = self.blocks.current(guest) else {
                if guest.counts.instructions > start {
                    // A breakpoint here comes before the fault.
                    break;
                }
                let cause =
                    if guest.code_unit(guest.pc).is_some() { Cause::UndefinedInstruction } else { Cause::NoCode };
                return Err(Box::new(cause.into()));
            };
            if block.heat() >= cold_below || block.is_break && guest.counts.instructions > start {
                break;
            }
            cold_below = hot;
            block.runs += 1;
            let allowed = limit - guest.counts.instructions;
            let mut resume = 0;
            if allowed >= block.cost.instructions {
                let (cells, bytes, spaces) = guest.memory.split();
                match micro::run(&block.code.micros, 0, cells, bytes, spaces) {
                    Ok(()) => {
                        leave(block, guest);
                        continue;
                    }
                    Err(index) => resume = index,
                }
            }
            let mut server = Server::new(guest, console, Some(&mut self.devices));
            finish_slowly(block, &mut server, resume, allowed)?;
            if guest.must_pause() {
                break;
            }
        }
        Ok(())
    }
}

/// Counts a whole block and follows its jump.
#[inline(always)]
fn leave(block: &mut Block, guest: &mut Guest) {
    guest.counts += block.cost;
    guest.pc = block.next;
    let cells = guest.memory.cells();
    if let Some(last) = block.last {
        cells[Cell::DEPARTURE] = last;
    }
    if let Some(jump) = block.jump
        && (!jump.conditional || cells[Cell::TAKEN] != 0)
    {
        block.jumps += 1;
        guest.pc = jump.target.unwrap_or_else(|| {
            block.targets.record(cells[Cell::TARGET]);
            cells[Cell::TARGET]
        });
        guest.counts.stalls = guest.counts.stalls.wrapping_add(jump.stalls);
    }
}

/// Runs the rest of a block from a micro-operation on, an instruction at a time, but no more than `allowed` of it.
#[inline(never)]
fn finish_slowly(block: &mut Block, server: &mut Server, resume: usize, allowed: u64) -> Result<(), Box<Trap>> {
    let before = server.guest.counts;
    // Instructions with no operations may come first, but passing them has no effect.
    let first = if resume == 0 { 0 } else { block.marks.partition_point(|mark| mark.micro <= resume) - 1 };
    for (index, bounds) in block.marks.windows(2).enumerate().skip(first) {
        let guest = &mut *server.guest;
        (guest.pc, guest.counts) = (bounds[0].pc, before + bounds[0].cost);
        if index as u64 == allowed || guest.must_pause() {
            return Ok(());
        }
        server.run(&block.code, resume.max(bounds[0].micro)..bounds[1].micro).map_err(Box::new)?;
    }
    server.guest.counts = before;
    leave(block, server.guest);
    Ok(())
}
