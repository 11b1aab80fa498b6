//! The outcome of a verification, as `--json` prints it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::approval::Approval;
use super::change::Changes;
use super::declaration::Declaration;
use super::digest::Digest;
use super::executable::Executable;
use super::finding::Finding;
use super::host::HostIdentity;
use super::options::Setting;

/// The version of every JSON output. Keys may be added without changing it.
pub const SCHEMA_VERSION: u32 = 1;

/// The outcome of a verification. A refusal describes as much as was established.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Report {
    /// The version of this shape.
    pub schema: u32,
    /// The outcome.
    pub verdict: Verdict,
    /// The command, as it was given.
    pub command: String,
    /// What the command turned out to be.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<Kind>,
    /// The declaration that it was judged by.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub declaration: Option<Declaration>,
    /// Equal for the same install, wherever it stands. Absent from a refusal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<Digest>,
    /// Equal when the same thing would start. Absent from a refusal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<Digest>,
    /// The regular files that the digest covers.
    pub file_count: u64,
    /// Their size.
    pub total_bytes: u64,
    /// The way from the command to what starts.
    pub chain: Vec<Step>,
    /// True for a native command that lies in no package, so that nothing ties it to the declared one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub matched_by_name_only: bool,
    /// The owner, if there is one, then every other covered package.
    pub packages: Vec<Package>,
    /// The real folders that are hashed although no dependency leads to them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub folders: Vec<String>,
    /// The covered files that hold native code.
    pub native_files: Vec<NativeFile>,
    /// What runs the command.
    pub runtime: Runtime,
    /// What starts, apart from the load guard. Absent from a refusal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invocation: Option<Invocation>,
    /// What OpenClaw computes for the command. Only under its profile, and absent from a refusal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host_identity: Option<HostIdentity>,
    /// How it stands to its package's approvals. Absent where those do not apply, as in `seal`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<Approval>,
    /// The file of the approval that it matches, or is nearest to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_file: Option<String>,
    /// How the install differs from the seal that it was checked against, or from that approval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
    /// What the caller's options allow that those of the seal or approval do not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub widened: Vec<Setting>,
    /// The seal's options that were not applied, as they depend on the working folder.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignored: Vec<Setting>,
    /// Why it was refused, by code and path.
    pub findings: Vec<Finding>,
    /// How many findings were left out, past the first 100 of each code.
    pub omitted_findings: u64,
}

/// The outcome of a check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Every rule holds.
    Verified,
    /// A rule does not hold, or could not be shown to.
    Refused,
}

/// What a command is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// A Node script, covered with its whole package.
    PackageTree,
    /// A native executable, covered as one file.
    Native,
    /// A folder that is no command.
    Folder,
}

/// One step from the command to what starts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Step {
    /// The part that the path plays.
    pub role: Role,
    /// Where it is.
    pub path: String,
}

/// The part that a path plays in starting a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Role {
    /// Where the command was found.
    Command,
    /// A further symbolic link on the way.
    Link,
    /// A package manager's shim, which is read and never run.
    Shim,
    /// The script or executable at the end of the links.
    Entrypoint,
    /// The root of the declared package.
    Owner,
    /// The real Node executable.
    Interpreter,
}

/// A covered package.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Package {
    /// The name in its manifest. An alias's folder has another.
    pub name: Option<String>,
    /// The version in its manifest.
    pub version: Option<String>,
    /// Its real folder.
    pub path: String,
    /// Equal for the same release, whichever installer or tarball it came from. Absent for the owner
    /// of a native command, of which only that one file is hashed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub package_digest: Option<Digest>,
    /// The `preinstall`, `install` and `postinstall` scripts that it declares.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub install_scripts: BTreeMap<String, String>,
    /// The licence that its manifest states.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub license: Option<String>,
    /// The `path` of each covered package that its declared dependencies resolve to, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dependencies: Vec<String>,
}

/// A covered file that holds native code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct NativeFile {
    /// Its real path.
    pub path: String,
    /// The hash of its contents.
    pub digest: Digest,
    /// Its format and architecture.
    #[serde(flatten)]
    pub executable: Executable,
    /// The name of the package that holds it.
    pub package: Option<String>,
}

/// What runs a command. The fingerprint covers these files; the digest does not.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Runtime {
    /// Node, for a script.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interpreter: Option<RuntimeFile>,
    /// The libraries that the interpreter or a native command brings with it.
    pub libraries: Vec<RuntimeFile>,
    /// The libraries that are left to the operating system, and not hashed.
    pub system_libraries: Vec<String>,
    /// The real folders that the load guard admits, unhashed.
    pub allow_load: Vec<String>,
}

/// An interpreter or a library.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RuntimeFile {
    /// Its real path.
    pub path: String,
    /// The hash of its contents.
    pub digest: Digest,
}

/// A program to start, with no search and no shell.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Invocation {
    /// The real path of the executable.
    pub program: String,
    /// The name that it sees itself started by.
    pub argv0: String,
    /// What goes before the caller's own arguments.
    pub args: Vec<String>,
}

impl Report {
    /// A refusal that has established nothing yet.
    pub(crate) fn blank(command: &str) -> Self {
        Self {
            schema: SCHEMA_VERSION,
            verdict: Verdict::Refused,
            command: command.to_owned(),
            kind: None,
            declaration: None,
            digest: None,
            fingerprint: None,
            file_count: 0,
            total_bytes: 0,
            chain: Vec::new(),
            matched_by_name_only: false,
            packages: Vec::new(),
            folders: Vec::new(),
            native_files: Vec::new(),
            runtime: Runtime::default(),
            invocation: None,
            host_identity: None,
            approval: None,
            approval_file: None,
            changes: None,
            widened: Vec::new(),
            ignored: Vec::new(),
            findings: Vec::new(),
            omitted_findings: 0,
        }
    }

    pub(crate) fn step(&mut self, role: Role, path: &str) {
        self.chain.push(Step { role, path: path.to_owned() });
    }
}
