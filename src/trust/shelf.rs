//! The approvals of one package, or of the runtimes. Only the files that are asked for are read.

use std::cmp::Reverse;
use std::time::SystemTime;

use super::Trust;
use super::folder::{PACKAGES, RUNTIMES, damaged};
use super::record::{self, ApprovalName, ApprovedRelease, Head, Parts};
use crate::model::digest::Digest;
use crate::model::finding::Finding;
use crate::model::name::PackageName;
use crate::seal::Seal;
use crate::signature::BadSignature;

/// The largest seal, with a head that names each of its files.
pub(super) const MAX_BYTES: u64 = 384 << 20;

/// More than a team has keys. Each takes up to a few milliseconds to check.
pub(super) const MAX_SIGNATURES: usize = 16;

pub(super) const REVOKED: &str = ".revoked";

/// A listing of one folder of approvals.
pub(crate) struct Shelf<'a> {
    pub(super) trust: &'a Trust,
    /// Absent for the runtimes.
    pub package: Option<PackageName>,
    /// Its path in the trust folder.
    pub inner: String,
    /// A package that has a folder is held, whatever is left in it.
    pub exists: bool,
    /// Those that are not revoked: this platform's first, and then the highest version first.
    pub labels: Vec<ApprovalName>,
    /// Those that a revocation outweighs.
    pub(super) outweighed: Vec<ApprovalName>,
    revoked: Vec<String>,
}

/// An approval that is whole, in its own place, and signed if it has to be.
pub(crate) struct Stored<H> {
    pub head: H,
    pub path: String,
    bytes: Vec<u8>,
}

impl Trust {
    pub(crate) fn releases(&self, package: &PackageName) -> Result<Shelf<'_>, Finding> {
        Shelf::list(self, Some(package.clone()), format!("{PACKAGES}/{package}"))
    }

    pub(crate) fn runtimes(&self) -> Result<Shelf<'_>, Finding> {
        Shelf::list(self, None, RUNTIMES.into())
    }
}

impl<'a> Shelf<'a> {
    fn list(trust: &'a Trust, package: Option<PackageName>, inner: String) -> Result<Self, Finding> {
        let listing = trust.folder.list(&inner)?;
        let names = listing.iter().flatten();
        let revoked: Vec<String> =
            names.clone().filter_map(|it| Some(it.strip_suffix(REVOKED)?.into())).collect();
        let (outweighed, mut labels): (Vec<_>, Vec<_>) = names
            .filter_map(|name| ApprovalName::parse(name))
            .partition(|label| revoked.contains(&label.version));
        let here = record::platform();
        labels.sort_by_cached_key(|label| Reverse((label.platform == here, label.semver())));
        Ok(Self { trust, package, inner, exists: listing.is_some(), labels, outweighed, revoked })
    }

    pub(crate) fn is_revoked(&self, version: Option<&str>) -> bool {
        self.revoked.contains(&record::word(version))
    }

    /// Whether these very bytes were approved under a version that is revoked.
    pub(super) fn outweighs(&self, digest: Digest) -> bool {
        self.outweighed.iter().any(|label| label.may_be(digest))
    }

    /// The approved versions, each once, the highest first.
    pub(crate) fn versions(&self) -> Vec<String> {
        let mut labels: Vec<&ApprovalName> = self.labels.iter().collect();
        labels.sort_by_cached_key(|label| Reverse((label.semver(), label.version.clone())));
        labels.dedup_by_key(|label| &label.version);
        labels.into_iter().map(|label| label.version.clone()).collect()
    }

    /// The approval that is most like a version: its own, or else the highest. One that does not
    /// count is passed over.
    pub(crate) fn nearest(&self, version: Option<&str>) -> Option<Stored<ApprovedRelease>> {
        let version = record::word(version);
        let (same, others): (Vec<_>, Vec<_>) = self.labels.iter().partition(|label| label.version == version);
        same.into_iter().chain(others).find_map(|label| self.read(label).ok().flatten())
    }

    /// The approval of these bytes. If there are several, one that counts is enough.
    pub(crate) fn find<H: Head>(&self, digest: Digest) -> Result<Option<Stored<H>>, Finding> {
        let mut outcome = Ok(None);
        for label in self.labels.iter().filter(|label| label.may_be(digest)) {
            match self.read::<H>(label) {
                Ok(Some(stored)) if stored.head.digest() == digest => return Ok(Some(stored)),
                Ok(_) => {}
                Err(finding) => outcome = Err(finding),
            }
        }
        outcome
    }

    /// Gives nothing if the file was withdrawn since the listing.
    pub(crate) fn read<H: Head>(&self, label: &ApprovalName) -> Result<Option<Stored<H>>, Finding> {
        let inner = format!("{}/{}", self.inner, label.file());
        let Some(bytes) = self.trust.folder.read(&inner, MAX_BYTES)? else { return Ok(None) };
        let path = self.trust.folder.path(&inner);
        let parts = Parts::of::<H>(&bytes).map_err(|cause| damaged(&path, cause))?;
        self.require_signed(&parts).map_err(|bad| bad.finding(&path))?;
        let head: H = parts.parse().map_err(|cause| damaged(&path, cause))?;
        if head.package() != self.package.as_ref() || head.label() != *label {
            let of = head.package().map_or(RUNTIMES.into(), |package| format!("{PACKAGES}/{package}"));
            return Err(damaged(path, format!("is a copy of {of}/{}", head.label().file())));
        }
        Ok(Some(Stored { head, path, bytes }))
    }

    fn require_signed(&self, parts: &Parts) -> Result<(), BadSignature> {
        let Some(signers) = &self.trust.signers else { return Ok(()) };
        let mut outcome = Err(BadSignature::Missing);
        for signature in parts.signatures.iter().rev().take(MAX_SIGNATURES) {
            let checked = signers.check(parts.head.as_str().as_bytes(), signature, SystemTime::now());
            outcome = checked.map(drop);
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }
}

impl Stored<ApprovedRelease> {
    /// Parses the list of files.
    pub(crate) fn seal(&self) -> Result<Seal, Finding> {
        let seal = Parts::of::<ApprovedRelease>(&self.bytes).and_then(|parts| parts.read_seal());
        match seal.map_err(|cause| damaged(&self.path, cause))? {
            seal if seal.digest() == self.head.digest => Ok(seal),
            _ => Err(damaged(&self.path, "has the list of files of another install")),
        }
    }
}
