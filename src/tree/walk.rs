//! Lists roots in parallel, one level of folders at a time, within the limits.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Node, Tree};
use crate::fs::{Cursor, Fault, FileKind, Found, Workers};
use crate::model::finding::{Finding, Findings};
use crate::model::limits::{Limits, MAX_DEPTH, charge};
use crate::model::path;

/// Enough for threads to end a level together.
const BATCHES_PER_LEVEL: usize = 64;

/// A level reaches each of its folders from above, which costs more the deeper it lies. So the last
/// level takes all that is below it, depth first. Real trees have little there.
const LEVELS: u64 = 16;

/// Looks at every entry below the roots. Fails once they hold too many, or go too deep.
pub(crate) fn walk(
    roots: &[&Found],
    limits: Limits,
    workers: &Workers,
    findings: &mut Findings,
) -> Result<Vec<Tree>, Finding> {
    let budget = Budget { limits, entries: AtomicU64::new(0), path_bytes: AtomicU64::new(0) };
    let mut trees = Vec::new();
    for root in roots {
        // Resolution may have seen the folder before an unrelated write. Its identity is what counts.
        let stamp = Cursor::default().stamp(&root.real)?.filter(|stamp| stamp.is_same_object(&root.stamp));
        let node =
            Node { path: "".into(), stamp: stamp.ok_or_else(|| Fault::changed(&root.real))?, link: None };
        trees.push(Tree { folder: root.real.clone(), nodes: vec![node] });
    }

    // Each folder of the level, as the index of its tree and its index there.
    let mut level: Vec<(usize, usize)> = (0..trees.len()).map(|tree| (tree, 0)).collect();
    for depth in 1..=LEVELS {
        // Neighbours stay together, as they share the handles on the folders above them.
        let batches: Vec<_> = level.chunks(level.len().div_ceil(BATCHES_PER_LEVEL)).collect();
        let listings = workers.map(&batches, |cursor: &mut Cursor, batch| {
            let folders = batch.iter().map(|&(tree, node)| (&trees[tree], &trees[tree].nodes[node]));
            let listing = |(tree, folder)| {
                let mut findings = Findings::default();
                let mut list = |folder: &Node| list(cursor, tree, folder, &budget, workers, &mut findings);
                let nodes = if depth < LEVELS { Ok(list(folder)) } else { descend(tree, folder, list) };
                (nodes, findings)
            };
            folders.map(listing).collect::<Vec<_>>()
        })?;
        let listings = listings.into_iter().flatten();
        budget.check(&trees[0].folder)?;

        for ((index, _), (nodes, faults)) in std::mem::take(&mut level).into_iter().zip(listings) {
            let tree = &mut trees[index];
            findings.merge(faults);
            let nodes = nodes?;
            let folders = nodes.iter().enumerate().filter(|(_, node)| node.stamp.is_folder());
            level.extend(folders.map(|(at, _)| (index, tree.nodes.len() + at)));
            tree.nodes.extend(nodes);
        }
        if level.is_empty() {
            break;
        }
    }
    for tree in &mut trees {
        tree.nodes.sort_by(|a, b| a.path.cmp(&b.path));
    }
    Ok(trees)
}

/// All that is below a folder of the last level.
fn descend(
    tree: &Tree,
    folder: &Node,
    mut list: impl FnMut(&Node) -> Vec<Node>,
) -> Result<Vec<Node>, Finding> {
    let mut below = Vec::new();
    let mut pending = vec![(folder.clone(), LEVELS)];
    while let Some((folder, depth)) = pending.pop() {
        let nodes = list(&folder);
        if let Some(first) = nodes.first() {
            charge(&tree.real(first), "levels of folders", depth, MAX_DEPTH)?;
        }
        let folders = nodes.iter().filter(|node| node.stamp.is_folder());
        pending.extend(folders.map(|folder| (folder.clone(), depth + 1)));
        below.extend(nodes);
    }
    Ok(below)
}

