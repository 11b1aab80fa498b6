//! The host's rules on a script's package.

use std::collections::BTreeSet;

use sha2::{Digest as _, Sha256};

use super::{Case, is_js_space, refuses};
use crate::fs::Trail;
use crate::model::code::Code;
use crate::model::finding::{Finding, Findings};
use crate::model::limits::MAX_MANIFEST_BYTES;
use crate::model::path::{self, InnerPath, RealPath};
use crate::model::text::grouped;
use crate::parse::json::{Json, Object};
use crate::parse::manifest::MANIFEST;
use crate::platform::{FileKind, MAX_PATH_BYTES, Stamp};
use crate::tree::Tree;

const MAX_FILES: u64 = 8192;
const MAX_ENTRIES: u64 = 32_768;
const MAX_BYTES: u64 = 1 << 30;

const DEFAULT_PROFILE: &str =
    "The host cannot verify this install. The default profile can, as can the treeseal plugin.";

/// The folder that the host takes for the package. It may lie inside the owner.
pub(super) struct HostRoot {
    pub folder: RealPath,
    pub name: String,
    pub version: String,
    /// The SHA-256 of the manifest that this was read from.
    pub manifest: [u8; 32],
    /// Its regular files, relative to it.
    pub files: Vec<(InnerPath, Stamp)>,
}

pub(super) fn judge(case: &Case, trail: &mut Trail, findings: &mut Findings) -> Option<HostRoot> {
    let root = root(case, trail, findings);
    let root = findings.note(root);
    judge_entries(case.tree, root.as_ref().map_or(&case.tree.folder, |root| &root.folder), findings);
    root
}

/// The innermost folder whose manifest has the declared name, as `JSON.parse` reads it.
fn root(case: &Case, trail: &mut Trail, findings: &mut Findings) -> Result<HostRoot, Finding> {
    let name = case.declaration.package_name.as_str();
    let owner = &case.tree.folder;
    for folder in case.resolved.target.real.parent().ancestors() {
        if folder.inside(owner).is_none() {
            break;
        }
        let Some(file) = trail.child(&folder, MANIFEST)?.filter(|file| file.stamp.is_file()) else {
            continue;
        };
        let bytes = trail.read(&file, MAX_MANIFEST_BYTES as usize)?;
        let json = String::from_utf8_lossy(&bytes);
        let fields = Object::parse(&json).unwrap_or_default();
        let text = |key: &str| fields.get(key)?.text();
        if text("name").as_deref() != Some(name) {
            continue;
        }

        findings.extend(
            ["dependencies", "peerDependencies"]
                .into_iter()
                .filter_map(|key| require_empty(&file.real, key, fields.get(key)?).err()),
        );
        let version = text("version").unwrap_or_default().trim_matches(is_js_space).to_owned();
        if version.is_empty() {
            let rule = "takes the innermost manifest with the package's name for its root";
            return Err(
                refuses(Code::InvalidManifest, &file.real, "has no version", rule).help(DEFAULT_PROFILE)
            );
        }
        let files = below(case.tree, &folder).filter(|(_, stamp)| stamp.is_file());
        return Ok(HostRoot {
            files: files.map(|(relative, stamp)| (InnerPath::new(relative), *stamp)).collect(),
            folder,
            name: name.to_owned(),
            version,
            manifest: Sha256::digest(&bytes).into(),
        });
    }
    // The engine read the owner's manifest, and differs from `JSON.parse` only in this.
    Err(refuses(
        Code::InvalidManifest,
        &path::join(owner, MANIFEST),
        "starts with a byte order mark",
        "cannot read that",
    )
    .help("Save it as UTF-8 without a byte order mark."))
}

fn require_empty(manifest: &str, key: &str, value: Json) -> Result<(), Finding> {
    let finding = match value.object() {
        Some(object) => {
            let names = BTreeSet::from_iter(object.iter().map(|(name, _)| name));
            let Some(first) = names.first() else { return Ok(()) };
            let more = if names.len() > 1 { format!(" and {} more", names.len() - 1) } else { String::new() };
            let fact = format!("has `{first}`{more} in `{key}`");
            refuses(Code::ExternalDependency, manifest, &fact, "accepts none, wherever it is installed")
        }
        None => refuses(
            Code::InvalidManifest,
            manifest,
            &format!("has a `{key}` that is not an object"),
            "needs one",
        ),
    };
    Err(finding.help(DEFAULT_PROFILE))
}

fn judge_entries(tree: &Tree, root: &RealPath, findings: &mut Findings) {
    let (mut files, mut entries, mut bytes, mut longest) = (0, 0, 0_u64, 0);
    for (relative, stamp) in below(tree, root) {
        entries += 1;
        longest = longest.max(root.len() + 1 + relative.len());
        if stamp.is_file() {
            files += 1;
            bytes = bytes.saturating_add(stamp.size);
        }
        // The engine has refused every link elsewhere.
        if stamp.kind() == FileKind::Link && path::is_dot_bin(path::parent(&root.child(relative))) {
            let finding = refuses(
                Code::RedirectingSymlink,
                &root.child(relative),
                "is a link",
                "accepts none, even in `.bin`",
            );
            findings.push(finding.help(
                "Remove the `.bin` folder. It serves install scripts, and no module is found through it.",
            ));
        }
    }
    for (unit, actual, limit) in [
        ("files", files, MAX_FILES),
        ("files and folders", entries, MAX_ENTRIES),
        ("bytes", bytes, MAX_BYTES),
        // The host opens files by their whole path.
        ("bytes in its longest path", longest as u64, MAX_PATH_BYTES),
    ] {
        if actual > limit {
            let (fact, rule) =
                (format!("has {} {unit}", grouped(actual)), format!("accepts {}", grouped(limit)));
            findings.push(refuses(Code::OversizedTree, root, &fact, &rule).help(DEFAULT_PROFILE));
        }
    }
}

/// The entries and folders below the host's root, with their paths from it.
fn below<'a>(tree: &'a Tree, root: &RealPath) -> impl Iterator<Item = (&'a str, &'a Stamp)> + use<'a> {
    let root = root.inside(&tree.folder).expect("the host's root is in the owner's");
    let entries = tree.stamps().filter(|(_, stamp)| !stamp.is_folder());
    let all = entries.chain(tree.folders.iter().map(|(path, stamp)| (path, stamp)));
    all.filter_map(move |(path, stamp)| Some((path::within(&root, path).filter(|it| !it.is_empty())?, stamp)))
}
