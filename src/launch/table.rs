//! The table in which the load guard looks up what was hashed. guard/table.cjs reads it.
//!
//! It is a hash table, so that a lookup is two small reads however large the install is. Numbers are
//! little-endian, and a path's bucket is its 32-bit FNV-1a hash modulo the number of buckets.
//!
//! ```text
//! table   the offset of each bucket, and of the end (8 bytes each); the records, by bucket
//! record  kind (1), length of the path (4), device, inode, size, change time (8 each), digest (32), path
//! ```

use crate::model::digest::Digest;
use crate::platform::Stamp;

const OFFSET_BYTES: usize = 8;
const STAMP_AND_DIGEST_BYTES: usize = 64;

/// What the table says of one real path.
pub(super) struct Record<'a> {
    /// The path, in pieces that need no joining.
    pub path: [&'a str; 3],
    pub kind: Kind<'a>,
}

pub(super) enum Kind<'a> {
    /// Without a digest, only the stamp can vouch for it.
    File(&'a Stamp, Option<&'a Digest>),
    /// A folder that was hashed whole.
    Covered,
    /// A folder whose modules load unhashed.
    Admitted,
}

/// How many buckets a table of these records has.
pub(super) fn buckets(records: &[Record]) -> usize {
    records.len() / 2 + 1
}

/// Appends the table. Of two records for one path, the guard finds the first.
pub(super) fn write(records: &[Record], out: &mut Vec<u8>) {
    let count = buckets(records);
    let homes: Vec<usize> = records.iter().map(|record| record.hash() as usize % count).collect();
    let mut offsets = vec![0; count + 1];
    offsets[0] = (count + 1) * OFFSET_BYTES;
    for (record, home) in records.iter().zip(&homes) {
        offsets[home + 1] += record.size();
    }
    for bucket in 0..count {
        offsets[bucket + 1] += offsets[bucket];
    }

    out.reserve_exact(offsets[count]);
    out.extend(offsets.iter().flat_map(|&offset| (offset as u64).to_le_bytes()));
    let mut order: Vec<(usize, usize)> = homes.into_iter().zip(0..).collect();
    order.sort_unstable();
    order.into_iter().for_each(|(_, index)| records[index].write(out));
}

impl Record<'_> {
    fn path_bytes(&self) -> usize {
        self.path.iter().map(|piece| piece.len()).sum()
    }

    fn size(&self) -> usize {
        1 + 4 + STAMP_AND_DIGEST_BYTES + self.path_bytes()
    }

    fn hash(&self) -> u32 {
        let bytes = self.path.iter().flat_map(|piece| piece.bytes());
        bytes.fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.push(match self.kind {
            Kind::File(..) => 0,
            Kind::Covered => 1,
            Kind::Admitted => 2,
        });
        out.extend((self.path_bytes() as u32).to_le_bytes());
        let end = out.len() + STAMP_AND_DIGEST_BYTES;
        if let Kind::File(stamp, digest) = self.kind {
            for number in [stamp.device, stamp.inode, stamp.size, stamp.changed_ns.cast_unsigned()] {
                out.extend(number.to_le_bytes());
            }
            out.extend(digest.map_or(&[0; 32], Digest::as_bytes));
        }
        out.resize(end, 0);
        self.path.iter().for_each(|piece| out.extend(piece.as_bytes()));
    }
}
