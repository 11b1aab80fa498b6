//! Runs the stages in order, and gathers their findings. It draws no conclusion.

use std::collections::{HashMap, HashSet};

use crate::fs::{Fault, Found, Trail, Workers};
use crate::model::code::Code;
use crate::model::declaration::Declaration;
use crate::model::finding::{Finding, Findings};
use crate::model::inventory::{Inventory, Package, Root};
use crate::model::path;
use crate::model::report::{Invocation, Kind, Report, Role, RuntimeFile};
use crate::model::request::Request;
use crate::package::graph::{self, Covered};
use crate::package::owner::Lineage;
use crate::package::{Manifests, entrypoint};
use crate::parse::manifest::MANIFEST;
use crate::profile::{self, HostView};
use crate::resolve::interpreter::{self, Interpreter};
use crate::resolve::{self, Resolved, libraries, native};
use crate::tree::closing::Watch;
use crate::tree::hash::Hashing;
use crate::tree::snapshot::{self, Scope, SharedRuntime, Snapshot, Survey};
use crate::tree::{Tree, rules, totals};

/// All that was learnt about a command.
pub(crate) struct Examination {
    /// The description so far, with no verdict, digest or findings.
    pub report: Report,
    pub findings: Findings,
    /// Present if every covered file was hashed.
    pub evidence: Option<Evidence>,
}

pub(crate) struct Evidence {
    pub inventory: Inventory,
    /// The real folder of each of the inventory's roots.
    pub folders: Vec<String>,
    /// Absent if no interpreter was accepted.
    pub invocation: Option<Invocation>,
    pub watch: Watch,
}

/// What a command starts, and so what has to be hashed.
struct Subject {
    /// Empty for a native command that is covered alone.
    roots: Vec<Covered>,
    interpreter: Option<Interpreter>,
    /// The interpreter, then the libraries.
    runtime: Vec<Found>,
    invocation: Option<Invocation>,
}

pub(crate) fn examine(request: &Request, shared: &mut SharedRuntime) -> Examination {
    examine_with(request, shared, false)
}

