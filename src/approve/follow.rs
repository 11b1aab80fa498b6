//! Approves a newer release at its first start, with nobody to ask.
//!
//! The start examines the command afresh afterwards, so nothing here lets it run: this only records.

use std::time::{Duration, Instant, SystemTime};

use semver::Version;

use super::review::Review;
use super::{Approve, study, unattended};
use crate::compare::{Install, Status};
use crate::examine::Examination;
use crate::model::approval::Approval;
use crate::model::code::Code;
use crate::model::declaration::Declaration;
use crate::model::finding::Finding;
use crate::model::name::PackageName;
use crate::model::options::Options;
use crate::model::report::Verdict;
use crate::model::request::Request;
use crate::model::text::span;
use crate::platform;
use crate::trust::command::Glance;
use crate::trust::record::{self, ApprovedRelease};
use crate::trust::{self, Follow, Trust, TrustError, hold};

/// Somebody is waiting for the command to start.
const DEADLINE: Duration = Duration::from_secs(300);

/// Whether a command is refused only for being another release, and its approval follows.
pub(crate) fn applies(examination: &Examination) -> bool {
    examination.inquiry.held.as_ref().is_some_and(|held| held.follows && held.approval == Approval::Changed)
}

/// Gives the version that it approved, or nothing if another start did that meanwhile.
pub(crate) fn update(request: &Request) -> Result<Option<String>, Vec<Finding>> {
    // What a caller adds to one start must not become part of an approval.
    let request = Request { options: Options::default(), ..request.clone() };
    let trust = Trust::of(&request).map_err(|finding| vec![finding])?;
    let help = format!("To review it, {}.", trust::approve_line(&request, trust.as_ref(), ""));
    let mut differences = Vec::new();
    let outcome = match &trust {
        Some(trust) => attempt(trust, &request, &mut differences),
        None => Err("the trust folder is gone".into()),
    };
    outcome.map_err(|why| {
        let message = format!("was not approved as an update: {why}");
        differences.push(Finding::new(Code::SealMismatch, &request.command, message));
        differences.into_iter().map(|finding| finding.help(&help)).collect()
    })
}

fn attempt(
    trust: &Trust,
    request: &Request,
    differences: &mut Vec<Finding>,
) -> Result<Option<String>, String> {
    let mut glance = Glance::at(request).ok_or("it is gone")?;
    let shelf = hold::expected(trust, request, Some(&mut glance)).map_err(|it| it.message)?;
    let (package, inner) =
        shelf.and_then(|it| Some((it.package?, it.inner))).ok_or("its package is not approved")?;
    let asked = Instant::now();
    let waiting = || request.progress.proceed().is_ok() && asked.elapsed() < DEADLINE;
    let _turn = platform::lock_folder(trust.folder.path(&inner).as_ref(), waiting);
    if trust::verify(request).is_ok() {
        return Ok(None);
    }

    // These spare the download. The release that is then read is held to them again.
    let seeming = Glance::at(request).and_then(|mut glance| glance.version(&package));
    let (follow, declaration) = admit(trust, &package, seeming.as_deref())?;
    let request = Request { declaration: Some(declaration), ..request.clone() };
    if follow.min_age > 0 {
        require_age(trust, &request, &package, seeming.as_deref(), follow)?;
    }

    let how = Approve { fetch: Some(DEADLINE), ..Approve::default() };
    let mut review =
        study::study(&request, &how, study::Reviewer::Nobody).map_err(|error| error.to_string())?;
    if review.verdict != Verdict::Verified {
        let mut packages = review.comparison.iter().flat_map(|comparison| &comparison.packages);
        let why = match packages.any(|package| package.status == Status::Uncompared) {
            true => "it was not all fetched, with the registry and proxy of `~/.npmrc`",
            false => "it could not be shown to be what its publisher released",
        };
        *differences = review.findings;
        return Err(why.into());
    }
    if review.version != seeming
        || review.report.declaration.as_ref().is_none_or(|it| it.package_name != package)
    {
        return Err("it changed again meanwhile".into());
    }
    require_only_published_changes(&review)?;
    if let Some(pending) = &mut review.pending {
        pending.binding = None;
    }
    let recorded = review
        .record_if(|trust| admit(trust, &package, seeming.as_deref()).map(drop).map_err(TrustError::new));
    recorded.map(|()| seeming).map_err(|error| error.to_string())
}

/// The terms of following, if the folder as it now stands lets this version follow.
fn admit(
    trust: &Trust,
    package: &PackageName,
    version: Option<&str>,
) -> Result<(Follow, Declaration), String> {
    let shelf = trust.releases(package).map_err(|it| it.message)?;
    let highest = shelf.labels.first().filter(|label| label.platform == record::platform());
    let highest = highest.ok_or("no release is approved for this platform")?;
    let stored = shelf.read::<ApprovedRelease>(highest).map_err(|it| it.message)?;
    let follow =
        stored.and_then(|it| it.head.follow.zip(Some(it.head.declaration))).filter(|_| trust.can_follow());
    let follow = follow.ok_or_else(|| format!("the approval of {} does not follow", highest.version))?;
    let new: Version = version.and_then(|it| it.parse().ok()).ok_or("its version is not known")?;
    match highest.semver() {
        _ if shelf.is_revoked(version) => Err(format!("{new} is revoked")),
        Some(old) if new.cmp_precedence(&old).is_gt() => Ok(follow),
        _ => Err(format!("{new} is not newer than {}", highest.version)),
    }
}

fn require_age(
    trust: &Trust,
    request: &Request,
    package: &PackageName,
    version: Option<&str>,
    follow: Follow,
) -> Result<(), String> {
    let terms = study::terms(Some(trust), request, &Approve::default()).map_err(|it| it.message)?;
    let install = Install::examine(&terms).map_err(|_| "it no longer verifies")?;
    let release = format!("{package}@{}", version.unwrap_or_default())
        .parse()
        .map_err(|_| "its version is not known")?;
    let npm = unattended::npm(&install).map_err(|error| error.to_string())?.deadline(DEADLINE);
    let published = npm.published(&release).map_err(|why| format!("its age is not known: {why}"))?;
    match SystemTime::now().duration_since(published).unwrap_or_default().as_secs() {
        age if age >= follow.min_age => Ok(()),
        age => Err(format!("it is {} old, and has to be {}", span(age), span(follow.min_age))),
    }
}

/// No registry vouches for a runtime or a covered folder, so those have to be as they were.
fn require_only_published_changes(review: &Review) -> Result<(), String> {
    if review.runtime.as_ref().is_some_and(|runtime| !runtime.already_approved) {
        return Err("its runtime is not approved".into());
    }
    let mut changed = review.changes.iter().flat_map(|changes| &changes.packages);
    match changed.find(|package| package.root.starts_with('+')) {
        Some(package) => Err(format!("the covered folder {} changed too", &package.root[1..])),
        None => Ok(()),
    }
}
