//! Recorded streams: a replay reads the same input in the same pieces, and its output is not new.

use std::cell::{Cell, RefCell};
use std::io::{self, Read, Write};

use crate::console::{BUFFER_BYTES, Starved};

/// When the output passes this size, its older half is forgotten, as far as it has been taken.
const MAX_OUTPUT_BYTES: usize = 8 << 20;

#[derive(Default)]
pub struct Input {
    bytes: Vec<u8>,
    /// Where each piece ends. No read crosses one, as the guest can tell how much a read gave.
    ends: Vec<usize>,
    is_closed: bool,
    pub(super) position: usize,
}

/// Standard output and standard error, in the order in which they were written.
#[derive(Default)]
pub struct Output {
    bytes: Vec<u8>,
    /// How many bytes came before those.
    forgotten: u64,
    taken: Cell<u64>,
    pub(super) position: u64,
}

pub(super) struct Recorder<'a>(pub &'a RefCell<Output>);

impl Input {
    /// Adds to what the guest can read. As from a stream, no bytes mean the end.
    pub fn supply(&mut self, bytes: &[u8]) {
        debug_assert!(!self.is_closed, "the guest may have seen the end");
        self.is_closed = bytes.is_empty();
        for piece in bytes.chunks(BUFFER_BYTES) {
            self.bytes.extend_from_slice(piece);
            self.ends.push(self.bytes.len());
        }
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// What the guest has read so far, and what it has yet to.
    pub fn split(&self) -> (&[u8], &[u8]) {
        self.bytes.split_at(self.position)
    }

    /// The same input, for a guest that has read none of it.
    pub fn rewound(self) -> Input {
        Input { position: 0, ..self }
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(&end) = self.ends.get(self.ends.partition_point(|&end| end <= self.position)) else {
            return if self.is_closed { Ok(0) } else { Err(io::Error::other(Starved)) };
        };
        let count = (&self.bytes[self.position..end]).read(buffer)?;
        self.position += count;
        Ok(count)
    }
}

impl Output {
    /// What is still known of all that the guest has written up to now.
    pub fn so_far(&self) -> &[u8] {
        &self.bytes[..self.index(self.position)]
    }

    /// The part of that which this has never given.
    pub fn take_new(&self) -> &[u8] {
        let start = self.taken.replace(self.taken.get().max(self.position));
        self.so_far().get(self.index(start)..).unwrap_or_default()
    }

    /// For when the guest may go on differently, so that what it writes from here on is new.
    pub fn forget_future(&mut self) {
        self.bytes.truncate(self.index(self.position));
        self.forgotten = self.forgotten.min(self.position);
        self.taken.update(|taken| taken.min(self.position));
    }

    fn index(&self, position: u64) -> usize {
        position.saturating_sub(self.forgotten) as usize
    }
}

impl Write for Recorder<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let output = &mut *self.0.borrow_mut();
        // What has not been taken always stays.
        if output.bytes.len() > MAX_OUTPUT_BYTES {
            let taken = output.index(output.taken.get());
            let count = taken.min(output.bytes.len() - MAX_OUTPUT_BYTES / 2);
            output.bytes.drain(..count);
            output.forgotten += count as u64;
        }
        let known = output.forgotten + output.bytes.len() as u64 - output.position;
        output.bytes.extend_from_slice(bytes.get(known as usize..).unwrap_or_default());
        output.position += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
