//! What a launcher needs: its own file, files that can be started, and a log that several write to.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::fs::{Access, FlockOperation, OFlags};

/// A path to the running program. On Linux it holds even after the file was replaced.
pub(crate) fn own_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

/// Whether `execvp` would stop at this path. It passes over a file on a `noexec` mount.
pub(crate) fn can_start(path: &Path) -> bool {
    path.is_file() && rustix::fs::access(path, Access::EXEC_OK).is_ok()
}

/// Replaces this process, and returns only on failure.
pub(crate) fn become_program(command: &mut Command) -> io::Error {
    command.exec()
}

/// Lets everyone who can reach a file start it, and only its owner write it.
pub(crate) fn make_program(file: &File) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(0o755))
}

pub(crate) fn make_link(target: &Path, link: &Path) -> io::Result<()> {
    symlink(target, link)
}

/// Opens a private file to append to, without following a link or waiting for a FIFO's reader.
pub(crate) fn open_to_append(path: &Path) -> io::Result<File> {
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
    File::options().append(true).create(true).mode(0o600).custom_flags(flags).open(path)
}

/// Locks a file until it is closed, unless another process holds the lock.
pub(crate) fn try_lock(file: &File) -> bool {
    rustix::fs::flock(file, FlockOperation::NonBlockingLockExclusive).is_ok()
}
