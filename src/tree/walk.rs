//! Lists roots in parallel, one level of folders at a time, within the limits.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Node, Pass, State, Tree};
use crate::fs::{Cursor, Fault, Found};
use crate::model::finding::{Finding, Findings};
use crate::model::inventory::{Content, Root};
use crate::model::limits::{Limits, MAX_DEPTH, charge};
use crate::model::path::{InnerPath, basename};
use crate::package::graph::Covered;
use crate::platform::{self, FileKind, ListBuffer, Stamp};

/// Enough for threads to end a level together.
const BATCHES_PER_LEVEL: usize = 32;

/// A level reaches each of its folders from above, which costs more the deeper it lies. So the last
/// level takes all that is below it, depth first. Real trees have little there.
const LEVELS: u64 = 8;

/// One folder's names.
struct Listing {
    stamp: Stamp,
    /// In byte order.
    names: Vec<(InnerPath, Name)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Name {
    File,
    /// A link or a special file.
    Other,
    Folder,
    /// Where a folder's entries sort, which is under its path and a `/`.
    Entries,
}

/// A folder to list: the index of its root, and its path there.
type Place = (usize, InnerPath);

/// Names every entry below the roots. Fails once they hold too many, or go too deep.
pub(crate) fn walk(
    roots: &[Covered],
    pass: &Pass,
    budget: &Budget,
    findings: &mut Findings,
) -> Result<Vec<Tree>, Finding> {
    let mut listings = HashMap::new();
    let folders = roots.iter().enumerate().filter(|(_, root)| root.found.stamp.is_folder());
    let mut level: Vec<Place> = folders.map(|(index, _)| (index, InnerPath::default())).collect();
    let mut depth = 0;
    while !level.is_empty() {
        depth += 1;
        // Neighbours stay together, as they share the handles on the folders above them.
        let batches = level.chunks(level.len().div_ceil(BATCHES_PER_LEVEL));
        let done = pass
            .workers
            .map(batches, |lister: &mut Lister, batch| lister.batch(roots, batch, depth, pass, budget))?;
        budget.check(&roots[0].found.real)?;

        level.clear();
        for batch in done {
            let (listed, faults) = batch?;
            findings.merge(faults);
            for ((root, path), listing) in listed {
                level.extend(listing.folders().filter(|_| depth < LEVELS).map(|path| (root, path.clone())));
                listings.insert((root, path), listing);
            }
        }
    }
    roots
        .iter()
        .enumerate()
        .map(|(index, root)| assemble(root, |path| listings.remove(&(index, path.clone()))))
        .collect()
}

/// Puts a root's listings in byte order of path. A folder that could not be listed is left out.
fn assemble(root: &Covered, mut take: impl FnMut(&InnerPath) -> Option<Listing>) -> Result<Tree, Finding> {
    let Found { real, stamp, .. } = &root.found;
    let contents = Root { label: root.label.clone(), uses: root.uses.clone(), ..Root::default() };
    if !stamp.is_folder() {
        return Ok(Tree { contents, ..Tree::of_file(&root.found) });
    }
    let mut tree = Tree { folder: real.clone(), contents, folders: Vec::new(), nodes: Vec::new() };
    let Some(top) = take(&InnerPath::default()) else { return Ok(tree) };
    // Resolution may have seen the folder before an unrelated write. Its identity is what counts.
    if !top.stamp.is_same_object(stamp) {
        return Err(Fault::changed(real).into());
    }
    tree.folders.push((InnerPath::default(), top.stamp));

    let mut open = vec![top.names.into_iter()];
    // Between a folder and its entries sort only longer names, so the last one met is the next due.
    let mut due = Vec::new();
    while let Some(names) = open.last_mut() {
        match names.next() {
            None => drop(open.pop()),
            Some((_, Name::Entries)) => open.extend(due.pop()),
            Some((path, Name::Folder)) => {
                let Some(Listing { stamp, names }) = take(&path) else {
                    due.push(Vec::new().into_iter());
                    continue;
                };
                if names.is_empty() {
                    tree.nodes.push(Node { path: path.clone(), state: State::Read(stamp, Content::Folder) });
                }
                tree.folders.push((path, stamp));
                due.push(names.into_iter());
            }
            Some((path, name)) => {
                tree.nodes.push(Node { path, state: State::Listed { is_file: name == Name::File } })
            }
        }
    }
    Ok(tree)
}

impl Listing {
    fn folders(&self) -> impl Iterator<Item = &InnerPath> {
        self.names.iter().filter(|(_, name)| *name == Name::Folder).map(|(path, _)| path)
    }
}

#[derive(Default)]
struct Lister {
    cursor: Cursor,
    buffer: ListBuffer,
}

impl Lister {
    /// Lists folders of one level, and on the last level all that is below them.
    fn batch(
        &mut self,
        roots: &[Covered],
        batch: &[Place],
        depth: u64,
        pass: &Pass,
        budget: &Budget,
    ) -> Result<(Vec<(Place, Listing)>, Findings), Finding> {
        let (mut listed, mut findings) = (Vec::new(), Findings::default());
        let mut pending: Vec<_> = batch.iter().rev().map(|place| (place.clone(), depth)).collect();
        while let Some(((root, path), depth)) = pending.pop().filter(|_| budget.goes_on(pass)) {
            let folder = &roots[root].found.real;
            let listing = self.list(&roots[root], &path, pass, budget, &mut findings);
            let Some(listing) = findings.note(listing) else { continue };
            if depth >= LEVELS {
                if let Some((first, _)) = listing.names.first().filter(|_| depth > MAX_DEPTH) {
                    charge(&folder.join(first), "levels of folders", depth, MAX_DEPTH)?;
                }
                pending.extend(listing.folders().map(|path| ((root, path.clone()), depth + 1)));
            }
            listed.push(((root, path), listing));
        }
        Ok((listed, findings))
    }

