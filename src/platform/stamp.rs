//! What the file system says about a path at one moment.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::fs::Stat;

/// The metadata that a write, a replacement or a change of permissions alters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(test, derive(Default))]
pub(crate) struct Stamp {
    pub device: u64,
    pub inode: u64,
    pub mode: u32,
    pub owner: u32,
    pub group: u32,
    pub size: u64,
    pub modified_ns: i64,
    pub changed_ns: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileKind {
    File,
    Folder,
    Link,
    /// With the words for it.
    Special(&'static str),
}

impl Stamp {
    pub(crate) fn of_file(file: &File) -> io::Result<Self> {
        Ok(rustix::fs::fstat(file)?.into())
    }

    /// What is at a path of the caller's own. A link at its end is not followed.
    pub(crate) fn of_path(path: &Path) -> io::Result<Self> {
        Ok(rustix::fs::lstat(path)?.into())
    }

    pub(crate) fn kind(&self) -> FileKind {
        match self.mode & 0o170_000 {
            0o100_000 => FileKind::File,
            0o040_000 => FileKind::Folder,
            0o120_000 => FileKind::Link,
            0o010_000 => FileKind::Special("a FIFO"),
            0o140_000 => FileKind::Special("a socket"),
            _ => FileKind::Special("a device"),
        }
    }

    pub(crate) fn is_file(&self) -> bool {
        self.kind() == FileKind::File
    }

    pub(crate) fn is_folder(&self) -> bool {
        self.kind() == FileKind::Folder
    }

    /// Whether its owner may execute it. The other two bits vary with the umask.
    pub(crate) fn is_executable(&self) -> bool {
        self.mode & 0o100 != 0
    }

    /// A link's own permissions mean nothing.
    pub(crate) fn is_world_writable(&self) -> bool {
        self.mode & 0o002 != 0 && self.kind() != FileKind::Link
    }

    /// Whether its group may write, or anyone whom an access control list names.
    pub(crate) fn is_group_writable(&self) -> bool {
        self.mode & 0o020 != 0 && self.kind() != FileKind::Link
    }

    /// As `chmod` takes them.
    pub(crate) fn permissions(&self) -> u32 {
        self.mode & 0o7777
    }

    /// Whether only an entry's owner may replace it in this folder.
    pub(crate) fn is_sticky(&self) -> bool {
        self.mode & 0o1000 != 0
    }

    /// When its contents or metadata last changed.
    pub(crate) fn changed(&self) -> SystemTime {
        UNIX_EPOCH + Duration::from_nanos(self.changed_ns.try_into().unwrap_or(0))
    }

    /// Whether this is the same object with the same permissions, whatever it now holds.
    pub(crate) fn is_same_object(&self, other: &Stamp) -> bool {
        let key = |stamp: &Stamp| (stamp.device, stamp.inode, stamp.mode, stamp.owner, stamp.group);
        key(self) == key(other)
    }
}

impl From<Stat> for Stamp {
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
    fn from(stat: Stat) -> Self {
        let nanoseconds =
            |seconds: i64, rest: i64| seconds.saturating_mul(1_000_000_000).saturating_add(rest);
        Self {
            device: stat.st_dev as u64,
            inode: stat.st_ino as u64,
            mode: stat.st_mode as u32,
            owner: stat.st_uid,
            group: stat.st_gid,
            size: stat.st_size as u64,
            modified_ns: nanoseconds(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            changed_ns: nanoseconds(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
        }
    }
}
