//! Compares an install with the tarballs that its packages were published as.
//!
//! ```no_run
//! let install = treeseal::compare::Install::examine(&treeseal::Request::here("gemini")?)?;
//! let comparison = install.compare(&["google-gemini-cli-0.72.0.tgz".into()])?;
//! comparison.findings.iter().for_each(|finding| eprintln!("{finding}"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Nothing here unpacks an archive. Only `Npm`, behind the feature `npm`, starts a process.
//!
//! | Module | Job |
//! |---|---|
//! | `release` | a name and version that are safe to ask a registry for |
//! | `spec`, `terms` | what a manifest asks of its dependencies |
//! | `lockfile` | the releases that a lock file pins |
//! | `archive` | from a tarball to the digests of its files, within limits |
//! | `outcome` | what a comparison gives |
//! | `binary` | a native command in no package, against its publisher's builds |
//! | `install` | the verified command, package by package |
//! | `shelf` | gathers tarballs, and says which one vouches for each package |
//! | `dot_bin` | the links and shims in `node_modules/.bin` |
//! | `remedy` | the way past what an install script made |
//! | `files` | a package's files against its tarball's |
//! | `wanted` | whether published manifests ask for each package |
//! | `comparison` | the verdict |
//! | `diff` | a package's text against an older release's |
//! | `npm` | has the user's `npm` fetch tarballs, within bounds |

mod archive;
mod binary;
mod comparison;
mod diff;
mod dot_bin;
mod files;
mod install;
mod lockfile;
#[cfg(feature = "npm")]
mod npm;
mod outcome;
mod release;
mod remedy;
mod shelf;
mod spec;
mod terms;
mod wanted;

use std::path::PathBuf;

pub use archive::InvalidTarball;
pub use diff::{Diff, FileDiff};
pub use install::Install;
#[cfg(feature = "npm")]
pub use npm::Npm;
pub use outcome::{Allowance, Comparison, PackageComparison, Reason, Status, UncomparedFolder};
pub use release::{InvalidRelease, Release};
use shelf::TarballShelf;

/// For one [`Release`], the file that holds its tarball, or why there is none.
pub type Fetched = Result<PathBuf, String>;

impl Install {
    /// Compares every package with these tarballs, which are told apart by their own manifests.
    ///
    /// # Errors
    /// A tarball cannot be read, passes a limit, or contradicts another.
    pub fn compare(&self, tarballs: &[PathBuf]) -> Result<Comparison, InvalidTarball> {
        Ok(Comparison::of(self, &TarballShelf::of(self, tarballs)?))
    }

    /// The same, and asks `fetch` for the releases that `tarballs` leave out.
    ///
    /// `fetch` answers in the order that it is asked. It is called again only for packages that
    /// might have been bundled and were not. An unusable answer is a finding against that package.
    ///
    /// # Errors
    /// As for [`compare`](Self::compare).
    pub fn compare_fetching(
        &self,
        tarballs: &[PathBuf],
        fetch: impl FnMut(&[Release]) -> Vec<Fetched>,
    ) -> Result<Comparison, InvalidTarball> {
        let mut shelf = TarballShelf::of(self, tarballs)?;
        shelf.complete(fetch);
        Ok(Comparison::of(self, &shelf))
    }
}
