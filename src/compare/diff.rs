//! A package's text against an older release's, for a person to review.

use std::collections::HashSet;
use std::fmt::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use serde::Serialize;
use similar::TextDiff;

use super::archive::{InvalidTarball, TarballIndex};
use super::install::{Install, Installed};
use crate::fs::Trail;
use crate::model::change::{Change, merge};
use crate::model::digest::Digest;
use crate::model::path::{self, NODE_MODULES};
use crate::model::text::{grouped, printable};
use crate::parse::manifest::MANIFEST;

/// Nobody reads the difference of a larger file, which is a bundle or data.
const MAX_FILE_BYTES: u64 = 16 << 20;

/// The most that is read of each release.
const MAX_READ_BYTES: u64 = 128 << 20;

/// Each line of a file takes about 50 bytes while it is compared.
const MAX_FILE_LINES: usize = 500_000;

/// The most that is shown of one file, so that one bundle leaves room for the other files.
const MAX_SHOWN_PER_FILE: usize = 128 << 10;
const MAX_SHOWN: usize = 4 << 20;

/// Past this, a line is minified.
const MAX_LINE_CHARS: usize = 1000;

/// More blanks than this could push code out of sight, or forge a line once they wrap.
const MAX_BLANKS: usize = 48;

/// After this, differences are still right, but no longer the shortest.
const PATIENCE: Duration = Duration::from_secs(5);

const TOO_LARGE: &str = "all: it is too large";
const NOT_VERIFIED: &str = "all: it is no longer the file that was verified";

/// How a package's files differ from an older release's. `Display` is a unified diff that is safe to show.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// Every regular file that differs, by path.
    pub files: Vec<FileDiff>,
}

/// How one file differs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FileDiff {
    /// Its path in the package. This is untrusted text.
    pub path: String,
    /// What became of it.
    pub change: Change,
    /// The hunks, already escaped. They are for reading, not for `patch`.
    pub hunks: String,
    /// What the hunks leave out, if they are not the whole difference.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub omitted: Option<&'static str>,
}

impl Install {
    /// The difference from the release in the tarball `older` to the package in this real folder.
    ///
    /// It shows only bytes that were verified. The packages inside this one are left out.
    ///
    /// # Errors
    /// If the tarball cannot be read or passes a limit, or the folder is not one of this install's packages.
    pub fn diff(&self, folder: &str, older: &Path) -> Result<Diff, InvalidTarball> {
        let package = self.packages.iter().find(|package| *package.folder == *folder).ok_or_else(|| {
            InvalidTarball {
                path: older.to_owned(),
                cause: format!("has no package at {folder} to be held against"),
            }
        })?;
        let request = self.verified.request();
        let reader = self.tarball_reader();
        let (listing, _) = reader.read(older)?;
        let is_own = |(file, _): &(&str, Digest)| path::within(NODE_MODULES, file).is_none();
        let old = listing.files.iter().map(|(file, it)| (&**file, it.digest)).filter(is_own);
        let new = package.entries.iter().filter_map(|(file, _)| Some((&**file, package.digest(file)?)));
        let changed: Vec<_> = merge(old, new.filter(is_own)).collect();

        let wanted: HashSet<&str> = changed.iter().map(|(file, ..)| *file).collect();
        let mut left = MAX_READ_BYTES;
        let (older, _) =
            reader.read_keeping(older, |file, size| wanted.contains(file) && take(&mut left, size))?;
        let mut pages = Pages {
            package,
            older,
            trail: self.trail(),
            to_read: MAX_READ_BYTES,
            to_show: MAX_SHOWN,
            deadline: Instant::now() + PATIENCE,
        };
        let mut files = Vec::new();
        for (file, old, new) in changed {
            let (hunks, omitted) = match request.progress.proceed() {
                Ok(()) => pages.hunks(file, old, new).unwrap_or_else(|why| (String::new(), Some(why))),
                Err(_) => (String::new(), Some("all: the work was cancelled")),
            };
            files.push(FileDiff {
                path: file.to_owned(),
                change: Change::between(&old, &new),
                hunks,
                omitted,
            });
        }
        Ok(Diff { files })
    }
}

/// Charges a file to what is left to read, if it fits.
fn take(left: &mut u64, size: u64) -> bool {
    left.checked_sub(size).filter(|_| size <= MAX_FILE_BYTES).map(|rest| *left = rest).is_some()
}

