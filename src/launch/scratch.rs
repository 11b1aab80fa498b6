//! Folders for one start. `exec` is not there to remove them, so a later start does.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use tempfile::TempDir;

use crate::platform::{current_user, scratch};

/// How long a host that keeps running keeps the folders of the commands that it started.
const KEPT_BY_A_HOST: Duration = Duration::from_secs(24 * 60 * 60);

/// A new private folder in `parent`. Those that ended processes left there are removed.
pub(super) fn folder_in(parent: &Path) -> io::Result<TempDir> {
    let (prefix, own) = (format!("start-{}-", scratch::process_space()), std::process::id());
    for entry in fs::read_dir(parent)?.flatten() {
        let name = entry.file_name();
        let maker =
            name.to_str().and_then(|name| name.strip_prefix(&prefix)?.split('-').next()?.parse().ok());
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        if maker.is_some_and(|it| scratch::has_ended(it) || (it == own && age() > Some(KEPT_BY_A_HOST))) {
            // Another start may be removing it too.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
    scratch::new_folder(parent, &format!("{prefix}{own}-"))
}

/// The value of `$SCRATCH`: a new folder under the first of these that takes one.
pub(super) fn for_a_start<'a>(temporary: impl Iterator<Item = &'a Path>) -> Option<PathBuf> {
    let make = |temporary: &Path| {
        let parent = temporary.join(format!("treeseal-{}", current_user()));
        // Another user may have taken the name.
        let is_own = scratch::make_folders(&parent).is_ok() && scratch::is_own_folder(&parent);
        if is_own { folder_in(&parent) } else { scratch::new_folder(temporary, "treeseal-") }.ok()
    };
    temporary.filter(|folder| folder.is_absolute() && folder.is_dir()).find_map(make).map(TempDir::keep)
}
