//! Seals on disk.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::read::MAX_LINE_BYTES;
use super::{MAX_BYTES, MAX_LINES, Seal, SealError, write};
use crate::fs::Writers;
use crate::platform::{Stamp, draft};

const BUFFER_BYTES: usize = 128 * 1024;

impl Seal {
    /// Reads a seal from a file.
    ///
    /// # Errors
    /// If it cannot be read, or is not a whole, unedited seal of a known version.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, SealError> {
        let file = File::open(path)?;
        if file.metadata()?.len() > MAX_BYTES {
            return Err(SealError::TooLarge);
        }
        Self::read(BufReader::with_capacity(BUFFER_BYTES, file))
    }

    /// Writes the seal to a file, atomically. A file that is there keeps its owner and permissions.
    ///
    /// # Errors
    /// If it cannot be written in full. What was at the path is then untouched.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), SealError> {
        if write::json(&(&self.command, &self.declaration, &self.options)).len() as u64 > MAX_LINE_BYTES / 2 {
            return Err(io::Error::other("the declaration and options are too long for a seal").into());
        }
        let (path, old) = destination(path.as_ref())?;
        let folder = path.parent().filter(|_| old.as_ref().is_none_or(Stamp::is_file));
        let folder = folder.ok_or_else(|| io::Error::other("is not a regular file"))?;

        let draft = draft(folder, old.as_ref())?;
        let counted = Counted { file: draft.as_file(), bytes: 0, lines: 0 };
        let mut writer = BufWriter::with_capacity(BUFFER_BYTES, counted);
        write!(writer, "{self}")?;
        let Counted { bytes, lines, .. } = writer.into_inner().map_err(io::IntoInnerError::into_error)?;
        if bytes > MAX_BYTES || lines > MAX_LINES {
            return Err(SealError::TooLarge);
        }
        draft.as_file().sync_all()?;
        draft.persist(&path).map_err(|failure| failure.error)?;
        // The seal is in place. This lets it outlast a power cut, where the folder can be synced.
        let _ = File::open(folder).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

/// Counts what goes into a file, so that no seal is saved that could not be read.
struct Counted<'a> {
    file: &'a File,
    bytes: u64,
    lines: u64,
}

impl Write for Counted<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write(bytes)?;
        self.bytes += written as u64;
        self.lines += bytes[..written].iter().filter(|&&byte| byte == b'\n').count() as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// Where to write, and what is there. Renaming over a link would replace it, so go to what it names.
fn destination(path: &Path) -> io::Result<(PathBuf, Option<Stamp>)> {
    let path = std::path::absolute(path)?;
    match unplanted(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok((path, None)),
        entry => {
            let real = entry.and_then(|_| path.canonicalize())?;
            let old = unplanted(&real)?;
            Ok((real, Some(old)))
        }
    }
}

/// The entry at a path, unless a stranger put it in a shared folder such as `/tmp`. The stranger's
/// link would aim the write, and the stranger's file would hand over the new seal.
fn unplanted(path: &Path) -> io::Result<Stamp> {
    let entry = Stamp::of_path(path)?;
    let folder = path.parent().unwrap_or(path).canonicalize()?;
    let planted = Writers::default().check_entry(path, &entry, &folder, &Stamp::of_path(&folder)?);
    planted.map(|()| entry).map_err(|finding| io::Error::other(finding.message))
}
