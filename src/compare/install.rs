//! A verified snapshot, package by package.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::release::Release;
use super::terms::Terms;
use crate::examine::{Examiner, Form, SharedRuntime, Subject, examine_with};
use crate::fs::{Fault, Trail};
use crate::model::digest::Digest;
use crate::model::finding::Finding;
use crate::model::inventory::{Content, Entry, Root};
use crate::model::limits::{MAX_MANIFEST_BYTES, charge};
use crate::model::name::PackageName;
use crate::model::path::{self, NODE_MODULES, RealPath};
use crate::model::request::Request;
use crate::package::graph;
use crate::parse::manifest::MANIFEST;
use crate::platform::Stamp;
use crate::verify::{Refusal, Verified, conclude};

/// A verified command, ready to be compared with what was published.
pub struct Install {
    pub(super) verified: Verified,
    /// The owner is first, and each package comes before those inside it.
    pub(super) packages: Vec<Installed>,
    /// Indices into `packages`, by real folder.
    by_folder: HashMap<RealPath, usize>,
    /// The real paths of what stands in a root that is no package.
    pub(super) homeless: Vec<String>,
    /// The releases that the caller chose, whatever range is asked for.
    pub(super) overrides: HashSet<Release>,
}

/// One package, as the install has it.
pub(super) struct Installed {
    /// Its real folder.
    pub folder: RealPath,
    pub name: Option<String>,
    pub version: Option<String>,
    /// Absent if its manifest is malformed.
    pub terms: Option<Terms>,
    /// The real folder of its root.
    root: String,
    /// All that is in it and in no package inside it, with paths relative to it, in byte order.
    pub entries: Vec<(Box<str>, Content)>,
    /// The real folders in other roots that its dependencies resolve to.
    uses: HashMap<String, Vec<String>>,
}

impl Install {
    /// Verifies a command. A native one is covered with the declared package, if that holds it.
    ///
    /// # Errors
    /// As for [`verify`](crate::verify()).
    pub fn examine(request: &Request) -> Result<Self, Refusal> {
        let verified = conclude(examine_with(request, &mut SharedRuntime::new(), add_native_owner))?;
        let (mut packages, homeless) = divide(&verified);
        read_terms(&mut packages, request).map_err(|finding| verified.refuse(finding))?;
        let by_folder = packages.iter().zip(0..).map(|(package, at)| (package.folder.clone(), at)).collect();
        Ok(Self { verified, packages, by_folder, homeless, overrides: HashSet::new() })
    }

    /// Lets these releases answer a dependency on their name, as the caller's own `overrides` made them.
    /// Their files are still compared.
    #[must_use]
    pub fn overriding(mut self, releases: impl IntoIterator<Item = Release>) -> Self {
        self.overrides.extend(releases);
        self
    }

    /// The reading that is compared. Seal this, and the seal holds what the comparison judged.
    pub fn verified(&self) -> &Verified {
        &self.verified
    }

    /// The same, to keep.
    pub fn into_verified(self) -> Verified {
        self.verified
    }

    /// The declared package's version.
    pub fn version(&self) -> Option<String> {
        self.verified.version().map(str::to_owned)
    }

    /// The declared package, at that version.
    pub fn release(&self) -> Option<Release> {
        Release::new(Some(self.verified.declaration()?.package_name.as_str()), self.version().as_deref())
    }

    /// Whether a path leads into one of its packages. A fetcher must not start such a file.
    pub fn holds(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|real| self.holder(&real.to_string_lossy()).is_some())
    }

    /// The innermost package that a real path is in, or is.
    pub(super) fn holder(&self, real: &str) -> Option<usize> {
        path::ancestors(real).find_map(|folder| self.by_folder.get(folder).copied())
    }

    /// The packages around one in its root, innermost first.
    pub(super) fn around(&self, index: usize) -> impl Iterator<Item = usize> {
        self.packages[index].upward().skip(1).filter_map(|folder| self.by_folder.get(folder).copied())
    }

    /// The packages that a dependency's name can mean, nearest first.
    pub(super) fn resolve(&self, from: usize, name: &PackageName) -> impl Iterator<Item = usize> {
        let package = &self.packages[from];
        let place = path::join(NODE_MODULES, name.as_str());
        let own_root = package.root.ends_with(&format!("/{place}")).then(|| package.root.clone());
        let in_root = package.upward().map(move |folder| path::join(folder, &place));
        let outside = package.uses.get(name.as_str()).into_iter().flatten().cloned();
        in_root.chain(own_root).chain(outside).filter_map(|folder| self.by_folder.get(&*folder).copied())
    }
}

