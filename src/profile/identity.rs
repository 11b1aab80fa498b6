//! Builds the host's identity. It needs SHA-256, so it reads the files for itself, under their stamps.

use std::cmp::Reverse;
use std::collections::HashMap;

use sha2::{Digest as _, Sha256};

use super::package::HostRoot;
use super::{HostScript, HostView};
use crate::fs::{Fault, Found, Reader};
use crate::model::code::Code;
use crate::model::finding::Finding;
use crate::model::host::{HostArtifact, HostFile, HostIdentity, HostInvocation};
use crate::model::path::RealPath;
use crate::parse::manifest::MANIFEST;
use crate::platform::Stamp;
use crate::tree::Pass;

/// The SHA-256 of the file with each stamp.
type Sums = HashMap<Stamp, [u8; 32]>;

/// Stamps hold nanoseconds in 64 bits, and stop counting in the years 1677 and 2262.
const MAX_NANOSECONDS: u64 = i64::MAX as u64 - 1_000_000_000;

impl HostView {
    pub(crate) fn identity(self, pass: &Pass) -> Result<HostIdentity, Finding> {
        let sums = self.sums(pass)?;
        let Self { command, found_by, target, script } = self;
        let resolved_path = target.real.to_string();
        let mut files = vec![file(&target, &sums)?];
        let (program, argv0, leading_argv, runtime_artifact) = match script {
            None => {
                let argv0 = Some(found_by).filter(|found_by| *found_by != resolved_path);
                (target.real, argv0, vec![], HostArtifact::SelfContainedExecutable)
            }
            Some(HostScript { env, node, root }) => {
                for program in env.iter().filter(|env| env.real != node.real).chain([&node]) {
                    files.push(file(program, &sums)?);
                }
                (node.real, None, vec![resolved_path.clone()], artifact(root, &sums)?)
            }
        };
        let invocation =
            HostInvocation { command: program.into(), argv0, leading_argv, resolution: "direct" };
        Ok(HostIdentity { command, resolved_path, invocation, files, runtime_artifact })
    }

    fn sums(&self, pass: &Pass) -> Result<Sums, Finding> {
        let mut files: Vec<(RealPath, Stamp)> = vec![(self.target.real.clone(), self.target.stamp)];
        if let Some(HostScript { env, node, root }) = &self.script {
            files.extend(env.iter().chain([node]).map(|program| (program.real.clone(), program.stamp)));
            files.extend(root.files.iter().map(|(path, stamp)| (root.folder.join(path), *stamp)));
        }
        // A file cannot be split, so the large ones start first. The small ones keep their neighbours.
        files.sort_by_key(|(_, stamp)| Reverse(stamp.size >> 20));
        let sums = pass.workers.map(&files, |reader: &mut Reader, (real, stamp)| {
            let mut sum = Sha256::new();
            reader.serially((real, stamp), (pass.clock, pass.workers), |block| sum.update(block))?;
            Ok((*stamp, sum.finalize().into()))
        })?;
        sums.into_iter().collect()
    }
}

fn file(Found { real, stamp, .. }: &Found, sums: &Sums) -> Result<HostFile, Finding> {
    if stamp.modified_ns.unsigned_abs() > MAX_NANOSECONDS {
        let message =
            "has a modification time outside the years 1677 to 2262, which the identity cannot state";
        return Err(Finding::new(Code::Unreadable, real, message).help("Reset the time with `touch`."));
    }
    Ok(HostFile {
        path: real.into(),
        // Node hands these over as signed numbers.
        device: stamp.device.cast_signed().to_string(),
        inode: stamp.inode.cast_signed().to_string(),
        mode: stamp.mode.to_string(),
        size: stamp.size.to_string(),
        modified_ns: stamp.modified_ns.to_string(),
        changed_ns: stamp.changed_ns.to_string(),
        content_sha256: hex(sums[stamp]),
    })
}

/// The tree's hash is over one line of JSON a file: depth first, each folder in JavaScript's order.
fn artifact(root: HostRoot, sums: &Sums) -> Result<HostArtifact, Finding> {
    let mut files = root.files;
    if !files.iter().any(|(relative, stamp)| **relative == *MANIFEST && sums[stamp] == root.manifest) {
        return Err(Fault::changed(root.folder.child(MANIFEST)).into());
    }
    files.sort_by(|(a, _), (b, _)| walk_order(a).cmp(walk_order(b)));

    let mut listing = Sha256::new();
    for (relative, stamp) in &files {
        let line =
            serde_json::json!([relative, stamp.mode.to_string(), stamp.size.to_string(), hex(sums[stamp])]);
        listing.update(format!("{line}\n"));
    }
    Ok(HostArtifact::PackageTree {
        package_name: root.name,
        package_version: root.version,
        file_count: files.len() as u64,
        total_bytes: files.iter().map(|(_, stamp)| stamp.size).sum::<u64>().to_string(),
        tree_sha256: hex(listing.finalize().into()),
        root_path: root.folder.into(),
    })
}

/// UTF-16 code units, with `/` before all others, so that a folder's contents stay together.
fn walk_order(relative: &str) -> impl Iterator<Item = u16> {
    relative.encode_utf16().map(|unit| if unit == u16::from(b'/') { 0 } else { unit })
}

/// Any 32 bytes print as a BLAKE3 hash does.
fn hex(bytes: [u8; 32]) -> String {
    blake3::Hash::from_bytes(bytes).to_string()
}