/// The entries of one folder, in byte order.
fn list(
    cursor: &mut Cursor,
    tree: &Tree,
    folder: &Node,
    budget: &Budget,
    workers: &Workers,
    findings: &mut Findings,
) -> Vec<Node> {
    let goes_on = || !budget.is_spent() && !workers.progress.is_cancelled();
    if !goes_on() {
        return Vec::new();
    }

    // Names are cheap, so all are charged before any is looked at.
    let real = tree.real(folder);
    let mut paths: Vec<Arc<str>> = Vec::new();
    let listed = cursor.list(&real, &folder.stamp, |name| {
        match name.to_str() {
            Some(name) => paths.push(path::join(&folder.path, name).into()),
            None => findings.push(Fault::not_utf8(Path::new(&real).join(name))),
        }
        budget.spend(1, folder.path.len() + name.len());
        goes_on()
    });
    findings.note(listed);

    let mut nodes = Vec::with_capacity(paths.len());
    for path in paths.into_iter().take_while(|_| goes_on()) {
        nodes.extend(findings.note(look(cursor, tree, path, budget)));
    }
    nodes.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    nodes
}

/// An entry that was just listed.
fn look(cursor: &mut Cursor, tree: &Tree, path: Arc<str>, budget: &Budget) -> Result<Node, Fault> {
    let real = path::join(&tree.folder, &path);
    let stamp = cursor.stamp(&real)?.ok_or_else(|| Fault::changed(&real))?;
    if stamp.kind() != FileKind::Link {
        return Ok(Node { path, stamp, link: None });
    }
    let text = cursor.read_link(&real)?.into_os_string().into_string().map_err(|_| Fault::not_utf8(&real))?;
    budget.spend(0, text.len());
    Ok(Node { path, stamp, link: Some(text.into()) })
}

/// What all threads have used of the limits. A listing stops in mid-folder once either is spent.
struct Budget {
    limits: Limits,
    entries: AtomicU64,
    path_bytes: AtomicU64,
}

impl Budget {
    fn spend(&self, entries: u64, path_bytes: usize) {
        self.entries.fetch_add(entries, Relaxed);
        self.path_bytes.fetch_add(path_bytes as u64, Relaxed);
    }

    fn is_spent(&self) -> bool {
        self.entries.load(Relaxed) > self.limits.max_files
            || self.path_bytes.load(Relaxed) > self.limits.max_path_bytes()
    }

    /// Threads overshoot a limit by varying amounts, so the finding counts to just past it.
    fn check(&self, root: &str) -> Result<(), Finding> {
        let just_past = |unit, used: &AtomicU64, limit: u64| {
            charge(root, unit, used.load(Relaxed).min(limit.saturating_add(1)), limit)
        };
        just_past("files, folders and links", &self.entries, self.limits.max_files)?;
        just_past("bytes of paths", &self.path_bytes, self.limits.max_path_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_charges_its_paths_and_link_texts_to_the_last_byte() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap().into_os_string().into_string().unwrap();
        std::fs::create_dir(path::join(&root, "lib")).unwrap();
        std::os::unix::fs::symlink("target", path::join(&root, "lib/link")).unwrap();
        let tree = Tree { folder: root, nodes: vec![] };
        let (limits, workers) = (Limits::default(), Workers::new(None, Arc::default()));

        let list_with = |left: usize| {
            let path_bytes = AtomicU64::new(limits.max_path_bytes() - left as u64);
            let budget = Budget { limits, entries: AtomicU64::new(0), path_bytes };
            let cursor = &mut Cursor::default();
            let folder = look(cursor, &tree, "lib".into(), &budget).unwrap();
            let nodes = list(cursor, &tree, &folder, &budget, &workers, &mut Findings::default());
            (nodes.len(), budget.check(&tree.folder).is_ok())
        };
        let (name, text) = ("lib".len() + "link".len(), "target".len());
        assert_eq!(list_with(name + text), (1, true));
        assert_eq!(list_with(name + text - 1), (1, false));
        assert_eq!(list_with(name), (1, false));
        assert_eq!(list_with(name - 1), (0, false));
        assert_eq!(list_with(0), (0, false));
    }
}