impl Installed {
    pub(super) fn release(&self) -> Option<&Release> {
        self.terms.as_ref()?.release.as_ref()
    }

    /// What its manifest calls it, for a message.
    pub(super) fn label(&self) -> String {
        let name = self.name.as_deref().unwrap_or("(no name)");
        format!("{name}@{}", self.version.as_deref().unwrap_or("(no version)"))
    }

    pub(super) fn shares_root(&self, other: &Self) -> bool {
        self.root == other.root
    }

    pub(super) fn content(&self, file: &str) -> Option<&Content> {
        let at = self.entries.binary_search_by(|(path, _)| (**path).cmp(file)).ok()?;
        Some(&self.entries[at].1)
    }

    /// The digest of one of its regular files.
    pub(super) fn digest(&self, file: &str) -> Option<Digest> {
        self.content(file)?.digest()
    }

    /// One of its files, unless that is longer than `limit` or no longer what was hashed.
    pub(super) fn read(&self, file: &str, limit: usize, trail: &mut Trail) -> Result<Vec<u8>, Fault> {
        let changed = || Fault::changed(path::join(&self.folder, file));
        let found = trail.child(&self.folder, file)?.filter(|it| it.stamp.is_file()).ok_or_else(changed)?;
        let bytes = trail.read(&found, limit)?;
        if self.digest(file) == Some(Digest::of(&bytes)) { Ok(bytes) } else { Err(changed()) }
    }

    /// Its folder, then each above it, up to its root.
    fn upward(&self) -> impl Iterator<Item = &str> {
        path::ancestors(&self.folder).take_while(|folder| folder.len() >= self.root.len())
    }
}

/// Has a native command's package hashed beside it, for the comparison alone.
fn add_native_owner(examiner: &mut Examiner, subject: &mut Subject) -> Result<(), Finding> {
    if let Form::Native { owner: Some(owner), .. } = &subject.form {
        let Examiner { request, manifests, trail, findings, .. } = examiner;
        let reach = graph::cover(owner, request, manifests, trail, findings)?;
        (subject.aside, subject.dependencies) = (reach.roots, reach.dependencies);
    }
    Ok(())
}

/// Gives each entry to the package that holds it.
fn divide(verified: &Verified) -> (Vec<Installed>, Vec<String>) {
    let hashed = &verified.evidence().hashed;
    let roots = if hashed.aside.is_empty() { &hashed.roots } else { &hashed.aside };
    let roots = || roots.iter().map(|root| (&root.folder, &root.contents));
    let folders: HashMap<&str, &RealPath> = roots().map(|(real, root)| (&*root.label, real)).collect();
    let (mut all, mut homeless) = (Vec::new(), Vec::new());
    for (real, root) in roots() {
        let mut packages = blank_packages(real, root);
        let index = |folder: &str| root.packages.binary_search_by(|it| (*it.folder).cmp(folder)).ok();
        for edge in &root.uses {
            let Some(from) = index(&edge.from) else { continue };
            let target = path::join(folders[edge.root.as_str()], &edge.folder);
            packages[from].uses.entry(edge.name.clone()).or_default().push(target);
        }
        for Entry { path, content, .. } in &root.entries {
            let holder = root.package_of(path).map(|package| &*package.folder);
            match holder.and_then(|folder| Some((index(folder)?, path::within(folder, path)?))) {
                Some((at, relative)) => packages[at].entries.push((relative.into(), content.clone())),
                None => homeless.push(path::join(real, path)),
            }
        }
        if root.entries.is_empty() {
            homeless.push(real.into());
        }
        all.append(&mut packages);
    }
    (all, homeless)
}

fn blank_packages(real: &RealPath, root: &Root<Stamp>) -> Vec<Installed> {
    let packages = root.packages.iter().map(|package| Installed {
        folder: real.join(&package.folder),
        name: package.name.clone(),
        version: package.version.clone(),
        terms: None,
        root: real.into(),
        entries: Vec::new(),
        uses: HashMap::new(),
    });
    packages.collect()
}

fn read_terms(packages: &mut [Installed], request: &Request) -> Result<(), Finding> {
    let mut trail = Trail::default();
    let mut declarations = 0;
    for package in packages.iter_mut().filter(|package| package.digest(MANIFEST).is_some()) {
        request.progress.proceed()?;
        let limit = MAX_MANIFEST_BYTES as usize;
        package.terms = Terms::parse(&package.read(MANIFEST, limit, &mut trail)?);
        declarations += package.terms.as_ref().map_or(0, Terms::declarations);
        let limit = request.options.limits.max_dependencies();
        charge(&package.root, "declared dependencies and commands", declarations, limit)?;
    }
    Ok(())
}
