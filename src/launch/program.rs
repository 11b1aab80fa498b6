//! The executable that a handoff starts, as it was hashed.

use std::fs::File;
use std::io;

use crate::examine::Hashed;
use crate::fs::Fault;
use crate::model::digest::Digest;
use crate::model::finding::Finding;
use crate::model::path::RealPath;
use crate::platform::{Stamp, open_unblocked};

/// Node for a script, and otherwise the command itself.
#[derive(Clone)]
pub(super) struct Program {
    real: RealPath,
    stamp: Stamp,
    digest: Digest,
}

impl Program {
    /// A folder has none.
    pub(super) fn of(hashed: &Hashed) -> Option<Self> {
        if let Some(node) = &hashed.interpreter {
            return Some(Self { real: node.real.clone(), stamp: node.stamp, digest: node.digest });
        }
        let root = hashed.roots.first()?;
        let entry = root.contents.entries.iter().find(|entry| entry.path == hashed.entrypoint)?;
        Some(Self {
            real: root.folder.join(&entry.path),
            stamp: entry.stamp,
            digest: entry.content.digest()?,
        })
    }

    /// Opens it, unless it now holds other bytes.
    pub(super) fn open(&self) -> Result<File, Finding> {
        let opened = open_unblocked(self.real.as_ref()).and_then(|file| Ok(self.is(&file)?.then_some(file)));
        opened.map_err(|error| Fault::io(&self.real, error))?.ok_or_else(|| Fault::changed(&self.real).into())
    }

    /// A stamp that agrees spares a second hash.
    fn is(&self, file: &File) -> io::Result<bool> {
        let stamp = Stamp::of_file(file)?;
        if stamp == self.stamp || !stamp.is_file() || stamp.size != self.stamp.size {
            return Ok(stamp == self.stamp);
        }
        let digest = blake3::Hasher::new().update_reader(file)?.finalize();
        Ok(digest == *self.digest.as_bytes() && Stamp::of_file(file)? == stamp)
    }
}
