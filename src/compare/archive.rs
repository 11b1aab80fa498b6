//! Streams a tarball into the digests of the files that npm would unpack from it.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use flate2::bufread::MultiGzDecoder;
use tar::EntryType;

use crate::fs::BUFFER_BYTES;
use crate::model::digest::Digest;
use crate::model::limits::{Limits, MAX_MANIFEST_BYTES, charge};
use crate::model::progress::Progress;
use crate::model::text::{clipped, grouped, printable};
use crate::parse::manifest::MANIFEST;

/// The most that may describe one entry, as in npm's own reader. A long path needs a few kilobytes.
const MAX_HEADER_BYTES: u64 = 1 << 20;

/// Code shrinks about 5 times, and a gzip bomb about 1,000 times.
const MAX_RATIO: u64 = 100;

/// What any tarball may unpack to, beyond the install's own size, before its ratio counts.
const FREE_BYTES: u64 = 64 << 20;

/// The memory that listings may take, for each file that the limits allow: 64 MB by default.
const MEMORY_PER_FILE: u64 = 256;

/// What a listed file takes besides its path.
const ENTRY_MEMORY: u64 = 128;

/// npm looks for a CRLF shebang in this much of a file.
const SHEBANG_BYTES: u64 = 2048;

/// A tarball that cannot be used. `Display` is safe to show.
#[derive(Debug, thiserror::Error)]
#[error("{}: {}", printable(&.path.to_string_lossy()), printable(.cause))]
pub struct InvalidTarball {
    pub(super) path: PathBuf,
    pub(super) cause: String,
}

/// One published file.
#[derive(Debug, PartialEq)]
pub(super) struct PublishedFile {
    pub digest: Digest,
    /// If its shebang ends in CRLF, its digest without that CR.
    pub mended: Option<Box<Digest>>,
}

/// The regular files of a tarball, by path below its top folder.
#[derive(Default, PartialEq)]
pub(super) struct TarballIndex {
    pub files: BTreeMap<Box<str>, PublishedFile>,
    pub manifest: Vec<u8>,
    /// The contents that the reader was asked to keep.
    pub kept: BTreeMap<Box<str>, Vec<u8>>,
}

/// Reads the tarballs of one comparison, from any thread, within one budget.
pub(super) struct TarballReader<'a> {
    limits: Limits,
    installed_bytes: u64,
    progress: &'a Progress,
    memory: AtomicU64,
}

/// A share of a [`TarballReader`]'s memory, which is given back unless it is kept.
pub(super) struct Lease<'a> {
    memory: &'a AtomicU64,
    bytes: u64,
}

impl Lease<'_> {
    pub(super) fn keep(mut self) {
        self.bytes = 0;
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.memory.fetch_sub(self.bytes, Relaxed);
    }
}

impl<'a> TarballReader<'a> {
    pub(super) fn new(limits: Limits, installed_bytes: u64, progress: &'a Progress) -> Self {
        Self { limits, installed_bytes, progress, memory: AtomicU64::new(0) }
    }

    pub(super) fn read(&self, path: &Path) -> Result<(TarballIndex, Lease<'_>), InvalidTarball> {
        self.read_keeping(path, |_, _| false)
    }

    /// The same, with the contents of each file that `keep` wants, given its path and size.
    pub(super) fn read_keeping(
        &self,
        path: &Path,
        keep: impl FnMut(&str, u64) -> bool,
    ) -> Result<(TarballIndex, Lease<'_>), InvalidTarball> {
        let mut lease = Lease { memory: &self.memory, bytes: 0 };
        match self.list(path, &mut lease, keep) {
            Ok(listing) => Ok((listing, lease)),
            Err(error) => {
                Err(InvalidTarball { path: path.to_owned(), cause: clipped(&error.to_string(), 300) })
            }
        }
    }

    fn list(
        &self,
        path: &Path,
        lease: &mut Lease,
        mut keep: impl FnMut(&str, u64) -> bool,
    ) -> io::Result<TarballIndex> {
        if !path.metadata()?.is_file() {
            return Err(unusable("is not a regular file"));
        }
        let packed = Compressed { file: File::open(path)?, bytes: 0, progress: self.progress };
        let gzip = MultiGzDecoder::new(BufReader::with_capacity(BUFFER_BYTES, packed));
        let inflated = Inflated { gzip, bytes: 0, reader: self };
        let ration = Cell::new(MAX_HEADER_BYTES);
        let rationed = Rationed { inner: BufReader::with_capacity(BUFFER_BYTES, inflated), left: &ration };
        let mut archive = tar::Archive::new(rationed);

        let mut listing = TarballIndex::default();
        let mut buffer = Vec::with_capacity(BUFFER_BYTES);
        for (entry, count) in archive.entries()?.zip(1..) {
            let mut entry = entry.map_err(|error| match error.kind() {
                io::ErrorKind::InvalidData => error,
                _ => unusable(format!("is not a whole tar archive: {error}")),
            })?;
            within("entries", count, self.limits.max_files)?;
            if matches!(entry.header().entry_type(), EntryType::Regular | EntryType::Continuous) {
                within("bytes in one file", entry.size(), self.limits.max_bytes)?;
                ration.set(entry.size());
                let name = unpacked_path(&entry.path_bytes());
                self.reserve(lease, ENTRY_MEMORY + name.as_ref().map_or(0, |name| name.len() as u64))?;
                let published = if name.as_deref() == Some(MANIFEST) {
                    within("bytes in its package.json", entry.size(), MAX_MANIFEST_BYTES)?;
                    self.reserve(lease, entry.size())?;
                    listing.manifest = Vec::with_capacity(entry.size() as usize);
                    entry.read_to_end(&mut listing.manifest)?;
                    hash(listing.manifest.as_slice(), &mut buffer)?
                } else if let Some(name) = name.as_ref().filter(|name| keep(name, entry.size())) {
                    let mut content = Vec::new();
                    entry.read_to_end(&mut content)?;
                    let published = hash(content.as_slice(), &mut buffer)?;
                    listing.kept.insert(name.clone(), content);
                    published
                } else {
                    hash(&mut entry, &mut buffer)?
                };
                // As on a disk, the last entry with a name wins.
                listing.files.extend(name.map(|name| (name, published)));
            }
            ration.set(MAX_HEADER_BYTES);
        }

        // The checksum is at the very end.
        io::copy(&mut archive.into_inner().inner, &mut io::sink())?;
        if !listing.files.contains_key(MANIFEST) {
            return Err(unusable("has no package.json in its top folder"));
        }
        Ok(listing)
    }

