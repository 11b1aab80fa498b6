//! Hashes the files that the survey left, on all cores, and large ones in pieces.

use std::collections::HashMap;
use std::ops::Range;

use blake3::hazmat::{ChainingValue, HasherExt};

use super::plan::{self, Job, PIECE_BYTES};
use super::{Announced, Pass, State, Tree};
use crate::fs::{Fault, Reader};
use crate::model::digest::Digest;
use crate::model::finding::{Finding, Findings};
use crate::model::inventory::Content;
use crate::model::path::RealPath;
use crate::platform::Stamp;

/// A file to hash, and every node that is a hard link to it.
struct Unhashed<'a> {
    real: RealPath,
    stamp: Stamp,
    states: Vec<&'a mut State>,
}

/// What a job found of the file at an index.
enum Done {
    Whole(usize, Content),
    /// The first run announces the file.
    Pieces(usize, Vec<ChainingValue>, Option<Announced>),
}

/// Hashes each file that waits. One that cannot be hashed gives a finding, and goes on waiting.
pub(crate) fn hash<'t>(trees: impl Iterator<Item = &'t mut Tree>, pass: &Pass) -> Result<Findings, Finding> {
    let mut files = unhashed(trees);
    let sizes = || files.iter().map(|file| file.stamp.size);
    pass.workers.progress.expect(sizes().sum());
    let done = pass.workers.map(
        plan::jobs(sizes(), pass.workers.threads()),
        |reader: &mut Reader, job| match job {
            Job::Files(range) => range.map(|index| whole(reader, index, &files[index], pass)).collect(),
            Job::Pieces { file, range } => vec![run(reader, file, &files[file], range, pass)],
        },
    )?;

    let mut findings = Findings::default();
    let mut pieces: HashMap<usize, (Announced, Vec<ChainingValue>)> = HashMap::new();
    for done in done.into_iter().flatten().filter_map(|done| findings.note(done)) {
        let (index, content) = match done {
            Done::Whole(index, content) => (index, content),
            Done::Pieces(index, run, first) => {
                pieces.extend(first.map(|announced| (index, (announced, Vec::new()))));
                let Some((announced, pieces)) = pieces.get_mut(&index) else { continue };
                pieces.extend(run);
                if (pieces.len() as u64) < files[index].stamp.size.div_ceil(PIECE_BYTES) {
                    continue;
                }
                (index, announced.with(Digest(plan::join(pieces))))
            }
        };
        let Unhashed { stamp, states, .. } = &mut files[index];
        states.iter_mut().for_each(|state| **state = State::Read(*stamp, content.clone()));
    }
    Ok(findings)
}

fn unhashed<'t>(trees: impl Iterator<Item = &'t mut Tree>) -> Vec<Unhashed<'t>> {
    let mut files: Vec<Unhashed> = Vec::new();
    let mut indices = HashMap::new();
    for Tree { folder, nodes, .. } in trees {
        for node in nodes {
            if let State::Stamped(stamp) = node.state
                && stamp.is_file()
            {
                let index = *indices.entry(stamp).or_insert_with(|| {
                    files.push(Unhashed { real: folder.join(&node.path), stamp, states: Vec::new() });
                    files.len() - 1
                });
                files[index].states.push(&mut node.state);
            }
        }
    }
    files
}

fn whole(reader: &mut Reader, index: usize, file: &Unhashed, pass: &Pass) -> Result<Done, Fault> {
    let mut hasher = blake3::Hasher::new();
    let announced = read(reader, file, 0..file.stamp.size, pass, |block| _ = hasher.update(block))?;
    let announced = announced.map_or_else(|| pass.announce(&file.real, &file.stamp, &[]), Ok)?;
    Ok(Done::Whole(index, announced.with(Digest(hasher.finalize()))))
}

fn run(
    reader: &mut Reader,
    index: usize,
    file: &Unhashed,
    range: Range<u64>,
    pass: &Pass,
) -> Result<Done, Fault> {
    let (mut hasher, mut pieces, mut offset) = (blake3::Hasher::new(), Vec::new(), range.start);
    hasher.set_input_offset(offset);
    let announced = read(reader, file, range.clone(), pass, |block| {
        hasher.update(block);
        offset += block.len() as u64;
        if offset.is_multiple_of(PIECE_BYTES) {
            pieces.push(hasher.finalize_non_root());
            hasher = blake3::Hasher::new();
            hasher.set_input_offset(offset);
        } else if offset == range.end {
            pieces.push(hasher.finalize_non_root());
        }
    })?;
    Ok(Done::Pieces(index, pieces, announced))
}

/// Feeds a range of a file to `consume`. If that holds the file's first block, says what it announces.
fn read(
    reader: &mut Reader,
    Unhashed { real, stamp, .. }: &Unhashed,
    range: Range<u64>,
    pass: &Pass,
    mut consume: impl FnMut(&[u8]),
) -> Result<Option<Announced>, Fault> {
    let mut announced = None;
    reader.blocks((real, stamp), range.clone(), (pass.clock, &pass.workers.progress), |block| {
        if range.start == 0 && announced.is_none() {
            announced = Some(pass.announce(real, stamp, block));
        }
        consume(block);
        pass.workers.progress.advance(block.len() as u64);
    })?;
    announced.transpose()
}
