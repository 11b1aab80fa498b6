//! Proves that nothing moved while we looked.
//!
//! Every path is stamped before its contents are read, and again after all contents are. A write
//! changes a file's ctime, and adding or removing an entry changes its folder's. So if the stamps
//! agree, there was a moment at which the whole install was as it was hashed.

use std::path::Path;

use super::HashedRoot;
use crate::fs::{Cursor, Fault, Sighting, Workers};
use crate::model::finding::{Finding, Findings};
use crate::model::inventory::Entry;
use crate::model::path::{InnerPath, RealPath};
use crate::platform::Stamp;

/// The paths that one job looks at.
const BATCH: usize = 256;

enum Recheck<'a> {
    Sightings(&'a [Sighting]),
    Folders(&'a RealPath, &'a [(InnerPath, Stamp)]),
    Entries(&'a RealPath, &'a [Entry<Stamp>]),
}

/// Looks at every path again, from `/` and with fresh handles.
pub(crate) fn recheck<'a>(
    roots: impl Iterator<Item = &'a HashedRoot>,
    sightings: &'a [Sighting],
    workers: &Workers,
    findings: &mut Findings,
) -> Result<(), Finding> {
    let mut batches: Vec<_> = sightings.chunks(BATCH).map(Recheck::Sightings).collect();
    for HashedRoot { folder, contents, folders } in roots {
        // Other sessions add and remove their locks in the folders of an unpacked program.
        let folders = if contents.is_unpacked() { &[][..] } else { folders };
        batches.extend(folders.chunks(BATCH).map(|it| Recheck::Folders(folder, it)));
        batches.extend(contents.entries.chunks(BATCH).map(|it| Recheck::Entries(folder, it)));
    }
    let faults = workers.map(batches, |cursor: &mut Cursor, batch| {
        let mut findings = Findings::default();
        let mut expect = |path: &Path, unchanged: &dyn Fn(Option<Stamp>) -> bool| {
            if findings.note(cursor.stamp(path)).is_some_and(|now| !unchanged(now)) {
                findings.push(Fault::changed(path));
            }
        };
        let mut expect_same =
            |real: RealPath, stamp: &Stamp| expect(real.as_ref(), &|now| now == Some(*stamp));
        match batch {
            Recheck::Folders(root, folders) => {
                folders.iter().for_each(|(path, stamp)| expect_same(root.join(path), stamp))
            }
            Recheck::Entries(root, entries) => {
                entries.iter().for_each(|it| expect_same(root.join(&it.path), &it.stamp))
            }
            Recheck::Sightings(sightings) => {
                sightings.iter().for_each(|seen| expect(seen.path.as_ref(), &|now| agrees(seen.stamp, now)));
            }
        }
        findings
    })?;
    faults.into_iter().for_each(|faults| findings.merge(faults));
    Ok(())
}

/// A folder that is merely on the way, such as `/tmp`, may gain and lose other entries.
fn agrees(before: Option<Stamp>, now: Option<Stamp>) -> bool {
    match (before, now) {
        (Some(before), Some(now)) if before.is_folder() => before.is_same_object(&now),
        _ => before == now,
    }
}
