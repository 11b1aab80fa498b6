//! Which folders of `LD_LIBRARY_PATH` can stay.
//!
//! The programs that an agent runs may need the variable, for CUDA or Oracle. A folder stays if only
//! root can put a library there, and the command itself would load nothing from it.

use std::collections::HashSet;
use std::path::Path;

use crate::fs::{Trail, Writers};
use crate::model::finding::Findings;
use crate::model::limits::Limits;
use crate::model::path::{self, RealPath};
use crate::platform::ROOT;
use crate::resolve::libraries::Libraries;

/// What glibc loads by name when it needs it: name services, and unwinding for threads.
const ON_DEMAND: [&str; 3] = ["libnss", "libgcc", "libidn2"];
/// The subfolders that glibc searches for particular processors.
const VARIANTS: [&str; 8] =
    ["glibc-hwcaps", "tls", "haswell", "xeon_phi", "avx512_1", "x86_64", "aarch64", "atomics"];

/// Judges folders for one command.
pub(super) struct LibraryPath<'a> {
    stems: HashSet<&'a str>,
    limits: Limits,
}

impl<'a> LibraryPath<'a> {
    pub(super) fn new(libraries: &'a Libraries, limits: Limits) -> Self {
        let covered = libraries.covered.iter().map(|file| &*file.real);
        let names = covered.chain(libraries.system.iter().map(String::as_str));
        Self { stems: names.map(|name| stem(path::basename(name))).chain(ON_DEMAND).collect(), limits }
    }

    /// Whatever cannot be established drops the folder. The loader would expand a `$`.
    pub(super) fn keeps(&self, folder: &str) -> bool {
        folder.starts_with('/') && !folder.contains('$') && self.judge(folder) == Some(true)
    }

    fn judge(&self, folder: &str) -> Option<bool> {
        let mut trail = Trail::new(self.limits);
        // A folder that is not there can stay, as long as only root can make it.
        let (real, stamp) = match trail.find(folder).ok()? {
            Some(found) if !found.stamp.is_folder() || self.supplies(found.real.as_ref())? => {
                return Some(false);
            }
            Some(found) => (AsRef::<Path>::as_ref(&found.real).to_owned(), found.stamp),
            None => trail.gap(&RealPath::top(), folder).ok()??,
        };
        let sightings = trail.into_sightings();
        let is_roots = sightings.iter().filter_map(|it| it.stamp).all(|stamp| stamp.owner == ROOT);
        let (writers, mut findings) = (Writers::of_root(), Findings::default());
        writers.check_way(&sightings, &mut findings);
        Some(is_roots && findings.is_empty() && writers.check(&real, None, &stamp).is_ok())
    }

    /// Whether the loader could take something for the command from a folder.
    fn supplies(&self, folder: &Path) -> Option<bool> {
        for entry in std::fs::read_dir(folder).ok()? {
            let name = entry.ok()?.file_name();
            let name = name.to_string_lossy();
            if VARIANTS.contains(&&*name) || self.stems.contains(stem(&name)) {
                return Some(true);
            }
        }
        Some(false)
    }
}

/// What a library's names have in common: `libz` of `libz.so.1` and `libz.so.1.3`, `libnss` of `libnss_dns.so.2`.
fn stem(name: &str) -> &str {
    name.split(['.', '-', '_']).next().unwrap_or(name)
}
