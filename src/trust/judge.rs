//! Holds what was examined to the approvals. Each refusal ends with the command that settles it.

use super::command::installed_around;
use super::hold;
use super::record::{self, ApprovedRelease, ApprovedRuntime, Head};
use super::shelf::{Shelf, Stored};
use super::{Trust, approve_line, flags_to_declare};
use crate::examine::{Evidence, Examination};
use crate::model::approval::{Approval, Held};
use crate::model::code::Code;
use crate::model::finding::{Finding, Findings};
use crate::model::report::Kind;
use crate::model::request::Request;
use crate::parse::version::version_in_path;

/// Enough approved versions to name in a message.
const NAMED_VERSIONS: usize = 5;

pub(super) struct Judge<'a> {
    pub trust: &'a Trust,
    /// As the caller made it.
    pub request: &'a Request,
}

impl Judge<'_> {
    /// Lets a package with no approval pass, unless it stands in an approved package's place.
    pub(super) fn unapproved(&self, examination: &mut Examination) -> Result<(), Finding> {
        let Examination { inquiry, findings, .. } = examination;
        inquiry.held = Some(Held::new(Approval::None));
        let (Some(resolved), Some(declaration)) = (&inquiry.resolved, &inquiry.declaration) else {
            return Ok(());
        };
        let native_names =
            declaration.native_executable_names.iter().filter(|_| resolved.executable.is_some());
        let mut tie = None;
        for name in native_names.map(String::as_str).chain([resolved.name()]) {
            let bound = self.trust.binding(name)?;
            tie = bound
                .map(|it| format!("has the name of `{name}`, which is approved as {}", it.package))
                .or(tie);
        }
        for package in installed_around(&resolved.target.real) {
            if self.trust.releases(&package)?.exists {
                tie = Some(format!("lies in the folder of {package}, which is held to its approvals"));
            }
        }
        if let Some(tie) = tie {
            let declared = declaration.package_name.as_str();
            let message = format!("{tie}, but is declared as {declared}, which has no approval");
            let flags = flags_to_declare(declaration);
            let help =
                format!("If you expected that, {}.", approve_line(self.request, Some(self.trust), &flags));
            findings.push(Finding::new(Code::SealMismatch, &resolved.target.real, message).help(help));
            inquiry.held = Some(Held::new(Approval::Changed));
        }
        Ok(())
    }

    /// Requires an approved release and an approved runtime. `release` gave the examination its terms.
    pub(super) fn approved(
        &self,
        examination: &mut Examination,
        shelf: &Shelf,
        release: Option<Stored<ApprovedRelease>>,
    ) {
        let mut held = Held::new(Approval::Changed);
        held.file = release.as_ref().map(|release| release.path.clone());
        if examination.evidence.is_some() {
            let mut findings = Findings::default();
            findings
                .note(self.release(examination, shelf, release.as_ref()).map_err(|it| self.with_remedy(it)));
            let evidence = examination.evidence.as_ref().expect("it was just seen");
            let runtime = findings.note(self.runtime(evidence).map_err(|it| self.with_remedy(it)));
            let follows =
                release.as_ref().is_some_and(|it| it.head.follow.is_some()) && self.trust.can_follow();
            held.follows = follows && runtime.is_some() && examination.findings.is_empty();
            if findings.is_empty() {
                held.approval = Approval::Approved;
                // Its own update would build such files again, and then be refused.
                held.follows &= release.as_ref().is_some_and(|it| it.head.unpublished.is_empty());
            }
            examination.findings.merge(findings);
        }
        let given = examination.inquiry.request.anchored_options();
        examination.inquiry.widened =
            release.map(|it| it.head.options.widened_by(&given)).unwrap_or_default();
        examination.inquiry.held = Some(held);
    }

    fn release(
        &self,
        examination: &mut Examination,
        shelf: &Shelf,
        release: Option<&Stored<ApprovedRelease>>,
    ) -> Result<(), Finding> {
        let evidence = examination.evidence.as_ref().expect("only evidence is judged");
        if release.is_some_and(|release| hold::has_files_of(release, examination)) {
            examination.inquiry.vouched.push(evidence.digest);
            return Ok(());
        }
        let (digest, place) = (evidence.digest, evidence.hashed.roots[0].place());
        let version = version(examination);
        let mismatch = |message: String| Err(Finding::new(Code::SealMismatch, &place, message));
        let subject =
            version.as_ref().map_or("is a release".into(), |version| format!("is version {version}"));
        if shelf.is_revoked(version.as_deref()) || shelf.outweighs(digest) {
            return mismatch(format!("{subject}, which is revoked"));
        }

        // The search passed over approvals that do not count. One that was meant for this is the cause.
        let word = record::word(version.as_deref());
        shelf.find::<ApprovedRelease>(digest)?;
        if release.is_none_or(|release| release.head.label().version != word) {
            let mut own = shelf.labels.iter().filter(|label| label.version == word);
            own.try_for_each(|label| shelf.read::<ApprovedRelease>(label).map(drop))?;
        }
        let Some(release) = release else {
            return mismatch(format!("{subject}, and no release of its package is approved"));
        };
        let seal = release.seal()?;
        examination.findings.extend(seal.unpacked_mismatch(examination));
        let Some(differences) = seal.judge_install(examination) else { return Ok(()) };
        if release.head.label().version == word {
            return mismatch(format!("differs from its approval in {differences}"));
        }
        let (approved, nearest) = (listed(&shelf.versions()), release.head.label().version);
        let is_native = examination.subject.as_ref().is_some_and(|subject| subject.kind() == Kind::Native);
        let detail =
            if is_native { String::new() } else { format!(". It differs from {nearest} in {differences}") };
        mismatch(format!("{subject}, and only {approved} approved{detail}"))
    }

    fn runtime(&self, evidence: &Evidence) -> Result<(), Finding> {
        let Some(runtime) = ApprovedRuntime::of(evidence) else { return Ok(()) };
        let shelf = self.trust.runtimes()?;
        if shelf.find::<ApprovedRuntime>(runtime.digest())?.is_some() {
            return Ok(());
        }
        let runtime = runtime.with_version(evidence);
        let versions = shelf.versions();
        let why = match &runtime.version {
            version if shelf.is_revoked(version.as_deref()) => "is revoked".to_owned(),
            Some(version) if versions.contains(version) => {
                "is not the build of it that is approved".to_owned()
            }
            Some(_) if !versions.is_empty() => format!("is not approved: only {}", listed(&versions)),
            _ => "is not approved".to_owned(),
        };
        let file = evidence.hashed.runtime().next().expect("a runtime has a file");
        let message = format!("the command would run with {}, which {why}", runtime.words());
        Err(Finding::new(Code::SealMismatch, &file.real, message))
    }

    fn with_remedy(&self, finding: Finding) -> Finding {
        let approve = approve_line(self.request, Some(self.trust), "");
        match finding.code {
            Code::SealMismatch => {
                finding.help(format!("If you did not expect this, reinstall. To review it, {approve}."))
            }
            Code::BadSignature => finding.help(format!("To approve it with a listed key, {approve}.")),
            Code::DamagedApproval => finding.help(format!("Restore the file, or {approve}.")),
            _ => finding,
        }
    }
}

fn version(examination: &Examination) -> Option<String> {
    match examination.subject.as_ref()?.owner() {
        Some(owner) => owner.manifest.version.clone(),
        None => Some(version_in_path(&examination.inquiry.resolved.as_ref()?.target.real)?.to_string()),
    }
}

/// `2.0.0 is`, or `2.0.0, 1.0.0 and 3 more are`.
fn listed(versions: &[String]) -> String {
    match versions {
        [only] => format!("{only} is"),
        [some @ .., last] if versions.len() <= NAMED_VERSIONS => {
            format!("{} and {last} are", some.join(", "))
        }
        _ => {
            let (named, rest) = versions.split_at(NAMED_VERSIONS.min(versions.len()));
            format!("{} and {} more are", named.join(", "), rest.len())
        }
    }
}
