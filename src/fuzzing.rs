//! The fuzz targets' door to what the public API does not show. It exists only under `cargo fuzz`.

use std::collections::BTreeMap;

use crate::fs::Trail;
use crate::model::finding::Finding;
use crate::model::path;
use crate::parse::bin::Bin;
use crate::parse::manifest::{Manifest, Need, Nodes};
use crate::parse::node_flags::NodeOptions;
use crate::parse::shebang::Shebang;
use crate::parse::shim;
use crate::trust::record::{ApprovalName, ApprovedRelease, ApprovedRuntime, Head};

/// Follows paths as one verification does.
#[derive(Default)]
pub struct Resolver(Trail);

impl Resolver {
    /// The real path, and the links that led there.
    pub fn follow(&mut self, folder: &str, path: &str) -> Result<Option<(String, Vec<String>)>, Finding> {
        let found = self.0.follow(&path::RealPath::vouched(folder.to_owned()), path)?;
        Ok(found.map(|found| (found.real.into(), found.links.into_iter().map(String::from).collect())))
    }
}

/// Resolves text against an absolute folder, without the disk.
pub fn resolve(folder: &str, text: &str) -> String {
    path::resolve(folder, text)
}

/// A path relative to a folder that holds it.
pub fn within<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    path::within(folder, path)
}

/// What was read from a package.json.
#[derive(Debug, PartialEq)]
#[allow(missing_docs, reason = "the fields are the manifest's")]
pub struct Fields {
    pub name: Option<String>,
    pub version: Option<String>,
    pub mains: Vec<String>,
    /// Whether some Node, and whether every Node, finds a `main` or `exports`.
    pub has_entry: (bool, bool),
    pub install_scripts: BTreeMap<String, String>,
    /// The targets by command, or else the folder of commands.
    pub bin: Result<BTreeMap<String, String>, String>,
    /// Whether each is required.
    pub dependencies: Option<BTreeMap<String, bool>>,
}

/// A manifest, unless it is malformed.
pub fn manifest(bytes: &[u8]) -> Option<Fields> {
    let Manifest { name, version, mains, has_entry, bin, dependencies, install_scripts, .. } =
        Manifest::parse(bytes).ok()?;
    let has_entry = (has_entry != Nodes::None, has_entry == Nodes::All);
    let bin = match bin {
        Bin::Targets(targets) => Ok(targets),
        Bin::Folder(folder) => Err(folder),
    };
    let dependencies = dependencies
        .ok()
        .map(|needs| needs.iter().map(|(name, need)| (name.to_string(), *need == Need::Required)).collect());
    Some(Fields { name, version, mains, has_entry, install_scripts, bin, dependencies })
}

/// An accepted shebang's `env`, Node and flags.
pub fn shebang(head: &[u8]) -> Option<(Option<String>, String, Vec<String>)> {
    Shebang::parse(head).ok().map(|Shebang { env, node, flags }| (env, node, flags))
}

/// The flags of `NODE_OPTIONS` that stay, and the names of those that go.
pub fn node_options(text: &str) -> (Vec<String>, Vec<String>) {
    let NodeOptions { kept, removed } = NodeOptions::parse(text);
    (kept, removed)
}

/// A recognised shim's target and flags.
pub fn shim(bytes: &[u8]) -> Option<(String, Vec<String>)> {
    shim::parse(bytes).map(|shim| (shim.target, shim.flags))
}

/// The form of a recognised shim that is hashed.
pub fn portable_shim(bytes: &[u8], folder: &str) -> Option<Vec<u8>> {
    shim::portable(bytes, folder)
}

/// Why a policy does not allow a version.
pub fn check_version(policy: &crate::VersionPolicy, version: &str) -> Result<(), String> {
    policy.check(version)
}

/// The text that is signed of a release's or a runtime's approval, and the same as it would be written.
pub fn approval(bytes: &[u8]) -> Option<[String; 2]> {
    crate::trust::record::texts::<ApprovedRelease>(bytes)
        .or_else(|| crate::trust::record::texts::<ApprovedRuntime>(bytes))
}

/// A file of `commands`, as it would be written.
pub fn binding(bytes: &[u8]) -> Option<String> {
    crate::trust::command::Binding::parse(bytes).ok().map(|binding| binding.lines().as_str().to_owned())
}

/// The name of the file that approves a version.
pub fn approval_name(version: &str) -> String {
    let runtime = ApprovedRuntime {
        version: Some(version.into()),
        platform: version.into(),
        interpreter: None,
        libraries: vec![],
    };
    let label = runtime.label();
    assert_eq!(ApprovalName::parse(&label.file()).as_ref(), Some(&label));
    label.file()
}