    fn list(
        &mut self,
        Covered { found: Found { real: root, .. }, litter, .. }: &Covered,
        path: &InnerPath,
        pass: &Pass,
        budget: &Budget,
        findings: &mut Findings,
    ) -> Result<Listing, Fault> {
        let real = root.join(path);
        let (folder, stamp) = self.cursor.open_stamped(&real)?;
        if !stamp.is_folder() {
            return Err(Fault::changed(&real));
        }
        findings.note(pass.writers.check(real.as_ref(), Some(&folder), &stamp));
        pass.clock.settle(real.as_ref(), &stamp, &pass.workers.progress)?;

        // Names are cheap, so all are charged before any is looked at.
        let mut kinds = Vec::new();
        let listed = platform::list(folder, &mut self.buffer, |name, kind| {
            match name.to_str() {
                Some(name) => kinds.push((path.child(name), kind)),
                None => findings.push(Fault::not_utf8(Path::new(&*real).join(name))),
            }
            budget.spend(1, path.len() + name.len());
            budget.goes_on(pass)
        });
        listed.map_err(|error| Fault::io(&real, error))?;

        let mut names = Vec::with_capacity(kinds.len());
        for (path, kind) in kinds.into_iter().take_while(|_| budget.goes_on(pass)) {
            let kind = match kind {
                None => self.cursor.stamp(root.join(&path))?.map(|stamp| stamp.kind()),
                listed => listed,
            };
            match kind {
                Some(FileKind::Folder) => {
                    names.extend([(InnerPath::new(format!("{path}/")), Name::Entries), (path, Name::Folder)]);
                }
                Some(FileKind::File) if litter.iter().any(|it| it.matches(basename(&path))) => {}
                Some(FileKind::File) => names.push((path, Name::File)),
                _ => names.push((path, Name::Other)),
            }
        }
        let shared = path.len();
        names.sort_unstable_by(|(a, _), (b, _)| a.as_bytes()[shared..].cmp(&b.as_bytes()[shared..]));
        // A folder that changes can list a name twice.
        if names.windows(2).any(|pair| pair[0].0 == pair[1].0) {
            return Err(Fault::changed(&real));
        }
        Ok(Listing { stamp, names })
    }
}

/// What all threads have used of the limits. A listing stops in mid-folder once either is spent.
pub(crate) struct Budget {
    limits: Limits,
    entries: AtomicU64,
    path_bytes: AtomicU64,
}

impl Budget {
    pub(crate) fn new(limits: Limits) -> Self {
        Self { limits, entries: AtomicU64::new(0), path_bytes: AtomicU64::new(0) }
    }

    pub(super) fn spend(&self, entries: u64, path_bytes: usize) {
        self.entries.fetch_add(entries, Relaxed);
        self.path_bytes.fetch_add(path_bytes as u64, Relaxed);
    }

    pub(super) fn goes_on(&self, pass: &Pass) -> bool {
        self.entries.load(Relaxed) <= self.limits.max_files
            && self.path_bytes.load(Relaxed) <= self.limits.max_path_bytes()
            && !pass.workers.progress.is_cancelled()
    }

    /// Threads overshoot a limit by varying amounts, so the finding counts to just past it.
    pub(super) fn check(&self, root: &str) -> Result<(), Finding> {
        let just_past = |unit, used: &AtomicU64, limit: u64| {
            charge(root, unit, used.load(Relaxed).min(limit.saturating_add(1)), limit)
        };
        just_past("files, folders and links", &self.entries, self.limits.max_files)?;
        just_past("bytes of paths", &self.path_bytes, self.limits.max_path_bytes())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::fs::{Clock, Trail, Workers, Writers};
    use crate::tree::survey;

    /// The paths in a scratch folder, walked and surveyed with so many bytes of paths left to spend.
    fn paths(scratch: &Path, left: usize) -> Option<Vec<String>> {
        let root = Covered::alone(Trail::default().find(scratch).unwrap().unwrap());
        let (limits, workers, writers) =
            (Limits::default(), &Workers::new(None, Arc::default()), &Writers::default());
        let pass = Pass { limits, workers, writers, clock: Clock::start(), head: None };
        let budget = Budget::new(limits);
        budget.spend(0, limits.max_path_bytes() as usize - left);
        let mut trees = walk(&[root], &pass, &budget, &mut Findings::default()).ok()?;
        survey::survey(&mut trees, &pass, &budget, &mut Findings::default()).ok()?;
        Some(trees[0].stamps().map(|(path, _)| path.to_string()).collect())
    }

    #[test]
    fn paths_and_link_texts_are_charged_to_the_last_byte() {
        let scratch = tempfile::tempdir().unwrap();
        std::fs::create_dir(scratch.path().join("lib")).unwrap();
        std::os::unix::fs::symlink("target", scratch.path().join("lib/link")).unwrap();
        let cost = ["lib", "lib", "link", "target"].concat().len();
        assert_eq!(paths(scratch.path(), cost).unwrap(), ["lib/link"]);
        assert_eq!(paths(scratch.path(), cost - 1), None);
    }

    #[test]
    fn entries_come_in_byte_order_where_names_extend_a_folders() {
        let expected = ["a-", "a-b-c/x", "a-b.d", "a-b/x", "a.e/f-/x", "a.e/f/x", "a/x", "a0", "b", "b-"];
        let scratch = tempfile::tempdir().unwrap();
        for path in expected {
            std::fs::create_dir_all(scratch.path().join(path)).unwrap();
        }
        assert_eq!(paths(scratch.path(), 1000).unwrap(), expected);
    }
}
