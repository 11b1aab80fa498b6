//! Checks an OpenClaw CLI backend plugin against the host's contracts, without running its code.
//!
//! A plugin has three: package.json, openclaw.plugin.json, and what it passes to
//! `api.registerCliBackend`. The third exists only at run time, so it is given as data.

mod backend_type;
mod compat;
mod entries;
mod folder;
mod manifest;
mod range;
mod registration;
mod shape;
mod version;

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

use self::folder::{Folder, MANIFEST, PACKAGE};
use self::manifest::BackendIds;
pub use self::registration::{InvalidRegistration, Registration};
pub use self::version::{HostVersion, InvalidHostVersion};
use crate::model::code::Code;
use crate::model::finding::{Finding, Findings};
use crate::model::report::{Report, SCHEMA_VERSION, Verdict};
use crate::model::request::Request;

/// A plugin to check.
#[derive(Clone, Debug)]
pub struct Plugin {
    /// The folder that holds its package.json.
    pub folder: PathBuf,
    /// The OpenClaw release that it has to fit. Without one, its versions need only be well formed.
    pub host_version: Option<HostVersion>,
    /// One of its backends. Without one, only its two files are checked.
    pub backend: Option<Registration>,
}

/// The outcome of checking a plugin.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PluginReport {
    /// The version of this shape.
    pub schema: u32,
    /// The outcome.
    pub verdict: Verdict,
    /// The plugin's real folder.
    pub path: String,
    /// The backends that its manifest declares, in lower case.
    pub cli_backends: BTreeSet<String>,
    /// The release that it was held to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host_version: Option<String>,
    /// The verification of the backend's command, if it got that far.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verification: Option<Report>,
    /// Why it was refused, by code and path. Those of the verification are among them.
    pub findings: Vec<Finding>,
    /// How many findings were left out, past the first 100 of each code.
    pub omitted_findings: u64,
}

/// There is no plugin to check.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", crate::model::text::printable(.0))]
pub struct NoPlugin(String);

impl Plugin {
    /// Checks the plugin. It executes nothing, writes nothing and uses no network.
    ///
    /// `surroundings` gives the environment, the working folder and the options. The backend's own
    /// command and declaration take the place of those in it.
    ///
    /// # Errors
    /// If the folder cannot be opened. Every fault inside it is a finding.
    pub fn check(&self, surroundings: &Request) -> Result<PluginReport, NoPlugin> {
        let unusable = |why: &str| NoPlugin(format!("{} {why}", self.folder.display()));
        let mut folder = Folder::open(&surroundings.cwd.join(&self.folder))
            .map_err(|finding| unusable(&finding.message))?
            .ok_or_else(|| unusable("is not a folder"))?;
        let mut findings = Findings::default();

        if let Some(package) = findings.note(folder.read(&PACKAGE)) {
            let compat = compat::faults(&package, self.host_version.as_ref());
            for (code, faults) in [
                (Code::PluginPackage, entries::faults(&mut folder, &package)),
                (Code::PluginCompat, compat.malformed),
                (Code::IncompatibleHost, compat.excluding_host),
            ] {
                findings.extend(faults.iter().map(|fault| folder.finding(&PACKAGE, code, fault)));
            }
        }

        let manifest = findings.note(folder.read(&MANIFEST));
        let faults = manifest.iter().flat_map(manifest::faults);
        findings.extend(faults.map(|fault| folder.finding(&MANIFEST, Code::PluginManifest, fault)));
        let owned = manifest.as_ref().map(BackendIds::of);

        let verification = self
            .backend
            .as_ref()
            .and_then(|backend| backend.check(owned.as_ref(), surroundings, &mut findings));

        let (findings, omitted) = findings.into_sorted();
        Ok(PluginReport {
            schema: SCHEMA_VERSION,
            verdict: if findings.is_empty() { Verdict::Verified } else { Verdict::Refused },
            path: folder.real().to_owned(),
            cli_backends: owned.map(BackendIds::into_set).unwrap_or_default(),
            host_version: self.host_version.as_ref().map(HostVersion::to_string),
            findings,
            omitted_findings: omitted + verification.as_ref().map_or(0, |report| report.omitted_findings),
            verification,
        })
    }
}
