//! Cuts the hashing into jobs of similar size, and joins the pieces of a large file.

use std::collections::HashMap;
use std::ops::Range;

use blake3::hazmat::{self, ChainingValue, Mode};

use crate::fs::Stamp;

/// A power of two of BLAKE3 chunks, so that each piece is a subtree. Hashing one takes about half a
/// millisecond: long enough to hide the cost of opening the file, short enough that threads end together.
pub(super) const PIECE_BYTES: u64 = 2 << 20;

/// The most small files in a job.
const BATCH_FILES: usize = 128;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Job {
    /// Neighbouring files, each hashed whole.
    Files(Range<usize>),
    /// The piece of a large file that starts at an offset.
    Piece { file: usize, offset: u64 },
}

pub(super) struct Plan {
    pub jobs: Vec<Job>,
    /// Large files that are hard links to an earlier one, each with that one's index.
    pub aliases: Vec<(usize, usize)>,
}

impl Plan {
    /// `splittable` is false when a serial hash has to see each file from start to end.
    pub(super) fn new<'a>(files: impl Iterator<Item = &'a Stamp>, splittable: bool) -> Self {
        let mut large = Vec::new();
        let mut batches: Vec<Range<usize>> = Vec::new();
        let mut batch_bytes = 0;
        let mut first_links = HashMap::new();
        let mut aliases = Vec::new();
        for (index, stamp) in files.enumerate() {
            if stamp.size > PIECE_BYTES {
                match *first_links.entry(stamp).or_insert(index) {
                    first if first == index => large.push((index, stamp.size)),
                    first => aliases.push((index, first)),
                }
                continue;
            }
            batch_bytes += stamp.size;
            match batches.last_mut() {
                Some(batch)
                    if batch.end == index && batch.len() < BATCH_FILES && batch_bytes <= PIECE_BYTES =>
                {
                    batch.end += 1;
                }
                _ => {
                    batches.push(index..index + 1);
                    batch_bytes = stamp.size;
                }
            }
        }

        // The longest jobs go first, so that none is left to finish alone.
        let batches = batches.into_iter().map(Job::Files);
        let jobs = if splittable {
            let pieces = |(file, size)| {
                (0..size).step_by(PIECE_BYTES as usize).map(move |offset| Job::Piece { file, offset })
            };
            batches.chain(large.into_iter().flat_map(pieces)).collect()
        } else {
            large.sort_by_key(|&(_, size)| std::cmp::Reverse(size));
            large.into_iter().map(|(file, _)| Job::Files(file..file + 1)).chain(batches).collect()
        };
        Self { jobs, aliases }
    }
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
