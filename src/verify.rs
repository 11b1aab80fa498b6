//! The verdict. This is the only place that makes a [`Verified`].

use std::fmt;

use crate::examine::{Evidence, Examination, examine};
use crate::fs::Workers;
use crate::model::code::Code;
use crate::model::digest::{Digest, Transcript};
use crate::model::finding::{Finding, Findings};
use crate::model::inventory::Inventory;
use crate::model::report::{Invocation, Kind, Report, Verdict};
use crate::model::request::Request;
use crate::tree::snapshot::SharedRuntime;

/// Proof that a command starts its declared package, and that all of the package was hashed.
#[must_use = "start it with `handoff`, or keep its fingerprint"]
pub struct Verified {
    report: Report,
    fingerprint: Digest,
    invocation: Invocation,
    evidence: Evidence,
    request: Request,
}

/// A command that is not verified, with the reasons.
#[derive(Clone, Debug)]
pub struct Refusal(Box<Report>);

/// Verifies a command. It executes nothing, writes nothing and uses no network.
///
/// # Errors
/// Whatever cannot be established is a [`Refusal`], failures to read included.
pub fn verify(request: &Request) -> Result<Verified, Refusal> {
    conclude(examine(request, &mut SharedRuntime::new()), request)
}

/// Verifies commands in turn, hashing an interpreter or library that they share only once.
pub fn verify_each(requests: &[Request]) -> impl Iterator<Item = Result<Verified, Refusal>> {
    let mut shared = SharedRuntime::new();
    requests.iter().map(move |request| conclude(examine(request, &mut shared), request))
}

pub(crate) fn conclude(examination: Examination, request: &Request) -> Result<Verified, Refusal> {
    let Examination { mut report, findings, evidence } = examination;
    let complete = evidence.and_then(|evidence| Some((evidence.invocation.clone()?, evidence)));
    let Some((invocation, evidence)) = complete.filter(|_| findings.is_empty()) else {
        return Err(Refusal::new(report, findings));
    };

    let digest = evidence.digest;
    let fingerprint = fingerprint(&report, digest, &invocation);
    report.verdict = Verdict::Verified;
    report.digest = Some(digest);
    report.fingerprint = Some(fingerprint);
    report.invocation = Some(invocation.clone());
    Ok(Verified { report, fingerprint, invocation, evidence, request: request.clone() })
}

/// Hosts store fingerprints, so this encoding is fixed. docs/digests.md specifies it.
fn fingerprint(report: &Report, digest: Digest, invocation: &Invocation) -> Digest {
    let declaration = serde_json::to_string(&report.declaration).expect("a declaration is plain data");
    let mut transcript = Transcript::new();
    transcript.record(&["treeseal-fingerprint-1", &declaration, &digest.hex()]);
    for file in report.runtime.interpreter.iter().chain(&report.runtime.libraries) {
        transcript.record(&["runtime", &file.path, &file.digest.hex()]);
    }
    transcript.record(&["program", &invocation.program, &invocation.argv0]);
    invocation.args.iter().for_each(|arg| transcript.record(&["arg", arg]));
    report.runtime.allow_load.iter().for_each(|folder| transcript.record(&["allow-load", folder]));
    transcript.finish()
}

impl Verified {
    /// The full description.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// Equal for the same install, wherever it stands.
    pub fn digest(&self) -> Digest {
        self.evidence.digest
    }

    /// Equal when the same thing would start. Bind authority to this.
    pub fn fingerprint(&self) -> Digest {
        self.fingerprint
    }

    pub(crate) fn invocation(&self) -> &Invocation {
        &self.invocation
    }

    pub(crate) fn inventory(&self) -> &Inventory {
        &self.evidence.inventory
    }

    pub(crate) fn request(&self) -> &Request {
        &self.request
    }

    /// The real folders that may supply modules, or nothing for a native command.
    pub(crate) fn loadable(&self) -> Option<Vec<&str>> {
        let folders = self.evidence.folders.iter().chain(&self.report.runtime.allow_load);
        (self.report.kind == Some(Kind::PackageTree)).then(|| folders.map(String::as_str).collect())
    }

    /// Each covered root, with its real folder.
    #[cfg(feature = "compare")]
    pub(crate) fn roots(&self) -> impl Iterator<Item = (&str, &crate::model::inventory::Root)> {
        self.evidence.folders.iter().map(String::as_str).zip(&self.evidence.inventory.roots)
    }

    /// Repeats the closing pass.
    pub(crate) fn recheck(&self) -> Result<(), Refusal> {
        let workers = Workers::new(self.request.threads, self.request.progress.clone());
        let mut findings = Findings::default();
        let finished = self.evidence.watch.recheck(&workers, &mut findings);
        findings.note(finished);
        if findings.is_empty() { Ok(()) } else { Err(Refusal::new(self.report.clone(), findings)) }
    }

    /// Withdraws the verdict, for a reason found later.
    pub(crate) fn refuse(&self, finding: Finding) -> Refusal {
        let mut findings = Findings::default();
        findings.push(finding);
        Refusal::new(self.report.clone(), findings)
    }
}

impl fmt::Debug for Verified {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Verified").field(&self.report).finish()
    }
}

impl Refusal {
    /// Strips a report of everything that carries authority.
    pub(crate) fn new(mut report: Report, mut findings: Findings) -> Self {
        if findings.is_empty() {
            findings.push(Finding::new(Code::Unreadable, &report.command, "could not be examined in full"));
        }
        report.verdict = Verdict::Refused;
        (report.digest, report.fingerprint, report.invocation) = (None, None, None);
        report.host_identity = None;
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
