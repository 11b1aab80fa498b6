//! Temporary folders.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;

use tempfile::TempDir;

/// A new temporary folder that only this user can enter.
pub(crate) fn private_folder() -> io::Result<TempDir> {
    tempfile::Builder::new().prefix("treeseal-").permissions(Permissions::from_mode(0o700)).tempdir()
}
