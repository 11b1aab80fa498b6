//! The Node flag that starts a command under the load guard.
//!
//! The flag holds a small script and a ticket. The ticket names the parcel that holds the [`Pack`],
//! in a way that no other file can match, and the script runs the guard out of it.

use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use sha2::{Digest as _, Sha256};

use super::pack::Pack;
use crate::platform::Parcel;

const PRELOAD: &str = include_str!("guard/preload.mjs");
const FIND: &str = include_str!("guard/find.cjs");

/// A Node that predates `--import` stops at the flag and quotes it, so these are its last words.
const LAST_WORDS: &str = "treeseal-needs-Node-20.6-or-later";

/// A host may copy a handoff's arguments, drop it, and start the command later. So the guards of
/// this many different installs are kept. One takes about 170 bytes for each file.
const KEPT: usize = 16;

/// The most recently used is last.
static RECENT: Mutex<VecDeque<Arc<Guard>>> = Mutex::new(VecDeque::new());

/// The load guard for one install. Its flag works for as long as it lives.
pub(super) struct Guard {
    pub flag: String,
    pub parcel: Parcel,
    pack_digest: blake3::Hash,
}

impl Guard {
    /// `temporary` is used only on a system that cannot seal a file in memory.
    pub(super) fn of(pack: &Pack, temporary: &Path) -> io::Result<Arc<Self>> {
        let pack_digest = blake3::hash(&pack.bytes);
        let mut recent = RECENT.lock().unwrap_or_else(PoisonError::into_inner);
        let same = recent.iter().position(|guard| guard.pack_digest == pack_digest);
        let guard = match same.and_then(|index| recent.remove(index)).filter(|guard| guard.parcel.is_intact())
        {
            Some(guard) => guard,
            None => {
                let parcel = Parcel::new(&pack.bytes, temporary)?;
                Arc::new(Self { flag: flag(pack, &parcel), parcel, pack_digest })
            }
        };
        if recent.len() == KEPT {
            recent.pop_front();
        }
        recent.push_back(Arc::clone(&guard));
        Ok(guard)
    }

    /// The flag that lets Node open the parcel by its path under the permission model.
    pub(super) fn permission(&self) -> String {
        format!("--allow-fs-read={}", self.parcel.path.display())
    }
}

/// guard/ticket.cjs describes the ticket. Nobody can choose a change time, so that and an inode name
/// a sealed parcel. Any other is read whole, and has to match its digest.
fn flag(pack: &Pack, parcel: &Parcel) -> String {
    let (proof, length) = if parcel.is_sealed() {
        (parcel.stamp.changed_ns.to_string(), pack.head)
    } else {
        (Sha256::digest(&pack.bytes).iter().map(|byte| format!("{byte:02x}")).collect(), pack.bytes.len())
    };
    let identity = format!("{}.{}", parcel.stamp.device, parcel.stamp.inode);
    let place = escaped(&parcel.path.to_string_lossy()).replace(',', "%2C");
    let script = [PRELOAD, FIND].map(|script| escaped(&compact(script))).join("#");
    format!("--import=data:text/javascript,{script}#{identity},{proof},{length},command,{place},{LAST_WORDS}")
}

/// A script on one line, without comments or needless spaces, since `ps` shows all of it.
fn compact(script: &str) -> String {
    let lines =
        script.lines().map(str::trim).filter(|line| !line.starts_with("//") && !line.starts_with("/*"));
    let is_word = |c: char| c.is_ascii_alphanumeric();
    let mut compact = String::new();
    for word in lines.flat_map(|line| line.split(' ')) {
        let in_string = compact.matches('"').count() % 2 == 1;
        if in_string || (compact.ends_with(is_word) && word.starts_with(is_word)) {
            compact.push(' ');
        }
        compact.push_str(word);
    }
    compact
}

/// Programs pass their flags on through shells and `NODE_OPTIONS`, so only what neither can misread stays.
fn escaped(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || b"-_./:,=+".contains(&byte) {
            escaped.push(char::from(byte));
        } else {
            escaped.push_str(&format!("%{byte:02X}"));
        }
    }
    escaped
}

#[cfg(test)]
mod tests;
