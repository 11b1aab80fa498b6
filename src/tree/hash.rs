//! Reads and hashes files on all cores, large ones in pieces.
//!
//! Reads are positioned, into one buffer a thread. Nothing is mapped, because a mapped file that is
//! truncated kills the process.

use std::collections::HashMap;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use blake3::hazmat::{ChainingValue, HasherExt};
use sha2::{Digest as _, Sha256};

use super::plan::{self, Job, PIECE_BYTES, Plan};
use super::{Node, Tree};
use crate::fs::{BUFFER_BYTES, Buffer, Cursor, Fault, Stamp, Workers};
use crate::model::digest::Digest;
use crate::model::executable::Executable;
use crate::model::finding::{Finding, Findings};
use crate::model::inventory::Content;
use crate::model::path;
use crate::model::progress::Progress;
use crate::parse::{executable, shim};

/// A regular file to hash.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub tree: &'a Tree,
    pub node: &'a Node,
}

/// What one file was found to hold.
#[derive(Clone, Debug)]
pub(crate) struct Hashed {
    pub digest: Digest,
    pub native: Option<Executable>,
    /// For a package manager's shim, the digest of its [`shim::portable`] form.
    pub shim: Option<Box<Digest>>,
    /// Only if it was asked for.
    pub sha256: Option<Box<[u8; 32]>>,
}

impl Hashed {
    pub(crate) fn content(&self, stamp: &Stamp) -> Content {
        match &self.shim {
            Some(digest) => Content::Shim(**digest),
            None => {
                Content::File { digest: self.digest, executable: stamp.is_executable(), native: self.native }
            }
        }
    }
}

/// How to hash.
pub(crate) struct Hashing<'a> {
    /// Whether to compute SHA-256 in the same read. It cannot be split, so large files are slower.
    pub sha256: bool,
    /// The bytes that earlier stages parsed, which these files must still start with.
    pub heads: &'a HashMap<Stamp, Vec<u8>>,
    pub workers: &'a Workers,
}

enum Done {
    Files(Vec<Option<Hashed>>, Findings),
    Piece(Result<(ChainingValue, Option<Executable>), Fault>),
}

#[derive(Default)]
struct Reader {
    cursor: Cursor,
    buffer: Buffer,
}

