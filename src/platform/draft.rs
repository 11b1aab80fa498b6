//! A file that is written in full before it takes another's place.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, fchown};
use std::path::Path;

use tempfile::NamedTempFile;

use super::Stamp;

/// An empty file in a folder, which is never open to more users than the one that it will replace.
pub(crate) fn draft(folder: &Path, old: Option<&Stamp>) -> io::Result<NamedTempFile> {
    let mode = if old.is_some() { 0o600 } else { 0o666 };
    let create = |path: &Path| File::options().write(true).create_new(true).mode(mode).open(path);
    let draft = tempfile::Builder::new().prefix(".treeseal-").make_in(folder, create)?;
    if let Some(old) = old {
        // Only root can give a file away, and others only to a group of their own.
        let _ = fchown(&draft, Some(old.owner), Some(old.group))
            .or_else(|_| fchown(&draft, None, Some(old.group)));
        draft.as_file().set_permissions(Permissions::from_mode(old.permissions()))?;
    }
    Ok(draft)
}
