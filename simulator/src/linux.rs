//! The little of Linux that a static program needs: its first stack frame, its heap and four system calls.

use std::io;

use isakit_ops::mask;
use isakit_spec::Machine;

use crate::Direction;
use crate::console::Console;
use crate::guest::Guest;
use crate::memory::Memory;
use crate::space::covers;

pub const PAGE: u64 = 4096;
/// Linux's usual limit, which is QEMU's too. An executable may name a tighter one.
pub const STACK_BYTES: u64 = 8 << 20;

const EBADF: i64 = 9;
const EFAULT: i64 = 14;
const ENOSYS: i64 = 38;

#[derive(Clone, Debug, Default)]
pub struct Heap {
    start: u64,
    end: u64,
    limit: u64,
}

impl Heap {
    pub fn new(data_end: u64, stack_top: u64) -> Heap {
        let start = data_end.next_multiple_of(PAGE);
        Heap { start, end: start, limit: stack_top.saturating_sub(STACK_BYTES) }
    }
}

/// Lays out `argc`, `argv`, and an empty environment and auxiliary vector below `top`. Gives the stack pointer.
pub fn push_arguments(machine: &Machine, memory: &mut Memory, top: u64) -> u64 {
    const NAME: &[u8] = b"guest\0";
    let data = machine.abi.data_memory;
    let name = top.saturating_sub(NAME.len() as u64);
    for (address, &byte) in (name..).zip(NAME) {
        memory.write(data, address, memory.space(data).unit, byte.into());
    }
    let words = [1, name, 0, 0, 0, 0];
    let word = memory.space(data).units(machine.word);
    let pointer = name.saturating_sub(words.len() as u64 * word) / 16 * 16;
    for (index, value) in (0..).zip(words) {
        memory.write(data, pointer + index * word, machine.word, value.into());
    }
    pointer
}

impl Guest<'_> {
    /// Gives the call's result as a word, in which an error is its number negated.
    pub fn system_call(&mut self, console: &mut Console, [number, a, b, c]: [u64; 4]) -> io::Result<u64> {
        let result = match self.machine.abi.platform.map(|platform| platform.system_calls()) {
            Some(calls) if number == calls.read => self.read(console, a, b, c)?,
            Some(calls) if number == calls.write => self.write(console, a, b, c)?,
            Some(calls) if number == calls.brk => self.brk(a) as i64,
            Some(calls) if number == calls.exit || number == calls.exit_group => {
                self.exit_status = Some(a as u8);
                0
            }
            _ => -ENOSYS,
        };
        Ok(result as u64 & mask(self.machine.word) as u64)
    }

    fn read(&mut self, console: &mut Console, descriptor: u64, address: u64, count: u64) -> io::Result<i64> {
        let data = self.machine.abi.data_memory;
        if descriptor != 0 {
            return Ok(-EBADF);
        }
        let space = self.memory.space(data);
        let plain = space.plain(Direction::Store).iter().any(|range| covers(range, address, count));
        if count > 0
            && !plain
            && (!covers(&space.mapped, address, count) || self.before_store(data, address, count).is_err())
        {
            return Ok(-EFAULT);
        }
        let unit = self.memory.space(data).unit;
        let input = console.read(count as usize)?;
        for (address, &byte) in (address..).zip(input) {
            self.memory.write(data, address, unit, byte.into());
        }
        Ok(input.len() as i64)
    }

    fn write(&mut self, console: &mut Console, descriptor: u64, address: u64, count: u64) -> io::Result<i64> {
        match (descriptor, self.memory.bytes(self.machine.abi.data_memory, address, count)) {
            (1, Some(bytes)) => console.write(bytes)?,
            (2, Some(bytes)) => console.write_error(bytes)?,
            (1 | 2, None) if count == 0 => {}
            (1 | 2, None) => return Ok(-EFAULT),
            _ => return Ok(-EBADF),
        }
        Ok(count as i64)
    }

    fn brk(&mut self, wanted: u64) -> u64 {
        if (self.heap.start..=self.heap.limit).contains(&wanted) {
            // What is given back must read as zero when it is taken again.
            let released = self.heap.end.saturating_sub(wanted);
            if let Some(bytes) = self.memory.bytes(self.machine.abi.data_memory, wanted, released) {
                bytes.fill(0);
            }
            self.heap.end = wanted;
        }
        self.heap.end
    }
}
