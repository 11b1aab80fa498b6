//! What a person is shown before an approval is recorded, as `--json` prints it.

use serde::Serialize;

use super::pending::PendingApproval;
use crate::compare::{Comparison, Diff};
use crate::model::change::Changes;
use crate::model::finding::Finding;
use crate::model::options::Options;
use crate::model::report::{Report, SCHEMA_VERSION, Verdict};
use crate::trust::{Follow, TrustError};

/// An install against what was published, and against its last approved release.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[must_use = "nothing is approved until `record`"]
#[non_exhaustive]
pub struct Review {
    /// The version of this shape.
    pub schema: u32,
    /// Verified if it can be approved.
    pub verdict: Verdict,
    /// Whether [`record`](Self::record) has approved it.
    pub recorded: bool,
    /// The file of its approval, once it is recorded.
    pub file: Option<String>,
    /// The name that the command is approved under. A path that no `bin` names has none.
    pub name: Option<String>,
    /// The real program that stands for that name, where `PATH` leads to a dispatcher.
    pub program: Option<String>,
    /// The release's version.
    pub version: Option<String>,
    /// The version of the last approved release, which `changes` are against.
    pub previous: Option<String>,
    /// Whether these very bytes are approved already. They are then not compared again.
    pub already_approved: bool,
    /// Whether recording it lifts a revocation.
    pub was_revoked: bool,
    /// When the releases were published: this one, the previous, and some new dependencies.
    pub published: Vec<Published>,
    /// How the install differs from the last approved release.
    pub changes: Option<Changes>,
    /// The changed text, if it was asked for.
    pub diffs: Vec<PackageDiff>,
    /// How it stands to what was published.
    pub comparison: Option<Comparison>,
    /// The installed releases that the user's own `overrides` chose.
    pub overrides: Vec<String>,
    /// What differs from that and is accepted, as `name@version/path`.
    pub unpublished: Vec<String>,
    /// What runs it, unless it is a native command that brings no library.
    pub runtime: Option<RuntimeReview>,
    /// The options that the approval supplies.
    pub options: Options,
    /// The terms on which it follows updates.
    pub follow: Option<Follow>,
    /// Why it cannot be approved.
    pub findings: Vec<Finding>,
    /// The verification behind it.
    pub report: Report,
    #[serde(skip)]
    pub(super) pending: Option<Box<PendingApproval>>,
}

/// When a registry says that a release was published.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Published {
    /// Its `name@version`.
    pub release: String,
    /// In seconds since 1970.
    pub time: u64,
}

/// One package's changed text.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PackageDiff {
    /// The `name@version` whose tarball it is against.
    pub against: String,
    /// The difference.
    pub diff: Option<Diff>,
    /// Why there is none.
    pub problem: Option<String>,
}

/// A runtime, in words.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RuntimeReview {
    /// Such as `Node 24.16.0 with 3 libraries`. The version is the file's own word.
    pub description: String,
    /// The real path of the interpreter, or of the first library.
    pub path: String,
    /// Whether it is approved already. Otherwise it will be, for every command.
    pub already_approved: bool,
    /// Whether recording it lifts a revocation.
    pub was_revoked: bool,
    /// The versions of the runtimes that are approved.
    pub approved_versions: Vec<String>,
}

impl Review {
    /// A review that has established nothing but a verification.
    pub(super) fn of(report: &Report) -> Self {
        Self {
            schema: SCHEMA_VERSION,
            verdict: report.verdict,
            recorded: false,
            file: None,
            name: None,
            program: None,
            version: None,
            previous: None,
            already_approved: false,
            was_revoked: false,
            published: Vec::new(),
            changes: None,
            diffs: Vec::new(),
            comparison: None,
            overrides: Vec::new(),
            unpublished: Vec::new(),
            runtime: None,
            options: Options::default(),
            follow: None,
            findings: report.findings.clone(),
            report: report.clone(),
            pending: None,
        }
    }

    /// Whether recording would let nothing new run, so that there is nothing to ask a person.
    pub fn is_settled(&self) -> bool {
        self.pending.as_ref().is_some_and(|pending| pending.is_settled)
    }

    /// Approves the bytes that were reviewed, and their runtime.
    ///
    /// # Errors
    /// If the review is a refusal, or signing or writing fails. Earlier approvals are then intact.
    pub fn record(&mut self) -> Result<(), TrustError> {
        self.record_if(|_| Ok(()))
    }

    /// The same, unless `check` objects to the trust folder as it stands under the writers' lock.
    pub(super) fn record_if(
        &mut self,
        check: impl FnOnce(&crate::trust::Trust) -> Result<(), TrustError>,
    ) -> Result<(), TrustError> {
        let pending = self.pending.take();
        let pending =
            pending.ok_or_else(|| TrustError::new("the review is a refusal, or was recorded before"))?;
        let (file, report) = pending.record(check)?;
        (self.recorded, self.file, self.report) = (true, Some(file), report);
        Ok(())
    }
}
