//! Stamps every entry. A small file is hashed while it is open, which spares it a second lookup.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::budget::Budget;
use super::{Node, Pass, State, Tree};
use crate::fs::{BUFFER_BYTES, Fault, Reader};
use crate::model::digest::Digest;
use crate::model::finding::{Finding, Findings};
use crate::model::inventory::Content;
use crate::model::limits::charge;
use crate::model::path::RealPath;
use crate::platform::{self, FileKind};

/// The entries of one job. Few enough that threads end together.
const BATCH: usize = 64;

/// The most that is read before the limit on bytes is charged, which takes about a quarter of a second.
const MAX_EARLY_BYTES: u64 = 512 << 20;

/// Fails if the trees are past the limit on bytes.
pub(crate) fn survey(
    trees: &mut [Tree],
    pass: &Pass,
    budget: &Budget,
    findings: &mut Findings,
) -> Result<(), Finding> {
    let Some(first) = trees.first().map(Tree::place) else { return Ok(()) };
    let early_bytes = AtomicU64::new(0);
    let mut batches = Vec::new();
    for Tree { folder, nodes, .. } in trees.iter_mut() {
        batches.extend(nodes.chunks_mut(BATCH).map(|nodes| (&*folder, nodes)));
    }
    let faults = pass.workers.map(batches, |reader: &mut Reader, (folder, nodes)| {
        let may_read = early_bytes.load(Relaxed) < MAX_EARLY_BYTES.min(pass.limits.max_bytes);
        let mut batch = Batch { reader, pass, budget, may_read, bytes: 0, findings: Findings::default() };
        nodes.iter_mut().take_while(|_| budget.goes_on(pass)).for_each(|node| batch.look(folder, node));
        early_bytes.fetch_add(batch.bytes, Relaxed);
        pass.workers.progress.expect(batch.bytes);
        pass.workers.progress.advance(batch.bytes);
        batch.findings
    })?;
    budget.check(&first)?;
    charge_bytes(trees.iter(), pass)?;
    faults.into_iter().for_each(|faults| findings.merge(faults));
    Ok(())
}

/// Refuses trees whose files are together past the limit on bytes.
pub(crate) fn charge_bytes<'t>(
    trees: impl Iterator<Item = &'t Tree> + Clone,
    pass: &Pass,
) -> Result<(), Finding> {
    let Some(first) = trees.clone().next() else { return Ok(()) };
    let files = trees.flat_map(Tree::stamps).filter(|(_, stamp)| stamp.is_file());
    let bytes = files.fold(0_u64, |bytes, (_, stamp)| bytes.saturating_add(stamp.size));
    charge(&first.place(), "bytes", bytes, pass.limits.max_bytes)
}

struct Batch<'a> {
    reader: &'a mut Reader,
    pass: &'a Pass<'a>,
    budget: &'a Budget,
    may_read: bool,
    bytes: u64,
    findings: Findings,
}

impl Batch<'_> {
    fn look(&mut self, folder: &RealPath, node: &mut Node) {
        let State::Listed { is_file } = node.state else { return };
        let real = folder.join(&node.path);
        match if is_file { self.file(&real) } else { self.other(&real) } {
            Ok(state) => node.state = state,
            Err(fault) => self.findings.push(fault),
        }
    }

    fn file(&mut self, real: &RealPath) -> Result<State, Fault> {
        let Pass { writers, clock, workers, .. } = self.pass;
        let (file, stamp) = self.reader.cursor.open_stamped(real)?;
        if stamp.is_folder() {
            return Err(Fault::changed(real));
        }
        self.findings.note(writers.check(real.as_ref(), Some(&file), &stamp));
        if !(self.may_read && stamp.is_file() && stamp.size <= BUFFER_BYTES as u64) {
            return Ok(State::Stamped(stamp));
        }
        clock.settle(real.as_ref(), &stamp, &workers.progress)?;
        platform::await_write(&file, &stamp, clock.started);
        let bytes = self.reader.block(&file, real, 0..stamp.size)?;
        self.bytes += stamp.size;
        Ok(State::Read(stamp, self.pass.announce(real, &stamp, bytes)?.with(Digest::of(bytes))))
    }

    /// A link or a special file, which is never opened.
    fn other(&mut self, real: &RealPath) -> Result<State, Fault> {
        let stamp = self.reader.cursor.stamp(real)?.ok_or_else(|| Fault::changed(real))?;
        match stamp.kind() {
            FileKind::File | FileKind::Folder => Err(Fault::changed(real)),
            FileKind::Special(_) => Ok(State::Stamped(stamp)),
            FileKind::Link => {
                self.pass.clock.settle(real.as_ref(), &stamp, &self.pass.workers.progress)?;
                let text = self.reader.cursor.read_link(real)?.into_os_string();
                let text = text.into_string().map_err(|_| Fault::not_utf8(real))?;
                self.budget.spend(0, text.len());
                Ok(State::Read(stamp, Content::Link(text.into())))
            }
        }
    }
}
