//! Builds the host's identity from the hashes of the engine's one read.

use sha2::{Digest as _, Sha256};

use super::package::{self, Root};
use super::{HostView, Script};
use crate::fs::{Fault, Found};
use crate::model::code::Code;
use crate::model::finding::Finding;
use crate::model::host::{HostArtifact, HostFile, HostIdentity, HostInvocation};
use crate::model::path;
use crate::parse::manifest::MANIFEST;
use crate::tree::Tree;
use crate::tree::hash::Hashed;
use crate::tree::snapshot::{Snapshot, Survey};

/// Stamps hold nanoseconds in 64 bits, and stop counting in the years 1677 and 2262.
const MAX_NANOSECONDS: u64 = i64::MAX as u64 - 1_000_000_000;

impl HostView {
    /// The one file that the host hashes and the engine would not.
    pub(crate) fn env(&self) -> Option<&Found> {
        self.script.as_ref()?.env.as_ref()
    }

    pub(crate) fn identity(self, survey: &Survey, snapshot: &Snapshot) -> Result<HostIdentity, Finding> {
        let Self { command, found_by, target, script } = self;
        let (tree, hashed) = (&survey.trees[0], &snapshot.trees[0]);
        let identify = |found: &Found| {
            let runtime = survey.runtime.iter().flat_map(Tree::files).zip(&snapshot.runtime);
            let mut files = runtime.chain(tree.files().zip(hashed));
            let (_, hashed) = files
                .find(|(node, _)| node.stamp == found.stamp)
                .ok_or_else(|| Fault::changed(&found.real))?;
            file(found, hashed)
        };

        let mut files = vec![identify(&target)?];
        let (command_path, argv0, leading_argv, runtime_artifact) = match script {
            None => {
                let argv0 = Some(found_by).filter(|found_by| *found_by != target.real);
                (target.real.clone(), argv0, vec![], HostArtifact::SelfContainedExecutable)
            }
            Some(Script { env, node, root }) => {
                for program in env.iter().filter(|env| env.real != node.real).chain([&node]) {
                    files.push(identify(program)?);
                }
                (node.real, None, vec![target.real.clone()], artifact(root, tree, hashed)?)
            }
        };
        let invocation = HostInvocation { command: command_path, argv0, leading_argv, resolution: "direct" };
        Ok(HostIdentity { command, resolved_path: target.real, invocation, files, runtime_artifact })
    }
}

fn file(Found { real, stamp, .. }: &Found, hashed: &Hashed) -> Result<HostFile, Finding> {
    if stamp.modified_ns.unsigned_abs() > MAX_NANOSECONDS {
        let message =
            "has a modification time outside the years 1677 to 2262, which the identity cannot state";
        return Err(Finding::new(Code::Unreadable, real, message).help("Reset the time with `touch`."));
    }
    Ok(HostFile {
        path: real.clone(),
        // Node hands these over as signed numbers.
        device: stamp.device.cast_signed().to_string(),
        inode: stamp.inode.cast_signed().to_string(),
        mode: stamp.mode.to_string(),
        size: stamp.size.to_string(),
        modified_ns: stamp.modified_ns.to_string(),
        changed_ns: stamp.changed_ns.to_string(),
        content_sha256: sha256(hashed),
    })
}

/// The tree's hash is over one line of JSON a file: depth first, each folder in JavaScript's order.
fn artifact(root: Root, tree: &Tree, hashed: &[Hashed]) -> Result<HostArtifact, Finding> {
    let below_root =
        |(node, hashed)| Some((package::relative(tree, &root.folder, node)?, node.stamp, hashed));
    let mut files: Vec<(_, _, &Hashed)> = tree.files().zip(hashed).filter_map(below_root).collect();
    if !files.iter().any(|(relative, _, hashed)| *relative == MANIFEST && hashed.digest == root.manifest) {
        return Err(Fault::changed(path::join(&root.folder, MANIFEST)).into());
    }
    files.sort_by(|(a, ..), (b, ..)| walk_order(a).cmp(walk_order(b)));

    let mut listing = Sha256::new();
    for (relative, stamp, hashed) in &files {
        let line =
            serde_json::json!([relative, stamp.mode.to_string(), stamp.size.to_string(), sha256(hashed)]);
        listing.update(format!("{line}\n"));
    }
    Ok(HostArtifact::PackageTree {
        package_name: root.name,
        package_version: root.version,
        file_count: files.len() as u64,
        total_bytes: files.iter().map(|(_, stamp, _)| stamp.size).sum::<u64>().to_string(),
        tree_sha256: hex(listing.finalize().into()),
        root_path: root.folder,
    })
}

/// UTF-16 code units, with `/` before all others, so that a folder's contents stay together.
fn walk_order(relative: &str) -> impl Iterator<Item = u16> {
    relative.encode_utf16().map(|unit| if unit == u16::from(b'/') { 0 } else { unit })
}

fn sha256(hashed: &Hashed) -> String {
    hex(**hashed.sha256.as_ref().expect("a profile has every file hashed with SHA-256"))
}

/// Any 32 bytes print as a BLAKE3 hash does.
fn hex(bytes: [u8; 32]) -> String {
    blake3::Hash::from_bytes(bytes).to_string()
}
