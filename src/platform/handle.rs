//! An open folder, and what can be done with one name in it. No call follows a link or blocks.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use cap_fs_ext::DirExt;
use cap_std::fs::Dir;
use rustix::fs::{Access, AtFlags, Mode, OFlags, SeekFrom, accessat, openat, seek, statat};
use rustix::io::Errno;
pub(crate) use walkdir::cursor::ReadDirBuffer as ListBuffer;

use super::{FileKind, Stamp};

/// One call writes at most 2 GiB, which takes a slow disk about half of this.
const LONGEST_WRITE: Duration = Duration::from_secs(60);

/// A folder, held open so that no rename above it can lead a lookup elsewhere.
pub(crate) struct Handle(Dir);

impl Handle {
    /// `/`. This is the one use of ambient authority on a judged path.
    pub(crate) fn top() -> io::Result<Self> {
        Dir::open_ambient_dir("/", cap_std::ambient_authority()).map(Self)
    }

    pub(crate) fn enter(&self, name: &OsStr) -> io::Result<Self> {
        self.0.open_dir_nofollow(name).map(Self)
    }

    /// Nothing if no such entry exists or can exist.
    pub(crate) fn stamp(&self, name: &OsStr) -> io::Result<Option<Stamp>> {
        match statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW) {
            Ok(stat) => Ok(Some(stat.into())),
            Err(Errno::NOENT | Errno::NAMETOOLONG) => Ok(None),
            Err(_) if name.as_bytes().contains(&0) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Nothing if the entry is not a link.
    pub(crate) fn read_link(&self, name: &OsStr) -> io::Result<Option<PathBuf>> {
        match self.0.read_link_contents(name) {
            Err(error) if Errno::from_io_error(&error) == Some(Errno::INVAL) => Ok(None),
            text => text.map(Some),
        }
    }

    pub(crate) fn may_execute(&self, name: &OsStr) -> io::Result<bool> {
        match accessat(&self.0, name, Access::EXEC_OK, AtFlags::empty()) {
            Ok(()) => Ok(true),
            Err(Errno::ACCESS) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    /// Opens a file or folder to read. If a FIFO or a terminal has taken its place, that does nothing.
    pub(crate) fn open(&self, name: &OsStr) -> io::Result<File> {
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        Ok(openat(&self.0, name, flags, Mode::empty())?.into())
    }
}

/// Calls `each` with every entry of an open folder, until it returns `false`. The kind is given for
/// files and folders, where the file system lists it.
pub(crate) fn list(
    folder: File,
    buffer: &mut ListBuffer,
    mut each: impl FnMut(&OsStr, Option<FileKind>) -> bool,
) -> io::Result<()> {
    let mut entries = walkdir::cursor::Dir::from(OwnedFd::from(folder)).read_dir(buffer)?;
    while let Some(entry) = entries.next().transpose()? {
        let kind = match entry.file_type() {
            listed if listed.is_file() => Some(FileKind::File),
            listed if listed.is_dir() => Some(FileKind::Folder),
            _ => None,
        };
        if !each(entry.file_name(), kind) {
            break;
        }
    }
    Ok(())
}

pub(crate) fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(buffer, offset)
}

/// Waits for the end of a write that may have been under way at `now`.
///
/// A write sets the file's times when it starts and not when it ends, and on ext4 a read can overtake
/// it, so no stamp would show that the bytes were half old and half new. A search for data takes the
/// lock that the writer holds. From past the end it finds none, and leaves the position alone.
pub(crate) fn await_write(file: &File, stamp: &Stamp, now: SystemTime) {
    if now < stamp.changed() + LONGEST_WRITE {
        let _ = seek(file, SeekFrom::Data(i64::MAX.cast_unsigned()));
    }
}

/// Whether an error on a path that was there a moment ago means that it is gone, or of another kind.
pub(crate) fn is_replacement(error: &io::Error) -> bool {
    matches!(
        Errno::from_io_error(error),
        Some(Errno::NOENT | Errno::NOTDIR | Errno::LOOP | Errno::NXIO | Errno::STALE)
    )
}

/// A part of a path, from its bytes.
pub(crate) fn os_str(bytes: &[u8]) -> &OsStr {
    OsStr::from_bytes(bytes)
}
