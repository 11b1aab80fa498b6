//! Cuts the hashing into jobs of similar size, and joins the pieces of a large file.

use std::ops::Range;

use blake3::hazmat::{self, ChainingValue, Mode};

/// A power of two of BLAKE3 chunks, so that each piece is a subtree. Hashing one takes a fifth of a
/// millisecond, which is short enough that threads end together.
pub(super) const PIECE_BYTES: u64 = 1 << 20;

/// The most small files in a job.
const BATCH_FILES: usize = 128;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Job {
    /// Neighbouring files, each hashed whole.
    Files(Range<usize>),
    /// A run of whole pieces of a large file, as a range of bytes.
    Pieces { file: usize, range: Range<u64> },
}

/// The jobs for files of these sizes.
///
/// The system reads ahead only for a reader that goes straight on, so a thread gets a long run of a
/// file. Runs shorten as the work runs out, so that none is left to finish alone.
pub(super) fn jobs(sizes: impl Iterator<Item = u64> + Clone, threads: usize) -> Vec<Job> {
    let mut left = sizes.clone().fold(0, u64::saturating_add);
    let mut runs = Vec::new();
    let mut batches: Vec<Range<usize>> = Vec::new();
    let mut batch_bytes = 0;
    for (file, size) in sizes.enumerate() {
        if size > PIECE_BYTES {
            let mut start = 0;
            while start < size {
                let share = (left / (2 * threads as u64)).max(1).next_multiple_of(PIECE_BYTES);
                let end = size.min(start + share);
                runs.push(Job::Pieces { file, range: start..end });
                (left, start) = (left.saturating_sub(end - start), end);
            }
            continue;
        }
        batch_bytes += size;
        match batches.last_mut() {
            Some(batch) if batch.end == file && batch.len() < BATCH_FILES && batch_bytes <= PIECE_BYTES => {
                batch.end += 1;
            }
            _ => {
                batches.push(file..file + 1);
                batch_bytes = size;
            }
        }
    }
    runs.extend(batches.into_iter().map(Job::Files));
    runs
}

/// The hash of a file, from those of its two or more pieces.
pub(super) fn join(pieces: &[ChainingValue]) -> blake3::Hash {
    let [left, right] = halves(pieces);
    hazmat::merge_subtrees_root(&left, &right, Mode::Hash)
}

/// BLAKE3's left subtree is the largest power of two that leaves something for the right.
fn halves(pieces: &[ChainingValue]) -> [ChainingValue; 2] {
    let (left, right) = pieces.split_at(pieces.len().next_power_of_two() / 2);
    [left, right].map(|half| match half {
        [piece] => *piece,
        _ => {
            let [left, right] = halves(half);
            hazmat::merge_subtrees_non_root(&left, &right, Mode::Hash)
        }
    })
}
