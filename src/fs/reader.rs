//! Reads files block by block, into one buffer a thread.
//!
//! Nothing is mapped, because a mapped file that is truncated kills the process.

use std::fs::File;
use std::ops::Range;

use super::{Clock, Cursor, Fault, Workers, ahead};
use crate::model::path::RealPath;
use crate::model::progress::Progress;
use crate::platform::{self, Stamp};

/// Small enough to stay in a core's own cache between the read and the hash.
pub(crate) const BUFFER_BYTES: usize = 128 * 1024;

const PAGE_BYTES: usize = 4096;

#[derive(Default)]
pub(crate) struct Reader {
    pub cursor: Cursor,
    buffer: Vec<u8>,
}

impl Reader {
    /// Feeds a range of a file to `consume`, unless the file has lost this stamp.
    ///
    /// Stops early if the work is cancelled, and the caller then discards what it got.
    pub(crate) fn blocks(
        &mut self,
        (real, stamp): (&RealPath, &Stamp),
        range: Range<u64>,
        (clock, progress): (Clock, &Progress),
        mut consume: impl FnMut(&[u8]),
    ) -> Result<(), Fault> {
        clock.settle(real.as_ref(), stamp, progress)?;
        let file = self.cursor.open(real, stamp)?;
        for offset in range.clone().step_by(BUFFER_BYTES).take_while(|_| !progress.is_cancelled()) {
            consume(self.block(&file, real, offset..range.end.min(offset + BUFFER_BYTES as u64))?);
        }
        Ok(())
    }

    /// Feeds a whole file to `consume`, and leaves the reading of a large one to another thread.
    pub(crate) fn serially(
        &mut self,
        (real, stamp): (&RealPath, &Stamp),
        (clock, workers): (Clock, &Workers),
        mut consume: impl FnMut(&[u8]),
    ) -> Result<(), Fault> {
        let progress = &*workers.progress;
        if stamp.size >= ahead::MIN_BYTES && workers.threads() > 1 {
            clock.settle(real.as_ref(), stamp, progress)?;
            if let Some(read) =
                ahead::read(&self.cursor.open(real, stamp)?, stamp.size, progress, &mut consume)
            {
                return read.map_err(|error| Fault::io(real, error));
            }
        }
        self.blocks((real, stamp), 0..stamp.size, (clock, progress), consume)
    }

    /// A range of an open file, of at most [`BUFFER_BYTES`].
    pub(crate) fn block(&mut self, file: &File, real: &RealPath, range: Range<u64>) -> Result<&[u8], Fault> {
        if self.buffer.is_empty() {
            self.buffer = vec![0; BUFFER_BYTES + PAGE_BYTES];
        }
        // Start on a page. On AMD processors, the kernel copies several times slower to an address
        // just past one, which is what the allocator gives for this size.
        let start = self.buffer.as_ptr().addr().wrapping_neg() % PAGE_BYTES;
        let bytes = &mut self.buffer[start..][..(range.end - range.start) as usize];
        platform::read_exact_at(file, bytes, range.start).map_err(|error| Fault::io(real, error))?;
        Ok(bytes)
    }
}
