//! The standard streams, which are all that a guest reaches of the host.

use std::fmt;
use std::io::{self, Read, Write};

pub const BUFFER_BYTES: usize = 8192;

/// What an input stream fails with to hold the guest back until there is more.
#[derive(Debug)]
pub struct Starved;

impl fmt::Display for Starved {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the guest waits for input")
    }
}

impl std::error::Error for Starved {}

/// The simulator buffers these itself.
pub struct Streams<'a> {
    pub input: &'a mut dyn Read,
    pub output: &'a mut dyn Write,
    pub error: &'a mut dyn Write,
}

/// Every error that it returns is a failure to write, or [`Starved`].
pub struct Console<'a> {
    streams: Streams<'a>,
    output: Vec<u8>,
    input: Vec<u8>,
    consumed: usize,
    input_ended: bool,
}

impl<'a> Console<'a> {
    pub fn new(streams: Streams<'a>) -> Console<'a> {
        Console { streams, output: Vec::new(), input: Vec::new(), consumed: 0, input_ended: false }
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.output.extend_from_slice(bytes);
        if self.output.len() >= BUFFER_BYTES { self.flush() } else { Ok(()) }
    }

    /// Output goes first, so that the two keep their order on a terminal.
    pub fn write_error(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.flush()?;
        self.streams.error.write_all(bytes)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        if self.output.is_empty() {
            return Ok(());
        }
        let written = self.streams.output.write_all(&self.output);
        self.output.clear();
        written.and_then(|()| self.streams.output.flush())
    }

    /// Whether no more input will come. Input that cannot be read has ended.
    pub fn at_end(&mut self) -> io::Result<bool> {
        if self.consumed == self.input.len() && !self.input_ended {
            // The user must see a prompt before the guest waits for the answer.
            self.flush()?;
            self.input.resize(BUFFER_BYTES, 0);
            let count = loop {
                match self.streams.input.read(&mut self.input) {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Err(error) if error.get_ref().is_some_and(|cause| cause.is::<Starved>()) => {
                        (self.consumed, self.input) = (0, Vec::new());
                        return Err(error);
                    }
                    result => break result.unwrap_or(0),
                }
            };
            self.input.truncate(count);
            (self.consumed, self.input_ended) = (0, count == 0);
        }
        Ok(self.input_ended)
    }

    /// How many bytes it has taken from the stream that the guest has not.
    pub fn unread(&self) -> usize {
        self.input.len() - self.consumed
    }

    /// At most `most` bytes, and none only at the end of input.
    pub fn read(&mut self, most: usize) -> io::Result<&[u8]> {
        if most == 0 || self.at_end()? {
            return Ok(&[]);
        }
        let start = self.consumed;
        self.consumed += most.min(self.input.len() - start);
        Ok(&self.input[start..self.consumed])
    }
}