/// With `native_owner`, a native command is covered with the declared package, if that holds it.
pub(crate) fn examine_with(request: &Request, shared: &mut SharedRuntime, native_owner: bool) -> Examination {
    let mut examiner = Examiner {
        request,
        native_owner,
        trail: Trail::new(request.options.limits),
        manifests: Manifests::new(request.options.limits),
        workers: Workers::new(request.threads, request.progress.clone()),
        report: Report::blank(&request.command),
        findings: Findings::default(),
    };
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

impl Examiner<'_> {
    fn run(&mut self, shared: &mut SharedRuntime) -> Result<Option<Evidence>, Finding> {
        let options = &self.request.options;
        let resolved = resolve::command(self.request, &mut self.trail, &mut self.findings)?;
        resolved.describe(&mut self.report);
        let declaration = self.declaration(&resolved)?;
        let Some(mut subject) = self.subject(&resolved, &declaration)? else { return Ok(None) };
        self.add_libraries(&resolved, &mut subject);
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
            options.profile.and_then(|_| self.judge_as_host(&resolved, &declaration, &subject, &mut survey));
        if self.findings.has(Code::OversizedTree) {
            return Ok(None);
        }

        let heads = HashMap::from([(resolved.target.stamp, resolved.head.clone())]);
        let hashing = Hashing { sha256: options.profile.is_some(), heads: &heads, workers: &self.workers };
        let Some(snapshot) = survey.hash(&hashing, shared, &mut self.findings)? else { return Ok(None) };
        self.require_hashed(&resolved, &subject, &survey, &snapshot);
        self.report.host_identity =
            host.and_then(|host| self.findings.note(host.identity(&survey, &snapshot)));

        let watch =
            Watch { sightings: std::mem::take(&mut self.trail).into_sightings(), trees: survey.trees };
        rules::check_writers(&watch.sightings, resolved.target.stamp.owner, &mut self.findings);
        watch.recheck(&self.workers, &mut self.findings)?;
        Ok(Some(self.evidence(&resolved, subject, packages, snapshot, watch)))
    }

    fn declaration(&mut self, resolved: &Resolved) -> Result<Declaration, Finding> {
        let given = self.request.declaration.clone();
        self.report.declaration = given.or_else(|| Declaration::known().remove(resolved.name()));
        self.report.declaration.clone().ok_or_else(|| {
            entrypoint::undeclared(
                resolved,
                &Lineage::of(&resolved.target.real, &mut self.manifests, &mut self.trail),
            )
        })
    }

    fn subject(
        &mut self,
        resolved: &Resolved,
        declaration: &Declaration,
    ) -> Result<Option<Subject>, Finding> {
        let Self { request, trail, manifests, report, findings, .. } = self;
        let target = &resolved.target.real;
        if let Some(executable) = resolved.executable {
            report.kind = Some(Kind::Native);
            native::check(resolved, executable, declaration, findings);
            let invocation =
                Invocation { program: target.clone(), argv0: resolved.command.path.clone(), args: vec![] };
            let lineage = self.native_owner.then(|| Lineage::of(target, manifests, trail));
            let owner = lineage.as_ref().and_then(|it| it.owner(declaration.package_name.as_str(), findings));
            let roots = owner.map(|owner| graph::cover(owner, request, manifests, trail, findings));
            return Ok(Some(Subject {
                roots: roots.transpose()?.unwrap_or_default(),
                interpreter: None,
                runtime: vec![],
                invocation: Some(invocation),
            }));
        }

        let lineage = Lineage::of(target, manifests, trail);
        let Some(owner) = lineage.owner(declaration.package_name.as_str(), findings) else {
            if !lineage.is_broken() || lineage.holder().is_some() {
                findings.push(entrypoint::not_owned(resolved, &lineage, &declaration.package_name));
            }
            return Ok(None);
        };
        report.kind = Some(Kind::PackageTree);
        report.step(Role::Owner, &owner.folder);
        entrypoint::check(resolved, owner, declaration, trail, findings);

        let interpreter = interpreter::of_script(resolved, request, trail, findings);
        let interpreter = findings.note(interpreter);
        let invocation = interpreter.as_ref().map(|Interpreter { node, shebang }| {
            report.step(Role::Interpreter, &node.found.real);
            let args = shebang.flags.iter().chain([target]).cloned().collect();
            Invocation { program: node.found.real.clone(), argv0: shebang.node.clone(), args }
        });
        let runtime = interpreter.iter().map(|interpreter| interpreter.node.found.clone()).collect();
        let roots = graph::cover(owner, request, manifests, trail, findings)?;
        Ok(Some(Subject { roots, interpreter, runtime, invocation }))
    }

    /// Adds to the runtime what the interpreter or a native command loads.
    fn add_libraries(&mut self, resolved: &Resolved, subject: &mut Subject) {
        let program = match (&subject.interpreter, resolved.executable) {
            (Some(interpreter), _) => &interpreter.node.found,
            (None, Some(executable)) if executable.runs_here() => &resolved.target,
            _ => return,
        };
        let found = self.findings.note(libraries::of(program, &mut self.trail)).unwrap_or_default();
        subject.runtime.extend(found.covered);
        self.report.runtime.system_libraries = found.system;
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

    /// Resolves the folders that the caller lets the load guard admit.
    fn admit_folders(&mut self) {
        for folder in &self.request.options.allow_load {
            let found = resolve::locate(folder, self.request).and_then(|path| {
                let found = self
                    .trail
                    .follow("/", path)?
                    .filter(|found| found.stamp.is_folder() && !folder.is_empty());
                found.ok_or_else(|| {
                    Finding::new(
                        Code::Unreadable,
                        folder,
                        "is to be admitted by the load guard, but is not a folder",
                    )
                    .help("Create the folder, or drop it from `--allow-load`.")
                })
            });
            self.report.runtime.allow_load.extend(self.findings.note(found).map(|found| found.real));
        }
        self.report.runtime.allow_load.sort();
        self.report.runtime.allow_load.dedup();
    }

    /// Every package in a tree, whether or not a dependency reaches it.
    fn packages(&mut self, tree: &Tree) -> Result<Vec<Package>, Finding> {
        let mut packages = Vec::new();
        for node in tree.nodes.iter().filter(|node| node.stamp.is_folder()) {
            if path::package_folder(&node.path) == &*node.path {
                self.request.progress.proceed()?;
                let summary = self.manifests.summary(&tree.real(node), &mut self.trail);
                let package = self.findings.note(summary).flatten().map(|summary| summary.package.clone());
                packages.extend(package.map(|package| Package { folder: node.path.to_string(), ..package }));
            }
        }
        Ok(packages)
    }

    /// Requires that the entrypoint was hashed, and that each covered manifest was parsed from the
    /// bytes that were hashed. Files are matched by stamp, as a disk may ignore the case of names.
    fn require_hashed(
        &mut self,
        resolved: &Resolved,
        subject: &Subject,
        survey: &Survey,
        snapshot: &Snapshot,
    ) {
        let files =
            || survey.trees.iter().zip(&snapshot.trees).flat_map(|(tree, hashed)| tree.files().zip(hashed));
        if !files().any(|(node, _)| node.stamp == resolved.target.stamp) && self.findings.is_empty() {
            self.findings.push(Fault::changed(&resolved.target.real));
        }
        if subject.roots.is_empty() {
            return;
        }
        let hashed: HashSet<_> = files()
            .filter(|(node, _)| path::basename(&node.path).eq_ignore_ascii_case(MANIFEST))
            .map(|(node, hashed)| (node.stamp, hashed.digest))
            .collect();
        let roots: HashSet<&str> = survey.trees.iter().map(|tree| tree.folder.as_str()).collect();
        let stale = self.manifests.iter().filter(|(folder, summary)| {
            !hashed.contains(&(summary.stamp, summary.digest))
                && path::ancestors(folder).any(|it| roots.contains(it))
        });
        if self.findings.is_empty() {
            self.findings
                .extend(stale.map(|(folder, _)| Fault::changed(path::join(folder, MANIFEST)).into()));
        }
    }

    fn evidence(
        &mut self,
        resolved: &Resolved,
        subject: Subject,
        packages: Vec<Vec<Package>>,
        snapshot: Snapshot,
        watch: Watch,
    ) -> Evidence {
        let runtime = subject.runtime.into_iter().zip(snapshot.runtime);
        let mut runtime =
            runtime.map(|(file, hashed)| RuntimeFile { path: file.real, digest: hashed.digest });
        self.report.runtime.interpreter = subject.interpreter.and_then(|_| runtime.next());
        self.report.runtime.libraries = runtime.collect();

        let mut covered = subject.roots.into_iter();
        let mut roots = Vec::new();
        for ((tree, hashed), packages) in watch.trees.iter().zip(snapshot.trees).zip(packages) {
            let (label, uses) = covered.next().map(|root| (root.label, root.uses)).unwrap_or_default();
            let root = Root { label, uses, packages, entries: snapshot::entries(tree, &hashed) };
            self.report.list(&tree.folder, &root);
            roots.push(root);
        }
        let folders: Vec<String> = watch.trees.iter().map(|tree| tree.folder.clone()).collect();
        let entrypoint =
            path::within(&folders[0], &resolved.target.real).expect("the first root holds the target");
        let inventory = Inventory { entrypoint: entrypoint.to_owned(), roots };
        Evidence { inventory, folders, invocation: subject.invocation, watch }
    }
}
