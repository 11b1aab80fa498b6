//! Bytes for another process to read, which it can know from any others.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::Stamp;

/// An open file, and a path by which another process of this user can open it.
pub(crate) struct Parcel {
    pub file: File,
    pub stamp: Stamp,
    pub path: PathBuf,
    /// The name of one that is not sealed. It goes when the parcel does.
    name: Option<TempPath>,
}

impl Parcel {
    /// A sealed file in memory where the system has such a thing, and otherwise a file in `folder`.
    pub(crate) fn new(bytes: &[u8], folder: &Path) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        if let Ok(parcel) = Self::sealed(bytes) {
            return Ok(parcel);
        }
        let (mut file, name) = tempfile::Builder::new().prefix("treeseal-").tempfile_in(folder)?.into_parts();
        file.write_all(bytes)?;
        Ok(Self { stamp: Stamp::of_file(&file)?, path: name.to_path_buf(), file, name: Some(name) })
    }

    #[cfg(target_os = "linux")]
    fn sealed(bytes: &[u8]) -> io::Result<Self> {
        use std::os::fd::AsRawFd;

        use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};
        use rustix::process::{DumpableBehavior, dumpable_behavior};

        // The descriptors of a program with privileges of its own are hidden from its children.
        if dumpable_behavior()? != DumpableBehavior::Dumpable {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        let process = Path::new("/proc").join(std::fs::read_link("/proc/self")?);
        let mut file = File::from(memfd_create("treeseal", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?);
        file.write_all(bytes)?;
        fcntl_add_seals(&file, SealFlags::SEAL | SealFlags::SHRINK | SealFlags::GROW | SealFlags::WRITE)?;

        // Until the seal, any process of this user could write to it through /proc.
        let mut buffer = vec![0; 1 << 16];
        for (piece, offset) in bytes.chunks(buffer.len()).zip((0..).step_by(buffer.len())) {
            super::read_exact_at(&file, &mut buffer[..piece.len()], offset)?;
            if buffer[..piece.len()] != *piece {
                return Err(io::ErrorKind::InvalidData.into());
            }
        }
        let path = process.join(format!("fd/{}", file.as_raw_fd()));
        Ok(Self { stamp: Stamp::of_file(&file)?, path, file, name: None })
    }

    /// Whether the kernel refuses every write to it, even root's.
    pub(crate) fn is_sealed(&self) -> bool {
        self.name.is_none()
    }

    /// Whether its path still leads to it, as it was made.
    pub(crate) fn is_intact(&self) -> bool {
        let stamp = super::open_unblocked(&self.path).and_then(|file| Stamp::of_file(&file));
        stamp.is_ok_and(|stamp| stamp == self.stamp)
    }

    /// Removes its name now, for a process that is about to end without running destructors.
    pub(crate) fn forget_name(&self) {
        if let Some(name) = &self.name {
            let _ = std::fs::remove_file(name);
        }
    }
}
