//! Sorts the files that ran into those that were hashed, the system's, and the rest.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::{How, Outside};
use crate::launch::catalogued;
use crate::launch::handoff::Handoff;
use crate::model::entry::Place;
use crate::model::path::{self, NODE_MODULES};
use crate::platform::Stamp;
use crate::verify::Verified;

/// Where only the system's own package manager puts code.
const SYSTEM_FOLDERS: &[&str] =
    &["/bin", "/etc", "/gnu/store", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store", "/sbin", "/usr"];

/// What a user installs by hand is not the system's.
const LOCAL_FOLDER: &str = "/usr/local";

pub(super) struct Inside<'a> {
    verified: &'a Verified,
    /// The folders that were made for this start alone.
    scratch: Vec<PathBuf>,
}

impl<'a> Inside<'a> {
    pub fn of(verified: &'a Verified, handoff: &Handoff) -> Self {
        let settings = catalogued::settings(verified).into_iter();
        let names = settings.filter(|(_, value)| value.names(Place::Scratch)).map(|(name, _)| name.as_str());
        let made = names.filter_map(|name| {
            handoff.env.get(OsStr::new(name)).filter(|folder| verified.request().var(name) != Some(folder))
        });
        Self { verified, scratch: made.filter_map(|folder| Path::new(folder).canonicalize().ok()).collect() }
    }

    pub fn others(&self, ran: BTreeMap<PathBuf, How>) -> Vec<Outside> {
        let others = ran.into_iter().filter(|(file, _)| !self.holds(file));
        others.map(|(file, how)| Outside { path: file.to_string_lossy().into_owned(), how }).collect()
    }

    fn holds(&self, file: &Path) -> bool {
        match file.to_str().and_then(|file| self.stamp_when_hashed(file)) {
            Some(stamp) => Stamp::of_path(file).is_ok_and(|now| now == stamp),
            None => is_the_systems(file) || self.scratch.iter().any(|folder| file.starts_with(folder)),
        }
    }

    fn stamp_when_hashed(&self, file: &str) -> Option<Stamp> {
        let hashed = &self.verified.evidence().hashed;
        let in_roots = hashed.roots.iter().find_map(|root| {
            let (inner, entries) = (path::within(&root.folder, file)?, &root.contents.entries);
            entries.binary_search_by(|entry| (*entry.path).cmp(inner)).ok().map(|index| entries[index].stamp)
        });
        in_roots.or_else(|| hashed.runtime().find(|it| &*it.real == file).map(|it| it.stamp))
    }
}

fn is_the_systems(file: &Path) -> bool {
    SYSTEM_FOLDERS.iter().any(|folder| file.starts_with(folder))
        && !file.starts_with(LOCAL_FOLDER)
        && file.iter().all(|part| part != NODE_MODULES && part != "..")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_user_installs_is_not_the_systems() {
        assert!(is_the_systems("/usr/lib/libc.so.6".as_ref()));
        for file in ["/usr/local/bin/a", "/usr/lib/node_modules/a/a.js", "/usr/../tmp/a", "/libs/a", "/opt/a"]
        {
            assert!(!is_the_systems(file.as_ref()), "{file}");
        }
    }
}
