//! Examines a command on the terms of its approval.
//!
//! An approval supplies the declaration and options, yet which approval applies is known only once
//! the install is hashed. So the likeliest one is tried first, and [`judge`](super::judge) has the
//! last word, from the evidence alone.

use super::Trust;
use super::command::Glance;
use super::judge::Judge;
use super::record::{self, ApprovedRelease};
use super::shelf::{Shelf, Stored};
use crate::catalogue::Catalogue;
use crate::examine::{self, Examination, Inquiry, SharedRuntime};
use crate::model::approval::{Approval, Held};
use crate::model::declaration::Declaration;
use crate::model::digest::Digest;
use crate::model::finding::Finding;
use crate::model::name::PackageName;
use crate::model::options::Overrides;
use crate::model::report::Kind;
use crate::model::request::Request;

/// Examines a command, and holds it to its approvals.
pub(crate) fn examine(request: &Request, shared: &mut SharedRuntime) -> Examination {
    let held = Trust::of(request).and_then(|trust| match trust {
        Some(trust) => hold(&trust, &trust.enter(request)?, shared),
        None => {
            let mut examination = examine::examine(request, shared);
            examination.inquiry.held = Some(Held::new(Approval::None));
            Ok(examination)
        }
    });
    held.unwrap_or_else(|finding| {
        let inquiry = Inquiry { held: Some(Held::new(Approval::Changed)), ..Inquiry::new(request) };
        Examination { inquiry, subject: None, evidence: None, findings: finding.into() }
    })
}

fn hold(trust: &Trust, request: &Request, shared: &mut SharedRuntime) -> Result<Examination, Finding> {
    let judge = Judge { trust, request };
    let mut glance = Glance::at(request);
    let shelf = match expected(trust, request, glance.as_mut())? {
        Some(shelf) => shelf,
        None => {
            let mut examination = examine::examine(request, shared);
            let declared = examination.inquiry.declaration.as_ref();
            match declared.map(|it| trust.releases(&it.package_name)).transpose()?.filter(|it| it.exists) {
                Some(shelf) => shelf,
                None => return judge.unapproved(&mut examination).map(|()| examination),
            }
        }
    };
    let package = shelf.package.as_ref().expect("a shelf of releases has a package");
    let version = glance.and_then(|mut glance| glance.version(package));
    let (mut examination, release) = search(&shelf, request, version.as_deref(), shared);
    judge.approved(&mut examination, &shelf, release);
    Ok(examination)
}

/// The approvals of the package that is expected to own a command, if it is held.
pub(crate) fn expected<'a>(
    trust: &'a Trust,
    request: &Request,
    glance: Option<&mut Glance>,
) -> Result<Option<Shelf<'a>>, Finding> {
    let name = crate::model::path::basename(&request.command);
    let candidates: Vec<PackageName> = if let Some(declaration) = &request.declaration {
        vec![declaration.package_name.clone()]
    } else if let Some(binding) = trust.binding(name)? {
        // The name stays bound, even if its package's approvals are gone.
        return trust.releases(&binding.package).map(Some);
    } else {
        let holders = glance.map(Glance::holders).unwrap_or_default();
        let known = Catalogue::of(request).declare(name, || holders.first().map(PackageName::to_string));
        known.map_or(holders, |known| vec![known.package_name])
    };
    for package in candidates {
        let shelf = trust.releases(&package)?;
        if shelf.exists {
            return Ok(Some(shelf));
        }
    }
    Ok(None)
}

/// An examination, and the release whose terms it was made on. That is the approval of its bytes, if
/// there is one.
fn search(
    shelf: &Shelf,
    request: &Request,
    version: Option<&str>,
    shared: &mut SharedRuntime,
) -> (Examination, Option<Stored<ApprovedRelease>>) {
    let Some(nearest) = shelf.nearest(version) else {
        return (examine::examine(&undeclared(request, shelf), shared), None);
    };
    let digest =
        |examination: &Examination| -> Option<Digest> { Some(examination.evidence.as_ref()?.digest) };
    let first = examine::examine(&nearest.head.terms_for(request), shared);
    if approves(&nearest, &first) {
        return (first, Some(nearest));
    }
    let version = record::word(version);
    for label in &shelf.labels {
        let could_be = label.version == version || digest(&first).is_some_and(|it| label.may_be(it));
        let other = (could_be && !nearest.path.ends_with(&label.file()))
            .then(|| shelf.read::<ApprovedRelease>(label));
        let Some(Ok(Some(other))) = other else { continue };
        if !other.head.has_terms_of(&nearest.head) {
            let second = examine::examine(&other.head.terms_for(request), shared);
            if approves(&other, &second) {
                return (second, Some(other));
            }
        } else if approves(&other, &first) {
            return (first, Some(other));
        }
    }
    (first, Some(nearest))
}

/// Whether a release is of these bytes, or will be once the command has unpacked its program.
fn approves(release: &Stored<ApprovedRelease>, examination: &Examination) -> bool {
    let Some(evidence) = &examination.evidence else { return false };
    let is_installed = || release.seal().is_ok_and(|it| it.installed_digest() == evidence.installed_digest());
    has_files_of(release, examination)
        || (examination.unpacks() && evidence.unpacked().is_none() && is_installed())
}

/// Whether the examined files are a release's. It may have been approved by another of its `bin` scripts.
pub(super) fn has_files_of(release: &Stored<ApprovedRelease>, examination: &Examination) -> bool {
    let Some(evidence) = &examination.evidence else { return false };
    let is_script = examination.subject.as_ref().is_some_and(|subject| subject.kind() == Kind::PackageTree);
    release.head.digest == evidence.digest
        || (is_script && release.seal().is_ok_and(|seal| seal.is_of_sibling(evidence)))
}

/// A request for a held package that has no approval left to declare it.
pub(crate) fn undeclared(request: &Request, shelf: &Shelf) -> Request {
    let known =
        || Some(Catalogue::of(request).of_package(shelf.package.as_ref()?.as_str()).next()?.declaration());
    let declaration = request.declaration.clone().or_else(known);
    Request {
        declaration: declaration.or_else(|| shelf.package.clone().map(Declaration::new)),
        ..request.clone()
    }
}

impl ApprovedRelease {
    /// A request with what it leaves out taken from this approval.
    pub(crate) fn terms_for(&self, request: &Request) -> Request {
        let mut options = self.options.clone();
        options.amend(&Overrides::from(&request.options));
        let declaration = request.declaration.clone().unwrap_or_else(|| self.declaration.clone());
        Request { declaration: Some(declaration), options, ..request.clone() }
    }

    fn has_terms_of(&self, other: &Self) -> bool {
        (&self.declaration, &self.options) == (&other.declaration, &other.options)
    }
}
