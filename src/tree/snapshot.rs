//! Takes one consistent look at everything that a command covers.

use std::collections::HashMap;
use std::time::SystemTime;

use super::closing::settle;
use super::hash::{Hashed, Hashing, Source};
use super::{Tree, rules, totals, walk};
use crate::fs::{Fault, Found, Stamp, Trail, Workers};
use crate::model::finding::{Finding, Findings};
use crate::model::inventory::{Content, Entry};
use crate::model::limits::{Limits, charge};
use crate::model::path;

/// What a command covers, walked and within the limits. No contents have been read.
pub(crate) struct Survey {
    /// What the digest covers.
    pub trees: Vec<Tree>,
    /// Single files that only the fingerprint covers.
    pub runtime: Vec<Tree>,
}

/// The hashes of a survey's files.
pub(crate) struct Snapshot {
    /// For each tree, in the order of its files.
    pub trees: Vec<Vec<Hashed>>,
    pub runtime: Vec<Hashed>,
}

/// Hashes of runtime files that earlier commands of one run have read, with or without SHA-256.
pub(crate) type SharedRuntime = HashMap<(Stamp, bool), Hashed>;

/// What the digest is to cover.
pub(crate) enum Scope<'a> {
    Folders(Vec<&'a Found>),
    File(&'a Found),
}

impl Survey {
    pub(crate) fn take(
        scope: &Scope,
        runtime: &[Found],
        limits: Limits,
        workers: &Workers,
        trail: &mut Trail,
        findings: &mut Findings,
    ) -> Result<Self, Finding> {
        let started = SystemTime::now();
        let look = |findings: &mut Findings| match scope {
            Scope::Folders(roots) => walk::walk(roots, limits, workers, findings),
            Scope::File(file) => Ok(vec![Tree::of_file(file)]),
        };
        let survey = Self { trees: look(findings)?, runtime: runtime.iter().map(Tree::of_file).collect() };
        rules::check_entries(&survey.trees, trail, &workers.progress, findings)?;
        for trees in [&survey.trees, &survey.runtime].into_iter().filter(|trees| !trees.is_empty()) {
            charge(&trees[0].real(&trees[0].nodes[0]), "bytes", totals(trees).1, limits.max_bytes)?;
        }

        let nodes = survey.trees.iter().chain(&survey.runtime).flat_map(|tree| &tree.nodes);
        if settle(started, nodes.map(|node| &node.stamp)) {
            // An entry may have been added after its folder was listed, and within the same tick.
            let mut faults = Findings::default();
            let again = look(&mut faults)?;
            if findings.is_empty() {
                findings.merge(faults);
            }
            let moved = survey.trees.iter().zip(&again).find(|(before, now)| before != now);
            findings.extend(moved.map(|(tree, _)| Fault::changed(&tree.folder).into()));
        }
        Ok(survey)
    }

    /// Hashes every file. Gives nothing if any could not be hashed, which is then a finding.
    pub(crate) fn hash(
        &self,
        hashing: &Hashing,
        shared: &mut SharedRuntime,
        findings: &mut Findings,
    ) -> Result<Option<Snapshot>, Finding> {
        let key = |tree: &Tree| (tree.nodes[0].stamp, hashing.sha256);
        let unknown: Vec<&Tree> =
            self.runtime.iter().filter(|tree| !shared.contains_key(&key(tree))).collect();
        let trees = self.trees.iter().chain(unknown.iter().copied());
        let files: Vec<_> =
            trees.flat_map(|tree| tree.files().map(move |node| Source { tree, node })).collect();

        let hashed: Option<Vec<Hashed>> = hashing.run(&files, findings)?.into_iter().collect();
        let Some(mut hashed) = hashed.map(Vec::into_iter) else { return Ok(None) };
        let trees =
            self.trees.iter().map(|tree| hashed.by_ref().take(tree.files().count()).collect()).collect();
        shared.extend(unknown.into_iter().map(key).zip(hashed));
        Ok(Some(Snapshot {
            trees,
            runtime: self.runtime.iter().map(|tree| shared[&key(tree)].clone()).collect(),
        }))
    }
}

/// A tree's entries for the inventory, given the hashes of its files.
pub(crate) fn entries(tree: &Tree, hashed: &[Hashed]) -> Vec<Entry> {
    let mut hashed = hashed.iter();
    let is_empty = |folder: &str| {
        let inside = format!("{folder}/");
        let first_inside = tree.nodes.partition_point(|node| *node.path < *inside);
        tree.nodes.get(first_inside).is_none_or(|node| path::within(folder, &node.path).is_none())
    };
    let mut entries = Vec::with_capacity(tree.nodes.len());
    for node in tree.nodes.iter().filter(|node| !node.path.is_empty()) {
        let content = match &node.link {
            Some(text) => Content::Link(text.clone()),
            None if node.stamp.is_file() => hashed.next().expect("each file was hashed").content(&node.stamp),
            None if node.stamp.is_folder() && is_empty(&node.path) => Content::Folder,
            None => continue,
        };
        entries.push(Entry { path: node.path.clone(), content });
    }
    entries
}
