//! The floor: a process that only lists, opens, reads and hashes the same bytes, on all cores.

use std::cell::RefCell;
use std::fs::{self, File};
use std::hint::black_box;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;

use crate::install::Install;

/// The word that makes the benchmark's own executable act as the probe.
pub const WORD: &str = "read-and-hash";

const BLOCK_BYTES: usize = 128 << 10;
const PIECE_BYTES: u64 = 2 << 20;

/// A read into an unaligned buffer is slower on some processors.
#[repr(align(4096))]
struct Block([u8; BLOCK_BYTES]);

thread_local!(static BLOCK: RefCell<Block> = const { RefCell::new(Block([0; BLOCK_BYTES])) });

pub fn command(install: &Install) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.arg(WORD).args(install.covered());
    command
}

pub fn run(paths: &[String]) {
    paths.par_iter().map(Path::new).for_each(|path| if path.is_dir() { folder(path) } else { file(path) });
}

fn folder(path: &Path) {
    let entries = fs::read_dir(path).unwrap().map(Result::unwrap);
    let entries: Vec<(PathBuf, _)> = entries.map(|it| (it.path(), it.file_type().unwrap())).collect();
    entries.par_iter().for_each(|(path, kind)| match kind {
        _ if kind.is_dir() => folder(path),
        _ if kind.is_file() => file(path),
        _ => {}
    });
}

/// The hashes of a large file's pieces are not joined, which would cost next to nothing.
fn file(path: &Path) {
    let file = File::open(path).unwrap();
    let size = file.metadata().unwrap().len();
    (0..size.div_ceil(PIECE_BYTES)).into_par_iter().for_each(|piece| {
        let (mut hasher, end) = (blake3::Hasher::new(), size.min((piece + 1) * PIECE_BYTES));
        BLOCK.with_borrow_mut(|Block(block)| {
            for offset in (piece * PIECE_BYTES..end).step_by(BLOCK_BYTES) {
                let bytes = &mut block[..BLOCK_BYTES.min((end - offset) as usize)];
                file.read_exact_at(bytes, offset).unwrap();
                hasher.update(bytes);
            }
        });
        black_box(hasher.finalize());
    });
}
