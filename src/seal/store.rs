//! Seals on disk.

use std::fs::{self, File, Metadata};
use std::io::{self, BufReader, BufWriter, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::read::MAX_LINE_BYTES;
use super::{MAX_BYTES, MAX_LINES, Seal, SealError, write};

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
        let folder = path.parent().filter(|_| old.as_ref().is_none_or(Metadata::is_file));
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
fn destination(path: &Path) -> io::Result<(PathBuf, Option<Metadata>)> {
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
fn unplanted(path: &Path) -> io::Result<Metadata> {
    let entry = fs::symlink_metadata(path)?;
    let folder = fs::metadata(path.parent().unwrap_or(path))?;
    let trusted = [0, rustix::process::geteuid().as_raw(), folder.uid()];
    if folder.mode() & 0o002 != 0 && !trusted.contains(&entry.uid()) {
        return Err(io::Error::other(format!(
            "was put in a shared folder by another user (uid {})",
            entry.uid()
        )));
    }
    Ok(entry)
}

/// An empty file in a folder, which is never open to more users than the one that it will replace.
fn draft(folder: &Path, old: Option<&Metadata>) -> io::Result<NamedTempFile> {
    let mode = if old.is_some() { 0o600 } else { 0o666 };
    let create = |path: &Path| File::options().write(true).create_new(true).mode(mode).open(path);
    let draft = tempfile::Builder::new().prefix(".treeseal-").make_in(folder, create)?;
    if let Some(old) = old {
        // Only root can give a file away, and others only to a group of their own.
        let _ = fchown(&draft, Some(old.uid()), Some(old.gid()))
            .or_else(|_| fchown(&draft, None, Some(old.gid())));
        draft.as_file().set_permissions(old.permissions())?;
    }
    Ok(draft)
}
