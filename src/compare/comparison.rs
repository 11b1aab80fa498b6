//! The outcome of a comparison, as `--json` prints it.

use serde::Serialize;

use super::files::Pair;
use super::install::Install;
use super::lineage;
use super::shelf::Shelf;
use crate::fs::Trail;
use crate::model::change::FileChange;
use crate::model::code::Code;
use crate::model::digest::Digest;
use crate::model::finding::{Finding, Findings};
use crate::model::inventory::Content;
use crate::model::report::{Kind, Report, SCHEMA_VERSION, Verdict};
use crate::verify::Verified;

/// How an install stands to what was published.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[must_use = "a difference is a value, not an error"]
#[non_exhaustive]
pub struct Comparison {
    /// The version of this shape.
    pub schema: u32,
    /// Verified if every package is [`Status::Identical`], and every file is in one of them.
    pub verdict: Verdict,
    /// The command, as it was given.
    pub command: String,
    /// The digest of a verified package tree, which its seal has too. A native command is sealed alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<Digest>,
    /// Every covered package. The owner is first.
    pub packages: Vec<PackageComparison>,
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
    /// Its real folder.
    pub path: String,
    /// The outcome.
    pub status: Status,
    /// The regular files that it has.
    pub file_count: u64,
    /// The `name@version` whose tarball holds it, if it is bundled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bundled_in: Option<String>,
    /// Every difference that nothing explains.
    pub changes: Vec<FileChange>,
    /// Every difference that an installer makes by design.
    pub allowances: Vec<Allowance>,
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

impl Comparison {
    pub(super) fn of(install: &Install, shelf: &Shelf) -> Self {
        let (mut trail, mut findings) = (Trail::default(), Findings::default());
        let mut packages: Vec<_> = (0..install.packages.len())
            .map(|index| PackageComparison::of(install, shelf, index, &mut trail, &mut findings))
            .collect();
        for (index, finding) in lineage::objections(install, shelf, &mut trail) {
            packages[index].status = Status::Undeclared;
            findings.push(finding);
        }
        findings.extend(install.homeless.iter().map(|real| homeless(real, &install.verified)));
        findings.note(install.verified.request().progress.proceed());

        let report = match findings.is_empty() {
            true => install.verified.report().clone(),
            false => install.verified.refuse(findings).report().clone(),
        };
        Self {
            schema: SCHEMA_VERSION,
            verdict: report.verdict,
            command: report.command.clone(),
            digest: report.digest.filter(|_| report.kind == Some(Kind::PackageTree)),
            packages,
            unused_tarballs: shelf.unused.iter().map(|path| path.to_string_lossy().into_owned()).collect(),
            findings: report.findings.clone(),
            omitted_findings: report.omitted_findings,
            report,
        }
    }
}

impl PackageComparison {
    fn of(
        install: &Install,
        shelf: &Shelf,
        index: usize,
        trail: &mut Trail,
        findings: &mut Findings,
    ) -> Self {
        let package = &install.packages[index];
        let source = shelf.source(index);
        let (changes, allowances) = match source {
            Some(source) => Pair::new(install, shelf, index, source, shelf.terms(index).as_deref())
                .compare(trail, findings),
            None => {
                let (why, help) = shelf.absence(index);
                let message = format!("could not be compared: {why}");
                findings.push(Finding::new(Code::UnpublishedContent, &package.folder, message).help(help));
                Default::default()
            }
        };
        let files =
            package.entries.iter().filter(|(_, it)| matches!(it, Content::File { .. } | Content::Shim(_)));
        Self {
            name: package.name.clone(),
            version: package.version.clone(),
            path: package.folder.to_string(),
            status: match source {
                None => Status::Uncompared,
                Some(_) if changes.is_empty() => Status::Identical,
                Some(_) => Status::Different,
            },
            file_count: files.count() as u64,
            bundled_in: source.and_then(|source| source.bundler).map(|it| install.packages[it].label()),
            changes,
            allowances,
        }
    }
}

fn homeless(real: &str, verified: &Verified) -> Finding {
    match verified.declaration() {
        Some(declaration) if verified.subject().owner().is_none() => {
            let message =
                format!("could not be compared: it is in no install of {}", declaration.package_name);
            Finding::new(Code::UnpublishedContent, real, message)
                .help("Check it against its publisher's checksum, or name the package that holds it with `--package`.")
        }
        _ => Finding::new(Code::UnpublishedContent, real, "belongs to no package"),
    }
}
