//! Folders that a started program writes to, and that outlive the process which made them.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::Path;

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use tempfile::TempDir;

use super::current_user;

const PRIVATE: u32 = 0o700;
const OTHERS_WRITE: u32 = 0o022;

/// Makes a folder and those above it, for this user alone.
pub(crate) fn make_folders(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(PRIVATE).create(folder)
}

/// A new folder in `parent`, for this user alone.
pub(crate) fn new_folder(parent: &Path, prefix: &str) -> io::Result<TempDir> {
    tempfile::Builder::new().prefix(prefix).permissions(Permissions::from_mode(PRIVATE)).tempdir_in(parent)
}

/// Whether this is a folder, not a link to one, that only this user can write to.
pub(crate) fn is_own_folder(folder: &Path) -> bool {
    let is_own =
        |it: fs::Metadata| it.is_dir() && it.uid() == current_user() && it.mode() & OTHERS_WRITE == 0;
    fs::symlink_metadata(folder).is_ok_and(is_own)
}

/// Takes from other users the right to write to anything in a folder, whatever the umask gave them.
pub(crate) fn close_to_others(folder: &Path) -> io::Result<()> {
    let mut pending = vec![folder.to_owned()];
    while let Some(path) = pending.pop() {
        let metadata = fs::symlink_metadata(&path)?;
        if !metadata.is_symlink() && metadata.mode() & OTHERS_WRITE != 0 {
            fs::set_permissions(&path, Permissions::from_mode(metadata.mode() & !OTHERS_WRITE))?;
        }
        if metadata.is_dir() {
            fs::read_dir(&path)?.try_for_each(|entry| entry.map(|entry| pending.push(entry.path())))?;
        }
    }
    Ok(())
}

/// Whether no process has this number.
pub(crate) fn has_ended(process: u32) -> bool {
    let process = i32::try_from(process).ok().and_then(Pid::from_raw);
    process.is_some_and(|process| test_kill_process(process) == Err(Errno::SRCH))
}

/// Names the processes that this one can see: a container's numbers mean nothing outside it.
pub(crate) fn process_space() -> u64 {
    fs::metadata("/proc/self/ns/pid").map_or(0, |space| space.ino())
}
