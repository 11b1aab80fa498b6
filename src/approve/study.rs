//! Verifies, compares and fills in the review.

use std::collections::HashSet;

use super::pending::{self, PendingApproval};
use super::review::{Review, RuntimeReview};
use super::{Approve, history, naming, unattended};
use crate::compare::{Comparison, Install, Npm, PackageComparison, Status};
use crate::model::code::Code;
use crate::model::finding::Finding;
use crate::model::options::Options;
use crate::model::path::{self, InnerPath};
use crate::model::report::{Kind, Verdict};
use crate::model::request::Request;
use crate::seal::Seal;
use crate::trust::command::{self, Binding, Glance};
use crate::trust::folder::{TrustPlace, homeless};
use crate::trust::record::{ApprovedRelease, ApprovedRuntime, Head};
use crate::trust::shelf::Stored;
use crate::trust::{self, Trust, TrustError, hold};
use crate::verify::{Refusal, Verified};

/// Who a review is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reviewer {
    Person,
    /// A start that follows an update.
    Nobody,
}

pub(super) fn study(request: &Request, how: &Approve, reviewer: Reviewer) -> Result<Review, TrustError> {
    let trust = TrustPlace::of(request).and_then(|place| Trust::at(&place.ok_or_else(homeless)?));
    let prepared = trust.and_then(|trust| Ok((terms(trust.as_ref(), request, how)?, trust)));
    let (terms, trust) = match prepared {
        Ok(prepared) => prepared,
        Err(finding) => return Ok(Review::of(Refusal::unexamined(request, finding).report())),
    };
    let install = match Install::examine(&terms) {
        Ok(install) => {
            how.release.iter().cloned().fold(install.overriding(how.overrides.clone()), Install::as_version)
        }
        Err(refusal) => return Ok(Review::of(refusal.report())),
    };
    let verified = install.verified();
    let package = verified.declaration().expect("a command has a declaration").package_name.clone();
    let shelf = trust.as_ref().map(|trust| trust.releases(&package)).transpose()?;
    let same =
        shelf.as_ref().and_then(|shelf| shelf.find::<ApprovedRelease>(verified.digest()).ok().flatten());

    let mut review = Review::of(verified.report());
    review.version = install.version().or_else(|| same.as_ref()?.head.version.clone());
    review.was_revoked = shelf.as_ref().is_some_and(|shelf| shelf.is_revoked(review.version.as_deref()));
    review.already_approved = same.is_some();
    let previous = same.or_else(|| shelf.as_ref()?.nearest(review.version.as_deref()));
    let inherited = previous.as_ref().filter(|_| !how.fresh).and_then(|previous| previous.head.follow);
    let is_signed = how.sign.is_some() || trust.as_ref().is_some_and(|trust| trust.signers.is_some());
    review.follow = how.follow.unwrap_or(inherited.filter(|_| !is_signed));
    if is_signed && review.follow.is_some() {
        return Err(TrustError::new(
            "`--follow` cannot be signed: a start has no key to approve a release with",
        ));
    }

    let binding = naming::binding(request, how, verified, &package)?;
    (review.name, review.program) =
        binding.clone().map_or((None, None), |(name, it)| (Some(name), it.program));
    let seal = Seal::of(verified).apart();
    review.options = seal.options().clone();
    let runtime = runtime(trust.as_ref(), verified, &mut review)?;
    let is_bound = |(name, new): &(String, Binding)| {
        trust.as_ref().is_some_and(|trust| trust.binding(name).is_ok_and(|old| old.as_ref() == Some(new)))
    };
    let has_same_terms = |Stored { head, .. }: &Stored<ApprovedRelease>| {
        (Some(&head.declaration), &head.options, head.follow)
            == (verified.declaration(), &review.options, review.follow)
    };
    let is_settled = review.already_approved
        && previous.as_ref().is_some_and(has_same_terms)
        && review.runtime.as_ref().is_none_or(|runtime| runtime.already_approved)
        && binding.as_ref().is_none_or(is_bound)
        && how.sign.is_none();
    if let Some(trust) = trust.as_ref().filter(|it| it.signers.is_some() && how.sign.is_none() && !is_settled)
    {
        return Err(pending::unsigned(trust));
    }

    // An unsigned file is no ground for a signature: whoever wrote it need not have compared anything.
    let is_vouched = how.sign.is_none() || trust.as_ref().is_some_and(|trust| trust.signers.is_some());
    let last = previous.as_ref().filter(|_| is_vouched && !how.fresh).map(|it| it.head.clone());
    let install =
        install.overriding(last.iter().flat_map(|it| &it.overrides).filter_map(|it| it.parse().ok()));
    review.overrides = install.overrides().iter().map(ToString::to_string).collect();
    match previous {
        Some(same) if review.already_approved && is_vouched => {
            (review.overrides, review.unpublished) = (same.head.overrides, same.head.unpublished);
        }
        previous => {
            if let Some(previous) = previous.filter(|_| !review.already_approved) {
                review.changes = Some(previous.seal()?.apart().without_unpacked().diff(&seal));
                review.previous = Some(previous.head.version.unwrap_or_else(|| "unknown".into()));
            }
            let npm = if reviewer == Reviewer::Person { Npm::new } else { unattended::npm };
            let npm = how.fetch.map(|deadline| npm(&install).map(|npm| npm.deadline(deadline))).transpose();
            let npm = npm.map_err(|error| TrustError::new(format!("npm cannot be run: {error}")))?;
            let accepted = last.filter(|_| reviewer == Reviewer::Person).map(|it| it.unpublished);
            let approve = how_to_accept(request, trust.as_ref(), how);
            compare(&install, npm.as_ref(), how, &accepted.unwrap_or_default(), &approve, &mut review)?;
            if reviewer == Reviewer::Person && review.verdict == Verdict::Verified {
                history::add(&install, npm.as_ref(), how, &mut review);
            }
        }
    }

    if review.verdict == Verdict::Verified {
        let needs_runtime =
            how.sign.is_some() || review.runtime.as_ref().is_some_and(|it| !it.already_approved);
        review.pending = Some(Box::new(PendingApproval {
            verified: install.into_verified(),
            version: review.version.clone(),
            follow: review.follow,
            overrides: review.overrides.clone(),
            unpublished: review.unpublished.clone(),
            runtime: runtime.filter(|_| needs_runtime),
            binding,
            sign: how.sign.clone(),
            is_settled,
            lifts_revocation: review.was_revoked,
            lifts_runtimes_revocation: review.runtime.as_ref().is_some_and(|it| it.was_revoked),
        }));
    }
    Ok(review)
}

