//! Stops a reader once it has given more than its allowance.

use std::cell::Cell;
use std::io::{self, Read};

pub struct Limited<'a, R> {
    pub inner: R,
    /// Bytes. Whoever shares it may top it up.
    pub left: &'a Cell<u64>,
    pub refusal: &'static str,
}

impl<R: Read> Read for Limited<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        let left = self.left.get().checked_sub(count as u64).ok_or_else(|| io::Error::other(self.refusal))?;
        self.left.set(left);
        Ok(count)
    }
}
