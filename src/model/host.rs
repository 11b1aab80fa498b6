//! The identity that OpenClaw 2026.9.6 gives a command, in its own JSON shape.

use serde::Serialize;

/// What OpenClaw binds setup authority to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct HostIdentity {
    /// The command, as it was given.
    pub command: String,
    /// The real path of the script or executable.
    pub resolved_path: String,
    /// What the host would start.
    pub invocation: HostInvocation,
    /// The command; then, for a script, the `env` of its shebang and Node.
    pub files: Vec<HostFile>,
    /// What owns the command.
    pub runtime_artifact: HostArtifact,
}

/// What OpenClaw would start.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct HostInvocation {
    /// The real path of the executable.
    pub command: String,
    /// The path that a native command was found by, if that is not its real one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub argv0: Option<String>,
    /// The script, if there is one.
    pub leading_argv: Vec<String>,
    /// Always `direct`: the host's other values are for Windows.
    pub resolution: &'static str,
}

/// A file as OpenClaw identifies it. Numbers are decimal text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct HostFile {
    /// Its real path.
    pub path: String,
    /// `st_dev`.
    pub device: String,
    /// `st_ino`.
    pub inode: String,
    /// `st_mode`.
    pub mode: String,
    /// Its length in bytes.
    pub size: String,
    /// `st_mtime`, in nanoseconds.
    pub modified_ns: String,
    /// `st_ctime`, in nanoseconds.
    pub changed_ns: String,
    /// The SHA-256 of its contents, in hex.
    pub content_sha256: String,
}

/// What OpenClaw takes to own a command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum HostArtifact {
    /// A script's package.
    PackageTree {
        /// The declared name.
        package_name: String,
        /// The version in the root's manifest.
        package_version: String,
        /// The innermost folder above the script whose manifest has the declared name.
        root_path: String,
        /// The regular files under that folder.
        file_count: u64,
        /// Their size, as decimal text.
        total_bytes: String,
        /// The SHA-256 of their paths, modes, sizes and contents, in hex.
        tree_sha256: String,
    },
    /// A native command.
    SelfContainedExecutable,
}
