//! Changes a trust folder. Each file is replaced whole, in an order that leaves every step sound.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::Trust;
use super::command::{Binding, Glance};
use super::folder::{COMMANDS, FORMAT, FORMAT_LINE, TrustPlace, homeless};
use super::hold::expected;
use super::record::{self, Head, Parts};
use super::shelf::{MAX_BYTES, MAX_SIGNATURES, REVOKED, Shelf};
use crate::model::finding::Finding;
use crate::model::path;
use crate::model::request::Request;
use crate::model::text::printable;
use crate::platform;

/// A writer needs the lock for a moment. Whoever keeps it longer must not hold up a revocation, and
/// each file is replaced whole without it.
const PATIENCE: Duration = Duration::from_secs(5);

/// Why a trust folder was not changed. The text is safe to show.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TrustError(String);

impl TrustError {
    /// `message` holds no untrusted text, or has escaped it.
    pub(crate) fn new(message: impl ToString) -> Self {
        Self(message.to_string())
    }

    fn io(path: impl AsRef<Path>, error: io::Error) -> Self {
        let advice = match error.kind() {
            ErrorKind::PermissionDenied => ". Run this as the folder's owner, or name another with `--trust`",
            _ => "",
        };
        Self(format!("{}: cannot be written: {error}{advice}", printable(&path.as_ref().to_string_lossy())))
    }
}

impl From<Finding> for TrustError {
    fn from(finding: Finding) -> Self {
        Self::new(finding)
    }
}

/// A writer's turn at a trust folder, until it is dropped.
pub(crate) struct Pen {
    pub trust: Trust,
    _lock: Option<File>,
}

impl Pen {
    /// Makes the folder if need be, and waits for other writers.
    pub(crate) fn take(request: &Request) -> Result<Self, TrustError> {
        let place = TrustPlace::of(request)?.ok_or_else(homeless)?;
        let failed = |error| TrustError::io(&place.path, error);
        platform::create_folders(&place.path).map_err(failed)?;
        let asked = Instant::now();
        let lock = platform::lock_folder(&place.path, || asked.elapsed() < PATIENCE);
        request.progress.proceed()?;
        let trust = Trust::at(&place)?.ok_or_else(|| failed(ErrorKind::NotFound.into()))?;
        let pen = Self { trust, _lock: lock };
        if !pen.trust.folder.has_format {
            pen.write(FORMAT, &[FORMAT_LINE.as_bytes(), b"\n"])?;
        }
        Ok(pen)
    }

    /// Records an approval, and lifts the revocation of its version.
    pub(crate) fn approve<H: Head>(
        &self,
        shelf: &Shelf,
        head: &H,
        seal: &str,
        signature: Option<&str>,
    ) -> Result<(), TrustError> {
        let (label, lines) = (head.label(), head.lines());
        // Lifting the revocation must not bring back others that it outweighed.
        for stale in shelf.outweighed.iter().filter(|it| it.version == label.version) {
            self.remove(&path::join(&shelf.inner, &stale.file()))?;
        }

        let inner = path::join(&shelf.inner, &label.file());
        let old = self.trust.folder.read(&inner, MAX_BYTES).ok().flatten().unwrap_or_default();
        let same = Parts::of::<H>(&old).ok().filter(|old| old.head == lines && old.parse::<H>().is_ok());
        let mut signatures = same.as_ref().map(|old| old.signatures.clone()).unwrap_or_default();
        let is_new = |new: &&str| signatures.iter().all(|old| old.trim_ascii() != new.trim().as_bytes());
        let signature = signature.filter(is_new);
        if same.is_none() || signature.is_some() {
            signatures.extend(signature.map(str::as_bytes));
            let mut parts = vec![lines.as_str().as_bytes(), seal.as_bytes()];
            let kept = &signatures[signatures.len().saturating_sub(MAX_SIGNATURES)..];
            parts.extend(kept.iter().flat_map(|signature| [signature.trim_ascii(), b"\n"]));
            self.write(&inner, &parts)?;
        }
        if shelf.is_revoked(Some(&label.version)) {
            self.remove(&format!("{}/{}{REVOKED}", shelf.inner, label.version))?;
        }
        Ok(())
    }

    pub(crate) fn bind(&self, name: &str, binding: &Binding) -> Result<(), TrustError> {
        if self.trust.binding(name).is_ok_and(|old| old.as_ref() == Some(binding)) {
            return Ok(());
        }
        self.write(&path::join(COMMANDS, name), &[binding.lines().as_str().as_bytes()])
    }

