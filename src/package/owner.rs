//! Finds the package that a file belongs to.

use super::Manifests;
use crate::fs::Trail;
use crate::model::code::Code;
use crate::model::finding::{Finding, Findings};
use crate::model::path::{self, RealPath};
use crate::parse::manifest::Manifest;

/// A package, at its real folder.
#[derive(Clone)]
pub(crate) struct Owner {
    pub folder: RealPath,
    pub manifest: Manifest,
}

/// The manifests above a file, innermost first, up to the nearest `node_modules`.
pub(crate) struct Ancestry {
    manifests: Vec<Result<Owner, Finding>>,
    /// Whether the last one stands in a `node_modules`, and so is certainly a package's root.
    ends_installed: bool,
}

impl Owner {
    /// The package in a folder, if that has a manifest.
    pub(super) fn at(
        folder: RealPath,
        manifests: &mut Manifests,
        trail: &mut Trail,
    ) -> Result<Option<Self>, Finding> {
        Ok(manifests.read(&folder, trail)?.map(|manifest| Self { folder, manifest }))
    }

    pub(super) fn is_named(&self, name: &str) -> bool {
        self.manifest.name.as_deref() == Some(name)
    }
}

impl Ancestry {
    pub(crate) fn of(file: &RealPath, manifests: &mut Manifests, trail: &mut Trail) -> Self {
        let mut ancestry = Self { manifests: Vec::new(), ends_installed: false };
        for folder in file.parent().ancestors().take_while(|folder| !path::is_node_modules(folder)) {
            let is_installed = is_installed(&folder);
            let Some(package) = Owner::at(folder, manifests, trail).transpose() else { continue };
            ancestry.manifests.push(package);
            ancestry.ends_installed = is_installed;
        }
        ancestry
    }

    /// The outermost package with this name. Packages repeat their name in `dist/package.json`.
    ///
    /// A manifest that cannot be read is a finding if it could be, or lies inside, that package. A
    /// stray one in a home folder above the package is not.
    pub(crate) fn owner(&self, name: &str, findings: &mut Findings) -> Option<&Owner> {
        let index = self.manifests.iter().rposition(|it| it.as_ref().is_ok_and(|owner| owner.is_named(name)));
        let could_matter = |at: usize, finding: &Finding| {
            self.ends_installed
                || index.is_none_or(|index| at < index)
                || !matches!(finding.code, Code::InvalidManifest | Code::OversizedTree)
        };
        for (at, manifest) in self.manifests.iter().enumerate() {
            findings.extend(manifest.as_ref().err().filter(|finding| could_matter(at, finding)).cloned());
        }
        self.manifests[index?].as_ref().ok()
    }

    /// Whether a manifest on the way could not be read, so that ownership is unknown.
    pub(crate) fn is_broken(&self) -> bool {
        self.manifests.iter().any(Result::is_err)
    }

    /// The package that says it holds the file, and its name. This is for help, never for a verdict.
    pub(crate) fn holder(&self) -> Option<(&str, &Owner)> {
        let mut named =
            self.manifests.iter().flatten().filter_map(|it| Some((it.manifest.name.as_deref()?, it)));
        if self.ends_installed { named.next_back() } else { named.next() }
    }
}

/// Whether a folder is `node_modules/NAME` or `node_modules/@SCOPE/NAME`.
pub(super) fn is_installed(folder: &str) -> bool {
    let parent = path::parent(folder);
    path::is_node_modules(if path::basename(parent).starts_with('@') { path::parent(parent) } else { parent })
}
