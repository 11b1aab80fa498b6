//! Seals on disk.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use super::read::MAX_LINE_BYTES;
use super::{HEADER, MAX_BYTES, MAX_LINES, Seal, SealError, origin, write};
use crate::fs::{self, BUFFER_BYTES};

/// Room for the first line of a seal, after any blank ones.
const HEAD_BYTES: u64 = 4096;

impl Seal {
    /// Reads a seal from a file. If other users could have written it, every check by it is refused.
    ///
    /// # Errors
    /// If it cannot be read, or is not a whole, unedited seal of a known version.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, SealError> {
        let (file, distrust) = origin::open(path.as_ref())?;
        if file.metadata()?.len() > MAX_BYTES {
            return Err(SealError::TooLarge);
        }
        Ok(Self { distrust, ..Self::read(BufReader::with_capacity(BUFFER_BYTES, file))? })
    }

    /// Writes the seal to a file, atomically. It replaces only a seal or an empty file, which keeps
    /// its owner and permissions.
    ///
    /// # Errors
    /// If it cannot be written in full. What was at the path is then untouched.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), SealError> {
        let saved = fs::replace(path.as_ref(), require_seal_or_empty, |writer| self.write(writer));
        saved.map_err(|error| error.downcast().unwrap_or_else(SealError::Io))
    }

    /// Writes the seal's text, as `Display` does.
    ///
    /// # Errors
    /// If the writer fails, or the text is past the limits of [`read`](Self::read).
    pub fn write(&self, writer: &mut dyn Write) -> io::Result<()> {
        if write::json(&(&self.command, &self.declaration, &self.options)).len() as u64 > MAX_LINE_BYTES / 2 {
            return Err(io::Error::other("the declaration and options are too long for a seal"));
        }
        let mut counted = Counted { writer, bytes: 0, lines: 0 };
        write!(counted, "{self}")?;
        if counted.bytes > MAX_BYTES || counted.lines > MAX_LINES {
            return Err(io::Error::other(SealError::TooLarge));
        }
        Ok(())
    }
}

/// A damaged seal may be replaced too, as long as it starts like one.
fn require_seal_or_empty(file: File) -> io::Result<()> {
    let mut head = Vec::new();
    file.take(HEAD_BYTES).read_to_end(&mut head)?;
    let text = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&head).trim_ascii_start();
    if text.starts_with(HEADER.as_bytes()) || (text.is_empty() && (head.len() as u64) < HEAD_BYTES) {
        return Ok(());
    }
    Err(io::Error::other("is not a seal, so it was left as it is; remove it first, or choose another name"))
}

/// Counts what goes into a file, so that no seal is saved that could not be read.
struct Counted<'a> {
    writer: &'a mut dyn Write,
    bytes: u64,
    lines: u64,
}

impl Write for Counted<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.writer.write(bytes)?;
        self.bytes += written as u64;
        self.lines += bytes[..written].iter().filter(|&&byte| byte == b'\n').count() as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
