//! The limits on entries and paths, which all threads of a walk spend together.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Pass;
use crate::model::finding::Finding;
use crate::model::limits::{Limits, charge};

/// What all threads have used of the limits. A listing stops in mid-folder once either is spent.
pub(crate) struct Budget {
    limits: Limits,
    entries: AtomicU64,
    path_bytes: AtomicU64,
}

impl Budget {
    pub(crate) fn new(limits: Limits) -> Self {
        Self { limits, entries: AtomicU64::new(0), path_bytes: AtomicU64::new(0) }
    }

    pub(super) fn spend(&self, entries: u64, path_bytes: usize) {
        self.entries.fetch_add(entries, Relaxed);
        self.path_bytes.fetch_add(path_bytes as u64, Relaxed);
    }

    pub(super) fn goes_on(&self, pass: &Pass) -> bool {
        self.entries.load(Relaxed) <= self.limits.max_files
            && self.path_bytes.load(Relaxed) <= self.limits.max_path_bytes()
            && !pass.workers.progress.is_cancelled()
    }

    /// Threads overshoot a limit by varying amounts, so the finding counts to just past it.
    pub(super) fn check(&self, root: &str) -> Result<(), Finding> {
        let just_past = |unit, used: &AtomicU64, limit: u64| {
            charge(root, unit, used.load(Relaxed).min(limit.saturating_add(1)), limit)
        };
        just_past("files, folders and links", &self.entries, self.limits.max_files)?;
        just_past("bytes of paths", &self.path_bytes, self.limits.max_path_bytes())
    }
}
