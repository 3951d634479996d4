//! Bounds the work that a small input can cause, since gzip and HPACK each multiply its size.

use std::cell::Cell;
use std::io::{self, Read};

use crate::Error;

#[derive(Default)]
pub(crate) struct Expansion {
    /// Bytes read from the inputs as they are stored.
    stored: Cell<u64>,
    /// Bytes that gzip and HPACK made of them.
    expanded: Cell<u64>,
    /// Reading more does not undo it, as something has been left out by then.
    was_exceeded: Cell<bool>,
}

impl Expansion {
    pub(crate) fn add(&self, bytes: usize) {
        self.expanded.set(self.expanded.get() + bytes as u64);
        if self.expanded.get() > FREE_BYTES.max(MAX_RATIO * self.stored.get()) {
            self.was_exceeded.set(true);
        }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.was_exceeded.get() { Err(Error::Expansion) } else { Ok(()) }
    }

    /// What is read `is_stored`, or else it has been expanded.
    pub(crate) fn meter(&self, input: impl Read, is_stored: bool) -> impl Read {
        Metered { input, expansion: self, is_stored }
    }
}

/// Counts what it reads, and fails once the limit is passed.
struct Metered<'a, R> {
    input: R,
    expansion: &'a Expansion,
    is_stored: bool,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.expansion.check().map_err(io::Error::other)?;
        self.input.read(buffer).inspect(|&bytes| match self.is_stored {
            true => self.expansion.stored.update(|stored| stored + bytes as u64),
            false => self.expansion.add(bytes),
        })
    }
}

const FREE_BYTES: u64 = 8 << 20;
/// A gzipped list of one token, repeated, comes to about 200.
const MAX_RATIO: u64 = 300;