/// The two releases, and what is left of each bound.
struct Pages<'a> {
    package: &'a Installed,
    older: TarballIndex,
    trail: Trail,
    to_read: u64,
    to_show: usize,
    deadline: Instant,
}

impl Pages<'_> {
    fn installed(&mut self, file: &str) -> Result<Vec<u8>, &'static str> {
        let size = Path::new(&*self.package.folder).join(file).metadata().map_err(|_| NOT_VERIFIED)?.len();
        if !take(&mut self.to_read, size) {
            return Err(TOO_LARGE);
        }
        self.package.read(file, size as usize, &mut self.trail).map_err(|_| NOT_VERIFIED)
    }

    fn hunks(
        &mut self,
        file: &str,
        old: Option<Digest>,
        new: Option<Digest>,
    ) -> Result<(String, Option<&'static str>), &'static str> {
        let room = self.to_show.min(MAX_SHOWN_PER_FILE);
        if room == 0 {
            return Err("all: the diff is full");
        }
        let old = match old {
            None => Vec::new(),
            Some(_) if file == MANIFEST => std::mem::take(&mut self.older.manifest),
            Some(digest) => {
                self.older.kept.remove(file).filter(|it| Digest::of(it) == digest).ok_or(TOO_LARGE)?
            }
        };
        let new = if new.is_some() { self.installed(file)? } else { Vec::new() };
        let text = |bytes| str::from_utf8(bytes).map_err(|_| "all: it is not UTF-8 text");
        let (old, new) = (text(&old)?, text(&new)?);
        if [old, new].iter().any(|text| text.matches(['\n', '\r']).count() > MAX_FILE_LINES) {
            return Err(TOO_LARGE);
        }
        let (hunks, omitted) = unified(old, new, room, self.deadline);
        self.to_show = self.to_show.saturating_sub(hunks.len());
        Ok((hunks, omitted))
    }
}

/// Hunks in about `room` bytes, and what they leave out.
fn unified(old: &str, new: &str, room: usize, deadline: Instant) -> (String, Option<&'static str>) {
    let diff = TextDiff::configure().deadline(deadline).diff_lines(old, new);
    let (mut shown, mut omitted) = (String::new(), None);
    for hunk in diff.unified_diff().iter_hunks() {
        let _ = writeln!(shown, "{}", hunk.header());
        for change in hunk.iter_changes() {
            if shown.len() >= room {
                return (shown, Some("the rest: it is too long"));
            }
            let line = change.value().strip_suffix('\n').unwrap_or(change.value());
            let end = line.char_indices().nth(MAX_LINE_CHARS).map_or(line.len(), |(end, _)| end);
            let _ = write!(shown, "{}{}", change.tag(), legible(&line[..end]));
            if end < line.len() {
                let _ = write!(shown, "[{} more bytes]", grouped((line.len() - end) as u64));
                omitted = Some("the ends of long lines");
            }
            shown.push_str(if change.missing_newline() { "\n\\ No newline at end of file\n" } else { "\n" });
        }
    }
    (shown, omitted)
}

/// As [`printable`], but indentation and backslashes stay as code has them.
fn legible(mut line: &str) -> String {
    let mut shown = String::new();
    while !line.is_empty() {
        let (word, rest) = line.split_at(line.find([' ', '\t']).unwrap_or(line.len()));
        shown += &Vec::from_iter(word.split('\\').map(printable)).join("\\");
        line = rest.trim_start_matches([' ', '\t']);
        match &rest[..rest.len() - line.len()] {
            blanks if blanks.len() + 3 * blanks.matches('\t').count() > MAX_BLANKS => {
                shown += &format!("[{} blanks]", blanks.len());
            }
            blanks => shown += &blanks.replace('\t', "    "),
        }
    }
    shown
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for FileDiff { path, change, hunks, omitted } in &self.files {
            let name = |side, absent| match *change == absent {
                true => "/dev/null".to_owned(),
                false => format!("{side}/{}", printable(path)),
            };
            write!(f, "--- {}\n+++ {}\n{hunks}", name("a", Change::Added), name("b", Change::Removed))?;
            if let Some(omitted) = omitted {
                writeln!(f, "\\ Not shown: {omitted}")?;
            }
        }
        Ok(())
    }
}
