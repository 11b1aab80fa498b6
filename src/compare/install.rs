//! A verified command, package by package.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use semver::Version;

use super::archive::TarballReader;
use super::binary::LoneBinary;
use super::release::Release;
use super::terms::ManifestTerms;
use crate::examine::{Examiner, Form, SharedRuntime, Subject, examine_with};
use crate::fs::{Fault, Trail};
use crate::model::code::Code;
use crate::model::digest::Digest;
use crate::model::finding::Finding;
use crate::model::inventory::{Content, Entry, Root};
use crate::model::limits::{MAX_MANIFEST_BYTES, charge};
use crate::model::name::PackageName;
use crate::model::path::{self, RealPath};
use crate::model::request::Request;
use crate::package::graph;
use crate::parse::manifest::MANIFEST;
use crate::platform::Stamp;
use crate::tree::HashedRoot;
use crate::verify::{Refusal, Verified, conclude};

/// A verified command, ready to be compared with what was published.
pub struct Install {
    pub(super) verified: Verified,
    /// The owner is first, and each package comes before those inside it.
    pub(super) packages: Vec<Installed>,
    /// Indices into `packages`, by real folder.
    by_folder: HashMap<RealPath, usize>,
    /// The command, if it is a native file in no package. There are then no packages.
    pub(super) binary: Option<LoneBinary>,
    /// The version that the caller says it is.
    stated_version: Option<Version>,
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
    pub terms: Option<ManifestTerms>,
    /// The real folder of its root.
    root: String,
    /// All that is in it and in no package inside it, with paths relative to it, in byte order.
    pub entries: Vec<(Box<str>, Content)>,
    /// The packages that each of its dependencies resolved to, nearest first.
    uses: HashMap<PackageName, Vec<usize>>,
}

impl Install {
    /// Verifies a command. A native one is covered with the declared package, if that holds it.
    ///
    /// # Errors
    /// As for [`verify`](crate::verify()).
    pub fn examine(request: &Request) -> Result<Self, Refusal> {
        let verified = conclude(examine_with(request, &mut SharedRuntime::new(), add_native_owner))?;
        let binary = LoneBinary::of(&verified);
        let (mut packages, homeless) = if binary.is_some() { Default::default() } else { divide(&verified) };
        read_terms(&mut packages, request).map_err(|finding| verified.refuse(finding))?;
        let by_folder: HashMap<_, _> = packages.iter().map(|it| it.folder.clone()).zip(0..).collect();
        for edge in &verified.subject().dependencies {
            if let (Some(&from), Some(&to)) = (by_folder.get(&edge.from), by_folder.get(&edge.to)) {
                packages[from].uses.entry(edge.name.clone()).or_default().push(to);
            }
        }
        let overrides = HashSet::new();
        Ok(Self { verified, packages, by_folder, binary, stated_version: None, homeless, overrides })
    }

    /// Says which release the command is. A binary in no package needs this, unless its path has the
    /// version. A package of another version is refused.
    #[must_use]
    pub fn as_version(mut self, version: Version) -> Self {
        if let Some(binary) = &mut self.binary {
            binary.state_version(version.clone());
        }
        self.stated_version = Some(version);
        self
    }

    /// Lets these releases answer a dependency on their name, as the caller's own `overrides` made them.
    /// Their files are still compared.
    #[must_use]
    pub fn overriding(mut self, releases: impl IntoIterator<Item = Release>) -> Self {
        self.overrides.extend(releases);
        self
    }

    /// Those of them that are installed, in order.
    pub fn overrides(&self) -> BTreeSet<&Release> {
        self.packages.iter().filter_map(Installed::release).filter(|it| self.overrides.contains(it)).collect()
    }

    /// The reading that is compared. Seal this, and the seal holds what the comparison judged.
    pub fn verified(&self) -> &Verified {
        &self.verified
    }

    /// The same, to keep.
    pub fn into_verified(self) -> Verified {
        self.verified
    }

