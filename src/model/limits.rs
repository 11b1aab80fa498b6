//! The bounds on one verification.

use serde::{Deserialize, Serialize};

use super::code::Code;
use super::finding::Finding;
use super::text::grouped;

/// Real trees stay under 30 folders deep, even with dependencies nested in dependencies.
pub(crate) const MAX_DEPTH: u64 = 128;

/// A real package.json is a few kilobytes; one with a large `exports` map nears a megabyte.
pub(crate) const MAX_MANIFEST_BYTES: u64 = 4 << 20;

/// Paths are kept in memory. Real ones average under 120 bytes; a hostile one can reach 32 KiB.
const PATH_BYTES_PER_ENTRY: u64 = 400;

/// The limits that a caller can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Limits {
    /// The most files, folders and links in all covered packages. By default 250,000, five times
    /// the largest known CLI.
    pub max_files: u64,
    /// The most bytes in all covered packages, and again in the runtime. By default 4 GiB, ten
    /// times the largest known CLI.
    pub max_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_files: 250_000, max_bytes: 4 << 30 }
    }
}

impl Limits {
    /// What the derived limits grow with. Lowering `max_files` does not lower them.
    pub(crate) fn scale(self) -> u64 {
        self.max_files.max(Self::default().max_files)
    }

    /// The most bytes in all covered paths together.
    pub(crate) fn max_path_bytes(self) -> u64 {
        self.scale().saturating_mul(PATH_BYTES_PER_ENTRY)
    }

    /// The most bytes in all the paths that resolution steps through. The largest known CLI takes 7 MB.
    pub(crate) fn max_lookup_bytes(self) -> u64 {
        self.max_path_bytes().saturating_mul(2)
    }

    /// The most bytes in all manifests together, as parsing is far slower than hashing. The largest
    /// known CLI has 1.2 MB.
    pub(crate) fn max_manifest_bytes(self) -> u64 {
        self.max_path_bytes()
    }

    /// The most dependency declarations to resolve. The largest known CLI has under 2,000.
    pub(crate) fn max_dependencies(self) -> u64 {
        self.scale() / 10
    }
}

/// Refuses an amount of `unit` that is past its limit.
pub(crate) fn charge(path: &str, unit: &str, actual: u64, limit: u64) -> Result<(), Finding> {
    if actual <= limit {
        return Ok(());
    }
    let message = format!("has at least {} {unit}, and the limit is {}", grouped(actual), grouped(limit));
    Err(Finding::new(Code::OversizedTree, path, message))
}
