//! Reaches real paths through directory handles, without following links.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt};
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::fs::{Access, AtFlags, OFlags, SeekFrom, accessat, seek};
use rustix::io::Errno;
use walkdir::cursor::ReadDirBuffer;

use super::{Fault, Stamp};

/// How many of the innermost folders stay open. Neighbouring paths rarely part further up.
const KEPT_HANDLES: usize = 12;

/// The most descriptors that one cursor holds: its folders, and one being opened or read.
pub(super) const MAX_DESCRIPTORS: u64 = KEPT_HANDLES as u64 + 1;

/// One call writes at most 2 GiB, which takes a slow disk about half of this.
const LONGEST_WRITE: Duration = Duration::from_secs(60);

/// A position in the file system. Paths given to it are absolute, and hold no link, `.` or `..`.
#[derive(Default)]
pub(crate) struct Cursor {
    /// The innermost open folder, with no trailing `/`.
    folder: Vec<u8>,
    /// Handles on that folder and those just above, each with the length of its path.
    handles: VecDeque<(usize, Dir)>,
    listing: Option<ReadDirBuffer>,
}

impl Cursor {
    /// What is at a path, or nothing if no such entry exists or can exist.
    pub(crate) fn stamp(&mut self, path: impl AsRef<Path>) -> Result<Option<Stamp>, Fault> {
        let path = path.as_ref();
        let (folder, name) = self.parent(path)?;
        match folder.symlink_metadata(name) {
            Ok(metadata) => Ok(Some(metadata.into())),
            Err(error) => match Errno::from_io_error(&error) {
                Some(Errno::NOENT | Errno::NAMETOOLONG) => Ok(None),
                _ if name.as_bytes().contains(&0) => Ok(None),
                _ => Err(Fault::io(path, error)),
            },
        }
    }

    /// The text of a path that was seen to be a link.
    pub(crate) fn read_link(&mut self, path: impl AsRef<Path>) -> Result<PathBuf, Fault> {
        let path = path.as_ref();
        let (folder, name) = self.parent(path)?;
        folder.read_link_contents(name).map_err(|error| match Errno::from_io_error(&error) {
            Some(Errno::INVAL) => Fault::changed(path),
            _ => Fault::io(path, error),
        })
    }

    /// Whether this user may execute a file, by the kernel's own rules.
    pub(crate) fn may_execute(&mut self, path: &str) -> Result<bool, Fault> {
        let (folder, name) = self.parent(path.as_ref())?;
        match accessat(folder, name, Access::EXEC_OK, AtFlags::empty()) {
            Ok(()) => Ok(true),
            Err(Errno::ACCESS) => Ok(false),
            Err(error) => Err(Fault::io(path, error.into())),
        }
    }

    /// Opens a file, and proves that it is still the one with this stamp before a byte is read.
    pub(crate) fn open(&mut self, path: &str, stamp: &Stamp) -> Result<File, Fault> {
        let (folder, name) = self.parent(path.as_ref())?;
        let file = open_unchanged(folder, name, path, stamp)?;
        if SystemTime::now() < stamp.changed() + LONGEST_WRITE {
            await_write(&file);
        }
        Ok(file)
    }

    /// Calls `each` with the name of every entry of a folder, until it returns `false`.
    pub(crate) fn list(
        &mut self,
        path: &str,
        stamp: &Stamp,
        mut each: impl FnMut(&OsStr) -> bool,
    ) -> Result<(), Fault> {
        let failed = |error| Fault::io(path, error);
        let mut buffer = self.listing.take().unwrap_or_default();
        let folder = self.enter(path.as_bytes()).map_err(failed)?;
        let readable = OwnedFd::from(open_unchanged(folder, ".".as_ref(), path, stamp)?);
        let mut entries = walkdir::cursor::Dir::from(readable).read_dir(&mut buffer).map_err(failed)?;
        while let Some(entry) = entries.next() {
            if !each(entry.map_err(failed)?.file_name()) {
                break;
            }
        }
        drop(entries);
        self.listing = Some(buffer);
        Ok(())
    }

