//! Ties what was parsed to what was hashed, and draws up the inventory.

use std::collections::HashSet;

use super::Examiner;
use super::subject::Subject;
use crate::fs::{Fault, Sighting};
use crate::model::digest::Digest;
use crate::model::finding::Finding;
use crate::model::inventory::{Inventory, Package, Root};
use crate::model::path;
use crate::model::report::{Invocation, RuntimeFile};
use crate::parse::manifest::MANIFEST;
use crate::resolve::Resolved;
use crate::tree::Tree;
use crate::tree::closing::Watch;
use crate::tree::snapshot::{self, Snapshot, Survey};

/// What was hashed, before the closing pass.
pub(super) struct Reading {
    pub subject: Subject,
    pub trees: Vec<Tree>,
    /// For each tree.
    pub packages: Vec<Vec<Package>>,
    pub snapshot: Snapshot,
}

pub(crate) struct Evidence {
    pub inventory: Inventory,
    /// The inventory's.
    pub digest: Digest,
    /// The real folder of each of the inventory's roots.
    pub folders: Vec<String>,
    /// Absent if no interpreter was accepted.
    pub invocation: Option<Invocation>,
    pub watch: Watch,
}

impl Examiner<'_> {
    /// Every package in a tree, whether or not a dependency reaches it.
    pub(super) fn packages(&mut self, tree: &Tree) -> Result<Vec<Package>, Finding> {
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
    pub(super) fn require_hashed(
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

    /// Makes the closing pass, and meanwhile lists what was hashed.
    pub(super) fn close(
        &mut self,
        resolved: &Resolved,
        Reading { subject, trees, packages, snapshot }: Reading,
        sightings: Vec<Sighting>,
    ) -> Result<Evidence, Finding> {
        let watch = Watch { trees, sightings };
        let Self { workers, report, findings, .. } = self;
        let runtime = subject.runtime.into_iter().zip(snapshot.runtime);
        let mut runtime =
            runtime.map(|(file, hashed)| RuntimeFile { path: file.real, digest: hashed.digest });
        report.runtime.interpreter = subject.interpreter.and_then(|_| runtime.next());
        report.runtime.libraries = runtime.collect();

        let folders: Vec<String> = watch.trees.iter().map(|tree| tree.folder.clone()).collect();
        let entrypoint =
            path::within(&folders[0], &resolved.target.real).expect("the first root holds the target");
        let list = || {
            let mut covered = subject.roots.into_iter();
            let mut roots = Vec::new();
            for ((tree, hashed), packages) in watch.trees.iter().zip(snapshot.trees).zip(packages) {
                let (label, uses) = covered.next().map(|root| (root.label, root.uses)).unwrap_or_default();
                let root = Root { label, uses, packages, entries: snapshot::entries(tree, &hashed) };
                report.list(&tree.folder, &root);
                roots.push(root);
            }
            let inventory = Inventory { entrypoint: entrypoint.to_owned(), roots };
            (inventory.digest(), inventory)
        };
        let (closed, (digest, inventory)) = workers.join(|| watch.recheck(workers, findings), list);
        closed?;
        Ok(Evidence { inventory, digest, folders, invocation: subject.invocation, watch })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::code::Code;
    use crate::model::declaration::Declaration;
    use crate::model::request::Request;
    use crate::resolve;
    use crate::tree::snapshot::SharedRuntime;

    /// Reads the example install, and makes one file's hashing differ as a racing writer could.
    /// Returns the files that are then called changed.
    fn changed_after(file: &str, race: fn(&mut crate::tree::Node, &mut Digest)) -> Vec<String> {
        let mut request = Request::new("fixtures/bin/acme", std::env::vars_os(), env!("CARGO_MANIFEST_DIR"));
        request.declaration = Some(Declaration::new("@acme/cli".parse().unwrap()));
        let mut examiner = Examiner::new(&request, false);
        let resolved = resolve::command(&request, &mut examiner.trail, &mut examiner.findings).unwrap();
        let Reading { subject, mut trees, mut snapshot, .. } =
            examiner.read(&resolved, &mut SharedRuntime::new()).unwrap().unwrap();

        let mut files =
            trees[0].nodes.iter_mut().filter(|node| node.stamp.is_file()).zip(&mut snapshot.trees[0]);
        let (node, hashed) = files.find(|(node, _)| &*node.path == file).unwrap();
        race(node, &mut hashed.digest);
        let folder = trees[0].folder.clone();
        examiner.require_hashed(&resolved, &subject, &Survey { trees, runtime: vec![] }, &snapshot);

        let (findings, _) = examiner.findings.into_sorted();
        assert!(findings.iter().all(|finding| finding.code == Code::ChangedWhileReading), "{findings:?}");
        findings.iter().map(|finding| path::within(&folder, &finding.path).unwrap().to_owned()).collect()
    }

    #[test]
    fn what_was_parsed_has_to_be_what_was_hashed() {
        assert_eq!(changed_after(MANIFEST, |_, _| ()), [""; 0]);
        for file in ["bin/cli.cjs", MANIFEST] {
            assert_eq!(changed_after(file, |node, _| node.stamp.inode ^= 1), [file]);
        }
        for file in [MANIFEST, "node_modules/greeting/package.json"] {
            assert_eq!(changed_after(file, |_, digest| *digest = Digest::of(b"{}")), [file]);
        }
    }
}
