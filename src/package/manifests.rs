//! Reads package.json files, and keeps what the inventory needs of each.

use std::collections::HashMap;

use crate::fs::Trail;
use crate::model::code::Code;
use crate::model::digest::Digest;
use crate::model::finding::Finding;
use crate::model::inventory::Package;
use crate::model::limits::{Limits, MAX_MANIFEST_BYTES, charge};
use crate::model::path::{InnerPath, RealPath};
use crate::parse::manifest::{MANIFEST, Manifest};
use crate::platform::Stamp;

/// The manifests that one verification has read.
pub(crate) struct Manifests {
    /// By folder.
    summaries: HashMap<RealPath, Summary>,
    bytes: u64,
    limits: Limits,
}

/// What was read from a manifest, and from exactly which bytes.
#[derive(Clone)]
pub(crate) struct Summary {
    /// With no name or version if the manifest is malformed, and always with no folder.
    pub package: Package,
    /// Apart from `package`, which goes into seals.
    license: Option<String>,
    pub stamp: Stamp,
    pub digest: Digest,
}

impl Manifests {
    pub(crate) fn new(limits: Limits) -> Self {
        Self { summaries: HashMap::new(), bytes: 0, limits }
    }

    /// The manifest in a real folder, if it has one.
    pub(crate) fn read(&mut self, folder: &RealPath, trail: &mut Trail) -> Result<Option<Manifest>, Finding> {
        let Some(file) = trail.child(folder, MANIFEST)? else { return Ok(None) };
        if !file.stamp.is_file() {
            return Err(Finding::new(Code::InvalidManifest, file.real, "is not a regular file"));
        }
        charge(&file.real, "bytes", file.stamp.size, MAX_MANIFEST_BYTES)
            .map_err(|finding| finding.help("No honest manifest is this large. Reinstall the package."))?;
        self.bytes += file.stamp.size;
        charge(folder, "bytes", self.bytes, self.limits.max_bytes.max(MAX_MANIFEST_BYTES))?;
        charge(folder, "bytes of manifests", self.bytes, self.limits.max_manifest_bytes())?;

        let bytes = trail.read(&file, usize::MAX)?;
        let parsed = Manifest::parse(&bytes);
        let package = parsed.as_ref().map_or_else(
            |_| Package::default(),
            |manifest| Package {
                folder: InnerPath::default(),
                name: manifest.name.clone(),
                version: manifest.version.clone(),
                install_scripts: manifest.install_scripts.clone(),
            },
        );
        let license = parsed.as_ref().ok().and_then(|manifest| manifest.license.clone());
        // Were a manifest read twice, only one reading would be tied to the hashed bytes.
        let summary = Summary { package, license, stamp: file.stamp, digest: Digest::of(&bytes) };
        if self.summaries.entry(folder.to_owned()).or_insert_with(|| summary.clone()).digest != summary.digest
        {
            return Err(crate::fs::Fault::changed(&file.real).into());
        }
        let malformed =
            |error| Finding::new(Code::InvalidManifest, &file.real, format!("is malformed: {error}"));
        parsed.map(Some).map_err(malformed)
    }

    /// What the manifest in a folder says, read now if no dependency reached it.
    ///
    /// Nothing was decided from a manifest that is first read here, so it may be malformed.
    pub(crate) fn summary(
        &mut self,
        folder: &RealPath,
        trail: &mut Trail,
    ) -> Result<Option<&Summary>, Finding> {
        if !self.summaries.contains_key(folder)
            && let Err(finding) = self.read(folder, trail)
            && finding.code != Code::InvalidManifest
        {
            return Err(finding);
        }
        Ok(self.summaries.get(folder))
    }

    /// The licence that each manifest states, by its real folder.
    pub(crate) fn into_licenses(self) -> Vec<(RealPath, String)> {
        self.summaries.into_iter().filter_map(|(folder, summary)| Some((folder, summary.license?))).collect()
    }

    /// Every manifest that was read, by its real folder.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&RealPath, &Summary)> {
        self.summaries.iter()
    }
}
