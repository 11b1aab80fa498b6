//! Makes and locks folders, and says what this user may do to them.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::{Access, AtFlags, CWD, FlockOperation, Mode, OFlags};
use rustix::io::Errno;

use super::current_user;

/// Written by its owner alone, and read by every user that is held to what is in it.
const FOLDER_MODE: u32 = 0o755;
const FILE_MODE: u32 = 0o644;

const LOCK_POLL: Duration = Duration::from_millis(20);

/// Makes a folder and those above it. No umask opens them to writers or closes them to readers.
pub(crate) fn create_folders(path: &Path) -> io::Result<()> {
    let missing: Vec<&Path> = path.ancestors().take_while(|folder| !folder.exists()).collect();
    for folder in missing.into_iter().rev() {
        match DirBuilder::new().mode(FOLDER_MODE).create(folder) {
            Ok(()) => fs::set_permissions(folder, Permissions::from_mode(FOLDER_MODE))?,
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Lets every user read a file, whatever the umask was.
pub(crate) fn open_to_readers(path: &Path) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(FILE_MODE))
}

/// Waits for a folder's lock while `goes_on`. It is held until the file is closed or the process ends.
///
/// Whoever can read a folder can lock it, and some disks have no locks. So this may give nothing.
pub(crate) fn lock_folder(path: &Path, goes_on: impl Fn() -> bool) -> Option<File> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let folder = rustix::fs::open(path, flags, Mode::empty()).ok()?;
    while goes_on() {
        match rustix::fs::flock(&folder, FlockOperation::NonBlockingLockExclusive) {
            Ok(()) => return Some(folder.into()),
            Err(Errno::WOULDBLOCK | Errno::INTR) => std::thread::sleep(LOCK_POLL),
            Err(_) => break,
        }
    }
    None
}

pub(crate) fn may_write(path: &Path) -> bool {
    rustix::fs::accessat(CWD, path, Access::WRITE_OK, AtFlags::EACCESS).is_ok()
}

/// Whether this user could put other bytes at a path: an owner can give itself any permission, and
/// a writer of a folder can swap what is in it, unless the folder is sticky.
pub(crate) fn could_replace(path: &Path) -> bool {
    let real = path.canonicalize().unwrap_or_default();
    path.ancestors().chain(real.ancestors()).any(|step| {
        let is_open =
            |it: fs::Metadata| it.uid() == current_user() || (it.mode() & 0o1000 == 0 && may_write(step));
        step.metadata().is_ok_and(is_open)
    })
}

/// This user's home folder, as the machine's own list of users has it.
pub(crate) fn listed_home() -> Option<PathBuf> {
    let users = fs::read("/etc/passwd").ok()?;
    String::from_utf8_lossy(&users).lines().find_map(|line| {
        let fields: Vec<&str> = line.split(':').collect();
        let home = Path::new(fields.get(5)?);
        (fields[2].parse() == Ok(current_user()) && home.is_absolute()).then(|| home.to_owned())
    })
}