    fn revoke(&self, shelf: &Shelf, version: &str) -> Result<(), TrustError> {
        self.write(&format!("{}/{version}{REVOKED}", shelf.inner), &[b"revoked\n"])?;
        let mut files = shelf.labels.iter().chain(&shelf.outweighed).filter(|label| label.version == version);
        files.try_for_each(|label| self.remove(&path::join(&shelf.inner, &label.file())))
    }

    fn write(&self, inner: &str, parts: &[&[u8]]) -> Result<(), TrustError> {
        let path = self.trust.folder.path(inner);
        let folder = Path::new(path::parent(&path));
        let (is_new, is_new_file) = (!folder.exists(), !Path::new(&path).exists());
        platform::create_folders(folder).map_err(|error| TrustError::io(folder, error))?;
        let written = crate::fs::replace(
            path.as_ref(),
            |_| Ok(()),
            |out| parts.iter().try_for_each(|part| out.write_all(part)),
        );
        if written.is_err() && is_new {
            // An empty folder would hold a package that was never approved.
            let _ = fs::remove_dir(folder);
        }
        let opened = |()| if is_new_file { platform::open_to_readers(path.as_ref()) } else { Ok(()) };
        written.and_then(opened).map_err(|error| TrustError::io(&path, error))
    }

    fn remove(&self, inner: &str) -> Result<(), TrustError> {
        let path = self.trust.folder.path(inner);
        match fs::symlink_metadata(&path).and_then(|_| fs::remove_file(&path)) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(TrustError::io(path, error)),
            _ => Ok(()),
        }
    }
}

/// What [`revoke`] withdrew.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Revoked {
    /// The package, or `node` for the runtimes.
    pub package: String,
    /// The versions that are now revoked.
    pub versions: Vec<String>,
    /// Those that are still approved.
    pub remaining: Vec<String>,
}

/// Withdraws one version on every platform, or all versions. The package stays held, so that what
/// was revoked is refused.
///
/// The request's command may also be a package's name, or `node` for the runtimes.
///
/// # Errors
/// If there is no such approval, or the folder cannot be trusted or written.
pub fn revoke(request: &Request, version: Option<&str>) -> Result<Revoked, TrustError> {
    let command = printable(&request.command);
    let never = || TrustError(format!("`{command}` has no approval. `treeseal audit` lists what has"));
    Trust::of(request)?.filter(|trust| trust.folder.has_format).ok_or_else(never)?;
    let pen = Pen::take(request)?;
    let shelf = named(&pen.trust, request)?.ok_or_else(never)?;

    let approved = shelf.versions();
    let versions = version.map_or_else(|| approved.clone(), |version| vec![record::word(Some(version))]);
    if let Some(version) = version.filter(|_| !approved.contains(&versions[0])) {
        // A release that would be followed can be revoked ahead. Anything else is a slip.
        let follows =
            shelf.package.is_some() && shelf.nearest(None).is_some_and(|it| it.head.follow.is_some());
        let is_ahead = follows && versions[0].parse::<semver::Version>().is_ok();
        if !is_ahead && !shelf.is_revoked(Some(version)) {
            let approved = if approved.is_empty() { "none".into() } else { approved.join(", ") };
            return Err(TrustError(format!(
                "`{command}` has no approved version {}; it has {approved}",
                versions[0]
            )));
        }
    }
    versions.iter().try_for_each(|version| pen.revoke(&shelf, version))?;
    let remaining = approved.into_iter().filter(|it| !versions.contains(it)).collect();
    Ok(Revoked { package: shelf.package.map_or("node".into(), |it| it.to_string()), versions, remaining })
}

/// The approvals that a command's name, a package's name, `node` or a path stands for, in that order.
fn named<'a>(trust: &'a Trust, request: &Request) -> Result<Option<Shelf<'a>>, Finding> {
    let package = trust.binding(&request.command)?.map(|it| it.package).or(request.command.parse().ok());
    match package.map(|package| trust.releases(&package)).transpose()? {
        Some(shelf) if shelf.exists => Ok(Some(shelf)),
        _ if request.command == "node" => trust.runtimes().map(Some),
        _ if request.command.starts_with('@') => Ok(None),
        _ => expected(trust, request, Glance::at(request).as_mut()),
    }
}
