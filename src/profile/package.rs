//! The host's rules on a script's package.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::{Seen, is_js_space, refuses};
use crate::fs::Trail;
use crate::model::code::Code;
use crate::model::digest::Digest;
use crate::model::finding::{Finding, Findings};
use crate::model::limits::MAX_MANIFEST_BYTES;
use crate::model::path;
use crate::model::text::grouped;
use crate::parse::manifest::MANIFEST;
use crate::tree::{Node, Tree};

const MAX_FILES: u64 = 8192;
const MAX_ENTRIES: u64 = 32_768;
const MAX_BYTES: u64 = 1 << 30;
/// The host opens files by their whole path, so the system's `PATH_MAX` binds it.
const MAX_PATH_BYTES: u64 = if cfg!(target_os = "macos") { 1023 } else { 4095 };

const DEFAULT_PROFILE: &str =
    "The host cannot verify this install. The default profile can, as can the treeseal plugin.";

type Object<'a> = BTreeMap<String, &'a RawValue>;

/// The folder that the host takes for the package. It may lie inside the owner.
pub(super) struct Root {
    pub folder: String,
    pub name: String,
    pub version: String,
    /// Of the manifest that this was read from.
    pub manifest: Digest,
}

pub(super) fn judge(seen: &Seen, trail: &mut Trail, findings: &mut Findings) -> Option<Root> {
    let root = root(seen, trail, findings);
    let root = findings.note(root);
    judge_entries(seen.tree, root.as_ref().map_or(&seen.tree.folder, |root| &root.folder), findings);
    root
}

/// The innermost folder whose manifest has the declared name, as `JSON.parse` reads it.
fn root(seen: &Seen, trail: &mut Trail, findings: &mut Findings) -> Result<Root, Finding> {
    let name = seen.declaration.package_name.as_str();
    let owner = &seen.tree.folder;
    for folder in path::ancestors(path::parent(&seen.resolved.target.real)) {
        if path::within(owner, folder).is_none() {
            break;
        }
        let Some(file) = trail.child(folder, MANIFEST)?.filter(|file| file.stamp.is_file()) else { continue };
        let bytes = trail.read(&file, MAX_MANIFEST_BYTES as usize)?;
        let json = String::from_utf8_lossy(&bytes);
        let fields: Object = serde_json::from_str(&json).unwrap_or_default();
        let text = |key: &str| serde_json::from_str::<String>(fields.get(key)?.get()).ok();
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
        return Ok(Root {
            folder: folder.to_owned(),
            name: name.to_owned(),
            version,
            manifest: Digest::of(&bytes),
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

fn require_empty(manifest: &str, key: &str, value: &RawValue) -> Result<(), Finding> {
    let finding = match serde_json::from_str::<Object>(value.get())
        .map(|names| Vec::from_iter(names.into_keys()))
    {
        Ok(names) if names.is_empty() => return Ok(()),
        Ok(names) => {
            let more = if names.len() > 1 { format!(" and {} more", names.len() - 1) } else { String::new() };
            let fact = format!("has `{}`{more} in `{key}`", names[0]);
            refuses(Code::ExternalDependency, manifest, &fact, "accepts none, wherever it is installed")
        }
        Err(_) => refuses(
            Code::InvalidManifest,
            manifest,
            &format!("has a `{key}` that is not an object"),
            "needs one",
        ),
    };
    Err(finding.help(DEFAULT_PROFILE))
}

fn judge_entries(tree: &Tree, root: &str, findings: &mut Findings) {
    let (mut files, mut entries, mut bytes, mut longest) = (0, 0, 0_u64, 0);
    for (relative, node) in below(tree, root) {
        entries += 1;
        longest = longest.max(root.len() + 1 + relative.len());
        if node.stamp.is_file() {
            files += 1;
            bytes = bytes.saturating_add(node.stamp.size);
        }
        // The engine has refused every link elsewhere.
        if node.link.is_some() && path::is_dot_bin(path::parent(&node.path)) {
            let finding = refuses(
                Code::RedirectingSymlink,
                &tree.real(node),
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
        ("bytes in its longest path", longest as u64, MAX_PATH_BYTES),
    ] {
        if actual > limit {
            let (fact, rule) =
                (format!("has {} {unit}", grouped(actual)), format!("accepts {}", grouped(limit)));
            findings.push(refuses(Code::OversizedTree, root, &fact, &rule).help(DEFAULT_PROFILE));
        }
    }
}

fn below<'a>(tree: &'a Tree, root: &'a str) -> impl Iterator<Item = (&'a str, &'a Node)> {
    tree.nodes.iter().filter_map(move |node| Some((relative(tree, root, node)?, node)))
}

/// A node's path from the host's root, if it lies below that.
pub(super) fn relative<'a>(tree: &Tree, root: &str, node: &'a Node) -> Option<&'a str> {
    path::within(path::within(&tree.folder, root)?, &node.path).filter(|relative| !relative.is_empty())
}
