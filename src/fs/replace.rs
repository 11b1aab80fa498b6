//! Writes one of treeseal's own files, whole or not at all. Verification never comes here.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::{BUFFER_BYTES, Writers};
use crate::platform::{Draft, Stamp};

/// Puts what `write` writes at a path, in one step. After an error or a kill, the folder is as it was.
///
/// A file that is there is first given to `may_replace`. Its owner and permissions carry over.
pub(crate) fn replace(
    path: &Path,
    may_replace: impl FnOnce(File) -> io::Result<()>,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let (path, old) = destination(path)?;
    let folder = path.parent().filter(|_| old.as_ref().is_none_or(Stamp::is_file));
    let folder = folder.ok_or_else(|| io::Error::other("is not a regular file"))?;
    if old.is_some() {
        may_replace(File::open(&path)?)?;
    }
    let draft = Draft::new(folder, old.as_ref())?;
    let mut writer = BufWriter::with_capacity(BUFFER_BYTES, &draft.file);
    write(&mut writer)?;
    writer.into_inner().map_err(io::IntoInnerError::into_error)?;
    draft.publish(&path)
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
