//! Checks that published manifests ask for each package, starting from the owner.
//!
//! Anyone can publish. So a package that equals its tarball is still not honest unless an honest
//! package depends on it, by that name and at that version.

use std::collections::{BTreeMap, HashSet, VecDeque};

use super::install::Install;
use super::lockfile;
use super::release::Release;
use super::shelf::TarballShelf;
use super::terms::{Ask, Fit};
use crate::fs::Trail;
use crate::model::code::Code;
use crate::model::finding::Finding;
use crate::model::name::PackageName;

/// A lock file that is published with a package. npm obeys it over the ranges in manifests.
const SHRINKWRAP: &str = "npm-shrinkwrap.json";

/// A finding for each package that should not be where it is, by its index.
pub(super) fn objections(
    install: &Install,
    shelf: &TarballShelf,
    trail: &mut Trail,
) -> BTreeMap<usize, Finding> {
    let count = install.packages.len();
    let mut walk = Walk {
        install,
        shelf,
        reached: vec![false; count],
        queue: VecDeque::new(),
        locked: HashSet::new(),
        objections: BTreeMap::new(),
        doubts: BTreeMap::new(),
        answered: HashSet::new(),
    };
    let mut bundled = vec![Vec::new(); count];
    for index in 0..count {
        if let Some(bundler) = shelf.source(index).and_then(|source| source.bundler) {
            bundled[bundler].push(index);
        }
    }

    if count > 0 {
        walk.reach(0);
    }
    while let Some(index) = walk.queue.pop_front() {
        bundled[index].iter().for_each(|&inner| walk.reach(inner));
        walk.read_shrinkwrap(index, trail);
        for (name, ask) in shelf.terms(index).iter().flat_map(|terms| &terms.dependencies) {
            walk.follow(index, name, ask);
        }
    }

    let Walk { reached, mut objections, doubts, answered, .. } = walk;
    for (claim, finding) in doubts {
        let (index, name) = &claim;
        let is_own = install.packages[*index].release().is_some_and(|release| release.name() == name);
        if !(answered.contains(&claim) || reached[*index] && is_own) {
            objections.entry(*index).or_insert(finding);
        }
    }
    for (index, package) in install.packages.iter().enumerate().filter(|(index, _)| !reached[*index]) {
        let undeclared = || {
            let message = format!("is {}, which no published manifest asks for here", package.label());
            Finding::new(Code::UnpublishedContent, &package.folder, message)
        };
        objections.entry(index).or_insert_with(undeclared);
    }
    objections
}

struct Walk<'a> {
    install: &'a Install,
    shelf: &'a TarballShelf<'a>,
    reached: Vec<bool>,
    queue: VecDeque<usize>,
    /// What each package's published shrinkwrap puts inside it, under each dependency name.
    locked: HashSet<(usize, String, Release)>,
    objections: BTreeMap<usize, Finding>,
    /// Objections to a package under one name. They fall if it is wanted, and the name is its own
    /// or one that another dependency gives it.
    doubts: BTreeMap<(usize, PackageName), Finding>,
    /// Each package that fits a dependency, with that dependency's name.
    answered: HashSet<(usize, PackageName)>,
}

impl Walk<'_> {
    fn reach(&mut self, index: usize) {
        if !std::mem::replace(&mut self.reached[index], true) {
            self.queue.push_back(index);
        }
    }

    fn follow(&mut self, from: usize, name: &PackageName, ask: &Ask) {
        let install = self.install;
        for (rank, target) in install.resolve(from, name).enumerate() {
            // Node finds the nearest. A farther one in the same root is not asked for by this.
            if rank > 0 && install.packages[target].shares_root(&install.packages[from]) {
                continue;
            }
            match self.objection(from, name, ask, target) {
                None => {
                    self.answered.insert((target, name.clone()));
                    self.reach(target);
                }
                Some(finding) if rank == 0 && !ask.is_peer => {
                    self.objections.entry(target).or_insert(finding);
                    // The verdict is settled, and its own dependencies need not each be reported.
                    self.reach(target);
                }
                Some(finding) => drop(self.doubts.entry((target, name.clone())).or_insert(finding)),
            }
        }
    }

    fn objection(&self, from: usize, name: &PackageName, ask: &Ask, target: usize) -> Option<Finding> {
        let package = &self.install.packages[target];
        let source = self.shelf.source(target);
        if source.is_some_and(|source| source.bundler.is_some_and(|bundler| self.reached[bundler])) {
            return None;
        }
        let release = package.release();
        if release.is_some_and(|release| self.is_pinned(target, name, release)) {
            return None;
        }
        let help = match release.map_or(Fit::No, |release| ask.fit(name, release)) {
            Fit::Yes => return None,
            Fit::NotFromRegistry if source.is_some_and(|source| source.tarball.given.is_some()) => {
                return None;
            }
            Fit::NotFromRegistry => {
                "No registry can vouch for that source. Give its tarball with `--tarball`."
            }
            Fit::No => {
                "Reinstall the package, or if your own `overrides` chose it, name it with `--override`."
            }
        };
        let (found, asker) = (package.label(), self.install.packages[from].label());
        let message = format!("is {found}, but {asker} asks for `{name}` as `{}`", ask.spec);
        Some(Finding::new(Code::UnpublishedContent, &package.folder, message).help(help))
    }

    /// Whether the caller, or the shrinkwrap of a package around it, chose this release.
    fn is_pinned(&self, target: usize, name: &PackageName, release: &Release) -> bool {
        let locks = |holder| self.locked.contains(&(holder, name.to_string(), release.clone()));
        (release.name() == name && self.install.overrides.contains(release))
            || self.install.around(target).any(locks)
    }

    /// A shrinkwrap that is not the published one, or cannot be read, locks nothing.
    fn read_shrinkwrap(&mut self, index: usize, trail: &mut Trail) -> Option<()> {
        let package = &self.install.packages[index];
        let published = self.shelf.source(index)?.file(SHRINKWRAP)?;
        package.digest(SHRINKWRAP).filter(|digest| *digest == published.digest)?;
        let pins = lockfile::pins(&package.read(SHRINKWRAP, lockfile::MAX_BYTES, trail).ok()?)?;
        self.locked.extend(pins.into_iter().map(|(name, release)| (index, name, release)));
        Some(())
    }
}
