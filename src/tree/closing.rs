//! Proves that nothing moved while we looked.
//!
//! Every path is stamped before its contents are read, and again after all contents are. A write
//! changes a file's ctime, and adding or removing an entry changes its folder's. So if the stamps
//! agree, there was a moment at which the whole install was as it was hashed.

use std::time::{Duration, SystemTime};

use super::Tree;
use crate::fs::{Cursor, Fault, Sighting, Stamp, Workers};
use crate::model::finding::{Finding, Findings};

/// The longest step of the clock that a kernel stamps files with.
const TICK: Duration = Duration::from_millis(10);

/// The paths that one job looks at.
const BATCH: usize = 256;

/// All that a verdict rests on.
#[derive(Debug, Default)]
pub(crate) struct Watch {
    pub trees: Vec<Tree>,
    /// What resolution saw: links, folders on the way, the runtime, and places where nothing was.
    pub sightings: Vec<Sighting>,
}

enum Batch<'a> {
    Nodes(&'a Tree, &'a [super::Node]),
    Sightings(&'a [Sighting]),
}

impl Watch {
    /// Looks at every path again, from `/` and with fresh handles.
    pub(crate) fn recheck(&self, workers: &Workers, findings: &mut Findings) -> Result<(), Finding> {
        let nodes =
            self.trees.iter().flat_map(|tree| tree.nodes.chunks(BATCH).map(move |it| Batch::Nodes(tree, it)));
        let batches: Vec<_> = self.sightings.chunks(BATCH).map(Batch::Sightings).chain(nodes).collect();
        let faults = workers.map(&batches, |cursor: &mut Cursor, batch| {
            let mut findings = Findings::default();
            let mut expect = |path: &std::ffi::OsStr, unchanged: &dyn Fn(Option<Stamp>) -> bool| {
                if findings.note(cursor.stamp(path)).is_some_and(|now| !unchanged(now)) {
                    findings.push(Fault::changed(path));
                }
            };
            match batch {
                Batch::Nodes(tree, nodes) => {
                    nodes
                        .iter()
                        .for_each(|node| expect(tree.real(node).as_ref(), &|now| now == Some(node.stamp)));
                }
                Batch::Sightings(sightings) => {
                    sightings.iter().for_each(|seen| expect(&seen.path, &|now| agrees(seen.stamp, now)));
                }
            }
            findings
        })?;
        faults.into_iter().for_each(|faults| findings.merge(faults));
        Ok(())
    }
}

/// A folder that is merely on the way, such as `/tmp`, may gain and lose other entries.
fn agrees(before: Option<Stamp>, now: Option<Stamp>) -> bool {
    match (before, now) {
        (Some(before), Some(now)) if before.is_folder() => before.is_same_object(&now),
        _ => before == now,
    }
}

/// Waits out the clock's tick if a path changed just before `started`, and returns whether it did.
///
/// A second write within the same tick would leave the same stamp. After the wait none can.
pub(crate) fn settle<'a>(started: SystemTime, stamps: impl Iterator<Item = &'a Stamp>) -> bool {
    // A stamp from further in the future was made by another machine's clock.
    let recent = started - TICK..SystemTime::now() + TICK;
    let Some(newest) = stamps.map(Stamp::changed).filter(|changed| recent.contains(changed)).max() else {
        return false;
    };
    std::thread::sleep((newest + TICK).duration_since(SystemTime::now()).unwrap_or_default());
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changed_at(time: SystemTime) -> Stamp {
        let changed_ns = time.duration_since(SystemTime::UNIX_EPOCH).unwrap().as_nanos().try_into().unwrap();
        Stamp { device: 0, inode: 0, mode: 0, owner: 0, size: 0, modified_ns: 0, changed_ns }
    }

    #[test]
    fn the_tick_of_the_newest_change_is_waited_out() {
        for ahead in [Duration::ZERO, TICK / 2, TICK] {
            let started = SystemTime::now();
            let newest = started - TICK / 2 + ahead;
            assert!(settle(started, [newest, started - TICK].map(changed_at).iter()));
            assert!(SystemTime::now() >= newest + TICK);
        }
    }

    #[test]
    fn an_old_change_or_another_clock_is_not_waited_for() {
        let started = SystemTime::now();
        let stamps = [started - TICK * 2, started + Duration::from_secs(3600)].map(changed_at);
        assert!(!settle(started, stamps.iter()));
    }
}
