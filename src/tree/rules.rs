//! What a tree may hold.

use std::collections::HashSet;

use super::{Node, State, Tree};
use crate::fs::Trail;
use crate::model::code::Code;
use crate::model::finding::{Finding, Findings};
use crate::model::inventory::Content;
use crate::model::path::{self, InnerPath, RealPath};
use crate::model::progress::Progress;
use crate::package::Manifests;
use crate::platform::FileKind;

/// Refuses links and special files. `named` has the labels of the folders that the caller named.
pub(crate) fn check_entries(
    trees: &[Tree],
    named: &[&str],
    manifests: &mut Manifests,
    trail: &mut Trail,
    progress: &Progress,
    findings: &mut Findings,
) -> Result<(), Finding> {
    let roots: HashSet<RealPath> = trees.iter().map(Tree::place).collect();
    for tree in trees {
        let is_named = named.contains(&tree.contents.label.as_str());
        for node in &tree.nodes {
            match &node.state {
                State::Stamped(stamp) => {
                    if let FileKind::Special(kind) = stamp.kind() {
                        let real = tree.folder.join(&node.path);
                        findings.push(Finding::new(Code::SpecialFile, real, format!("is {kind}")));
                    }
                }
                State::Read(_, Content::Link(text)) => {
                    progress.proceed()?;
                    if !(is_named && is_peer(tree, node, manifests, trail)) {
                        findings.note(check_link(tree, node, text, &roots, trail));
                    }
                }
                _ => {}
            }
        }
    }
    Ok(())
}

/// Whether a link stands for a peer of the package whose `node_modules` it is in, as a host links
/// itself into a plugin. A peer is no part of the package, so the link is not followed.
fn is_peer(tree: &Tree, link: &Node, manifests: &mut Manifests, trail: &mut Trail) -> bool {
    let top = || Some(("", link.path.strip_prefix("node_modules/")?));
    let Some((package, name)) = link.path.rsplit_once("/node_modules/").or_else(top) else { return false };
    let manifest = manifests.read(&tree.folder.join(&InnerPath::new(package)), trail);
    manifest.ok().flatten().is_some_and(|it| it.peers.iter().any(|peer| peer.as_str() == name))
}

/// Allows only what package managers make: a relative link in `node_modules/.bin` to a covered file.
fn check_link(
    tree: &Tree,
    link: &Node,
    text: &str,
    roots: &HashSet<RealPath>,
    trail: &mut Trail,
) -> Result<(), Finding> {
    let real = tree.folder.join(&link.path);
    let refuse =
        |why: &str| Err(Finding::new(Code::RedirectingSymlink, &real, format!("is a link to {text}{why}")));
    if !path::is_dot_bin(path::parent(&link.path)) {
        return refuse("");
    }
    if text.starts_with('/') {
        return refuse(", which is an absolute path");
    }
    let Some(target) =
        trail.follow(&real.parent(), path::basename(&real))?.filter(|target| target.stamp.is_file())
    else {
        return refuse(", which is not a regular file");
    };

    // Yarn links to the commands of hoisted dependencies, which are other roots.
    let is_covered = |real: &RealPath| path::ancestors(real).any(|folder| roots.contains(folder));
    let returns =
        path::within(&tree.folder, &target.real).is_some() && climbs_out(path::parent(&link.path), text);
    if returns || !target.links.iter().chain([&target.real]).all(is_covered) {
        return refuse(", which leaves what is hashed");
    }
    Ok(())
}

/// Whether a link's text, read from a folder in a root, passes above that root.
fn climbs_out(folder: &str, text: &str) -> bool {
    let depth = folder.split('/').chain(text.split('/')).try_fold(0_usize, |depth, name| match name {
        "" | "." => Some(depth),
        ".." => depth.checked_sub(1),
        _ => Some(depth + 1),
    });
    depth.is_none()
}
