//! Finds the user's own programs, such as `ssh-keygen`, where no open project can supply them.

use std::ffi::OsStr;
use std::path::PathBuf;

/// The folders of a `PATH`, less those that mean the working folder or a project's own commands.
pub(crate) fn folders(path: Option<&OsStr>) -> impl Iterator<Item = PathBuf> {
    let all = std::env::split_paths(path.unwrap_or_default());
    all.filter(|folder| folder.is_absolute() && !folder.ends_with("node_modules/.bin"))
}

/// The first file of this name in these folders.
pub(crate) fn find(folders: impl IntoIterator<Item = PathBuf>, program: &str) -> Option<PathBuf> {
    folders.into_iter().map(|folder| folder.join(program)).find(|file| file.is_file())
}