/// The request, with what it leaves out taken from the last approved release.
pub(super) fn terms(trust: Option<&Trust>, request: &Request, how: &Approve) -> Result<Request, Finding> {
    let Some(trust) = trust else { return Ok(request.clone()) };
    let request = command::redirected(&trust.enter(request)?).into_owned();
    if how.fresh {
        return Ok(request);
    }
    let mut glance = Glance::at(&request);
    // A damaged file of a command's name is what this is to mend.
    let Some(shelf) = hold::expected(trust, &request, glance.as_mut()).ok().flatten() else {
        return Ok(request);
    };
    let version =
        glance.zip(shelf.package.as_ref()).and_then(|(mut glance, package)| glance.version(package));
    Ok(match shelf.nearest(version.as_deref()) {
        Some(nearest) => nearest.head.terms_for(&request),
        None => hold::undeclared(&request, &shelf),
    })
}

fn runtime(
    trust: Option<&Trust>,
    verified: &Verified,
    review: &mut Review,
) -> Result<Option<ApprovedRuntime>, Finding> {
    let evidence = verified.evidence();
    let Some(runtime) = ApprovedRuntime::of(evidence) else { return Ok(None) };
    let shelf = trust.map(Trust::runtimes).transpose()?;
    let stored =
        shelf.as_ref().and_then(|shelf| shelf.find::<ApprovedRuntime>(runtime.digest()).ok().flatten());
    let already_approved = stored.is_some();
    let runtime = stored.map_or_else(|| runtime.with_version(evidence), |stored| stored.head);
    review.runtime = evidence.hashed.runtime().next().map(|file| RuntimeReview {
        description: runtime.words(),
        path: file.real.to_string(),
        already_approved,
        was_revoked: shelf.as_ref().is_some_and(|shelf| shelf.is_revoked(runtime.version.as_deref())),
        approved_versions: shelf.map(|shelf| shelf.versions()).unwrap_or_default(),
    });
    Ok(Some(runtime))
}