    fn reserve(&self, lease: &mut Lease, bytes: u64) -> io::Result<()> {
        lease.bytes += bytes;
        let limit = self.limits.scale().saturating_mul(MEMORY_PER_FILE);
        let used = self.memory.fetch_add(bytes, Relaxed) + bytes;
        within("bytes of names and manifests, with the other tarballs", used, limit)
    }
}

/// An error of this module's own. Its kind tells it from those of `tar`, which hands it on.
fn unusable(cause: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.into())
}

fn within(unit: &str, actual: u64, limit: u64) -> io::Result<()> {
    charge("", unit, actual, limit).map_err(|finding| unusable(finding.message))
}

/// Where npm puts an entry: it drops the top folder, whatever its name, and skips one that climbs.
fn unpacked_path(name: &[u8]) -> Option<Box<str>> {
    let name = String::from_utf8_lossy(name);
    let parts: Vec<&str> = name.split('/').skip(1).filter(|part| !matches!(*part, "" | ".")).collect();
    let is_file = !parts.is_empty() && !name.ends_with('/');
    (is_file && !parts.contains(&"..")).then(|| parts.join("/").into())
}

fn hash(mut content: impl Read, buffer: &mut Vec<u8>) -> io::Result<PublishedFile> {
    let mut fill = |buffer: &mut Vec<u8>| {
        buffer.clear();
        content.by_ref().take(BUFFER_BYTES as u64).read_to_end(buffer)
    };
    fill(buffer)?;
    let mut whole = blake3::Hasher::new();
    let mut mended = shebang_return(buffer).map(|at| {
        let mut mended = Box::new(blake3::Hasher::new());
        mended.update(&buffer[..at]).update(&buffer[at + 1..]);
        mended
    });
    whole.update(buffer);
    while fill(buffer)? > 0 {
        whole.update(buffer);
        if let Some(mended) = &mut mended {
            mended.update(buffer);
        }
    }
    let mended = mended.map(|mended| Box::new(Digest(mended.finalize())));
    Ok(PublishedFile { digest: Digest(whole.finalize()), mended })
}

/// The position of the CR, if a file starts with a shebang that ends in CRLF.
fn shebang_return(head: &[u8]) -> Option<usize> {
    let line = head.strip_prefix(b"#!")?.take(SHEBANG_BYTES).split(b'\n').next()?.ok()?;
    (line.ends_with(b"\r") && head.get(line.len() + 2) == Some(&b'\n')).then_some(line.len() + 1)
}

/// The compressed bytes, counted for the ratio and the progress bar.
struct Compressed<'a> {
    file: File,
    bytes: u64,
    progress: &'a Progress,
}

impl Read for Compressed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.file.read(buffer)?;
        self.bytes += read as u64;
        self.progress.advance(read as u64);
        Ok(read)
    }
}

/// The inflated bytes, which end in an error past a limit.
struct Inflated<'a> {
    gzip: MultiGzDecoder<BufReader<Compressed<'a>>>,
    bytes: u64,
    reader: &'a TarballReader<'a>,
}

impl Read for Inflated<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.progress.proceed().map_err(|finding| unusable(finding.message))?;
        let read = match self.gzip.read(buffer) {
            Ok(read) => read,
            // npm ignores padding after a whole gzip member, which BSD tar writes.
            Err(_) if self.bytes > 0 && self.gzip.header().is_none() => 0,
            Err(error) => return Err(unusable(format!("is not a whole gzip file: {error}"))),
        };
        self.bytes += read as u64;
        within("bytes when unpacked", self.bytes, self.reader.limits.max_bytes)?;
        let packed = self.gzip.get_ref().get_ref().bytes;
        if self.bytes.saturating_sub(self.reader.installed_bytes + FREE_BYTES) / MAX_RATIO > packed {
            let (packed, bytes) = (grouped(packed), grouped(self.bytes));
            return Err(unusable(format!(
                "is a gzip bomb: its first {packed} bytes unpack to {bytes}, and the limit is {MAX_RATIO} times"
            )));
        }
        Ok(read)
    }
}

/// Gives `tar` only so many bytes for its next step, as it reads long names and pax headers whole.
struct Rationed<'a, R> {
    inner: R,
    left: &'a Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.left.get() == 0 && !buffer.is_empty() {
            let limit = grouped(MAX_HEADER_BYTES);
            return Err(unusable(format!("has a header larger than the limit of {limit} bytes")));
        }
        let read = self.inner.by_ref().take(self.left.get()).read(buffer)?;
        self.left.set(self.left.get() - read as u64);
        Ok(read)
    }
}
