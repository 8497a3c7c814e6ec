//! The standard input of a program that may be run unseen, to train its compiler or to measure it, and then for real.

use std::io::{self, Cursor, IsTerminal, Read};
use std::sync::Mutex;

/// Holds what training has read.
#[derive(Default)]
pub struct Input(Mutex<Vec<u8>>);

/// A terminal gives training nothing, as the user could not see what was being asked.
struct Training<'a>(&'a Input);

impl Input {
    /// Each call starts from the beginning.
    pub fn for_training(&self) -> impl Read {
        self.held().chain(Training(self))
    }

    pub fn whole(&self) -> impl Read + use<> {
        self.held().chain(io::stdin())
    }

    fn held(&self) -> Cursor<Vec<u8>> {
        Cursor::new(self.0.lock().expect("it is held only to copy").clone())
    }
}

impl Read for Training<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = if io::stdin().is_terminal() { 0 } else { io::stdin().read(buffer)? };
        self.0.0.lock().expect("it is held only to copy").extend(&buffer[..count]);
        Ok(count)
    }
}
