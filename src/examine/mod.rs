//! Runs the stages in order, and gathers their findings. It draws no conclusion.

mod evidence;
mod subject;

use std::collections::HashMap;

pub(crate) use self::evidence::Evidence;
use self::evidence::Reading;
use self::subject::Subject;
use crate::fs::{Trail, Workers};
use crate::model::code::Code;
use crate::model::declaration::Declaration;
use crate::model::finding::{Finding, Findings};
use crate::model::report::Report;
use crate::model::request::Request;
use crate::package::Manifests;
use crate::profile::{self, HostView};
use crate::resolve::{self, Resolved};
use crate::tree::hash::Hashing;
use crate::tree::snapshot::{Scope, SharedRuntime, Survey};
use crate::tree::{Tree, rules, totals};

/// All that was learnt about a command.
pub(crate) struct Examination {
    /// The description so far, with no verdict, digest or findings.
    pub report: Report,
    pub findings: Findings,
    /// Present if every covered file was hashed.
    pub evidence: Option<Evidence>,
}

pub(crate) fn examine(request: &Request, shared: &mut SharedRuntime) -> Examination {
    examine_with(request, shared, false)
}

/// With `native_owner`, a native command is covered with the declared package, if that holds it.
pub(crate) fn examine_with(request: &Request, shared: &mut SharedRuntime, native_owner: bool) -> Examination {
    let mut examiner = Examiner::new(request, native_owner);
    let evidence = examiner.run(shared);
    let Examiner { report, mut findings, .. } = examiner;
    Examination { evidence: findings.note(evidence).flatten(), report, findings }
}

/// A stage returns a finding when nothing more can be learnt, and records one when it can go on.
struct Examiner<'a> {
    request: &'a Request,
    native_owner: bool,
    trail: Trail,
    manifests: Manifests,
    workers: Workers,
    report: Report,
    findings: Findings,
}

impl<'a> Examiner<'a> {
    fn new(request: &'a Request, native_owner: bool) -> Self {
        Self {
            request,
            native_owner,
            trail: Trail::new(request.options.limits),
            manifests: Manifests::new(request.options.limits),
            workers: Workers::new(request.threads, request.progress.clone()),
            report: Report::blank(&request.command),
            findings: Findings::default(),
        }
    }

    fn run(&mut self, shared: &mut SharedRuntime) -> Result<Option<Evidence>, Finding> {
        let resolved = resolve::command(self.request, &mut self.trail, &mut self.findings)?;
        resolved.describe(&mut self.report);
        let reading = self.read(&resolved, shared);
        let sightings = std::mem::take(&mut self.trail).into_sightings();
        rules::check_writers(&sightings, resolved.target.stamp.owner, &mut self.findings);
        reading?.map(|reading| self.close(&resolved, reading, sightings)).transpose()
    }

    /// Finds what a command covers, and hashes it.
    fn read(&mut self, resolved: &Resolved, shared: &mut SharedRuntime) -> Result<Option<Reading>, Finding> {
        let options = &self.request.options;
        let declaration = self.declaration(resolved)?;
        let Some(mut subject) = self.subject(resolved, &declaration)? else { return Ok(None) };
        self.add_libraries(resolved, &mut subject);
        self.admit_folders();

        let scope = match subject.roots.as_slice() {
            [] => Scope::File(&resolved.target),
            roots => Scope::Folders(roots.iter().map(|root| &root.folder).collect()),
        };
        let Self { trail, workers, findings, .. } = self;
        let mut survey = Survey::take(&scope, &subject.runtime, options.limits, workers, trail, findings)?;
        (self.report.file_count, self.report.total_bytes) = totals(&survey.trees);
        let packages = survey.trees.iter().map(|tree| self.packages(tree)).collect::<Result<Vec<_>, _>>()?;
        let host =
            options.profile.and_then(|_| self.judge_as_host(resolved, &declaration, &subject, &mut survey));
        if self.findings.has(Code::OversizedTree) {
            return Ok(None);
        }

        let heads = HashMap::from([(resolved.target.stamp, resolved.head.clone())]);
        let hashing = Hashing { sha256: options.profile.is_some(), heads: &heads, workers: &self.workers };
        let Some(snapshot) = survey.hash(&hashing, shared, &mut self.findings)? else { return Ok(None) };
        self.require_hashed(resolved, &subject, &survey, &snapshot);
        self.report.host_identity =
            host.and_then(|host| self.findings.note(host.identity(&survey, &snapshot)));
        Ok(Some(Reading { subject, trees: survey.trees, packages, snapshot }))
    }

    /// Applies the host's rules. The `env` that it hashes joins the survey, but not the fingerprint.
    fn judge_as_host(
        &mut self,
        resolved: &Resolved,
        declaration: &Declaration,
        subject: &Subject,
        survey: &mut Survey,
    ) -> Option<HostView> {
        let interpreter = subject.interpreter.as_ref();
        let seen = profile::Seen {
            request: self.request,
            declaration,
            resolved,
            interpreter,
            tree: &survey.trees[0],
        };
        let host = profile::judge(&seen, &mut self.trail, &mut self.findings)?;
        survey.runtime.extend(host.env().map(Tree::of_file));
        Some(host)
    }
}