/// The whole command, unless that would drop what else the caller gave.
fn how_to_accept(request: &Request, trust: Option<&Trust>, how: &Approve) -> String {
    let Approve { tarballs, overrides, release, follow, sign, name, fresh, .. } = how;
    let is_plain = request.declaration.is_none()
        && request.options == Options::default()
        && (tarballs.is_empty() && overrides.is_empty() && !fresh)
        && (release.is_none() && follow.is_none() && sign.is_none() && name.is_none());
    match is_plain {
        true => trust::approve_line(request, trust, " --accept-unpublished"),
        false => "run this again with `--accept-unpublished`".into(),
    }
}

fn compare(
    install: &Install,
    npm: Option<&Npm>,
    how: &Approve,
    accepted: &[String],
    approve: &str,
    review: &mut Review,
) -> Result<(), TrustError> {
    let comparison = match npm {
        Some(npm) => install.compare_fetching(&how.tarballs, |releases| (how.fetch_with)(npm, releases)),
        None => install.compare(&how.tarballs),
    };
    let comparison = comparison.map_err(TrustError::new)?;
    let is_difference = |finding: &Finding| finding.code == Code::UnpublishedContent;
    let is_accepted = || how.accept_unpublished || was_accepted(install, &comparison, accepted, review);
    if comparison.verdict == Verdict::Verified
        || (comparison.findings.iter().all(is_difference) && is_accepted())
    {
        review.unpublished = unpublished(&comparison);
    } else {
        (review.verdict, review.report) = (Verdict::Refused, comparison.report.clone());
        review.findings.clone_from(&comparison.findings);
        // Where a tarball is missing, the remedy is to get it.
        let is_compared = comparison.packages.iter().all(|package| package.status != Status::Uncompared);
        for finding in review.findings.iter_mut().filter(|finding| is_compared && is_difference(finding)) {
            finding.help = format!("{} To approve it as it is, {approve}.", finding.help);
        }
    }
    review.comparison = Some(comparison);
    Ok(())
}

/// Whether the last approval accepted every difference, each in a package that has not changed since.
/// An upgrade then needs no flag, which would let a stray edit through as well.
fn was_accepted(install: &Install, comparison: &Comparison, accepted: &[String], review: &Review) -> bool {
    let hashed = &install.verified().evidence().hashed;
    // What is hashed beside a native command is in no seal, so nothing says that it is unchanged.
    let is_script = install.verified().subject().kind() == Kind::PackageTree;
    let Some(changes) = review.changes.as_ref().filter(|_| is_script) else { return false };
    let changed = changes.packages.iter().filter_map(|change| {
        let root = hashed.roots.iter().find(|root| root.contents.label == change.root)?;
        Some(root.folder.join(&InnerPath::new(&*change.folder)).to_string())
    });
    let changed: HashSet<String> = changed.collect();
    let is_as_before = |package: &PackageComparison| match package.status {
        Status::Identical => true,
        Status::Different => !changed.contains(&package.path),
        Status::Uncompared | Status::Undeclared => false,
    };
    let differences: usize = comparison.packages.iter().map(|package| package.changes.len()).sum();
    let accepted: HashSet<&String> = accepted.iter().collect();
    comparison.packages.iter().all(is_as_before)
        // Any further finding is about something else than those files.
        && differences as u64 == comparison.findings.len() as u64 + comparison.omitted_findings
        && unpublished(comparison).iter().all(|path| accepted.contains(path))
}

/// Each differing path, and each package or file that could not be matched with a release.
fn unpublished(comparison: &Comparison) -> Vec<String> {
    let mut paths = Vec::new();
    let differing = || comparison.packages.iter().filter(|package| package.status != Status::Identical);
    for package in differing() {
        let [name, version] = [&package.name, &package.version].map(|it| it.as_deref().unwrap_or("unknown"));
        paths.extend(package.changes.iter().map(|change| format!("{name}@{version}/{}", change.path)));
        paths.extend((package.status != Status::Different).then(|| format!("{name}@{version}")));
    }
    let is_named =
        |finding: &&Finding| differing().any(|package| path::within(&package.path, &finding.path).is_some());
    paths.extend(comparison.findings.iter().filter(|it| !is_named(it)).map(|finding| finding.path.clone()));
    paths.sort();
    paths.dedup();
    paths
}
