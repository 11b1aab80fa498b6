//! Reaches real paths through directory handles, without following links.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::Fault;
use crate::model::path::RealPath;
use crate::platform::{self, Handle, Stamp};

/// How many of the innermost folders stay open. Neighbouring paths rarely part further up.
const KEPT_HANDLES: usize = 12;

/// The most descriptors that one cursor holds: its folders, and one being opened or read.
pub(super) const MAX_DESCRIPTORS: u64 = KEPT_HANDLES as u64 + 1;

/// A position in the file system. Paths given to it are absolute, and hold no link, `.` or `..`.
#[derive(Default)]
pub(crate) struct Cursor {
    /// The innermost open folder, with no trailing `/`.
    folder: Vec<u8>,
    /// Handles on that folder and those just above, each with the length of its path.
    handles: VecDeque<(usize, Handle)>,
}

impl Cursor {
    /// What is at a path, or nothing if no such entry exists or can exist.
    pub(crate) fn stamp(&mut self, path: impl AsRef<Path>) -> Result<Option<Stamp>, Fault> {
        self.at(path.as_ref(), Handle::stamp)
    }

    /// The text of a path that was seen to be a link.
    pub(crate) fn read_link(&mut self, path: impl AsRef<Path>) -> Result<PathBuf, Fault> {
        self.at(path.as_ref(), Handle::read_link)?.ok_or_else(|| Fault::changed(path))
    }

    /// Whether this user may execute a file, by the kernel's own rules.
    pub(crate) fn may_execute(&mut self, path: &RealPath) -> Result<bool, Fault> {
        self.at(path.as_ref(), Handle::may_execute)
    }

    /// Opens what is at a path, and stamps it through the open descriptor.
    pub(crate) fn open_stamped(&mut self, path: &RealPath) -> Result<(File, Stamp), Fault> {
        self.at(path.as_ref(), |folder, name| {
            let file = folder.open(name)?;
            Stamp::of_file(&file).map(|stamp| (file, stamp))
        })
    }

    /// Opens a file, and proves that it is still the one with this stamp before a byte is read.
    pub(crate) fn open(&mut self, path: &RealPath, stamp: &Stamp) -> Result<File, Fault> {
        let (file, now) = self.open_stamped(path)?;
        if now != *stamp {
            return Err(Fault::changed(path));
        }
        platform::await_write(&file, stamp, std::time::SystemTime::now());
        Ok(file)
    }

    /// Does something with a path's name, in the folder that holds it.
    fn at<T>(&mut self, path: &Path, act: impl FnOnce(&Handle, &OsStr) -> io::Result<T>) -> Result<T, Fault> {
        let bytes = path.as_os_str().as_encoded_bytes();
        let slash = bytes.iter().rposition(|&byte| byte == b'/').expect("the path is absolute");
        let name = platform::os_str(if bytes == b"/" { b"." } else { &bytes[slash + 1..] });
        self.enter(&bytes[..slash])
            .and_then(|folder| act(folder, name))
            .map_err(|error| Fault::io(path, error))
    }

    fn enter(&mut self, target: &[u8]) -> io::Result<&Handle> {
        let leads_there = |length: usize| {
            target.strip_prefix(&self.folder[..length]).is_some_and(|rest| matches!(rest, [] | [b'/', ..]))
        };
        while self.handles.back().is_some_and(|(length, _)| !leads_there(*length)) {
            self.handles.pop_back();
        }
        if self.handles.is_empty() {
            self.handles.push_back((0, Handle::top()?));
        }
        self.folder.truncate(self.innermost().0);

        for name in target[self.folder.len()..].split(|&byte| byte == b'/').filter(|name| !name.is_empty()) {
            let handle = self.innermost().1.enter(platform::os_str(name))?;
            self.folder.push(b'/');
            self.folder.extend_from_slice(name);
            self.handles.push_back((self.folder.len(), handle));
            if self.handles.len() > KEPT_HANDLES {
                self.handles.pop_front();
            }
        }
        Ok(&self.innermost().1)
    }

    fn innermost(&self) -> &(usize, Handle) {
        self.handles.back().expect("a folder is open")
    }
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use std::io::Seek;
    use std::os::unix::fs::FileExt;

    use super::*;
    use crate::model::code::Code;
    use crate::model::finding::Finding;

    fn real(path: &Path) -> RealPath {
        RealPath::vouched(path.canonicalize().unwrap().into_os_string().into_string().unwrap())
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
        let overlaps = || {
            [0, SIZE].into_iter().for_each(|size| scratch.as_file().set_len(size).unwrap());
            std::thread::scope(|scope| {
                let writer =
                    scope.spawn(|| scratch.as_file().write_all_at(&vec![1; SIZE as usize], 0).unwrap());
                while byte_at(scratch.as_file(), 0) == 0 && !writer.is_finished() {
                    std::thread::yield_now();
                }
                let mut cursor = Cursor::default();
                let stamp = cursor.stamp(&real).unwrap().unwrap();
                let was_under_way = byte_at(scratch.as_file(), SIZE - 1) == 0;
                let mut file = cursor.open(&real, &stamp).unwrap();
                assert_eq!((byte_at(&file, SIZE - 1), file.stream_position().unwrap()), (1, 0));
                was_under_way
            })
        };
        // On some file systems, such as XFS, every read waits. The harness would swallow `eprintln!`.
        if !(0..20).any(|_| overlaps()) {
            let note = b"skipped: no read overtook a write on this file system\n";
            std::io::Write::write_all(&mut std::io::stderr(), note).unwrap();
        }
    }

    #[test]
    fn a_fifo_in_the_place_of_a_file_or_link_is_a_change_and_blocks_nothing() {
        let scratch = tempfile::tempdir().unwrap();
        let path = real(scratch.path()).child("pipe");
        rustix::fs::mkfifoat(rustix::fs::CWD, &*path, rustix::fs::Mode::RWXU).unwrap();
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