    /// The declared package's version. A lone binary's is only a claim, until a comparison passes.
    pub fn version(&self) -> Option<String> {
        match &self.binary {
            Some(binary) => binary.version().map(Version::to_string),
            None => self.verified.version().map(str::to_owned),
        }
    }

    /// The declared package, at that version.
    pub fn release(&self) -> Option<Release> {
        Release::new(Some(self.verified.declaration()?.package_name.as_str()), self.version().as_deref())
    }

    /// Whether a path leads into what was hashed, the runtime apart. A fetcher must not start such a file.
    pub fn holds(&self, path: &Path) -> bool {
        let hashed = &self.verified.evidence().hashed;
        let mut roots = hashed.roots.iter().chain(&hashed.aside);
        path.canonicalize().is_ok_and(|real| roots.any(|root| real.starts_with(root.place())))
    }

    pub(super) fn check_version(&self) -> Result<(), Finding> {
        let Some((stated, owner)) = self.stated_version.as_ref().zip(self.packages.first()) else {
            return Ok(());
        };
        if owner.release().is_some_and(|release| release.version().cmp_precedence(stated).is_eq()) {
            return Ok(());
        }
        let message = format!("is {}, not the release {stated} that was named", owner.label());
        Err(Finding::new(Code::UnpublishedContent, &owner.folder, message)
            .help("Install that release, or leave out `--release`."))
    }

    /// The roots that no dependency leads to.
    pub(super) fn added_roots(&self) -> impl Iterator<Item = &HashedRoot> {
        self.verified.evidence().hashed.roots.iter().filter(|root| is_added(&self.verified, root))
    }

    pub(super) fn tarball_reader(&self) -> TarballReader<'_> {
        let (request, hashed) = (self.verified.request(), &self.verified.evidence().hashed);
        let entries = hashed.roots.iter().chain(&hashed.aside).flat_map(|root| &root.contents.entries);
        TarballReader::new(request.options.limits, entries.map(|it| it.stamp.size).sum(), &request.progress)
    }

    /// A new view of the disk, within the request's limits.
    pub(super) fn trail(&self) -> Trail {
        Trail::new(self.verified.request().options.limits)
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
        self.packages[from].uses.get(name).into_iter().flatten().copied()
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
        // No digest covers these roots, so a dependency beside its owner needs no leave.
        let mut anywhere = (*request).clone();
        anywhere.options.bind_external = true;
        let reach = graph::cover(owner, &anywhere, manifests, trail, findings)?;
        (subject.aside, subject.dependencies) = (reach.roots, reach.dependencies);
    }
    Ok(())
}

fn is_added(verified: &Verified, root: &HashedRoot) -> bool {
    verified.subject().added_roots().any(|it| it.label == root.contents.label)
}

/// Gives each entry to the package that holds it.
fn divide(verified: &Verified) -> (Vec<Installed>, Vec<String>) {
    let hashed = &verified.evidence().hashed;
    let roots = if hashed.aside.is_empty() { &hashed.roots } else { &hashed.aside };
    let (mut all, mut homeless) = (Vec::new(), Vec::new());
    for HashedRoot { folder: real, contents: root, .. } in roots.iter().filter(|it| !is_added(verified, it)) {
        let mut packages = blank_packages(real, root);
        let index = |folder: &str| root.packages.binary_search_by(|it| (*it.folder).cmp(folder)).ok();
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
    let mut trail = Trail::new(request.options.limits);
    let mut declarations = 0;
    for package in packages.iter_mut().filter(|package| package.digest(MANIFEST).is_some()) {
        request.progress.proceed()?;
        let limit = MAX_MANIFEST_BYTES as usize;
        package.terms = ManifestTerms::parse(&package.read(MANIFEST, limit, &mut trail)?);
        declarations += package.terms.as_ref().map_or(0, ManifestTerms::declarations);
        let limit = request.options.limits.max_dependencies();
        charge(&package.root, "declared dependencies and commands", declarations, limit)?;
    }
    Ok(())
}
