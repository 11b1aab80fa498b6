//! Lists roots in parallel, within the limits.

use std::collections::HashMap;
use std::path::Path;

use super::budget::Budget;
use super::{Node, Pass, State, Tree};
use crate::fs::{Cursor, Fault, Found};
use crate::model::finding::{Finding, Findings};
use crate::model::inventory::{Content, Root};
use crate::model::limits::{MAX_DEPTH, charge};
use crate::model::path::InnerPath;
use crate::package::graph::Covered;
use crate::platform::{self, FileKind, ListBuffer, Stamp};

/// Enough for threads to end a round together.
const BATCHES_PER_ROUND: usize = 32;

/// A job goes depth first, which reuses its handles, until it has this many folders to list. What it
/// finds beyond that is shared out in the next round.
const FOLDERS_PER_JOB: usize = 64;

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
    /// Where a folder's entries sort, which is under its name and a `/`. It has no path.
    Entries,
}

/// The folders of one root, by path.
type Listings = HashMap<InnerPath, Listing>;

/// A folder to list.
#[derive(Clone)]
struct Unlisted {
    /// The index of its root.
    root: usize,
    path: InnerPath,
    /// That of its entries.
    depth: u64,
}

/// What one job did.
#[derive(Default)]
struct Listed {
    listings: Vec<(Unlisted, Listing)>,
    left: Vec<Unlisted>,
    findings: Findings,
}

/// Names every entry below the roots. Fails once they hold too many, or go too deep.
pub(crate) fn walk(
    roots: &[Covered],
    pass: &Pass,
    budget: &Budget,
    findings: &mut Findings,
) -> Result<Vec<Tree>, Finding> {
    let mut listings: Vec<Listings> = roots.iter().map(|_| Listings::new()).collect();
    let folders = roots.iter().enumerate().filter(|(_, root)| root.found.stamp.is_folder());
    let mut round: Vec<_> =
        folders.map(|(root, _)| Unlisted { root, path: InnerPath::default(), depth: 1 }).collect();
    while !round.is_empty() {
        // Neighbours stay together, as they share the handles on the folders above them.
        let batches = round.chunks(round.len().div_ceil(BATCHES_PER_ROUND));
        let done = pass
            .workers
            .map(batches, |lister: &mut Lister, batch| lister.batch(roots, batch, pass, budget))?;
        budget.check(&roots[0].found.real)?;

        round.clear();
        for batch in done {
            let batch = batch?;
            findings.merge(batch.findings);
            round.extend(batch.left);
            for (folder, listing) in batch.listings {
                listings[folder.root].insert(folder.path, listing);
            }
        }
    }
    roots.iter().zip(listings).map(|(root, listings)| assemble(root, listings)).collect()
}

/// Puts a root's listings in byte order of path. A folder that could not be listed is left out.
fn assemble(root: &Covered, mut listings: Listings) -> Result<Tree, Finding> {
    let Found { real, stamp, .. } = &root.found;
    let contents = Root { label: root.label.clone(), uses: root.uses.clone(), ..Root::default() };
    if !stamp.is_folder() {
        return Ok(Tree { contents, ..Tree::of_file(&root.found) });
    }
    let nodes = Vec::with_capacity(listings.values().map(|listing| listing.names.len()).sum());
    let mut tree =
        Tree { folder: real.clone(), contents, folders: Vec::with_capacity(listings.len()), nodes };
    let Some(top) = listings.remove("") else { return Ok(tree) };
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
                let Some(Listing { stamp, names }) = listings.remove(&path) else {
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
    fn folders(&self) -> impl Iterator<Item = &InnerPath> + Clone {
        self.names.iter().filter(|(_, name)| *name == Name::Folder).map(|(path, _)| path)
    }
}

#[derive(Default)]
struct Lister {
    cursor: Cursor,
    buffer: ListBuffer,
}

impl Lister {
    fn batch(
        &mut self,
        roots: &[Covered],
        batch: &[Unlisted],
        pass: &Pass,
        budget: &Budget,
    ) -> Result<Listed, Finding> {
        let mut done = Listed::default();
        let mut pending: Vec<_> = batch.iter().rev().cloned().collect();
        while let Some(folder) = pending.pop().filter(|_| budget.goes_on(pass)) {
            let root = &roots[folder.root];
            let listing = self.list(root, &folder.path, pass, budget, &mut done.findings);
            let Some(listing) = done.findings.note(listing) else { continue };
            if let Some((first, _)) = listing.names.first().filter(|_| folder.depth > MAX_DEPTH) {
                charge(&root.found.real.join(first), "levels of folders", folder.depth, MAX_DEPTH)?;
            }
            let below = listing.folders().map(|path| Unlisted {
                path: path.clone(),
                depth: folder.depth + 1,
                ..folder
            });
            if done.listings.len() + pending.len() + below.clone().count() < FOLDERS_PER_JOB {
                pending.extend(below);
            } else {
                done.left.extend(below);
            }
            done.listings.push((folder, listing));
        }
        Ok(done)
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
        let (mut text, mut kinds) = (String::new(), Vec::new());
        let listed = platform::list(folder, &mut self.buffer, |name, kind| {
            match name.to_str() {
                Some(name) => {
                    kinds.push((text.len()..text.len() + name.len(), kind));
                    text.extend([name, "/"]);
                }
                None => findings.push(Fault::not_utf8(Path::new(&*real).join(name))),
            }
            budget.spend(1, path.len() + name.len());
            budget.goes_on(pass)
        });
        listed.map_err(|error| Fault::io(&real, error))?;

        let mut names = Vec::with_capacity(kinds.len());
        for (range, kind) in kinds.into_iter().take_while(|_| budget.goes_on(pass)) {
            let (name, with_slash) = (&text[range.clone()], &text[range.start..=range.end]);
            let kind = match kind {
                None => self.cursor.stamp(real.child(name))?.map(|stamp| stamp.kind()),
                listed => listed,
            };
            match kind {
                Some(FileKind::Folder) => names.extend([(name, Name::Folder), (with_slash, Name::Entries)]),
                Some(FileKind::File) if litter.iter().any(|it| it.matches(name)) => {}
                Some(FileKind::File) => names.push((name, Name::File)),
                _ => names.push((name, Name::Other)),
            }
        }
        names.sort_unstable_by_key(|&(name, _)| name);
        // A folder that changes can list a name twice.
        if names.windows(2).any(|pair| pair[0].0 == pair[1].0) {
            return Err(Fault::changed(&real));
        }
        // Paths are made in order, so that they lie in memory as every later step reads them.
        let path_of =
            |name, kind| if kind == Name::Entries { InnerPath::default() } else { path.child(name) };
        Ok(Listing {
            stamp,
            names: names.into_iter().map(|(name, kind)| (path_of(name, kind), kind)).collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::fs::{Clock, Trail, Workers, Writers};
    use crate::model::limits::Limits;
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
