//! What a tree may hold, and who may write on the way to it.

use std::collections::HashSet;
use std::path::Path;

use super::{Node, Tree};
use crate::fs::{FileKind, Sighting, Stamp, Trail};
use crate::model::code::Code;
use crate::model::finding::{Finding, Findings};
use crate::model::path;
use crate::model::progress::Progress;
use crate::model::text::shell_word;

/// Refuses links, special files and world-writable entries.
pub(crate) fn check_entries(
    trees: &[Tree],
    trail: &mut Trail,
    progress: &Progress,
    findings: &mut Findings,
) -> Result<(), Finding> {
    let roots: HashSet<&str> = trees.iter().map(|tree| tree.folder.as_str()).collect();
    for tree in trees {
        for node in &tree.nodes {
            if node.stamp.is_world_writable() {
                findings.push(world_writable(&tree.real(node), &node.stamp));
            }
            match (node.stamp.kind(), &node.link) {
                (FileKind::Special(kind), _) => {
                    findings.push(Finding::new(Code::SpecialFile, tree.real(node), format!("is {kind}")));
                }
                (_, Some(text)) => {
                    progress.proceed()?;
                    findings.note(check_link(tree, node, text, &roots, trail));
                }
                _ => {}
            }
        }
    }
    Ok(())
}

/// Allows only what package managers make: a relative link in `node_modules/.bin` to a covered file.
fn check_link(
    tree: &Tree,
    link: &Node,
    text: &str,
    roots: &HashSet<&str>,
    trail: &mut Trail,
) -> Result<(), Finding> {
    let real = tree.real(link);
    let refuse =
        |why: &str| Err(Finding::new(Code::RedirectingSymlink, &real, format!("is a link to {text}{why}")));
    if !path::is_dot_bin(path::parent(&link.path)) {
        return refuse("");
    }
    if text.starts_with('/') {
        return refuse(", which is an absolute path");
    }
    let (folder, name) = path::split(&real);
    let Some(target) = trail.follow(folder, name)?.filter(|target| target.stamp.is_file()) else {
        return refuse(", which is not a regular file");
    };

    // Yarn links to the commands of hoisted dependencies, which are other roots.
    let is_covered = |real: &String| path::ancestors(real).any(|folder| roots.contains(folder));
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

/// Refuses paths that resolution relied on and that any user could replace.
///
/// In a sticky folder such as `/tmp`, only an entry's owner can replace it, but anyone can have made
/// it. So it has to belong to root, to this user or to `installer`, who owns the command's file.
pub(crate) fn check_writers(sightings: &[Sighting], installer: u32, findings: &mut Findings) {
    let trusted = [0, rustix::process::geteuid().as_raw(), installer];
    let relied_on = || {
        let sightings = sightings.iter().filter(|sighting| sighting.relied_on);
        sightings.filter_map(|sighting| Some((Path::new(&sighting.path), sighting.stamp?)))
    };
    let mut shared_folders = HashSet::new();
    for (path, stamp) in relied_on().filter(|(_, stamp)| stamp.is_world_writable()) {
        if stamp.is_folder() && stamp.is_sticky() {
            shared_folders.insert(path);
        } else {
            findings.push(world_writable(&path.to_string_lossy(), &stamp));
        }
    }
    for (path, stamp) in relied_on().filter(|(_, stamp)| !trusted.contains(&stamp.owner)) {
        if path.parent().is_some_and(|folder| shared_folders.contains(folder)) {
            let message = format!("was put in a shared folder by another user (uid {})", stamp.owner);
            let help = "Have it removed, or install outside the shared folder.";
            findings.push(Finding::new(Code::UntrustedWriter, path.to_string_lossy(), message).help(help));
        }
    }
}

fn world_writable(real: &str, stamp: &Stamp) -> Finding {
    Finding::new(
        Code::UntrustedWriter,
        real,
        format!("is writable by every user (mode {:o})", stamp.mode & 0o7777),
    )
    .help(format!("Run `chmod o-w {}`, or install somewhere private.", shell_word(real)))
}
