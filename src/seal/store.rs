//! Seals on disk.

use std::fs::{self, File, Permissions};
use std::io::{self, BufReader, BufWriter, Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::read::MAX_LINE_BYTES;
use super::{MAX_BYTES, Seal, SealError, write};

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

    /// Writes the seal to a file, atomically. A file that is there keeps its permissions.
    ///
    /// # Errors
    /// If it cannot be written in full. What was at the path is then untouched.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), SealError> {
        if write::json(&(&self.command, &self.declaration, &self.options)).len() as u64 > MAX_LINE_BYTES / 2 {
            return Err(io::Error::other("the declaration and options are too long for a seal").into());
        }
        // Renaming over a link would replace the link, so go to what it names.
        let (path, old) = match fs::canonicalize(&path) {
            Ok(real) => (real.clone(), Some(fs::metadata(real)?)),
            Err(error) if error.kind() == io::ErrorKind::NotFound && !path.as_ref().is_symlink() => {
                (std::path::absolute(path)?, None)
            }
            Err(error) => return Err(error.into()),
        };
        let folder = path.parent().filter(|_| old.as_ref().is_none_or(fs::Metadata::is_file));
        let folder = folder.ok_or_else(|| io::Error::other("is not a regular file"))?;

        let mut builder = tempfile::Builder::new();
        let draft =
            builder.prefix(".treeseal-").permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
        let mut writer = BufWriter::with_capacity(BUFFER_BYTES, draft.as_file());
        write!(writer, "{self}")?;
        if writer.stream_position()? > MAX_BYTES {
            return Err(SealError::TooLarge);
        }
        let file = writer.into_inner().map_err(io::IntoInnerError::into_error)?;
        if let Some(old) = old {
            file.set_permissions(old.permissions())?;
        }
        file.sync_all()?;
        draft.persist(&path).map_err(|failure| failure.error)?;
        Ok(())
    }
}
