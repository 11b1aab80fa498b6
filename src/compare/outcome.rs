//! The outcome of a comparison, as `--json` prints it.

use serde::Serialize;

use crate::model::change::FileChange;
use crate::model::digest::Digest;
use crate::model::finding::Finding;
use crate::model::report::{Report, Verdict};

/// The version of [`Comparison`] as JSON.
pub(super) const SCHEMA_VERSION: u32 = 1;

/// How an install stands to what was published.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[must_use = "a difference is a value, not an error"]
#[non_exhaustive]
pub struct Comparison {
    /// The version of this shape.
    pub schema: u32,
    /// Verified if every package is [`Status::Identical`], and every file is in one of them or in `folders`.
    pub verdict: Verdict,
    /// The command, as it was given.
    pub command: String,
    /// The digest of an install that passed, which its seal has too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<Digest>,
    /// Every covered package. The owner is first. A binary that lies in no package stands for its owner.
    pub packages: Vec<PackageComparison>,
    /// The folders that were hashed with the install, and are no part of any release.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub folders: Vec<UncomparedFolder>,
    /// The given tarballs of releases that are not installed.
    pub unused_tarballs: Vec<String>,
    /// Why it was refused, by path.
    pub findings: Vec<Finding>,
    /// How many findings were left out, past the first 100. `packages` leaves nothing out.
    pub omitted_findings: u64,
    /// The verification behind it, with this verdict.
    #[serde(skip)]
    pub report: Report,
}

/// How one package stands to its tarball.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PackageComparison {
    /// The name in its manifest.
    pub name: Option<String>,
    /// The version in its manifest.
    pub version: Option<String>,
    /// Its real folder, or the real path of a lone binary.
    pub path: String,
    /// The outcome.
    pub status: Status,
    /// The regular files that it has.
    pub file_count: u64,
    /// The `name@version` whose tarball holds it, if it is bundled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bundled_in: Option<String>,
    /// The published file that a lone binary equals, as `name@version/path`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub published_as: Option<String>,
    /// Every difference that nothing explains.
    pub changes: Vec<FileChange>,
    /// Every difference that an installer makes by design.
    pub allowances: Vec<Allowance>,
}

/// A folder that `--cover` added, or that the command unpacked itself into. No tarball vouches for it.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct UncomparedFolder {
    /// Its real path.
    pub path: String,
    /// The regular files that it has.
    pub file_count: u64,
}

/// The outcome for one package. Of those that apply, the last is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    /// It is what was published, and a published manifest asks for it.
    Identical,
    /// Its files differ from its tarball's.
    Different,
    /// There is no tarball to compare it with.
    Uncompared,
    /// No published manifest asks for this package, at this version, in this place.
    Undeclared,
}

/// A difference that is not held against a package.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Allowance {
    /// The path, relative to its package.
    pub path: String,
    /// What explains it.
    pub reason: Reason,
    /// The published file that it is a copy of, as `name@version/path`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub original: Option<String>,
}

/// What an installer did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Reason {
    /// It put a link or shim for a declared command in `node_modules/.bin`.
    Launcher,
    /// It renamed `.gitignore` to `.npmignore`, or dropped it in favour of one.
    IgnoreFile,
    /// It took the CR out of a command's shebang.
    Shebang,
    /// It wrote `node_modules/.package-lock.json`.
    HiddenLockfile,
    /// An install script put a published native file in place.
    InstallScript,
}
