//! Reviews an install and records its approval, from one reading of it.
//!
//! ```no_run
//! use treeseal::approve::{Approve, review};
//!
//! let mut review = review(&treeseal::Request::here("gemini")?, &Approve::default())?;
//! review.findings.iter().for_each(|finding| eprintln!("{finding}"));
//! review.record()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | Module | Job |
//! |---|---|
//! | `review` | what a person is shown, as `--json` prints it |
//! | `study` | verifies, compares and fills in the review |
//! | `naming` | the name that a command is approved under |
//! | `history` | release times, and diffs against older tarballs |
//! | `pending` | signs and writes what was reviewed |
//! | `follow` | the same with nobody to ask, at a start |
//! | `unattended` | the `npm` that such a start runs |

pub(crate) mod follow;
mod history;
mod naming;
mod pending;
mod review;
mod study;
mod unattended;

use std::path::PathBuf;
use std::time::Duration;

pub use review::{PackageDiff, Published, Review, RuntimeReview};

use crate::compare::{Fetched, Npm, Release};
use crate::model::request::Request;
use crate::trust::{Follow, TrustError, command};

/// How to approve.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Approve {
    /// Published tarballs.
    pub tarballs: Vec<PathBuf>,
    /// How long the user's `npm` may take to fetch what `tarballs` leave out. With none, it is not run.
    pub fetch: Option<Duration>,
    /// Makes each fetch. Replace it to show progress.
    pub fetch_with: fn(&Npm, &[Release]) -> Vec<Fetched>,
    /// Releases that the user's own `overrides` chose, besides those of the last approved release.
    pub overrides: Vec<Release>,
    /// The version of a lone native executable, where its path does not say.
    pub release: Option<semver::Version>,
    /// Records an install that differs from what was published, and names what differs.
    pub accept_unpublished: bool,
    /// Whether to follow, and how. By default, as the last approved release does.
    pub follow: Option<Option<Follow>>,
    /// The key that `ssh-keygen` signs with.
    pub sign: Option<PathBuf>,
    /// The command's name, where the request gives a path.
    pub name: Option<String>,
    /// Takes nothing from the last approved release.
    pub fresh: bool,
    /// Adds the changed text to the review.
    pub diff: bool,
}

impl Default for Approve {
    fn default() -> Self {
        Self {
            tarballs: Vec::new(),
            fetch: Some(Npm::DEADLINE),
            fetch_with: Npm::fetch,
            overrides: Vec::new(),
            release: None,
            accept_unpublished: false,
            follow: None,
            sign: None,
            name: None,
            fresh: false,
            diff: false,
        }
    }
}

/// Verifies a command, compares it with what was published and says what changed since its last
/// approval. Nothing is recorded until [`Review::record`]. A refusal is a review too.
///
/// # Errors
/// If a tarball is unusable, or the approval could not count in this trust folder.
pub fn review(request: &Request, how: &Approve) -> Result<Review, TrustError> {
    study::study(request, how, study::Reviewer::Person)
}

/// The well-known and the approved commands that this machine has: those that an audit finds.
pub fn installed(template: &Request) -> Vec<String> {
    let names = command::names(template).into_iter();
    names
        .filter(|name| command::is_installed(&Request { command: name.clone(), ..template.clone() }))
        .collect()
}
