//! Makes the [`Report`]. It is a view for people and other programs, and no verdict reads it back.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::examine::{Evidence, Form, HashedFile, Inquiry, Subject};
use crate::fs::Workers;
use crate::model::inventory::{self, Content, package_digest};
use crate::model::report::{NativeFile, Package, Report, Role, RuntimeFile};
use crate::resolve::Resolved;
use crate::tree::HashedRoot;

/// An install with no more than this starts no thread for its report.
const PACKAGES_PER_JOB: usize = 32;

/// As much as was established, with nothing that carries authority.
pub(crate) fn describe(inquiry: &Inquiry, subject: Option<&Subject>, evidence: Option<&Evidence>) -> Report {
    let mut report = Report::blank(&inquiry.request.command);
    report.declaration.clone_from(&inquiry.declaration);
    report.changes.clone_from(&inquiry.changes);
    report.widened.clone_from(&inquiry.widened);
    report.ignored.clone_from(&inquiry.ignored);
    report.approval = inquiry.held.as_ref().map(|held| held.approval);
    report.approval_file = inquiry.held.as_ref().and_then(|held| held.file.clone());
    inquiry.resolved.iter().for_each(|resolved| add_way(&mut report, resolved));
    let Some(subject) = subject else { return report };
    add_subject(&mut report, subject);

    let Some(Evidence { hashed, .. }) = evidence else { return report };
    let runtime_file = |file: &HashedFile| RuntimeFile { path: file.real.to_string(), digest: file.digest };
    report.runtime.interpreter = hashed.interpreter.as_ref().map(runtime_file);
    report.runtime.libraries = hashed.libraries.iter().map(runtime_file).collect();
    let workers = Workers::new(inquiry.request.threads, Default::default());
    hashed.roots.iter().for_each(|root| add_root(&mut report, root, &workers));
    add_declarations(&mut report, subject);
    if let (Form::Native { owner: Some(owner), .. }, Some(file)) =
        (&subject.form, report.native_files.first_mut())
    {
        file.package.clone_from(&owner.manifest.name);
    }
    report
}

fn add_way(report: &mut Report, resolved: &Resolved) {
    let Resolved { command, target, .. } = resolved;
    report.step(Role::Command, &command.path);
    for link in command.found.links.iter().filter(|link| ***link != *command.path) {
        report.step(Role::Link, link);
    }
    if let Some(shim) = resolved.shim() {
        report.step(Role::Shim, shim);
        target.links.iter().for_each(|link| report.step(Role::Link, link));
    }
    report.step(Role::Entrypoint, &target.real);
}

fn add_subject(report: &mut Report, subject: &Subject) {
    report.kind = Some(subject.kind());
    report.runtime.system_libraries.clone_from(&subject.libraries.system);
    report.runtime.allow_load = subject.allow_load.iter().map(String::from).collect();
    subject.owner().iter().for_each(|owner| report.step(Role::Owner, &owner.folder));
    subject.interpreter().iter().for_each(|it| report.step(Role::Interpreter, &it.node.found.real));
    report.folders = subject.added_roots().map(|root| root.found.real.to_string()).collect();
    match &subject.form {
        Form::Native { owner: None, .. } => report.matched_by_name_only = true,
        Form::Native { owner: Some(owner), .. } => report.packages.push(Package {
            name: owner.manifest.name.clone(),
            version: owner.manifest.version.clone(),
            path: owner.folder.to_string(),
            package_digest: None,
            install_scripts: owner.manifest.install_scripts.clone(),
            license: owner.manifest.license.clone(),
            dependencies: Vec::new(),
        }),
        Form::Script { .. } | Form::Folder => {}
    }
}

fn add_root(report: &mut Report, HashedRoot { folder, contents, .. }: &HashedRoot, workers: &Workers) {
    let describe = |package: &inventory::Package| Package {
        name: package.name.clone(),
        version: package.version.clone(),
        path: folder.join(&package.folder).into(),
        package_digest: Some(package_digest(contents.own_files(&package.folder))),
        install_scripts: package.install_scripts.clone(),
        license: None,
        dependencies: Vec::new(),
    };
    let batches = contents.packages.chunks(PACKAGES_PER_JOB);
    let packages = workers.map(batches, |(), batch| batch.iter().map(describe).collect::<Vec<_>>());
    report.packages.extend(packages.expect("nobody can cancel these workers").into_iter().flatten());
    for entry in contents.entries.iter().filter(|entry| entry.stamp.is_file()) {
        report.file_count += 1;
        report.total_bytes = report.total_bytes.saturating_add(entry.stamp.size);
        if let Content::File { native: Some(executable), digest, .. } = entry.content {
            let package = contents.package_of(&entry.path).and_then(|package| package.name.clone());
            report.native_files.push(NativeFile {
                path: folder.join(&entry.path).into(),
                digest,
                executable,
                package,
            });
        }
    }
}

/// Gives each package its licence and its dependencies.
fn add_declarations(report: &mut Report, subject: &Subject) {
    let licenses: HashMap<&str, &String> =
        subject.licenses.iter().map(|(folder, it)| (&**folder, it)).collect();
    let listed: HashSet<&str> = report.packages.iter().map(|package| package.path.as_str()).collect();
    let mut edges: HashMap<&str, BTreeSet<&str>> = HashMap::new();
    for edge in subject.dependencies.iter().filter(|edge| edge.from != edge.to && listed.contains(&*edge.to))
    {
        edges.entry(&edge.from).or_default().insert(&edge.to);
    }
    for package in &mut report.packages {
        package.license = licenses.get(package.path.as_str()).copied().cloned();
        package.dependencies =
            edges.remove(package.path.as_str()).into_iter().flatten().map(String::from).collect();
    }
}
