//! What was hashed. Fingerprints, seals, the load guard and the report are all read from this.

use crate::fs::{Sighting, Workers};
use crate::model::digest::Digest;
use crate::model::finding::{Finding, Findings};
use crate::model::host::HostIdentity;
use crate::model::inventory::{self, Root};
use crate::model::path::{InnerPath, RealPath};
use crate::platform::Stamp;
use crate::tree::{HashedRoot, closing};

/// The hashes of a subject, as they stood together at one moment.
pub(crate) struct Evidence {
    pub hashed: Hashed,
    /// Of the entrypoint and the roots.
    pub digest: Digest,
    /// What resolution saw: links, folders on the way, the runtime, and places where nothing was.
    sightings: Vec<Sighting>,
}

/// Every file of a subject, with its hash and the stamp that it had when it was read.
pub(crate) struct Hashed {
    /// The file that starts, as the first root knows it.
    pub entrypoint: InnerPath,
    /// What the digest covers.
    pub roots: Vec<HashedRoot>,
    /// See [`Subject::aside`](super::Subject::aside).
    pub aside: Vec<HashedRoot>,
    pub interpreter: Option<HashedFile>,
    /// In order of path.
    pub libraries: Vec<HashedFile>,
    /// What the host of a profile would compute.
    pub host_identity: Option<HostIdentity>,
}

/// An interpreter or a library.
pub(crate) struct HashedFile {
    pub real: RealPath,
    pub stamp: Stamp,
    pub digest: Digest,
}

impl Hashed {
    /// The roots, apart from where they stand.
    pub(crate) fn contents(&self) -> impl Iterator<Item = &Root<Stamp>> + Clone {
        self.roots.iter().map(|root| &root.contents)
    }

    /// The interpreter, then the libraries.
    pub(crate) fn runtime(&self) -> impl Iterator<Item = &HashedFile> {
        self.interpreter.iter().chain(&self.libraries)
    }
}

impl Evidence {
    /// Makes the closing pass, and meanwhile takes the digest.
    pub(super) fn close(
        hashed: Hashed,
        sightings: Vec<Sighting>,
        workers: &Workers,
        findings: &mut Findings,
    ) -> Result<Self, Finding> {
        let (closed, digest) = workers.join(
            || closing::recheck(hashed.roots.iter().chain(&hashed.aside), &sightings, workers, findings),
            || inventory::digest(&hashed.entrypoint, hashed.contents()),
        );
        closed.map(|()| Self { hashed, digest, sightings })
    }

    /// Repeats the closing pass.
    pub(crate) fn recheck(&self, workers: &Workers) -> Findings {
        let mut findings = Findings::default();
        let finished = closing::recheck(self.hashed.roots.iter(), &self.sightings, workers, &mut findings);
        findings.note(finished);
        findings
    }
}
