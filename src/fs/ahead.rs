//! Reads a large file on a thread of its own, for a hash that cannot be split.

use std::fs::File;
use std::io;
use std::sync::mpsc;
use std::thread;

use crate::model::progress::Progress;
use crate::platform;

/// Large enough that the threads rarely wake each other.
const BLOCK_BYTES: usize = 1 << 20;

/// The reader may be this many blocks ahead, which covers a turn without a core.
const BLOCKS: usize = 12;

/// Below this, the thread and its buffers cost more than they save.
pub(super) const MIN_BYTES: u64 = 128 << 20;

/// Feeds a whole file to `consume`. Gives nothing, and has fed nothing, if there is no thread to be had.
pub(super) fn read(
    file: &File,
    size: u64,
    progress: &Progress,
    mut consume: impl FnMut(&[u8]),
) -> Option<io::Result<()>> {
    thread::scope(|scope| {
        let (give_back, spare) = mpsc::channel::<Vec<u8>>();
        let (hand_over, filled) = mpsc::channel();
        let fill = move || {
            let offsets = (0..size).step_by(BLOCK_BYTES).take_while(|_| !progress.is_cancelled());
            for (offset, mut block) in offsets.zip(std::iter::repeat_n(Vec::new(), BLOCKS).chain(spare)) {
                block.resize((size - offset).min(BLOCK_BYTES as u64) as usize, 0);
                if hand_over.send(platform::read_exact_at(file, &mut block, offset).map(|()| block)).is_err()
                {
                    break;
                }
            }
        };
        thread::Builder::new().spawn_scoped(scope, fill).ok()?;
        Some(filled.into_iter().try_for_each(|block| {
            let block = block?;
            consume(&block);
            let _ = give_back.send(block);
            Ok(())
        }))
    })
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn gives_every_byte_in_order_and_fails_on_a_short_file() {
        let bytes: Vec<u8> = (0..=250).cycle().take((BLOCKS + 2) * BLOCK_BYTES + 7).collect();
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&bytes).unwrap();
        let (size, mut seen) = (bytes.len() as u64, Vec::new());
        read(&file, size, &Progress::default(), |block| seen.extend_from_slice(block)).unwrap().unwrap();
        assert!(seen == bytes);
        assert!(read(&file, size * 9, &Progress::default(), |_| ()).unwrap().is_err());
    }
}
