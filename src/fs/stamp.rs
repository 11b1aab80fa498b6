//! What the file system says about a path at one moment.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use cap_std::fs::{Metadata, MetadataExt};

/// The metadata that a write, a replacement or a change of permissions alters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Stamp {
    pub device: u64,
    pub inode: u64,
    pub mode: u32,
    pub owner: u32,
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

    pub(crate) fn is_sticky(&self) -> bool {
        self.mode & 0o1000 != 0
    }

    /// When its contents or metadata last changed.
    pub(crate) fn changed(&self) -> SystemTime {
        UNIX_EPOCH + Duration::from_nanos(self.changed_ns.try_into().unwrap_or(0))
    }

    /// Whether this is the same object with the same permissions, whatever it now holds.
    pub(crate) fn is_same_object(&self, other: &Stamp) -> bool {
        let key = |stamp: &Stamp| (stamp.device, stamp.inode, stamp.mode, stamp.owner);
        key(self) == key(other)
    }
}

impl From<Metadata> for Stamp {
    fn from(metadata: Metadata) -> Self {
        let nanoseconds =
            |seconds: i64, rest: i64| seconds.saturating_mul(1_000_000_000).saturating_add(rest);
        Self {
            device: metadata.dev(),
            inode: metadata.ino(),
            mode: metadata.mode(),
            owner: metadata.uid(),
            size: metadata.size(),
            modified_ns: nanoseconds(metadata.mtime(), metadata.mtime_nsec()),
            changed_ns: nanoseconds(metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}
