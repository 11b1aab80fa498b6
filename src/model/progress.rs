//! A view of a running verification from another thread.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::code::Code;
use super::finding::Finding;

/// Lets another thread watch a verification, or cancel it.
#[derive(Debug, Default)]
pub struct Progress {
    cancelled: AtomicBool,
    total: AtomicU64,
    done: AtomicU64,
}

impl Progress {
    /// Ends the work soon, in a refusal with the code `cancelled`.
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// The bytes read so far, and the bytes known to need reading.
    pub fn bytes(&self) -> (u64, u64) {
        (self.done.load(Relaxed), self.total.load(Relaxed))
    }

    pub(crate) fn expect(&self, bytes: u64) {
        self.total.fetch_add(bytes, Relaxed);
    }

    pub(crate) fn advance(&self, bytes: u64) {
        self.done.fetch_add(bytes, Relaxed);
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    /// Fails once the work is cancelled.
    pub(crate) fn proceed(&self) -> Result<(), Finding> {
        if self.is_cancelled() {
            return Err(Finding::new(Code::Cancelled, "", "the verification was cancelled"));
        }
        Ok(())
    }
}
