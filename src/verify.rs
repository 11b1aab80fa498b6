//! The verdict. This is the only place that makes a [`Verified`].

use std::fmt;
use std::path::Path;
use std::sync::OnceLock;

use crate::describe::describe;
use crate::examine::{Evidence, Examination, Form, Inquiry, SharedRuntime, Subject, examine, examine_folder};
use crate::fingerprint;
use crate::fs::Workers;
use crate::model::approval::{Held, Standing};
use crate::model::code::Code;
use crate::model::declaration::Declaration;
use crate::model::digest::Digest;
use crate::model::finding::{Finding, Findings};
use crate::model::report::{Report, Verdict};
use crate::model::request::Request;

/// Proof that a command starts its declared package, and that all of the package was hashed.
#[must_use = "start it with `handoff`, or keep its fingerprint"]
pub struct Verified {
    inquiry: Inquiry,
    subject: Subject,
    evidence: Evidence,
    /// Made on first need. A start has none.
    report: OnceLock<Report>,
}

/// A command that is not verified, with the reasons.
#[derive(Clone, Debug)]
pub struct Refusal(Box<Report>);

/// Verifies a command by the rules alone, as is needed to seal a changed install. To decide whether
/// it may start, use [`verify`](crate::verify()).
///
/// # Errors
/// Whatever cannot be established is a [`Refusal`], failures to read included.
pub fn verify_ignoring_approvals(request: &Request) -> Result<Verified, Refusal> {
    conclude(examine(request, &mut SharedRuntime::new()))
}

/// Hashes a folder that is no command, such as a plugin, under the rules for an install's files.
/// The request's `command` is the folder's path. The result can be sealed, and cannot be started.
///
/// # Errors
/// As for [`verify_ignoring_approvals`], and if the request has a declaration or a profile, which no
/// folder can meet.
pub fn verify_folder(request: &Request) -> Result<Verified, Refusal> {
    conclude(examine_folder(request))
}

pub(crate) fn conclude(examination: Examination) -> Result<Verified, Refusal> {
    let Examination { inquiry, subject, evidence, findings } = examination;
    let is_complete = |subject: &Subject| !matches!(subject.form, Form::Script { interpreter: None, .. });
    match (subject, evidence) {
        (Some(subject), Some(evidence)) if findings.is_empty() && is_complete(&subject) => {
            Ok(Verified { inquiry, subject, evidence, report: OnceLock::new() })
        }
        (subject, evidence) => {
            Err(Refusal::new(describe(&inquiry, subject.as_ref(), evidence.as_ref()), findings))
        }
    }
}

impl Verified {
    /// The full description.
    pub fn report(&self) -> &Report {
        self.report.get_or_init(|| Report {
            verdict: Verdict::Verified,
            digest: Some(self.digest()),
            fingerprint: Some(self.fingerprint()),
            invocation: self.subject.invocation(),
            host_identity: self.evidence.hashed.host_identity.clone(),
            ..self.description()
        })
    }

    /// Equal for the same install, wherever it stands.
    pub fn digest(&self) -> Digest {
        self.evidence.digest
    }

    /// Equal when the same thing would start. Bind authority to this.
    pub fn fingerprint(&self) -> Digest {
        fingerprint::of(&self.inquiry, &self.subject, &self.evidence)
    }

    /// The declared package's version, unless the command lies in no package.
    pub fn version(&self) -> Option<&str> {
        self.subject.owner()?.manifest.version.as_deref()
    }

    /// How the options in force differ from the recorded ones, in lines that are safe to show.
    pub fn notices(&self) -> Vec<String> {
        let Inquiry { widened, ignored, .. } = &self.inquiry;
        let widened = widened.iter().map(|it| format!("{it} widens the recorded options"));
        let ignored =
            ignored.iter().map(|it| format!("ignored the seal's {it}, a relative path; seal again"));
        widened.chain(ignored).collect()
    }

    /// What its approval means for its start.
    pub fn standing(&self) -> Standing {
        self.inquiry.held.as_ref().map_or(Standing::Unapproved, Held::standing)
    }

    /// Whether a write to this real path would change what was verified.
    pub fn covers(&self, real: &Path) -> bool {
        let hashed = &self.evidence.hashed;
        let way = self.inquiry.resolved.iter().map(|resolved| &resolved.command.found.real);
        let files = hashed.runtime().map(|file| &file.real).chain(way).cloned();
        hashed.roots.iter().map(|root| root.place()).chain(files).any(|place| real.starts_with(place))
    }

    pub(crate) fn request(&self) -> &Request {
        &self.inquiry.request
    }

    /// The one that it was judged by. A folder has none.
    pub(crate) fn declaration(&self) -> Option<&Declaration> {
        self.inquiry.declaration.as_ref()
    }

    pub(crate) fn inquiry(&self) -> &Inquiry {
        &self.inquiry
    }

    pub(crate) fn subject(&self) -> &Subject {
        &self.subject
    }

    pub(crate) fn evidence(&self) -> &Evidence {
        &self.evidence
    }

    /// Repeats the closing pass.
    pub(crate) fn recheck(&self) -> Result<(), Refusal> {
        let request = self.request();
        let findings = self.evidence.recheck(&Workers::new(request.threads, request.progress.clone()));
        if findings.is_empty() { Ok(()) } else { Err(self.refuse(findings)) }
    }

    /// Withdraws the verdict, for reasons found later.
    pub(crate) fn refuse(&self, findings: impl Into<Findings>) -> Refusal {
        Refusal::new(self.description(), findings.into())
    }

    fn description(&self) -> Report {
        describe(&self.inquiry, Some(&self.subject), Some(&self.evidence))
    }
}

impl fmt::Debug for Verified {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Verified").field(self.report()).finish()
    }
}

impl Refusal {
    /// Refuses a request that was not examined at all.
    pub(crate) fn unexamined(request: &Request, finding: Finding) -> Self {
        Self::new(describe(&Inquiry::new(request), None, None), finding.into())
    }

    fn new(mut report: Report, mut findings: Findings) -> Self {
        if findings.is_empty() {
            findings.push(Finding::new(Code::Unreadable, &report.command, "could not be examined in full"));
        }
        (report.findings, report.omitted_findings) = findings.into_sorted();
        Self(Box::new(report))
    }

    /// As much as was established.
    pub fn report(&self) -> &Report {
        &self.0
    }

    /// The reasons, by code and path. There is at least one.
    pub fn findings(&self) -> &[Finding] {
        &self.0.findings
    }
}

/// One line for each finding, safe to show.
impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<String> = self.findings().iter().map(Finding::to_string).collect();
        f.write_str(&lines.join("\n"))
    }
}

impl std::error::Error for Refusal {}
