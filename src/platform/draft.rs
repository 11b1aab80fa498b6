//! A file that is written in full before it takes another's place.
//!
//! On Linux it has no name until it is complete, so the system removes it however the process ends.
//! Where it needs a name, it is locked for as long as its writer lives, and the next draft in that
//! folder removes it if it was abandoned.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, FlockOperation, Mode, OFlags, flock, linkat};
use tempfile::TempPath;

use super::{Stamp, current_user};

const PREFIX: &str = ".treeseal-draft-";

pub(crate) struct Draft {
    pub file: File,
    folder: PathBuf,
    name: Option<TempPath>,
}

impl Draft {
    /// An empty file that is never open to more users than the one that it will replace. If it
    /// replaces none, only its owner can write to it, whatever the umask.
    pub(crate) fn new(folder: &Path, old: Option<&Stamp>) -> io::Result<Self> {
        remove_abandoned(folder);
        let mode = if old.is_some() { 0o600 } else { 0o644 };
        let draft = Self::unnamed(folder, mode).map_or_else(|| Self::named(folder, mode), Ok)?;
        // Where nothing can be locked, nothing is taken for abandoned either.
        let _ = flock(&draft.file, FlockOperation::NonBlockingLockExclusive);
        if let Some(old) = old {
            // Only root can give a file away, and others only to a group of their own.
            let _ = fchown(&draft.file, Some(old.owner), Some(old.group))
                .or_else(|_| fchown(&draft.file, None, Some(old.group)));
            draft.file.set_permissions(Permissions::from_mode(old.permissions()))?;
        }
        Ok(draft)
    }

    /// It takes a file system with `O_TMPFILE`, and `/proc` to give it a name by.
    #[cfg(target_os = "linux")]
    fn unnamed(folder: &Path, mode: u32) -> Option<Self> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(mode)).ok()?);
        through_proc(&file).exists().then(|| Self { file, folder: folder.to_owned(), name: None })
    }

    #[cfg(not(target_os = "linux"))]
    fn unnamed(_: &Path, _: u32) -> Option<Self> {
        None
    }

    fn named(folder: &Path, mode: u32) -> io::Result<Self> {
        let create = |path: &Path| File::options().write(true).create_new(true).mode(mode).open(path);
        let (file, name) = tempfile::Builder::new().prefix(PREFIX).make_in(folder, create)?.into_parts();
        Ok(Self { file, folder: folder.to_owned(), name: Some(name) })
    }

    /// Puts it at a path in its folder, in one step.
    pub(crate) fn publish(self, path: &Path) -> io::Result<()> {
        self.file.sync_all()?;
        let link = |path: &Path| {
            linkat(CWD, through_proc(&self.file), CWD, path, AtFlags::SYMLINK_FOLLOW).map_err(io::Error::from)
        };
        match self.name {
            Some(name) => name.persist(path)?,
            None if link(path).is_ok() => {}
            // A link replaces nothing, so the draft has a name of its own for the length of one call.
            None => tempfile::Builder::new().prefix(PREFIX).make_in(&self.folder, link)?.persist(path)?,
        }
        // The file is in place. This lets it outlast a power cut, where the folder can be synced.
        let _ = File::open(&self.folder).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

fn through_proc(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

/// Removes this user's drafts that nobody has locked. An empty one may be about to be.
fn remove_abandoned(folder: &Path) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())) {
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        if entry.metadata().is_ok_and(|it| it.is_file() && it.len() > 0 && it.uid() == current_user())
            && let Ok(draft) = rustix::fs::open(entry.path(), flags, Mode::empty())
            && flock(&draft, FlockOperation::NonBlockingLockShared).is_ok()
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_named_draft_is_removed_once_it_is_abandoned_and_no_sooner() {
        let scratch = tempfile::tempdir().unwrap();
        let (folder, path) = (scratch.path(), scratch.path().join("file"));
        fs::write(folder.join(format!("{PREFIX}abandoned")), "half").unwrap();
        let mut live = Draft::named(folder, 0o600).unwrap();
        flock(&live.file, FlockOperation::LockExclusive).unwrap();
        live.file.write_all(b"whole").unwrap();

        drop(Draft::new(folder, None).unwrap());
        live.publish(&path).unwrap();
        assert_eq!((fs::read(&path).unwrap(), fs::read_dir(folder).unwrap().count()), (b"whole".into(), 1));
    }
}