    /// A handle on the folder that holds a path, and the path's name there.
    fn parent<'p>(&mut self, path: &'p Path) -> Result<(&Dir, &'p OsStr), Fault> {
        let bytes = path.as_os_str().as_bytes();
        let slash = bytes.iter().rposition(|&byte| byte == b'/').expect("the path is absolute");
        let name = if bytes == b"/" { b"." } else { &bytes[slash + 1..] };
        let folder = self.enter(&bytes[..slash]).map_err(|error| Fault::io(path, error))?;
        Ok((folder, OsStr::from_bytes(name)))
    }

    fn enter(&mut self, target: &[u8]) -> io::Result<&Dir> {
        let leads_there = |length: usize| {
            target.strip_prefix(&self.folder[..length]).is_some_and(|rest| matches!(rest, [] | [b'/', ..]))
        };
        while self.handles.back().is_some_and(|(length, _)| !leads_there(*length)) {
            self.handles.pop_back();
        }
        if self.handles.is_empty() {
            // The one use of ambient authority on a judged path.
            self.handles.push_back((0, Dir::open_ambient_dir("/", cap_std::ambient_authority())?));
        }
        self.folder.truncate(self.innermost().0);

        for name in target[self.folder.len()..].split(|&byte| byte == b'/').filter(|name| !name.is_empty()) {
            let handle = self.innermost().1.open_dir_nofollow(OsStr::from_bytes(name))?;
            self.folder.push(b'/');
            self.folder.extend_from_slice(name);
            self.handles.push_back((self.folder.len(), handle));
            if self.handles.len() > KEPT_HANDLES {
                self.handles.pop_front();
            }
        }
        Ok(&self.innermost().1)
    }

    fn innermost(&self) -> &(usize, Dir) {
        self.handles.back().expect("a folder is open")
    }
}

fn open_unchanged(folder: &Dir, name: &OsStr, path: &str, stamp: &Stamp) -> Result<File, Fault> {
    // If a FIFO or a terminal has taken the file's place, opening it must do nothing.
    let inert = (OFlags::NONBLOCK | OFlags::NOCTTY).bits().cast_signed();
    let file = folder
        .open_with(name, OpenOptions::new().read(true).follow(FollowSymlinks::No).custom_flags(inert))
        .map_err(|error| Fault::io(path, error))?;
    if Stamp::from(file.metadata().map_err(|error| Fault::io(path, error))?) != *stamp {
        return Err(Fault::changed(path));
    }
    Ok(file.into_std())
}

/// Waits for the end of a write that is under way.
///
/// A write sets the file's times when it starts and not when it ends, and on ext4 a read can overtake
/// it, so no stamp would show that the bytes were half old and half new. A search for data takes the
/// lock that the writer holds. From past the end it finds none, and leaves the position alone.
fn await_write(file: &File) {
    let _ = seek(file, SeekFrom::Data(i64::MAX.cast_unsigned()));
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use std::io::Seek;
    use std::os::unix::fs::FileExt;

    use super::*;
    use crate::model::code::Code;
    use crate::model::finding::Finding;

    fn real(path: &Path) -> String {
        path.canonicalize().unwrap().into_os_string().into_string().unwrap()
    }

    #[test]
    fn a_write_that_is_under_way_ends_before_the_first_read() {
        const SIZE: u64 = 64 << 20;
        let scratch = tempfile::NamedTempFile::new().unwrap();
        let real = real(scratch.path());
        let byte_at = |file: &File, offset| {
            let mut byte = [0];
            file.read_exact_at(&mut byte, offset).unwrap();
            byte[0]
        };
        scratch.as_file().set_len(SIZE).unwrap();

        std::thread::scope(|scope| {
            let writer = scope.spawn(|| scratch.as_file().write_all_at(&vec![1; SIZE as usize], 0).unwrap());
            while byte_at(scratch.as_file(), 0) == 0 && !writer.is_finished() {
                std::thread::yield_now();
            }
            let mut cursor = Cursor::default();
            let stamp = cursor.stamp(&real).unwrap().unwrap();
            let mut file = cursor.open(&real, &stamp).unwrap();
            assert_eq!((byte_at(&file, SIZE - 1), file.stream_position().unwrap()), (1, 0));
        });
    }

    #[test]
    fn a_fifo_in_the_place_of_a_file_or_link_is_a_change_and_blocks_nothing() {
        let scratch = tempfile::tempdir().unwrap();
        let path = format!("{}/pipe", real(scratch.path()));
        rustix::fs::mkfifoat(rustix::fs::CWD, &path, rustix::fs::Mode::RWXU).unwrap();
        let mut cursor = Cursor::default();
        let file = Stamp { mode: 0o100_700, ..cursor.stamp(&path).unwrap().unwrap() };
        for fault in [cursor.open(&path, &file).unwrap_err(), cursor.read_link(&path).unwrap_err()] {
            assert_eq!(Finding::from(fault).code, Code::ChangedWhileReading);
        }
    }

    #[test]
    fn only_the_innermost_folders_stay_open() {
        let scratch = tempfile::tempdir().unwrap();
        let deep = format!("{}{}", real(scratch.path()), "/d".repeat(2 * KEPT_HANDLES));
        std::fs::create_dir_all(&deep).unwrap();
        let mut cursor = Cursor::default();
        cursor.stamp(&deep).unwrap();
        assert_eq!((cursor.handles.len(), cursor.handles.len() as u64 + 1), (KEPT_HANDLES, MAX_DESCRIPTORS));
    }
}