impl Hashing<'_> {
    /// Hashes each file. One that cannot be hashed gives a finding, and nothing in its place.
    pub(crate) fn run(
        &self,
        files: &[Source],
        findings: &mut Findings,
    ) -> Result<Vec<Option<Hashed>>, Finding> {
        let Plan { jobs, aliases } = Plan::new(files.iter().map(|file| &file.node.stamp), !self.sha256);
        let size = |index: usize| files[index].node.stamp.size;
        let progress: &Progress = &self.workers.progress;
        progress.expect((0..files.len()).map(size).sum());
        progress.advance(aliases.iter().map(|&(alias, _)| size(alias)).sum());

        let done = self.workers.map(&jobs, |reader: &mut Reader, job| match job {
            Job::Files(range) => {
                let mut findings = Findings::default();
                let hashed = files[range.clone()].iter().map(|file| findings.note(self.whole(reader, *file)));
                Done::Files(hashed.collect(), findings)
            }
            Job::Piece { file, offset } => Done::Piece(self.piece(reader, files[*file], *offset)),
        })?;

        let mut hashed = vec![None; files.len()];
        let mut pieces = Vec::new();
        let mut native = None;
        for job in jobs.into_iter().zip(done) {
            match job {
                (Job::Files(range), Done::Files(results, faults)) => {
                    hashed[range].iter_mut().zip(results).for_each(|(slot, result)| *slot = result);
                    findings.merge(faults);
                }
                (Job::Piece { file, offset }, Done::Piece(result)) => {
                    if offset == 0 {
                        pieces.clear();
                    }
                    let Some((piece, announced)) = findings.note(result) else { continue };
                    native = if offset == 0 { announced } else { native };
                    pieces.push(piece);
                    if pieces.len() as u64 == size(file).div_ceil(PIECE_BYTES) {
                        hashed[file] = Some(Hashed {
                            digest: Digest(plan::join(&pieces)),
                            native,
                            shim: None,
                            sha256: None,
                        });
                    }
                }
                _ => unreachable!("each job gives its own kind of result"),
            }
        }
        for (alias, first) in aliases {
            hashed[alias] = hashed[first].clone();
        }
        Ok(hashed)
    }

    fn whole(&self, reader: &mut Reader, file: Source) -> Result<Hashed, Fault> {
        let mut blake3 = blake3::Hasher::new();
        let mut sha256 = self.sha256.then(Sha256::new);
        let mut script = may_be_shim(file.node).then(Vec::new);
        let native = self.read(reader, file, 0..file.node.stamp.size, |bytes| {
            blake3.update(bytes);
            sha256.iter_mut().for_each(|sha256| sha256.update(bytes));
            script.iter_mut().for_each(|script| script.extend_from_slice(bytes));
        })?;
        let portable = script.and_then(|it| shim::portable(&it, path::parent(&file.tree.real(file.node))));
        let shim = portable.map(|form| Box::new(Digest(blake3::hash(&form))));
        let sha256 = sha256.map(|sha256| Box::new(sha256.finalize().into()));
        Ok(Hashed { digest: Digest(blake3.finalize()), native, shim, sha256 })
    }

    fn piece(
        &self,
        reader: &mut Reader,
        file: Source,
        offset: u64,
    ) -> Result<(ChainingValue, Option<Executable>), Fault> {
        let mut blake3 = blake3::Hasher::new();
        blake3.set_input_offset(offset);
        let range = offset..file.node.stamp.size.min(offset + PIECE_BYTES);
        let native = self.read(reader, file, range, |bytes| _ = blake3.update(bytes))?;
        Ok((blake3.finalize_non_root(), native))
    }

    /// Feeds a range of a file to `consume`. If it is the file's start, says what code that announces.
    fn read(
        &self,
        Reader { cursor, buffer }: &mut Reader,
        Source { tree, node }: Source,
        range: Range<u64>,
        mut consume: impl FnMut(&[u8]),
    ) -> Result<Option<Executable>, Fault> {
        let real = tree.real(node);
        let file: File = cursor.open(&real, &node.stamp)?;
        let mut native = None;
        let buffer = buffer.bytes();
        for offset in range.clone().step_by(BUFFER_BYTES) {
            let bytes = &mut buffer[..(range.end - offset).min(BUFFER_BYTES as u64) as usize];
            file.read_exact_at(bytes, offset).map_err(|error| Fault::io(&real, error))?;
            if offset == 0 {
                if self.heads.get(&node.stamp).is_some_and(|head| !bytes.starts_with(head)) {
                    return Err(Fault::changed(&real));
                }
                native = executable::identify(bytes);
            }
            consume(bytes);
            // The caller discards every result of cancelled work.
            if self.workers.progress.is_cancelled() {
                break;
            }
        }
        self.workers.progress.advance(range.end - range.start);
        Ok(native)
    }
}

/// Whether a file stands where a package manager writes shims, which is among no package's own files.
fn may_be_shim(node: &Node) -> bool {
    let folder = path::parent(&node.path);
    path::is_dot_bin(folder)
        && path::package_folder(folder) == path::parent(path::parent(folder))
        && node.stamp.is_executable()
        && node.stamp.size <= shim::MAX_BYTES as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_short_executable_in_an_installers_folder_may_be_a_shim() {
        let may_be = |path: &str, mode, size: usize| {
            let size = size as u64;
            let stamp = Stamp { device: 0, inode: 0, mode, owner: 0, size, modified_ns: 0, changed_ns: 0 };
            may_be_shim(&Node { path: path.into(), stamp, link: None })
        };
        assert!(may_be("node_modules/.bin/tool", 0o755, shim::MAX_BYTES));
        assert!(may_be("node_modules/dep/node_modules/.bin/tool", 0o755, 1));
        assert!(!may_be("node_modules/.bin/tool", 0o755, shim::MAX_BYTES + 1));
        assert!(!may_be("node_modules/.bin/tool", 0o644, 1));
        assert!(!may_be("test/node_modules/.bin/tool", 0o755, 1));
        assert!(!may_be("lib/bin/tool", 0o755, 1));
    }
}
